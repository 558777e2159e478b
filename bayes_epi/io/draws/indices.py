"""Which element of a model's variable a column is, however its index is spelled."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from bayes_epi.draws import element_names, split_name, variables
from bayes_epi.errors import InputError
from bayes_epi.io.draws.options import MOST_MAPS, in_expression, map_options
from bayes_epi.wording import listed

BRACKETED = re.compile(r"(.+?)\s*\[(.+)\]")
SUFFIX = re.compile(r"[._ ]?([0-9]+(?:[._]+[0-9]+)*)\.?")
R_INTERCEPTS = ("(Intercept)", "X.Intercept.")  # data.frame makes the second of the first
DIGITS = re.compile(r"[0-9]{1,18}")

type Index = tuple[str, ...]


@dataclass(frozen=True)
class Element:
    """A column, or a mapped expression, that claims to be part of a variable."""

    column: str
    variable: str
    index: Index = ()

    @property
    def numbers(self) -> tuple[int, ...] | None:
        return tuple(map(int, self.index)) if all(map(DIGITS.fullmatch, self.index)) else None


def loosely(name: str) -> str:
    """Without case and punctuation. A leading minus is not punctuation."""
    name = "Intercept" if name in R_INTERCEPTS else name
    return re.sub(r"[\s._^]|(?<=\w)-", "", unicodedata.normalize("NFKC", name).casefold())


def _by_value(index: Index) -> Index:
    """One spelling for labels that libraries print differently: dates, floats and tuples."""
    parts = []
    for part in index:
        part = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", part)  # NumPy's scalars, inside a tuple
        with suppress(ValueError):
            if re.match(r"\d{4}-\d\d-\d\d", part):
                part = datetime.fromisoformat(part).isoformat()
            elif re.search(r"\.\d|\de[-+]\d", part):
                part = f"{float(part):.7g}"  # as many digits as single precision keeps
        parts.append(part)
    return tuple(parts)


def readings(column: str) -> list[tuple[str, Index]]:
    """The ways to split a name into a stem and an index, the longest stem first."""
    if found := BRACKETED.fullmatch(column):
        return [(found[1], tuple(part.strip() for part in found[2].split(",")))]
    cuts = [found.start() for found in re.finditer(r"[._ ][0-9]|(?<=[^\W\d_])[0-9]+$", column)]
    suffixes = ((cut, SUFFIX.fullmatch(column, cut)) for cut in reversed(cuts) if cut)
    return [(column, ())] + [
        (column[:cut], tuple(re.findall(r"[0-9]+", found[1]))) for cut, found in suffixes if found
    ]


@dataclass
class Model:
    """The names of a model's parameters."""

    names: Sequence[str]
    labels: Mapping[str, str]
    dims: Mapping[str, Sequence[str]] = field(default_factory=dict)
    elements: dict[str, list[str]] = field(init=False)

    def __post_init__(self) -> None:
        self.elements = {v: [self.names[at] for at in p] for v, p in variables(self.names).items()}
        self._loose: dict[str, list[str]] = {}
        for variable in self.elements:
            self._loose.setdefault(loosely(variable), []).append(variable)
        self._labels: dict[str, dict[Index, str]] = {}
        for label, name in self.labels.items():
            self._labels.setdefault(split_name(name)[0], {})[readings(label)[0][1]] = name
        self._values: dict[str, dict[Index, str]] = {}
        for variable, labels in self._labels.items():
            values = {_by_value(index): name for index, name in labels.items()}
            if len(values) == len(labels):  # the codes 250.1 and 250.10 must stay apart
                self._values[variable] = values

    def shape(self, variable: str) -> tuple[int, ...]:
        return tuple(i + 1 for i in split_name(self.elements[variable][-1])[1])

    def briefly(self, names: Sequence[str]) -> list[str]:
        """The names, with each whole variable under its one name."""
        brief = []
        for variable, rows in variables(names).items():
            whole = len(rows) == len(self.elements.get(variable, ()))
            brief += [variable] if whole else [names[row] for row in rows]
        return brief

    def meant_by(self, name: str, option: str) -> list[str]:
        """The elements that a user's name for a parameter stands for."""
        name = self.labels.get(name, name)
        if name in self.elements:
            return self.elements[name]
        variable, index = split_name(name)
        if (tidy := f"{variable}[{', '.join(map(str, index))}]") in self.elements.get(variable, ()):
            return [tidy]
        raise InputError(f"{option}: the model has no {name!r}. It has {listed(self.names, 20)}.")

    def claim(self, column: str) -> Element | None:
        if column in self.elements:  # even if the model's own name has brackets: b[age]
            return Element(column, column)
        for stem, index in readings(column):
            found = [stem] if stem in self.elements else self._loose.get(loosely(stem), [])
            if len(found) != 1 or (column.endswith("__") and stem not in self.elements):
                continue
            # Outside brackets a number is an index only if one is due: sigma_2 is not sigma.
            if not index or column.endswith("]") or len(index) == len(self.shape(found[0])):
                return Element(column, found[0], index)
        return None

    def is_position(self, element: Element) -> bool:
        """Whether the index fits the variable, counting from either 0 or 1."""
        shape, numbers = self.shape(element.variable) or (1,), element.numbers
        if not numbers or len(numbers) != len(shape):
            return False
        return all(i <= size for i, size in zip(numbers, shape, strict=True))

    def by_label(self, group: Sequence[Element]) -> list[str] | None:
        labels = self._labels.get(group[0].variable, {})
        if all(e.index in labels for e in group):
            return [labels[e.index] for e in group]
        values, keys = self._values.get(group[0].variable, {}), [_by_value(e.index) for e in group]
        return [values[key] for key in keys] if all(key in values for key in keys) else None

    def by_order(self, group: Sequence[Element]) -> list[str] | None:
        """Labels that only the draws have are taken in their order, if all are there."""
        variable = group[0].variable
        labels = self._labels.get(variable, {})
        if any(index != readings(name)[0][1] for index, name in labels.items()):
            return None
        axes = [list(dict.fromkeys(axis)) for axis in zip(*(e.index for e in group), strict=False)]
        if not axes or tuple(map(len, axes)) != self.shape(variable):
            return None
        if all(e.numbers and min(e.numbers) < 1000 for e in group):  # stray indices, not years
            return None
        places = ([axis.index(i) for axis, i in zip(axes, e.index, strict=False)] for e in group)
        return [f"{variable}[{', '.join(map(str, place))}]" for place in places]

    def by_position(self, element: Element, base: int) -> str | None:
        shape, numbers = self.shape(element.variable), element.numbers
        if numbers is None:
            return None
        index = tuple(i - base for i in numbers)
        if len(self.elements[element.variable]) == 1 and not any(index):
            return element_names(element.variable, shape)[0]
        if len(index) != len(shape) or not all(
            0 <= i < n for i, n in zip(index, shape, strict=True)
        ):
            return None
        return f"{element.variable}[{', '.join(map(str, index))}]"


