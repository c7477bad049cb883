"""Output that is easy to misread: each file of misread/, and others of its kind."""
import json
import re

import pytest

from harness import outputs
from harness.reading import SAMPLES, attempt, check, compare, read, refusal, results, sample

TCP = "size=128K benchmark=iperf3 protocol=TCP"
WRITE = "size=64K benchmark=ib_write_bw protocol=RC"
TWICE = "printed twice"


def halves(size, out_of_place, in_place, rest="ranks=2 nodes=1", name="all_reduce_perf"):
    start = f"size={size} benchmark={name} datatype=float"
    return {f"{start} {rest}": [time / 1e6 for time in out_of_place],
            f"{start} in_place=yes {rest}": [time / 1e6 for time in in_place]}


GLUED = halves("1M", [50], [51]) | halves("2M", [80], [81])
COPIES = halves("1M", [50, 52], [51, 53]) | halves("2M", [80, 82], [81, 83])
RCCL = (halves("1M", [40], [41], "ranks=8 nodes=1", "AllReduce")
        | halves("2M", [64], [65], "ranks=8 nodes=1", "AllReduce"))
RIGHT = {
    "nccl-debug-host-begins-with-digit": [GLUED],
    "nccl-debug-host-like-an-exponent": [GLUED],
    "iperf3-server-reverse": [{f"{TCP} direction=reverse counted_by=sender": [9.4e9]},
                              "the sender's count"],
    "iperf3-udp-server-3.9": [{"size=1448 benchmark=iperf3 protocol=UDP": [490e6]}],
    "iperf3-bidir-3.9-duplicate-keys": [{f"{TCP} direction=both-forward": [9e9],
                                         f"{TCP} direction=both-reverse": [2e9]}],
    "iperf3-printed-twice": [{TCP: [8e9]}, TWICE],
    "perftest-gpu-and-host": [{
        WRITE: [390e9], "size=64K benchmark=ib_write_bw memory=gpu protocol=RC": [120e9, 150e9]}],
    "perftest-report-both": [{f"{WRITE} direction=both": [370e9]}],
    "perftest-variants-pooled": [{
        "size=8 benchmark=ib_atomic_bw protocol=RC": [0.16e9],
        "size=8 benchmark=ib_atomic_bw protocol=RC atomic=CMP_AND_SWAP": [0.12e9],
        "size=64 benchmark=ib_write_bw protocol=RC": [2e9],
        "size=64 benchmark=ib_write_bw protocol=RC immediate=yes": [1.5e9],
        "size=64 benchmark=ib_write_bw protocol=RC post_list=32": [9e9]}],
    "osu-one-sided-sync-pooled": [{
        "size=8 benchmark=osu_put_latency": [1.5e-6], "size=16 benchmark=osu_put_latency": [1.6e-6],
        "size=8 benchmark=osu_put_latency sync=fence": [6e-6],
        "size=16 benchmark=osu_put_latency sync=fence": [6.1e-6]}],
    "osu-window-size-pooled": [{"size=1K benchmark=osu_mbw_mr streams=4 window=1": [7.2e9],
                                "size=1K benchmark=osu_mbw_mr streams=4": [72e9]}],
    "nccl-split-groups": [halves("1M", [100], [101], "ranks=4 nodes=2")
                          | halves("1M", [60], [61], "ranks=4 nodes=2 groups=2 group_nodes=2")],
    "nccl-two-copies-without-mpi": [COPIES, "nothing crossed the network"],
    "iperf3-text": [{"benchmark=iperf3 protocol=TCP": [9.39e9]}],
    "nvshmem-host-bw": [{"size=1K benchmark=Bandwidth": [3.6e9],
                         "size=2K benchmark=Bandwidth": [7.04e9]}],
    "nvshmem-stream-latency": [{
        f"size={size} benchmark=Stream_Latency scope={scope}_on_stream": [time / 1e6]
        for scope, size, time in (("with", 4, 6.1), ("with", 8, 6.2), ("without", 4, 3.1),
                                  ("without", 8, 3.2))}],
    "nvshmem-padded-title": [{"size=4 benchmark=shmem_put_latency scope=Thread": [2.1e-6],
                              "size=4 benchmark=Latency": [6.1e-6]}],
    "rccl-output-file": [RCCL],
    "osu-mbw-mr-vary-window": [{
        f"size={size} benchmark=osu_mbw_mr streams=2 window={window}": [rate * 8e6]
        for size, rates in (("1K", (500, 900, 1500)), ("2K", (950, 1700, 2800)))
        for window, rate in zip((1, 2, 4), rates)}],
}
SAVED = {"as printed": str,
         "on windows": lambda text: "\ufeff" + text.replace("\n", "  \r\n"),
         "by srun": lambda text: re.sub(r"(?m)^(?=.)", "0: ", text)}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", sorted(file.stem for file in SAMPLES.iterdir()))
