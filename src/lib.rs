//! Time, hardware counters and MFLOP/s per function or block.
