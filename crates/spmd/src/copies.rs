//! The copies of each tensor that the per-device function holds: one per layout that is wanted.

use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

use la_arena::Idx;
use rustc_hash::FxHashMap;
use shardwright_ir::{Column, id_at, index_of};
use shardwright_sharding::{ChoiceId, Graph, LayoutId, NodeId, Role, WireId};

/// The first copy of each wire has the wire's number, and the later ones come after all of those.
pub(crate) type CopyId = Idx<TensorCopy>;

/// A tensor in one layout.
#[derive(Clone, Copy)]
pub(crate) struct TensorCopy {
    /// `None` for the first copy of a wire that has none: a scalar, a dead tensor, or a remade one
    /// that nobody has asked for yet.
    pub(crate) layout: Option<LayoutId>,
    pub(crate) recipe: Recipe,
    /// The first segment that takes it, or a copy that is made from it.
    pub(crate) first_segment: u32,
    /// The number of the next copy of its wire.
    next: Option<NonZeroU32>,
}

const _: () = assert!(size_of::<TensorCopy>() == 20);

impl TensorCopy {
    const NONE: TensorCopy =
        TensorCopy { layout: None, recipe: Recipe::Given, first_segment: u32::MAX, next: None };

    /// The next copy of the same wire.
    #[inline]
    pub(crate) fn next(&self) -> Option<CopyId> {
        self.next.map(|next| id_at(next.get() as usize))
    }
}

/// Where a copy comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Recipe {
    /// An op or the caller gives it.
    Given,
    /// A remade op is written once more for it, with this choice.
    Remade(ChoiceId),
    /// It is resharded from this copy.
    Reshard(CopyId),
    /// It has only the global sizes of the first copy, because its elements are not read.
    Blank,
    /// It is the result of an annotation, and so another name for the operand of this node, which
    /// is the first of a chain of annotations that move nothing.
    Alias(NodeId),
}

/// A list of copies for each wire.
#[derive(Default)]
pub(crate) struct Copies {
    copies: Column<TensorCopy, TensorCopy>,
    wire_count: usize,
    /// For each copy that is no first one, its number among those of its wire.
    versions: Vec<u32>,
    /// Those copies, by their wire, their layout and whether they are blank. A blank must not stand for
    /// elements, and must not make a later reshard happen early.
    later: FxHashMap<(WireId, LayoutId, bool), CopyId>,
    /// The last copy of each wire that has several.
    lasts: FxHashMap<WireId, CopyId>,
    /// The wires that are not remade, and have lately got a second copy.
    pub(crate) copied: Vec<WireId>,
}

/// The first copy of `wire`.
#[inline]
pub(crate) fn first_copy(wire: WireId) -> CopyId {
    id_at(index_of(wire))
}

impl Index<CopyId> for Copies {
    type Output = TensorCopy;

    #[inline]
    fn index(&self, copy: CopyId) -> &TensorCopy {
        &self.copies[copy]
    }
}

impl IndexMut<CopyId> for Copies {
    #[inline]
    fn index_mut(&mut self, copy: CopyId) -> &mut TensorCopy {
        &mut self.copies[copy]
    }
}

impl Copies {
    pub(crate) fn new(wire_count: usize) -> Copies {
        let mut firsts = Vec::with_capacity(wire_count + wire_count / 4);
        firsts.resize(wire_count, TensorCopy::NONE);
        Copies { copies: firsts.into(), wire_count, ..Copies::default() }
    }

    /// The number of ids.
    pub(crate) fn count(&self) -> usize {
        self.copies.len()
    }

    /// Empties the list of `wire`, and returns what was its first copy. The later ones can still be read.
    pub(crate) fn forget(&mut self, wire: WireId) -> TensorCopy {
        let mut next = self[first_copy(wire)].next();
        while let Some(copy) = next.map(|copy| self[copy]) {
            copy.layout
                .inspect(|&it| _ = self.later.remove(&(wire, it, copy.recipe == Recipe::Blank)));
            self.lasts.remove(&wire);
            next = copy.next();
        }
        std::mem::replace(&mut self[first_copy(wire)], TensorCopy::NONE)
    }

    /// The number of `copy` among those of its wire.
    #[inline]
    pub(crate) fn version(&self, copy: CopyId) -> u32 {
        index_of(copy).checked_sub(self.wire_count).map_or(0, |later| self.versions[later])
    }

