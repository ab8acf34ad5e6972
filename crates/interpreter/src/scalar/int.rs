//! The table of ops on integers. They wrap, whatever their overflow flags say.

use shardwright_ir::{Body, IntPredicate, OpId, OpKind, Scalar};

use super::Formula;

/// A bit pattern, which each op reads as signed or as unsigned.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Int {
    bits: u64,
    width: u32,
}

impl Int {
    #[inline]
    pub(crate) fn new(bits: u64, scalar: Scalar) -> Int {
        Int { bits, width: scalar.width().max(1) }
    }

    #[inline]
    pub(crate) fn signed(self) -> i64 {
        (self.bits << (64 - self.width)) as i64 >> (64 - self.width)
    }

    fn wide(self) -> i128 {
        self.signed().into()
    }

    /// A shift by the width or more is poison.
    fn as_shift(self) -> Option<u32> {
        (self.bits < self.width.into()).then_some(self.bits as u32)
    }
}

pub(super) fn formula(kind: OpKind, result: usize) -> Option<Formula> {
    use Formula::{General, Int1, Int2};
    use OpKind::*;
    Some(match kind {
        ArithSelect => Formula::Select,
        ArithBitcast | ArithExtui | ArithTrunci | ArithIndexCastui | IndexCastu => Int1(|n| n.bits),
        ArithExtsi | ArithIndexCast | IndexCasts => Int1(|n| n.signed() as u64),
        MathAbsi => Int1(|n| n.signed().unsigned_abs()),
        MathCtlz => Int1(|n| (n.bits.leading_zeros() - (64 - n.width)).into()),
        MathCttz => Int1(|n| n.bits.trailing_zeros().min(n.width).into()),
        MathCtpop => Int1(|n| n.bits.count_ones().into()),

        ArithAdduiExtended if result == 1 => {
            Int2(|a, b| Some(((u128::from(a.bits) + u128::from(b.bits)) >> a.width) as u64))
        }
        ArithMuluiExtended if result == 1 => {
            Int2(|a, b| Some(((u128::from(a.bits) * u128::from(b.bits)) >> a.width) as u64))
        }
        ArithMulsiExtended if result == 1 => {
            Int2(|a, b| Some(((a.wide() * b.wide()) >> a.width) as u64))
        }
        ArithAddi | IndexAdd | ArithAdduiExtended => Int2(|a, b| Some(a.bits.wrapping_add(b.bits))),
        ArithSubi | IndexSub => Int2(|a, b| Some(a.bits.wrapping_sub(b.bits))),
        ArithMuli | IndexMul | ArithMuluiExtended | ArithMulsiExtended => {
            Int2(|a, b| Some(a.bits.wrapping_mul(b.bits)))
        }
        ArithAndi | IndexAnd => Int2(|a, b| Some(a.bits & b.bits)),
        ArithOri | IndexOr => Int2(|a, b| Some(a.bits | b.bits)),
        ArithXori | IndexXor => Int2(|a, b| Some(a.bits ^ b.bits)),
        ArithMaxsi | IndexMaxs => Int2(|a, b| Some(a.signed().max(b.signed()) as u64)),
        ArithMinsi | IndexMins => Int2(|a, b| Some(a.signed().min(b.signed()) as u64)),
        ArithMaxui | IndexMaxu => Int2(|a, b| Some(a.bits.max(b.bits))),
        ArithMinui | IndexMinu => Int2(|a, b| Some(a.bits.min(b.bits))),
        ArithShli | IndexShl => Int2(|a, b| Some(a.bits << b.as_shift()?)),
        ArithShrsi | IndexShrs => Int2(|a, b| Some((a.signed() >> b.as_shift()?) as u64)),
        ArithShrui | IndexShru => Int2(|a, b| Some(a.bits >> b.as_shift()?)),
        ArithDivui | IndexDivu => Int2(|a, b| a.bits.checked_div(b.bits)),
        ArithRemui | IndexRemu => Int2(|a, b| a.bits.checked_rem(b.bits)),
        ArithCeildivui | IndexCeildivu => {
            Int2(|a, b| (b.bits != 0).then(|| a.bits.div_ceil(b.bits)))
        }
        ArithRemsi | IndexRems => Int2(|a, b| Some(a.wide().checked_rem(b.wide())? as u64)),
        ArithDivsi | IndexDivs => Int2(|a, b| quotient(a, b, 0)),
        ArithFloordivsi | IndexFloordivs => Int2(|a, b| quotient(a, b, -1)),
        ArithCeildivsi | IndexCeildivs => Int2(|a, b| quotient(a, b, 1)),
        MathIpowi => Int2(power),
        ArithCmpi | IndexCmp => General(|op, [a, b, _]| {
            let predicate = IntPredicate::from_number(op.mode)?;
            Some(holds(predicate, Int::new(a, op.from), Int::new(b, op.from)).into())
        }),
        _ => return None,
    })
}

