"""Defines a case: where to look for one bug, and how to tell that the bug is there."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from tvmbisect.spec.values import (
    FORMAT,
    CMakeOptions,
    CondaSpec,
    Duration,
    ExistingPath,
    Filled,
    Format,
    InnerPath,
    Issue,
    Lowered,
    Many,
    Name,
    Patches,
    PipRequirement,
    Repo,
    Revision,
    StrictModel,
    Text,
    Variables,
    shaped,
)
from tvmbisect.util.redact import secrets_in

Profile = Literal["fast", "faithful"]
_TEST_OR_FOLDER = r"[^:]+\.py(::.+)?|([^:]+/)?[^:/.]+|[^:]+/|\."


def split_test_id(given: str | Path) -> tuple[Path, str]:
    """Split `test_x.py::test_y` into its file and its test. Any other path has an empty test."""
    file, separator, test = str(given).partition(".py::")
    return Path(f"{file}.py" if separator else file), test


def _one_number_pattern(pattern: str) -> str:
    try:
        groups = re.compile(pattern).groups
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"bad regex: {error}; write it as 'time: (\\d+)'") from error
    if groups != 1:
        raise ValueError(
            f"the regex has {groups} groups; put one around the number: 'time: (\\d+)'"
        )
    return pattern


def _tests_of_tree(given: Any) -> Any:
    """Check the names under `test`. A list of one becomes that name, and so shares its runs."""
    names = given if isinstance(given, list) else [given]
    for name in names:
        if not (isinstance(name, str) and re.fullmatch(_TEST_OR_FOLDER, name)):
            example = "test_x.py, test_x.py::test_y or a folder such as tests/python"
            raise ValueError(f"{name!r} is not valid here; write it as {example}")
    names = list(dict.fromkeys(names))
    return names if len(names) > 1 else next(iter(names), None)


Address = Annotated[str, shaped(r"https?://[^\s/]+/\S*[^\s/]", "https://HOST/FILE")]


class Download(StrictModel):
    url: Address
    mirrors: Many[Address] = []
    """Other addresses of the same file, tried in turn."""
    sha256: Annotated[str, Lowered, shaped(r"[0-9a-f]{64}", "64 hex digits")] | None = None
    """The file's checksum. Without it, only an empty file or a stray HTML page is refused."""
    name: InnerPath | None = None
    """The file's name in the repro's folder. Omitted: the last part of the URL."""

    @property
    def filename(self) -> str:
        return self.name or self.url.partition("?")[0].rpartition("/")[2]

    @model_serializer(mode="wrap")
    def _without_empty_mirrors(self, dump: SerializerFunctionWrapHandler) -> dict[str, object]:
        """Omit an empty list of mirrors, so that keys made from older dumps still match."""
        return {key: value for key, value in dump(self).items() if value != []}


