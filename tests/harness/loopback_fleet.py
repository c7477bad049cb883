"""A fleet that needs no root: its hosts are addresses of the loopback, and share a port."""
import http.server
import json
import signal
import threading

from harness.daemon import Daemon, section
from harness.support import free_port

RING = section("ring", "udp", peer="next:1", rate="100kbit", size=500, tx_cpus="none",
               rx_cpus="none", poll="sleep")


def address(number):
    return f"127.0.{1 + number // 250}.{1 + number % 250}"


class LoopbackFleet:
    def __init__(self, folder, cleanup):
        self.folder, self.cleanup, self.port = folder, cleanup, free_port()

    def config(self, hosts, paths=RING):
        """`hosts` is a line of [fleet], or how many there are."""
        if isinstance(hosts, int):
            hosts = "hosts = " + ",".join(map(address, range(hosts)))
        return f"[fleet]\n{hosts}\nport = {self.port}\n{paths}"

    def start(self, number, config, **options):
        own = config.replace("[fleet]\n", f"[fleet]\nself = {address(number)}\n")
        daemon = self.cleanup.enter_context(
            Daemon(self.folder, own, f"{address(number)}:{self.port}", **options))
        daemon.host = address(number)
        self.cleanup.callback(daemon.process.send_signal, signal.SIGINT)
        self.cleanup.callback(daemon.process.send_signal, signal.SIGCONT)
        return daemon

    def stand_in(self, number, answer):
        """`answer` turns a route into a status and a body. Returns the requests, as they come."""
        requests = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                requests.append(self)
                status, body = answer(self.path)
                self.send_response(status)
                self.end_headers()
                self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

            def log_message(self, *arguments):
                pass

        server = self.cleanup.enter_context(
            http.server.HTTPServer((address(number), self.port), Handler))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        self.cleanup.callback(server.shutdown)
        return requests
