"""The repairs that a config has needed, kept in the cache so that each is found only once."""

from collections.abc import Sequence
from dataclasses import asdict

from pydantic import TypeAdapter

from tvmbisect.build.repair import Repair
from tvmbisect.spec.load import Spec
from tvmbisect.store.cache import Cache
from tvmbisect.util.files import digest
from tvmbisect.util.journal import Journal
from tvmbisect.util.redact import redact


class KnownRepairs:
    def __init__(self, cache: Cache, spec: Spec) -> None:
        # An edited recipe may need none of them.
        recipes = spec.config.model_dump(include={"recipes", "shared"}, exclude_defaults=True)
        name = digest(redact(spec.repo), recipes)
        self._journal = Journal(cache.folder("repairs") / f"{name}.jsonl")
        self._by_probe = {
            entry["probe"]: TypeAdapter(tuple[Repair, ...]).validate_python(entry["repairs"])
            for entry in self._journal.read()
        }

    def of(self, probe_key: str) -> tuple[Repair, ...]:
        return self._by_probe.get(probe_key, ())

    def all(self) -> tuple[Repair, ...]:
        """One of each, oldest first."""
        every = (repair for repairs in self._by_probe.values() for repair in repairs)
        return tuple({repair.subject: repair for repair in every}.values())

    def add(self, probe_key: str, repairs: Sequence[Repair]) -> None:
        if tuple(repairs) != self.of(probe_key):
            self._by_probe[probe_key] = tuple(repairs)
            self._journal.append({"probe": probe_key, "repairs": list(map(asdict, repairs))})
