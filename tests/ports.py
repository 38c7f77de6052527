"""Ports for servers that restart, or that must be told their port."""

import contextlib
import itertools
import os
import socket

# Below those that the system hands out, so that no other test is given one while its server is down.
# Each process counts from a place of its own.
_offsets = itertools.count(os.getpid() * 1_237)


def free_port():
    while True:
        port = 10_000 + next(_offsets) % 20_000
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
