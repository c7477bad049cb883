"""Two hosts in namespaces, harassed at random. Nothing may leak, fall or stay broken."""
import argparse
import collections
import contextlib
import os
import random
import signal
import tempfile
import time
from pathlib import Path

from harness import outputs
from harness.cluster import Cluster, rail
from harness.daemon import schedule, section
from harness.support import BUILD, children_of, process_status, wait_for

# Of the daemon and all its children. Memory is in kB, and leaves out files. Which ends share a
# worker depends on the order of their starts, so the counts leave out what each worker in use adds.
Holdings = collections.namedtuple("Holdings", "processes threads descriptors memory")
DESCRIPTORS_OF_A_WORKER = 4

# Caches fill during this share of the rounds, and memory is compared with what it was then.
SETTLING = 0.3
MEMORY_TOLERANCE = 1.1

# A daemon keeps idle connections to its peer, as many as it has lately needed at once.
SPARE_CONNECTIONS = 8

# Enough that some ends share a worker.
SLOW_PATHS = 10

LOOSE = {"tx_cpus": "none", "rx_cpus": "none", "poll": "sleep"}


def workers_in_use(node):
    status = node.status()
    return {path[end].get("pid") for path in status["paths"] + status["lent"]
            for end in ("tx", "rx") if end in path}


def holdings(node, workers):
    pids = node.family()
    used = len(workers.intersection(pids))
    states = [process_status(pid) for pid in pids]
    try:
        return Holdings(len(pids) - used, sum(int(state["Threads"]) for state in states) - used,
                        sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)
                        - DESCRIPTORS_OF_A_WORKER * used,
                        sum(int(state["RssAnon"].split()[0]) for state in states))
    except (KeyError, OSError):
        return None


def has_probe(node):
    """One that was killed or frozen takes some seconds to be replaced, and no path shows that."""
    return any(state.get("Name") == "warmwire-probe" and state["State"].strip()[0] in "RSD"
               for state in map(process_status, node.family()))


def steady_holdings(node):
    """Connections between the hosts come and go, so this is the least of many looks."""
    workers = workers_in_use(node)
    looks = [time.sleep(0.1) or holdings(node, workers) for _ in range(20)]
    return Holdings(*map(min, zip(*filter(None, looks))))


