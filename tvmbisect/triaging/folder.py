"""The files that triage keeps for each report, and the state with which a later pass goes on."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from tvmbisect.errors import BadInput
from tvmbisect.results.triage import ReportStatus, TriagedReport
from tvmbisect.triaging.duplicates import Signature
from tvmbisect.util.files import as_filename, empty_folder, remove, share_file, write_text

FORMAT = 1
SUMMARY, PAGE = "triage.json", "index.html"
_REPORTS, _ATTACHMENTS = "reports", "attachments"


class ReportState(BaseModel):
    format: int = FORMAT
    inputs: str
    """A digest of the report, its files and the settings. If it changes, all is done again."""
    at: str
    """The newest revision when the report was last run."""
    time: float
    result: TriagedReport
    fingerprints: dict[str, str] = {}
    """A digest of what the script did at each revision."""
    signature: Signature | None = None
    posted: ReportStatus | None = None
    """The status that our last comment on the issue gives."""


class _Versioned(BaseModel):
    format: int


@dataclass(frozen=True)
class ReportFolder:
    root: Path
    report: str

    @property
    def name(self) -> str:
        """The folder's path as the page links to it."""
        return f"{_REPORTS}/{as_filename(self.report)}"

    @property
    def path(self) -> Path:
        return self.root / self.name

    @property
    def attachments(self) -> Path:
        """A folder of their own, so that none can pass for our case, config or page."""
        return self.root / _ATTACHMENTS / self.path.name

    @property
    def case(self) -> Path:
        return self.path / "case.yaml"

    def load(self) -> ReportState | None:
        """Return the stored state. If it is missing or damaged, the report is only run again."""
        file = self.path / "state.json"
        try:
            if _Versioned.model_validate_json(text := file.read_bytes()).format > FORMAT:
                raise BadInput(f"{file} was written by a newer tvmbisect", "Upgrade tvmbisect.")
            return ReportState.model_validate_json(text)
        except (FileNotFoundError, ValidationError):
            return None

    def save(self, state: ReportState) -> None:
        write_text(self.path / "state.json", state.model_dump_json(indent=2) + "\n")

    def clear(self) -> None:
        empty_folder(self.path)
        remove(self.attachments)

    def copy_to(self, root: Path) -> None:
        copy = ReportFolder(root, self.report)
        for ours, theirs in ((self.path, copy.path), (self.attachments, copy.attachments)):
            remove(theirs)
            if ours.exists():
                shutil.copytree(ours, theirs, copy_function=_share)


def claim(root: Path, flag: str) -> None:
    """Refuse a folder in which triage would replace files that it did not write."""
    # `--json > triage.json` makes such a file too, and we put only folders in reports/.
    has_summary = (root / SUMMARY).is_file() and (root / SUMMARY).stat().st_size
    if has_summary and not any(map(Path.is_file, (root / _REPORTS).glob("[!.]*"))):
        return
    for name in (_REPORTS, _ATTACHMENTS, PAGE):
        if (root / name).exists():
            raise BadInput(f"{flag} {root} already has {name}", f"Pass another {flag}.")
    write_text(root / SUMMARY, '{"format": 1, "reports": []}\n')


def _share(source: str, copy: str) -> None:
    share_file(Path(source), Path(copy))
