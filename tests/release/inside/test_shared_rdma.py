"""In a guest. In RDMA's shared mode every namespace shows a device, and only one its counters."""
from harness.network import Link
from harness.support import run, wait_for

PORT = "/sys/class/infiniband/rxe0/ports/1"


def test_a_port_in_another_namespace_has_its_counters(start, namespace):
    run("modprobe", "-a", "veth", "rdma_rxe")
    link = Link(namespace(), namespace())
    link.tx.run(*"rdma link add rxe0 type rxe netdev va".split())
    assert "hw_counters" in run("ls", PORT).stdout
    assert "hw_counters" not in link.tx.run("ls", PORT).stdout
    daemon = start(link.section("a", "udp", rate="100k"))
    wait_for(lambda: daemon.metrics()("rdma_events_total", device="rxe0",
                                      event="completer_retry_err") == 0, "the counter")
