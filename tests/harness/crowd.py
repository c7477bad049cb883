"""Clients that hold connections open, and requests at and past the limits."""
import contextlib
import json
import resource
import socket

from harness.daemon import section

MIB = 1 << 20
SWEEPS, IMPORTS = "/api/v1/sweeps", "/api/v1/imports"


def is_open(client):
    established = 1
    return client.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, 1)[0] == established


class Crowd(contextlib.ExitStack):
    """A third say nothing, a third never finish their headers, and a third their bodies."""

    OPENINGS = (b"", b"GET /metrics HTTP/1.1\r\nX-Slow: ",
                b"POST /api/v1/sweeps HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9999\r\n\r\n")

    def __init__(self, daemon, size, openings=OPENINGS):
        super().__init__()
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
        self.address = daemon.host, daemon.port
        self.clients = [self.connect(openings[number % len(openings)]) for number in range(size)]

    def connect(self, opening):
        client = self.enter_context(socket.create_connection(self.address))
        with contextlib.suppress(ConnectionError):
            client.sendall(opening)
        return client, opening

    def replace_closed(self):
        self.clients = [(client, opening) if is_open(client) else self.connect(opening)
                        for client, opening in self.clients]

    def dribble(self):
        for client, opening in self.clients:
            with contextlib.suppress(ConnectionError):
                client.send(b" " if opening else b"")

    def count_open(self):
        return sum(is_open(client) for client, _ in self.clients)


def padded(request, size):
    return json.dumps(request).ljust(size)


def table(cells, size=0):
    rows = "".join(f"{number} 1.0\n" for number in range(1, cells + 1))
    return f"# Size MB/s\n{rows}".ljust(size, "\n")


def many_paths(count, **keys):
    return "".join(section(f"p{number}", "udp", **keys) for number in range(count))


def limits(path):
    """What is limited, its route, a body at the limit, one past it, and what the refusal says."""
    def request(**fields):
        return {"path": path, "rate": "1M", "duration": "10ms", "warmup": 0, "repeats": 1, **fields}

    def cells(count):
        return request(size=list(range(16, 16 + count)))

    return [
        ("request", SWEEPS, padded(request(), MIB), padded(request(), MIB + 1), "1 MiB"),
        ("import", IMPORTS, table(1, 64 * MIB), table(1, 64 * MIB + 1), "64 MiB"),
        ("streams", SWEEPS, request(streams=64), request(streams=65), "64"),
        ("message", SWEEPS, request(size="1G"), request(size=2 ** 30 + 1), "1G"),
        ("cells", SWEEPS, cells(10000), cells(10001), "10000"),
        ("imported cells", IMPORTS, table(10000), table(10001), "10000"),
        ("time", SWEEPS, request(duration="1439m"), request(duration="13h", repeats=2), "24 hours"),
        ("objects", SWEEPS, request(), '{"size":[' + "{}," * 340000 + "1]}", "50000"),
    ]
