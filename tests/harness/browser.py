"""Headless Chromium, driven through its DevTools protocol over a pair of pipes."""

import base64
import json
import os
import select
import subprocess

from .waiting import DEADLINE_SECONDS, wait_until

# The sandbox cannot start as root or in most containers. Only the test's own pages are opened, and
# no name is resolved.
FLAGS = [
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
]


class Browser:
    """One tab. `complaints` gathers its exceptions, dialogs and errors, and `requests` its URLs."""

    def __init__(self, profile):
        # Chromium takes commands on the descriptor 3, and answers on 4.
        script = 'exec chromium-headless-shell "$@" 3<&0 4>&1 >/dev/null 2>&1 </dev/null'
        self._process = subprocess.Popen(
            ["sh", "-c", script, "sh", *FLAGS, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        self._unread = b""
        self._calls = 0
        self._session = {}
        self.complaints = []
        self.requests = []
        tab = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **tab)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(1280, 800)

    def close(self):
        self._process.stdin.close()  # It ends with its pipe.
        try:
            self._process.wait(DEADLINE_SECONDS)
        finally:
            self._process.kill()
            self._process.stdout.close()

    def call(self, method, **params):
        self._calls += 1
        number = self._calls
        message = {"id": number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (answer := self._receive()).get("id") != number:
            self._note(answer.get("method"), answer.get("params"))
        assert "error" not in answer, answer
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._process.stdout], [], [], DEADLINE_SECONDS)[0], "it hangs"
            piece = os.read(self._process.stdout.fileno(), 1 << 20)
            assert piece, "Chromium has ended; ./dev test installs chromium-headless-shell"
            self._unread += piece
        message, self._unread = self._unread.split(b"\0", 1)
        return json.loads(message)

    def _note(self, event, params):
        assert event != "Page.javascriptDialogOpening", f"a page ran a name as code: {params}"
        if event == "Network.requestWillBeSent":
            self.requests.append(params["request"]["url"])
        elif event == "Runtime.exceptionThrown" or (
            event == "Log.entryAdded" and params["entry"]["level"] == "error"
        ):
            self.complaints.append(params)

    def evaluate(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def resize(self, width, height, scale=1):
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)

    def prefer(self, scheme):
        feature = {"name": "prefers-color-scheme", "value": scheme}
        self.call("Emulation.setEmulatedMedia", features=[feature])

    def open(self, url, until):
        self.call("Page.navigate", url="about:blank")
        self.call("Page.navigate", url=url)
        self.wait_for(until)

    def text(self, selector="main"):
        return self.evaluate(f"document.querySelector({json.dumps(selector)})?.textContent") or ""

    def texts(self, selector):
        every = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{every}.map((element) => element.textContent)")

    def wait_for(self, text, selector="main"):
        def is_there():
            found = any(text in each for each in self.texts(selector))
            assert not self.complaints, self.complaints
            return found

        wait_until(is_there, f"{selector} shows {text}")

    def click(self, selector, text=""):
        """With the mouse, on the first such element that has the text."""
        self.wait_for(text, selector)
        x, y = self.evaluate(f"""{{
            const element = [...document.querySelectorAll({json.dumps(selector)})]
                .find((each) => each.textContent.includes({json.dumps(text)}));
            element.scrollIntoView({{block: "center"}});
            const box = element.getClientRects()[0];
            [box.x + box.width / 2, box.y + box.height / 2];
        }}""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def type(self, selector, text):
        self.click(selector)
        self.evaluate("document.activeElement.select()")
        self.call("Input.insertText", text=text)

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
