"""Who is at risk at each time, held so that sums over all the risk sets take one pass."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from bayes_epi.models.survival_model.follow_up import FollowUp


@dataclass(frozen=True, eq=False)
class RiskSets:
    """The sets are in order of stratum, and then of time. A row is in `first` to `end` - 1."""

    time: np.ndarray  # of each set
    stratum: np.ndarray  # likewise
    first: np.ndarray  # for each row, as are the rest
    end: np.ndarray
    event: np.ndarray  # 1 if it has the event, which is then in its last set
    weight: np.ndarray

    @classmethod
    def of(cls, follow_up: FollowUp, grid: np.ndarray | None = None) -> Self:
        """A set for each time of an event. Given a `grid`, and one stratum, there is a set for
        each of its times and for every entry and exit.
        """
        ends = np.array([follow_up.start, follow_up.stop])
        times = np.union1d(ends, [] if grid is None else grid)
        starts, stops = follow_up.stratum * len(times) + np.searchsorted(times, ends)
        keys = np.unique(stops[follow_up.event == 1]) if grid is None else np.arange(len(times))
        return cls(
            time=times[keys % len(times)],
            stratum=keys // len(times),
            first=np.searchsorted(keys, starts, side="right"),
            end=np.searchsorted(keys, stops, side="right"),
            event=follow_up.event.astype(int),
            weight=follow_up.weight,
        )

    def __len__(self) -> int:
        return len(self.time)

    def pooled(self, x: np.ndarray) -> tuple[Self, np.ndarray]:
        """Rows alike in their sets, event and `x` as one, and a row of `x` for each."""
        used = np.flatnonzero(self.first < self.end)
        frame = pd.DataFrame(np.column_stack([self.end, self.first, self.event, x])[used])
        group = frame.groupby(list(frame)).ngroup().to_numpy()
        kept = used[np.unique(group, return_index=True)[1]]
        weight = np.bincount(group, self.weight[used])
        first, end, event = self.first[kept], self.end[kept], self.event[kept]
        return replace(self, first=first, end=end, event=event, weight=weight), x[kept]

    @cached_property
    def deaths(self) -> np.ndarray:
        """The number of events in each set."""
        return self.among_events(np.ones(len(self.end))).astype(int)

    @cached_property
    def death_sets(self) -> np.ndarray:
        """For each event, its set."""
        return np.repeat(np.arange(len(self)), self.deaths)

    @cached_property
    def shares(self) -> np.ndarray:
        """For each event, how much of those tied with it is still at risk, by Efron's rule."""
        to_come = np.cumsum(self.deaths)[self.death_sets] - np.arange(len(self.death_sets))
        return to_come / self.deaths[self.death_sets]

    def among_events(self, values: np.ndarray) -> np.ndarray:
        """For each set, the sum of `values` over those who have their event there."""
        return np.bincount(self.end, self.weight * self.event * values, len(self) + 1)[1:]

    def at_risk(self, values: np.ndarray) -> np.ndarray:
        """For each set, the sum of `values` over all in it."""
        return self._survivors(values) + self.among_events(values)

    def at_each_event(self, values: np.ndarray) -> np.ndarray:
        """The same for each event, by Efron's rule."""
        tied = self.among_events(values)[self.death_sets]
        return self._survivors(values)[self.death_sets] + self.shares * tied

    def exposures(self, steps: np.ndarray) -> np.ndarray:
        """For each row, the sum of `steps`, one for each event, to which it was exposed."""
        whole = np.r_[0, np.cumsum(np.bincount(self.death_sets, steps, len(self)))]
        own = np.r_[0, np.bincount(self.death_sets, self.shares * steps, len(self))]
        return whole[self.end - self.event] - whole[self.first] + self.event * own[self.end]

    def _survivors(self, values: np.ndarray) -> np.ndarray:
        size, values = len(self) + 1, self.weight * values
        changes = np.bincount(self.end - self.event, values, size)
        changes -= np.bincount(self.first, values, size)
        return np.cumsum(changes[:0:-1])[::-1]
