"""Time a whole process, as a user waits for it."""

import os
import subprocess
import sys
import time

INCONCLUSIVE = 3  # the work was all done, so its time counts


def timed(*arguments, folder, must_agree=False, **environment):
    """Wall seconds and peak megabytes of `python arguments`, with its cache in `folder`."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        cwd=folder,
        env=os.environ | {"BAYES_EPI_CACHE": str(folder)} | environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    if os.waitstatus_to_exitcode(status) not in ((0,) if must_agree else (0, INCONCLUSIVE)):
        raise SystemExit(f"{arguments} ended with status {os.waitstatus_to_exitcode(status)}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def command(line):
    return "-m", "bayes_epi", *line.split()
