"""Dates and times of day in files' names, respelt so that their numbers run as time does."""

import re
from datetime import UTC, datetime

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
YEAR = r"(?P<year>(?:19|20)\d\d)"
DAY, MONTH = r"(?P<day>0?[1-9]|[12]\d|3[01])", r"(?P<month>0?[1-9]|1[0-2])"
START = r"(?<!\d)(?!(?<=[a-z])\d\D)"  # not within a number, nor at the 1 of cam1
NAME = rf"(?<![a-z])(?P<month>{'|'.join(MONTHS)})(?:r?uary|ch|il|e|y|ust|t|(?:t?em|o)ber)?(?![a-z])"
GAP = r"[-_., ]{0,2}"
# The first row that fits every name holds. Within a row, only the numbers can tell which does.
SPELLINGS = (
    (rf"{DAY}(?P<gap>[-_.]){MONTH}(?P=gap){YEAR}", rf"{MONTH}(?P<gap>[-_.]){DAY}(?P=gap){YEAR}"),
    (rf"(?=\d{{8}}){DAY}{MONTH}{YEAR}", rf"(?=\d{{8}}){MONTH}{DAY}{YEAR}"),
    (rf"{NAME}{GAP}{DAY}{GAP}{YEAR}",),
    (rf"{YEAR}{GAP}{NAME}{GAP}{DAY}",),
    (rf"{DAY}{GAP}{NAME}{GAP}{YEAR}",),
    (rf"{YEAR}{GAP}{NAME}",),
    (rf"{NAME}{GAP}{YEAR}",),
)
TWELVE_HOURS = re.compile(r"(?<![-\d.:])(0?[1-9]|1[0-2])((?:[-.:]\d\d){1,2})[\s_]?([ap])m(?![a-z])")
MOMENT = re.compile(
    rf"(?<!\d){YEAR}[-:]?(\d\d)[-:]?(\d\d)[-_T ]?(\d\d):?(\d\d)(?::?(\d\d))?(?:\.\d+)?([-+]\d\d:\d\d)?(?!\d)"
)


def moment_in(text: str) -> datetime | None:
    """Return, in UTC, the first time in a name or a tag that runs from the year to the minute or second."""
    if not (found := MOMENT.search(text)):
        return None
    try:
        time = datetime.fromisoformat("{}-{}-{}T{}:{}:{}{}".format(*found.groups("00")[:6], found[7] or "Z"))
    except ValueError:
        return None
    return time.astimezone(UTC).replace(tzinfo=None)


def readings(names: list[str]) -> list[list[str]]:
    """Return lower-case `names` with the year first and 24 hours: twice if day or month may come first."""
    folder = _shared_folder(names)  # its own date says nothing of how the files spell theirs
    names = [TWELVE_HOURS.sub(_in_24_hours, name.removeprefix(folder)) for name in names]
    for row in SPELLINGS:
        dates = (re.compile(rf"{START}{spelling}(?!\d)") for spelling in row)
        fitting = [date for date in dates if all(map(date.search, names))]
        if fitting and len({tuple(fitting[0].findall(name)) for name in names}) > 1:
            return [[folder + date.sub(_year_first, name) for name in names] for date in fitting]
    return [[folder + name for name in names]]


def _shared_folder(names: list[str]) -> str:
    first, last = min(names, default=""), max(names, default="")
    folders = (first[: slash.end()] for slash in re.finditer("/", first))
    return max(filter(last.startswith, folders), default="")


def _year_first(date: re.Match[str]) -> str:
    month = MONTHS.index(date["month"]) + 1 if date["month"] in MONTHS else int(date["month"])
    return f"{date['year']}-{month:02}-{int(date.groupdict().get('day', 1)):02}"


def _in_24_hours(time: re.Match[str]) -> str:
    return f"{int(time[1]) % 12 + 12 * (time[3] == 'p'):02}{time[2]}"
