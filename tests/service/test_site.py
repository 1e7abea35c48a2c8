from tests.report.triaged import RELEASES
from tests.support.commented import write_triage
from tvmbisect.service.site import copy_site


def test_only_what_our_pages_link_to_inside_the_folder_is_published(tmp_path):
    title = '<a href="reports/7/attached.html">'
    folder = write_triage(tmp_path / "out", title=title, reason='<a href="attached.html">')
    (folder / "attached.html").write_text("<script></script>")
    (folder / "search/report.html").write_text('<a href="../attached.html">')
    (tmp_path / "private").write_text("not in the folder")
    (linked := folder / f"logs/{RELEASES[0]}.log").unlink()
    linked.symlink_to(tmp_path / "private")
    copy_site(tmp_path / "out", site := tmp_path / "site")
    assert {str(path.relative_to(site)) for path in site.rglob("*") if path.is_file()} == {
        *("index.html", "triage.json", "reports/7/index.html", "reports/7/search/report.html"),
        *(f"reports/7/logs/{release}.log" for release in RELEASES[1:]),
    }
