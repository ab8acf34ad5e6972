//! A scatter into a split tensor, or of split updates.

use shardwright_emit::shard::{IndexMap, Shorthands};
use shardwright_ir::linalg_ext::Scatter;
use shardwright_ir::{IntPredicate, Key, Mixed, Scalar, TypeId, ValueId};
use shardwright_sharding::{Access, Combiner};
use smallvec::{SmallVec, smallvec};

use super::combining::combining_op;
use crate::builder::RuleBuilder;
use crate::local::Local;
use crate::traits::BodyTraits;

const UPDATES: usize = 0;
const INDICES: usize = 1;
const TARGET: usize = 2;

pub(super) fn describe(rule: &mut RuleBuilder) -> Option<()> {
    let (body, op) = (rule.body, rule.op);
    let Scatter { batch_rank, dims } = Scatter::of(body, op)?;
    let (updates, target) = (rule.shape(UPDATES), rule.shape(TARGET));
    let mut of_updates: SmallVec<[Access; 5]> = smallvec![Access::Whole; updates.len()];
    if let Some(combiner) = combining_op(body, op).and_then(|it| rule.combiner(0, it.1)) {
        of_updates[..batch_rank].fill_with(|| rule.reduction().into());
        rule.combine(0, combiner, Some(TARGET));
        if combiner == Combiner::Sum {
            rule.linear(Some(combiner), [UPDATES, TARGET]);
        }
    }
    // Other devices' updates land in a spare row, where the region must be able to run on anything.
    let index_type = body.table().scalar(body.ty(rule.operands()[INDICES]));
    let can_divert = matches!(index_type, Some(Scalar::Int(32 | 64) | Scalar::Index))
        && body.table().scalar(body.ty(body.result(op))).is_some()
        && !BodyTraits::of(body, op).can_trap;
    let mut of_target = SmallVec::<[Access; 5]>::new();
    for (dim, &size) in dims.iter().zip(target) {
        let extent = dim.update.map_or(1, |own| updates[own]);
        let is_free = match dim.entry {
            Some(_) => extent == 1 && can_divert,
            None => extent == size && size >= 0,
        };
        let access = if is_free { rule.parallel::<1>()[0].into() } else { Access::Whole };
        if let (None, Some(own)) = (dim.entry, dim.update) {
            of_updates[own] = access;
        }
        of_target.push(access);
    }
    rule.operand(INDICES, of_updates[..batch_rank].iter().copied())
        .operand(UPDATES, of_updates)
        .operand(TARGET, of_target.iter().copied())
        .result(0, of_target);
    Some(())
}

pub(super) fn local(local: &mut Local) -> Option<ValueId> {
    let scatter = Scatter::of(local.body, local.op)?;
    let (batch, combiner) = (0..scatter.batch_rank, local.rule.results()[0].combiner);
    let mut operands = [UPDATES, INDICES, TARGET].map(|port| local.operands[port]);
    let mut attrs = local.body[local.op].attrs;
    if let Some(combiner) = combiner {
        operands[UPDATES] = local.masked(UPDATES, batch.clone(), |scalar| combiner.neutral(scalar));
        operands[INDICES] = local.masked(INDICES, batch, |_| 0);
    }
    let mut indexed = SmallVec::<[Indexed; 2]>::new();
    for (dim, own) in scatter.dims.iter().enumerate() {
        if let Some(entry) = own.entry.filter(|_| local.is_split(TARGET, dim)) {
            let spare = local.out.size(operands[TARGET], dim);
            indexed.push(Indexed { dim, entry, map: local.dim_map(TARGET, dim), spare });
        }
    }
    if !indexed.is_empty() || operands[INDICES] != local.operands[INDICES] {
        let repeats = local.out.table_mut().number(0, Scalar::Int(1));
        attrs = local.out.table_mut().updated(attrs, &[(Key::UNIQUE_INDICES, repeats)]);
    }
    if indexed.is_empty() {
        return Some(local.copy_with(&operands, attrs)[0]);
    }

    let out = &mut *local.out;
    let (sizes, index_type) = (out.sizes(operands[TARGET]), out.ty(operands[INDICES]));
    let (element, origin) = (out.table().element(index_type), vec![Mixed::Static(0); sizes.len()]);
    let has_vectors = out.shape(operands[INDICES]).len() > scatter.batch_rank;
    let diverted = out.pointwise(&[operands[INDICES]], element, |out, it| {
        let global = out.index_cast(it[0], TypeId::INDEX);
        let place = has_vectors.then(|| Mixed::Dynamic(out.loop_index(scatter.batch_rank)));
        let index = indexed.iter().fold(global, |other, Indexed { entry, map, spare, .. }| {
            let ((holds, own), spare) =
                (map.local(out, Mixed::Dynamic(global)), out.materialize(*spare));
            let own = out.select(holds, own, spare);
            let Some(place) = place else { return own };
            let is_its = out.test(IntPredicate::Eq, place, Mixed::Static(*entry as i64));
            out.select(is_its, own, other)
        });
        out.index_cast(index, element)
    });
    operands[INDICES] = out.cast(diverted, index_type);
    let mut larger = sizes.clone();
    indexed.iter().for_each(|it| larger[it.dim] = out.add(it.spare, Mixed::Static(1)));
    let element = out.table().element(local.result_types[0]);
    let room = out.empty(&larger, element);
    operands[TARGET] = out.insert_slice(operands[TARGET], room, &origin);

    let regions = local.copier.regions(out, local.op);
    local.copier.enter(out, local.op);
    let ty = out.ty(room);
    let op = out.op(local.body.kind(local.op), &operands, &[ty], attrs, &regions);
    let updated = out.result(op);
    let kept = out.extract_slice(updated, &origin, &sizes);
    Some(out.cast(kept, local.result_types[0]))
}

/// A split dimension of the result that an entry of the index vectors chooses from.
struct Indexed {
    dim: usize,
    entry: usize,
    map: IndexMap,
    /// The index of the row that is added to the shard for the updates of other devices.
    spare: Mixed,
}
