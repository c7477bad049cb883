"""Kubernetes' own programs, on the hosts of a Cluster. Only its name server is a stand-in."""
import json
import socket
import ssl
import struct
import threading
import urllib.request

from harness.containers import CACHE, IMAGE, Machine, builder, conda, mount_cgroups
from harness.support import PATIENCE, SOURCE, Process, run, wait_for

CHART = SOURCE / "etc/helm/warmwire"
CONTROL = "10.100.0.254"
SERVER = f"https://{CONTROL}:6443"
PAUSE = "localhost/pause:test"
SLOW = 6 * PATIENCE

# A kubelet insists on these. It is shown them in files of its own, and the host's stay as they are.
TUNABLES = {"vm/overcommit_memory": 1, "vm/panic_on_oom": 0, "kernel/panic": 10,
            "kernel/panic_on_oops": 1, "kernel/keys/root_maxkeys": 1000000,
            "kernel/keys/root_maxbytes": 25000000}

KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "clusterDNS": [CONTROL], "clusterDomain": "cluster.local", "resolvConf": "",
    "cgroupsPerQOS": False, "enforceNodeAllocatable": [], "failSwapOn": False, "oomScoreAdj": 0,
    "protectKernelDefaults": True, "makeIPTablesUtilChains": False,
    "evictionHard": {"memory.available": "0%"}, "imageGCHighThresholdPercent": 100}

CONTAINERD = f"""version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{PAUSE}"
restrict_oom_score_adj = true
disable_apparmor = true
cni.conf_dir = "/var/lib/networks"
"""


def tools():
    return conda("kubernetes", "kubernetes-server=1.34", "kubernetes-client=1.34",
                 "kubernetes-node=1.34", "kubernetes-helm", "etcd")


def render(values, *options, **run_options):
    return run(tools() / "helm", "template", "warmwire", CHART, "--values", "-", *options,
               input=json.dumps(values), **run_options)


def containerd():
    """Debian's, unpacked: installing it would start a service."""
    folder = CACHE / "containerd"
    if not (folder / "usr/bin").exists():
        folder.mkdir(parents=True, exist_ok=True)
        run("apt-get", "-qq", "-oAPT::Sandbox::User=root", "download", "containerd", cwd=folder)
        run("dpkg", "--extract", *folder.glob("*.deb"), folder)
    return folder / "usr/bin"


