//! Writes each gateway's configuration for a policy.
