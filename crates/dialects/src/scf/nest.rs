//! Reading a nest of `scf.for` whose iterations handle single elements or rows.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_ir::structured::loops;
use shardwright_ir::views::Slice;
use shardwright_ir::{
    AffineExpr, AffineMap, BlockId, Body, Family, IteratorKind, Mixed, OpId, OpKind, Shape, TypeId,
    ValueId,
};
use smallvec::SmallVec;

use crate::arith::can_trap;
use crate::captures::captures;
use crate::facts::Facts;
use crate::traits::BodyTraits;

/// The most ops of a nest, which keeps the time linear.
const MOST_OPS: usize = 256;
/// The bounds and the step of a loop.
pub(super) const BOUNDS: usize = 3;

/// A nest that inserts into some tensors, its *buffers*. Every other tensor inside it has one element or is a
/// *row*, and all rows have the same sizes, apart from those of 1.
pub(super) struct Nest<'a> {
    pub(super) body: &'a Body,
    pub(super) facts: &'a Facts,
    /// The outermost comes first.
    pub(super) loops: Vec<Loop>,
    pub(super) sites: Vec<Site>,
    /// The sizes of a row.
    pub(super) row: Shape,
    /// For each version of a buffer, the number of the outermost loop's result that it becomes.
    pub(super) buffers: FxHashMap<ValueId, usize>,
    outer: FxHashSet<ValueId>,
    /// The distinct ops that use each value.
    users: FxHashMap<ValueId, SmallVec<[OpId; 2]>>,
    /// The last version of each buffer so far.
    latest: FxHashMap<usize, ValueId>,
    /// The loops and branches around the op that is being read.
    around: SmallVec<[OpId; 4]>,
    ops_left: usize,
}

pub(super) struct Loop {
    pub(super) op: OpId,
    pub(super) counter: ValueId,
    /// Known if it counts every index below a constant.
    pub(super) trips: Option<i64>,
    /// The numbers of the values that it carries and that are no buffers.
    pub(super) states: SmallVec<[usize; 2]>,
}

/// An op that reads or writes an element or a row of a buffer, or reads one of an outer tensor.
pub(super) struct Site {
    pub(super) op: OpId,
    pub(super) tensor: ValueId,
    pub(super) subscripts: SmallVec<[Subscript; 4]>,
    /// What it writes, if it does.
    pub(super) written: Option<ValueId>,
    /// The loops and branches that it is in.
    pub(super) around: SmallVec<[OpId; 4]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subscript {
    /// The counter of the loop with this number, which runs over the whole dimension.
    Counter(usize),
    /// All of the dimension, which has this number in a row.
    Row(usize),
    Other(Mixed),
}

/// The sizes of `shape` other than 1.
pub(super) fn squeezed(shape: &[i64]) -> impl Iterator<Item = i64> {
    shape.iter().copied().filter(|&size| size != 1)
}

impl<'a> Nest<'a> {
    /// The nest whose outermost loop is `op`, if it is one.
    pub(super) fn of(body: &'a Body, facts: &'a Facts, op: OpId) -> Option<Nest<'a>> {
        let block = body.region_entry(op, 0).filter(|_| body.kind(op) == OpKind::ScfFor)?;
        let is_buffer = |&yielded: &ValueId| {
            use OpKind::*;
            let kind = body.defining_op(yielded).map(|last| body.kind(last));
            matches!(kind, Some(TensorInsert | TensorInsertSlice | ScfFor | ScfIf))
                && body.tensor(yielded).is_some()
        };
        let buffers = Vec::from_iter(body.yielded(block).iter().map(is_buffer));
        buffers.contains(&true).then_some(())?;
        let mut nest = Nest {
            body,
            facts,
            loops: Vec::new(),
            sites: Vec::new(),
            row: Shape::new(),
            buffers: FxHashMap::default(),
            outer: captures(body, op).iter().map(|capture| capture.tensor).collect(),
            users: FxHashMap::default(),
            latest: FxHashMap::default(),
            around: SmallVec::new(),
            ops_left: MOST_OPS,
        };
        nest.read_loop(op, |_, number, _| buffers[number].then_some(number))?;
        Some(nest)
    }

