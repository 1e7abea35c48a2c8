"""A git history whose releases have wheels: those are run, and only the search builds."""

import pytest

from tests.triage.inbox import LAYOUT, PASSES, SHAPES, calling, package, statuses


@pytest.mark.real
def test_older_releases_run_on_wheels(inbox, index, toolchain_cache):
    inbox.toy.cli.env["TVMBISECT_CACHE_DIR"] = str(toolchain_cache)
    inbox.toy.configure({"index": index.url, "releases": "toy"})
    bodies = {"old": SHAPES, "new": PASSES, "always": LAYOUT}

    def release(number, day):
        inbox.commit(f"v{number}", **bodies)
        index.wheel("toy", number, day, package("", bodies))

    release("1.0", 1)
    bodies["old"] = PASSES
    fix = inbox.commit(**bodies)
    release("2.0", 2)
    bodies["new"] = SHAPES
    culprit, tip = inbox.commit(**bodies), inbox.commit()
    for name in bodies:
        inbox.add(name, calling(name))
    expected = {
        "old": ("fixed", fix),
        "new": ("regressed", culprit),
        "always": ("still_fails", None),
    }
    answers = inbox.answers("--state=state")
    assert statuses(answers) == expected
    assert [one["revision"] for one in answers["always"]["outcomes"]] == ["1.0", "2.0", tip]

    release("3.0", 3)
    tip = inbox.commit()
    answers = inbox.answers("--state=state")
    assert statuses(answers) == expected
    assert [one["revision"] for one in answers["old"]["outcomes"]] == ["1.0", "2.0", "3.0", tip]
