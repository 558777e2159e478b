"""Put supplied draws under a model's names. Where that would take a guess, stop and ask."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayes_epi.draws import Draws, split_name, variables
from bayes_epi.errors import InputError
from bayes_epi.io.draws_in import hints, mapped, positions
from bayes_epi.io.draws_in.bookkeeping import is_bookkeeping
from bayes_epi.io.draws_in.indices import Element, Model, index_base, place, readings
from bayes_epi.io.draws_in.supplied import Supplied
from bayes_epi.wording import listed

PLACEHOLDER = re.compile(r"(v|x|var|col|column|\.\.\.)[._ ]?\d+", re.I)


@dataclass(frozen=True)
class _Found:
    values: np.ndarray
    columns: Sequence[str]


def match(
    supplied: Supplied,
    model_names: Sequence[str],
    free_names: Sequence[str],
    *,
    mapping: Mapping[str, str] | None = None,
    names: Sequence[str] | None = None,
    only: Sequence[str] | None = None,
    labels: Mapping[str, str] | None = None,
) -> Draws:
    """The matched parameters, under the model's names and in its order."""
    mapping, model = mapping or {}, Model(model_names, labels or {})
    asked = {name: model.meant_by(name, "--only") for name in _items(only)}
    wanted = {element for elements in asked.values() for element in elements} or {*model_names}
    if names:
        supplied = positions.with_names(supplied, _items(names), model_names, mapping)
    elif supplied.nameless and not re.search(r"\bcolumn\d", " ".join(mapping.values())):
        supplied = positions.in_model_order(supplied, model_names, free_names)
    found, extra, notes = _find(supplied, model, mapping, wanted)
    lone = len(extra) == len(free_names) == 1 and not found and not asked.keys() - {*free_names}
    if lone and not hints.transform(free_names, extra):
        found[free_names[0]] = _Found(supplied.draws.flat(extra[0]), [extra[0]])
        notes.append(f"Took the only column, {extra.pop()}, for {free_names[0]}.")
    matched = [name for name in model_names if name in found and name in wanted]
    for column in (column for name in matched for column in found[name].columns):
        if column in supplied.unreadable:
            raise InputError(supplied.unreadable[column])
    needed = asked or {variable: model.elements[variable] for variable in variables(free_names)}
    absent = [name for name, elements in needed.items() if not found.keys() & elements]
    if not matched or (absent and (extra or asked)):
        raise _mismatch(supplied.source, absent, extra, matched, free_names)
    compared = wanted & found.keys()
    if missing := _briefly([name for name in model_names if name not in compared], model):
        reason = "left out by --only or absent" if asked else "not in the draws"
        notes.append(f"Not compared, as {reason}: {listed(missing)}.")
    if extra:
        notes.append(f"Ignored, as not in the model: {listed(_stems(extra))}.")
    values = np.stack([found[name].values for name in matched])
    draws = replace(supplied.draws, names=tuple(matched), values=values)
    return draws.noting(*dict.fromkeys(filter(None, notes)))


def _items(names: Sequence[str] | None) -> list[str]:
    """A lone string is a list as the command line writes it."""
    if isinstance(names, str):
        names = re.split(r",(?![^\[]*\])", names)
    return [name.strip() for name in names or ()]


