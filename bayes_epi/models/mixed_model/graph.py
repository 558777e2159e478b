"""A mixed model as a PyMC model.

Effects are neither centred nor non-centred. Each is drawn towards its own data as far as the
current sd warrants, so NUTS sees nearly standard normals both in a funnel and under strong data.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_epi.models import pymc_priors
from bayes_epi.models.mixed_model.areas import AreaGraph
from bayes_epi.models.mixed_model.density import LKJ
from bayes_epi.models.mixed_model.groupings import SHARE, Grouping
from bayes_epi.models.mixed_model.laplace import Laplace
from bayes_epi.models.regression_model.likelihood import Likelihood
from bayes_epi.priors import Prior

REPORTED = "reported"  # the deterministic that holds the coefficients, scales and effects in turn


@dataclass(frozen=True, eq=False)
class Graph:
    likelihood: Likelihood
    covariates: np.ndarray  # standardised
    to_beta: np.ndarray
    on_coefficients: Sequence[Prior]
    extra: str
    priors: Mapping[str, Any]  # by name, on the extra parameter and the scales
    groupings: Sequence[Grouping]
    laplace: Laplace

    def model(self) -> pm.Model:
        laplace, count = self.laplace, len(self.on_coefficients)
        with pm.Model() as model:
            root = pm.Data("root_data", np.linalg.cholesky(laplace.covariance))
            change = root @ pm.Flat("whitened", shape=count)
            coefficients = pm.Data("mode_data", laplace.x[:count]) + change
            self._coefficients_priors(coefficients)
            eta = coefficients @ pm.Data("x_data", self.covariates.T.copy())

            scales: list[Any] = []
            effects: list[Any] = []
            for grouping in self.groupings:
                done = len(effects)
                scales += self._add_effects(grouping, change, effects)
                level = pm.Data(f"level_data_{done}", grouping.level_of_row)
                for j, multiples in enumerate(grouping.multiples, done):
                    each = effects[j][level]
                    eta += (
                        each if (multiples == 1).all() else each * pm.Data(f"z_data_{j}", multiples)
                    )

            extra = None
            if self.extra:
                extra = pymc_priors.positive(self.extra, self.priors[self.extra], laplace.extra)
                scales.insert(0, extra)
            pm.Potential(
                "response", self.likelihood.graph(eta, extra, (laplace.eta, laplace.extra))
            )
            beta = pm.Data("to_beta", self.to_beta) @ coefficients
            pm.Deterministic(REPORTED, pt.concatenate([beta, pt.stack(scales), *effects]))
        return model

    def _coefficients_priors(self, coefficients: Any) -> None:
        for kind in dict.fromkeys(map(type, self.on_coefficients)):
            at = [j for j, prior in enumerate(self.on_coefficients) if type(prior) is kind]
            priors = pymc_priors.real_distribution(
                [self.on_coefficients[j] for j in at], kind.__name__
            )
            pm.Potential(f"prior_{kind.__name__}", pm.logp(priors, coefficients[at]))

    def _add_effects(self, grouping: Grouping, change: Any, effects: list[Any]) -> list[Any]:
        """Append each term's effects, and return the grouping's scales as users see them."""
        done, count = len(effects), len(grouping.terms)
        sds = [
            pymc_priors.positive(f"sd_{j}", self.priors[name], self.laplace.sds[j])
            for j, name in enumerate(grouping.sd_names, done)
        ]
        if grouping.areas:
            prior = self.priors[SHARE]
            share = pm.Beta(SHARE, prior.a, prior.b, initval=0.5)
            mean = sds[0] * pt.sqrt(share) * _field(grouping.areas)
            effects.append(self._effects(mean, sds[0] * pt.sqrt(1 - share), change, effects)[0])
            return [sds[0], share]

        root = _correlation_root(count, f"partial_{done}")
        standard: list[Any] = []
        for j in range(count):
            mean = sum(sds[j] * root[j][k] * standard[k] for k in range(j))
            new, standardised = self._effects(mean, sds[j] * root[j][j], change, effects)
            effects.append(new)
            standard.append(standardised)
        correlations = [
            sum(a * b for a, b in zip(root[later], root[earlier], strict=False))
            for later, earlier in grouping.correlation_names
        ]
        return [*sds, *correlations]

    def _effects(self, mean: Any, sd: Any, change: Any, earlier: list[Any]) -> tuple[Any, Any]:
        """The next term's effects, which are Normal(mean, sd); and the same in standard units."""
        j = len(earlier)
        weight, pull = self._data_on(j, change, earlier)
        tightness = 1 + weight * sd**2
        free = pm.Flat(f"free_{j}", shape=int(np.diff(self.laplace.first)[j]))
        standard = sd * (pull - weight * mean) / tightness + free / pt.sqrt(tightness)
        log_jacobian = -pt.log(tightness) / 2
        pm.Potential(f"effects_{j}", pm.logp(pm.Normal.dist(), standard) + log_jacobian)
        return mean + sd * standard, standard

    def _data_on(self, j: int, change: Any, earlier: list[Any]) -> tuple[Any, Any]:
        """Near the mode, the log likelihood of term j's effects is pull × u − weight × u² / 2."""
        laplace = self.laplace
        spans = [slice(*laplace.first[k : k + 2]) for k in range(laplace.sds.size)]

        def expected(k: int) -> Any:
            offsets = laplace.offsets[spans[k].start - spans[0].start :][: len(laplace.x[spans[k]])]
            return pm.Data(f"centre_data_{j}_{k}", laplace.x[spans[k]]) - change @ pm.Data(
                f"offset_data_{j}_{k}", offsets.T.copy()
            )

        def nested(inner: int, outer: int) -> Any:
            """Their information together, if each inner level lies within one outer level."""
            shared = laplace.information[spans[inner], spans[outer]]
            return shared if np.diff(shared.indptr).max() <= 1 else None

        diagonal = laplace.information.diagonal()
        weight = diagonal[spans[j]].copy()
        for k in range(j + 1, len(spans)):  # later terms within this one absorb some of its data
            if (shared := nested(k, j)) is not None:
                absorbed = shared.power(2).T @ (1 / (diagonal[spans[k]] + laplace.sds[k] ** -2))
                weight *= (1 - absorbed / (diagonal[spans[j]] + 1e-300)).clip(0)
        pull = pm.Data(f"gain_data_{j}", weight + laplace.sds[j] ** -2) * expected(j)
        for k in range(j):
            if (shared := nested(j, k)) is not None:
                outer = pm.Data(f"outer_data_{j}_{k}", abs(shared).argmax(axis=1).ravel())
                strength = shared.sum(axis=1) * weight / (diagonal[spans[j]] + 1e-300)
                pull -= (
                    pm.Data(f"shared_data_{j}_{k}", strength) * (earlier[k] - expected(k))[outer]
                )
        return pm.Data(f"weight_data_{j}", weight), pull


