//! A module that is ready to run.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_ir::sdy::{Mesh, MeshRef};
use shardwright_ir::shard::Grid;
use shardwright_ir::views::Function;
use shardwright_ir::{
    BlockId, Body, Column, Key, Op, OpId, OpKind, Scalar, Shape, Type, TypeId, ValueId,
};

use crate::error::{Result, RunError, unsupported};
use crate::loops::Kernel;
use crate::schedule::Schedule;
use crate::tensor::{Dims, Tensor, shape_fits, shape_text};
use crate::value::scalar_of;

/// The size of a dynamic grid axis, unless the [`Settings`] give one.
const DYNAMIC_AXIS: usize = 2;

/// Gives the elements of the `dense_resource` with a name, without the alignment that precedes them.
pub type Resources<'a> = &'a (dyn Fn(&str) -> Option<Vec<u8>> + Sync);

/// What a module leaves open.
#[derive(Clone, Copy, Default)]
pub struct Settings<'a> {
    /// The function to run. By default `main`, or else the only public one.
    pub entry: Option<&'a str>,
    /// The shapes of dynamic grids, by name.
    pub grids: &'a [(String, Dims)],
    /// The module's `dense_resource` blobs.
    pub resources: Option<Resources<'a>>,
    /// Once this is set, a run ends at its next op.
    pub cancelled: Option<&'a AtomicBool>,
}

/// Why a module cannot run at all.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EntryError {
    /// The named function has no body, or does not exist.
    #[error("the module defines no function @{0}")]
    NoSuchFunction(String),
    /// There are none or several public functions, and none is `main`.
    #[error("the module has no @main, and {0} public functions")]
    Ambiguous(usize),
    /// A shape in the [`Settings`] contradicts the grid's declaration.
    #[error("the grid @{name} is declared as {declared}, which {given} does not fit")]
    GridShape {
        /// The grid.
        name: String,
        /// Its shape in the module.
        declared: String,
        /// Its shape in the settings.
        given: String,
    },
}

/// The type of an argument. A scalar has rank 0, the two parts of complex numbers are a last
/// dimension, and a token has no elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// The element type.
    pub scalar: Scalar,
    /// The sizes, of which some may be dynamic.
    pub shape: Shape,
}

impl Parameter {
    pub(crate) fn of(body: &Body, ty: TypeId) -> Result<Parameter> {
        let table = body.table();
        if table[ty] == Type::Token {
            return Ok(Parameter { scalar: Scalar::Int(1), shape: Shape::from_slice(&[0]) });
        }
        let mut shape = table.shaped(ty).map(|shaped| shaped.shape.clone()).unwrap_or_default();
        shape.extend(table.complex_part(ty).map(|_| 2));
        Ok(Parameter { scalar: scalar_of(body, ty)?, shape })
    }

    /// Whether a tensor of this shape can be passed.
    pub fn admits(&self, shape: &[usize]) -> bool {
        shape_fits(shape, &self.shape)
    }
}

/// A module and its entry function. What is compiled for one run serves all devices and later runs.
pub struct Program<'a> {
    pub(crate) body: &'a Body,
    pub(crate) resources: Option<Resources<'a>>,
    pub(crate) cancelled: Option<&'a AtomicBool>,
    /// `None` inside for a body that needs the general machine.
    pub(crate) kernels: Column<Op, OnceLock<Option<Box<Kernel>>>>,
    pub(crate) constants: Column<Op, OnceLock<Box<Tensor>>>,
    /// The ops beside the entry function.
    pub(crate) globals: &'a [OpId],
    routines: FxHashMap<&'a str, Routine<'a>>,
    grids: FxHashMap<Box<str>, Dims>,
    /// In the order of the text.
    meshes: Vec<(&'a str, &'a Arc<Mesh>)>,
    entry: &'a str,
}

/// A function with a body.
pub(crate) struct Routine<'a> {
    pub(crate) op: OpId,
    pub(crate) function: Function<'a>,
    /// At least one.
    pub(crate) blocks: &'a [BlockId],
    schedule: OnceLock<Schedule>,
}

