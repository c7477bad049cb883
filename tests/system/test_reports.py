"""What is made of a sweep for people and programs: tables, CSV, Markdown, OpenAPI."""
import csv
import io
import json
import os
import pty
import random
import re
import subprocess

import jsonschema
import pytest

from harness import outputs
from harness.daemon import IDLE, Daemon, schedule
from harness.support import BUILD, SOURCE, Process, run

NAME = '=HYPERLINK("x"), <img src=x> | *b*'


def warmwire(*arguments, **options):
    return run(BUILD / "warmwire", "--url", "127.0.0.1:0", *arguments, **options)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("reports")) as daemon:
        yield daemon, daemon.sweep(size="1K,64K", streams=[1, 2], rate="200M", repeats=2, name=NAME,
                                   labels={"@a": "-1+1"})


def tables_in(markdown):
    """Each as a list of rows, without its rule."""
    blocks = [block.splitlines() for block in markdown.split("\n\n") if block.startswith("|")]
    return [[[field.strip() for field in re.split(r"(?<!\\)\|", line)[1:-1]]
             for line in lines[:1] + lines[2:]] for lines in blocks]


@pytest.mark.parametrize("kind", ["csv", "markdown"])
def test_the_daemon_and_a_file_give_the_same_report(served, kind):
    daemon, sweep = served
    reply = daemon.request("GET", f"/api/v1/sweeps/{sweep['id']}?format={kind}")
    assert reply.headers["Content-Type"] == f"text/{kind}; charset=utf-8"
    printed = warmwire("show", "-", "--format", kind, input=json.dumps(sweep)).stdout
    assert printed == reply.body.decode().replace("\r\n", "\n")


def test_csv_has_exact_numbers_and_no_formula(served):
    daemon, sweep = served
    rows = list(csv.DictReader(io.StringIO(daemon.cli("show", sweep["id"], "--format=csv").stdout)))
    assert [(row["path"], int(row["size"]), float(row["throughput_bps"])) for row in rows] == [
        (cell["path"], cell["settings"]["size"], cell["measures"]["throughput_bps"]["value"])
        for cell in sweep["cells"]]
    assert {(row["name"], row["labels"]) for row in rows} == {("'" + NAME, "'@a=-1+1")}
    assert set(sweep["cells"][0]["measures"]) <= set(rows[0])


def test_markdown_has_its_tables_and_keeps_text_as_text(served):
    daemon, sweep = served
    report = daemon.cli("show", sweep["id"], "--format", "markdown").stdout
    assert "<" not in report and r"&lt;img src=x&gt; \| \*b\*" in report
    system, best, tcp, udp, cores, cells = tables_in(report)
    assert ["kernel", os.uname().release] in system
    assert [row[0] for row in best[1:]] == ["loop-tcp", "loop-udp"]
    assert tcp[0] == udp[0] == ["size", "streams=1", "streams=2"]
    assert [row[0] for row in tcp[1:]] == ["1K", "64K"] and len(udp) == 2
    mean, deviation = map(float, re.search(r"([\d.]+) ± ([\d.]+) Mbit/s", tcp[1][1]).groups())
    measure = sweep["cells"][0]["measures"]["throughput_bps"]
    assert (mean, deviation) == pytest.approx((measure["mean"] / 1e6, measure["std"] / 1e6),
                                              abs=0.51)
    assert {row[1] for row in cores[1:]} == {"tx", "rx"} and len(cells) == 1 + len(sweep["cells"])


def test_tables_line_up_and_turn(served):
    daemon, sweep = served
    lines = daemon.cli("show", sweep["id"]).stdout.split("\n\n")[0].splitlines()
    assert {line.index("local") for line in lines[1:]} == {lines[0].index("WIRE")}
    turned = daemon.cli("show", sweep["id"], "--rows", "streams", "--columns", "path").stdout
    assert re.search(r"size=1K\nstreams +path=loop-tcp +path=loop-udp\n +1 ", turned)
    refusal = daemon.cli("show", sweep["id"], "--rows", "straems", check=False)
    assert refusal.returncode == 2 and "'streams'" in refusal.stderr
    assert sweep["id"] in daemon.cli("list", "--name", NAME).stdout


