//! Token exchange, revocation, the agent registry, runs and the audit trail.
