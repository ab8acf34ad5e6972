//! The linalg ops that are no loop nest.

use shardwright_ir::{Key, OpKind};

use crate::calculator::{Calculator, DIVIDE, SUBTRACT};
use crate::error::{Result, malformed};
use crate::tensor::{Dims, POISON, Tensor, checked_sizes};
use crate::value::{Invocation, Value};

pub(super) fn softmax(op: &Invocation<'_>, calculator: &mut Calculator) -> Result<Tensor> {
    let (input, dimension) = (op.tensor(0)?, op.int(op.key("dimension")?)?);
    let largest = calculator.reduce(OpKind::ArithMaxnumf, input, dimension)?;
    let shifted = calculator.binary(SUBTRACT, input, &largest)?;
    let powers = calculator.op(OpKind::MathExp, &[&shifted])?;
    let total = calculator.reduce(OpKind::ArithAddf, &powers, dimension)?;
    calculator.binary(DIVIDE, &powers, &total)
}

pub(super) fn pack(op: &Invocation<'_>) -> Result<Tensor> {
    let (source, packed) = (op.tensor(0)?, op.tensor(1)?);
    let tiling = Tiling::of(op, packed.shape())?;
    let has_padding = !op.body.operand_group(op.op, 2).is_empty();
    let padding = op.operands.get(2).filter(|_| has_padding).map_or(Ok(POISON), Value::word)?;
    let padded = source.padded(&margins(source.shape(), &tiling.covered), padding)?;
    padded.reshaped(&tiling.split)?.transposed(&tiling.order)
}

pub(super) fn unpack(op: &Invocation<'_>) -> Result<Tensor> {
    let (packed, destination) = (op.tensor(0)?, op.tensor(1)?);
    let tiling = Tiling::of(op, packed.shape())?;
    let mut inverse: Dims = (0..tiling.order.len()).collect();
    inverse.sort_by_key(|&position| tiling.order[position]);
    let covered = packed.transposed(&inverse)?.reshaped(&tiling.covered)?;
    covered.padded(&margins(&tiling.covered, destination.shape()), POISON)
}

/// How a packed tensor relates to the plain one.
struct Tiling {
    /// The plain shape, rounded up to whole tiles.
    covered: Dims,
    /// That shape with each tiled dimension as two.
    split: Dims,
    /// For each packed dimension, its position in `split`.
    order: Dims,
}

impl Tiling {
    fn of(op: &Invocation<'_>, packed: &[usize]) -> Result<Tiling> {
        let tiled = checked_sizes(op.array(Key::INNER_DIMS_POS))?;
        let rank = packed.len().checked_sub(tiled.len()).ok_or_else(|| malformed("rank"))?;
        let mut outer = checked_sizes(op.array(Key::OUTER_DIMS_PERM))?;
        if outer.is_empty() {
            outer.extend(0..rank);
        }
        let mut tiling = Tiling {
            covered: Dims::new(),
            split: Dims::new(),
            order: Dims::from_elem(0, packed.len()),
        };
        for dimension in 0..rank {
            let among = |list: &[usize]| list.iter().position(|&entry| entry == dimension);
            let outer = among(&outer)
                .filter(|&position| position < rank)
                .ok_or_else(|| malformed("permutation"))?;
            let mut size = 1;
            for position in [outer].into_iter().chain(among(&tiled).map(|tile| rank + tile)) {
                tiling.order[position] = tiling.split.len();
                tiling.split.push(packed[position]);
                size *= packed[position];
            }
            tiling.covered.push(size);
        }
        Ok(tiling)
    }
}

/// The padding at the end of each dimension that turns one shape into another.
fn margins(from: &[usize], to: &[usize]) -> Vec<[i64; 2]> {
    from.iter().zip(to).map(|(&from, &to)| [0, to as i64 - from as i64]).collect()
}
