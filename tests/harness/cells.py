"""Turns what an engine prints for a cell into a value that is equal across engines.

Python's dates and durations cannot hold infinity, years before Christ or months, so cells are read
as text. Nothing here rounds: two cells decode alike only if they are the same value.
"""

import math
import re
import struct
from dataclasses import dataclass
from decimal import Decimal


@dataclass(frozen=True)
class Column:
    type: str  # As the engine spells it.
    kind: str  # A key of _DECODERS. With "text", the cell must be the source's own text.
    is_list: bool = False


def decode(kind, cell):
    if cell is None:
        return None
    if isinstance(cell, list):
        return tuple(decode(kind, element) for element in cell)
    try:
        return _DECODERS[kind](cell)
    except ValueError, KeyError, ArithmeticError, TypeError:
        return unfit(kind, cell)


def unfit(kind, cell):
    """Stands for a cell that no column of this kind can hold."""
    return f"not {kind}: {cell!r}"


def _double(text):
    number = float(text)
    if math.isnan(number) or (number == 0 and math.copysign(1, number) < 0):
        return repr(number)  # NaN must equal itself, and -0.0 must not equal 0.0.
    return number


def _float(text):
    return _double(struct.unpack("f", struct.pack("f", float(text)))[0])


def _decimal(text):
    return text if text == "NaN" else Decimal(text)


def _moment(text):
    plain, eras = re.subn(r" \(?BC\)?", "", text)
    plain = re.sub(r"\.\d+", lambda fraction: fraction[0].rstrip("0").rstrip("."), plain)
    return plain + " BC" * eras


def _interval(text):
    units = {unit: int(count) for count, unit in re.findall(r"([-+]?\d+) (year|mon|day)", text)}
    seconds = Decimal(0)
    if clock := re.search(r"(-?)(\d+):(\d+):([\d.]+)", text):
        seconds = int(clock[2]) * 3600 + int(clock[3]) * 60 + Decimal(clock[4])
        seconds *= -1 if clock[1] else 1
    return (units.get("year", 0) * 12 + units.get("mon", 0), units.get("day", 0), seconds)


def _bytes(cell):
    return cell if isinstance(cell, bytes) else bytes.fromhex(cell.removeprefix("\\x"))


_BOOLEANS = {"t": True, "true": True, "1": True, "f": False, "false": False, "0": False}

_DECODERS = {
    "text": lambda cell: cell,
    "integer": int,
    "decimal": _decimal,
    "float": _float,
    "double": _double,
    "boolean": _BOOLEANS.__getitem__,
    "bytes": _bytes,
    "moment": _moment,
    "interval": _interval,
}
