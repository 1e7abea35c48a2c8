"""A stand-in for TVM with synthetic histories: `src/` is "compiled", `python/` is not."""

import yaml

from tests.support.cli import Cli
from tests.support.repos import GitRepo

GOOD = "def work():\n    return 1\n"
BUG = 'def work():\n    raise ValueError("the shapes are not compatible: 255 vs. 256")\n'
OTHER = "import a_module_that_was_renamed\n"
UNBUILDABLE = "def work(:\n"
REPRO = "import tvm\n\ntvm.work()\n"
PACKAGE = {"python/tvm/__init__.py": "from core import work\n"}

BUILD = """\
echo built >> "$LEDGER" || true
python3 -S -c 'compile(open("src/core.py").read(), "core.py", "exec")' 2>/dev/null \\
  || { echo "src/core.py: error: it does not parse"; exit 1; }
cp src/*.py "$BUILD"
"""


def version(core, serial):
    """A commit that needs a build of its own."""
    return PACKAGE | {"src/core.py": core, "src/serial.txt": str(serial)}


class Toy:
    def __init__(self, folder):
        self.folder = folder
        self.repo = GitRepo(folder / "repo")
        self.cli = Cli(folder, folder / "cache")
        # Tests count runs, and their libraries share counters. test_parallel.py asks for more.
        self.cli.env["TVMBISECT_JOBS"] = "1"
        self.ledger = folder / "builds.txt"
        self.configure()

    def configure(self, config=None, **recipe):
        env = {"PYTHONPATH": "$SRC/python:$BUILD", "LEDGER": str(self.ledger)}
        env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # the suite's own would slow each pytest repro
        recipe = {"name": "toy", "inputs": ["src"], "build": BUILD, "env": env} | recipe
        self.write("bisect.yaml", {"repo": "repo", "recipes": [recipe]} | (config or {}))

    def write(self, name, content):
        text = content if isinstance(content, str) else yaml.safe_dump(content)
        (self.folder / name).write_text(text)
        return self.folder / name

    def history(self, *stretches):
        """From `(length, core)` pairs."""
        cores = [core for length, core in stretches for _ in range(length)]
        return self.repo.commits([version(c, self.repo.days + n) for n, c in enumerate(cores)])

    def case(self, good, bad, *, name="case", repro=REPRO, **keys):
        if not keys.keys() & {"run", "test"}:
            keys["script"] = self.write(f"{name}.py", repro).name
        return self.write(f"{name}.yaml", {"good": good, "bad": bad} | keys)

    def bisect(self, good, bad, *flags, **keys):
        return self.cli.run(self.case(good, bad, **keys), "--out", "out", *flags)

    @property
    def machine(self):
        """The API's keywords for what `cli` has in its environment."""
        return {"backend": "local", "cache_dir": self.cli.cache, "jobs": 1}

    @property
    def builds(self):
        return len(self.ledger.read_text().splitlines()) if self.ledger.exists() else 0


def flaky(folder, period):
    """Code that has the bug in every `period`th run of each commit, so never in its first."""
    return f"""\
import os
def work():
    with open(os.environ["SRC"] + "/src/serial.txt") as serial:
        counter = {str(folder)!r} + "/runs-" + serial.read()
    with open(counter, "a") as file:
        file.write(".")
    if os.path.getsize(counter) % {period} == 0:
        raise ValueError("the shapes are not compatible")
"""
