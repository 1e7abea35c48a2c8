"""Every observation of one repro, kept in the cache so that no run is made twice."""

from collections import defaultdict
from dataclasses import asdict, replace

from tvmbisect.cache import Cache
from tvmbisect.files import digest, write_text
from tvmbisect.journal import Entry, Journal
from tvmbisect.probe.model import Observation
from tvmbisect.verdict.model import Run


class Notebook:
    def __init__(self, cache: Cache, repro_key: str, *, fresh: bool = False) -> None:
        self._journal = Journal(cache.folder("journals") / f"{repro_key}.jsonl")
        self._logs = cache.folder("logs")
        if fresh:
            self._journal.append({"forget": True})
        self._unread: dict[str, list[Entry]] = defaultdict(list)
        self._read: dict[str, list[Observation]] = {}
        self.revisions: set[str] = set()
        """Those that have been observed, under whatever plan."""
        for entry in self._journal.read():
            if entry.get("forget"):
                self._unread.clear()
            else:
                self._unread[entry["plan"]].append(entry)
                self.revisions.add(entry["revision"])

    def observations(self, plan_key: str) -> list[Observation]:
        if plan_key not in self._read:
            self._read[plan_key] = list(filter(None, map(self._revive, self._unread[plan_key])))
        return self._read[plan_key]

    def add(self, revision: str, plan_key: str, observation: Observation) -> None:
        fields = asdict(replace(observation, build_seconds=0))  # a later run did not spend them
        fields["build_log"] = self._keep(observation.build_log)
        fields["run"]["output"] = self._keep(observation.run.output)
        self.observations(plan_key).append(observation)
        self.revisions.add(revision)
        self._journal.append({"revision": revision, "plan": plan_key, "observation": fields})

    def _keep(self, text: str) -> str:
        name = digest(text)
        write_text(self._logs / name, text)
        return name

    def _recall(self, name: str) -> str | None:
        path = self._logs / name
        text = path.read_bytes().decode(errors="replace") if path.exists() else None
        return text if digest(text) == name else None

    def _revive(self, entry: Entry) -> Observation | None:
        """None if a log is lost or damaged, so that the observation is made again."""
        fields = entry["observation"]
        output, build_log = self._recall(fields["run"]["output"]), self._recall(fields["build_log"])
        if output is None or build_log is None:
            return None
        run = Run(**fields["run"] | {"output": output})
        revived = {"run": run, "build_log": build_log, "loaded": tuple(fields["loaded"])}
        return Observation(**fields | revived)
