//! Matrix products, einsums and convolutions of floats, as calls to the kernels in `contract.c`.

use shardwright_ir::OpKind::*;
use shardwright_ir::structured::{self, is_implicit_product};
use shardwright_ir::{
    AffineExpr, AffineMap, Attr, Body, Builder, DYNAMIC, Elements, IteratorKind, Key, LinearExpr,
    Mixed, OpId, Scalar, TypeId, ValueId,
};

use super::nests::{convert, map};
use crate::lower::{Lowering, Refusal};

/// With fewer terms in a sum, packing a vector costs more than the kernel saves.
const FEWEST_TERMS_FOR_A_VECTOR: i64 = 32;

/// A factor or the result, in the source.
#[derive(Clone)]
struct Operand {
    tensor: ValueId,
    /// The index of each dimension, in terms of the loops.
    indices: Vec<LinearExpr>,
}

/// `result += left * right` over some loops.
struct Product {
    loops: usize,
    /// The two factors, and a tensor with the shape of the result unless that is the op's own.
    operands: [Operand; 3],
    /// What the sums start from, unless that is zero.
    init: Option<ValueId>,
}

impl Operand {
    fn new(tensor: ValueId, map: &AffineMap) -> Option<Operand> {
        let index = |index: &AffineExpr| index.linear().filter(|it| it.constant == 0);
        Some(Operand { tensor, indices: map.results.iter().map(index).collect::<Option<_>>()? })
    }

    fn follows(&self, position: usize) -> bool {
        self.indices.iter().flat_map(|index| &index.terms).any(|term| term.0 as usize == position)
    }

    /// The dimension that is indexed by loop number `position` alone.
    fn carrier(&self, position: usize) -> Option<usize> {
        self.indices.iter().position(|index| index.terms[..] == [(position as u32, 1)])
    }

    /// The kernels read in any order, so a transposed factor need not be made.
    fn untransposed(mut self, source: &Body) -> Operand {
        while let Some(op) =
            source.defining_op(self.tensor).filter(|&it| source.kind(it) == LinalgTranspose)
        {
            let transposed = self.indices.clone();
            for (index, &dim) in transposed.into_iter().zip(source.array_attr(op, Key::PERMUTATION))
            {
                self.indices[dim as usize] = index;
            }
            self.tensor = source.operands(op)[0];
        }
        self
    }
}

impl Product {
    fn of(source: &Body, op: OpId) -> Option<Product> {
        let (kind, operands) = (source.kind(op), source.operands(op));
        let width = |&value: &ValueId| {
            let scalar = source
                .tensor(value)
                .filter(|it| it.encoding.is_none())
                .and(source.table().scalar(source.ty(value)));
            scalar
                .filter(|it| matches!(it, Scalar::F16 | Scalar::Bf16 | Scalar::F32))
                .map(Scalar::width)
        };
        let result = source.results(op).next()?;
        (width(operands.first()?)?.max(width(operands.get(1)?)?) <= width(&result)?)
            .then_some(())?;
        let (maps, sum, init) = if kind == TosaMatmul && !source.shape(result).contains(&DYNAMIC) {
            (
                Vec::from([[0, 1, 3], [0, 3, 2], [0, 1, 2]].map(|it| AffineMap::projection(4, it))),
                result,
                None,
            )
        } else if operands.len() == 3
            && (is_implicit_product(source, op) || adds_a_product(source, op))
        {
            let maps = structured::loops(source, op)?.maps.into_iter().map(|it| it.into_owned());
            (maps.collect(), operands[2], Some(operands[2]).filter(|&it| !is_zero(source, it)))
        } else {
            return None;
        };
        let factor = |at: usize| Some(Operand::new(operands[at], &maps[at])?.untransposed(source));
        let operands = [factor(0)?, factor(1)?, Operand::new(sum, &maps[2])?];
        let mut product = Product { loops: maps[2].dims as usize, operands, init };
        // The kernels' vectors run along the right factor, and best along a row of the result.
        let last = product.operands[2].indices.last().and_then(|index| index.terms.first());
        if last.is_some_and(|term| !product.operands[1].follows(term.0 as usize)) {
            product.operands.swap(0, 1);
        }
        product.suits_the_kernels(source).then_some(product)
    }

    fn suits_the_kernels(&self, source: &Body) -> bool {
        let [left, right, result] = &self.operands;
        let mut dims = result.indices.iter().zip(source.shape(result.tensor)).enumerate();
        let is_all_written = dims.all(|(dim, (index, &size))| match index.terms[..] {
            [] => size == 1,
            [(position, _)] => result.carrier(position as usize) == Some(dim),
            _ => false,
        });
        let size = |position| {
            self.operands.iter().find_map(|it| Some(source.shape(it.tensor)[it.carrier(position)?]))
        };
        let Some(sizes) = (0..self.loops).map(size).collect::<Option<Vec<i64>>>() else {
            return false;
        };
        // How many points the loops have that one operand lacks. A dynamic size counts as large.
        let points = |lacking: &Operand| {
            let own = (0..self.loops).filter(|&it| !lacking.follows(it));
            own.map(|it| if sizes[it] < 0 { i64::MAX } else { sizes[it] })
                .fold(1, i64::saturating_mul)
        };
        let is_vector = points(left) == 1 || points(right) == 1;
        let is_dot = points(left) == 1 && points(right) == 1;
        is_all_written
            && !is_dot
            && points(result) >= if is_vector { FEWEST_TERMS_FOR_A_VECTOR } else { 2 }
    }

