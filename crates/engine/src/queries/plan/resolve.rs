//! What a plan means for the module. No query here reads the rules of an op, so most edits stop early.

use std::ops::Range;
use std::sync::Arc;

use shardwright_ir::shard::{Grid, Sharding};
use shardwright_ir::{Table, TypeId};
use shardwright_propagation::Offer;
use shardwright_sharding::{Axis, Layout};
use shardwright_syntax::type_text;

use super::nearest::nearest;
use super::select::Selector;
use super::{MOST_ERRORS, Plan, Side, count, error, names};
use crate::queries::errors::is_sound;
use crate::queries::module::{function_table, grids, name, scope_symbols};
use crate::queries::note::{Anchor, Note};
use crate::queries::parsing::parse_header;
use crate::queries::{Db, Function, Module};

/// A plan that fits the module.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Planned {
    pub(crate) function: Function,
    /// A grid that the module declares, or else one whose name is free.
    pub(crate) grid: Arc<Grid>,
    arguments: Vec<Option<Pin>>,
    results: Vec<Option<Pin>>,
}

/// The layout that the plan gives to one tensor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Pin {
    pub(crate) layout: Layout,
    /// The selector that matched, or the value of `unmatched`.
    pub(super) span: Range<usize>,
    pub(super) is_from_entry: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Resolution {
    /// Absent without a plan, and after an error in the plan or in its function.
    planned: Option<Planned>,
    pub(super) notes: Vec<Note>,
}

impl Planned {
    pub(crate) fn pins(&self, side: Side) -> &[Option<Pin>] {
        match side {
            Side::Argument => &self.arguments,
            Side::Result => &self.results,
        }
    }
}

/// The plan, if there is one and it fits the module.
pub(crate) fn planned(db: Db<'_>) -> Option<&Planned> {
    resolve_plan(db, Module::get(db)).planned.as_ref()
}

/// The function that the plan is for. Finding it parses no statement.
pub(crate) fn target(db: Db) -> Option<Function> {
    choose_function(db, Module::get(db).plan(db).as_ref()?).ok()?
}

/// What the plan asks of the entry instance of `function`.
pub(crate) fn offer(db: Db, function: Function) -> Offer {
    let Some(planned) = planned(db).filter(|planned| planned.function == function) else {
        return Offer::default();
    };
    let layouts = |side| {
        planned.pins(side).iter().map(|pin| pin.as_ref().map(|pin| pin.layout.clone())).collect()
    };
    Offer::new(planned.grid.clone(), layouts(Side::Argument), layouts(Side::Result))
}

#[salsa::tracked]
pub(super) fn resolve_plan(db: &dyn salsa::Database, module: Module) -> Resolution {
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
    let Some((function, Some(header))) = function.map(|it| (it, parse_header(db, it))) else {
        return Ok(None);
    };
    let (signature, grid) = (header.function(), choose_grid(db, plan, function)?);
    let fitter = Fitter { db, plan, function, grid: &grid, table: header.body.table() };
    let arguments = fitter.side(Side::Argument, signature.inputs, notes)?;
    let results = fitter.side(Side::Result, signature.results, notes)?;
    Ok(Some(Planned { function, grid, arguments, results }))
}

/// The function that the plan names, or else `@main`, or else the only public one.
fn choose_function(db: Db, plan: &Plan) -> Result<Option<Function>, Note> {
    let functions = Module::get(db).functions(db);
    let mut public = Vec::new();
    for &function in functions {
        let Some(header) = parse_header(db, function) else { return Ok(None) };
        if header.function().is_public {
            public.push((header.function().name, function));
        }
    }
    let called = |wanted: &str| public.iter().find(|entry| entry.0 == wanted).map(|entry| entry.1);
    match (&plan.document.function, &public[..]) {
        _ if functions.is_empty() => Ok(None),
        (Some(wanted), _) => {
            let name = wanted.value.strip_prefix('@').unwrap_or(&wanted.value);
            called(name).map(Some).ok_or_else(|| Note {
                help: nearest(name, public.iter().map(|entry| entry.0))
                    .map(|name| format!("the nearest name is `{name}`")),
                ..error(&wanted.span, format!("the module has no public function `{name}`"))
            })
        }
        (None, []) => Err(Note::error(Anchor::Plan(None), "the module has no public function")
            .with_help("a plan is for a function that is called from outside; remove `private`")),
        (None, [only]) => Ok(Some(only.1)),
        (None, [first, ..]) => called("main").map(Some).ok_or_else(|| {
            let message = "the module has several public functions, and none is `main`";
            Note::error(Anchor::Plan(None), message)
                .with_help(format!("say which one is meant, as in `function = {:?}`", first.0))
        }),
    }
}

/// All the grids of a module view the same devices, so the plan's must too.
fn choose_grid(db: Db, plan: &Plan, function: Function) -> Result<Arc<Grid>, Note> {
    let (module, scope) = (Module::get(db), function.scope(db).number);
    let mut declared: Vec<&Arc<Grid>> =
        grids(db, module).iter().filter(|(key, _)| key.0 == scope).map(|(_, grid)| grid).collect();
    declared.sort_by_key(|grid| &grid.name);
    let symbols = scope_symbols(db, scope);
    let is_free = |name: &String| {
        !symbols.contains(name.as_str())
            && !function_table(db, module).contains_key(&(scope, name.as_str().into()))
    };
    let mut names = ["grid".to_owned()].into_iter().chain((1..).map(|it| format!("plan{it}")));
    let name = names.find(is_free).unwrap_or_default().into();
    let own = Grid { name, shape: plan.shape[..].into() };
    if let Some(other) = declared.iter().find(|other| !Axis::same_devices(other, &own)) {
        let message = format!(
            "a grid of {} does not have the devices of the module's @{}, which is {}",
            shape_text(&own),
            other.name,
            shape_text(other)
        );
        return Err(error(&plan.document.shape.span, message)
            .with_help("give both the same number of devices, or remove the module's grid"));
    }
    let same = declared.into_iter().find(|other| other.shape == own.shape);
    Ok(same.cloned().unwrap_or_else(|| Arc::new(own)))
}

