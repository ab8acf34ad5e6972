//! The signature of a per-device function.

use rustc_hash::FxHashMap;
use shardwright_emit::{Style, axes_of};
use shardwright_ir::shard::{Grid, Sharding};
use shardwright_ir::{
    Attr, AttrId, Body, Builder, DYNAMIC, Key, OpId, OpKind, Scalar, Shape, Table, Type, TypeId,
};
use shardwright_sharding::{Axis, Boundary, Dim, Layout, describe};
use smallvec::SmallVec;

/// The attribute that tells a caller how to feed an argument or read a result.
const LAYOUT: &str = "shardwright.layout";
/// Few functions have more different arguments.
const MOST_RESERVED: usize = 56;
/// A shape, a record and a dictionary, and a share of what records have in common.
const ATTRS_PER_VALUE: usize = 4;
/// How many records a layout is compared with, which keeps the time linear.
const MOST_COMPARED: usize = 32;

/// The header of one instance of `function`, whose body is ignored: a body with just that function,
/// called `name`, with the shard types of `boundary`. `grid` is the solution's. The results that
/// `differ` from device to device have no layout to record.
pub fn header(
    body: &Body,
    function: OpId,
    name: &str,
    (boundary, differ): (&Boundary, &[usize]),
    grid: Option<&Grid>,
    style: Style,
) -> Body {
    let mut out = Builder::extending(body);
    let (inputs, results) = match body.attr(function, Key::FUNCTION_TYPE).map(|attr| match attr {
        Attr::Type(ty) => Some(&body.table()[*ty]),
        _ => None,
    }) {
        Some(Some(Type::Function { inputs, results })) => (&inputs[..], &results[..]),
        _ => (&[][..], &[][..]),
    };
    let grids = grid.into_iter().chain(boundary.grids().iter().map(|grid| &**grid));
    let table = out.table_mut();
    let mut sides = Sides {
        grids: grids.filter(|_| style == Style::Native).collect(),
        keys: [LAYOUT, "global_shape"].map(|name| table.key(name)),
        known: FxHashMap::default(),
        records: Vec::new(),
    };
    let room = (inputs.len() + results.len()).min(MOST_RESERVED);
    sides.known.reserve(room);
    if !sides.grids.is_empty() {
        table.reserve(0, ATTRS_PER_VALUE * room);
    }
    let arguments = sides.side(table, inputs, body.list_attr(function, Key::ARG_ATTRS), |index| {
        boundary.argument(index)
    });
    let own = body.list_attr(function, Key::RES_ATTRS);
    let mut results = sides.side(table, results, own, |index| boundary.result(index));
    for &index in differ {
        results.attrs[index] = own.get(index).copied().unwrap_or(AttrId::EMPTY);
    }

    let entry = body.region_entry(function, 0).map(|block| {
        out.open_block();
        out.add_arguments_like(body, body.arguments(block), &arguments.types);
        out.close_block()
    });
    let region = out.region(entry.as_slice());

    let table = out.table_mut();
    let ty = table.intern_type(Type::Function {
        inputs: arguments.types.into(),
        results: results.types.into(),
    });
    let mut attrs = Entries::new();
    attrs.push((Key::FUNCTION_TYPE, table.intern_attr(Attr::Type(ty))));
    if body.text_attr(function, Key::SYM_NAME) != Some(name) {
        attrs.push((Key::SYM_NAME, table.intern_attr(Attr::String(name.into()))));
        attrs.push((Key::SYM_VISIBILITY, table.intern_attr(Attr::String("private".into()))));
    }
    for (key, list) in [(Key::ARG_ATTRS, arguments.attrs), (Key::RES_ATTRS, results.attrs)] {
        if list.iter().any(|&attrs| attrs != AttrId::EMPTY) || body.attr_id(function, key).is_some()
        {
            attrs.push((key, table.list(&list)));
        }
    }
    let attrs = table.updated(body[function].attrs, &attrs);
    out.set_origin(body.origin(function), body.location(function));
    out.op(OpKind::FuncFunc, &[], &[], attrs, &[region]);
    out.finish()
}

type Entries = SmallVec<[(Key, AttrId); 6]>;

/// The arguments or the results.
struct Side {
    types: Vec<TypeId>,
    attrs: Vec<AttrId>,
}

struct Sides<'a> {
    /// The grids on which a layout is recorded, if one of them can express it.
    grids: SmallVec<[&'a Grid; 4]>,
    /// [`LAYOUT`], and the key of the shape in it.
    keys: [Key; 2],
    /// The shard type and the attributes for a global type, a layout and the user's attributes.
    /// A boundary shares equal layouts, so their addresses will do.
    known: FxHashMap<(TypeId, *const Layout, AttrId), (TypeId, AttrId)>,
    records: Vec<Record<'a>>,
}

/// The entries that record a layout of a tensor of some rank. They often suit other shapes too.
struct Record<'a> {
    layout: &'a Layout,
    rank: usize,
    /// The last is for the global shape.
    entries: Entries,
}

