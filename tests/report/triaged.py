"""Made-up results of triage."""

from tvmbisect.results.triage import Outcome, Triage, TriagedReport

RELEASES = ("0.25.0", "0.26.0", "0.27.0.post1")
COMMIT = "edc10c00d8" * 4
ERROR = "InternalError: Check failed: (data_layout == NCW) is false: unsupported layout NWC"
PORT = "tvm.nd.array is tvm.runtime.tensor from 0.22"
_VERDICTS = {
    "regressed": ("good", "bug", "bug"),
    "still_fails": ("bug", "bug", "bug"),
    "fixed": ("bug", "good", "good"),
    "not_reproduced": ("good", "good", "good"),
}
_REASONS = {
    "regressed": "It passes at 0.25.0, and fails from 0.26.0 on.",
    "still_fails": "It fails at every release from 0.25.0 to 0.27.0.post1.",
    "fixed": "It fails as reported at 0.25.0, and passes from 0.26.0 on.",
    "not_reproduced": "It passes at every release from 0.25.0 to 0.27.0.post1.",
    "cannot_run": "It needs a GPU.",
    "no_repro": "The report has no script and no model.",
}


def report(number, status, title="", **fields):
    outcomes = [
        Outcome(
            revision=release,
            verdict=verdict,
            summary=ERROR * (verdict == "bug"),
            ports=[PORT] * (release != RELEASES[0]),
            log=f"reports/{number}/logs/{release}.log",
        )
        for release, verdict in zip(RELEASES, _VERDICTS.get(status, ()), strict=False)
    ]
    defaults = {
        "report": f"example/tvm#{number}",
        "url": f"https://github.com/example/tvm/issues/{number}",
        "reason": _REASONS[status],
        "outcomes": outcomes,
        "evidence": f"reports/{number}/index.html",
    }
    if status in ("regressed", "fixed"):
        defaults |= {"culprit": "0.26.0", "culprit_title": "apache-tvm 0.26.0"}
    return TriagedReport(status=status, title=title, **defaults | fields)


def triage(*reports, **fields):
    return Triage(repo="pypi:apache-tvm", at=RELEASES[-1], reports=reports, **fields)


def inbox(start=95):
    """Return ten reports. With the default `start` their numbers pass from two digits to three."""
    legalize = "the pass LegalizeOps, in topi/nn/conv1d_transpose.py"
    commit = {
        "culprit": COMMIT,
        "culprit_title": "[Relax] Free each tensor only once",
        "culprit_url": f"https://github.com/example/tvm/commit/{COMMIT}",
    }
    original = f"example/tvm#{start + 2}"
    rows = [
        ("fixed", "Dilated conv1d_transpose does not compile", {"where": legalize}),
        ("fixed", "Compiling fails after an extra clean-up pass", commit),
        ("still_fails", "conv1d_transpose with NWC layout", {"where": legalize}),
        ("still_fails", "Cannot build a channels-last layer", {"duplicate_of": original}),
        ("regressed", "ONNX Sign differs from ONNX Runtime", {"where": "the ONNX frontend, Sign"}),
        ("still_fails", "maximum loses NaN", {"is_closed": True}),
        ("no_repro", "My model is slow after tuning", {}),
        ("cannot_run", "Wrong numbers on my GPU", {}),
        ("not_reproduced", "conv1d_transpose crashes", {}),
        ("fixed", "Fuzzer finding 77", {"is_closed": True}),
    ]
    return [
        report(start + offset, status, f"[Bug] {title}", **fields)
        for offset, (status, title, fields) in enumerate(rows)
    ]


def many(number):
    return triage(*(one for start in range(18000, 18000 + number, 10) for one in inbox(start)))


def filled_with(text):
    """Return a triage with `text` wherever a stranger's words can be."""
    outcome = Outcome(revision=text, verdict="bug", summary=text, ports=[text], log=text)
    names = ("report", "culprit", "duplicate_of", "reason", "title", "url", "culprit_title")
    fields = dict.fromkeys((*names, "culprit_url", "where", "last_changed_by"), text)
    reports = [
        TriagedReport(status=status, outcomes=[outcome], **fields)
        for status in ("fixed", "regressed", "cannot_run")
    ]
    return Triage(repo=text, at=text, reports=reports, unfinished={text: text})
