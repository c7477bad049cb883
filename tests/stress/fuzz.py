"""Runs each target of libFuzzer for a while. What it learns is kept for the next run."""
import argparse
import json
import os
import re
import struct
import subprocess
import sys
import tempfile

from harness import outputs
from harness.reading import SAMPLES
from harness.support import BUILD, SOURCE, run

FOLDER = BUILD / "fuzzed"


def messages(size, *sequences):
    return b"".join(struct.pack("<QQ", 1, sequence).ljust(size, b"x") for sequence in sequences)


def echo(sequence):
    return struct.pack("<QQQQ", 1 | 1 << 63, sequence, 1, 0)


def frames(size, *headers):
    """From 02:00:00:00:00:01 to 0.0.0.0. A header is a tag and a sequence number."""
    head = bytes(6) + b"\2\0\0\0\0\1" + bytes(26) + struct.pack(">HH", 8 + size, 0)
    return b"".join(bytes([len(head) + size]) + head + struct.pack("<QQ", *header).ljust(size)
                    for header in headers)


def module(identifier):
    return bytes([identifier]) + bytes(range(1, 256)) * 10


def as_json(*objects):
    return [json.dumps(each) for each in objects]


def exported():
    """With a fixed id and fixed times, or the fuzzer's seed would not decide its run."""
    text = run(BUILD / "warmwire", "import", "--dry-run", "--json", "-",
               input=outputs.osu_bw()).stdout
    text = text.replace(json.loads(text)["id"], "20260501-143000-0123abcd")
    return re.sub(r"[-\d]{10}T[:.\d]+Z", "2026-05-01T14:30:00.000Z", text)


def host_report(host, peer):
    flows = [{"hops": [f"l{host}", f"s{spine}", f"l{peer}"], "reached": True, "flows": 1,
              "seconds": 60, "sent": 200, "lost": 40 * spine, "loss_began_ago": 30,
              "loss_seen_ago": 0, "echoes": 9, "slow": spine} for spine in (0, 0, 1, 1, 1)]
    return json.dumps({"host": host, "up": True, "paths": [
        {"path": "u", "peer": peer, "device": "a", "peer_device": "a", "flows": flows}]})


def pairs_result(kind):
    check = {"check": "rate", "outcome": "fail", "host": "a", "path": "u", "value": 1, "limit": 2}
    pairs = [{"from": sender, "to": receiver, "path": "u", "transport": "udp", "cell": "size=1000",
              "throughput_bps": 1e9, "slow": True, "findings": [{"check": "loss", "grade": "bad"}],
              "trials": [{"status": "valid", "measures": {"throughput_bps": 1e9}}]}
             for sender, receiver in ("ab", "ba")]
    return {"kind": kind, "outcome": "fail", "host": "a", "hosts": ["a", "b"], "pairs": pairs,
            "rails": [{"path": "u", "transport": "udp"}], "ports": [{"host": "a", "path": "u"}],
            "checks": [check], "faults": [{"host": "a", "path": "u", "checks": [check]}]}