def _correlation_root(count: int, name: str) -> list[list[Any]]:
    """The rows of an LKJ matrix's Cholesky factor, from independent partial correlations."""
    root: list[list[Any]] = []
    for j in range(count):
        row, left = [], 1.0
        for k in range(j):
            shape = LKJ + (count - 2 - k) / 2
            partial = 2 * pm.Beta(f"{name}_{j}_{k}", shape, shape) - 1
            row.append(left * partial)
            left = left * pt.sqrt(1 - partial**2)
        root.append([*row, left])
    return root


def _field(areas: AreaGraph) -> Any:
    """The CAR's differences, with each part's mean given a standard normal and then taken away."""
    raw = pm.Flat("field", shape=areas.count)
    one, other = (pm.Data(f"edge_data_{end}", areas.edges[:, end].copy()) for end in (0, 1))
    scaling = pm.Data("scaling_data", areas.scaling[areas.edges[:, 0]])
    pm.Potential("neighbours", -scaling * (raw[one] - raw[other]) ** 2 / 2)
    part, sizes = pm.Data("part_data", areas.part_of_area), np.bincount(areas.part_of_area)
    totals = pt.zeros(sizes.size)[part].inc(raw)
    pm.Potential("parts", -(totals**2) / pm.Data("sizes_data", 2.0 * sizes))
    return raw - (totals * pm.Data("centring_data", (sizes > 1) / sizes))[part]
