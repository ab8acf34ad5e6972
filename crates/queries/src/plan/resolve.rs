//! What a plan means for the module. Matching it reads the rules of no op, so most edits stop early.

use std::sync::Arc;

use shardwright_ir::id_at;
use shardwright_ir::shard::Grid;
use shardwright_plan::{Note, Pin, Pins, Plan, Ports, Side};
use shardwright_propagation::Offer;

use super::names;
use crate::errors::is_sound;
use crate::form::form;
use crate::linking::bare_graph;
use crate::module::{function_table, grids, scope_symbols};
use crate::parsing::parse_header;
use crate::{Db, Form, Function, Module};

/// A plan that fits the module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Planned {
    pub(crate) function: Function,
    /// A grid that the module declares, or else one whose name is free.
    pub(crate) grid: Arc<Grid>,
    pub(crate) pins: Pins,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Resolution {
    /// Absent without a plan, and after an error in the plan or in its function.
    planned: Option<Planned>,
    pub(crate) notes: Vec<Note>,
}

impl Planned {
    pub(crate) fn pins(&self, side: Side) -> &[Option<Pin>] {
        match side {
            Side::Argument => &self.pins.arguments,
            Side::Result => &self.pins.results,
        }
    }
}

/// The plan, if there is one and it fits the module.
pub(crate) fn planned(db: Db<'_>) -> Option<&Planned> {
    resolve_plan(db, Module::get(db)).planned.as_ref()
}

/// The function that the plan is for. Finding it parses no statement.
pub fn target(db: Db) -> Option<Function> {
    choose_function(db, Module::get(db).plan(db).as_ref()?).ok()?
}

/// What the plan asks of the entry instance of `function`.
pub(crate) fn offer(db: Db, function: Function) -> Offer {
    let Some(planned) = planned(db).filter(|planned| planned.function == function) else {
        return Offer::default();
    };
    let [mut arguments, results] = [Side::Argument, Side::Result].map(|side| {
        Vec::from_iter(planned.pins(side).iter().map(|pin| Some(pin.as_ref()?.layout.clone())))
    });
    // An annotation goes before `unmatched`, and a result that is like its argument must hear of it.
    for tie in &planned.pins.ties {
        let graph = bare_graph(db, function).as_ref();
        if let Some(annotation) = graph.and_then(|it| it.boundary_annotation(id_at(tie.argument))) {
            arguments[tie.argument] = Some(annotation.constraint.layout.clone());
        }
    }
    Offer::new(planned.grid.clone(), arguments, results)
}

#[salsa::tracked]
pub(crate) fn resolve_plan(db: &dyn salsa::Database, module: Module) -> Resolution {
    let Some(plan) = module.plan(db) else { return Resolution::default() };
    let mut notes = Vec::new();
    let planned = fit(db, plan, &mut notes).unwrap_or_else(|note| {
        notes.push(note);
        None
    });
    Resolution { planned: planned.filter(|_| !notes.iter().any(Note::is_error)), notes }
}

/// Gives nothing if the module has an error of its own, which is reported elsewhere.
fn fit(db: Db, plan: &Plan, notes: &mut Vec<Note>) -> Result<Option<Planned>, Note> {
    let function = choose_function(db, plan)?.filter(|&function| is_sound(db, function));
    let Some(function) = function else { return Ok(None) };
    let grid = choose_grid(db, plan, function)?;
    let pins = with_ports(db, function, |sides| plan.pins(&grid, sides, notes));
    Ok(pins.transpose()?.map(|pins| Planned { function, grid, pins }))
}

/// Calls `read` with the arguments and the results of `function`, if its header is valid.
pub(super) fn with_ports<T>(
    db: Db,
    function: Function,
    read: impl FnOnce([&Ports; 2]) -> T,
) -> Option<T> {
    let header = parse_header(db, function).as_ref()?;
    let (signature, table) = (header.function(), header.body.table());
    let names = [Side::Argument, Side::Result].map(|side| move || names::of(db, function, side));
    let ports = |side, types, names| Ports { function: signature.name, side, table, types, names };
    let arguments = ports(Side::Argument, signature.inputs, &names[0]);
    Some(read([&arguments, &ports(Side::Result, signature.results, &names[1])]))
}

pub(super) fn choose_function(db: Db, plan: &Plan) -> Result<Option<Function>, Note> {
    let public = public_functions(db).filter(|_| !Module::get(db).functions(db).is_empty());
    public.map(|public| plan.choose_function(&public)).transpose()
}

/// Each with its name; nothing if any header has an error.
pub(crate) fn public_functions(db: Db<'_>) -> Option<Vec<(&str, Function)>> {
    let mut public = Vec::new();
    for &function in Module::get(db).functions(db) {
        let header = parse_header(db, function).as_ref()?.function();
        public.extend(header.is_public.then_some((header.name, function)));
    }
    Some(public)
}

fn choose_grid(db: Db, plan: &Plan, function: Function) -> Result<Arc<Grid>, Note> {
    let (module, scope) = (Module::get(db), function.scope(db).number);
    let declared = grids(db, module).iter().filter(|(key, _)| key.0 == scope).map(|it| it.1);
    let symbols = scope_symbols(db, scope);
    plan.choose_grid(declared.collect(), form(db, module) != Form::Shard, |name| {
        !symbols.contains(name.as_str())
            && !function_table(db, module).contains_key(&(scope, name.as_str().into()))
    })
}

/// The names of the axes of the grid called `grid`; none unless it is the plan's.
pub(crate) fn axis_names<'db>(db: Db<'db>, grid: &str) -> &'db [String] {
    match (Module::get(db).plan(db), planned(db)) {
        (Some(plan), Some(planned)) if *planned.grid.name == *grid => plan.axes(),
        _ => &[],
    }
}

/// The plan's name, and the line and column in it that give an argument or a result of the entry instance
/// of `function` its layout. An inline annotation goes before `unmatched = "replicate"`.
pub fn origin(
    db: Db<'_>,
    function: Function,
    side: Side,
    index: usize,
) -> Option<(&str, (usize, usize))> {
    let planned = planned(db).filter(|planned| planned.function == function)?;
    let pin = planned.pins(side).get(index)?.as_ref()?;
    Some(Module::get(db).plan(db).as_ref()?.position(pin.span.start))
}

/// The most telling name of an argument or a result: that of the names file, of its location, or of
/// its value. It needs no plan.
pub fn name(db: Db<'_>, function: Function, side: Side, index: usize) -> Option<&str> {
    let listed = Module::get(db).plan(db).as_ref().and_then(|plan| plan.listed_name(index));
    listed
        .filter(|_| side == Side::Argument && planned(db).is_some_and(|it| it.function == function))
        .or_else(|| Some(names::of(db, function, side).get(index)?.first()?))
}