pub(super) fn divides(kind: OpKind) -> bool {
    use OpKind::*;
    matches!(kind, ArithDivsi | ArithDivui | ArithRemsi | ArithRemui)
        || matches!(kind, ArithCeildivsi | ArithCeildivui | ArithFloordivsi)
        || matches!(kind, IndexDivs | IndexDivu | IndexRems | IndexRemu)
        || matches!(kind, IndexCeildivs | IndexCeildivu | IndexFloordivs)
}

/// The operand that is the result whatever the other holds, so that it masks poison.
pub(super) fn absorbing(kind: OpKind, scalar: Scalar) -> Option<u64> {
    use OpKind::*;
    match kind {
        ArithAndi | IndexAnd | ArithMuli | IndexMul => Some(0),
        ArithOri | IndexOr => Some(scalar.mask()),
        _ => None,
    }
}

/// The number of the predicate of `index.cmp`, which is stored by name.
pub(super) fn index_predicate(body: &Body, op: OpId) -> Option<i64> {
    let (key, _) = body.table().named_entry(body[op].attrs, "pred")?;
    let Some(name) = body.text_attr(op, key) else { return body.int_attr(op, key) };
    let predicate = IntPredicate::ALL.iter().find(|predicate| predicate.name() == name)?;
    Some(*predicate as i64)
}

fn holds(predicate: IntPredicate, a: Int, b: Int) -> bool {
    match predicate {
        IntPredicate::Eq => a.bits == b.bits,
        IntPredicate::Ne => a.bits != b.bits,
        IntPredicate::Slt => a.signed() < b.signed(),
        IntPredicate::Sle => a.signed() <= b.signed(),
        IntPredicate::Sgt => a.signed() > b.signed(),
        IntPredicate::Sge => a.signed() >= b.signed(),
        IntPredicate::Ult => a.bits < b.bits,
        IntPredicate::Ule => a.bits <= b.bits,
        IntPredicate::Ugt => a.bits > b.bits,
        IntPredicate::Uge => a.bits >= b.bits,
    }
}

/// The signed quotient, rounded down (-1), toward zero (0) or up (1). Overflow is poison.
fn quotient(a: Int, b: Int, direction: i128) -> Option<u64> {
    let truncated = a.wide().checked_div(b.wide())?;
    let lost = (a.wide() % b.wide()).signum() * b.wide().signum();
    let rounded = truncated + if lost == direction { direction } else { 0 };
    (rounded < 1 << (a.width - 1)).then_some(rounded as u64)
}

fn power(base: Int, exponent: Int) -> Option<u64> {
    if exponent.signed() < 0 {
        return match base.signed() {
            0 => None,
            -1 if exponent.bits % 2 == 1 => Some(base.bits),
            -1 | 1 => Some(1),
            _ => Some(0),
        };
    }
    let factor = |bit: u32| if exponent.bits >> bit & 1 == 1 { base.bits } else { 1 };
    let step = |power: u64, bit| power.wrapping_mul(power).wrapping_mul(factor(bit));
    Some((0..exponent.width).rev().fold(1, step))
}