def test_each_sample_gives_its_right_result(name, saved):
    check(SAVED[saved](sample(name)), *RIGHT[name])


def test_an_export_keeps_the_options():
    first = attempt(sample("perftest-variants-pooled") + sample("nccl-split-groups")).stdout
    assert read(first)["cells"] == json.loads(first)["cells"]
    assert json.loads(first)["cells"][4]["settings"]["post_list"] == 32


@pytest.mark.parametrize("log", [
    "10-0-3-17:4100:4100 [0] NCCL INFO x", "0a1b:4100:4100 [0] NCCL INFO x",
    "[2030-01-01 10:00:00] node:1:2 [0] NCCL WARN x", "[1700000000.1] [node:12 :0] UCX WARN x",
    "libfabric:12:1700000000::efa:core<warn> x", "NCCL version 2.21.5+cuda12.4"])
def test_any_log_may_be_glued_to_a_row(log):
    check(re.sub(r"7c41e09ab2d5:4100.*", log, sample("nccl-debug-host-begins-with-digit")), GLUED)


def test_a_root_is_told_from_a_host_by_the_list_of_ranks_or_else_not_guessed():
    text = sample("nccl-debug-host-begins-with-digit").replace("      -17c41", "       17c41")
    assert {cell["settings"]["root"] for cell in read(text)["cells"]} == {1}
    assert "cannot be read" in refusal(text.replace("on 7c41e09ab2d5", "on other"))


def test_wrong_values_show_through_a_glued_log():
    text = sample("nccl-debug-host-begins-with-digit").replace(" 07c41", " 37c41", 1)
    assert [cell["status"] == "invalid" for cell in read(text)["cells"]] == [True] + [False] * 3


ONE_GROUP = sample("nccl-split-groups").partition("20.5 \n")[0] + "\n"


@pytest.mark.parametrize("old, new, setting", [
    ("graph: 0", "graph: 8", "graph=8"), ("agg iters: 1", "agg iters: 4", "aggregated=4"),
    ("graph: 0", "graph: 0 unalign: 1", "unaligned=1"), ("    time", " cputime", "cpu_time=yes"),
    ("# Using", "# Blocking Enabled: wait for completion and barrier\n# Using", "blocking=yes"),
    ("nGpus 1", "nGpus 2", "gpus_per_thread=2"),
    (r"(Rank  [23] Group  )0", r"\g<1>1", "groups=2 group_nodes=1")])
def test_options_of_nccl_tests_make_cells_of_their_own(old, new, setting):
    check(re.sub(old, new, ONE_GROUP) + ONE_GROUP,
          halves("1M", [100], [101], "ranks=4 nodes=2")
          | halves("1M", [100], [101], f"ranks=4 nodes=2 {setting}"))


def test_the_json_of_nccl_tests_has_its_options_and_is_no_repeat_of_its_text():
    document = {
        "args": ["all_reduce_perf"], "nccl_version": 22809,
        "config": {"nthreads": 1, "ngpus": 1, "graph": 0, "devices": [
            {"rank": rank, "group": 0, "pid": 4100, "hostname": f"node-{'aabb'[rank]}"}
            for rank in range(4)]},
        "results": [{"size": 1048576.0, "type": "float", "redop": "sum", "root": "    -1",
                     "out_of_place": {"time": 100.001}, "in_place": {"time": 101.001}}]}
    check(ONE_GROUP + json.dumps(document), halves("1M", [100], [101], "ranks=4 nodes=2"), TWICE)
    document["config"]["graph"] = 2
    check(json.dumps(document), halves("1M", [100.001], [101.001], "ranks=4 nodes=2 graph=2"))


def test_copies_without_mpi_may_print_one_after_the_other():
    lines = sample("nccl-two-copies-without-mpi").splitlines(keepends=True)
    first, second = [1, 7, 8, 13, 19, 21, 22], [4, 9, 10, 17, 20, 25, 26]
    check("".join(lines[index] for index in [0, *first, *second]), COPIES, "separate runs")


def test_a_row_made_of_two_copies_is_not_taken():
    head, footer = sample("nccl-two-copies-without-mpi").split("     1048576")[0], "# Out of bounds"
    small, large = "1048576 262144 float sum -1 ", "2097152 524288 float sum -1 "
    fast, slow = "50.00 20.97 20.97 0 ", "80.00 26.21 26.21 0 "
    check(f"{head}{small}{small}{fast}{fast}\n{large}{fast}{fast}\n{slow}{slow}\n"
          f"{large}{slow}{slow}\n" + f"{footer} values : 0 OK\n" * 2,
          halves("2M", [80], [80]), "separate runs", "cannot be read")


def test_a_run_that_failed_lends_the_next_one_nothing():
    sweep = read("$ mpirun -np 4 osu_bw\nmpirun was unable to launch\n" + outputs.old_nccl())
    assert sweep["cells"][0]["settings"]["benchmark"] == "nccl-tests"
    failed = ONE_GROUP.partition("     1048576")[0].replace("graph: 0", "graph: 8")
    check(failed + ONE_GROUP, halves("1M", [100], [101], "ranks=4 nodes=2"), "is cut off")


def test_the_layouts_of_rccl_tests():
    records = [json.loads(line) for line in sample("rccl-output-file").splitlines()]
    for indent in (None, 2):
        check(json.dumps(records, indent=indent), RCCL)
    check("[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n", RCCL)
    heading = "numCycle,collective,{},size,type,redop,inplace,time,algbw,busbw,#wrong\n"
    rows = "".join('0,"{name}",RANKS,{size},"{type}","{redop}",{inPlace},{time},1,1,"0"\n'.format(
        **record) for record in records)
    check(heading.format("gpus") + rows.replace("RANKS", "8"), RCCL)
    check(heading.format("ranks,rankspernode,gpusperrank") + rows.replace("RANKS", "1,4,4,2"),
          {name.replace(" nodes=1", ""): trials for name, trials in RCCL.items()})
    assert read(sample("rccl-output-file")[:-30])["import"]["cut_off"]
    wrong = sample("rccl-output-file").replace('"#wrong":"0"', '"wrong":"7"', 1)
    assert read(wrong)["cells"][0]["status"] == "invalid"
    check("#   in-place\n# size count type redop root time algbw busbw #wrong\n"
          "8 2 float sum -1 5.00 1.00 1.00 0\n# Out of bounds values : 0 OK\n",
          {"size=8 benchmark=nccl-tests datatype=float in_place=yes": [5e-6]})


HOST = sample("perftest-gpu-and-host").partition("initializing")[0]


def perftest(*lines, rate="390.00"):
    """With these lines of settings in place of the usual ones."""
    text = HOST.replace("390.00", rate)
    for line in lines:
        text, count = re.subn(re.escape(line.partition(":")[0]) + r" *: \S+", line, text)
        text = text if count else text.replace(" Data ex.", f" {line}\n Data ex.")
    return text


@pytest.mark.parametrize("line, setting", [
    ("TX depth : 16", "tx_depth=16"), ("Max inline data : 64[B]", "inline=64"),
    ("Using SRQ : ON", "srq=ON"), ("Dual-port : ON", "dual_port=ON"), ("TOS : 96", "tos=96"),
    ("PCIe relax order: OFF", "relaxed_ordering=OFF"), ("Lock-free : ON", "lock_free=ON"),
    ("Recv Post List : 8", "recv_post_list=8"),
    ("Test with events. Using mlx5_2_comp0", "events=yes")])
def test_options_of_perftest_make_cells_of_their_own(line, setting):
    check(perftest(line), {f"{WRITE} {setting}": [390e9]})


@pytest.mark.parametrize("usual, other, setting", [
    ("Mtu : 4096[B]", "Mtu : 1024[B]", "mtu=1024"),
    ("CQ Moderation : 1", "CQ Moderation : 100", "cq_moderation=100"),
    ("Outstand reads : 16", "Outstand reads : 1", "outstanding_reads=1")])
def test_what_may_be_a_default_is_a_setting_only_where_runs_differ(usual, other, setting):
    usual, other = perftest(usual), perftest(other, rate="200.00")
    check(other, {WRITE: [200e9]})
    again = usual.replace("390.00", "391.00")
    for text in (usual + other + again, other + usual + again):
        check(text, {WRITE: [390e9, 391e9], f"{WRITE} {setting}": [200e9]})


