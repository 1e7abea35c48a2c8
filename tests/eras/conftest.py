import json
from dataclasses import dataclass

import pytest

from tests.support.cli import Cli
from tvmbisect.util import shipped


@dataclass
class Checked:
    probe: dict
    logs: str
    """Of the builds and the repro."""


@pytest.fixture
def cli(tmp_path, toolchain_cache):
    return Cli(tmp_path, toolchain_cache)


@pytest.fixture
def check(cli, tmp_path):
    """Runs Python code at one revision, built by the shipped recipes."""

    def run(repo, revision, code, **keys):
        (tmp_path / "repro.py").write_text(code)
        case = {"repo": str(repo), "bad": revision, "script": "repro.py", **keys}
        (tmp_path / "case.yaml").write_text(json.dumps(case))
        flags = ["--config", shipped.CONFIG, "--at", revision, "--out", "out", "--fresh", "--json"]
        probe = cli("check", "case.yaml", *flags).json
        logs = (path.read_text() for path in (tmp_path / "out").rglob("*.log"))
        return Checked(probe, "\n".join(logs))

    return run
