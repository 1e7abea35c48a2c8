import pytest

from tests.support.cli import Cli


@pytest.fixture
def cli(tmp_path, toolchain_cache):
    cli = Cli(tmp_path, toolchain_cache)
    cli.env["TVMBISECT_FRESH"] = "1"
    return cli
