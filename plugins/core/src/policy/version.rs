//! The policy version (V1).

use crate::document::Document;

pub fn of(document: &Document) -> String {
    let mut rules = document.clone();
    if let Some(authority) = &mut rules.authority {
        authority.public_key = None;
    }
    for issuer in &mut rules.issuers {
        (issuer.public_key, issuer.jwks, issuer.revocations_token_file) = (None, None, None);
    }
    for remote in &mut rules.agents.remote {
        remote.public_key = None;
    }
    for plugin in &mut rules.plugins {
        plugin.file.clear();
    }
    // Structs serialise in a fixed order and the maps are sorted, so the author's key order is gone.
    crate::digest(&serde_json::to_vec(&rules).unwrap_or_default())
}
