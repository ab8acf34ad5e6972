//! Affine maps.

use smallvec::SmallVec;

/// `(d0, ..)[s0, ..] -> (results)`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffineMap {
    /// The number of dimension variables.
    pub dims: u32,
    /// The number of symbols.
    pub symbols: u32,
    /// One expression per result.
    pub results: Box<[AffineExpr]>,
}

impl AffineMap {
    /// The map over `dims` variables that returns the `chosen` ones.
    pub fn projection(dims: usize, chosen: impl IntoIterator<Item = usize>) -> AffineMap {
        let results = chosen.into_iter().map(|dim| AffineExpr::Dim(dim as u32)).collect();
        AffineMap { dims: dims as u32, symbols: 0, results }
    }

    /// The map that returns its `rank` variables in order.
    pub fn identity(rank: usize) -> AffineMap {
        AffineMap::projection(rank, 0..rank)
    }
}

/// An affine expression. `a - b` is `a + b * -1`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum AffineExpr {
    /// A dimension variable.
    Dim(u32),
    /// A symbol.
    Symbol(u32),
    /// A number.
    Constant(i64),
    /// An operator and its two sides.
    Binary(AffineOperator, Box<[AffineExpr; 2]>),
}

/// An operator of an [`AffineExpr`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AffineOperator {
    /// `+`
    Add,
    /// `*`
    Mul,
    /// `mod`
    Mod,
    /// `floordiv`
    FloorDiv,
    /// `ceildiv`
    CeilDiv,
}

/// A sum of multiples of dimension variables and a constant.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct LinearExpr {
    /// Each variable once, with its coefficient, which is not 0.
    pub terms: SmallVec<[(u32, i64); 2]>,
    /// The constant.
    pub constant: i64,
}

impl AffineExpr {
    /// `left operator right`.
    pub fn binary(operator: AffineOperator, left: AffineExpr, right: AffineExpr) -> AffineExpr {
        AffineExpr::Binary(operator, Box::new([left, right]))
    }

    /// The value, or `None` on overflow, a divisor below 1 or a variable without a value.
    pub fn evaluate(&self, dims: &[i64], symbols: &[i64]) -> Option<i64> {
        match self {
            AffineExpr::Dim(dim) => dims.get(*dim as usize).copied(),
            AffineExpr::Symbol(symbol) => symbols.get(*symbol as usize).copied(),
            AffineExpr::Constant(value) => Some(*value),
            AffineExpr::Binary(operator, sides) => {
                let left = sides[0].evaluate(dims, symbols)?;
                let right = sides[1].evaluate(dims, symbols)?;
                match operator {
                    AffineOperator::Add => left.checked_add(right),
                    AffineOperator::Mul => left.checked_mul(right),
                    _ if right < 1 => None,
                    AffineOperator::Mod => Some(left.rem_euclid(right)),
                    AffineOperator::FloorDiv => Some(left.div_euclid(right)),
                    AffineOperator::CeilDiv => Some(-left.checked_neg()?.div_euclid(right)),
                }
            }
        }
    }

    /// The expression as a linear one, unless it has a symbol, a division or a product of variables.
    pub fn linear(&self) -> Option<LinearExpr> {
        let mut sum = LinearExpr::default();
        self.add_to(&mut sum, 1)?;
        sum.terms.retain(|term| term.1 != 0);
        Some(sum)
    }

    fn add_to(&self, sum: &mut LinearExpr, scale: i64) -> Option<()> {
        match self {
            AffineExpr::Dim(dim) => match sum.terms.iter_mut().find(|term| term.0 == *dim) {
                Some(term) => term.1 = term.1.checked_add(scale)?,
                None => sum.terms.push((*dim, scale)),
            },
            AffineExpr::Binary(AffineOperator::Add, sides) => {
                sides[0].add_to(sum, scale)?;
                sides[1].add_to(sum, scale)?;
            }
            AffineExpr::Binary(AffineOperator::Mul, sides) => match sides[1].evaluate(&[], &[]) {
                Some(factor) => sides[0].add_to(sum, scale.checked_mul(factor)?)?,
                None => sides[1].add_to(sum, scale.checked_mul(sides[0].evaluate(&[], &[])?)?)?,
            },
            _ => {
                sum.constant =
                    sum.constant.checked_add(self.evaluate(&[], &[])?.checked_mul(scale)?)?;
            }
        }
        Some(())
    }
}
