"""Profiles of known numbers, as JSON."""

import struct
from collections import Counter

US, MS = 1000, 1000_000
TIME, INSTRUCTIONS = "WALL_TIME", "PAPI_TOT_INS"


def distribution(values):
    """A metric's keys for these single calls. See docs/profile-format.md."""
    indices = Counter(
        (struct.unpack("<Q", struct.pack("<d", value))[0] + (1 << 44)) >> 45 for value in values
    )
    histogram, last = [], 0
    for index in sorted(indices):
        histogram += [index - last, indices[index]]
        last = index
    return {"min": min(values), "max": max(values), "histogram": histogram}


def scope(name, time, children=(), calls=1, counts=None, status="measured", **keys):
    """`time` is a total, a list of single calls, or None. `counts` are the other metrics' totals."""
    each = time if isinstance(time, list) else None
    totals = {TIME: sum(each) if each else time, **(counts or {})}
    metrics = {}
    for key, total in totals.items():
        if total is not None:
            nested = sum(child["metrics"].get(key, {}).get("total", 0) for child in children)
            how = "declared" if key.startswith("DECLARED") else status
            metrics[key] = {"status": how, "total": total, "self": max(0, total - nested)}
    if each:
        metrics[TIME].update(distribution(each))
    calls = len(each) if each else calls
    return {
        "name": name,
        "calls": calls,
        "metrics": metrics,
        "children": list(children),
        "each": each,
        **keys,
    }


def profile(*roots, elapsed=0, run=None, **keys):
    """The categories are the sums of the nodes of each name."""
    by_name = {}

    def gather(node):
        by_name.setdefault(node["name"], []).append(node)
        for child in node["children"]:
            gather(child)

    def category(nodes):
        metrics = {key: dict(metric) for key, metric in nodes[0]["metrics"].items()}
        for key, metric in metrics.items():
            metric.update(
                {part: sum(node["metrics"][key][part] for node in nodes) for part in ["total", "self"]}
            )
        if nodes[0]["each"]:
            metrics[TIME].update(distribution([value for node in nodes for value in node["each"]]))
        return {**nodes[0], "children": [], "calls": sum(node["calls"] for node in nodes), "metrics": metrics}

    for root in roots:
        gather(root)
    system = {"cpu_name": "CPU", "page_size": 4096, "total_memory": 2 << 30, "free_memory": 1 << 30}
    return {
        "format": 1,
        "system": system,
        "run": {"program": "app", "job": "job", "elapsed": elapsed, **(run or {})},
        "notes": [],
        "categories": [category(nodes) for nodes in by_name.values()],
        "tree": list(roots),
        **keys,
    }


def five(**keys):
    def counted(name, time, instructions, calls, children=()):
        return scope(name, time, children, calls, {INSTRUCTIONS: instructions})

    solve = counted("solve", 600, 10, 2, [counted("fft", 300, 5, 30), counted("halo", 150, 1, 100)])
    return profile(counted("main", 1000, 100, 1, [counted("io", 200, 80, 9), solve]), **keys)


def sizes():
    """FFT takes 36 ms of a run of 100 under one size, and 2 ms under another."""
    places = {"location": "src/fft.rs:21", "other_locations": ["src/inverse.rs:8"]}
    large = scope("FFT", [1700 * US, 1900 * US] * 5 + [1800 * US] * 10, **places)
    small = scope("FFT", [2 * US] * 1000, **places)
    return profile(
        scope("n = 262144", 50 * MS, [large]), scope("n = 1024", 10 * MS, [small]), elapsed=100 * MS
    )


def many(count):
    children = [scope(f"app::s{n}", 10**4 + n) for n in range(count)]
    return profile(scope("main", 2 * 10**4 * count, children))


