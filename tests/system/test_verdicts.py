"""Verdicts on real links, whose rate the kernel's shaper sets."""
import json
import statistics

import pytest

from harness.client import value
from harness.daemon import schedule, section
from harness.support import BUILD, Process, need_two_cpus, run, wait_for

SHORT = {"duration": "300ms", "warmup": "100ms", "repeats": 3}
OPTIONS = [f"--{name}={given}" for name, given in SHORT.items()]

# Of 1,514 bytes in a full frame, with TCP's timestamps.
PAYLOAD_SHARE = 1448 / 1514

RESHAPED = {"what": "qdisc of va", "before": "tbf rate 1Gbit burst 2.10 MB limit 8M",
            "after": "tbf rate 850Mbit burst 2.10 MB limit 8M"}

pytestmark = pytest.mark.quiet


@pytest.fixture
def shaped(link):
    need_two_cpus()
    link.shape("1gbit")
    return link


def judged(command):
    """Runs a sweep's command until the host leaves it alone. Gives its exit status and sweep."""
    def attempt():
        result = command()
        assert result.returncode in (0, 1), result.stderr
        sweep = json.loads(result.stdout)
        return None if "not_judged" in sweep["verdicts"] else (result.returncode, sweep)
    return wait_for(attempt, "an undisturbed sweep", patience=120)


def verdict(sweep):
    (cell,) = sweep["cells"]
    return cell["verdict"]


def test_a_link_that_loses_15_percent_regresses_and_recovers(start, shaped):
    config = shaped.section("a", "tcp", warm="no")
    daemon = start(config)

    def sweep():
        return judged(lambda: daemon.cli("sweep", "--json", "--name=n", *OPTIONS, check=False))

    good = [sweep() for _ in range(5)]
    assert [(status, verdict(each)) for status, each in good] == (
        [(0, "no_baseline")] * 3 + [(0, "ok")] * 2)

    shaped.shape("850mbit")
    shaped.rx.ip("link set vb mtu 1600")
    status, bad = sweep()
    (cell,) = bad["cells"]
    finding = cell["comparison"]["measures"]["throughput_bps"]
    assert (status, cell["verdict"]) == (1, "regressed") and len(cell["reruns"]) >= 6
    assert finding["baseline"] == pytest.approx(1e9 * PAYLOAD_SHARE, rel=0.04)
    assert finding["change_ratio"] == pytest.approx(-0.15, abs=0.04)
    assert 0.05 - 1e-6 <= finding["threshold_ratio"] < 0.15
    assert cell["comparison"]["host_changes"] == [
        {"what": "mtu of vb", "before": "1500", "after": "1600"}, RESHAPED]
    assert "mtu of vb from 1500 to 1600" in daemon.cli("show", bad["id"], check=False).stdout

    daemon.stop()
    daemon = start(config, state=daemon.state)
    metrics = daemon.metrics()
    labels = {"sweep": "n", "path": "a", "cell": "size=64K"}
    assert metrics("sweep_regressed", **labels) == metrics("sweep_valid", **labels) == 1
    assert 8 * metrics("sweep_throughput_bytes_per_second", **labels) == pytest.approx(
        value(cell, "throughput_bps"))
    assert 8 * metrics("sweep_baseline_bytes_per_second", **labels) == pytest.approx(
        finding["baseline"])
    assert verdict(sweep()[1]) == "regressed"
    (regression,) = daemon.get("/api/v1/regressions")["regressions"]
    assert (regression["path"], regression["first_sweep"]) == ("a", bad["id"])
    assert daemon.cli("compare", good[-1][1]["id"], bad["id"], check=False).returncode == 1

    shaped.shape("1gbit")
    status, recovered = sweep()
    assert (status, verdict(recovered)) == (0, "ok")
    assert daemon.metrics()("sweep_regressed", **labels) == 0
    assert daemon.get("/api/v1/regressions") == {"regressions": []}
    points = daemon.get("/api/v1/history?path=a")["points"]
    assert sum("host_changes" in point for point in points) == 2
    assert points[-1]["value"] == pytest.approx(1e9 * PAYLOAD_SHARE, rel=0.04)


def test_a_runner_without_state_judges_by_exported_files(shaped, tmp_path):
    config, home = tmp_path / "conf", tmp_path / "home"
    config.write_text(shaped.section("a", "tcp"))
    home.mkdir()

    def sweep(*options):
        return judged(lambda: run(BUILD / "warmwire", "sweep", "--standalone", "--config", config,
                                  "--json", *OPTIONS, *options, check=False, env={"HOME": home}))

    files = [tmp_path / f"{number}.json" for number in range(5)]
    for file in files:
        status, first = sweep("--require-verdict")
        assert (status, verdict(first)) == (1, "no_baseline")
        file.write_text(json.dumps(first, indent=1).replace("\n", "\r\n"), encoding="utf-16")
    shaped.shape("850mbit")
    status, bad = sweep("--baseline", *files, "--label", "firmware=2")
    comparison = bad["cells"][0]["comparison"]
    assert (status, verdict(bad), comparison["baseline_sweeps"]) == (1, "regressed", 5)
    assert comparison["host_changes"] == [{"what": "label firmware", "after": "2"}, RESHAPED]
    assert verdict(sweep("--baseline", *files, "--tolerance", "30%")[1]) == "ok"
    shaped.shape("1gbit")
    status, recovered = sweep("--baseline", *files, "--require-verdict")
    assert (status, verdict(recovered)) == (0, "ok")
    assert not list(home.iterdir())


