//! What a plan means for a module.

use std::ops::Range;
use std::sync::Arc;

use shardwright_ir::sdy::Mesh;
use shardwright_ir::shard::{Grid, Sharding};
use shardwright_ir::{Table, TypeId};
use shardwright_sharding::{Axis, Layout};
use shardwright_syntax::type_text;

use super::nearest::nearest;
use super::select::Selector;
use super::{MOST_ERRORS, Note, Plan, Side, count, error};

/// The layout that the plan gives to one tensor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pin {
    /// The layout.
    pub layout: Layout,
    /// The selector that matched, or the value of `unmatched`.
    pub span: Range<usize>,
    /// Whether an entry has matched.
    pub is_from_entry: bool,
}

/// The arguments or the results of the function that a plan is for.
pub struct Ports<'a> {
    /// The function's name.
    pub function: &'a str,
    /// Which of the two they are.
    pub side: Side,
    /// The table of their types.
    pub table: &'a Table,
    /// Their types.
    pub types: &'a [TypeId],
    /// Gives the names that the module has for each. It is called only if the plan selects by name.
    pub names: &'a dyn Fn() -> &'a [Vec<Box<str>>],
}

#[doc(hidden)]
impl Plan {
    /// Of the `public` functions: the one that the plan names, or else `@main`, or else the only one.
    pub fn choose_function<F: Copy>(&self, public: &[(&str, F)]) -> Result<F, Note> {
        let called =
            |wanted: &str| public.iter().find(|entry| entry.0 == wanted).map(|entry| entry.1);
        match (&self.document.function, public) {
            (Some(wanted), _) => {
                let name = wanted.value.strip_prefix('@').unwrap_or(&wanted.value);
                called(name).ok_or_else(|| Note {
                    help: nearest(name, public.iter().map(|entry| entry.0))
                        .map(|name| format!("the nearest name is `{name}`")),
                    ..error(&wanted.span, format!("the module has no public function `{name}`"))
                })
            }
            (None, []) => Err(Note::error(None, "the module has no public function").with_help(
                "a plan is for a function that is called from outside; remove `private`",
            )),
            (None, [only]) => Ok(only.1),
            (None, [first, ..]) => called("main").ok_or_else(|| {
                let message = "the module has several public functions, and none is `main`";
                Note::error(None, message)
                    .with_help(format!("say which one is meant, as in `function = {:?}`", first.0))
            }),
        }
    }

    /// All the grids of a module view the same devices, so the plan's must too. With `is_mesh` it is an
    /// `sdy.mesh`.
    pub fn choose_grid(
        &self,
        mut declared: Vec<&Arc<Grid>>,
        is_mesh: bool,
        is_free: impl Fn(&String) -> bool,
    ) -> Result<Arc<Grid>, Note> {
        declared.sort_by_key(|grid| &grid.name);
        // A mesh without axes says nothing about the other devices.
        declared.retain(|grid| !grid.shape.is_empty());
        let first = if is_mesh { "mesh" } else { "grid" };
        let mut names = [first.to_owned()].into_iter().chain((1..).map(|it| format!("plan{it}")));
        let name = names.find(is_free).unwrap_or_default().into();
        let axes =
            self.axes().iter().map(|name| name.as_str().into()).zip(self.shape.iter().copied());
        let mesh = is_mesh.then(|| Arc::new(Mesh { axes: axes.collect(), device_ids: Vec::new() }));
        let own = Grid { name, shape: self.shape[..].into(), mesh };
        if let Some(other) = declared.iter().find(|other| !Axis::same_devices(other, &own)) {
            let message = format!(
                "a grid of {} does not have the devices of the module's @{}, which is {}",
                shape_text(&own),
                other.name,
                shape_text(other)
            );
            return Err(error(&self.document.shape.span, message)
                .with_help("give both the same number of devices, or remove the module's grid"));
        }
        let axes = |grid: &Grid| grid.mesh.as_ref().map(|mesh| mesh.axes.clone());
        let same = declared
            .into_iter()
            .find(|other| other.shape == own.shape && axes(other) == axes(&own));
        Ok(same.cloned().unwrap_or_else(|| Arc::new(own)))
    }

    /// The layout on `grid` that it gives to each of `ports`. What is wrong with single entries goes to `notes`.
    pub fn pins(
        &self,
        grid: &Grid,
        ports: &Ports,
        notes: &mut Vec<Note>,
    ) -> Result<Vec<Option<Pin>>, Note> {
        Fitter { plan: self, function: ports.function, grid, table: ports.table }.side(ports, notes)
    }
}

fn shape_text(grid: &Grid) -> String {
    let size = |&size: &i64| if size < 0 { "?".to_owned() } else { size.to_string() };
    grid.shape.iter().map(size).collect::<Vec<_>>().join("x")
}

/// Gives layouts to the arguments and results of one function.
struct Fitter<'a> {
    plan: &'a Plan,
    function: &'a str,
    grid: &'a Grid,
    table: &'a Table,
}

impl<'a> Fitter<'a> {
    fn side(
        &self,
        &Ports { side, types, names: module_names, .. }: &Ports,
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
            for (names, own) in names.iter_mut().zip(module_names()) {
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
        let failure = |message| Note::error(path.map(|it| it.span.clone()), message);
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
            self.function,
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
pub fn subject(side: Side, index: usize, name: Option<&str>) -> String {
    let name = name.map(|name| format!(" (`{name}`)")).unwrap_or_default();
    format!("{} {index}{name}", side.noun())
}
