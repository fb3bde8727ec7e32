"""The manual keeps up with the product."""

import re
import subprocess
import sys
from dataclasses import fields

import pytest

from edge_agent import Agent, Companion, Config
from edge_agent.cli import main
from models.__main__ import main as workshop
from tests.helpers import ROOT

DOCS = ROOT / "docs"


def test_every_command_and_setting_is_in_the_reference():
    text = (DOCS / "reference.md").read_text()
    names = [*main.commands, *(field.name for field in fields(Config))]
    assert [name for name in names if not re.search(rf"`{name}[` ]", text)] == []


def test_every_public_call_is_on_the_library_page():
    text = (DOCS / "library.md").read_text()
    assert [
        name for name in vars(Agent) if name[0] != "_" and not re.search(rf"{name}[(`]", text)
    ] == []


def test_every_call_of_a_host_and_of_the_workshop_is_documented():
    text = (DOCS / "embedding.md").read_text()
    assert [name for name in vars(Companion) if name[0] != "_" and f"`{name}(" not in text] == []
    text = (DOCS / "workshop.md").read_text()
    assert [name for name in workshop.commands if not re.search(rf"[` ]{name}[` ]", text)] == []


def test_the_library_examples_run(tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (DOCS / "library.md").read_text(), re.DOTALL)
    reminder, models = (
        subprocess.check_output([sys.executable, "-c", example], cwd=tmp_path, text=True)
        for example in examples
    )
    assert "Remember to brush" in reminder
    assert "network_problem=None" in models


@pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("*.md")), *sorted(DOCS.glob("*.md"))], ids=lambda p: p.name
)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text())
    assert links
    for file, anchor in links:
        text = (page.parent / (file or page.name)).read_text(errors="ignore")
        headings = [
            h.lower().replace(" ", "-") for h in re.findall(r"^#+ (.*)", text, re.MULTILINE)
        ]
        assert not anchor or anchor in headings, (file, anchor)
