//! The values inside functions that a plan fixes. Each becomes an annotation in the outline of its segment.
//!
//! Selectors are matched against graphs without those annotations, which only such a plan needs.

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_ir::{Body, ValueId};
use shardwright_plan::inlined::{Inlined, Tensor, TensorId};
use shardwright_plan::{InnerPin, MOST_ERRORS, Note};
use shardwright_sharding::{Graph, Layout, describe};

use super::names::{location_name, value_names};
use super::resolve::{axis_names, planned, with_ports};
use crate::bodies::verified;
use crate::linking::{bare_graph, bare_outline};
use crate::parsing::parse_header;
use crate::recursion::is_opaque;
use crate::{Db, Function, Module, Piece, module};

#[derive(Debug, Default, PartialEq, Eq)]
pub(crate) struct Inner {
    /// Each with the byte of the plan at which its selector starts.
    pub(super) pins: FxHashMap<Piece, Vec<(ValueId, Layout, usize)>>,
    pub(crate) notes: Vec<Note>,
}

/// Whether there is a plan with entries for inner values.
pub(crate) fn fixes_inner_values(db: Db) -> bool {
    #[salsa::tracked(returns(copy))]
    fn fixes_inner_values(db: &dyn salsa::Database, module: Module) -> bool {
        module.plan(db).as_ref().is_some_and(|plan| plan.fixes_inner_values())
    }
    fixes_inner_values(db, Module::get(db))
}

/// The values of `segment` that the plan fixes.
pub(crate) fn inner_layouts(db: Db<'_>, segment: Piece) -> &[(ValueId, Layout)] {
    #[salsa::tracked]
    fn inner_layouts(db: &dyn salsa::Database, segment: Piece) -> Vec<(ValueId, Layout)> {
        let pins = inner(db, Module::get(db)).pins.get(&segment).into_iter().flatten();
        pins.map(|pin| (pin.0, pin.1.clone())).collect()
    }
    if fixes_inner_values(db) { inner_layouts(db, segment) } else { &[] }
}

/// `function` with its callees, whose graphs `graph` gives.
pub(crate) fn inline<'db>(
    db: Db<'db>,
    function: Function,
    graph: impl Fn(Function) -> Option<&'db Graph>,
) -> Option<Inlined<'db>> {
    let callee = |name: &str| {
        let callee = module::callee(db, function.scope(db).number, name.into());
        graph(callee.filter(|&callee| !is_opaque(db, callee))?)
    };
    Some(Inlined::new(graph(function)?, &callee))
}

#[salsa::tracked]
pub(crate) fn inner(db: &dyn salsa::Database, module: Module) -> Inner {
    let mut inner = Inner::default();
    let (Some(plan), Some(planned)) = (module.plan(db), planned(db)) else { return inner };
    let Some(inlined) = inline(db, planned.function, |it| bare_graph(db, it).as_ref()) else {
        return inner;
    };
    let site = |tensor: TensorId| Site::of(db, planned.function, &inlined.tensors[tensor]);
    let parts = std::cell::LazyCell::new(|| parts_of_source_ops(&inlined, &site));
    let names = |tensor| {
        let Some(site) = site(tensor) else { return Vec::new() };
        let located = site.location_name().filter(|_| !parts.contains(&tensor));
        let own = (site.function == planned.function).then(|| value_names(site.body, site.value));
        located.into_iter().chain(own.into_iter().flatten()).collect()
    };
    let pins = with_ports(db, planned.function, |[arguments, _]| {
        plan.inner_pins(&planned.grid, (&inlined, arguments), &names, &mut inner.notes)
    });
    for InnerPin { tensor, layout, span } in pins.and_then(Result::ok).into_iter().flatten() {
        let (Some(site), tensor) = (site(tensor), &inlined.tensors[tensor]) else { continue };
        let axes = axis_names(db, &planned.grid.name);
        let words =
            |it: &Layout| describe::layout(it, &tensor.size.shape, Some(&planned.grid), axes);
        let inline =
            site.graph.pinned(tensor.wire).map(|it| &site.graph.annotation(it).constraint.layout);
        let header = parse_header(db, site.function).as_ref().map(|header| header.function());
        let (message, help) = match (inline, header) {
            (Some(inline), _) if *inline == layout => continue,
            (Some(inline), _) => (
                format!(
                    "this gives a value the layout {}, but the module annotates it with {}",
                    words(&layout),
                    words(inline)
                ),
                "remove its `shard.shard`, or let the entry match other values",
            ),
            (_, Some(header)) if header.is_public && site.function != planned.function => (
                format!(
                    "this selects a value of @{}, which is called from outside too",
                    header.name
                ),
                "make that function private",
            ),
            _ => {
                inner.pins.entry(site.segment).or_default().push((site.value, layout, span.start));
                continue;
            }
        };
        if inner.notes.len() < MOST_ERRORS {
            inner.notes.push(Note::error(Some(span), message).with_help(help));
        }
    }
    inner.pins.values_mut().for_each(|pins| pins.sort_by_key(|pin| pin.0));
    inner
}

/// Where the op is that gives a tensor.
struct Site<'db> {
    db: Db<'db>,
    function: Function,
    graph: &'db Graph,
    segment: Piece,
    body: &'db Body,
    value: ValueId,
}

impl<'db> Site<'db> {
    fn of(db: Db<'db>, entry: Function, tensor: &Tensor) -> Option<Site<'db>> {
        let callee = |name: &str| module::callee(db, entry.scope(db).number, name.into());
        let function = tensor.callee.map_or(Some(entry), callee)?;
        let graph = bare_graph(db, function).as_ref()?;
        let (number, local) = graph.locate_wire(tensor.wire)?;
        let segment = function.segments(db)[number];
        let value = bare_outline(db, segment).as_ref()?.1.values[local]?;
        Some(Site { db, function, graph, segment, body: verified(db, segment).as_deref()?, value })
    }

    fn location_name(&self) -> Option<Box<str>> {
        location_name(self.db, self.body, self.body.location(self.body.defining_op(self.value)?))
    }

    fn op_name(&self) -> Option<&'db str> {
        Some(self.body.op_name(self.body.defining_op(self.value)?))
    }
}

/// One op of a framework often becomes several with one location. These are the tensors between those.
fn parts_of_source_ops<'db>(
    inlined: &Inlined,
    site: &dyn Fn(TensorId) -> Option<Site<'db>>,
) -> FxHashSet<TensorId> {
    let look = |tensor| site(tensor).and_then(|it| it.location_name().zip(it.op_name()));
    let looks: shardwright_ir::Column<Tensor, _> = inlined.tensors.ids().map(look).collect();
    let mut parts = FxHashSet::default();
    for result in inlined.tensors.ids() {
        let Some((name, op)) = &looks[result] else { continue };
        let is_part =
            |it: &TensorId| looks[*it].as_ref().is_some_and(|it| it.0 == *name && it.1 != *op);
        parts.extend(
            inlined.operands(inlined.tensors[result].producer.0).map(|it| it.1).filter(is_part),
        );
    }
    parts
}
