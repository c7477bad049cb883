"""The page's History, reached from Now, on regressions that real links have."""
import re
from urllib.parse import urlencode

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from harness import outputs, sysfs
from harness.browser import Browser
from harness.daemon import IDLE, section
from harness.nic import FEC_BITS, Nics
from harness.support import wait_for

pytestmark = pytest.mark.quiet

SWEPT = {"warm": "no", "tx_cpus": "none", "rx_cpus": "none"}
SHORT = {"duration": "200ms", "warmup": "50ms"}
REGRESSED = "[data-key='Regressed cells']"
LONG = "rack17-leaf03-uplink-to-the-storage-spine-" * 3
CHART = "Chart.getChart(document.querySelector('#charts canvas'))"


def sweep_until(daemon, verdict, **request):
    def attempt():
        sweep = daemon.sweep(**SHORT, **request)
        return sweep if sweep["cells"][0]["verdict"] == verdict else None
    return wait_for(attempt, f"a sweep that is {verdict}", patience=90)


def pin_one(daemon, **request):
    """One pin makes a baseline that no noise between sweeps can widen."""
    def attempt():
        sweep = daemon.undisturbed(**SHORT, **request)
        return daemon.request("PUT", f"/api/v1/baselines/{sweep['id']}").status == 200 and sweep
    return wait_for(attempt, "a sweep that can be pinned", patience=90)


def follow_regression(page, daemon, title):
    page.open(daemon)
    page.click_on(f"{REGRESSED} td a")
    page.wait_text(f"{title} of ", "h1")
    page.wait_text("Regressed since", "#about")


def drawn(page, label):
    """The values of a line, once the chart has it."""
    return [y for _, y in wait_for(lambda: page.lines().get(label), f"the line {label}")]


def click_point(page, label, index):
    """From the canvas's centre: Selenium's versions differ in where an element's offsets begin."""
    canvas = page.find("#charts canvas")
    page.script("document.querySelector('#charts canvas').scrollIntoView({block: 'center'})")
    x, y = page.script(f"""((chart) => {{
        const line = chart.data.datasets.findIndex((each) => each.label === {label!r});
        const {{ x, y }} = chart.getDatasetMeta(line).data.at({index});
        return [x - chart.width / 2, y - chart.height / 2].map(Math.round); }})({CHART})""")
    ActionChains(page.driver).move_to_element(canvas).move_by_offset(x, y).click().perform()


def wait_address(page, ending):
    wait_for(lambda: page.driver.current_url.endswith(ending), ending)


def offered(page, name):
    return page.texts(f"[name={name}] option")


def test_a_slower_link_is_explained_and_its_level_accepted(start, page, link):
    def shape(rate):
        link.tx.run(*f"tc qdisc replace dev va root tbf rate {rate} burst 64k limit 256k".split())

    shape("100mbit")
    daemon = start(link.section("a", "tcp", size=1000, **SWEPT))
    good = pin_one(daemon)
    shape("40mbit")
    link.rx.ip("link set vb mtu 1600")
    first, last = (sweep_until(daemon, "regressed") for _ in range(2))

    page.open(daemon)
    since = page.find(f"{REGRESSED} [data-heading=Since] a")
    assert since.get_attribute("href").endswith(first["id"])
    assert page.script(f"new Date('{first['started']}').toLocaleTimeString()") in (
        since.get_attribute("textContent"))
    follow_regression(page, daemon, "Throughput")
    before, after = page.wait_match(r"Throughput went from (\S+) Mbit/s to (\S+) Mbit/s",
                                    "#about").groups()
    assert 60 < float(before) < 110 and 0 < float(after) < 50
    assert "mtu of vb from 1500 to 1600" in page.text("#about")
    finding = last["cells"][0]["comparison"]["measures"]["throughput_bps"]
    assert drawn(page, "baseline")[-1] == finding["baseline"] == drawn(page, "pinned")[0]
    assert drawn(page, "threshold")[-1] == finding["limit"]
    assert drawn(page, "regressed")[-1] == finding["value"]
    assert len(drawn(page, "host change")) == 1
    assert "Regressed from" in page.text("#past")

    page.click("Accept this level")
    page.wait_text("This level was accepted.", "#past")
    assert drawn(page, "accepted") == [finding["value"]]
    assert not daemon.get("/api/v1/regressions")["regressions"]
    assert "Regressed since" not in page.text("#about")
    daemon.call("DELETE", f"/api/v1/baselines/{last['id']}")
    point = daemon.get("/api/v1/history?path=a")["points"][-1]
    assert point["accepted"] and "pinned" not in point
    click_point(page, "pinned", 0)
    wait_address(page, f"#sweep?id={good['id']}")


