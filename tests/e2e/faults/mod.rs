//! Ordinary faults and awkward inputs.
