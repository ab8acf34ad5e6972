//! What a plan means for a module.

use std::ops::Range;
use std::sync::Arc;

use shardwright_ir::sdy::Mesh;
use shardwright_ir::shard::{Grid, Sharding};
use shardwright_ir::{Table, TypeId};
use shardwright_sharding::{Axis, Layout};
use shardwright_syntax::type_text;

use super::nearest::nearest;
use super::select::{Selector, Selectors};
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

/// A result that is laid out like an argument.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tie {
    /// The number of the argument.
    pub argument: usize,
    /// That of the result.
    pub result: usize,
    /// The value of `like`.
    pub span: Range<usize>,
}

/// What a plan says of the boundary of its function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pins {
    /// The layout of each argument.
    pub arguments: Vec<Option<Pin>>,
    /// That of each result. One that is like an argument has a layout here if an entry gives that one.
    pub results: Vec<Option<Pin>>,
    /// The results that are like an argument.
    pub ties: Vec<Tie>,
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
        // A plan cannot say in which order the devices are, so it takes the module's.
        let count = self.shape.iter().product::<i64>();
        let ordered = declared
            .iter()
            .filter_map(|grid| grid.mesh.as_ref())
            .find(|it| it.device_count() == count);
        let device_ids = ordered.map(|it| it.device_ids.clone()).unwrap_or_default();
        let mesh = is_mesh.then(|| Arc::new(Mesh { axes: axes.collect(), device_ids }));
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

    /// What it says of a function's arguments and results. What is wrong with single entries goes to `notes`.
    pub fn pins(
        &self,
        grid: &Grid,
        sides: [&Ports; 2],
        notes: &mut Vec<Note>,
    ) -> Result<Pins, Note> {
        let (arguments, _) = self.side(grid, sides[0], notes)?;
        let (mut results, winners) = self.side(grid, sides[1], notes)?;
        let mut ties = Vec::new();
        for (&entry, like) in &self.document.likes {
            let models = like.value.select("argument", &self.names(sides[0], &like.value)?, notes);
            let models = Vec::from_iter((0..models.len()).filter(|&it| models[it].is_some()));
            let own =
                (0..winners.len()).filter(|&it| winners[it].is_some_and(|it| it.entry == entry));
            match pairs(sides, [models, own.collect()], &like.span) {
                Ok(pairs) => ties.extend(pairs),
                Err(note) => notes.push(note),
            }
        }
        for tie in &ties {
            let pin = arguments[tie.argument].clone().filter(|pin| pin.is_from_entry);
            results[tie.result] = pin.map(|pin| Pin { span: tie.span.clone(), ..pin });
        }
        Ok(Pins { arguments, results, ties })
    }

    /// The layout that a `split` or `unmatched` gives each of `ports`, and the selector that matches it.
    #[expect(clippy::type_complexity, reason = "both have an item for each port")]
    fn side(
        &self,
        grid: &Grid,
        ports: &Ports,
        notes: &mut Vec<Note>,
    ) -> Result<(Vec<Option<Pin>>, Vec<Option<&Selector>>), Note> {
        let (document, &Ports { side, table, types, .. }) = (&*self.document, ports);
        let selectors =
            if side == Side::Argument { &document.arguments } else { &document.results };
        let (names, mut failed) = (self.names(ports, selectors)?, Vec::new());
        let winners = selectors.select(side.noun(), &names, notes);
        let pin = |(index, (winner, &ty)): (usize, (&Option<&Selector>, &TypeId))| {
            let shape = table.tensor(ty).map(|tensor| &tensor.shape[..]);
            let Some(selector) = winner else {
                let span = shape.and(document.replicates_rest.clone())?;
                return Some(Pin { layout: Layout::default(), span, is_from_entry: false });
            };
            let layout = self.layout(selector.entry, grid, shape);
            if layout.is_none() && failed.len() < MOST_ERRORS && !failed.contains(&selector.entry) {
                failed.push(selector.entry);
                let subject = subject(side, index, names[index].first().copied());
                let found = format!("{subject} is `{}`", type_text(table, ty));
                notes.push(self.wrong_rank(selector.entry, &found, shape.map(<[_]>::len)));
            }
            Some(Pin {
                layout: shape.and(layout)?,
                span: selector.span.clone(),
                is_from_entry: true,
            })
        };
        Ok((winners.iter().zip(types).enumerate().map(pin).collect(), winners))
    }

    /// The names of each of `ports`. Those of the module are left out unless `selectors` need them.
    pub(super) fn names<'a, 'ports: 'a>(
        &'a self,
        ports: &Ports<'ports>,
        selectors: &Selectors,
    ) -> Result<Vec<Vec<&'a str>>, Note> {
        let mut names: Vec<Vec<&str>> = vec![Vec::new(); ports.types.len()];
        if ports.side == Side::Argument {
            let lines = names.iter_mut().zip(self.listed_names(ports)?);
            lines.filter(|it| !it.1.is_empty()).for_each(|(names, line)| names.push(line));
        }
        if selectors.has_names() {
            for (names, own) in names.iter_mut().zip((ports.names)()) {
                names.extend(own.iter().map(|name| &**name));
            }
        }
        Ok(names)
    }

    /// A names file that is out of date would give layouts to the wrong arguments, so its length must fit.
    fn listed_names(&self, ports: &Ports) -> Result<&[Box<str>], Note> {
        let arguments = ports.types.len();
        let path = self.document.names_file.as_ref();
        let failure = |message| Note::error(path.map(|it| it.span.clone()), message);
        let lines = match (&self.names, path) {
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
            ports.function,
            count(arguments, "argument")
        ))
        .with_help("it needs one line for each argument, in their order"))
    }

    /// The layout that an entry gives to a value, unless their ranks differ. One without a `shape` is no tensor.
    pub(super) fn layout(
        &self,
        entry: usize,
        grid: &Grid,
        shape: Option<&[i64]>,
    ) -> Option<Layout> {
        let split_axes = &self.document.splits[entry].value;
        if split_axes.is_empty() {
            return Some(Layout::default());
        }
        let sharding = Sharding { split_axes: split_axes.clone(), ..Sharding::default() };
        Layout::from_sharding(&sharding, grid, shape.filter(|it| it.len() == split_axes.len())?)
            .ok()
    }

    /// `found` says what the value of this `rank` is.
    pub(super) fn wrong_rank(&self, entry: usize, found: &str, rank: Option<usize>) -> Note {
        let split = &self.document.splits[entry];
        let help = match rank {
            Some(rank) => {
                format!("write {} of axes, or match it in an earlier entry", count(rank, "list"))
            }
            None => "only a ranked tensor can be split; match it earlier with `split = []`".into(),
        };
        let dims = count(split.value.len(), "dimension");
        error(&split.span, format!("this split has {dims}, but {found}")).with_help(help)
    }
}

