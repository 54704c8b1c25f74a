//! What is valid in a policy, but probably not what its author meant.

use remit_core::Document;
use remit_core::policy::Fault;

pub fn of(document: &Document) -> Vec<Fault> {
    let unrevocable =
        document.issuers.iter().enumerate().filter(|(_, issuer)| issuer.revocations_url.is_none());
    unrevocable
        .filter(|_| document.authority.as_ref().is_none_or(|authority| authority.url.is_none()))
        .map(|(index, _)| {
            Fault::new(format!("issuers[{index}]"), "nothing can revoke this issuer's credentials")
        })
        .collect()
}
