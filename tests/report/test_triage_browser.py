"""The pages of triage in a real Chromium."""

import pytest

from tests.report import examples, triaged
from tvmbisect.report.triage import render_evidence, render_page

TEN = triaged.triage(*triaged.inbox())
BY_STATUS = ["#99", "#97", "#98", "#100", "#95", "#96", "#104", "#103", "#102", "#101"]


@pytest.fixture
def show(browser, tmp_path):
    """Also fails the test if a page asks for a file outside its folder, or logs an error."""
    pages, trouble, folder = [], [], tmp_path.as_uri()

    def show(html, **options):
        (tmp_path / "index.html").write_text(html, encoding="utf-8")
        pages.append(page := browser.new_page(**options))
        page.on("request", lambda sent: sent.url.startswith(folder) or trouble.append(sent.url))
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.message))
        page.goto(f"{folder}/index.html")
        return page

    yield show
    for page in pages:
        page.close()
    assert trouble == []


def names(page):
    return page.locator("td.name:visible").all_inner_texts()


def test_a_column_sorts_both_ways_with_numbers_in_order_and_empty_cells_last(show):
    page = show(render_page(TEN))
    numbers = [f"#{number}" for number in range(95, 105)]
    for column, expected in (
        ("Report", numbers),
        ("Report", numbers[::-1]),
        ("Status", BY_STATUS),
        ("Where", ["#99", "#97", "#95"]),
        ("Where", ["#97", "#95", "#99"]),
    ):
        page.get_by_role("button", name=column, exact=True).click()
        assert names(page)[: len(expected)] == expected


def test_statuses_and_words_filter_together(show):
    page = show(render_page(TEN))
    page.get_by_role("searchbox").fill("CONV1D bug")
    assert names(page) == ["#97", "#95", "#103"]
    page.get_by_role("button", name="fixed 3").click()
    assert (names(page), page.get_by_role("status").inner_text()) == (["#95"], "1 of 10")
    page.get_by_role("searchbox").clear()
    page.get_by_role("button", name="regressed 1").click()
    assert names(page) == ["#99", "#95", "#96", "#104"]


def test_without_scripts_all_is_there_and_no_control_pretends_to_work(show):
    page = show(render_page(TEN), java_script_enabled=False)
    assert names(page) == BY_STATUS
    assert page.locator("button:enabled, input:visible").count() == 0


def test_with_500_reports_the_tasks_and_the_table_start_on_the_first_screen(show):
    page = show(render_page(triaged.many(500)), viewport={"width": 1280, "height": 800})
    assert page.locator("tbody tr").first.bounding_box()["y"] < 800
    close = page.locator(".tasks .fixed")
    assert close.locator("li:visible").count() == 5
    close.get_by_text("95 more").click()
    assert close.locator("li:visible").count() == 100
    page.get_by_role("searchbox").fill("#18494")
    assert names(page) == ["#18494"]


def test_links_lead_to_the_evidence_its_log_and_back(show, tmp_path):
    report = TEN.reports[4]
    (tmp_path / report.outcomes[0].log).parent.mkdir(parents=True)
    (tmp_path / report.evidence).write_text(render_evidence(TEN, report, "import tvm", None))
    page = show(render_page(TEN))
    assert page.get_by_role("link", name="#99").first.get_attribute("href") == report.url
    page.locator("table").get_by_role("link", name=report.title).click()
    assert page.locator("h1").inner_text() == "Broken by 0.26.0"
    log = page.get_by_role("link", name="log").first.evaluate("link => link.href")
    assert log == (tmp_path / report.outcomes[0].log).as_uri()
    page.get_by_role("link", name="all reports").click()
    page.wait_for_url("**/index.html")
    assert names(page) == BY_STATUS


@pytest.mark.parametrize("text", [examples.AWKWARD, "x" * 400], ids=["markup", "long"])
def test_text_stays_text_and_fits_a_phone(show, text):
    triage = triaged.filled_with(text)
    evidence = render_evidence(triage, triage.reports[0], text, None)
    for html, scripts in ((render_page(triage), 1), (evidence, 0)):
        page = show(html, viewport={"width": 340, "height": 700}, color_scheme="dark")
        assert (page.locator("script").count(), page.locator("img").count()) == (scripts, 0)
        assert text[4:30] in page.locator("main").inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") == 340
