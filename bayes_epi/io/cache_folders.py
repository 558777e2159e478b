"""Numba, PyTensor and matplotlib each write under the home folder, which may be read-only."""

import atexit
import os
import shutil
import sys
import sysconfig
import tempfile
from functools import cache
from pathlib import Path

from bayes_epi.io.atomic import writable


def redirect_if_read_only() -> None:
    """Send each library that has nowhere to write elsewhere. The user's own settings stand."""
    if sys.platform == "win32":  # there they use the local application data, not the home
        return
    home = Path(os.path.expanduser("~"))
    caches = Path(os.environ.get("XDG_CACHE_HOME") or home / ".cache")
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    # Numba writes beside the source if it can, and otherwise in the user's cache.
    installed = Path(__file__).parent, Path(sysconfig.get_path("purelib"))
    has_place = writable(caches / "numba") or all(map(writable, installed))
    if "NUMBA_CACHE_DIR" not in os.environ and not has_place:
        os.environ["NUMBA_CACHE_DIR"] = str(_spare() / "numba")
        if numba := sys.modules.get("numba"):
            numba.config.reload_config()
    usable = writable(caches / "matplotlib") and writable(settings / "matplotlib")
    if "MPLCONFIGDIR" not in os.environ and not usable:
        os.environ["MPLCONFIGDIR"] = str(_spare() / "matplotlib")
    flags = os.environ.get("PYTENSOR_FLAGS", "")
    if "base_compiledir" not in flags and not writable(home / ".pytensor"):
        ours = f'base_compiledir="{_spare() / "pytensor"}"'
        os.environ["PYTENSOR_FLAGS"] = f"{flags},{ours}" if flags else ours


@cache
def _spare() -> Path:
    chosen = os.environ.get("BAYES_EPI_CACHE")
    if chosen and writable(Path(chosen)):
        return Path(chosen).absolute()
    # A new, private folder: compiled code must not be loaded from where others can write.
    folder = tempfile.mkdtemp(prefix="bayes-epi-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)
