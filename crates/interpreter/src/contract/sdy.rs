//! The layouts that sdy annotations give the arguments and results of a function.

use std::sync::Arc;

use shardwright_ir::sdy::{self, TensorSharding};
use shardwright_ir::{AttrId, TypeId};

use crate::devices::Layout;
use crate::error::{Fault, Result};
use crate::program::Program;

/// For each argument or result, every layout that is stated.
type Stated = Vec<Vec<Layout>>;

/// Those of the arguments and of the results, on so many `devices`. That which the devices use is first.
pub(super) fn layouts(
    whole: &Program<'_>,
    partitioned: &Program<'_>,
    devices: usize,
) -> Result<(Stated, Stated)> {
    let (body, manual) = (partitioned.body, partitioned.manual_entry());
    let (ours, theirs) = (whole.entry().function, partitioned.entry().function);
    if manual.is_none() && devices > 1 {
        let message = "the function is not partitioned: its body is not one `sdy.manual_computation` \
                       that takes its arguments and gives its results";
        return Err(Fault::Interface(message.into()).into());
    }
    let stated = |used: Option<&Arc<TensorSharding>>, ty: TypeId, attrs: [AttrId; 2]| {
        let mut layouts =
            Vec::from_iter(used.map(|it| layout(partitioned, it, devices)).transpose()?);
        let shape = whole.body.table().tensor(ty).map_or(&[][..], |tensor| &tensor.shape);
        for (program, attrs) in [whole, partitioned].into_iter().zip(attrs) {
            let Some(sharding) = TensorSharding::in_dictionary(program.body.table(), attrs) else {
                continue;
            };
            let layout = layout(program, sharding, devices)?;
            // An open dimension may be split further, and an uneven split cannot be kept.
            let mut dimensions = sharding.dimensions.iter().zip(shape).enumerate();
            if dimensions
                .all(|(at, (it, &size))| !it.is_open && size % layout.shard_count(at) as i64 == 0)
            {
                layouts.push(layout);
            }
        }
        layouts.dedup();
        Ok(layouts)
    };
    let [taken, given] = [sdy::operand_shardings, sdy::result_shardings]
        .map(|of| manual.map_or(&[][..], |op| of(body, op)));
    let argument =
        |(at, &ty)| stated(taken.get(at), ty, [ours, theirs].map(|it| it.argument_attrs(at)));
    let result =
        |(at, &ty)| stated(given.get(at), ty, [ours, theirs].map(|it| it.result_attrs(at)));
    Ok((
        ours.inputs.iter().enumerate().map(argument).collect::<Result<_>>()?,
        ours.results.iter().enumerate().map(result).collect::<Result<_>>()?,
    ))
}

fn layout(program: &Program<'_>, sharding: &TensorSharding, devices: usize) -> Result<Layout> {
    match program.mesh(&sharding.mesh)? {
        mesh if mesh.axes.is_empty() => Ok(Layout::replicated(&[devices])),
        mesh => Layout::on_mesh(sharding, mesh, |_| true),
    }
}
