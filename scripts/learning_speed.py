"""One step of EM on one thread, beside pyAgrum's; the memory of a fit; and the time of a diagnosis.

For each tool, a step is the time that one more adds, and a call is a whole fit of one step. Our call is the command,
which reads and writes the files; pyAgrum's covers only its learning, on the first rows. The tables must agree on those.

No cell of a variable without children is missing. Where one is, sumout leaves that variable out of the row and pyAgrum
fills it in. Both are EM, and have the same fixed points, but their steps differ and would not be the same job.
"""

import csv
import importlib
import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import corpus

NETWORKS = ["alarm", "hepar2"]
ROWS = 10_000
MISSING_SHARE = 0.2
PEER_ROWS = 200
MORE_STEPS = 20
MORE_PEER_STEPS = 3
# Added to each entry at the start. From the true tables, pyAgrum takes back a step as no gain.
BLUR = 0.3
REPEATS = 3
FINDINGS = 20
# pyAgrum reads probabilities in single precision.
TOLERANCE = 1e-5


def variables_with_children(name: str, folder: Path) -> set[str]:
    converted = folder / "graph.json"
    corpus.run("convert", corpus.network(name), converted)
    return {parent for table in json.loads(converted.read_text())["tables"] for parent in table["parents"]}


def write_data(name: str, rows: int, path: Path) -> Path:
    """A row at a time, since a command's peak memory is never below this interpreter's."""
    whole = path.with_name("whole.csv")
    corpus.run("sample", corpus.network(name), f"--samples={rows}", f"--output={whole}")
    chooser = random.Random(1)
    parents = variables_with_children(name, path.parent)
    with whole.open() as source, path.open("w", newline="") as file:
        reader = csv.reader(source)
        writer = csv.writer(file, lineterminator="\n")
        header = next(reader)
        writer.writerow(header)
        shares = [MISSING_SHARE if variable in parents else 0 for variable in header]
        for row in reader:
            writer.writerow("?" if chooser.random() < share else cell for cell, share in zip(row, shares, strict=True))
    return path


def fit(model: Path, data: Path, steps: int) -> Any:
    flags = [f"--iterations={steps}", "--prior=1", "--tolerance=1e-300", "--threads=1", "--format=json"]
    run = corpus.run("fit", model, data, *flags, f"--output={data.with_suffix('.bif')}")
    if json.loads(run.output)["steps"] != steps:
        sys.exit(f"the fit of {data} ended early")
    return run


def write_start(name: str, path: Path) -> Any:
    """Saves the network with its tables blurred, and returns it as pyAgrum reads that."""
    pyagrum = importlib.import_module("pyagrum")
    pyagrum.setNumberOfThreads(1)
    path.write_text(corpus.read_text(corpus.network(name)))
    network = pyagrum.loadBN(str(path))
    for variable in network.names():
        network.cpt(variable).translate(BLUR).normalizeAsCPT()
    pyagrum.saveBN(network, str(path))
    return pyagrum.loadBN(str(path))


def peer_fit(start: Any, data: Path, steps: int) -> tuple[float, Any]:
    """pyAgrum's seconds, and its network."""
    learner = importlib.import_module("pyagrum").BNLearner(str(data), start, ["?"])
    learner.setNumberOfThreads(1)
    learner.useSmoothingPrior(1)
    learner.useEMWithDiffCriterion(1e-300, 0.0)
    learner.EMsetMaxIter(steps)
    started = time.perf_counter()
    fitted = learner.learnParameters(start)
    seconds = time.perf_counter() - started
    if learner.EMnbrIterations() != steps:
        sys.exit(f"pyAgrum's fit of {data} ended early")
    return seconds, fitted


def largest_difference(start: Any, ours: Any, theirs: Any) -> float:
    """Over the rows that the data reaches. We keep the others, where pyAgrum makes them even."""
    differences = []
    for variable in start.names():
        tables = [network.cpt(variable).reorganize(start.cpt(variable).names) for network in (start, ours, theirs)]
        kept, own, other = (table.toarray().reshape(-1, start.variable(variable).domainSize()) for table in tables)
        is_reached = abs(own - kept).max(axis=1) > TOLERANCE
        differences.append(abs(own - other)[is_reached].max())
    return float(max(differences))


def steps(folder: Path) -> bool:
    corpus.header("EM (µs a row)", "our step", "pyAgrum's", "lead", "our call", "pyAgrum's", "lead", "difference")
    differences = []
    for name in NETWORKS:
        model = folder / f"{name}.bif"
        start = write_start(name, model)
        data = write_data(name, ROWS, folder / "data.csv")
        one, many = (min(fit(model, data, count).seconds for _ in range(REPEATS)) for count in (1, 1 + MORE_STEPS))
        few = write_data(name, PEER_ROWS, folder / "few.csv")
        peer_one, theirs = peer_fit(start, few, 1)
        peer_many, _ = peer_fit(start, few, 1 + MORE_PEER_STEPS)
        fit(model, few, 1)
        ours = importlib.import_module("pyagrum").loadBN(str(few.with_suffix(".bif")))
        differences.append(largest_difference(start, ours, theirs))
        step = cells((many - one) / MORE_STEPS / ROWS, (peer_many - peer_one) / MORE_PEER_STEPS / PEER_ROWS)
        corpus.row(name, *step, *cells(one / ROWS, peer_one / PEER_ROWS), f"{differences[-1]:.0e}")
    return max(differences) < TOLERANCE


def cells(ours: float, theirs: float) -> list[str]:
    return [f"{1e6 * ours:.1f}", f"{1e6 * theirs:.0f}", f"**{theirs / ours:.0f}**"]


def memory(folder: Path) -> None:
    corpus.header("rows of hepar2", "file (MB)", "peak memory (MB)")
    for rows in (ROWS // 10, ROWS, 10 * ROWS):
        data = write_data("hepar2", rows, folder / "data.csv")
        corpus.row(
            rows, f"{data.stat().st_size / 1e6:.1f}", f"{fit(corpus.network('hepar2'), data, 1).peak_bytes / 1e6:.1f}"
        )


def diagnosis() -> None:
    header, case = csv.reader(corpus.run("sample", corpus.network("hepar2"), "--samples=1").output.splitlines())
    others = [(variable, state) for variable, state in zip(header, case, strict=True) if variable != "Cirrhosis"]
    flags = [f"--evidence={variable}={state}" for variable, state in random.Random(1).sample(others, FINDINGS)]
    runs = [
        corpus.run("diagnose", corpus.network("hepar2"), "--target=Cirrhosis", "--threads=1", *flags) for _ in range(9)
    ]
    corpus.header("diagnose", "whole command (ms)")
    corpus.row(f"hepar2, {FINDINGS} findings", f"{1000 * statistics.median(run.seconds for run in runs):.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        memory(Path(temporary))
        diagnosis()
        agrees = steps(Path(temporary))
    sys.exit(0 if agrees else "the tables differ")
