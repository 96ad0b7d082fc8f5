"""A model, and all that can be asked of it."""

from typing import TYPE_CHECKING, Any, Literal, Unpack

from numpy.typing import NDArray

from . import _frames, _names, _native
from ._errors import SumoutWarning, warn
from ._names import Evidence, Name, Names, Path
from ._options import Options, TuningOptions
from ._results import Answer, Explanation, Order, answer_of, order_of

if TYPE_CHECKING:
    import pandas as pd


class Model:
    """A Bayesian network, a Markov random field or a linear-Gaussian network. It never changes, and it pickles.

    Get one from `load`, `from_pgmpy`, `from_pyagrum` or a builder. Threads may share it.

    Attributes:
        name: The name that the file or builder gave it.
        kind: `network`, `field` or `gaussian`.
        variables: Their names, in the order declared.
    """

    def __init__(self, native: _native.Model) -> None:
        if not isinstance(native, _native.Model):
            raise TypeError(f"a Model is not made from {native!r:.60}; use sumout.load or a builder")
        name, kind, variables = native.describe()
        self._native = native
        self.name: str = name
        self.kind: Literal["network", "field", "gaussian"] = kind
        self.variables: tuple[str, ...] = tuple(variables)

    def __repr__(self) -> str:
        return f"<sumout.Model {self.name!r}: {self.kind} of {len(self.variables)} variables>"

    def __getstate__(self) -> tuple[str, str]:
        return self.name, self._native.to_json()

    def __setstate__(self, state: tuple[str, str]) -> None:
        name, text = state
        Model.__init__(self, _native.Model.from_bytes(text.encode(), "model.json"))
        self.name = name

    def save(self, path: Path) -> None:
        """Writes BIF, XMLBIF (`.xml`), NET, XDSL, UAI, JSON or DOT, by the extension, and warns of anything lost."""
        warn(SumoutWarning(*doubt) for doubt in self._native.save(path))

    def states(self, variable: Name) -> list[str]:
        """The states of a discrete variable, in the order declared."""
        return self._native.states(_names.name(variable))

    def parents(self, variable: Name) -> list[str]:
        """The parents of a variable of a network."""
        return self._native.parents(_names.name(variable))

    def markov_blanket(self, variable: Name) -> list[str]:
        """The variables that make this one independent of all the rest."""
        return self._native.markov_blanket(_names.name(variable))

    def is_separated(self, x: Names, y: Names, given: Names = None) -> bool:
        """Whether `given` d-separates `x` from `y`, or in a field separates them. Each is a name or several."""
        return self._native.is_separated(_names.names(x, "`x`"), _names.names(y, "`y`"), _names.names(given, "`given`"))

    def query(
        self, evidence: Evidence = None, *, targets: Names = None, joint: bool = False, **options: Unpack[Options]
    ) -> Answer:
        """The posterior of each target, or of every unobserved variable.

        Args:
            evidence: Maps a variable to its state, to a number if it is Gaussian, or to a list of weights for soft
                evidence. Or the path of a `.evid` or JSON file.
            targets: A name, or several.
            joint: Whether to give the targets' joint table or covariance as well.
            **options: `method`, `samples`, `seed` and the rest: see `Options`.
        """
        given, wanted = _names.evidence(evidence), _names.names(targets, "`targets`")
        answer = answer_of(self._native.query(given, wanted, joint, options))
        warn(answer.warnings)
        return answer

    def query_batch(self, cases: _frames.Rows, *, targets: Names = None, **options: Unpack[Options]) -> "pd.DataFrame":
        """Answers each row of a frame whose columns are variables, in parallel. An empty cell is unobserved.

        The result has the same index, and the columns `ln_evidence` and `VARIABLE=state`. A row that has no answer is
        left empty, and a warning says why.
        """
        labels = _frames.Cases(self._native, cases, targets)
        answers = labels.labelled([labels.batch.answer(self._native, dict(options))])
        warn(labels.doubts)
        return answers

    def mpe(self, evidence: Evidence = None, *, targets: Names = None, **options: Unpack[Options]) -> Explanation:
        """The most probable explanation; with `targets`, their most probable states, summing over the rest."""
        found = self._native.mpe(_names.evidence(evidence), _names.names(targets, "`targets`"), options)
        return Explanation(assignment=dict(found[0]), ln_value=found[1], exact=found[2])

    def sample(self, samples: int, *, seed: int = 0) -> "pd.DataFrame":
        """Independent samples of a network, with a categorical column for each discrete variable."""
        return _frames.samples(self._native, self.sample_array(samples, seed=seed))

    def sample_array(self, samples: int, *, seed: int = 0) -> NDArray[Any]:
        """As `sample`, without pandas: a column for each of `variables`, which holds positions in its `states`."""
        return self._native.sample(samples, seed).reshape(-1, len(self.variables))

    def tune_order(self, **options: Unpack[TuningOptions]) -> Order:
        """Searches for a good elimination order: see `TuningOptions`."""
        return order_of(self._native.tune(options))


def load(path: Path) -> Model:
    """Reads a model in any known format, gzipped or not, or a built-in one: `asia`, `burglary` or `sprinkler`."""
    return Model(_native.Model.load(path))
