"""Other tools' output, read without a daemon."""
import json
import re

import pytest

from harness import outputs
from harness.reading import attempt, compare, read


def values(sweep):
    return {cell["cell"]: {name: measure["value"] for name, measure in cell["measures"].items()}
            for cell in sweep["cells"]}


def invalid(sweep):
    return [cell["cell"] for cell in sweep["cells"] if cell["status"] == "invalid"]


NCCL = "benchmark=alltoall_perf datatype=float"
WRITE = "size=64K benchmark=ib_write_bw protocol=RC streams=4"
ALL = (outputs.osu_bw() + outputs.nccl() + outputs.osu_alltoall() + outputs.nvshmem()
       + outputs.perftest())


@pytest.mark.parametrize("text, count, name, expected", [
    (outputs.osu_bw(), 3, "size=1K benchmark=osu_bw", {"throughput_bps": 1500 * 8e6}),
    (outputs.osu_alltoall(), 3, "size=1K benchmark=osu_alltoall datatype=MPI_FLOAT memory=gpu",
     {"latency_seconds": 20e-6, "latency_min_seconds": 9e-6, "latency_max_seconds": 900e-6,
      "latency_p50_seconds": 11e-6, "latency_p99_seconds": 13e-6}),
    ("# OSU MPI Barrier Latency Test v7.1\n# Avg Latency(us)\n     3.25\n", 1,
     "benchmark=osu_barrier", {"latency_seconds": 3.25e-6}),
    (outputs.nccl(), 6, f"size=1K {NCCL} ranks=4 nodes=2",
     {"latency_seconds": 10e-6, "algbw_bps": 32e9, "busbw_bps": 24e9}),
    (outputs.nccl(), 6, f"size=1K {NCCL} in_place=yes ranks=4 nodes=2",
     {"latency_seconds": 9e-6, "algbw_bps": 64e9, "busbw_bps": 48e9}),
    ("# size count type redop root cputime algbw busbw #wrong i_min i_max i_p99 i_cv% timestamp\n"
     "8 2 half max 1 5.0 1.0 1.0 0 4.0 7.0 6.0 2.5 2030-01-01 10:00:00\n", 1,
     "size=8 benchmark=nccl-tests datatype=half redop=max root=1",
     {"latency_seconds": 5e-6, "latency_min_seconds": 4e-6, "latency_max_seconds": 7e-6,
      "latency_p99_seconds": 6e-6, "algbw_bps": 8e9, "busbw_bps": 8e9}),
    ("#   Rank  0 on a device  0 [0x05] GPU\n#  bytes  N  type  op  time  algbw  busbw  res\n"
     "8000 2000 float sum 0.020 0.40 0.20 0e+00\n", 1,
     "size=8000 benchmark=nccl-tests datatype=float ranks=1 nodes=1",
     {"latency_seconds": 20e-6, "algbw_bps": 3.2e9, "busbw_bps": 1.6e9}),
    (outputs.old_nccl() * 2 + outputs.old_nccl(redop="", ranks=2), 4,
     "size=1K benchmark=nccl-tests table=2 datatype=float ranks=2 nodes=1",
     {"latency_seconds": 30e-6, "algbw_bps": 0.24e9, "busbw_bps": 0.24e9}),
    (json.dumps({"args": ["/opt/all_reduce_perf"], "nccl_version": 22105, "config": {"devices": [
        {"rank": rank, "hostname": "a"} for rank in (0, 1)]}, "results": [
        {"size": 8, "type": "float", "redop": "sum", "root": "    -1", "out_of_place": None,
         "in_place": {"time": 5, "alg_bw": 2, "bus_bw": 1, "nwrong": None}}]}), 1,
     "size=8 benchmark=all_reduce_perf datatype=float in_place=yes ranks=2 nodes=1",
     {"latency_seconds": 5e-6, "algbw_bps": 16e9, "busbw_bps": 8e9}),
    (outputs.nvshmem(), 4, "size=64 benchmark=alltoall_device datatype=32-bit scope=warp",
     {"latency_seconds": 7e-6, "algbw_bps": 16e9, "busbw_bps": 12e9}),
    ("+---+---+\n| shmem_put_bw | None |\n+---+---+\n| size (Bytes) | BW GB/sec |\n| 4 | 0.5 |\n",
     1, "size=4 benchmark=shmem_put_bw", {"throughput_bps": 4e9}),
    ("&&&& PERF shmem_p___warp___size__8___latency 1.5 -us\n", 1,
     "size=8 benchmark=shmem_p scope=warp", {"latency_seconds": 1.5e-6}),
    *((outputs.perftest(unit), 1, WRITE,
       {"throughput_bps": 100 * bits, "messages_per_second": 1600})
      for unit, bits in (("MB/sec", 8 << 20), ("MiB/sec", 8 << 20), ("Gb/sec", 1e9))),
    ("Send Latency Test\n #bytes #iterations t_min[usec] t_max[usec] t_typical[usec] t_avg[usec] "
     "t_stdev[usec]  99% percentile[usec]  99.9% percentile[usec] \n 2 1000 1 9 2 3 0.1 4 5.00\n",
     1, "size=2 benchmark=ib_send_lat",
     {"latency_seconds": 3e-6, "latency_min_seconds": 1e-6, "latency_max_seconds": 9e-6,
      "latency_p50_seconds": 2e-6, "latency_p99_seconds": 4e-6}),
    ("{\ntest_info: {\ntest: RDMA_Write_BW_Test,\nNumber_of_qps: 4,\nConnection_type: RC,\n},\n"
     "results: {\nMsgSize: 65536,\nBW_average: 100.00,\nMsgRate: 0.001600,\n}\n}\n", 1, WRITE,
     {"throughput_bps": 100 * 8 << 20, "messages_per_second": 1600}),
    (json.dumps({"test_info": {"test": "RDMA_Read_BW_Test"}, "results": {
        "MsgSize": 1000, "BW_average": 8.0, "MsgRate": 1.0}}), 1, "size=1000 benchmark=ib_read_bw",
     {"throughput_bps": 8e9, "messages_per_second": 1e6}),
    ("".join(json.dumps({"event": event, "data": data}) + "\n" for event, data in (
        ("start", {"version": "iperf 3.1", "test_start": {"protocol": "UDP", "blksize": 1000}}),
        ("interval", {}), ("end", {"sum": {"bits_per_second": 1e6, "lost_percent": 10}}))), 1,
     "size=1000 benchmark=iperf3 protocol=UDP", {"throughput_bps": 9e5, "loss_ratio": 0.1}),
], ids=lambda value: value if isinstance(value, str) and "benchmark=" in value else "")
def test_each_layout_gives_its_values_in_bits_and_seconds(text, count, name, expected):
    found = values(read(text))
    assert len(found) == count and found[name] == pytest.approx(expected, rel=1e-11)


