"""From the pairs that a source names to a graph of the table's areas, whatever the format."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bayes_epi.errors import InputError
from bayes_epi.io.neighbours.areas import NAMES_SHOWN, Areas, quoted
from bayes_epi.wording import listed

MOSTLY = 0.5

type Outlines = list[list[list[list[float]]]]  # area, ring, point, then x and y


@dataclass(frozen=True, eq=False)
class Neighbours:
    edges: np.ndarray  # (pair, 2): positions among the areas, each pair once, the smaller first
    notes: tuple[str, ...] = ()
    outlines: Outlines = field(default_factory=list)


class Link(NamedTuple):
    area: str
    neighbour: str | None  # None names the area and no more
    row: int | None = None


@dataclass(frozen=True)
class Listing:
    """What a source says, in its own names."""

    place: str
    links: list[Link]
    names_islands: bool = False  # the format lists every area, so an absent one is a mistake
    both_ways: bool = False  # the format gives each pair from both sides
    notes: tuple[str, ...] = ()

    def where(self, link: Link) -> str:
        return f"{self.place}, row {link.row}" if link.row else self.place


def to_graph(listing: Listing, areas: Areas) -> Neighbours:
    unnamed = _match_names(listing, areas)
    directed: dict[tuple[int, int], Link] = {}
    selves: dict[str, None] = {}
    for link in listing.links:
        if link.neighbour is None:
            continue
        start, end = areas.position(link.area), areas.position(link.neighbour)
        if start == end:
            selves[link.area] = None
        else:
            directed.setdefault((start, end), link)
    pairs = sorted({(min(pair), max(pair)) for pair in directed})
    if not pairs:
        raise InputError(
            f"{listing.place} gives no area a neighbour. List the pairs that share a border, "
            f"or use (1 | {areas.column}), which needs none."
        )
    notes = [*listing.notes, *_check_directions(listing, directed, len(pairs))]
    if selves:
        notes.append(f"An area is not its own neighbour: that was ignored for {quoted(selves)}.")
    if unnamed:
        notes.append(
            f"{listing.place} never names {quoted(unnamed)}, so each is taken for an island. "
            "Every name that it does hold is in the table, so none of those is misspelt. If one "
            "of these areas has neighbours, add its pairs."
        )
    accounted_for = {at for pair in pairs for at in pair} | set(map(areas.position, unnamed))
    if islands := [label for at, label in enumerate(areas.labels) if at not in accounted_for]:
        notes.append(f"{listing.place} gives no neighbour to {quoted(islands)}.")
    return Neighbours(np.array(pairs, dtype=np.int64), tuple(notes))


def _match_names(listing: Listing, areas: Areas) -> list[str]:
    """Refuses names that either side lacks. Returns the areas that an edge list leaves out."""
    first: dict[str, Link] = {}
    for link in listing.links:
        first.setdefault(link.area, link)
        if link.neighbour is not None:
            first.setdefault(link.neighbour, link)
    unnamed = areas.other_than(first)
    if unknown := [name for name in first if name not in areas]:
        shown = [_with_hint(name, unnamed, areas) for name in unknown[:NAMES_SHOWN]]
        absent = f" The table has {quoted(unnamed)}, which this lacks." if unnamed else ""
        raise InputError(
            f"{listing.where(first[unknown[0]])}: {areas.place} has no "
            f"{listed([*shown, *unknown[NAMES_SHOWN:]], NAMES_SHOWN)}.{absent} Name the areas "
            "alike in both. An area without data needs a row in the table, or else must be "
            "taken out of the neighbours."
        )
    if unnamed and listing.names_islands:
        raise InputError(
            f"{listing.place} lacks {quoted(unnamed)}, from {areas.place}. Add each to the "
            "neighbours, even an island, or take its rows out of the table."
        )
    if listing.links and len(unnamed) > MOSTLY * len(areas):
        raise InputError(
            f"{listing.place} never names {len(unnamed):,} of the {len(areas):,} areas in "
            f"{areas.place}: {quoted(unnamed)}. Add their pairs. If they are all islands, give "
            "each a row with an empty neighbour."
        )
    return unnamed


def _with_hint(name: str, unnamed: list[str], areas: Areas) -> str:
    nearest = areas.nearest(name, unnamed)
    return f"{name!r} (the nearest is {nearest!r})" if nearest else repr(name)


def _check_directions(
    listing: Listing, directed: dict[tuple[int, int], Link], pairs: int
) -> list[str]:
    """Where most pairs come twice, one that comes once is a slip, and either side may be right."""
    one_sided = [link for (start, end), link in directed.items() if (end, start) not in directed]
    twice = pairs - len(one_sided)
    if one_sided and (listing.both_ways or twice > MOSTLY * pairs):
        link, others = one_sided[0], [f"{a!r} to {b!r}" for a, b, _ in one_sided[1:]]
        raise InputError(
            f"{listing.where(link)}: {link.area!r} has the neighbour {link.neighbour!r}, but "
            f"{link.neighbour!r} does not have {link.area!r}. "
            + (f"Also one-sided: {listed(others, NAMES_SHOWN)}. " if others else "")
            + "Neighbours are mutual: add the other direction, or remove this one."
        )
    if one_sided and twice:
        return [
            f"{listing.place} gives {twice:,} of its {pairs:,} pairs in both directions and the "
            "rest in one. Each counts once, for both areas."
        ]
    return []
