"""What a result tells of the outcomes between its ends."""

import shlex
import subprocess

import pytest

import tvmbisect
from tests.support.toy import BUG, GOOD, OTHER, UNBUILDABLE, flaky, version
from tvmbisect.bisection.stages import stages_of
from tvmbisect.history.model import Range
from tvmbisect.oracle.protocol import Answer
from tvmbisect.report.wording import story
from tvmbisect.results.result import Result
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Judgement, Run

ELSEWHERE = Judge().failure(Run("Error: an older wording", 1))
SEEN = {
    "g": Judgement("good"),
    "b": Judgement("bug", "Error: the bug"),
    "r": Judgement("bug", "Error: an older wording", reworded=ELSEWHERE),
    "o": Judgement("other", "ImportError: no module"),
    "p": Judgement("other", "TypeError: too many arguments"),
}


@pytest.mark.parametrize(
    ("outcomes", "oldest", "kind", "told"),
    [
        ("g.gb.b", 0, "break", []),
        ("ggrr.b", 0, "break", ["at 0: g", "from 2: r", "from somewhere in 3..5: b"]),
        ("go.opb", 0, "break", ["at 0: g", "from 1: o", "from 4: p", "from 5: b"]),
        ("g.oo.b", 5, "fix", ["at 5: b", "from somewhere in 5..3: o", "from somewhere in 2..0: g"]),
        ("gogobb", 2, "break", ["at 2: g", "from 3: o", "from 4: b"]),
        ("gobobb", 2, "break", ["at 2: b", "from 1: o", "from 0: g"]),
    ],
)
def test_a_stage_begins_at_a_revision_only_if_its_parent_was_run(outcomes, oldest, kind, told):
    answers = {str(at): Answer((SEEN[one],)) for at, one in enumerate(outcomes) if one in SEEN}
    result = Result(case="c", stages=stages_of(Range(tuple("012345"), oldest, kind), answers))
    letters = {judgement.summary: letter for letter, judgement in SEEN.items()}
    assert [f"{where}: {letters[stage.summary]}" for where, stage in story(result)] == told


def starts(result, commits):
    return [(commits.index(stage["first"]), stage["verdict"]) for stage in result["stages"]]


def test_each_of_several_breaks_in_a_row_has_its_first_commit(toy):
    commits = toy.history((2, GOOD), (5, OTHER), (6, UNBUILDABLE), (2, BUG))
    outcome = toy.bisect(commits[0], commits[-1])
    expected = [(0, "good"), (2, "other"), (7, "unbuildable"), (13, "bug")]
    assert starts(outcome.result, commits) == expected
    pages = [(toy.folder / "out" / name).read_text() for name in ("report.md", "report.html")]
    for text in (outcome.stderr, *pages):
        assert all(f"from {commits[at][:10]}" in text for at in (2, 7, 13))


@pytest.mark.parametrize("keys", [{}, {"match": "not compatible"}])
def test_a_fix_at_which_the_repro_still_fails_says_so(toy, keys):
    """Commits 2 to 6 have an unrelated failure, and 4 fixes the bug."""
    changes = [
        version(BUG if n < 4 else GOOD, n) | {"src/helper.py": OTHER if 2 <= n < 7 else "# fine\n"}
        for n in range(9)
    ]
    commits = toy.repo.commits(changes)
    repro = "import helper\nimport tvm\n\ntvm.work()\n"
    outcome = toy.bisect(commits[-1], commits[0], repro=repro, **keys)
    assert outcome.culprit == commits[4]
    assert starts(outcome.result, commits) == [(0, "bug"), (2, "other"), (7, "good")]
    assert "a_module_that_was_renamed" in outcome.result["still_fails"]
    for text in (outcome.stderr, (toy.folder / "out/report.md").read_text()):
        assert f"another error, but this bug is fixed by {commits[4][:10]}" in text


def test_the_passes_of_a_flaky_bug_are_no_stage(toy):
    commits = toy.history((3, GOOD), (6, flaky(toy.folder, 2)))
    result = toy.bisect(commits[0], commits[-1]).result
    assert starts(result, commits) == [(0, "good"), (3, "bug")]


def test_a_good_end_that_fails_in_another_way_gives_a_scan_that_runs(toy):
    commits = toy.history((1, "def work(shape):\n    pass\n"), (1, GOOD), (1, BUG))
    outcome = toy.bisect(commits[0], commits[-1], "--match", "not compatible")
    command = outcome.result["next_command"]
    assert outcome.result["reason"].endswith(command)
    assert command in map(str.strip, outcome.stderr.splitlines())
    assert f"```sh\n{command}\n```" in (toy.folder / "out/report.md").read_text()
    scanned = toy.cli(*shlex.split(command)[1:], "--json").json["stretches"]
    assert [one["verdict"] for one in scanned] == ["other", "good", "bug"]


def test_a_case_that_is_an_object_gives_its_scan_in_python(toy):
    commits = toy.history((2, BUG))
    command = "python3 -c 'import tvm'; echo Error: $((1 + 1)); exit 1"
    case = tvmbisect.Case(good=commits[0], bad=commits[1], run=command)
    [result] = tvmbisect.bisect(case, config=toy.folder / "bisect.yaml", **toy.machine)
    shown = subprocess.check_output(result.next_command, shell=True, env=toy.cli.env, text=True)
    [stretch] = shown.splitlines()
    assert f"first='{commits[0]}', last='{commits[1]}'" in stretch


def test_a_secret_in_the_cure_is_masked(toy):
    address = "# https://example.invalid/model?token=open-sesame\n"
    outcome = toy.bisect(*toy.history((1, address + GOOD), (1, address + BUG)))
    assert "model?token=***" in (toy.folder / "out/cure.patch").read_text()
    assert "A secret in cure.patch was replaced" in outcome.stderr


def test_the_cure_keeps_its_line_ends_so_that_it_applies(toy):
    address = "# https://example.invalid/model\r\n"
    commits = toy.history((2, address + GOOD), (1, address + BUG))
    outcome = toy.bisect(commits[0], commits[-1])
    cure = {"outcome": "cures", "commits": [commits[2]], "patch": "cure.patch"}
    assert outcome.result["cure"] == cure
    assert f"git apply {toy.folder}/out/cure.patch" in outcome.stderr
    toy.repo.git("reset", "--hard")
    toy.repo.git("apply", toy.folder / "out/cure.patch")
    assert (toy.repo.path / "src/core.py").read_bytes() == (address + GOOD).encode()