class Soak:
    """Each scrape also asserts that no counter has fallen."""

    def __init__(self, cluster, seed):
        self.cluster, self.random = cluster, random.Random(seed)
        self.nodes = [host.start(self.config()) for host in cluster.hosts]
        self.done = collections.Counter()

    def config(self, rate="1Mbit", more=""):
        paths = (rail(0, name="ring-tcp", rate=rate) + rail(0, "udp", name="ring-udp", verify="yes")
                 + section("loop-tcp", "tcp", streams=2, **LOOSE)
                 + section("loop-udp", "udp", rate=rate, **LOOSE))
        for number in range(SLOW_PATHS):
            paths += section(f"slow{number}", ("tcp", "udp")[number % 2], rate="100kbit", **LOOSE)
        if (BUILD / "warmwire-dpdk").exists():
            paths += section("memif", "dpdk", tx_device="net_memif", rx_device="net_memif",
                             rate="1Mbit", **LOOSE)
        whole = self.cluster.config(paths + schedule("often", path="loop-udp", every="1m") + more)
        return whole.replace("[daemon]\n", "[daemon]\nretention = 2m\n")

    def sweep(self, node):
        choose = self.random.choice
        reply = node.request("POST", "/api/v1/sweeps", {
            "name": choose("abc"), "path": choose(["ring-*", "loop-*", "*-udp", "*"]),
            "size": choose([64, 1000]), "rate": choose(["5M", "50M"]), "streams": choose([1, 2]),
            "together": choose([False, True]), "duration": "50ms", "warmup": 0, "repeats": 1})
        assert reply.status == 202, reply.body
        time.sleep(self.random.random())
        if choose([False, False, True]):
            node.request("DELETE", reply.headers["Location"])
        self.leave_little_queued(node)

    def leave_little_queued(self, node):
        wait_for(lambda: node.metrics()("sweep_queued") < 2, "the queue", patience=120, pause=0.2)

    def reload(self, node):
        node.reload(self.random.choice([
            self.config(), self.config(rate="3Mbit"), self.config(more="[path broken"),
            self.config(more=section("extra", "udp", **LOOSE))]))

    def read(self, node):
        for sweep in node.listed()[:3]:
            style = self.random.choice(["json", "csv", "markdown", "junit"])
            assert node.request("GET", f"/api/v1/sweeps/{sweep['id']}?format={style}").status < 500
        node.get("/api/v1/regressions")
        node.store_output(outputs.nccl(self.random.uniform(1, 1.1)), name="nccl")

    def signal_child(self, node, how):
        children = [pid for pid in children_of(node.pid)
                    if process_status(pid).get("Name") != "warmwire-launch"]
        place = self.random.random()
        with contextlib.suppress(IndexError, ProcessLookupError):
            os.kill(sorted(children)[int(place * len(children))], how)

    def kill(self, node):
        self.signal_child(node, signal.SIGKILL)

    def freeze(self, node):
        self.signal_child(node, signal.SIGSTOP)

    def flap(self, node):
        device = self.random.choice(["rail0", "rail0", "admin"])
        node.place.plug(device, "down")
        time.sleep(self.random.choice([0.05, 0.5, 4]))
        node.place.plug(device, "up")

    def pause(self, node):
        node.pause()
        time.sleep(self.random.random())
        node.resume()

    def harass(self, seconds):
        actions = [self.sweep, self.reload, self.read, self.kill, self.flap, self.pause,
                   self.freeze]
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            (action,) = self.random.choices(actions, [6, 4, 4, 5, 2, 1, 1])
            action(self.random.choice(self.nodes))
            self.done[action.__name__] += 1
            for node in self.nodes:
                node.metrics()
            self.done["scrape"] += len(self.nodes)
            time.sleep(self.random.random() / 2)

    def at_peace(self):
        """Long enough for a frozen worker to be noticed, and for a lease to run out."""
        return all(map(has_probe, self.nodes)) and all(
            path["state"] == "warm" and path["state_seconds"] > 12
            for node in self.nodes for path in node.status()["paths"])

    def settle(self):
        """Returns what each host holds once every path is warm again."""
        for node in self.nodes:
            node.reload(self.config().replace("every = 1m", "every = 300d"))
        wait_for(self.at_peace, "every path to stay warm", patience=180, pause=0.5)
        held = [steady_holdings(node) for node in self.nodes]
        for node in self.nodes:
            node.metrics()
            node.reload(self.config())
        return held


def soak(cluster, seconds, seed, rounds):
    """Returns the holdings of each host, before anything has happened and after each round."""
    test, began = Soak(cluster, seed), time.monotonic()
    history = []
    print("| Seconds | Processes | Threads | Descriptors | Memory, kB |\n|---|---|---|---|---|")
    for number in range(rounds + 1):
        test.harass(seconds / rounds if number else 0)
        history.append(test.settle())
        columns = (", ".join(map(str, column)) for column in zip(*history[-1]))
        print(f"| {time.monotonic() - began:.0f} | {' | '.join(columns)} |", flush=True)
    print(f"\nSeed {seed}:", ", ".join(f"{count} {name}" for name, count in test.done.items()))
    return list(zip(*history))


def check_flat(rounds):
    first, settled, last = rounds[0], rounds[round(SETTLING * len(rounds))], rounds[-1]
    assert (last.processes, last.threads) == (first.processes, first.threads)
    assert last.descriptors <= first.descriptors + SPARE_CONNECTIONS
    assert last.memory <= MEMORY_TOLERANCE * settled.memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="of harassment")
    parser.add_argument("--seed", type=int, default=random.randrange(10 ** 6))
    arguments = parser.parse_args()
    if os.geteuid():
        parser.error("it needs root for namespaces")
    print(f"Seed {arguments.seed}\n")
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        cluster = Cluster(Path(folder), cleanup, 2)
        for rounds in soak(cluster, 60 * arguments.minutes, arguments.seed, rounds=10):
            check_flat(rounds)
    print("Nothing leaked, no counter fell, and every path ended warm.")


if __name__ == "__main__":
    main()
