"""Writes a search as a log that `git bisect replay` accepts."""

from tvmbisect.report.wording import headline
from tvmbisect.results.result import BisectMark, Result
from tvmbisect.util.printable import printable


def render(result: Result) -> str:
    old, new = ("good", "bad") if result.kind == "break" else ("broken", "fixed")
    terms: dict[BisectMark, str] = {"old": old, "skip": "skip", "new": new}
    comments = [
        f"tvmbisect: {headline(result)}",
        *(f"{probe.verdict}: [{probe.commit}] {probe.title}" for probe in result.probes),
    ]
    lines = [f"# {' '.join(printable(comment).split())}" for comment in comments]
    lines.append("git bisect start" + f" '--term-old={old}' '--term-new={new}'" * (old != "good"))
    for mark, term in terms.items():
        lines += [f"git bisect {term} {commit}" for commit, m in result.marks.items() if m == mark]
    return "\n".join(lines) + "\n"
