"""The config file: what is taken, what is refused, and reloading."""
import re

import pytest

from harness.certificates import Authority
from harness.daemon import IDLE, schedule, section
from harness.support import BUILD, SOURCE, is_alive, need_two_cpus, run, wait_for

CLEAN = """[daemon]
sample_interval = 500ms
[path a]
transport = udp
rx_address = ::1
size = 2K
rate = 2Mbit
verify = yes
"""

MESSY = """; a comment\r
  [ Daemon ]   # here too\r
Sample-Interval: 0.5\r
\r
[PATH "a"]\r
\tRATE=2 Mbps ; twice\r
rx_address\u00a0=\u00a0[0:0::1]\r
size = \u201c2 KiB\u201d#binary\r
verify = 'True'\r
transport = UDP"""


def check(tmp_path, content):
    file = tmp_path / "my.conf"
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return run(BUILD / "warmwired", "--check", "--config", file, check=False)


@pytest.mark.parametrize("content, line, expected", [
    ("[path a]\ntransport = tcp\nrat = 1M", 3, ["rat:", "unknown key", "'rate'"]),
    ("[path a]\ntransport = tpc", 2, ["transport:", "'tcp'"]),
    ("[path a]\nrate = 1M", 1, ["transport:", "missing"]),
    ("[path a]\n", 1, ["transport:", "missing"]),
    ("[path a]\ntransport = tcp\nrate = 12.5GB/s", 3, ["rate:", "100Gbit"]),
    ("[path a]\nsize = 64K\ntransport = udp", 2, ["size:", "65507"]),
    ("[path a]\ntransport = tcp\nsize = 15", 3, ["size:", "16 and 1G"]),
    ("[path a]\ntransport = tcp\nstreams = 65", 3, ["streams:", "64"]),
    ("[path a]\ntransport = udp\ncopy = no", 3, ["copy:", "udp"]),
    ("[path a]\ntransport = tcp\ncopy = no\nverify = yes", 4, ["verify:", "copy = no"]),
    ("[path a]\ntransport = tcp\nsize = 1K\nSize = 2K", 4, ["Size:", "line 3"]),
    ("[path a]\ntransport = tcp\ntx_cpus = 3-1", 3, ["tx_cpus:", "list of CPUs"]),
    ("[path a]\ntransport = tcp\nrx_address = 10.0.0.1/24", 3, ["rx_address:", "prefix"]),
    ("[path a]\ntransport = tcp\nrx_address = 0.0.0.0", 3, ["rx_address:", "one device"]),
    ("[path a]\ntransport = tcp\ntx_address = ::1\nrx_address = 127.0.0.1", 4, ["IPv6"]),
    ("[path a]\ntransport = tcp\ntx_netns = x", 1, ["rx_address:", "missing"]),
    ("[path a]\ntransport = tcp\nrx_netns = ../x", 3, ["rx_netns:", "not a name"]),
    ("[path a]\ntransport = tcp\nrate =", 3, ["rate:", "no value"]),
    ("[path a]\ntransport = tcp\nlisten = :1", 3, ["listen:", "[daemon]"]),
    ("[path a]\ntransport = tcp\n[path a]", 3, ["line 1"]),
    (section("a", "udp", rx_port=7) + section("b", "udp", rx_port=7), 6, ["rx_port:", "[path a]"]),
    ("[path a]\ntransport = tcp\nlink_speed = 100000", 3, ["link_speed:", "1Mbit"]),
    (section("a", "tcp", peer="node2"), 3, ["peer:", "not among the hosts"]),
    (section("a", "tcp", peer="n3") + "[fleet]\nhosts = n[1-2]", 3, ["'n3'", "nearest"]),
    (section("a", "tcp", peer="Next: 2") + "[fleet]\nhosts = n[1-2]", 3, ["needs 3 hosts"]),
    (section("a", "tcp", peer="node2:9797"), 3, ["peer:", "not a URL"]),
    (section("a", "tcp", peer="https://me:secret@node2"), 3, ["peer:", "no user or password"]),
    (section("a", "dpdk", peer="next:2", tx_device="01:00.0") + "[fleet]\nhosts = n[1-3]", 3,
     ["serves one end"]),
    (section("a", "dpdk", tx_device="net_memif", peer="http://n"), 1, ["reaches no peer"]),
    ("[fleet]\nhosts = n[1-2]\nself = m1", 3, ["self:", "'n1'"]),
    ("[daemon]\nhosts = n1", 2, ["hosts:", "[fleet]"]),
    ("[daemon]\ntls_cert = /cert", 1, ["tls_key:", "missing"]),
    ("[path]", 1, ["needs a name"]),
    ("[path a b]", 1, ["not a name"]),
    ("[deamon]", 1, ["unknown section", "'daemon'"]),
    ("[daemon\n", 1, ["]"]),
    ("\nlisten = :1", 2, ["listen:", "before any section"]),
    ("[daemon]\nlisten = [fe80::1%lo]:9797", 2, ["listen:", "fe80::1 is link-local"]),
    ("[daemon]\nlisten = 9797", 2, ["listen:", "ADDRESS:PORT"]),
    ("[daemon]\njust words", 2, ["key = value"]),
    (b"\x7fELF\x02\x01\x01\0\0", 1, ["not text"]),
    pytest.param("".join(section(f"p{n}", "tcp") for n in range(1025)), 2049, ["1024"], id="many"),
])
def test_a_wrong_file_names_the_place_and_the_reason(tmp_path, content, line, expected):
    result = check(tmp_path, content)
    assert result.returncode == 2
    for part in [f"my.conf:{line}: ", *expected]:
        assert part in result.stderr


