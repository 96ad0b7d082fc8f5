"""What programs and pickles rely on. Add to this file, and change nothing in it."""

import pickle
from pathlib import Path

import pytest
import sumout

KEPT = Path(__file__).resolve().parents[2] / "tests/compatibility"


def test_a_program_works():
    model = sumout.load("asia")
    answer = model.query(evidence={"smoke": "yes"}, method="lw", samples=10**6, seed=1)
    assert abs(answer.marginals["lung"]["yes"] - 0.1) < 5 * answer.standard_errors["lung"]["yes"]
    assert answer.ln_evidence == pytest.approx(-0.693147) and answer.diagnostics["samples"] == 10**6
    assert (answer.method, answer.exact, answer.warnings) == ("lw", False, [])
    assert model.mpe(evidence={"either": "no"}, targets=["lung"]).assignment == {"lung": "no"}
    assert model.tune_order(steps=1000).width == 2 and model.sample_array(3, seed=1).shape == (3, 8)


def test_stored_pickles_open():
    model, answer, explanation, order = pickle.loads((KEPT / "objects.pickle").read_bytes())
    for found in (answer, model.query(order=order)):
        assert found.marginals["Or"]["on"] == pytest.approx(0.3) and "Or" in repr(found) and found.diagnostics
    assert explanation.assignment["A"] == "off"
