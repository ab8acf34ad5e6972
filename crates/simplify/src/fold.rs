//! Folding scalar ops whose operands are constants.

use shardwright_ir::{
    Attr, DYNAMIC, Family, IntPredicate, Key, OpId, OpKind, Scalar, Type, TypeId, ValueId,
};

use crate::rewriter::Rewriter;

impl Rewriter<'_> {
    /// The value of a written integer constant, read as signed: `true` is -1.
    pub(crate) fn int(&self, value: ValueId) -> Option<i64> {
        let (bits, scalar) = self.number(value).filter(|number| !number.1.is_float())?;
        Some(signed(bits, scalar))
    }

    fn number(&self, value: ValueId) -> Option<(u64, Scalar)> {
        match *self.attr(self.producer(value, OpKind::ArithConstant)?, Key::VALUE)? {
            Attr::Number { bits, ty } if ty.width() > 0 => Some((bits, ty)),
            _ => None,
        }
    }

    pub(crate) fn fold(&mut self, op: OpId, operands: &[ValueId]) -> Option<ValueId> {
        use OpKind::*;
        let (source, kind) = (self.source, self.source.kind(op));
        let ty = source.ty(source.results(op).next()?);
        match (kind, operands) {
            (TensorCast, &[tensor]) => Some(tensor).filter(|&tensor| self.ty(tensor) == ty),
            (TensorDim, &[tensor, dim]) => {
                let size = *self.shape(tensor).get(usize::try_from(self.int(dim)?).ok()?)?;
                (size != DYNAMIC).then(|| self.index(size))
            }
            (ArithSelect, &[condition, then, otherwise]) => {
                Some(if self.int(condition)? == 0 { otherwise } else { then })
            }
            (ArithCmpi, &[a, b]) => {
                let predicate = IntPredicate::from_number(source.int_attr(op, Key::PREDICATE)?)?;
                let holds = compare(predicate, self.int(a)?, self.int(b)?);
                Some(self.constant(holds.into(), Scalar::Int(1)))
            }
            (ArithIndexCast | ArithExtsi | ArithTrunci, &[a]) => self.integer(self.int(a)?, ty),
            (ArithIndexCastui | ArithExtui, &[a]) => self.integer(self.number(a)?.0 as i64, ty),
            (AffineApply, _) => {
                let Attr::Map(map) = source.attr(op, Key::MAP)? else { return None };
                let inputs: Vec<i64> =
                    operands.iter().map(|&a| self.int(a)).collect::<Option<_>>()?;
                let (dims, symbols) = inputs.split_at(map.dims as usize);
                self.integer(map.results[0].evaluate(dims, symbols)?, ty)
            }
            (_, &[a, b]) if kind.family() == Family::Binary => self.fold_binary(kind, a, b),
            _ => None,
        }
    }

    fn fold_binary(&mut self, kind: OpKind, a: ValueId, b: ValueId) -> Option<ValueId> {
        use OpKind::*;
        if let (Some((a, scalar)), Some((b, _))) = (self.number(a), self.number(b)) {
            let bits = if scalar.is_float() {
                floats(kind, a, b, scalar)
            } else {
                integers(kind, a, b, scalar)
            };
            return Some(self.constant(bits?, scalar));
        }
        match (kind, self.int(a), self.int(b)) {
            (ArithAddi | ArithSubi | ArithOri | ArithXori, _, Some(0))
            | (ArithMuli | ArithDivsi | ArithDivui, _, Some(1))
            | (ArithMuli | ArithAndi, Some(0), _) => Some(a),
            (ArithAddi | ArithOri | ArithXori, Some(0), _)
            | (ArithMuli, Some(1), _)
            | (ArithMuli | ArithAndi, _, Some(0)) => Some(b),
            (ArithRemsi | ArithRemui, _, Some(1)) => self.integer(0, self.ty(a)),
            _ => None,
        }
    }

    fn integer(&mut self, value: i64, ty: TypeId) -> Option<ValueId> {
        let Type::Scalar(scalar) = self.table()[ty] else { return None };
        Some(self.constant(scalar.bits_of(value), scalar))
    }
}

fn signed(bits: u64, scalar: Scalar) -> i64 {
    let unused = 64 - scalar.width();
    (bits << unused) as i64 >> unused
}

/// Extending the sign keeps the unsigned order.
fn compare(predicate: IntPredicate, a: i64, b: i64) -> bool {
    use IntPredicate::*;
    let order = match predicate {
        Ult | Ule | Ugt | Uge => (a as u64).cmp(&(b as u64)),
        _ => a.cmp(&b),
    };
    match predicate {
        Eq => order.is_eq(),
        Ne => order.is_ne(),
        Slt | Ult => order.is_lt(),
        Sle | Ule => order.is_le(),
        Sgt | Ugt => order.is_gt(),
        Sge | Uge => order.is_ge(),
    }
}

fn integers(kind: OpKind, a: u64, b: u64, scalar: Scalar) -> Option<u64> {
    use OpKind::*;
    let (x, y) = (signed(a, scalar), signed(b, scalar));
    let bits = match kind {
        ArithAddi => a.wrapping_add(b),
        ArithSubi => a.wrapping_sub(b),
        ArithMuli => a.wrapping_mul(b),
        ArithAndi => a & b,
        ArithOri => a | b,
        ArithXori => a ^ b,
        ArithDivui => a.checked_div(b)?,
        ArithRemui => a.checked_rem(b)?,
        ArithDivsi => x.checked_div(y)? as u64,
        ArithRemsi => x.checked_rem(y)? as u64,
        ArithMinui => a.min(b),
        ArithMaxui => a.max(b),
        ArithMinsi => x.min(y) as u64,
        ArithMaxsi => x.max(y) as u64,
        _ => return None,
    };
    Some(bits & scalar.mask())
}

/// Rounding through `f64` gives the narrower types' own result for these four ops.
fn floats(kind: OpKind, a: u64, b: u64, scalar: Scalar) -> Option<u64> {
    let (a, b) = (scalar.float_value(a), scalar.float_value(b));
    let value = match kind {
        OpKind::ArithAddf => a + b,
        OpKind::ArithSubf => a - b,
        OpKind::ArithMulf => a * b,
        OpKind::ArithDivf => a / b,
        _ => return None,
    };
    // The bits of a NaN depend on the machine.
    (!value.is_nan()).then(|| scalar.float_bits(value))
}
