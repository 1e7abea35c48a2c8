"""Every observation of one repro, kept in the cache so that no run is made twice."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, replace
from hashlib import sha256

from tvmbisect.probe.model import Observation
from tvmbisect.store.cache import Cache
from tvmbisect.util.files import digest, sha256_of, write_bytes, write_text
from tvmbisect.util.journal import Journal, JournalEntry
from tvmbisect.util.redact import MASK, spellings
from tvmbisect.verdict.messages import HIDDEN_TRACEBACK
from tvmbisect.verdict.model import Run

_STORED_AS_THEY_ARE = ("loaded", "fell_back", "why_fell_back", "smoke_failure")
_PLACEHOLDER = re.compile("\ue000[0-9a-f]{24}")


class Observations:
    """A journal of entries, whose logs and files are stored apart under their checksums."""

    def __init__(
        self,
        cache: Cache,
        repro_key: str,
        contents: dict[str, bytes] | None = None,
        private: Iterable[str] = (),
        *,
        forget: bool = False,
    ) -> None:
        """`contents` has the files in memory by checksum, so that each is held only once.

        The `private` values are kept off the disk. They are part of the repro's key, so whoever
        reads its logs again has them, and judges the same text.
        """
        self._private = {f"\ue000{digest(text)}": text for text in spellings(frozenset(private))}
        self._contents = {} if contents is None else contents
        self._journal = Journal(cache.folder("journals") / f"{repro_key}.jsonl")
        self._logs = cache.folder("logs")
        self._files = cache.folder("files")
        if forget:
            self._journal.append({"forget": True})
        self._unread: dict[str, list[JournalEntry]] = defaultdict(list)
        self._read: dict[str, list[Observation]] = {}
        self.revisions: set[str] = set()
        """Those that have been observed, under whatever plan."""
        for entry in self._journal.read():
            if entry.get("forget"):
                self._unread.clear()
                self.revisions.clear()
                continue
            if entry.get("replaces"):
                self._unread[entry["plan"]].clear()
            self._unread[entry["plan"]].append(entry)
            self.revisions.add(entry["revision"])

    def under(self, plan_key: str) -> list[Observation]:
        """Oldest first."""
        if plan_key not in self._read:
            self._read[plan_key] = list(filter(None, map(self._load, self._unread[plan_key])))
        return self._read[plan_key]

    def add(
        self, revision: str, plan_key: str, observation: Observation, *, replaces: bool
    ) -> None:
        """If it `replaces` the earlier ones, it has shown them to be flukes."""
        fields = {name: getattr(observation, name) for name in _STORED_AS_THEY_ARE}
        fields["run"] = asdict(observation.run)
        fields["seconds"] = fields["run"].pop("seconds")
        fields["build_log"] = self._save_log(observation.build_log)
        fields["run"]["output"] = self._save_log(observation.run.output)
        if observation.run.control is not None:
            fields["run"]["control"] = self._save_log(observation.run.control)
        if written := fields["run"].pop("written"):
            fields["run"]["written"] = self._save_file(written)
            written = self._contents[fields["run"]["written"]]
        fields["files"] = {name: self._save_file(data) for name, data in observation.files.items()}
        files = {name: self._contents[sha] for name, sha in fields["files"].items()}
        run = replace(observation.run, written=written)
        observation = replace(observation, run=run, files=files)
        self._read[plan_key] = [*([] if replaces else self.under(plan_key)), observation]
        self.revisions.add(revision)
        entry = {"revision": revision, "plan": plan_key, "observation": fields}
        self._journal.append(entry | {"replaces": True} if replaces else entry)

    def _load(self, entry: JournalEntry) -> Observation | None:
        """None if a part is lost or damaged, so that the observation is made again."""
        fields, run = entry["observation"], entry["observation"]["run"]
        logs = {key: self._load_log(run[key]) for key in ("output", "control") if run.get(key)}
        build_log = self._load_log(fields["build_log"])
        files = {name: self._load_file(sha) for name, sha in fields.get("files", {}).items()}
        written = {"written": self._load_file(run["written"])} if "written" in run else {}
        if None in (build_log, *logs.values(), *files.values(), *written.values()):
            return None
        if HIDDEN_TRACEBACK in (logs.get("output") or ""):  # 1.0.0 let TVM withhold that part
            return None
        texts = run.get("searched_for")
        run = run | logs | written | {"searched_for": None if texts is None else tuple(texts)}
        plain = {name: fields[name] for name in _STORED_AS_THEY_ARE if name in fields}
        plain |= {"build_log": build_log, "files": files, "loaded": tuple(fields["loaded"])}
        return Observation(Run(**run, seconds=fields["seconds"]), **plain)

    def _save_log(self, text: str) -> str:
        if placeholders := {value: mark for mark, value in self._private.items()}:
            text = re.sub(
                "|".join(map(re.escape, placeholders)), lambda m: placeholders[m[0]], text
            )
        name = digest(text)
        write_text(self._logs / name, text)
        return name

    def _load_log(self, name: str) -> str | None:
        path = self._logs / name
        if not path.exists() or digest(text := path.read_bytes().decode(errors="replace")) != name:
            return None
        return _PLACEHOLDER.sub(lambda mark: self._private.get(mark[0], MASK), text)

    def _save_file(self, data: bytes) -> str:
        name = sha256(data).hexdigest()
        if name not in self._contents:
            write_bytes(self._files / name, data)
            self._contents[name] = data
        return name

    def _load_file(self, name: str) -> bytes | None:
        path = self._files / name
        if name not in self._contents and path.exists() and sha256_of(path) == name:
            self._contents[name] = path.read_bytes()
        return self._contents.get(name)
