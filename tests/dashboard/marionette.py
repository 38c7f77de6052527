"""Drives Firefox by Marionette, its own remote protocol: JSON messages on a socket, each after its length."""

import json
import socket
import subprocess
import time
from itertools import count

from ports import free_port

_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"


class Firefox:
    def __init__(self, program, folder, patience=120):
        port, self._numbers, self._patience = free_port(), count(), patience
        (folder / "user.js").write_text(
            f'user_pref("marionette.port", {port});\nuser_pref("network.proxy.type", 0);\n'
        )
        command = [program, "--headless", "--marionette", "--no-remote", "--profile", folder]
        self._process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            self._socket = self._until(lambda: self._connect(port))
            self._stream = self._socket.makefile("rwb")
            self._receive()
            self.call("WebDriver:NewSession", acceptInsecureCerts=True)
        except BaseException:
            self._process.kill()
            raise

    def _connect(self, port):
        assert self._process.poll() is None, "Firefox has ended"
        try:
            return socket.create_connection(("127.0.0.1", port), self._patience)
        except ConnectionRefusedError:
            return None

    def _until(self, attempt):
        deadline = time.monotonic() + self._patience
        while not (result := attempt()):
            assert time.monotonic() < deadline, "it did not happen in time"
            time.sleep(0.1)
        return result

    def _receive(self):
        length = b""
        while (byte := self._stream.read(1)) not in b":":
            length += byte
        return json.loads(self._stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, next(self._numbers), command, parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result.get("value")

    def open(self, url):
        self.call("WebDriver:Navigate", url=url)

    def find(self, selector):
        """Waits for it."""
        script = "return document.querySelector(arguments[0])"
        return self._until(lambda: self.call("WebDriver:ExecuteScript", script=script, args=[selector]))[
            _ELEMENT
        ]

    def text(self, selector):
        return self.call("WebDriver:GetElementText", id=self.find(selector))

    def shows(self, selector, text):
        script = "return document.querySelector(arguments[0])?.innerText.includes(arguments[1])"
        return self._until(lambda: self.call("WebDriver:ExecuteScript", script=script, args=[selector, text]))

    def click(self, selector):
        self.call("WebDriver:ElementClick", id=self.find(selector))

    def type(self, selector, text):
        self.call("WebDriver:ElementSendKeys", id=self.find(selector), text=text)

    def close(self):
        self._stream.close()
        self._socket.close()
        self._process.terminate()
        self._process.wait()
