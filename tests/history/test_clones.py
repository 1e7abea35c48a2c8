"""Clones as people make them. None is ever changed."""

import os
import shutil
import subprocess

import pytest

from tests.support.machine import Listener
from tests.support.repos import Gitlink, GitRepo, gitmodules
from tvmbisect.errors import BadInput, MachineTrouble, Unavailable
from tvmbisect.history.commits import Commits
from tvmbisect.store.cache import Cache


@pytest.fixture
def upstream(tmp_path):
    repo = GitRepo(tmp_path / "upstream")
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("config", "uploadpack.allowAnySHA1InWant", "true")
    repo.history = repo.commits([{"n": str(n)} for n in range(8)])
    return repo


def clone(upstream, *options):
    path = upstream.path.with_name("clone")
    upstream.git("clone", "-q", *options, f"file://{upstream}", str(path))
    return path


def open_commits(tmp_path, location, progress=None):
    return Commits(Cache(tmp_path / "cache"), str(location), progress or Listener())


def n_at(history, revision):
    return history.content(history.resolve(revision)).tree.read("n")


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("without", ["blob:none", "tree:0"])
def test_a_partial_clone_gives_old_files_and_the_users_own_commits(
    tmp_path, upstream, without, monkeypatch
):
    path = clone(upstream, f"--filter={without}")
    (path / "n").write_text("mine")
    upstream.git("-C", str(path), "commit", "-qam", "Mine")
    upstream.commit({"n": "not pulled yet"})
    before = files_in(path)
    monkeypatch.setenv("GIT_NO_LAZY_FETCH", "0")  # as git behaved until 2024
    history = open_commits(tmp_path, path)
    found = [n_at(history, revision) for revision in (upstream.history[2], "origin/main", "main")]
    assert found == ["2", "7", "mine"]
    assert files_in(path) == before
    shutil.rmtree(upstream.path)  # from now on, the clone is enough
    assert n_at(open_commits(tmp_path, path), "main~3") == "5"


def test_a_partial_clone_may_have_branches_that_its_remote_has_deleted(tmp_path, upstream):
    for name in ("kept", "collected"):
        last = upstream.commit({"n": name}, branch=name, parents=upstream.history[:1])
    path = clone(upstream, "--filter=blob:none")
    upstream.git("update-ref", "refs/pull/1/head", "kept")
    upstream.git("branch", "-D", "kept", "collected")
    upstream.git("-c", "gc.reflogExpireUnreachable=now", "gc", "-q", "--prune=now")
    upstream.git("-C", str(path), "worktree", "add", "-q", str(tmp_path / "linked"))
    history = open_commits(tmp_path, tmp_path / "linked", progress := Listener())
    assert (n_at(history, "main~1"), n_at(history, "origin/kept")) == ("6", "kept")
    subjects = [line.partition(":")[0] for line in progress.said]
    assert subjects == ["skipping refs/remotes/origin/collected"]
    with pytest.raises(BadInput, match="unknown revision"):
        history.resolve(last)


def test_a_shallow_clone_is_followed_as_it_is_deepened(tmp_path, upstream):
    path = clone(upstream, "--depth=2")
    with pytest.raises(BadInput, match="git fetch --unshallow"):
        open_commits(tmp_path, path).resolve("main~3")
    upstream.git("-C", str(path), "fetch", "-q", "--deepen=2")
    assert n_at(open_commits(tmp_path, path), "main~3") == "4"
    upstream.git("-C", str(path), "fetch", "-q", "--unshallow")
    assert n_at(open_commits(tmp_path, path), upstream.history[0]) == "0"


def test_ends_unrelated_in_a_shallow_clone_are_joined_once_it_is_deepened(tmp_path, upstream):
    upstream.git("branch", "old", upstream.history[1])
    path = clone(upstream, "--depth=1", "--no-single-branch")

    def span():
        history = open_commits(tmp_path, path)
        return history.between(*map(history.resolve, upstream.history[1::6])).revisions

    with pytest.raises(Unavailable, match="deepen"):
        span()
    upstream.git("-C", str(path), "fetch", "-q", "--unshallow")
    assert list(span()) == upstream.history[1:]


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a folder away")
def test_a_clone_of_another_user_gets_gits_own_remedy(tmp_path, upstream, monkeypatch):
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    subprocess.run(["chown", "-R", "54321", upstream.path], check=True)
    if not subprocess.run(["git", "ls-remote", upstream.path], capture_output=True).returncode:
        pytest.skip("this git fetches from any owner's clone")
    history = open_commits(tmp_path, upstream)
    for read in (history.repository.remote_refs, history.tip):
        with pytest.raises(MachineTrouble, match="ownership") as raised:
            read()
        assert "network" not in raised.value.remedy
    subprocess.run(raised.value.remedy.partition("run: ")[2], shell=True, check=True)
    assert history.tip() == upstream.history[-1]


@pytest.fixture
def moved(tmp_path, upstream):
    """Reads `n` from a submodule, at a commit from before its URL and its folder changed."""

    def read(old_url, new_url, pin=upstream.history[1]):
        repo = GitRepo(tmp_path / "project")
        old = {".gitmodules": f'[submodule "dep"]\npath = dep\nurl = {old_url}\n'}
        new = {".gitmodules": gitmodules(dep=new_url), "dep": None}
        first, _ = repo.commits([old | {"dep": Gitlink(pin)}, new])
        history = open_commits(tmp_path, repo)
        tree = history.content(history.resolve(first)).tree
        return tree.with_submodules(lambda path: True, {}).read("dep/n")

    return read


@pytest.mark.parametrize("old_url", ["../deleted", "http://127.0.0.1:{port}/dep"])
def test_a_submodule_whose_url_is_dead_comes_from_a_later_one(moved, old_url, closed_port):
    assert moved(old_url.format(port=closed_port), "../upstream") == "1"


@pytest.mark.parametrize(
    ("old_url", "new_url", "error"),
    [
        ("../deleted", "../upstream", Unavailable),
        ("../upstream", "http://127.0.0.1:{port}/dep", Unavailable),
        ("../deleted", "http://127.0.0.1:{port}/dep", MachineTrouble),
        ("http://127.0.0.1:{port}/dep", "../upstream", MachineTrouble),
    ],
)
def test_a_submodule_commit_is_unavailable_only_if_the_network_did_not_fail(
    moved, closed_port, old_url, new_url, error
):
    with pytest.raises(error):
        moved(old_url.format(port=closed_port), new_url.format(port=closed_port), "f" * 40)
