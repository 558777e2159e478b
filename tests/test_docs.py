"""What the docs show must keep working."""

import re
import shlex
from pathlib import Path

import pytest

from bayes_epi.cli.arguments import parser

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_python_page_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/python.md").read_text())
    exec("\n".join(blocks), {})
    assert re.findall(r"(?m)^\{.*\} (\w+)$", capsys.readouterr().out) == ["agree"] * 4


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_lead_somewhere(page):
    text = page.read_text()
    for line in re.findall(r"(?m)^(?:\$ )?bayes-epi (.*)", text.replace("\\\n", " ")):
        assert parser().parse_args(shlex.split(line, comments=True)).command
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
