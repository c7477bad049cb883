"""The image under podman, and the chart on an API server and on two kubelets."""
import json
import re

import pytest

from harness.cgroups import Cgroup
from harness.client import Client
from harness.cluster import PORT
from harness.containers import IMAGE, LIMITS, build_image, builder
from harness.daemon import section
from harness.kubernetes import SLOW, Kubernetes
from harness.support import Process, need_root, need_two_cpus, wait_for

# As the chart runs it.
CONFINED = ("--cap-drop=all", "--read-only", "--security-opt=no-new-privileges", *LIMITS)
RELEASE = {"image": dict(zip(("repository", "tag"), IMAGE.split(":")))}


@pytest.fixture(scope="module", autouse=True)
def image():
    need_root()
    with builder() as machine:
        build_image(machine)


@pytest.fixture
def podman(cleanup):
    machine = cleanup.enter_context(builder())
    cleanup.callback(machine.podman, "rm", "--all", "--force", "--time=0")
    return machine.podman


class Remote(Client):
    """A daemon on the host's network, which the test reaches on that host's loopback."""

    def __init__(self, namespace, token=None):
        super().__init__(PORT)
        self.namespace, self.token = namespace, token

    def request(self, *arguments, **options):
        with self.namespace.entered():
            return super().request(*arguments, **options)

    def answers(self, route="/healthz"):
        try:
            return self.request("GET", route).status == 200
        except OSError:
            return False


def start_container(podman, folder, name, namespace, config, *options):
    (folder / name).mkdir(mode=0o755)
    (folder / name / "token").write_text("t0ken\n")
    (folder / name / "warmwire.conf").write_text(
        f"[daemon]\nlisten = :{PORT}\ntoken_file = /etc/warmwire/token\n{config}")
    podman("run", "--detach", "--replace", "--name", name, *CONFINED, *options,
           f"--network=ns:/run/netns/{namespace.name}", "--tmpfs=/var/lib/warmwire:mode=777",
           f"--volume={folder / name}:/etc/warmwire:ro", IMAGE)
    daemon = Remote(namespace, "t0ken")
    wait_for(daemon.answers, f"the daemon in {name}")
    return daemon


def received_at(namespace, device):
    return json.loads(namespace.ip(f"-j -s link show {device}"))[0]["stats64"]["rx"]["bytes"]


def test_the_image_has_every_transport_and_runs_as_it_is(podman):
    programs = podman("run", "--rm", "--network=none", *CONFINED, "--entrypoint=ls", IMAGE,
                      "/usr/libexec/warmwire").stdout.split()
    assert {"warmwire-socket", "warmwire-rdma", "warmwire-ofi", "warmwire-dpdk"} <= {*programs}
    podman("run", "--detach", "--replace", "--name=plain", "--network=none", *CONFINED,
           "--read-only=false", IMAGE)
    wait_for(lambda: not podman("exec", "plain", "warmwire", "status", check=False).returncode,
             "the sample's paths")
    podman("exec", "plain", "warmwire", "sweep", "--duration=100ms", "--repeats=1")
    podman("stop", "plain")
    assert podman("inspect", "--format={{.State.ExitCode}}", "plain").stdout == "0\n"


@pytest.mark.parametrize("quota", [None, 0.3])
def test_two_containers_keep_a_path_warm(link, podman, tmp_path, quota):
    """Only the second has the quota, so the first must learn of it from its peer."""
    config = ("[fleet]\nhosts = 10.77.0.[1-2]\n" + section("a", "tcp", peer="next:1")
              + section("b", "udp", peer="next:1"))
    daemons = [start_container(podman, tmp_path, f"host{cpu}", namespace, config,
                               f"--cpuset-cpus={cpu}", *options)
               for cpu, namespace, options in zip(need_two_cpus(), (link.tx, link.rx),
                                                  ([], [f"--cpus={quota}"] if quota else []))]
    for daemon, cpu, place in zip(daemons, need_two_cpus(), ((link.rx, "vb"), (link.tx, "va"))):
        daemon.wait_ready()
        for path in "ab":
            metrics = daemon.wait_metric("path_received_bytes_total", 3e6, path=path)
        assert daemon.path("a")["tx"]["cpus"] == [cpu]
        assert sum(count for _, count in metrics.find("path_received_bytes_total")) < received_at(
            *place)
        assert metrics("path_lost_messages_total", path="b") == 0

    if not quota:
        assert "cpu_throttled" not in daemons[0].cell(path="a", duration="2s")["flags"]
        return
    causes = wait_for(lambda: "cpu_throttled" in (
        cell := daemons[0].cell(path="a", duration="2s"))["flags"] and cell, "the quota")["causes"]
    (note,) = causes["cpu_throttled"]
    stopped = re.fullmatch(r"A CPU quota of 0.3 CPUs stopped rx at 10.77.0.2 for (\d+)%.*", note)
    # The receiver spins for 30% of the time. On a busy host, rivals have a part of the rest.
    taken = re.findall(r"\(rx at \S+ was taken (\d+)%", "".join(
        causes.get("contended", []) + causes.get("tasks_hidden", [])))
    assert sum(map(int, [stopped[1], *taken])) == pytest.approx(70, abs=8)