def test_loss_opens_on_loss_and_a_dead_link_cannot_be_accepted(start, page, link):
    link.cut_datagrams_apart()
    daemon = start(link.section("a", "udp", size=125, **SWEPT))
    request = {"rate": "10M", "tolerance": "50%", "name": "n"}
    pin_one(daemon, **request)
    link.rx.filter("ip daddr 10.77.0.2 numgen inc mod 50 0 drop")
    sweep_until(daemon, "regressed", **request)
    follow_regression(page, daemon, "Loss on the link")
    page.wait_text("Loss on the link went from 0% to", "#about")
    assert drawn(page, "regressed")[0] == pytest.approx(0.02, rel=0.5)
    assert "nothing that Warmwire records" in page.text("#about")

    link.rx.filter("ip daddr 10.77.0.2 drop")
    sweep_until(daemon, "regressed", **request)
    follow_regression(page, daemon, "Throughput")
    page.wait_match(r"Throughput went from \S+ Mbit/s to 0 ", "#about")
    assert "stalled" in page.text("#about") and "cannot be accepted" in page.text("#about")
    assert not page.texts("#about button")


def test_a_queue_opens_on_the_round_trip_which_another_cell_keeps(start, page, switched):
    daemon = start(switched.section("a", "udp", size=125, **SWEPT))
    request = {"rate": "1M", "tolerance": "50%", "name": "n"}
    daemon.undisturbed(**SHORT, rate="2M")
    pin_one(daemon, **request)
    with switched.queue(0.04):
        sweep_until(daemon, "regressed", **request)
    follow_regression(page, daemon, "Round trip")
    assert drawn(page, "regressed")[0] > max(0.01, drawn(page, "threshold")[-1])
    page.open(daemon, "history?" + urlencode({"path": "a", "cell": "size=125 rate=1Mbit"}))
    page.wait_text("Round trip of a size=125 rate=1Mbit", "h1")

    wait_for(lambda: len(offered(page, "cell")) == 2, "both cells")
    page.find("[name=cell]").send_keys(Keys.ARROW_DOWN)
    page.wait_text("Round trip of a size=125 rate=2Mbit", "h1")
    assert page.script("document.activeElement.name") == "cell"
    page.click("Throughput")
    page.wait_text("Throughput of a size=125 rate=2Mbit", "h1")


def test_firmware_fec_pcie_incidents_and_invalid_sweeps_are_marked(start, link, tmp_path, cleanup):
    def pcie(width):
        return {"device__current_link_speed": "16.0 GT/s PCIe", "device__current_link_width": width,
                "device__max_link_speed": "16.0 GT/s PCIe", "device__max_link_width": 16}

    def swept_with(fact, wanted):
        """The daemon reads a port a moment after it has changed."""
        wait_for(lambda: any(each.get(fact) == wanted for each in daemon.status()["ports"]), fact)
        return daemon.sweep(**SHORT, rate="1M")

    nics = Nics(tmp_path, link.tx)
    port = nics.adopt("va")
    port.set(rx_bytes_phy=0, tx_bytes_phy=0)
    port.write("firmware", b"28.39.1002")
    sysfs.nic(nics.sysfs, link.tx, "va", **pcie(16))
    config = nics.config("va") + section("a", "udp", rx_netns=link.rx.name, rx_address="10.77.0.2",
                                         size=125, **SWEPT)
    cleanup.enter_context(link.tx.entered())
    daemon = nics.start(start, config)
    page = cleanup.enter_context(cleanup.enter_context(Browser(tmp_path)).visit())
    pin_one(daemon, rate="1M")
    page.open(daemon, "history")
    assert drawn(page, "result")

    port.write("firmware", b"28.41.1000")
    port.set(fec_mode=FEC_BITS["base-r"])
    port.facts(**pcie(4))
    page.wait_text("Degraded link: va", "#past")
    swept_with("firmware", "28.41.1000")
    for change in ("firmware of va from 28.39.1002 to 28.41.1000", "fec of va from rs to base-r",
                   "PCIe width of va from 16 to 4"):
        page.wait_text(change, "#past")
    daemon.reload(config + "link_speed = 200G\n")
    port.facts(speed=100000)
    invalid = swept_with("speed_bps", 100e9)
    page.wait_text("The result is invalid: wrong_link_speed", "#about")
    # The incidents that link_speed opens may begin before that sweep, or after it.
    newest = next(row["What changed"] for row in page.rows("#past")
                  if "Degraded link" not in row["What changed"])
    assert "link speed of va from 200 Gbit/s to 100 Gbit/s" in newest
    assert page.text("#past").count("firmware of va") == 1
    assert drawn(page, "incident") and len(drawn(page, "host change")) == 2
    click_point(page, "no verdict", -1)
    wait_address(page, f"#sweep?id={invalid['id']}")


