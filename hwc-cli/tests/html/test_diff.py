"""The page of `hwc diff`."""

from browser import PHONE, PageTest
from profiles import INSTRUCTIONS, profile, scope

NAME = "<img src=x>"


class Diff(PageTest):
    def compare(self, *options, status=0, size=None):
        def side(main, *children):
            scopes = [scope(name, time, counts={INSTRUCTIONS: 10 * time}) for name, time in children]
            return profile(scope("main", main, scopes, counts={INSTRUCTIONS: 10_000}))

        self.save("a.json", side(1000, ("fft", 200), ("io", 400), ("old", 50)))
        self.save("b.json", side(1000, ("fft", 500), ("io", 200), (NAME, 10)))
        self.hwc("diff", "a.json", "b.json", *options, "-o", "d.html", status=status)
        self.visit(self.folder / "d.html", size=size)

    def test_the_largest_changes_come_first(self):
        self.compare()
        self.assertEqual(
            self.cells("section:first-child > details")[1:],
            [
                ["fft", "200 ns", "500 ns", "+150%"],
                ["io", "400 ns", "200 ns", "-50.0%"],
                ["old", "50 ns", "", "removed"],
                [NAME, "", "10 ns", "added"],
                ["main", "1.00 µs", "1.00 µs", "0%"],
            ],
        )
        self.assertEqual((self.texts(".worse .text")[0], self.texts(".better .text")[0]), ("fft", "io"))
        before, after = self.boxes(".pair i")[:2]
        self.assertAlmostEqual(after["width"] / before["width"], 2.5, delta=0.05)
        self.assertEqual(self.texts("img"), [])

    def test_a_failed_gate_is_on_the_first_screen_and_keeps_its_exit_status(self):
        self.compare("--fail-over", "PAPI_TOT_INS=2%", status=1, size=PHONE)
        self.assertRegex(self.texts("#findings p")[0], r"^FAIL .*fft \(\+150%\)")
        self.assertTrue(self.is_visible("#findings b"))
        self.assertEqual(self.texts("details[open] h2"), ["Instructions"])
        self.assertTrue(self.js("return document.documentElement.scrollWidth <= innerWidth"))
