from importlib import import_module
from pathlib import Path

import pytest
from click.testing import CliRunner

from facewire.models.pictures import read_picture
from facewire.models.samples import sample_clip, sample_portrait

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_runtest_setup(item):
    if item.get_closest_marker("shared") and not SHARED.is_dir():
        pytest.skip("needs ../shared")


@pytest.fixture(scope="session")
def shared():
    return SHARED


@pytest.fixture(scope="session")
def portrait_path():
    return sample_portrait()


@pytest.fixture(scope="session")
def portrait(portrait_path):
    picture = read_picture(portrait_path)
    picture.setflags(write=False)
    return picture


@pytest.fixture(scope="session")
def talk_path():
    return sample_clip()


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command such as "face-encode" in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def invoke(command, *arguments, input=None):
        main = import_module(f"facewire.cli.{command.removeprefix('face-')}").main
        return CliRunner().invoke(main, [str(argument) for argument in arguments], input, catch_exceptions=False)

    return invoke
