"""Uses the page of `hwc report --format html` as a reader would. Run by .ci/suites/html."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

FIXTURES = Path(__file__).parents[3] / "hwc-runtime/tests/profile/fixtures"
HOSTILE = [
    "</script><script>window.ran = 1</script>",
    "<!--<script>",
    '"><img src=x onerror="window.ran = 1">',
    "${window.ran = 1} {data} &amp; \\u003c",
    "__proto__",
    "計算 🚀",
]


def scope(name, time, faults=0, calls=1, children=()):
    def metric(key, total):
        nested = sum(child["metrics"][key]["total"] for child in children)
        return {"status": "measured", "total": total, "self": max(0, total - nested)}

    metrics = {"WALL_TIME": metric("WALL_TIME", time), "PAGE_FAULTS": metric("PAGE_FAULTS", faults)}
    return {"name": name, "calls": calls, "open": 0, "metrics": metrics, "children": list(children)}


def profile(root, text="CPU"):
    def flat(node):
        yield {key: value for key, value in node.items() if key != "children"}
        for child in node["children"]:
            yield from flat(child)

    system = {"cpu_name": text, "page_size": 4096, "total_memory": 2 << 30, "free_memory": 1 << 30}
    return {"format": 1, "system": system, "run": {"program": text}, "notes": [text],
            "categories": list(flat(root)), "tree": [root]}


def five():
    solve = scope("solve", 600, 10, 2, [scope("fft", 300, 5, 30), scope("halo", 150, 1, 100)])
    return profile(scope("main", 1000, 100, 1, [scope("io", 200, 80, 9), solve]))


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        options = webdriver.ChromeOptions()
        # Chromium has no sandbox under root, as in a container.
        for flag in ["headless", "no-sandbox", "disable-background-networking", "window-size=1400,1200"]:
            options.add_argument(f"--{flag}")
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        cls.browser = webdriver.Chrome(options=options)
        cls.addClassCleanup(cls.browser.quit)

    def open(self, data):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (folder / "p.json").write_text(json.dumps(data))
        command = [os.environ["HWC"], "report", folder / "p.json", "--format", "html"]
        (folder / "p.html").write_bytes(subprocess.check_output(command))
        self.browser.get((folder / "p.html").as_uri())

    def tearDown(self):
        self.assertEqual(self.browser.get_log("browser"), [])
        self.assertEqual(self.run_js("return performance.getEntriesByType('resource')"), [])

    def run_js(self, script, *arguments):
        return self.browser.execute_script(script, *arguments)

    def find(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        return self.run_js("return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector)

    def click(self, selector, text):
        self.browser.find_elements(By.CSS_SELECTOR, selector)[self.texts(selector).index(text)].click()

    def rows(self):
        return self.texts("#table .name")

    def frame(self, name):
        return self.find(f'.frame[aria-label="{name}"]')

    def assert_widths(self, **shares):
        for name, share in shares.items():
            width = self.frame(name).rect["width"] / self.frame("All scopes").rect["width"]
            self.assertAlmostEqual(width, share, delta=0.005, msg=name)

    def test_sorting_keeps_the_tree_and_goes_by_number(self):
        self.open(five())
        self.assertEqual(self.rows(), ["main", "solve", "fft", "halo", "io"])
        self.click("th button", "Calls")
        self.assertEqual(self.rows(), ["main", "io", "solve", "halo", "fft"])
        self.click("#views button", "Flat")
        self.assertEqual(self.rows(), ["halo", "fft", "io", "solve", "main"])
        self.click("th button", "Calls")
        self.assertEqual(self.rows(), ["main", "solve", "io", "fft", "halo"])
        self.click("th button", "Scope")
        self.assertEqual(self.rows(), ["fft", "halo", "io", "main", "solve"])

    def test_the_keyboard_keeps_its_place(self):
        self.open(five())
        self.click("th button", "Calls")
        ActionChains(self.browser).send_keys(Keys.ENTER).perform()
        self.assertEqual(self.texts('th[aria-sort="ascending"]'), ["Calls"])

    def test_folding_and_filtering(self):
        self.open(five())
        self.find("#table tr:nth-child(2) .fold").click()
        self.assertEqual(self.rows(), ["main", "solve", "io"])
        self.find("#filter").send_keys("HAL")
        self.assertEqual(self.rows(), ["main", "solve", "halo"])

    def test_zooming_in_and_out(self):
        self.open(five())
        self.assert_widths(main=1, solve=0.6, fft=0.3, io=0.2)
        self.frame("solve").click()
        self.assert_widths(solve=1, fft=0.5, halo=0.25)
        self.assertEqual((len(self.texts(".frame")), self.texts("#detail h2")), (5, ["solve"]))
        self.frame("All scopes").click()
        self.assert_widths(solve=0.6, io=0.2)

    def test_switching_the_metric_changes_graph_and_table(self):
        self.open(five())
        self.click("#metrics button", "PAGE_FAULTS")
        self.assert_widths(io=0.8, solve=0.1, fft=0.05)
        self.assertEqual(self.rows(), ["main", "io", "solve", "fft", "halo"])
        self.assertEqual(self.texts("#table tr:first-child td")[2:], ["1", "100", "10", "1.00 µs"])

    def test_workers_that_outlast_their_parent_stay_inside_it(self):
        self.open(profile(scope("main", 100, children=[scope("a", 300), scope("b", 100)])))
        self.assert_widths(main=1, a=0.75, b=0.25)
        ActionChains(self.browser).move_to_element(self.frame("main")).perform()
        self.assertRegex(self.find("#tip").text, r"(?s)100 ns.*add up to more")

    def test_hostile_names_stay_text(self):
        children = [scope(name, 100 - n) for n, name in enumerate([*HOSTILE, "\x1b[2J\u202e"])]
        self.open(profile(scope("main", 1000, children=children), text=HOSTILE[0]))
        self.assertEqual(self.rows(), ["main", *HOSTILE, r"\u{1b}[2J\u{202e}"])
        for name in HOSTILE:
            self.click("#table .name", name)
            self.assertEqual(self.texts("#detail h2"), [name])
        self.assertEqual(self.texts("#program, #notes p"), [HOSTILE[0]] * 2)
        self.assertEqual((self.run_js("return window.ran"), self.texts("img")), (None, []))

    def test_a_real_job_shows_histograms_spreads_and_statuses(self):
        job = json.loads((FIXTURES / "format-1-merged.json").read_text())
        self.open(job)
        self.click("#table .name", "FFT")
        bars = self.browser.find_elements(By.CSS_SELECTOR, "#detail .about + .histogram i")
        self.assertEqual(sum(int(bar.get_attribute("title").split()[0]) for bar in bars), 40)
        self.assertIn("rank 1 is slowest", self.find("#detail").text)
        self.assertEqual(len(self.texts("#ranks .columns i")), 2)
        self.assertIn("Job MFLOP/s", self.texts("#ranks th"))
        self.assertIn("worker", self.texts("#threads td"))
        self.assertLessEqual({"*", "~", "+"}, set(self.texts("#legend .mark")))
        self.assertIn(job["system"]["cpu_name"], self.texts("#machine dd"))

    def test_five_thousand_categories(self):
        self.open(profile(scope("main", 10**8, children=[scope(f"s{n}", 10**4 + n) for n in range(4999)])))
        self.assertEqual(self.texts(".frame.rest"), ["4,999 smaller scopes"])
        self.assertEqual((len(self.rows()), self.rows()[1]), (200, "s4998"))
        self.click("#more button", "Show more")
        self.assertEqual(len(self.rows()), 1000)
        self.find("#filter").send_keys("s1234")
        self.assertEqual(self.rows(), ["main", "s1234"])

    def test_light_and_dark(self):
        def brightness():
            colour = self.run_js("return getComputedStyle(document.body).backgroundColor")
            return int(colour.removeprefix("rgb(").split(",")[0])

        self.open(five())
        for scheme in ["dark", "light"]:
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            self.assertEqual(brightness() > 128, scheme == "light")
        self.find("#theme").click()
        self.assertLess(brightness(), 128)

    def test_an_empty_profile_says_so(self):
        self.open({**profile(scope("main", 1)), "categories": [], "tree": []})
        self.assertEqual(self.find("#more").text, "No scope was recorded.")


if __name__ == "__main__":
    result = unittest.main(exit=False).result
    failed = len(result.failures) + len(result.errors)
    print(f"html: {max(0, result.testsRun - failed)} passed, {failed} failed")
    sys.exit(failed > 0 or result.testsRun == 0)
