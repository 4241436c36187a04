//! The spans of the `tracing` crate as scopes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ptr;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use tracing_core::span::Id;
use tracing_core::{Metadata, Subscriber};
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

use crate::scope::{Guard, Site, Task};

/// A layer that makes a scope of every span, named `target::name`, with the default events.
///
/// A span is one call however often it is entered, and on whichever threads. Its time is the time
/// for which it was entered. Without hwc's `enabled` feature the layer does nothing.
pub fn layer() -> Layer {
    Layer(())
}

/// What [`layer`] returns. Add it to a `tracing_subscriber::Registry`.
#[derive(Clone, Copy, Debug)]
pub struct Layer(());

/// A span's call, which is kept in its extensions.
struct Call(Task);

/// The address of a callsite's metadata.
type Callsite = usize;

/// A thread comes here once for each callsite.
static SITES: Mutex<BTreeMap<Callsite, &'static Site>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
struct ThreadSpans {
    sites: FxHashMap<Callsite, &'static Site>,
    /// The innermost is last. Two subscribers can use the same id, so the callsite is kept too.
    entered: Vec<((Id, Callsite), Option<Guard>)>,
}

thread_local! {
    static SPANS: RefCell<ThreadSpans> = RefCell::default();
}

/// `None` while the thread is ending, or if the allocator has spans and this layer called it.
fn with_spans<T>(work: impl FnOnce(&mut ThreadSpans) -> Option<T>) -> Option<T> {
    if !cfg!(feature = "enabled") {
        return None;
    }
    SPANS.try_with(|spans| work(&mut *spans.try_borrow_mut().ok()?)).ok().flatten()
}

fn callsite(metadata: &'static Metadata<'static>) -> Callsite {
    ptr::from_ref(metadata).addr()
}

#[cold]
fn site(metadata: &'static Metadata<'static>) -> &'static Site {
    SITES.lock().entry(callsite(metadata)).or_insert_with(|| {
        let name = format!("{}::{}", metadata.target(), metadata.name());
        let place = metadata.file().zip(metadata.line());
        let location = place.map(|(file, line)| format!("{file}:{line}")).unwrap_or_default();
        Box::leak(Box::new(Site::of_span(name.leak(), location.leak())))
    })
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> tracing_subscriber::Layer<S> for Layer {
    fn on_enter(&self, id: &Id, context: Context<'_, S>) {
        with_spans(|spans| {
            let span = context.span(id)?;
            let (metadata, mut extensions) = (span.metadata(), span.extensions_mut());
            let key = (id.clone(), callsite(metadata));
            spans.entered.reserve(1);
            let guard = match extensions.get_mut::<Call>() {
                // An entry within another of the same span adds no time.
                Some(_) if spans.entered.iter().any(|(known, _)| *known == key) => None,
                Some(call) => Some(call.0.begin_poll()),
                None => {
                    let site = spans.sites.entry(key.1).or_insert_with(|| site(metadata));
                    // Inserting allocates, which must not fall within the scope.
                    extensions.insert(Call(site.task(None, 0.0, 0.0)));
                    Some(extensions.get_mut::<Call>()?.0.begin_poll())
                }
            };
            spans.entered.push((key, guard));
            Some(())
        });
    }

    fn on_exit(&self, id: &Id, context: Context<'_, S>) {
        with_spans(|spans| {
            let span = context.span(id)?;
            let key = (id.clone(), callsite(span.metadata()));
            let at = spans.entered.iter().rposition(|(known, _)| *known == key)?;
            let guard = spans.entered.remove(at).1?;
            span.extensions_mut().get_mut::<Call>()?.0.suspend(guard);
            Some(())
        });
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        if cfg!(feature = "enabled")
            && let Some(span) = context.span(&id)
            && let Some(call) = span.extensions_mut().get_mut::<Call>()
        {
            call.0.finish();
        }
    }
}
