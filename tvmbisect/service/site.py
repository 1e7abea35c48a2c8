"""Copies the part of triage's folder that is safe to publish.

The folder also holds the reports' attachments. Served by Pages, an attached HTML file would run
its scripts on the owner's domain, so only the files that our own pages link to are copied.
"""

import re
import shutil
from pathlib import Path
from urllib.parse import unquote

from tvmbisect.results.triage import Triage

# Text is escaped on the pages, so it cannot match. A colon marks a link to another site.
_LINK = re.compile(r'<a href="([^"#:]+)"')


def copy_site(folder: Path, site: Path) -> None:
    folder = folder.resolve()
    triage = Triage.model_validate_json((folder / "triage.json").read_bytes())
    index = folder / "index.html"
    wanted = {index, folder / "triage.json"}
    for page in [index, *(folder / one.evidence for one in triage.reports if one.evidence)]:
        links = _LINK.findall(page.read_text(encoding="utf-8"))
        wanted.update(page.parent / unquote(link) for link in links)
    for path in map(Path.resolve, wanted):
        if path.is_relative_to(folder) and path.is_file():
            target = site / path.relative_to(folder)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, target)
