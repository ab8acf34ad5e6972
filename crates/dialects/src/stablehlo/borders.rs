//! A concatenation of a tensor with rows of itself, as a pad that reflects or repeats its edges is written.
//!
//! It reads only that tensor, so each device finds the new rows among its own and its halos.

use shardwright_emit::stablehlo::Hlo;
use shardwright_ir::stablehlo::{ComparisonDirection, GatherDimensions};
use shardwright_ir::{Body, Key, OpId, OpKind, ValueId};
use shardwright_sharding::{Access, Dim, Role, Spans, Tilings};

use crate::builder::RuleBuilder;
use crate::facts::{Excerpt, Facts};
use crate::local::Local;

/// The most rows of a result whose sources are listed.
const MOST_ROWS: i64 = 1 << 20;

/// Such a concatenation.
struct Bordered {
    dim: usize,
    /// The operand that the others come from.
    port: usize,
    /// The first row, the step and the length of each operand that has any.
    runs: Vec<[i64; 3]>,
}

impl Bordered {
    fn of(body: &Body, facts: &Facts, op: OpId) -> Option<Bordered> {
        let (dim, operands) = (body.int_attr(op, Key::DIMENSION)? as usize, body.operands(op));
        let (len, shape) = (|value| body.shape(value)[dim], body.shape(body.result(op)));
        let port = (0..operands.len()).max_by_key(|&port| len(operands[port]))?;
        let run = |(own, &value): (usize, &ValueId)| {
            if own == port {
                return Some([0, 1, len(value)]);
            }
            let Excerpt { source, around, first, step, len } =
                facts.of(value)?.excerpt.as_deref()?;
            let is_own = *around == Excerpt::around(shape, dim)
                && *source == body.table().owned_name(body.name(operands[port]));
            is_own.then_some([*first, *step, *len])
        };
        let runs = operands.iter().enumerate().filter(|it| len(*it.1) > 0).map(run);
        let runs = runs.collect::<Option<Vec<_>>>()?;
        (runs.len() > 1 && shape[dim] <= MOST_ROWS).then_some(Bordered { dim, port, runs })
    }
}

/// Declares nothing unless the op is such a one, and its new rows come from nearby.
pub(super) fn describe(rule: &mut RuleBuilder) -> Option<()> {
    let Bordered { dim, port, runs } = Bordered::of(rule.body, rule.facts, rule.op)?;
    let rows =
        runs.iter().flat_map(|&[first, step, len]| (0..len).map(move |it| [first + step * it; 2]));
    let (spans, size) = (Spans::from_iter(rows), rule.shape(port)[dim]);
    spans.is_local(size).then_some(())?;
    let factors = rule.result_factors();
    let mut accesses = Vec::from_iter(factors.iter().copied().map(Access::from));
    accesses[dim] = rule.listed(factors[dim], spans, size)?;
    for other in (0..rule.operands().len()).filter(|&other| other != port) {
        rule.role(other, Role::Shape);
    }
    rule.operand(port, accesses).tilings(Tilings::Windows);
    Some(())
}

/// `None` unless the op has been [described](describe) here.
pub(super) fn write(local: &mut Local) -> Option<ValueId> {
    local.rule.ports.iter().any(|port| port.role == Role::Shape).then_some(())?;
    let Bordered { dim, port, runs } = Bordered::of(local.body, local.facts, local.op)?;
    let (held, layout, is_split) =
        (local.held(port), local.result_layout(), local.is_split(port, dim));
    let mut out = Hlo(local.out);
    if !is_split {
        let parts =
            Vec::from_iter(runs.into_iter().map(|run| rows(&mut out, held.shard, dim, run)));
        return Some(out.concatenate(&parts, dim));
    }
    let size = runs.iter().map(|run| run[2]).sum();
    let positions = out.global_indices(layout, Dim::new(dim), size);
    let (mut indices, mut start) = (None, 0);
    for [first, step, len] in runs {
        let own = out.with(OpKind::StablehloMultiply, positions, step);
        let own = out.with(OpKind::StablehloAdd, own, first - step * start);
        indices = Some(indices.map_or(own, |earlier| {
            let border = out.like(positions, start);
            let is_before = out.compare(ComparisonDirection::Lt, positions, border);
            out.select((is_before, &[]), earlier, own)
        }));
        start += len;
    }
    let [_, indices] = out.locate(held.layout, Dim::new(dim), held.shape[dim], indices?);
    let mut sizes = out.dims(held.shard);
    sizes[dim] = 1;
    let dims = GatherDimensions {
        offset_dims: (0..sizes.len()).filter(|&it| it != dim).collect(),
        collapsed_slice_dims: [dim].into_iter().collect(),
        start_index_map: [dim].into_iter().collect(),
        index_vector_dim: 1,
        ..GatherDimensions::default()
    };
    Some(out.gather([held.shard, indices], dims, &sizes, local.result_types[0]))
}

/// One run of the rows of `value`.
fn rows(out: &mut Hlo, value: ValueId, dim: usize, [first, step, len]: [i64; 3]) -> ValueId {
    let last = first + step * (len - 1);
    let part = out.rows(value, dim, first.min(last), (last - first).abs() + 1);
    let mut shape = out.dims(part);
    match step {
        _ if len == 1 => part,
        0 => {
            shape[dim] = len;
            out.broadcast(part, &shape, &Vec::from_iter(0..shape.len()))
        }
        -1 => {
            let (dims, ty) = (out.array_entry(Key::DIMENSIONS, &[dim as i64]), out.ty(part));
            out.value_op(OpKind::StablehloReverse, &[part], ty, &[dims])
        }
        _ => part,
    }
}