def test_a_missing_or_oversized_file_is_refused(tmp_path):
    result = run(BUILD / "warmwired", "--config", tmp_path / "absent", check=False)
    assert result.returncode == 2 and "absent: No such file" in result.stderr
    result = check(tmp_path, "#" * (1 << 20) + "\n")
    assert result.returncode == 2 and "1MiB" in result.stderr


def test_the_shipped_and_documented_configs_are_valid(tmp_path):
    sample = (SOURCE / "etc/warmwire.conf").read_text()
    pages = [SOURCE / "README.md", *(SOURCE / "docs").glob("*.md")]
    blocks = [block for page in pages
              for block in re.findall(r"```ini\n(\[(?:daemon|path).*?)```", page.read_text(), re.S)]
    assert blocks
    authority = Authority(tmp_path)
    (tmp_path / "token").write_text("0123456789abcdef")
    files = dict(re.findall(r"(\w+) = (.*)", authority.issue("node001")), ca_file=authority.file,
                 token_file=tmp_path / "token")
    for content in [sample, re.sub(r"(?m)^#(?=\S)", "", sample), *blocks]:
        for key, file in files.items():
            content = re.sub(rf"(?m)^{key} = .*", f"{key} = {file}", content)
        result = check(tmp_path, content)
        assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_file_as_people_save_it_is_the_same_as_a_clean_one(start, encoding):
    daemon = start(CLEAN)
    before = daemon.path("a")
    daemon.reload(MESSY.encode(encoding))
    assert daemon.metrics()("config_reload_success") == 1
    assert daemon.path("a")["tx"]["pid"] == before["tx"]["pid"]
    assert before["settings"]["size"] == 2048 and before["rx"]["address"] == "::1"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_utf_16_keeps_every_character_or_is_refused_at_its_first_bad_byte(tmp_path, encoding):
    def refusal(content):
        (tmp_path / "conf").write_bytes(content)
        result = run(BUILD / "warmwired", "--check", "--config", tmp_path / "conf", check=False)
        assert result.returncode == 2
        return result.stderr
    good = "\ufeff[daemon]\n\u00e9\u4e2d\U0001f50c = 1\n".encode(encoding)
    assert ":2: \u00e9\u4e2d\U0001f50c: unknown key" in refusal(good)
    for damage in (b"\n", "\udc00\n".encode(encoding, "surrogatepass")):
        assert f"{encoding.upper().replace('6-', '6')}, which byte {len(good) + 1} is not" \
            in refusal(good + damage)


