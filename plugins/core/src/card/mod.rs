//! AgentCard digests and signatures (A3, A4).
