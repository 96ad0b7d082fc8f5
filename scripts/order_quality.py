"""The order tuner on one thread, against the best known values and the best of six public tools.

Every order is scored again by the corpus's own evaluator.
"""

import argparse
import csv
import math
import random
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import corpus

PARTS = {
    "size": ("size", ["bnlearn", "uai"]),
    "treewidth": ("width", ["bnlearn"]),
    "pace": ("width", ["pace-exact"]),
    "large": ("width", ["pace-heuristic"]),
}


def renumbered(path: Path, folder: Path, seed: int) -> Path:
    """The same graph or model, with its vertices in a random order."""
    if ".gr" in path.suffixes:
        lines = [line.split() for line in corpus.read_text(path).splitlines() if line and line[0] != "c"]
        new = random.Random(seed).sample(range(1, int(lines[0][2]) + 1), int(lines[0][2]))
        edges = [f"{new[int(a) - 1]} {new[int(b) - 1]}" for a, b in lines[1:]]
        (folder / "graph.gr").write_text("\n".join([" ".join(lines[0]), *edges]))
        return folder / "graph.gr"
    corpus.run("convert", path, folder / "model.uai")
    lines = [line.split() for line in (folder / "model.uai").read_text().splitlines()]
    new = random.Random(seed).sample(range(len(lines[2])), len(lines[2]))
    lines[2] = [card for _, card in sorted(zip(new, lines[2], strict=True))]
    for scope in lines[4 : 4 + int(lines[3][0])]:
        scope[1:] = [str(new[int(variable)]) for variable in scope[1:]]
    (folder / "model.uai").write_text("\n".join(map(" ".join, lines)))
    return folder / "model.uai"


def tune(anchor: dict[str, str], objective: str, options: argparse.Namespace) -> corpus.Run:
    with tempfile.TemporaryDirectory() as name:
        folder, path = Path(name), corpus.stored(corpus.root() / "orderings" / anchor["file"])
        path = renumbered(path, folder, options.seed) if options.renumber else path
        flags = [f"--objective={objective}", f"--time={options.time}", f"--seed={options.seed}"]
        result = corpus.run("order", path, *flags, "--threads=1", "--format=json")
        if not options.trust:
            (folder / "order.txt").write_text("\n".join(result.json()["order"]))
            scorer = corpus.root() / "orderings/order_cost.py"
            scored = corpus.run(scorer, path, folder / "order.txt", program=Path(sys.executable)).json()
            gap = abs(scored["log2_total"] - result.json()["log2_total_table_size"])
            if scored["width"] != result.json()["width"] or gap > 1e-3:
                sys.exit(f"{anchor['instance']}: the evaluator disagrees: {scored}")
        return result


def measure(part: str, anchors: list[dict[str, str]], options: argparse.Namespace) -> None:
    objective, sets = PARTS[part]
    anchors = [
        a for a in anchors if a["set"] in sets and (not options.only or a["instance"] in options.only.split(","))
    ]
    corpus.header(part, "ours", "best known", "best peer", "over best known", "wall clock (s)", "peak (MB)")
    ratios, level_with_known, level_with_peer = [], 0, 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for anchor, result in zip(anchors, pool.map(lambda a: tune(a, objective, options), anchors), strict=True):
            key = "total" if objective == "size" else "width"
            ours = result.json()["width"] if key == "width" else round(2 ** result.json()["log2_total_table_size"])
            known, peer = int(anchor[f"best_known_{key}"]), int(anchor[f"best_peer_{key}"])
            ratios.append(ours / known)
            level_with_known += ours <= known
            level_with_peer += ours <= peer
            over = f"{ours / known:.4f}" if key == "total" else f"{ours - known:+d}"
            corpus.row(
                anchor["instance"], ours, known, peer, over, f"{result.seconds:.2f}", math.ceil(result.peak_bytes / 1e6)
            )
    print(f"\nGeometric mean over best known {corpus.geometric_mean(ratios):.4f}, worst {max(ratios):.4f}.", end=" ")
    print(f"At or under the best known on {level_with_known} and the best peer on {level_with_peer} of {len(ratios)}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--time", type=float, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--renumber", action="store_true", help="shuffle the vertices first")
    parser.add_argument("--only", help="instances, with commas between")
    parser.add_argument("--jobs", type=int, default=1, help="instances to run at once")
    parser.add_argument("--trust", action="store_true", help="skip the evaluator, which is slow on large graphs")
    options = parser.parse_args()
    anchors = list(
        csv.DictReader(corpus.read_text(corpus.root() / "orderings/anchors.tsv").splitlines(), delimiter="\t")
    )
    for part in options.parts:
        measure(part, anchors, options)


if __name__ == "__main__":
    main()
