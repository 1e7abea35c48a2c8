"""Stores the runs of one repro in the cache, so that none has to be repeated."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from hashlib import sha256
from os.path import commonprefix

from tvmbisect.probe.model import Observation
from tvmbisect.store.cache import Cache
from tvmbisect.util.files import digest, sha256_of, write_bytes, write_text
from tvmbisect.util.journal import Journal, JournalEntry
from tvmbisect.util.redact import MASK, spellings
from tvmbisect.verdict.messages import HIDDEN_TRACEBACK
from tvmbisect.verdict.model import Run

_STORED_AS_THEY_ARE = ("loaded", "fell_back", "why_fell_back", "smoke_failure")
_PLACEHOLDER = re.compile("\ue000([0-9a-f]{24}):([0-9]+);")  # a value's digest, and a length
_SHORTEST_BEGINNING = 8


class Observations:
    """A journal of one repro's runs. Logs and files are stored beside it, by checksum."""

    def __init__(
        self,
        cache: Cache,
        repro_key: str,
        contents: dict[str, bytes] | None = None,
        private: Iterable[str] = (),
        *,
        forget: bool = False,
    ) -> None:
        """`contents` maps checksums to the files in memory, so that each is held only once.

        On disk, placeholders stand for the `private` values. Those values are part of the repro's
        key, so any later reader has them and can restore the same text.
        """
        self._private = {digest(text): text for text in spellings(frozenset(private))}
        self._contents = {} if contents is None else contents
        self._journal = Journal(cache.folder("journals") / f"{repro_key}.jsonl")
        self._logs = cache.folder("logs")
        self._files = cache.folder("files")
        if forget:
            self._journal.append({"forget": True})
        self._unread: dict[str, list[JournalEntry]] = defaultdict(list)
        self._read: dict[str, list[Observation]] = {}
        self.revisions: set[str] = set()
        """The revisions on which the repro has run, with any build plan."""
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
        if plan_key not in self._read:
            self._read[plan_key] = list(filter(None, map(self._load, self._unread[plan_key])))
        return self._read[plan_key]

    def add(
        self, revision: str, plan_key: str, observation: Observation, *, replaces: bool
    ) -> None:
        """Store an observation. With `replaces`, drop earlier ones as one-off failures."""
        fields = {name: getattr(observation, name) for name in _STORED_AS_THEY_ARE}
        fields["run"] = asdict(observation.run)
        fields["seconds"] = fields["run"].pop("seconds")
        del fields["run"]["skipped"]  # only a single test is skipped
        del fields["run"]["missing_api"]  # it depends on the list of known changes
        if observation.tests:
            fields["tests"] = self._save_tests(observation.tests)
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
        """Load an observation, or return None if a part of it is missing or damaged."""
        fields, run = entry["observation"], entry["observation"]["run"]
        logs = {key: self._load_log(run[key]) for key in ("output", "control") if run.get(key)}
        build_log = self._load_log(fields["build_log"])
        files = {name: self._load_file(sha) for name, sha in fields.get("files", {}).items()}
        written = {"written": self._load_file(run["written"])} if "written" in run else {}
        tests = self._load_tests(fields["tests"]) if "tests" in fields else {}
        if None in (build_log, tests, *logs.values(), *files.values(), *written.values()):
            return None
        if HIDDEN_TRACEBACK in (logs.get("output") or ""):  # stored by 1.0.0, and incomplete
            return None
        texts = run.get("searched_for")
        run = run | logs | written | {"searched_for": None if texts is None else tuple(texts)}
        plain = {name: fields[name] for name in _STORED_AS_THEY_ARE if name in fields}
        plain |= {"build_log": build_log, "files": files, "loaded": tuple(fields["loaded"])}
        return Observation(Run(**run, seconds=fields["seconds"]), **plain, tests=tests or {})

    def _save_tests(self, tests: Mapping[str, Run]) -> str:
        hide = self._with_placeholders
        rows = [
            [*map(hide, (id_, r.output, r.skipped)), r.exit_code, r.timed_out, r.trouble, r.seconds]
            for id_, r in tests.items()
        ]
        return self._save_file(json.dumps(rows).encode())

    def _load_tests(self, name: str) -> dict[str, Run] | None:
        if (data := self._load_file(name)) is None:
            return None
        show = self._with_values
        return {
            show(test): Run(show(output), code, hung, trouble=trouble, skipped=show(why), seconds=s)
            for test, output, why, code, hung, trouble, s in json.loads(data)
        }

    def _save_log(self, text: str) -> str:
        text = self._with_placeholders(text)
        name = digest(text)
        write_text(self._logs / name, text)
        return name

    def _load_log(self, name: str) -> str | None:
        path = self._logs / name
        if not path.exists() or digest(text := path.read_bytes().decode(errors="replace")) != name:
            return None
        return self._with_values(text)

    def _with_values(self, text: str) -> str:
        return _PLACEHOLDER.sub(lambda m: self._private.get(m[1], MASK)[: int(m[2])], text)

    def _with_placeholders(self, text: str) -> str:
        """Replace each private value, also where the program printed only its beginning."""
        if not self._private:
            return text
        starts = (re.escape(value[:_SHORTEST_BEGINNING]) for value in self._private.values())
        pieces, done = [], 0
        for found in re.finditer("|".join(starts), text):
            if (at := found.start()) >= done:
                length, name = max(
                    (len(commonprefix([value, text[at : at + len(value)]])), name)  # noqa: RUF071
                    for name, value in self._private.items()
                )
                pieces += [text[done:at], f"\ue000{name}:{length};"]
                done = at + length
        return "".join([*pieces, text[done:]])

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
