//! A real parser at work: pulldown-cmark, with the scopes that `build` gave it.
//!
//! `markdown COPIES SLOW` renders so many copies of a page, then makes 60,000 small calls of which
//! one does `SLOW` times the usual work.

use std::hint::black_box;

use pulldown_cmark::{Options, Parser, html};

#[hwc::count_events]
fn render(text: &str) -> String {
    let mut out = String::new();
    html::push_html(&mut out, Parser::new_ext(text, Options::ENABLE_TABLES));
    out
}

#[hwc::count_events]
fn step(turns: u64) {
    (0..turns).for_each(|turn| _ = black_box(turn));
}

fn main() {
    let numbers: Vec<u64> = std::env::args().skip(1).map(|it| it.parse().unwrap()).collect();
    let text = include_str!("page.md").repeat(numbers[0] as usize);
    hwc::hwc_scope!("all");
    black_box(render(&text));
    if let Some(slow) = numbers.get(1) {
        (0..60_000).for_each(|call| step(if call == 41_234 { 20 * slow } else { 20 }));
    }
}
