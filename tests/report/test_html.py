import re

import pytest

from tests.report import examples
from tvmbisect.report import charts, html
from tvmbisect.results.result import Result


def page_with_log(folder, name):
    return html.render([Result(case="c", probes=[examples.probe(0, "bug", log=name)])], folder)


@pytest.mark.parametrize("name", ["../private", "{}/private", "link", "loop", "gone", ".", "a\0"])
def test_only_files_inside_the_run_are_read(tmp_path, name):
    (tmp_path / "private").write_text("not for the report")
    (folder := tmp_path / "run").mkdir()
    (folder / "link").symlink_to(tmp_path / "private")
    (folder / "loop").symlink_to("loop")
    assert "<details>" not in page_with_log(folder, name.format(tmp_path))


def test_a_huge_log_keeps_both_ends_and_no_part_of_a_token(tmp_path):
    middle = f"{examples.TOKEN} ".encode() * 50_000
    (tmp_path / "log").write_bytes(b"first \xff\n" + middle + b"\nthe last line")
    page = page_with_log(tmp_path, "log")
    assert re.search(r"(?s)first.*the whole file has 2.0M.*the last line", page)
    assert "a1B2" not in page
    assert len(page) < 60_000


def test_the_remaining_range_narrows_to_the_culprit():
    chart = charts.timeline(examples.found())
    widths = [row.remaining.width for row in chart.rows[1:]]
    assert widths == sorted(widths, reverse=True)
    assert widths[-1] == pytest.approx(100 / 1400)
    assert chart.culprit_x == pytest.approx(100 * examples.CULPRIT_AT / 1400)


@pytest.mark.parametrize("values", [[0, 0], [-3, 5], [1e-9], [1, float("nan"), float("inf")]])
def test_odd_measurements_stay_inside_the_plot(values):
    plot = charts.plot(Result(case="c", probes=[examples.probe(0, "good", values=values)]))
    assert plot.points
    assert all(0 <= y <= 100 for _, _, y in plot.points)
