//! Reads policy files, points at their faults and compares them.
