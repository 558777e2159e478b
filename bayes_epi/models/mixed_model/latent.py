"""A mixed model, as the block sampler takes it."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayes_epi.models.mixed_model import directions
from bayes_epi.models.mixed_model.density import factor_data, log_prior_of_factor
from bayes_epi.models.mixed_model.groupings import SHARE, Grouping
from bayes_epi.models.mixed_model.laplace import Laplace
from bayes_epi.models.regression_model.model import Regression
from bayes_epi.posterior.latent import LatentModel, Priors
from bayes_epi.priors import Prior

ALL_COMPARED_UP_TO = 400  # effects; more would not fit in memory, at the draws that a verdict needs
SOME_COMPARED = 20  # levels of each grouping, otherwise
ROW_COST, LINE_COST = 20.0, 50.0  # nanoseconds


def compared_levels(groupings: Sequence[Grouping], weights: np.ndarray) -> list[np.ndarray]:
    """For each grouping, all its levels or else an even spread from the smallest to the largest."""
    if sum(len(each.levels) * len(each.terms) for each in groupings) <= ALL_COMPARED_UP_TO:
        return [np.arange(len(each.levels)) for each in groupings]
    found = []
    for grouping in groupings:
        by_size = np.argsort(np.bincount(grouping.level_of_row, weights), kind="stable")
        found.append(
            np.unique(by_size[np.linspace(0, by_size.size - 1, SOME_COMPARED).astype(int)])
        )
    return found


def latent_model(
    fixed: Regression,
    on_coefficients: Sequence[Prior],
    groupings: Sequence[Grouping],
    priors: Mapping[str, Prior],
    laplace: Laplace,
    typical_sds: np.ndarray,
) -> LatentModel:
    likelihood, count = fixed.likelihood, len(fixed.term_names)
    layout = directions.Layout(fixed.rows.x, groupings, likelihood.source)
    lines, block = directions.lines(layout, laplace), directions.block(layout, laplace)
    field = directions.field(layout)
    x, factor = layout.start(laplace)
    shown = dict(zip(groupings, compared_levels(groupings, fixed.table.weights), strict=True))
    kept = [np.arange(count)]
    kept += [layout.first[k] + shown[each.grouping] for k, each in enumerate(layout.components)]

    def report(values: np.ndarray) -> dict[str, np.ndarray]:
        beta, *parts, entries = np.split(values[:-1], np.cumsum([each.size for each in kept]))
        found = dict(zip(fixed.term_names, fixed.to_beta @ beta, strict=True))
        if fixed.extra:
            found[fixed.extra] = values[-1]
        found |= _scales(layout, groupings, entries)
        for each, effects in zip(layout.components, parts, strict=True):
            names = each.grouping.effect_names[each.term]
            for level, effect in zip(shown[each.grouping], effects, strict=True):
                found[names[level]] = found.get(names[level], 0) + effect
        return found

    passes = 1 + len(layout.pairs) + 2 * bool(fixed.extra) + 2 * bool(likelihood.redraw_data.size)
    rows = passes * likelihood.source.size + lines.in_eta.values.size
    sums = lines.pulls.values.size + lines.in_x.values.size + block.in_eta.size + block.pulls.size
    recorded = np.ones((sum(each.size for each in kept) + len(layout.pairs) + 1, 1))
    return LatentModel(
        y=likelihood.rows.y * 1.0,
        size=laplace.size,
        weight=likelihood.rows.weight * 1.0,
        row_terms=likelihood.row_terms,
        redraw_sizes=likelihood.redraw_sizes,
        redraw_data=likelihood.redraw_data,
        log_prior_of_factor=log_prior_of_factor,
        priors=Priors(
            on_coefficients=np.array([prior.numbers for prior in on_coefficients], dtype=float),
            precisions=laplace.precisions.copy(),
            on_extra=np.array(priors[fixed.extra].numbers if fixed.extra else (), dtype=float),
            factor_data=factor_data(groupings, priors),
        ),
        components=layout.described(typical_sds),
        lines=lines,
        block=block,
        field=field,
        x=x,
        eta=layout.to_eta @ x,
        factor=factor,
        extra=laplace.extra,
        kept=np.concatenate(kept).astype(np.int64),
        report=report,
        names=tuple(report(recorded)),
        cost=2_000 + ROW_COST * rows + LINE_COST * len(lines.bends) + sums + field.waves.size,
    )


def _scales(
    layout: directions.Layout, groupings: Sequence[Grouping], entries: np.ndarray
) -> dict[str, np.ndarray]:
    factor = np.zeros((len(layout.components), len(layout.components), entries.shape[1]))
    factor[*np.transpose(layout.pairs)] = entries
    found = {}
    for grouping in groupings:
        own = factor[[each.grouping is grouping for each in layout.components]]
        covariance = np.einsum("ikd,jkd->ijd", own, own)
        variances = np.einsum("iid->id", covariance)
        if grouping.areas:
            found[grouping.sd_names[0]] = np.sqrt(variances.sum(axis=0))
            found[SHARE] = variances[1] / variances.sum(axis=0)
            continue
        found |= dict(zip(grouping.sd_names, np.sqrt(variances), strict=True))
        for (j, k), name in grouping.correlation_names.items():
            found[name] = covariance[j, k] / np.sqrt(variances[j] * variances[k])
    return found
