//! Affine maps.

use shardwright_ir::{AffineExpr, AffineMap, AffineOperator, Scalar, limits};
use smallvec::SmallVec;

use super::Parser;
use crate::error::Parse;

/// The names of a map's dimensions, and then of its symbols.
struct Variables<'a> {
    names: SmallVec<[&'a str; 8]>,
    dims: usize,
}

/// An expression and the depth of its tree, which is bounded because its users recurse.
type Tree = (AffineExpr, usize);

fn has_dims(expr: &AffineExpr) -> bool {
    match expr {
        AffineExpr::Dim(_) => true,
        AffineExpr::Binary(_, sides) => sides.iter().any(has_dims),
        AffineExpr::Symbol(_) | AffineExpr::Constant(_) => false,
    }
}

/// Combines two sides, with constants folded and on the right, and without neutral ones.
fn combine(operator: AffineOperator, left: AffineExpr, right: AffineExpr) -> AffineExpr {
    use AffineExpr::{Binary, Constant};
    use AffineOperator::*;
    match (operator, left, right) {
        (_, left @ Constant(_), right @ Constant(_)) => {
            let whole = AffineExpr::binary(operator, left, right);
            whole.evaluate(&[], &[]).map_or(whole, Constant)
        }
        (Add | Mul, left @ Constant(_), right) => combine(operator, right, left),
        (Add, left, Constant(0)) | (Mul | FloorDiv | CeilDiv, left, Constant(1)) => left,
        (Mul, _, Constant(0)) => Constant(0),
        (Mul, Binary(Mul, sides), Constant(outer)) => match *sides {
            [base, Constant(inner)] if inner.checked_mul(outer).is_some() => {
                combine(Mul, base, Constant(inner * outer))
            }
            [left, right] => {
                AffineExpr::binary(Mul, AffineExpr::binary(Mul, left, right), Constant(outer))
            }
        },
        (_, left, right) => AffineExpr::binary(operator, left, right),
    }
}

impl<'a> Parser<'a> {
    /// `<(d0)[s0] -> (d0 + s0)>`.
    pub(super) fn affine_map(&mut self) -> Parse<AffineMap> {
        let mut variables = Variables { names: SmallVec::new(), dims: 0 };
        self.expect(b'<')?;
        self.list(b"()", |parser| parser.declare_variable(&mut variables))?;
        variables.dims = variables.names.len();
        if self.peek() == b'[' {
            self.list(b"[]", |parser| parser.declare_variable(&mut variables))?;
        }
        self.expect_token("->")?;
        let mut results = Vec::new();
        self.list(b"()", |parser| parser.sum(&variables).map(|tree| results.push(tree.0)))?;
        self.expect(b'>')?;
        let symbols = (variables.names.len() - variables.dims) as u32;
        Ok(AffineMap { dims: variables.dims as u32, symbols, results: results.into() })
    }

    fn declare_variable(&mut self, variables: &mut Variables<'a>) -> Parse {
        let start = self.start();
        let name = self.word("the name of a variable")?;
        if variables.names.contains(&name) {
            return Err(self.error_from(start, format!("the map declares `{name}` twice")));
        }
        if variables.names.len() == limits::MAP_VARIABLES {
            return Err(self.error_from(
                start,
                format!("a map has at most {} variables", limits::MAP_VARIABLES),
            ));
        }
        variables.names.push(name);
        Ok(())
    }

    fn joined(&mut self, operator: AffineOperator, left: Tree, right: Tree) -> Parse<Tree> {
        let depth = left.1.max(right.1) + 1;
        if depth > limits::NESTING {
            return Err(self.too_deep());
        }
        Ok((combine(operator, left.0, right.0), depth))
    }

    fn negated(&mut self, tree: Tree) -> Parse<Tree> {
        self.joined(AffineOperator::Mul, tree, (AffineExpr::Constant(-1), 0))
    }

    fn sum(&mut self, variables: &Variables<'a>) -> Parse<Tree> {
        let mut left = self.product(variables)?;
        loop {
            let right = if self.eat(b'+') {
                self.product(variables)?
            } else if self.eat(b'-') {
                let subtrahend = self.product(variables)?;
                self.negated(subtrahend)?
            } else {
                return Ok(left);
            };
            left = self.joined(AffineOperator::Add, left, right)?;
        }
    }

    fn product(&mut self, variables: &Variables<'a>) -> Parse<Tree> {
        use AffineOperator::*;
        const OPERATORS: [(&str, AffineOperator); 4] =
            [("*", Mul), ("mod", Mod), ("floordiv", FloorDiv), ("ceildiv", CeilDiv)];
        let start = self.start();
        let mut left = self.factor(variables)?;
        while let Some((_, operator)) = OPERATORS.into_iter().find(|row| self.eat_token(row.0)) {
            let right = self.factor(variables)?;
            if has_dims(&right.0) && (operator != Mul || has_dims(&left.0)) {
                let message = "this is not affine: it multiplies or divides by a dimension";
                return Err(self.error_from(start, message));
            }
            left = self.joined(operator, left, right)?;
        }
        Ok(left)
    }

    fn factor(&mut self, variables: &Variables<'a>) -> Parse<Tree> {
        let start = self.start();
        if self.eat(b'(') {
            let inner = self.nested(|parser| parser.sum(variables))?;
            return self.expect(b')').map(|()| inner);
        }
        if self.byte(start + usize::from(self.byte(start) == b'-')).is_ascii_digit() {
            return Ok((AffineExpr::Constant(self.integer(Scalar::Index)?), 0));
        }
        if self.eat(b'-') {
            let inner = self.nested(|parser| parser.factor(variables))?;
            return self.negated(inner);
        }
        let name = self.word("an affine expression")?;
        let variable = match variables.names.iter().position(|&known| known == name) {
            Some(index) if index < variables.dims => AffineExpr::Dim(index as u32),
            Some(index) => AffineExpr::Symbol((index - variables.dims) as u32),
            None => return Err(self.error_from(start, format!("the map has no variable `{name}`"))),
        };
        Ok((variable, 0))
    }
}
