"""Results and comparisons: the route that compares, and both in a real browser."""
import copy
import json
import socket

import pytest
from selenium.webdriver.common.keys import Keys

from harness import outputs
from harness.client import value
from harness.crowd import IMPORTS
from harness.cuda import MODULE, StandIn
from harness.daemon import IDLE, section
from harness.nic import Nics
from harness.support import BUILD, need, wait_for

LONG = "<b>" + "a-long-name" * 12
BRIEF = {"duration": "30ms", "warmup": 0}


def show(page, daemon, sweep, other=None):
    """Returns the rows of its table."""
    page.driver.get("about:blank")
    page.open(daemon, f"sweep?id={sweep['id']}&compare={other['id'] if other else ''}")
    page.wait_text("Comparison" if other else "Cells", "#cells h2")
    return page.rows("#cells")


def charts(page):
    """The lines of each, by its title. The edges of bands have no label."""
    return {title: {label: line for label, line in page.lines(index).items() if label}
            for index, title in enumerate(page.texts("#charts h2"))}


def points(cells, setting, measure):
    return [[cell["settings"].get(setting, 1), value(cell, measure)] for cell in cells]


def comparison(after, before):
    return f"/api/v1/comparisons/{after['id']}?baseline={before['id']}"


def store_altered(daemon, sweep, change, **members):
    """Imports a real result as another host's, with undisturbed trials that `change` alters."""
    sweep = copy.deepcopy({**sweep, **members})
    for cell in sweep["cells"]:
        for trial in cell["trials"]:
            trial.update(flags=[], notes=[], causes={})
            change(cell, trial)
    reply = daemon.request("POST", IMPORTS, sweep)
    assert reply.status == 201, reply.body
    return reply.json()


def test_the_route_gives_what_the_command_prints(start):
    daemon = start(IDLE)
    old = daemon.store_output(outputs.long_osu_bw(70), name="old")
    new = daemon.store_output(outputs.long_osu_bw(80, rate=900), name="new")
    live = [daemon.sweep(size=sizes, rate="10M", **BRIEF) for sizes in ([100, 200], [200, 300])]
    for before, after in (old, new), (new, old), live:
        for option, parameter in ([], ""), (["--tolerance=5%"], "&tolerance=5%25"):
            printed = daemon.cli("--json", "compare", before["id"], after["id"], *option,
                                 check=False)
            assert daemon.get(comparison(after, before) + parameter) == json.loads(printed.stdout)
    cells = daemon.get(comparison(new, old) + "&tolerance=5%25")["cells"]
    assert [cell["verdict"] for cell in cells] == ["regressed"] * 70 + ["no_baseline"] * 10
    finding = cells[0]["comparison"]["measures"]["throughput_bps"]
    assert finding["change_ratio"] == pytest.approx(-0.1)
    assert daemon.get(f"/api/v1/sweeps/{live[1]['id']}") == live[1]

    gone = {"id": "gone"}
    for route, status, field in ((comparison(gone, old), 404, "id"),
                                 (comparison(old, gone), 404, "baseline"),
                                 (comparison(old, {"id": ""}), 400, "baseline"),
                                 (comparison(old, new) + "&tolerance=much", 400, "tolerance"),
                                 (comparison(old, live[0]), 409, None)):
        reply = daemon.request("GET", route)
        assert (reply.status, reply.json()["error"]["field"]) == (status, field)


def test_comparisons_that_nobody_reads_are_bounded_and_end_with_their_clients(start, cleanup):
    daemon = start(IDLE)
    sweep = daemon.store_output(outputs.long_osu_bw(10000))
    small = daemon.store_output(outputs.osu_bw())
    clients = [cleanup.enter_context(socket.socket()) for _ in range(4)]
    for client in clients:
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.connect((daemon.host, daemon.port))
        client.sendall(f"GET {comparison(sweep, sweep)} HTTP/1.0\r\n\r\n".encode())
    daemon.status()
    assert daemon.request("GET", comparison(small, small)).status == 429
    for client in clients:
        client.close()
    wait_for(lambda: daemon.request("GET", comparison(small, small)).status == 200, "room")


