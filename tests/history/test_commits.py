import pytest

from tests.support.repos import GitRepo
from tvmbisect.errors import BadInput, MachineTrouble
from tvmbisect.events import Progress
from tvmbisect.history.commits import Commits
from tvmbisect.history.tree import Selection
from tvmbisect.store.cache import Cache


@pytest.fixture
def repo(tmp_path):
    return GitRepo(tmp_path / "my répo")


def open_commits(tmp_path, location):
    return Commits(Cache(tmp_path / "cache"), str(location), Progress())


def test_revisions_as_people_write_them(tmp_path, repo):
    commits = repo.commits([{"n": str(n)} for n in range(20)])
    sha = commits[4]
    repo.git("tag", "-am", "release", "v0.10.0", sha)
    repo.git("tag", "v0.1.0", commits[0])
    repo.git("tag", "v0.11.dev0", sha)
    repo.git("branch", "fix/reshape", sha)
    spellings = [
        *(sha, sha[:7], sha[:9].upper(), "v0.10.0", "0.10", "V0.10", "0.11.dev0", "fix/reshape"),
        *("main~15", "HEAD~14^", "2021-01-05", "2021-01-06T11:00:00", "2021-01-05 14:00+01:00"),
        *(f"0.8.dev238+g{sha[:9]}", f"0.20.dev0 ({sha[:9]})", f"v0.7-12-g{sha[:7]}"),
        f"https://github.com/apache/tvm/commit/{sha}#diff-1",
        f"https://github.com/apache/tvm/blob/{sha}/README.md",
        "https://github.com/apache/tvm/releases/tag/v0.10.0",
    ]
    history = open_commits(tmp_path, repo)
    assert {text: history.resolve(text) for text in spellings} == dict.fromkeys(spellings, sha)


@pytest.mark.parametrize(
    "text", ["mian", "0123456", "f" * 40, "2020-01-01", "main~9", ":/Change", "a b"]
)
def test_an_unknown_revision_is_named(tmp_path, repo, text):
    repo.commit({"a": "1"})
    with pytest.raises(BadInput, match="unknown revision") as raised:
        open_commits(tmp_path, repo).resolve(text)
    assert ("Did you mean 'main'" in raised.value.remedy) == (text == "mian")


def test_a_branch_is_looked_up_again_but_a_hash_needs_no_remote(tmp_path, repo):
    old = repo.commit({"a": "1"})
    assert open_commits(tmp_path, repo).resolve("main") == old
    new = repo.commit({"a": "2"})
    assert open_commits(tmp_path, repo).resolve("main") == new
    repo.path.rename(tmp_path / "gone")
    assert open_commits(tmp_path, repo).resolve(old[:8]) == old


def test_a_wrong_path_is_bad_input_and_a_dead_server_is_trouble(tmp_path, closed_port):
    with pytest.raises(BadInput, match="does not appear to be a git repository"):
        open_commits(tmp_path, tmp_path / "nowhere").resolve("main")
    with pytest.raises(MachineTrouble) as raised:
        open_commits(tmp_path, f"http://me:hunter2@127.0.0.1:{closed_port}/x").resolve("main")
    assert "hunter2" not in str(raised.value)


def test_a_commit_links_to_its_pull_request_through_a_clones_origin(tmp_path, repo):
    commit = repo.commit({"a b": "1", "src/é.cc": "2"}, "[Relay] Check shapes (#6215)")
    repo.git("remote", "add", "origin", "git@github.com:apache/tvm.git")
    history = open_commits(tmp_path, repo)
    change = history.describe(history.resolve("main"))
    assert (change.id, change.date, change.files) == (commit, "2021-01-01", ("a b", "src/é.cc"))
    assert change.pull_request == "https://github.com/apache/tvm/pull/6215"


def test_a_selection_hashes_only_what_it_selects(tmp_path, repo):
    base = {"src/a.cc": "", "src.md": "", "3rdparty/x/y.h": "", "3rdparty/cutlass_2/z.h": ""}
    commits = repo.commits(
        [base, {"src.md": "!", "3rdparty/cutlass_2/z.h": "!"}, {"src/a.cc": "!"}]
    )
    history = open_commits(tmp_path, repo)
    selection = Selection(("src", "3rdparty", "absent"), ("3rdparty/cutlass*",))
    trees = [history.content(history.resolve(commit)).tree.only(selection) for commit in commits]
    assert trees[0].paths() == ["3rdparty/x/y.h", "src/a.cc"]
    assert trees[0].sha == trees[1].sha != trees[2].sha


def test_checking_out_keeps_the_times_of_unchanged_files_and_drops_litter(tmp_path, repo):
    commits = repo.commits(
        [{"same": "1", "changed": "1", "gone": "1"}, {"changed": "2", "gone": None}]
    )
    history, folder = open_commits(tmp_path, repo), tmp_path / "src"
    old, new = (history.content(history.resolve(commit)).tree for commit in commits)
    old.check_out(folder)
    before = (folder / "same").stat().st_mtime_ns
    (folder / "litter").touch()
    new.check_out(folder)
    assert {path.name: path.read_text() for path in folder.iterdir()} == {
        "same": "1",
        "changed": "2",
    }
    assert (folder / "same").stat().st_mtime_ns == before
