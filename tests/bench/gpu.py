"""What a busy GPU costs a paced path. The GPU is a stand-in that only sleeps."""
from functools import partial

from harness.bench import alternate, describe
from harness.client import value
from harness.cuda import MODULE, StandIn
from harness.daemon import Daemon, section
from harness.support import usable_cpus

RATE = 2e9
OPERAND = 1024 * 1024 * 4
CALL_SECONDS = 0.8 * OPERAND * 8 / RATE


def kept(daemon, seconds, max_inflight, path):
    cell = daemon.cell(path=path, rate=int(RATE), workload="gemm", max_inflight=max_inflight,
                       duration=seconds, warmup="500ms")
    worked_off = value(cell, "gpu_calls_per_second") * OPERAND * 8
    return min(value(cell, "throughput_bps"), worked_off) / RATE


def compare(directory, rounds, seconds):
    if not MODULE.exists():
        print("The GPU is left out: it needs a build with CUDA.")
        return
    cpus = usable_cpus()[-2:]
    cuda = StandIn(directory, idle=1, call_us=round(CALL_SECONDS * 1e6))
    config = "".join(section(name, name, warm="no", tx_cpus=cpus[0], rx_cpus=cpus[1])
                     for name in ("tcp", "udp"))
    print(f"Percent of 2 Gbit/s kept, beside a stand-in that sleeps {CALL_SECONDS * 1e3:.1f} ms "
          f"for each 4 MiB: median (least-most) of {rounds} runs of {seconds} s\n")
    print("| Transport | `max_inflight = 32` | `max_inflight = 1` |\n|---|---|---|")
    with Daemon(directory, config, prefix=cuda.prefix) as daemon:
        for path in ("tcp", "udp"):
            shares = alternate([partial(kept, daemon, seconds, most) for most in (32, 1)], path,
                               rounds)
            print(f"| {path} | {' | '.join(describe(own, 0.01) for own in shares)} |", flush=True)
