//! A copy of a file, in which plans can be tried without a change to the file itself.

use salsa::Setter;
use shardwright_plan::Plan;
use shardwright_sharding::{Machine, Thrift};

use crate::Policy;
use crate::source::{LONG_TEXT_CUTS, Revision, Source};

/// A file's text and settings in a database of their own. It is parsed once for all plans.
pub struct Sandbox(Source);

impl Sandbox {
    /// A copy of `revision` on `machine`.
    pub fn new(revision: &Revision, machine: &Machine) -> Sandbox {
        let mut source =
            Source::afresh(&revision.db, &revision.index, LONG_TEXT_CUTS, Policy::OneRun);
        source.set_module(|it, db| _ = it.set_given_machine(db).to(Some(machine.clone())));
        Sandbox(source)
    }

    /// Gives it another plan. No [`Sandbox::revision`] of it may be held.
    pub fn set_plan(&mut self, plan: Plan) {
        self.0.set_module(|module, db| _ = module.set_plan(db).to(Some(plan)));
    }

    /// The same for its thrift.
    pub fn set_thrift(&mut self, thrift: Thrift) {
        self.0.set_thrift(thrift);
    }

    /// The copy as it is now.
    pub fn revision(&self) -> Revision {
        self.0.revision()
    }
}