def test_a_reload_restarts_only_what_changed(start):
    daemon = start(section("same", "tcp") + section("changed", "udp") + section("gone", "udp"))
    before = {name: daemon.path(name) for name in ("same", "changed", "gone")}
    daemon.metrics()
    daemon.reload(section("new", "tcp") + section("changed", "udp", size=500)
                  + section("same", "tcp"))
    daemon.wait_ready()

    assert [path["name"] for path in daemon.status()["paths"]] == ["new", "changed", "same"]
    assert daemon.path("same")["rx"]["threads"][0]["tid"] == before["same"]["rx"]["threads"][0][
        "tid"]
    assert daemon.path("changed")["settings"]["size"] == 500
    for name in ("changed", "gone"):
        wait_for(lambda: not is_alive(before[name]["tx"]["pid"]), f"{name}'s old worker to end")
    assert daemon.metrics()("path_up", path="gone") is None


def test_a_new_pool_moves_the_paths_that_chose_from_it(start):
    first, second = need_two_cpus()
    daemon = start(f"[daemon]\nreserved_cpus = {first}\n" + section("a", "udp"))
    assert daemon.path("a")["tx"]["cpus"] == [first]
    daemon.reload(f"[daemon]\nreserved_cpus = {second}\n" + section("a", "udp"))
    assert daemon.wait_state("a", "warm")["tx"]["cpus"] == [second]


def test_a_bad_reload_leaves_the_running_config_alone(start):
    daemon = start(section("a", "udp"))
    pid = daemon.path("a")["tx"]["pid"]
    daemon.reload(section("b", "udp") + section("a", "udp", rate="fast"))
    assert daemon.metrics()("config_reload_success") == 0
    assert "warmwire.conf:5: rate:" in daemon.status()["reload_error"]
    assert [path["tx"]["pid"] for path in daemon.status()["paths"]] == [pid]

    daemon.reload(section("a", "udp"))
    assert daemon.metrics()("config_reload_success") == 1


def test_a_comment_mark_within_a_word_of_free_text_is_text(start):
    cases = {
        "ticket=GH#123": {"ticket": "GH#123"},
        "ticket=#123, bug#=4;5 # why": {"ticket": "#123", "bug#": "4;5"},
        "one=C#, two=F#  ": {"one": "C#", "two": "F#"},
        "language=C# ; why": {"language": "C#"},
        "ticket=GH#123# why": {"ticket": "GH#123"},
        "rack=4 #why": {"rack": "4"},
        'note="rack #4, side=b", who=it\'s#me': {"note": "rack #4, side=b", "who": "it's#me"},
        '"rack=4, row=b"#why': {"rack": "4", "row": "b"}}
    daemon = start(IDLE + "rate = 10M# note\nsize = 2K;note\n" + "".join(
        schedule(f"s{index}", labels=text, holder="job#7") for index, text in enumerate(cases)))
    settings = daemon.path("idle")["settings"]
    assert (settings["rate"], settings["size"]) == (10e6, 2048)
    sweeps = [daemon.sweep(run=f"s{index}") for index in range(len(cases))]
    assert [sweep["labels"] for sweep in sweeps] == list(cases.values())
    assert sweeps[0]["request"]["holder"] == "job#7"


@pytest.mark.parametrize("content, cause, checked", [
    ("", "is empty", 2), ("\ufeff\r\n", "is empty", 2), ("# by Ansible\n", "only comments", 2),
    ("[daemon]\n", "cut short", 0)])
def test_a_reload_of_an_emptied_file_keeps_the_paths_and_the_token(start, tmp_path, content, cause,
                                                                   checked):
    (tmp_path / "token").write_text("t0ken")
    guarded = f"[daemon]\ntoken_file = {tmp_path}/token\n"
    daemon = start(guarded + section("a", "udp"))
    pid = daemon.path("a")["tx"]["pid"]
    daemon.reload(content)
    assert [path["tx"]["pid"] for path in daemon.status()["paths"]] == [pid]
    assert daemon.request("POST", "/api/v1/pause").status == 401
    assert cause in daemon.status()["reload_error"]
    assert check(tmp_path, content).returncode == checked

    daemon.reload(guarded)
    assert not daemon.status()["paths"]
    daemon.reload(IDLE)
    assert daemon.pause()["paused"] and "token_file is gone" in daemon.log()
