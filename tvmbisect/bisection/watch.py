"""One pass over a case: test the tip, and bisect if the outcome has changed since the last pass."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from tvmbisect.bisection.case import Prepared
from tvmbisect.bisection.hunt import Hunt
from tvmbisect.bisection.survey import examiner_for, verdict_at
from tvmbisect.errors import BadInput
from tvmbisect.files import as_filename, write_text
from tvmbisect.history.model import short
from tvmbisect.record.folder import RunFolder
from tvmbisect.redact import redact


class State(BaseModel):
    """What `watch` remembers of a case. It is kept apart from the cache, which may be dropped."""

    format: Literal[1] = 1
    repo: str
    revision: str | None = None
    """The newest that was good or had the bug."""
    has_bug: bool = False
    obstacle: str = ""
    """The other failure at the tip, if that has been reported already."""


@dataclass(frozen=True)
class Pass:
    state: State
    """To be saved once the news is out, so that none is lost."""
    has_result: bool = False
    remark: str = ""
    """News that is no search's result."""


def state_path(folder: Path, case: str) -> Path:
    return folder / f"{as_filename(case)}.json"


def save_state(path: Path, state: State) -> None:
    write_text(path, state.model_dump_json(indent=2) + "\n")


def watch(case: Prepared, folder: RunFolder, path: Path, branch: str | None) -> Pass:
    lab = case.lab
    state = load_state(path, redact(lab.spec.repo))
    tip = lab.resolve(branch or lab.history.tip(), "--branch" if branch else "the tip")
    before = state.revision and lab.resolve(state.revision, str(path))
    examiner = examiner_for(case, folder.aside(lab.spec.name))
    known_bad = before if before and state.has_bug else case.bad
    judgement = verdict_at(examiner, tip, case.good or case.fixed, known_bad)
    if judgement.verdict not in ("good", "bug"):
        obstacle = examiner.tally(examiner.target(tip)).obstacle
        remark = f"the tip, {short(tip)}, cannot be tested: {judgement.summary}"
        is_news = obstacle != state.obstacle
        return Pass(
            state.model_copy(update={"obstacle": obstacle}), False, remark if is_news else ""
        )
    now = State(repo=state.repo, revision=tip, has_bug=judgement.verdict == "bug")
    if not before or before == tip or now.has_bug == state.has_bug:
        return Pass(now)
    good, bad = (before, tip) if now.has_bug else (tip, before)
    with case.recording(folder, good, bad) as record:
        Hunt(lab, record).between(good, bad)
    if folder.read().results[-1].status == "bad_endpoints":
        # No news after all: a flaky bug had hidden at one of the tips, or the case was edited.
        record.withdraw()
        has_bug = examiner.judgement(examiner.target(tip)).verdict == "bug"
        return Pass(now.model_copy(update={"has_bug": has_bug}))
    return Pass(now, has_result=True)


def load_state(path: Path, repo: str) -> State:
    if not path.exists():
        return State(repo=repo)
    try:
        state = State.model_validate_json(path.read_bytes())
    except ValidationError as error:
        cause = f"{path} is damaged, or from a newer tvmbisect"
        raise BadInput(cause, "Restore it, or delete it to start from the tip.") from error
    return state if state.repo == repo else State(repo=repo)
