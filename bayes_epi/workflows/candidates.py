"""Simulate many data sets cheaply: from the prior, around the posterior, and beside bounds."""

from dataclasses import dataclass

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.models.user.any_data import AnyDataModel
from bayes_epi.posterior.observed import Data, flattened

WIDENING = 3.0  # of the posterior, on the unbounded scale
FARTHEST = 100.0  # the most widening, in search of a zero
VAGUE = 30.0  # a prior this many times as wide as the posterior says little of likely data
ABSURD = 1e3  # times the largest of the user's values
UNDERFLOWING = 1e-30  # times the smallest of them
MOST_DROPPED = 0.1  # of a prior's data sets, before it counts as vague
TRIES_AT_A_BOUND = 5
BOUNDS_TRIED = 6


@dataclass(frozen=True, eq=False)
class Candidate:
    data: Data
    point: np.ndarray
    widening: float = 1.0


class Candidates:
    def __init__(
        self, model: AnyDataModel, own: Data, posterior: Draws, rng: np.random.Generator
    ) -> None:
        self.model, self.own, self.rng = model, own, rng
        self.points = posterior.select(model.compiled.free_names).values
        self.positions = model.positions(self.points)
        self.whole = (self.points % 1 == 0).all(axis=1)  # discrete parameters
        self.simulated = self.dropped = 0

    def from_prior(self, count: int, even_if_vague: bool) -> list[Candidate]:
        """Empty unless the prior can be drawn from, and gives data worth fitting."""
        if (points := self.model.simulator.prior(count, self.rng)) is None:
            return []
        # A transform may confine a variable to less than its distribution covers.
        if not np.isfinite(positions := self.model.positions(points)).all():
            return []
        vague = _spread(positions) > VAGUE * _spread(self.positions)
        if vague[_spread(self.positions) > 0].any() and not even_if_vague:
            return []
        found = self._at(points, np.ones(count))
        return found if len(found) >= (1 - MOST_DROPPED) * count else []

    def widened(self, widenings: np.ndarray) -> list[Candidate]:
        chosen = self.rng.integers(self.points.shape[1], size=len(widenings))
        centre = np.median(self.positions, axis=1, keepdims=True)
        positions = centre + widenings * (self.positions[:, chosen] - centre)
        points = self.model.reported(positions).select(self.model.compiled.free_names).values
        points[self.whole] = self.points[self.whole][:, chosen]
        return self._at(points, widenings)

    def beside_bounds(self) -> dict[str, Candidate]:
        """Posterior draws, each with one parameter moved to within half an sd of a bound."""
        names, found = self.model.compiled.free_names, {}
        ends = [
            (name, bound)
            for name, bounds in self.model.compiled.supports.items()
            for bound in bounds
            if np.isfinite(bound)
        ]
        for name, bound in sorted(ends, key=lambda end: end[0].endswith("]"))[:BOUNDS_TRIED]:
            row = names.index(name)
            points = self.points[:, self.rng.integers(self.points.shape[1], size=TRIES_AT_A_BOUND)]
            away = np.median(self.points[row]) - bound
            step = np.sign(away) * min(abs(away), self.points[row].std()) / 2
            points[row] = bound if self.whole[row] else bound + step
            for candidate in self._at(points, np.ones(TRIES_AT_A_BOUND))[:1]:
                found[f"{name} near its bound of {bound:g}"] = candidate
        return found

    def _at(self, points: np.ndarray, widenings: np.ndarray) -> list[Candidate]:
        sets = self.model.simulator.data(points, self.rng)
        made = zip(sets, points.T, self.model.positions(points).T, widenings, strict=True)
        found = [
            Candidate({n: v.astype(self.own[n].dtype) for n, v in data.items()}, point, widening)
            for data, point, position, widening in made
            if data is not None and self._is_sound(data, position)
        ]
        self.simulated += len(sets)
        self.dropped += len(sets) - len(found)
        return found

    def _is_sound(self, data: Data, position: np.ndarray) -> bool:
        for name, own in self.own.items():
            sizes, usual = np.abs(data[name], dtype=float), np.abs(own, dtype=float)
            if data[name].shape != own.shape or not (sizes <= ABSURD * (1 + usual.max())).all():
                return False
            if ((sizes > 0) & (sizes < UNDERFLOWING * usual.min())).any():
                return False
        self.model.observed.load(data)
        return bool(np.isfinite(self.model.compiled.log_terms(position[:, None])).all())

    def affordable(self, count: int, values: int) -> int:
        """`count`, or as many data sets as hold that many values."""
        return min(count, values // flattened(self.own).size)


def _spread(positions: np.ndarray) -> np.ndarray:
    return np.ptp(np.quantile(positions, [0.1, 0.9], axis=1), axis=0)
