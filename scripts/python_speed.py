"""The Python package beside the command line, and on a local Dask cluster. Needs a release build of it."""

import importlib
import pickle
import statistics
import time
from collections.abc import Callable
from functools import partial

import corpus

sumout = importlib.import_module("sumout")
ROUNDS = 15


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def sampling() -> None:
    corpus.header("one thread, light evidence", "Python's rate over the command line's")
    for name, method, samples in [("alarm", "lw", 10**8), ("andes", "lw", 2 * 10**7), ("hepar2", "gibbs", 10**7)]:
        model, case = sumout.load(corpus.network(name)), corpus.cases(name)["light"]
        flags = [*corpus.evidence_flags(case), f"--method={method}", f"--samples={samples}", "--threads=1"]
        theirs = partial(corpus.run, "query", corpus.network(name), *flags, "--format=json")
        ours = partial(model.query, case["evidence"], method=method, samples=samples, threads=1)
        ratios = (theirs().json()["diagnostics"]["seconds"] / seconds(ours) for _ in range(ROUNDS))
        corpus.row(f"{name}, {method}", f"{statistics.median(ratios):.3f}")


def cluster() -> None:
    dask = importlib.import_module("dask.distributed")
    model, evidence = sumout.load(corpus.network("andes")), corpus.cases("andes")["light"]["evidence"]
    with dask.Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        ask = partial(sumout.distributed.query, client, model, evidence, method="lw")
        samples = int(10**7 * 14 / min(seconds(partial(ask, samples=10**7)) for _ in range(3)))
        times = []
        for workers in (1, 2):
            client.cluster.scale(workers)
            client.wait_for_workers(workers)
            ask(samples=10**7)
            times.append(seconds(partial(ask, samples=samples)))
        corpus.header("andes by lw", "one worker (s)", "two workers (s)", "ratio")
        corpus.row(f"{samples:.1e} samples", *(f"{x:.2f}" for x in [*times, times[0] / times[1]]))
        # With next to no samples, all that is left is the cost of having tasks.
        few, many = (min(seconds(partial(ask, samples=10**5, tasks=n)) for _ in range(3)) for n in (8, 808))
    options = {"method": "lw", "samples": 10**8}
    shards = [model._native.shard(evidence, [], number, 200, options) for number in range(1, 201)]
    merging = seconds(lambda: sumout._native.merge(model._native, shards)) / len(shards)
    corpus.header("a call (ms)", "each task, all in (ms)", "merging a shard (ms)", "a shard (kB)", "the model (kB)")
    sizes = [statistics.mean(map(len, shards)) / 1e3, len(pickle.dumps(model)) / 1e3]
    corpus.row(*(f"{x:.3g}" for x in [1e3 * few, 1e3 * (many - few) / 800, 1e3 * merging, *sizes]))


if __name__ == "__main__":
    sampling()
    cluster()
