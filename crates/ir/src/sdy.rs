//! Reading and writing the meshes and annotations of Shardy's dialect.
//!
//! To write one, give [`Builder::entry_of`] the value, or an [`Attr::Shardings`] or [`Attr::ManualAxes`].

use std::borrow::Borrow;
use std::sync::Arc;

pub use crate::attr::sdy::{
    AxisRef, DimensionSharding, FactorMapping, Mesh, MeshAxes, MeshRef, PropagationDirection,
    ShardingRule, SubAxis, TensorSharding,
};
use crate::{Attr, AttrId, Body, Builder, Family, Key, OpId, OpKind, Table};

impl Mesh {
    /// The symbol and the mesh of an `sdy.mesh` op.
    pub fn of(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<(&str, &Arc<Mesh>)> {
        let (OpKind::SdyMesh, Attr::Mesh(mesh)) = (body.kind(op), body.attr(op, Key::MESH)?) else {
            return None;
        };
        Some((body.text_attr(op, Key::SYM_NAME)?, mesh))
    }

    /// Writes the op `sdy.mesh @name`.
    pub fn write(&self, out: &mut Builder, name: &str) -> OpId {
        let name = out.entry_of(Key::SYM_NAME, Attr::String(name.into()));
        let mesh = out.entry_of(Key::MESH, Attr::Mesh(Arc::new(self.clone())));
        let attrs = out.table_mut().dictionary(&[name, mesh]);
        out.op(OpKind::SdyMesh, &[], &[], attrs, &[])
    }
}

impl TensorSharding {
    /// The `sdy.sharding` in the dictionary of an argument or a result of a function.
    pub fn in_dictionary(table: &Table, dictionary: AttrId) -> Option<&Arc<TensorSharding>> {
        match &table[table.lookup(dictionary, Key::SDY_SHARDING)?] {
            Attr::Sharding(sharding) => Some(sharding),
            _ => None,
        }
    }
}

impl From<TensorSharding> for Attr {
    fn from(sharding: TensorSharding) -> Attr {
        Attr::Sharding(Arc::new(sharding))
    }
}

impl ShardingRule {
    /// The `sdy.sharding_rule` of `op`.
    pub fn of(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<&Arc<ShardingRule>> {
        match body.attr(op, Key::SDY_SHARDING_RULE)? {
            Attr::ShardingRule(rule) => Some(rule),
            _ => None,
        }
    }
}

impl PropagationDirection {
    /// The `allowed_direction` of an `sdy.propagation_barrier`.
    pub fn of(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<PropagationDirection> {
        PropagationDirection::from_number(body.int_attr(op, Key::ALLOWED_DIRECTION)?)
    }
}

/// The layouts that `op` states for its results: one for each, or none.
///
/// They are the sharding of a constraint, a reshard or one of sdy's collectives, the `out_shardings` of a
/// computation, or the `sdy.sharding` of any other op.
pub fn result_shardings(body: &Body<impl Borrow<Table>>, op: OpId) -> &[Arc<TensorSharding>] {
    let key = match body.kind(op) {
        OpKind::SdyManualComputation | OpKind::SdyNamedComputation => Key::OUT_SHARDINGS,
        kind if kind.family() != Family::SdyAnnotation => Key::SDY_SHARDING,
        kind if kind.declaration().lists(Key::OUT_SHARDING) => Key::OUT_SHARDING,
        _ => Key::SHARDING,
    };
    shardings_under(body, op, key)
}

/// The `in_shardings` of a manual or a named computation: one for each operand, or none.
pub fn operand_shardings(body: &Body<impl Borrow<Table>>, op: OpId) -> &[Arc<TensorSharding>] {
    shardings_under(body, op, Key::IN_SHARDINGS)
}

fn shardings_under(body: &Body<impl Borrow<Table>>, op: OpId, key: Key) -> &[Arc<TensorSharding>] {
    match body.attr(op, key) {
        Some(Attr::Sharding(sharding)) => std::slice::from_ref(sharding),
        Some(Attr::Shardings(shardings)) => shardings,
        _ => &[],
    }
}

/// The axes along which the body of an `sdy.manual_computation` is local.
pub fn manual_axes(body: &Body<impl Borrow<Table>>, op: OpId) -> &[Box<str>] {
    match body.attr(op, Key::MANUAL_AXES) {
        Some(Attr::ManualAxes(axes)) => axes,
        _ => &[],
    }
}
