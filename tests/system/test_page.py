"""The page, in a real browser."""
import re
import signal

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.expected_conditions import alert_is_present

from harness import outputs
from harness.client import value
from harness.daemon import IDLE, section
from harness.support import wait_for

MARKUP = "<img src=x onerror=alert(1)>"
PACED = {"path": "idle", "rate": "100M", "duration": "300ms"}


def test_live_numbers_move_and_a_silent_daemon_shows(start, page, cleanup):
    daemon = start(section("a", "tcp") + section("b", "udp"))
    page.open(daemon)
    page.wait_text("No incident in the last hour.", "#health")
    page.wait_text("2 of 2 paths warm.", "#notices")
    seen = set()
    wait_for(lambda: seen.add(page.rows("#paths")[0]["Round trip"]) or len(seen) > 2, "round trips")
    assert "Mbit/s" in page.rows("#paths")[0]["Throughput"]
    daemon.reload(section("a", "tcp", tx_cpus=1023))
    page.wait_text("Down: a", "#health")
    page.wait_text("CPU 1023", "#paths")
    cleanup.callback(daemon.process.send_signal, signal.SIGCONT)
    daemon.process.send_signal(signal.SIGSTOP)
    page.wait_text("The daemon does not answer. What is shown is from", "#health")
    assert float(page.script("getComputedStyle(document.querySelector('main')).opacity")) < 1
    daemon.process.send_signal(signal.SIGCONT)
    page.wait_text("Down: a", "#health")
    assert not page.errors()
    daemon.stop()
    page.wait_text("The daemon does not answer", "#health")
    page.driver.get("about:blank")
    assert all("ERR_" in error for error in page.errors())


