"""Which axes of unlabelled arrays are the chains and the draws."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import stats

from bayes_epi.draws import variables
from bayes_epi.errors import InputError
from bayes_epi.io.draws.indices import Model
from bayes_epi.io.draws.supplied import Supplied

SHORTEST_CHAIN = 10
MOST_SERIES = 20
MOST_STEPS = 200  # along each axis: enough to measure a correlation to 0.01
NAME_THE_AXES = "Give a table with a chain column, or an xarray Dataset with chain and draw."


def steps_come_first(arrays: Sequence[np.ndarray], source: str) -> bool:
    """Whether the axes are emcee's (step, walker, ...), and not (chain, draw, ...).

    Reading across the chains would hide their autocorrelation, so time is the axis along which
    neighbours are more alike. Where nothing shows, it is the longer one.
    """
    first, second = arrays[0].shape[:2]
    if min(first, second) < SHORTEST_CHAIN:
        return first > second
    ends = [array[-MOST_STEPS:, -MOST_STEPS:] for array in arrays]
    block = np.concatenate([end.reshape(*end.shape[:2], -1) for end in ends], axis=2)
    block = block[..., :: -(-block.shape[2] // MOST_SERIES)]
    down, across = _neighbour_correlations(block)
    gap = (down - across)[np.abs(down - across).argmax()]
    if abs(gap) > 5 / np.sqrt(block[..., 0].size):
        # Chains that share a seed are copies of each other, which does not make them time.
        copies = (block == (block[:1] if gap > 0 else block[:, :1])).all()
        return first > second if copies else bool(gap > 0)
    if first > second and np.median(np.minimum(down, across)) > 0.5:
        raise InputError(
            f"{source}: cannot tell whether there are {first:,} chains of {second:,} draws or "
            f"{second:,} of {first:,}, since values are correlated both ways. {NAME_THE_AXES}"
        )
    return first > second


def _neighbour_correlations(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The size of each series' rank correlation at lag 1, along the first and second axes."""
    ranks = stats.rankdata(np.nan_to_num(block).reshape(-1, block.shape[2]), axis=0)
    ranks -= ranks.mean(axis=0)
    scores = (ranks / np.maximum(ranks.std(axis=0), 1)).reshape(block.shape)
    down = (scores[1:] * scores[:-1]).mean(axis=(0, 1))
    across = (scores[:, 1:] * scores[:, :-1]).mean(axis=(0, 1))
    return np.abs(down), np.abs(across)


def settled(
    supplied: Supplied, model: Model, free: Sequence[str], inputs: Mapping[str, str]
) -> Supplied:
    """The reading that the model's shapes bear out. `inputs` are --map's, with their targets."""
    if not (other := supplied.alternative):
        return supplied
    lone = list(variables(free)) if len(other.shapes) == 1 else []
    votes: dict[int, str] = {}
    for name, shape in other.shapes.items():
        if name in inputs:
            wanted = model.shape(inputs[name]) if inputs[name] in model.elements else ()
        elif claim := model.claim(name):
            wanted = () if claim.index else model.shape(claim.variable)
        elif len(lone) == 1:
            wanted = model.shape(lone[0])
        else:
            continue
        for leading in (1, 2):
            if shape[leading:] == wanted:
                votes.setdefault(leading, f"{name}, shaped {shape},")
    if len(votes) > 1:
        raise InputError(
            f"{supplied.source}: to fit the model, {votes[1]} must be one chain, but {votes[2]} "
            f"must be several. {NAME_THE_AXES}"
        )
    return other.read() if other.leading in votes else supplied
