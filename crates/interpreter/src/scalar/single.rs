//! One elementwise op on single numbers, for those who follow a program's scalars without running it.

use std::hash::{Hash, Hasher};

use shardwright_ir::{Body, IntPredicate, OpId, OpKind, Scalar};

use super::{Operation, three};
use crate::tensor::POISON;

/// One result of an elementwise op of arith, math or index. Equal ones compute the same function.
#[derive(Clone, Copy, Debug)]
pub struct ScalarFunction(Operation);

impl ScalarFunction {
    /// Result number `result` of `op`, if that is an elementwise op on types that we know.
    pub fn of(body: &Body, op: OpId, result: usize) -> Option<Self> {
        // Ops with a second result are rare, and the key could not tell their results apart.
        Operation::of(body, op, result).filter(|_| result == 0).map(Self)
    }

    /// The op `kind` on values of one type.
    pub fn new(kind: OpKind, scalar: Scalar) -> Option<Self> {
        Operation::new(kind, scalar, scalar).map(Self)
    }

    /// A comparison of two indices.
    pub fn comparison(predicate: IntPredicate) -> Self {
        let operation = Operation::new(OpKind::ArithCmpi, Scalar::Index, Scalar::Int(1));
        Self(operation.expect("`arith.cmpi` has a formula").with_predicate(predicate as i64))
    }

    /// The bit pattern of the result for one or more operands, unless it is undefined.
    pub fn apply(&self, operands: &[u64]) -> Option<u64> {
        let mut result = [POISON];
        self.0.apply(three(operands, |index| &operands[index..=index]), &mut result);
        Some(result[0]).filter(|&word| word != POISON)
    }

    fn key(&self) -> (OpKind, [Scalar; 3], i64) {
        let Operation { kind, from, last, to, mode, .. } = self.0;
        (kind, [from, last, to], mode)
    }
}

impl PartialEq for ScalarFunction {
    fn eq(&self, other: &Self) -> bool {
        self.key() == other.key()
    }
}

impl Eq for ScalarFunction {}

impl Hash for ScalarFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.key().hash(state);
    }
}
