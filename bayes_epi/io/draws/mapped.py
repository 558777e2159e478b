"""Apply --map: a model's parameter as an expression over the columns of the draws."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.expressions import evaluate, names_in
from bayes_epi.io.draws.indices import Element, Index, Model, readings
from bayes_epi.io.draws.options import map_options
from bayes_epi.wording import listed


@dataclass(frozen=True)
class Mapped:
    targets: list[str]
    elements: list[Element]  # where the rows go in a vector; empty for a single target
    values: np.ndarray  # (element, draw)
    used: list[str]
    renames: bool


def apply(
    target: str,
    text: str,
    columns: Mapping[str, np.ndarray],
    model: Model,
    turned: Callable[[Element], Element],
) -> Mapped:
    """`turned` puts an element's index in the order of the model's dimensions."""
    option = map_options({target: text})
    targets = model.meant_by(target, option)
    vectors: dict[str, dict[Index, str]] = {}
    repeats: dict[str, str] = {}
    for column in columns:
        for stem, index in readings(column):
            if index and stem not in columns:
                index = turned(Element(column, target, index)).index
                if index in vectors.setdefault(stem, {}):
                    repeats[stem] = column
                vectors[stem][index] = column
    # A lone sigma2 does not make a vector called sigma.
    vectors = {s: v for s, v in vectors.items() if len(v) > 1 or "[" in next(iter(v.values()))}
    everything = {**columns, **vectors}
    names = names_in(text, everything)
    if twice := [repeats[name] for name in names if name in repeats]:
        raise InputError(f"{option}: {twice[0]} repeats an element. Remove one.")
    whole = [vectors[name] for name in names if name in vectors]
    if any(vector.keys() != whole[0].keys() for vector in whole):
        raise InputError(f"{option}: its vectors have different elements. Map them one by one.")
    indices = list(whole[0]) if whole else [()]
    stacked = {
        name: np.stack([columns[vectors[name][index]] for index in indices])
        for name in names
        if name in vectors
    }
    values = np.atleast_2d(evaluate(text, {**columns, **stacked})).astype(float)
    if not names:
        raise InputError(f"{option} uses no column. The draws have {listed(list(columns), 20)}.")
    if (len(targets) > 1 and not whole) or len(targets) == 1 < len(indices):
        raise InputError(
            f"{option} gives {len(indices)} value(s) a draw, but {target} has {len(targets)}. "
            "Map a vector to a vector, or one element at a time."
        )
    elements = [Element(whole[0][i], target, i) for i in indices] if len(targets) > 1 else []
    used = [c for n in names for c in (vectors[n].values() if n in vectors else [n])]
    return Mapped(targets, elements, values, used, text.strip() in (names[0], f"`{names[0]}`"))
