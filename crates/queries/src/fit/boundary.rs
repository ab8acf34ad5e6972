//! What a plan says of its function, for those who run the program.

use shardwright_ir::shard::Sharding;

use super::clashes::ports;
use crate::graphs::graph;
use crate::plan::{Side, name, planned};
use crate::{Db, module};

/// The grid of a plan, and the names and layouts at the boundary of its function.
pub struct PlannedBoundary {
    /// The function that the plan is for.
    pub function: String,
    /// The shape of the grid.
    pub grid: Vec<usize>,
    /// The device at each place of the grid, unless they count up from 0.
    pub devices: Vec<usize>,
    /// The most telling name of each argument.
    pub argument_names: Vec<Option<String>>,
    /// The layout of each argument. One that the module annotates has none here.
    pub arguments: Vec<Option<Sharding>>,
    /// The same for the results.
    pub results: Vec<Option<Sharding>>,
}

impl PlannedBoundary {
    /// Nothing without a plan that fits.
    pub(crate) fn of(db: Db) -> Option<PlannedBoundary> {
        let planned = planned(db)?;
        let graph = graph(db, planned.function).as_ref()?;
        let shardings = |wanted: Side| {
            let sharding = |(side, index, wire): (_, usize, _)| {
                let pin = planned.pins(side).get(index)?.as_ref()?;
                let size =
                    graph.size(wire).filter(|_| graph.boundary_annotation(wire).is_none())?;
                pin.layout.to_sharding(&planned.grid, &size.shape)
            };
            ports(graph).filter(|port| port.0 == wanted).map(sharding).collect::<Vec<_>>()
        };
        let order = planned.grid.mesh.iter().flat_map(|mesh| &mesh.device_ids);
        let arguments = shardings(Side::Argument);
        let name = |index| name(db, planned.function, Side::Argument, index).map(str::to_owned);
        Some(PlannedBoundary {
            function: module::name(db, planned.function).as_deref().unwrap_or_default().to_owned(),
            grid: planned.grid.shape.iter().map(|&size| size as usize).collect(),
            devices: order.map(|&device| device as usize).collect(),
            argument_names: (0..arguments.len()).map(name).collect(),
            arguments,
            results: shardings(Side::Result),
        })
    }
}
