//! The attribute beside other crates' attributes, in either order.

use std::future::Future;
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use async_trait::async_trait;
use hwc::count_events;
use multiversion::multiversion;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber, instrument};

use crate::asynchronous::{finish, pause};
use crate::observe::assert_calls;

/// Counts the spans that are entered.
#[derive(Default)]
struct Depth(AtomicI32);

impl Subscriber for Depth {
    fn enabled(&self, _: &Metadata<'_>) -> bool {
        true
    }
    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }
    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn event(&self, _: &Event<'_>) {}
    fn enter(&self, _: &Id) {
        self.0.fetch_add(1, SeqCst);
    }
    fn exit(&self, _: &Id) {
        self.0.fetch_sub(1, SeqCst);
    }
}

impl Depth {
    async fn after_a_pause(&self) -> i32 {
        pause().await;
        self.0.load(SeqCst)
    }
}

#[async_trait]
trait Traced {
    async fn above(&self, text: String) -> i32;
    async fn below(&self, text: String) -> i32;
}

#[async_trait]
impl Traced for Depth {
    #[count_events(name = "above instrument", bytes = text.len())]
    #[instrument(skip(self))]
    async fn above(&self, text: String) -> i32 {
        drop(text);
        self.after_a_pause().await
    }

    #[instrument(skip(self))]
    #[count_events(name = "below instrument", bytes = text.len())]
    async fn below(&self, text: String) -> i32 {
        drop(text);
        self.after_a_pause().await
    }
}

#[test]
fn the_body_stays_inside_tracing_s_span() {
    #[count_events(name = "instrumented block")]
    #[instrument(skip_all)]
    fn returned(depth: &Arc<Depth>) -> impl Future<Output = i32> {
        let depth = Arc::clone(depth);
        async move { depth.after_a_pause().await }
    }
    #[count_events(name = "instrumented async fn")]
    #[instrument(skip(depth))]
    async fn plain(depth: Arc<Depth>, text: String) -> i32 {
        depth.after_a_pause().await
    }

    let depth = Arc::new(Depth::default());
    let _subscribed = tracing::subscriber::set_default(Arc::clone(&depth));
    assert_eq!([finish(depth.above("a".into())), finish(depth.below("b".into()))], [1, 1]);
    assert_eq!([finish(returned(&depth)), finish(plain(depth, "c".into()))], [1, 1]);
    for name in ["above instrument", "below instrument", "instrumented block"] {
        assert_calls(name, 1);
    }
}

#[count_events]
#[multiversion(targets("x86_64+avx2", "aarch64+neon"))]
fn first(values: &[u8]) -> u8 {
    values.iter().sum()
}

#[multiversion(targets("x86_64+avx2", "aarch64+neon"))]
#[count_events]
fn second(values: &[u8]) -> u8 {
    values.iter().sum()
}

#[count_events]
mod around {
    #[multiversion::multiversion(targets("x86_64+avx2", "aarch64+neon"))]
    pub fn third(values: &[u8]) -> u8 {
        values.iter().sum()
    }
}

#[test]
fn a_name_leaves_out_the_inner_functions_of_other_macros() {
    assert_eq!(first(&[1, 2]) + second(&[3]) + around::third(&[4]), 10);
    for name in ["first", "second", "around::third"] {
        assert_calls(&format!("macros::other_macros::{name}"), 1);
    }
}
