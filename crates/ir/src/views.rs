//! Typed readings of the ops whose meaning is spread over operands and attributes.

use std::borrow::Borrow;
use std::ops::Range;

use smallvec::SmallVec;

use crate::{Attr, AttrId, BlockId, Body, Key, Mixed, OpId, OpKind, Table, Type, TypeId, ValueId};

/// One constant or value per dimension.
pub type MixedList = SmallVec<[Mixed; 5]>;

/// `tensor.extract_slice`, `tensor.insert_slice` or `tensor.parallel_insert_slice`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slice {
    /// The tensor that is cut: the source of an extraction, the destination of an insertion.
    pub whole: ValueId,
    /// The result of an extraction, the source of an insertion. It may lack dimensions of size 1.
    pub part: ValueId,
    /// Where the slice starts in each dimension of `whole`.
    pub offsets: MixedList,
    /// How many elements it takes in each.
    pub sizes: MixedList,
    /// The step between them.
    pub strides: MixedList,
}

impl Slice {
    /// Reads a slice op.
    pub fn of(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<Slice> {
        let (whole, part, first_list) = match (body.kind(op), body.operands(op)) {
            (OpKind::TensorExtractSlice, &[source, ..]) => (source, body.results(op).next()?, 1),
            (
                OpKind::TensorInsertSlice | OpKind::TensorParallelInsertSlice,
                &[source, destination, ..],
            ) => (destination, source, 2),
            _ => return None,
        };
        let list = |key, index: usize| {
            body.mixed_attr(op, key, body.operand_group(op, first_list + index))
        };
        Some(Slice {
            whole,
            part,
            offsets: list(Key::STATIC_OFFSETS, 0),
            sizes: list(Key::STATIC_SIZES, 1),
            strides: list(Key::STATIC_STRIDES, 2),
        })
    }

    /// For each dimension of `whole`, the dimension of `part` that it becomes, unless it is dropped.
    /// Where several choices fit, the earlier dimensions are kept. `None` if none fits.
    pub fn part_dims(
        &self,
        body: &Body<impl Borrow<Table>>,
    ) -> Option<SmallVec<[Option<usize>; 5]>> {
        let mut part = body.shape(self.part).iter().enumerate().peekable();
        let dim = |size: &Mixed| match part.next_if(|next| *next.1 == size.or_marker()) {
            Some((dim, _)) => Some(Some(dim)),
            None => (*size == Mixed::Static(1)).then_some(None),
        };
        let dims = self.sizes.iter().map(dim).collect::<Option<_>>()?;
        part.next().is_none().then_some(dims)
    }
}

/// `tensor.pad`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pad {
    /// The tensor that is padded.
    pub source: ValueId,
    /// The elements added before it in each dimension.
    pub low: MixedList,
    /// The elements added after it.
    pub high: MixedList,
}

impl Pad {
    /// Reads a `tensor.pad`.
    pub fn of(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<Pad> {
        let source = *body.operands(op).first().filter(|_| body.kind(op) == OpKind::TensorPad)?;
        Some(Pad {
            source,
            low: body.mixed_attr(op, Key::STATIC_LOW, body.operand_group(op, 1)),
            high: body.mixed_attr(op, Key::STATIC_HIGH, body.operand_group(op, 2)),
        })
    }
}

/// `tensor.collapse_shape` or `tensor.expand_shape`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reassociation {
    /// The source or the result, whichever has the lower rank.
    pub collapsed: ValueId,
    /// The other one.
    pub expanded: ValueId,
    /// For each dimension of `collapsed`, the dimensions of `expanded` whose product it is.
    pub groups: SmallVec<[Range<usize>; 5]>,
}

impl Reassociation {
    /// Reads a reshape. `None` also if its groups do not count up from 0 or one is empty.
    pub fn of(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<Reassociation> {
        let (source, result) = (*body.operands(op).first()?, body.results(op).next()?);
        let (collapsed, expanded) = match body.kind(op) {
            OpKind::TensorCollapseShape => (result, source),
            OpKind::TensorExpandShape => (source, result),
            _ => return None,
        };
        let table = body.table();
        let mut end = 0;
        let group = |&group: &AttrId| {
            let Attr::List(dims) = &table[group] else { return None };
            let range = end..end + dims.len();
            end = range.end;
            let counts_up = range.clone().map(|dim| Some(dim as i64));
            let fits = !dims.is_empty() && dims.iter().map(|&dim| table.int(dim)).eq(counts_up);
            fits.then_some(range)
        };
        let groups = body.list_attr(op, Key::REASSOCIATION).iter().map(group);
        Some(Reassociation { collapsed, expanded, groups: groups.collect::<Option<_>>()? })
    }
}

/// `func.func`.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    /// The symbol, without `@`.
    pub name: &'a str,
    /// The function type.
    pub ty: TypeId,
    /// The argument types.
    pub inputs: &'a [TypeId],
    /// The result types.
    pub results: &'a [TypeId],
    /// Whether it may be called from outside its module.
    pub is_public: bool,
    /// The first block, unless this is a declaration.
    pub entry: Option<BlockId>,
    argument_attrs: &'a [AttrId],
    result_attrs: &'a [AttrId],
}

impl<'a> Function<'a> {
    /// Reads a `func.func`.
    pub fn of(body: &'a Body<impl Borrow<Table>>, op: OpId) -> Option<Function<'a>> {
        let name =
            body.text_attr(op, Key::SYM_NAME).filter(|_| body.kind(op) == OpKind::FuncFunc)?;
        let &Attr::Type(ty) = body.attr(op, Key::FUNCTION_TYPE)? else { return None };
        let Type::Function { inputs, results } = &body.table()[ty] else { return None };
        Some(Function {
            name,
            ty,
            inputs,
            results,
            is_public: matches!(body.text_attr(op, Key::SYM_VISIBILITY), None | Some("public")),
            entry: body.region_entry(op, 0),
            argument_attrs: body.list_attr(op, Key::ARG_ATTRS),
            result_attrs: body.list_attr(op, Key::RES_ATTRS),
        })
    }

    /// The dictionary of attributes of argument number `index`.
    pub fn argument_attrs(&self, index: usize) -> AttrId {
        self.argument_attrs.get(index).copied().unwrap_or(AttrId::EMPTY)
    }

    /// The dictionary of attributes of result number `index`.
    pub fn result_attrs(&self, index: usize) -> AttrId {
        self.result_attrs.get(index).copied().unwrap_or(AttrId::EMPTY)
    }
}
