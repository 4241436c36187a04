//! What hwc costs, beside its targets: `cargo bench --bench overhead -- [FILTER]..`.
//!
//! `--rounds N` sets the number of rounds. `--case NAME --calls N` makes exactly that many calls
//! of one case and times nothing, for callgrind. `benches/peers/run` adds other profilers.

mod case;
mod irregular;
mod pauses;
mod rounds;
mod scale;
mod scopes;
mod services;
mod shapes;
mod timing;

fn main() -> std::process::ExitCode {
    rounds::main(
        &[scopes::CASES, irregular::CASES, services::CASES, pauses::CASES, scale::CASES].concat(),
    )
}