def base_shown(model: Model, examples: Mapping[Element, str]) -> int | None:
    """The base under which columns are the elements that the user has said they are."""
    for base in (0, 1):
        if examples and all(model.by_position(e, base) == name for e, name in examples.items()):
            return base
    return None


def index_base(
    model: Model, elements: Sequence[Element], columns: Sequence[str], fixed: int | None
) -> int | None:
    """One base for the whole source, or None if nothing shows it."""
    positions = [e for e in elements if model.is_position(e)]
    # Even a format that counts from 1 may carry names that came from Python.
    bracketed = (split_name(column)[1] for column in columns)
    if any(0 in (e.numbers or ()) for e in positions) or any(0 in index for index in bracketed):
        return 0
    if fixed is not None:
        return fixed
    reaches_end = any(model.by_position(e, 0) is None for e in positions)
    dotted = any(re.search(r"\.[0-9]+\.?$", e.column) for e in positions)  # R and Stan
    return 1 if reaches_end or dotted else None


def place(
    model: Model, group: Sequence[Element], base: int | None, fixed: bool, labelled: bool
) -> tuple[list[str], str]:
    """The model's name for each of one variable's columns, and a note."""
    variable, columns = group[0].variable, listed([e.column for e in group], 4)
    labels = model.by_label(group)
    if labels == [e.column for e in group] and len(group) == len(model.elements[variable]):
        return labels, ""  # the model names its elements by their labels, as these do
    indexed = any(e.index for e in group)
    if indexed and (labelled or not all(map(model.is_position, group))):
        if labels:
            return labels, ""
        if ordered := model.by_order(group):
            return ordered, f"The model has no labels for {variable}: took {columns} in that order."
    if indexed and base is None and all(map(model.is_position, group)):
        example = _example(model.by_position(group[0], 1), group[0])
        raise InputError(f"cannot tell whether {columns} count from 0 or from 1. {example}")
    names = []
    for element in group:
        if (name := model.by_position(element, base or 0)) is None:
            raise InputError(
                f"{element.column} does not fit the model, which has "
                f"{listed(model.elements[variable], 4)}"
                + (" (other columns count from 0)" if base == 0 and not fixed else "")
                + ". Check that the model and data are the same, and that an array's axes are "
                f"({', '.join(['chain', 'draw', *map(str, model.shape(variable))])}). "
                f"Or say which is which with {_every_map(model, group)}, or leave {variable} out "
                "with --only."
            )
        names.append(name)
    if labels and labels != names and not fixed and len(group) == len(model.elements[variable]):
        at = next(at for at, name in enumerate(names) if name != labels[at])
        example = _example(labels[at], group[at])
        raise InputError(f"the indices of {columns} may be positions or labels. {example}")
    if indexed and base == 1:
        return names, "Indices in the draws count from 1, and the model's from 0."
    return names, ""


def _example(name: str | None, element: Element) -> str:
    example = map_options({str(name): in_expression(element.column)})
    return f"Say which one of them is, as in {example}, and the rest will follow."


def _every_map(model: Model, group: Sequence[Element]) -> str:
    columns = (in_expression(element.column) for element in group)
    pairs = dict(zip(model.elements[group[0].variable], columns, strict=False))
    return map_options(pairs) if len(pairs) <= MOST_MAPS else "a --map for each element"
