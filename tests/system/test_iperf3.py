"""iperf3's output: a real one's on loopback, and made-up output of other releases."""
import json
import re
import signal
import socket
import subprocess

import pytest

from harness import outputs
from harness.reading import check, compare, read, refusal, results, sample
from harness.support import BUILD, Process, need_program, run

TEXT = sample("iperf3-text")
TCP = "benchmark=iperf3 protocol=TCP"
UDP = "benchmark=iperf3 protocol=UDP"
RULE = "- - - - - - - - - - - -\n"


def serve(cleanup, *options):
    need_program("iperf3")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = cleanup.enter_context(Process("iperf3", "-s", "-1", "-B", "127.0.0.1", "-p", port,
                                           "--forceflush", *options, stdout=subprocess.PIPE,
                                           text=True))
    next(line for line in server.stdout if "listening" in line)
    return server, ["iperf3", "-c", "127.0.0.1", "-p", port, "-b", "20M", "-l", "1000"]


def rates(sweep):
    return {cell["settings"].get("direction"): results(sweep)[cell["cell"]]
            for cell in sweep["cells"]}


@pytest.mark.parametrize("options", [
    "", "-P 2 -f K", "-R -V", "-u -R -P 2", "-u --bidir", "--bidir -P 2 --get-server-output",
    "-T mine --timestamps --get-server-output"])
def test_a_real_client_and_its_server_agree_and_count_once(cleanup, options):
    """The server prints text. One run has the client print text too, and one has it print JSON."""
    for form in ([], ["-J"]):
        server, client = serve(cleanup, "-f", "k")
        printed = run(*client, "-n", "500K", *options.split(), *form).stdout
        served = server.stdout.read()
        alone, both = read(printed), read(served + printed)
        assert results(both) == results(alone) and not alone["import"]["notes"]
        assert len(alone["cells"]) == 1 + ("bidir" in options) and alone["repeats"] == 1
        assert rates(read(served)).keys() == rates(alone).keys()
        for cell in alone["cells"]:
            assert cell["settings"]["streams"] == (2 if "-P" in options else 1)
            assert cell["settings"]["protocol"] == ("UDP" if "-u" in options else "TCP")
        for direction, (rate,) in rates(read(served)).items():
            if "reverse" not in (direction or ""):
                assert rates(alone)[direction] == [pytest.approx(rate, rel=0.01)]
        if form:
            end = json.loads(printed[printed.index("{"):])["end"]
            assert sum(results(alone).values(), []) == pytest.approx(
                [end[key]["bits_per_second"] for key in end if key.startswith("sum_received")])


def test_a_real_run_that_is_interrupted_has_no_result_at_either_end(cleanup):
    server, words = serve(cleanup, "-i", "0.1")
    client = cleanup.enter_context(Process(*words, "-t", "20", "--forceflush",
                                           stdout=subprocess.PIPE, text=True))
    served = "Accepted connection from 127.0.0.1, port 1\n" + next(
        line for line in server.stdout if "bits/sec" in line)
    client.send_signal(signal.SIGINT)
    assert "interrupted" in refusal(client.stdout.read())
    assert "the client has terminated" in refusal(served + server.stdout.read())


@pytest.mark.parametrize("printed, rate", [
    ("9390 Mbits/sec", 9.39e9), ("1.20 Tbits/sec", 1.2e12), ("512 bits/sec", 512),
    ("1119 MBytes/sec", 1119 * 8 << 20), ("1.09 GBytes/sec", 1.09 * 8 * 2 ** 30)])
def test_bits_are_decimal_and_bytes_binary(printed, rate):
    check(TEXT.replace("9.39 Gbits/sec", printed), {TCP: [rate]})


def test_a_command_line_says_what_the_text_does_not():
    check("$ iperf3 -c b -l 8K -b10M -w 2M --sctp\n" + TEXT + TEXT.replace("9.39", "9.00"), {
        "size=8K benchmark=iperf3 protocol=SCTP rate=10000000 socket_buffer=2097152": [9.39e9],
        TCP: [9e9]})


def test_several_runs_and_what_is_left_of_them():
    other = TEXT.replace("40000", "40002").replace("9.39", "9.00")
    check(TEXT + other, {TCP: [9.39e9, 9e9]})
    check(TEXT + TEXT, {TCP: [9.39e9]}, "printed twice")
    check("".join(re.findall(r".*receiver\n", TEXT + other)), {TCP: [9.39e9, 9e9]})
    check("[SUM] 0.00-2.00 sec 2.19 GBytes 9.39 Gbits/sec receiver\n",
          {f"{TCP} parallel=yes": [9.39e9]})
    check(TEXT.partition("- - -")[0] + other, {TCP: [9e9]}, "is cut off", "only in part")
    check(TEXT + "iperf3: error - unable to connect to server\n", {TCP: [9.39e9]},
          "unable to connect")
    check("".join(f"s1:  {a}\ns2:  {b}\n" for a, b in zip(TEXT.split("\n"), other.split("\n"))),
          {TCP: [9.39e9, 9e9]}, "not added up")


