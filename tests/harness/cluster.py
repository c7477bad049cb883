"""Hosts in namespaces: each has a name, a port for management, and a port on each rail."""
import secrets
import signal
import subprocess

from harness.certificates import Authority
from harness.daemon import Daemon, section
from harness.network import Namespace
from harness.support import BUILD, Process, run

PORT = 9797
BECOME = 'mount --bind "$1" /etc/hosts && hostname "$2" && shift 2 && exec "$@"'


def rail(number, transport="tcp", **keys):
    """The same section serves every host. Many hosts share few CPUs here, so none is pinned."""
    device = f"rail{number}"
    keys = {"peer": "next:1", "tx_device": device, "rx_device": device, "rate": "1Mbit",
            "size": 1000, "tx_cpus": "none", "rx_cpus": "none", "poll": "sleep", **keys}
    return section(keys.pop("name", device), transport,
                   **{key: value for key, value in keys.items() if value is not None})


class Node(Daemon):
    """A host's daemon. The test reaches it on the host's own loopback."""

    def __init__(self, host, config):
        super().__init__(host.cluster.folder, config, f":{PORT}", host.prefix, host.build,
                         host.state)
        self.place, self.token = host, host.cluster.token

    def __exit__(self, *exception):
        """With a second signal, it does not wait for its senders."""
        self.process.send_signal(signal.SIGINT)
        super().__exit__(*exception)

    def request(self, *arguments, **options):
        with self.place.namespace.entered():
            return super().request(*arguments, **options)

    def command(self, *arguments):
        cluster = self.place.cluster
        return (*self.place.prefix, self.place.build / "warmwire", "--token-file",
                cluster.token_file, "--ca-file", cluster.authority.file, *arguments)

    def cli(self, *arguments, **options):
        return run(*self.command(*arguments), **options)

    def spawn(self, *arguments):
        return Process(*self.command(*arguments), stdout=subprocess.PIPE)


class Host:
    def __init__(self, cluster, number):
        self.cluster, self.number, self.name = cluster, number, f"node{number}"
        self.namespace = cluster.cleanup.enter_context(Namespace())
        self.prefix = (*self.namespace.prefix, "unshare", "--uts", "sh", "-c", BECOME, "sh",
                       cluster.folder / "hosts", self.name)
        self.state, self.build = cluster.folder / self.name, BUILD
        outer, inner = [], []
        for subnet, device in enumerate(cluster.networks):
            outer += [f"link add {self.port(device)} up master {device} type veth "
                      f"peer name {device} netns {self.namespace.name}"]
            inner += [f"address add 10.{100 + subnet}.0.{number}/24 dev {device}",
                      f"link set {device} addrgenmode none", f"link set {device} up"]
        cluster.switch.run("ip", "-batch", "-", input="\n".join(outer))
        self.namespace.run("ip", "-batch", "-", input="\n".join(inner))

    def port(self, device):
        """The switch's end of the cable."""
        return f"{device}-{self.number}"

    def plug(self, device, state):
        self.cluster.switch.ip(f"link set {self.port(device)} {state}")

    def shape(self, device, rate):
        """Both ways, as a link of that speed would."""
        shaper = f"root tbf rate {rate} burst 256k limit 2m".split()
        for place, end in ((self.namespace, device), (self.cluster.switch, self.port(device))):
            place.run("tc", "qdisc", "replace", "dev", end, *shaper)

    def start(self, config):
        return self.cluster.cleanup.enter_context(Node(self, config))


class Cluster:
    def __init__(self, folder, cleanup, size, rails=1):
        self.folder, self.cleanup = folder, cleanup
        self.networks = ["admin", *(f"rail{number}" for number in range(rails))]
        self.switch = cleanup.enter_context(Namespace())
        for network in self.networks:
            self.switch.ip(f"link add {network} up type bridge")
        self.hosts = [Host(self, number) for number in range(1, size + 1)]
        (folder / "hosts").write_text("127.0.0.1 localhost\n" + "".join(
            f"10.100.0.{host.number} {host.name}\n" for host in self.hosts))
        self.token, self.token_file = secrets.token_hex(16), folder / "token"
        self.token_file.write_text(self.token + "\n")
        self.authority = Authority(folder)
        self.tls = self.authority.issue(*(host.name for host in self.hosts))

    def config(self, paths, fleet=""):
        return (f"[daemon]\ntoken_file = {self.token_file}\n{self.tls}"
                f"[fleet]\nhosts = node[1-{len(self.hosts)}]\nca_file = {self.authority.file}\n"
                f"{fleet}\n{paths}")

    def start(self, paths, fleet="", ready=True):
        """Every host gets the same file."""
        nodes = [host.start(self.config(paths, fleet)) for host in self.hosts]
        for node in nodes if ready else ():
            node.wait_ready()
        return nodes
