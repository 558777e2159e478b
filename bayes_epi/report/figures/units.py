"""Axis units that keep tick labels short and the arithmetic safe, at any magnitude."""

import math
import textwrap
import unicodedata
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

LONGEST_LINE = 26  # characters, up the side of a panel
LONGEST_ACROSS = 36
MOST_LINES = 4
FAR = 1e6  # beyond any axis, yet safe to square


@dataclass(frozen=True)
class Unit:
    label: str
    offset: float
    scale: float
    limits: tuple[float, float]  # after conversion

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """`values` in this unit. Those that are not finite become gaps."""
        with np.errstate(over="ignore"):
            converted = np.clip((values - self.offset) / self.scale, -FAR, FAR)
        return np.where(np.isfinite(values), converted, np.nan)


def unit_for(name: str, ranges: Iterable[tuple[float, float]]) -> Unit:
    """A unit whose axis spans all of `ranges`."""
    lows, highs = zip(*ranges, strict=True)
    low, high = (float(np.clip(end, -1e300, 1e300)) for end in (min(lows), max(highs)))
    if high - low <= max(1e-14 * abs(high), 1e-300):
        room = abs(high) / 10 if abs(high) > 1e-290 else 1.0
        low, high = low - room, high + room
    label, offset, scale = name, 0.0, 1.0
    # Calendar years have a narrow range too, but their ticks are short as they are.
    short = high - low >= 1 and abs(high) < 1e4
    if high - low < 3e-3 * abs(high) and not short:
        offset = round(low, -math.ceil(math.log10(high - low)))
        label += f" {'−' if offset > 0 else '+'} {abs(offset):.15g}"
    power = math.floor(math.log10(max(abs(low - offset), abs(high - offset))))
    if not -2 <= power <= 3:
        scale = 10.0**power
        label += f" (× 1e{power})"
    room = 0.04 * (high - low)
    return Unit(
        plain(label), offset, scale, ((low - offset - room) / scale, (high - offset + room) / scale)
    )


def plain(text: str, width: int = LONGEST_LINE) -> str:
    """Wrapped to fit an axis, and without the control characters that XML forbids."""
    text = "".join(c if c.isprintable() else " " for c in text)
    wide = any(unicodedata.east_asian_width(c) == "W" for c in text)
    lines = textwrap.wrap(text, width // 2 if wide else width)
    if len(lines) > MOST_LINES:
        # Names may differ only in the part that is cut, so a mark made from the whole tells
        # them apart. The end stays, because it holds the level or the unit.
        mark = f"… #{zlib.crc32(text.encode()):08x} …"
        lines = [lines[0], mark, *lines[-2:]]
    return "\n".join(lines)
