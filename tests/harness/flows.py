"""Flows as the kernel sees them arrive."""
import json

from harness.support import wait_for


def count_by_ports(namespace, device="vb"):
    """Returns a function that gives, and forgets, the messages of each pair of ports.

    They are known by their 1,000 bytes, since probes of the MTU have the same ports.
    """
    namespace.run("nft", "-f", "-", input="""table netdev flows {
        set seen { type inet_service . inet_service; flags dynamic; counter; }
        chain c { type filter hook ingress device %s priority 0;
                  udp length 1008 add @seen { udp sport . udp dport }; }
    }""" % device)

    def take():
        listed = namespace.run("nft", "-j", "list set netdev flows seen").stdout
        namespace.run("nft", "flush set netdev flows seen")
        return {tuple(each["elem"]["val"]["concat"]): each["elem"]["counter"]["packets"]
                for each in json.loads(listed)["nftables"][1]["set"].get("elem", [])}
    return take


def wait_ports(take, flows):
    """Those of the traffic from now on."""
    seen = set()
    take()
    wait_for(lambda: seen.update(take()) or len(seen) >= flows, f"{flows} flows")
    return seen
