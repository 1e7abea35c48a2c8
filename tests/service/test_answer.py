import pytest

from tests.github.server import GitHubServer
from tests.report import examples
from tests.support.commented import ISSUE, REPOSITORY, write_event, write_triage
from tvmbisect.events import Progress
from tvmbisect.results.result import Trial
from tvmbisect.results.triage import Triage
from tvmbisect.service import artifact
from tvmbisect.service.answer import answer
from tvmbisect.service.artifact import FollowUp
from tvmbisect.service.request import Request

UNREADABLE = "The run left a result that cannot be shown."


def answer_to(command, folder, done=None):
    if done:
        (folder / artifact.FOLLOW_UP).write_text(done.model_dump_json())
    return answer(Request(command, REPOSITORY, ISSUE, 42, "maintainer"), folder, Progress())


def trial(**fields):
    sides = {"without_patch": examples.probe(1, "bug"), "with_patch": examples.probe(1, "good")}
    return Trial(case="7", repo="r", commit="c", patch="p", files=[], **sides, **fields)


def test_a_command_that_stopped_says_why_and_gives_the_status(tmp_path):
    write_triage(tmp_path / "triage")
    stopped = FollowUp(results=[examples.found()], problem="the budget is spent")
    text = answer_to("explain", tmp_path, stopped)
    assert text.startswith("`/explain` has no answer: the budget is spent.\n\n### Broken by 0.26.0")


def test_a_triage_that_did_not_finish_says_why(tmp_path):
    (tmp_path / "triage").mkdir()
    unfinished = Triage(unfinished={ISSUE: "The budget is spent."})
    (tmp_path / artifact.TRIAGE).write_text(unfinished.model_dump_json())
    assert answer_to("bisect", tmp_path).startswith("`/bisect` has no answer: The budget is spent.")


@pytest.mark.parametrize(
    "done",
    [
        FollowUp(problem=examples.AWKWARD),
        FollowUp(trial=trial(outcome="cures", notes=[examples.AWKWARD])),
    ],
    ids=["problem", "trial"],
)
def test_the_artifacts_text_stays_text(tmp_path, done):
    write_triage(tmp_path / "triage")
    text = answer_to("try", tmp_path, done)
    assert r"\<script\>" in text and "@test-user" not in text and examples.TOKEN not in text


@pytest.mark.parametrize(
    "tampered",
    [
        trial(outcome="partly_cures", share=None),
        trial(
            outcome="cures",
            notes=["*" * 3000] * 15,
            cured=["x" * 200] * 15,
            broken=["x" * 200] * 15,
        ),
    ],
    ids=["contradicts itself", "too long for a comment"],
)
def test_a_result_that_cannot_be_written_is_still_answered(tmp_path, tampered):
    write_triage(tmp_path / "triage")
    assert answer_to("try", tmp_path, FollowUp(trial=tampered)).startswith(UNREADABLE)


@pytest.mark.parametrize("fault", ["no JSON", "too large", "a link", "a linked folder"])
def test_only_a_plain_file_of_modest_size_is_read(tmp_path, fault):
    write_triage(tmp_path / "triage")
    path = tmp_path / artifact.TRIAGE
    if fault == "no JSON":
        path.write_text("### Fixed")
    elif fault == "too large":
        path.write_text(path.read_text() + " " * 20_000_000)
    else:
        link = path if fault == "a link" else path.parent
        link.symlink_to(link.rename(tmp_path / "elsewhere"))
    assert answer_to("bisect", tmp_path).startswith(UNREADABLE)


def test_the_answer_goes_once_to_the_events_issue_whatever_the_artifact_names(toy):
    other = f"{REPOSITORY}#8"
    write_triage(toy.folder / "run/triage", report=other)
    event = {"GITHUB_EVENT_PATH": write_event(toy.folder, "/bisect")}
    with GitHubServer() as github:
        github.open_issue(ISSUE)
        github.open_issue(other)
        for _ in range(2):
            assert toy.cli("step", "answer", "run", env=github.environment | event).code == 0
    assert (len(github.bodies(ISSUE)), github.bodies(other), github.writes) == (1, [], 1)
