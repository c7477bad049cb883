"""What begins a regression, what ends one, and what must do neither."""
import csv
import io

import pytest

from harness.daemon import IDLE, schedule, section
from harness.support import usable_cpus, wait_for

# Threads that are not pinned are never found contended, so these get verdicts on any host.
UNPINNED = {"warm": "no", "tx_cpus": "none", "rx_cpus": "none"}
SLOW = section("a", "udp", **UNPINNED)
PACED = {"rate": "100M", "duration": "200ms"}


def regressions(daemon):
    return daemon.get("/api/v1/regressions")["regressions"]


def verdict(sweep):
    (cell,) = sweep["cells"]
    return cell["verdict"]


def run_section(daemon, name):
    """As the config file has it, which Client.undisturbed() would not leave it."""
    wait_for(lambda: verdict(daemon.result(daemon.submit(run=name))) != "not_judged",
             "an undisturbed sweep")


def points(daemon, path="a"):
    return [point["sweep"] for point in daemon.get(f"/api/v1/history?path={path}")["points"]]


def osu_bw(rate, sizes=(1024,)):
    return "# OSU MPI Bandwidth Test v7.4\n# Size      Bandwidth (MB/s)\n" + "".join(
        f"{size:<10}{rate:20.2f}\n" for size in sizes)


class Nights:
    """Imports of one cell under one name."""

    def __init__(self, daemon):
        self.daemon = daemon

    def __call__(self, rate, repeats=3, **parameters):
        text = "".join(osu_bw(rate + number / 10) for number in range(repeats))
        return self.daemon.store_output(text, name="n", **parameters)

    def pin(self, *sweeps):
        self.daemon.cli("baseline", "pin", *(sweep["id"] for sweep in sweeps))

    def unpin(self, sweep):
        self.daemon.cli("baseline", "unpin", sweep["id"])

    def standing(self):
        listed = regressions(self.daemon)
        assert self.daemon.metrics()("sweep_regressed", sweep="n") == len(listed)
        return listed[0] if listed else None


@pytest.fixture
def night(start):
    return Nights(start(IDLE))


def test_the_limit_of_an_unnamed_request_judges_that_request_alone(start):
    daemon = start(SLOW)
    plain = daemon.undisturbed(**PACED)
    before = points(daemon)

    def judged():
        result = daemon.cli("sweep", "--min-throughput=1G", "--rate=100M", "--duration=200ms",
                            "--warmup=10ms", "--repeats=1", check=False)
        return "not_judged" not in result.stdout and result

    for _ in range(3):
        result = wait_for(judged, "an undisturbed sweep")
        assert result.returncode == 1 and "regressed (under min_throughput)" in result.stdout
    daemon.undisturbed(**PACED, min_throughput="1M")
    daemon.undisturbed(**PACED, baseline=plain["id"])
    assert not regressions(daemon) and daemon.cli("check").stdout.startswith("WARMWIRE OK")
    assert points(daemon) == before


def test_the_tolerance_of_an_unnamed_request_raises_no_alarm(start, link):
    daemon = start(link.section("a", "tcp", **UNPINNED))
    link.tx.run(*"tc qdisc replace dev va root tbf rate 100mbit burst 256k limit 1m".split())
    request = {"duration": "500ms", "warmup": "100ms", "size": "4K"}
    daemon.cli("baseline", "pin", daemon.undisturbed(**request)["id"])
    link.tx.run(*"tc qdisc replace dev va root tbf rate 40mbit burst 256k limit 1m".split())
    assert verdict(daemon.undisturbed(**request, tolerance="90%")) == "ok"
    assert len(points(daemon)) == 1
    assert verdict(daemon.undisturbed(**request, tolerance="20%")) == "regressed"
    assert len(points(daemon)) == 2 and regressions(daemon)


def test_the_limit_of_a_name_holds_until_that_name_drops_it(start):
    daemon = start(SLOW)
    first = daemon.undisturbed(**PACED, name="n", min_throughput="1G")
    for request in ({}, {"min_throughput": "1M"}, {"name": "other", "tolerance": "90%"}):
        assert verdict(daemon.undisturbed(**PACED, **request)) != "regressed"
        assert [each["first_sweep"] for each in regressions(daemon)] == [first["id"]]
    daemon.undisturbed(**PACED, name="n", min_throughput="1G")
    assert daemon.cli("check", check=False).returncode == 2
    daemon.undisturbed(**PACED, name="n")
    assert not regressions(daemon) and daemon.metrics()("sweep_regressed", sweep="n") == 0


def test_one_section_does_not_end_what_another_requires(start):
    strict, lax = schedule("strict", **PACED, min_throughput="1G"), schedule("lax", **PACED)
    daemon = start(SLOW + strict + lax)

    def run(name):
        run_section(daemon, name)
        return len(regressions(daemon))

    assert (run("strict"), run("lax")) == (1, 1)
    daemon.undisturbed(run="strict", **PACED, min_throughput="1M")
    assert regressions(daemon)
    daemon.reload(SLOW + lax)
    assert run("lax") == 0 == daemon.metrics()("sweep_regressed", sweep="strict")


