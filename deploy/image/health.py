"""The image's health check: exits 0 if the server in this container answers, with or without TLS."""

import os
import ssl
from http.client import HTTPConnection, HTTPException, HTTPSConnection


def answers(connection: HTTPConnection) -> bool:
    try:
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    except (OSError, HTTPException):
        return False


port = int(os.environ["CASEMATE_HTTP_PORT"])
# The certificate is for the server's public name, and nothing is sent.
unverified = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
plain = HTTPConnection("127.0.0.1", port, timeout=2)
secure = HTTPSConnection("127.0.0.1", port, timeout=2, context=unverified)
raise SystemExit(0 if answers(plain) or answers(secure) else 1)
