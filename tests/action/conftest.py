import sys

import pytest

from tests.action.runner import Runner, program

MAKE_VENV = """\
[ "$2" = venv ] || exec {python} "$@"
mkdir -p "$3/bin" && ln -s /bin/true "$3/bin/pip" && ln -s {folder}/tvmbisect "$3/bin"
"""


@pytest.fixture
def runner(toy):
    """A runner with stand-ins for pip, pipx and Docker."""
    (folder := toy.folder / "bin").mkdir()
    program(toy, "python3", MAKE_VENV.format(python=sys.executable, folder=folder))
    program(toy, "tvmbisect", f'exec {sys.executable} -m tvmbisect "$@"')
    program(toy, "pipx", "true")
    program(toy, "docker", "exit 1")
    return Runner(toy.folder, toy.cli.env | {"PATH": f"{folder}:{toy.cli.env['PATH']}"})
