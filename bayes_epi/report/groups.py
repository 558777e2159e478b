"""The layout of a predictive check by category, whose names may be too long for an axis."""

from dataclasses import dataclass

import numpy as np

from bayes_epi.report.axis import Axis, linear_axis
from bayes_epi.result import Result

MOST_GROUPS = 60
LEVELS = (0.025, 0.25, 0.75, 0.975)


@dataclass(frozen=True)
class Group:
    name: str
    observed: float
    outer: tuple[float, float]  # 95% of the predictions
    inner: tuple[float, float]  # half of them


@dataclass(frozen=True)
class GroupChart:
    groups: list[Group]
    axis: Axis
    total: int


def group_chart(result: Result) -> GroupChart | None:
    check = result.predictive
    if check is None or check.position is None or not check.groups:
        return None
    groups = []
    for position, observed, simulated in zip(
        check.position, check.observed, check.replicated.T, strict=True
    ):
        simulated = simulated[np.isfinite(simulated)]
        if np.isfinite(observed) and simulated.size:
            lowest, low, high, highest = np.quantile(simulated, LEVELS).tolist()
            name = check.groups[int(position)]
            groups.append(Group(name, float(observed), (lowest, highest), (low, high)))
    if not groups:
        return None
    shown = groups[:MOST_GROUPS]
    ends = [end for group in shown for end in (group.observed, *group.outer)]
    return GroupChart(shown, linear_axis(ends), len(groups))