def test_a_title_names_the_program():
    titles = {"MPI Bi-Directional Bandwidth": "bibw", "MPI Latency": "latency",
              "MPI All-to-Allv Personalized Exchange Latency": "alltoallv",
              "MPI Non-blocking Allreduce Latency": "iallreduce", "MPI Broadcast Latency": "bcast",
              "MPI-ROCM Reduce_scatter Latency": "reduce_scatter", "MPI_Put Bandwidth": "put_bw",
              "MPI Multiple Bandwidth / Message Rate": "mbw_mr", "MPI_Get latency": "get_latency"}
    sweep = read("".join(outputs.osu_bw(title=title) for title in titles))
    assert [cell["settings"]["benchmark"] for cell in sweep["cells"][::3]] == [
        f"osu_{name}" for name in titles.values()]


def prefixed(prefix):
    return lambda text: re.sub(r"(?m)^(?=.)", prefix, text)


MESSES = {
    "mpirun": prefixed("[1,0]<stdout>:"), "srun": prefixed(" 0: "), "hydra": prefixed("[0] "),
    "pdsh": prefixed("node-1: "), "ci": prefixed("2030-01-01T10:00:00.1234567Z "),
    "pdsh and srun": prefixed("nid001: 0: "), "pals": prefixed("x1000c0s0b0n0 0: "),
    "journal": prefixed("Jan  6 02:00:01 login1 bash[4242]: "), "time": prefixed("12:00:01 "),
    "compose": prefixed("bench-1  | "), "ray": prefixed("(worker1, rank=0, pid=123) "),
    "half a line of json": lambda text: '{"level":"info","message":"trunc\n' + text,
    "a later command": lambda text: text.replace("# nccl-", "$ sacct\n4711 35\n# nccl-"),
    "quoted": prefixed("> "), "indented": prefixed("    "), "coloured": prefixed("\033[0m"),
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "markdown": lambda text: f"Before:\n```console\n$ cat log\n{text}```",
    "logs": lambda text: text.replace("\n", "\nnode0:1:2 [0] NCCL INFO 4 rings\nerror: 5 1.25\n"
                                            "3 more processes have sent help\n{'a': 1\n"),
    "in a row": lambda text: text.replace("-1  ", "-1node0:1:2 [0] NCCL INFO Launch mode\n  "),
    "no last newline": lambda text: text.rstrip("-\n"),
}


