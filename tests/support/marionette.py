"""Lets Selenium drive Firefox through its own protocol, as Debian has no geckodriver."""

import json
import socket
import subprocess
import time
from pathlib import Path

COMMANDS = {
    "newSession": "NewSession", "get": "Navigate", "getTitle": "GetTitle", "actions": "PerformActions",
    "w3cExecuteScript": "ExecuteScript", "w3cExecuteScriptAsync": "ExecuteAsyncScript", "findElement": "FindElement",
    "clickElement": "ElementClick", "getElementRect": "GetElementRect", "setWindowRect": "SetWindowRect",
    "getElementValueOfCssProperty": "GetElementCSSValue",
}
PREFERENCES = {"marionette.port": 0, "general.smoothScroll": False, "network.captive-portal-service.enabled": False,
               "network.connectivity-service.enabled": False, "network.dns.disabled": True}
PATIENCE_SECONDS = 120


class Firefox:
    """A command executor of Selenium's."""

    def __init__(self, program, folder):
        (folder / "user.js").write_text("".join(f'user_pref("{name}", {json.dumps(value)});\n'
                                                for name, value in PREFERENCES.items()))
        self.log = open(folder / "log", "ab+")
        self.log_read = 0
        self.process = subprocess.Popen([program, "--headless", "--marionette", "--no-remote", "--profile", folder],
                                        stdout=self.log, stderr=self.log, env={"HOME": folder, "PATH": "/usr/bin:/bin"})
        port, end = folder / "MarionetteActivePort", time.monotonic() + PATIENCE_SECONDS
        while not (port.exists() and port.read_text()):
            assert self.process.poll() is None and time.monotonic() < end, "Firefox did not start"
            time.sleep(0.05)
        with socket.create_connection(("127.0.0.1", int(port.read_text())), PATIENCE_SECONDS) as connection:
            self.stream = connection.makefile("rwb")
        self.receive()

    def receive(self):
        return json.loads(self.stream.read(int(b"".join(iter(lambda: self.stream.read(1) or b":", b":")))))

    def execute(self, command, parameters):
        if command == "quit":
            return None
        text = json.dumps([0, 1, f"WebDriver:{COMMANDS[command]}", {} if command == "newSession" else parameters])
        self.stream.write(f"{len(text)}:{text}".encode())
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result if result and "value" in result else {"value": result}

    def errors(self):
        text = Path(self.log.name).read_bytes()
        fresh, self.log_read = text[self.log_read:].decode(errors="replace"), len(text)
        return [line for line in fresh.splitlines() if line.startswith("JavaScript error: file:")]

    def close(self):
        self.stream.close()
        self.process.terminate()
        self.process.wait()
        self.log.close()