    /// The one op that uses `value`.
    pub(super) fn only_user(&self, value: ValueId) -> Option<OpId> {
        if let [only] = *self.users(value) { Some(only) } else { None }
    }

    pub(super) fn users(&self, value: ValueId) -> &[OpId] {
        self.users.get(&value).map_or(&[], |users| users)
    }

    /// `buffer_of` says which buffer the init with some number is, if any.
    fn read_loop(
        &mut self,
        op: OpId,
        buffer_of: impl Fn(&Self, usize, ValueId) -> Option<usize>,
    ) -> Option<()> {
        let (body, block) = (self.body, self.body.region_entry(op, 0)?);
        let (&counter, carried) = body.arguments(block).split_first()?;
        let (bounds, inits) = body.operands(op).split_at(BOUNDS);
        let trips = match [0, 1, 2].map(|at| self.facts.int(body, bounds[at])) {
            [Some(0), trips @ Some(1..), Some(1)] if body.ty(counter) == TypeId::INDEX => trips,
            _ => None,
        };
        let buffers =
            Vec::from_iter((0..).zip(inits).map(|(number, &it)| buffer_of(self, number, it)));
        let states = (0..inits.len()).filter(|&number| buffers[number].is_none()).collect();
        self.loops.push(Loop { op, counter, trips, states });
        for ((&buffer, &argument), &init) in buffers.iter().zip(carried).zip(inits) {
            match buffer {
                Some(buffer) if self.around.is_empty() || self.latest[&buffer] == init => {
                    body.shape(argument).iter().all(|&size| size > 0).then_some(())?;
                    self.add_version(buffer, argument);
                }
                Some(_) => return None,
                None if self.around.is_empty() => self.fits(init)?,
                None => self.read_small(op, init)?,
            }
        }
        (self.read_block(op, block)? == buffers).then_some(())?;
        self.add_results(op, &buffers);
        Some(())
    }

    fn read_branch(&mut self, op: OpId) -> Option<()> {
        let (before, mut yielded) = (self.latest.clone(), None);
        for block in (0..2).filter_map(|region| self.body.region_entry(op, region)) {
            self.latest.clone_from(&before);
            let own = self.read_block(op, block)?;
            (*yielded.get_or_insert_with(|| own.clone()) == own).then_some(())?;
        }
        self.add_results(op, &yielded?);
        Some(())
    }

    fn add_results(&mut self, op: OpId, buffers: &[Option<usize>]) {
        for (result, buffer) in self.body.results(op).zip(buffers) {
            buffer.inspect(|&buffer| self.add_version(buffer, result));
        }
    }

    fn add_version(&mut self, buffer: usize, value: ValueId) {
        self.buffers.insert(value, buffer);
        self.latest.insert(buffer, value);
    }

    /// Returns which buffer each value is that the block of `parent` yields. It yields each that it writes.
    fn read_block(&mut self, parent: OpId, block: BlockId) -> Option<Vec<Option<usize>>> {
        let (body, first_site) = (self.body, self.sites.len());
        self.around.push(parent);
        let mut yielded = Vec::new();
        for &op in body.ops(block) {
            self.ops_left = self.ops_left.checked_sub(1)?;
            let mut note = |user: OpId| {
                for &operand in body.operands(user) {
                    let users = self.users.entry(operand).or_default();
                    users.extend((users.last() != Some(&op)).then_some(op));
                }
            };
            note(op);
            if body.kind(op).is_structured() {
                body.walk(op, &mut note);
            }
            if body.kind(op) != OpKind::ScfYield {
                self.read_op(op)?;
                continue;
            }
            for &value in body.operands(op) {
                let buffer = self.buffers.get(&value).copied();
                match buffer {
                    Some(_) if self.is_latest(value) && !yielded.contains(&buffer) => {}
                    Some(_) => return None,
                    None => self.read_small(op, value)?,
                }
                yielded.push(buffer);
            }
        }
        self.around.pop();
        let mut writes = self.sites[first_site..].iter().filter(|site| site.written.is_some());
        writes
            .all(|site| yielded.contains(&self.buffers.get(&site.tensor).copied()))
            .then_some(yielded)
    }