impl<'a> Program<'a> {
    /// Finds the entry function and the grids of a whole file's body.
    pub fn new(body: &'a Body, settings: Settings<'a>) -> Result<Program<'a>, EntryError> {
        let (globals, entry) = find_entry(body, settings.entry)?;
        let routines = globals.iter().filter_map(|&op| Routine::of(body, op));
        let grids = globals.iter().filter_map(|&op| Grid::of(body, op));
        let grids = grids.map(|grid| Ok((grid.name.clone(), grid_shape(&grid, settings.grids)?)));
        Ok(Program {
            body,
            resources: settings.resources,
            cancelled: settings.cancelled,
            kernels: body.all_ops().map(|_| OnceLock::new()).collect(),
            constants: body.all_ops().map(|_| OnceLock::new()).collect(),
            globals,
            routines: routines.map(|routine| (routine.function.name, routine)).collect(),
            grids: grids.collect::<Result<_, _>>()?,
            meshes: globals.iter().filter_map(|&op| Mesh::of(body, op)).collect(),
            entry,
        })
    }

    /// The `func.func` that runs.
    pub fn entry_op(&self) -> OpId {
        self.entry().op
    }

    /// Its name, without `@`.
    pub fn entry_name(&self) -> &'a str {
        self.entry
    }

    /// Its arguments.
    pub fn arguments(&self) -> &'a [ValueId] {
        self.body.arguments(self.entry().first_block())
    }

    /// Whether the module declares the grid `@name`.
    pub fn has_grid(&self, name: &str) -> bool {
        self.grids.contains_key(name)
    }

    /// The types of its arguments.
    pub fn parameters(&self) -> Result<Vec<Parameter>, RunError> {
        let parameter = |&ty| Parameter::of(self.body, ty);
        self.at_entry(self.entry().function.inputs.iter().map(parameter).collect())
    }

    pub(crate) fn entry(&self) -> &Routine<'a> {
        &self.routines[self.entry]
    }

    pub(crate) fn routine(&self, name: &str) -> Option<&Routine<'a>> {
        self.routines.get(name)
    }

    pub(crate) fn grid(&self, name: &str) -> Result<&Dims> {
        self.grids.get(name).ok_or_else(|| unsupported(format!("on the unknown grid @{name}")))
    }

    pub(crate) fn mesh<'s>(&'s self, mesh: &'s MeshRef) -> Result<&'s Arc<Mesh>> {
        match mesh {
            MeshRef::Symbol(name) => self
                .named_mesh(name)
                .ok_or_else(|| unsupported(format!("on the unknown mesh @{name}"))),
            MeshRef::Inline(mesh) => Ok(mesh),
        }
    }

    pub(crate) fn named_mesh(&self, name: &str) -> Option<&'a Arc<Mesh>> {
        self.meshes.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    /// The shape of the first of the largest meshes.
    pub(crate) fn mesh_shape(&self) -> Option<Dims> {
        let mesh =
            self.meshes.iter().rev().map(|entry| entry.1).max_by_key(|it| it.device_count())?;
        Some(mesh.axes.iter().map(|axis| axis.1 as usize).collect())
    }

    /// The `sdy.manual_computation` that takes the entry function's arguments and gives its results.
    pub(crate) fn manual_entry(&self) -> Option<OpId> {
        let (body, block) = (self.body, self.entry().first_block());
        let &[op, _] = body.ops(block) else { return None };
        let is_all = body.operands(op) == body.arguments(block)
            && body.results(op).eq(body.yielded(block).iter().copied());
        (body.kind(op) == OpKind::SdyManualComputation && is_all).then_some(op)
    }

    /// What each device runs.
    pub(crate) fn device_blocks(&self) -> &'a [BlockId] {
        self.manual_entry()
            .map_or(self.entry().blocks, |op| self.body.blocks(self.body.regions(op)[0]))
    }

    /// The shapes of the grids that the entry function and its callees name, in order of appearance.
    pub(crate) fn used_grids(&self) -> Vec<&Dims> {
        let (mut pending, mut seen, mut grids) =
            (vec![self.entry()], FxHashSet::default(), Vec::new());
        while let Some(routine) = pending.pop() {
            self.body.walk(routine.op, &mut |op| {
                let symbol = |key| self.body.text_attr(op, key);
                if let Some(name) = symbol(Key::GRID).or(symbol(Key::CALLEE))
                    && seen.insert(name)
                {
                    grids.extend(self.grids.get(name));
                    pending.extend(self.routine(name));
                }
            });
        }
        grids
    }

    /// Blames the entry function for a fault that has no op yet.
    pub(crate) fn at_entry<T>(&self, result: Result<T>) -> Result<T, RunError> {
        result.map_err(|stop| stop.located(self.entry_op()))
    }
}

impl<'a> Routine<'a> {
    fn of(body: &'a Body, op: OpId) -> Option<Routine<'a>> {
        let function = Function::of(body, op).filter(|function| function.entry.is_some())?;
        Some(Routine {
            op,
            function,
            blocks: body.blocks(body.regions(op)[0]),
            schedule: OnceLock::new(),
        })
    }

    pub(crate) fn first_block(&self) -> BlockId {
        self.blocks[0]
    }

    pub(crate) fn schedule(&self, body: &Body) -> &Schedule {
        self.schedule.get_or_init(|| Schedule::new(body, self.blocks))
    }
}

/// The ops of the module that holds the entry function, and its name. Outer modules come first.
fn find_entry<'a>(
    body: &'a Body,
    wanted: Option<&str>,
) -> Result<(&'a [OpId], &'a str), EntryError> {
    let modules = body.all_ops().rev().filter(|&op| body.kind(op) == OpKind::BuiltinModule);
    let scopes =
        [body.entry()].into_iter().chain(modules.filter_map(|op| body.region_entry(op, 0)));
    let functions: Vec<(&[OpId], Function<'_>)> = scopes
        .map(|block| body.ops(block))
        .flat_map(|ops| {
            ops.iter().filter_map(move |&op| Some((ops, Routine::of(body, op)?.function)))
        })
        .collect();
    let public: Vec<_> = functions.iter().filter(|entry| entry.1.is_public).collect();
    let named = functions.iter().find(|entry| entry.1.name == wanted.unwrap_or("main"));
    match (named, wanted, &public[..]) {
        (Some((ops, function)), ..) | (None, None, &[(ops, function)]) => Ok((ops, function.name)),
        (None, Some(name), _) => Err(EntryError::NoSuchFunction(name.into())),
        (None, None, _) => Err(EntryError::Ambiguous(public.len())),
    }
}

fn grid_shape(grid: &Grid, given: &[(String, Dims)]) -> Result<Dims, EntryError> {
    match given.iter().find(|entry| *entry.0 == *grid.name) {
        Some((_, shape)) if shape_fits(shape, &grid.shape) && !shape.contains(&0) => {
            Ok(shape.clone())
        }
        Some((name, shape)) => Err(EntryError::GridShape {
            name: name.clone(),
            declared: shape_text(&grid.shape),
            given: shape_text(shape),
        }),
        None => Ok(grid
            .shape
            .iter()
            .map(|&size| usize::try_from(size).unwrap_or(DYNAMIC_AXIS).max(1))
            .collect()),
    }
}