def test_a_sweep_from_the_form_ends_in_a_chart_and_its_name_stays_text(start, page):
    daemon = start(IDLE)
    policy = daemon.request("GET", "/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    page.open(daemon, "sweeps")
    page.wait_text("No sweep yet.")
    for name, text in {"size": "100, 1K", "rate": "1M, 20M", "duration": "50ms", "repeats": "2",
                       "name": MARKUP + Keys.ENTER}.items():
        page.find(f"[name={name}]").send_keys(text)
    page.wait_text("Throughput against size", "#charts")
    lines = page.lines()
    sweep = daemon.result(daemon.listed()[0]["id"])
    assert lines["idle rate=20Mbit"] == [[cell["settings"]["size"], value(cell, "throughput_bps")]
                                         for cell in sweep["cells"][2:]]
    assert page.texts("#charts h2")[-1] == "Loss against offered rate"
    assert set(page.lines(2)) == {"idle size=100", "idle size=1K", ""}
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


def typed(page):
    return page.script("Object.fromEntries([...new FormData(document.forms[0])]"
                       ".filter(([, value]) => value))")


def test_a_double_click_starts_one_sweep_and_back_keeps_the_form(start, page):
    daemon = start(IDLE)
    request = {"preset": "quick", "rate": "1M, 2M", "duration": "1h", "name": "a&b #1?"}
    page.open(daemon, "sweeps")
    for name, text in request.items():
        page.find(f"[name={name}]").send_keys(text)
    page.double_click("Start")
    page.control("Cancel")
    page.driver.back()
    page.wait_text("a&b #1?", "#sweeps")
    assert typed(page) == request
    page.script("[1, 2].map(() => document.forms[0].requestSubmit())")
    page.control("Cancel")
    assert [each["state"] for each in daemon.listed()] == ["queued", "running"]


def test_every_example_in_the_form_is_taken(start, page):
    daemon = start(IDLE)
    page.open(daemon, "sweeps")
    page.find("form")
    for field in page.driver.find_elements(By.CSS_SELECTOR, "input"):
        assert field.get_attribute("placeholder").startswith("e.g. ")
        field.send_keys(field.get_attribute("placeholder").removeprefix("e.g. "))
    page.click("Start")
    page.control("Cancel")
    assert daemon.listed()[0]["progress"]["total"] == 5 * 2 * 2 * 5


def test_unnamed_sweeps_differ_in_the_list_and_any_request_fills_the_form(start, page):
    daemon = start(IDLE)
    request = {"size": [100, 200], "rate": "1M", "duration": "20ms", "warmup": 0, "repeats": 1,
               "together": False, "labels": {"rack": MARKUP}}
    first = daemon.sweep(**request, job={"id": "4711"})
    daemon.sweep(rate="2M")
    daemon.stop()
    daemon = start(IDLE, state=daemon.state)
    page.open(daemon, "sweeps")
    page.wait_match(f"(?s)rate=2M.*{first['id']} .*size=100, 200 rate=1M", "#sweeps")
    page.click(first["id"])
    page.click("Run again")
    wait_for(lambda: typed(page).get("size") == "100, 200", "the form to fill")
    page.click("Start")
    wait_for(lambda: len(daemon.listed()) == 3, "the sweep")
    again = daemon.result(daemon.listed()[0]["id"])
    assert again["request"] == {**request, "size": "100, 200", "repeats": "1"}


def test_a_failed_request_takes_nothing_away_and_is_made_again(start, page):
    daemon = start(IDLE)
    sweep = daemon.submit(rate="1M", duration="1h")
    page.open(daemon, "sweeps")
    page.wait_text(sweep, "#sweeps")
    with page.unreachable("sweeps"):
        page.wait_text("may be out of date: the daemon did not answer", "#sweeps")
        page.click(sweep)
        page.wait_text("the daemon did not answer", "[role=alert]")
    page.wait_text("0 of 3 trials")
    with page.unreachable("sweeps"):
        page.wait_text("the daemon did not answer", "main")
        for _ in range(2):
            page.click("Cancel")
            page.find("[role=alert]")
        assert len(page.texts("[role=alert]")) == 1 and "0 of 3 trials" in page.text("main")
    page.click("Cancel")
    page.wait_text("No trial was finished.")
    assert "did not answer" not in page.text("main")


def test_a_token_is_kept_only_once_the_daemon_has_taken_it(start, page, tmp_path):
    def start_with(token):
        page.find("[name=duration]").send_keys(Keys.ENTER)
        question = wait_for(lambda: alert_is_present()(page.driver), "the question")
        question.send_keys(token)
        question.accept()

    (tmp_path / "token").write_text("sesame")
    daemon = start(f"[daemon]\ntoken_file = {tmp_path}/token\n" + IDLE)
    page.open(daemon, "sweeps?rate=1M&duration=1h")
    for token, refusal in ("ses\u2026", "printable ASCII"), ("other", "not one of the daemon's"):
        start_with(token)
        page.wait_text(refusal, "[role=alert]")
        assert len(page.texts("[role=alert]")) == 1 and not page.script("sessionStorage.length")
    # As an earlier release left it.
    page.script("sessionStorage.setItem('token', '\u201csesame\u201d')")
    page.driver.refresh()
    page.wait_text("No incident", "#health")
    start_with(" \u201csesame\u201d\u200b")
    page.click("Cancel")
    page.wait_text("No trial was finished.")
    assert all("401" in error for error in page.errors())


@pytest.mark.punctual
def test_a_missed_maximum_and_one_without_a_figure_are_named(start, page, link):
    daemon = start(link.section("idle", "tcp", warm="no", tx_cpus="none", rx_cpus="none"))
    unmeasured = daemon.sweep(**PACED, max_link_errors=0)
    link.rx.filter("meta length > 500 numgen inc mod 20 == 0 drop")
    lossy = daemon.sweep(**PACED, name="n", max_loss="0.1%")
    page.open(daemon)
    page.wait_text("over max_loss")
    page.click(f"idle {lossy['cells'][0]['cell']}")
    page.wait_text("It is over max_loss, and the threshold is 0.1")
    for sweep, words in ((lossy, "%, over max_loss"),
                         (unmeasured, "no figure for max_link_errors")):
        page.open(daemon, f"sweep?id={sweep['id']}")
        page.wait_text(words)


@pytest.mark.quiet
def test_a_regression_leads_to_its_history_and_a_pin_ends_it(start, page):
    daemon = start(IDLE + "tx_cpus = none\nrx_cpus = none\n")
    good = daemon.undisturbed(**PACED, labels={"firmware": "1"})
    bad = daemon.undisturbed(**PACED, labels={"firmware": "2"}, name="n", min_throughput="1G")
    page.open(daemon)
    page.wait_text("Regressed: idle", "#health")
    page.wait_text("under min_throughput")
    page.click("idle size=1000 rate=100Mbit")
    page.wait_text("label firmware from 1 to 2")
    assert len(page.lines()["regressed"]) == 1 < len(page.lines()["result"])

    page.open(daemon, f"sweep?id={bad['id']}&compare=gone")
    page.wait_text("gone", "[role=alert]")
    page.wait_text("Throughput by path", "#charts")
    assert all("404" in error for error in page.errors())
    page.open(daemon, f"sweep?id={bad['id']}&compare={good['id']}")
    page.wait_text("Other sweep")
    assert page.lines()["median, other sweep"] == [[value(good["cells"][0], "throughput_bps"), 0]]
    page.click("Pin as baseline")
    page.wait_text("Unpin")
    page.wait_text("No incident", "#health")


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


def test_peers_incoming_paths_and_the_end_of_a_pause_show(start, page):
    receiver = start(IDLE)
    peer = f"http://127.0.0.1:{receiver.port}"
    daemon = start(section("idle", "udp", peer=peer))
    page.open(receiver)
    page.wait_match(r"idle from \S+\s+lo\s+✓ warm\s+[\d.]+ [KM]iB", "[data-key='Incoming paths']")
    page.open(daemon)
    page.wait_text(f"idle to {peer}", "#paths")
    page.click(f"idle to {peer}")
    wait_for(lambda: page.chart("Throughput")["lines"][f"idle to {peer}"], "its own chart")
    receiver.pause()
    page.wait_text("peer paused", "#readings")
    (pause,) = daemon.pause(holder=MARKUP, **{"for": "10m"})["pauses"]
    until = page.script(f"new Date('{pause['until']}').toLocaleTimeString()")
    page.wait_match(f"Paused by {re.escape(MARKUP)} until .*{until}", "#notices")
    page.wait_text(f"Paused by '{MARKUP}'", "#past")
    assert not page.script("document.images.length")


def test_no_view_is_wider_than_a_phone_and_the_theme_changes(start, page, cleanup):
    daemon = start(IDLE)
    sweep = daemon.sweep(**PACED, name="x" * 200)
    cleanup.enter_context(page.sized(360))
    for view, text in {"now": "resting", "sweeps": "1 of 1", f"sweep?id={sweep['id']}": "Cells",
                       "history": "What happened"}.items():
        page.open(daemon, view)
        page.wait_text(text, "main")
        page.wait_fit()
    background = "getComputedStyle(document.body).backgroundColor"
    before = page.script(background)
    page.find("#theme").send_keys(Keys.ENTER)
    assert page.script(background) != before


def test_an_imported_regression_shows_with_its_curves_and_history(start, page):
    daemon = start(IDLE)
    for slower in (1, 1, 1, 1.2):
        sweep = daemon.store_output(outputs.osu_alltoall(slower) * 3, name=MARKUP)
    page.open(daemon)
    page.wait_text("Regressed", "#health")
    page.wait_match(r"Latency is .+ us, 20.0% above the baseline", "[data-key='Regressed cells']")
    page.open(daemon, f"sweep?id={sweep['id']}")
    page.wait_text("Latency against size")
    assert page.lines()["osu_alltoall"][0] == [64, pytest.approx(12e-6)]
    assert page.lines()["osu_alltoall, baseline"][0] == [64, pytest.approx(10e-6)]
    page.click("osu_alltoall size=64")
    page.wait_text(f"Latency of {MARKUP}")
    assert len(page.lines()["result"]) == 4 and len(page.lines()["regressed"]) == 1
