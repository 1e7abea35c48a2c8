"""The types of value that cases and configs share, with their validation."""

import os
import re
from pathlib import Path, PurePosixPath
from typing import Annotated, Any, Self, TypeVar

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    ValidationInfo,
    WithJsonSchema,
    model_validator,
)

from tvmbisect.spec.text import read_diff
from tvmbisect.util.units import parse_duration, parse_size

FORMAT = 1
T = TypeVar("T")

_LOCAL = re.compile(
    r"(?:(?P<name>[\w.-]+) *@ *)?"
    r"(?P<path>[./~].*?|[\w.-]+/.*?|[^\s:]+\.(?:whl|tar\.gz))"
    r"(?P<extras>\[[\w ,.-]*\])?"
)
_DECLARED_NAME = {
    "pyproject.toml": r"^\[(?:project|tool\.poetry)\]\s*\n(?:(?!\[).*\n)*?name *= *.([\w.-]+)",
    "setup.cfg": r"^\[metadata\]\s*\n(?:(?!\[).*\n)*?name *= *([\w.-]+)",
    "setup.py": r"""\bsetup\((?:[^()]|\([^()]*\))*?\bname *= *["']([\w.-]+)["']""",
}


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_omitted(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return {k: v for k, v in data.items() if v is not None or k not in cls.model_fields}


class _OrOne:
    """Tells editors that a list may be written as its only item."""

    @staticmethod
    def __get_pydantic_json_schema__(schema: Any, handler: GetJsonSchemaHandler) -> Any:
        listed = handler(schema)
        return {"anyOf": [listed, listed["items"]]}


def check_revision(text: str) -> str:
    text = text.strip()
    if text.startswith("-"):
        raise ValueError(f"{text!r} looks like an option; give a hash, tag, branch or date")
    if not text or not text.isprintable():
        raise ValueError(f"{text!r} is not a revision; give a hash, tag, branch or date")
    return text


REPOSITORY_NAME = r"\w[\w.-]*/[\w.-]*\w[\w.-]*"
"""The pattern of `OWNER/REPO` on GitHub."""


def check_issue(text: str) -> str:
    """Normalise an issue's URL or `OWNER/REPO#N` to the latter form."""
    pattern = rf"(?:https?://[^/]+/)?({REPOSITORY_NAME})(?:#|/issues/|/pull/)(\d+)(?:[/#?].*)?"
    if found := re.fullmatch(pattern, text.strip(), re.ASCII):
        return f"{found[1]}#{found[2]}"
    raise ValueError(f"{text!r} is not an issue; write OWNER/REPO#NUMBER")


def locate_repo(text: str, folder: Path) -> str:
    """Make a repository's path absolute. URLs and package names are only checked."""
    if text.startswith("-"):
        raise ValueError(f"{text!r} looks like an option; give a git URL, a path or pypi:NAME")
    if package := re.fullmatch(r"(pypi(?:-source)?):\s*(.*)", text, re.IGNORECASE):
        if not re.fullmatch(r"\w[\w.-]*", package[2]):
            raise ValueError(f"{package[2]!r} is not a package name; write pypi:apache-tvm")
        return f"{package[1].lower()}:{package[2]}"
    if re.match(r"[\w.@+-]+:", text):
        return text
    return str((folder / os.path.expanduser(text)).resolve())  # noqa: PTH111 (raises on ~typo)


def _folder(info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder


def _existing(path: Path, info: ValidationInfo) -> Path:
    located = _folder(info) / os.path.expanduser(path)  # noqa: PTH111 (raises on ~typo)
    if not os.path.exists(located):  # noqa: PTH110 (raises on a name that is too long)
        raise ValueError(f"{located} does not exist; paths are relative to this file")
    return located.resolve() if located.name == ".." else located.parent.resolve() / located.name


def _file(path: Path) -> Path:
    if not path.is_file():
        raise ValueError(f"{path} is not a file; give the path of a file")
    return path


def check_inner_path(text: str) -> str:
    path = PurePosixPath(text)
    if path.is_absolute() or ".." in path.parts:
        raise ValueError(f"{text!r} leaves its folder; use a relative path without '..'")
    return str(path)


def _known_format(number: int) -> int:
    if number != FORMAT:
        raise ValueError(f"this tvmbisect reads format {FORMAT}, not {number}; upgrade it")
    return number


def shaped(pattern: str, example: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} is not valid here; write it as {example}")
        return text

    return AfterValidator(check)


# Editors see YAML's own types, where `0.10` and `true` are not strings.
_ANY_SCALAR = WithJsonSchema({"type": ["string", "number", "boolean"]})

Many = Annotated[list[T], BeforeValidator(lambda v: v if isinstance(v, list) else [v]), _OrOne]
Text = Annotated[str, _ANY_SCALAR]
Filled = Annotated[str, Field(min_length=1), _ANY_SCALAR]
Lowered = BeforeValidator(lambda v: v.lower() if isinstance(v, str) else v)
Format = Annotated[int, AfterValidator(_known_format)]
Revision = Annotated[str, AfterValidator(check_revision), _ANY_SCALAR]
Issue = Annotated[str, AfterValidator(check_issue)]
Repo = Annotated[
    str,
    BeforeValidator(lambda v: str(v) if isinstance(v, Path) else v),
    AfterValidator(lambda text, info: locate_repo(text, _folder(info))),
]
Duration = Annotated[float, BeforeValidator(lambda v: parse_duration(str(v))), _ANY_SCALAR]
Size = Annotated[int, BeforeValidator(lambda v: parse_size(str(v))), _ANY_SCALAR]
ExistingPath = Annotated[Path, AfterValidator(_existing)]
ExistingFile = Annotated[ExistingPath, AfterValidator(_file)]
InnerPath = Annotated[str, AfterValidator(check_inner_path)]
PipRequirement = Annotated[
    str, AfterValidator(lambda text, info: locate_requirement(text, _folder(info)))
]
CondaSpec = Annotated[str, shaped(r"\w[\w.-]*([ =<>!~][\w .*,|=<>!~+-]*)?", "llvmdev=19")]
Name = Annotated[str, shaped(r"\w[\w.+-]*", "letters, digits, dots and dashes")]
Variables = dict[Annotated[str, shaped(r"[A-Za-z_]\w*", "NAME")], Text]
CMakeOptions = dict[Annotated[str, shaped(r"\w[\w.+-]*(:\w+)?", "USE_SORT, without -D")], Text]


class Patch(StrictModel):
    """A change that makes broken commits testable. It is applied wherever it applies cleanly."""

    file: ExistingFile | None = None
    """The file with the patch, as `git diff` writes it."""
    cherry_pick: Revision | None = None
    """A commit whose change is the patch."""
    since: Revision | None = None
    """The first commit to patch. Only it and its descendants get the patch."""
    until: Revision | None = None
    """The first commit not to patch. Neither it nor its descendants get the patch."""
    _diff: bytes = b""

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if (self.file is None) == (self.cherry_pick is None):
            raise ValueError("a patch has one source; give either file or cherry_pick")
        self._diff = read_diff(self.file) if self.file else b""
        return self

    @property
    def diff(self) -> bytes:
        """The content of the patch file. It is read with the case, so that it reaches workers."""
        return self._diff


Patches = Many[
    Annotated[
        Patch,
        BeforeValidator(
            lambda v: {"file": v} if isinstance(v, str) else v, json_schema_input_type=Patch | str
        ),
    ]
]


def locate_requirement(text: str, folder: Path) -> str:
    """Check a pip requirement, and turn a local path into `name @ file:///...`."""
    if local := _LOCAL.fullmatch(text):
        path = (folder / os.path.expanduser(local["path"])).resolve()  # noqa: PTH111
        if not path.exists():
            raise ValueError(f"{path} does not exist; give a project's folder or a wheel")
        return f"{local['name'] or _name_of(path)}{local['extras'] or ''} @ {path.as_uri()}"
    try:
        Requirement(text)
    except InvalidRequirement as error:
        raise ValueError(f"{text!r} is not a requirement; write it as numpy<2") from error
    return text


def _name_of(path: Path) -> str:
    if path.is_file():
        return re.split(r"-\d", path.name)[0]
    for file, pattern in _DECLARED_NAME.items():
        text = (path / file).read_text(errors="replace") if (path / file).is_file() else ""
        if found := re.search(pattern, text, re.MULTILINE):
            return found[1]
    raise ValueError(f"{path} does not declare its package's name; write NAME @ PATH")
