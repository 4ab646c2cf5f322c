"""Drives headless Chromium through its DevTools protocol, over a pipe."""

import base64
import fcntl
import json
import os
import select
import shutil
import subprocess
from pathlib import Path

PATIENCE = 120  # seconds without a word from the browser, after which it counts as hung
COMMAND_PIPE, REPLY_PIPE = 3, 4
SHIFT = 8
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27, " ": 32}
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--no-first-run",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--hide-scrollbars",
    # The sandbox cannot start as root or in most containers, and only our own pages are opened.
    "--no-sandbox",
]


def find_chromium():
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    return next(filter(None, map(shutil.which, names)), None)


class Browser:
    """One tab. `problems` and `requests` are what it has logged and fetched since `load`."""

    def __init__(self, folder):
        their_commands, self._commands = os.pipe()
        self._replies, their_replies = os.pipe()

        def connect():
            ends = [fcntl.fcntl(end, fcntl.F_DUPFD, 10) for end in (their_commands, their_replies)]
            os.dup2(ends[0], COMMAND_PIPE)
            os.dup2(ends[1], REPLY_PIPE)

        self._process = subprocess.Popen(
            [find_chromium(), *FLAGS, f"--user-data-dir={folder}/profile"],
            env={**os.environ, "HOME": str(folder)},
            preexec_fn=connect,
            close_fds=False,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        os.close(their_commands)
        os.close(their_replies)
        self._unread = b""
        self._last_id = 0
        self._session = {}
        self._loaded = False
        self.problems = []
        self.requests = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self._commands)  # which asks it to quit
        try:
            self._process.wait(PATIENCE)
        finally:
            self._process.kill()

    def _receive(self):
        while b"\0" not in self._unread:
            ready = select.select([self._replies], [], [], PATIENCE)[0]
            chunk = os.read(self._replies, 1 << 20) if ready else b""
            if not chunk:
                raise RuntimeError("Chromium has ended or hung")
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        self._note(message.get("method"), message.get("params"))
        return message

    def _note(self, event, details):
        if event == "Page.loadEventFired":
            self._loaded = True
        elif event == "Network.requestWillBeSent":
            self.requests.append(details["request"]["url"])
        elif event in ("Log.entryAdded", "Runtime.exceptionThrown", "Runtime.consoleAPICalled"):
            self.problems.append(details)
        elif event == "Page.javascriptDialogOpening":
            raise RuntimeError(f"the page opened a dialog: {details['message']}")

    def call(self, method, **parameters):
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": parameters, **self._session}
        os.write(self._commands, json.dumps(command).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._last_id:
            pass
        if "error" in reply:
            raise RuntimeError(f"{method}: {reply['error']}")
        return reply["result"]

    def load(self, path, width=1200, height=900, scale=1, scripts=True):
        self.resize(width, height, scale)
        self.emulate()
        self.call("Emulation.setScriptExecutionDisabled", value=not scripts)
        self.problems, self.requests, self._loaded = [], [], False
        self.call("Page.navigate", url=Path(path).resolve().as_uri())
        while not self._loaded:
            self._receive()
        if scripts:
            self.settle()

    def resize(self, width, height, scale=1):
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)

    def emulate(self, media="screen", scheme="light"):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.call("Emulation.setEmulatedMedia", media=media, features=features)

    def evaluate(self, expression):
        options = {"returnByValue": True, "awaitPromise": True}
        reply = self.call("Runtime.evaluate", expression=expression, **options)
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{expression}: {reply['result'].get('description')}")
        return reply["result"].get("value")

    def settle(self):
        """Waits until the page has been drawn."""
        self.evaluate("new Promise(f => requestAnimationFrame(() => requestAnimationFrame(f)))")

    def each(self, selector, expression):
        """The value of an expression for each match, which it knows as `it`."""
        matches = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{matches}.map(it => {expression})")

    def texts(self, selector):
        """What can be read in each match that is on view."""
        texts = self.each(selector, "it.checkVisibility() ? it.innerText ?? it.textContent : null")
        return [" ".join(text.split()) for text in texts if text is not None]

    def point_in(self, selector, across=0.5, down=0.5):
        """Scrolls to the first match, and gives a point of the window inside it."""
        match = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{match}.scrollIntoView({{block: 'nearest', inline: 'nearest'}})")
        self.settle()
        box = self.evaluate(f"{match}.getBoundingClientRect().toJSON()")
        return {"x": box["x"] + across * box["width"], "y": box["y"] + down * box["height"]}

    def _mouse(self, action, point, **state):
        self.call("Input.dispatchMouseEvent", type=action, **point, **state)
        self.settle()

    def hover(self, selector, across=0.5, down=0.5):
        self._mouse("mouseMoved", self.point_in(selector, across, down))

    def drag(self, selector, start, end):
        button = {"button": "left", "clickCount": 1}
        self.hover(selector, start)
        self._mouse("mousePressed", self.point_in(selector, start), **button)
        self._mouse("mouseMoved", self.point_in(selector, end), button="left")
        self._mouse("mouseReleased", self.point_in(selector, end), **button)

    def click(self, selector):
        self.drag(selector, 0.5, 0.5)

    def press(self, key, modifiers=0):
        stroke = {
            "key": key,
            "modifiers": modifiers,
            "windowsVirtualKeyCode": KEY_CODES.get(key, 0),
        }
        text = {"Enter": "\r", " ": " "}.get(key, "")
        self.call("Input.dispatchKeyEvent", type="keyDown", text=text, **stroke)
        self.call("Input.dispatchKeyEvent", type="keyUp", **stroke)
        self.settle()

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def print_to(self, path):
        self.emulate(media="print")
        Path(path).write_bytes(base64.b64decode(self.call("Page.printToPDF")["data"]))
