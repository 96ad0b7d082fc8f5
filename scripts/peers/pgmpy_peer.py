"""pgmpy: variable elimination (ve) and likelihood weighting (lw)."""

import importlib

from protocol import Answerer, Message, serve

readwrite, inference, sampling = (
    importlib.import_module(f"pgmpy.{part}") for part in ("readwrite", "inference", "sampling")
)


def load(opening: Message) -> Answerer:
    network, evidence = readwrite.BIFReader(opening["bif"]).get_model(), opening["evidence"]
    states = {name: network.states[name] for name in network.nodes() if name not in evidence}

    def eliminate(_: Message) -> Message:
        # One query a variable lets pgmpy prune; one query for all would build their joint table.
        engine = inference.VariableElimination(network)
        found = {name: engine.query([name], evidence, show_progress=False).values.tolist() for name in states}
        return {"exact": True, "marginals": found}

    def weigh(request: Message) -> Message:
        frame = sampling.BayesianModelSampling(network).likelihood_weighted_sample(
            list(evidence.items()),
            request["samples"],
            seed=request["seed"],
            show_progress=False,
            n_jobs=opening["threads"],
        )
        shares = frame["_weight"] / frame["_weight"].sum()
        found = {
            name: shares.groupby(frame[name]).sum().reindex(own, fill_value=0).tolist() for name, own in states.items()
        }
        return {"samples": len(frame), "marginals": found}

    return {"ve": eliminate, "lw": weigh}[opening["method"]]


if __name__ == "__main__":
    serve(load)
