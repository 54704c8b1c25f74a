//! Finds the models and tools that a request names (T5-T9).
