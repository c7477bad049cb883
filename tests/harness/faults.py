"""What the fleet must say of faults that were made in the lab. The truth is the lab's."""
import time

from harness.fabric import DEVICE, Switch
from harness.support import wait_for

NAMED_WITHIN = 60


def start_lab(lab, traced=True, transport="udp"):
    """Returns once every flow has counts and, if they are `traced`, the routes show every link."""
    nodes = lab.start(lab.paths(transport, peer="spread:3", flows=64))

    def links():
        return nodes[0].get("/api/v1/fleet?map=yes")["map"].get("links", [])
    if traced:
        wait_for(lambda: len(links()) == len(lab.links), "every link", patience=120, pause=1)
    for node in nodes:
        wait_for(lambda: sum(bool(flow.get("sent")) for flow in
                             node.get(f"/api/v1/routes?path={DEVICE}")["flows"]) == 3 * 64,
                 "every flow", pause=0.5)
    return nodes


def open_faults(node):
    """On a busy machine the lab's hosts wait for a CPU, which is true and none of its doing."""
    return [fault for fault in node.get("/api/v1/fleet")["faults"]
            if (fault["kind"], fault["symptom"]) != ("host", "latency")]


def at_link(link, symptom):
    if not (isinstance(link.source, Switch) and isinstance(link.target, Switch)):
        host = link.target if isinstance(link.source, Switch) else link.source
        return at(kind="cable", host=host.name, device=DEVICE, symptom=symptom)
    return lambda fault: (at(kind="link", to=link.into.hop, symptom=symptom)(fault)
                          and fault["from"] in link.source.addresses)


def at_switch(switch):
    return lambda fault: (at(kind="switch", symptom="down")(fault)
                          and fault["address"] in switch.addresses)


def at(**fields):
    return lambda fault: fields.items() <= fault.items()


def are(faults, *expected):
    """Each is named, with no doubt, and nothing else is."""
    return len(faults) == len(expected) and all(
        any(is_it(fault) and not fault.get("alternatives") for fault in faults)
        for is_it in expected)


def wait_named(node, *expected, patience=NAMED_WITHIN):
    """Returns the faults, and prints the seconds that it took."""
    began = time.monotonic()
    while not are(faults := open_faults(node), *expected):
        assert time.monotonic() < began + patience, [fault["summary"] for fault in faults]
        time.sleep(0.5)
    print(f"{time.monotonic() - began:.0f} s:", [fault["summary"] for fault in faults])
    return faults
