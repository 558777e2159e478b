"""Before draws are convicted, make sure that they have not found a mode the reference lacks."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from bayes_epi.draws import Draws
from bayes_epi.engines.engine import Engine
from bayes_epi.verdict.reference import Reference

STRAY_SHARE = 0.002
LANDMARKS = 2_000
CANDIDATES = 200
RESTARTS = 4
NEGLIGIBLE = 20  # a log density this far below any in the reference holds no mass worth finding


def missed_mode(draws: Draws, engine: Engine, reference: Reference, seed: int) -> bool:
    """Start the engine where the draws go and the reference does not, and see if it stays."""
    names = tuple(name for name in draws.names if name in reference.varying)
    if not names:
        return False
    astray = _astray(reference, names)
    some = draws.select(names).equally_weighted().thinned(5_000)
    if (strays := np.flatnonzero(astray(some))).size < STRAY_SHARE * some.size:
        return False
    candidates = some.taken(strays).thinned(CANDIDATES)
    usual = reference.log_density(reference.draws.thinned(CANDIDATES))
    floor = -np.inf if usual is None else usual.min() - NEGLIGIBLE
    if (log_densities := reference.log_density(candidates)) is not None:
        if not (log_densities > floor).any():
            return False
        candidates = candidates.taken(np.flatnonzero(log_densities > floor))
    spread = {name: reference.summary[name]["sd"] for name in names}
    again = engine.restart(_spread_out(candidates, spread), spread, seed)
    if again is None:
        return False
    stayed = astray(again)
    if (log_densities := reference.log_density(again)) is not None:
        stayed &= log_densities > floor
    return bool(again.by_chain(stayed).mean(axis=1).max() > 0.5)


def _astray(reference: Reference, names: tuple[str, ...]) -> Callable[[Draws], np.ndarray]:
    """A test of which draws lie beyond the reference's range, or in a gap within it."""
    known, axes = reference.yardstick(names).reference, reference.axes(names)
    low, high = known.values.min(axis=1)[:, None], known.values.max(axis=1)[:, None]
    places = axes.scores(known.thinned(2 * LANDMARKS)).T
    landmarks = places[::2]
    widest_gap = cdist(places[1::2], landmarks).min(axis=1).max()

    def astray(draws: Draws) -> np.ndarray:
        values = draws.select(names).values
        beyond = ((values < low) | (values > high)).any(axis=0)
        return beyond | (cdist(axes.scores(draws).T, landmarks).min(axis=1) > widest_gap)

    return astray


def _spread_out(points: Draws, spread: dict[str, float]) -> Draws:
    """A few that lie far apart, since most strays may be only the tail of the known mode."""
    places = points.values.T / np.array(list(spread.values()))
    distances = cdist(places, places)
    chosen = [int(np.median(distances, axis=1).argmin())]
    while len(chosen) < min(RESTARTS, points.size):
        chosen.append(int(distances[:, chosen].min(axis=1).argmax()))
    return points.taken(np.array(chosen))