@pytest.mark.parametrize("mess", MESSES)
def test_what_launchers_and_people_add_changes_nothing(mess):
    sweep = read(MESSES[mess](ALL))
    assert values(sweep) == values(read(ALL)) and len(sweep["cells"]) == 17
    assert (sweep["import"]["notes"], sweep["repeats"]) == ([], 1)


def test_versions_and_the_command_line_are_kept():
    sweep = read("me@login:~$ srun -N 2 --ntasks-per-node=1 \\\n  ./osu_bw -d cuda D H\n"
                 + outputs.osu_bw(title="MPI-CUDA Bandwidth") + outputs.osu_bw()
                 + outputs.old_nccl())
    assert [cell["settings"] for cell in sweep["cells"][0:6:3]] == [
        {"size": 64, "benchmark": "osu_bw", "memory": "gpu-host", "ranks": 2, "nodes": 2},
        {"size": 64, "benchmark": "osu_bw", "memory": "host"}]
    assert sweep["host"]["libraries"] == {"osu": "7.4", "nccl": "2.8.4", "cuda": "11.1"}


@pytest.mark.parametrize("line, ranks, nodes", [
    *((f"{prompt} srun -N2 -n4 osu_bw", 4, 2)
      for prompt in ("me@login:~>", "(env) [me@login ~]$", "me@login ~ %", "bash-5.1#", "\u276f")),
    ("$ mpirun -np 2 -H a,a osu_bw", 2, 1), ("$ mpirun -np 8 --host a:4,b:4 osu_bw", 8, 2),
    ("$ mpirun -np 2 -H $HOSTS osu_bw", 2, None),
    ("$ mpirun -np 4 --map-by ppr:1:node osu_bw", 4, 4),
    ("$ mpiexec -n 1 -host a osu_bw : -n 1 -host b osu_bw", 2, 2)])
def test_a_command_line_gives_ranks_and_nodes(line, ranks, nodes):
    settings = read(f"{line}\n{outputs.osu_bw()}")["cells"][0]["settings"]
    assert (settings["ranks"], settings.get("nodes")) == (ranks, nodes)


def test_runs_that_differ_are_no_repeats_of_each_other():
    untitled = outputs.osu_bw().partition("\n")[2]
    sweep = read(outputs.osu_bw(title="MPI-CUDA Bandwidth") + "$ osu_bw H H\n" + untitled
                 + "$ osu_bibw D D\n" + untitled + "".join(
                     outputs.osu_bw(title="MPI Multiple Bandwidth / Message Rate").replace(
                         "# Size", f"# [ pairs: {pairs} ] [ window size: 64 ]\n# Size")
                     for pairs in (1, 16)))
    assert (len(sweep["cells"]), sweep["repeats"]) == (15, 1)


def test_wrong_values_make_just_their_cells_invalid():
    assert invalid(read(outputs.nccl(wrong=3))) == [f"size=1K {NCCL} ranks=4 nodes=2"]
    assert len(invalid(read(outputs.osu_alltoall().replace("Pass", "Fail", 1)))) == 1
    assert len(invalid(read(outputs.osu_bw().replace("100.00", "  -nan")))) == 1
    assert len(invalid(read(outputs.old_nccl(error="3e-01", footer="1 FAILED")))) == 1
    assert len(invalid(read(outputs.old_nccl(footer="1 FAILED")))) == 2
    assert len(invalid(read(outputs.nccl_runs(150) + outputs.nccl(wrong=1)))) == 1
    assert attempt(outputs.nccl(wrong=3)).returncode == 1


@pytest.mark.parametrize("text", [outputs.osu_bw(), outputs.nccl().partition("# Out")[0]],
                         ids=["osu", "nccl"])
def test_a_file_cut_off_anywhere_in_a_row_gives_the_whole_ones_and_says_so(text):
    start = text.rindex("\n", 0, -1) + 1
    whole = values(read(text[:start]))
    for length in range(start + 2, len(text) - 1, 3):
        result = attempt(text[:length])
        assert values(json.loads(result.stdout)) == whole and "is cut off" in result.stderr


