"""The chosen row's details, the ranks and the roofline."""

import profiles
from browser import PageTest
from profiles import MS, US, profile, scope


class Details(PageTest):
    def test_a_call_path_has_its_own_distribution_and_a_name_all_its_locations(self):
        self.open(profiles.sizes())
        self.click("#table .name", "FFT", nth=1)
        self.assertEqual(self.texts(".histogram h3"), ["Time per call · always 2.00 µs"])
        self.click("#table .name", "FFT")
        self.assertEqual(self.facts(".histogram")["p50"], "1.80 ms")
        self.assertIn("In n = 262144", self.find(".about").text)
        self.assertEqual(self.texts(".location"), ["src/fft.rs:21", "src/inverse.rs:8"])
        self.click(".about button", "All 2 call paths")
        self.assertEqual(self.facts(".histogram")["p50"], "2.00 µs")

    def test_a_histogram_has_ticks_ranges_and_its_tail(self):
        self.open(profile(scope("f", [US] * 300 + [10 * US] * 680 + [100 * US] * 19 + [10 * MS])))
        ticks = dict(zip(self.texts(".histogram .tick.x"), self.middles(".histogram .tick.x")))
        self.assertEqual(list(ticks), ["1 µs", "10 µs", "100 µs", "1 ms", "10 ms"])
        self.assertEqual(self.texts(".histogram .tick.y"), ["0", "200", "400", "600"])
        for name, tick in [("p50", "10 µs"), ("p99", "100 µs")]:
            self.assertAlmostEqual(self.middles(f'.percentile[data-name="{name}"]')[0], ticks[tick], delta=2)
        self.assertEqual(self.hover(".histogram .bar:last-of-type"), "1 call from 7.94 ms to 10.0 ms")
        self.assertGreater(self.boxes(".histogram .value")[-1]["height"], 2)

    def test_a_slowdown_shows_where_it_began(self):
        self.open(profiles.slowing())
        for selector in [".histogram + .series .value", ".strip i"]:
            heights = [box["height"] for box in self.boxes(selector)]
            self.assertEqual([height > max(heights) / 2 for height in heights].index(True), len(heights) / 2)
        self.assertEqual(self.labels(".series .bar")[32], "From 33.6 ms to 34.6 ms: 2 calls, of 400 µs each")

    def test_the_slow_thread_is_named(self):
        self.open(profiles.workers())
        self.assertEqual([self.column(title)[0] for title in ["Imbalance", "Parallelism"]], ["1.73", "1.59"])
        self.assertEqual(
            self.cells("#overviews")[1], ["row", "3", "30.0 ms", "55.0 ms", "95.0 ms", "worker-1"]
        )
        self.click("#table .name", "row")
        self.assertEqual(
            self.cells("#detail")[1:3], [["worker-1", "10", "95.0 ms"], ["worker-0", "10", "40.0 ms"]]
        )

    def test_latency_stands_beside_busy_time(self):
        self.open(profiles.service())
        self.assertEqual(
            [self.column(title)[0] for title in ["p50", "Latency p50", "Latency p99"]],
            ["200 µs", "21.0 ms", "64.0 ms"],
        )
        self.assertEqual(self.texts("#metrics button"), ["Time"])
        self.assertEqual(self.labels(".histogram svg"), ["Calls by Latency", "Calls by Time"])
        self.assertEqual(self.cells("#overviews")[1][-3:], ["300", "700 µs", "4"])

    def test_source_lines_are_beside_their_scope(self):
        self.open(profiles.simulated())
        lines = [[" ".join(cell.split()) for cell in line] for line in self.cells("#detail")]
        self.assertEqual(
            lines,
            [
                ["Line", "Share", "Instr.", "Flops", "Vector"],
                ["kernel.rs:42 app::kernel", "75%", "45,000", "30,000", "40%"],
                ["memcpy", "25%", "15,000", "", ""],
            ],
        )


class Ranks(PageTest):
    def test_a_missing_rank_leaves_a_gap_among_numbered_bars(self):
        self.open(*[profiles.rank(number, 64) for number in range(64) if number != 17])
        labels, heights = self.labels("#ranks .bar"), [box["height"] for box in self.boxes("#ranks .value")]
        self.assertEqual((len(labels), labels[17:19]), (64, ["rank 17 is missing", "rank 18: 118 ms"]))
        self.assertEqual([at for at, height in enumerate(heights) if height == 0], [17])
        ticks = dict(zip(self.texts("#ranks .tick.x"), self.middles("#ranks .tick.x")))
        self.assertAlmostEqual(self.middles("#ranks .column")[40], ticks["40"], delta=2)
        self.assertEqual(self.labels("#ranks .slowest"), ["rank 63: 163 ms"])


class Roofline(PageTest):
    def test_dots_lie_where_the_log_axes_say(self):
        self.open(profiles.roofline())
        self.assertEqual(self.texts(".point text"), ["triad (DRAM)", "dgemm (compute)"])
        self.assertEqual(
            self.texts(".roof-label"),
            [
                "f32 vector: 100 GFLOP/s",
                "f64 vector: 50.0 GFLOP/s",
                "scalar: 12.0 GFLOP/s",
                "L1: 200 GB/s",
                "L2: 100 GB/s",
                "L3: 50.0 GB/s",
                "DRAM: 10.0 GB/s",
            ],
        )
        across, up = (
            dict(zip(self.texts(f"#roofline .tick.{axis}"), self.middles(f"#roofline .tick.{axis}", axis)))
            for axis in "xy"
        )
        (triad_x, dgemm_x), (triad_y, dgemm_y) = (self.middles(".point circle", axis) for axis in "xy")
        for found, expected in [
            (triad_x, across["0.1"]),
            (dgemm_x, across["10"]),
            (across["1"], (triad_x + dgemm_x) / 2),
            (triad_y, up["1"]),
            (dgemm_y, self.middles(".roof.compute", "y")[1]),
        ]:
            self.assertAlmostEqual(found, expected, delta=2)
        dram = self.boxes(".roof")[-1]
        self.assertAlmostEqual(
            (triad_x - dram["left"]) / dram["width"], (dram["bottom"] - triad_y) / dram["height"], delta=0.01
        )

    def test_verdicts_and_the_roofs_of_all_threads(self):
        self.open(profiles.roofline())
        self.assertIn("no flops, 100% of L2", self.texts("#verdicts td .hint"))
        self.click(".point circle", nth=1)
        self.assertEqual(self.texts("#detail h2, .verdict"), ["dgemm", "compute-bound, 100% of peak"])
        self.click("#roofs button", "All 4 threads")
        self.assertEqual(
            (self.texts(".point text"), self.texts(".roof-label")[-1]),
            (["parallel (DRAM)"], "DRAM: 40.0 GB/s"),
        )
