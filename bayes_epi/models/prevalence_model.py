"""Prevalence from one or two imperfect tests, with no gold standard.

The tests are taken to err independently, given the true state (Joseph, Gyorkos and Coupal 1995).
"""

from collections.abc import Mapping
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_epi.answers.narrative import FitEvidence, Measure, Quantity
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.io.tables.table import Reading, Table
from bayes_epi.models.columns.counts import whole_counts, yes_or_no
from bayes_epi.models.columns.roles import read_tests
from bayes_epi.models.data_model import DataModel
from bayes_epi.models.phrases import interval
from bayes_epi.posterior.target import Target, density, helper, update
from bayes_epi.priors import Beta, Counted, Prior
from bayes_epi.result import Answer, Predictive
from bayes_epi.wording import listed

if TYPE_CHECKING:
    import pymc as pm

MISREAD = 4  # false positives for each true negative, beyond which the counts must be of errors

# theta is the prevalence, each test's sensitivity, and each test's specificity. `data` is a beta
# prior's (a, b) for each of those, and then the count of each pattern of results. In a pattern's
# number, bit j is set if test j was positive.


@helper
def pattern_chances(pattern: int, theta: np.ndarray) -> tuple[float, float]:
    """The chance of having this pattern and being infected, and of having it and being well."""
    tests = theta.size // 2
    infected, well = theta[0], 1 - theta[0]
    for j in range(tests):
        sensitivity, specificity = theta[1 + j], theta[1 + tests + j]
        positive = pattern >> j & 1
        infected *= sensitivity if positive else 1 - sensitivity
        well *= 1 - specificity if positive else specificity
    return infected, well


@density
def log_density(theta: np.ndarray, data: np.ndarray) -> float:
    total = 0.0
    for i in range(theta.size):
        total += (data[2 * i] - 1) * np.log(theta[i]) + (data[2 * i + 1] - 1) * np.log1p(-theta[i])
    for pattern in range(data.size - 2 * theta.size):
        infected, well = pattern_chances(pattern, theta)
        total += data[2 * theta.size + pattern] * np.log(infected + well)
    return total


