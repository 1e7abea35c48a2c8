import tracemalloc
from io import BytesIO

import numpy as np
import pytest

from tvmbisect.probe.model import Observation
from tvmbisect.probe.observations import Observations
from tvmbisect.store.cache import Cache
from tvmbisect.verdict.comparison import Comparison
from tvmbisect.verdict.model import Run


def saved(*array, **arrays):
    (np.savez if arrays else np.save)(file := BytesIO(), *array, **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    ("reference", "written", "tolerances", "verdict"),
    [
        (b"[ 1.0 -2.5]", b"[1.000001 -2.5]", {}, "good"),
        (b"1.0", b"1.1", {}, "bug"),
        (b"1.0", b"1.1", {"atol": 0.2}, "good"),
        (b"1000000", b"1000001", {}, "bug"),
        (b"1000000", b"1000001", {"rtol": 0.01}, "good"),
        (b"1.0", b"nan", {}, "bug"),
        (b"cat 0.9", b"dog 0.9", {}, "bug"),
        (b"1.0 2.0", b"1.0", {}, "bug"),
        (b"\xff\x01", b"\xff\x02", {}, "bug"),
        (np.int32(9).tobytes(), np.int32(12).tobytes(), {}, "bug"),
        (b"\t", b" ", {}, "bug"),
        (b"1\x00\t", b"1\x00 ", {}, "bug"),
        (b"1 2 3\n4 5 6\n", b"1 2\n3 4\n5 6\n", {}, "bug"),
        (b"[1. 2.\n 3.]", b"[1. 2. 3.]", {}, "good"),
        (b"9007199254740993", b"9007199254740992", {"atol": 0, "rtol": 0}, "bug"),
        (saved([2**53 + 1]), saved([2**53]), {"atol": 0}, "bug"),
        (saved([1.0]) + saved([2.0]), saved([1.0]) + saved([3.0]), {}, "bug"),
        (saved([1.0]) + saved([2.0]), saved([1.0]) + saved([2.000001]), {}, "good"),
        (b"1.0", b"", {}, "other"),
        (saved([1.0, np.nan]), saved([1.000001, np.nan]), {}, "good"),
        (saved([10**7]), saved([10**7 + 1]), {}, "bug"),
        (saved(np.uint8([1])), saved(np.uint8([0])), {"atol": 1}, "good"),
        (saved([1.0, 1.0]), saved([1.0]), {}, "bug"),
        (saved(np.float32([1])), saved(np.float16([1])), {}, "bug"),
        (saved(a=[1.0], b=[2.0]), saved(b=[2.0], a=[1.0]), {}, "good"),
        (saved(a=[1.0], b=[2.0]), saved(a=[1.0], b=[3.0]), {}, "bug"),
        (saved(a=[1.0], b=[2.0]), saved(a=[1.0]), {}, "bug"),
    ],
    ids=lambda value: f"{len(value)} bytes" if isinstance(value, bytes) else None,
)
def test_what_counts_as_a_difference(reference, written, tolerances, verdict):
    assert Comparison("out", reference=reference, **tolerances).judge(written).verdict == verdict


def test_large_arrays_are_compared_without_wider_copies_of_them():
    values = np.ones((2000, 4000), np.float32)
    reference = saved(values)
    values[1500, 7], values[1999, 3999] = 2, 3
    written = saved(np.asfortranarray(values))
    tracemalloc.start()
    summary = Comparison("out", reference=reference).judge(written).summary
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert summary.endswith("2 of 8000000 values, such as 2.0 instead of 1.0")
    assert peak < 3 * len(reference)


def test_runs_that_write_the_same_file_share_one_copy_of_it(tmp_path):
    def held(observations):
        return {id(one.run.written) for plan in "ab" for one in observations.under(plan)}

    made = Observations(Cache(tmp_path), "repro")
    for plan, value in zip("aabb", [1, 1, 1, 2], strict=True):
        made.add("commit", plan, Observation(Run("", written=saved([value]))), replaces=False)
    recalled = Observations(Cache(tmp_path), "repro")
    assert len(held(made)) == len(held(recalled)) == 2
    assert [one.run.written for one in recalled.under("b")] == [saved([1]), saved([2])]