def _find(
    supplied: Supplied, model: Model, mapping: Mapping[str, str], wanted: set[str]
) -> tuple[dict[str, _Found], list[str], list[str]]:
    """The parameters found, the columns that nothing accounts for, and notes."""
    columns = dict(zip(supplied.draws.names, supplied.draws.values, strict=True))
    maps = [mapped.apply(target, text, columns, model) for target, text in mapping.items()]
    claims = _claims(columns, model)
    labelled = {e.column for e in claims if supplied.labelled and model.by_label([e])}
    base = index_base(
        model,
        [e for e in (*claims, *(e for m in maps for e in m.elements)) if e.column not in labelled],
        [*columns],
        supplied.base,
    )
    found: dict[str, _Found] = {}
    notes = [f"Took {target} = {text}." for target, text in mapping.items()]

    def placed(group: Sequence[Element]) -> list[str]:
        try:
            names, note = place(model, group, base, supplied.base is not None, supplied.labelled)
        except InputError as error:
            raise InputError(f"{supplied.source}: {error}") from None
        notes.append(note)
        return names

    def add(name: str, values: np.ndarray, used: Sequence[str]) -> None:
        if name in found:
            raise InputError(
                f"{supplied.source}: both {found[name].columns[0]} and {used[0]} would be {name}. "
                f"Choose one, as in --map '{name}={used[0]}'."
            )
        found[name] = _Found(values, used)

    for m in maps:
        for name, values in zip(
            placed(m.elements) if m.elements else m.targets, m.values, strict=True
        ):
            add(name, values, m.used)
    taken = {target for m in maps for target in m.targets}
    renamed = {column for m in maps if m.renames for column in m.used}
    inputs = {(column, split_name(m.targets[0])[0]) for m in maps for column in m.used}
    rest = [e for e in claims if e.column not in renamed and (e.column, e.variable) not in inputs]
    for variable, group in _grouped(rest).items():
        if not (wanted & {*model.elements[variable]}) - taken:
            continue
        for name, element in zip(placed(group), group, strict=True):
            if name not in taken:
                add(name, columns[element.column], [element.column])
        if not group[0].index and group[0].column != variable:
            notes.append(f"Took {group[0].column} for {variable}.")
    known = {e.column for e in claims} | {column for column, _ in inputs}
    return found, [c for c in columns if c not in known and not is_bookkeeping(c)], notes


def _grouped(elements: Iterable[Element]) -> dict[str, list[Element]]:
    groups: dict[str, list[Element]] = {}
    for element in elements:
        groups.setdefault(element.variable, []).append(element)
    return groups


def _claims(columns: Iterable[str], model: Model) -> list[Element]:
    claims = []
    for variable, group in _grouped(filter(None, map(model.claim, columns))).items():
        # beta1 and beta2 are a vector only if all of it is there: a lone sigma2 is a variance.
        bare = {e for e in group if e.index and re.search(r"[^\W\d_]\d+$", e.column)}
        if len(group) == 1 and group[0].index == ("2",) and not group[0].column.endswith("]"):
            bare = {*group}
        whole = len(bare) >= len(model.elements[variable]) > 1
        claims += [e for e in group if whole or e not in bare]
    return claims


def _stems(columns: Sequence[str]) -> list[str]:
    """The columns, with each vector under its one name."""
    stems = [readings(c)[-1][0] if re.search(r"\]$|[._]\d+\.?$", c) else c for c in columns]
    sizes = Counter(stems)
    return [*{s if sizes[s] > 1 else c: None for s, c in zip(stems, columns, strict=True)}]


def _briefly(names: Sequence[str], model: Model) -> list[str]:
    """The names, with each whole variable under its one name."""
    brief = []
    for variable, rows in variables(names).items():
        whole = len(rows) == len(model.elements[variable])
        brief += [variable] if whole else [names[row] for row in rows]
    return brief


def _mismatch(
    source: str, absent: list[str], extra: list[str], matched: list[str], free: Sequence[str]
) -> InputError:
    if not extra:
        return InputError(
            f"{source} has no draws of {listed(absent)}. Save them, or change --only."
        )
    if all(map(PLACEHOLDER.fullmatch, extra)) and not matched:
        return InputError(
            f"{source}: the names {listed(extra)} do not say which parameter is which. Name the "
            f"columns in their order, as in {positions.names_option(free)}."
        )
    stems = _stems(extra)
    option = hints.transform(absent, stems) or f"--map '{absent[0]}={stems[0]}'"
    other = (
        f"compare only the rest with --only {','.join(variables(matched))}"
        if matched
        else f"name the columns in their order with {positions.names_option(free)}. To compare "
        "just some parameters, add --only"
    )
    return InputError(
        f"{source} has {listed(stems, 20)}, which the model lacks, and lacks the model's "
        f"{listed(absent, 20)}. Say how they are related, as in {option}, or {other}."
    )
