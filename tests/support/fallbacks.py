"""A search that falls back to upstream's flags still gives its answer, only many times slower."""

import json


def without_fallback(result):
    """Return a result, given as an object or as JSON, once no build of it has fallen back."""
    data = result if isinstance(result, dict) else json.loads(result.model_dump_json())
    probes = [*data["probes"], *data["checks"]]
    # What does not compile at all is rightly tried under upstream's flags too.
    built = [probe for probe in probes if probe["verdict"] != "unbuildable"]
    assert [(probe["commit"], probe["fallback"]) for probe in built if probe["fallback"]] == []
    assert {data["profile"], *(probe["profile"] for probe in built)} == {"fast"}
    return result
