"""Sort what a class handed in by author, and set aside what is nobody's work."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bayes_epi.errors import InputError
from bayes_epi.io import results
from bayes_epi.io.draws import coda
from bayes_epi.models.user.code import names_a_function
from bayes_epi.wording import listed
from bayes_epi.workflows.entry_points import imported_by, possible_samplers, sampler_in

LITTER = re.compile(r"\..*|~\$.*|.*~|__\w+__(\.py)?|__MACOSX|Thumbs\.db|desktop\.ini|Icon\r", re.I)
README = re.compile(r"(readme|requirements)(\.\w+)?", re.I)
NAMED_AS_DRAWS = re.compile(r"draw|chain|sample|posterior|trace|mcmc", re.I)
DRAWS_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".gz", ".rds", ".npy", ".npz", ".nc")
UNREADABLE = {
    **dict.fromkeys(
        (".r", ".rmd", ".qmd"),
        "is R code, which cannot be run here. Hand in its draws, from saveRDS or write.csv.",
    ),
    ".ipynb": "is a notebook, which cannot be run here. Hand in its draws, or a .py file.",
    **dict.fromkeys(
        (".bug", ".bugs", ".jags", ".stan"),
        "is a model, and not its draws. Hand in the draws, or check it alone, without --each.",
    ),
    **dict.fromkeys(
        (".pdf", ".doc", ".docx", ".html", ".md", ".tex", ".png", ".jpg"),
        "is a document or a picture. Hand in the draws, as CSV.",
    ),
    **dict.fromkeys((".zip", ".tar", ".7z"), "is an archive. Unpack it into a folder."),
}
LONGEST_NAME = 200  # in bytes; most file systems allow a folder 255
NOT_IN_A_NAME = '/\\<>:"|?*' if os.name == "nt" else "/"


@dataclass(frozen=True)
class Submission:
    """One author's work: files, a script's function, or something held in memory."""

    name: str
    files: tuple[Path, ...] = ()
    function: str = ""  # of the one file
    held: Any = None
    error: str = ""  # why it cannot be read, if that is known already

    @property
    def sources(self) -> tuple[str, ...]:
        ending = f":{self.function}" if self.function else ""
        return tuple(f"{file}{ending}" for file in self.files)


class Sorter:
    """`teachers` names the files of the model, the data and any trusted draws."""

    def __init__(self, teachers: Iterable[Any] = ()) -> None:
        paths = [_split(each)[0] for each in teachers if _is_path(each)]
        self._teachers = {os.path.realpath(path) for path in paths if os.path.exists(path)}
        self._teachers_scripts = [path for path in paths if path.suffix == ".py"]
        self.left_out: dict[str, str] = {}

    def submissions(self, sources: Any) -> list[Submission]:
        if isinstance(sources, Mapping):
            found = [self._given(str(name), source) for name, source in sources.items()]
        else:
            items = list(sources) if isinstance(sources, list | tuple) else [sources]
            if not all(map(_is_path, items)):
                raise InputError("Give a folder, a list of paths, or a dict of draws by author.")
            found = self._from_paths([Path(item) for item in dict.fromkeys(map(str, items))])
        if not found:
            where = sources if _is_path(sources) else "what was given"
            raise InputError(
                f"There is nobody's work in {where}. Give a file or a subfolder for each author."
            )
        return _with_folder_names(found)

    def _given(self, name: str, source: Any) -> Submission:
        if _is_path(source):
            return replace(self._one(Path(source)), name=name)
        if isinstance(source, list | tuple) and source and all(map(_is_path, source)):
            return Submission(name, tuple(map(Path, source)))
        return Submission(name, held=source)

    def _from_paths(self, paths: list[Path]) -> list[Submission]:
        if len(paths) == 1 and not os.path.exists(_split(paths[0])[0]):
            raise InputError(f"{paths[0]}: no such file or folder.")
        if len(paths) == 1 and os.path.isdir(paths[0]):
            paths = _entries(paths[0])
        paths = self._without_helpers(self._without_strays(paths))
        runs = _coda_runs(paths)
        chains = {chain for run in runs.values() for chain in run.files[1:]}
        found = [runs.get(path) or self._one(path) for path in paths if path not in chains]
        return _told_apart(self._without_companions(found))

    def _without_strays(self, paths: Sequence[Path]) -> list[Path]:
        kept = []
        for path in paths:
            if LITTER.fullmatch(path.name):
                continue
            if os.path.realpath(path) in self._teachers:
                self.left_out[str(path)] = "the model, its data or the reference"
            elif README.fullmatch(path.name):
                self.left_out[str(path)] = "not draws"
            elif _is_output(path):
                self.left_out[str(path)] = "an earlier result"
            else:
                kept.append(path)
        return kept

    def _without_helpers(self, paths: list[Path]) -> list[Path]:
        """A module that a script beside it imports, and that has no sampler of its own."""
        scripts = [_split(path)[0] for path in paths if names_a_function(str(path))]
        imported = {
            os.path.abspath(script.with_name(f"{module}.py"))
            for script in (*scripts, *self._teachers_scripts)
            for module in imported_by(script)
        }
        helpers = [p for p in paths if os.path.abspath(p) in imported and not _has_sampler(p)]
        self.left_out |= dict.fromkeys(map(str, helpers), "a module that a script imports")
        return [path for path in paths if path not in helpers]

    def _without_companions(self, found: list[Submission]) -> list[Submission]:
        """NAME.R or NAME.pdf needs no row of its own, if NAME.csv has one."""
        readable = {(each.files[0].parent, each.name) for each in found if not each.error}
        kept = []
        for each in found:
            file = each.files[0]
            if file.suffix.lower() in UNREADABLE and (file.parent, each.name) in readable:
                self.left_out[str(file)] = "its author's draws were checked"
            else:
                kept.append(each)
        return kept

    def _one(self, path: Path) -> Submission:
        file, function = _split(path)
        is_folder = os.path.isdir(file)
        name = Path(os.path.abspath(file)).name if is_folder else _stem(file)
        try:
            if is_folder:
                return replace(self._folder(file), name=name)
            if file.suffix == ".py":
                return Submission(name, (file,), function or sampler_in(file))
            if why := UNREADABLE.get(file.suffix.lower()):
                raise InputError(f"{file.name} {why}")
        except InputError as error:
            return Submission(name, (file,), error=str(error))
        return Submission(name, (file,))

    def _folder(self, folder: Path) -> Submission:
        """One author's. A sampler comes first, since a table beside it may be its data."""
        entries = self._without_strays(_entries(folder))
        files = [path for path in entries if os.path.isfile(path)]
        scripts = [file for file in files if file.suffix == ".py"]
        imported = {module for script in scripts for module in imported_by(script)}
        samplers = [script for script in scripts if _has_sampler(script)]
        samplers = [script for script in samplers if script.stem not in imported] or samplers
        draws = [file for file in files if file.suffix.lower() in DRAWS_SUFFIXES]
        draws = [file for file in draws if NAMED_AS_DRAWS.search(file.name)] or draws
        choices = [self._one(script) for script in samplers] or [*_coda_runs(files).values()]
        if not choices:
            kinds = dict.fromkeys(file.suffix for file in draws)
            choices = [Submission("", tuple(f for f in draws if f.suffix == k)) for k in kinds]
        if len(choices) > 1:
            names = listed([choice.files[0].name for choice in choices])
            raise InputError(f"Cannot tell which to check in {folder}: {names}. Keep only one.")
        if choices:
            return choices[0]
        # An unpacked archive often has one more level of folder.
        inner = [path for path in entries if os.path.isdir(path) and not path.is_symlink()]
        if len(inner) == 1 and not scripts:
            return self._folder(inner[0])
        if files:  # its own error says most
            return self._one(([s for s in scripts if s.stem not in imported] or files)[0])
        raise InputError(f"{folder} holds no draws and no script. Put the author's files in it.")


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _split(path: str | os.PathLike) -> tuple[Path, str]:
    """The file, and the function if one is named."""
    text = os.fspath(path)
    if names_a_function(text) and not text.endswith(".py"):
        file, _, function = text.rpartition(":")
        return Path(file), function
    return Path(text), ""


