"""Find, by its values, the attribute of a map that holds the table's labels."""

import pandas as pd

from bayes_epi.errors import InputError
from bayes_epi.io.neighbours.areas import Areas, quoted
from bayes_epi.io.neighbours.graph import MOSTLY
from bayes_epi.io.tables.values import as_text
from bayes_epi.wording import listed

ATTRIBUTES_SHOWN = 12


def naming_attribute(attributes: pd.DataFrame, place: str, areas: Areas) -> tuple[str, list[str]]:
    """Its header and its values. One that fits in part is returned, for the gaps to be named."""
    values = {str(header): list(as_text(cells)) for header, cells in attributes.items()}
    positions = {header: tuple(map(areas.find, names)) for header, names in values.items()}
    found = {header: len(set(at) - {None}) for header, at in positions.items()}
    enough = MOSTLY * min(len(areas), len(attributes))
    fitting = [header for header in values if found[header] > enough]
    if not fitting:
        examples = [f"{header} ({names[0][:30]!r})" for header, names in values.items()]
        raise InputError(
            f"No attribute of {place} holds the labels in {areas.place}, such as "
            f"{quoted(areas.labels[:3])}. It has {listed(examples, ATTRIBUTES_SHOWN) or 'none'}. "
            "Label the table's areas as one of them does."
        )
    named = [header for header in fitting if header.casefold() == areas.column.casefold()]
    best = named or [header for header in fitting if found[header] == max(found.values())]
    if len({positions[header] for header in best}) > 1:
        raise InputError(
            f"Attributes {quoted(best)} of {place} all hold the labels in {areas.place}, but "
            "give them to different shapes. Head the table's column with the one that is meant."
        )
    return best[0], values[best[0]]
