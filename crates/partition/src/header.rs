//! The signature of a per-device function.

use rustc_hash::{FxBuildHasher, FxHashMap};
use shardwright_ir::shard::{Grid, Sharding};
use shardwright_ir::{
    Attr, AttrId, Body, Builder, Copier, DYNAMIC, Key, OpId, OpKind, Scalar, Shape, Table, Type,
    TypeId,
};
use shardwright_sharding::{Boundary, Layout};

use crate::Style;

/// The attribute that tells a caller how to feed an argument or read a result.
const LAYOUT: &str = "shardwright.layout";
/// Few functions have more different arguments.
const MOST_RESERVED: usize = 56;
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
    let mut copier = Copier::new(body);
    let (inputs, results) = match body.attr(function, Key::FUNCTION_TYPE).map(|attr| match attr {
        Attr::Type(ty) => Some(&body.table()[*ty]),
        _ => None,
    }) {
        Some(Some(Type::Function { inputs, results })) => (&inputs[..], &results[..]),
        _ => (&[][..], &[][..]),
    };
    let grids = grid.into_iter().chain(boundary.grids().iter().map(|grid| &**grid));
    let table = out.table_mut();
    let room = inputs.len().min(MOST_RESERVED);
    let mut sides = Sides {
        grids: grids.filter(|_| style == Style::Native).collect(),
        keys: [LAYOUT, "global_shape"].map(|name| table.key(name)),
        known: FxHashMap::with_capacity_and_hasher(room, FxBuildHasher),
        records: Vec::new(),
    };
    let arguments = sides.side(table, inputs, body.list_attr(function, Key::ARG_ATTRS), |index| {
        boundary.argument(index)
    });
    let own = body.list_attr(function, Key::RES_ATTRS);
    let mut results = sides.side(table, results, own, |index| boundary.result(index));
    for &index in differ {
        results.attrs[index] = own.get(index).copied().unwrap_or(AttrId::EMPTY);
    }

    let ty = table.intern_type(Type::Function {
        inputs: arguments.types[..].into(),
        results: results.types.into(),
    });
    let mut attrs = vec![
        (Key::FUNCTION_TYPE, table.intern_attr(Attr::Type(ty))),
        (Key::SYM_NAME, table.intern_attr(Attr::String(name.into()))),
    ];
    if body.text_attr(function, Key::SYM_NAME) != Some(name) {
        attrs.push((Key::SYM_VISIBILITY, table.intern_attr(Attr::String("private".into()))));
    }
    for (key, list) in [(Key::ARG_ATTRS, arguments.attrs), (Key::RES_ATTRS, results.attrs)] {
        if list.iter().any(|&attrs| attrs != AttrId::EMPTY) {
            attrs.push((key, table.intern_attr(Attr::List(list.into()))));
        }
    }
    let attrs = table.updated(body[function].attrs, &attrs);

    let entry = body.region_entry(function, 0).map(|block| {
        out.open_block();
        for (&old, &ty) in body.arguments(block).iter().zip(&arguments.types) {
            copier.argument(&mut out, old, ty);
        }
        out.close_block()
    });
    let region = out.region(entry.as_slice());
    copier.enter(&mut out, function);
    out.op(OpKind::FuncFunc, &[], &[], attrs, &[region]);
    out.finish()
}

/// The arguments or the results.
struct Side {
    types: Vec<TypeId>,
    attrs: Vec<AttrId>,
}

struct Sides<'a> {
    /// The grids on which a layout is recorded, if one of them can express it.
    grids: Vec<&'a Grid>,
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
    entries: Vec<(Key, AttrId)>,
}

impl<'a> Sides<'a> {
    fn side(
        &mut self,
        table: &mut Table,
        types: &[TypeId],
        attrs: &[AttrId],
        layout: impl Fn(usize) -> &'a Layout,
    ) -> Side {
        let mut side =
            Side { types: Vec::with_capacity(types.len()), attrs: Vec::with_capacity(types.len()) };
        for (index, &ty) in types.iter().enumerate() {
            let (layout, own) = (layout(index), attrs.get(index).copied().unwrap_or(AttrId::EMPTY));
            let key = (ty, std::ptr::from_ref(layout), own);
            let (ty, attrs) = self.known.get(&key).copied().unwrap_or_else(|| {
                let attrs = self.recorded(table, ty, layout).map_or(own, |entry| match own {
                    AttrId::EMPTY => table.dictionary(&[entry]),
                    _ => table.updated(own, &[entry]),
                });
                let found = (layout.shard_type(table, ty), attrs);
                self.known.insert(key, found);
                found
            });
            side.types.push(ty);
            side.attrs.push(attrs);
        }
        side
    }

    /// The attribute that records `layout` and the shape of `ty`, if a grid can express that layout.
    fn recorded(
        &mut self,
        table: &mut Table,
        ty: TypeId,
        layout: &'a Layout,
    ) -> Option<(Key, AttrId)> {
        let shape = &table.tensor(ty).filter(|_| !self.grids.is_empty())?.shape[..];
        let mut sizes = Shape::new();
        shape.iter().for_each(|&size| sizes.push(if size == DYNAMIC { -1 } else { size }));
        let rank = shape.len();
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
fn record(table: &mut Table, sharding: Sharding) -> Vec<(Key, AttrId)> {
    let list = |table: &mut Table, axes: &[i64]| {
        let items = axes.iter().map(|&axis| table.number(axis, Scalar::Int(64))).collect();
        table.intern_attr(Attr::List(items))
    };
    let split_axes = sharding.split_axes.iter().map(|axes| list(table, axes)).collect();

    let mut entries = Vec::with_capacity(4);
    entries.push((Key::GRID, table.intern_attr(Attr::Symbol(sharding.grid))));
    entries.push((Key::SPLIT_AXES, table.intern_attr(Attr::List(split_axes))));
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
