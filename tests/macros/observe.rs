//! What the tests see of the profile, and of the order of drops.

use std::sync::{Arc, Mutex};

use serde_json::Value;

pub const ENABLED: bool = cfg!(feature = "enabled");

/// A category in the profile's JSON, or null.
pub fn category(name: &str) -> Value {
    let mut profile: Value = serde_json::from_str(&hwc::snapshot().to_json()).unwrap();
    let categories = profile["categories"].as_array_mut().unwrap();
    categories.iter_mut().find(|row| row["name"] == name).map_or(Value::Null, Value::take)
}

/// Asserts that the category has so many calls, all ended; or none, without `enabled`.
#[track_caller]
pub fn assert_calls(name: &str, calls: u64) {
    let row = category(name);
    let found = ["calls", "open"].map(|key| row[key].as_u64().unwrap_or(0));
    assert_eq!(found, [if ENABLED { calls } else { 0 }, 0], "calls and open calls of {name}");
}

/// A metric's total in a category.
pub fn total(name: &str, metric: &str) -> Option<f64> {
    category(name)["metrics"][metric]["total"].as_f64()
}

#[track_caller]
pub fn assert_total(name: &str, metric: &str, expected: f64) {
    assert_eq!(total(name, metric), ENABLED.then_some(expected), "{metric} of {name}");
}

#[derive(Clone, Default)]
pub struct Drops(Arc<Mutex<Vec<&'static str>>>);

impl Drops {
    /// The labels of the values that `run` made, in the order in which they dropped.
    pub fn during(run: impl FnOnce(&Drops)) -> Vec<&'static str> {
        let drops = Drops::default();
        run(&drops);
        let order = drops.0.lock().unwrap();
        order.clone()
    }

    pub fn value(&self, label: &'static str) -> Noisy {
        Noisy(label, self.clone())
    }
}

pub struct Noisy(&'static str, Drops);

impl Noisy {
    pub fn size(&self) -> usize {
        self.0.len()
    }

    pub fn another(&self, label: &'static str) -> Noisy {
        self.1.value(label)
    }
}

impl Drop for Noisy {
    fn drop(&mut self) {
        self.1.0.lock().unwrap().push(self.0);
    }
}
