"""pandas frames as arrays and back. pandas is imported only when a frame is asked for."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _names, _native
from ._errors import InputError, SumoutWarning

if TYPE_CHECKING:
    import pandas as pd

Rows: TypeAlias = "pd.DataFrame | Sequence[Mapping[Any, Any]]"
Column: TypeAlias = tuple[str, list[str], NDArray[np.int64]]
# The numbers of some rows, and a row, a code and a message for each remark.
Answers: TypeAlias = tuple[NDArray[np.float64], list[tuple[int, str, str]]]

MISSING = ("", "NA", "?")


def frame(*contents: Any, **options: Any) -> "pd.DataFrame":
    try:
        import pandas as pd
    except ImportError as cause:
        raise ImportError("frames need pandas; install it, or use `query` and `sample_array`") from cause
    return pd.DataFrame(*contents, **options)


def samples(model: _native.Model, values: NDArray[Any]) -> "pd.DataFrame":
    _, kind, variables = model.describe()
    data = frame(values, columns=variables)
    if kind == "gaussian":
        return data
    import pandas as pd

    return frame({name: pd.Categorical.from_codes(data[name], pd.Index(model.states(name))) for name in variables})


def _finder(variables: Sequence[str]) -> dict[str, str]:
    """Each name, and each in lower case where that is not ambiguous, as the library finds them."""
    alike = defaultdict(list)
    for variable in variables:
        alike[variable.strip().lower()].append(variable)
    return {folded: found[0] for folded, found in alike.items() if len(found) == 1} | {name: name for name in variables}


def _column(variable: str, cells: "pd.Series[Any]", states: Sequence[str]) -> Column:
    def spelled(value: object) -> str:
        text = _names.name(value, f"each cell of `{variable}`")
        # pandas makes floats of a column of whole numbers that has an empty cell.
        return text.removesuffix(".0") if isinstance(value, float) and text not in states else text

    codes, distinct = cells.factorize()
    found = [spelled(value) for value in distinct]
    missing = [code for code, text in enumerate(found) if text.strip() in MISSING and text not in states]
    return variable, found, np.where(np.isin(codes, missing), -1, codes).astype(np.int64)


@dataclass
class Batch:
    """Rows of evidence, in the form that the native module takes."""

    columns: list[Column]
    length: int
    variables: list[str]
    is_targeted: bool

    def part(self, start: int, stop: int) -> Self:
        columns = [(variable, states, codes[start:stop]) for variable, states, codes in self.columns]
        return type(self)(columns, stop - start, self.variables, self.is_targeted)

    def answer(self, model: _native.Model, options: dict[str, Any]) -> Answers:
        # An array that came over the network may lie at any address.
        columns = [(variable, states, np.require(codes, requirements="A")) for variable, states, codes in self.columns]
        return model.batch(columns, self.length, self.variables, self.is_targeted, options)


class Cases:
    """A frame of cases, and what is needed to label their answers."""

    def __init__(self, model: _native.Model, rows: Rows, targets: _names.Names) -> None:
        if not (hasattr(rows, "columns") or isinstance(rows, list | tuple)):
            raise TypeError(f"`cases` must be a pandas frame or a list of dicts, and is {rows!r:.60}")
        cases, (_, kind, variables) = frame(rows), model.describe()
        finder = _finder(variables)

        def find(name: str) -> str | None:
            return finder.get(name, finder.get(name.strip().lower()))

        def states(variable: str) -> list[str]:
            return ["mean", "variance"] if kind == "gaussian" else model.states(variable)

        found = [(str(heading), find(str(heading)), cells) for heading, cells in cases.items()]
        columns = [_column(variable, cells, states(variable)) for _, variable, cells in found if variable is not None]
        ignored = ", ".join(f"`{heading}`" for heading, variable, _ in found if variable is None)
        if ignored and not columns:
            raise InputError(f"no column names a variable: {ignored:.200}; head each with a name from `variables`")
        self.doubts = [SumoutWarning("unknown-column", f"these columns name no variable: {ignored}")] if ignored else []
        named = list(dict.fromkeys(find(name) or name for name in _names.names(targets, "`targets`")))
        self.batch = Batch(columns, len(cases), named or variables, bool(named))
        self._headings = [f"{variable}={state}" for variable in self.batch.variables for state in states(variable)]
        self._index = cases.index

    def labelled(self, parts: Iterable[Answers]) -> "pd.DataFrame":
        """The frame of answers, from those of consecutive parts. What there is to say of them joins `doubts`."""
        blocks: list[NDArray[np.float64]] = []
        remarks, first = defaultdict(list), 0
        for numbers, own in parts:
            blocks.append(numbers.reshape(-1, 1 + len(self._headings)))
            for row, code, message in own:
                remarks[code].append((self._index[first + row], message))
            first += len(blocks[-1])
        for code, found in remarks.items():
            rows = ", ".join(str(label) for label, _ in found[:5]) + (", ..." if len(found) > 5 else "")
            where = f"{len(found)} of {first} cases (rows {rows})"
            if code == "no-answer" and len(found) == first:
                raise InputError(f"no case could be answered; row {found[0][0]}: {found[0][1]}")
            where += " have no answer and are left empty" if code == "no-answer" else ""
            self.doubts.append(SumoutWarning(code, f"{where}; the first: {found[0][1]}"))
        whole = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
        return frame(whole, index=self._index, columns=["ln_evidence", *self._headings], copy=False)
