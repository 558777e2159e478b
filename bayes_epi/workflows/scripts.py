"""Run authors' scripts, each in a process of its own with a time limit.

This contains accidents. It is no sandbox: a script can do whatever the user can.
"""

import logging
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from bayes_epi import cores
from bayes_epi.draws import Draws
from bayes_epi.errors import InputError
from bayes_epi.posterior.parts import Parameters
from bayes_epi.workflows import script_process
from bayes_epi.workflows.sources import Reader
from bayes_epi.workflows.submissions import Submission

log = logging.getLogger(__name__)

POLL = 0.02  # seconds
TIME_TO_START = 120  # seconds for our own imports, which do not count against the author
ENVIRONMENT = {
    "MPLBACKEND": "agg",  # or plt.show() would wait for somebody to close a window
    # Each script has one core, so that none takes time from another.
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
}


def run_scripts(
    scripts: Sequence[Submission], reader: Reader, model: Parameters, limit: float
) -> dict[str, Draws | InputError]:
    """By author. Waits in this thread, which an interrupt reaches, and leaves no process behind."""
    waiting, found = list(scripts), {}
    running: list[_Run] = []
    with tempfile.TemporaryDirectory(prefix="bayes-epi-", ignore_cleanup_errors=True) as scratch:
        try:
            while waiting or running:
                while waiting and len(running) < cores.available():
                    script, folder = waiting.pop(0), Path(tempfile.mkdtemp(dir=scratch))
                    log.info("running script %d of %d", len(scripts) - len(waiting), len(scripts))
                    file, function = script.files[0], script.function
                    script_process.write_job(folder, file, function, reader, model, limit)
                    running.append(_Run(script, folder, limit))
                time.sleep(POLL)
                for run in [run for run in running if run.is_over()]:
                    found[run.script.name] = run.outcome()
                    running.remove(run)
        finally:
            for run in running:
                run.kill()
    return found


class _Run:
    def __init__(self, script: Submission, folder: Path, limit: float) -> None:
        self.script, self._folder, self._limit = script, folder, limit
        self._started, self._deadline = False, time.monotonic() + TIME_TO_START
        self._process = subprocess.Popen(
            # -P: an author's random.py in the current folder must not stand in for Python's.
            [sys.executable, "-P", "-m", script_process.__name__, str(folder)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | ENVIRONMENT,
            start_new_session=True,  # its children then form a group, which one signal ends
        )

    def is_over(self) -> bool:
        if not self._started and (self._folder / script_process.STARTED).exists():
            self._started, self._deadline = True, time.monotonic() + self._limit
        return self._process.poll() is not None or time.monotonic() > self._deadline

    def kill(self) -> None:
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):  # they have all ended
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.kill()
        self._process.wait()

    def outcome(self) -> Draws | InputError:
        status = self._process.poll()
        self.kill()
        if (found := script_process.collect(self._folder)) is not None:
            return found
        name = self.script.files[0].name
        if status is None:
            return InputError(
                f"{name} was stopped at the time limit of {self._limit:g} s. Look for an endless "
                "loop, lower --draws, or raise --time-limit."
            )
        how = f"exit status {status}" if status >= 0 else signal.strsignal(-status)
        return InputError(
            f"{name} ended its process ({how}) before it returned any draws. "
            "Run it alone to see why."
        )
