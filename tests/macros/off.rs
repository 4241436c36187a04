//! The stand-ins keep up with the runtime. `.ci/suites/macros` builds programs against them.

use hwc::Event;

#[test]
fn the_same_events_have_bare_names() {
    let (_, list) = include_str!("../../src/off/event.rs").rsplit_once("events! {").unwrap();
    let off: Vec<_> = list.split_whitespace().take_while(|&word| word != "}").collect();
    let bare = Event::all().filter(|event| !matches!(event, Event::Named(_)));
    assert_eq!(off, bare.map(Event::name).collect::<Vec<_>>());
}