def test_compare_needs_no_daemon_and_says_what_changed(served, tmp_path):
    before, after = (json.loads(json.dumps(served[1])) for _ in range(2))
    for sweep, rate in (before, 100e6), (after, 80e6):
        for cell in sweep["cells"]:
            for trial in cell["trials"]:
                trial["flags"] = []
                trial["measures"] = {"throughput_bps": rate if cell["path"] == "loop-tcp" else 1e6}
    after["host"]["kernel"] = "9.9"
    (tmp_path / "a").write_text(json.dumps(before))
    result = warmwire("compare", tmp_path / "a", "-", "--format=markdown", input=json.dumps(after),
                      check=False)
    (table,) = tables_in(result.stdout)
    assert result.returncode == 1 and f"kernel from {os.uname().release} to 9.9" in result.stdout
    assert {(row[0], *row[4:]) for row in table[1:]} == {
        ("loop-tcp", "-20.0%", "5.0%", "regressed"), ("loop-udp", "+0.0%", "5.0%", "ok")}
    warmwire("compare", tmp_path / "a", "-", "--tolerance=25%", input=json.dumps(after))


def test_a_verdict_names_firmware_link_speed_and_governor(served, tmp_path):
    for name, governor, speed in ("1", "performance", 10**11), ("2", "powersave", 25 * 10**9):
        sweep = json.loads(json.dumps(served[1]))
        sweep["host"].update(governor=governor,
                             ports=[{"device": "e", "firmware": name, "speed_bps": speed}])
        for trial in (trial for cell in sweep["cells"] for trial in cell["trials"]):
            trial.update(flags=[], ports=[{"device": "e"}])
        (tmp_path / name).write_text(json.dumps(sweep))
    printed = warmwire("compare", tmp_path / "1", tmp_path / "2").stdout
    assert ("governor from performance to powersave; firmware of e from 1 to 2; "
            "link speed of e from 100 Gbit/s to 25.0 Gbit/s") in printed


def test_no_damage_to_an_export_crashes_a_command(served, tmp_path):
    draw, file = random.Random(3), tmp_path / "sweep"
    sweep = {**served[1], "shard": {"index": 1, "count": 2, "plan": "x"}}
    for _ in range(25):
        file.write_text(json.dumps(outputs.damage(sweep, draw)))
        for command in (["show", file, "--format=markdown"], ["show", file, "--format=csv"],
                        ["compare", file, file], ["merge", file], ["show", file, "--format=junit"]):
            result = warmwire(*command, check=False)
            assert result.returncode in (0, 1, 2) and "Sanitizer" not in result.stderr
            assert "runtime error" not in result.stderr


def test_a_terminal_gets_a_progress_bar(served):
    ours, theirs = pty.openpty()
    with Process(BUILD / "warmwire", "--url", served[0].url, "sweep", "--rate=1M", "--repeats=1",
                 "--duration=100ms", stderr=theirs, stdout=subprocess.DEVNULL) as command:
        assert command.wait() == 0
    assert re.search(rb"\[\.+\] 0 of 2 trials", os.read(ours, 4096))
    os.close(ours)
    os.close(theirs)


def test_a_private_daemon_that_cannot_start_says_why(tmp_path):
    (tmp_path / "conf").write_text("[path a]\ntransport = tpc\n")
    result = warmwire("sweep", "--standalone", "--config", tmp_path / "conf", check=False)
    assert result.returncode == 2 and "conf:2: transport" in result.stderr


STEP = [100 + number % 3 for number in range(30)] + [80 + number % 3 for number in range(30)]


