"""From stored numbers to physical values, as a file or its user says that they are coded."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from phasecast.errors import InputError
from phasecast.io.choice import Choice
from phasecast.io.clip import Source


class Coding(NamedTuple):
    """`value = offset + scale * number`, or its entry in a `table`. `marks` mean no data."""

    scale: float = 1.0
    offset: float = 0.0
    marks: tuple[float, ...] = ()
    undetect: float | None = None
    """The number for a place that was scanned and had no echo. Its value is `dry`."""
    dry: float = 0.0
    table: np.ndarray | None = None

    def overruled(self, choice: Choice) -> Self:
        scale = self.scale if choice.scale is None else choice.scale
        offset = self.offset if choice.offset is None else choice.offset
        undetect = None if self.undetect in choice.no_data else self.undetect
        return self._replace(
            scale=scale, offset=offset, marks=(*self.marks, *choice.no_data), undetect=undetect
        )

    def dtype(self, stored: np.dtype) -> np.dtype:
        """Return that of the values. Radar has no use for more than float32."""
        plain = self.table is None and self == Coding(dry=self.dry)
        return stored.newbyteorder("=") if plain else np.dtype(np.float32)

    def values(self, numbers: np.ndarray, dtype: np.dtype) -> np.ndarray:
        with np.errstate(over="ignore", invalid="ignore"):  # a mark may be beyond the type's range
            values = numbers.astype(dtype) if self.table is None else self.table[numbers]
            if (self.scale, self.offset) != (1, 0):
                values *= self.scale
                values += self.offset
            for mark in self.marks:
                values[numbers == mark] = np.nan
            if self.undetect is not None:
                # In decibels the lowest code may lie under the usual dry value, and so may weak echoes.
                own = self.offset + self.scale * self.undetect
                values[numbers == self.undetect] = own if 3 * self.dry < own < self.dry else self.dry
        return values


def recoded(source: Source, choice: Choice) -> Source:
    """Apply what the user says of a file that says nothing of its own coding."""
    source = replace(source, units=choice.units)
    if not choice.codes:
        return source
    if source.shape[3:] == (3,) and source.dtype.kind == "u":
        raise InputError(
            f"{source.path} is in colour, but --scale, --offset and --no-data are for numbers; "
            "save it as grey or with a palette"
        )
    dtype = np.result_type(source.dtype, np.float32)
    return replace(source, dtype=dtype, decode=partial(_decode, source, Coding().overruled(choice), dtype))


def _decode(source: Source, coding: Coding, dtype: np.dtype, start: int, stop: int) -> Iterator[np.ndarray]:
    return (coding.values(numbers, dtype) for numbers in source.decode(start, stop))
