"""Numbers in R's dump or list form. Parsed, never evaluated."""

import re

import numpy as np

from bayes_epi.errors import InputError

MOST_VALUES = 10_000_000
TOKEN = re.compile(
    r"""\s+|\#.*|(?P<word>[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?L?"""
    r"""|[A-Za-z.][\w.]*|"[^"]*"|'[^']*'|`[^`]*`|<-|\S)"""
)
CONSTANTS = {"NA": np.nan, "NA_real_": np.nan, "NA_integer_": np.nan, "TRUE": 1.0, "FALSE": 0.0}

type Data = dict[str, np.ndarray]


def is_r(text: str) -> bool:
    opening = re.sub(r"#.*", "", text).lstrip()
    return bool(re.match(r"""list\s*\(|["'`]?[\w.]+["'`]?\s*(<-|=)""", opening))


def parse_r(text: str, place: str) -> tuple[Data, list[str]]:
    """The values, and notes on how they were read."""
    parser = _Parser(text, place)
    return parser.everything(), parser.notes


class _Parser:
    """Assignments, or one list(...), of numbers, c(...), a:b and structure(..., .Dim = ...)."""

    def __init__(self, text: str, place: str) -> None:
        self.text, self.place, self.notes = text, place, list[str]()
        self.tokens = (match for match in TOKEN.finditer(text) if match["word"])
        self.ahead = [next(self.tokens, None), next(self.tokens, None)]

    def everything(self) -> Data:
        data: Data = {}
        while self.peek():
            name = ""
            if self.peek() != "list":
                name = self.take().strip("\"'`")
                self.take("<-", "=")
            if self.peek() == "list":
                self.take()
                found = dict(self.arguments())
            elif name == ".RNG.name":  # the one value that is a word
                self.take()
                found = {}
            else:
                found = {name: self.value()}
            if twice := data.keys() & found.keys():
                raise self.error(
                    f"{min(twice)} is given twice. Keep starting values out of this file"
                )
            data |= found
            if self.peek() == ";":
                self.take()
        return data

    def value(self) -> np.ndarray:
        if self.peek() == "c":
            self.take()
            return np.concatenate([[], *(value.ravel() for _, value in self.arguments())])
        if self.peek() in ("as.integer", "as.numeric"):
            self.take()
            return self.first(self.arguments())
        if self.peek() == "structure":
            self.take()
            return self.shaped(self.arguments())
        first = self.number()
        if self.peek() != ":":
            return np.array(first)
        self.take()
        last = self.number()
        if not abs(last - first) < MOST_VALUES:
            raise self.error(f"a range may hold at most {MOST_VALUES:,} values")
        return np.arange(first, last + 0.5) if last >= first else np.arange(first, last - 0.5, -1)

    def shaped(self, arguments: list[tuple[str, np.ndarray]]) -> np.ndarray:
        named, values = dict(arguments), self.first(arguments)
        shape = named.get(".Dim", named.get("dim", np.array(values.size))).ravel()
        if shape.prod() != values.size or (shape < 1).any() or (shape % 1).any():
            raise self.error(f"{values.size} values do not fill the dimensions {shape.tolist()}")
        # Only WinBUGS writes .Data, and it fills rows first, where R fills columns first.
        if ".Data" in named and shape.size > 1:
            note = "Arrays given with .Data were filled row by row, as WinBUGS does."
            if note not in self.notes:
                self.notes.append(note)
        return values.reshape(shape.astype(int), order="C" if ".Data" in named else "F")

    def first(self, arguments: list[tuple[str, np.ndarray]]) -> np.ndarray:
        if not arguments:
            raise self.error("the brackets are empty")
        return dict(arguments).get(".Data", arguments[0][1])

    def arguments(self) -> list[tuple[str, np.ndarray]]:
        self.take("(")
        found = []
        while self.peek() != ")":
            name = ""
            if self.peek(1) == "=":
                name = self.take().strip("\"'`")
                self.take()
            if name in (".Dimnames", "dimnames", ".Names", "names", ".RNG.name"):
                self.skip()
            elif self.peek() == "list":
                raise self.error("a list cannot hold another. Give one set of values")
            else:
                found.append((name, self.value()))
            if self.peek() != ")":
                self.take(",")
        self.take()
        return found

    def skip(self) -> None:
        depth = 0
        while depth or self.peek() not in (",", ")"):
            depth += {"(": 1, ")": -1}.get(self.take(), 0)

    def number(self) -> float:
        word = self.peek()
        try:
            value = CONSTANTS[word] if word in CONSTANTS else float(word.removesuffix("L"))
        except ValueError:
            raise self.error(f"expected a number, and found {word or 'the end'!r}") from None
        self.take()
        return value

    def peek(self, distance: int = 0) -> str:
        token = self.ahead[distance]
        return token["word"] if token else ""

    def take(self, *expected: str) -> str:
        word = self.peek()
        if not word or (expected and word not in expected):
            wanted = " or ".join(map(repr, expected)) or "more"
            raise self.error(f"expected {wanted}, and found {word or 'the end'!r}")
        self.ahead = [self.ahead[1], next(self.tokens, None)]
        return word

    def error(self, problem: str) -> InputError:
        before = self.text[: self.ahead[0].start()] if self.ahead[0] else self.text.rstrip()
        line, column = before.count("\n") + 1, len(before) - before.rfind("\n")
        return InputError(f"{self.place}, line {line}, column {column}: {problem}.")
