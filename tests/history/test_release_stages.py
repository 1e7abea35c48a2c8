"""On wheels, a result says where each outcome that the search saw begins."""

from itertools import groupby

import pytest

from tests.support.toy import BUG, GOOD, OTHER

CODE = {"g": GOOD, "b": BUG, "o": OTHER, "p": "def work(shape):\n    pass\n"}


@pytest.mark.parametrize(
    ("outcomes", "ends", "culprit"),
    [
        pytest.param("gooopppb", ("0", "7"), None, id="three breaks in a row"),
        pytest.param("goooooggb", ("0", "8"), "8", id="an earlier break that was fixed"),
        pytest.param("gbbbbbgb", ("0", "7"), "7", id="the same bug twice"),
        pytest.param("bggooooog", ("8", "0"), "1", id="another break after the fix"),
    ],
)
def test_each_stage_has_its_first_release(toy, wheels, outcomes, ends, culprit):
    for number, letter in enumerate(outcomes):
        wheels(str(number), number + 1, CODE[letter])
    result = toy.bisect(*ends, repo="pypi:toy").result
    firsts = [str(next(run)) for _, run in groupby(range(len(outcomes)), outcomes.__getitem__)]
    assert result["culprit"] == culprit
    assert [stage["first"] for stage in result["stages"]] == firsts
    assert all(stage["begins_at_first"] for stage in result["stages"][1:])
