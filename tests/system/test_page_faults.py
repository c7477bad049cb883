"""The page's Now view, on one daemon whose 40 paths and two ports have real faults side by side.

The browser keeps nothing for the page: its storage is blocked throughout.
"""
import contextlib
import math
import os
import re
import signal
from datetime import datetime
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from selenium.webdriver.common.keys import Keys

from harness import outputs, sysfs
from harness.browser import Browser
from harness.daemon import IDLE, Daemon, section
from harness.disk import Disk, fill
from harness.network import Link, Namespace
from harness.nic import Nics
from harness.support import need_root, wait_for

pytestmark = pytest.mark.punctual

LONG = "rack17-leaf03-uplink-to-the-storage-spine"
SOUND = [f"{LONG}-{number:02}" for number in range(34)]
LOSSES = {"lossy": "mod 50 0", "light": "mod 250 0", "severe": "mod 100 < 99",
          "resending": "mod 50 0"}
UNPINNED = {"tx_cpus": "none", "rx_cpus": "none"}


def faulty_paths(links):
    """Makes the faults, and returns the sections."""
    for name, dropped in LOSSES.items():
        links[name].cut_datagrams_apart()
        links[name].rx.filter(f"ip daddr 10.77.0.2 numgen inc {dropped} drop")
    for name in "slow", "healed":
        links[name].tx.run(*"tc qdisc add dev va root tbf rate 1mbit burst 8k limit 8m".split())
    return "".join(
        link.section(name, "tcp", rate="4M", size=1000, **UNPINNED)
        if name in ("slow", "healed", "resending")
        else link.section(name, "udp", rate="1M", size=125, **UNPINNED)
        for name, link in links.items())


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    need_root()
    folder = tmp_path_factory.mktemp("scene")
    with contextlib.ExitStack() as stack:
        def namespace():
            return stack.enter_context(Namespace())

        def start(config, **options):
            return stack.enter_context(Daemon(folder, config, **options))

        nics = Nics(folder, namespace())
        damaged, dim = nics.add("eth0"), nics.add("eth1")
        dim.module(rx_dbm=(-3, -2, -2, -14))
        (sysfs.rdma_port(nics.sysfs, "odd", {}) / "counters/unreadable").mkdir(parents=True)
        links = {name: Link(namespace(), namespace()) for name in (*LOSSES, "slow", "healed")}
        sound = [section(name, "udp", rate="80k", **UNPINNED) for name in SOUND]
        daemon = nics.start(start, nics.config("odd") + "".join(
            [*sound[:32], faulty_paths(links), *sound[32:]]))
        damaged.run(rx_crc_errors_phy=50, rx_bytes_phy=100e9 / 8)
        dim.error_ratio(2e-4, lane=1)
        stack.enter_context(nics.home.entered())
        yield SimpleNamespace(daemon=daemon, links=links,
                              browser=stack.enter_context(Browser(folder, storage=False)))


@pytest.fixture
def page(scene, start):
    """It asks for `start` so as to end before a test's own daemon."""
    with scene.browser.visit():
        yield scene.browser


def incident(daemon, kind, **subject):
    route = f"/api/v1/incidents?{urlencode({'kind': kind, **subject})}"
    return wait_for(lambda: daemon.get(route)["incidents"], route, pause=0.5)[0]


def row(page, name):
    def found():
        return next((each for each in page.rows("#paths") if each["Path"].split()[0] == name), None)
    return wait_for(found, f"the row of {name}")


def named(kind, path):
    """In the headline, which counts the paths where a busy host has made them many."""
    return rf"{kind}: [^.]*({path}|\d+ more)"


def measured(points):
    return [point["y"] for point in points if point["y"] is not None]


def milliseconds(time):
    return 1000 * datetime.fromisoformat(time.replace("Z", "+00:00")).timestamp()


def tick(page, name):
    page.find(f"[aria-label='Chart {name}']").send_keys(Keys.SPACE)


def test_troubled_paths_come_first_and_no_trouble_hides_another(scene, page):
    page.open(scene.daemon)
    for pattern in named("Loss", "lossy"), named("Low rate", "slow"), "Link errors: eth0":
        page.wait_match(pattern, "#health")
    names = [each["Path"].split()[0] for each in page.rows("#paths")]
    assert names.index("lossy") < 10 and names.index("slow") < 10
    lossy, slow = row(page, "lossy"), row(page, "slow")
    assert "✕ loss" in lossy["State"] and "warm" not in lossy["State"] + slow["State"]
    assert float(lossy["Loss, 1 min"].rstrip("%")) == pytest.approx(2, rel=0.25)
    assert "✕ low rate" in slow["State"] and "of 4 Mbit/s" in slow["Throughput"]
    # After midnight, the time has its date before it.
    page.wait_match(r"(?s)Loss: lossy on va\s+[\d.]+% of messages lost.*?Since [^.]*\d:\d\d:\d\d",
                    "#open")
    assert set(page.texts(".legend li")) >= {"lossy", "slow"}


