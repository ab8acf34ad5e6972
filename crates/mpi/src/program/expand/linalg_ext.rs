//! The ops of `tm_tensor` and `iree_linalg_ext`, of which upstream knows nothing.

use std::cell::RefCell;

use shardwright_ir::OpKind::*;
use shardwright_ir::linalg_ext::{Extension, Scatter, dimension, is_inclusive};
use shardwright_ir::{Body, Builder, Copier, IntPredicate, Mixed, OpId, TypeId, ValueId};

use super::nests::{clamped, element, extract, fold, generate, insert, is_inside, map, scaled};
use crate::lower::{Lowering, Refusal};

/// The region of an op, which can be written any number of times.
struct Region<'a, 'body> {
    source: &'body Body,
    op: OpId,
    copier: RefCell<&'a mut Copier<'body>>,
}

impl Region<'_, '_> {
    /// What it yields for `arguments`.
    fn apply(&self, out: &mut Builder, arguments: &[ValueId]) -> ValueId {
        let (source, mut copier) = (self.source, self.copier.borrow_mut());
        let block = source.region_entry(self.op, 0).expect("the op has been verified");
        source
            .arguments(block)
            .iter()
            .zip(arguments)
            .for_each(|(&old, &new)| copier.bind(out, old, new));
        let ops = source.ops(block);
        ops[..ops.len() - 1].iter().for_each(|&op| _ = copier.op(out, op));
        copier.value(out, source.yielded(block)[0])
    }
}

impl Lowering<'_> {
    pub(super) fn expand_extension(
        &mut self,
        extension: Extension,
        op: OpId,
    ) -> Result<(), Refusal> {
        let (source, operands) = (self.source, self.values(self.source.operands(op)));
        self.copier.enter(&mut self.out, op);
        let (out, region) =
            (&mut self.out, Region { source, op, copier: RefCell::new(&mut self.copier) });
        let results = match extension {
            Extension::Scan => scan(out, &region, &operands).to_vec(),
            Extension::Scatter => vec![scatter(out, &region, &operands)?],
            Extension::Sort => sort(out, &region, &operands)?,
            Extension::Attention | Extension::TopK => {
                return Err("export it decomposed, as torch-mlir does by default".into());
            }
        };
        for (old, new) in source.results(op).zip(results) {
            let new = self.out.cast(new, source.ty(old));
            self.copier.bind(&mut self.out, old, new);
        }
        Ok(())
    }
}

/// `index` with `at` in place of one of its entries.
fn replaced(index: &[Mixed], dim: usize, at: Mixed) -> Vec<Mixed> {
    [&index[..dim], &[at], &index[dim + 1..]].concat()
}

fn holds(out: &mut Builder, predicate: IntPredicate, sides: [Mixed; 2]) -> ValueId {
    let [left, right] = sides.map(|side| out.materialize(side));
    out.compare(predicate, left, right)
}

fn scan(out: &mut Builder, region: &Region, operands: &[ValueId]) -> [ValueId; 2] {
    let (terms, accumulator) = (operands[0], operands[2]);
    let (along, is_inclusive) =
        (dimension(region.source, region.op), is_inclusive(region.source, region.op));
    let sizes = out.sizes(terms);
    let totals = fold(out, &sizes, operands[1], &|out, at, totals| {
        let is_first = holds(out, IntPredicate::Eq, [at[along], Mixed::Static(0)]);
        let total = out.if_else(is_first, |out, is_first| match (is_first, is_inclusive) {
            (true, true) => [extract(out, terms, at)],
            (true, false) => {
                [extract(out, accumulator, &[&at[..along], &at[along + 1..]].concat())]
            }
            (false, _) => {
                let before = &replaced(at, along, scaled(out, at[along], 1, -1));
                let pair = [
                    extract(out, totals, before),
                    extract(out, terms, if is_inclusive { at } else { before }),
                ];
                [region.apply(out, &pair)]
            }
        });
        insert(out, total.get(0).expect("it yields one value"), totals, at)
    });
    // The accumulator changes only where the region has run.
    let has_run = holds(out, IntPredicate::Sgt, [sizes[along], Mixed::Static(1)]);
    let last = map(out, accumulator, element(out, accumulator), |out, old| {
        let mut at =
            Vec::from_iter((1..sizes.len()).map(|dim| Mixed::Dynamic(out.loop_index(dim - 1))));
        at.insert(along, scaled(out, sizes[along], 1, -1));
        let last = out.if_else(has_run, |out, has_run| {
            [if has_run { extract(out, totals, &at) } else { old }]
        });
        last.get(0).expect("it yields one value")
    });
    [totals, last]
}

