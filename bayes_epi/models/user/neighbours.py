"""Give each of a user's files the modules that lie beside it, and nobody else's."""

import builtins
import importlib
import pkgutil
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any


class Neighbours:
    """A file's own modules and search path, which are in `sys` only while its code runs.

    Python keeps one module of each name, so two authors' helpers.py would otherwise be one.
    """

    def __init__(self, folder: Path) -> None:
        self._path = [str(folder)]
        self._modules: dict[str, ModuleType] = {}
        self._active = False
        importlib.invalidate_caches()  # the folder may have changed since the last check

    @contextmanager
    def importable(self) -> Iterator[None]:
        if self._active:
            yield
            return
        path, bytecode = list(sys.path), sys.dont_write_bytecode
        hidden = _remove({name for name in _top_levels() if self._has_own(name)})
        others = set(_top_levels())
        sys.modules.update(self._modules)
        sys.path[:0] = self._path
        # Cached bytecode would hide an edit of the same length within the same second.
        self._active = sys.dont_write_bytecode = True
        try:
            yield
        finally:
            self._active, sys.dont_write_bytecode = False, bytecode
            # The file may have added folders of its own, such as ../common.
            self._path = [p for p in dict.fromkeys(sys.path) if p in self._path or p not in path]
            folders = {Path(entry).resolve() for entry in self._path}
            new = (name for name in _top_levels() if name not in others and not _is_library(name))
            self._modules = _remove({name for name in new if _homes(name) & folders})
            sys.modules.update(hidden)
            sys.path[:] = path

    def builtins(self) -> dict[str, Any]:
        """For the file's globals, so that a function which PyMC calls later can still import."""

        def import_(name: str, *arguments: Any, **named: Any) -> ModuleType:
            top = name.partition(".")[0]
            if self._active or (top in sys.modules and _is_library(top)):
                return builtins.__import__(name, *arguments, **named)
            with self.importable():
                return builtins.__import__(name, *arguments, **named)

        return vars(builtins) | {"__import__": import_}

    def _has_own(self, name: str) -> bool:
        """Whether a module that is loaded already stands in the way of a neighbour."""
        if name in self._modules:
            return True
        if _is_library(name):
            return False
        if getattr(sys.modules[name], "__file__", None) is None:  # a package with no __init__.py
            return any(Path(entry, name).is_dir() for entry in self._path)
        return any(module.name == name for module in pkgutil.iter_modules(self._path))


def _top_levels() -> list[str]:
    return [name for name in list(sys.modules) if "." not in name]


def _remove(packages: set[str]) -> dict[str, ModuleType]:
    names = [name for name in list(sys.modules) if name.partition(".")[0] in packages]
    return {name: sys.modules.pop(name) for name in names}


def _homes(name: str) -> set[Path]:
    """The folders on the search path that a loaded module came from."""
    spec = getattr(sys.modules[name], "__spec__", None)
    if spec is None:
        return set()
    places = spec.submodule_search_locations or ([spec.origin] if spec.has_location else [])
    return {Path(place).parent.resolve() for place in places}


def _is_library(name: str) -> bool:
    if name in ("__main__", __name__.partition(".")[0]):
        return True
    homes = _homes(name)
    return bool(homes & _library_folders()) if homes else name in sys.stdlib_module_names


@cache
def _library_folders() -> set[Path]:
    standard = sysconfig.get_path("stdlib"), sysconfig.get_config_var("DESTSHARED")
    folders = *standard, *site.getsitepackages(), site.getusersitepackages()
    return {Path(folder).resolve() for folder in folders if folder}