def test_retransmits_and_what_cannot_be_read_show(scene, page):
    page.open(scene.daemon, "now?find=resending")
    wait_for(lambda: re.fullmatch(r"[1-9][\d.]*%", row(page, "resending")["Retransmits"]), "them")
    cause = wait_for(lambda: scene.daemon.status()["sample_errors"].get("rdma:odd/1"), "the error")
    page.wait_text(f"Cannot read rdma:odd/1: {cause}", "#notices")


def test_the_past_is_drawn_at_once_and_loss_stays_within_100_percent(scene, page):
    began = milliseconds(incident(scene.daemon, "loss", path="severe")["began"])
    opened = page.script("Date.now()")
    page.open(scene.daemon, "now?chart=severe")
    chart = page.chart("Loss")
    drawn = [point for point in chart["lines"]["severe"] if point["y"]]
    assert drawn[0]["x"] == pytest.approx(began, abs=5000) and drawn[0]["x"] < opened
    assert all(point["worst"] >= point["y"] for point in drawn)
    assert 0.98 < max(measured(drawn)) <= chart["top"] <= 1


def test_any_path_is_charted_and_keeps_its_colour(scene, page):
    page.open(scene.daemon, "now?chart=lossy&chart=slow&chart=light")
    wait_for(lambda: len(page.chart("Throughput")["colours"]) == 3, "three lines")
    before = page.chart("Throughput")["colours"]
    assert len(page.rows("#paths")) == 20
    page.click("Show 20 more")
    tick(page, "lossy")
    page.find("[name=find]").send_keys("spine-33")
    assert len(page.rows("#paths")) == 1
    tick(page, SOUND[33])
    wait_for(lambda: SOUND[33] in page.chart("Throughput")["lines"], "the last path")
    after = page.chart("Throughput")["colours"]
    assert len(set(after.values())) == 3 and "lossy" not in after
    assert (after["slow"], after["light"]) == (before["slow"], before["light"])
    assert f"chart={SOUND[33]}" in page.driver.current_url


def test_refreshes_keep_the_headline_and_what_the_user_is_doing(scene, page):
    incident(scene.daemon, "loss", path="light")
    for slower in (1, 1, 1, 1.2):
        scene.daemon.store_output(outputs.osu_alltoall(slower) * 3, name="osu")
    page.open(scene.daemon, "now?chart=light&find=light")
    page.wait_match(named("Loss", "light"), "#health")
    page.click_on("summary")
    page.driver.execute_script("""
        const health = document.querySelector("#health");
        window.said = [health.textContent];
        new MutationObserver(() => said.push(health.textContent))
            .observe(health, { childList: true });
        const row = document.querySelector("#paths [aria-label='Chart light']").closest("tr");
        row.querySelector("a").focus();
        getSelection().selectAllChildren(row.querySelector("[data-heading=Throughput]"));""")
    state = ("[getSelection().toString(), document.activeElement.textContent,"
             "document.querySelector('details').open, scrollY > 0]")
    before, others, asked = page.script(state), page.text("#open"), page.requests("series")
    page.wait_refreshes(6)
    assert page.script(state) == before and "bit/s" in before[0] and before[3]
    assert page.text("#open") != others
    assert all(re.search(named("Loss", "light"), each) for each in page.script("said"))
    assert page.requests("series") - asked < 6


def test_ports_show_damaged_frames_fec_and_light(scene, page):
    page.open(scene.daemon)
    for pattern in "Link errors: eth0", "FEC margin: eth1", "Module: eth1":
        page.wait_match(pattern, "#health")
    page.wait_match(r"eth0[^✕]+✕ link errors\s+200 Gbit/s\s+(4[5-9]|5[0-5])[.\d]*%", "#host")
    page.wait_match(r"2.0e-4\s+0 / [\d,]{9,} / 0 / 0\s+-3.0 / -2.0 / -2.0 / -14.0", "#host")
    damage = incident(scene.daemon, "link_errors", device="eth0")
    page.click_on(f"#open a[href$='{damage['id']}']")
    page.wait_match(r"CRC errors on eth0 \+\d+", "#about")
    page.wait_text("the cable or its port", "#about")
    page.open(scene.daemon, f"incident?id={incident(scene.daemon, 'fec_margin')['id']}")
    drawn = measured(page.chart("Errors before FEC")["lines"]["eth1"])
    assert max(drawn) == pytest.approx(2e-4, rel=0.25)


def test_no_number_or_cause_is_off_screen(scene, page):
    lossy = incident(scene.daemon, "loss", path="lossy")
    cut = ("[...document.querySelectorAll('html, .scroll, td')]"
           ".filter((each) => each.scrollWidth > each.clientWidth + 1).map((e) => e.innerText)")
    for view in "now", f"incident?id={lossy['id']}", f"series?path={SOUND[0]}":
        page.open(scene.daemon, view)
        page.chart("Throughput")
        for width in 1280, 800, 390:
            with page.sized(width):
                # A chart follows its box at the next frame.
                wait_for(lambda: not page.script(cut), f"{view} to fit in {width} pixels")


