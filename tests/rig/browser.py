"""Real Chromium. For the fixture `browser`, a test module lists this in its `pytest_plugins`."""

import base64
import io
import os

import pytest

from tests.helpers import need_program

PAPERS = {"A4": (8.27, 11.69), "Letter": (8.5, 11)}  # inches
_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_OVERFLOWING = """
const edge = document.documentElement.clientWidth + 0.5;
return [...document.querySelectorAll("html, body, body *")].filter(it => {
    const box = it.getBoundingClientRect();
    const spills = it.offsetWidth && it.clientWidth && it.scrollWidth > it.clientWidth + 1;
    return spills || box.width && (box.left < -0.5 || box.right > edge);
}).map(it => it.outerHTML.slice(0, 80));
"""
_BROKEN_NUMBERS = r"""
const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
while (texts.nextNode()) {
    for (const number of texts.currentNode.data.matchAll(/\d([\d:.,\/]*\d)?%?/g)) {
        const range = new Range();
        range.setStart(texts.currentNode, number.index);
        range.setEnd(texts.currentNode, number.index + number[0].length);
        if (new Set([...range.getClientRects()].map(it => it.top)).size > 1) broken.push(number[0]);
    }
}
return broken;
"""


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def open(self, page, width=320, dark=False):
        """A file's path, or a URL on 127.0.0.1. Only a device, not a window, can be so narrow."""
        metrics = {"width": width, "height": 640, "deviceScaleFactor": 2, "mobile": False}
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.driver.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": [scheme]})
        self.driver.get(page if isinstance(page, str) else page.as_uri())
        return self

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def texts(self, selector):
        """What a reader sees in each element that matches, with its spacing made plain."""
        script = "return [...document.querySelectorAll(arguments[0])]"
        script += ".map(it => it.innerText ?? it.textContent)"
        return [" ".join(text.split()) for text in self.run(script, selector)]

    def text(self, selector="body"):
        return " ".join(self.texts(selector))

    def overflowing(self):
        """The elements that pass the screen's edge, or are too narrow for what they hold."""
        return self.run(_OVERFLOWING)

    def broken_numbers(self):
        """Those that begin on one line and end on the next."""
        return self.run(_BROKEN_NUMBERS)

    def screenshot(self):
        """The whole page, as a PNG."""
        size = self.driver.execute_cdp_cmd("Page.getLayoutMetrics", {})["cssContentSize"]
        options = {"captureBeyondViewport": True, "clip": size | {"scale": 1}}
        return self._bytes("Page.captureScreenshot", options)

    def pdf(self, paper="A4"):
        """Without backgrounds, as a browser prints unless it is told otherwise."""
        width, height = PAPERS[paper]
        options = {"paperWidth": width, "paperHeight": height, "printBackground": False}
        return self._bytes("Page.printToPDF", options)

    def printed(self, paper="A4"):
        """The text of each sheet."""
        from pypdf import PdfReader

        return [sheet.extract_text() for sheet in PdfReader(io.BytesIO(self.pdf(paper))).pages]

    def _bytes(self, command, options):
        return base64.b64decode(self.driver.execute_cdp_cmd(command, options)["data"])


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = need_program("chromium")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    for flag in [*_FLAGS, *as_root, f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"]:
        options.add_argument(flag)
    no_bus = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SYSTEM", "SESSION")}
    # Given both paths, selenium never starts its manager, which downloads and sends statistics.
    service = webdriver.ChromeService(need_program("chromedriver"), env=os.environ | no_bus)
    with webdriver.Chrome(options, service) as driver:
        yield Browser(driver)
