"""Only JSON is taken as JSON, and only JSON is given. Python's parser is the judge."""
import json

import pytest

from harness.daemon import IDLE

PEER = '"protocol": 1, "from": "x", "party": "p", '
ROUTES = {"pause": "", "resume": "", "sweeps": '"rate": "1M", "duration": "10ms", ',
          "ends/abc": PEER, "locks/abc": PEER}
NOT_JSON = ["NaN", "nan", "Infinity", "-Infinity", "1.", "-.5", "1e", "1e+", "01.5", "-01", "00",
            "True", "NULL", "'a'", '"a\tb"', '"a\nb"', '"a", \'for\': "1h"', '"a",', "/**/1"]
JSON = ["0", "-0", "17", "-1.50", "1e3", "2.5E-3", "0e0", "true", '"NaN"', "\"it's\"",
        r'"\"a\\"', r'"\\u0000"', '"\u00e9 \u201cb\u201d"']


def loads(text):
    def refuse(word):
        raise ValueError(word)
    return json.loads(text, parse_constant=refuse)


@pytest.mark.parametrize("route", ROUTES)
def test_what_is_not_json_is_refused(start, route):
    daemon = start(IDLE)
    for value in NOT_JSON:
        body = f'{{{ROUTES[route]}"holder": {value}}}'
        with pytest.raises(ValueError):
            loads(body)
        reply = daemon.request("POST", f"/api/v1/{route}", body)
        assert reply.status == 400, body
        assert "not valid JSON" in reply.json()["error"]["message"], body
    reply = daemon.request("POST", f"/api/v1/{route}", rf'{{{ROUTES[route]}"holder\u0000x" : 1}}')
    assert reply.status == 400 and b"NUL" in reply.body
    assert not daemon.status()["pauses"] and not daemon.listed()


def test_what_is_json_is_taken(start):
    daemon = start(IDLE)
    for value in JSON:
        body = f'\r\n{{\t"holder" :{value} }}\n'
        meant = loads(body)["holder"]
        (pause,) = daemon.call("POST", "/api/v1/pause", body.encode())["pauses"]
        assert (pause["holder"] if isinstance(meant, str) else loads(pause["holder"])) == meant
        daemon.resume(holder=pause["holder"])


def test_an_export_with_nan_in_it_opens_and_is_given_back_as_json(start):
    daemon = start(IDLE)
    sweep = daemon.sweep(rate="1M", labels={"odd": "ODD"})
    sweep["host"].update(list=["ODD"], number="NUMBER")
    exported = json.dumps(sweep).replace('"ODD"', "NaN").replace('"NUMBER"', "2.")
    stored = daemon.store_output(exported)["id"]
    again = loads(daemon.request("GET", f"/api/v1/sweeps/{stored}").body)
    assert again["labels"] == {"odd": "NaN"}
    assert (again["host"]["list"], again["host"]["number"]) == (["NaN"], 2)
    assert again["cells"][0]["measures"] == sweep["cells"][0]["measures"]


def test_an_integer_beyond_64_bits_is_taken_as_the_nearest_by_any_json_c(start):
    daemon = start(IDLE)
    sweep = daemon.sweep(rate="1M")
    spelt = f'" {10 ** 30}'
    sweep["host"].update(list=[spelt, 10 ** 30, -10 ** 30, 2 ** 64 - 2, 1e30, spelt])
    stored = daemon.store_output(json.dumps(sweep))["id"]
    again = loads(daemon.request("GET", f"/api/v1/sweeps/{stored}").body)
    assert again["host"]["list"] == [spelt, 2 ** 64 - 1, -2 ** 63, 2 ** 64 - 2, 1e30, spelt]
