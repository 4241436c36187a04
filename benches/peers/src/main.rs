//! hwc's own cases and other profilers, in the same interleaved rounds.

#[path = "../../overhead/case.rs"]
mod case;
#[path = "../../overhead/irregular.rs"]
mod irregular;
#[path = "../../overhead/pauses.rs"]
mod pauses;
mod peers;
#[path = "../../overhead/rounds.rs"]
mod rounds;
#[path = "../../overhead/scale.rs"]
mod scale;
#[path = "../../overhead/scopes.rs"]
mod scopes;
#[path = "../../overhead/services.rs"]
mod services;
#[path = "../../overhead/shapes.rs"]
mod shapes;
#[path = "../../overhead/timing.rs"]
mod timing;

fn main() -> std::process::ExitCode {
    let hwc = [scopes::CASES, irregular::CASES, services::CASES, pauses::CASES, scale::CASES];
    rounds::main(&[&hwc.concat(), peers::CASES].concat())
}
