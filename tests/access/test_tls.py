import socket
import ssl
from contextlib import ExitStack

import pytest
import trustme
from access_support import KEYS, TOKENS, duel, fetch, play
from cryptography.hazmat.primitives import serialization

import casemate


@pytest.fixture
def authority():
    return trustme.CA()


@pytest.fixture
def files(authority, tmp_path):
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    issued.private_key_pem.write_to_path(tmp_path / "key.pem")
    return {"tls_cert": tmp_path / "cert.pem", "tls_key": tmp_path / "key.pem"}


@pytest.mark.parametrize("one_file", [False, True])
def test_both_ports_speak_tls_and_nothing_else(host, authority, files, one_file):
    if one_file:
        both = files["tls_cert"].read_text() + files.pop("tls_key").read_text()
        files["tls_cert"].write_text(both, newline="\r\n")
    server = host(duel(), keys=KEYS, **files)
    roots = authority.cert_pem.bytes()
    with casemate.connect(server.address, token=TOKENS["play"], root_certificates=roots) as planner:
        play(planner, 1)
    context = ssl.create_default_context(cadata=roots.decode())
    url = f"{server.url}/casemate.v1.PlannerService/Snapshot"
    status, _, body = fetch(url, TOKENS["read"], b"{}", context)
    assert url.startswith("https://") and status == 200 and b"certainty" in body

    with pytest.raises(OSError):
        fetch(url.replace("https", "http"), TOKENS["read"], b"{}")
    with casemate.connect(server.address, timeout=0.3) as plain:  # noqa: SIM117
        with pytest.raises((casemate.Unavailable, casemate.DeadlineExceeded)):
            plain.snapshot()


def test_a_faulty_certificate_is_refused_with_its_cause(host, authority, files, tmp_path):
    cert, key, other = files["tls_cert"], files["tls_key"], tmp_path / "other.pem"
    authority.private_key_pem.write_to_path(other)
    locked = serialization.load_pem_private_key(key.read_bytes(), None).private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.PKCS8,
        serialization.BestAvailableEncryption(b"passphrase"),
    )
    (tmp_path / "locked.pem").write_bytes(locked)
    for tls_cert, tls_key, cause in [
        (None, key, "needs --tls-cert"),
        (cert, None, "expected a PEM"),
        (key, cert, "expected a PEM"),
        (cert, other, "is not the key of"),
        (cert, tmp_path / "locked.pem", "passphrase"),
        (cert, tmp_path / "absent.pem", "absent.pem: No such file"),
    ]:
        with pytest.raises(casemate.InvalidArgument, match=cause):
            host(tls_cert=tls_cert, tls_key=tls_key)


def test_handshakes_that_never_come_give_way_to_players(host, authority, files):
    server = host(duel(), max_connections=2, **files)
    context = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
    with ExitStack() as stack:
        silent = [
            stack.enter_context(socket.create_connection(("127.0.0.1", server.http_port), 120))
            for _ in range(4)
        ]
        assert fetch(f"{server.url}/healthz", context=context)[0] == 200
        assert [each.recv(1) for each in silent[:3]] == [b""] * 3