def osu_bw(rate, sizes):
    """Three runs, which would be taken for copies of one if they were the same."""
    return "".join(outputs.long_osu_bw(0) + "".join(f"{size} {rate + step:.2f}\n" for size in sizes)
                   for step in (-1, 0, 1))


def test_an_import_is_one_row_and_its_cells_are_in_the_order_of_their_sizes(start, page):
    sizes = [1 << power for power in range(23)]
    daemon = start(IDLE)
    page.open(daemon, "history")
    page.wait_text("No cell has been swept yet.")
    daemon.store_output(osu_bw(1000, sizes), name=LONG)
    assert drawn(page, "result") == [8e9]
    assert page.script(f"{CHART}.getDatasetMeta(0).data[0].options.radius") > 0
    assert re.search(r"20\d\d", page.script(f"{CHART}.options.scales.x.title.text"))
    for rate in (1000, 1000, 700):
        daemon.store_output(osu_bw(rate, sizes), name=LONG)

    page.open(daemon)
    page.wait_text("The worst of 23 regressed cells", REGRESSED)
    assert len(page.rows(REGRESSED)) == 1
    page.click_on(f"{REGRESSED} summary")
    in_order = [cell["cell"] for cell in daemon.result(daemon.listed()[0]["id"])["cells"]]
    assert page.texts(f"{REGRESSED} li a") == in_order
    page.open(daemon, f"history?path={LONG}")
    page.wait_text("Throughput went from 8 Gbit/s to 5.6 Gbit/s", "#about")
    wait_for(lambda: offered(page, "cell") == in_order, "the cells")
    for width in (390, 800):
        with page.sized(width):
            page.wait_fit()
            assert page.labels_are_apart()

    for wrong, words in (("path=gone", "gone"), (f"path={LONG}&cell=gone", "no such cell"),
                         ("measure=gone", "measure")):
        page.open(daemon, f"history?{wrong}")
        page.wait_text(words, "[role=alert]")
        wait_for(lambda: LONG in offered(page, "path"), "the chooser")
    page.find("[name=cell]").send_keys(Keys.HOME)
    page.wait_text(f"Throughput of {LONG} {in_order[0]}", "h1")
    assert all(re.search("status of 40[04]", error) for error in page.errors())


def test_a_fall_after_an_accepted_level_names_the_last_sweep_that_had_it(start, page):
    daemon = start(IDLE)
    for rate in (1000, 1000, 1000, 600):
        daemon.store_output(osu_bw(rate, [64]), name="n")
    follow_regression(page, daemon, "Throughput")
    page.click("Accept this level")
    page.wait_text("That level is accepted.", "#about")
    good, bad = (daemon.store_output(osu_bw(rate, [64]), name="n")["id"] for rate in (600, 300))
    page.wait_text("Throughput went from 4.8 Gbit/s to 2.4 Gbit/s", "#about")
    for fact, sweep in ("Last at the baseline", good), ("Regressed since", bad):
        assert page.find(f"[data-key='{fact}'] a").get_attribute("href").endswith(sweep)


def test_a_long_history_has_its_step_and_says_what_it_leaves_out(start, page):
    daemon = start(IDLE)
    for rate in [1000] * 20 + [1030] * 20:
        daemon.store_output(osu_bw(rate, [64]), name="long")
    daemon.store_output(outputs.long_osu_bw(1001), name="wide")
    page.open(daemon, "history?" + urlencode(
        {"path": "long", "cell": "size=64 benchmark=osu_bw", "limit": 39}))
    page.wait_text("Only the latest 39 sweeps are shown.", "#charts")
    page.click("Show older ones")
    wait_for(lambda: len(drawn(page, "result")) == 40, "all results")
    assert "Only the latest" not in page.text("#charts")
    assert drawn(page, "level between steps") == [8e9, 8e9, 8.24e9, 8.24e9]
    assert "A step from 8 Gbit/s to 8.24 Gbit/s (+3.0%)" in page.text("#past")
    page.click("Every sweep")
    page.wait_text("10 of 40 are shown", "#past")
    Select(page.find("[name=path]")).select_by_value("wide")
    page.wait_text("Only 1,000 cells are offered", "#chooser")
