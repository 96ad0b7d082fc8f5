"""Summarises a run of workloads/gpu.toml, then measures how the CPU samplers scale over threads."""

import json
import os
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from corpus import geometric_mean, header, row, run

COLUMNS = ["lw gpu", "lw PyTorch", "lw cpu", "gibbs gpu", "gibbs cpu"]


def main() -> None:
    records = [json.loads(line) for line in Path(sys.argv[1]).read_text().splitlines()]
    rates: dict[tuple[str, str], dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for record in filter(lambda record: record.get("samples_per_second"), records):
        where = record["peer"] or ("gpu" if record["device"] else "cpu")
        rate = record["samples_per_second"] * record["variables"] / 1e9
        rates[record["workload"], f"{record['method']} {where}"][record["effort"]].append(rate)
    best = {key: max(map(statistics.median, by_effort.values())) for key, by_effort in rates.items()}
    names = list(dict.fromkeys(record["workload"] for record in records))
    on_gpu = [record for record in records if record["device"] and record.get("compile_seconds")]
    print(f"Billions of variables a second, each at its best sample count, on {on_gpu[0]['device']}.")
    header("network", *COLUMNS, "lw: gpu / PyTorch", "lw: gpu start-up, ms", "lw: samples from which the gpu pays")
    for name in names:
        gpu, peer, cpu, *chains = (best.get((name, column), float("nan")) for column in COLUMNS)
        start = statistics.median(r["compile_seconds"] for r in on_gpu if (r["workload"], r["method"]) == (name, "lw"))
        variables = next(record["variables"] for record in records if record["workload"] == name)
        pays = f"{start * 1e9 / variables / (1 / cpu - 1 / gpu):.1e}" if gpu > cpu else "never"
        row(name, *(f"{x:.3g}" for x in [gpu, peer, cpu, *chains, gpu / peer, 1000 * start]), pays)
    means = [geometric_mean(best.get((name, column), float("nan")) for name in names) for column in COLUMNS]
    row("geometric mean", *(f"{x:.3g}" for x in [*means, means[0] / means[1]]), "", "")

    counts = [threads for threads in [1, 2, 4, 8, 16] if threads <= (os.cpu_count() or 1)]
    header("CPU speed-up on hepar2", *(f"{threads} threads" for threads in counts))
    for method, samples in [("lw", 200_000_000), ("gibbs", 50_000_000)]:
        query = ["query", "external/bnlearn/hepar2.bif.gz", "--method", method, "--samples", samples, "--format=json"]
        times = [run(*query, "--threads", threads).json()["diagnostics"]["seconds"] for threads in counts]
        row(method, *(f"{times[0] / seconds:.1f}" for seconds in times))


if __name__ == "__main__":
    main()
