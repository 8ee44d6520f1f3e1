import made_video
import pytest


@pytest.fixture
def man():
    return made_video.man()


@pytest.fixture
def woman():
    return made_video.woman()


@pytest.fixture
def plain():
    return made_video.plain()


@pytest.fixture
def lossy():
    return made_video.lossy()
