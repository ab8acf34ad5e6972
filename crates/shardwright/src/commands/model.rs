//! The arguments that name a module, which most commands share.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use clap::{Args, ValueEnum};
use shardwright_engine::{Form, Llvm, Machine, Plan, is_machine_path, machine_named, read_machine};

use crate::Context;
use crate::workspace::Model;

#[derive(Args)]
pub(super) struct ModelArguments {
    /// The module, as MLIR text; `-` is standard input.
    #[arg(value_name = "MODEL.mlir")]
    pub(super) model: PathBuf,
    /// Shard the arguments and results as this plan says.
    #[arg(long, value_name = "PLAN.toml")]
    pub(super) plan: Option<PathBuf>,
    /// Use this shape, such as 4x16, for the plan's grid.
    #[arg(long, value_name = "SHAPE", requires = "plan")]
    grid: Option<Shape>,
    /// Choose for the least time on this machine: a100, h100, b200, tpu-v4, tpu-v5p, tpu-v5e, tpu-v6e, cpu,
    /// or a TOML file [default: the plan's].
    #[arg(long, value_name = "NAME|FILE")]
    machine: Option<String>,
    /// Hold at most this much on a device, such as 80GiB or a number of bytes, as `explain` counts it
    /// [default: the plan's, or else the machine's].
    #[arg(long, value_name = "SIZE", value_parser = shardwright_engine::parse_size)]
    memory: Option<u64>,
}

/// A value of `--grid`.
#[derive(Clone)]
struct Shape(Vec<u64>);

impl std::str::FromStr for Shape {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shape, Self::Err> {
        let sizes = text.split('x').map(|size| size.parse().ok().filter(|&size| size > 0));
        let sizes: Option<_> = sizes.collect();
        sizes.map(Shape).ok_or("expected a positive size for each axis, as in 8 or 4x16")
    }
}

/// A value of `--llvm`.
#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Release {
    #[value(name = "19")]
    V19,
    #[value(name = "20")]
    V20,
    #[value(name = "21")]
    V21,
    #[value(name = "22")]
    V22,
}

impl From<Release> for Llvm {
    fn from(release: Release) -> Llvm {
        [Llvm::V19, Llvm::V20, Llvm::V21, Llvm::V22][release as usize]
    }
}

impl ModelArguments {
    /// Reads the module into the engine. Its output will be spelled as it is itself.
    pub(super) fn load(&self, context: &Context) -> Result<Model> {
        self.load_as(context, None, None)
    }

    /// The same for an output in another release's spelling, or in another form.
    pub(super) fn load_as(
        &self,
        context: &Context,
        llvm: Option<Llvm>,
        form: Option<Form>,
    ) -> Result<Model> {
        self.load_with(context, (llvm, form), |plan, _| Ok(plan))
    }

    /// The same with the plan that `adapt` makes of the given one. It is told the given machine too.
    pub(super) fn load_with(
        &self,
        context: &Context,
        (llvm, form): (Option<Llvm>, Option<Form>),
        adapt: impl FnOnce(Option<Plan>, Option<&Machine>) -> Result<Option<Plan>>,
    ) -> Result<Model> {
        let machine =
            self.machine.as_deref().map(|word| load_machine(context, word)).transpose()?;
        let plan = adapt(self.load_plan(context, machine.as_ref())?, machine.as_ref())?;
        let text = context.read(&self.model)?;
        if !context.sees_edits {
            context.workspace.expect_one_run();
        }
        Ok(context.workspace.load(&Context::name(&self.model), text, |engine, file| {
            engine.set_llvm(file, llvm)?;
            engine.set_form(file, form)?;
            engine.set_machine(file, machine)?;
            engine.set_memory(file, self.memory)?;
            engine.set_plan(file, plan)
        })?)
    }

    /// The value of `--grid`.
    pub(super) fn grid(&self) -> Option<Vec<u64>> {
        self.grid.clone().map(|shape| shape.0)
    }

    /// The files that [`ModelArguments::load`] reads. They change with the text of the plan.
    pub(super) fn files(&self, context: &Context) -> Vec<PathBuf> {
        let plan = self.plan.as_deref().filter(|path| context.resolve(path).is_file());
        let mut files = Vec::from_iter([self.model.clone()].into_iter().chain(self.plan.clone()));
        if let Some((path, Ok(plan))) = plan.map(|path| (path, parse_plan(context, path))) {
            let named = [plan.names_file(), plan.machine_file()].into_iter().flatten();
            files.extend(named.map(|name| beside(path, name)));
        }
        files.extend(self.machine.iter().filter(|it| is_file(context, it)).map(PathBuf::from));
        files
    }

    fn load_plan(&self, context: &Context, machine: Option<&Machine>) -> Result<Option<Plan>> {
        let Some(path) = &self.plan else { return Ok(None) };
        ensure!(*path != self.model, "the module and the plan must be two files");
        let mut plan = parse_plan(context, path)?;
        if let Some(Shape(shape)) = &self.grid {
            plan = plan.with_shape(shape)?;
        }
        if let Some(machine) = machine {
            plan = plan.with_machine(machine.clone());
        } else if let Some(file) = plan.machine_file().map(|name| beside(path, name)) {
            let place = || format!("`machine` in {}", Context::name(path));
            let text = context.read(&file).with_context(place)?;
            plan = plan.with_machine(read_machine(&Context::name(&file), text)?);
        }
        let Some(names) = plan.names_file().map(|it| beside(path, it)) else {
            return Ok(Some(plan));
        };
        let place = || format!("`names` in {}", Context::name(path));
        Ok(Some(plan.with_names(&context.read(&names).with_context(place)?)))
    }
}

fn parse_plan(context: &Context, path: &Path) -> Result<Plan> {
    Ok(Plan::parse(&Context::name(path), context.read(path)?)?)
}

/// The machine that a value of `--machine` names.
pub(super) fn load_machine(context: &Context, word: &str) -> Result<Machine> {
    Ok(match is_file(context, word) {
        true => read_machine(word, context.read(Path::new(word))?)?,
        false => machine_named(word)?,
    })
}

/// Whether a value of `--machine` is a path. A built-in name goes before a file of that name.
fn is_file(context: &Context, word: &str) -> bool {
    let exists = || word != "-" && context.resolve(Path::new(word)).is_file();
    is_machine_path(word) || (Machine::built_in(word).is_none() && exists())
}

/// Where the file is that the plan at `path` calls `name`.
pub(super) fn beside(path: &Path, name: &str) -> PathBuf {
    // The dot keeps a file called `-` from meaning standard input.
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    folder.unwrap_or(Path::new(".")).join(name)
}
