"""Tells a run that says nothing about the report's bug from one that fails or passes."""

import re
from dataclasses import dataclass

from tvmbisect.draft.reading import ReportContents
from tvmbisect.oracle.setup_errors import is_at_import, setup_error_in
from tvmbisect.probe.model import Observation
from tvmbisect.triaging import claims
from tvmbisect.verdict.build_log import missing_modules
from tvmbisect.verdict.failure import TIMEOUT, Failure
from tvmbisect.verdict.judge import Judge
from tvmbisect.verdict.parse import last_traceback
from tvmbisect.verdict.printed import mismatch_in

_GPU = r"(?:cuda|rocm|metal|vulkan|opencl|gpu)"
_HAS_NO_GPU = re.compile(
    rf"{_GPU} runtime is not linked|Device API {_GPU} is not enabled|libcuda\.so"
    r"|CUDA driver version is insufficient|no CUDA-capable device|no NVIDIA driver"
    rf"|not compiled with CUDA|(?:target\.build|runtime)\.{_GPU}\b.* not enabled|Cannot find cuda",
    re.IGNORECASE,
)
_OPENS_GPU = re.compile(rf"\.{_GPU}\(|device\s*[(=]\s*['\"]{_GPU}")
_NO_NETWORK = re.compile(
    r"name resolution|Could not resolve host|Name or service not known|Network is unreachable"
)
_NO_SUCH_FILE = re.compile(r"FileNotFoundError|NO_SUCHFILE|No such file or directory")
_NEEDS_A_PERSON = re.compile(r"the following arguments are required|EOF when reading a line")
_NO_REFERENCE = "No reference from ONNX Runtime"


@dataclass(frozen=True)
class Obstacle:
    reason: str
    is_everywhere: bool = True
    """False if the script may well run at other revisions."""


def obstacle_in(
    observation: Observation, judge: Judge, script: str, contents: ReportContents
) -> Obstacle | None:
    """Say what kept a script from its bug."""
    run, failure = observation.run, judge.failure(observation.run)
    is_quoted = failure is not None and claims.is_quoted(contents, failure, run.output)
    if run.trouble:
        return Obstacle(f"It ran into a limit of the machine: {run.trouble}.", False)
    if judge.match and judge(run).verdict == "bug":
        return None
    if failure and (obstacle := _in_failure(failure, run.output, judge, script, is_quoted)):
        return obstacle
    if run.missing_api:
        why = f"{failure.summary}. {run.missing_api}" if failure else run.missing_api
        return Obstacle(why, False)
    if setup_error_in(run, judge):
        return Obstacle(f"It stops before it reaches TVM: {judge(run).summary}", False)
    if is_at_import(failure) and not is_quoted:
        return Obstacle(f"It stops at an import: {judge(run).summary}", False)
    if not (observation.loaded or run.timed_out):
        return Obstacle("It does not load TVM.")
    if not failure:
        printed = None if judge.reads_printed_results else mismatch_in(run.output)
        said = printed and f"Its own checks pass, but in what it prints, {printed.message}."
        return Obstacle(said, False) if said else None
    if _is_outside_tvm(failure) and not is_quoted:
        return Obstacle(f"It fails outside TVM: {failure.summary}", False)
    if claims.is_wished_for(contents, failure) and not is_quoted:
        return Obstacle(f"TVM raises an error, which may be the fix: {failure.summary}", False)
    return None


def _is_outside_tvm(failure: Failure) -> bool:
    is_exception = bool(failure.stack) and not failure.kind.startswith(("SIG", TIMEOUT))
    is_tvms = failure.files or failure.kind in ("InternalError", "TVMError")
    return is_exception and not (is_tvms or claims.is_wrong_result(failure))


def _in_failure(
    failure: Failure, output: str, judge: Judge, script: str, is_quoted: bool
) -> Obstacle | None:
    error, summary = f"{failure.kind}: {failure.message}", failure.summary
    if _HAS_NO_GPU.search(error) or (_OPENS_GPU.search(script) and not is_quoted):
        return Obstacle(f"It needs a GPU, and has none here: {summary}")
    if _NO_NETWORK.search(error):
        return Obstacle(f"It needs the network, which a report's script does not get: {summary}")
    if _NO_REFERENCE in error:
        return Obstacle(failure.message)
    if _NEEDS_A_PERSON.search(error):
        return Obstacle(f"It needs arguments or input: {summary}")
    if is_quoted and failure.files:  # TVM itself may lack a package or a file
        return None
    # A frontend catches the error of its own import, and raises another.
    is_import = failure.kind in ("ImportError", "ModuleNotFoundError")
    modules = missing_modules(output if is_import else last_traceback(output))
    if modules := [name for name in modules if name not in judge.reader.packages]:
        return Obstacle(f"It needs {modules[-1]}, which is not in the config's triage.pip.")
    if _NO_SUCH_FILE.search(error):
        return Obstacle(f"It needs a file that the report does not have: {summary}")
    return None
