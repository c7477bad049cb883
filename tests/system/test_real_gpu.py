"""A real GPU. These skip without one, in CI too."""
import pytest

from harness.client import value
from harness.cuda import MODULE, assert_every_operand_was_used, has_real_gpu
from harness.daemon import section
from harness.support import BUILD, run, wait_for

pytestmark = pytest.mark.skipif(not has_real_gpu() or not MODULE.exists(),
                                reason="needs an NVIDIA GPU, and a build with CUDA")


def test_every_workload_agrees_with_the_cpu():
    assert run(BUILD / "warmwire", "doctor", "--gpu").stdout.count("of the CPU") == 3


@pytest.mark.parametrize("transport, sizes", [("tcp", [1001, "1M"]), ("udp", [1001, 8972])])
def test_every_workload_runs_on_what_arrives(start, transport, sizes):
    daemon = start(section("a", transport, warm="no"))
    for cell in daemon.sweep(workload=["gemm", "gemm_fp16", "fft"], size=sizes, verify=True,
                             tx_memory=["host", "gpu"], rate="2Gbit", duration="500ms")["cells"]:
        assert_every_operand_was_used(cell)
        assert 0 < value(cell, "gpu_busy_ratio") < 1


def test_stopping_a_path_frees_the_gpu(start):
    def processes():
        return len(run("nvidia-smi", "--query-compute-apps=pid", "--format=csv,noheader")
                   .stdout.split())
    before = processes()
    daemon = start(section("a", "tcp", workload="gemm", rate="1Gbit"))
    daemon.wait_metric("gpu_calls_total", 1)
    daemon.reload(section("a", "tcp"))
    wait_for(lambda: processes() == before, "the GPU to be free")