class Kubernetes:
    """The control plane, in the namespace of the cluster's switch."""

    def __init__(self, cluster):
        self.cluster, self.folder, self.place = cluster, cluster.folder, cluster.switch
        self.place.ip(f"address add {CONTROL}/24 dev admin")
        cluster.authority.issue(CONTROL, name="api")
        (self.folder / "users").write_text(f"{cluster.token},admin,1,system:masters\n")
        self.config = self.folder / "kubeconfig"
        self.config.touch(0o600)
        self.config.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": {
                "server": SERVER, "certificate-authority": str(cluster.authority.file)}}],
            "users": [{"name": "admin", "user": {"token": cluster.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}]}))
        self.programs = {}
        self.spawn("etcd", "--data-dir", self.folder / "etcd", "--unsafe-no-fsync")
        self.spawn("kube-apiserver", "--etcd-servers=http://127.0.0.1:2379", "--allow-privileged",
                   f"--advertise-address={CONTROL}", "--token-auth-file=users",
                   "--tls-cert-file=api.pem", "--tls-private-key-file=api.key",
                   "--service-account-key-file=api.pem", f"--service-account-issuer={SERVER}",
                   "--service-account-signing-key-file=api.key",
                   "--kubelet-preferred-address-types=InternalIP")
        wait_for(self.is_ready, "the API server", SLOW, pause=1)

    def is_ready(self):
        for program, process in self.programs.items():
            assert process.poll() is None, (self.folder / f"{program}.log").read_text()
        return not self.kubectl("get", "--raw=/readyz", check=False).returncode

    def spawn(self, program, *arguments):
        with (self.folder / f"{program}.log").open("w") as log:
            self.programs[program] = self.cluster.cleanup.enter_context(Process(
                *self.place.prefix, tools() / program, *arguments, cwd=self.folder, stderr=log))

    def client(self, program, *arguments, **options):
        return self.place.run("env", f"HOME={self.folder}", f"KUBECONFIG={self.config}",
                              tools() / program, *arguments, **options)

    def kubectl(self, *arguments, **options):
        return self.client("kubectl", *arguments, **options)

    def install(self, values):
        self.client("helm", "upgrade", "--install", "warmwire", CHART, "--values", "-",
                    input=json.dumps(values))

    def get(self, route):
        request = urllib.request.Request(
            SERVER + route, headers={"Authorization": f"Bearer {self.cluster.token}"})
        trust = ssl.create_default_context(cafile=self.cluster.authority.file)
        with self.place.entered():
            return json.load(urllib.request.urlopen(request, timeout=SLOW, context=trust))

    def addresses(self, name):
        """Those of a headless Service's endpoints that are ready."""
        if name[2:] != ["svc", "cluster", "local"]:
            return []
        slices = self.get(f"/apis/discovery.k8s.io/v1/namespaces/{name[1]}/endpointslices"
                          f"?labelSelector=kubernetes.io/service-name={name[0]}")["items"]
        return [endpoint["addresses"][0] for each in slices
                for endpoint in each["endpoints"] or [] if endpoint["conditions"]["ready"]]

    def answer(self, query):
        name, at = [], 12
        while query[at]:
            name.append(query[at + 1:at + 1 + query[at]].decode())
            at += 1 + query[at]
        found = self.addresses(name) if query[at + 1:at + 3] == b"\0\1" else []
        return (query[:2] + struct.pack("!5H", 0x8580, 1, len(found), 0, 0) + query[12:at + 5]
                + b"".join(struct.pack("!3HIH", 0xc00c, 1, 1, 5, 4) + socket.inet_aton(address)
                           for address in found))

    def serve_names(self):
        def serve():
            while (asked := server.recvfrom(512))[0]:
                server.sendto(self.answer(asked[0]), asked[1])

        with self.place.entered():
            server = self.cluster.cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        server.bind((CONTROL, 53))
        thread = threading.Thread(target=serve)
        thread.start()
        self.cluster.cleanup.callback(thread.join)
        self.cluster.cleanup.callback(server.sendto, b"", (CONTROL, 53))

    def start_nodes(self):
        """Returns their machines."""
        for program in ("kube-controller-manager", "kube-scheduler"):
            self.spawn(program, "--kubeconfig", self.config, "--leader-elect=false")
        self.serve_names()
        images = self.folder / "images.tar"
        with builder() as machine:
            machine.podman("create", "--replace", "--name=pause", IMAGE)
            machine.podman("commit", '--change=ENTRYPOINT ["sleep"]', '--change=CMD ["infinity"]',
                           "pause", PAUSE)
            machine.podman("save", "--multi-image-archive", "--output", images, IMAGE, PAUSE)
            machine.podman("rmi", PAUSE)
            machine.podman("rm", "pause")
        return [self.start_node(host, images) for host in self.cluster.hosts]

    def start_node(self, host, images):
        node = self.cluster.cleanup.enter_context(Machine(self.folder / host.name, host.namespace))
        lib = node.folder / "lib"
        (lib / "networks").mkdir()
        (lib / "networks/none.conf").write_text('{"name": "none", "type": "loopback"}')
        (lib / "containerd.toml").write_text(CONTAINERD)
        (lib / "kubelet.json").write_text(json.dumps(KUBELET))
        node.run("hostname", host.name)
        node.spawn("containerd", "sh", "-c",
                   f"PATH={containerd()}:$PATH exec containerd --config /var/lib/containerd.toml")
        node.run(containerd() / "ctr", f"--connect-timeout={SLOW}s", "--namespace=k8s.io",
                 "images", "import", images, timeout=SLOW)
        # Only the kubelet is shown the memory controller, which it will not start without.
        setup = [mount_cgroups("memory", "ro")]
        for number, (name, value) in enumerate(TUNABLES.items()):
            setup += [f"echo {value} >/run/{number}; mount --bind /run/{number} /proc/sys/{name}"]
        node.run("mount", "--make-private", "/sys/fs/cgroup")
        node.spawn("kubelet", "unshare", "--mount", "--propagation=unchanged", "sh", "-ec",
                   "\n".join([*setup, 'exec "$@"']), "sh", tools() / "kubelet",
                   "--config=/var/lib/kubelet.json", "--kubeconfig", self.config,
                   "--volume-plugin-dir=/var/lib/plugins", f"--node-ip=10.100.0.{host.number}")
        return node
