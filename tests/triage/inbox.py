"""Made-up reports about a stand-in for TVM, whose functions break and get fixed over time."""

import json

PASSES = "return [1.0, 2.0]"
WRONG = "return [1.0, 7.0]"
SHAPES = 'raise ValueError(f"the shapes of {name} are not compatible")'
LAYOUT = 'raise RuntimeError("this layout has no schedule")'


def report(script, *, title="A bug", actual="It fails.", version="latest"):
    steps = f"```python\n{script}```" if script else "I cannot share the model."
    sections = {"Actual behavior": actual, "Environment": version, "Steps to reproduce": steps}
    return f"# {title}\n" + "".join(f"\n### {name}\n\n{text}\n" for name, text in sections.items())


def calling(function, name="x"):
    return f"import tvm\n\n{name} = 1\ntvm.{function}({name!r})\n"


def package(ledger, bodies):
    """Each function has a file of its own, and each import of the package adds to the ledger."""
    start = f"with open({str(ledger)!r}, 'a') as ledger:\n    ledger.write('.')\n" * bool(ledger)
    imports = "".join(f"from tvm._{name} import {name}\n" for name in bodies)
    files = {f"tvm/_{n}.py": f"def {n}(name='x'):\n    {body}\n" for n, body in bodies.items()}
    return {"tvm/__init__.py": start + imports, **files}


class Inbox:
    def __init__(self, toy):
        self.toy, self.commits, self._bodies = toy, [], {}
        self.folder, self._ledger = toy.folder / "inbox", toy.folder / "runs.txt"
        self.folder.mkdir()
        self.out = toy.folder / "out"

    def commit(self, tag=None, **bodies):
        """Add a commit that gives these functions new bodies."""
        self._bodies |= bodies
        files = {f"python/{p}": text for p, text in package(self._ledger, self._bodies).items()}
        serial = {"python/serial.txt": str(len(self.commits)), "src/core.py": ""}
        self.commits.append(self.toy.repo.commit(files | serial))
        if tag:
            self.toy.repo.git("tag", tag, self.commits[-1])
        return self.commits[-1]

    def add(self, name, script, **parts):
        (self.folder / f"{name}.md").write_text(report(script, **parts))

    def triage(self, *flags, source="inbox", env=None):
        return self.toy.cli("triage", source, "--out", self.out, "--json", *flags, env=env)

    def answers(self, *flags, **keys):
        """The reports of a pass that must finish, by name."""
        outcome = self.triage(*flags, **keys)
        assert (outcome.code, outcome.json["unfinished"]) == (0, {}), outcome.stderr
        assert outcome.json == json.loads((self.out / "triage.json").read_text())
        return {one["report"]: one for one in outcome.json["reports"]}

    def answer(self, script, **parts):
        self.add("1", script, **parts)
        return self.answers()["1"]

    @property
    def runs(self):
        return self._ledger.stat().st_size if self._ledger.exists() else 0


def statuses(answers):
    return {name: (one["status"], one["culprit"]) for name, one in answers.items()}
