"""The bayes-epi command. Heavy libraries load only once a command needs them."""

import gc
import logging
import signal
import sys
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bayes_epi.catalogue import EXAMPLES, MODELS, REFERENCE, SAMPLERS
from bayes_epi.cli.arguments import parser
from bayes_epi.errors import InputError
from bayes_epi.garbage import collected_seldom

EXIT_STATUS = {"agree": 0, "disagree": 1, "inconclusive": 3, "converged": 0, "unconverged": 3}
BAD_INPUT, INTERNAL_ERROR, INTERRUPTED = 2, 4, 130


def program() -> None:
    """`main`, in a process of its own."""
    if sys.platform != "win32":  # as other commands do, stop quietly if `head` stops reading
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    with collected_seldom():
        status = main()
        gc.freeze()  # or it would search them all once more at exit
    sys.exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    top = parser()
    typed = list(sys.argv[1:] if arguments is None else arguments)
    options = top.parse_args(typed)
    if options.version:
        from importlib.metadata import version

        print(f"bayes-epi {version('bayes-epi')}")
        return 0
    if options.command is None:
        top.print_help(sys.stderr)
        return BAD_INPUT
    if options.command == "list":
        print(_listing())
        return 0
    options.typed = typed
    try:
        with _as_a_command():
            from bayes_epi.cli import commands

            return EXIT_STATUS[getattr(commands, options.command)(options)]
    except InputError as error:
        print(f"bayes-epi: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("bayes-epi: interrupted. Earlier results are as they were.", file=sys.stderr)
        return INTERRUPTED
    except Exception:  # Python's own status for this would be 1, which here means disagree
        traceback.print_exc()
        print("bayes-epi: internal error. This is our bug; please report it.", file=sys.stderr)
        return INTERNAL_ERROR


def _listing() -> str:
    sections = {
        "Examples (bayes-epi run NAME, or all)": {n: e.title for n, e in EXAMPLES.items()},
        "Models (bayes-epi run NAME --data FILE)": {n: m.summary for n, m in MODELS.items()},
        "Samplers (--samplers A,B)": {n: s.summary for n, s in SAMPLERS.items()}
        | {REFERENCE: "the reference, which always runs"},
    }
    return "\n\n".join(
        "\n".join([title, *(f"  {name:<20}{text}" for name, text in rows.items())])
        for title, rows in sections.items()
    )


@contextmanager
def _as_a_command() -> Iterator[None]:
    """Show progress on standard error, and treat a request to terminate like Ctrl-C."""
    began = time.time()

    def stamp(record: logging.LogRecord) -> bool:
        record.elapsed = record.created - began
        return True

    handler = logging.StreamHandler(sys.stderr)
    handler.addFilter(stamp)
    handler.setFormatter(logging.Formatter("%(elapsed)5.1fs  %(message)s"))
    log = logging.getLogger("bayes_epi")
    level, propagate = log.level, log.propagate
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    on_terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        log.info("loading (the first run after installing also compiles, and takes longer)")
        yield
    finally:
        signal.signal(signal.SIGTERM, on_terminate)
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate
