"""GPU work, with the real module on a stand-in for the CUDA libraries. RDMA's is in a guest."""
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness.client import value
from harness.cuda import MODULE, StandIn, assert_every_operand_was_used, has_real_gpu
from harness.daemon import section
from harness.libfabric import also_ofi
from harness.support import BUILD, PATIENCE, SOURCE, Process, is_alive, need, run, wait_for

ENDS = {"tcp": {}, "udp": {}, "dpdk": {"tx_device": "net_memif", "rx_device": "net_memif"}}
SMALL = {"gemm_dim": 32, "fft_len": 16}
OPERAND = 32 * 32 * 4


@pytest.fixture(autouse=True)
def built():
    need(MODULE.exists(), "a build with CUDA")


@pytest.fixture
def serve(start, tmp_path):
    """Returns the daemon, which has the path "a", and the stand-in."""
    def serve_path(transport="tcp", gpu_has=None, ready=True, more="", **keys):
        need(transport != "dpdk" or (BUILD / "warmwire-dpdk").exists(), "a build with DPDK")
        cuda = StandIn(tmp_path, **gpu_has or {})
        config = section("a", transport, **{**ENDS.get(transport, {}), **SMALL, **keys}) + more
        return start(config, ready=ready, prefix=cuda.prefix), cuda
    return serve_path


def holds_gpu(pid):
    return "warmwire-gpu.so" in Path(f"/proc/{pid}/maps").read_text()


@pytest.mark.parametrize("transport, sizes", [("tcp", [16, 17, 4096, 4099, "64K", "3M"]),
                                              ("udp", [16, 1001, 4096, 65507]),
                                              ("dpdk", [16, 1001, 8972]),
                                              also_ofi([16, 17, 4099, "64K"])])
def test_calls_are_bytes_over_operand_at_every_size(serve, transport, sizes):
    daemon, _ = serve(transport, warm="no")
    sweep = daemon.sweep(size=sizes, workload=["gemm", "gemm_fp16", "fft"], verify=True,
                         rate="20Mbit", duration="100ms")
    assert len(sweep["cells"]) == 3 * len(sizes)
    for cell in sweep["cells"]:
        assert_every_operand_was_used(cell)
    assert {cell["resolved"]["operand_bytes"] for cell in sweep["cells"]} \
        == {OPERAND, OPERAND // 2, 256 * 16 * 8}


@pytest.mark.quiet
@pytest.mark.parametrize("transport, size", [("tcp", "64K"), ("udp", 1000), ("dpdk", 1000),
                                             also_ofi("64K")])
def test_no_buffer_is_used_again_before_its_event(serve, transport, size):
    """Every buffer is wanted back at once, and the stand-in aborts if one changed too soon.

    libfabric connects only once it is to send, which takes long while threads share their CPUs.
    """
    daemon, _ = serve(transport, {"copy_us": 300}, warm="no")
    cell = daemon.cell(size=size, workload="gemm_fp16", streams=2, verify=True, rate="1Gbit",
                       duration="300ms", warmup="500ms" if transport == "ofi" else "10ms")
    (trial,) = cell["trials"]
    assert 0 <= trial["received_bytes"] // (OPERAND // 2) - trial["gpu_calls"] <= 1
    assert trial["corrupt_messages"] == 0 and cell["limited_by"] == "gpu"


def test_the_stand_in_catches_a_buffer_that_is_used_too_soon(tmp_path):
    script = """if True:
        import ctypes as c
        cuda, (host, device, stream) = c.CDLL("libcuda.so.1"), (c.c_void_p() for _ in range(3))
        cuda.cudaHostAlloc(c.byref(host), 64, 0), cuda.cudaMalloc(c.byref(device), 64)
        cuda.cudaStreamCreateWithFlags(c.byref(stream), 1)
        cuda.cudaMemcpyAsync(device, host, 64, 4, stream)
        c.memset(host, 1, 1)
        cuda.cudaStreamSynchronize(stream)"""
    # A sanitized library needs its runtime to have been loaded first.
    runtime = re.findall(r"\S+libasan\S+", run("ldd", BUILD / "cuda-stand-in.so").stdout)
    result = StandIn(tmp_path, copy_us=500000).run(f"LD_PRELOAD={''.join(runtime)}", sys.executable,
                                                   "-c", script, check=False)
    assert "used again before its copy" in result.stderr


def test_operands_are_the_bytes_that_crossed_the_link(start, link, tmp_path):
    cuda = StandIn(tmp_path)
    with Process(*link.rx.prefix, sys.executable, SOURCE / "tests/harness/sniffer.py", "vb", 7700,
                 stdout=subprocess.PIPE, text=True) as sniffer:
        sniffer.stdout.readline()
        daemon = start(link.section("a", "udp", rx_port=7700, size=1001, batch=1, workload="gemm",
                                    **SMALL), prefix=cuda.prefix)
        message = bytes.fromhex(sniffer.communicate(timeout=PATIENCE)[0])
    daemon.wait_metric("gpu_calls_total", 6, path="a", gpu=0)
    assert cuda.operands() == ((bytes(16) + message[16:]) * 30)[:5 * OPERAND]


@pytest.mark.parametrize("transport", [*ENDS, also_ofi()])
@pytest.mark.parametrize("most", [1, 5])
def test_max_inflight_holds_and_the_receiver_goes_on_meanwhile(serve, transport, most):
    daemon, cuda = serve(transport, workload="gemm", max_inflight=most, size=1000, rate="20Mbit")
    daemon.wait_metric("gpu_calls_total", 1)
    cuda.gate.touch()
    before = daemon.metrics()
    after = daemon.wait_metric("gpu_stall_seconds_total", before("gpu_stall_seconds_total") + 0.2)
    cuda.gate.unlink()
    waiting = after("path_received_bytes_total") - after("gpu_calls_total") * OPERAND
    assert max(cuda.pending_at_each_call()) == most
    assert waiting > 2 << 20 if most > 1 else waiting < 1 << 20
    daemon.wait_metric("gpu_calls_total", after("gpu_calls_total") + 100)
    assert daemon.path("a")["restarts"] == 0


def test_copies_go_on_while_a_call_fills_the_gpu(serve):
    """There are more operands than there can be copies pending."""
    _, cuda = serve(workload="gemm", max_inflight=300, size=1000, rate="20Mbit")
    cuda.gate.touch()
    try:
        wait_for(lambda: max(cuda.pending_at_each_call()) == 300, "all operands to fill")
    finally:
        cuda.gate.unlink()


def test_a_long_read_that_waits_for_the_gpu_does_not_hold_up_short_ones(serve):
    daemon, cuda = serve(workload="gemm", max_inflight=5, size=1000, rate="10Mbit")
    daemon.wait_metric("gpu_calls_total", 1)
    receiver, = filter(holds_gpu, daemon.workers())
    os.kill(receiver, signal.SIGSTOP)
    cuda.gate.touch()
    daemon.wait_metric("path_sent_bytes_total", daemon.metrics()("path_sent_bytes_total") + 100000)
    os.kill(receiver, signal.SIGCONT)
    wait_for(lambda: (now := daemon.metrics())("path_received_bytes_total")
             - now("gpu_calls_total") * OPERAND > 2 << 20, "the ring to fill")
    cuda.gate.unlink()
    daemon.wait_metric("gpu_calls_total", daemon.metrics()("path_received_bytes_total") // OPERAND)
    assert daemon.path("a")["restarts"] == 0


def test_a_slow_gpu_is_the_limit_and_its_time_is_reported(serve):
    daemon, _ = serve(gpu_has={"call_us": 5000, "idle": 1}, workload="gemm", gemm_dim=256)
    cell = daemon.cell(duration="1s", warmup="200ms", max_inflight=4)
    calls = value(cell, "gpu_calls_per_second")
    assert cell["limited_by"] == "gpu" and calls < 202
    assert value(cell, "gpu_flops") == pytest.approx(calls * 2 * 256 ** 3)
    assert 0.005 * calls * 0.99 < value(cell, "gpu_busy_ratio") <= 1
    assert cell["resolved"]["math_mode"] == "default"
    metrics = wait_for(lambda: (each := daemon.metrics())("gpu_busy_ratio") and each, "a ratio")
    assert metrics("gpu_operations_total") == metrics("gpu_calls_total") * 2 * 256 ** 3
    assert metrics("gpu_info", workload="gemm", rx_memory="host") == 1
    assert run("promtool", "check", "metrics",
               input=daemon.request("GET", "/metrics").body.decode()).returncode == 0


@pytest.mark.punctual
def test_a_backlog_that_the_operands_hide_is_flagged(serve):
    """The GPU works off 105 Mbit/s, and has room for more than all the excess."""
    daemon, _ = serve(gpu_has={"call_us": 20000, "idle": 1}, warm="no")
    cell = daemon.cell(duration="1s", warmup="200ms", rate="150M", workload="gemm", gemm_dim=256,
                       max_inflight=128)
    assert value(cell, "gpu_stall_ratio") < 0.05
    assert "gpu_behind" in cell["flags"] and cell["limited_by"] == "gpu"


def test_a_setting_that_does_not_matter_multiplies_nothing(serve):
    daemon, _ = serve(warm="no")
    sweep = daemon.sweep(workload=["none", "gemm", "fft"], gemm_dim=[16, 32], max_inflight=[1, 2],
                         rate="10M", duration="10ms")
    assert [tuple(cell["settings"].get(name) for name in ("gemm_dim", "fft_len", "max_inflight"))
            for cell in sweep["cells"]] == [(None, None, None), (16, None, 1), (32, None, 1),
                                            (16, None, 2), (32, None, 2), (None, 16, 1),
                                            (None, 16, 2)]


@pytest.mark.parametrize("transport, gpu_has, way", [
    ("tcp", {"direct": 1}, "staged"), ("udp", {"unified": 1}, "staged"),
    ("dpdk", {"direct": 1}, "staged"), ("dpdk", {"unified": 1}, "pinned"),
    also_ofi({"direct": 1}, "staged"), also_ofi({"unified": 1}, "pinned")])
def test_memory_on_the_gpu_says_which_way_it_took(serve, transport, gpu_has, way):
    daemon, _ = serve(transport, gpu_has, warm="no", tx_memory="gpu", rx_memory="gpu")
    plain, *working = daemon.sweep(workload=["none", "gemm"], size=[16, 1400], verify=True,
                                   rate="20Mbit")["cells"][1:]
    assert plain["trials"][0]["received_messages"] > plain["trials"][0]["corrupt_messages"] == 0
    assert plain["resolved"]["tx_memory"] == plain["resolved"]["rx_memory"] == way
    for cell in working:
        assert_every_operand_was_used(cell)


def test_nvml_tells_of_other_processes_and_throttling(serve):
    daemon, _ = serve(gpu_has={"gpus": 2, "expect_gpu": 1, "others": 2, "throttle": 0x41},
                      workload="fft", gpu=1, streams=2)
    sweep = daemon.sweep(rate="10M")
    (cell,) = sweep["cells"]
    assert "gpu_shared" in cell["flags"] and value(cell, "gpu_clock_hertz") == 1e9
    assert {"Other processes on GPU 1: 2.", "GPU 1 was throttled by temperature."} \
        <= set(cell["notes"])
    assert sweep["host"]["gpus"]["0000:81:00.0"]["name"] == 'a "stand-in"'
    assert daemon.wait_metric("gpu_other_processes", 2, gpu=1)("gpu_throttled", cause="temperature")


def test_the_first_r535_drivers_show_no_process_that_is_not_there(serve):
    daemon, _ = serve(gpu_has={"early_535": 1, "others": 3}, workload="fft")
    assert daemon.wait_metric("gpu_other_processes", 1)("gpu_other_processes") == 3


def test_each_end_has_its_own_gpu_and_a_result_says_which(serve):
    daemon, _ = serve(gpu_has={"gpus": 4, "expect_gpu": -1}, tx_memory="gpu", rx_memory="gpu",
                      gpu=1, warm="no")
    cells = daemon.sweep(tx_gpu=["same", 3], rx_gpu=[2, "auto"], rate="10M")["cells"]
    assert [(cell["resolved"]["tx_gpu"]["index"], cell["resolved"]["rx_gpu"]["index"])
            for cell in cells] == [(1, 2), (3, 2), (1, 0), (3, 0)]
    assert cells[1]["resolved"]["tx_gpu"] == {
        "index": 3, "pci": "0000:83:00.0", "staged_because": "sockets cannot reach a GPU's memory"}
    assert "tx_gpu" not in cells[0]["settings"] and cells[3]["settings"]["rx_gpu"] == "auto"
    assert daemon.request("POST", "/api/v1/sweeps", {"gpu": "1:auto"}).status == 400


def test_without_nvml_less_is_known(serve):
    daemon, _ = serve(gpu_has={"nvml": False, "others": 2}, workload="gemm")
    cell = daemon.cell(rate="10M")
    assert has_real_gpu() or "gpu_clock_hertz" not in cell["measures"]
    assert_every_operand_was_used(cell)


@pytest.mark.parametrize("gpu_has, keys, expected", [
    ({"gpus": 0}, {}, "there is no GPU here"),
    ({"no_uvm": 1}, {},
     "CUDA error 999" if Path("/dev/nvidia-uvm").exists() else "nvidia-modprobe"),
    ({}, {"gpu": 3}, "there is no GPU 3; the last is 0"),
    ({"memory_mb": 100}, {"gemm_dim": 1024}, "too little GPU memory: 128 MiB more are needed"),
])
def test_what_is_lacking_fails_one_path(serve, gpu_has, keys, expected):
    daemon, _ = serve(gpu_has=gpu_has, ready=False, more=section("b", "udp"), workload="gemm",
                      **keys)
    assert expected in daemon.wait_state("a", "failed")["error"]
    daemon.wait_state("b", "warm")


def test_the_real_libraries_load_and_miss_their_driver(start):
    if has_real_gpu():
        pytest.skip("this host has a driver")
    daemon = start(section("a", "tcp", workload="fft") + section("b", "udp"), ready=False)
    assert daemon.wait_state("a", "failed")["error"] == "rx: there is no NVIDIA driver here"
    daemon.wait_state("b", "warm")
    result = run(BUILD / "warmwire", "doctor", "--gpu", check=False)
    assert result.returncode == 1 and "no NVIDIA driver" in result.stdout


def test_a_cuda_error_restarts_the_worker(serve):
    daemon, _ = serve(gpu_has={"fail_after": 300}, workload="gemm")
    first = daemon.wait_state("a", "warm")["rx"]["pid"]
    wait_for(lambda: not is_alive(first), "the worker to end")
    daemon.wait_metric("gpu_calls_total", 400)
    assert daemon.path("a")["restarts"] > 0
    assert re.search("failed: rx: cannot .*(illegal memory access|failed to launch)", daemon.log())


def test_only_a_worker_that_needs_the_gpu_has_it_and_only_for_that_long(serve):
    daemon, _ = serve()
    assert not holds_gpu(daemon.path("a")["rx"]["pid"])
    sweep = daemon.submit(workload="gemm", rate="10M", duration="1h", repeats=1)
    path = wait_for(lambda: "gpu" in (each := daemon.path("a"))["rx"] and each, "the trial")
    assert holds_gpu(path["rx"]["pid"])
    assert not holds_gpu(path["tx"]["pid"]) and not holds_gpu(daemon.pid)
    daemon.request("DELETE", f"/api/v1/sweeps/{sweep}")
    assert not holds_gpu(daemon.wait_state("a", "warm")["rx"]["pid"])
    assert not is_alive(path["rx"]["pid"])


def test_the_doctor_checks_results_against_the_cpu(tmp_path):
    command = (BUILD / "warmwire", "doctor", "--gpu", "--gemm-dim", 48, "--fft-len", 24, "--json")
    findings = json.loads(StandIn(tmp_path).run(*command).stdout)["findings"]
    assert [finding["finding"].split(":")[0] for finding in findings[1:]] \
        == ["gemm 48", "gemm_fp16 48", "fft 24"]
    assert all("GFLOP/s" in finding["finding"] for finding in findings[1:])
    result = StandIn(tmp_path, wrong=1).run(*command, check=False)
    assert result.returncode == 1 and result.stdout.count("the result is off by") == 3


def test_the_documented_command_builds_the_self_test(tmp_path):
    need(Path("/usr/local/cuda").exists(), "a toolkit in /usr/local/cuda")
    (command,) = re.findall(r"(?s)```sh\n(cc .*?)```", (SOURCE / "docs/gpu.md").read_text())
    for folder in ("gpu", "common"):
        shutil.copytree(SOURCE / folder, tmp_path / folder)
    run("sh", "-c", command, cwd=tmp_path)
    needed = re.findall(r"NEEDED.*\[lib(\w+)", run("readelf", "-d", tmp_path / "gpu-test").stdout)
    assert set(needed) <= {"c", "m", "cudart", "cublas", "cufft"}
    assert "Usage" in run(tmp_path / "gpu-test", "--help", check=False).stderr
