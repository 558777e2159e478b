"""Numbers and lists as people read them."""

import math
import re
from collections.abc import Sequence


def number(value: float, spread: float | None = None) -> str:
    """`value` to the place of the third significant digit of `spread`, or of itself."""
    if not math.isfinite(value):
        return "–"
    if not (spread and math.isfinite(spread)) or abs(spread) < 1e-14 * abs(value):
        spread = value
    if not spread:
        return "0"
    places = 2 - math.floor(math.log10(abs(spread)))
    if places > 7 or abs(value) >= 1e12:
        digits = max(0, min(14, places + math.floor(math.log10(abs(value or spread)))))
        return f"{value:.{digits}e}"
    return f"{round(value, places) + 0.0:,.{max(places, 0)}f}"


def ratio(value: float) -> str:
    """As journals print them: 0.47, 1.15, 31.6."""
    return number(value, value if value >= 1 else 10 * value)


def count(value: float) -> str:
    return f"{value:,.0f}" if math.isfinite(value) else "–"


def percent(probability: float) -> str:
    """Draws cannot show that a probability is exactly 0 or 1."""
    if not math.isfinite(probability):
        return "–"
    if probability > 0.999:
        return "over 99.9%"
    return "under 0.1%" if probability < 0.001 else f"{probability:.1%}"


def listed(items: Sequence[str], most: int = 8) -> str:
    if len(items) > most:
        return f"{', '.join(items[: most - 1])} and {len(items) - most + 1} more"
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def first_sentence(text: str) -> str:
    """A sentence ends at a stop before a capital, so 0.05 and "e.g. age" stay whole."""
    return re.split(r"(?<=[.?!])\s+(?=[A-Z])", text.strip(), maxsplit=1)[0]


def rounded_up(bound: float) -> str:
    """To two significant digits. A bound that was rounded down would claim too much."""
    step = 10.0 ** (math.floor(math.log10(bound)) - 1)
    return f"{math.ceil(round(bound / step, 9)) * step:g}"


def engine_name(reference: str) -> str:
    """What a sentence calls the fit that others are held against."""
    names = {"stan": "Stan", "slice": "slice sampling", "reference": "the reference draws"}
    return names.get(reference, reference.upper())


def how_long(seconds: float) -> str:
    """The end of a line of progress. A short wait needs no warning."""
    if seconds < 5:
        return ""
    return f", about {seconds:.0f} s" if seconds < 100 else f", about {seconds / 60:.0f} minutes"
