"""Drives headless Chromium over its DevTools pipe, which needs no driver and no port."""

import base64
import json
import os
import select
import shutil
import subprocess
import tempfile

PROGRAM = shutil.which(os.environ.get("PMUTAPE_CHROMIUM", "chromium"))
FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--hide-scrollbars",
         "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe"]
PATIENCE_S = 120


class Chromium:
    """One tab. `problems` and `requests` hold what the page has done since it was opened."""

    def __init__(self):
        self.folder = tempfile.mkdtemp(prefix="pmutape-chromium-")
        flags = [*FLAGS, f"--user-data-dir={self.folder}"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")  # It does not start as root otherwise.
        # It reads descriptor 3 and writes descriptor 4.
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", PROGRAM, *flags],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0)
        self.pending, self.serial, self.session, self.events = b"", 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")

    def close(self):
        self.process.stdin.close()  # Which ends it.
        self.process.wait(PATIENCE_S)
        self.process.stdout.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def receive(self):
        while b"\0" not in self.pending:
            ready, _, _ = select.select([self.process.stdout], [], [], PATIENCE_S)
            more = ready and self.process.stdout.read(1 << 20)
            if not more:
                raise AssertionError("Chromium does not answer")
            self.pending += more
        text, self.pending = self.pending.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        self.serial += 1
        request = {"id": self.serial, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (answer := self.receive()).get("id") != self.serial:
            pass
        if "error" in answer:
            raise AssertionError(f"{method}: {answer['error']}")
        return answer["result"]

    def sent(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    @property
    def problems(self):
        return self.sent("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded",
                         "Page.javascriptDialogOpening")

    @property
    def requests(self):
        return [sent["request"]["url"] for sent in self.sent("Network.requestWillBeSent")]

    def open(self, path, width=1360, height=900, scheme="light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia",
                  features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.call("Page.navigate", url=path.as_uri())
        while not self.sent("Page.loadEventFired"):
            self.receive()
        self.settle()

    def evaluate(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        if "exceptionDetails" in answer:
            raise AssertionError(f"{expression}: {answer['result']['description']}")
        return answer["result"].get("value")

    def settle(self):
        self.evaluate("new Promise(f => requestAnimationFrame(() => requestAnimationFrame(f)))")

    def each(self, selector, expression="e.textContent"):
        """The expression's value for each element `e`."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => {expression})")

    def box(self, selector):
        """Scrolls the first such element into view, and says where it is."""
        first = f"document.querySelector({json.dumps(selector)})"
        self.evaluate(f"{first}.scrollIntoView({{block: 'center'}})")
        self.settle()
        return self.evaluate(f"{first}.getBoundingClientRect().toJSON()")

    def mouse(self, action, x, y, clicks=1):
        """The action is Moved, Pressed or Released."""
        button = {} if action == "Moved" else {"button": "left", "clickCount": clicks}
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, **button)
        self.settle()

    def press(self, within, text):
        """Clicks the button that has this text."""
        (at,) = [i for i, said in enumerate(self.each(f"{within} button")) if said == text]
        self.evaluate(f"document.querySelectorAll({json.dumps(within + ' button')})[{at}].click()")
        self.settle()

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
