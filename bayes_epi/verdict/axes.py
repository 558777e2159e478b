"""The posterior's own axes: uncorrelated combinations of the parameters, each with sd 1.

On a ridge, an error can be large across it and still invisible in every single parameter.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import solve_triangular

from bayes_epi.diagnostics import MOST_COMBINED
from bayes_epi.draws import Draws
from bayes_epi.verdict.digits import rounding_steps
from bayes_epi.verdict.probes import HEAVY_KURTOSIS, Probe, Yardstick, knots
from bayes_epi.wording import listed

# A column gets an axis if the columns before it leave more than this share of its sd open.
EXACT = 1e-11
NEARLY_LINEAR = 0.05  # for a function of columns that are all there, which adds nothing to them
ROUNDING_NOISE = 0.002  # an axis goes if more of its variance is the reference's own rounding
MOST_TERMS = 4  # in a combination that is written out
FOR_TAILS = 50_000  # draws that show whether an axis has heavy tails
BLOCK = 50_000  # values converted at a time, few enough to stay in the processor's cache


class Axes:
    def __init__(self, yardstick: Yardstick, free_names: Sequence[str] = ()) -> None:
        reference, free = yardstick.reference, set(free_names)
        complete = bool(free) and free <= set(yardstick.names)
        rows = sorted(range(len(yardstick.names)), key=lambda j: yardstick.names[j] not in free)
        self.partial = len(rows) > MOST_COMBINED
        if self.partial:
            closest = np.abs(yardstick.correlation - np.eye(len(rows))).max(axis=1)
            rows.sort(key=lambda j: (yardstick.names[j] not in free, -closest[j]))
            del rows[MOST_COMBINED:]

        # QR on the draws keeps twice the digits that a covariance matrix would.
        some = reference.thinned(20_000).values[rows]
        some = (some - some.mean(axis=1, keepdims=True)).T / yardstick.sd[rows]
        some /= np.sqrt(len(some))
        left_open = np.abs(np.diag(np.linalg.qr(some, mode="r")))
        needed = [
            NEARLY_LINEAR if complete and yardstick.names[j] not in free else EXACT for j in rows
        ]
        kept = np.flatnonzero(left_open > needed[: left_open.size])
        rows = [rows[i] for i in kept]
        self.names = tuple(yardstick.names[j] for j in rows)
        self.centre, self.sd = yardstick.centre[rows], yardstick.sd[rows]
        self._root = np.linalg.qr(some[:, kept], mode="r")
        self.matrix = solve_triangular(self._root, np.eye(len(rows))).T

        # A reference that came through a text file, as JAGS's does, has noise of its own.
        steps = [_rounding_step(reference.values[j, :200]) for j in rows]
        turn, noise, _ = np.linalg.svd(self.matrix * steps / self.sd / np.sqrt(12))
        self.matrix = turn.T[noise**2 < ROUNDING_NOISE] @ self.matrix

        # All the draws then set the units, and the axes are turned to the principal components.
        scores = self.scores(reference)
        root = np.linalg.cholesky((scores @ scores.T).astype(float) / reference.size)
        _, stretch, directions = np.linalg.svd(np.linalg.solve(root, self.matrix), False)
        self.matrix = stretch[:, None] * directions  # the narrowest first
        some = self.scores(reference.thinned(FOR_TAILS))
        heavy = np.flatnonzero(np.mean(np.square(np.square(some)), axis=1) > HEAVY_KURTOSIS)
        self.heavy = {int(j): knots(np.sort(some[j])) for j in heavy}

    @property
    def count(self) -> int:
        return len(self.matrix)

    @property
    def leeway(self) -> dict[str, float]:
        """Each parameter's sd given the others."""
        tightness = np.maximum(1, np.linalg.norm(self.matrix, axis=0))
        return dict(zip(self.names, self.sd / tightness, strict=True))

    def scores(self, draws: Draws) -> np.ndarray:
        """Each draw's place along each axis, shaped (axis, draw)."""
        rows = [draws.names.index(name) for name in self.names]
        scores = np.empty((self.count, draws.size), dtype=np.float32)
        width = BLOCK // max(1, len(rows))
        for first in range(0, draws.size, width):
            block = draws.values[rows, first : first + width] - self.centre[:, None]
            standard = np.clip(block / self.sd[:, None], -1e15, 1e15)
            scores[:, first : first + width] = np.clip(self.matrix @ standard, -1e15, 1e15)
        return scores

    def series(self, draws: Draws) -> Iterator[tuple[Probe, np.ndarray]]:
        """Probes of each axis's centre and width."""
        if self.count < 2:
            return
        for direction, scores in zip(np.eye(self.count), self.scores(draws), strict=True):
            words, names = self.words(direction)
            yield Probe("combination", names, f"mean of {words}"), scores
            yield Probe("width", names, f"spread of {words}"), np.abs(scores)

    def sign(self, direction: np.ndarray) -> float:
        """Whether what `words` describes rises or falls along `direction`."""
        coefficients = direction @ self.matrix
        return float(np.sign(coefficients[self._main_terms(coefficients)[0]]))

    def words(self, direction: np.ndarray) -> tuple[str, tuple[str, ...]]:
        """A direction as "a + 2004.6 × b", and the parameters that it mainly holds."""
        coefficients = direction / np.linalg.norm(direction) @ self.matrix
        main = self._main_terms(coefficients)
        names = tuple(self.names[j] for j in main[:MOST_TERMS])
        if len(main) > MOST_TERMS:
            return f"a combination of {listed([self.names[j] for j in main], MOST_TERMS)}", names
        multiples = coefficients[main] / self.sd[main]
        digits = 2 + max(0, int(np.log10(np.abs(coefficients).max()) + 0.5))
        terms = [
            f" {'+' if multiple > 0 else '−'} {float(f'{abs(multiple):.{digits}g}'):.12g} × {name}"
            for multiple, name in zip(multiples[1:] / multiples[0], names[1:], strict=True)
        ]
        return names[0] + "".join(terms), names

    def _main_terms(self, coefficients: np.ndarray) -> list[int]:
        """The fewest parameters that carry nine tenths of the combination's variance."""
        order = np.argsort(-np.abs(coefficients), kind="stable")
        for count in range(1, min(len(order), MOST_TERMS + 1)):
            rest = self._root[:, order[count:]] @ coefficients[order[count:]]
            if rest @ rest < 0.1 * np.sum((self._root @ coefficients) ** 2):
                return sorted(order[:count].tolist())
        return sorted(order.tolist()) if len(order) <= MOST_TERMS else order.tolist()


def _rounding_step(series: np.ndarray) -> float:
    """Whole numbers are a discrete parameter's, and exact."""
    return float(np.median(rounding_steps(series))) if np.any(series % 1) else 0.0
