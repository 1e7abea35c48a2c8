"""Synthetic histories whose culprit is a submodule bump."""

from tests.support.repos import Gitlink, GitRepo, gitmodules
from tests.support.toy import BUG, GOOD, PACKAGE, UNBUILDABLE


def use_submodule(toy, path):
    build = f'python3 -m py_compile {path}/core.py && cp {path}/core.py "$BUILD"'
    toy.configure(inputs=["3rdparty"], exclude=["*/cutlass"], build=build)


def library(toy, name, cores):
    repo = GitRepo(toy.folder / name)
    return repo, repo.commits([{"core.py": f"{core}# {n}\n"} for n, core in enumerate(cores)])


def pinning(name, url, commit):
    unneeded = {"3rdparty/cutlass": Gitlink("1" * 40)}
    modules = gitmodules(**{name: url, "cutlass": "../nowhere"})
    return PACKAGE | unneeded | {".gitmodules": modules, f"3rdparty/{name}": Gitlink(commit)}


def test_names_the_inner_commit_at_any_depth(toy):
    _, inner = library(toy, "ffi", [GOOD] * 5 + [BUG] * 3)
    tirx = GitRepo(toy.folder / "tirx")
    middle = tirx.commits(
        [pinning("ffi", "../ffi", inner[n]) | {"n": str(i)} for i, n in enumerate([0, 1, 2, 7, 7])]
    )
    outer = toy.repo.commits(
        [pinning("tirx", tirx, middle[n]) | {"n": str(i)} for i, n in enumerate([0, 0, 4, 4])]
    )
    use_submodule(toy, "3rdparty/tirx/3rdparty/ffi")
    outcome = toy.bisect(outer[0], outer[-1])
    assert outcome.culprit == outer[2]
    first = outcome.result["submodule"]
    assert (first["path"], first["culprit"]) == ("3rdparty/tirx", middle[3])
    second = first["submodule"]
    assert (second["path"], second["culprit"], second["submodule"]) == (
        "3rdparty/ffi",
        inner[5],
        None,
    )


def test_each_commit_is_fetched_from_its_own_url(toy):
    old, before = library(toy, "old-name", [GOOD])
    new = GitRepo(toy.folder / "new-name")
    new.git("fetch", old.path, "main:refs/heads/start")
    after = new.commits([{"core.py": GOOD + "#"}, {"core.py": BUG}], parents=before)
    outer = toy.repo.commits([pinning("ffi", old, before[0]), pinning("ffi", new, after[1])])
    use_submodule(toy, "3rdparty/ffi")
    assert toy.bisect(*outer).result["submodule"]["culprit"] == after[1]


def test_a_bump_beside_the_real_change_is_not_blamed(toy):
    ffi, inner = library(toy, "ffi", [GOOD] * 3)
    broken = {"python/tvm/__init__.py": BUG}
    outer = toy.repo.commits(
        [pinning("ffi", ffi, inner[0]), pinning("ffi", ffi, inner[2]) | broken]
    )
    use_submodule(toy, "3rdparty/ffi")
    outcome = toy.bisect(*outer)
    assert (outcome.culprit, outcome.result["submodule"]) == (outer[1], None)


def test_an_untestable_range_inside_leaves_inner_candidates(toy):
    ffi, inner = library(toy, "ffi", [GOOD, GOOD, UNBUILDABLE, BUG])
    outer = toy.repo.commits([pinning("ffi", ffi, inner[0]), pinning("ffi", ffi, inner[3])])
    use_submodule(toy, "3rdparty/ffi")
    submodule = toy.bisect(*outer).result["submodule"]
    assert (submodule["culprit"], submodule["candidates"]) == (None, inner[2:])


def test_a_pin_that_no_longer_exists_is_skipped(toy):
    ffi, inner = library(toy, "ffi", [GOOD, GOOD, BUG])
    pins = [inner[0], "2" * 40, "3" * 40, inner[1], inner[2]]
    outer = toy.repo.commits([pinning("ffi", ffi, pin) for pin in pins])
    use_submodule(toy, "3rdparty/ffi")
    assert toy.bisect(outer[0], outer[-1]).culprit == outer[4]


def test_the_command_for_the_cure_moves_the_submodule(toy):
    ffi, inner = library(toy, "ffi", [GOOD, BUG])
    outer = toy.repo.commits([pinning("ffi", ffi, pin) for pin in inner])
    use_submodule(toy, "3rdparty/ffi")
    patch = toy.folder / "out/cure.patch"
    assert f"git apply --index {patch} && git submodule update" in toy.bisect(*outer).stderr
    toy.repo.git("reset", "--hard")
    toy.repo.git("apply", "--index", patch)
    assert toy.repo.git("rev-parse", ":3rdparty/ffi") == inner[0]