@helper
def draw_infected(
    pattern: int, theta: np.ndarray, data: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """Split those with this pattern into the infected and the well: the latent counts."""
    if 2 * theta.size + pattern >= data.size:
        return 0.0, 0.0
    people = data[2 * theta.size + pattern]
    infected, well = pattern_chances(pattern, theta)
    sick = float(rng.binomial(int(people), infected / (infected + well)))
    return sick, people - sick


@helper
def slide_along_ridge(
    i: int, theta: np.ndarray, data: np.ndarray, rng: np.random.Generator
) -> None:
    """For one test: propose accuracy i from its prior, with the prevalence that keeps the share
    testing positive. A large survey fixes that share, and the latent counts only creep along it.
    """
    prevalence, sensitivity, specificity = theta[0], theta[1], theta[2]
    positive = prevalence * sensitivity + (1 - prevalence) * (1 - specificity)
    proposal = rng.beta(data[2 * i], data[2 * i + 1])
    youden = sensitivity + specificity - 1
    new_youden = youden + proposal - theta[i]
    new_prevalence = (positive - 1 + (proposal if i == 2 else specificity)) / new_youden
    if not (0 < new_prevalence < 1 and 0 < proposal < 1):
        return
    # The likelihood is unchanged and the proposal cancels its prior, which leaves the
    # prevalence's prior and the Jacobian.
    gain = (data[0] - 1) * np.log(new_prevalence / prevalence)
    gain += (data[1] - 1) * (np.log1p(-new_prevalence) - np.log1p(-prevalence))
    if np.log(rng.random()) < gain + np.log(abs(youden / new_youden)):
        theta[0], theta[i] = new_prevalence, proposal


@update
def sweep(theta: np.ndarray, data: np.ndarray, rng: np.random.Generator) -> None:
    split = (
        draw_infected(0, theta, data, rng),
        draw_infected(1, theta, data, rng),
        draw_infected(2, theta, data, rng),
        draw_infected(3, theta, data, rng),
    )
    # With everyone's true state known, each parameter is a proportion with a beta posterior.
    tests = theta.size // 2
    for i in range(theta.size):
        a, b = data[2 * i], data[2 * i + 1]
        for pattern in range(4):
            sick, well = split[pattern]
            positive = pattern >> (i - 1) % tests & 1
            if i == 0:
                a, b = a + sick, b + well
            elif i <= tests:
                a, b = a + sick * positive, b + sick * (1 - positive)
            else:
                a, b = a + well * (1 - positive), b + well * positive
        theta[i] = rng.beta(a, b)
    if tests == 1:
        slide_along_ridge(1, theta, data, rng)
        slide_along_ridge(2, theta, data, rng)


class Prevalence(DataModel):
    variables = ("prevalence", "sensitivity", "specificity")
    cost = 150.0

    @classmethod
    def read(
        cls, data: Any, columns: Mapping[str, str], options: Mapping[str, str], reading: Reading
    ) -> Table:
        return read_tests(data, columns, reading)

    def take_data(self) -> None:
        roles = [role for role in ("test1", "test2") if role in self.table]
        self.tests = [self.table.headers[role] for role in roles]
        hint = "For totals, give one row a result, with the number of people under 'count'."
        results = (yes_or_no(self.table, role, hint).astype(int) for role in roles)
        patterns = sum(result << j for j, result in enumerate(results))
        people = whole_counts(self.table, "count") if "count" in self.table else None
        self.counts = np.bincount(patterns, people, minlength=2 ** len(roles)).astype(float)
        if not 0 < self.counts.sum() < 2**31:
            raise InputError(
                f"{self.table.source}: the counts must add up to between 1 and 2 billion."
            )
        indices = [""] if len(roles) == 1 else ["[0]", "[1]"]
        self.accuracies = [f"{kind}{i}" for kind in self.variables[1:] for i in indices]
        self.parameters = ("prevalence", *self.accuracies)
        self.prior_families = dict.fromkeys(self.parameters, (Beta,))
        self.prior_aliases = {
            kind: [n for n in self.accuracies if kind in n] for kind in self.variables[1:]
        }
        for (kind, test), name in zip(
            product(self.variables[1:], self.tests), self.accuracies, strict=True
        ):
            self.prior_aliases.setdefault(f"{kind}[{test}]", [name])

    def default_priors(self) -> dict[str, Prior]:
        return dict.fromkeys(self.parameters, Beta(1, 1))

    def require_proper(self) -> None:
        """One test gives 1 number for 3 unknowns and two give 3 for 5, so priors must supply 2."""
        for name in self.accuracies[len(self.tests) :]:
            if isinstance(prior := self.priors[name], Counted) and prior.b > MISREAD * prior.a:
                raise InputError(
                    f"{name}={prior.counts} says that nearly everyone who is well tests positive. "
                    "Count the correct negatives, not the false positives: "
                    f"{prior.b - 1:,.0f} of {prior.a + prior.b - 2:,.0f}."
                )
        informative = [n for n in self.accuracies if self.priors[n].a + self.priors[n].b > 2]
        if len(informative) < 2:
            which = f"[{self.tests[0]}]" if len(self.tests) > 1 else ""
            raise InputError(
                f"These data cannot identify the prevalence: they fix {len(self.counts) - 1} of "
                f"the {len(self.parameters)} unknowns. Say what is known of at least two "
                "sensitivities or specificities, as plausible (95%) ranges: "
                f"--prior 'sensitivity{which}=between(0.7, 0.9)' "
                f"--prior 'specificity{which}=between(0.95, 0.99)'; or as a validation "
                f"study's counts: --prior 'sensitivity{which}=103 of 122'."
            )

    def _start(self) -> dict[str, float]:
        start = {name: prior.a / (prior.a + prior.b) for name, prior in self.priors.items()}
        # A test about which nothing is said is taken to start better than chance.
        return start | {name: 0.8 for name in self.accuracies if start[name] == 0.5}

    def row_by_row_pymc_model(self) -> "pm.Model":
        import pymc as pm

        tests, start = len(self.tests), np.array(list(self._start().values()))
        results = np.array(
            [[pattern >> j & 1 for j in range(tests)] for pattern in range(2**tests)]
        )
        first, second = (1, 2) if tests == 1 else (slice(1, 3), slice(3, 5))
        with pm.Model() as model:
            shapes = pm.Data(
                "beta_priors", np.array([(p.a, p.b) for p in self.priors.values()], dtype=float)
            )
            prevalence, sensitivity, specificity = (
                pm.Beta(
                    name, shapes[at, 0], shapes[at, 1], shape=start[at].shape, initval=start[at]
                )
                for name, at in zip(self.variables, (0, first, second), strict=True)
            )
            if_infected = pm.math.where(results, sensitivity, 1 - sensitivity).prod(axis=1)
            if_well = pm.math.where(results, 1 - specificity, specificity).prod(axis=1)
            chances = prevalence * if_infected + (1 - prevalence) * if_well
            counts = pm.Data("counts", self.counts)
            pm.Multinomial("results", counts.sum().astype("int64"), chances, observed=counts)
        return model

    def target(self) -> Target:
        data = np.r_[np.ravel([(prior.a, prior.b) for prior in self.priors.values()]), self.counts]
        bounds = dict.fromkeys(self.parameters, (0, 1))
        return Target(log_density, self._start(), bounds, data, sweep=sweep)

    def written_out(self) -> tuple[list[str], dict[str, str]]:
        lines = [
            "infected ~ Bernoulli(prevalence)",
            "P(positive | infected) = sensitivity",
            "P(negative | not infected) = specificity",
        ]
        if len(self.tests) > 1:
            lines.append("the tests are independent, given the true state")
        of = (f"the {kind} of {test}" for kind, test in product(self.variables[1:], self.tests))
        return lines, {
            "prevalence": "the share truly infected",
            **dict(zip(self.accuracies, of, strict=True)),
        }

    def quantities(self, draws: Draws, rng: np.random.Generator) -> list[Quantity]:
        prevalence, *rest = draws.select(self.parameters).values
        found = [Quantity("prevalence", prevalence, per=100)]
        for j, test in enumerate(self.tests):
            sensitivity, specificity = rest[j], rest[len(self.tests) + j]
            hits, clears = prevalence * sensitivity, (1 - prevalence) * specificity
            found += [
                Quantity(f"sensitivity of {test}", sensitivity),
                Quantity(f"specificity of {test}", specificity),
                Quantity(
                    f"positive predictive value of {test}", hits / (hits + 1 - prevalence - clears)
                ),
                Quantity(
                    f"negative predictive value of {test}", clears / (clears + prevalence - hits)
                ),
            ]
        return found

    def headline(self, answers: Mapping[str, Answer]) -> str:
        positive = (self.counts[np.arange(len(self.counts)) >> j & 1 == 1].sum() for j in range(2))
        apparent = (
            f"{n / self.counts.sum():.1%} by {test}"
            for test, n in zip(self.tests, positive, strict=False)
        )
        return (
            f"The true prevalence is {interval(answers['prevalence'])}. "
            f"The share that tested positive was {' and '.join(apparent)}."
        )

    def caveats(self, draws: Draws) -> list[str]:
        values, tests = draws.select(self.accuracies).values, len(self.tests)
        if (share := np.mean((values[:tests] + values[tests:] < 1).all(axis=0))) < 0.05:
            return []
        return [
            f"In {share:.0%} of draws the testing is worse than chance, which mirrors the answer. "
            "The priors are too vague to tell the infected from the well: narrow them."
        ]

    def in_prose(self) -> tuple[str, str]:
        method = f"a Bayesian latent class model of prevalence, with {listed(self.tests)} imperfect"
        if len(self.tests) > 1:
            method += " and independent given the true state"
        return f"{method},", self.counted("people")

    def prior_words(self) -> str:
        meanings = self.written_out()[1]
        counts = [
            f"{prior.counts} for {meanings[name]}"
            for name, prior in self.priors.items()
            if isinstance(prior, Counted)
        ]
        if not counts:
            return super().prior_words()
        return (
            f"Validation counts ({listed(counts)}) entered as binomial data under uniform priors, "
            f"which is to say as beta priors. {super().prior_words()}"
        )

    def counted(self, noun: str) -> str:
        tested, lost = self.counts.sum(), self.table.incomplete
        return f"{tested:,.0f} of {tested + lost:,.0f} {noun}" if lost else f"{tested:,.0f} {noun}"

    def key_names(self) -> tuple[list[str], list[str]]:
        return ["prevalence"], self.accuracies

    def _simulate(self, draws: Draws, rng: np.random.Generator) -> np.ndarray:
        thetas = draws.thinned(2_000).select(self.parameters).values
        chances = [
            [sum(pattern_chances(pattern, theta)) for pattern in range(len(self.counts))]
            for theta in thetas.T
        ]
        return rng.multinomial(int(self.counts.sum()), chances)

    def fit_evidence(self, draws: Draws, rng: np.random.Generator) -> FitEvidence:
        """With more unknowns than counts, only a clash with the priors can show."""
        sets = np.vstack([self.counts, self._simulate(draws, rng)])
        expected = sets[1:].mean(axis=0).clip(0.1)
        distance = np.sqrt(np.sum((sets - expected) ** 2 / expected, axis=1))
        return FitEvidence(
            [
                Measure(
                    "the counts", distance, "no accuracy that the priors allow gives these counts"
                )
            ],
            why_not="the model has more unknowns than the data have counts",
            cannot_pass=True,
        )

    def predictive(self, draws: Draws, rng: np.random.Generator, private: bool) -> Predictive:
        names = (
            ("negative", "positive")
            if len(self.tests) == 1
            else ("neither", "first", "second", "both")
        )
        position, label = (
            np.arange(len(names), dtype=float),
            "result" if len(self.tests) == 1 else "positive test",
        )
        reading = "Each point is the number of people with one result."
        return Predictive(
            "people", self.counts, self._simulate(draws, rng), position, label, names, reading
        )
