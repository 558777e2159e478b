"""Test whether the draws follow the posterior times some function of the parameters."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from bayes_epi.draws import Draws
from bayes_epi.verdict.causes.case import Case, Misfit

# The log of that function at each draw. None if these draws lack what it needs.
type Tilt = Callable[[Draws], np.ndarray | None]


def tilted(case: Case, tilt: Tilt) -> Misfit | None:
    with np.errstate(all="ignore"):
        ours, theirs = tilt(case.ours), tilt(case.theirs)
    if ours is None or not np.isfinite(ours).all() or np.ptp(ours) < 1e-3:
        return None
    if theirs is None:
        return case.reweighted(np.exp(ours - ours.max()), np.ones(case.theirs.size))
    theirs = np.nan_to_num(theirs, nan=-1e9, posinf=1e9, neginf=-1e9)
    middle = (np.median(ours[::16]) + np.median(theirs[::16])) / 2
    return _bridge(case, ours - middle, theirs - middle)


def fitted(case: Case, tilts: Sequence[Tilt]) -> tuple[Misfit | None, np.ndarray]:
    """The best multiples of `tilts`, by logistic regression of which side a draw came from."""
    with np.errstate(all="ignore"):
        sides = [[tilt(draws) for tilt in tilts] for draws in (case.ours, case.theirs)]
    if any(row is None for side in sides for row in side):
        return None, np.zeros(len(tilts))
    rows = np.hstack([np.array(side, dtype=float) for side in sides])
    if not np.isfinite(rows).all() or not (scale := rows.std(axis=1)).all():
        return None, np.zeros(len(tilts))
    design = np.vstack(
        [(rows - rows.mean(axis=1)[:, None]) / scale[:, None], np.ones(rows.shape[1])]
    )
    is_theirs = np.arange(design.shape[1]) >= case.ours.size
    slopes = np.zeros(len(design))
    for _ in range(25):  # Newton's method
        chance = expit(slopes @ design)
        curvature = (design * (chance * (1 - chance))) @ design.T + 1e-3 * np.eye(len(design))
        step = np.linalg.solve(curvature, design @ (is_theirs - chance))
        slopes += step / max(1.0, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-3:
            break
    odds = slopes @ design
    return _bridge(case, odds[~is_theirs], odds[is_theirs]), slopes[:-1] / scale


def _bridge(case: Case, ours: np.ndarray, theirs: np.ndarray) -> Misfit | None:
    """If q = p × exp(tilt), these weights turn both p and q into pq / (p + q).

    Meeting in the middle keeps the weights below 1, whether the draws are narrower or wider.
    """
    return case.reweighted(expit(ours), expit(-theirs))
