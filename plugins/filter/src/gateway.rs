//! What all the requests on one worker share.

use std::cell::RefCell;
use std::collections::BTreeMap;

use proxy_wasm::types::LogLevel;
use remit_core::config::Callout;
use remit_core::delegation::{Standing, TokenCache};
use remit_core::feeds::Feeds;
use remit_core::policy::{self, Fault};
use remit_core::tool_deny::Check;
use remit_core::{Config, Policy, Settings};

use crate::host::{self, Host};
use crate::telemetry::Counters;

pub struct Gateway {
    pub policy: Policy,
    pub settings: Settings,
    pub host: Host,
    pub callouts: BTreeMap<String, Callout>,
    pub feeds: RefCell<Feeds>,
    pub tokens: RefCell<TokenCache>,
    pub counters: RefCell<Counters>,
}

impl Gateway {
    pub fn load(json: &[u8]) -> Result<Self, Vec<Fault>> {
        let config: Config = policy::from_json(json).map_err(|fault| vec![fault])?;
        let policy = config.compile()?;
        for issuer in config.unrevocable_issuers() {
            let warning = format!("remit: nothing can revoke the tokens of {issuer} before they expire");
            host::log(LogLevel::Warn, &warning);
        }
        Ok(Self {
            policy,
            settings: config.settings(),
            host: Host::new(config.host),
            callouts: config.callouts,
            feeds: RefCell::default(),
            tokens: RefCell::default(),
            counters: RefCell::default(),
        })
    }

    pub fn tool_check<'a>(&'a self, standing: Option<&'a Standing>) -> Check<'a> {
        let caller = standing.map(|standing| &standing.credential.caller);
        Check { policy: &self.policy, settings: &self.settings, caller }
    }
}
