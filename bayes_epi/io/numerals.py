"""What a number looks like in text, for tables and draws alike."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

GROUPING = " '’\u00a0\u202f"
OTHER_MARK = {".": ",", ",": "."}
INFINITY = r"[-+−]?(?i:inf|infinity)"


def number_pattern(mark: str, *, thousands: bool) -> str:
    """A finite number with this decimal mark."""
    whole = "[0-9]+"
    if thousands:  # in strict threes, so that 1,5 can only be one and a half
        whole += rf"|[1-9][0-9]{{0,2}}(?:[{OTHER_MARK[mark]}{GROUPING}][0-9]{{3}})+"
    return rf"[-+−]?(?:(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"


NUMBER = {mark: number_pattern(mark, thousands=True) for mark in ".,"}
ANY_NUMBER = "|".join(NUMBER.values())


def to_floats(cells: pa.Array, mark: str, *, thousands: bool) -> np.ndarray:
    """NaN where a cell is not a number."""
    with suppress(pa.ArrowInvalid):  # thousands separators or a bad cell need the slower way
        if mark == ".":
            return np.array(pc.cast(cells, pa.float64()))
        if not pc.any(pc.match_substring(cells, ".")).as_py():
            return np.array(pc.cast(pc.replace_substring(cells, ",", "."), pa.float64()))
    pattern = f"^(?:{number_pattern(mark, thousands=thousands)}|{INFINITY})$"
    plain = pc.if_else(pc.match_substring_regex(cells, pattern), cells, "nan")
    if thousands:
        plain = pc.replace_substring_regex(plain, f"[{OTHER_MARK[mark]}{GROUPING}]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, "−", "-"), ",", ".")
    return np.array(pc.cast(plain, pa.float64()))
