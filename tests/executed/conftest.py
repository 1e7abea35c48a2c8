import shutil

import pytest

from tests.support.required import missing


@pytest.fixture(autouse=True)
def _compiler():
    if not shutil.which("g++"):
        missing("g++")
