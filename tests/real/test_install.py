"""Installed outside the checkout, the package has all that it needs."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.toy import BUG, GOOD
from tvmbisect.toolchain.pip import run_uv

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.real  # it downloads every dependency


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_a_case_and_ships_its_data(toy, tmp_path_factory, source):
    folder = tmp_path_factory.mktemp("elsewhere")
    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run_uv("build", "--wheel", f"--python={sys.executable}", f"--out-dir={folder}", str(ROOT))
        requirement = str(next(folder.glob("*.whl")))
    run_uv("venv", f"--python={sys.executable}", str(folder / "venv"))
    run_uv("pip", "install", f"--python={folder / 'venv'}", requirement)

    def installed(program, *args):
        command = [folder / "venv/bin" / program, *args]
        return subprocess.check_output(command, cwd=folder, env=toy.cli.env, text=True)

    commits = toy.history((1, GOOD), (1, BUG))
    assert (
        json.loads(installed("tvmbisect", "run", toy.case(*commits), "--json"))["results"][0][
            "culprit"
        ]
        == commits[1]
    )
    (folder / "alone.yaml").write_text("bad: main\nrun: 'true'")  # its repo is the shipped config's
    assert installed("tvmbisect", "validate", "alone.yaml") == "alone.yaml: ok\n"
    listing = "from tvmbisect.util.shipped import DOCKER; print(*DOCKER.iterdir(), sep='\\n')"
    shipped = [Path(line) for line in installed("python", "-c", listing).splitlines()]
    assert all(path.is_relative_to(folder) for path in shipped)
    assert {path.name for path in shipped} == {path.name for path in (ROOT / "docker").iterdir()}
