"""Hosts that may measure and be measured, and are nobody's warm peers."""
from harness.cluster import rail
from harness.daemon import schedule
from harness.support import BUILD, run


def test_a_guest_sweeps_and_is_swept_on_the_fleets_file_and_moves_no_path(cluster):
    hosts = cluster(4)
    config = hosts.config(rail(0, "udp") + schedule("nightly", at="02:00", rate="1M"),
                          "guests = node3").replace("node[1-4]", "node[1-2]")
    first, second, guest, stranger = (host.start(config) for host in hosts.hosts)
    for node, peer in ((first, "node2"), (second, "node1")):
        assert node.wait_state("rail0", "warm")["peer"] == peer
    assert guest.status()["paths"] == []
    assert guest.cli("check").returncode == 0

    for node, peer in ((first, "node3"), (guest, "node2")):
        (trial,) = node.cell(peer=peer, rate="2M")["trials"]
        assert trial["received_messages"] == trial["sent_messages"] > 0
    assert "is a guest" in guest.cli("sweep", check=False).stderr
    assert "or its guests" in first.cli("sweep", "--peer", "node4", check=False).stderr
    assert "node4 is not among" in stranger.cell(peer="node1", rate="2M")["error"]
    assert first.wait_state("rail0", "warm")["peer"] == "node2"


def test_a_file_is_valid_for_a_guest_and_makes_none_a_warm_peer(tmp_path):
    def check(fleet, **keys):
        file = tmp_path / "warmwire.conf"
        file.write_text(f"[fleet]\n{fleet}\n" + rail(0, **keys) + schedule("s", every="1h"))
        result = run(BUILD / "warmwired", "--config", file, "--check", check=False)
        return result.stdout + result.stderr
    assert "is a guest of its" in check("hosts = a, b\nguests = c\nself = c")
    assert "guest" not in check("hosts = a, b\nguests = b\nself = b")
    assert "so no warm peer" in check("hosts = a, b\nguests = c", peer="c")
    assert "is valid" in check("hosts = a, b\nguests = c", peer="c", warm="no")
    assert "needs hosts" in check("guests = c")
    (tmp_path / "hosts").write_text("a\nb\n")
    assert "is valid" in check(f"hosts_file = {tmp_path / 'hosts'}\nguests = c")
