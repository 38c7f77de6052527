import gzip
import http.client
import json
import subprocess

import pytest

from casemate.v1 import planner_pb2
from casemate_server.transport.dispatch import MAX_REQUEST_BYTES

SERVICE = "/casemate.v1.PlannerService"
RETRIEVE = f"{SERVICE}/RetrieveCase"
FROZEN = b'{"goal": "BuildArmy", "frozen": true, "situation": {"enemy_defense": "towers"}}'
LISTED = "https://game.example"


@pytest.fixture(scope="module")
def server(host_for_module):
    return host_for_module(allowed_origins=("HTTPS://Game.Example:443/play/",), allowed_hosts=("Planner",))


def send(server, body=FROZEN, headers=None, path=RETRIEVE, verb="POST"):
    connection = http.client.HTTPConnection("127.0.0.1", server.http_port, timeout=120)
    connection.request(verb, path, body, {"Content-Type": "application/json"} | (headers or {}))
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


def fault(response):
    error = json.loads(response.body)
    return f"{response.status} {error['code']} {error['message']}"


def test_curl_plays_a_match(server, require):
    def curl(method, **request):
        command = [require("curl"), "-sf", "--noproxy", "*", "-H", "Content-Type: application/json"]
        url = f"{server.url}{SERVICE}/{method}"
        return json.loads(subprocess.check_output([*command, "-d", json.dumps(request), url]))

    decision = curl("RetrieveCase", episodeId="c", goal="BuildArmy", situation={"enemy_defense": "towers"})
    assert decision["similarity"] == 1 and decision["case"]["visits"] == 0
    outcome = {"decision_id": decision["decisionId"], "outcome": "OUTCOME_SUCCEEDED"}
    assert curl("ReportOutcome", **outcome)["waiting"]
    assert curl("EndEpisode", episodeId="c", finalReward=1)["revisions"][0]["after"] > 0
    assert curl("Snapshot", pageSize=2.0)["revision"].isdigit()


def test_protobuf_and_gzip_bodies_are_taken(server):
    request = planner_pb2.RetrieveCaseRequest(goal="BuildArmy", frozen=True).SerializeToString()
    headers = {"Content-Type": "application/proto", "Content-Encoding": "gzip"}
    response = send(server, gzip.compress(request), headers)
    assert response.headers["Content-Type"] == "application/proto"
    assert planner_pb2.RetrieveCaseResponse.FromString(response.body).plan.goal == "BuildArmy"


def test_a_charset_and_a_byte_order_mark_are_taken(server):
    headers = {"Content-Type": "Application/JSON; charset=utf-8"}
    assert send(server, b"\xef\xbb\xbf" + FROZEN, headers).body == send(server).body


def test_every_spelling_that_protojson_allows_is_taken(server):
    assert send(server, b'{"pageSize": "1e2"}', path=f"{SERVICE}/Snapshot").status == 200
    for data in ("+/8=", "+/8", "-_8"):
        body = json.dumps({"uploadId": "u", "data": data}).encode()
        assert send(server, body, path="/casemate.v1.ManagementService/Upload").status == 200
        with server.service.transfers.received("u") as file:
            assert file.read() == b"\xfb\xff"


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b'{"episodeID": "e"}', "episodeID: unknown field; did you mean 'episodeId'?"),
        (b'{"power": {"enemey": 1}}', "power.enemey: unknown field; did you mean 'enemy'?"),
        (b'{"episodeId": "a", "episode_id": "b"}', "not both"),
        (b'{"goal": "a", "goal": "b"}', "goal: given twice"),
        (b'{"goal": "BuildArmy", "episodeId": "e", "power": {"own": "NaN"}}', "power"),
        (b'{"goal": "BuildArmy", "episodeId": "e", "situation": {"knights": 1e999}}', "knights"),
        (b'{"power": {"own": true}}', "power.own: expected a number"),
        (b'{"episodeId": 7}', "episodeId: expected text"),
        (b"[]", "expected an object"),
        (b"{'goal': 1}", "not valid JSON"),
        (b"\xff\xff\xff", "not valid JSON"),
        (b"", "not valid JSON"),
        pytest.param(b"[" * 100_000, "not valid JSON", id="deep"),
    ],
)
def test_a_malformed_body_is_refused_with_its_cause(server, body, words):
    refusal = fault(send(server, body))
    assert refusal.startswith("400 invalid_argument") and words in refusal


@pytest.mark.parametrize(
    ("request_", "start"),
    [
        ({"headers": {"Content-Type": "text/plain"}}, "415 invalid_argument Content-Type"),
        ({"headers": {"Content-Type": "application/x-www-form-urlencoded"}}, "415"),
        ({"headers": {"Content-Encoding": "br"}}, "501 unimplemented Content-Encoding"),
        ({"headers": {"Content-Encoding": "gzip"}}, "400 invalid_argument the body is not valid gzip"),
        ({"headers": {"Connect-Timeout-Ms": "0"}}, "504 deadline_exceeded"),
        ({"headers": {"Connect-Timeout-Ms": "soon"}}, "400 invalid_argument Connect-Timeout-Ms"),
        ({"headers": {"Host": "rebound.example:8050"}}, "403 permission_denied Host"),
        ({"headers": {"Host": "localhost.rebound.example"}}, "403 permission_denied Host"),
        ({"headers": {"Origin": "https://other.example"}}, "403 permission_denied Origin"),
        ({"headers": {"Origin": "http://127.0.0.1:1"}}, "403 permission_denied Origin"),
        ({"headers": {"Origin": "null"}}, "403 permission_denied Origin"),
        ({"verb": "GET"}, "405"),
        ({"path": f"{SERVICE}/Retrieve"}, f"404 unimplemented unknown method; did you mean '{RETRIEVE}'"),
        ({"body": b'{"caseBase": "none"}'}, "404 not_found"),
        ({"body": b" " * (MAX_REQUEST_BYTES + 1)}, "429 resource_exhausted"),
        ({"body": gzip.compress(b" " * 5_000_000), "headers": {"Content-Encoding": "gzip"}}, "429"),
    ],
)
def test_refusals_follow_the_connect_protocol(server, request_, start):
    response = send(server, **request_)
    assert fault(response).startswith(start)
    assert "Access-Control-Allow-Origin" not in response.headers


@pytest.mark.parametrize("name", ["localhost:1", "LOCALHOST", "[::1]:8050", "planner:8050"])
def test_the_servers_own_names_and_pages_are_let_in(server, name):
    assert send(server, headers={"Host": name, "Origin": f"http://{name}"}).status == 200


def test_a_listed_origin_may_ask_call_and_read_errors(server):
    asking = {
        "Origin": LISTED,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "content-type,authorization,connect-timeout-ms",
    }
    responses = [
        send(server, None, asking, verb="OPTIONS"),
        send(server, FROZEN, {"Origin": LISTED}),
        send(server, b"[]", {"Origin": LISTED}),
    ]
    assert [response.status for response in responses] == [200, 200, 400]
    assert {response.headers["Access-Control-Allow-Origin"] for response in responses} == {LISTED}


def test_no_origin_is_listed_by_default(host):
    asking = {"Origin": LISTED, "Access-Control-Request-Method": "POST"}
    assert send(host(), None, asking, verb="OPTIONS").status == 403


def test_health(server):
    assert json.loads(send(server, None, path="/healthz", verb="GET").body) == {"status": "SERVING"}