fn shape_text(grid: &Grid) -> String {
    let size = |&size: &i64| if size < 0 { "?".to_owned() } else { size.to_string() };
    grid.shape.iter().map(size).collect::<Vec<_>>().join("x")
}

/// Gives layouts to the arguments and results of one function.
struct Fitter<'a> {
    db: Db<'a>,
    plan: &'a Plan,
    function: Function,
    grid: &'a Grid,
    table: &'a Table,
}

impl<'a> Fitter<'a> {
    fn side(
        &self,
        side: Side,
        types: &[TypeId],
        notes: &mut Vec<Note>,
    ) -> Result<Vec<Option<Pin>>, Note> {
        let document = &*self.plan.document;
        let mut names: Vec<Vec<&str>> = vec![Vec::new(); types.len()];
        let selectors = match side {
            Side::Argument => {
                let lines = names.iter_mut().zip(self.listed_names(types.len())?);
                lines.filter(|it| !it.1.is_empty()).for_each(|(names, line)| names.push(line));
                &document.arguments
            }
            Side::Result => &document.results,
        };
        if selectors.has_names() {
            for (names, own) in names.iter_mut().zip(names::of(self.db, self.function, side)) {
                names.extend(own.iter().map(|name| &**name));
            }
        }
        let mut failed = Vec::new();
        let winners = selectors.select(side, &names, notes);
        let pin = |(index, (winner, &ty)): (usize, (Option<&Selector>, &TypeId))| {
            let Some(selector) = winner else {
                let span = document.replicates_rest.clone()?;
                self.table.tensor(ty)?;
                return Some(Pin { layout: Layout::default(), span, is_from_entry: false });
            };
            let layout = self.layout(selector.entry, ty);
            if layout.is_none() && failed.len() < MOST_ERRORS && !failed.contains(&selector.entry) {
                failed.push(selector.entry);
                let subject = subject(side, index, names[index].first().copied());
                notes.push(self.wrong_rank(selector.entry, &subject, ty));
            }
            self.table.tensor(ty)?;
            Some(Pin { layout: layout?, span: selector.span.clone(), is_from_entry: true })
        };
        Ok(winners.into_iter().zip(types).enumerate().map(pin).collect())
    }

    /// A names file that is out of date would give layouts to the wrong arguments, so its length must fit.
    fn listed_names(&self, arguments: usize) -> Result<&'a [Box<str>], Note> {
        let path = self.plan.document.names_file.as_ref();
        let failure = |message| Note::error(Anchor::Plan(path.map(|it| it.span.clone())), message);
        let lines = match (&self.plan.names, path) {
            (Some(lines), _) => lines,
            (None, None) => return Ok(&[]),
            (None, Some(_)) => {
                return Err(failure("the names file has not been read".to_owned())
                    .with_help("pass its text to `Plan::with_names`"));
            }
        };
        let filled = lines.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
        if (filled..=lines.len()).contains(&arguments) {
            return Ok(lines);
        }
        Err(failure(format!(
            "the names file has {}, but @{} has {}",
            count(filled, "line"),
            name(self.db, self.function).as_deref().unwrap_or_default(),
            count(arguments, "argument")
        ))
        .with_help("it needs one line for each argument, in their order"))
    }

    /// The layout that an entry gives to a value of type `ty`, unless their ranks differ.
    fn layout(&self, entry: usize, ty: TypeId) -> Option<Layout> {
        let split_axes = &self.plan.document.splits[entry].value;
        if split_axes.is_empty() {
            return Some(Layout::default());
        }
        let tensor = self.table.tensor(ty).filter(|it| it.shape.len() == split_axes.len())?;
        let sharding = Sharding { split_axes: split_axes.clone(), ..Sharding::default() };
        Layout::from_sharding(&sharding, self.grid, &tensor.shape).ok()
    }

    fn wrong_rank(&self, entry: usize, subject: &str, ty: TypeId) -> Note {
        let split = &self.plan.document.splits[entry];
        let (dims, text) = (count(split.value.len(), "dimension"), type_text(self.table, ty));
        let help = match self.table.tensor(ty) {
            Some(tensor) => format!(
                "write {} of axes, or match it in an earlier entry",
                count(tensor.shape.len(), "list")
            ),
            None => "only a ranked tensor can be split; match it earlier with `split = []`".into(),
        };
        error(&split.span, format!("this split has {dims}, but {subject} is `{text}`"))
            .with_help(help)
    }
}

/// Such as ``argument 3 (`bias`)``.
pub(super) fn subject(side: Side, index: usize, name: Option<&str>) -> String {
    let name = name.map(|name| format!(" (`{name}`)")).unwrap_or_default();
    format!("{} {index}{name}", side.noun())
}
