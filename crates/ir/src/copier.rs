//! Copying ops from one body to another.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{
    Attr, AttrId, BlockId, Body, Builder, Column, Definition, Name, OpId, RegionId, Shaped, Type,
    TypeId, Value, ValueId,
};

/// Copies ops of `source` to a [`Builder`], and knows what each source value became.
#[derive(Debug)]
pub struct Copier<'a> {
    source: &'a Body,
    values: Column<Value, Option<ValueId>>,
    /// Absent when the builder extends the source's table, so that ids need no translation.
    translated: Option<Translations>,
    /// The origin of all copies, if it is not that of their sources.
    origin: Option<OpId>,
}

#[derive(Debug, Default)]
struct Translations {
    types: FxHashMap<TypeId, TypeId>,
    attrs: FxHashMap<AttrId, AttrId>,
}

impl<'a> Copier<'a> {
    /// For a builder made by [`Builder::extending`] from `source`.
    pub fn new(source: &'a Body) -> Self {
        let values = Column::filled(source.value_count(), None);
        Copier { source, values, translated: None, origin: None }
    }

    /// For one builder with an unrelated table.
    pub fn translating(source: &'a Body) -> Self {
        Copier { translated: Some(Translations::default()), ..Copier::new(source) }
    }

    /// Gives every copy this `origin`.
    pub fn with_origin(self, origin: OpId) -> Self {
        Copier { origin: Some(origin), ..self }
    }

    /// Lets a [translating](Copier::translating) copier go on in another builder, with other ops.
    pub fn change_builder(&mut self) {
        self.translated = Some(Translations::default());
    }

