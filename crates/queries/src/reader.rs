//! Asking about one state of a file, from any thread.

use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, Weak};

use rayon::ThreadPool;
use shardwright_diagnostics::Error;
use shardwright_sharding::Thrift;

use crate::answers::Output;
use crate::cap::{Gauge, cap, refusal};
use crate::driver;
use crate::fit::PlannedBoundary;
use crate::note::{Anchor, Note};
use crate::plan;
use crate::source::{Revision, Source};

/// Asks about one state of a [`File`](crate::File), and never delays a change to it.
#[derive(Clone)]
pub struct Reader(Arc<State>);

struct State {
    /// Empty once the file has changed.
    slot: Mutex<Option<Revision>>,
    pool: Arc<ThreadPool>,
    /// Present if there is a cap on memory.
    fitting: Option<Fitting>,
}

/// The first question about the partition sets the file's thrift, which is an input.
struct Fitting {
    cap: u64,
    gauge: Gauge,
    source: Weak<Mutex<Source>>,
    /// Once thrift is settled: the error if the cap is not met.
    outcome: Mutex<Option<Option<Note>>>,
    /// Setting an input would cancel the questions about the source, which hold this.
    gate: RwLock<()>,
}

pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Reader {
    pub(crate) fn new(source: &Arc<Mutex<Source>>, gauge: Gauge, pool: Arc<ThreadPool>) -> Reader {
        let (revision, source) = (lock(source).revision(), Arc::downgrade(source));
        let (outcome, gate) = Default::default();
        let fitting = cap(&revision.db).map(|cap| Fitting { cap, gauge, source, outcome, gate });
        Reader(Arc::new(State { slot: Mutex::new(Some(revision)), pool, fitting }))
    }

    /// Makes all later questions fail.
    pub(crate) fn retract(&self) {
        lock(&self.0.slot).take();
    }

    /// The partitioned module.
    pub fn output(&self) -> Result<Output, Error> {
        self.ask_under_cap(driver::module_output)
    }

    /// What the plan says of its function: nothing without a plan, and an error if the plan has one.
    pub fn planned_boundary(&self) -> Result<Option<PlannedBoundary>, Error> {
        self.ask_source(|revision| {
            let db = &revision.db;
            driver::prepare(db, plan::target(db).as_slice());
            let notes: Vec<Note> = crate::fit::notes(db).collect();
            match notes.iter().any(Note::is_error) {
                true => Err(Error::Invalid(driver::diagnostics(revision, notes))),
                false => Ok(PlannedBoundary::of(db)),
            }
        })
    }

    /// Runs `question` on the engine's threads. A panic in it becomes a diagnostic.
    ///
    /// It sees the first partition that meets the cap on memory, or else the leanest.
    pub fn ask<R: Send>(
        &self,
        question: impl FnOnce(&Revision) -> Result<R, Error> + Send,
    ) -> Result<R, Error> {
        self.fit()?;
        self.run(question)
    }

    /// The same, but an error if no partition meets the cap.
    pub fn ask_under_cap<R: Send>(
        &self,
        question: impl FnOnce(&Revision) -> Result<R, Error> + Send,
    ) -> Result<R, Error> {
        let refusal = self.fit()?;
        self.run(|revision| match refusal {
            Some(note) => Err(Error::Invalid(driver::diagnostics(revision, vec![note]))),
            None => question(revision),
        })
    }

    /// The same for a question that does not depend on how the file is partitioned.
    pub fn ask_source<R: Send>(
        &self,
        question: impl FnOnce(&Revision) -> Result<R, Error> + Send,
    ) -> Result<R, Error> {
        let _held = self.0.fitting.as_ref().map(|fitting| fitting.gate.read());
        self.run(question)
    }

    fn run<R: Send>(
        &self,
        question: impl FnOnce(&Revision) -> Result<R, Error> + Send,
    ) -> Result<R, Error> {
        self.0.pool.install(|| {
            let revision = lock(&self.0.slot).clone().ok_or(Error::Cancelled)?;
            let answer = || {
                let answer = driver::guarded(Anchor::File, || question(&revision));
                // To a thread that was waiting for it, a cancelled query looks like one that panicked.
                revision.db.poll();
                answer.unwrap_or_else(|note| {
                    Err(Error::Invalid(driver::diagnostics(&revision, vec![note])))
                })
            };
            salsa::Cancelled::catch(AssertUnwindSafe(answer)).unwrap_or(Err(Error::Cancelled))
        })
    }

    /// Settles the file's thrift, and gives the error if the cap is not met.
    fn fit(&self) -> Result<Option<Note>, Error> {
        let Some(fitting) = &self.0.fitting else { return Ok(None) };
        let mut outcome = lock(&fitting.outcome);
        if let Some(known) = &*outcome {
            return Ok(known.clone());
        }
        let (thrift, _, least) = Thrift::fit(fitting.cap, Thrift::UTMOST, |thrift| {
            self.set_thrift(fitting, thrift)?;
            let peak = self.run(|revision| Ok((fitting.gauge)(revision).unwrap_or_default()))?;
            Ok::<_, Error>((peak.bytes, peak))
        })?;
        self.set_thrift(fitting, thrift)?;
        Ok(outcome
            .insert((least.bytes > fitting.cap).then(|| refusal(fitting.cap, &least)))
            .clone())
    }

    fn set_thrift(&self, fitting: &Fitting, thrift: Thrift) -> Result<(), Error> {
        let own = |it: &Revision| it.db.module().thrift(&it.db);
        if lock(&self.0.slot).as_ref().map(own) == Some(thrift) {
            return Ok(());
        }
        let _closed = fitting.gate.write();
        // A change empties the slot before it locks the source.
        let mut slot = lock(&self.0.slot);
        let source = slot.take().and_then(|_| fitting.source.upgrade()).ok_or(Error::Cancelled)?;
        let mut source = lock(&source);
        source.set_thrift(thrift);
        *slot = Some(source.revision());
        Ok(())
    }
}

impl AsRef<Reader> for Reader {
    fn as_ref(&self) -> &Reader {
        self
    }
}
