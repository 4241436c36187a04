"""A test case that opens pages as local files, in the browser that $BROWSER_NAME names."""

import atexit
import functools
import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains
from selenium.webdriver.common.by import By
from selenium.webdriver.firefox.service import Service
from selenium.webdriver.support.ui import WebDriverWait

WIDE = (1440, 900)
PHONE = (390, 844)
# Firefox's driver gives no console. An error before this runs leaves the page busy, which also fails.
WATCH_ERRORS = """window.errors = [];
    for (const kind of ["error", "unhandledrejection"])
        window.addEventListener(kind, (event) => window.errors.push(`${event.message ?? event.reason}`));"""


def chromium():
    options = webdriver.ChromeOptions()
    flags = ["headless", "disable-gpu", "disable-background-networking", "disable-component-update"]
    flags.append("host-resolver-rules=MAP * ~NOTFOUND")
    # Chromium has no sandbox under root, as in a container.
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    return webdriver.Chrome(options=options)


def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
    options.add_argument("-headless")
    options.set_preference("network.dns.disabled", True)
    return webdriver.Firefox(options=options, service=Service(log_path=os.devnull))


BROWSERS = {"chromium": chromium, "firefox": firefox}


def chosen_browser():
    return os.environ.get("BROWSER_NAME", "chromium")


@functools.cache
def browser():
    driver = BROWSERS[chosen_browser()]()
    atexit.register(driver.quit)
    driver.set_window_size(WIDE[0], WIDE[1] + 140)
    return driver


class PageTest(unittest.TestCase):
    def setUp(self):
        self.browser = browser()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def tearDown(self):
        self.assertEqual(self.js("return window.errors ?? []"), [])
        self.assertEqual(self.js("return performance.getEntriesByType('resource')"), [])
        if self.browser.name != "firefox":
            self.assertEqual(self.browser.get_log("browser"), [])

    def save(self, name, profile):
        (self.folder / name).write_text(json.dumps(profile))
        return name

    def hwc(self, *arguments, status=0):
        ran = subprocess.run([os.environ["HWC"], *arguments], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(ran.returncode, status, ran.stderr)
        return ran.stdout

    def open(self, *profiles, **how):
        """Opens the page of one profile, or of several merged."""
        files = [self.save(f"p.{at}.json", profile) for at, profile in enumerate(profiles)]
        self.hwc("report", *files, "-o", "page.html")
        self.visit(self.folder / "page.html", **how)

    def visit(self, page, size=None, scheme=None):
        """A frame gives the page a size and a colour scheme that a headless window cannot have."""
        if not size and not scheme:
            self.browser.get(page.as_uri())
        else:
            width, height = size or WIDE
            style = f"border: 0; width: {width}px; height: {height}px; color-scheme: {scheme or 'light'}"
            frame = self.folder / "frame.html"
            frame.write_text(
                f'<body style="margin: 0"><iframe src="{page.as_uri()}" style="{style}"></iframe>'
            )
            self.browser.get(frame.as_uri())
            self.browser.switch_to.frame(0)
        self.js(WATCH_ERRORS)
        self.settle()

    def js(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def until(self, condition):
        WebDriverWait(self.browser, 60, poll_frequency=0.02).until(lambda _: condition())

    def settle(self):
        self.until(lambda: self.js("return !document.querySelector('[aria-busy=true]')"))

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def each(self, selector, expression):
        """A JavaScript expression of `e`, for each element."""
        return self.js(
            f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})", selector
        )

    def texts(self, selector):
        return self.each(selector, "e.textContent")

    def labels(self, selector):
        return self.each(selector, "e.getAttribute('aria-label')")

    def boxes(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")

    def middles(self, selector, axis="x"):
        size = {"x": "width", "y": "height"}[axis]
        return [box[axis] + box[size] / 2 for box in self.boxes(selector)]

    def facts(self, selector):
        return dict(zip(self.texts(f"{selector} dt"), self.texts(f"{selector} dd")))

    def cells(self, selector):
        return self.each(
            f"{selector} tr", "[...e.cells].filter(c => !c.matches('.gauge')).map(c => c.innerText.trim())"
        )

    def click(self, selector, text=None, nth=0):
        """Clicks the nth element that has this text, or any."""
        places = [at for at, found in enumerate(self.texts(selector)) if text in (None, found)]
        self.browser.find_elements(By.CSS_SELECTOR, selector)[places[nth]].click()
        self.settle()

    def press(self, *keys):
        ActionChains(self.browser, duration=0).send_keys(*keys).perform()
        self.settle()

    def hover(self, selector):
        self.js("arguments[0].scrollIntoView({block: 'center'})", self.find(selector))
        ActionChains(self.browser, duration=0).move_to_element(self.find(selector)).perform()
        return self.find("#tip").text

    def is_visible(self, selector):
        """Whether the middle of the element is on the screen, with nothing over it."""
        script = """const e = document.querySelector(arguments[0]), box = e.getBoundingClientRect();
            return e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2))"""
        return self.js(script, selector)

    def rows(self):
        return self.texts("#table .name")

    def column(self, title):
        head, *rows = self.cells("#table")
        return [row[head.index(title)] for row in rows]
