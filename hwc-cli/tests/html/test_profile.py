"""The table, the flame graph and the page around them, used as a reader would."""

import json
import re
from pathlib import Path

from selenium.webdriver import Keys
from selenium.webdriver.support.ui import Select

import profiles
from browser import PHONE, PageTest
from profiles import five, profile, scope

FIXTURES = Path(__file__).parents[3] / "hwc-runtime/tests/profile/fixtures"
HOSTILE = [
    "</script><script>window.ran = 1</script>",
    "<!--<script>",
    '"><img src=x onerror="window.ran = 1">',
    "${window.ran = 1} {data} &amp; \\u003c",
    "__proto__",
    "計算 🚀 a=b&c#d",
]


class Table(PageTest):
    def test_shares_of_the_run_and_the_time_outside_scopes(self):
        self.open(profiles.sizes())
        self.assertEqual(
            self.facts("#figures"), {"Ran for": "100 ms", "In scopes": "60%", "Outside scopes": "40%"}
        )
        self.assertEqual(self.column("% of run"), ["50%", "36%", "10%", "2%", "40%"])
        self.assertEqual(self.cells("#table tfoot")[0][:4], ["Outside scopes", "", "40.0 ms", "40%"])
        self.click("#views button", "Flat")
        self.assertEqual(dict(zip(self.rows(), self.column("% of run")))["FFT"], "38%")

    def test_numbers_read_as_in_the_text_table(self):
        times = [1, 999, 1000, 9994, 9996, 99_949, 99_951, 999_499, 999_501, 1_234_567_890, 4 * 10**12]
        self.open(profile(*[scope(f"s{time}", time, counts={"PAGE_FAULTS": time}) for time in times]))
        text = self.hwc("report", "p.0.json")
        for name, time, count in zip(
            self.rows(), self.column("Time"), self.texts("#table tbody td:last-child"), strict=True
        ):
            self.assertRegex(text, rf"(?m)^{name} .* {re.escape(time)}(\s|$)")
            self.assertRegex(text, rf"(?m)^{name} .* {re.escape(count)}(\s|$)")

    def test_the_share_of_an_estimate_is_marked_as_one(self):
        self.open(profile(scope("f", 500, status="sampled"), elapsed=1000))
        self.assertEqual((self.column("% of run")[0], self.facts("#figures")["In scopes"]), ("50%~", "50%~"))

    def test_sorting_keeps_the_tree_and_goes_by_number(self):
        self.open(five())
        self.assertEqual(self.rows(), ["main", "solve", "fft", "halo", "io"])
        self.click("th button", "Calls")
        self.assertEqual(self.rows(), ["main", "io", "solve", "halo", "fft"])
        self.click("#views button", "Flat")
        self.assertEqual(self.rows(), ["halo", "fft", "io", "solve", "main"])
        self.click("th button", "Scope")
        self.assertEqual(self.rows(), ["fft", "halo", "io", "main", "solve"])
        self.press(Keys.ENTER)
        self.assertEqual(self.texts('th[aria-sort="descending"]'), ["Scope"])

    def test_a_sort_survives_choosing_its_metric(self):
        self.open(five())
        self.click("#views button", "Flat")
        by_instructions = ["main", "io", "solve", "fft", "halo"]
        for selector in ["th button", "#metrics button"]:
            self.click(selector, "Instructions")
            self.assertEqual((self.rows(), self.texts("th[aria-sort]")), (by_instructions, ["Instructions"]))
        self.click("#metrics button", "Time")
        self.assertEqual(self.rows(), ["main", "solve", "fft", "io", "halo"])

    def test_a_scope_that_is_too_short_to_time_is_no_hot_spot(self):
        self.open(profile(scope("tiny", 900, overhead=5000), scope("real", 500)))
        self.assertEqual(self.texts("#detail h2"), ["real"])
        self.click("th button", "Self")
        self.assertEqual(self.rows(), ["real", "tiny"])

    def test_arrows_agree_with_the_children_under_a_filter(self):
        def shown():
            return self.rows(), self.texts("#table button.fold")

        self.open(five())
        self.click("button.fold", nth=1)
        self.assertEqual(shown(), (["main", "solve", "io"], ["▼", "▶"]))
        self.find("#filter").send_keys("HAL")
        self.assertEqual(shown(), (["main", "solve", "halo"], ["▼", "▼"]))
        self.click("button.fold", nth=1)
        self.assertEqual(shown(), (["main", "solve"], ["▼", "▶"]))
        self.find("#filter").send_keys(Keys.BACKSPACE * 3, "solve")
        self.assertEqual(shown(), (["main", "solve"], ["▼", "▶"]))
        self.click("button.fold", nth=1)
        self.assertEqual(shown(), (["main", "solve", "fft", "halo"], ["▼", "▼"]))

    def test_a_match_in_a_hidden_part_of_the_name_is_shown(self):
        self.open(profile(scope("app::parser::run", 2), scope("app::lexer::next", 1)))
        self.find("#filter").send_keys("pars")
        self.assertEqual(
            (self.rows(), self.texts(".match"), self.texts("mark")), (["run"], ["app::parser::run"], ["pars"])
        )

    def test_a_long_name_is_shortened_and_not_lost(self):
        name = "assemble the stiffness matrix of the coarsest grid"
        for size in [None, PHONE]:
            self.open(profile(scope("main", 9, [scope(name, 5)])), size=size)
            cell, label = self.boxes("#table tbody td:first-child")[1], self.boxes("#table .name")[1]
            self.assertGreater(label["width"], 100)
            self.assertLessEqual(label["right"], cell["right"])
            self.assertEqual(self.each("#table .name", "e.scrollWidth > e.clientWidth"), [False, True])
            self.assertEqual(self.texts("#detail h2"), [name])

    def test_times_summed_over_threads_are_marked(self):
        self.open(profiles.workers())
        self.assertEqual(self.texts("#table .scope"), ["▼multiply", "row×3"])
        self.assertEqual(self.texts("#flame .threads"), ["×3"])
        self.assertIn("its time is their sum", self.find("#legend").text)

    def test_a_simulated_profile_shows_a_few_metrics_in_words(self):
        self.open(profiles.simulated())
        self.assertEqual(
            self.texts("#metrics button"), ["Instructions", "FP ops", "L1 data misses", "L3 misses"]
        )
        self.assertNotIn("PAPI_", " ".join(self.texts("#table th, #metrics option, #detail dt")))
        self.assertEqual(
            self.each("#scopes .scroll, #detail", "e.scrollWidth <= e.clientWidth"), [True, True]
        )
        Select(self.find("#metrics select")).select_by_value("PAPI_LD_INS")
        self.assertEqual(self.texts("th[aria-sort]"), self.texts("#metrics option:checked"))
        self.assertEqual(self.column(self.texts("th[aria-sort]")[0]), ["11,428°", "8,571°"])

    def test_five_thousand_categories(self):
        self.open(profiles.many(4999))
        self.assertLess((self.folder / "page.html").stat().st_size, 5000 * 100)
        self.assertEqual(self.texts(".frame.rest"), ["4,999 smaller scopes"])
        self.assertEqual((len(self.rows()), self.rows()[1]), (200, "s4998"))
        self.click("#more button", "Show more")
        self.assertEqual(len(self.rows()), 1000)
        self.find("#filter").send_keys("s1234")
        self.click("#table .name", "s1234")
        self.assertEqual((self.rows(), self.facts("#detail")["Time"]), (["main", "s1234"], "11.2 µs"))


