"""Two runs of pairs in the leaf-spine lab, and what compare makes of them. -s shows its report."""
import json

import pytest

from harness.cluster import rail

SHAPE = "tc qdisc add dev rail0 root tbf rate 10mbit burst 32k limit 1m"

pytestmark = pytest.mark.punctual


def test_after_a_qdisc_is_changed_on_two_of_eight_hosts_they_and_the_qdisc_are_named(fabric,
                                                                                     tmp_path):
    lab = fabric()
    node, *_ = lab.start(rail(0, "udp", warm="no"))

    def measure(name):
        ran = node.cli("pairs", "--json", "--rate=20M", check=False, timeout=900)
        assert ran.returncode in (0, 1), ran.stderr
        (tmp_path / name).write_text(ran.stdout)
        return tmp_path / name

    before = measure("before.json")
    for host in lab.hosts[2], lab.hosts[5]:
        host.namespace.run(*SHAPE.split())
    # A change that does no harm, on those two and on two others.
    for host in lab.hosts[2:6]:
        host.namespace.tune({"ipv4/tcp_congestion_control": "reno"})
    after = measure("after.json")

    print(node.cli("compare", before, after, check=False).stdout)
    compared = node.cli("compare", "--json", before, after, check=False)
    (found,) = json.loads(compared.stdout)["rails"]
    (group,) = found["groups"]
    assert compared.returncode == 1
    assert (group["hosts"], group["cause"]) == (["node3", "node6"], "change")
    assert [(change["what"], change["before"], change["after"]) for change in group["changes"]] == [
        ("qdisc", "noqueue", "tbf rate 10Mbit burst 32.8 kB limit 1M")]
    assert found["hosts_unharmed"] == 6
    assert node.cli("compare", after, before).stdout.startswith("No worse")
