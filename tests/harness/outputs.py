"""Made-up results, laid out as the tools lay theirs out. `slower` multiplies each time."""
from random import Random

SIZES = (64, 1024, 1 << 20)


def osu_bw(slower=1, version="7.4", title="MPI Bandwidth"):
    return (f"# OSU {title} Test v{version}\n# Size      Bandwidth (MB/s)\n" + "".join(
        f"{size:<10}{rate / slower:20.2f}\n" for size, rate in zip(SIZES, (100, 1500, 12000))))


def long_osu_bw(cells, rate=1000):
    return osu_bw().partition("\n64 ")[0] + "".join(
        f"\n{size:<10}{rate:20.2f}" for size in range(1, cells + 1)) + "\n"


def osu_alltoall(slower=1, title="MPI-CUDA All-to-All Personalized Exchange Latency"):
    headings = ["Avg Latency(us)", "Min Latency(us)", "Max Latency(us)", "Iterations",
                "P50 Tail Lat(us)", "P95 Tail Lat(us)", "P99 Tail Lat(us)", "Validation"]
    return (f"\n# OSU {title} Test v7.5\n# Datatype: MPI_FLOAT.\n# Size    "
            + "".join(f"{heading:>18}" for heading in headings) + "\n" + "".join(
                f"{size:<10}{time * slower:18.2f}{9:18.2f}{900:18.2f}{1000:18}{11:18.2f}{12:18.2f}"
                f"{13:18.2f}{'Pass':>18}\n" for size, time in zip(SIZES, (10, 20, 400))))


def nccl(slower=1, library=22105, wrong=0, times=(8, 10, 50)):
    return (f"# nccl-tests version 2.17.1 nccl-headers=22105 nccl-library={library}\n"
            "# Collective test starting: alltoall_perf\n# nThread 1 nGpus 1 minBytes 32\n#\n"
            + "".join(f"#  Rank {rank:2} Group  0 Pid    {100 + rank} on    node{rank // 2} "
                      "device  0 [0000:01:00] Example GPU\n" for rank in range(4))
            + "#                                    out-of-place              in-place\n"
            "#  size  count  type  redop  root  time  algbw  busbw  #wrong"
            "  time  algbw  busbw  #wrong\n"
            "#   (B)  (elements)  (us)  (GB/s)  (GB/s)  (us)  (GB/s)  (GB/s)\n"
            + "".join(f"{size:12}{size // 16:14}     float    none      -1"
                      f"{time * slower:9.2f}    4.00    3.00{wrong if size == 1024 else 0:8}"
                      f"{0.9 * time * slower:9.2f}    8.00    6.00    N/A\n"
                      for size, time in zip((0, *SIZES), (1, *times)))
            + f"# Out of bounds values : {wrong} {'FAILED' if wrong else 'OK'}\n"
            "# Avg bus bandwidth    : 4.5\n#\n")


def nccl_runs(count, *arguments, **options):
    """With the same figures, but by processes of their own."""
    return "".join(nccl(*arguments, **options).replace("Pid    ", f"Pid {run + 1:3}")
                   for run in range(count))


def old_nccl(redop="sum", ranks=1, error="2e-07", footer="0 OK"):
    return ("# nThread 1 nGpus 2 minBytes 8\n"
            "#   Rank  0 Pid  7 on node0 device  0 [0x00] Example GPU\n"
            "#   Rank  1 Pid  7 on node0 device  1 [0x01] Example GPU\n"
            "NCCL version 2.8.4+cuda11.1\n"
            "#  size  count  type  redop  time  algbw  busbw  error  time  algbw  busbw  error\n"
            f"  1024  {256 // ranks}  float  {redop}  30.0  0.03  0.03  {error}"
            "  29.0  0.04  0.04  1e-07\n"
            f"# Out of bounds values : {footer}\n")


def nvshmem():
    return "".join(
        "#alltoall_device\nsize(B)  count  type  scope  latency(us)  algbw(GB/s)  busbw(GB/s) \n"
        + "".join(f"{size:<12}{size // 4:<10}32-bit    {scope:<10}{time:<18.6f}2.000   1.500   \n"
                  for size in SIZES[:2]) for scope, time in (("thread", 6), ("warp", 7)))


def perftest(unit="MB/sec"):
    rule = "-" * 60 + "\n"
    return (f"{rule}       RDMA_Write BW Test\n Number of qps   : 4\t\tTransport type : IB\n"
            f" Connection type : RC\t\tUsing SRQ      : OFF\n{rule}"
            f" #bytes     #iterations    BW peak[{unit}]    BW average[{unit}]   MsgRate[Mpps]\n"
            f" 65536      5000             101.00             100.00\t\t   0.001600\n{rule}")


def install(folder):
    """Stand-ins for the programs, in which the first rank prints. Returns their folder."""
    programs = folder / "programs"
    programs.mkdir()
    for name, output in (("osu_bw", osu_bw), ("osu_alltoall", osu_alltoall),
                         ("alltoall_perf", nccl), ("alltoall_latency", nvshmem)):
        (programs / name).write_text(
            f"#!/bin/sh\n[ \"${{SLURM_PROCID:-0}}\" != 0 ] || cat <<'END'\n{output()}END\n")
        (programs / name).chmod(0o755)
    return programs


def damage(node, draw):
    """Replaces a few members, at any depth, with something of another type.

    Each member has draws of its own, so one that only some runs have moves no damage elsewhere.
    """
    if draw.random() < 0.03:
        return draw.choice([None, [], {}, -1, 1e308, "x", [None], {"a": None}])
    seed = draw.random()
    if isinstance(node, dict):
        return {key: damage(member, Random(f"{seed} {key}")) for key, member in node.items()}
    if isinstance(node, list):
        return [damage(item, Random(f"{seed} {index}")) for index, item in enumerate(node)]
    return node
