"""Find positions of a compiled model at which some of its reported quantities take given values."""

from collections.abc import Mapping

import numpy as np
from scipy import optimize

from bayes_epi.draws import Draws
from bayes_epi.posterior.flat import Flat

STEP = 1e-6  # for slopes by differences
NEAR = 0.1  # posterior sds
MOST_TRIES = 100
REACHES = (0, 3, 10, 30, 100)


def positions_for(model: Flat, points: Draws, spread: Mapping[str, float]) -> np.ndarray:
    """One column for each point that can be reached. `spread` has each quantity's posterior sd."""
    if (found := model.positions(points)) is None:
        rows = [model.names.index(name) for name in points.names]
        sd = np.array([spread[name] for name in points.names])
        found = np.array([_solve(model, rows, point, sd) for point in points.values.T]).T
    return found[:, np.isfinite(found).all(axis=0)]


def _solve(model: Flat, rows: list[int], point: np.ndarray, sd: np.ndarray) -> np.ndarray:
    """NaN if no position gives the point."""

    def misses(positions: np.ndarray) -> np.ndarray:
        return np.nan_to_num((model.expand(positions)[rows].T - point) / sd).clip(-1e100, 1e100)

    def slopes(position: np.ndarray) -> np.ndarray:
        around = misses(position[:, None] + STEP * np.eye(position.size, position.size + 1))
        return (around[:-1] - around[-1]).T / STEP

    with np.errstate(all="ignore"):
        solution = optimize.least_squares(
            lambda position: misses(position[:, None])[0],
            model.start,
            slopes,
            tr_solver="lsmr" if model.start.size > 2 else "exact",
            max_nfev=MOST_TRIES,
        )
        if np.abs(solution.fun).max() > NEAR:
            return np.full(model.start.size, np.nan)
        return _climbed(model, solution.x, ~solution.jac.any(axis=0))


def _climbed(model: Flat, position: np.ndarray, loose: np.ndarray) -> np.ndarray:
    """Bring the coordinates that the point leaves open uphill, or they would drag it away.

    They may have a second mode of their own, so the climb starts from near and far.
    """
    if not loose.any():
        return position
    if model.without_gradient:
        return position
    function, data = model.log_density_and_gradient

    def descent(values: np.ndarray) -> tuple[float, np.ndarray]:
        position[loose] = values
        log_density, gradient = function(position, *data)
        return -float(log_density), -gradient[loose]

    noise = np.random.default_rng(0).standard_normal((len(REACHES), loose.sum()))
    noise /= np.abs(noise).max(axis=1, keepdims=True)
    steps = np.array(REACHES)[:, None] * noise
    climbs = [
        optimize.minimize(
            descent, start, jac=True, method="L-BFGS-B", options={"maxiter": MOST_TRIES}
        )
        for start in position[loose] + np.vstack([steps, -steps[1:]])
    ]
    position[loose] = min(climbs, key=lambda climb: np.nan_to_num(climb.fun, nan=np.inf)).x
    return position
