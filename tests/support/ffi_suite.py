"""A real suite: the tests in tvm-ffi 0.1.6's source release that need only numpy."""

from tvmbisect.events import Progress
from tvmbisect.history.index import index_url
from tvmbisect.history.releases import Releases

OLDEST, NEWEST = "0.1.6", "0.1.16"
_TOPICS = (
    *("access_path", "container", "dataclasses_c_class", "device", "dtype", "error"),
    *("metadata", "object", "string", "stubgen", "tensor"),
)


def ffi_releases(cache, *, from_source=False):
    return Releases(cache, index_url(None), "apache-tvm-ffi", Progress(), from_source=from_source)


def write_suite(cache, folder):
    tree = ffi_releases(cache, from_source=True).content(OLDEST).tree
    for name in (f"test_{topic}.py" for topic in _TOPICS):
        (folder / name).write_text(tree.read(f"tests/python/{name}"), encoding="utf-8")
    return folder
