"""Put a sampler's correctness in a test suite."""

import json
import tempfile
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
    return _required(check(draws, model, **options), options)


def assert_calibrated(fit: Any, model: Any, **options: Any) -> Result:
    """As `assert_agrees`, on many data sets. Takes the arguments of `bayes_epi.calibrate`.

    A failure names a temporary file that holds the worst data set.
    """
    __tracebackhide__ = True
    from bayes_epi.workflows.calibrate import calibrate  # loads PyMC

    result, advice = calibrate(fit, model, **options), ""
    if result.verdict != "agree" and result.calibration:
        with tempfile.NamedTemporaryFile(
            "w", prefix="dataset-", suffix=".json", delete=False
        ) as file:
            json.dump(result.calibration.dataset, file)
        advice = f"\n\nTo repeat the worst data set alone, pass dataset={file.name!r}."
    return _required(result, options, advice)


def _required(result: Result, options: dict[str, Any], advice: str = "") -> Result:
    __tracebackhide__ = True
    if result.verdict != "agree":
        raise AssertionError(f"{result.verdict}: {result.reason}\n\n{result}{advice}")
    if (missing := result.fits["draws"].missing) and not options.get("only"):
        raise AssertionError(
            f"incomplete: the draws lack {listed(missing)}, so the sampler was checked only in "
            f"part. Save those too, or name the parameters to compare with only=.\n\n{result}"
        )
    return result
