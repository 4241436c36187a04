//! Markdown to HTML, with one of the three builds of the parser.

use std::hint::black_box;
use std::time::Instant;

const PAGE: &str = include_str!("../../hwc-cli/tests/simulate/programs/page.md");
const COPIES: usize = 200;
const RENDERINGS: usize = 10;

macro_rules! renderer {
    ($parser:ident) => {
        |text, out| {
            let events = $parser::Parser::new_ext(text, $parser::Options::ENABLE_TABLES);
            $parser::html::push_html(out, events);
        }
    };
}

/// Prints the nanoseconds that it took, and then the profile.
pub fn run(build: &str) {
    let (render, renderings): (fn(&str, &mut String), _) = match build {
        "native" => (renderer!(native), RENDERINGS),
        "native-for-perf" => (renderer!(native), 100 * RENDERINGS),
        "every" => (renderer!(with_scopes), RENDERINGS),
        "sampled" => (renderer!(with_sampling), RENDERINGS),
        _ => panic!("there is no build {build:?}"),
    };
    let (text, mut out) = (PAGE.repeat(COPIES), String::new());
    // hwc's start is no part of what a scope costs.
    hwc::hwc_scope!("start", {});
    let start = Instant::now();
    for _ in 0..renderings {
        hwc::hwc_scope!("render");
        out.clear();
        render(black_box(&text), black_box(&mut out));
    }
    println!("{}\n{}", start.elapsed().as_nanos(), hwc::snapshot().to_json());
}
