"""Lets a search of `explain` use forked runs, until one is seen to differ from a fresh run."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from tvmbisect.build.plan import BuildRequest
from tvmbisect.explaining.subject import Found, Subject
from tvmbisect.history.model import short
from tvmbisect.oracle.protocol import Answer, Oracle
from tvmbisect.probe.model import Request
from tvmbisect.verdict.model import Judgement, Run, Verdict

Search = Callable[[Subject], Iterator[Found]]


class _ForksDiffer(Exception):
    def __init__(self, request: Request) -> None:
        super().__init__(f"a forked run differs from a fresh one at {short(request.revision)}")


def forking(search: Search, *, confirms_passes: bool = False) -> Search:
    """Wrap a search, so that it starts again with fresh processes if forks mislead it.

    With `confirms_passes`, a fresh run follows each fork in which the bug goes away.
    """

    def search_with_forks(subject: Subject) -> Iterator[Found]:
        # A bug that comes and goes may depend on the address layout, which all forks share.
        if subject.can_fork and subject.rate == 1 and not subject.same_bug.judge.metric:
            forks = _Forks(subject, confirms_passes)
            try:
                yield from search(replace(subject, oracle_for=forks.oracle_for))
                return
            except _ForksDiffer as difference:
                subject.progress.say(f"starting again with fresh processes, since {difference}")
        yield from search(subject)

    return search_with_forks


class _Forks:
    """Decides which of a search's requests are forked, and checks them against fresh runs."""

    def __init__(self, subject: Subject, confirms_passes: bool) -> None:
        self._subject, self._confirms_passes = subject, confirms_passes
        self._unchecked: dict[BuildRequest, tuple[Request, Oracle, Verdict]] = {
            **{side.build_only(): (side, subject.oracle, "good") for side in subject.without_bug},
            **{s.build_only(): (s, subject.oracle_for(j), "bug") for s, j in subject.with_bug},
        }
        """For each build, the request for the whole repro, and the verdict of its fresh runs."""

    def oracle_for(self, judge: Callable[[Run], Judgement]) -> Oracle:
        return _ForkingOracle(self._subject.oracle_for(judge), self)

    def to_run(self, request: Request) -> Request:
        # Another script, such as the replay of a pass, runs too seldom to repay a server.
        script = request.repro and request.repro.script
        if request.series != "explain" or script != self._subject.repro.script:
            return request
        if known := self._unchecked.pop(request.build_only(), None):
            whole, oracle, verdict = known
            if oracle.ask([_forked(whole)])[0].verdict != verdict:
                raise _ForksDiffer(request)
        return _forked(request)

    def check(self, oracle: Oracle, request: Request, answer: Answer) -> None:
        """Compare an answer with its twin of the other kind, if there is or should be one."""
        if request.series != "forked":
            twin, is_due = _forked(request), oracle.knows(_forked(request))
        else:
            twin = replace(request, series="explain")
            is_buggy = request.build_only() == self._subject.nearest.buggy.build_only()
            is_due = self._confirms_passes and is_buggy and answer.verdict == "good"
        if is_due and oracle.ask([twin])[0].verdict != answer.verdict:
            raise _ForksDiffer(request)


class _ForkingOracle:
    def __init__(self, oracle: Oracle, forks: _Forks) -> None:
        self._oracle, self._forks = oracle, forks

    def width(self, like: Request, *, compiling: bool = False) -> int:
        return self._oracle.width(like, compiling=compiling)

    def knows(self, request: Request) -> bool:
        return False

    def ask(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        return self._checked(self._oracle.ask, requests)

    def ask_again(self, requests: Sequence[Request], purpose: str = "") -> list[Answer]:
        return self._checked(self._oracle.ask_again, requests)

    def _checked(
        self, ask: Callable[[Sequence[Request]], list[Answer]], requests: Sequence[Request]
    ) -> list[Answer]:
        answers = ask(chosen := [self._forks.to_run(request) for request in requests])
        for request, answer in zip(chosen, answers, strict=True):
            self._forks.check(self._oracle, request, answer)
        return answers


def _forked(request: Request) -> Request:
    return replace(request, series="forked")
