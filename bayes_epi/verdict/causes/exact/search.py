"""Find the suspect, or the few, that leave nothing of a difference between log densities."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.result import Cause
from bayes_epi.verdict.causes.exact.suspects import Suspect
from bayes_epi.verdict.causes.wrong_density import LIKELIHOOD_FIX, PRIOR_FIX

NOTHING_LEFT = 3.0  # a root mean square, in units of the rounding error
# Over a narrow posterior many smooth functions look alike, so a match counts only if it explains
# this many times more than it leaves; and ten times that again for each number that was fitted.
CLEAR = 10.0
# Dozens of suspects are tried, so one may come this near to an innocent curve by luck.
CONTROL_LEFT = 1_000.0
ROUGHLY = 1e-3  # the share of the difference that a rough suspect may leave
MOST_COMBINED = 20
FIXES = {
    "missing-jacobian": "Count a Jacobian once, and only where the variable is transformed.",
    "wrong-prior": PRIOR_FIX,
    "wrong-likelihood": LIKELIHOOD_FIX,
    "miscounted-row": "Check the loop's first and last index, and that no header took a row.",
    "scale-mixup": "Check whether the function takes an sd, variance, precision, rate or scale.",
    "tempered": "Record only the chain at temperature 1.",
}


@dataclass(frozen=True, eq=False)
class Match:
    suspects: Sequence[Suspect]
    multiples: Sequence[np.ndarray]

    def at(self, points: Draws) -> np.ndarray:
        """What these mistakes add to the log density."""
        total = np.zeros(points.size)
        for suspect, multiples in zip(self.suspects, self.multiples, strict=True):
            if suspect.fixed:
                total += suspect.fixed(points)
            for multiple, series in zip(multiples, suspect.free, strict=True):
                total += multiple * series(points)
        return total

    def causes(self, subject: str) -> list[Cause]:
        """`subject` names their side, and opens each sentence."""
        found = []
        for suspect, multiples in zip(self.suspects, self.multiples, strict=True):
            words = suspect.words if isinstance(suspect.words, str) else suspect.words(multiples)
            found.append(
                Cause(
                    suspect.id,
                    f"{subject} {words}.",
                    FIXES[suspect.id],
                    "possible" if suspect.rough else "likely",
                    suspect.parameters,
                )
            )
        return found


class Difference:
    """Their log density less the model's, at some points."""

    def __init__(
        self,
        points: Draws,
        values: np.ndarray,
        noise: np.ndarray,
        offsets: Sequence[np.ndarray] = (),
        jacobians: Sequence[np.ndarray] = (),
    ) -> None:
        """`noise` is each value's rounding error. If their scale is unknown, the values may also
        hold one of `offsets`, or whole or half multiples of `jacobians`, and be no worse for it.
        """
        self.points, self.values, self.noise = points, values, noise
        self.offsets, self.jacobians = [np.zeros(points.size), *offsets], list(jacobians)

    def left_over(
        self, values: np.ndarray, columns: Sequence[np.ndarray] = ()
    ) -> tuple[float, np.ndarray]:
        """Beyond a constant and the best multiples of `columns`; and those multiples."""
        weights = 1 / self.noise
        rows = np.array([values, *columns])
        rows = (rows - np.average(rows, axis=1, weights=weights**2)[:, None]) * weights
        rest, multiples = rows[0], np.empty(0)
        if len(columns):
            scale = np.linalg.norm(rows[1:], axis=1) + 1e-300
            multiples = np.linalg.lstsq(rows[1:].T / scale, rest)[0] / scale
            rest = rest - multiples @ rows[1:]
        return float(np.sqrt(np.mean(rest**2))), multiples

    def rescaling(self, values: np.ndarray, columns: Sequence[np.ndarray] = ()) -> np.ndarray:
        """The multiples of `jacobians` that would do best, each to the nearest half."""
        multiples = self.left_over(values, [*self.jacobians, *columns])[1]
        return np.round(2 * multiples[: len(self.jacobians)]) / 2

    def first_match(self, suspects: Iterable[Suspect]) -> Match | None:
        """On a usual scale if possible, and failing that on any."""
        tried = []
        for suspect in suspects:
            if parts := self._evaluated(suspect):
                tried.append((suspect, *parts))
                if match := self._on_a_usual_scale([suspect], *parts):
                    return match
        for suspect, values, columns in tried if self.jacobians else ():
            offset = self.rescaling(values, columns) @ np.array(self.jacobians)
            if match := self._tested([suspect], values, columns, offset):
                return match
        return None

    def combined_match(self, suspects: Iterable[Suspect]) -> Match | None:
        """Two or three mistakes at once. Each suspect has one multiple, and nothing fixed."""
        usable = [(each, parts[1][0]) for each in suspects if (parts := self._evaluated(each))]
        for size in (2, 3):
            for chosen in combinations(usable[:MOST_COMBINED], size):
                several, columns = zip(*chosen, strict=True)
                if match := self._on_a_usual_scale(several, self.values, columns):
                    return match
        return None

    def _evaluated(self, suspect: Suspect) -> tuple[np.ndarray, list[np.ndarray]] | None:
        """What it leaves to its free multiples, and their columns. None if any is not finite."""
        with np.errstate(all="ignore"):
            values = self.values - suspect.fixed(self.points) if suspect.fixed else self.values
            columns = [series(self.points) for series in suspect.free]
        return (values, columns) if (np.abs([values, *columns]) < 1e100).all() else None

    def _on_a_usual_scale(
        self, suspects: Sequence[Suspect], values: np.ndarray, columns: Sequence[np.ndarray]
    ) -> Match | None:
        matches = (self._tested(suspects, values, columns, offset) for offset in self.offsets)
        return next(filter(None, matches), None)

    def _tested(
        self,
        suspects: Sequence[Suspect],
        values: np.ndarray,
        columns: Sequence[np.ndarray],
        offset: np.ndarray,
    ) -> Match | None:
        rough = suspects[0].rough
        left, multiples = self.left_over(values - offset, columns)
        if (left > NOTHING_LEFT and not rough) or 4 * len(columns) > self.points.size:
            return None
        before = self.left_over(self.values - offset)[0]
        if rough:
            matches = left < max(NOTHING_LEFT, ROUGHLY * before) < before / CLEAR
        elif suspects[0].innocent:  # it convicts nobody, and must keep others from doing so
            matches = True
        else:
            clear = before > max(left, 1.0) * CLEAR * 10 ** len(columns)
            matches = clear and not self._fits_anything(suspects, values - offset, columns)
        if not matches:
            return None
        ends = np.cumsum([len(suspect.free) for suspect in suspects])
        return Match(suspects, np.split(multiples, ends[:-1]))

    def _fits_anything(
        self, suspects: Sequence[Suspect], values: np.ndarray, columns: Sequence[np.ndarray]
    ) -> bool:
        """Whether the columns would fit a control just as well, if it were as large as `values`."""
        size = self.left_over(values)[0]
        for control in (each.control(self.points) for each in suspects if each.control):
            share_left = self.left_over(control, columns)[0] / self.left_over(control)[0]
            if size * share_left < CONTROL_LEFT:
                return True
        return False


def arithmetic_error(*log_densities: np.ndarray) -> float:
    """What two right ways of adding up the same terms may differ by."""
    return 1e-7 + 1e-12 * max(float(np.abs(each).max()) for each in log_densities)
