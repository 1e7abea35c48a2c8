"""Builds and runs one revision of each era of TVM, to see which work on this machine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tvmbisect.errors import EXPECTED, BadInput, ExitCode, as_error, parsed
from tvmbisect.events import Listener
from tvmbisect.oracle.calibration import uncalibrated
from tvmbisect.spec.case import Case
from tvmbisect.spec.config import Config, Era
from tvmbisect.spec.load import load_config, nearest_config
from tvmbisect.spec.values import check_revision
from tvmbisect.workflows.batch import Batch, start_batch
from tvmbisect.workflows.case import open_case

_PAUSES = (ExitCode.BUDGET_SPENT, ExitCode.INTERRUPTED)


@dataclass(frozen=True)
class EraResult:
    era: str
    at: str
    outcome: str
    exit_code: ExitCode
    detail: str = ""
    commit: str = ""
    features: list[str] = field(default_factory=list)
    profile: str = ""
    machine: str = ""
    build_seconds: float = 0
    repairs: list[str] = field(default_factory=list)


def config_for(keywords: Mapping[str, Any]) -> Config:
    return load_config(keywords.get("config") or nearest_config(Path.cwd()))


def chosen_eras(config: Config, revisions: Sequence[str]) -> list[Era]:
    """Return the eras to test. A revision that the config lists keeps its era's features."""
    known = {era.at: era for era in config.selftest.eras}
    if not (revisions or known):
        raise BadInput("the config lists no eras under selftest", "Add some, or pass --at REV.")
    texts = [parsed("--at", check_revision, text) for text in revisions]
    return [known.get(at) or Era(name=at, at=at) for at in texts] or config.selftest.eras


def try_eras(
    revisions: Sequence[str], keywords: Mapping[str, Any], out: Path, on_event: Listener
) -> list[EraResult]:
    """Test each era. Stored builds are reused, but every run is made afresh."""
    config = config_for(keywords)
    eras, extra = chosen_eras(config, revisions), keywords.get("features") or []
    usual = next((one.default_features for one in config.layers() if one.default_features), [])
    keys = {**keywords, "features": None, "fresh": True}
    trials: list[EraResult] = []
    with start_batch(("selftest", revisions, extra), [], keys, out, on_event) as batch:
        for era in eras:
            own = usual if era.features is None and extra else era.features
            features = list(dict.fromkeys([*(own or []), *extra])) or own
            try:
                trials.append(_try(batch, era, features, config.selftest.run))
            except EXPECTED as caught:
                error = batch.note(as_error(caught))
                detail = f"{error.cause}. {error.remedy}"
                trials.append(EraResult(era.name, era.at, "not tried", error.exit_code, detail))
                if error.exit_code in _PAUSES:
                    break
    return batch.redacted(trials)


def _try(batch: Batch, era: Era, features: list[str] | None, command: str) -> EraResult:
    env = {"FEATURES": " ".join(features or [])}
    case = Case(bad=era.at, run=command, features=features, env=env)
    spec = batch.load(case)
    spec = replace(spec, path=Path("selftest"), places=spec.places | {"bad": era.name})
    opened = open_case(spec, batch.session)
    start, recorder = uncalibrated(opened.runner, None, opened.bad), opened.recorder()
    recorder.judging(start).ask([start.bad_end])
    probe, plan = recorder.probes[start.bad_end], opened.runner.plan(start.bad_end)
    seen = opened.runner.known(start.bad_end)[-1]
    code = ExitCode.NO_SINGLE_ANSWER
    if not seen.run.built:
        outcome, detail = "does not build", probe.summary
    elif seen.smoke_failure:
        outcome, detail = "fails its smoke test", seen.smoke_failure
    elif not seen.run.exited_cleanly:
        outcome, detail = "fails", probe.summary
    else:
        outcome, detail, code = "works", probe.fallback, ExitCode.FOUND
    return EraResult(
        era.name,
        era.at,
        outcome,
        code,
        detail,
        opened.bad,
        features or [],
        probe.profile,
        plan.machine if plan else "",
        probe.build_seconds,
        probe.repairs,
    )
