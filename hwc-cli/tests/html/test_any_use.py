"""Whatever is clicked, and whatever a valid profile holds, the page stays whole."""

import json
import random

import profiles
from browser import PageTest
from profiles import profile, scope
from test_profile import FIXTURES

# Clicks the buttons at these shares of all buttons, and returns the first broken number drawn.
CLICK = """const [shares, done] = arguments;
    (async () => {
        let drawn = "";
        for (const share of shares) {
            const buttons = document.querySelectorAll("main button");
            buttons[Math.floor(share * buttons.length)].click();
            while (document.querySelector("[aria-busy=true]")) await new Promise((go) => setTimeout(go));
            drawn += document.querySelector("header").innerHTML + document.querySelector("main").innerHTML;
        }
        done(drawn.match(/(NaN|undefined|Infinity|\\bnull\\b|\\[object).{0,80}/)?.[0]);
    })();"""


def deep():
    node = scope("leaf", [0, 0, 5])
    for depth in range(199):
        node = scope(f"level {depth}", 10 + depth, [node])
    return profile(node)


def extreme():
    """Numbers at the ends of their range, and parts of a profile that say nothing."""
    most = 2**64 - 1
    nothing = {
        "series": {"step": 1, "calls": [1, 0, 1], "time": [0, 0, 0]},
        "lines": [{}],
        "polls": 1,
        "by_thread": [{"name": "a"}, {"name": "b"}],
        "roofline": {"bound": "L1", "share": 0, "mflops": 1, "intensity": 1e-30},
    }
    rows = [
        scope("zero", 0, **nothing),
        scope("wide", [0, most // 2]),
        scope("narrow", [10**15, 10**15 + 1]),
        scope("bare", None),
    ]
    processes = [
        {"id": {"rank": rank, "pid": 1}, "host": "", "elapsed": 0, "time": 0} for rank in [0, 2**32 - 1]
    ]
    return profile(*rows, elapsed=most, processes=processes, machine=profiles.roofline()["machine"])


def bare():
    """No times and no tree."""
    return {**profile(scope("a", None), scope("b", None)), "tree": []}


class AnyUse(PageTest):
    def test_random_clicks_draw_no_broken_number(self):
        seeded = random.Random(18)
        released = json.loads((FIXTURES / "format-1.json").read_text())
        for at, data in enumerate(
            [released, profiles.simulated(), profiles.roofline(), deep(), extreme(), bare()]
        ):
            with self.subTest(at):
                self.open(data)
                self.assertIsNone(
                    self.browser.execute_async_script(CLICK, [seeded.random() for _ in range(12)])
                )
                self.assertEqual(self.js("return window.errors"), [])