class Case(StrictModel):
    """One bug: its repro, and the revisions with and without it."""

    format: Format = FORMAT
    """The version of this file's format."""
    bad: Revision
    """A revision with the bug: hash, tag, branch, version, date or commit URL."""
    good: Revision | None = None
    """A revision without the bug. If it is older than `bad`, find the break; if newer, the fix."""
    fixed: Revision | None = None
    """A later revision without the bug. The fix between `bad` and this is also searched for."""
    repo: Repo | None = None
    """A git URL or path, `pypi:NAME` or `pypi-source:NAME`, to use instead of the config's repo."""
    issue: str | None = None
    """The bug's report, as `OWNER/REPO#N` or a URL. Reports link to it; nothing is posted there."""
    post_to: Issue | None = None
    """The GitHub issue on which `watch --post` and `post` comment."""

    script: ExistingPath | None = None
    """The repro: Python, shell or C++, or a folder or file of tests. A file may end in `::y`."""
    select: Filled | None = None
    """The one test of `script` to run, as pytest names it after the `::`."""
    run: Filled | None = None
    """The repro: a shell command."""
    test: Annotated[str | list[str] | None, BeforeValidator(_tests_of_tree)] = None
    """The repro: a file, folder or pytest id in the repository, or a list of them."""
    args: Annotated[
        list[Text],
        BeforeValidator(
            lambda v: shlex.split(v) if isinstance(v, str) else v,
            json_schema_input_type=list[Text] | Text,
        ),
    ] = []
    """Arguments for the repro."""
    env: Variables = {}
    """Environment variables for the repro. `$SRC` and `$BUILD` are expanded."""
    files: Many[ExistingPath] = []
    """Files and folders to copy beside the repro."""
    downloads: Many[Download] = []
    """Files to fetch once and place beside the repro."""
    without_downloads: Filled | None = None
    """Another case for the same bug, to suggest when a download fails."""

    match: Many[Filled] = []
    """Literal text that marks the bug, whatever the exit code. Omitted: learned at `bad`."""
    metric: Annotated[str, AfterValidator(_one_number_pattern)] | None = None
    """For a slowdown: a regex whose one group is the number to compare."""
    compare: InnerPath | None = None
    """For a wrong result: a file that the repro writes, which must equal the good revision's."""
    rtol: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """For `compare`: the relative tolerance. Omitted: 1e-5, and none for integers."""
    atol: float | None = Field(default=None, ge=0, allow_inf_nan=False)
    """For `compare`: the absolute tolerance. Omitted: 1e-5, and none for integers."""
    expect: Annotated[Literal["failure", "build_failure", "kill"], Lowered] = "failure"
    """The kind of failure that is the bug: the repro's, the build's, or a kill, as for memory."""
    timeout: Duration = 600
    """How long one run of the repro may take."""
    tries: int = Field(default=40, ge=1)
    """How many times to run a `bad` revision that passes, in case the bug is flaky."""
    port: bool = True
    """Whether the repro is ported to a revision at which it stops on a known change to the API."""
    network: bool = False
    """Whether the repro may reach the network in Docker."""
    untrusted: bool = False
    """Whether the repro is a stranger's: it needs Docker, and only wheels are installed."""
    gpu: bool = False
    """Whether the repro needs an NVIDIA GPU."""

    features: Many[Annotated[Name, Lowered]] | None = None
    """The features to build in, such as `llvm`, `cuda`, `vta_fsim`. Omitted: the recipe's."""
    python: Annotated[Text, shaped(r"3\.\d+(\.\d+)?", "3.12")] | None = None
    """The Python version. Omitted: the recipe's."""
    pip: Many[PipRequirement] = []
    """Python packages for the repro, resolved once per Python version."""
    packages: Many[CondaSpec] = []
    """conda-forge packages, added to the recipe's."""
    cmake: CMakeOptions = {}
    """cmake options, added to the recipe's."""
    patches: Patches = []
    """Diffs or cherry-picks that make a range of broken commits testable."""
    profile: Annotated[Profile, Lowered] | None = None
    """The build profile to force. Omitted: `fast`, if both ends behave as expected under it."""

    @property
    def tests(self) -> list[str]:
        """The names under `test`, as a list."""
        return [self.test] if isinstance(self.test, str) else self.test or []

    @property
    def needs_good_end(self) -> bool:
        """Whether runs are judged by comparison with the good revision's output."""
        return bool(self.metric or self.compare)

    @property
    def learns_bug(self) -> bool:
        """Whether the bug is whatever failure the repro has at the bad revision."""
        return not (self.match or self.needs_good_end or self.expect == "build_failure")

    @property
    def secrets(self) -> set[str]:
        """The values in `env`, `run` and `args` whose names say that they are secret."""
        return secrets_in(self.env, [self.run or "", shlex.join(self.args)])

    @model_validator(mode="before")
    @classmethod
    def _split_test_from_script(cls, data: Any) -> Any:
        if not isinstance(data, dict) or "::" not in str(data.get("script")):
            return data
        script, test = split_test_id(data["script"])
        return data | {"script": script, "select": test} if test else data

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        repros = [key for key in ("script", "run", "test") if getattr(self, key)]
        if len(repros) > 1:
            raise ValueError(f"{' and '.join(repros)} are both given; keep one")
        if not repros and self.expect != "build_failure":
            raise ValueError("there is no repro; give script, run or test")
        if self.metric and (self.match or self.expect == "build_failure"):
            raise ValueError("metric alone decides a slowdown; remove match and expect")
        if self.metric and not (self.good or self.fixed):
            raise ValueError("metric needs a good revision to learn its threshold; give good too")
        if self.compare and (self.match or self.metric or self.expect == "build_failure"):
            raise ValueError(
                "compare alone decides a wrong result; remove match, metric and expect"
            )
        if self.compare and not (self.good or self.fixed):
            raise ValueError("compare takes its reference from the good revision; give good too")
        if (self.rtol, self.atol) != (None, None) and not self.compare:
            raise ValueError("rtol and atol are the tolerances of compare; give compare too")
        if self.select and not self.script:
            raise ValueError("select picks a test of script; give script too")
        if self.select and self.script and self.script.is_dir():
            raise ValueError("select picks a test of one file; for a folder, give 'args: -k NAME'")
        return self