def test_without_the_hosts_pids_a_rival_is_still_seen(link, podman, tmp_path):
    first, second = need_two_cpus()
    daemon = start_container(podman, tmp_path, "host", link.tx,
                             section("a", "udp", warm="no", tx_cpus=first, rx_cpus=second))
    with Cgroup() as rivals, Process(*rivals.prefix, "taskset", "-c", second, "sh", "-c",
                                     "while :; do :; done"):
        rivals.take_precedence()
        cell = daemon.cell(duration="1s")
    assert any(f"CPU {second} (rx)" in note and "tasks outside the daemon's container" in note
               for note in cell["causes"]["contended"])


def wait_rolled_out(kubernetes):
    """Returns the pods."""
    def pods():
        found = kubernetes.get("/apis/apps/v1/namespaces/default/daemonsets/warmwire")
        status = found["status"]
        return (status.get("observedGeneration") == found["metadata"]["generation"]
                and status.get("updatedNumberScheduled") == status.get("numberAvailable") == 2
                and kubernetes.get("/api/v1/namespaces/default/pods")["items"])
    return sorted(wait_for(pods, "the rollout", SLOW, pause=1),
                  key=lambda pod: pod["spec"]["nodeName"])


def test_the_daemonset_keeps_a_ring_warm_and_rolls_out_past_a_sick_peer(cluster):
    def inside(pod, *command):
        return kubernetes.kubectl("exec", pod["metadata"]["name"], "-c", "warmwire", "--",
                                  *command).stdout

    def token():
        return kubernetes.get("/api/v1/namespaces/default/secrets/warmwire")["data"]["token"]

    hosts = cluster(2)
    kubernetes = Kubernetes(hosts)
    kubernetes.start_nodes()
    kubernetes.install(RELEASE)
    first, _ = wait_rolled_out(kubernetes)
    daemons = [Remote(host.namespace) for host in hosts.hosts]
    for daemon, peer in zip(daemons, ("10.100.0.2", "10.100.0.1")):
        daemon.wait_metric("path_received_bytes_total", 1e6, path="link", peer=peer)
    assert re.search(r"(?s)Uid:\s+65532.*CapBnd:\s+0+\n", inside(first, "cat", "/proc/1/status"))
    assert daemons[0].request("POST", "/api/v1/sweeps", {}).status == 401
    sweep = json.loads(inside(first, "warmwire", "sweep", "--rate=10M", "--duration=300ms",
                              "--repeats=1", "--json"))
    assert sweep["cells"][0]["measures"]["throughput_bps"]["value"] > 0
    drawn = token()

    # The hosts lose each other, while the pods change to TLS, another user and a CPU limit.
    hosts.hosts[1].namespace.filter("ip saddr 10.100.0.1 drop")
    hosts.authority.issue("10.100.0.1", "10.100.0.2", name="pods")
    kubernetes.kubectl("create", "secret", "generic", "tls", *(
        f"--from-file={key}={hosts.folder / file}" for key, file in
        {"tls.crt": "pods.pem", "tls.key": "pods.key", "ca.crt": "ca.pem"}.items()))
    kubernetes.install({**RELEASE, "tlsSecret": "tls", "capabilities": ["NET_ADMIN"],
                        "resources": {"limits": {"cpu": "200m"}}})
    first, second = wait_rolled_out(kubernetes)
    for daemon, pod in zip(daemons, (first, second)):
        daemon.wait_state("link", "failed")
        assert not daemon.answers("/readyz")
        assert pod["status"]["containerStatuses"][0]["restartCount"] == 0
    assert token() == drawn and sweep["id"] in [each["id"] for each in daemons[0].listed()]

    hosts.hosts[1].namespace.filter(None)
    for daemon in daemons:
        daemon.wait_state("link", "warm")
    assert re.search(r"CapBnd:\s+0+1000\n", inside(first, "cat", "/proc/1/status"))
    wait_for(lambda: "A CPU quota of 0.2 CPUs stopped tx" in inside(
        first, "warmwire", "sweep", "--repeats=1", "--json"), "a throttled trial")
