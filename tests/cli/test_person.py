"""A person in the search, on synthetic histories."""

import re

import pytest

import tvmbisect
from tests.support.terminal import Terminal
from tests.support.toy import BUG, GOOD, OTHER, REPRO, UNBUILDABLE, version
from tvmbisect.oracle.marks import Marks
from tvmbisect.spec.load import Overrides, load_spec
from tvmbisect.store.cache import Cache

PROMPT = "quit? "
SHOWS = "import tvm\nprint('the picture is', tvm.work())\n"


@pytest.fixture
def pictures(toy):
    """Only a person can tell that the picture is wrong from commit 6 on."""
    drawing = "def work():\n    return {!r}\n".format
    return toy.history(
        (3, drawing("a dog")), (1, UNBUILDABLE), (2, drawing("a dog")), (4, drawing("noise"))
    )


def converse(toy, case, reply):
    """The exit code, the commits that were asked about, and the last screen."""
    terminal, asked = Terminal(toy.cli, "run", case, "--ask", "--out", "out"), []
    while (shown := terminal.read(until=PROMPT)).endswith(PROMPT):
        asked += re.findall(r"(\w+): good, bug", shown)
        terminal.type(reply(len(asked), "bug" if "picture is noise" in shown else "good"))
    return terminal.wait(), asked, shown


def test_each_commit_is_asked_once_and_a_stopped_search_resumes(toy, pictures):
    case = toy.case(pictures[0], pictures[-1], repro=SHOWS)
    code, before, _ = converse(toy, case, lambda number, truth: "quit" if number == 4 else truth)
    assert code == 130
    code, after, shown = converse(toy, case, lambda _, truth: truth)
    assert code == 0 and f"Broken by {pictures[6][:8]}" in shown
    answered = [*before[:3], *after]
    assert len(set(answered)) == len(answered)
    assert not any(pictures[3].startswith(commit) for commit in answered)
    assert f"A person gave {len(answered)} of the" in (toy.folder / "out/report.md").read_text()


def test_a_wrong_answer_can_be_undone(toy, pictures):
    def reply(number, truth):
        return {3: {"good": "bug", "bug": "good"}[truth], 4: "undo"}.get(number, truth)

    code, asked, shown = converse(toy, toy.case(pictures[0], pictures[-1], repro=SHOWS), reply)
    assert code == 0 and f"Broken by {pictures[6][:8]}" in shown
    assert asked[4] == asked[2]


def test_asking_needs_no_repro_and_offers_a_shell_on_the_build(toy, commits):
    case = toy.write("board.yaml", {"good": commits[1], "bad": commits[2]})
    terminal = Terminal(toy.cli, "run", case, "--ask")
    assert "BUILD=" in terminal.read(until=PROMPT)
    terminal.type("shell")
    terminal.type("python3 -c 'import tvm; tvm.work()'; exit")
    assert "not compatible" in terminal.read(until=PROMPT)
    for answer in ("bug", "good"):
        terminal.type(answer)
        shown = terminal.read(until=PROMPT)
    assert terminal.wait() == 0 and f"Broken by {commits[2][:8]}" in shown


def test_a_mark_does_not_decide_a_commit_that_cannot_be_tested(toy):
    commits = toy.history((2, GOOD), (1, OTHER), (2, BUG))
    case = toy.case(commits[0], commits[-1])
    assert toy.cli("mark", case, commits[2], "bug").code == 0
    result = toy.cli.run(case, "--fresh").result
    assert (result["status"], result["candidates"]) == ("ambiguous", commits[2:4])
    said = f"{commits[2][:10]} is marked bug, but the repro fails there in another way"
    assert said in " ".join(result["notes"])
    toy.cli("mark", case, commits[2], "forget")
    assert "is marked" not in " ".join(toy.cli.run(case).result["notes"])


@pytest.mark.parametrize(
    ("marked", "mark", "found"), [(2, "bug", "the repro passes"), (7, "good", "the bug shows")]
)
def test_a_wrong_mark_is_named_and_does_not_move_the_culprit(toy, marked, mark, found):
    commits = toy.history((5, GOOD), (4, BUG))
    case = toy.case(commits[0], commits[-1])
    toy.cli("mark", case, commits[marked], mark)
    outcome = toy.cli.run(case)
    assert outcome.culprit == commits[5]
    said = f"{commits[marked][:10]} is marked {mark}, but {found} there, so that mark was ignored."
    assert said in outcome.result["notes"]


def test_a_wrong_mark_leaves_the_culprit_among_the_candidates(toy):
    commits = toy.history((3, GOOD), (2, OTHER), (2, BUG))
    case = toy.case(commits[0], commits[-1])
    toy.cli("mark", case, commits[1], "skip")
    toy.cli("mark", case, commits[2], "bug")
    assert toy.cli.run(case).result["candidates"] == commits[3:6]


def test_marks_that_are_right_leave_only_the_culprit_and_its_parent_to_run(toy):
    commits = toy.history((23, GOOD), (9, BUG))
    case = toy.case(commits[0], commits[-1], repro="import tvm\ntry: tvm.work()\nexcept: exit(1)")
    toy.cli("mark", case, commits[22], "good")
    toy.cli("mark", case, commits[23], "bug")
    outcome = toy.cli.run(case)
    assert outcome.culprit == commits[23]
    ran = {probe["commit"] for probe in outcome.result["probes"] if probe["runs"]}
    assert ran == {commits[0], commits[22], commits[23], commits[-1]}