def test_pins_come_before_history_and_accept_a_new_level(start, shaped):
    daemon = start(shaped.section("a", "tcp", warm="no"))
    request = {**SHORT, "name": "n"}
    first = daemon.undisturbed(**request)
    daemon.cli("baseline", "pin", first["id"])
    shaped.shape("500mbit")
    bad = daemon.undisturbed(**request)
    assert (verdict(bad), bad["cells"][0]["comparison"]["basis"]) == ("regressed", "pinned")

    assert daemon.request("PUT", f"/api/v1/baselines/{bad['id']}").json()["pinned"]
    assert daemon.metrics()("sweep_regressed") == 0
    assert not daemon.get("/api/v1/regressions")["regressions"]
    assert verdict(daemon.undisturbed(**request)) == "ok"
    shaped.shape("1gbit")
    assert verdict(daemon.undisturbed(**request)) == "improved"
    assert verdict(daemon.undisturbed(**request, baseline=first["id"])) == "ok"

    assert first["id"] in daemon.cli("baseline", "list").stdout
    daemon.cli("baseline", "unpin", first["id"], bad["id"])
    assert daemon.get("/api/v1/baselines") == {"baselines": []}


def test_only_recovery_or_a_pin_at_its_level_ends_a_regression(start, shaped):
    daemon = start(shaped.section("a", "tcp", warm="no") + schedule("n", rate="max", **SHORT))

    def sweep_at(rate, **request):
        shaped.shape(rate)
        return daemon.undisturbed(**{"run": "n", **SHORT, "repeats": 1, **request})

    def regressed():
        listed = len(daemon.get("/api/v1/regressions")["regressions"])
        assert daemon.metrics()("sweep_regressed", cell="size=64K") == listed
        return listed

    daemon.cli("baseline", "pin", sweep_at("800mbit")["id"])
    lower, lowest = sweep_at("500mbit"), sweep_at("300mbit")
    assert verdict(sweep_at("300mbit", tolerance="90%")) == "ok" and regressed()
    assert verdict(sweep_at("300mbit", baseline=lowest["id"])) == "ok" and regressed()
    assert verdict(sweep_at("300mbit", size="8K")) == "no_baseline" and regressed()
    daemon.cli("baseline", "pin", lower["id"])
    assert regressed()
    daemon.cli("baseline", "pin", lowest["id"])
    assert not regressed()
    (cell,) = sweep_at("240mbit")["cells"]
    assert (cell["verdict"], cell["comparison"]["baseline_sweeps"]) == ("regressed", 1)


def test_a_disturbed_trial_gives_no_verdict_and_ends_no_regression(start):
    tx, rx = need_two_cpus()
    daemon = start(section("a", "tcp", tx_cpus=tx, rx_cpus=rx, warm="no"))
    request = {"name": "n", "min_throughput": "5Tbit", "duration": "300ms"}
    assert verdict(daemon.undisturbed(**request)) == "regressed"
    with Process("taskset", "-c", tx, "sh", "-c", "while :; do :; done"):
        sweep = daemon.sweep(**request)
    (cell,) = sweep["cells"]
    assert cell["verdict"] == "not_judged" and "contended" in cell["comparison"]["summary"]
    metrics = daemon.metrics()
    assert (metrics("sweep_valid"), metrics("sweep_regressed")) == (0, 1)
    refusal = daemon.request("PUT", f"/api/v1/baselines/{sweep['id']}")
    assert refusal.status == 409 and "no cell" in refusal.json()["error"]["message"]
    assert verdict(daemon.undisturbed(name="n", min_throughput="1M")) == "ok"


def test_loss_alone_is_a_regression(start, link):
    """Its threads spin, since the host fills the time in which a thread sleeps with other tasks."""
    link.cut_datagrams_apart()
    daemon = start(link.section("a", "udp", warm="no"))
    request = {"rate": "20M", "poll": "spin", "duration": "500ms"}
    good = daemon.undisturbed(**request)
    link.rx.filter("meta l4proto udp numgen inc mod 100 == 0 drop")
    (cell,) = daemon.undisturbed(**request, baseline=good["id"], tolerance="50%")["cells"]
    findings = cell["comparison"]["measures"]
    assert cell["verdict"] == findings["loss_ratio"]["verdict"] == "regressed"
    assert findings["loss_ratio"]["value"] == pytest.approx(0.01, rel=0.2)
    assert findings["throughput_bps"]["verdict"] == "ok"


@pytest.mark.unsanitized
def test_lossfree_finds_the_rate_of_a_shaped_link(start, switched):
    need_two_cpus()
    switched.shape_in_the_middle("100mbit")
    daemon = start(switched.section("a", "udp", warm="no")
                   + switched.section("b", "tcp", warm="no"))
    sweep = daemon.sweep(search="lossfree", duration="1s", warmup="200ms", repeats=3)
    (cell,), (skipped,) = sweep["cells"], sweep["skipped"]
    assert value(cell, "lossfree_bps") == pytest.approx(100e6 * 1000 / 1042, rel=0.03)
    for trial in cell["trials"]:
        assert trial["lost_messages"] == 0 < trial["search"]["probes"][0]["lost_messages"]
    assert statistics.median(trial["search"]["lossy_bps"] for trial in cell["trials"]) < 100e6
    assert "tcp loses nothing" in skipped["reason"]
