"""omeco's TreeSA, tuned for time alone. Each variable is eliminated where its last table is contracted."""

import importlib
import sys
from collections import Counter
from typing import Any

from protocol import Answerer, Message, serve, structure

omeco = importlib.import_module("omeco")

# Roughly how many sweeps of one table TreeSA makes in a second at each of its temperatures.
SWEEPS_A_SECOND = 14_000


def load(opening: Message) -> Answerer:
    states, scopes = structure(opening)
    uses = Counter(variable for scope in scopes for variable in scope)
    sys.setrecursionlimit(10 * len(scopes) + 1000)

    def eliminate(node: Any, order: list[int]) -> Counter[int]:
        children = node.get("args")
        seen = (
            sum((eliminate(child, order) for child in children), Counter[int]())
            if children
            else Counter(scopes[node["tensor_index"]])
        )
        order += [variable for variable, count in seen.items() if count == uses[variable]]
        return Counter({variable: count for variable, count in seen.items() if count < uses[variable]})

    def answer(request: Message) -> Message:
        sweeps = max(1, round(request["seconds"] * SWEEPS_A_SECOND / len(scopes)))
        search = omeco.TreeSA(ntrials=opening["threads"], niters=sweeps, score=omeco.ScoreFunction(sc_weight=0.0))
        order = [variable for variable in states if variable not in uses]
        eliminate(omeco.optimize_code(scopes, [], states, search).to_dict(), order)
        return {"order": [f"V{variable}" for variable in order]}

    return answer


if __name__ == "__main__":
    serve(load)
