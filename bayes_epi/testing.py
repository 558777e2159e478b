"""Put a sampler's correctness in a test suite."""

from typing import Any

from bayes_epi.result import Result
from bayes_epi.wording import listed
from bayes_epi.workflows.check import check


def assert_agrees(draws: Any, model: Any, **options: Any) -> Result:
    """Fail, with the evidence and the likely cause, unless the verdict is agree.

    Takes the arguments of `bayes_epi.check`. Inconclusive fails too, and so do draws that lack
    a parameter, unless `only` names those to compare.

    """
    __tracebackhide__ = True
    result = check(draws, model, **options)
    if result.verdict != "agree":
        raise AssertionError(f"{result.verdict}: {result.reason}\n\n{result}")
    if (missing := result.fits["draws"].missing) and not options.get("only"):
        raise AssertionError(
            f"incomplete: the draws lack {listed(missing)}, so the sampler was checked only in "
            f"part. Save those too, or name the parameters to compare with only=.\n\n{result}"
        )
    return result
