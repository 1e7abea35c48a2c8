"""For tests of how a machine is set up."""

import subprocess
import sys

from tests.support.cli import finish
from tests.support.required import missing
from tvmbisect.events import Progress


class Listener(Progress):
    def __init__(self):
        self.said = []

    def say(self, text):
        self.said.append(text)


def unshared(*options):
    """The start of a command that runs the rest in namespaces of its own. It needs no root."""
    command = ["unshare", *options]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        missing("A user namespace")
    return command


def on_tmpfs(folder, options):
    """The start of a command for which, alone, `folder` is a new tmpfs."""
    folder.mkdir(exist_ok=True)
    script = 'mount -t tmpfs -o "$1" tmpfs "$2" && shift 2 && exec "$@"'
    return [*unshared("--map-root-user", "--mount"), "sh", "-c", script, "sh", options, folder]


def run_under(prefix, toy, *args, env=None):
    """`toy.cli(*args)`, started by another command."""
    command = [*prefix, sys.executable, "-m", "tvmbisect", *args]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = toy.cli.env | (env or {})
    return finish(subprocess.Popen(command, cwd=toy.folder, env=env, text=True, **pipes))
