"""What ethtool and sysctl say of a device, under the names that a sweep records."""
import json
import re

from harness.support import BUILD, run

OFFLOADS = {"rx-checksumming": "rx-checksumming", "tx-checksumming": "tx-checksumming",
            "sg": "scatter-gather", "tso": "tcp-segmentation-offload",
            "gso": "generic-segmentation-offload", "gro": "generic-receive-offload",
            "lro": "large-receive-offload", "rxhash": "receive-hashing", "ntuple": "ntuple-filters",
            "tx-udp-segmentation": "tx-udp-segmentation", "rx-gro-hw": "rx-gro-hw",
            "rx-gro-list": "rx-gro-list"}


def ethtool(run, option, device):
    """Of two lines with one name the later counts, since the maximums come first."""
    return dict(re.findall(r"(?m)^([\w -]+):[ \t]+(\S+)", run("ethtool", option, device).stdout))


def offloads(run, device):
    features = ethtool(run, "-k", device)
    return {name: features[longer] for name, longer in OFFLOADS.items()}


def sysctls(run, group, *names):
    return {name: " ".join(run("sysctl", "-n", f"net.{group}.{name}").stdout.split())
            for name in names}


def recorded(sweep, device, host=None, among="ports"):
    (port,) = (port for port in sweep["host"][among]
               if (port["device"], port.get("host")) == (device, host))
    return port["settings"]


def changes(folder, *sweeps):
    """As `compare` tells them, whatever disturbed the trials."""
    for name, sweep in zip("ab", sweeps):
        for trial in sweep["cells"][0]["trials"]:
            trial["flags"] = []
        (folder / name).write_text(json.dumps(sweep))
    (cell,) = json.loads(run(BUILD / "warmwire", "compare", "--json", folder / "a", folder / "b",
                             check=False).stdout)["cells"]
    return {change["what"]: (change.get("before"), change.get("after"))
            for change in cell["comparison"]["host_changes"]}