    /// The rows of `loops` in `contract.c`, for operands of these sizes.
    fn table(&self, out: &mut Builder, sizes: &[Vec<Mixed>]) -> ValueId {
        let mut entries = Vec::new();
        for position in 0..self.loops {
            let operands = || self.operands.iter().zip(sizes);
            entries.extend(operands().find_map(|(it, sizes)| Some(sizes[it.carrier(position)?])));
            for (operand, sizes) in operands() {
                let mut stride = Mixed::Static(0);
                for (index, &size) in operand.indices.iter().zip(sizes) {
                    let step = index
                        .terms
                        .iter()
                        .find(|term| term.0 as usize == position)
                        .map_or(0, |it| it.1);
                    stride = out.index_op(ArithMuli, stride, size);
                    stride = out.index_op(ArithAddi, stride, Mixed::Static(step));
                }
                entries.push(stride);
            }
        }
        let entries = Vec::from_iter(entries.into_iter().map(|entry| out.materialize(entry)));
        let ty = out.table_mut().tensor_type(&[self.loops as i64, 4], TypeId::INDEX);
        out.value_op(TensorFromElements, &entries, ty, &[])
    }
}

/// Whether the body of `op` adds the product of its two inputs, which it may first widen, to its init.
fn adds_a_product(source: &Body, op: OpId) -> bool {
    let operands_of = |value, kind| {
        source
            .defining_op(value)
            .filter(|&it| source.kind(it) == kind)
            .map(|it| source.operands(it))
    };
    let matches = || {
        let block = source.region_entry(op, 0).filter(|_| source.kind(op) == LinalgGeneric)?;
        let (&[left, right, sum], &[new]) = (source.arguments(block), source.yielded(block)) else {
            return None;
        };
        let terms = operands_of(new, ArithAddf)?;
        let factors = operands_of(terms[1 - terms.iter().position(|&it| it == sum)?], ArithMulf)?;
        let factors =
            [0, 1].map(|at| operands_of(factors[at], ArithExtf).map_or(factors[at], |it| it[0]));
        let (_, inner) = source.ops(block).split_last()?;
        let is_pure =
            inner.iter().all(|&it| matches!(source.kind(it), ArithAddf | ArithMulf | ArithExtf));
        Some(is_pure && (factors == [left, right] || factors == [right, left]))
    };
    matches() == Some(true)
}

/// Whether it is plain to see that `value`, or each of its elements, is +0.
fn is_zero(source: &Body, value: ValueId) -> bool {
    let Some(op) = source.defining_op(value) else { return false };
    match (source.kind(op), source.attr_id(op, Key::VALUE)) {
        (LinalgFill, _) => is_zero(source, source.operands(op)[0]),
        (ArithConstant, Some(attr)) => {
            matches!(source.table()[attr], Attr::Number { bits: 0, .. })
                || Elements::of(source.table(), attr).is_ok_and(|it| it.bits == [0])
        }
        _ => false,
    }
}

impl Lowering<'_> {
    /// The result of `op`, if it is a product that the kernels take.
    pub(super) fn product(&mut self, op: OpId) -> Result<Option<ValueId>, Refusal> {
        let Some(product) = Product::of(self.source, op) else { return Ok(None) };
        self.copier.enter(&mut self.out, op);
        let (source, float) = (self.source, self.out.table_mut().scalar_type(Scalar::F32));
        let (ty, [left, right, sum]) = (source.ty(source.result(op)), &product.operands);
        let mut buffers = Vec::new();
        let mut sizes = Vec::new();
        for mut factor in self.values(&[left.tensor, right.tensor]) {
            if self.out.table().element(self.out.ty(factor)) != float {
                factor = map(&mut self.out, factor, float, |out, it| convert(out, it, Scalar::F32));
            }
            sizes.push(self.out.sizes(factor).to_vec());
            buffers.push(self.readable(factor)?);
        }
        sizes.push(match self.copier.bound(sum.tensor) {
            Some(init) => self.out.sizes(init).to_vec(),
            None => source.shape(sum.tensor).iter().copied().map(Mixed::Static).collect(),
        });
        let table = product.table(&mut self.out, &sizes);
        let wide = self.out.table_mut().tensor_type(source.shape(sum.tensor), float);
        let (table, result) = (self.readable(table)?, self.allocate(wide, |_, dim| sizes[2][dim])?);
        let is_from_zero = Mixed::Static(product.init.is_none().into());
        self.call(
            "shardwright_contract",
            &[&buffers[0], &buffers[1], &result, &table],
            &[is_from_zero],
        );
        let sums = self.filled(result);

        let scalar = source.table().scalar(ty).ok_or("its elements are no floats")?;
        let Some(init) = product.init.map(|init| self.copier.value(&mut self.out, init)) else {
            let narrow = |out: &mut Builder| {
                map(out, sums, source.table().element(ty), |out, it| convert(out, it, scalar))
            };
            return Ok(Some(if scalar == Scalar::F32 { sums } else { narrow(&mut self.out) }));
        };
        let rank = sizes[2].len();
        let (maps, iterators) =
            (vec![AffineMap::identity(rank); 3], vec![IteratorKind::Parallel; rank]);
        let room = self.out.empty(&sizes[2], source.table().element(ty));
        let total = self.out.generic(&[init, sums], &[room], maps, &iterators, |out, it| {
            let start = convert(out, it[0], Scalar::F32);
            let total = out.binary(ArithAddf, start, it[1]);
            [convert(out, total, scalar)]
        });
        Ok(total.get(0))
    }
}