class FlameGraph(PageTest):
    def assert_widths(self, **shares):
        widths = {name: box["width"] for name, box in zip(self.labels(".frame"), self.boxes(".frame"))}
        for name, share in shares.items():
            self.assertAlmostEqual(widths[name] / widths["All scopes"], share, delta=0.005, msg=name)

    def test_zooming_and_switching_the_metric(self):
        self.open(five())
        self.assert_widths(main=1, solve=0.6, fft=0.3, io=0.2)
        self.click('.frame[aria-label="solve"]')
        self.assert_widths(solve=1, fft=0.5, halo=0.25)
        self.assertEqual((len(self.texts(".frame")), self.texts("#detail h2")), (5, ["solve"]))
        self.click(".frame.all")
        self.click("#metrics button", "Instructions")
        self.assert_widths(io=0.8, solve=0.1, fft=0.05)

    def test_the_keyboard_keeps_its_place_and_escape_zooms_out(self):
        self.open(five())
        self.find('.frame[aria-label="io"]').send_keys(Keys.ENTER)
        self.settle()
        self.assert_widths(io=1)
        self.assertEqual(self.labels(":focus"), ["io"])
        self.press(Keys.ESCAPE)
        self.assert_widths(io=0.2)
        self.assertEqual(self.labels(":focus"), ["io"])

    def test_workers_that_outlast_their_parent_stay_inside_it(self):
        self.open(profile(scope("main", 100, [scope("a", 300), scope("b", 100)])))
        self.assert_widths(main=1, a=0.75, b=0.25)
        self.assertRegex(self.hover('.frame[aria-label="main"]'), r"(?s)100 ns.*add up to more")


