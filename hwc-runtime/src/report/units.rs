//! Numbers as people read them: three significant digits and a unit.

/// A time given in nanoseconds, such as `948 µs`.
pub fn time(nanoseconds: f64) -> String {
    match nanoseconds {
        ..999.5 => format!("{nanoseconds:.0} ns"),
        _ => scaled(nanoseconds, 1e3, &["ns", "µs", "ms", "s"]),
    }
}

/// A count: exact below 100,000, and else such as `8.61 G`.
pub fn count(value: f64) -> String {
    match value {
        ..1e5 if value.fract() == 0.0 => grouped(value as u64),
        ..1e5 => number(value),
        _ => scaled(value, 1e3, &["", "k", "M", "G", "T", "P", "E"]),
    }
}

/// A size in bytes, such as `377 GiB`.
pub fn bytes(value: f64) -> String {
    match value {
        ..999.5 => format!("{value:.0} B"),
        _ => scaled(value, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]),
    }
}

/// The size of a part of the machine: as [`bytes`], but `4 KiB` rather than `4.00 KiB`.
pub fn size(value: u64) -> String {
    bytes(value as f64).replace(".00 ", " ").replace(".0 ", " ")
}

/// A rate or ratio, such as `2.31` or `4,096`. What is not zero never reads as zero.
pub fn number(value: f64) -> String {
    let sign = if value < 0.0 { "-" } else { "" };
    match value.abs() {
        0.0 => "0".to_owned(),
        size @ 99.95..1e9 => format!("{sign}{}", grouped(size.round() as u64)),
        size @ 9.995..99.95 => format!("{sign}{size:.1}"),
        size @ 0.9995..9.995 => format!("{sign}{size:.2}"),
        size @ 0.01..0.9995 => format!("{sign}{size:.3}"),
        size @ 0.001..0.01 => format!("{sign}{size:.4}"),
        _ => format!("{value:.2e}"),
    }
}

/// A share of 1 in percent. It reads as 0% only if it is nothing.
pub fn percent(share: f64) -> String {
    if share > 0.0 && share <= 0.005 { "<1%".to_owned() } else { format!("{:.0}%", share * 100.0) }
}

/// The share that was counted. What is not all never reads as 100%.
pub fn coverage(share: f64) -> String {
    percent(if share < 1.0 { share.min(0.99) } else { share })
}

/// A whole number with commas, such as `2,000`.
pub fn grouped(value: u64) -> String {
    match value {
        ..1000 => value.to_string(),
        _ => format!("{},{:03}", grouped(value / 1000), value % 1000),
    }
}

/// Moves up a unit before rounding would give four digits.
fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    let digits = if value < 0.9995 { format!("{value:.2}") } else { number(value) };
    format!("{digits} {}", units[unit])
}

/// The way to write a metric's values.
pub fn of_metric(metric: &str) -> fn(f64) -> String {
    match metric {
        "WALL_TIME" | "LATENCY" | "CPU_TIME" | "task-clock" | "cpu-clock" => time,
        _ if metric.ends_with("_BYTES") => bytes,
        _ => count,
    }
}
