//! Internal to Shardwright, with no stable interface: the salsa queries, from the pieces of a file to
//! the text of each per-device segment, and the driver that asks them in parallel.
//!
//! Each query is as fine as an edit is local. A small query often only projects a part of a larger one,
//! so that its users are spared when that part stays equal.

#![expect(missing_docs, reason = "salsa's macros write public getters without any")]

mod answers;
mod bodies;
mod call_order;
pub mod cap;
mod database;
pub mod driver;
mod errors;
mod file;
mod fit;
pub mod form;
mod graphs;
pub mod inspect;
pub mod instances;
mod interface;
mod layouts;
mod linking;
mod links;
mod llvm;
pub mod module;
pub mod note;
pub mod parsing;
pub mod plan;
mod printing;
pub mod questions;
mod reader;
mod recursion;
mod retained;
mod sandbox;
mod schedule;
mod setting;
mod source;
pub mod spmd;
mod subject;
mod template;

use shardwright_diagnostics::{Diagnostic, Error, Place};

pub use answers::{FactorOption, OpOption, Output, ValueLayout};
pub use database::{Database, Db, Form, Function, Instance, Module, Part, Piece, Policy, Scope};
pub use file::File;
pub use fit::PlannedBoundary;
pub use llvm::Llvm;
pub use reader::Reader;
pub use sandbox::Sandbox;
pub use source::Revision;
pub use subject::Subject;
