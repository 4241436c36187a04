//! The procedural macros of hwc. Depend on `hwc`, which re-exports them.
