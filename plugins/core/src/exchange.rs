//! What a token exchange may mint (X2, X3).
