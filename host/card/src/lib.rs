//! Fetches, verifies and pins A2A AgentCards.
