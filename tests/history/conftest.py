import pytest


@pytest.fixture
def wheels(toy, index, toolchain_cache):
    """Wheels run on a Python from conda-forge, so these tests share the lasting cache."""
    toy.cli.env |= {"TVMBISECT_CACHE_DIR": str(toolchain_cache), "TVMBISECT_FRESH": "1"}
    toy.configure({"index": index.url})
    return lambda number, day, code, **keys: index.wheel(
        "toy", number, day, {"tvm/__init__.py": code}, **keys
    )
