"""Faults that show in the chains themselves. ArviZ's statistics let most of them through."""

from collections.abc import Sequence

import numpy as np

from bayes_epi.draws import Draws, without_repeats
from bayes_epi.result import Cause
from bayes_epi.verdict.probes import Yardstick

LONG_ENOUGH = 100  # a shorter chain may stand still by bad luck
TAIL = 2.5  # a normal score
STRETCH = 32  # this many moves in a row do not recur by chance


def not_finite(draws: Draws) -> str | None:
    """Where the first NaN or infinite value is."""
    columns = list(zip(draws.names, draws.values, strict=True))
    if draws.log_weights is not None:
        columns.append(("The log weight", draws.log_weights))
    for name, series in columns:
        for i in np.flatnonzero(~np.isfinite(series))[:1]:
            return f"{name} is {series[i]} at {draws.place(i)}, a value that no posterior gives."
    return None


def defects(draws: Draws, continuous: Sequence[str]) -> list[Cause]:
    """`continuous` names the parameters that should never sit on one value."""
    if not continuous:
        return []
    draws = draws.select(continuous)
    found = _stuck(draws, share=1) or _repeated(draws) or _in_step(draws)
    return [found] if found else []


def long_stays(draws: Draws, yardstick: Yardstick) -> list[Cause]:
    """A chain that freezes for part of its run. Often a symptom of some other mistake.

    A right chain can also stick for long, but in a tail that its proposals seldom reach.
    """
    if not (continuous := yardstick.continuous):
        return []
    found = _stuck(draws.select(continuous), share=0.2)
    if found is None or found.confidence == "likely":
        return [found] if found else []
    series = draws.flat(found.parameters[0])
    moves = np.r_[0, np.flatnonzero(series[1:] != series[:-1]) + 1]
    stay = moves[np.diff(moves, append=series.size).argmax()]
    in_a_tail = np.abs(yardstick.scores(draws.taken(np.array([stay])))).max() > TAIL
    return [] if in_a_tail else [found]


def _stuck(draws: Draws, share: float) -> Cause | None:
    for number, chain in enumerate(draws.chains(), 1):
        for name, series in zip(draws.names, chain, strict=True):
            starts = np.r_[0, np.flatnonzero(series[1:] != series[:-1]) + 1]
            stays = np.diff(starts, append=series.size)
            longest = int(stays.argmax())
            others = (series.size - stays[longest]) / max(1, stays.size - 1)
            # Zeros at either end are an array that was never filled, however few they are.
            at_an_end = longest in (0, stays.size - 1)
            unfilled = share < 1 and at_an_end and series[starts[longest]] == 0
            least = max(LONG_ENOUGH, 200 * others, 0 if unfilled else share * series.size)
            if stays[longest] >= least:
                return Cause(
                    "stuck",
                    f"{name} stays at {series[starts[longest]]:.6g} for {stays[longest]:,} of the "
                    f"{series.size:,} draws of chain {number}.",
                    "Check that the update is stored, that the acceptance ratio is not NaN, that "
                    "the proposal is not far too wide, and that the file keeps enough digits.",
                    "likely" if share == 1 or unfilled else "possible",
                    [name],
                )
    return None


def _repeated(draws: Draws) -> Cause | None:
    """The same stretch twice, at any offset: chains may be stacked, or merge part of the way."""
    for name, series in list(zip(draws.names, draws.values, strict=True))[:3]:
        moves = without_repeats(series)
        if moves.size < 2 * STRETCH or np.unique(moves[:5_000]).size < 20:
            continue
        digests, width = moves.view(np.uint64), 1
        while width < STRETCH:  # double the stretch that each digest covers
            digests = digests ^ (digests >> np.uint64(31))
            digests = digests[:-width] * np.uint64(0x9E3779B97F4A7C15) + digests[width:]
            width *= 2
        ordered = np.sort(digests)
        if (share := np.mean(ordered[1:] == ordered[:-1])) > 0.01:
            return _one_seed(f"{share:.0%} of the path of {name} repeats an earlier stretch", name)
    return None


def _in_step(draws: Draws) -> Cause | None:
    """Chains that share their random numbers rise and fall together, even if never equal."""
    length = min(*draws.lengths, 20_000)
    if len(draws.lengths) < 2 or length < LONG_ENOUGH:
        return None
    for j, name in enumerate(draws.names[:3]):
        signs = np.sign([np.diff(chain[j, :length]) for chain in draws.chains()[:64]])
        together, both_moved = signs @ signs.T, np.abs(signs) @ np.abs(signs).T
        # Bartlett's factor: smooth or zigzag chains match by chance more often.
        memory = min(0.99, (np.sum(signs[:, 1:] * signs[:, :-1]) / np.abs(signs).sum()) ** 2)
        chance = np.sqrt(both_moved * (1 + memory) / (1 - memory))
        suspect = np.triu((together > 8 * chance) & (together > 0.2 * both_moved), 1)
        if suspect.any():
            first, second = np.argwhere(suspect)[0]
            share = (1 + together[first, second] / both_moved[first, second]) / 2
            evidence = (
                f"Chains {first + 1} and {second + 1} move {name} the same way in {share:.0%}"
            )
            return _one_seed(f"{evidence} of steps, where independent chains would in 50%", name)
    return None


def _one_seed(evidence: str, name: str) -> Cause:
    return Cause(
        "duplicate-chains",
        f"{evidence}, so R-hat means nothing and the ESS is overstated.",
        "Give each chain its own random stream, and set the seed once, outside the loop.",
        "likely",
        [name],
    )
