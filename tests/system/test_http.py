"""The HTTP server: what it refuses, and from whom."""
import gzip
import socket

import pytest

from harness.daemon import Daemon, section
from harness.support import wait_for

SWEEPS = "/api/v1/sweeps"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("http")) as started:
        started.wait_ready()
        yield started


@pytest.mark.parametrize("body, field, reason", [
    ("", "body", "{}"),
    ("size=64", "body", "JSON"),
    ('{"size": 64', "body", "too early"),
    ("{} {}", "body", "JSON"),
    ("[1]", "body", "object"),
    (b'{"name": "\xff"}', "body", "JSON"),
    pytest.param('{"size":' + "[" * 5000, "body", "deep", id="deep"),
    ({"sise": 64}, "sise", "'size'"),
    ({"rx_address": "10.0.0.1"}, "rx_address", "unknown"),
    ({"size": 8}, "size", "16"),
    ({"size": -1}, "size", "not a size"),
    ({"size": 99.5}, "size", "whole"),
    ('{"size": NaN}', "size", "not a size"),
    ('{"size": 1e999}', "size", "range"),
    ({"size": 10 ** 30}, "size", "range"),
    ({"size": None}, "size", "null"),
    ({"size": []}, "size", "empty"),
    ({"size": [[64]]}, "size", "list"),
    ({"size": "64\0K"}, "size", "NUL"),
    ({"size": "4M:32"}, "size", "ladder"),
    ({"size": "32:4M:1"}, "size", "factor"),
    ({"size": "32:1G:1.0000001"}, "size", "10000"),
    ({"size": 64, "SIZE": 65}, "SIZE", "twice"),
    ({"size": "4M", "path": "loop-udp"}, "size", "no cell"),
    ({"size": "1K:1M:1.01", "streams": "1:64:1.1"}, "size", "10000"),
    ({"streams": 65}, "streams", "64"),
    ({"rate": "1GB/s"}, "rate", "8Gbit"),
    ({"poll": "busy"}, "poll", "spin"),
    ({"path": "loop-tpc"}, "path", "'loop-tcp'"),
    ({"duration": 0}, "duration", "10ms"),
    ({"duration": "5h"}, "duration", "24 hours"),
    ({"duration": [1, 2]}, "duration", "list"),
    ({"repeats": 0}, "repeats", "range"),
    ({"name": "a\nb"}, "name", "control"),
    ({"labels": ["a"]}, "labels", "object"),
], ids=repr)
def test_a_wrong_request_names_its_field(daemon, body, field, reason):
    reply = daemon.request("POST", SWEEPS, body)
    assert reply.status == 400
    assert reply.json()["error"]["field"] == field and reason in reply.json()["error"]["message"]


@pytest.mark.parametrize("method, route, status, field", [
    ("POST", SWEEPS + "?wait=soon", 400, "wait"),
    ("POST", SWEEPS + "?wiat=1", 400, "wiat"),
    ("GET", SWEEPS + "?limit=0", 400, "limit"),
    ("GET", SWEEPS + "/%ff%0a", 404, "id"),
    ("DELETE", SWEEPS + "/absent", 404, "id"),
    ("GET", "/api/v1/sweep", 404, None),
    ("PUT", "/metrics", 405, None),
])
def test_a_wrong_route_or_parameter_is_refused(daemon, method, route, status, field):
    reply = daemon.request(method, route, "{}" if method == "POST" else None)
    assert (reply.status, reply.json()["error"]["field"]) == (status, field)


@pytest.mark.parametrize("chunked", [False, True])
def test_an_oversized_request_is_refused(daemon, chunked):
    body = b" " * (1 << 20) + b"{}"
    reply = daemon.request("POST", SWEEPS, iter([body]) if chunked else body)
    assert reply.status == 413 and "1 MiB" in reply.json()["error"]["message"]


@pytest.mark.parametrize("headers", [
    {"Origin": "http://elsewhere.example"},
    {"Origin": "null"},
    {"Origin": "http://127.0.0.1:1"},
    {"Sec-Fetch-Site": "cross-site"},
    {"Host": "rebound.example:9797", "Origin": "http://rebound.example:9797"},
], ids=repr)
def test_another_sites_page_changes_nothing(daemon, headers):
    assert daemon.request("POST", SWEEPS, {}, headers).status == 403
    assert daemon.request("DELETE", SWEEPS + "/any", None, headers).status == 403


def test_its_own_page_and_a_file_from_notepad_are_taken(daemon):
    body = '{"duration": "10ms",\r\n "repeats": 1}\r\n'.encode("utf-8-sig")
    headers = {"Origin": daemon.url, "Sec-Fetch-Site": "same-origin"}
    assert daemon.request("POST", SWEEPS + "?wait=60", body, headers).json()["state"] == "done"


def test_another_host_may_read_but_not_change(start, link):
    daemon = start(section("a", "tcp"), ready=False, listen=":0", prefix=link.rx.prefix)

    def status(route, *options):
        return link.tx.run("curl", "-s", "--noproxy", "*", "-o", "/dev/null", "-w", "%{http_code}",
                           *options, f"10.77.0.2:{daemon.port}{route}").stdout
    assert status("/metrics") == "200"
    assert status(SWEEPS, "-d", "{}", "-H", "Host: localhost") == "403"


def test_metrics_are_negotiated(daemon):
    plain = daemon.request("GET", "/metrics")
    assert plain.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    packed = daemon.request("GET", "/metrics", None, {
        "Accept": "application/openmetrics-text;version=1.0.0,text/plain;q=0.5",
        "Accept-Encoding": "gzip"})
    assert packed.headers["Content-Type"].startswith("application/openmetrics-text")
    assert gzip.decompress(packed.body).endswith(b"# EOF\n")


def test_waiting_and_idle_clients_do_not_shut_out_a_scrape(daemon, cleanup):
    route = f"{SWEEPS}/{daemon.submit(rate='1M', duration='1h', repeats=1)}"
    clients = [cleanup.enter_context(socket.create_connection((daemon.host, daemon.port)))
               for _ in range(320)]
    for client in clients[:300]:
        client.sendall(f"GET {route}?wait=1h HTTP/1.0\r\n\r\n".encode())
    wait_for(lambda: daemon.request("GET", route + "?wait=1ms").status == 429, "a refusal")
    assert daemon.metrics()("sweep_running") == 1

    for client in clients:
        client.close()
    wait_for(lambda: daemon.request("GET", route + "?wait=1ms").status == 200, "room to wait")
    daemon.request("DELETE", route)
