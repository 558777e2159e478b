"""Put supplied draws under a model's names. Where that would take a guess, stop and ask."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayes_epi.draws import Draws, split_name, variables
from bayes_epi.errors import InputError
from bayes_epi.io.draws import axes, hints, log_density, mapped, options, positions
from bayes_epi.io.draws.bookkeeping import is_bookkeeping
from bayes_epi.io.draws.indices import Element, Model, base_shown, index_base, place, readings
from bayes_epi.io.draws.mismatch import by_stem, mismatch
from bayes_epi.io.draws.supplied import Supplied
from bayes_epi.io.draws.weights import as_told, is_weight, unasked
from bayes_epi.wording import listed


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
    dims: Mapping[str, tuple[str, ...]] | None = None,
    weights: str | None = None,
    log_weights: str | None = None,
    density_column: str | None = None,
) -> Draws:
    """The matched parameters, under the model's names and in its order, with any weights.

    `dims` has the names of each variable's dimensions. `weights` or `log_weights` names a column,
    and `weights="none"` says that no column is a weight. `density_column` does the same for the
    sampler's own log density.
    """
    model = Model(model_names, labels or {}, dims or {})
    known = {*model_names, *model.elements, *model.labels}
    mapping = options.assignments(mapping, known)
    asked = {name: model.meant_by(name, "--only") for name in options.items(only, known)}
    wanted = {element for elements in asked.values() for element in elements} or {*model_names}
    if supplied.alternative:
        inputs = _inputs(mapping, supplied.alternative.shapes)
        supplied = axes.settled(supplied, model, free_names, inputs)
    if names:
        chosen = [None if each == "none" else each for each in (weights, density_column)]
        chosen.append(log_weights)
        given = options.items(names, known)
        supplied = positions.with_names(supplied, given, model, mapping, chosen)
    supplied = log_density.as_told(as_told(supplied, weights, log_weights), density_column)
    if supplied.nameless and not re.search(r"\bcolumn\d", " ".join(mapping.values())):
        supplied = positions.in_model_order(supplied, model, free_names)
    found, spare, notes = _find(supplied, model, mapping, wanted)
    needed = asked or {variable: model.elements[variable] for variable in variables(free_names)}
    if weights is None and log_weights is None:
        supplied = unasked(supplied, spare, [each[0] for each in _absent(needed, found).values()])
    if weights != "none":
        spare = [column for column in spare if not is_weight(column)]
    if density_column is None:
        supplied = log_density.unasked(supplied, spare)
    extra = [c for c in spare if not (is_bookkeeping(c) or log_density.is_log_density(c))]
    lone = len(extra) == len(free_names) == 1 and not found and not asked.keys() - {*free_names}
    if lone and not hints.transform(free_names, extra):
        found[free_names[0]] = _Found(supplied.draws.flat(extra[0]), [extra[0]])
        notes.append(f"Took the only column, {extra.pop()}, for {free_names[0]}.")
    matched = [name for name in model_names if name in found and name in wanted]
    for column in (column for name in matched for column in found[name].columns):
        if column in supplied.unreadable:
            raise InputError(supplied.unreadable[column])
    absent = _absent(needed, found)
    if not matched or (absent and (extra or asked)):
        naming = positions.names_option(supplied, model, free_names)
        raise mismatch(
            supplied,
            absent,
            extra,
            matched,
            naming=naming,
            works=lambda more: _works(supplied, model, mapping | more, wanted),
        )
    compared = wanted & found.keys()
    if missing := model.briefly([name for name in model_names if name not in compared]):
        reason = "left out by --only or absent" if asked else "not in the draws"
        notes.append(f"Not compared, as {reason}: {listed(missing)}.")
    if extra:
        notes.append(f"Ignored, as not in the model: {listed(list(by_stem(extra)))}.")
    values = np.stack([found[name].values for name in matched])
    draws = replace(supplied.draws, names=tuple(matched), values=values)
    return draws.noting(*dict.fromkeys(filter(None, notes)))


def _inputs(mapping: Mapping[str, str], arrays: Iterable[str]) -> dict[str, str]:
    """The arrays that --map uses whole, each with its target."""
    return {
        name: target
        for name in arrays
        for target, text in mapping.items()
        if re.search(rf"(?<![\w.]){re.escape(name)}(?![\w.\[(])", text)
    }


def _absent(needed: Mapping[str, list[str]], found: Mapping[str, _Found]) -> dict[str, list[str]]:
    return {name: elements for name, elements in needed.items() if not found.keys() & elements}


def _works(supplied: Supplied, model: Model, mapping: Mapping[str, str], wanted: set[str]) -> bool:
    try:
        _find(supplied, model, mapping, wanted)
    except InputError:
        return False
    return True


def _find(
    supplied: Supplied, model: Model, mapping: Mapping[str, str], wanted: set[str]
) -> tuple[dict[str, _Found], list[str], list[str]]:
    """The parameters found, the columns that nothing accounts for, and notes."""
    columns = dict(zip(supplied.draws.names, supplied.draws.values, strict=True))

    def turned(element: Element) -> Element:
        if element.column not in supplied.cells:
            return element
        cell = supplied.cells[element.column].transposed(model.dims.get(element.variable, ()))
        return replace(element, index=readings(cell.column)[0][1])

    maps = [mapped.apply(target, text, columns, model, turned) for target, text in mapping.items()]
    claims = list(map(turned, _claims(columns, model)))
    examples = _examples(claims, maps)
    elements = claims + [element for mapped_to in maps for element in mapped_to.elements]
    labelled = {e.column for e in claims if supplied.labelled and model.by_label([e])}
    base = index_base(
        model,
        [element for element in elements if element.column not in labelled],
        list(columns),
        supplied.base,
    )
    if base is None:
        base = base_shown(model, examples)
    shown_as_labels = {
        element.variable
        for element, name in examples.items()
        if model.by_label([element]) == [name] and model.by_position(element, base or 0) != name
    }
    found: dict[str, _Found] = {}
    notes = [f"Took {target} = {text}." for target, text in mapping.items()]

    def placed(group: Sequence[Element]) -> list[str]:
        as_labels = supplied.labelled or group[0].variable in shown_as_labels
        try:
            names, note = place(model, group, base, supplied.base is not None, as_labels)
        except InputError as error:
            raise InputError(f"{supplied.source}: {error}") from None
        notes.append(note)
        return names

    def add(name: str, values: np.ndarray, used: Sequence[str]) -> None:
        if name in found:
            raise InputError(
                f"{supplied.source}: both {found[name].columns[0]} and {used[0]} would be {name}. "
                f"Choose one, as in {options.map_options({name: options.in_expression(used[0])})}."
            )
        found[name] = _Found(values, used)

    for m in maps:
        for name, values in zip(
            placed(m.elements) if m.elements else m.targets, m.values, strict=True
        ):
            if name in found:
                raise InputError(f"--map gives {name} twice. Keep one of them.")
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
    return found, [c for c in columns if c not in known], notes


def _examples(claims: Sequence[Element], maps: Sequence[mapped.Mapped]) -> dict[Element, str]:
    """Elements that --map has placed within their own variable, which shows how the rest go."""
    targets = {m.used[0]: m.targets[0] for m in maps if m.renames and not m.elements}
    return {
        element: targets[element.column]
        for element in claims
        if element.index and split_name(targets.get(element.column, ""))[0] == element.variable
    }


def _grouped(elements: Iterable[Element]) -> dict[str, list[Element]]:
    groups: dict[str, list[Element]] = {}
    for element in elements:
        groups.setdefault(element.variable, []).append(element)
    return groups


def _claims(columns: Iterable[str], model: Model) -> list[Element]:
    # The posterior package's .weight is not a mixture's weight.
    columns = [c for c in columns if c in model.elements or not (c[:1] == "." and is_weight(c))]
    claims = []
    for variable, group in _grouped(filter(None, map(model.claim, columns))).items():
        # beta1 and beta2 are a vector only if all of it is there: a lone sigma2 is a variance.
        bare = {e for e in group if e.index and re.search(r"[^\W\d_]\d+$", e.column)}
        if len(group) == 1 and group[0].index == ("2",) and not group[0].column.endswith("]"):
            bare = {*group}
        whole = len(bare) >= len(model.elements[variable]) > 1
        claims += [e for e in group if whole or e not in bare]
    return claims