def test_a_recovered_path_is_green_at_once_and_its_incident_keeps_its_start_and_end(scene, page):
    slow = incident(scene.daemon, "rate", path="healed")
    page.open(scene.daemon, "series?path=healed")
    page.wait_text("low rate", "#readings")
    scene.links["healed"].tx.run(*"tc qdisc del dev va root".split())
    wait_for(lambda: incident(scene.daemon, "rate", path="healed")["ended"], "its end")
    page.wait_refreshes(2)
    assert "rate" not in page.text("#readings")
    page.wait_match(r"Low rate: healed\s+a rate of", "#past")
    page.click_on(f"#past .lane a[href$='{slow['id']}']")
    page.wait_text("Ended", "#about")
    chart = page.chart("Throughput")
    assert re.search("; began .*; ended ", chart["description"])
    assert measured(chart["lines"]["usual"]) == [4e6, 4e6]
    assert min(measured(chart["lines"]["healed"])) < 1.2e6


def test_a_level_is_accepted_from_its_incident(scene, page):
    page.open(scene.daemon, f"incident?id={incident(scene.daemon, 'rate', path='slow')['id']}")
    page.click("Accept this level")
    page.wait_text("accepted as usual", "#about")
    assert incident(scene.daemon, "rate", path="slow")["outcome"] == "accepted"
    page.open(scene.daemon, "incident?id=gone")
    page.wait_text("there is no incident 'gone'", "[role=alert]")
    page.driver.get("about:blank")
    assert all("404" in error for error in page.errors())


def test_an_outage_leaves_a_trace_and_a_pause_a_gap(page, start):
    daemon = start(section("sound", "udp", rate="200k") + section("a", "udp", rate="200k"))
    page.open(daemon)
    page.chart("Throughput")
    page.script("document.querySelector(\"[aria-label='Chart a']\").focus()")
    os.kill(daemon.path("a")["tx"]["pid"], signal.SIGKILL)
    wait_for(lambda: incident(daemon, "down")["ended"], "the outage's end")
    wait_for(lambda: page.rows("#paths")[0]["Path"].split()[0] == "a", "its row to move up")
    assert page.script("document.activeElement.ariaLabel") == "Chart a"
    (pause,) = daemon.pause(**{"for": "4s"})["pauses"]
    page.driver.refresh()
    page.wait_match(r"No incident is open. \d ended in the last hour, .*Down: a", "#health")
    page.wait_match(r"Down: a\s+no traffic for", "#past")
    page.wait_text("Paused by", "#past")
    assert row(page, "a")["Restarts"] == "1"

    def between(first, last):
        return [point for point in page.chart("Throughput")["lines"]["a"]
                if first < point["x"] <= last]
    resumed = milliseconds(pause["until"])
    wait_for(lambda: measured(between(resumed, math.inf)), "traffic after the pause", pause=0.5)
    assert measured(between(0, resumed - 4000))
    assert [point["y"] for point in between(resumed - 1500, resumed - 500)] == [None]
    assert not page.chart("Throughput")["joined"]


def test_the_page_works_with_its_storage_blocked(scene, page):
    page.open(scene.daemon)
    page.wait_text("open incidents", "#health")
    assert page.driver.execute_script("try { localStorage; } catch (e) { return e.name; }"
                                      ) == "SecurityError"
    page.find("#theme").click()
    assert page.script("document.documentElement.dataset.theme") == "dark"


def test_a_regression_and_an_outage_show_with_a_full_or_frozen_store(page, start, tmp_path,
                                                                     cleanup):
    disk = Disk(tmp_path, cleanup)
    daemon = start(IDLE + section("a", "udp"), state=disk.folder)
    wait_for(lambda: daemon.path("a").get("throughput_bps"), "a second of traffic to chart")
    for slower in (1, 1, 1, 1.2):
        daemon.store_output(outputs.osu_alltoall(slower) * 3, name="osu")
    filler = fill(disk.folder / "filler")
    daemon.sweep(path="idle", rate="1M")
    page.open(daemon)
    page.wait_text("the disk is full", "#notices")
    page.wait_text("Regressed: osu", "#health")
    page.wait_text("20.0% above the baseline", "[data-key='Regressed cells']")
    filler.unlink()
    with disk.frozen():
        daemon.submit(path="idle", rate="1M", duration="50ms", warmup=0, repeats=1)
        daemon.reload(IDLE + section("a", "udp", tx_cpus=1023))
        page.driver.refresh()
        page.wait_text("the disk does not answer", "#notices")
        page.wait_text("Down: a. Regressed: osu", "#health")
        assert measured(page.chart("Throughput")["lines"]["a"])
        page.driver.get("about:blank")
    assert all("503" in error for error in page.errors())
