"""The event that GitHub sends for a comment, and the folder that triage leaves for an issue."""

import json

from tests.report.triaged import report
from tvmbisect.report.triage import render_evidence, render_page
from tvmbisect.results.triage import Triage

REPOSITORY = "example/tvm"
ISSUE = f"{REPOSITORY}#7"


def write_event(folder, body, login="maintainer", action="created", **issue):
    comment = {"id": 42, "body": body, "author_association": "MEMBER"}
    event = {
        "action": action,
        "comment": comment | {"user": login and {"login": login}},
        "issue": {"number": 7, **issue},
        "repository": {"full_name": REPOSITORY},
    }
    (path := folder / "event.json").write_text(json.dumps(event))
    return str(path)


def write_triage(out, status="regressed", repo="pypi:apache-tvm", at="0.27.0", **fields):
    """Write a stand-in for what `triage --out` writes, and return the report's folder."""
    one = report(7, status, **fields)
    triage = Triage(repo=repo, at=at, reports=[one])
    files = {
        "triage.json": triage.model_dump_json(),
        "index.html": render_page(triage),
        one.evidence: render_evidence(triage, one, None, "reports/7/search/report.html"),
        "reports/7/search/report.html": "the search",
        **{outcome.log: "the log" for outcome in one.outcomes},
    }
    for name, text in files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_text(text)
    return (out / one.evidence).parent
