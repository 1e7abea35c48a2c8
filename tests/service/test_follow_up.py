"""`/explain` and `/try`, on a stand-in for the folder that triage leaves."""

import os

import pytest
import yaml

from tests.github.server import GitHubServer
from tests.support.commented import ISSUE, REPOSITORY, write_event, write_triage
from tests.support.toy import BUG, GOOD, REPRO


def triaged(toy, commits, status="regressed", **case):
    culprit = commits[-1] if status == "regressed" else None
    tested = {"repo": str(toy.repo), "at": commits[-1], "culprit": culprit}
    folder = write_triage(toy.folder / "run/triage", status, **tested)
    (folder / "repro.py").write_text(REPRO)
    (folder / "case.yaml").write_text(yaml.safe_dump({"script": "repro.py", **case}))
    (folder / "bisect.yaml").write_text("this must not be taken for the config")


def answer_to(toy, body, **env):
    env["GITHUB_EVENT_PATH"] = write_event(toy.folder, body)
    done = toy.cli("step", "follow-up", "run", env=env)
    assert done.code == 0, done.stderr
    with GitHubServer() as github:
        github.open_issue(ISSUE)
        toy.cli("step", "answer", "run", env=github.environment | env)
    [comment] = github.bodies(ISSUE)
    return comment


@pytest.fixture
def commits(toy):
    return toy.history((1, GOOD), (1, BUG))


@pytest.fixture
def in_docker(docker_engine):
    names = ("TVMBISECT_BASE_IMAGE", "TVMBISECT_BUILD_NETWORK")
    return {name: os.environ[name] for name in names if name in os.environ}


def test_explain_names_the_hunk(toy, commits, in_docker):
    triaged(toy, commits, good=commits[0], bad=commits[1])
    comment = answer_to(toy, "/explain", **in_docker)
    assert f"Broken by {commits[1][:10]}" in comment and "+    raise ValueError" in comment


def test_try_applies_the_pull_request_to_the_tip_though_the_case_names_wheels(
    toy, commits, in_docker
):
    triaged(toy, commits, "still_fails", repo="pypi:apache-tvm", bad="0.26.0")
    [fix] = toy.repo.commits([{"src/core.py": GOOD}], branch="fix", parents=[commits[-1]])
    toy.repo.git("update-ref", "refs/pull/3/head", fix)
    # The repository's address leads to the local one, so that nothing is asked of GitHub.
    local = f'[url "{toy.repo}"]\n\tinsteadOf = https://github.com/{REPOSITORY}\n'
    config = str(toy.write("gitconfig", local))
    comment = answer_to(toy, "/try #3", GIT_CONFIG_GLOBAL=config, **in_docker)
    assert f"The patch fixes the bug at {commits[-1][:10]}" in comment


def test_without_an_engine_nothing_runs_though_the_local_backend_is_set(toy, commits):
    triaged(toy, commits, "still_fails")
    no_engine = {"DOCKER_HOST": f"unix://{toy.folder}/none", "TVMBISECT_BACKEND": "local"}
    comment = answer_to(toy, "/explain", **no_engine)
    assert ("has no answer" in comment, "Docker" in comment, toy.builds) == (True, True, 0)


@pytest.mark.parametrize(
    ("status", "body", "why"),
    [
        ("cannot_run", "/explain", "the report's script has not shown a bug"),
        ("not_reproduced", "/try #3", "the report's script has not shown a bug"),
        ("fixed", "/try #3", "the bug is fixed already"),
    ],
)
def test_a_command_that_makes_no_sense_for_the_status_is_told_so(toy, commits, status, body, why):
    triaged(toy, commits, status)
    assert f"has no answer: {why}." in answer_to(toy, body)
