"""Stands between a client and the server, notes the requests, and spoils replies that are on their way."""

import contextlib
import json
import socket
import socketserver
import threading
import time

import hpack

H2_PREFACE = 24
DATA, HEADERS = 0, 1
PRIORITY_FLAG, LAST_HEADERS_FLAGS = 0x20, 0x05
# Errors in place of a reply: gRPC's number, and Connect's status and code.
ERRORS = {"cancel": (1, 499, "canceled"), "refuse": (3, 400, "invalid_argument")}


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port, transport, faults):
        super().__init__(("127.0.0.1", 0), Http2 if transport == "grpc" else Http1)
        self.upstream = ("127.0.0.1", port)
        self.faults = list(faults)
        self.requests = []  # the headers of each
        self.bodies = []
        self.down_until = 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def sent(self):
        return b"".join(self.bodies)

    def note(self, headers):
        """Returns the fault for this request's reply."""
        self.requests.append(headers)
        fault = self.faults.pop(0) if self.faults else "pass"
        if fault == "outage":
            self.down_until = time.monotonic() + 1
            return "cut"
        return fault

    def verify_request(self, request, client_address):
        return time.monotonic() >= self.down_until

    def close(self):
        self.shutdown()
        self.server_close()


class Connection(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.upstream) as self.upstream:
            for side in self.request, self.upstream:
                side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            replies = threading.Thread(target=self.pump, args=(self.replies, self.upstream, self.request))
            replies.daemon = True
            replies.start()
            self.pump(self.requests, self.request, self.upstream)
            replies.join()

    def pump(self, read, source, target):
        with contextlib.suppress(OSError), source.makefile("rb") as stream:
            for data in read(stream):
                target.sendall(data)
        for side in source, target:
            with contextlib.suppress(OSError):
                side.shutdown(socket.SHUT_RDWR)


class Http1(Connection):
    fault = "pass"

    def requests(self, stream):
        while first := stream.readline():
            lines = list(iter(lambda: stream.readline().rstrip(b"\r\n"), b""))
            headers = {k.lower(): v for k, v in (line.decode().split(": ", 1) for line in lines)}
            body = stream.read(int(headers.get("content-length", 0)))
            self.server.bodies += [body] if body else []
            self.origin = headers.get("origin", "*")
            self.fault = self.server.note(headers) if first.startswith(b"POST") else "pass"
            yield first + b"\r\n".join([*lines, b"", body])

    def replies(self, stream):
        while data := stream.read1():
            if self.fault == "cut":
                return
            if self.fault == "pass":
                yield data
            elif self.fault in ERRORS:
                _, status, code = ERRORS[self.fault]
                body = json.dumps({"code": code, "message": "as scripted"})
                yield (
                    f"HTTP/1.1 {status} Error\r\ncontent-type: application/json\r\nconnection: close\r\n"
                    f"access-control-allow-origin: {self.origin}\r\ncontent-length: {len(body)}\r\n\r\n{body}"
                ).encode()
                return


class Http2(Connection):
    def setup(self):
        self.faults, self.bodies = {}, {}

    def requests(self, stream):
        yield stream.read(H2_PREFACE)
        decoder = hpack.Decoder()
        for head, kind, call, payload in frames(stream):
            if kind == HEADERS:
                block = payload[5:] if head[4] & PRIORITY_FLAG else payload
                self.faults[call] = self.server.note(dict(decoder.decode(block)))
                self.bodies[call] = bytearray()
                self.server.bodies.append(self.bodies[call])
            elif kind == DATA:
                self.bodies[call] += payload
            yield head + payload

    def replies(self, stream):
        # Headers are compressed against earlier ones, so those that pass are encoded anew.
        decoder, encoder = hpack.Decoder(), hpack.Encoder()
        for head, kind, call, payload in frames(stream):
            fault = self.faults.get(call, "pass")
            headers = decoder.decode(payload, raw=True) if kind == HEADERS else None
            if fault == "cut" and kind == HEADERS:
                return
            if fault in ERRORS and kind == HEADERS:
                self.faults[call] = "hang"
                trailers = {
                    ":status": "200",
                    "content-type": "application/grpc",
                    "grpc-status": ERRORS[fault][0],
                }
                payload = encoder.encode(trailers)
                yield len(payload).to_bytes(3) + bytes([HEADERS, LAST_HEADERS_FLAGS]) + head[5:] + payload
            elif fault == "pass":
                payload = payload if headers is None else encoder.encode(headers)
                yield len(payload).to_bytes(3) + head[3:] + payload


def frames(stream):
    while len(head := stream.read(9)) == 9:
        yield head, head[3], int.from_bytes(head[5:]), stream.read(int.from_bytes(head[:3]))