def test_the_axes_are_what_was_varied_and_what_was_asked(start, page):
    daemon = start(IDLE + section("stream", "tcp", warm="no"))
    for setting, request in (("streams", {"preset": "queues"}), ("flows", {"flows": [1, 4]})):
        sweep = daemon.sweep(path="stream", **request, **BRIEF)
        rows = show(page, daemon, sweep)
        assert charts(page) == {f"Throughput against {setting}": {
            "stream": points(sweep["cells"], setting, "throughput_bps")}}
        assert not {"Loss-free rate", "Latency", "Bus bandwidth", "GPU work"} & set(rows[0])

    sweep = daemon.sweep(preset="latency", poll="sleep", duration="300ms")
    show(page, daemon, sweep)
    assert list(charts(page))[0] == "Round trip by path"
    assert page.lines()["median"] == [[value(cell, "rtt_p50_seconds"), row]
                                      for row, cell in enumerate(sweep["cells"])
                                      if "rtt_p50_seconds" in cell["measures"]]

    sweep = daemon.sweep(path="idle", size=[100, 1000], rate=["1M", "2M", "20M"], **BRIEF)
    show(page, daemon, sweep)
    title, lines = next(iter(charts(page).items()))
    assert (title, set(lines)) == ("Loss against offered rate", {"idle size=100", "idle size=1000"})
    page.click("Size")
    page.wait_text("Throughput against size", "#charts h2")
    assert page.lines()["idle rate=20Mbit"] == points(sweep["cells"][4:], "size", "throughput_bps")


def test_an_import_has_its_bandwidth_spread_baseline_and_cliff(start, page):
    daemon = start(IDLE)
    (row, *_) = show(page, daemon, daemon.store_output(outputs.nccl()))
    drawn = charts(page)
    assert list(drawn) == ["Bus bandwidth against size", "Latency against size"]
    assert drawn["Bus bandwidth against size"]["alltoall_perf in_place=yes"] == [
        [size, 48e9] for size in outputs.SIZES]
    assert set(row) == {"Cell", "Latency", "Algorithm bandwidth", "Bus bandwidth", "Verdict"}
    assert "Run again" not in page.text("main")
    with page.sized(390):
        page.wait_fit()
        assert page.rows("#cells")[0]["Bus bandwidth"] == "24 Gbit/s"

    def run(slower):
        return outputs.long_osu_bw(0) + "".join(
            f"{1024 << step} {rate / slower:.2f}\n"
            for step, rate in enumerate((1000, 1000, 1000, 400, 400, 1000)))
    assert daemon.call("PUT", f"/api/v1/baselines/{daemon.store_output(run(0.5))['id']}")["pinned"]
    show(page, daemon, daemon.store_output(run(1) + run(1.01) + run(0.99)))
    lines = page.lines()
    assert lines["osu_bw"][0] == [1024, 8e9] and lines["osu_bw, baseline"][0] == [1024, 16e9]
    assert lines[""][0] == [1024, pytest.approx(8e9 / 0.99, 1e-4)]
    assert lines["cliff"] == [[8192, 3.2e9]]
    assert "60% less throughput at 8 KiB than at 4 KiB" in page.text("#charts")


def test_any_two_imports_compare_and_the_keyboard_keeps_its_place(start, page):
    daemon = start(IDLE)
    old = daemon.store_output(outputs.osu_bw() * 3, name=LONG, label="mpi=4")
    daemon.call("PUT", f"/api/v1/baselines/{old['id']}")
    others = [daemon.store_output(outputs.perftest()) for _ in range(51)]
    new = daemon.store_output(outputs.osu_bw(1.25) + outputs.osu_bw(1.251) + outputs.osu_bw(1.249),
                              name="new", label="mpi=5")
    show(page, daemon, new)
    wait_for(lambda: len(page.texts("option")) == 53, "every other sweep to be offered")
    # The pins come in an answer of their own, which moves that sweep to the top.
    page.find("optgroup[label=Pinned]")
    page.find("[name=compare]").send_keys(Keys.DOWN)
    page.wait_text("Changed: label mpi from 4 to 5.", "#against")
    assert f"compare={old['id']}" in page.driver.current_url
    assert [(row["Change"].split()[0], row["Verdict"]) for row in page.rows("#cells")] == [
        ("−20.0%", "✕ regressed")] * 3
    assert page.lines()["osu_bw, other sweep"] == points(old["cells"], "size", "throughput_bps")

    page.driver.switch_to.active_element.send_keys(Keys.DOWN)
    page.wait_text("Cannot compare: the two sweeps have no cell", "[role=alert]")
    assert page.script("document.activeElement.value") == others[-1]["id"]
    assert page.text("#cells h2") == "Cells" and all("409" in error for error in page.errors())


