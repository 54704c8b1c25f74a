//! The places where cases are decided.

pub(crate) mod component;
mod envoy;
mod foreign;
mod kong;
mod stand_ins;

use std::net::SocketAddr;
use std::path::PathBuf;

pub(crate) use self::foreign::read_keys;
use crate::error::Result;
use crate::judge::{self, Observation};
use crate::report::{Outcome, Report};
use crate::rig;
use crate::suite::Suite;
use crate::trial::{Script, Trial};

pub enum Engine {
    /// The components, in wasmtime.
    Component,
    /// The filter, in an Envoy that is started here.
    Envoy,
    /// The filter, in this nginx with Kong's module.
    Kong { nginx: PathBuf },
    /// A gateway that is running on the policy from [`Suite::prepare_gateway`], and sends to `upstream`.
    Gateway { address: SocketAddr, upstream: SocketAddr },
}

/// An engine that has started.
trait Target {
    /// Why it cannot run a case.
    fn obstacle(&self, _trial: &Trial) -> Option<String> {
        None
    }

    /// When its setups' polls were first answered, in Unix seconds.
    fn started_at(&self) -> i64;

    fn now(&self) -> i64 {
        rig::now()
    }

    fn observe(&mut self, trial: &Trial, script: &Script) -> Result<Observation>;
}

impl Suite {
    pub fn run(&self, engine: &Engine) -> Result<Report> {
        let runtime;
        let mut target: Box<dyn Target + '_> = match engine {
            Engine::Component => {
                runtime = remit_runtime::Runtime::new()?;
                Box::new(component::Components::new(&runtime, &self.setups))
            }
            Engine::Envoy => Box::new(envoy::start(self)?),
            Engine::Kong { nginx } => Box::new(kong::start(self, nginx)?),
            Engine::Gateway { address, upstream } => Box::new(foreign::connect(self, *address, *upstream)?),
        };
        let mut report = Report::default();
        for trial in &self.trials {
            let outcome = match target.obstacle(trial) {
                Some(obstacle) => Outcome::NotRun(obstacle),
                None => self.attempt(&mut *target, trial)?,
            };
            report.add(trial, outcome);
        }
        Ok(report)
    }

    /// A case on the very second of a time limit is tried again if the clock ticked meanwhile.
    fn attempt(&self, target: &mut dyn Target, trial: &Trial) -> Result<Outcome> {
        let (keyless, mut attempts_left) = (&self.setups[trial.setup].keyless, 3);
        loop {
            let now = target.now();
            let script =
                trial.script(keyless, if trial.is_timed_by_polls() { target.started_at() } else { now });
            let script = script.map_err(|error| {
                trial.source.error_at(&format!("cases[{}]", trial.index), error.to_string())
            })?;
            let seen = target.observe(trial, &script)?;
            let differences = judge::differences(&trial.expect, &script, keyless.policy().version(), &seen);
            attempts_left -= 1;
            if differences.is_empty() {
                return Ok(Outcome::Passed);
            } else if target.now() == now || attempts_left == 0 {
                return Ok(Outcome::Failed(differences));
            }
        }
    }
}
