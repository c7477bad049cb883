"""What a release left in releases/, and what it takes to give the same answer as it did."""
import csv
import io
import json
import math
import shutil
import time
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import urlencode

from harness.daemon import schedule, section

RELEASES = Path(__file__).resolve().parent / "releases"

# Fields and columns that hold sentences for people. They may be reworded, but not lost.
PROSE = {"notes", "summary", "error", "reason", "message", "doubt"}

DAY = 86400

# No thread is pinned, so that a busy host does not cost a cell its verdict.
UNPINNED = {"warm": "no", "tx_cpus": "none", "rx_cpus": "none"}
PATHS = (section("tcp", "tcp", **UNPINNED) + section("tcp-back", "tcp", **UNPINNED)
         + section("udp", "udp", **UNPINNED) + section("udp-pinned", "udp", warm="no"))


def config(**when):
    """For the stored state. On any date nothing expires, and by default no schedule is due."""
    when = when or {"at": time.strftime("%H:%M", time.localtime(time.time() + DAY / 2))}
    return ("[daemon]\nretention = forever\n" + PATHS
            + schedule("nightly", path="udp", size=500, duration="200ms", labels="rack=12", **when))


class Release:
    def __init__(self, folder):
        self.folder, self.name = folder, folder.name

    def read(self, name):
        return json.loads((self.folder / name).read_text())

    def facts(self, name):
        return set((self.folder / "interface" / f"{name}.txt").read_text().splitlines())

    def output(self, name):
        return (self.folder / "outputs" / f"{name}.txt").read_text()

    def copy_state(self, target):
        """A pause lasts a year at most, so the copy's end is moved. Returns by how much."""
        shutil.copytree(self.folder / "state", target, copy_function=shutil.copyfile)
        target.chmod(0o755)
        saved = json.loads((target / "pauses.json").read_text())
        first_end = min(pause["until_ns"] for pause in saved["pauses"]) / 1e9
        days = math.ceil((time.time() - first_end) / DAY) + 1
        for pause in saved["pauses"]:
            pause["until_ns"] += days * DAY * 10**9
        (target / "pauses.json").write_text(json.dumps(saved))
        return timedelta(days)


def releases():
    return [Release(folder) for folder in sorted(RELEASES.iterdir())]


def assert_still_true(old, new):
    assert old, "nothing was recorded"
    gone = sorted(old - new)
    assert not gone, "\n".join([f"{len(gone)} no longer so:", *gone[:40]])


def moment(text):
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def kind_of(value):
    kinds = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}
    return kinds.get(type(value), "number")


def differences(old, new, where=""):
    """Yields whatever `new` lacks of `old`, or has otherwise. Its objects may have more fields."""
    if kind_of(old) != kind_of(new):
        yield f"{where}: the {kind_of(old)} {old!r:.60} became the {kind_of(new)} {new!r:.60}"
    elif where.rpartition(".")[2] in PROSE and not isinstance(old, dict):
        if old and not new:
            yield f"{where}: is empty"
    elif isinstance(old, dict):
        for key, value in old.items():
            if key in new:
                yield from differences(value, new[key], f"{where}.{key}")
            else:
                yield f"{where}.{key}: is gone"
    elif isinstance(old, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new)):
            yield from differences(*pair, f"{where}[{index}]")
    elif not (math.isclose(old, new, rel_tol=1e-9) if kind_of(old) == "number" else old == new):
        yield f"{where}: {old!r:.200} became {new!r:.200}"


def assert_none(broken):
    found = list(broken)
    assert not found, "\n".join([f"{len(found)} broken:", *found[:20]])


def csv_differences(old, new, where=""):
    """Likewise. Columns may be added at the end."""
    def read(text):
        reader = csv.DictReader(io.StringIO(text))
        return reader.fieldnames or [], [
            {column: field for column, field in row.items() if field or column not in PROSE}
            for row in reader]
    (old_columns, old_rows), (new_columns, new_rows) = read(old), read(new)
    yield from differences(old_columns, new_columns[:len(old_columns)], f"{where} columns")
    yield from differences(old_rows, new_rows, where)


def fields_of(value, where=""):
    """Yields each field of a JSON value with its type, as in ".cells[].path: string"."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield f"{where}.{key}: {kind_of(member)}"
            yield from fields_of(member, f"{where}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from fields_of(item, f"{where}[]")


def history_of(cell):
    return "/api/v1/history?" + urlencode({"path": cell["path"], "cell": cell["cell"]})


def ask(daemon, question, folder):
    """A question is a route, or a command line that is run in the release's folder.

    Of a command that prints for people, only the exit status counts.
    """
    if question.startswith("/"):
        reply = daemon.request("GET", question)
        status, text = reply.status, reply.body.decode()
    else:
        result = daemon.cli(*question.split(), cwd=folder, check=False)
        status, text = result.returncode, result.stdout
    if question.endswith("csv"):
        return {"status": status, "csv": text}
    if question.startswith("/") or question.endswith("json"):
        return {"status": status, "json": json.loads(text) if text else None}
    return {"status": status}


def answer_differences(question, old, new):
    if "csv" in old and old["status"] == new["status"]:
        return csv_differences(old["csv"], new["csv"], f"{question} ")
    return differences(old, new, f"{question} ")


def changed_answers(daemon, release):
    for question, answer in release.read("answers.json").items():
        yield from answer_differences(question, answer, ask(daemon, question, release.folder))