impl<'a> Sides<'a> {
    fn side(
        &mut self,
        table: &mut Table,
        types: &[TypeId],
        attrs: &[AttrId],
        layout: impl Fn(usize) -> &'a Layout,
    ) -> Side {
        let mut side = Side { types: types.to_vec(), attrs: attrs.to_vec() };
        side.attrs.resize(types.len(), AttrId::EMPTY);
        for (index, (ty, attrs)) in side.types.iter_mut().zip(&mut side.attrs).enumerate() {
            let layout = layout(index);
            let known = self.known.get(&(*ty, std::ptr::from_ref(layout), *attrs)).copied();
            (*ty, *attrs) = known.unwrap_or_else(|| self.novel(table, *ty, layout, *attrs));
        }
        side
    }

    /// Works out an entry of [`Sides::known`].
    #[inline(never)]
    fn novel(
        &mut self,
        table: &mut Table,
        ty: TypeId,
        layout: &'a Layout,
        own: AttrId,
    ) -> (TypeId, AttrId) {
        let kept =
            if own == AttrId::EMPTY { own } else { table.without(own, &[Key::SDY_SHARDING]) };
        let attrs = self.recorded(table, ty, layout).map_or(kept, |entry| match kept {
            AttrId::EMPTY => table.dictionary(&[entry]),
            _ => table.updated(kept, &[entry]),
        });
        let found = (layout.shard_type(table, ty), attrs);
        self.known.insert((ty, std::ptr::from_ref(layout), own), found);
        found
    }

    /// The attribute that records `layout` and the shape of `ty`, if a grid can express that layout.
    fn recorded(
        &mut self,
        table: &mut Table,
        ty: TypeId,
        layout: &'a Layout,
    ) -> Option<(Key, AttrId)> {
        let shape = &table.tensor(ty).filter(|_| !self.grids.is_empty())?.shape[..];
        let mut sizes = Shape::from_slice(shape);
        sizes.iter_mut().filter(|size| **size == DYNAMIC).for_each(|size| *size = -1);
        let rank = shape.len();
        if let Some(grid) = self.grids.first().filter(|grid| grid.mesh.is_some()) {
            let mut entries = on_mesh(table, layout, rank, grid);
            entries.push((self.keys[1], table.array(Scalar::Int(64), &sizes)));
            return Some((self.keys[0], table.dictionary(&entries)));
        }
        let suits =
            |known: &&mut Record| known.rank == rank && layout.is_cut_like(known.layout, shape);
        let record = match self.records.iter_mut().rev().take(MOST_COMPARED).find(suits) {
            Some(known) => known,
            None => {
                let sharding =
                    self.grids.iter().find_map(|grid| layout.to_sharding(grid, shape))?;
                let mut entries = record(table, sharding);
                entries.push((self.keys[1], AttrId::EMPTY));
                self.records.push_mut(Record { layout, rank, entries })
            }
        };
        record.entries.last_mut()?.1 = table.array(Scalar::Int(64), &sizes);
        Some((self.keys[0], table.dictionary(&record.entries)))
    }
}

/// Only builtin attributes are used, so that every LLVM release reads it.
fn record(table: &mut Table, sharding: Sharding) -> Entries {
    let list = |table: &mut Table, axes: &[i64]| {
        let mut items = SmallVec::<[_; 4]>::new();
        axes.iter().for_each(|&axis| items.push(table.number(axis, Scalar::Int(64))));
        table.list(&items)
    };
    let mut split_axes = SmallVec::<[_; 8]>::new();
    sharding.split_axes.iter().for_each(|axes| split_axes.push(list(table, axes)));

    let mut entries = Entries::new();
    entries.push((Key::GRID, table.intern_attr(Attr::Symbol(sharding.grid))));
    entries.push((Key::SPLIT_AXES, table.list(&split_axes)));
    for (key, values) in
        [("halo_sizes", &sharding.halo_sizes), ("sharded_dims_offsets", &sharding.offsets)]
    {
        if !values.is_empty() {
            entries.push((table.key(key), table.array(Scalar::Int(64), values)));
        }
    }
    if !sharding.partial_axes.is_empty() {
        entries.push((
            table.key("partial"),
            table.intern_attr(Attr::String(sharding.partial_kind.name().into())),
        ));
        entries.push((Key::PARTIAL_AXES, list(table, &sharding.partial_axes)));
    }
    entries
}

/// The same for a mesh, whose axes have names. A part of an axis goes by its stride and size instead.
fn on_mesh(table: &mut Table, layout: &Layout, rank: usize, grid: &Grid) -> Entries {
    let list = |table: &mut Table, axes: &[Axis]| {
        let mut items = Vec::new();
        for axis in axes {
            if let Some(numbers) = axis.in_grid(grid) {
                let names =
                    numbers.iter().map(|&it| describe::axis_name(it as usize, Some(grid), &[]));
                items.extend(names.map(|name| table.intern_attr(Attr::String(name.into()))));
            } else {
                let part = [("size", axis.size), ("stride", axis.stride)];
                let part = part
                    .map(|(key, it)| (table.key(key), table.number(it.into(), Scalar::Int(64))));
                items.push(table.dictionary(&part));
            }
        }
        table.list(&items)
    };
    let split_axes =
        Vec::from_iter((0..rank).map(|dim| list(table, &axes_of(layout.splits.of(Dim::new(dim))))));
    let mut entries = Entries::new();
    entries.push((Key::MESH, table.intern_attr(Attr::String(grid.name.clone()))));
    entries.push((Key::SPLIT_AXES, table.list(&split_axes)));
    if layout.partial.is_some() {
        entries.push((table.key("unreduced"), list(table, layout.partial_axes())));
    }
    entries
}
