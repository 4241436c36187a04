//! hwc's own cases and other profilers, in the same interleaved rounds.

#[path = "../../overhead/case.rs"]
mod case;
mod peers;
#[path = "../../overhead/rounds.rs"]
mod rounds;
#[path = "../../overhead/scale.rs"]
mod scale;
#[path = "../../overhead/scopes.rs"]
mod scopes;
#[path = "../../overhead/services.rs"]
mod services;
#[path = "../../overhead/timing.rs"]
mod timing;

fn main() -> std::process::ExitCode {
    rounds::main(&[scopes::CASES, peers::CASES, services::CASES, scale::CASES].concat())
}
