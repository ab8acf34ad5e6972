//! The annotations of the shard dialect.

use std::sync::Arc;

use shardwright_ir::shard::{Grid, Sharding};
use shardwright_ir::{Body, Key, OpId, OpKind, Problem, ValueId};
use shardwright_sharding::{Annotation, Layout, Reach, Role};

use crate::builder::RuleBuilder;
use crate::entry::Entry;
use crate::facts::Facts;
use crate::local::Local;

pub(crate) fn entry(kind: OpKind) -> Entry {
    let entry = Entry::new(reads_only_sizes, "");
    if kind == OpKind::ShardGetSharding { entry.local(get_sharding).always() } else { entry }
}

fn reads_only_sizes(rule: &mut RuleBuilder) -> Option<()> {
    if !rule.operands().is_empty() {
        rule.role(0, Role::Shape);
    }
    Some(())
}

/// The sharding that the tensor is annotated with, or else the nearest one to its layout.
fn get_sharding(local: &mut Local) -> Option<ValueId> {
    let tensor = local.body.operands(local.op)[0];
    let annotated = local.facts.sharding(tensor).map(|sharding| (**sharding).clone());
    let shape = local.body.shape(tensor);
    let nearest =
        || local.layouts[0].standardized(shape).to_sharding(local.out.grid.as_ref()?, shape);
    Some(annotated.or_else(nearest)?.write(local.out))
}

/// What a `shard.shard` says. `find_grid` finds a grid by its symbol.
pub(crate) fn annotation(
    body: &Body,
    facts: &Facts,
    op: OpId,
    find_grid: &mut dyn FnMut(&str) -> Option<Arc<Grid>>,
) -> Result<Annotation, Problem> {
    let &[value, sharding] = body.operands(op) else {
        return Err(Problem::error(op, "malformed annotation"));
    };
    let sharding = facts.sharding(sharding).ok_or_else(|| {
        Problem::error(op, "the sharding of this annotation is not known at compile time")
            .with_help("make it with `shard.sharding` in the same function")
    })?;
    let grid = find_grid(&sharding.grid)
        .ok_or_else(|| Problem::error(op, format!("grid @{} is not defined", sharding.grid)))?;
    let layout = layout(body, op, sharding, &grid, value)?;
    if facts.varies(value) && !layout.is_whole() {
        return Err(Problem::error(
            op,
            "this value differs from device to device, so it has no layout",
        )
        .with_help(
            "it comes from an explicit collective or device index; annotate the value before that",
        ));
    }
    let reach = body.attr_id(op, Key::ANNOTATE_FOR_USERS).map_or(Reach::Producer, |_| Reach::Users);
    let operand_name = body.table().owned_name(body.name(value));
    Ok(Annotation { constraint: layout.into(), grid, reach, group: None, operand_name })
}

/// The layout that `sharding`, which `op` names, gives `tensor`.
pub fn layout(
    body: &Body,
    op: OpId,
    sharding: &Sharding,
    grid: &Grid,
    tensor: ValueId,
) -> Result<Layout, Problem> {
    let layout = Layout::from_sharding(sharding, grid, body.shape(tensor))
        .map_err(|error| Problem::error(op, error.to_string()))?;
    let scalar = body.table().scalar(body.ty(tensor));
    match layout.partial.as_ref().map(|partial| partial.combiner) {
        Some(combiner) if scalar.and_then(|scalar| combiner.on(scalar)) != Some(combiner) => {
            Err(Problem::error(op, "no collective computes this reduction on this element type"))
        }
        _ => Ok(layout),
    }
}
