"""The files that a case has fetched and placed beside its repro."""

from pathlib import Path

from tvmbisect.errors import Error
from tvmbisect.events import Progress
from tvmbisect.spec.case import Case
from tvmbisect.store.cache import Cache
from tvmbisect.store.downloads import download


def fetch_downloads(case: Case, cache: Cache, progress: Progress) -> dict[str, Path]:
    """Each file in the cache, by its name in the repro's folder."""
    try:
        return {
            one.filename: download(
                cache,
                one.url,
                one.sha256,
                mirrors=one.mirrors,
                name=one.filename,
                progress=progress,
            )
            for one in case.downloads
        }
    except Error as error:
        if not case.without_downloads:
            raise
        other = f"Or run {case.without_downloads}, which needs no downloads."
        raise type(error)(error.cause, f"{error.remedy}\n  {other}") from error