SEEDS = {
    "config": lambda: [
        (SOURCE / "etc/warmwire.conf").read_text().replace("\n#", "\n"),
        "[fleet]\nhosts = rack[1-2]n[01-03,7]\nmax_rate = 2.5Gb/s\n[path a]\ntransport = rdma\n"
        "peer = next:2\ntx_device = eth0\nrx_device = eth0\ntx_cpus = 1,3-4\nstreams = 3\n",
        "[daemon]\nlisten = [::1]:80\nreserved_cpus = 0-7\nports = eth*, ib0\n[path a]\n"
        "transport = dpdk\ntx_device = 0000:01:00.0,x=1\nrx_device = net_af_packet0,iface=a\n"
        "dpdk_args = -m 64\n[sweep s]\nat = 02:00\nsize = 32:1K:2\nlabels = a=b\n",
        "[sweep empty]\n"],
    "request": lambda: as_json(
        {"path": ["t", "u*"], "size": "32:4K:2", "streams": [1, 2], "duration": "1s", "repeats": 3},
        {"run": "s", "shard": "2/5", "labels": {"a": "b"}, "tolerance": "5%", "name": "n"},
        {"preset": "gpu", "path": "r", "min_throughput": "1G", "holder": "h", "baseline": ["id"]},
        {"search": "lossfree", "path": "d"},
        {"together": True, "path": "u", "peer": "node[2-3]", "party": "p", "start_in": 1,
         "repeats": 1}),
    "import": lambda: [
        outputs.osu_bw(), outputs.osu_alltoall(), outputs.nccl(), outputs.old_nccl(),
        outputs.nvshmem(), outputs.perftest(), exported(),
        *(file.read_text() for file in sorted(SAMPLES.iterdir())),
        "$ mpirun -np 2 osu_bw D D\n" + outputs.osu_bw().replace("\n", "\n[1,0]<stdout>:"),
        *as_json({"start": {"version": "iperf 3.12", "test_start": {
            "protocol": "UDP", "blksize": 1000, "num_streams": 1}},
            "end": {"sum_received": {"bits_per_second": 1e9, "lost_percent": 1}}})],
    "column": lambda: ["1\n2\nNaN\n3e9\n" * 9, 'time;"a b"\n1;2,5\n2;3,5\n', "a,b\n1,2\n3,4\n"],
    "counters": lambda: [
        "NIC statistics:\n  rx_bytes_phy: 1\n  rx_err_lane_0_phy: 2\n  rx_prio3_pause: 3\n",
        "cpu  1 2 3 4 5 6 7 8 9 10\ncpu0 1 2 3 4 5 6 7 8 9 10\nintr 1\n",
        "cpu0 1 2 3 -8 7 8 9 109 10\n",
        "   CPU0  CPU1\n 24:  1  2  PCI-MSI 1-edge  eth0\nNMI:  0  0  Non-maskable\n"],
    "module": lambda: [module(identifier) for identifier in (0x03, 0x11, 0x18)],
    "udp": lambda: [b"\0\1" + messages(16, 0, 1, 5, 3, 3, 2 ** 64 - 2, 2 ** 64 - 1, 0),
                    b"\x08\x09" + messages(24, 0, 1, 2), b"\x90\x11" + echo(2 ** 64 - 1) + echo(0)],
    "tcp": lambda: [b"\x08\1" + messages(24, 0, 1, 2), b"\x10\x83" + echo(0) + echo(1)],
    "echoes": lambda: [bytes([transport, 31]) + echo(0) + echo(1) for transport in (0, 1)],
    "dpdk": lambda: [
        b"\0\0" + frames(16, (1, 0), (1, 1), (1, 2 ** 64 - 2), (1, 2 ** 64 - 1), (1, 0), (2, 0)),
        b"\x08\1" + frames(24, (1 | 1 << 63, 0), *((1 | flow << 48, 1) for flow in range(5)))],
    "fleet": lambda: ["\n".join(host_report(*hosts) for hosts in ("ab", "bc", "ca", "ac"))],
    "pairs": lambda: as_json(pairs_result("pairs"), pairs_result("accept")),
    "block": lambda: [b"\2\5\0" + bytes(range(24))],
    "hosts": lambda: ["node[01-03,7] slots=8\r\n# a\nrack[1-2]n1, 192.0.2.1\n[2001:db8::1]:80\n"],
    "tables": lambda: [
        "0::/a/b\n30 21 0:26 /a /cg ro shared:9 - cgroup2 none rw\nthrottled_usec 7\n",
        "4:cpu,cpuacct:/\n30 21 0:26 / /cg ro - cgroup cgroup rw,cpu\n", "9 20\n10-12,15\n"],
    "trace": lambda: [bytes(byte for ttl in range(1, 9) for flow in (0, 1)
                            for byte in (flow + 3 * (ttl > 3), ttl, flow + 1, ttl, 30))],
    "status": lambda: as_json({
        "paths": [{"name": "a", "state": "failed", "peer": "b", "peer_up": True, "error": "e",
                   "tx": {"cpus": [1], "threads": [{"cpu": 1}]}, "flows": {"good": 1}}],
        "incidents": [{"kind": kind, "path": "a", "device": "d", "blame": "host", "value": 1,
                       "began": "2026-05-01T14:30:00.000Z"} for kind in ("loss", "link_errors")],
        "ports": [{"device": "d", "counters": {"rx_crc_errors": 1}}], "store": {"error": "e"}}),
    "rdma": lambda: ["\n".join(as_json(
        {"reads": 4, "lid": 1, "gid": "::1", "mtu": 5, "pkey": 1,
         "pairs": [{"flow": flow, "number": 7, "psn": 1} for flow in (0, 1)]},
        {"pairs": [{"flow": 1, "psn": 2, "first": 9, "ece": 1}]}))],
    "ofi": lambda: as_json({"provider": "tcp", "channels": [
        {"address": "0a00" + "00" * 6 + "fe80" + "00" * 18, "base": "1", "key": "f"}]}),
    "peer": lambda: as_json(
        {"order": {"party": "p", "paths": [{"path": "u", "settings": {"size": 64}}]},
         "trials": [{"status": "valid", "sent_messages": 1, "measures": {"loss_ratio": 0}}]},
        {"from": "node2", "path": "u", "transport": "udp", "party": "p",
         "settings": {"size": 64, "rate": 1000, "streams": 2}},
        {"counts": {"time_ns": 1, "streams": [{"bytes": 1}], "rtt_buckets": [3, 1]},
         "reading": {"device": "a", "fec": "rs", "pcie.width": 8, "pcie.transfers": 16.0,
                     "counters": {"phy_rx_bytes": 1}},
         "rdma_reading": {"device": "a", "events": [{"name": "b", "value": 1}]},
         "cores": [{"busy": 0.5}], "seats": [{"cpu": 1, "spin": True}],
         "port": {"driver": "net_mlx5", "statistics": {"rx_phy_bytes": 1}}}),
}
for transport in ("dpdk", "rdma", "ofi"):
    if not (BUILD / f"warmwire-{transport}").exists():
        del SEEDS[transport]


