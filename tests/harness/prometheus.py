"""A real Prometheus, with the shipped configuration."""
import json
import re
import urllib.parse

import yaml

from harness.client import Client
from harness.cluster import PORT
from harness.support import SOURCE, Process, need_program, run, wait_for

ETC = SOURCE / "etc/prometheus"


def start_prometheus(cleanup, directory, target, hurried=True, discover=False):
    """If it is `hurried` it scrapes each second, and a regression pages in seconds.

    It scrapes `target` alone, or with `discover` whatever that daemon lists.
    """
    need_program("prometheus")
    config, log = directory / "prometheus.yml", directory / "prometheus.log"
    shipped = yaml.safe_load((ETC / "prometheus.yml").read_text())
    if hurried:
        shipped["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    for name in shipped["rule_files"]:
        rules = (ETC / name).read_text()
        (directory / name).write_text(rules.replace("offset 2m", "offset 2s") if hurried else rules)
    (job,) = shipped["scrape_configs"]
    (discovery,) = job.pop("http_sd_configs")
    if discover:
        job["http_sd_configs"] = [{"url": discovery["url"].replace("localhost:9797", target)}]
    else:
        job["static_configs"] = [{"targets": [target]}]
    config.write_text(json.dumps(shipped))
    cleanup.enter_context(Process(
        "prometheus", f"--config.file={config}", f"--storage.tsdb.path={directory / 'data'}",
        "--web.listen-address=127.0.0.1:0", stderr=cleanup.enter_context(log.open("w"))))
    wait_for(lambda: all(words in log.read_text() for words in ("Server is ready", "Listening on")),
             "Prometheus")
    return Client(int(re.search(r'"Listening on" address=127.0.0.1:(\d+)', log.read_text())[1]))


def scrape_cluster(cluster):
    """Runs on its first host, at the shipped intervals. Returns a function from query to rows."""
    need_program("prometheus")
    config, prefix = cluster.folder / "prometheus.yml", cluster.hosts[0].prefix
    config.write_text(json.dumps({
        "global": yaml.safe_load((ETC / "prometheus.yml").read_text())["global"],
        "rule_files": [f"{ETC}/{name}.yml" for name in ("records", "alerts")],
        "scrape_configs": [{
            "job_name": "warmwire", "scheme": "https",
            "tls_config": {"ca_file": str(cluster.authority.file)},
            "static_configs": [{"targets": [f"{host.name}:{PORT}" for host in cluster.hosts]}]}]}))
    cluster.cleanup.enter_context(Process(
        *prefix, "prometheus", f"--config.file={config}", "--log.level=error",
        f"--storage.tsdb.path={cluster.folder}/data", "--web.listen-address=127.0.0.1:9090"))

    def rows(expression):
        url = "http://127.0.0.1:9090/api/v1/query?" + urllib.parse.urlencode({"query": expression})
        answer = run(*prefix, "curl", "-sf", "--noproxy", "*", url, check=False)
        return json.loads(answer.stdout)["data"]["result"] if answer.stdout else []
    return rows


def query(prometheus, expression):
    reply = prometheus.get("/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
    return {row["metric"].get("path"): float(row["value"][1]) for row in reply["data"]["result"]}


def dashboard_queries(instance, name="*"):
    for file in sorted((SOURCE / "etc/grafana/dashboards").glob(f"{name}.json")):
        dashboard = json.loads(file.read_text())
        for variable in dashboard["templating"]["list"][1:]:
            yield re.sub(r"label_values\((.+), (\w+)\)", r"count by (\2) (\1)", variable["query"])
        for annotation in dashboard.get("annotations", {}).get("list", []):
            yield annotation["expr"].replace("$instance", instance)
        for panel in dashboard["panels"]:
            assert panel["datasource"]["uid"] == "${datasource}"
            for target in panel["targets"]:
                # Grafana makes that four times the query's own interval, or else 4 x 15 s.
                window = {"1m": "4m", None: "1m"}[target.get("interval")]
                yield (target["expr"].replace("$instance", instance).replace("$sweep", ".*")
                       .replace("$__rate_interval", window).replace("$__interval", "15s"))
