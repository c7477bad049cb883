"""The page's Fleet view and Grafana's queries, on a small fabric with a link that really loses."""
import pytest

from harness.browser import Browser
from harness.prometheus import dashboard_queries, query, start_prometheus
from harness.support import wait_for

FLOWS = 16
OVERFLOWS = "document.documentElement.scrollWidth > document.documentElement.clientWidth"
# The marks, and whatever boxes overlap or leave the drawing.
DRAWING = """(() => {
    const all = (selector) => [...document.querySelectorAll(`.tiers ${selector}`)];
    const boxes = all(".switch > rect, .tiers .host > text").map((each) => each.getBBox());
    const meet = (a, b) => a !== b && a.x < b.x + b.width && b.x < a.x + a.width
        && a.y < b.y + b.height && b.y < a.y + a.height;
    const room = document.querySelector(".tiers").parentNode.clientWidth;
    return { switches: all(".switch > text").map((each) => each.textContent),
             hosts: all(".host > text").map((each) => each.textContent),
             links: all(".link > title").map((each) => each.textContent),
             tags: all(".tag").map((each) => each.textContent).sort(),
             misplaced: boxes.filter((a) => a.x < 0 || a.x + a.width > room
                                            || boxes.some((b) => meet(a, b))).length };
})()"""


def three_tiers():
    """8 pods of 8 leaves and 4 spines, with 16 hosts on each leaf, and 16 switches above."""
    nodes, links = [], []

    def add(tier, above, **names):
        links.extend({"from": len(nodes), "to": each} for each in above)
        nodes.append({"tier": tier, **names})
        return len(nodes) - 1
    cores = [add(3, [], addresses=[f"10.3.0.{core}"]) for core in range(16)]
    for pod in range(8):
        spines = [add(2, cores[spine::4], addresses=[f"10.2.{pod}.{spine}"]) for spine in range(4)]
        for row in range(8):
            leaf = add(1, spines, addresses=[f"10.1.{pod}.{row}"])
            for number in range(16):
                add(0, [leaf], host=f"<b>{128 * pod + 16 * row + number}")
    return {"nodes": nodes, "links": links}


def check_1024_hosts(page):
    faults = [{"kind": "link", "from": "10.1.2.3", "to": "10.2.2.1",
               "alternatives": [{"kind": "switch", "address": "10.3.0.5"}]},
              {"kind": "cable", "host": "<b>700"}]
    for width in 390, 1280:
        with page.sized(width):
            page.driver.execute_async_script("""const [map, faults, done] = arguments;
                import("./web/tiers.js").then(({ drawTiers }) => {
                    const holder = document.createElement("div");
                    const card = document.createElement("section");
                    card.append(holder);
                    document.querySelector("main").replaceChildren(card);
                    holder.replaceChildren(drawTiers(map, faults, holder.clientWidth));
                    done(); })""", three_tiers(), faults)
            drawn = page.script(DRAWING)
        assert drawn["tags"] == ["?1", "✕1"] and drawn["links"] == ["10.1.2.3 to 10.2.2.1"]
        assert {"10.1.2.3", "10.2.2.1", "10.3.0.5", "10.1.5.3"} <= set(drawn["switches"])
        assert sum(int(each.split()[0]) if " " in each else 1 for each in drawn["switches"]) == 112
        assert sum(int(each.split()[0]) for each in drawn["hosts"] if each != "✕2 <b>700") == 1023
        assert not drawn["misplaced"]


@pytest.fixture
def lab(fabric):
    """The browser and Prometheus run on its first host."""
    lab = fabric(leaves=2, spines=2, hosts=4)
    lab.start(lab.paths(flows=FLOWS))
    with lab.hosts[0].namespace.entered():
        yield lab


def test_a_lossy_link_is_listed_drawn_and_charted(lab, cleanup, tmp_path):
    node, link = lab.hosts[0].node, lab.link("leaf1", "spine2")
    instance = f"127.0.0.1:{node.port}"
    prometheus = start_prometheus(cleanup, tmp_path, instance)
    with Browser(tmp_path) as page, page.visit():
        wait_for(lambda: all(flow["reached"] for host in lab.hosts for flow in
                             host.node.get("/api/v1/routes?path=rail0")["flows"]),
                 "every route", patience=60, pause=0.5)
        page.open(node, "fleet")
        # A busy machine may have faults of its hosts.
        page.wait_text("4 of 4 hosts up", "#hosts")
        assert "The link" not in page.text("#faults")
        link.lose(0.2)
        wait_for(lambda: f"to {link.into.hop}" in page.text("#faults"), "the link", patience=60,
                 pause=0.5)
        # Between two leaves, an uplink cannot be told from the downlink after it.
        page.wait_match(r"✕ \d\. The .+: [\d.]+% lost\s+\? Or else", "#faults")
        for width in 390, 1280:
            with page.sized(width):
                page.wait_refreshes(2)
                drawn = page.script(DRAWING)
                assert not drawn["misplaced"] and not page.script(OVERFLOWS)
        assert {each.split()[-1] for each in drawn["hosts"]} == {each.name for each in lab.hosts}
        assert all(each.addresses & set(drawn["switches"]) for each in lab.switches)
        assert "A spine may be drawn twice" in page.text("main")
        assert {each[0] for each in drawn["tags"]} == {"✕", "?"}
        assert any(each.split()[0] in link.source.addresses and each.endswith(link.into.hop)
                   for each in drawn["links"])

        for text in dashboard_queries(instance, "fabric"):
            wait_for(lambda: query(prometheus, text), text, pause=0.5)

        flows = node.get("/api/v1/routes?path=rail0&peer=node3")["flows"]
        crossing = sum(link in links for links in lab.links_of_flows(
            "node1", "node3", "udp", [(flow["port"], flow["rx_port"]) for flow in flows]))
        page.open(node, "now")
        page.wait_match(rf"degraded\s+\d+ of {FLOWS} flows", "#paths")
        page.open(node, "series?path=rail0&peer=node3")
        page.click(f"Show {FLOWS - 10} more")

        def lossy():
            return [row["Route"] for row in page.rows("#flows") if "lossy" in row["State"]]
        wait_for(lambda: len(lossy()) == crossing, "the lossy flows", pause=0.5)
        assert crossing and all(link.into.hop in route for route in lossy())

        lab.kill_daemon("node4")
        page.open(node, "fleet")
        page.wait_text("3 of 4 hosts up", "#hosts")
        (dead,) = (row for row in page.rows("#hosts") if "dead" in row["State"])
        assert dead["Host"].startswith("node4")
        check_1024_hosts(page)
