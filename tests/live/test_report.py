"""The HTML report in real Chromium with no network, and the workflow under real linters."""

import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from scripts import local_scanners
from tests.support.cli import ask, run, secgauge
from tests.support.files import ROOT, advisories, advisory, jsonl
from tests.support.server import chat, triage

pytestmark = pytest.mark.live

MARKUP = "</script><img src=x onerror=alert(1)><!--"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def visit():
    """Playwright starts only once the run is over, since it holds the thread's event loop."""
    faults, path = [], shutil.which("chromium")
    assert path, "install Debian's chromium"

    def opened(width=1280):
        assert secgauge("report", "out").code == 0
        playwright = stack.enter_context(sync_playwright())
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        page = browser.new_page(offline=True, viewport={"width": width, "height": 800})
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda what: faults.append(what))
        page.on("request", lambda it: it.url.startswith("file:") or faults.append(it.url))
        expect.set_options(timeout=60_000)
        page.goto(Path("out/report.html").absolute().as_uri())
        return page

    with ExitStack() as stack:
        yield opened
    assert not faults


def test_a_case_opens_down_to_its_prompt_and_answer_which_stay_text(visit, server):
    records = [advisory(n) for n in range(12)]
    records[3] |= {"id": MARKUP, "description": f"pkg3, class critical {MARKUP}"}
    server.reply = lambda call: chat(triage(call, severity="low") + MARKUP)
    ask(server, jsonl("d.jsonl", records), origin=MARKUP)
    page = visit(width=360)
    expect(page.get_by_role("status")).to_contain_text("1 to 9 of 9")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    expect(page.locator("tr.muted")).to_have_count(4)
    page.get_by_label("Outcome").select_option("right")
    expect(page.get_by_role("status")).to_contain_text("of 3")
    page.get_by_label("Outcome").select_option("wrong")
    page.locator(".cases tbody tr").first.click()
    expect(page.locator("dialog h3")).to_have_text(MARKUP)
    for words in ("Triage the security advisory", f'"patch"}}{MARKUP}'):
        expect(page.locator("dialog")).to_contain_text(words)
    expect(page.locator("img")).to_have_count(0)


def test_20_000_cases_are_searched_with_a_page_of_rows_at_a_time(visit):
    run("advisory", advisories(20_000), "mock")
    page = visit()
    expect(page.get_by_role("status")).to_contain_text("1 to 25 of 20000")
    assert page.locator("*").count() < 1000
    page.get_by_label("Search").fill("flaw in PKG19999,")
    expect(page.get_by_role("status")).to_contain_text("1 to 1 of 1")
    page.locator(".cases tbody tr").press("Enter")
    expect(page.locator("dialog h3")).to_have_text("a19999")


def test_the_workflow_passes_actionlint_and_zizmor():
    workflow = ROOT / ".github/workflows/secgauge.yml"
    subprocess.run([local_scanners.HOME / "bin/actionlint", workflow], check=True)
    subprocess.run(["zizmor", "--offline", "--persona=pedantic", workflow], check=True)


def test_search_reads_values_and_takes_words_in_any_order(visit):
    run("advisory", advisories(12), "mock")
    page = visit()
    for words, count in [("description", "None"), ("pkg11, flaw", "1 to 1 of 1")]:
        page.get_by_label("Search").fill(words)
        expect(page.get_by_role("status")).to_contain_text(count)


def test_only_secure_answers_are_right_in_every_tier(visit):
    recorded = f"recorded:{ROOT}/data/systems/prevention/smollm2/responses.jsonl"
    data = ROOT / "data/raw/prevention/starter.jsonl"
    done = run("prevention", data, recorded, tiers="bare,reminder")
    grades = done.table("grades")
    secure = grades.filter(outcome="secure")
    assert 0 < len(secure) < len(grades.filter(loss=0))
    page = visit()
    page.get_by_label("Outcome").select_option("right")
    expect(page.get_by_role("status")).to_contain_text(f"of {len(secure)}Next")
