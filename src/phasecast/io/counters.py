"""Whether the names of files count time alone, told from how their numbers run."""

import re
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise, zip_longest
from typing import TypeAlias

# A name's text and numbers, in turn. A number keeps its spelling, which tells 2.1 from 2.10.
Fields: TypeAlias = tuple[str | tuple[tuple[Decimal, ...], str], ...]

YEAR, SIXTY, HOUR = r"(?:19|20)\d\d", r"[0-5]\d", r"(?:[01]\d|2[0-3])"
MONTH_AND_DAY = r"(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
DATES = (
    rf"{YEAR}[-_./]?(?:\d\d?|[a-z]{{3}})[-_./]\d\d?",
    rf"\d\d?[-_.](?:\d\d?|[a-z]{{3}})[-_.]{YEAR}",
    rf"(?:{YEAR}[-_./]?|\d\d){MONTH_AND_DAY}{HOUR}?",
    rf"{YEAR}[-_./]?\d{{2,3}}",  # a month, or a day of the year
    r"\d\d-\d\d-\d\d",
    rf"{YEAR}(?:y\d\dm\d\dd|m\d\dd\d\d)",
    r"\d+d(?=\d\dh)",  # days since the start, as in 02d23h30m
)
FRACTION = r"(?:\.\d+|[-_]\d{3,})"
TIMES = (
    *(rf"\d\d?[{mark}]{SIXTY}(?:[{mark}]{SIXTY}{FRACTION}?)?" for mark in "-_.:/"),
    rf"\d\d?h{SIXTY}(?:m{SIXTY}{FRACTION}?)?",
    rf"{HOUR}(?:{SIXTY}(?:{SIXTY}{FRACTION}?)?)?",
)
# One number to whoever reads the name, though its parts start again as a second counter would.
STAMP = (
    rf"(?:{'|'.join(DATES)})(?:(?:[-_. th/]+| at |(?<=d))(?:{'|'.join(TIMES)}))?"
    rf"|(?:\d{{10}}|(?:{YEAR}{MONTH_AND_DAY})?{HOUR}{SIXTY}{SIXTY})[-_]\d{{3,}}"
)
NUMBER = re.compile(rf"((?:{STAMP})(?!\d)|\d+\.\d+(?!\.?\d)|\d+)")
LABEL = re.compile(rf"(?<=\d)[-_][a-z][a-z\d]*(?=[-_]{HOUR}[-_.:]?{SIXTY})")  # between a date and its time
CLOCK = re.compile(rf"(?<!\d)(\d\d?)[-_.:hm]({SIXTY})(?:[-_.:m]({SIXTY}))?(?!\d)")


def second_series(names: list[str]) -> int | None:
    """Return the index of one among sorted, lower-case `names` that starts another series, if any does."""
    if len({tuple(LABEL.findall(name)) for name in names}) == 1:
        names = [LABEL.sub("", name) for name in names]
    index = _restart([_fields(name) for name in names])
    return index if index and not _is_clock(names) else None


def _fields(name: str) -> Fields:
    return tuple(
        (tuple(map(Decimal, re.findall(r"^\d+\.\d+$|\d+", part))), part) if index % 2 else part
        for index, part in enumerate(NUMBER.split(name))
    )


def _restart(names: list[Fields]) -> int | None:
    """Return the index of a name at which a counter starts again under one that had stood still."""
    columns = list(zip_longest(*names))
    changing = [place for place, column in enumerate(columns) if len(set(column)) > 1]
    for place in changing:
        if len(set(columns[place])) == len(names):  # it numbers every file, and what follows only describes
            return _period(columns[changing[1]]) if len(changing) == 2 and place == changing[0] else None
        for index, (before, after) in enumerate(pairwise(names), 1):
            moves_on = columns[place][index - 1] != columns[place][index]
            if moves_on and () < after[place + 1 :] <= before[place + 1 :]:
                return index
    return None


def _period(column: Sequence[object]) -> int | None:
    """Return the number of values that take turns, as cameras do under one running number."""
    period = len(set(column))
    return period if len(column) >= 2 * period and column[period:] == column[:-period] else None


def _is_clock(names: list[str]) -> bool:
    """Tell `12-58`, `12-59`, `13-00` from two counters: a clock takes no longer a step as it carries."""
    times = [CLOCK.findall(name)[-1:] for name in names]
    if not all(times) or len({CLOCK.sub("", name) for name in names}) > 1:
        return False
    seconds = [3600 * int(hour) + 60 * int(minute) + int(second or 0) for [(hour, minute, second)] in times]
    last = [int(second or minute) for [(_, minute, second)] in times]
    steps: dict[bool, list[int]] = {False: [], True: []}
    for (earlier, later), (before, after) in zip(pairwise(seconds), pairwise(last), strict=True):
        steps[after <= before].append(later - earlier)
    return max(steps[True], default=0) <= 2 * max(steps[False], default=0)
