//! Instances of one built-in component that have loaded the policy. Each serves one call at a time.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use remit_core::{Document, Refusal, Settings};
use wasmtime::component::InstancePre;

use crate::Error;
use crate::bindings::wit;
use crate::builtin::Builtin;
use crate::sandbox::{Caps, Failure, Meter, Sandbox, Store};

/// More than this are made when as many threads call at once, and dropped afterwards.
const MAX_IDLE: usize = 64;
/// An instance's memory never shrinks, so one that a request has swollen by this much is dropped.
const MAX_KEPT_GROWTH: usize = 16 << 20;

/// What every instance loads.
pub struct Source {
    pub json: String,
    pub settings: wit::Settings,
    caps: Caps,
}

pub struct Pool<B> {
    component: InstancePre<Meter>,
    source: Arc<Source>,
    idle: Mutex<Vec<Instance<B>>>,
}

pub struct Instance<B> {
    sandbox: Sandbox,
    builtin: B,
    /// The memory that the policy and its feeds account for.
    settled_bytes: usize,
}

impl Source {
    pub fn new(document: &Document, settings: &Settings) -> Result<Self, Error> {
        // A body is held as sent, decoded and rewritten, in buffers that grow by doubling.
        let body_bytes = document.gateway.max_body_bytes as usize;
        let memory_bytes = (256 << 20) + 8 * body_bytes;
        let time = Duration::from_secs(2 + (body_bytes as u64 >> 22));
        Ok(Self {
            json: serde_json::to_string(document).map_err(Error::runtime)?,
            settings: settings.clone().into(),
            caps: Caps { memory_bytes, result_bytes: memory_bytes, time },
        })
    }
}

impl<B: Builtin> Pool<B> {
    /// Makes the first instance at once, so that no request is the first to find that it cannot be made.
    pub fn new(component: InstancePre<Meter>, source: &Arc<Source>) -> Result<Arc<Self>, Error> {
        let pool = Self { component, source: Arc::clone(source), idle: Mutex::default() };
        pool.give_back(pool.take().map_err(Error::runtime)?);
        Ok(Arc::new(pool))
    }

    pub fn call<T>(
        &self,
        call: impl FnOnce(&mut Store, &mut B) -> wasmtime::Result<T>,
    ) -> Result<T, Refusal> {
        let mut instance = self.take()?;
        let result = instance.call(call)?;
        self.give_back(instance);
        Ok(result)
    }

    pub fn take(&self) -> Result<Instance<B>, Refusal> {
        if let Some(instance) = self.idle().pop() {
            return Ok(instance);
        }
        let mut sandbox = Sandbox::new(self.component.engine(), self.source.caps);
        let builtin =
            sandbox.call(|store| B::load(store, &self.component, &self.source)).map_err(failed::<B>)?;
        Ok(Instance { settled_bytes: sandbox.memory_bytes(), sandbox, builtin })
    }

    /// Only for an instance whose every call has succeeded.
    pub fn give_back(&self, instance: Instance<B>) {
        let is_swollen = instance.sandbox.memory_bytes() > instance.settled_bytes + MAX_KEPT_GROWTH;
        let mut idle = self.idle();
        if !is_swollen && idle.len() < MAX_IDLE {
            idle.push(instance);
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Instance<B>>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<B: Builtin> Instance<B> {
    pub fn call<T>(
        &mut self,
        call: impl FnOnce(&mut Store, &mut B) -> wasmtime::Result<T>,
    ) -> Result<T, Refusal> {
        self.sandbox.call(|store| call(store, &mut self.builtin)).map_err(failed::<B>)
    }

    /// As `call`, for one whose memory is meant to stay.
    pub fn feed(
        &mut self,
        call: impl FnOnce(&mut Store, &mut B) -> wasmtime::Result<()>,
    ) -> Result<(), Refusal> {
        let before = self.sandbox.memory_bytes();
        self.call(call)?;
        self.settled_bytes += self.sandbox.memory_bytes() - before;
        Ok(())
    }
}

fn failed<B: Builtin>(failure: Failure) -> Refusal {
    failure.refusal(B::NAME, "request")
}