fn scatter(out: &mut Builder, region: &Region, operands: &[ValueId]) -> Result<ValueId, Refusal> {
    let (updates, indices) = (operands[0], operands[1]);
    let Scatter { batch_rank, dims } =
        Scatter::of(region.source, region.op).ok_or("its ranks do not fit")?;
    let sizes = out.sizes(updates);
    Ok(fold(out, &sizes, operands[2], &|out, at, target| {
        let mut place = Vec::new();
        for dim in &dims {
            let mut index = dim.update.map_or(Mixed::Static(0), |own| at[own]);
            if let Some(entry) = dim.entry {
                let vector = [&at[..batch_rank], &[Mixed::Static(entry as i64)]].concat();
                let rank = out.shape(indices).len();
                let start = extract(out, indices, &vector[..rank]);
                let start = Mixed::Dynamic(out.index_cast(start, TypeId::INDEX));
                index = out.index_op(ArithAddi, start, index);
            }
            place.push(index);
        }
        let is_inside = is_inside(out, target, &place);
        out.assert(is_inside, "an index of a gather or a scatter is out of range");
        let pair = [extract(out, updates, at), extract(out, target, &place)];
        let new = region.apply(out, &pair);
        insert(out, new, target, &place)
    }))
}

/// A bitonic network on the positions of the elements. Ties go by position, so the sort is stable.
fn sort(out: &mut Builder, region: &Region, operands: &[ValueId]) -> Result<Vec<ValueId>, Refusal> {
    let (along, sizes) = (dimension(region.source, region.op), out.sizes(operands[0]));
    let length = sizes[along].constant().ok_or("the size that it sorts along must be static")?;
    let mut order = generate(out, &sizes, TypeId::INDEX, |out, at| out.materialize(at[along]));
    for level in 0..(length as u64).next_power_of_two().ilog2() as i64 {
        order = fold(out, &[Mixed::Static(level + 1)], order, &|out, step, order| {
            // A level first pairs each position with its mirror image, and then with ever nearer ones.
            let is_first = holds(out, IntPredicate::Eq, [step[0], Mixed::Static(0)]);
            let distance = out.index_op(ArithShrui, Mixed::Static(1 << level), step[0]);
            let [mirror, distance] =
                [Mixed::Static((2 << level) - 1), distance].map(|it| out.materialize(it));
            let flipped = Mixed::Dynamic(out.select(is_first, mirror, distance));
            generate(out, &sizes, TypeId::INDEX, |out, at| {
                let partner = out.index_op(ArithXori, at[along], flipped);
                let has_partner = holds(out, IntPredicate::Ult, [partner, sizes[along]]);
                let is_lower = holds(out, IntPredicate::Ult, [at[along], partner]);
                let partner = replaced(at, along, clamped(out, partner, sizes[along]));
                let [own, other] = [extract(out, order, at), extract(out, order, &partner)];
                let [keeps, swaps] = [[own, other], [other, own]].map(|pair| {
                    let places = pair.map(|position| replaced(at, along, Mixed::Dynamic(position)));
                    let pairs =
                        operands.iter().map(|&it| places.each_ref().map(|at| extract(out, it, at)));
                    let arguments = Vec::from_iter(pairs.flatten());
                    region.apply(out, &arguments)
                });
                let is_tie = out.compare(IntPredicate::Eq, keeps, swaps);
                let is_earlier = out.compare(IntPredicate::Ult, own, other);
                let goes_first = out.select(is_tie, is_earlier, keeps);
                let stays = out.compare(IntPredicate::Eq, goes_first, is_lower);
                let chosen = out.select(stays, own, other);
                out.select(has_partner, chosen, own)
            })
        });
    }
    let sorted = |&operand: &ValueId| {
        generate(out, &sizes, element(out, operand), |out, at| {
            let position = Mixed::Dynamic(extract(out, order, at));
            extract(out, operand, &replaced(at, along, position))
        })
    };
    Ok(operands.iter().map(sorted).collect())
}
