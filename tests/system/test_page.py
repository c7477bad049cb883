"""The page, in a real browser."""
import pytest
from selenium.webdriver.common.keys import Keys

from harness.browser import Browser
from harness.client import value
from harness.daemon import IDLE, section
from harness.support import wait_for

MARKUP = "<img src=x onerror=alert(1)>"
PACED = {"path": "idle", "rate": "100M", "duration": "300ms"}


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("downloads"))
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(chromium, start):
    """Checks that the console stayed clean. It asks for `start` so as to end before the daemon."""
    chromium.errors()
    yield chromium
    errors = chromium.errors()
    chromium.driver.get("about:blank")
    assert not errors


def test_live_numbers_move_and_a_dead_daemon_shows(start, page):
    daemon = start(section("a", "tcp") + section("b", "udp"))
    page.open(daemon)
    page.wait_text("All is well. 2 of 2 paths are warm.", "#health")
    wait_for(lambda: len({y for _, y in page.lines(2).get("a", []) if y}) > 2, "round trips")
    assert "Mbit/s" in page.text("tbody")
    daemon.reload(section("a", "tcp", tx_cpus=1023))
    page.wait_text("a has failed", "#health")
    page.wait_text("CPU 1023", "tbody")
    assert not page.errors()
    daemon.stop()
    page.wait_text("The daemon does not answer", "#health")
    page.driver.get("about:blank")
    assert all("ERR_" in error for error in page.errors())


def test_a_path_that_is_only_slow_is_not_called_well(start, page, link):
    link.shape("2mbit")
    page.open(start(link.section("a", "tcp", rate="100M")))
    page.wait_text("a is under its set rate", "#health")


def test_a_sweep_from_the_form_ends_in_a_chart_and_its_name_stays_text(start, page):
    daemon = start(IDLE)
    policy = daemon.request("GET", "/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    page.open(daemon, "sweeps")
    page.wait_text("No sweep yet.")
    for name, text in {"size": "100, 1K", "rate": "1M, 20M", "duration": "50ms", "repeats": "2",
                       "name": MARKUP + Keys.ENTER}.items():
        page.find(f"[name={name}]").send_keys(text)
    lines = page.lines()
    sweep = daemon.result(daemon.listed()[0]["id"])
    assert lines["idle rate=20Mbit"] == [[cell["settings"]["size"], value(cell, "throughput_bps")]
                                         for cell in sweep["cells"][2:]]
    assert set(page.lines(1)) == {"idle size=100", "idle size=1K"}
    assert page.text("h1") == MARKUP and not page.script("document.images.length")
    assert "few_messages: too few messages" in page.text("tbody")
    page.click("Save picture")
    (picture,) = wait_for(lambda: list(page.downloads.glob("*.png")), "the picture")
    assert picture.stat().st_size > 10000
    page.click("Sweeps")
    page.wait_text(MARKUP, "tbody")


def test_a_refusal_is_shown_and_a_sweep_can_be_cancelled(start, page):
    daemon = start(IDLE)
    page.open(daemon, "sweeps")
    page.find("[name=size]").send_keys("tiny" + Keys.ENTER)
    page.wait_text("size: 'tiny'", "[role=alert]")
    assert all("400" in error for error in page.errors())
    page.open(daemon, f"sweep?id={daemon.submit(rate='1M', duration='1h')}")
    page.wait_text("0 of 3 trials")
    page.click("Cancel")
    page.wait_text("No trial was finished.")
    assert daemon.listed()[0]["state"] == "cancelled"


def test_a_regression_leads_to_its_history_and_a_pin_ends_it(start, page):
    daemon = start(IDLE)
    good = daemon.undisturbed(**PACED, labels={"firmware": "1"})
    bad = daemon.undisturbed(**PACED, labels={"firmware": "2"}, min_throughput="1G")
    page.open(daemon)
    page.wait_text("idle has regressed", "#health")
    page.wait_text("under min_throughput")
    page.click("idle size=1000 rate=100Mbit")
    page.wait_text("label firmware from 1 to 2")
    assert len(page.lines()["regressed"]) == 1 < len(page.lines()["result"])

    page.open(daemon, f"sweep?id={bad['id']}&compare={good['id']}")
    page.wait_text("Other sweep")
    assert page.lines()["idle rate=100Mbit, other sweep"] == [
        [1000, value(good["cells"][0], "throughput_bps")]]
    page.click("Pin as baseline")
    page.wait_text("Unpin")
    page.wait_text("All is well", "#health")


def test_no_view_is_wider_than_a_phone_and_the_theme_changes(start, page, cleanup):
    daemon = start(IDLE)
    sweep = daemon.sweep(**PACED, name="x" * 200)
    page.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
        "width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False})
    cleanup.callback(page.driver.execute_cdp_cmd, "Emulation.clearDeviceMetricsOverride", {})
    for view, text in {"now": "resting", "sweeps": "1 of 1", f"sweep?id={sweep['id']}": "Cells",
                       "history": "Steps and changes"}.items():
        page.open(daemon, view)
        page.wait_text(text, "main")
        assert page.script("document.documentElement.scrollWidth") <= 360
    background = "getComputedStyle(document.body).backgroundColor"
    before = page.script(background)
    page.find("#theme").send_keys(Keys.ENTER)
    assert page.script(background) != before