    /// The body that is copied from.
    pub fn source(&self) -> &'a Body {
        self.source
    }

    /// Makes later copies use `new` where the source uses `old`.
    #[inline]
    pub fn bind(&mut self, out: &mut Builder, old: ValueId, new: ValueId) {
        if let Some(previous) = self.values[old].replace(new)
            && out[previous].definition == Definition::Forward
        {
            out.resolve_forward(previous, new);
        }
    }

    /// What `old` is bound to, if anything.
    #[inline]
    pub fn bound(&self, old: ValueId) -> Option<ValueId> {
        self.values[old]
    }

    /// What `old` is bound to, or a stand-in that a later [`Copier::bind`] resolves.
    #[inline]
    pub fn value(&mut self, out: &mut Builder, old: ValueId) -> ValueId {
        self.values[old].unwrap_or_else(|| {
            let ty = self.ty(out, self.source.ty(old));
            *self.values[old].insert(out.forward(ty))
        })
    }

    /// Binds `old` to `new`, and gives `new` its name.
    #[inline(always)]
    pub fn adopt(&mut self, out: &mut Builder, old: ValueId, new: ValueId) {
        let name = self.name(out, self.source.name(old));
        out.set_name(new, name);
        self.bind(out, old, new);
    }

    /// Gives the ops that are written next the origin and the location of `op`.
    #[inline]
    pub fn enter(&mut self, out: &mut Builder, op: OpId) {
        let location = self.source.location(op).map(|location| self.attr(out, location));
        out.set_origin(self.origin.unwrap_or_else(|| self.source.origin(op)), location);
    }

    /// Copies `op` with its regions to the current block.
    #[inline]
    pub fn op(&mut self, out: &mut Builder, op: OpId) -> OpId {
        if self.source.regions(op).is_empty() {
            return self.op_with_regions(out, op, &[]);
        }
        let regions = self.regions(out, op);
        self.op_with_regions(out, op, &regions)
    }

    /// Copies the regions of `op`.
    #[inline]
    pub fn regions(&mut self, out: &mut Builder, op: OpId) -> SmallVec<[RegionId; 2]> {
        let mut regions = SmallVec::new();
        for &region in self.source.regions(op) {
            regions.push(self.region(out, region));
        }
        regions
    }

    /// Copies `op` to the current block, with `regions` in place of its own.
    pub fn op_with_regions(&mut self, out: &mut Builder, op: OpId, regions: &[RegionId]) -> OpId {
        let source = self.source;
        let (mut operands, mut types) = (SmallVec::<[_; 6]>::new(), SmallVec::<[_; 4]>::new());
        source.operands(op).iter().for_each(|&operand| operands.push(self.value(out, operand)));
        source.results(op).for_each(|result| types.push(self.ty(out, source.ty(result))));
        let attrs = self.attr(out, source[op].attrs);
        self.enter(out, op);
        let copy = out.op(source.kind(op), &operands, &types, attrs, regions);
        for (old, new) in source.results(op).zip(out.results(copy)) {
            self.adopt(out, old, new);
        }
        copy
    }

    /// Copies a region.
    pub fn region(&mut self, out: &mut Builder, region: RegionId) -> RegionId {
        let source = self.source;
        let mut blocks = SmallVec::<[BlockId; 4]>::new();
        source.blocks(region).iter().for_each(|&block| blocks.push(self.block(out, block)));
        out.region(&blocks)
    }

    /// Copies a block.
    pub fn block(&mut self, out: &mut Builder, block: BlockId) -> BlockId {
        out.open_block();
        self.arguments(out, block);
        for &op in self.source.ops(block) {
            self.op(out, op);
        }
        out.close_block()
    }

    /// Copies the arguments of `block` to the current block.
    pub fn arguments(&mut self, out: &mut Builder, block: BlockId) {
        for &old in self.source.arguments(block) {
            let ty = self.ty(out, self.source.ty(old));
            self.argument(out, old, ty);
        }
    }

    /// Copies one argument to the current block, with the type `ty`.
    #[inline]
    pub fn argument(&mut self, out: &mut Builder, old: ValueId, ty: TypeId) -> ValueId {
        let new = out.add_argument(ty);
        self.adopt(out, old, new);
        if let Some(location) = self.source.argument_location(old) {
            let location = self.attr(out, location);
            out.set_argument_location(new, location);
        }
        new
    }

    /// A name of the source, in the builder's table.
    #[inline]
    pub fn name(&mut self, out: &mut Builder, name: Name) -> Name {
        match self.translated {
            None => name,
            Some(_) => name.with_base(out.table_mut().add_text(&self.source.table()[name.base])),
        }
    }

    /// A type of the source, in the builder's table.
    #[inline]
    pub fn ty(&mut self, out: &mut Builder, ty: TypeId) -> TypeId {
        let Some(translated) = &self.translated else { return ty };
        translated.types.get(&ty).copied().unwrap_or_else(|| self.translate_type(out, ty))
    }

    /// An attribute of the source, in the builder's table.
    #[inline]
    pub fn attr(&mut self, out: &mut Builder, attr: AttrId) -> AttrId {
        let Some(translated) = &self.translated else { return attr };
        translated.attrs.get(&attr).copied().unwrap_or_else(|| self.translate_attr(out, attr))
    }

    fn translate_type(&mut self, out: &mut Builder, old: TypeId) -> TypeId {
        let mut ty = self.source.table()[old].clone();
        match &mut ty {
            Type::Tensor(Shaped { element, encoding, .. })
            | Type::Vector(Shaped { element, encoding, .. }) => {
                *element = self.ty(out, *element);
                *encoding = encoding.map(|encoding| self.attr(out, encoding));
            }
            Type::UnrankedTensor(element) => *element = self.ty(out, *element),
            Type::Function { inputs, results } => {
                inputs.iter_mut().chain(results.iter_mut()).for_each(|ty| *ty = self.ty(out, *ty));
            }
            Type::Tuple(items) => items.iter_mut().for_each(|ty| *ty = self.ty(out, *ty)),
            Type::Scalar(_)
            | Type::Complex(_)
            | Type::Token
            | Type::Sharding
            | Type::TosaShape(_)
            | Type::Opaque(_) => {}
        }
        let new = out.table_mut().intern_type(ty);
        self.translated.get_or_insert_default().types.insert(old, new);
        new
    }

    fn translate_attr(&mut self, out: &mut Builder, old: AttrId) -> AttrId {
        let table = self.source.table();
        let mut attr = table[old].clone();
        match &mut attr {
            Attr::Type(ty) | Attr::Dense { ty, .. } | Attr::Resource { ty, .. } => {
                *ty = self.ty(out, *ty)
            }
            Attr::List(items) => items.iter_mut().for_each(|item| *item = self.attr(out, *item)),
            Attr::Dictionary(entries) => {
                for (key, value) in entries.iter_mut() {
                    (*key, *value) =
                        (out.table_mut().key(table.key_name(*key)), self.attr(out, *value));
                }
                entries.sort_by_key(|entry| entry.0);
            }
            _ => {}
        }
        let new = out.table_mut().intern_attr(attr);
        self.translated.get_or_insert_default().attrs.insert(old, new);
        new
    }
}
