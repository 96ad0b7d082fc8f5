"""One batch of cases, answered on one thread by `sumout query --cases` and by pyAgrum's lazy propagation.

Our time is the whole command's, loading and CSV included. pyAgrum's covers only its loop over the first cases.
"""

import csv
import importlib
import random
import time
from dataclasses import dataclass
from pathlib import Path

import corpus

# Enough cases for our run to last a second or two.
NETWORKS = {
    "alarm": 100000,
    "hailfinder": 40000,
    "hepar2": 50000,
    "andes": 4000,
    "pigs": 3000,
    "pathfinder": 15000,
    "munin2": 1000,
    "diabetes": 400,
}
PEER_SECONDS = 1.5


@dataclass
class Comparison:
    cases: int
    our_seconds: float
    peer_seconds: float
    difference: float


def draw_cases(name: str, path: Path) -> list[dict[str, str]]:
    """Each case observes its own random fifth of one forward sample."""
    samples = csv.DictReader(
        corpus.run("sample", corpus.network(name), f"--samples={NETWORKS[name]}").output.splitlines()
    )
    variables, chooser = list(samples.fieldnames or []), random.Random(1)
    cases = [{v: sample[v] for v in chooser.sample(variables, len(variables) // 5)} for sample in samples]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, variables)
        writer.writeheader()
        writer.writerows(cases)
    return cases


def compare(name: str, folder: Path) -> Comparison:
    cases = draw_cases(name, folder / "cases.csv")
    flags = [
        f"--cases={folder / 'cases.csv'}",
        "--method=jt",
        "--threads=1",
        "--format=csv",
        f"--output={folder / 'out.csv'}",
    ]
    ours = corpus.run("query", corpus.network(name), *flags)
    (folder / "model.bif").write_text(corpus.read_text(corpus.network(name)))
    pyagrum = importlib.import_module("pyagrum")
    pyagrum.setNumberOfThreads(1)
    network = pyagrum.loadBN(str(folder / "model.bif"))
    engine, variables = pyagrum.LazyPropagation(network), {v: network.variable(v).labels() for v in network.names()}
    spent, answered, difference = 0.0, 0, 0.0
    with (folder / "out.csv").open() as file:
        for case, row in zip(cases, csv.DictReader(file), strict=True):
            started = time.perf_counter()
            engine.setEvidence({v: variables[v].index(state) for v, state in case.items()})
            engine.makeInference()
            posteriors = {v: engine.posterior(v) for v in variables if v not in case}
            spent, answered = spent + time.perf_counter() - started, answered + 1
            for variable, posterior in posteriors.items():
                gaps = (
                    abs(p - float(row[f"{variable}={state}"]))
                    for state, p in zip(variables[variable], posterior.tolist(), strict=True)
                )
                difference = max(difference, *gaps)
            if spent > PEER_SECONDS:
                break
    return Comparison(len(cases), ours.seconds / len(cases), spent / answered, difference)
