"""What is kept of an output that is too long to keep. The limits are shrunk, except in the last."""

import tracemalloc
from itertools import chain, repeat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tvmbisect.events import Progress
from tvmbisect.sandbox import transcript
from tvmbisect.sandbox.choose import open_sandbox
from tvmbisect.sandbox.model import Job, Mount
from tvmbisect.sandbox.transcript import Transcript
from tvmbisect.spec.config import Docker
from tvmbisect.store.cache import Cache
from tvmbisect.toolchain.model import Toolchain
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.model import Run

TEXT = "$SRC/é is wrong"
SAID = "/slot/src/é is \x1b[1mwrong"
FRAME = '  File "/r.py", line 1, in f\n'
NOISE = [
    "plain\n" * 300,
    "x" * 9000 + "\n",
    "50%\r" * 900 + "\n",
    f"{FRAME}    check('{SAID}')\nError\n" * 40,
    f"{FRAME}    check('{'x' * 12000}{SAID}{'x' * 3000}')\nError\n",
    "____ test ____\n" + f"    check('{SAID}')\n" * 200 + "E   Error\n",
]
PRINTED = [f"{SAID}\n", f"    {SAID}\n", f"{'y' * 5000}{SAID}{'y' * 5000}\n", f"E   {SAID}\n"]


def kept(output, text, size):
    data = output.encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transcript, "KEPT_AT_EACH_END", 20_000)
        patch.setattr(transcript, "_BLOCK", 2000)
        chunks = (data[at : at + size] for at in range(0, len(data), size))
        return Transcript(chunks, None, [text], {"SRC": "/slot/src"}).text()


def matches(output, text):
    return Judge(match=(text,))(Run(output)).verdict == "bug"


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(NOISE), min_size=8, max_size=16),
    st.sampled_from(["", "", *PRINTED]),
    st.integers(0, 16),
    st.integers(7, 5000),
)
def test_a_text_is_found_only_if_it_was_printed_and_not_echoed(noise, printed, place, chunk_size):
    output = "".join([*noise[:place], printed, *noise[place:]])
    assert matches(kept(output, TEXT, chunk_size), TEXT) == bool(printed)


@pytest.mark.parametrize(("filler", "text"), [("x", "the text " * 5), ("ab\n", "the\ntext " * 5)])
def test_a_text_is_found_across_block_boundaries(filler, text):
    for start in range(19_990, 26_100, len(text) - 2):
        output = (filler * start)[:start] + text + (filler * 21_000)[:21_000]
        assert text in kept(output, text, 999)


def test_memory_stays_bounded():
    flood = repeat(b"the text, " * 6000, 1000)
    tracemalloc.start()
    try:
        output = Transcript(chain(flood, [b"end"]), None, ["the text", "never"], {}).text()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert output.endswith("end")
    assert peak < 45_000_000


@pytest.mark.parametrize("backend", ["local", "docker"])
def test_a_sandbox_keeps_what_is_wanted_and_says_when_it_cuts(backend, request, tmp_path):
    flags = request.getfixturevalue("docker_flags") if backend == "docker" else ["--backend"]
    given = dict(flag[2:].replace("-", "_", 1).split("=") for flag in flags[1:])
    sandbox = open_sandbox(backend, Docker(**given), Cache(tmp_path), Progress())

    def run(script):
        mounts = {"WORK": Mount(tmp_path)}
        return sandbox.run(Job(script, Toolchain(), tmp_path, mounts, wanted=("$WORK is",)))

    flooded = run('seq 800000; echo "so $WORK is here"; echo lost; seq 800000')
    assert "\nso $WORK is here\n" in flooded.output
    assert "lost" not in flooded.output
    assert (flooded.searched_for, run("seq 9").searched_for) == (("$WORK is",), None)
