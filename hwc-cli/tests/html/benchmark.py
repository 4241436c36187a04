"""Usage: benchmark.py HWC...

Prints the size and the opening time of the page that each hwc executable writes for 65,000 scopes.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from browser import BROWSERS, chosen_browser
from profiles import profile, scope

GROUPS, SCOPES, CALLS, TRIALS = 65, 999, 10, 3
DRAWN = """const done = arguments[0];
    const check = () => (document.querySelector("[aria-busy=true]") ? requestAnimationFrame(check) : done());
    requestAnimationFrame(check);"""


def large_profile():
    seeded = random.Random(1)

    def leaf(group, number):
        times = [seeded.randrange(100, 3000) for _ in range(CALLS)]
        flops = {"DECLARED_FLOPS": CALLS * (100 + number)}
        return scope(
            f"app::stage_{group}::scope_{group}_{number}",
            times,
            counts=flops,
            location=f"src/{group}.rs:{number}",
        )

    groups = [
        scope(f"group {group}", 10**8, [leaf(group, n) for n in range(SCOPES)]) for group in range(GROUPS)
    ]
    return profile(scope("main", 10**10, groups), elapsed=10**10)


def cpu_time(pid):
    """Of a process and all beneath it, in seconds."""
    ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[11:15]))
    children = [
        child for tasks in Path(f"/proc/{pid}/task").glob("*/children") for child in tasks.read_text().split()
    ]
    return ticks / os.sysconf("SC_CLK_TCK") + sum(map(cpu_time, children))


def opening_time(page):
    """Wall and CPU time, in a browser of its own so that it does not pay for freeing the last page."""
    with BROWSERS[chosen_browser()]() as browser:
        # A browser's first page also waits for the browser to start.
        browser.get(page.with_name("first.html").as_uri())
        time.sleep(2)
        wall, cpu = time.perf_counter(), cpu_time(browser.service.process.pid)
        browser.get(page.as_uri())
        browser.execute_async_script(DRAWN)
        return time.perf_counter() - wall, cpu_time(browser.service.process.pid) - cpu


with tempfile.TemporaryDirectory() as folder:
    source, page = Path(folder, "profile.json"), Path(folder, "page.html")
    Path(folder, "first.html").write_text("<p>hwc")
    source.write_text(json.dumps(large_profile()))
    for hwc in sys.argv[1:]:
        subprocess.run([hwc, "report", source, "-o", page], check=True)
        wall, cpu = map(min, zip(*[opening_time(page) for _ in range(TRIALS)]))
        print(f"{hwc}: {page.stat().st_size / 1e6:.1f} MB, opens in {wall:.2f} s, or {cpu:.2f} s of CPU")