def test_rails_are_no_repeats_of_each_other():
    check(HOST + perftest("Device : mlx5_3", rate="9.00"),
          {f"{WRITE} device=mlx5_2": [390e9], f"{WRITE} device=mlx5_3": [9e9]})


@pytest.mark.parametrize("before, memory", [
    ("allocated GPU buffer of a 8 address at 0x7f for type CUDA_MEM_MANAGED", "memory=managed "),
    ("Using ROCm Device with ID: 0, Name: x", "memory=gpu "),
    ("initializing CUDA\nCouldn't init GPU context: 1", "")])
def test_perftest_says_before_its_title_which_memory_it_has(before, memory):
    check(f"{before}\n{HOST}", {WRITE.replace("protocol", f"{memory}protocol"): [390e9]})


def end(role, text, connection=1):
    pairs = [f"LID 0 QPN 0x12{side} PSN 0x{connection}{side}" for side in (1, 2)]
    local, remote = pairs if role == "client" else reversed(pairs)
    text = text.replace(" #bytes", f" local address: {local}\n remote address: {remote}\n #bytes")
    return text if role == "client" else (
        "* Waiting for client to connect... *\n" + re.sub(r" TX depth.*\n", "", text))


def test_what_both_ends_of_perftest_print_counts_once_and_as_the_clients():
    deep = perftest("TX depth : 512")
    for text in (end("server", deep) + end("client", deep),
                 re.sub(r".* address.*\n", "", end("server", deep)) + deep):
        check(text, {f"{WRITE} tx_depth=512": [390e9]}, TWICE)
    check(end("client", HOST) + end("client", HOST, connection=2), {WRITE: [390e9, 390e9]})
    check(re.sub(r" TX depth.*\n", "", deep) + deep, {f"{WRITE} tx_depth=512": [390e9]}, TWICE)
    check(HOST * 2, {WRITE: [390e9]}, TWICE)
    check(end("client", HOST) * 2, {WRITE: [390e9]}, TWICE)
    check(end("client", HOST) + end("server", perftest(rate="380.00"), connection=2),
          {WRITE: [390e9, 380e9]})
    client, server = (end(role, perftest(rate=rate).replace("RDMA_Write", "Send"))
                      for role, rate in (("client", "390.00"), ("server", "391.00")))
    send = {WRITE.replace("write", "send"): [390e9]}
    check(server + client, send, TWICE)
    (head, row), (other_head, other_row) = (text.split(" 65536") for text in (client, server))
    check(f"{other_head}{head} 65536{row} 65536{other_row}", send)


def test_the_json_of_perftest_has_its_options_and_is_no_repeat_of_its_text():
    document = {"test_info": {"test": "RDMA_Write_BW_Test", "Connection_type": "RC"},
                "results": {"MsgSize": 65536, "BW_average": 390.0, "MsgRate": 0.743866}}
    check(HOST + json.dumps(document), {WRITE: [390e9]}, TWICE)
    document["test_info"].update(test="Atomic_CMP_AND_SWAP_Bidirectional_Post_List_BW_Test",
                                 Recv_Post_List=2, Post_List=4, TX_depth=64, cuda_device=0)
    check(json.dumps(document), {
        "size=64K benchmark=ib_atomic_bw memory=gpu protocol=RC direction=both atomic=CMP_AND_SWAP "
        "post_list=4 recv_post_list=2 tx_depth=64": [390e9]})


def test_other_layouts_of_perftest():
    check(perftest("Mtu : 4096B", "Max inline data : 0B"), {WRITE: [390e9]})
    check(HOST.replace("#bytes ", "#bytes #sl").replace("65536 ", "65536 3"),
          {f"{WRITE} service_level=3": [390e9]})
    check(perftest(rate="0.00").replace("0.743866", "0.000002"), {WRITE: [2 * 65536 * 8]})
    assert "no iteration" in refusal(re.sub(r" 65536 .*", " 65536 0 0.00 0.00 0.000000", HOST))
    heading = " #bytes #iterations t_min[usec] t_max[usec] t_typical[usec] t_avg[usec]\n"
    samples = f"Send Latency Test\n{heading}#, usec\n1, 0.9\n2, 1.1\n{heading} 2 2 0.9 1.1 1 1.00\n"
    check(samples, {"size=2 benchmark=ib_send_lat": [1e-6]})
    assert "CPU cycles" in refusal(samples.replace("#, usec", "#, cycles"))