def test_a_comparison_leaves_out_the_invalid_has_both_curves_whole_and_fits(start, page):
    def lose(cell, trial):
        trial["measures"].update(throughput_bps=cell["settings"]["rate"] / 2, loss_ratio=0.5,
                                 offered_bps=cell["settings"]["rate"])

    def short_cut(cell, trial):
        trial["measures"].update(throughput_bps=cell["settings"]["rate"], loss_ratio=0,
                                 offered_bps=cell["settings"]["rate"])
        trial["flags"] = ["not_crossed"] * (cell["settings"]["rate"] == 4e6)

    daemon = start(section("p" * 60, "udp", warm="no"))
    real = daemon.sweep(rate=["1M", "2M", "4M", "80M"], **BRIEF)
    sound = store_altered(daemon, real, short_cut, name=LONG)
    lossy = store_altered(daemon, real, lose, cells=real["cells"][:3], name=LONG)
    rows = show(page, daemon, lossy, sound)
    assert [(row["Change"].split("\n")[0], row["Verdict"].split("\n")[0]) for row in rows] == [
        ("−50.0%", "✕ regressed"), ("−50.0%", "✕ regressed"), ("", "– no baseline"),
        ("", "– not judged")]
    assert "invalid" in rows[2]["Other sweep"] and rows[3]["This sweep"] == "not measured"
    page.wait_text("In the other sweep, not_crossed: ", "#cells")
    assert [line for line in charts(page)["Loss against offered rate"].values() if line] == [
        [[1e6, 0.5], [2e6, 0.5], [4e6, 0.5]], [[1e6, 0], [2e6, 0], [80e6, 0]]]
    assert page.script("""Object.values(Chart.instances).every(({ data, scales: { x, y } }) => data
        .datasets.flatMap((line) => line.data).every((point) => point.x >= x.min
            && point.x <= x.max && point.y >= y.min && point.y <= y.max))""")
    for other in sound, None:
        show(page, daemon, lossy, other)
        for width in 390, 800, 1280:
            with page.sized(width):
                page.wait_fit()
                assert page.labels_are_apart()
    invalid = show(page, daemon, sound, lossy)[2]
    assert (invalid["Change"], invalid["Verdict"]) == ("", "– not judged")


def test_a_comparison_waits_for_a_running_sweep_and_a_link_may_have_expired(start, page):
    daemon = start(IDLE)
    ended = daemon.sweep(rate="1M", **BRIEF)
    endless = daemon.submit(rate="1M", duration="1h", repeats=1)
    queued = daemon.submit(rate="1M", repeats=1, **BRIEF)
    for pair in (ended, {"id": endless}), ({"id": endless}, ended):
        assert daemon.request("GET", comparison(*pair)).json()["error"]["message"] == (
            f"sweep {endless} has finished no trial")
    page.open(daemon, f"sweep?id={ended['id']}&compare={queued}")
    page.wait_text("The other sweep has not ended.")
    page.wait_text("Cells", "#cells h2")
    daemon.call("DELETE", f"/api/v1/sweeps/{endless}")
    page.wait_text("Comparison", "#cells h2")
    assert "has not ended" not in page.text("main")

    page.open(daemon, "sweep?id=gone")
    page.wait_text("A sweep that is not pinned expires.")
    page.click("The list")
    page.wait_text(ended["id"], "#sweeps")
    assert all("404" in error for error in page.errors())


def test_long_names_that_differ_in_the_middle_are_told_apart(start, page):
    names = [f"rack17-leaf0{leaf}-uplink-to-the-storage-spine" for leaf in (3, 4)]
    daemon = start("".join(section(name, "udp", warm="no") for name in names))
    show(page, daemon, daemon.sweep(rate="1M", **BRIEF))
    rows = page.script("Chart.getChart(document.querySelector('canvas')).scales.y.ticks"
                       ".map((tick) => tick.label)")
    show(page, daemon, daemon.sweep(rate="1M", size=[100, 200], **BRIEF))
    for labels in rows, charts(page)["Throughput against size"]:
        assert list(labels) == ["…17-leaf03-upli…age-spine", "…17-leaf04-upli…age-spine"]