def _stem(file: Path) -> str:
    return Path(file.name.removesuffix(".gz")).stem


def _entries(folder: Path) -> list[Path]:
    """In the order that people count in: 2 comes before 10."""

    def order(path: Path) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.casefold()), path.name

    try:
        return sorted(folder.iterdir(), key=order)
    except OSError as error:
        raise InputError(f"Cannot read {folder}: {error.strerror}. Check the path.") from None


def _is_output(path: Path) -> bool:
    """Part of a saved result, or a folder that holds nothing else."""
    if not os.path.isdir(path):
        return path.name in results.saved_files(path.parent)
    with suppress(InputError):
        inside = [each for each in _entries(path) if not LITTER.fullmatch(each.name)]
        # A link could lead back here.
        return bool(inside) and all(not each.is_symlink() and _is_output(each) for each in inside)
    return False


def _has_sampler(script: Path) -> bool:
    with suppress(InputError):
        return bool(possible_samplers(script))
    return False


def _coda_runs(paths: Sequence[Path]) -> dict[Path, Submission]:
    """Each CODA index with its chain files, which are one author's and not several."""
    runs = {}
    for path in paths:
        with suppress(InputError, OSError):  # reading it will say what is wrong
            if path.suffix.lower() in (".txt", ".ind") and path.is_file() and coda.is_index(path):
                name = re.sub(r"(?i)[-_. ]*(coda)?index$", "", path.stem) or path.stem
                runs[path] = Submission(name, (path, *coda.chains_of(path)))
    return runs


def _told_apart(found: list[Submission]) -> list[Submission]:
    """Those who share a stem go by whatever differs: the folder, the suffix or the function."""
    named = []
    for each in found:
        alike = [other.files[0] for other in found if other.name == each.name]
        file = each.files[0]
        if len(alike) == 1 or each.name != _stem(file):
            name = each.name
        elif len({other.parent for other in alike}) == len(alike):
            name = Path(os.path.abspath(file)).parent.name
        else:
            name = file.name if alike.count(file) == 1 else f"{each.name}.{each.function}"
        named.append(replace(each, name=name))
    return named


def _with_folder_names(found: list[Submission]) -> list[Submission]:
    """Names that can be folders beside the index, even where the file system ignores case."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold()

    def plain(name: str) -> str:
        name = "".join(c if c.isprintable() and c not in NOT_IN_A_NAME else "_" for c in name)
        return re.sub(r"^\.|^$", "_", name.encode()[:LONGEST_NAME].decode(errors="ignore"))

    wanted = [plain(each.name) for each in found]
    claimed, taken = set(map(folded, wanted)), {results.MANIFEST, *results.CLASS_FILES}
    named = []
    for each, stem in zip(found, wanted, strict=True):
        name, number = stem, 1
        while folded(name) in taken or (name != stem and folded(name) in claimed):
            number += 1
            name = f"{stem}-{number}"
        taken.add(folded(name))
        named.append(replace(each, name=name))
    return named
