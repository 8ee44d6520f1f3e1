"""The manual's examples, run in order in a folder that holds photo.jpg and talk.mp4."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture(autouse=True)
def samples(run, portrait_path, talk_path):
    shutil.copy(portrait_path, "photo.jpg")
    shutil.copy(talk_path, "talk.mp4")


@pytest.mark.parametrize("page", ["README.md", "docs/commands.md"])
def test_commands_run(run, page):
    lines = re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.MULTILINE)
    assert lines
    for line in lines:
        result = run(*shlex.split(line, comments=True))
        assert result.exit_code == 0, f"{line}: {result.stderr}"


@pytest.mark.parametrize("page", ["README.md", "docs/api.md"])
def test_python_runs(page):
    names = {}
    exec("".join(blocks(page, "python")), names)
    assert names["face"].shape == (256, 256, 3)


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#\s]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
