//! What all requests share.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use remit_policy::Loaded;
use remit_runtime::Runtime;

use super::Options;
use super::access::Budget;
use super::gates::Gates;
use super::metrics::Metrics;
use crate::store::Writer;
use crate::{Current, Error, Ledger, Result, Store, View};

pub struct Service {
    pub writer: Arc<Writer>,
    reader: Mutex<Store>,
    runtime: Arc<Runtime>,
    server: Option<String>,
    rules: RwLock<Arc<Rules>>,
    pub budget: Budget,
    pub metrics: Metrics,
}

/// All that follows from one version of the policy.
pub struct Rules {
    pub view: Arc<View>,
    pub gates: Gates,
    /// What the policy's files are relative to.
    pub folder: PathBuf,
}

impl Service {
    pub fn new(options: &Options, loaded: Loaded) -> Result<Self> {
        let writer = Arc::new(Writer::start(Store::open(&options.state)?));
        let runtime = Arc::new(Runtime::new().map_err(Error::unavailable)?);
        let rules = Rules::new(loaded, &runtime, &writer, options.server.clone())?;
        let mut reader = Store::open(&options.state)?;
        reader.read(|ledger| rules.view.current(ledger))?;
        Ok(Self {
            writer,
            reader: reader.into(),
            runtime,
            server: options.server.clone(),
            rules: Arc::new(rules).into(),
            budget: Budget::default(),
            metrics: Metrics::default(),
        })
    }

    /// Takes a new policy, or leaves the old one in force.
    pub fn reload(&self, loaded: Loaded) -> Result<()> {
        let rules = Rules::new(loaded, &self.runtime, &self.writer, self.server.clone())?;
        rules.view.inherit(&self.rules().view);
        self.read(|ledger| rules.view.current(ledger))?;
        *self.rules.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(rules);
        Ok(())
    }

    pub fn rules(&self) -> Arc<Rules> {
        Arc::clone(&self.rules.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// Readers do not wait for writers, and most reads take microseconds.
    pub fn read<T>(&self, read: impl FnOnce(Ledger) -> Result<T>) -> Result<T> {
        self.reader.lock().unwrap_or_else(PoisonError::into_inner).read(read)
    }

    pub fn current(&self) -> Result<Arc<Current>> {
        let rules = self.rules();
        self.read(|ledger| rules.view.current(ledger))
    }

    /// Durable by the time it returns.
    pub async fn write<T: Send + 'static>(
        &self,
        by: impl Into<String>,
        write: impl FnOnce(Ledger) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.writer.submit(by.into(), write)?.await.map_err(|_| Error::unavailable("the write failed"))?
    }

    /// As [`Self::write`], for what depends on the policy and the directory.
    pub async fn decide<T: Send + 'static>(
        &self,
        by: impl Into<String>,
        write: impl FnOnce(Ledger, &Current) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let view = Arc::clone(&self.rules().view);
        self.write(by, move |ledger| write(ledger, &*view.current(ledger)?)).await
    }
}

impl Rules {
    fn new(
        loaded: Loaded,
        runtime: &Arc<Runtime>,
        writer: &Arc<Writer>,
        server: Option<String>,
    ) -> Result<Self> {
        let view = Arc::new(View::new(loaded.policy)?);
        let gates = Gates::new(
            Arc::clone(runtime),
            Arc::clone(&view),
            Arc::clone(writer),
            loaded.folder.clone(),
            server,
        )?;
        Ok(Self { view, gates, folder: loaded.folder })
    }
}