def test_a_servers_result_beyond_the_limit_of_trials_leaves_no_empty_cell():
    text = sample("iperf3-udp-server-3.9") + "".join(
        outputs.long_osu_bw(1000, 1000 + repeat) for repeat in range(100))
    result = run(BUILD / "warmwire", "import", "--dry-run", "-", input=text, check=False)
    assert "more than the limit of 100000 trials" in result.stdout
    assert result.returncode == 0 and "benchmark=iperf3" not in result.stdout


def test_a_receiver_has_a_true_0_only_in_a_run_that_ended():
    nothing = TEXT.replace("2.19 GBytes  9.39 Gbits", "0.00 Bytes  0.00 bits")
    check(nothing, {TCP: [0]})
    assert "interrupted" in refusal(nothing.replace("iperf Done.", ""))


@pytest.mark.parametrize("text, words", [
    (TEXT[:TEXT.index("9.39")], "cut off"), (TEXT[:TEXT.index("receiver") + 3], "cut off"),
    ("Client connecting to b, TCP port 5001\nTCP window size: 85.0 KByte (default)\n"
     "[  3]  0.0-10.0 sec  1.09 GBytes   941 Mbits/sec\n", "iperf 2"),
    ('{"event": "error", "data": "unable to connect"}', "unable to connect"),
    (re.sub(r'(?s)"intervals".*?\],', "", sample("iperf3-udp-server-3.9")), "its client's output"),
], ids=range(5))
def test_what_has_no_result_is_refused_with_the_cause(text, words):
    assert words in refusal(text)


def old_udp(rate, first="Connecting to host b, port 5201"):
    return (f"{first}\n{RULE}[ ID] Interval Transfer Bandwidth Jitter Lost/Total Datagrams\n"
            f"[  4] 0.00-10.00 sec 1.25 MBytes {rate} Mbits/sec 0.012 ms 25/1000 (2.5%)\n"
            "[  4] Sent 1000 datagrams\n")


def test_the_udp_of_old_releases():
    (cell,) = check(old_udp(100), {UDP: [97.5e6]})["cells"]
    assert cell["measures"]["loss_ratio"]["value"] == 0.025
    check(old_udp(100) + old_udp(99.9) + old_udp(500),
          {f"{UDP} sent_rate=100000000": [97.5e6, 97.4025e6],
           f"{UDP} sent_rate=500000000": [487.5e6]})
    assert "its client's output" in refusal(old_udp(0, "Accepted connection from a, port 1"))
    assert "no datagram" in refusal(old_udp(100).replace("25/1000 (2.5%)", "0/0 (-nan%)"))
    (cell,) = read(sample("iperf3-udp-server-3.9"))["cells"]
    assert cell["measures"]["loss_ratio"]["value"] == 0.02


def document(start=(), test=(), end=()):
    whole = json.JSONDecoder().raw_decode(sample("iperf3-printed-twice"))[0]
    whole["start"].update(start), whole["start"]["test_start"].update(test)
    whole["end"].update(end)
    return json.dumps(whole) + "\n"


@pytest.mark.parametrize("changes, setting", [
    ({"test": {"tos": 96}}, "tos=96"), ({"test": {"fqrate": 1e9}}, "fq_rate=1000000000"),
    ({"start": {"tcp_mss": 1200}}, "mss=1200"), ({"start": {"target_bitrate": 5}}, "rate=5"),
    ({"start": {"sock_bufsize": 4096}}, "socket_buffer=4096"),
    ({"end": {"sender_tcp_congestion": "bbr"}}, "congestion=bbr")])
def test_options_make_cells_of_their_own(changes, setting):
    check(document(**changes) + document(end={"sender_tcp_congestion": "cubic"}),
          {f"size=128K {TCP} {setting}": [8e9], f"size=128K {TCP}": [8e9]})


def test_a_count_may_be_written_with_decimals():
    check(document(test={"blksize": 32768.0, "num_streams": 2.0, "reverse": 1.0}),
          {f"size=32K {TCP} direction=reverse streams=2": [8e9]})


def test_udp_of_which_nothing_arrived_is_all_lost():
    (cell,) = read(document(test={"protocol": "UDP"}, end={
        "sum": {"lost_percent": 0}, "sum_received": {"bits_per_second": 0}}))["cells"]
    assert cell["measures"]["loss_ratio"]["value"] == 1


def test_the_half_of_bidir_that_a_rewrite_leaves_keeps_its_direction():
    whole = json.loads(sample("iperf3-bidir-3.9-duplicate-keys"))
    whole["start"]["connected"] *= 2
    check(json.dumps(whole), {f"size=128K {TCP} direction=both-reverse": [2e9]}, "one direction")


def test_a_stream_and_its_full_output_are_one_run():
    whole = json.loads(document())
    events = "".join(json.dumps({"event": key, "data": whole[key]}) + "\n"
                     for key in ("start", "end"))
    check(events + document(), {f"size=128K {TCP}": [8e9]}, "printed twice")


def test_a_run_printed_twice_is_one_sample_and_text_compares_with_json(tmp_path):
    for old in (document(end={"sum_received": {"bits_per_second": 9.4e9}}), TEXT):
        result = compare(tmp_path, old, sample("iperf3-printed-twice"))
        assert result.returncode == 0 and "too_noisy" in result.stdout
