"""pyAgrum: lazy propagation (jt), weighted sampling (lw), and its default elimination order."""

import importlib

from protocol import Answerer, Message, serve, structure

gum = importlib.import_module("pyagrum")


def orders(opening: Message) -> Answerer:
    states, scopes = structure(opening)
    graph = gum.UndiGraph()
    for variable in states:
        graph.addNodeWithId(variable)
    for a, b in {(a, b) for scope in scopes for a in scope for b in scope if a < b}:
        graph.addEdge(a, b)
    # Only a whole network tells pyAgrum the numbers of states.
    subject = gum.loadBN(opening["bif"]) if opening["bif"] and not opening["evidence"] else graph
    return lambda _: {"order": [f"V{node}" for node in gum.JunctionTreeGenerator().eliminationOrder(subject)]}


def load(opening: Message) -> Answerer:
    gum.setNumberOfThreads(opening["threads"])
    if opening["task"] == "order":
        return orders(opening)
    network, is_exact = gum.loadBN(opening["bif"]), opening["method"] == "jt"
    targets = network.names() - opening["evidence"].keys()

    def answer(request: Message) -> Message:
        gum.initRandom(request["seed"] + 1)
        engine = {"jt": gum.LazyPropagation, "lw": gum.WeightedSampling}[opening["method"]](network)
        if not is_exact:
            # Stop by the count alone, and spend nothing on testing for convergence.
            engine.setEpsilon(0)
            engine.setMinEpsilonRate(0)
            engine.setMaxTime(1e9)
            engine.setMaxIter(request["samples"])
            engine.setPeriodSize(request["samples"])
        engine.setEvidence(opening["evidence"])
        engine.makeInference()
        claim = {"exact": True} if is_exact else {"samples": engine.nbrIterations()}
        return {**claim, "marginals": {name: engine.posterior(name).tolist() for name in targets}}

    return answer


if __name__ == "__main__":
    serve(load)
