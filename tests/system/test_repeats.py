"""Which runs of one import are repeats: not copies of one run, and not runs of other options."""
import json
import re

import pytest

from harness import outputs
from harness.reading import attempt, check, compare, read, results, sample
from harness.support import BUILD, run

NCCL = sample("nccl-split-groups").partition("20.5 \n")[0] + "\n"
PERFTEST = sample("perftest-gpu-and-host").partition("initializing")[0]
IPERF3 = sample("iperf3-text")


def osu(*rates):
    return "# OSU MPI Bandwidth Test v7.4\n# Size Bandwidth (MB/s)\n" + "".join(
        f"{8 << row} {rate:.2f}\n" for row, rate in enumerate(rates))


def test_a_run_printed_twice_is_no_evidence_of_a_regression(tmp_path):
    result = compare(tmp_path, NCCL, NCCL.replace("100.00", "130.00") * 2)
    assert result.returncode == 0 and "too_noisy" in result.stdout


@pytest.mark.parametrize("text", [
    NCCL, osu(24567.89), osu(3.21, 6.47, 12.93, 25.11, 51.07, 99.73, 201.19), osu(*[0.2] * 12),
    outputs.nvshmem().replace("000000", "123457"),
    "&&&& PERF p___warp___size__8___latency 1.512345 -us\n"
    "&&&& PERF p___warp___size__16___latency 1.6 -us\n",
    re.sub(r'("time":\s*\d+)[.\d]*', r"\1.1234", sample("rccl-output-file")),
    outputs.perftest().replace("100.00", "11234.57") + " 131072 5000 1.00 11301.19 0.090410\n",
    json.dumps({"start": {"version": "iperf 3.9"},
                "end": {"sum_received": {"bits_per_second": 9412345678.9}}}) + "\n"],
    ids=range(9))
def test_a_whole_run_that_is_there_again_counts_once(text):
    check(text * 3, results(read(text)), "printed twice")


def test_so_it_does_in_another_file_or_export(tmp_path):
    for text in (osu(24567.89), attempt(osu(100)).stdout):
        (tmp_path / "a").write_text(text)
        sweep = json.loads(run(BUILD / "warmwire", "import", "--dry-run", "--json", "a", "a",
                               cwd=tmp_path).stdout)
        assert sweep["repeats"] == 1 and "printed twice" in sweep["import"]["notes"][0]


@pytest.mark.parametrize("text", [
    osu(0.2, 0.21, 0.21) * 2, osu(92.57) * 2, osu(24567.89, 5) + osu(24567.89, 5.01),
    NCCL + NCCL.replace("4100", "4200"), NCCL + NCCL.replace("101.00", "101.01")], ids=range(5))
def test_true_repeats_may_be_alike(text):
    sweep = read(text)
    assert {len(trials) for trials in results(sweep).values()} == {2}
    assert not sweep["import"]["notes"]


def test_copies_leave_room_for_the_run_after_them():
    check(osu(24567.89) * 150 + osu(24000), {"size=8 benchmark=osu_bw": [24567.89 * 8e6, 192e9]},
          "printed twice")


def two_runs(program, first, second):
    """The names of their cells. The second is a little slower."""
    text, old, new = {
        "iperf3": (IPERF3.replace("40000", "{port}"), "9.39", "9.38"),
        "osu_bw": (osu(100), "100.00", "99.00"),
        "ib_write_bw": (PERFTEST, "390.00", "389.00"),
        "all_reduce_perf": (re.sub(r" agg iters.*", "", NCCL), "100.00", "100.10")}[program]
    lines = [line.replace("@", program) if "@" in line else f"{program} {line}"
             for line in (first, second)]
    sweep = read(f"$ {lines[0]}\n{text}".replace("{port}", "1")
                 + f"$ {lines[1]}\n{text}".replace("{port}", "2").replace(old, new))
    return [name for name in results(sweep) if "in_place" not in name]


@pytest.mark.parametrize("program, options, setting", [
    ("iperf3", "--fq-rate 10M", "fq_rate=10000000"), ("iperf3", "-M 200", "mss=200"),
    ("iperf3", "-S 32", "tos=32"), ("iperf3", "-VS0x20", "tos=32"),
    ("iperf3", "--congestion=bbr", "congestion=bbr"), ("iperf3", "--gsro", "offload=yes"),
    ("iperf3", "-Z -N 2>&1 | tee iperf3.log", "arguments=-N,-Z"),
    ("osu_bw", "-W 1", "window=1"), ("osu_bw", "-D cont", "derived_type=cont"),
    ("osu_bw", "--buffer-num multiple", "arguments=-b=multiple"),
    ("osu_bw", "-W $w", "arguments=-W=$w"),
    ("osu_bw", "mpirun --mca pml ucx @", "arguments=--mca=pml:ucx"),
    ("ib_write_bw", "--rate_limit=10 b", "rate_limit=10"), ("ib_write_bw", "--odp b", "odp=yes"),
    ("ib_write_bw", "-S 3 b", "service_level=3"), ("ib_write_bw", "-aFe", "events=yes"),
    ("ib_write_bw", "--tclass 106", "arguments=--tclass=106"),
    ("all_reduce_perf", "-G 8", "graph=8"), ("all_reduce_perf", "-z 1", "blocking=yes"),
    ("all_reduce_perf", "-a 3", "arguments=-a=3"),
    ("all_reduce_perf", "TOKEN=secret NCCL_ALGO=Ring @", "arguments=NCCL_ALGO=Ring"),
    ("osu_bw", "mpirun --a=TOKEN=secret --b TOKEN=secret @", "arguments=--a=TOKEN=,--b"),
    ("all_reduce_perf", "srun --export=ALL,TOKEN=secret,UCX_TLS=rc @", "arguments=UCX_TLS=rc")])
def test_an_option_on_the_command_line_makes_a_cell_of_its_own(program, options, setting):
    (plain,) = two_runs(program, "", "")
    assert two_runs(program, "", options) == [plain, f"{plain} {setting}"]
    assert two_runs(program, options, "") == [f"{plain} {setting}", plain]


@pytest.mark.parametrize("program, first, second", [
    ("iperf3", "-c a -t 5 -Z -N", "-N --client b -Z -p 5202 -O2 --logfile x > y"),
    ("iperf3", "", "-C cubic -S 0"), ("osu_bw", "", "-W 64 -i 10 -m 8:8 -b single H H"),
    ("ib_write_bw", "a", "-t 128 -q 1 -m 4096 -d mlx5_2 -D 10 --report_gbits b"),
    ("ib_write_bw", "", "-t 16"),
    ("all_reduce_perf", "srun -w a,b -J one @ -n 5", "NCCL_DEBUG=INFO srun -J two @ -a 1 -G 0")])
def test_defaults_and_what_changes_no_result_do_not(program, first, second):
    assert two_runs(program, first, second) == two_runs(program, "", "")


def test_the_json_of_iperf3_takes_from_the_command_line_what_it_lacks():
    whole = json.JSONDecoder().raw_decode(sample("iperf3-printed-twice"))[0]
    check(f"$ iperf3 -c b -J --fq-rate 10M\n{json.dumps(whole)}\n",
          {"size=128K benchmark=iperf3 protocol=TCP fq_rate=10000000": [8e9]})
