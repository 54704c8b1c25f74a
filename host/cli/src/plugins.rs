//! Loads a policy into the components, and points at the line if that fails.

use std::sync::Arc;

use remit_core::policy::Fault;
use remit_core::{Policy, Settings};
use remit_policy::{LoadError, Loaded};
use remit_runtime::{Error, Gate, Runtime};

pub fn load(
    runtime: &Runtime,
    loaded: &Loaded,
    policy: Arc<Policy>,
    settings: Settings,
) -> Result<Gate, LoadError> {
    runtime.load(policy, settings, &loaded.folder).map_err(|error| located(loaded, error))
}

/// Whether each custom plugin is the pinned file, and accepts its settings.
pub fn check(loaded: &Loaded) -> Result<(), LoadError> {
    if loaded.policy.document().plugins.is_empty() {
        return Ok(());
    }
    let runtime = Runtime::new().map_err(|error| located(loaded, error))?;
    load(&runtime, loaded, Arc::clone(&loaded.policy), Settings { anonymous: true, ..Settings::default() })
        .map(drop)
}

/// The filter's faults name fields of its configuration, in which the policy is one.
pub fn in_policy(loaded: &Loaded, faults: Vec<Fault>) -> LoadError {
    loaded.source.errors(faults.into_iter().map(|fault| match fault.path.strip_prefix("policy.") {
        Some(path) => Fault { path: path.into(), ..fault },
        None if fault.path.contains(['.', '[']) => fault,
        None => {
            Fault { message: format!("--{}: {}", fault.path, fault.message), path: String::new(), help: None }
        }
    }))
}

fn located(loaded: &Loaded, error: Error) -> LoadError {
    match error {
        Error::Policy(faults) => in_policy(loaded, faults),
        Error::Runtime(_) => loaded.source.error_at("", error.to_string()),
    }
}
