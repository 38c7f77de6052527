"""Both transports as one function each, and a server's secrets."""

import base64
import json
import urllib.error
import urllib.request

import jwt
from google.protobuf import json_format, message_factory

import casemate
from casemate import errors, wire
from casemate_server.access.keys import Keys

KEY = "signing-" + "k" * 32
TOKENS = {role: f"{role}-0123456789abcdef" for role in ("read", "play", "admin")}
KEYS = Keys({f"{role}-token": token for role, token in TOKENS.items()} | {"signing-key": KEY})


def duel(name="duel", **learning):
    return {
        "name": name,
        "features": {"x": {"type": "number", "range": [0, 1]}, "map": {"type": "symbol"}},
        "plans": {"rush": {"goal": "Win"}, "turtle": {"goal": "Win"}},
        "learning": {"seed": 1} | learning,
    }


def signed(claims, key):
    return jwt.encode(claims, jwt.PyJWK({"kty": "oct", "k": base64.urlsafe_b64encode(key.encode()).decode()}))


def minted(**claims):
    return signed(claims, KEY)


def fetch(url, token=None, body=None, context=None, headers=None):
    """The status, headers and body."""
    headers = {"Content-Type": "application/json"} | (headers or {})
    request = urllib.request.Request(
        url, body, headers | ({"Authorization": f"Bearer {token}"} if token else {})
    )
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
    )
    try:
        response = opener.open(request, timeout=120)
    except urllib.error.HTTPError as error:
        response = error
    with response:
        return response.status, response.headers, response.read()


def over_grpc(server, token, method, request):
    with casemate.connect(server.address, token=token, timeout=120) as planner:
        return planner.call(method, request)


def over_json(server, token, method, request):
    codec = wire.method(method)
    status, _, body = fetch(server.url + codec.path, token, json.dumps(request).encode())
    if status != 200:
        fault = json.loads(body)
        raise errors.from_code(fault["code"].upper(), fault["message"])
    message = json_format.Parse(body, message_factory.GetMessageClass(codec.descriptor.output_type)())
    return codec.decode_response(message.SerializeToString())


TRANSPORTS = [over_grpc, over_json]


def play(planner, matches, winner="rush", profile="", situation=None):
    for number in range(matches):
        with planner.episode(profile=profile) as match:
            decision = match.retrieve("Win", situation or {"x": number % 3 / 2})
            decision.succeeded()
            match.end(final_reward=1 if decision.plan.id == winner else -1)


def values(planner, profile="", x=0.5):
    """What a frozen retrieval thinks of each plan."""
    request = {"goal": "Win", "situation": {"x": x}, "frozen": True, "explain": True, "profile": profile}
    candidates = planner.call("RetrieveCase", request)["explanation"]["candidates"]
    return {each["plan_id"]: each["value"] for each in candidates}
