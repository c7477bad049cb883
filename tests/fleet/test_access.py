"""Tokens and TLS, between daemons on loopback."""
import http.server
import json
import socket
import ssl
import threading

import pytest

from harness.certificates import Authority
from harness.cluster import rail
from harness.daemon import IDLE, section
from harness.support import BUILD, process_status, run, wait_for

TOKEN = "correct-horse-0123456789"


@pytest.fixture
def token_file(tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    return tmp_path / "token"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def accepts(daemon, token, route="/api/v1/resume", method="POST"):
    status = daemon.request(method, route, headers=bearer(token)).status
    assert status in (200, 401)
    return status == 200


@pytest.mark.quiet
def test_without_the_token_no_route_changes_anything(start, token_file):
    daemon = start(f"[daemon]\ntoken_file = {token_file}\n"
                   + section("idle", "udp", warm="no", tx_cpus="none", rx_cpus="none"))
    daemon.token = TOKEN
    pinned, unpinned = (daemon.undisturbed(rate="100M", duration="300ms")["id"] for _ in range(2))
    daemon.call("PUT", f"/api/v1/baselines/{pinned}")
    daemon.pause(holder="mine", keep_warm=True)
    running = daemon.submit(rate="1k", duration="1h", repeats=1, holder="mine")
    daemon.wait_state("idle", "sweeping")

    def state():
        status = daemon.status()
        return (status["pauses"], status["lent"], status["fleet"], status["sweeps"],
                [(sweep["id"], sweep["state"], sweep["pinned"]) for sweep in daemon.listed()])
    before = state()
    peer = {"protocol": 1, "from": "x", "op": "locate", "path": "idle", "transport": "udp",
            "party": running, "firm": True, "holder": "mine"}
    changing = [(method.upper(), route)
                for route, methods in daemon.get("/api/v1/openapi.json")["paths"].items()
                for method in methods if method != "get"]
    assert len(changing) >= 10
    wrong = [{}, bearer(""), bearer(TOKEN[:-1]), bearer(TOKEN + "x"), bearer(TOKEN.upper()),
             {"Authorization": TOKEN}, {"Authorization": f"Basic {TOKEN}"}]
    for method, route in changing:
        for subject in (pinned, unpinned, running, "abc"):
            for headers in wrong:
                body = peer if "ends" in route or "locks" in route else {"holder": "mine"}
                reply = daemon.request(method, route.replace("{id}", subject), body, headers)
                assert reply.status == 401, (method, route, headers)
                assert reply.headers["WWW-Authenticate"] == "Bearer"
                assert reply.json()["error"]["code"] == "unauthorized"
    assert state() == before
    assert daemon.request("GET", "/metrics", headers={}).status == 200
    assert TOKEN[:10] not in daemon.log() + json.dumps(daemon.status())


def test_the_command_line_shows_the_token_or_asks_for_one(start, token_file):
    daemon = start(f"[daemon]\ntoken_file = {token_file}\n" + IDLE)
    assert "--token-file" in daemon.cli("pause", check=False).stderr
    daemon.cli("pause", "--token-file", token_file)
    daemon.cli("resume", env={"WARMWIRE_TOKEN_FILE": str(token_file)})
    daemon.cli("status", "--token-file", "/nonexistent")
    assert not daemon.status()["pauses"]


def test_tokens_are_reloaded_and_a_bad_file_changes_nothing(start, token_file, tmp_path):
    (tmp_path / "peers").write_text("of-a-peer")
    config = f"[daemon]\ntoken_file = {token_file}\n[fleet]\ntoken_file = {tmp_path}/peers\n" + IDLE
    daemon = start(config)
    assert accepts(daemon, "of-a-peer", "/api/v1/ends/a", "DELETE")
    assert not accepts(daemon, "of-a-peer")
    token_file.write_bytes(f"\ufeff# new, and old\r\n next \r\n{TOKEN}\r\n".encode())
    daemon.reload(config)
    assert accepts(daemon, "next") and accepts(daemon, TOKEN)
    token_file.write_text("next")
    daemon.reload(config)
    assert not accepts(daemon, TOKEN)
    for content, cause in (("\n", "holds no token"), ("my secret\n", "one word")):
        token_file.write_text(content)
        daemon.reload(config)
        assert cause in daemon.status()["reload_error"] and accepts(daemon, "next")
        checked = run(BUILD / "warmwired", "--check", "--config", daemon.config_file, check=False)
        assert checked.returncode == 2 and cause in checked.stderr
    assert "secret" not in daemon.log()


def subject_shown(daemon, authority):
    context = ssl.create_default_context(cafile=authority.file)
    with context.wrap_socket(socket.create_connection((daemon.host, daemon.port)),
                             server_hostname=daemon.host) as connection:
        return connection.getpeercert()["subject"][0][0][1]


def wait_error(daemon, part):
    return wait_for(lambda: part in (error := daemon.path("a")["error"] or "") and error, part)


def test_an_untrusted_certificate_is_refused_with_the_reason_until_a_reload(start, tmp_path):
    ours, theirs = Authority(tmp_path, "ours"), Authority(tmp_path, "theirs")
    served = section("a", "udp", warm="no")
    server = start(served)
    url = f"https://127.0.0.1:{server.port}"
    leasing = section("a", "udp", rate="1M", peer=url)
    client = start(f"[fleet]\nca_file = {ours.file}\n" + leasing, ready=False)
    wait_error(client, f"no TLS with {url}")

    server.reload("[daemon]\n" + ours.issue("other", name="misnamed") + served)
    assert "certificate of" in wait_error(client, "subject name matches target")
    server.reload("[daemon]\n" + theirs.issue("127.0.0.1", name="foreign") + served)
    assert subject_shown(server, theirs) == "foreign"
    wait_error(client, "unable to get local issuer certificate")
    command = (BUILD / "warmwire", "status", "--url", url, "--ca-file")
    assert "is refused" in run(*command, ours.file, check=False).stderr
    run(*command, theirs.file)

    client.reload(f"[fleet]\nca_file = {theirs.file}\n" + leasing)
    restarts = client.wait_state("a", "warm")["restarts"]
    server.reload("[daemon]\n" + theirs.issue("127.0.0.1", name="renewed") + served)
    assert subject_shown(server, theirs) == "renewed"
    received = client.path("a")["received_messages"]
    wait_for(lambda: client.path("a")["received_messages"] > received + 300, "three more ticks")
    assert client.path("a")["restarts"] == restarts

    server.reload(f"[daemon]\ntls_cert = {tmp_path}/foreign.pem\ntls_key = {ours.key}\n" + served)
    assert "do not match" in server.status()["reload_error"]
    assert subject_shown(server, theirs) == "renewed"
    client.reload(f"[fleet]\nca_file = {ours.file}\n" + leasing)
    wait_error(client, "unable to get local issuer certificate")


def test_other_hosts_need_tls_and_the_token_and_the_server_has_no_capability(cluster, tmp_path):
    hosts = cluster(2)
    server = hosts.hosts[1].start(hosts.config(rail(0, warm="no")))
    plain = run(*hosts.hosts[0].prefix, "curl", "-s", "--noproxy", "*", "http://node2:9797/metrics")
    assert "only over HTTPS" in plain.stdout
    (tmp_path / "wrong").write_text("wrong")
    client = hosts.hosts[0].start(
        hosts.config(rail(0, name="a"), f"token_file = {tmp_path}/wrong"))
    wait_error(client, "rx at node2: the token is not one of the daemon's")
    assert not server.workers()
    assert {int(process_status(server.pid)[kind], 16)
            for kind in ("CapPrm", "CapEff", "CapAmb")} == {0}


def test_a_release_without_peers_is_named_as_too_old(start, cleanup):
    class Old(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(404)
            self.end_headers()
            self.wfile.write(b'{"error": {"message": "there is no such route"}}')

    server = cleanup.enter_context(http.server.HTTPServer(("127.0.0.1", 0), Old))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cleanup.callback(server.shutdown)
    wait_error(start(section("a", "tcp", peer=f"http://127.0.0.1:{server.server_port}"),
                     ready=False), "too old to be a peer")
