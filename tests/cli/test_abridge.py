from dataclasses import replace

import numpy as np
import pytest

import bayes_epi
from bayes_epi.cli import abridge


@pytest.fixture
def result():
    return bayes_epi.run("new-haven", samplers=["exact"])


def test_a_shortened_result_loads_and_still_describes_the_whole_run(result, tmp_path):
    whole, short = abridge.abridged(result)
    loaded = bayes_epi.load(short.save(tmp_path / "short", report=False))
    for name, fit in loaded.fits.items():
        length = fit.draws.lengths[0]
        assert length < result.fits[name].draws.lengths[0]
        assert whole.fits[name].draws.values is result.fits[name].draws.values
        np.testing.assert_array_equal(fit.draws["mu"], result.fits[name].draws["mu"][:, -length:])
        assert f"Only the last {length:,} draws" in loaded.details()
    assert loaded.details() == whole.details()
    assert loaded.methods() == result.methods()
    page = loaded.report(tmp_path / "report.html").read_text()
    assert f"<td>{result.fits['exact'].draws.size:,}</td>" in page


@pytest.mark.parametrize("verdict", ["disagree", "inconclusive"])
def test_a_fit_in_doubt_keeps_every_draw(result, verdict):
    doubted = replace(result.fits["exact"], verdict=verdict)
    short = abridge.abridged(replace(result, fits=result.fits | {"exact": doubted}))[1]
    assert short.fits["exact"] is doubted
