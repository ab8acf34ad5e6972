//! The collectives and the integers of StableHLO. A device goes by its `partition_id`.

use shardwright_interpreter::ScalarFunction;
use shardwright_ir::stablehlo::{ComparisonDirection, ComparisonType};
use shardwright_ir::{IntPredicate, OpId, OpKind, Scalar};
use shardwright_sharding::Axis;

use super::Event;
use super::collectives::traffic;
use super::terms::{Term, TermId};
use super::walk::Walk;
use crate::sizes::element_bytes;

impl Walk<'_, '_, '_> {
    pub(super) fn hlo_collective(&mut self, op: OpId) {
        use OpKind::*;
        let (body, kind, program) = (self.body, self.body.kind(op), self.tracer.program);
        let Some(traffic) = traffic(kind) else { return };
        self.tally.count(Event::Run(self.at(op)), TermId::ONE, 1.0);
        self.tally.count(Event::Bytes(self.at(op)), TermId::ZERO, 0.0);

        // The size of the group that each device sends in. A source is in one with its target.
        let mut sizes = vec![1; self.tracer.devices as usize];
        for group in program.groups(self.at(op)) {
            let senders = match group[..] {
                [source, target] if kind == StablehloCollectivePermute => {
                    &group[..usize::from(source != target)]
                }
                _ => &group,
            };
            for &sender in senders {
                sizes.get_mut(sender as usize).into_iter().for_each(|size| *size = group.len());
            }
        }
        let mut distinct = sizes.clone();
        distinct.sort_unstable();
        distinct.dedup();
        for &size in distinct.iter().filter(|&&size| size > 1) {
            let takes_part = if distinct.len() == 1 {
                TermId::ONE
            } else {
                let members = sizes.iter().map(|&own| u64::from(own == size)).collect();
                let device = self.device();
                self.tracer.terms.intern(Term::Entry(members, device))
            };
            for &data in body.operands(op) {
                let bytes = element_bytes(body.table(), body.table().element(body.ty(data)));
                let elements = self.elements_of(op, data, None);
                let sent = self.tracer.terms.product(takes_part, elements);
                let share = traffic.sent(bytes as f64, size as f64);
                self.tally.count(Event::Bytes(self.at(op)), sent, share);
            }
        }
    }

    fn device(&mut self) -> TermId {
        let all = Axis { stride: 1, size: self.tracer.devices, dynamic: false };
        self.tracer.terms.position(&[all])
    }

    /// The integer that each element of the result is.
    pub(super) fn hlo_number(&mut self, op: OpId) -> Option<TermId> {
        use OpKind::*;
        let (body, kind, operands) = (self.body, self.body.kind(op), self.body.operands(op));
        let result = body.table().scalar(body.ty(body.result(op)))?;
        match kind {
            StablehloPartitionId => return Some(self.device()),
            StablehloReplicaId => return Some(TermId::ZERO),
            StablehloReshape | StablehloBroadcastInDim => {
                return self.number(operands[0]);
            }
            StablehloDynamicSlice if body.shape(body.result(op)) == [1] => {
                return self.entry(operands);
            }
            _ => {}
        }
        // The op is applied to 64 bits, of which the result keeps its own.
        let mut terms = Vec::new();
        for &operand in operands {
            let (scalar, term) = (body.table().scalar(body.ty(operand))?, self.number(operand)?);
            terms.push(if is_unsigned(scalar) { term } else { self.widened(term, scalar) });
        }
        let is_unsigned = is_unsigned(body.table().scalar(body.ty(*operands.last()?))?);
        let by_sign = |signed, unsigned| if is_unsigned { unsigned } else { signed };
        let function = match kind {
            StablehloCompare => ScalarFunction::comparison(self.predicate(op, is_unsigned)?),
            StablehloConvert if result == Scalar::Int(1) => {
                terms.push(TermId::ZERO);
                ScalarFunction::comparison(IntPredicate::Ne)
            }
            _ => {
                let kind = match kind {
                    StablehloAdd if result != Scalar::Int(1) => ArithAddi,
                    StablehloSubtract => ArithSubi,
                    StablehloMultiply => ArithMuli,
                    StablehloDivide => by_sign(ArithDivsi, ArithDivui),
                    StablehloRemainder => by_sign(ArithRemsi, ArithRemui),
                    StablehloMaximum => by_sign(ArithMaxsi, ArithMaxui),
                    StablehloMinimum => by_sign(ArithMinsi, ArithMinui),
                    StablehloAnd => ArithAndi,
                    StablehloOr => ArithOri,
                    StablehloXor => ArithXori,
                    StablehloSelect => ArithSelect,
                    StablehloConvert => {
                        terms.push(TermId::ZERO);
                        ArithOri
                    }
                    StablehloNot => {
                        terms.push(self.tracer.terms.constant(-1));
                        ArithXori
                    }
                    _ => return None,
                };
                ScalarFunction::new(kind, Scalar::Index)?
            }
        };
        let all = &mut self.tracer.terms;
        let (wide, mask) = (all.apply(function, &terms)?, u64::MAX >> (64 - result.width()));
        let mask = all.constant(mask as i64);
        Some(all.index_op(ArithAndi, &[wide, mask]))
    }

    fn predicate(&self, op: OpId, is_unsigned: bool) -> Option<IntPredicate> {
        use IntPredicate::*;
        let choices = match ComparisonDirection::of(self.body, op)? {
            ComparisonDirection::Eq => [Eq, Eq],
            ComparisonDirection::Ne => [Ne, Ne],
            ComparisonDirection::Ge => [Sge, Uge],
            ComparisonDirection::Gt => [Sgt, Ugt],
            ComparisonDirection::Le => [Sle, Ule],
            ComparisonDirection::Lt => [Slt, Ult],
        };
        let says_unsigned = ComparisonType::of(self.body, op) == Some(ComparisonType::Unsigned);
        Some(choices[usize::from(is_unsigned || says_unsigned)])
    }
}

fn is_unsigned(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::Unsigned(_) | Scalar::Int(1))
}