@pytest.mark.parametrize("text, options", [
    ("\n".join(map(str, STEP)), []),
    ("\ufeff# a note\r\nrate\r\n" + "".join(f' "{number}" \r\n\r\n' for number in STEP), []),
    ("when,rate\n" + "".join(f'"Mon, #1",{number}\n' for number in STEP), ["--column", "Rate"]),
    ("".join(f"7   {number}e0\n" for number in STEP), ["--column", "2"]),
    ("Nightly\nrate\n#DIV/0!\n" + "\n".join(map(str, STEP[1:])), []),
    ("NaN\n" + "\n".join(map(str, STEP[1:])), []),
])
def test_changes_reads_a_column_however_it_is_saved(text, options):
    assert json.loads(warmwire("changes", "--json", "-", *options, input=text).stdout) == {
        "changes": [{"index": 30, "before": 101, "after": 81}]}


@pytest.mark.parametrize("text, expected", [
    ("1\n2\n3 Gbit\n", "line 3"), ("1,5\n2,5\n", "--column"), ("", "no number"),
    ("1\ninf\n", "'inf' is not a number"),
])
def test_changes_refuses_what_is_no_column(text, expected):
    result = warmwire("changes", "-", input=text, check=False)
    assert result.returncode == 2 and expected in result.stderr


def closed(schema):
    """Also refuses members that the schema does not list."""
    return {**schema, "additionalProperties": False} if "properties" in schema else schema


@pytest.mark.quiet
def test_openapi_describes_the_real_routes(start):
    daemon = start(IDLE + schedule("s", every="365d"))
    document = daemon.get("/api/v1/openapi.json")
    schemas = {name: closed(schema) for name, schema in document["components"]["schemas"].items()}

    def check(instance, content):
        jsonschema.validate(instance, {**content["application/json"]["schema"],
                                       "components": {"schemas": schemas}})

    request = {"name": "n", "size": [1000, "1M"], "rate": "100M", "duration": "300ms", "repeats": 1}
    good = daemon.undisturbed(**request, labels={"a": "b"})
    daemon.undisturbed(**request, baseline=good["id"], min_throughput="1T", shard="1/1")
    daemon.sweep(search="lossfree", rate="10M")
    check(request, document["paths"]["/api/v1/sweeps"]["post"]["requestBody"]["content"])

    for slower in (1, 1, 1, 2):
        reply = daemon.request("POST", "/api/v1/imports?name=n", outputs.nccl_runs(2, slower))
        check(reply.json(),
              document["paths"]["/api/v1/imports"]["post"]["responses"]["201"]["content"])

    table = re.findall(r'{ "([A-Z]+)", [^,]+,', (SOURCE / "exporters/api.c").read_text())
    assert sorted(table) == sorted(
        method.upper() for operations in document["paths"].values() for method in operations)
    addressed = {"/api/v1/sweeps/{id}": daemon.listed()[-5:],
                 "/api/v1/incidents/{id}": daemon.get("/api/v1/incidents")["incidents"]}
    for path, operations in document["paths"].items():
        for method in "get", "post", "put", "delete", "patch":
            for sweep in addressed.get(path, [good]):
                query = {"/api/v1/history": "?path=idle&size=1000&rate=100M",
                         "/api/v1/comparisons/{id}": f"?baseline={good['id']}",
                         "/api/v1/routes": "?path=idle",
                         "/api/v1/series": "?path=idle&points=10"}.get(path, "")
                reply = daemon.request(method.upper(), path.format(id=sweep["id"]) + query,
                                       request if method == "post" else None)
                responses = operations.get(method, {}).get("responses")
                if not responses:
                    assert reply.status == 405
                elif "text/*" not in responses["default"]["content"]:
                    refusable = re.search("ends|locks|trials|pause|resume|imports|accept", path)
                    assert refusable or reply.status < 300
                    response = responses.get(str(reply.status), responses["default"])
                    check(reply.json(), response["content"])
                else:
                    assert reply.status == (404 if path.startswith("/web") else 200)
        for parameter in operations.get("get", {}).get("parameters", []):
            if parameter["in"] == "query":
                reply = daemon.request("GET", f"{path.format(id=good['id'])}?{parameter['name']}=1")
                assert b"unknown parameter" not in reply.body
    check(daemon.request("GET", "/api/v1/sweeps/none").json(),
          document["paths"]["/api/v1/sweeps/{id}"]["get"]["responses"]["default"]["content"])