def workers():
    """Three workers spend 165 ms in `row` while `multiply` takes 104."""
    times = {"worker-0": 40 * MS, "worker-1": 95 * MS, "worker-2": 30 * MS}
    by_thread = [
        {"name": name, "calls": 10, "metrics": {TIME: {"total": time}}} for name, time in times.items()
    ]
    threads = {"count": 3, "min": 30 * MS, "max": 95 * MS, "total": 165 * MS}
    row = scope("row", 165 * MS, calls=30, threads=threads, by_thread=by_thread)
    return profile(scope("multiply", 104 * MS, [row], imbalance=1.73, parallelism=1.59), elapsed=110 * MS)


def slowing():
    """A call takes 100 µs in the first half of the run, and 400 in the second."""
    calls = [8] * 32 + [2] * 32
    series = {"step": 1 << 20, "calls": calls, "time": [800 * US] * 64}
    return profile(scope("exchange", [100 * US] * 256 + [400 * US] * 64, series=series), elapsed=64 << 20)


def service():
    handler = scope("handler", [200 * US] * 99 + [900 * US], polls=300, longest_poll=700 * US, cancelled=4)
    waits = [21 * MS] * 90 + [64 * MS] * 6
    handler["metrics"]["LATENCY"] = {
        "status": "measured",
        "total": sum(waits),
        "self": sum(waits),
        **distribution(waits),
    }
    return profile(handler, elapsed=500 * MS)


def rank(number, of):
    """Rank n takes 100 + n milliseconds."""
    return profile(
        scope("solve", (100 + number) * MS),
        elapsed=200 * MS,
        run={"rank": number, "ranks": of, "pid": 1 + number},
    )


SIMULATED = [
    "PAPI_TOT_INS",
    "PAPI_FP_OPS",
    "PAPI_SP_OPS",
    "PAPI_DP_OPS",
    "PAPI_FMA_INS",
    "PAPI_VEC_INS",
    "PAPI_LD_INS",
    "PAPI_SR_INS",
    "PAPI_BR_INS",
    "PAPI_BR_MSP",
    "PAPI_L1_DCM",
    "PAPI_L1_ICM",
    "PAPI_L3_TCM",
]


def simulated():
    def counts(scale):
        return {name: scale * 1000 // (at + 1) for at, name in enumerate(SIMULATED)}

    lines = [
        {
            "function": "app::kernel",
            "file": "src/kernel.rs",
            "line": 42,
            "metrics": {INSTRUCTIONS: 45_000, "PAPI_FP_OPS": 30_000, "VECTOR_FLOPS": 12_000},
        },
        {"function": "memcpy", "metrics": {INSTRUCTIONS: 15_000}},
    ]
    kernel = scope("kernel", None, counts=counts(60), status="simulated", lines=lines)
    return profile(
        scope("main", None, [kernel], counts=counts(80), status="simulated"), background=SIMULATED[1:]
    )


def roofline():
    """`triad` lies on the DRAM roof, `dgemm` on the f64 one, and `parallel` has the roofs of all threads."""

    def kernel(name, time, bound, intensity, mflops, verdict, threads=1):
        found = {"bound": bound, "share": 1.0, "status": "simulated", "verdict": verdict, "threads": threads}
        return scope(name, time * MS, roofline={**found, "intensity": intensity, "mflops": mflops})

    def roofs(scale):
        return {
            "mflops": {"f32": 100e3 * scale, "f64": 50e3 * scale, "f64_scalar": 12e3 * scale},
            "bytes_per_second": {
                "L1": 200e9 * scale,
                "L2": 100e9 * scale,
                "L3": 50e9 * scale,
                "DRAM": 10e9 * scale,
            },
        }

    kernels = [
        kernel("triad", 40, "DRAM", 0.1, 1e3, "memory-bound, 100% of DRAM"),
        kernel("dgemm", 30, "compute", 10.0, 50e3, "compute-bound, 100% of peak"),
        kernel("copy", 20, "L2", None, None, "no flops, 100% of L2"),
        kernel("parallel", 10, "DRAM", 1.0, 40e3, "memory-bound, 100% of DRAM", threads=4),
    ]
    return profile(
        *kernels, elapsed=100 * MS, machine={"threads": 4, "one_thread": roofs(1), "all_threads": roofs(4)}
    )
