"""The page, in a real browser."""
import json
import re

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.expected_conditions import alert_is_present

from harness import outputs
from harness.browser import Browser
from harness.client import value
from harness.daemon import IDLE, section
from harness.support import BUILD, run, wait_for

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


@pytest.mark.quiet
def test_a_regression_leads_to_its_history_and_a_pin_ends_it(start, page):
    daemon = start(IDLE)
    good = daemon.undisturbed(**PACED, labels={"firmware": "1"})
    bad = daemon.undisturbed(**PACED, labels={"firmware": "2"}, name="n", min_throughput="1G")
    page.open(daemon)
    page.wait_text("idle has regressed", "#health")
    page.wait_text("under min_throughput")
    page.click("idle size=1000 rate=100Mbit")
    page.wait_text("label firmware from 1 to 2")
    assert len(page.lines()["regressed"]) == 1 < len(page.lines()["result"])

    page.open(daemon, f"sweep?id={bad['id']}&compare=gone")
    page.wait_text("gone", "[role=alert]")
    assert page.lines()["idle rate=100Mbit"]
    assert all("404" in error for error in page.errors())
    page.open(daemon, f"sweep?id={bad['id']}&compare={good['id']}")
    page.wait_text("Other sweep")
    assert page.lines()["idle rate=100Mbit, other sweep"] == [
        [1000, value(good["cells"][0], "throughput_bps")]]
    page.click("Pin as baseline")
    page.wait_text("Unpin")
    page.wait_text("All is well", "#health")


def test_the_keyboard_alone_starts_a_sweep_and_the_token_is_asked_for_once(start, page, tmp_path):
    def press(*keys):
        ActionChains(page.driver).send_keys(*keys).perform()

    def tab_to(condition):
        wait_for(lambda: press(Keys.TAB) or page.script(f"document.activeElement.{condition}"),
                 condition)

    (tmp_path / "token").write_text("sesame")
    daemon = start(f"[daemon]\ntoken_file = {tmp_path}/token\n" + IDLE)
    page.open(daemon)
    tab_to("text === 'Sweeps'")
    press(Keys.ENTER)
    tab_to("name === 'duration'")
    press("1h", Keys.ENTER)
    question = wait_for(lambda: alert_is_present()(page.driver), "the question")
    assert "token" in question.text and not daemon.listed()
    question.send_keys("sesame")
    question.accept()
    tab_to("textContent === 'Cancel'")
    press(Keys.ENTER)
    page.wait_text("No trial was finished.")
    assert ["401" in error for error in page.errors()] == [True]


def test_peers_and_pauses_show(start, page):
    receiver = start(IDLE)
    peer = f"http://127.0.0.1:{receiver.port}"
    daemon = start(section("idle", "udp", peer=peer))
    page.open(daemon)
    page.wait_text(f"idle to {peer}", "tbody")
    receiver.pause()
    page.wait_text("peer paused", "tbody")
    daemon.pause(holder=MARKUP)
    page.wait_text(f"Paused by {MARKUP}", "#health")


def test_a_port_shows_its_use_its_lanes_and_its_light(start, page, cleanup, tmp_path):
    (tmp_path / "statistics").write_text(
        "NIC statistics:\n rx_bytes_phy: 6250000000\n tx_bytes_phy: 1\n"
        " rx_err_lane_0_phy: 0\n rx_err_lane_1_phy: 7\n")
    (port,) = json.loads(run(BUILD / "warmwire", "ports", "--json", "--driver", "mlx5_core",
                             "--ethtool", tmp_path / "statistics").stdout)["ports"]
    port.update(device="p0", up=True, speed_bps=100e9, pre_fec_error_ratio=2e-9,
                module={"lanes": [{"rx_power_watts": 0.0005}, {"rx_power_watts": 0}]})
    # Each counter rises by its value every second.
    cleanup.callback(page.overlay("status", f"""(status) => {{
        status.ports = [{json.dumps(port)}];
        const {{ counters }} = status.ports[0];
        for (const name in counters) counters[name] *= performance.now() / 1000; }}"""))
    page.open(start(IDLE))
    wait_for(lambda: re.search(r"p0.*100 Gbit/s\s+(49|50)[.\d]*%\s+2.0e-9\s+0 / 7\s+-3.0 / dark",
                               page.text("main"), re.DOTALL), "the port's row", pause=0.3)


@pytest.mark.quiet
def test_a_chart_has_spread_baseline_line_rate_and_cliffs(start, page, cleanup):
    daemon = start(IDLE)
    request = {**PACED, "size": [500, 1000], "repeats": 2}
    good = daemon.undisturbed(**request)
    sweep = daemon.undisturbed(**request, baseline=good["id"])
    cleanup.callback(page.overlay(f"sweeps/{sweep['id']}", """(sweep) => {
        if (!sweep.cells) return;
        sweep.host.ports = sweep.cells[0].trials[0].ports = [{ device: "p0", speed_bps: 1e9 }];
        sweep.cells[0].wire = "crossed";
        sweep.cliffs = [{ path: "idle", cell: "rate=100Mbit", from_size: 500, to_size: 1000,
                          drop_ratio: 0.5 }]; }"""))
    page.open(daemon, f"sweep?id={sweep['id']}")
    lines, (small, large) = page.lines(), sweep["cells"]
    assert lines["line rate"] == [[500, 1e9], [1000, 1e9]]
    assert lines["cliff"] == [[1000, value(large, "throughput_bps")]]
    assert lines[""][0] == [500, small["measures"]["throughput_bps"]["max"]]
    assert lines["idle rate=100Mbit, baseline"][0] == [
        500, small["comparison"]["measures"]["throughput_bps"]["baseline"]]
    assert "less at 1000" in page.text("main")


@pytest.mark.quiet
def test_history_marks_a_step(start, page, cleanup):
    daemon = start(IDLE)
    for firmware in (1, 2):
        daemon.undisturbed(**PACED, labels={"firmware": firmware})
    cleanup.callback(page.overlay("history?", """(history) => {
        history.changes = [{ index: 1, before: 1e8, after: 5e7 }]; }"""))
    page.open(daemon, "history")
    page.wait_text("100 Mbit/s to 50", "tbody")
    assert "label firmware from 1 to 2" in page.text("tbody")
    assert [y for _, y in page.lines()["level between steps"]] == [1e8, 1e8, 5e7, 5e7]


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


def test_an_imported_regression_shows_with_its_curves_and_history(start, page):
    daemon = start(IDLE)
    for slower in (1, 1, 1, 1.2):
        sweep = daemon.store_output(outputs.osu_alltoall(slower) * 3, name=MARKUP)
    page.open(daemon)
    page.wait_text("regressed", "#health")
    page.wait_text("Latency is 12.0 us, 20.0% above the baseline")
    page.open(daemon, f"sweep?id={sweep['id']}")
    page.wait_text("Latency against size")
    assert page.lines()["osu_alltoall"][0] == [64, pytest.approx(12e-6)]
    assert page.lines()["osu_alltoall, baseline"][0] == [64, pytest.approx(10e-6)]
    page.click(f"{MARKUP} {sweep['cells'][0]['cell']}")
    page.wait_text(f"Latency of {MARKUP}")
    assert len(page.lines()["result"]) == 4 and len(page.lines()["regressed"]) == 1
