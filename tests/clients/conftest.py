import base64
import functools
import hashlib
import http.server
import threading
from types import SimpleNamespace

import pytest
import trustme
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat


def certify(authority, path):
    """Writes a server's key and certificate, and returns the key's hash, by which Chromium can trust it."""
    issued = authority.issue_cert("localhost")
    issued.private_key_and_cert_chain_pem.write_to_path(path)
    key = x509.load_pem_x509_certificate(issued.cert_chain_pems[0].bytes()).public_key()
    digest = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
    return base64.b64encode(digest).decode()


@pytest.fixture(scope="module")
def servers(host_for_module, tmp_path_factory):
    """What `scenarios.play` starts servers with. `origin` is a site whose pages may call them."""
    folder, authority = tmp_path_factory.mktemp("scenarios"), trustme.CA()
    roots, trusted, untrusted = folder / "authority.pem", folder / "trusted.pem", folder / "untrusted.pem"
    authority.cert_pem.write_to_path(roots)
    certify(trustme.CA(), untrusted)
    trust = dict.fromkeys(
        ["SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"], str(roots)
    )
    trust["TRUSTED_KEY"] = certify(authority, trusted)

    site = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path_factory.mktemp("site"))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), site) as pages:
        threading.Thread(target=pages.serve_forever, daemon=True).start()
        yield SimpleNamespace(
            host=host_for_module,
            origin=f"http://127.0.0.1:{pages.server_port}",
            folder=folder,
            trusted=trusted,
            untrusted=untrusted,
            trust=trust,
        )
        pages.shutdown()
