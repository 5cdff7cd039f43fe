"""What the user says of a file that is ambiguous."""

import math
from collections.abc import Collection
from numbers import Real
from pathlib import Path
from typing import NamedTuple, Self

from phasecast.errors import InputError

MOST_LISTED = 20


class Choice(NamedTuple):
    """Which `variable` of a file to read, what its `axes` are, and how its numbers are coded."""

    variable: str | None = None
    axes: str | None = None
    no_data: tuple[float, ...] = ()
    scale: float | None = None
    offset: float | None = None
    units: str | None = None
    palette: bool = True

    @property
    def codes(self) -> bool:
        return bool(self.no_data) or self.scale is not None or self.offset is not None

    def checked(self) -> Self:
        for name, value in (("scale", self.scale), ("offset", self.offset)):
            if value is not None and not (isinstance(value, Real) and math.isfinite(value)):
                raise InputError(f"{name}={value!r} is not a finite number")
        if not all(isinstance(mark, Real) for mark in self.no_data):
            raise InputError(f"no_data holds {[*self.no_data]}; give one or more numbers")
        if not isinstance(self.units, str | None):
            raise InputError(f"units={self.units!r} names none; give text such as 'mm/h' or 'dBZ'")
        if self.scale == 0:
            raise InputError("scale=0 would make all values equal; give the step from one code to the next")
        return self

    def pick(self, path: Path, likely: Collection[str], *, among: Collection[str], kind: str) -> str:
        """Return the chosen name, which may be any `among`, or else the only `likely` one."""
        if self.variable is not None and self.variable in among:
            return self.variable
        if self.variable is None and len(likely) == 1:
            return next(iter(likely))
        if not among:
            raise InputError(f"{path} holds no {kind} that could be frames")
        names = list(likely or among)
        listed = ", ".join(map(repr, names[:MOST_LISTED])) + ", ..." * (len(names) > MOST_LISTED)
        missing = "" if self.variable is None else f" but not {self.variable!r}"
        raise InputError(f"{path} holds the {kind} {listed}{missing}; choose one with variable= (--variable)")