def test_a_regression_goes_with_the_cell_that_the_config_file_drops(start):
    daemon = start(SLOW + schedule("n", **PACED, min_throughput="1G"))
    run_section(daemon, "n")
    assert regressions(daemon)
    daemon.reload(SLOW + schedule("n", **PACED, size=500))
    run_section(daemon, "n")
    assert not regressions(daemon) and daemon.metrics()("sweep_regressed") == 0


def test_a_path_of_another_transport_does_not_inherit_a_regression(start):
    daemon = start(SLOW)
    daemon.undisturbed(**PACED, size=1000, name="n", min_throughput="1G")
    daemon.reload(section("a", "tcp", **UNPINNED))
    assert not regressions(daemon) and not daemon.metrics().find("sweep_regressed")
    assert verdict(daemon.sweep(rate="100M", size=1000, name="n", duration="10ms")) == "not_judged"
    assert daemon.metrics()("sweep_regressed") == 0
    daemon.reload(SLOW)
    assert [each["transport"] for each in regressions(daemon)] == ["udp"]


def test_a_missed_limit_fails_the_command_although_the_host_is_to_blame(start):
    cpu = usable_cpus()[0]
    daemon = start(section("a", "udp", warm="no", tx_cpus=cpu, rx_cpus=cpu))
    options = ["sweep", "--name=n", "--duration=100ms", "--warmup=0", "--repeats=1"]
    result = daemon.cli(*options, "--min-throughput=5T", check=False)
    assert result.returncode == 1 and "not_judged (under min_throughput)" in result.stdout
    assert "under min_throughput; the limit is 5.00 Tbit/s" in result.stdout
    assert not regressions(daemon)
    assert "min_throughput" not in daemon.cli(*options, "--min-throughput=1k").stdout


def test_a_pin_above_the_last_result_leaves_only_the_further_fall(night):
    accepted = [night(rate) for rate in (1000,) * 5 + (800, 800)][5]
    lower = [night(740), night(740)]
    assert night.standing()["first_sweep"] == accepted["id"]
    night.pin(accepted)
    left = night.standing()
    assert left["first_sweep"] == lower[0]["id"]
    assert left["comparison"]["measures"]["throughput_bps"]["baseline"] == pytest.approx(
        8 * 800.1e6)
    assert verdict(night(800)) == "ok" and not night.standing()


def test_a_pin_within_the_tolerance_of_the_last_result_ends_the_regression(night):
    sweeps = [night(rate, tolerance="10%") for rate in (1000,) * 5 + (800, 800, 740)]
    night.pin(sweeps[5])
    assert not night.standing()


@pytest.mark.parametrize("confirmed", [False, True])
def test_a_level_that_a_too_noisy_sweep_accepts_stays_accepted(night, confirmed):
    night.pin(*(night(1000) for _ in range(3)))
    if confirmed:
        assert verdict(night(800)) == "regressed"
    single = night(800, repeats=1)
    assert verdict(single) == "too_noisy"
    night.pin(single)
    assert verdict(night(800)) == "ok" and not night.standing()


def test_unpinning_does_not_bring_back_a_level_that_was_given_up(night):
    old = night(1000)
    night.pin(old)
    lower = night(800)
    night.pin(lower)
    night.unpin(lower)
    assert [verdict(night(800)) for _ in range(3)] == ["no_baseline", "no_baseline", "ok"]
    night.unpin(old)
    night.pin(old)
    assert verdict(night(800)) == "regressed"


def test_a_good_pin_or_an_old_dip_accepts_nothing(night):
    good = [night(1000) for _ in range(4)][-1]
    dip = night(800)
    night.pin(good)
    assert night.standing()["first_sweep"] == dip["id"]
    night.unpin(good)
    assert night.standing()
    night(1000)
    night.pin(dip)
    night.unpin(dip)
    assert verdict(night(800)) == "regressed"


def test_an_old_dip_that_is_pinned_by_mistake_gives_no_level_up(night):
    night.pin(*[night(1000) for _ in range(5)][:2])
    dip = night(500)
    assert [verdict(night(rate)) for rate in (1000, 1000, 800)] == ["ok", "ok", "regressed"]
    night.pin(dip)
    night.unpin(dip)
    assert verdict(night(800)) == "regressed"


@pytest.mark.parametrize("pins, level, later, options", [
    (3, 800, 845, {"repeats": 1}), (0, 800, 845, {"repeats": 1}),
    (3, 970, None, {"tolerance": "1%"}), (5, 800, None, {"tolerance": "30%"})])
def test_a_lower_level_is_accepted_whatever_its_verdict_was(night, pins, level, later, options):
    for sweep in [night(1000) for _ in range(5)][:pins]:
        night.pin(sweep)
    lower = night(level, **options)
    if later:
        night(later, **options)
    night.pin(lower)
    assert verdict(night(level, tolerance="1%")) == "ok"
    night.unpin(lower)
    assert verdict(night(level, tolerance="1%")) != "regressed"


