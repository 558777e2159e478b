"""Measures of misfit, each taken alike on the data and on data simulated from the fitted model.

Real data lie nearer their fit than simulated data do, because the fit was chosen to suit them. So
every data set first loses the part of its residuals that refitting would absorb.
"""

import numpy as np
from scipy import linalg

from bayes_epi.answers.narrative import Measure

ROWS_CHECKED = 10_000
FEWEST_FOR_A_SERIES = 12
FEWEST_FOR_A_SHAPE = 8


def data_sets(rows: int) -> int:
    return 4_000 if rows <= 1_000 else 1_000


class Residuals:
    def __init__(
        self,
        sets: np.ndarray,
        *,
        mean: np.ndarray,
        variance: np.ndarray,
        slope: np.ndarray,
        design: np.ndarray,
        own_scale: bool,
    ) -> None:
        """`sets` holds the data and then each simulated set. `slope` is that of the mean in the
        linear predictor. With `own_scale`, the model fits the residuals' spread too.
        """
        sd = np.sqrt(np.maximum(variance, 1e-6 * np.median(variance) + 1e-300))
        self.sets, self.weight, self.own_scale = sets, slope / sd, own_scale
        self.fitted = _basis(design * self.weight[:, None])
        self.freedom = len(mean) - self.fitted.shape[1]
        self.values = (sets - mean) / sd
        self.values -= self.values @ self.fitted @ self.fitted.T
        if own_scale:
            self.values /= np.linalg.norm(self.values, axis=1, keepdims=True) + 1e-300

    def towards(self, columns: np.ndarray, *, subject: str, misfit: str) -> list[Measure]:
        """How much of the residuals these further terms would explain: a score test."""
        weighted = _basis(columns * self.weight[:, None])
        new = weighted - self.fitted @ (self.fitted.T @ weighted)
        directions, lengths, _ = linalg.svd(new, full_matrices=False)
        directions = directions[:, lengths > 1e-6]
        if not directions.size or (self.own_scale and directions.shape[1] >= self.freedom):
            return []
        return [Measure(subject, np.linalg.norm(self.values @ directions, axis=1), misfit)]

    def curve(self, x: np.ndarray, name: str) -> list[Measure]:
        """One bend, and bends at the quartiles."""
        hinges = np.maximum(0, x[:, None] - np.quantile(x, [0.25, 0.5, 0.75]))
        misfit = f"the curve in {name} has another shape"
        return [
            measure
            for columns in (np.square(x - x.mean())[:, None], hinges)
            for measure in self.towards(columns, subject="curves", misfit=misfit)
        ]

    def scatter(self, counts: bool) -> list[Measure]:
        found = []
        if not self.own_scale:
            high, low = (
                f"the data scatter {how} than the model allows" for how in ("more", "less")
            )
            found.append(Measure("the scatter", np.linalg.norm(self.values, axis=1), high, low))
        if self.freedom >= FEWEST_FOR_A_SHAPE:
            largest = np.abs(self.values).max(axis=1)
            found.append(Measure("outliers", largest, "some value lies too far from its fit"))
            if counts:
                zeros = np.sum(self.sets == 0, axis=1)
                high, low = (f"there are too {how} zeros" for how in ("many", "few"))
                found.append(Measure("the number of zeros", zeros, high, low))
        return found

    def serial(self, times: np.ndarray, neighbours: str) -> list[Measure]:
        """Rows that share a time are taken together."""
        order = np.argsort(times, kind="stable")
        firsts = np.unique(times[order], return_index=True)[1]
        if len(firsts) < FEWEST_FOR_A_SERIES or self.freedom < FEWEST_FOR_A_SHAPE:
            return []
        sums = np.add.reduceat(self.values[:, order], firsts, axis=1)
        return [serial_correlation(sums / np.sqrt(np.diff(firsts, append=len(times))), neighbours)]


def serial_correlation(residuals: np.ndarray, neighbours: str) -> Measure:
    products = np.einsum("ij,ij->i", residuals[:, 1:], residuals[:, :-1])
    correlation = products / (np.einsum("ij,ij->i", residuals, residuals) + 1e-300)
    misfit = (
        f"residuals are serially correlated ({correlation[0]:.2f} between {neighbours}), so the "
        "intervals are too narrow"
    )
    return Measure("serial correlation", correlation, misfit)


def sample_measures(sets: np.ndarray, ordered: bool) -> list[Measure]:
    """For one sample. The model matches its mean and sd by construction, so look beyond them."""
    if sets.shape[1] < FEWEST_FOR_A_SHAPE or not np.ptp(sets[0]):
        return []
    z = (sets - sets.mean(axis=1, keepdims=True)) / sets.std(axis=1, keepdims=True).clip(1e-300)
    squares = z * z
    found = [
        Measure(subject, values, f"{subject} {verb} too {high}", f"{subject} {verb} too {low}")
        for subject, values, verb, high, low in (
            ("the skew", np.mean(squares * z, axis=1), "is", "high", "low"),
            (
                "the tails",
                np.log(np.mean(squares * squares, axis=1) + 1e-300),
                "are",
                "heavy",
                "light",
            ),
            ("the middle", np.quantile(np.abs(z), 0.25, axis=1), "is", "empty", "crowded"),
        )
    ]
    if ordered and sets.shape[1] >= FEWEST_FOR_A_SERIES and in_file_order(sets[0]):
        found.append(serial_correlation(z, "neighbouring rows"))
    return found


def in_file_order(y: np.ndarray) -> bool:
    """Whether the order of the rows can mean anything, as it cannot if they are sorted by y."""
    steps = np.diff(y)
    steps = steps[steps != 0]
    return steps.size > len(y) / 10 and 0.2 < np.mean(steps > 0) < 0.8


def _basis(columns: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(columns, axis=0)
    return linalg.orth(columns / np.where(lengths > 0, lengths, 1), rcond=1e-10)
