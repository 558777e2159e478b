"""The table's areas, and which of them a name from another file stands for."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from bayes_epi.wording import listed

NAMES_SHOWN = 8


class Areas:
    def __init__(self, labels: Sequence[str], column: str, source: str) -> None:
        self.labels = list(labels)
        self.column = column
        self.place = f"column {column!r} of {source}"
        self._exact = {label: at for at, label in enumerate(labels)}
        keys = [_key(label) for label in labels]
        uses = Counter(keys)
        self._by_key = {key: at for at, key in enumerate(keys) if uses[key] == 1}

    def __len__(self) -> int:
        return len(self.labels)

    def __contains__(self, name: str) -> bool:
        return self.find(name) is not None

    def find(self, name: str) -> int | None:
        return self._exact[name] if name in self._exact else self._by_key.get(_key(name))

    def position(self, name: str) -> int:
        return self._exact[name] if name in self._exact else self._by_key[_key(name)]

    def other_than(self, names: Iterable[str]) -> list[str]:
        found = {self.find(name) for name in set(names)}
        return [label for at, label in enumerate(self.labels) if at not in found]

    def nearest(self, name: str, likeliest: Sequence[str]) -> str | None:
        """The label that a misspelling may stand for. One code says nothing about another."""
        if _key(name).isdigit():
            return None
        for labels in (likeliest, self.labels):
            folded = {label.casefold(): label for label in labels}
            if close := difflib.get_close_matches(name.casefold(), folded, n=1):
                return folded[close[0]]
        return None


def as_name(value: Any) -> str:
    """A value from memory as the table would write it."""
    text = str(value).strip()
    return text if isinstance(value, str) else text.removesuffix(".0")


def quoted(names: Collection[str]) -> str:
    return listed([repr(name) for name in names], NAMES_SHOWN)


def _key(name: str) -> str:
    """A spreadsheet turns the code 01001 into 1001, and a float column into 1001.0."""
    text = " ".join(unicodedata.normalize("NFC", name).split())
    code = re.fullmatch(r"0*([0-9]+)(?:\.0)?", text)
    return code[1] if code else text
