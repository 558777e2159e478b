"""GAL files, as GeoDa, libpysal and spdep write them. libpysal's reader would need the extra."""

import re

from bayes_epi.errors import InputError
from bayes_epi.io.neighbours.areas import quoted
from bayes_epi.io.neighbours.graph import Link, Listing

HEADER = re.compile(r"(?:0 )?([0-9]+)(?: .*)?")  # "56", or GeoDa's "0 56 layer key"
ENTRY = re.compile(r"(\S+) ([0-9]+)")


def read_gal(text: str, place: str) -> Listing:
    """After the header, each area has a line with its count of neighbours, then one of them."""
    numbered = enumerate(text.split("\n"), start=1)
    lines = ((row, " ".join(line.split())) for row, line in numbered if line.strip())
    header = HEADER.fullmatch(next(lines, (0, ""))[1])
    if not header:
        raise InputError(
            f"{place} does not start as a GAL file does, with the number of areas or with "
            "'0 NUMBER LAYER KEY'. If it is a list of pairs, name it .csv or .txt."
        )
    links: list[Link] = []
    entries: set[str] = set()
    for row, line in lines:
        if not (entry := ENTRY.fullmatch(line)):
            raise InputError(
                f"{place}, row {row}: expected an area and its number of neighbours, but found "
                f"{line[:60]!r}. Names in a GAL file cannot hold spaces: use codes, or a CSV file."
            )
        area, count = entry[1], int(entry[2])
        if area in entries:
            raise InputError(f"{place}, row {row}: {area!r} has a second entry. Merge the two.")
        entries.add(area)
        links.append(Link(area, None, row))
        # An island's line of neighbours is blank, or left out.
        row, line = next(lines, (row, "")) if count else (row, "")
        if len(neighbours := line.split()) != count:
            raise InputError(
                f"{place}, row {row}: {area!r} should have {count} neighbour(s), but "
                f"{len(neighbours)} follow. Correct the count or the list."
            )
        links += [Link(area, neighbour, row) for neighbour in neighbours]
    if len(entries) != int(header[1]):
        lacking = sorted({link.neighbour for link in links if link.neighbour} - entries)
        raise InputError(
            f"{place} announces {header[1]} areas but lists {len(entries)}"
            + (f", without {quoted(lacking)}" if lacking else "")
            + ". Add those that are missing, or correct its first line."
        )
    return Listing(place, links, names_islands=True, both_ways=True)
