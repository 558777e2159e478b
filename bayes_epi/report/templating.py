"""The Jinja environment, and the filters that the templates may use."""

import base64
import math
from functools import cache
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from bayes_epi import wording
from bayes_epi.report.calibration import dataset_rows, how_to_repeat, tally
from bayes_epi.report.colours import pen_for
from bayes_epi.report.provenance import columns_used, records_warning
from bayes_epi.report.standings import answer_leads, plain_lines


def render(template: str, **values: Any) -> str:
    page = _environment().get_template(template).render(values)
    # An undecodable byte in a file name arrives as a lone surrogate, which UTF-8 cannot hold.
    return page.encode(errors="replace").decode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("bayes_epi.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters.update(
        number=wording.number,
        ratio=wording.ratio,
        whole=wording.count,
        listed=wording.listed,
        plain_lines=plain_lines,
        answer_leads=answer_leads,
        columns_used=columns_used,
        records_warning=records_warning,
        dataset_rows=dataset_rows,
        how_to_repeat=how_to_repeat,
        tally=tally,
        share=_share,
        sds=_sds,
        pen=pen_for,
        svg_address=_svg_address,
        path_segment=lambda name: quote(name, safe="", errors="replace"),
    )
    return environment


def _share(value: float, places: int = 1) -> str:
    return f"{value:.{places}%}" if math.isfinite(value) else "–"


def _sds(value: float) -> str:
    return f"{wording.number(value, max(0.1, value))} sd" if math.isfinite(value) else "–"


def _svg_address(svg: str) -> str:
    """Inside an <img>, an SVG can run no script, and its ids cannot clash with another's."""
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
