"""A client of the daemon's HTTP interface."""
import http.client
import json
import re
from collections import namedtuple
from urllib.parse import urlencode

from harness.support import BUILD, PATIENCE, run, wait_for

SAMPLE = re.compile(r"warmwire_(\w+)(?:\{(.*)\})? (\S+)")
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


class Reply(namedtuple("Reply", "status headers body")):
    def json(self):
        return json.loads(self.body)


class Metrics:
    """One scrape. Names go without "warmwire_"."""

    def __init__(self, text):
        matches = (SAMPLE.fullmatch(line) for line in text.splitlines() if line[0] != "#")
        self.samples = [(match[1], dict(LABEL.findall(match[2] or "")), float(match[3]))
                        for match in matches]

    def find(self, name, **labels):
        wanted = {key: str(value) for key, value in labels.items()}.items()
        return [(own, value) for found, own, value in self.samples
                if found == name and wanted <= own.items()]

    def __call__(self, name, **labels):
        """The value of the one sample that matches, or None."""
        found = self.find(name, **labels)
        assert len(found) <= 1, found
        return found[0][1] if found else None

    def counters(self):
        return {(name, *sorted(labels.items())): value for name, labels, value in self.samples
                if name.endswith(("_total", "_bucket", "_count", "_sum"))}


class Client:
    def __init__(self, port, host="127.0.0.1"):
        self.host, self.port = host, port
        self.last_counters = {}
        self.token = None

    @property
    def url(self):
        return f"http://{self.host}:{self.port}"

    def request(self, method, route, body=None, headers=None):
        if isinstance(body, dict):
            body = json.dumps(body)
        if self.token and headers is None:
            headers = {"Authorization": f"Bearer {self.token}"}
        connection = http.client.HTTPConnection(self.host, self.port, timeout=4 * PATIENCE)
        try:
            connection.request(method, route, body, headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, route):
        return self.call("GET", route)

    def call(self, method, route, body=None):
        reply = self.request(method, route, body)
        assert reply.status == 200, reply.body
        return reply.json()

    def metrics(self):
        """Every scrape of every test also checks that no counter has fallen."""
        metrics = Metrics(self.request("GET", "/metrics").body.decode())
        counters = metrics.counters()
        for key, value in counters.items():
            assert value >= self.last_counters.get(key, 0), f"{key} fell"
        self.last_counters = counters
        return metrics

    def wait_metric(self, name, at_least, **labels):
        """Returns the first scrape in which the sample has reached the value."""
        def reached():
            metrics = self.metrics()
            return metrics if (metrics(name, **labels) or 0) >= at_least else None
        return wait_for(reached, f"{name}{labels} to reach {at_least}")

    def status(self):
        return self.get("/api/v1/status")

    def pause(self, **request):
        return self.call("POST", "/api/v1/pause", request)

    def resume(self, **request):
        return self.call("POST", "/api/v1/resume", request)

    def path(self, name):
        return next((path for path in self.status()["paths"] if path["name"] == name), None)

    def wait_state(self, name, *states):
        def reached():
            path = self.path(name)
            return path if path and path["state"] in states else None
        return wait_for(reached, f"{name} to be {states}")

    def wait_ready(self):
        wait_for(lambda: self.request("GET", "/readyz").status == 200, "/readyz")

    def submit(self, **request):
        reply = self.request("POST", "/api/v1/sweeps", request)
        assert reply.status == 202, reply.body
        return reply.json()["id"]

    def result(self, sweep_id):
        return self.get(f"/api/v1/sweeps/{sweep_id}?wait={3 * PATIENCE}")

    def sweep(self, **request):
        """Runs a sweep to its end; a short one unless the request says otherwise."""
        request = {"duration": "100ms", "warmup": "10ms", "repeats": 1, **request}
        reply = self.request("POST", f"/api/v1/sweeps?wait={3 * PATIENCE}", request)
        assert reply.status == 200, reply.body
        return reply.json()

    def cell(self, **request):
        (cell,) = self.sweep(**request)["cells"]
        return cell

    def undisturbed(self, **request):
        """A sweep in which the host let every cell be judged."""
        def attempt():
            sweep = self.sweep(**request)
            return None if "not_judged" in sweep["verdicts"] else sweep
        return wait_for(attempt, "an undisturbed sweep", patience=3 * PATIENCE)

    def store_output(self, text, **parameters):
        query = urlencode(parameters, True)
        reply = self.request("POST", f"/api/v1/imports?{query}", text.encode())
        assert reply.status == 201, reply.body
        return reply.json()

    def listed(self, query=""):
        return self.get(f"/api/v1/sweeps?limit=1000{query}")["sweeps"]

    def cli(self, *arguments, **options):
        return run(BUILD / "warmwire", "--url", self.url, *arguments, **options)


def over_all_tries(trial, count):
    """A count of a trial, with that of the try before it if the host disturbed one."""
    return trial[count] + trial.get("discarded", {}).get(count, 0)


def value(cell, measure):
    return cell["measures"][measure]["value"]
