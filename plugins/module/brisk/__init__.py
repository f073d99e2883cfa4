"""Profiles as tables: `brisk.open("perf.data").samples().to_pandas()`."""

from __future__ import annotations

import base64
import json
import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Union

from ._arrow import NAMES, Column, DataWarning, Error, Reading, names_of

if TYPE_CHECKING:
    import pandas

__all__ = ["DataWarning", "Error", "Profile", "Table", "open"]

Option = Union[str, int, bool, "os.PathLike[str]", Iterable[Union[str, int]], None]
FRAME_HEIGHT = 600


class Table:
    """Each use reads the input anew, batch by batch."""

    def __init__(self, words: list[bytes]) -> None:
        self._words = words

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """For pyarrow, Polars and DuckDB. Arrow lets a producer pass over the requested schema."""
        with Reading(self._words) as reading:
            return reading.capsule()

    def to_pandas(self) -> pandas.DataFrame:
        """Names become categoricals."""
        import numpy
        import pandas

        data = {}
        with Reading(self._words, is_one_batch=True) as reading:
            columns = reading.columns()
            for batch in reading.batches():
                for (name, kind), array in zip(columns, batch):
                    names = names_of(array.dictionary[0]) if kind == NAMES else None
                    numbers = numpy.asarray(Column(array, kind))
                    data[name] = numbers if names is None else pandas.Categorical.from_codes(numbers, names)
        return pandas.DataFrame(data, copy=False)


class Profile:
    """An input with its filters. Make it with `open`."""

    def __init__(self, words: list[bytes]) -> None:
        self._words = words

    def _table(self, name: str) -> list[bytes]:
        return [*self._words, b"table", name.encode()]

    def _document(self, name: str) -> str:
        with Reading(self._table(name)) as reading:
            return "".join(names_of(column.dictionary[0])[0] for batch in reading.batches() for column in batch)

    def samples(self) -> Table:
        """One row for each sample, in order of time."""
        return Table(self._table("samples"))

    def stacks(self) -> Table:
        """One row for each event, thread and stack."""
        return Table(self._table("stacks"))

    def frames(self) -> Table:
        """One row for each frame of each stack; depth 0 is the innermost."""
        return Table(self._table("frames"))

    def functions(self) -> Table:
        """One row for each function, of one event."""
        return Table(self._table("functions"))

    def summary(self) -> dict[str, Any]:
        """What `brisk summary --json` prints."""
        totals: dict[str, Any] = json.loads(self._document("summary"))
        return totals

    def flame_graph(self) -> str:
        """As SVG."""
        return self._document("flame")

    def _repr_html_(self) -> str:
        """In a frame of its own, so that the graph's script runs and cannot reach the notebook."""
        picture = f"data:image/svg+xml;base64,{base64.b64encode(self.flame_graph().encode()).decode()}"
        return f'<iframe sandbox="allow-scripts" width="100%" height="{FRAME_HEIGHT}" src="{picture}"></iframe>'


def open(path: str | os.PathLike[str] = "perf.data", **options: Option) -> Profile:
    """Takes a recording, a summary, script text or folded stacks."""
    words = [b"path", os.fsencode(os.path.join(os.getcwd(), path))]
    for name, value in options.items():
        for each in [] if value is None else [value] if isinstance(value, (str, int, os.PathLike)) else value:
            words += [name.encode(), os.fsencode(str(each))]
    if any(b"\0" in word for word in words) or "table" in options:
        raise Error("an option holds a NUL, or is named 'table'")
    profile = Profile(words)
    profile._document("nothing")
    return profile
