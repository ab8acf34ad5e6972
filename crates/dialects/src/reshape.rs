//! Reshapes: each group of dimensions is one factor, and the dimensions are its digits.

use std::ops::Range;

use shardwright_ir::DYNAMIC;
use shardwright_ir::views::Reassociation;
use shardwright_sharding::{Access, FactorKind, Tilings};
use smallvec::{SmallVec, smallvec};

use crate::builder::RuleBuilder;
use crate::entry::Entry;

pub(crate) const RESHAPE: Entry = Entry::new(
    reshape,
    "Every dimension. A layout keeps its factors through merged and split dimensions.",
);

/// Dimensions of the operand, and those of the result with the same elements.
type Group = [Range<usize>; 2];

fn reshape(rule: &mut RuleBuilder) -> Option<()> {
    let source = rule.operands()[0];
    let shapes = [rule.body.shape(source), rule.result_shape()];
    let groups = match Reassociation::of(rule.body, rule.op) {
        Some(given) => {
            let expands = given.collapsed == source;
            let group = |(dim, group): (usize, Range<usize>)| {
                if expands { [dim..dim + 1, group] } else { [group, dim..dim + 1] }
            };
            given.groups.into_iter().enumerate().map(group).collect()
        }
        None => find_groups(shapes),
    };
    let mut accesses: [SmallVec<[Access; 5]>; 2] =
        shapes.map(|shape| smallvec![Access::Whole; shape.len()]);
    for group in groups {
        let sides = [0, 1].map(|side| &shapes[side][group[side].clone()]);
        let size = if sides.iter().any(|side| side.contains(&DYNAMIC)) {
            DYNAMIC
        } else {
            product(sides[0])
        };
        if size == 1 || sides.iter().any(|side| product(side) == 1) {
            continue;
        }
        let factor = rule.sized_factor(FactorKind::Parallel, size);
        for ((sizes, dims), accesses) in sides.into_iter().zip(group).zip(&mut accesses) {
            let long: SmallVec<[usize; 4]> =
                (0..sizes.len()).filter(|&index| sizes[index] != 1).collect();
            for &index in &long {
                accesses[dims.start + index] = match long[..] {
                    [_] => factor.into(),
                    _ => Access::Digit {
                        factor,
                        stride: product(&sizes[index + 1..]),
                        major: index == long[0],
                    },
                };
            }
        }
    }
    let [operand, result] = accesses;
    rule.operand(0, operand)
        .result(0, result)
        .linear(None, [0])
        .tilings(Tilings::Windows)
        .takes_pieces();
    Some(())
}

fn product(sizes: &[i64]) -> i64 {
    if sizes.contains(&DYNAMIC) {
        DYNAMIC
    } else {
        sizes.iter().fold(1, |product, &size| product.saturating_mul(size))
    }
}

/// The smallest groups with equal static sizes at both ends, and one for whatever lies between.
fn find_groups(shapes: [&[i64]; 2]) -> SmallVec<[Group; 5]> {
    let mut rest: Group = shapes.map(|shape| 0..shape.len());
    let mut groups = SmallVec::new();
    for from_front in [true, false] {
        while let Some(lens) =
            smallest_group([0, 1].map(|side| &shapes[side][rest[side].clone()]), from_front)
        {
            groups.push([0, 1].map(|side| {
                let Range { start, end } = rest[side];
                let border = if from_front { start + lens[side] } else { end - lens[side] };
                let (taken, left) = if from_front {
                    (start..border, border..end)
                } else {
                    (border..end, start..border)
                };
                rest[side] = left;
                taken
            }));
        }
    }
    groups.push(rest);
    groups
}

/// How many dimensions at one end of each shape have the same product.
fn smallest_group(shapes: [&[i64]; 2], from_front: bool) -> Option<[usize; 2]> {
    let (mut lens, mut products) = ([0, 0], [1i64, 1]);
    while products[0] != products[1] || products[0] == 1 {
        let side = usize::from(products[1] < products[0]);
        let dim =
            if from_front { lens[side] } else { shapes[side].len().checked_sub(lens[side] + 1)? };
        products[side] =
            products[side].checked_mul(*shapes[side].get(dim).filter(|&&size| size > 0)?)?;
        lens[side] += 1;
    }
    Some(lens)
}