    fn is_latest(&self, value: ValueId) -> bool {
        self.buffers.get(&value).is_none_or(|buffer| self.latest[buffer] == value)
    }

    /// Whether `value` is a tensor from before the nest.
    fn is_outer(&self, value: ValueId) -> bool {
        self.outer.contains(&value)
    }

    fn read_op(&mut self, op: OpId) -> Option<()> {
        use OpKind::*;
        let (body, kind, operands) = (self.body, self.body.kind(op), self.body.operands(op));
        let is_large = |value: ValueId| self.buffers.contains_key(&value) || self.is_outer(value);
        match kind {
            ScfFor => self.read_loop(op, |nest, _, init| nest.buffers.get(&init).copied()),
            ScfIf => self.read_branch(op),
            TensorExtract if is_large(operands[0]) => {
                self.read_element(op, operands[0], &operands[1..], None)
            }
            TensorInsert => self.read_element(op, operands[1], &operands[2..], Some(operands[0])),
            TensorExtractSlice | TensorInsertSlice => {
                self.read_slice(op, Slice::of(body, op).filter(|slice| is_large(slice.whole))?)
            }
            _ if operands
                .iter()
                .copied()
                .chain(body.results(op))
                .all(|it| body.table().rank(body.ty(it)).is_none()) =>
            {
                let is_pure = !kind.has_effect() || kind == CfAssert;
                (is_pure && body.regions(op).is_empty() && kind.family() != Family::Annotation)
                    .then_some(())
            }
            _ => {
                let is_row = |value: ValueId| squeezed(body.shape(value)).next().is_some();
                let gives_row = body.results(op).all(is_row);
                (gives_row || !operands.iter().copied().any(is_row)).then_some(())?;
                is_pointwise(body, op, gives_row).then_some(())?;
                operands.iter().try_for_each(|&operand| self.read_small(op, operand))?;
                body.results(op).try_for_each(|result| self.fits(result))
            }
        }
    }

    /// Takes in that `user` needs all of `value`, which must be a scalar, a single element or a row.
    fn read_small(&mut self, user: OpId, value: ValueId) -> Option<()> {
        (!self.buffers.contains_key(&value)).then_some(())?;
        self.fits(value)?;
        if self.is_outer(value) {
            let (shape, around) = (self.body.shape(value), self.around.clone());
            let subscripts = row_subscripts(shape, |_| Subscript::Other(Mixed::Static(0)));
            self.sites.push(Site { op: user, tensor: value, subscripts, written: None, around });
        }
        Some(())
    }

    fn fits(&mut self, value: ValueId) -> Option<()> {
        let sizes = Shape::from_iter(squeezed(self.body.shape(value)));
        if self.row.is_empty() {
            self.row.clone_from(&sizes);
        }
        (sizes.iter().all(|&size| size > 0) && (sizes.is_empty() || sizes == self.row))
            .then_some(())
    }

    fn read_element(
        &mut self,
        op: OpId,
        tensor: ValueId,
        indices: &[ValueId],
        written: Option<ValueId>,
    ) -> Option<()> {
        let sizes = indices.iter().zip(self.body.shape(tensor));
        let subscripts =
            sizes.map(|(&index, &size)| self.subscript(Mixed::Dynamic(index), size)).collect();
        self.add_site(Site { op, tensor, subscripts, written, around: self.around.clone() })
    }

