//! What a plan says of its function, for those who run the program.

use shardwright_ir::shard::Sharding;

use crate::Error;
use crate::driver::{diagnostics, prepare};
use crate::queries::graphs::graph;
use crate::queries::module;
use crate::queries::note::Note;
use crate::queries::plan::{Side, name, notes, planned, ports, target};
use crate::source::Revision;

/// The grid of a plan, and the names and layouts at the boundary of its function.
pub(crate) struct PlannedBoundary {
    pub(crate) function: String,
    pub(crate) grid: Vec<usize>,
    pub(crate) argument_names: Vec<Option<String>>,
    /// A value that the module annotates has none here.
    pub(crate) arguments: Vec<Option<Sharding>>,
    pub(crate) results: Vec<Option<Sharding>>,
}

impl PlannedBoundary {
    /// Nothing without a plan, and an error if the plan has one.
    pub(crate) fn of(revision: &Revision) -> Result<Option<PlannedBoundary>, Error> {
        let db = &revision.db;
        prepare(db, target(db).as_slice());
        if notes(db).any(Note::is_error) {
            return Err(Error::Invalid(diagnostics(revision, notes(db).cloned().collect())));
        }
        let Some(planned) = planned(db) else { return Ok(None) };
        let Some(graph) = graph(db, planned.function) else { return Ok(None) };
        let shardings = |wanted: Side| {
            let sharding = |(side, index, wire): (_, usize, _)| {
                let pin = planned.pins(side).get(index)?.as_ref()?;
                let size =
                    graph.size(wire).filter(|_| graph.boundary_annotation(wire).is_none())?;
                pin.layout.to_sharding(&planned.grid, &size.shape)
            };
            ports(graph).filter(|port| port.0 == wanted).map(sharding).collect::<Vec<_>>()
        };
        let arguments = shardings(Side::Argument);
        let name = |index| name(db, planned.function, Side::Argument, index).map(str::to_owned);
        Ok(Some(PlannedBoundary {
            function: module::name(db, planned.function).as_deref().unwrap_or_default().to_owned(),
            grid: planned.grid.shape.iter().map(|&size| size as usize).collect(),
            argument_names: (0..arguments.len()).map(name).collect(),
            arguments,
            results: shardings(Side::Result),
        }))
    }
}
