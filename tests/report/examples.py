"""Results to render. The commits and their titles are made up."""

import hashlib

from hypothesis import strategies as st

from tvmbisect.history.model import Change
from tvmbisect.results.result import (
    Blocker,
    Confirmation,
    Cure,
    Probe,
    Result,
    Results,
    Stage,
    Submodule,
)
from tvmbisect.results.suite import Suite, SuiteRevision, SuiteTest

TOKEN = "ghp_" + "a1B2" * 9
ERROR = "TVMError: Check failed: oshape_sum == data_shape_sum (172380 vs. 173056)"
AWKWARD = (
    "```\n</details></pre><script>document.title='owned'</script><img src=x> @test-user #12 | "
    f"[a](https://example.org) <!-- \x1b[31mred\x1b[0m\x00\n::error::boo\n##[group]x {TOKEN}"
)
CULPRIT_AT = 871
_ORDER = (0, 1400, 700, 1050, 1120, 875, 787, 831, 853, 864, 869, 872, 870, 871)

_FRAGMENTS = [
    *"`|\\*_~$#@<>[]()!&:-+=1. \n\r\t\x00\x1b\u2028\u202e\u200bxé",
    *("```", "~~~", "    ", "\n\n", "---", "1. ", "<b>", "</details>", "<!--", "&lt;", "@name"),
    *("#12", "GH-3", "::error::", "##[", "\x1b[31m", "https://a.org", "www.a.org", TOKEN),
]
awkward_text = st.lists(st.sampled_from(_FRAGMENTS), max_size=10).map("".join)


def commit(position):
    return hashlib.sha1(str(position).encode()).hexdigest()


def probe(position, verdict, **fields):
    usual = {
        "title": f"[Relay] Change number {position}",
        "summary": {"bug": ERROR, "unbuildable": "error: no member named 'Optional'"}.get(
            verdict, ""
        ),
        "build_seconds": 40 + position % 170,
        "test_seconds": 4.2,
        "log": f"logs/{position}.log",
    }
    return Probe(commit=commit(position), position=position, verdict=verdict, **usual | fields)


def found(**fields):
    """A break in a range of 1,400 commits, with the last probes crowding the culprit."""
    verdicts = {at: "bug" if at >= CULPRIT_AT else "good" for at in _ORDER} | {1050: "unbuildable"}
    usual = {
        "case": "yolo_vta",
        "status": "found",
        "culprit": commit(CULPRIT_AT),
        "parent": commit(CULPRIT_AT - 1),
        "candidates": [commit(CULPRIT_AT)],
        "confidence": 0.999,
        "probes": [probe(at, verdict) for at, verdict in verdicts.items()],
        "change": Change(
            commit(CULPRIT_AT),
            "[Relay] Check the element count in reshape (#101)",
            "Test Author",
            "2020-11-05",
            f"https://github.com/example/tvm/commit/{commit(CULPRIT_AT)}",
            "https://github.com/example/tvm/pull/101",
            ("src/relay/op/tensor/transform.cc", "tests/python/relay/test_op_level3.py"),
        ),
        "error": f"Traceback (most recent call last):\n  File 'yolo_vta.py', line 9\n{ERROR}",
        "confirmation": Confirmation(faithful=True, revert="cures"),
        "repo": "https://github.com/example/tvm",
        "good": commit(0),
        "bad": commit(1400),
        "span": 1400,
        "issue": "example/tvm#7",
        "environment": {"backend": "local", "python": "3.7"},
        "command": "tvmbisect run cases/yolo_vta.yaml",
    }
    return Result(**usual | fields)


def slowdown():
    probes = [
        probe(at, "bug" if slow else "good", summary="", runs=3, values=values)
        for at in _ORDER
        for slow in [at >= CULPRIT_AT]
        for values in [[(31 if slow else 12) + (at + run * 5) % 7 / 2 for run in range(3)]]
    ]
    return found(case="slow_conv", probes=probes, threshold=21.5, error="")


