"""Reading at scale: very large models, hostile files, and a table of 200 parents."""

import gzip
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import corpus


def hostile(folder: Path) -> bool:
    files = {
        "2^60 entries.uai": b"MARKOV 60 "
        + b"2 " * 60
        + b"1 60 %s %d 1" % (" ".join(map(str, range(60))).encode(), 2**60),
        "9e11 variables.uai": b"MARKOV 900000000000 2 2",
        "16 GB of gzip members.bif.gz": gzip.compress(b" " * 2**24) * 1024,
        "100,000 brackets.net": b'net {} node A {states = ("a" "b");} potential (A) {data = ' + b"(" * 100_000,
    }
    corpus.header("hostile file, under a 2 GB cap", "exit status", "names the limit", "seconds")
    sound = True
    for name, contents in files.items():
        (folder / name).write_bytes(contents)
        command = ["sh", "-c", 'ulimit -v 2000000; exec "$0" info "$1"', str(corpus.BINARY), name]
        started = time.perf_counter()
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        corpus.row(name, result.returncode, "limit" in result.stderr, f"{time.perf_counter() - started:.2f}")
        sound &= result.returncode == 1 and "limit" in result.stderr
    return sound


def large(folder: Path) -> bool:
    runs = {}
    for variables in (100_000, 1_000_000):
        corpus.run("generate", "chain", f"--variables={variables}", "-o", folder / "chain.bif")
        query = ["query", folder / "chain.bif", f"--evidence=X{variables - 1}=s0", "-o", folder / "answer.json"]
        runs[f"a chain of {variables:,}, all marginals"] = corpus.run(*query)
    causes = [f"C{number}" for number in range(200)]
    gates = {"noisy_or": {"leak": 0.01, "strengths": [0.3] * 200}, "logistic": {"bias": -3, "weights": [0.3] * 200}}
    for kind, method in [("noisy_or", "jt"), ("noisy_or", "lw"), ("logistic", "lw"), ("logistic", "gibbs")]:
        tables = [{"variable": cause, "probabilities": [0.98, 0.02]} for cause in causes]
        model = {
            "format": "sumout-model",
            "version": 1,
            "variables": [{"name": name, "states": ["off", "on"]} for name in [*causes, "Y"]],
            "tables": [*tables, {"variable": "Y", "parents": causes, kind: gates[kind]}],
        }
        (folder / "gate.json").write_text(json.dumps(model))
        runs[f"{kind} of 200 parents, {method}"] = corpus.run(
            "query", folder / "gate.json", "-eY=on", "--method", method
        )
    corpus.header("query", "seconds", "peak (MB)")
    for label, result in runs.items():
        corpus.row(label, f"{result.seconds:.2f}", f"{result.peak_bytes / 1e6:.0f}")
    return not any(result.status for result in runs.values())


def loading(folder: Path) -> None:
    largest = max(corpus.networks(), key=lambda name: len(corpus.read_text(corpus.network(name))))
    text = corpus.read_text(corpus.network(largest))
    (folder / "largest.bif").write_text(text)
    seconds = statistics.median(corpus.run("structure", folder / "largest.bif", "moral").seconds for _ in range(5))
    print(f"\nThe largest BIF, {largest} ({len(text) / 1e6:.1f} MB), is read and its graph listed in {seconds:.3f} s.")


def main() -> None:
    folder = Path(tempfile.mkdtemp())
    try:
        sound = large(folder) & hostile(folder)
        loading(folder)
    finally:
        shutil.rmtree(folder)
    sys.exit(0 if sound else "a file was not handled as it should be")


if __name__ == "__main__":
    main()
