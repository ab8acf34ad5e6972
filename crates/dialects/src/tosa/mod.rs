//! Rules of the TOSA dialect.

mod attributes;
mod elementwise;
mod moves;
mod sums;
mod windows;

use shardwright_ir::{Family, OpKind};
use shardwright_sharding::{Access, Effort};
use smallvec::SmallVec;

use crate::arith;
use crate::builder::RuleBuilder;
use crate::entry::Entry;
use sums::{argmax, local_argmax, local_product, local_reduce, matmul, reduce};

const POOL: Entry = Entry::new(
    windows::pool,
    "Batch, channels, and space with halos; an average only where it does not pad.",
);

pub(crate) fn entry(kind: OpKind) -> Option<Entry> {
    use OpKind::*;
    Some(match kind {
        TosaConst => arith::CONSTANT,
        _ if kind.family() == Family::TosaReduction => {
            Entry::new(reduce, "Every dimension. Along its axis the result is partial, but floats are multiplied whole.")
                .local(local_reduce)
        }
        TosaArgmax => Entry::new(
            argmax,
            "Every dimension. Along its axis the devices compare their candidates.",
        )
        .local(local_argmax),
        TosaMatmul => Entry::new(matmul, "Batch, rows, columns and the sum.").local(local_product),
        TosaConv2d | TosaConv3d | TosaDepthwiseConv2d => {
            Entry::new(windows::convolution, "Batch, channels, and space with halos.")
                .local(local_product)
        }
        TosaMaxPool2d => POOL.local(local_reduce),
        TosaAvgPool2d => POOL,

        TosaTransposeConv2d => {
            Entry::new(windows::transposed_convolution, "Batch and channels.").local(local_product)
        }
        TosaResize => Entry::new(|rule| independent(rule, &[0, 3], 1), "Batch and channels."),
        TosaFft2d | TosaRfft2d => Entry::new(
            |rule| independent(rule, &[0], 2),
            "Batch. Each result needs its whole image.",
        ),
        TosaCastFromBlockScaled | TosaCastToBlockScaled => {
            Entry::new(block_cast, "All but the last dimension, which has the blocks.")
        }
        TosaMatmulTBlockScaled => Entry::new(block_matmul, "Rows and columns."),
        TosaDim => Entry::new(
            |_| Some(()),
            "Takes its operand whole, because a TOSA shape must stay a constant expression.",
        ),
        TosaCondIf | TosaWhileLoop => {
            Entry::without_rule("Not split: lower it with `--tosa-to-scf` first.")
        }
        TosaCustom => Entry::without_rule("Split only by a rule of your own."),
        TosaVariable | TosaVariableRead | TosaVariableWrite => {
            Entry::without_rule("Not split: a variable is whole on every device.")
        }
        _ => return elementwise::entry(kind).or_else(|| moves::entry(kind)),
    })
}

/// An op that treats each index of `dims` by itself, in its first `inputs` operands and all its results.
fn independent(rule: &mut RuleBuilder, dims: &[usize], inputs: usize) -> Option<()> {
    let access = |dim: usize| {
        if dims.contains(&dim) { rule.parallel::<1>()[0].into() } else { Access::Whole }
    };
    let accesses: SmallVec<[Access; 5]> = (0..=*dims.last()?).map(access).collect();
    for port in 0..inputs.min(rule.operands().len()) {
        rule.operand(port, accesses.iter().copied());
    }
    for result in 0..rule.body.results(rule.op).len() {
        rule.result(result, accesses.iter().copied());
    }
    rule.work(Effort::Light, 1);
    Some(())
}

fn block_cast(rule: &mut RuleBuilder) -> Option<()> {
    let leading: SmallVec<[usize; 5]> = (0..rule.shape(0).len().checked_sub(1)?).collect();
    independent(rule, &leading, 2)
}

fn block_matmul(rule: &mut RuleBuilder) -> Option<()> {
    let [m, n] = rule.parallel();
    for (port, factor) in [m, m, n, n].into_iter().enumerate().take(rule.operands().len()) {
        rule.operand(port, [Access::Whole, factor.into()]);
    }
    rule.result(0, [Access::Whole, m.into(), n.into()]).work(Effort::Contraction, 2);
    Some(())
}
