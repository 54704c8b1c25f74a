//! Caps the memory and time of a component's calls.

use std::thread;
use std::time::Duration;

use cpu_time::ThreadTime;
use remit_core::text::{clipped, quoted};
use remit_core::{Reason, Refusal};
use wasmtime::{Engine, ResourceLimiter, Trap, UpdateDeadline};

/// How often a running call looks at its clock.
const TICK: Duration = Duration::from_millis(50);

pub type Store = wasmtime::Store<Meter>;

#[derive(Clone, Copy)]
pub struct Caps {
    /// All of an instance's memories and tables.
    pub memory_bytes: usize,
    /// What one call may return.
    pub result_bytes: usize,
    /// Processor time, so that a busy machine fails no call.
    pub time: Duration,
}

pub struct Sandbox(Store);

pub struct Meter {
    caps: Caps,
    memory_bytes: usize,
    /// The processor time that the call had used at its first tick. Most calls end before one.
    started: Option<Duration>,
}

/// Why a call did not end as it should. Its instance is of no further use.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    #[error("it ran for more than {} s", .0.as_secs())]
    Time(Duration),
    #[error("it needed more than {} MiB of memory", .0 >> 20)]
    Memory(usize),
    #[error("{0}")]
    Other(String),
}

/// Ticks for as long as the engine lives.
pub fn start_clock(engine: &Engine) -> std::io::Result<()> {
    let engine = engine.weak();
    let tick = move || {
        while engine.upgrade().map(|engine| engine.increment_epoch()).is_some() {
            thread::sleep(TICK);
        }
    };
    thread::Builder::new().name("remit-clock".into()).spawn(tick).map(drop)
}

impl Sandbox {
    pub fn new(engine: &Engine, caps: Caps) -> Self {
        let mut store = Store::new(engine, Meter { caps, memory_bytes: 0, started: None });
        store.limiter(|meter| meter);
        store.set_hostcall_fuel(caps.result_bytes);
        store.epoch_deadline_callback(|mut store| store.data_mut().tick());
        Self(store)
    }

    pub fn call<T>(&mut self, call: impl FnOnce(&mut Store) -> wasmtime::Result<T>) -> Result<T, Failure> {
        self.0.data_mut().started = None;
        self.0.set_epoch_deadline(1);
        call(&mut self.0).map_err(Failure::of)
    }

    pub fn memory_bytes(&self) -> usize {
        self.0.data().memory_bytes
    }
}

impl Failure {
    pub fn refusal(&self, plugin: &str, rule: &str) -> Refusal {
        let message = format!("The plugin {} failed: {self}. Tell the gateway's operator.", quoted(plugin));
        Refusal::new(Reason::PluginFailed, rule, message)
    }

    fn of(error: wasmtime::Error) -> Self {
        match (error.downcast_ref::<Self>(), error.downcast_ref::<Trap>()) {
            (Some(failure), _) => failure.clone(),
            (_, Some(trap)) => Self::Other(trap.to_string()),
            _ => Self::Other(clipped(&format!("{error:#}"))),
        }
    }
}

impl Meter {
    fn tick(&mut self) -> wasmtime::Result<UpdateDeadline> {
        let used = ThreadTime::try_now()?.as_duration();
        if used.saturating_sub(*self.started.get_or_insert(used)) > self.caps.time {
            return Err(Failure::Time(self.caps.time).into());
        }
        Ok(UpdateDeadline::Continue(1))
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.memory_bytes = self.memory_bytes.saturating_add(bytes);
        if self.memory_bytes > self.caps.memory_bytes {
            return Err(Failure::Memory(self.caps.memory_bytes).into());
        }
        Ok(true)
    }
}

impl ResourceLimiter for Meter {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow(desired - current)
    }

    fn table_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.grow((desired - current).saturating_mul(size_of::<usize>()))
    }

    /// Each one reserves gigabytes of address space, however small it is.
    fn memories(&self) -> usize {
        4
    }
}
