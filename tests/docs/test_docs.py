"""The docs say what the product does."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import Cli
from tvmbisect import __version__
from tvmbisect.spec.api_changes import ApiChange
from tvmbisect.spec.case import Case
from tvmbisect.spec.config import Config, Docker, Settings, When

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


@pytest.mark.parametrize(
    ("page", "models"),
    [
        ("cases.md", [Case]),
        ("porting.md", [ApiChange]),
        ("config.md", [Config, Docker, Settings, When]),
    ],
)
def test_every_key_is_in_the_reference(page, models):
    documented = set(re.findall(r"`(\w+)[`:]", (ROOT / "docs" / page).read_text()))
    assert {key for model in models for key in model.model_fields} - documented == set()


def _anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_to_sections_name_a_heading():
    broken = [
        (page.name, path, anchor)
        for page in PAGES
        for path, anchor in re.findall(r"\]\(([^:)#]*)#([^)]+)\)", page.read_text())
        if anchor not in _anchors(page.parent / (path or page.name))
    ]
    assert broken == []


def test_the_changelog_begins_with_this_version():
    assert re.findall(r"(?m)^## (.*)", (ROOT / "CHANGELOG.md").read_text())[0] == __version__


def test_links_lead_somewhere():
    links = [
        (page, link)
        for page in PAGES
        for link in re.findall(r"\]\(([^:)#]+)[#)]", page.read_text())
    ]
    assert links
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


@pytest.mark.slow
def test_each_recipe_gives_the_answer_in_its_last_line(tmp_path, toolchain_cache):
    env = Cli(tmp_path, toolchain_cache).env | {"TVMBISECT_FRESH": "1"}
    recipes = re.findall(
        r"```sh\n(.*?)# (.*?)\n```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL
    )
    assert len(recipes) == 14
    typed = "bug\ngood\nbug\nbug\n"  # for the board: its ends, 0.1.8.post0 and the yanked 0.1.8
    wrong = {}
    for commands, answer in recipes:  # in order: some use the files of an earlier one
        pipes = {"input": typed, "stdout": subprocess.PIPE, "text": True}
        done = subprocess.run(["bash", "-ec", commands], cwd=tmp_path, env=env, **pipes)
        if done.returncode or answer not in done.stdout:
            wrong[commands] = done.stdout
    assert not wrong