def write_dictionary():
    words = set(re.findall(r"`(\w+)`", (SOURCE / "docs/reference.md").read_text()))
    (FOLDER / "words").write_text("".join(f'"{word}"\n' for word in sorted(words)))
    return FOLDER / "words"


def fuzz(target, corpus, *flags):
    """An input that fails is saved in FOLDER, and the output says where."""
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]()):
        (corpus / f"seed{number}").write_bytes(seed if isinstance(seed, bytes) else seed.encode())
    with tempfile.TemporaryDirectory() as scratch:
        return subprocess.run(
            [FOLDER / "fuzzer", f"-dict={write_dictionary()}", "-timeout=30", "-max_len=8192",
             f"-artifact_prefix={FOLDER}/{target}-", "-print_funcs=0", *flags, corpus],
            env={**os.environ, "FUZZ_TARGET": target}, cwd=scratch, stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT, text=True, errors="replace")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(SEEDS)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.targets) - set(SEEDS):
        parser.error(f"no such target: {', '.join(unknown)}")
    failed = False
    for target in arguments.targets or SEEDS:
        result = fuzz(target, FOLDER / "corpus" / target, f"-max_total_time={arguments.seconds}")
        lines = result.stdout.splitlines()
        report = lines[-200:] if result.returncode else [line for line in lines if "DONE" in line]
        print(f"{target}:", "\n".join(report), flush=True)
        failed |= result.returncode != 0
    sys.exit(failed)


if __name__ == "__main__":
    main()
