//! The terms of ops on single elements, in any dialect.

use shardwright_ir::stablehlo::ComparisonDirection;
use shardwright_ir::{Body, FloatPredicate, IntPredicate, Key, OpId, OpKind, Scalar};

use super::{Function, Id, Term, Terms, UNKNOWN};

impl Terms {
    /// The result of `op` on the elements `operands`. `None` if nothing is known of such an op.
    pub(super) fn arithmetic(&mut self, body: &Body, op: OpId, operands: &[Id]) -> Option<Id> {
        use {Function::*, OpKind::*};
        let scalar = |value| body.table().scalar(body.ty(value));
        let (kind, from, ty) =
            (body.kind(op), scalar(*body.operands(op).last()?)?, scalar(body.results(op).next()?)?);
        let (first, is_truth) = (operands[0], from == Scalar::Int(1));
        let function = match kind {
            ArithSelect | StablehloSelect | TosaSelect => Select,
            ArithAndi | StablehloAnd | TosaLogicalAnd if is_truth => Minimum,
            ArithOri | StablehloOr | TosaLogicalOr if is_truth => Maximum,
            ArithExtui | StablehloConvert if is_truth => Convert,
            StablehloNot | TosaLogicalNot if is_truth => return Some(self.not(first)),
            ArithXori | StablehloXor if is_truth => return self.comparison("ne", operands),
            StablehloCompare
                if !from.is_float()
                    || body.text_attr(op, Key::COMPARE_TYPE) != Some("TOTALORDER") =>
            {
                let direction = ComparisonDirection::of(body, op)?;
                return self.comparison(&format!("{direction:?}").to_lowercase(), operands);
            }
            // The sign of a single bit is a matter of reading.
            _ if is_truth => return None,
            ArithCmpi => {
                let name = IntPredicate::from_number(body.int_attr(op, Key::PREDICATE)?)?.name();
                return self.comparison(name.trim_start_matches('s'), operands);
            }
            ArithCmpf => {
                let name = FloatPredicate::from_number(body.int_attr(op, Key::PREDICATE)?)?.name();
                return self.comparison(&name[1..], operands);
            }
            TosaEqual => Equal,
            TosaGreater => return self.comparison("gt", operands),
            TosaGreaterEqual => return self.comparison("ge", operands),
            _ if ty == Scalar::Int(1) => return None,
            ArithAddi | ArithAddf | IndexAdd | StablehloAdd | TosaAdd => Add,
            ArithSubi | ArithSubf | IndexSub | StablehloSubtract | TosaSub => Subtract,
            ArithMuli | ArithMulf | IndexMul | StablehloMultiply => Multiply,
            ArithDivsi | ArithDivf | IndexDivs | StablehloDivide | TosaIntdiv => Divide,
            ArithFloordivsi | IndexFloordivs => FloorDivide,
            ArithRemsi | IndexRems | StablehloRemainder => Remainder,
            ArithMinsi | ArithMinimumf | ArithMinnumf | IndexMins | StablehloMinimum
            | TosaMinimum => Minimum,
            ArithMaxsi | ArithMaximumf | ArithMaxnumf | IndexMaxs | StablehloMaximum
            | TosaMaximum => Maximum,
            StablehloSign => Sign,
            MathFloor | StablehloFloor | TosaFloor => Floor,
            MathRound | MathRoundeven | StablehloRoundNearestAfz | StablehloRoundNearestEven => {
                Round
            }
            TosaCast if from.is_float() && !ty.is_float() => Round,
            ArithIndexCast | ArithExtsi | ArithTrunci | ArithSitofp | ArithFptosi | ArithExtf
            | ArithTruncf | IndexCasts | StablehloConvert | TosaCast => Convert,
            ArithNegf | StablehloNegate => return Some(self.negated(first, ty)),
            MathAbsi | MathAbsf | StablehloAbs | TosaAbs => {
                let negated = self.negated(first, ty);
                return Some(self.apply(Maximum, ty, &[first, negated]));
            }
            MathCeil | StablehloCeil | TosaCeil => {
                let negated = self.negated(first, ty);
                let below = self.apply(Floor, ty, &[negated]);
                return Some(self.negated(below, ty));
            }
            StablehloClamp => {
                let raised = self.apply(Maximum, ty, &operands[..2]);
                return Some(self.apply(Minimum, ty, &[raised, operands[2]]));
            }
            ArithShli | ArithShrsi | StablehloShiftLeft | StablehloShiftRightArithmetic => {
                let places = self
                    .constant(operands[1])
                    .filter(|it| (0.0..f64::from(ty.width() - 1)).contains(it))?;
                let is_left = matches!(kind, ArithShli | StablehloShiftLeft);
                let (power, first) =
                    (self.number(places.exp2()), self.apply(Convert, ty, &[first]));
                let is_signed = !matches!(ty, Scalar::Unsigned(_));
                let function = if is_left { Multiply } else { FloorDivide };
                return is_signed.then(|| self.apply(function, ty, &[first, power]));
            }
            _ => return self.unsigned(kind, ty, operands),
        };
        let exact = self.apply(function, ty, operands);
        Some(if self.is_loose(body, op, exact) { self.add(Term::Loose(exact)) } else { exact })
    }

