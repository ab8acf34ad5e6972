//! The formulas of the values in the body of a structured op, over its loops.

use shardwright_ir::structured::{Loops, inputs_and_inits};
use shardwright_ir::{AffineExpr, AffineOperator, Attr, Body, Key, OpId, OpKind, Scalar, ValueId};
use smallvec::SmallVec;

use super::{Formula, Function, Id, MOST_TERMS, Term, Terms, UNKNOWN};
use crate::facts::Facts;

/// What is known of `value` in each iteration of `op`.
pub(crate) fn in_body(
    body: &Body,
    facts: &Facts,
    (op, loops): (OpId, &Loops),
    value: ValueId,
) -> Option<Formula> {
    let mut reader = Reader { body, facts, op, loops, terms: Terms::default(), known: Vec::new() };
    let root = reader.term(value);
    reader.terms.finish(root)
}

struct Reader<'a, 'maps> {
    body: &'a Body,
    facts: &'a Facts,
    op: OpId,
    loops: &'a Loops<'maps>,
    terms: Terms,
    /// The values that have been looked at. Their number is bounded, which keeps the time linear.
    known: Vec<(ValueId, Id)>,
}

impl Reader<'_, '_> {
    fn term(&mut self, value: ValueId) -> Id {
        let known = self.known.iter().find(|entry| entry.0 == value).map(|entry| entry.1);
        if let Some(term) = known.or((self.known.len() == 2 * MOST_TERMS).then_some(UNKNOWN)) {
            return term;
        }
        let at = self.known.len();
        self.known.push((value, UNKNOWN));
        self.known[at].1 = match self.terms.element(self.body, self.facts, value, &[]) {
            UNKNOWN => self.compute(value).unwrap_or(UNKNOWN),
            constant => constant,
        };
        self.known[at].1
    }

    fn compute(&mut self, value: ValueId) -> Option<Id> {
        let body = self.body;
        let Some(op) = body.defining_op(value) else { return self.input(value) };
        let (block, operands) = (body.region_entry(self.op, 0)?, body.operands(op));
        // What is computed before the op is known only by its facts.
        (op >= body.ops(block)[0] && body.results(op).len() == 1).then_some(())?;
        let skipped = usize::from(body.kind(op) == OpKind::TensorExtract);
        let terms: SmallVec<[Id; 4]> =
            operands[skipped..].iter().map(|&it| self.term(it)).collect();
        Some(match body.kind(op) {
            OpKind::LinalgIndex => self.terms.add(Term::Index(body.int_attr(op, Key::DIM)? as u8)),
            OpKind::TensorFromElements if body.shape(value).is_empty() => terms[0],
            OpKind::TensorExtract if terms.is_empty() => self.term(operands[0]),
            OpKind::TensorExtract => self.terms.element(body, self.facts, operands[0], &terms),
            OpKind::TensorDim => {
                let dim = usize::try_from(self.facts.int(body, operands[1])?).ok()?;
                self.terms.number(*body.shape(operands[0]).get(dim)? as f64)
            }
            OpKind::AffineApply => {
                let Some(Attr::Map(map)) = body.attr(op, Key::MAP) else { return None };
                self.terms.affine(map.results.first()?, terms.split_at(map.dims as usize))
            }
            _ => self.terms.arithmetic(body, op, &terms)?,
        })
    }

    /// The element of an input.
    fn input(&mut self, argument: ValueId) -> Option<Id> {
        let (body, inputs) = (self.body, inputs_and_inits(self.body, self.op).0);
        let arguments = body.arguments(body.region_entry(self.op, 0)?);
        let number = arguments.iter().take(inputs.len()).position(|&other| other == argument)?;
        self.facts.of(inputs[number])?;
        let loops = self.terms.indices(self.loops.iterators.len());
        let indices = self.loops.maps[number].results.iter();
        let indices = Vec::from_iter(indices.map(|index| self.terms.affine(index, (&loops, &[]))));
        Some(self.terms.element(body, self.facts, inputs[number], &indices))
    }
}

impl Terms {
    /// The value of `expr` for these dimensions and symbols.
    pub(super) fn affine(&mut self, expr: &AffineExpr, variables: (&[Id], &[Id])) -> Id {
        let (operator, sides) = match *expr {
            AffineExpr::Dim(at) => return variables.0.get(at as usize).copied().unwrap_or(UNKNOWN),
            AffineExpr::Symbol(at) => {
                return variables.1.get(at as usize).copied().unwrap_or(UNKNOWN);
            }
            AffineExpr::Constant(number) => return self.number(number as f64),
            AffineExpr::Binary(operator, ref sides) => (operator, sides),
        };
        let [left, right] = [0, 1].map(|side| self.affine(&sides[side], variables));
        let mut apply = |function, left, right| self.apply(function, Scalar::Index, &[left, right]);
        match operator {
            AffineOperator::Add => apply(Function::Add, left, right),
            AffineOperator::Mul => apply(Function::Multiply, left, right),
            AffineOperator::FloorDiv => apply(Function::FloorDivide, left, right),
            AffineOperator::Mod => {
                let rest = apply(Function::Remainder, left, right);
                let positive = apply(Function::Add, rest, right);
                apply(Function::Remainder, positive, right)
            }
            AffineOperator::CeilDiv => UNKNOWN,
        }
    }
}
