//! Facts about the machine.

use serde::{Deserialize, Serialize};

/// The machine that a program runs on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SystemInfo {
    /// The CPU's model name.
    pub cpu_name: String,
    /// The size of a memory page, in bytes.
    pub page_size: u64,
    /// Physical memory, in bytes.
    pub total_memory: u64,
    /// Memory that programs can still take without swapping, in bytes.
    pub free_memory: u64,
    /// Logical CPUs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cores: Option<u32>,
}
