"""The evidence on one disagreement, and the test of whether an explanation removes it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bayes_epi.draws import Draws
from bayes_epi.posterior.parts import Density, Terms
from bayes_epi.result import Cause, Fit
from bayes_epi.verdict.axes import Axes
from bayes_epi.verdict.causes.direct_check import Author
from bayes_epi.verdict.lattice import Lattice
from bayes_epi.verdict.probes import Yardstick, correlations
from bayes_epi.verdict.reference import Reference

MOST_DRAWS = 60_000  # on each side
FOCUS = 4  # parameters
BATCHES = 100
RIDGE = 0.1  # the probes' correlation is only roughly that of their errors
NARROW = 1.5  # a combination this many times tighter than a parameter gets a probe of its own
FEWEST_EFFECTIVE = 200  # draws left after reweighting; with fewer, anything would fit


@dataclass(frozen=True)
class Misfit:
    chi_squared: float
    probes: int
    inflation: float = 1.0  # how much reweighting widened the error variances

    @property
    def fits(self) -> bool:
        return self.chi_squared < self.probes + 3 * np.sqrt(2 * self.probes)

    @property
    def fits_closely(self) -> bool:
        return self.chi_squared < self.probes + np.sqrt(2 * self.probes)

    @property
    def excess(self) -> float:
        return max(0.0, self.chi_squared - self.probes) * self.inflation


@dataclass(frozen=True)
class Explanation:
    """A mistake, and how well the draws match what it would produce."""

    id: str | None  # None for a description that names no mistake
    evidence: str
    fix: str
    parameters: list[str]
    misfit: Misfit | None  # None if it could not be tested
    penalty: float  # in chi-squared units, for being rare or having numbers fitted to the draws
    vague: bool = False  # it would roughly fit many mistakes
    rivals: Mapping[str, str] = field(default_factory=dict)  # those that leave the very same draws
    rules_out: tuple[str, ...] = ()  # mistakes that fit the draws, but not how the chain moves
    certain: bool = False  # exact evidence has ruled out its rivals


@dataclass(frozen=True)
class Lead:
    """A cause, and what else would leave the same draws: by id, words to follow "if"."""

    cause: Cause
    rivals: Mapping[str, str] = field(default_factory=dict)
    strong: bool = False  # a mark that outranks any explanation with a number fitted to it


class Case:
    def __init__(
        self, fit: Fit, reference: Reference, density: Density | None, author: Author
    ) -> None:
        self.fit, self.reference, self.density = fit, reference, density
        self.method, self.density_confirmed = author.method, author.density_confirmed
        self.names = tuple(name for name in fit.draws.names if name in reference.varying)
        self.chains = fit.draws.select(self.names)  # in order and unthinned, for their dynamics
        self.ours = reference.draws.thinned(MOST_DRAWS)
        self.theirs = self.prepared(self.chains)
        self._terms: dict[Draws, Terms | None] = {}
        self._log_densities: dict[Draws, np.ndarray | None] = {}

        strength = dict.fromkeys(self.names, 0.0)
        for gap in fit.differences:
            for name in gap.parameters:
                strength[name] = max(strength[name], abs(gap.size) / gap.limit)
        self.focus = tuple(sorted(strength, key=lambda name: -strength[name])[:FOCUS])
        self.differing = [name for name in self.focus if strength[name] > 1] or [self.focus[0]]

        self.yardstick = Yardstick(self.ours.select(self.focus))
        self.axes = Axes(self.yardstick)
        self.pairs = self.yardstick.pairs_for(self.theirs, 0.0)
        self.is_pair, self._our_probes = self._probes(self.ours)
        self._their_probes = self._probes(self.theirs)[1]
        self._correlation = correlations(self._our_probes).astype(float)

    def log_terms(self, draws: Draws) -> Terms | None:
        if draws not in self._terms:
            self._terms[draws] = self.density.log_terms(draws) if self.density else None
        return self._terms[draws]

    def log_density(self, draws: Draws) -> np.ndarray | None:
        if terms := self.log_terms(draws):
            return terms.total
        if draws not in self._log_densities:
            self._log_densities[draws] = self.reference.log_density(draws)
        return self._log_densities[draws]

    def prior_draws(self, name: str) -> np.ndarray | None:
        return self.density.prior_draws(name) if self.density else None

    def prepared(self, draws: Draws) -> Draws:
        """Few enough, equally weighted, off any lattice, and with copies side by side."""
        if draws.particles is not None:
            draws = draws.taken(np.argsort(draws.particles, kind="stable"))
        some = draws.equally_weighted().thinned(MOST_DRAWS)
        yardstick, axes = self.reference.yardstick(self.names), self.reference.axes(self.names)
        return Lattice(some, yardstick, axes.leeway).blur(some)

    @cached_property
    def unexplained(self) -> Misfit:
        return self.misfit()

    def misfit(
        self, theirs: Draws | None = None, ours: Draws | None = None, marginal: bool = False
    ) -> Misfit:
        """With either side's draws replaced. `marginal` ignores the joint probes."""
        our_probes = self._our_probes if ours is None else self._probes(ours)[1]
        their_probes = self._their_probes if theirs is None else self._probes(theirs)[1]
        keep = ~self.is_pair if marginal else None
        return self._compare(_average(our_probes), _average(their_probes), keep)

    def reweighted(self, our_weights: np.ndarray, their_weights: np.ndarray) -> Misfit | None:
        sizes = [w.sum() ** 2 / (w @ w) if w.any() else 0 for w in (our_weights, their_weights)]
        if not min(sizes) > FEWEST_EFFECTIVE:
            return None
        misfit = self._compare(
            _average(self._our_probes, our_weights), _average(self._their_probes, their_weights)
        )
        plain = 1 / self.ours.size + 1 / self.theirs.size
        return replace(misfit, inflation=(1 / sizes[0] + 1 / sizes[1]) / plain)

    def first_order_misfits(self, some: Draws, tilts: np.ndarray) -> np.ndarray:
        """Roughly, the chi-squared for each row of `tilts`, given at `some` reference draws."""
        probes = self._probes(some)[1]
        moves = (tilts - tilts.mean(axis=1, keepdims=True)) @ probes.T / some.size
        ours, theirs = _average(self._our_probes), _average(self._their_probes)
        z = (theirs[0] - ours[0] - moves) / np.sqrt(ours[1] + theirs[1] + 1e-9)
        matrix = self._correlation + RIDGE * np.eye(len(probes))
        return np.sum(z * np.linalg.solve(matrix, z.T).T, axis=1)

    def altered(self, columns: Mapping[str, np.ndarray]) -> Draws:
        """The draws with some columns replaced."""
        rows = [columns.get(n, row) for n, row in zip(self.names, self.theirs.values, strict=True)]
        return replace(self.theirs, values=np.array(rows))

    def _probes(self, draws: Draws) -> tuple[np.ndarray, np.ndarray]:
        # Only the bounded probes: one wild draw should not decide between explanations.
        focused = draws.select(self.focus)
        series = self.yardstick.series(focused, None, self.pairs)
        kept = [(p.kind == "pair", s) for p, s in series if p.kind not in ("mean", "variance")]
        kept += [(False, scores) for scores in self.yardstick.scores(focused)]
        narrow = np.linalg.norm(self.axes.matrix, axis=1) > NARROW
        kept += [(True, scores.clip(-3.5, 3.5)) for scores in self.axes.scores(focused)[narrow]]
        return np.array([pair for pair, _ in kept]), np.array([s for _, s in kept], np.float32)

    def _compare(
        self, ours: np.ndarray, theirs: np.ndarray, keep: np.ndarray | None = None
    ) -> Misfit:
        z = (theirs[0] - ours[0]) / np.sqrt(ours[1] + theirs[1] + 1e-9)
        used = np.arange(z.size) if keep is None else np.flatnonzero(keep)
        matrix = self._correlation[np.ix_(used, used)] + RIDGE * np.eye(used.size)
        return Misfit(float(z[used] @ np.linalg.solve(matrix, z[used])), used.size)


def _average(probes: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Each probe's weighted mean, and that mean's variance from batches."""
    batches = min(BATCHES, probes.shape[1])
    used = probes.shape[1] // batches * batches
    weights = np.ones(used) if weights is None else weights[:used]
    shares = (weights / weights.sum()).astype(np.float32).reshape(batches, -1)
    sums = np.einsum("kbi,bi->kb", probes[:, :used].reshape(len(probes), batches, -1), shares)
    mean = sums.sum(axis=1, dtype=float)
    return np.array([mean, np.square(sums - np.outer(mean, shares.sum(axis=1))).sum(axis=1)])
