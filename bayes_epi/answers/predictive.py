"""The data beside simulated data, for a plot. Private data appear only in groups."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_epi.result import Predictive

FEWEST_PEOPLE = 5  # in a group of private data
MOST_POINTS = 60
GROUPS = 12
MOST_BINS = 12
SINGLY = " Add --include-data to see each row."


@dataclass(frozen=True, eq=False)
class Simulated:
    """Arrays with one entry a row. A group's point is its sum of `observed` over its `size`."""

    label: str
    observed: np.ndarray
    replicated: np.ndarray  # (replicate, row)
    size: np.ndarray
    people: np.ndarray  # the fewest that the row can stand for
    private: bool

    def along(self, x: np.ndarray, name: str) -> Predictive | None:
        """Each value of x apart if there are few, and otherwise groups of neighbouring values."""
        values, value_of_row = np.unique(x, return_inverse=True)
        people = np.bincount(value_of_row, self.people)
        single_events = self.observed.max() <= 1 and not np.any(self.observed % 1)
        fewest = FEWEST_PEOPLE if self.private or single_events else 1
        if len(values) <= MOST_POINTS and people.min() >= fewest:
            group, reading = value_of_row, f"Each point stands for one value of {name}."
        else:
            least = max(fewest, people.sum() / (GROUPS if fewest > 1 else MOST_POINTS))
            group = _runs(people, least)[value_of_row]
            reading = f"Each point stands for neighbouring values of {name}, taken together."
            if self.private and len(values) <= MOST_POINTS:
                reading += SINGLY
        position = np.bincount(group, x * self.people) / np.bincount(group, self.people)
        return self._by(group, position, name, (), reading)

    def by_group(self, levels: pd.DataFrame) -> Predictive | None:
        grouped = levels.groupby(list(levels), sort=True, observed=True)
        group = grouped.ngroup().to_numpy()
        names = tuple(
            ", ".join(f"{v:g}" if isinstance(v, float) else str(v) for v in key)
            for key, _ in grouped
        )
        label, position = ", ".join(levels), np.arange(len(names), dtype=float)
        return self._by(group, position, label, names, "Each point stands for one group.")

    def _by(
        self,
        group: np.ndarray,
        position: np.ndarray,
        label: str,
        names: tuple[str, ...],
        reading: str,
    ) -> Predictive | None:
        if self.private and np.bincount(group, self.people).min() < FEWEST_PEOPLE:
            return None
        order = np.argsort(group, kind="stable")
        firsts = np.unique(group[order], return_index=True)[1]
        observed, replicated, size = (
            np.add.reduceat(column[..., order].astype(float), firsts, axis=-1)
            for column in (self.observed, self.replicated, self.size)
        )
        return Predictive(
            self.label, observed / size, replicated / size, position, label, names, reading
        )


def of_sample(
    label: str, observed: np.ndarray, replicated: np.ndarray, private: bool
) -> Predictive | None:
    """One sample's distribution. If private, its counts in bins that the model sets."""
    if not private:
        return Predictive(label, np.sort(observed), replicated)
    if (bins := min(MOST_BINS, len(observed) // FEWEST_PEOPLE)) < 2:
        return None
    marks = np.quantile(replicated[:50], np.arange(1, 2 * bins) / (2 * bins))
    edges, middles = marks[1::2], marks[::2]
    counts = [
        np.bincount(np.searchsorted(edges, row), minlength=bins) for row in (observed, *replicated)
    ]
    reading = (
        f"Each point counts the values in one of {bins} ranges that the model finds equally likely."
    )
    return Predictive(
        "number of values",
        1.0 * counts[0],
        1.0 * np.array(counts[1:]),
        middles,
        label,
        (),
        reading + SINGLY,
    )


def _runs(people: np.ndarray, least: float) -> np.ndarray:
    """Number consecutive entries so that each number has at least `least` people, if any has."""
    group, number, gathered = np.empty(len(people), dtype=int), 0, 0.0
    for i, more in enumerate(people):
        group[i], gathered = number, gathered + more
        if gathered >= least:
            number, gathered = number + 1, 0.0
    return np.minimum(group, max(0, number - 1))