def ambiguous(**fields):
    verdicts = {0: "good", 100: "bug", 50: "unbuildable", 39: "good", 61: "bug", 40: "unbuildable"}
    usual = {
        "case": "hidden",
        "status": "ambiguous",
        "reason": "A stretch that does not build hides the culprit.",
        "candidates": [commit(at) for at in range(40, 62)],
        "probes": [probe(at, v) for at, v in (verdicts | {60: "other"}).items()],
        "blockers": [
            Blocker(verdict="unbuildable", summary="no LLVM", first=commit(40), last=commit(50))
        ],
        "good": commit(0),
        "bad": commit(100),
        "span": 100,
    }
    return Result(**usual | fields)


def filled_with(text, status="found"):
    """A result with `text` in every field that comes from outside."""
    run = probe(1, "bug", title=text, purpose=text, summary=text, patches=[text], log=text)
    return Result(
        case=text,
        status=status,
        culprit=run.commit if status == "found" else None,
        parent=text,
        candidates=[text, run.commit],
        submodule=Submodule(path=text, culprit=text, title=text),
        probes=[run],
        checks=[run.model_copy(update={"commit": text})],
        reason=text,
        notes=[text, text],
        change=Change(run.commit, text, text, text, text, text, (text,)),
        error=text,
        blockers=[Blocker(verdict="other", summary=text, first=text, last=run.commit)],
        cure=Cure(outcome="cures", commits=[text, run.commit], patch=text),
        stages=[Stage(first=text, last=text, verdict="other", summary=text)] * 3,
        still_fails=text,
        repo=text,
        good=text,
        bad=text,
        span=1,
        issue=text,
        environment={text: text},
        command=text,
    )


def suite(culprits=2, each=2, passing=3, text=None, **fields):
    """A suite over 1,400 commits. Every third culprit is a fix, and three tests blame nobody.

    `text` goes into every id, title and message.
    """
    places = [1400 * (n + 1) // (culprits + 1) for n in range(culprits)]
    run = sorted({0, 1400, *(at + step for at in places for step in (-9, -1, 0, 4))})
    tests, rows, results = [], [], []

    def add(status, name, outcome_at, summary=""):
        summary = summary and (text or summary)
        tests.append(SuiteTest(id=name + (text or ""), status=status, summary=summary))
        rows.append("".join(map(outcome_at, run)))
        return tests[-1].id

    for number, at in enumerate(places):
        kind, status, cells = (
            ("fix", "fixed", "F.") if number % 3 == 2 else ("break", "broken", ".F")
        )
        names = [
            add(
                status,
                f"tests/relax/test_op_{number}_{n // 50}.py::test_case[{n}]",
                lambda here, at=at, cells=cells: cells[here >= at],
                f"AssertionError: shapes differ in case {n % 2}",
            )
            for n in range(each)
        ]
        change = Change(commit(at), text or f"[Relax] Change number {at}", text or "Test Author")
        culprit = {"culprit": commit(at), "parent": commit(at - 1), "change": change}
        results.append(found(case="ops", kind=kind, tests=names, **culprit))
    ends = (0, 1400)
    add("fails", "tests/test_old.py::test_never", lambda at: " F"[at in ends], "KeyError: 'int4'")
    add("flaky", "tests/test_rpc.py::TestRpc::test_race", lambda at: " ~"[at in ends], "Timeout")
    add("not_run", "tests/test_gpu.py::test_cuda", lambda at: " s"[at in ends], "needs a GPU")
    for n in range(passing):
        add("passes", f"tests/test_ok_{n // 50}.py::test_ok[{n}]", lambda at: " ."[at in ends])
    revisions = [
        SuiteRevision(commit=commit(at), title=text or f"Change {at}", outcomes="".join(column))
        for at, column in zip(run, zip(*rows, strict=True), strict=True)
    ]
    usual = {"good": commit(0), "bad": commit(1400), "tests": tests, "revisions": revisions}
    usual["last_passing"] = commit(places[0] - 1 if places else 1400)
    return Results(results=results[::-1], suites=[Suite(case="ops", **usual | fields)])