@pytest.mark.parametrize(
    ("keys", "recipe", "holds"),
    [
        ({"features": ["llvm"]}, {}, False),
        ({"cmake": {"USE_SORT": "ON"}}, {}, False),
        ({"pip": ["numpy<2"]}, {}, False),
        ({"packages": ["zlib"]}, {}, False),
        ({"python": "3.11"}, {}, False),
        ({"patches": [{"cherry_pick": "abc1234"}]}, {}, False),
        ({}, {"cmake": {"USE_SORT": "ON"}}, False),
        ({"tries": 3, "issue": "me/tvm#3"}, {"why": "a comment"}, True),
    ],
)
def test_marks_lapse_when_the_build_settings_change(toy, keys, recipe, holds):
    def marks(**keys):
        return Marks(Cache(toy.cli.cache), load_spec(toy.case("v1", "v3", **keys), Overrides()))

    marks().put(["v2"], "skip")
    toy.configure(**recipe)
    later = marks(**keys)
    assert (later.get("v2"), later.are_outdated) == (("skip", False) if holds else (None, True))


def test_a_range_that_is_skipped_is_never_built(toy):
    commits = toy.history((8, GOOD), (1, BUG))
    case = toy.case(commits[0], commits[-1], repro="import tvm\ntry: tvm.work()\nexcept: exit(1)")
    assert "6 revisions" in toy.cli("mark", case, f"{commits[0]}..{commits[6]}", "skip").stdout
    assert (toy.cli.run(case).culprit, toy.builds) == (commits[8], 3)


def test_marks_that_contradict_each_other_are_refused(toy, commits):
    case = toy.case(commits[0], commits[-1])
    toy.cli("mark", case, commits[1], "bug")
    toy.cli("mark", case, commits[2], "good")
    outcome = toy.cli.run(case)
    assert (outcome.code, toy.builds) == (2, 0)
    assert "contradict" in outcome.stderr


def test_marks_do_not_hold_for_another_repro(toy, commits):
    toy.cli("mark", toy.case(commits[0], commits[-1], repro="import tvm"), commits[1], "bug")
    outcome = toy.bisect(commits[0], commits[-1])
    assert outcome.culprit == commits[2]
    assert "marks were for another repro" in outcome.stderr


@pytest.mark.parametrize(
    ("old", "new", "terms"), [(GOOD, BUG, ("good", "bad")), (BUG, GOOD, ("broken", "fixed"))]
)
def test_gits_own_log_gives_the_ends_and_its_verdicts(toy, old, new, terms):
    commits = toy.history((11, old), (5, new))
    toy.repo.git("reset", "--hard")
    words = [f"--term-old={terms[0]}", f"--term-new={terms[1]}"]
    toy.repo.git("bisect", "start", *words, "main", commits[0])
    toy.repo.git("bisect", terms[0], commits[9])
    toy.repo.git("bisect", terms[1], commits[12])
    log = toy.write("bisect.log", toy.repo.git("bisect", "log"))
    outcome = toy.cli.run(toy.write("repro.py", REPRO), "--replay", log)
    assert outcome.culprit == commits[11]
    ran = {probe["commit"] for probe in outcome.result["probes"] if not probe["by_person"]}
    assert ran == {commits[0], commits[10], commits[11], commits[-1]}


def test_a_log_that_contradicts_a_mark_is_refused(toy, commits):
    case = toy.case(commits[0], commits[-1])
    toy.cli("mark", case, commits[2], "good")
    log = toy.write("bisect.log", f"git bisect start\ngit bisect bad {commits[2]}\n")
    outcome = toy.cli("run", case, "--replay", log)
    assert outcome.code == 2 and "is marked good, but is bug" in outcome.stderr


def test_cases_without_a_repro_do_not_share_their_answers(toy):
    commits = toy.history((3, GOOD))
    for folder, culprit in {"a": 1, "b": 2}.items():
        (toy.folder / folder).mkdir()
        case = toy.write(f"{folder}/case.yaml", {"good": commits[0], "bad": commits[-1]})

        def ask(question, culprit=culprit):
            return "bug" if commits.index(question.commit) >= culprit else "good"

        [result] = tvmbisect.bisect(case, ask=ask, out=toy.folder / "out", **toy.machine)
        assert result.culprit == commits[culprit]


def test_a_log_that_is_not_gits_is_refused_with_its_line(toy, ends):
    log = toy.write("notes.log", "git bisect start\nmake -j8\n")
    outcome = toy.cli("run", toy.write("repro.py", REPRO), *ends, "--replay", log)
    assert outcome.code == 2 and "notes.log:2" in outcome.stderr


@pytest.mark.parametrize(("touched", "most_builds"), [(41, 5), (12, 13)])
def test_a_path_saves_builds_if_it_is_right_and_blames_nobody_if_not(toy, touched, most_builds):
    changes = [version(GOOD if n < 41 else BUG, n) for n in range(64)]
    changes[touched]["src/relay/pass.txt"] = ""
    commits = toy.repo.commits(changes)
    silent = "import tvm\ntry: tvm.work()\nexcept ValueError: exit(1)"
    outcome = toy.bisect(commits[0], commits[-1], "--path", "src/relay", repro=silent)
    assert outcome.culprit == commits[41]
    assert toy.builds <= most_builds