    /// An op that reads its operands without a sign.
    fn unsigned(&mut self, kind: OpKind, ty: Scalar, operands: &[Id]) -> Option<Id> {
        use OpKind::*;
        let function = match kind {
            ArithDivui | IndexDivu => Function::Divide,
            ArithRemui | IndexRemu => Function::Remainder,
            ArithMinui | IndexMinu => Function::Minimum,
            ArithIndexCastui | ArithExtui | ArithUitofp | IndexCastu => Function::Convert,
            _ => return None,
        };
        let unsigned =
            |&id: &Id| self.add(Term::Apply(Function::Unsigned, ty, [id, UNKNOWN, UNKNOWN]));
        let is_known = operands.iter().any(|&id| id != UNKNOWN);
        let operands = Vec::from_iter(operands.iter().map(unsigned));
        is_known.then(|| self.apply(function, ty, &operands))
    }

    /// Whether a compiler may round `term`, which `op` computes, otherwise than the op says. XLA turns a
    /// quotient into a product, and fuses a product with a sum. Neither changes one by a power of two.
    fn is_loose(&self, body: &Body, op: OpId, term: Id) -> bool {
        let Term::Apply(Function::Multiply | Function::Divide, ty, [_, right, _]) =
            self.0[usize::from(term)]
        else {
            return false;
        };
        let flags = body.table().named_entry(body[op].attrs, "fastmath");
        let is_free = body.kind(op).dialect() == "stablehlo"
            || flags.is_some_and(|flags| body.text_attr(op, flags.0) != Some("none"));
        ty.is_float() && is_free && self.constant(right).is_none_or(|it| it.log2().fract() != 0.0)
    }

    fn comparison(&mut self, name: &str, operands: &[Id]) -> Option<Id> {
        let (function, order, holds) = match name {
            "eq" => (Function::Equal, [0, 1], true),
            "ne" => (Function::Equal, [0, 1], false),
            "lt" => (Function::Less, [0, 1], true),
            "ge" => (Function::Less, [0, 1], false),
            "gt" => (Function::Less, [1, 0], true),
            "le" => (Function::Less, [1, 0], false),
            _ => return None,
        };
        let truth = self.apply(function, Scalar::Int(1), &order.map(|side| operands[side]));
        Some(if holds { truth } else { self.not(truth) })
    }

    fn not(&mut self, truth: Id) -> Id {
        let one = self.number(1.0);
        self.apply(Function::Subtract, Scalar::Int(1), &[one, truth])
    }

    fn negated(&mut self, value: Id, ty: Scalar) -> Id {
        let zero = self.number(0.0);
        self.apply(Function::Subtract, ty, &[zero, value])
    }

    fn constant(&self, term: Id) -> Option<f64> {
        let Term::Constant(bits) = self.0[usize::from(term)] else { return None };
        Some(f64::from_bits(bits))
    }
}