class Page(PageTest):
    def view(self):
        self.settle()
        return (
            self.labels(".frame"),
            self.rows(),
            self.each("#filter", "e.value"),
            self.texts("#detail h2, [aria-sort]"),
        )

    def test_the_address_holds_the_view_and_back_undoes_a_step(self):
        self.open(five())
        views = [self.view()]
        for step in [
            lambda: self.click('.frame[aria-label="solve"]'),
            lambda: self.find("#filter").send_keys("hal"),
            lambda: self.click("th button", "Calls"),
            lambda: self.click("button.fold"),
        ]:
            step()
            self.assertNotIn(self.view(), views)
            views.append(self.view())
        address = self.browser.current_url
        self.browser.refresh()
        self.assertEqual(self.view(), views[-1])
        for earlier in reversed(views[:-1]):
            self.browser.back()
            self.until(lambda: self.view() == earlier)
        self.browser.get("about:blank")
        self.browser.get(address)
        self.assertEqual(self.view(), views[-1])

    def test_an_address_that_fits_nothing_gives_the_default_view(self):
        self.open(five())
        default, address = self.view(), self.browser.current_url
        self.browser.get("about:blank")
        self.browser.get(address + "#metric=x&zoom=main&zoom=y&path=%&sort=z&rows=-1&toggle=99")
        self.assertEqual(self.view(), default)

    def test_notes_are_on_the_first_screen(self):
        for size in [None, PHONE]:
            self.open({**profiles.many(300), "notes": ["Rank 3 is missing."]}, size=size)
            self.assertEqual(self.texts("#notes p"), ["Rank 3 is missing."])
            self.assertTrue(self.is_visible("#notes p"))

    def test_names_and_headings_stay_readable_when_scrolled(self):
        counts = {f"EVENT_NUMBER_{n}": 1000 + n for n in range(12)}
        rows = [scope(f"s{n}", [100 + n, 900], counts=counts) for n in range(60)]
        for size in [None, PHONE]:
            self.open(profile(*rows, elapsed=10**5), size=size)
            self.assertTrue(self.js("return document.documentElement.scrollWidth <= innerWidth"))
            self.js("document.querySelector('#scopes .scroll').scrollIntoView()")
            for left in [150, 250, 350, 5000]:
                self.js("document.querySelector('#scopes .scroll').scrollTo(arguments[0], 300)", left)
                self.assertGreater(self.each("#scopes .scroll", "e.scrollLeft")[0], 100)
                self.assertTrue(self.is_visible("#table th:first-child button"))
                self.assertTrue(self.is_visible("#table tr:nth-child(20) .name"))
        table, detail, chart = (self.boxes(part)[0] for part in ["#scopes", "#detail", "#detail svg"])
        self.assertGreater(detail["top"], table["bottom"])
        self.assertTrue(0 < chart["left"] < chart["right"] < PHONE[0])

    def test_the_details_of_a_row_far_down_come_into_view(self):
        for size in [None, PHONE]:
            self.open(profiles.many(150), size=size)
            self.click("#table .name", "s3")
            self.assertEqual(self.texts("#detail h2"), ["s3"])
            self.assertTrue(self.is_visible("#detail h2"))
        self.click("#detail .back")
        self.assertTrue(self.is_visible("#table .chosen .name"))

    def test_hostile_names_stay_text(self):
        children = [scope(name, 100 - n, location=name) for n, name in enumerate([*HOSTILE, "\x1b[2J\u202e"])]
        self.open(profile(scope("main", 1000, children), run={"program": HOSTILE[0]}, notes=HOSTILE[:1]))
        self.assertEqual(self.rows(), ["main", *HOSTILE, r"\u{1b}[2J\u{202e}"])
        for name in HOSTILE:
            self.click("#table .name", name)
            self.assertEqual(self.texts("#detail h2, .location"), [name] * 2)
        self.assertEqual(self.texts("#title, #notes p"), [HOSTILE[0]] * 2)
        self.assertEqual((self.js("return window.ran"), self.texts("img")), (None, []))
        self.browser.refresh()
        self.assertEqual(self.view()[3][-1], HOSTILE[-1])

    def test_a_job_saved_by_the_first_release(self):
        job = json.loads((FIXTURES / "format-1-merged.json").read_text())
        self.open(job)
        self.click("#table .name", "FFT")
        bars = self.labels("#detail .facts + .histogram .bar")
        self.assertEqual(sum(int(bar.split()[0]) for bar in bars), 40)
        self.assertIn("rank 1 is slowest", self.find("#detail").text)
        self.assertIn("Job MFLOP/s", self.texts("#overviews th"))
        self.assertIn("worker", self.texts("#overviews td"))
        self.assertLessEqual({"*", "~", "+"}, set(self.texts("#legend .mark")))
        self.assertIn(job["system"]["cpu_name"], self.texts("#machine dd"))

    def test_light_and_dark(self):
        def is_light():
            return int(self.each("body", "getComputedStyle(e).backgroundColor")[0][4:].split(",")[0]) > 128

        for scheme in ["dark", "light"]:
            self.open(five(), scheme=scheme)
            self.assertEqual(is_light(), scheme == "light")
        self.click("#theme")
        self.assertFalse(is_light())

    def test_an_empty_profile_says_so(self):
        self.open(profile())
        self.assertEqual(self.find("#more").text, "No scope was recorded.")
