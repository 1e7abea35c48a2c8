"""report.html in a real Chromium."""

import pytest

from tests.report import examples
from tvmbisect.report import html
from tvmbisect.results.result import Result


@pytest.fixture
def show(browser, tmp_path):
    """Also fails the test if the page asks for another file or logs an error."""
    report, trouble = tmp_path / "report.html", []
    (tmp_path / "logs").mkdir()
    (tmp_path / f"logs/{examples.CULPRIT_AT}.log").write_text(examples.AWKWARD)
    page = browser.new_page()
    page.on("request", lambda sent: sent.url == report.as_uri() or trouble.append(sent.url))
    page.on("console", lambda message: trouble.append(message.text))

    def show(*results, suites=()):
        report.write_text(html.render(results, tmp_path, suites), encoding="utf-8")
        page.goto(report.as_uri())
        return page

    yield show
    page.close()
    assert trouble == []


def centres(marks):
    boxes = [mark.bounding_box() for mark in marks.all()]
    return [(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes]


def test_the_answer_is_on_the_first_screen_and_a_link_unfolds_its_log(show):
    page = show(examples.found())
    assert page.locator("h1").inner_text().startswith("Broken by edc10c00d8")
    assert page.locator("h1").bounding_box()["y"] < 200
    log = page.locator("details pre")
    assert not log.is_visible()
    page.get_by_role("link", name="test", exact=True).click()
    log.wait_for()
    assert "</details></pre><script>" in log.inner_text()


def test_crowded_probes_do_not_overlap_and_the_culprit_is_marked(show):
    page = show(examples.found())
    marks = centres(page.locator(".timeline .mark"))
    assert len({y // 14 for _, y in marks}) == len(examples.found().probes)
    [(culprit_x, _)] = centres(page.locator(".timeline line.culprit"))
    assert marks[-1][0] == pytest.approx(culprit_x, abs=1)
    assert page.locator(".close-up .good + .bug.chosen").count() == 1


def test_verdicts_differ_in_shape_and_in_colour_in_both_themes(show):
    page = show(examples.ambiguous())
    marks, fills = page.locator(".timeline .mark"), set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        fills |= set(marks.evaluate_all("all => all.map(mark => getComputedStyle(mark).fill)"))
    assert len(fills) == 8
    assert len({mark.get_attribute("href") for mark in marks.all()}) == 4
    assert page.locator("rect.blocked").is_visible()


def test_the_threshold_runs_between_fast_and_slow(show):
    page = show(examples.slowdown())
    [(_, threshold)] = centres(page.locator("line.threshold"))
    slow, fast = ([y for _, y in centres(page.locator(f".plot .{v}"))] for v in ("bug", "good"))
    assert max(slow) < threshold < min(fast)


def test_a_phone_does_not_scroll_sideways(show):
    page = show(examples.slowdown(), examples.filled_with("x" * 300), Result(case="bare"))
    page.set_viewport_size({"width": 340, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 340


def test_text_from_outside_stays_text(show):
    page = show(*(examples.filled_with(examples.AWKWARD, s) for s in ("found", "ambiguous")))
    assert page.locator("script, img, a:not([href^='#'])").count() == 0
    assert "<script>" in page.locator("h1").first.inner_text()
    assert examples.TOKEN not in page.content()


def test_a_suites_grid_lines_up_and_a_culprits_link_unfolds_its_evidence(show):
    run = examples.suite(culprits=2, each=1)
    page = show(*run.results, suites=run.suites)
    columns = [x for x, _ in centres(page.locator(".head .chosen"))]
    assert [x for x, _ in centres(page.locator("i.bug.chosen"))] == pytest.approx(columns, abs=1)
    assert len(columns) == 2
    evidence = page.locator("#search-1-2 h1")
    assert not evidence.is_visible()
    page.get_by_role("link", name="Change number 933").click()
    assert "Change number 933" in evidence.inner_text()


def test_one_test_can_be_found_in_closed_rows_on_a_phone(show):
    run = examples.suite(culprits=12, each=2, passing=400)
    page = show(*run.results, suites=run.suites)
    page.set_viewport_size({"width": 340, "height": 700})
    wanted = page.get_by_text("tests/test_ok_6.py::test_ok[321]")
    assert not wanted.is_visible()
    page.goto(f"{page.url}#:~:text=test_ok%5B321%5D")  # searches as Ctrl-F does
    wanted.wait_for()
    assert page.evaluate("document.documentElement.scrollWidth") == 340