/// Pairs the `selected` arguments and results in order. One argument serves for any number of results.
fn pairs(
    sides: [&Ports; 2],
    selected: [Vec<usize>; 2],
    span: &Range<usize>,
) -> Result<Vec<Tie>, Note> {
    let [arguments, results] = &selected;
    if arguments.len() > 1 && !results.is_empty() && arguments.len() != results.len() {
        let (arguments, results) =
            (count(arguments.len(), "argument"), count(results.len(), "result"));
        return Err(error(span, format!("this selects {arguments} for {results}"))
            .with_help("they are paired in order, so select as many, or one argument for all"));
    }
    let tie = |(&argument, &result): (&usize, &usize)| {
        let types = [sides[0].types[argument], sides[1].types[result]];
        let [model, own] = types.map(|ty| sides[0].table.tensor(ty).map(|tensor| &tensor.shape));
        if model == own {
            return Ok(Tie { argument, result, span: span.clone() });
        }
        let [model, own] = types.map(|ty| type_text(sides[0].table, ty));
        Err(error(
            span,
            format!("result {result} is `{own}`, but argument {argument} is `{model}`"),
        )
        .with_help("a result is laid out like an argument of its shape; they are paired in order"))
    };
    arguments.iter().cycle().zip(results).map(tie).collect()
}

fn shape_text(grid: &Grid) -> String {
    let size = |&size: &i64| if size < 0 { "?".to_owned() } else { size.to_string() };
    grid.shape.iter().map(size).collect::<Vec<_>>().join("x")
}

/// Such as ``argument 3 (`bias`)``.
pub fn subject(side: Side, index: usize, name: Option<&str>) -> String {
    let name = name.map(|name| format!(" (`{name}`)")).unwrap_or_default();
    format!("{} {index}{name}", side.noun())
}
