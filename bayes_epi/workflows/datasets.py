"""Choose the data sets of a calibration: the telling ones, and typical ones between them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.dataset_file import Dataset
from bayes_epi.posterior.observed import flattened
from bayes_epi.workflows.candidates import FARTHEST, WIDENING, Candidate, Candidates

POOL = 300  # candidates of each kind, among which the extremes are sought
POOL_VALUES = 2_000_000
SMALLEST_POOL = 20
FROM_PRIOR, NEARBY = "the prior", "the widened posterior"

type Score = Callable[[np.ndarray], float]  # of one variable's values; the highest is chosen

# Counts may have to be sought far from the user's data. Of equals, the nearest is taken.
FAR_EXTREMES: dict[str, Score] = {
    "a zero in {}": lambda values: 0.0 if values.all() else np.mean(values != 0),
    "the most zeros in {}": lambda values: np.mean(values == 0),
}
EXTREMES: dict[str, Score] = {
    "the highest total of {}": np.sum,
    "the lowest total of {}": lambda values: -values.sum(),
    "the largest value of {}": np.max,
    "the smallest value of {}": lambda values: -values.min(),
    "the least spread in {}": lambda values: -values.std(),
}
TIES: dict[str, Score] = {"the most ties in {}": lambda values: -np.unique(values).size}


@dataclass(frozen=True)
class Plan:
    datasets: list[Dataset]  # after the user's own
    spare: list[Dataset]  # more from the prior, should ranks have to decide
    made: str


def plan(candidates: Candidates, own: Dataset, spare: int, own_is_healthy: bool) -> Plan:
    count, pool = own.planned - 1, max(SMALLEST_POOL, candidates.affordable(POOL, POOL_VALUES))
    # Without a reference only ranks can decide, and they need the true prior, however vague.
    prior = candidates.from_prior(pool + count + spare, even_if_vague=not own_is_healthy)
    nearby = candidates.widened(np.full(pool + count, WIDENING))
    origin, usual = (FROM_PRIOR, prior) if prior else (NEARBY, nearby)
    if len(usual) < count:
        raise InputError(
            f"Only {len(usual)} of the data sets simulated from the model were finite and of a "
            "sensible size. Check that its posterior is proper, or narrow its priors."
        )
    # The typical sets are set aside first, so that choosing extremes cannot thin them out.
    kept = count + spare if prior else count
    typical, others = usual[:kept], usual[kept:] + (nearby if prior else [])
    telling = list(_telling(candidates, others, pool))[: (count + 1) // 2]
    ordinary = [(origin, each) for each in typical]
    mixed = chain.from_iterable(zip_longest(telling, ordinary))
    datasets = [
        Dataset(
            each.data,
            made,
            own.seed,
            number,
            own.planned,
            truth=each.point if made == FROM_PRIOR else None,
        )
        for number, (made, each) in enumerate(filter(None, mixed), 2)
    ]
    return Plan(datasets[:count], datasets[count:] if prior else [], _told(candidates, bool(prior)))


def _telling(
    candidates: Candidates, near: list[Candidate], pool: int
) -> Iterator[tuple[str, Candidate]]:
    counts = [name for name, values in candidates.own.items() if values.dtype.kind != "f"]
    far = candidates.widened(np.geomspace(WIDENING, FARTHEST, pool)) if counts else []
    seen = {flattened(candidates.own).tobytes()}

    def best(
        scores: dict[str, Score], names: list[str], among: list[Candidate], above: float = -np.inf
    ) -> Iterator[tuple[str, Candidate]]:
        for words, score in scores.items():
            for name in names:
                values = np.array([score(each.data[name]) for each in among], dtype=float)
                for i in np.argsort(-values, kind="stable"):
                    if (
                        values[i] > above
                        and (key := flattened(among[i].data).tobytes()) not in seen
                    ):
                        seen.add(key)
                        yield words.format(name), among[i]
                        break

    yield from best(FAR_EXTREMES, counts, near + far, above=0)
    extremes = chain(best(EXTREMES, list(candidates.own), near), best(TIES, counts, near))
    mixed = chain.from_iterable(zip_longest(candidates.beside_bounds().items(), extremes))
    yield from filter(None, mixed)


def _told(candidates: Candidates, from_prior: bool) -> str:
    typical = "drawn from the prior"
    if not from_prior:
        typical = (
            f"drawn from your data's posterior, widened {WIDENING:g} times, because the prior is "
            "vague or cannot be drawn from"
        )
    words = (
        f"The first data set is your own. Typical ones were {typical}. The others are extremes "
        f"among {candidates.simulated:,} simulated"
    )
    if candidates.dropped:
        words += f", of which {candidates.dropped:,} were dropped as impossible or absurd"
    words += ". Priors and covariates are the same in all."
    if potentials := [each.name for each in candidates.model.model.potentials]:
        words += f" So is the Potential {', '.join(potentials)}, which is taken for a prior."
    return words
