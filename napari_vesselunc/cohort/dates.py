"""Read a column of dates as people and spreadsheets write them. An order is never guessed."""

import re
from contextlib import suppress
from datetime import date, timedelta

from napari_vesselunc.errors import InputError

ORDERS = ("day-first", "month-first")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = re.compile(r"(,?\s+|t)\d{1,2}:\d\d.*")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_SERIAL_ZERO = date(1899, 12, 30)


def read_dates(cells: dict[int, str], order: str | None) -> dict[int, date]:
    """Read cells by their line. Without an `order`, some cell must show which one is meant."""
    readings = {line: {o: _read(text, o) for o in ORDERS} for line, text in cells.items()}
    orders = [order] if order else list(ORDERS)
    for line, reading in readings.items():
        if not any(reading.values()):
            raise InputError(f"line {line}: {cells[line]!r} is not a date; write it as 2024-03-15")
        if not (fitting := [o for o in orders if reading[o]]):
            raise InputError(f"line {line}: {cells[line]!r} is not {orders[0]}, as the others are")
        orders = fitting
    for line, reading in readings.items():
        if len({reading[o] for o in orders}) > 1:
            raise InputError(
                f"line {line}: {cells[line]!r} can be read in two ways; "
                "add --dates day-first or --dates month-first"
            )
    return {line: day for line, reading in readings.items() if (day := reading[orders[0]])}


def _read(text: str, order: str) -> date | None:
    text = _WEEKDAY.sub("", _TIME.sub("", text.casefold().strip()))
    if serial := re.fullmatch(r"([2-6]\d{4})([.,]\d+)?", text):
        return _SERIAL_ZERO + timedelta(int(serial[1]))
    text = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3", text)
    numbers = re.findall(r"\d+", text)
    words = re.findall(r"[^\W\d]{3,}", text)
    with suppress(ValueError, OverflowError):
        if words:
            ((word,), (day, year)) = words, sorted(numbers, key=lambda number: len(number) == 4)
            month = str(_MONTHS.index(word[:3]) + 1)
        elif numbers and len(numbers[0]) == 4:
            year, month, day = numbers
        else:  # nobody puts the month first between dots
            day, month, year = numbers
            day, month = (day, month) if order == ORDERS[0] or "." in text else (month, day)
        century = 0 if len(year) == 4 else 1900 if int(year) > date.today().year % 100 else 2000
        if len(year) in (2, 4) and 1900 < century + int(year) < 2200:
            return date(century + int(year), int(month), int(day))
    return None