def test_a_missed_limit_is_stated_beside_the_baseline(start):
    daemon = start(SLOW)
    daemon.cli("baseline", "pin", daemon.undisturbed(**PACED)["id"])
    (cell,) = daemon.undisturbed(**PACED, min_throughput="1G")["cells"]
    assert "the limit is 1.00 Gbit/s, and the baseline" in cell["comparison"]["summary"]


def test_a_regression_ends_with_the_pin_that_alone_made_it_one(night):
    for _ in range(3):
        night(800)
    lucky = night(1000)
    night.pin(lucky)
    assert verdict(night(800)) == "regressed"
    night.unpin(lucky)
    assert not night.standing()


def test_a_wider_tolerance_does_not_move_the_limit_that_found_a_regression(night):
    for rate in (1000, 1000, 1000, 700):
        night(rate)
    assert verdict(night(700, tolerance="20%")) == "regressed"
    assert verdict(night(850, tolerance="20%")) == "ok" and night.standing()
    night(960)
    assert not night.standing()


def test_a_round_trip_that_regresses_is_named_everywhere(start, link):
    link.cut_datagrams_apart()
    daemon = start(link.section("a", "udp", **UNPINNED))
    request = {"name": "n", "rate": "2M", "duration": "1s", "tolerance": "50%"}
    good = daemon.undisturbed(**request)
    daemon.cli("baseline", "pin", good["id"])
    # A little less than is offered, so that a queue builds and nothing is lost.
    link.tx.run(*"tc qdisc replace dev va root tbf rate 1800kbit burst 2k limit 1m".split())
    bad = daemon.undisturbed(**request)
    (cell,) = bad["cells"]
    findings = cell["comparison"]["measures"]
    assert findings["throughput_bps"]["verdict"] == "ok"
    assert cell["comparison"]["summary"].startswith("The round trip is")

    named = f"regressed {100 * findings['rtt_p50_seconds']['change_ratio']:+.1f}% (round trip)"
    assert named in daemon.cli("show", bad["id"], check=False).stdout
    assert named in daemon.cli("compare", good["id"], bad["id"], "--tolerance=50%",
                               check=False).stdout
    (row,) = csv.DictReader(io.StringIO(
        daemon.cli("show", bad["id"], "--format=csv", check=False).stdout))
    assert row["regressed_measure"] == regressions(daemon)[0]["regressed_measure"]
    assert float(row["regressed_value"]) == findings[row["regressed_measure"]]["value"] > 0.01
    assert daemon.metrics()("sweep_regression_info", sweep="n", measure="rtt_p50_seconds") == 1


def test_a_cell_has_another_history_beside_a_companion_with_other_settings(start):
    def names(**keys):
        daemon.reload(section("a", "tcp", **UNPINNED) + section("b", "udp", **UNPINNED, **keys))
        return daemon.sweep(together=True, rate="10M")["cells"][0]["cell"]

    daemon = start(IDLE)
    assert [names(), names(size=200), names(streams=2)] == [
        f"size=64K rate=10Mbit with={other}" for other in ("b", "b:size=200", "b:streams=2")]


def test_a_large_import_leaves_the_metrics_of_others(start):
    sizes = list(range(100, 220))
    daemon = start(SLOW + schedule("section", size=",".join(map(str, sizes)), duration="10ms"))
    daemon.result(daemon.submit(run="section"))
    daemon.undisturbed(**PACED, name="bad", min_throughput="1G")
    daemon.undisturbed(**PACED, name="small", size=500)

    def shown():
        metrics = daemon.metrics()
        return [len(metrics.find("sweep_regressed", sweep=name))
                for name in ("section", "bad", "small", "large")]

    daemon.store_output(osu_bw(1000, range(1, 701)), name="large")
    assert shown() == [120, 1, 1, 499]
    assert daemon.metrics()("sweep_dropped_cells_total") == 201
    assert "drop 201 cells of 'large'" in daemon.log()
    for rate in (1000, 1000, 500):
        daemon.store_output(osu_bw(rate, range(1, 701)), name="large", tolerance="5%")
    assert shown() == [120, 1, 1, 700] and len(regressions(daemon)) == 701


def test_the_last_cells_of_a_large_import_take_and_leave_their_place_in_the_metrics(start):
    daemon = start(IDLE)

    def regressed_after(last_rate):
        daemon.store_output(osu_bw(1000, range(1, 700)) + osu_bw(last_rate, [700]), name="large",
                            tolerance="5%")
        return daemon.metrics().find("sweep_regressed", sweep="large")

    for _ in range(3):
        assert len(regressed_after(1000)) == 500
    shown = regressed_after(500)
    assert len(shown) == 501 and sum(value for _, value in shown) == 1
    shown = regressed_after(1000)
    assert len(shown) == 500 and sum(value for _, value in shown) == 0
    assert daemon.metrics()("sweep_dropped_cells_total") == 5 * 200 - 1