@pytest.mark.parametrize("text, count", [
    (outputs.osu_bw()[:-5] + "\r\n```\n", 2),
    (outputs.osu_bw() + "slurmstepd: error: *** STEP 1.0 ON a CANCELLED AT 02:00:00 ***\n", 3),
    ('{"start": {"version": "iperf 3.9"}, "end": {"sum_received": {"bits_per_second": 1}, "c', 1),
], ids=["a newline added", "a step cancelled", "after the sums"])
def test_other_cuts_are_noticed_too(text, count):
    sweep = read(text)
    assert len(sweep["cells"]) == count and sweep["import"]["cut_off"]


def test_an_export_reads_back_the_same_and_whole_cells_if_it_is_cut_off():
    export = attempt(ALL * 2, "--name", "a \u201cname\u201d", "--label", "mpi=5").stdout
    first, again = json.loads(export), read(export)
    for member in ("name", "labels", "host", "cells", "cliffs", "import"):
        assert again[member] == first[member]
    cut = read(export[:-100])
    assert cut["cells"] == first["cells"][:-1] and cut["import"]["cut_off"]


def test_a_latency_has_cliffs_but_one_wild_sample_is_none():
    def ladder(*times):
        return read("# OSU MPI Latency Test\n# Size Latency (us)\n" + "".join(
            f"{8 << index} {time:.2f}\n" for index, time in enumerate(times)))["cliffs"]
    assert not ladder(8, 212, 10, 11)
    assert [(cliff["from_size"], cliff["to_size"]) for cliff in ladder(8, 9, 40, 42)] == [(16, 32)]


@pytest.mark.parametrize("text, words", [
    ("", "it is empty; the known formats are OSU, nccl-tests, NVSHMEM perftest, perftest, iperf3"),
    ("size,rate\n1,2\n", "no results were found in it; the known formats"),
    ('{"a": 1}', "the known formats"), ("a\n\0\0", "not text"),
    (outputs.osu_bw()[:65], "output of osu, but has no whole row: it is cut off"),
    ('{"start": {"version": "iperf 3.9"}, "end": {}, "error": "unable to connect"}',
     "iperf3 failed: unable to connect"),
    ('{"start": {"version": "iperf 3.9"}, "intervals": [{', "cut off"),
    ("# Size MB/s\n" + "".join(f"{size} 1.0\n" for size in range(1, 10002)),
     "limit of 10000 cells"),
], ids=range(8))
def test_what_has_no_result_is_refused_with_the_cause(text, words):
    result = attempt(text)
    assert (result.returncode, result.stdout) == (2, "") and words in result.stderr


def test_one_sample_is_only_noted_unless_there_is_a_tolerance(tmp_path):
    old, new = outputs.nccl(), outputs.nccl(library=22703, times=(8, 212, 50))
    result = compare(tmp_path, old, new, "--format", "markdown")
    assert result.returncode == 0 and "regressed" not in result.stdout
    assert re.search(r"\| +1K \|.* 10.0 us \| +212 us \| +\+2020.0% \|.* too\\?_noisy",
                     result.stdout)
    assert "version of nccl from 2.21.5 to 2.27.3" in result.stdout
    assert result.stdout.count("One sample can be an outlier") == 1
    result = compare(tmp_path, old, new, "--tolerance", "10%")
    assert (result.returncode, result.stdout.count("regressed")) == (1, 2)
    fast, slow = outputs.nccl_runs(3), outputs.nccl_runs(3, times=(8, 212, 50))
    assert compare(tmp_path, fast, outputs.nccl_runs(2, times=(8, 212, 50)) + old).returncode == 0
    assert compare(tmp_path, fast, slow).returncode == 1
    assert compare(tmp_path, slow, fast).stdout.count("improved") == 2


def test_tables_are_compared_by_the_settings_that_both_know(tmp_path):
    new = "$ mpirun -np 2 osu_bw\n" + outputs.osu_bw(version="7.5").replace(
        "# Size", "# Datatype: MPI_FLOAT.\n# Size")
    assert compare(tmp_path, outputs.osu_bw(), new).stdout.count(" ok\n") == 3
    result = compare(tmp_path, new.replace("-np 2", "-np 4"), new)
    assert result.returncode == 2 and "no cell" in result.stderr and "ranks=4" in result.stderr


def test_each_benchmark_of_a_file_is_matched_by_itself(tmp_path):
    old = "$ mpirun -np 2 osu_bw\n" + outputs.osu_bw() + outputs.old_nccl()
    new = outputs.osu_bw(2) + "$ all_reduce_perf -g 2\n" + outputs.old_nccl()
    result = compare(tmp_path, old, new, "--tolerance", "5%")
    assert (result.stdout.count(" regressed\n"), result.stdout.count(" ok\n")) == (3, 2)
