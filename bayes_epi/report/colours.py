"""One colour for each sampler, from Okabe and Ito's palette for colour-blind readers."""

import zlib
from typing import NamedTuple


class Pen(NamedTuple):
    colour: str
    dashes: tuple[float, ...] = ()  # curves that coincide, or are printed in grey, stay distinct


PENS = {
    "nuts": Pen("#222222"),
    "stan": Pen("#222222"),
    "reference": Pen("#222222"),
    "jags": Pen("#777777", (8, 1)),  # the palette's yellow is too faint on white
    "exact": Pen("#56B4E9", (7, 2)),
    "grid": Pen("#E69F00", (5, 3)),
    "metropolis": Pen("#0072B2", (3, 3)),
    "independence": Pen("#009E73", (5, 2, 1, 2)),
    "gibbs": Pen("#CC79A7", (1, 1.5)),
    "block": Pen("#0072B2", (3, 3)),
    "draws": Pen("#D55E00", (5, 1.5)),
}
SPARE = (Pen("#882255", (2, 1)), Pen("#332288", (6, 2, 2, 2)), Pen("#999933", (4, 1, 1, 1)))


def pen_for(sampler: str) -> Pen:
    return PENS.get(sampler) or SPARE[zlib.crc32(ascii(sampler).encode()) % len(SPARE)]
