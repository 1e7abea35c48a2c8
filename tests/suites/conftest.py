"""Synthetic histories in which each operator has a file of its own, and a suite that calls them."""

from textwrap import dedent

import pytest

WORKS = "def run():\n    return 1\n"


def raises(message):
    return f"def run():\n    raise ValueError({message!r})\n"


def calling(*names):
    """A test for each operator."""
    return "".join(f"def test_{name}():\n    import {name}\n    {name}.run()\n" for name in names)


class Scene:
    def __init__(self, toy):
        self.toy, self.commits = toy, []

    def history(self, length, **operators):
        """Add commits. Each operator maps the numbers of commits to its source from then on."""
        numbers = range(len(self.commits), len(self.commits) + length)
        changes = [
            {"src/serial.txt": str(n), "src/core.py": ""}
            | {f"src/{name}.py": WORKS for name in operators if n == 0}
            | {f"src/{name}.py": at[n] for name, at in operators.items() if n in at}
            for n in numbers
        ]
        self.commits += self.toy.repo.commits(changes)

    def suite(self, **files):
        (self.toy.folder / "suite").mkdir(exist_ok=True)
        for name, source in files.items():
            self.toy.write(f"suite/{name}.py", dedent(source))

    def run(self, *flags, good=0, bad=-1, command=("suite",)):
        ends = [f"--bad={self.commits[bad]}"]
        ends += [] if good is None else [f"--good={self.commits[good]}"]
        self.outcome = self.toy.cli("run", "--json", "--out=out", *ends, *flags, *command)
        return self.answers(self.outcome)

    def answers(self, outcome):
        """Map each result's kind and the number of its culprit to the names of its tests."""
        return {
            (r["kind"], self.commits.index(r["culprit"]) if r["culprit"] else r["status"]): sorted(
                map(name_of, r["tests"])
            )
            for r in outcome.results
        }

    @property
    def statuses(self):
        [suite] = self.outcome.json["suites"]
        return {name_of(test["id"]): test["status"] for test in suite["tests"]}


def name_of(test):
    return test.split("::", 1)[-1].removeprefix("test_")


@pytest.fixture
def scene(toy):
    return Scene(toy)
