"""warmwire compare, on results of pairs. The lab's full size is in release/."""
import json
import random

import pytest

from harness import junit, outputs
from harness.cluster import rail
from harness.junit import AS_SHOWN, HOSTILE
from harness.support import BUILD, run


def compare(*arguments):
    return run(BUILD / "warmwire", "--url", "127.0.0.1:0", "compare", *arguments, check=False)


def as_released(file, hosts, slow=(), **each):
    """What release 89a8047's `pairs --json` prints, of which the `slow` hosts send half."""
    file.write_text(json.dumps({
        "rounds": 3, "retest_rounds": 0, "hosts": hosts, "absent": [], "omitted": [], "faults": [],
        "unexplained": [], "pairs": [
            {"path": "rail0", "from": one, "to": other, "sweep": "x", "status": "valid",
             "throughput_bps": 1e7 if one in slow else 2e7, "flags": [], "wire": "unknown",
             "slow": one in slow, **each} for one in hosts for other in hosts if one != other]}))
    return file


@pytest.mark.punctual
def test_a_new_qdisc_is_blamed_from_files_and_from_ids(cluster, tmp_path):
    hosts = cluster(3)
    node, *_ = hosts.start(rail(0, "udp", warm="no"))

    def measure(name):
        """The busy machine of a test is no reason to leave a trial out."""
        result = json.loads(node.cli("pairs", "--json", "--rate=20M", "--duration=400ms",
                                     "--warmup=100ms", "--label", f"run={name}",
                                     check=False).stdout)
        for trial in (trial for pair in result["pairs"] for trial in pair["trials"]):
            trial["flags"] = []
        (tmp_path / name).write_text(json.dumps(result))
        return tmp_path / name, result["id"]

    before, first = measure("before")
    hosts.hosts[1].namespace.run(*"tc qdisc add dev rail0 root tbf rate 5mbit burst 32k limit 1m"
                                 .split())
    after, second = measure("after")
    compared = compare(before, after, "--tolerance=40%")
    assert compared.returncode == 1 and "Labels: run from before to after." in compared.stdout
    assert ("The host with qdisc tbf rate 5Mbit burst 32.8 kB limit 1M (node2) is worse: "
            "throughput as sender from") in compared.stdout

    stored = json.loads(node.cli("compare", "--json", first, second, check=False).stdout)
    assert (stored["before"], stored["after"]) == (first, second)
    assert [(each["what"], each["hosts"]) for each in stored["rails"][0]["changes"]] == [
        ("qdisc", 1)]

    old = as_released(tmp_path / "old", ["node1", "node2", "node3"])
    (found,) = json.loads(compare(old, after, "--json", "--tolerance=40%").stdout)["rails"]
    assert [(group["hosts"], group["cause"]) for group in found["groups"]] == [
        (["node2"], "not_recorded")]
    assert not found["changes"]


def test_each_outcome_has_its_status_and_names_stay_text(tmp_path):
    names = ["a", "b", "c", HOSTILE]
    sound = as_released(tmp_path / "sound", names)
    slow = as_released(tmp_path / "slow", names, [HOSTILE])
    busy = as_released(tmp_path / "busy", names, [HOSTILE], status="suspect", flags=["contended"])
    for after, status, results in ((sound, 0, ["passed"] * 4),
                                   (slow, 1, ["failure"] + ["passed"] * 3),
                                   (busy, 3, ["skipped"] * 4 + ["error"])):
        compared = compare(sound, after, "--format=junit")
        found = junit.results(compared.stdout)
        assert (compared.returncode, list(found.values())) == (status, results)
        assert ("rail0", AS_SHOWN) in found
    assert "<" not in compare(sound, slow, "--format=markdown").stdout

    (tmp_path / "osu").write_text(outputs.osu_bw())
    for other, words in ((tmp_path / "osu", "one is a sweep"),
                         (as_released(tmp_path / "others", ["x", "y"]), "no pair of hosts")):
        refused = compare(sound, other)
        assert refused.returncode == 2 and words in refused.stderr


def test_no_damage_to_a_result_crashes_the_command(tmp_path):
    draw, sound = random.Random(1), as_released(tmp_path / "sound", list("abcd"))
    whole = json.loads(as_released(tmp_path / "slow", list("abcd"), ["a"]).read_text())
    whole |= {"ports": [{"host": host, "path": "rail0", "device": "e"} for host in "abcd"],
              "host_facts": {host: {"kernel": "6", "ports": [{"device": "e", "settings": {
                  "qdisc": host}}]} for host in "abcd"}}
    for _ in range(20):
        for name in "ab":
            (tmp_path / name).write_text(json.dumps(outputs.damage(whole, draw)))
        for first in sound, tmp_path / "a":
            result = compare(first, tmp_path / "b")
            assert result.returncode in (0, 1, 2, 3) and "Sanitizer" not in result.stderr
            assert "runtime error" not in result.stderr