def test_a_failed_request_leaves_progress_and_cancel_and_a_result_can_be_run_again(start, page):
    daemon = start(IDLE)
    sweep = daemon.submit(size=[100, 200], rate="1M", duration="1h", repeats=1)
    page.open(daemon, f"sweep?id={sweep}")
    page.wait_text("0 of 2 trials")
    with page.unreachable("sweeps/"):
        page.wait_text("This may be out of date")
        for _ in range(2):
            page.click("Cancel")
            page.wait_text("did not answer", "[role=alert]")
        assert len(page.texts("[role=alert]")) == 1 and "0 of 2 trials" in page.text("main")
    page.click("Cancel")
    page.wait_text("No trial was finished.")
    page.wait_text("No pin: that sweep has no cell that can be a baseline")
    assert "Pin as baseline" not in page.text("main") and not page.texts("[role=alert]")
    assert daemon.request("PUT", f"/api/v1/baselines/{sweep}").status == 409
    assert "Request: size=100, 200 rate=1M duration=1h repeats=1" in page.text("main")
    page.click("Run again")
    assert page.find("#start [name=size]").get_attribute("value") == "100, 200"

    show(page, daemon, daemon.store_output(outputs.osu_bw()))
    for action, pinned in ("Pin as baseline", True), ("Unpin", False):
        page.click(action)
        page.control("Unpin" if pinned else "Pin as baseline")
        assert daemon.listed()[0]["pinned"] == pinned


def test_a_result_that_crossed_a_wire_has_its_line_rate(start, page, link, tmp_path):
    nics = Nics(tmp_path, link.tx)
    for device in "va", "vb":
        nics.adopt(device).run(tx_bytes_phy=1e9, rx_bytes_phy=1e9)
    link.shape("200mbit")
    daemon = start(link.section("cable", "tcp", tx_device="va", rx_device="vb", warm="no"),
                   prefix=nics.prefix[len(link.tx.prefix):])
    rows = show(page, daemon, daemon.sweep(size=["1K", "64K"], duration="200ms"))
    assert [row["Wire"] for row in rows] == ["✓ crossed\nat 10 Gbit/s"] * 2
    assert [y for _, y in page.lines()["line rate, 10 Gbit/s"]] == [10e9, 10e9]


def test_dpdk_and_gpu_work_show(start, page, tmp_path):
    need((BUILD / "warmwire-dpdk").exists() and MODULE.exists(), "a build with DPDK and CUDA")
    daemon = start(section("memif", "dpdk", tx_device="net_memif", rx_device="net_memif", warm="no",
                           gemm_dim=32, fft_len=16), prefix=StandIn(tmp_path).prefix)
    sweep = daemon.sweep(preset="gpu", rate="20M")
    rows = show(page, daemon, sweep)
    assert all(row["Cell"].endswith(" dpdk") for row in rows)
    assert ["calls/s" in row["GPU work"] for row in rows] == [False, True, True]
    assert charts(page)["Throughput by workload"] == {
        "memif": [[value(cell, "throughput_bps"), row] for row, cell in enumerate(sweep["cells"])]}
    assert page.script("Chart.getChart(document.querySelector('canvas')).scales.y.ticks"
                       ".map((tick) => tick.label)") == ["none", "fft", "gemm"]


@pytest.mark.unsanitized
def test_ten_thousand_cells_are_shown_a_part_at_a_time(start, page):
    """`make bench` has the longest task."""
    daemon = start(IDLE)
    sweep = daemon.store_output(
        outputs.long_osu_bw(10000).replace(f"7777{1000:26.2f}", f"7777{10:26.2f}"))
    assert len(show(page, daemon, sweep)) == 100
    assert "100 of 10000 are shown" in page.text("#cells")
    assert len(page.lines()["osu_bw"]) <= 400 and [7777, 80e6] in page.lines()["osu_bw"]
    page.find("[name=find]").send_keys("size=9999")
    wait_for(lambda: [row["Cell"] for row in page.rows("#cells")] == ["osu_bw size=9999"],
             "the cell")