    /// The copies of `wire`, which has some.
    #[inline]
    pub(crate) fn of_wire(&self, wire: WireId) -> impl Iterator<Item = CopyId> {
        std::iter::successors(Some(first_copy(wire)), |&copy| self[copy].next())
    }

    /// The copy of `wire` that a port with this role and layout takes, unless it is a scalar.
    #[inline(always)]
    pub(crate) fn taken(
        &self,
        graph: &Graph,
        wire: WireId,
        role: Role,
        layout: LayoutId,
    ) -> Option<CopyId> {
        let first = first_copy(wire);
        match role {
            Role::Scalar => None,
            _ if role == Role::Shape || self[first].layout == Some(layout) => Some(first),
            _ => self.later.get(&(wire, layout, is_blank(graph, wire, role))).copied(),
        }
    }

    /// The copy for which `alias` is another name, by way of the annotation `node`.
    pub(crate) fn aliased(&self, graph: &Graph, node: NodeId, alias: CopyId) -> CopyId {
        let taken = |layout| self.taken(graph, graph.uses(node)[0], Role::Data, layout);
        self[alias].layout.and_then(taken).expect("an alias has a tensor as its operand")
    }

    /// The copy of `wire` in `layout` that suits `role`, which is added if need be.
    #[inline(always)]
    pub(crate) fn want(
        &mut self,
        graph: &Graph,
        wire: WireId,
        role: Role,
        layout: LayoutId,
    ) -> CopyId {
        let first = first_copy(wire);
        if role == Role::Shape || *self[first].layout.get_or_insert(layout) == layout {
            return first;
        }
        self.want_later(graph, wire, role, layout)
    }

    /// Has the copy of `wire` in `to` made from that in `from`.
    pub(crate) fn reshard(&mut self, graph: &Graph, wire: WireId, from: LayoutId, to: LayoutId) {
        let mut copy = self.want(graph, wire, Role::Data, to);
        self[copy].recipe = Recipe::Reshard(self.want(graph, wire, Role::Data, from));
        while let TensorCopy { recipe: Recipe::Reshard(source), first_segment, .. } = self[copy] {
            self[source].first_segment = self[source].first_segment.min(first_segment);
            copy = source;
        }
    }

    #[inline(never)]
    fn want_later(&mut self, graph: &Graph, wire: WireId, role: Role, layout: LayoutId) -> CopyId {
        let is_blank = is_blank(graph, wire, role);
        if let Some(&known) = self.later.get(&(wire, layout, is_blank)) {
            return known;
        }
        let recipe = if is_blank { Recipe::Blank } else { Recipe::Given };
        let id = self.append(
            graph,
            wire,
            TensorCopy { layout: Some(layout), recipe, ..TensorCopy::NONE },
        );
        self.later.insert((wire, layout, is_blank), id);
        id
    }

    /// Adds a copy like `model`, which `segment` reshards anew from the first one.
    pub(crate) fn repeat(
        &mut self,
        graph: &Graph,
        wire: WireId,
        model: CopyId,
        segment: u32,
    ) -> CopyId {
        let recipe = Recipe::Reshard(first_copy(wire));
        self.append(
            graph,
            wire,
            TensorCopy { recipe, first_segment: segment, next: None, ..self[model] },
        )
    }

    fn append(&mut self, graph: &Graph, wire: WireId, copy: TensorCopy) -> CopyId {
        let id = self.copies.push(copy);
        let last = self.lasts.insert(wire, id).unwrap_or(first_copy(wire));
        self[last].next = NonZeroU32::new(index_of(id) as u32);
        // The first wire of the same value has a copy that is named by the first version.
        let skipped = u32::from(last == first_copy(wire) && graph.is_planned(wire));
        self.versions.push(self.version(last) + 1 + skipped);
        if last == first_copy(wire) && !graph.is_remade(wire) {
            self.copied.push(wire);
        }
        id
    }
}

/// Whether a port with `role` can do without the elements of `wire`. A remade tensor is as cheap with them.
#[inline]
fn is_blank(graph: &Graph, wire: WireId, role: Role) -> bool {
    role == Role::Destination && !graph.is_remade(wire)
}
