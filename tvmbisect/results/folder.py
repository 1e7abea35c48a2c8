"""Writes and reads a run's folder: its logs, and the journal that holds its results."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tvmbisect.errors import BadInput
from tvmbisect.events import Event
from tvmbisect.history.model import short
from tvmbisect.results import events
from tvmbisect.results.result import Result, Results
from tvmbisect.results.suite import Suite
from tvmbisect.util.files import as_filename, digest, sha256_of, write_bytes, write_text
from tvmbisect.util.journal import Journal, JournalEntry

JOURNAL = "journal.jsonl"
DEFAULT_PARENT = Path("tvmbisect-runs")


class JournalWriter:
    """The listener that writes a run's events to its folder as they happen."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._journal = Journal(folder / JOURNAL)
        self._written: dict[tuple[int | None, str], Any] = {}
        """The last value written for each search's fields, notes and probes."""
        self._logs: dict[str, int] = {}
        self._old_files = {e["cure"]: e["sha256"] for e in self._journal.read() if "cure" in e}
        """The checksums of the files that earlier runs wrote, and this one may replace."""
        self._journal.append({"started": datetime.now().astimezone().isoformat()})

    def __call__(self, event: Event) -> None:
        match event:
            case events.SearchBegan(result) | events.SearchAdvanced(result):
                self._write_result(event.search, result)
            case events.Explained(result, files, withdrawn):
                for path in withdrawn:
                    (self._folder / path).unlink(missing_ok=True)
                for path, content in files.items():
                    write_bytes(self._folder / path, content)
                self._write_result(event.search, result)
            case events.SearchWithdrawn():
                self._journal.append({"withdrawn": event.search})
            case events.Probed():
                self._write_probe(event)
            case events.SuiteAdvanced(suite):
                self._write_suite(suite)
            case events.CaseStopped(problem):
                self._journal.append({"problem": problem.model_dump(mode="json")})

    def write_for_user(self, wanted: str, content: bytes, inputs: Collection[Path]) -> str:
        """Write a file that the user may edit, and return its name: `wanted`, or that numbered.

        It replaces only an earlier run's file that was not edited and is not among the `inputs`.
        """
        checksum, (stem, _, suffix) = sha256(content).hexdigest(), wanted.rpartition(".")
        for number in count(1):
            name = wanted if number == 1 else f"{stem}.{number}.{suffix}"
            path = self._folder / name
            there = sha256_of(path) if path.is_file() else ""
            is_stale = there == self._old_files.get(name) and path.resolve() not in inputs
            if there == checksum or is_stale or not (path.exists() or path.is_symlink()):
                break
        if there != checksum:
            write_bytes(path, content)
            self._journal.append({"cure": name, "sha256": checksum})
        self._old_files.pop(name, None)
        return name

    def _write_result(self, search: int | None, result: Result) -> None:
        fields = result.model_dump(mode="json", exclude={"probes", "checks", "notes"})
        if changed := {key: new for key, new in fields.items() if self._is_new(search, key, new)}:
            self._journal.append({"search": search, "set": changed})
        for note in result.notes:
            if self._is_new(search, f"note {note}", True):
                self._journal.append({"search": search, "note": note})

    def _write_suite(self, suite: Suite) -> None:
        name, fields = suite.case_id or suite.case, suite.model_dump(mode="json")
        if changed := {k: v for k, v in fields.items() if self._is_new(None, f"{name} {k}", v)}:
            self._journal.append({"suite": name, "set": changed})

    def _write_probe(self, event: events.Probed) -> None:
        for path, text in event.logs.items():
            if self._logs.get(path) != hash(text):
                write_text(self._folder / path, text)
                self._logs[path] = hash(text)
        search, probe = event.search, event.probe.model_dump(mode="json")
        if search is not None and self._is_new(search, event.key, probe):
            self._journal.append({"search": search, "identity": event.key, "probe": probe})

    def _is_new(self, search: int | None, name: str, value: Any) -> bool:
        is_new = (search, name) not in self._written or self._written[search, name] != value
        self._written[search, name] = value
        return is_new


@contextmanager
def writing_to(folder: Path) -> Iterator[JournalWriter]:
    """Lock a run's folder against other runs, and yield its journal's writer."""
    with locked(folder, "--out"):
        yield JournalWriter(folder)


@contextmanager
def locked(folder: Path, flag: str) -> Iterator[None]:
    """Create the folder that a flag names, and keep other runs out of it."""
    with ExitStack() as held:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(folder / ".lock", blocking=False))
        except Timeout as error:
            raise BadInput(
                f"another run is writing to {folder}", f"Pass another {flag}."
            ) from error
        except (FileExistsError, NotADirectoryError) as error:
            raise BadInput(f"{flag} {folder} is not a folder", f"Pass another {flag}.") from error
        yield


def read_results(folder: Path) -> Results:
    """Read the results of the latest run in a folder, even if it did not finish."""
    entries = Journal(folder / JOURNAL).read()
    starts = [number for number, entry in enumerate(entries) if "started" in entry]
    if not starts:
        raise BadInput(f"{folder} has no run's journal", "Give the folder that a run wrote.")
    entries = entries[starts[-1] :]
    withdrawn = {entry["withdrawn"] for entry in entries if "withdrawn" in entry}
    searches = sorted({entry["search"] for entry in entries if "search" in entry} - withdrawn)
    results = [_fold([e for e in entries if e.get("search") == number]) for number in searches]
    problems = [entry["problem"] for entry in entries if "problem" in entry]
    suites: dict[str, dict[str, Any]] = {}
    for entry in entries:
        if "suite" in entry:
            suites.setdefault(entry["suite"], {}).update(entry["set"])
    whole = [fields for fields in suites.values() if {"case", "bad"} <= fields.keys()]
    return Results(results=results, errors=problems, suites=whole)


def stem_for(result: Result) -> str:
    """Name a result's own files. A suite may have many results of one kind."""
    which = [short(result.culprit or digest(result.tests[0])[:10])] if result.tests else []
    return as_filename(".".join([result.case, result.kind, *which]))


@contextmanager
def given_or_new(folder: Path | None, name: str) -> Iterator[Path]:
    """Yield `folder`, or else a new one, which is removed again if it stays empty."""
    if folder:
        yield folder
        return
    folder = _new_folder(name)
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()


def _new_folder(name: str) -> Path:
    write_text(DEFAULT_PARENT / ".gitignore", "*\n")  # runs may start inside a checkout
    stem = f"{datetime.now():%Y%m%d-%H%M%S}-{as_filename(name)}"
    path, attempts = DEFAULT_PARENT / stem, count(2)
    while True:
        with suppress(FileExistsError):
            path.mkdir()
            return path
        path = DEFAULT_PARENT / f"{stem}-{next(attempts)}"


def _fold(entries: list[JournalEntry]) -> Result:
    fields = {key: value for entry in entries for key, value in entry.get("set", {}).items()}
    latest = {entry["identity"]: entry["probe"] for entry in entries if "probe" in entry}.values()
    derived = {
        "notes": list(dict.fromkeys(entry["note"] for entry in entries if "note" in entry)),
        "probes": [probe for probe in latest if not probe["purpose"]],
        "checks": [probe for probe in latest if probe["purpose"]],
    }
    return Result.model_validate({"case": "unknown"} | fields | derived)