    fn read_slice(&mut self, op: OpId, slice: Slice) -> Option<()> {
        let (shape, sizes) = (
            self.body.shape(slice.whole),
            Shape::from_iter(slice.sizes.iter().map(|it| it.or_marker())),
        );
        let takes_one_or_all = |dim: usize| {
            sizes[dim] == 1 || sizes[dim] == shape[dim] && slice.strides[dim] == Mixed::Static(1)
        };
        (0..shape.len()).all(takes_one_or_all).then_some(())?;
        let subscripts =
            row_subscripts(&sizes, |dim| self.subscript(slice.offsets[dim], shape[dim]));
        let written = (self.body.kind(op) == OpKind::TensorInsertSlice).then_some(slice.part);
        self.read_small(op, slice.part)?;
        self.add_site(Site {
            op,
            tensor: slice.whole,
            subscripts,
            written,
            around: self.around.clone(),
        })
    }

    fn add_site(&mut self, site: Site) -> Option<()> {
        let is_static = self.body.tensor(site.tensor)?.is_static();
        (is_static && self.is_latest(site.tensor)).then_some(())?;
        if site.written.is_some() {
            self.add_version(*self.buffers.get(&site.tensor)?, self.body.result(site.op));
        }
        self.sites.push(site);
        Some(())
    }

    fn subscript(&self, index: Mixed, size: i64) -> Subscript {
        let counts = |it: &Loop| Mixed::Dynamic(it.counter) == index && it.trips == Some(size);
        let constant = index.value().and_then(|value| self.facts.int(self.body, value));
        let other = Subscript::Other(constant.map_or(index, Mixed::Static));
        self.loops.iter().position(counts).map_or(other, Subscript::Counter)
    }
}

/// The subscripts of a row of `shape`. `single` gives those of its dimensions of size 1.
pub(super) fn row_subscripts(
    shape: &[i64],
    single: impl Fn(usize) -> Subscript,
) -> SmallVec<[Subscript; 4]> {
    let subscript = |dim: usize| match shape[dim] {
        1 => single(dim),
        _ => Subscript::Row(squeezed(&shape[..dim]).count()),
    };
    (0..shape.len()).map(subscript).collect()
}

/// Whether `op` makes each element of a row from those at the same place, and cannot fail on padding.
fn is_pointwise(body: &Body, op: OpId, gives_row: bool) -> bool {
    use OpKind::*;
    match body.kind(op) {
        TensorEmpty | TensorSplat | TensorExpandShape | TensorCollapseShape => true,
        TensorExtract | TensorFromElements | ArithConstant => !gives_row,
        LinalgGeneric | LinalgMap | LinalgFill | LinalgCopy | LinalgAdd | LinalgSub | LinalgMul
        | LinalgMax | LinalgMin => {
            let (traits, Some(loops)) = (BodyTraits::of(body, op), loops(body, op)) else {
                return false;
            };
            let along_rows = |(map, &operand): (&Cow<AffineMap>, &ValueId)| {
                let long = map.results.iter().zip(body.shape(operand)).filter(|it| *it.1 != 1);
                Some(Vec::from_iter(long.map(|it| it.0.clone()))).filter(|it| !it.is_empty())
            };
            let rows =
                Vec::from_iter(loops.maps.iter().zip(body.operands(op)).filter_map(along_rows));
            let is_loop = |at: usize, row: &[AffineExpr]| {
                matches!(row[at], AffineExpr::Dim(_)) && !row[..at].contains(&row[at])
            };
            !(traits.uses_index || traits.can_trap || traits.has_effect)
                && captures(body, op).is_empty()
                && loops.iterators.iter().all(|&it| it == IteratorKind::Parallel)
                && rows
                    .iter()
                    .all(|row| *row == rows[0] && (0..row.len()).all(|at| is_loop(at, row)))
        }
        kind => kind.is_arithmetic() && !can_trap(kind),
    }
}