def test_a_table_without_a_title_takes_nothing_from_the_one_before():
    gpu = "initializing CUDA\n" + HOST
    assert list(results(read(gpu + HOST[HOST.index(" #bytes"):])))[1:] == [
        "size=64K benchmark=perftest"]
    assert list(results(read(outputs.osu_bw(title="MPI-CUDA Bandwidth")
                             + "# Size Latency (us)\n8 1.50\n")))[3:] == ["size=8 benchmark=osu"]
    table = "size(B) scope latency (us)\n4 Warp 2.100000\n"
    assert list(results(read(f"#shmem_put_latency\n{table}{table}"))) == [
        f"size=4 benchmark={name} scope=Warp" for name in ("shmem_put_latency", "nvshmem")]


@pytest.mark.parametrize("title, lines, name", [
    ("MPI_Put Latency", ["Window creation: MPI_Win_create_dynamic",
                         "Synchronization: MPI_Win_lock_all/unlock_all"],
     "osu_put_latency window_creation=dynamic sync=lock_all"),
    ("MPI_Put Bi-directional Bandwidth", ["Synchronization: MPI_Win_post/start/complete/wait"],
     "osu_put_bibw"),
    ("MPI_Get_accumulate latency", ["Window creation: MPI_Win_create",
                                    "Synchronization: MPI_Win_lock/unlock"],
     "osu_get_accumulate_latency"),
    ("MPI_Get-CUDA Bandwidth", ["Rank 0 Memory on DEVICE (D) and Rank 1 Memory on HOST (H)"],
     "osu_get_bw memory=gpu-host"),
    ("MPI Multi-threaded Latency", ["Number of Sender threads: 1 ",
                                    "Number of Receiver threads: 2"], "osu_latency_mt"),
    ("MPI Multi-threaded Latency", ["Number of Sender threads: 4 ",
                                    "Number of Receiver threads: 8"],
     "osu_latency_mt senders=4 receivers=8")])
def test_options_of_osu_are_settings_unless_they_are_the_default(title, lines, name):
    text = "".join(f"# {line}\n" for line in [f"OSU {title} Test v7.4", *lines])
    check(text + "# Size Latency (us)\n8 1.50\n", {f"size=8 benchmark={name}": [1.5e-6]})


def test_other_layouts_of_osu():
    check("# OSU MPI Latency Test v7.4\n" + "".join(
        f"# Datatype: MPI_{name}.\n# Size Avg Latency(us)\n8 1.50\n" for name in ("CHAR", "INT")),
        {"size=8 benchmark=osu_latency": [1.5e-6],
         "size=8 benchmark=osu_latency datatype=MPI_INT": [1.5e-6]})
    check("# OSU OpenSHMEM Put Message Rate Test v7.4\n# Size Messages/s\n8 1000.00\n",
          {"size=8 benchmark=osu_openshmem_put_message_rate": [64000]})
    check("# OSU MPI Bandwidth Test v7.4\n# Size Bandwidth (MB/s)\n1 0.00\n2 0.01\n",
          {"size=2 benchmark=osu_bw": [80000]}, "rounded to 0")
    assert "atomic operations" in refusal(
        "# OSU OpenSHMEM Atomic Operation Rate Test\n# Operation Million ops/s Latency (us)\n")


def test_other_layouts_of_nvshmem():
    name = "size=4 benchmark=Stream_Latency scope=with_on_stream"
    check("&&&& PERF Stream_Latency___with _on_stream___size__4___latency 6.1 -us\n"
          "&&&& PERF Bandwidth___None___size__8___Bandwidth 0.5 +GB\n"
          "| Stream_Latency | with _on_stream |\n| size (Bytes) | latency us |\n| 4 | 6.2 |\n"
          "#    malloc\nsize(B)  scope  time (us)\n8  None  3.000000\n",
          {name: [6.1e-6, 6.2e-6], "size=8 benchmark=Bandwidth": [4e9],
           "size=8 benchmark=malloc": [3e-6]})


def test_compare_takes_a_default_for_a_setting_too(tmp_path):
    forward = sample("iperf3-printed-twice")
    for old, new in ((HOST, perftest("TX depth : 16")), (HOST, "initializing CUDA\n" + HOST),
                     (forward, re.sub(r'"reverse":\s*0', '"reverse": 1', forward))):
        result = compare(tmp_path, old, new)
        assert result.returncode == 2 and "no cell" in result.stderr
