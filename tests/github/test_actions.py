import pytest
from markdown_it import MarkdownIt

from tvmbisect.github.actions import SUMMARY_BYTES, append_step_summary, artifact_url


@pytest.fixture
def summary(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    return tmp_path / "summary.md"


def test_the_artifact_url_needs_a_workflow_run(monkeypatch):
    monkeypatch.setenv("GITHUB_SERVER_URL", "https://github.com")
    monkeypatch.setenv("GITHUB_REPOSITORY", "example/watch")
    monkeypatch.setenv("GITHUB_RUN_ID", "42")
    assert artifact_url() == "https://github.com/example/watch/actions/runs/42"
    monkeypatch.delenv("GITHUB_RUN_ID")
    assert artifact_url() is None


def test_summaries_are_appended_only_inside_actions(summary, monkeypatch):
    append_step_summary("one\n")
    append_step_summary("two\n")
    monkeypatch.delenv("GITHUB_STEP_SUMMARY")
    append_step_summary("three\n")
    assert summary.read_text() == "one\n\ntwo\n\n"


def test_a_summary_is_cut_outside_any_fence(summary):
    section = "# Case\n\n````text\n```\n" + ("é" * 500 + "\n") * 30 + "````\n\n"
    for _ in range(3):
        append_step_summary(section * 20)
    assert SUMMARY_BYTES * 0.9 < summary.stat().st_size <= SUMMARY_BYTES
    notice = MarkdownIt().parse(summary.read_text())[-2]
    assert notice.type == "inline"
    assert "does not fit" in notice.content
