//! Shardy's annotations, as constraints on the one grid of a module.

mod meshes;

use std::fmt::Display;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_ir::sdy::{
    AxisRef, Mesh, MeshRef, TensorSharding, manual_axes, operand_shardings, result_shardings,
};
use shardwright_ir::shard::Grid;
use shardwright_ir::views::Function;
use shardwright_ir::{
    AttrId, Body, DYNAMIC, Key, OpId, OpKind, Problem, Scalar, Table, TypeId, ValueId,
};
use shardwright_sharding::{
    Annotation, Axes, Axis, Combiner, Constraint, Dim, Manual, Partial, Reach, Rule, TensorSize,
};

use crate::flow::{Carry, Flow};
use crate::setting::Setting;

pub use meshes::{common_mesh, sharding};

/// Why a sharding is no constraint.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
enum Misfit {
    #[error(
        "this mesh has other devices than the module's others, or an order that is no transposition of theirs"
    )]
    Devices,
    #[error("a tensor with a dynamic size cannot be split in StableHLO")]
    Dynamic,
    #[error("no collective sums elements of this type")]
    Unreduced,
}

/// Reads the shardings of one body.
pub(crate) struct Reader<'a, 'b> {
    pub(crate) body: &'a Body,
    pub(crate) setting: &'a Setting<'b>,
}

impl Reader<'_, '_> {
    /// The mesh of `sharding`, and the grid that it is seen on. A mesh without axes has neither.
    fn mesh(&self, sharding: &TensorSharding) -> Option<(Arc<Mesh>, Arc<Grid>)> {
        let mesh = match &sharding.mesh {
            MeshRef::Symbol(name) => (self.setting.find_grid)(name)?.mesh.clone()?,
            MeshRef::Inline(mesh) => mesh.clone(),
        };
        let own = || Arc::new(Grid::of_mesh("mesh", mesh.clone()));
        (!mesh.axes.is_empty()).then(|| (mesh.clone(), self.setting.mesh().unwrap_or_else(own)))
    }

    /// What `sharding` asks of a tensor of type `ty` on those of its axes that are `wanted`.
    fn constraint(
        &self,
        sharding: &TensorSharding,
        ty: TypeId,
        wanted: impl Fn(&AxisRef) -> bool,
    ) -> Result<Constraint, Misfit> {
        let table = self.body.table();
        let (shape, mut constraint) = (TensorSize::of(table, ty).shape, Constraint::default());
        let Some((mesh, grid)) = self.mesh(sharding) else { return Ok(constraint) };
        let axes = |listed: &[AxisRef]| {
            let axes = listed
                .iter()
                .filter(|axis| wanted(axis))
                .map(|axis| meshes::axes_in(grid.mesh.as_ref()?, &mesh, axis));
            Ok(Axes::from_iter(
                axes.collect::<Option<Vec<Axes>>>().ok_or(Misfit::Devices)?.into_iter().flatten(),
            ))
        };
        for (dim, (given, &size)) in sharding.dimensions.iter().zip(&shape).enumerate() {
            constraint.layout.splits.insert_standard(
                Dim::new(dim),
                size,
                axes(&given.axes)?.iter().copied(),
            );
            constraint
                .open
                .extend((given.is_open && !shape.contains(&DYNAMIC)).then_some(Dim::new(dim)));
        }
        let named = sharding.dimensions.iter().filter(|given| !given.axes.is_empty());
        let priority = named.map(|given| given.priority.unwrap_or(0)).min().unwrap_or(0);
        constraint.priority = priority.try_into().unwrap_or(u8::MAX);
        constraint.replicated = axes(&sharding.replicated)?;
        constraint.layout.partial = Partial::new(Combiner::Sum, axes(&sharding.unreduced)?);
        let adds = table.complex_part(ty).is_some()
            || table
                .scalar(ty)
                .is_some_and(|it| it.width() >= 8 && !matches!(it, Scalar::Small(_)));
        match &constraint.layout {
            layout if !layout.is_whole() && shape.contains(&DYNAMIC) => Err(Misfit::Dynamic),
            layout if layout.partial.is_some() && !adds => Err(Misfit::Unreduced),
            _ => Ok(constraint),
        }
    }

    /// What `op` says about `value` with `sharding`, or without one. `None` if there is no grid to say it on.
    pub(crate) fn annotation(
        &self,
        op: OpId,
        value: ValueId,
        sharding: Option<&TensorSharding>,
    ) -> Result<Option<Annotation>, Problem> {
        let body = self.body;
        let own = sharding.and_then(|sharding| self.mesh(sharding)).map(|found| found.1);
        let Some(grid) =
            own.or_else(|| self.setting.mesh()).filter(|_| body.tensor(value).is_some())
        else {
            return Ok(None);
        };
        let constraint =
            match sharding.map(|sharding| self.constraint(sharding, body.ty(value), |_| true)) {
                Some(Ok(constraint)) => constraint,
                // No caller sees this layout, so one that is none of our grid's is left to propagation.
                None | Some(Err(Misfit::Devices)) => Constraint::any(body.shape(value).len()),
                Some(Err(misfit)) => return Err(Problem::error(op, misfit.to_string())),
            };
        let group =
            body.int_attr(op, Key::GROUP_ID).filter(|_| body.kind(op) == OpKind::SdyShardingGroup);
        Ok(Some(Annotation {
            constraint,
            grid,
            reach: Reach::Value,
            group,
            operand_name: body.table().owned_name(body.name(value)),
        }))
    }

    /// The wiring of a manual or a named computation, the grid, and how many devices run its body alike.
    pub(crate) fn computation(&self, op: OpId) -> Result<(Flow, Option<Arc<Grid>>, i64), Problem> {
        let body = self.body;
        let block =
            body.region_entry(op, 0).ok_or_else(|| Problem::error(op, "this op has no body"))?;
        if body.results(op).len() == 0 {
            return Err(
                Problem::error(op, "this region has no result").with_help("let it return a value")
            );
        }
        let (end, results) =
            (body.ops(block).last().copied().unwrap_or(op), Vec::from_iter(body.results(op)));
        let mut flow = Flow {
            entering: Carry::each(&[(op, 0)], &[body.arguments(block)]),
            leaving: Carry::each(&[(end, 0)], &[&results]),
            ..Flow::default()
        };
        let (manual, mut found) = (manual_axes(body, op), (None, 1));
        let entering =
            flow.entering.iter_mut().zip(operand_shardings(body, op)).map(|pair| (0, pair));
        let leaving = flow.leaving.iter_mut().zip(result_shardings(body, op)).map(|pair| (1, pair));
        for (port, (carry, sharding)) in entering.chain(leaving).filter(|_| !manual.is_empty()) {
            let (values, refuse) = ([carry.source(body, 0), carry.targets[0]], |misfit: Misfit| {
                Problem::error(op, misfit.to_string())
            });
            let Some((mesh, grid)) =
                self.mesh(sharding).filter(|_| body.tensor(values[0]).is_some())
            else {
                continue;
            };
            let layout = self
                .constraint(sharding, body.ty(values[port]), |axis| manual.contains(&axis.name))
                .map_err(refuse)?
                .layout;
            let of_name = |name: &str| {
                meshes::axes_in(
                    grid.mesh.as_ref()?,
                    &mesh,
                    &AxisRef { name: name.into(), part: None },
                )
            };
            let axes = manual
                .iter()
                .map(|name| of_name(name))
                .collect::<Option<Vec<Axes>>>()
                .ok_or_else(|| refuse(Misfit::Devices))?;
            let axes = Axes::from_iter(axes.into_iter().flatten());
            found = (Some(grid), Axis::group_size(axes.iter().copied()));
            carry.rule = Some(Rule::manual(
                body.table(),
                values.map(|value| body.ty(value)),
                Manual { port, layout, axes },
            ));
        }
        Ok((flow, found.0, found.1))
    }
}

/// What the header of a function says about its arguments and results.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sides {
    /// The grid, if anything names one.
    pub grid: Option<Arc<Grid>>,
    /// The constraint on each argument.
    pub arguments: Vec<Option<Constraint>>,
    /// The constraint on each result.
    pub results: Vec<Option<Constraint>>,
}

/// The sides of the `func.func` that is `op`.
pub fn sides(body: &Body, op: OpId, setting: &Setting) -> Result<Sides, Problem> {
    let (table, reader) = (body.table(), Reader { body, setting });
    let Some(function) = Function::of(body, op) else { return Ok(Sides::default()) };
    let (mut grid, mut known) = (setting.mesh(), FxHashMap::<_, Constraint>::default());
    let mut read = |noun: &str, index: usize, ty: TypeId, attrs: AttrId| {
        let Some(sharding) = TensorSharding::in_dictionary(table, attrs) else { return Ok(None) };
        // The layers of a model have the same few.
        let key = (ty, Arc::as_ptr(sharding));
        if let Some(constraint) = known.get(&key) {
            return Ok(Some(constraint.clone()));
        }
        let refuse = |why: &dyn Display| Problem::error(op, format!("{noun} {index}: {why}"));
        let constraint =
            reader.constraint(sharding, ty, |_| true).map_err(|misfit| refuse(&misfit))?;
        let shape = TensorSize::of(table, ty).shape;
        if let Some(dim) =
            (0..shape.len()).find(|&dim| constraint.layout.has_padding(Dim::new(dim), shape[dim]))
        {
            let why =
                format!("dimension {dim} has size {}, which its devices do not divide", shape[dim]);
            return Err(refuse(&why).with_help(
                "XLA takes only even shards from outside; pad it, or split another dimension",
            ));
        }
        grid = grid.take().or_else(|| Some(reader.mesh(sharding)?.1));
        known.insert(key, constraint.clone());
        Ok(Some(constraint))
    };
    let arguments = function
        .inputs
        .iter()
        .enumerate()
        .map(|(index, &ty)| read("argument", index, ty, function.argument_attrs(index)));
    let arguments = arguments.collect::<Result<_, _>>()?;
    let results = function
        .results
        .iter()
        .enumerate()
        .map(|(index, &ty)| read("result", index, ty, function.result_attrs(index)));
    let results = results.collect::<Result<_, _>>()?;
    Ok(Sides { grid, arguments, results })
}

/// Each donated argument, and the result that takes its place. A donor that names no result gets the first free one
/// of its type, as it would from JAX.
pub fn donations(table: &Table, function: &Function) -> Vec<(usize, usize)> {
    let attr =
        |index: usize, name: &str| Some(table.named_entry(function.argument_attrs(index), name)?.1);
    let named = |index: usize| {
        let result = usize::try_from(table.int(attr(index, "tf.aliasing_output")?)?).ok()?;
        (*function.results.get(result)? == function.inputs[index]).then_some((index, result))
    };
    let mut donations = Vec::from_iter((0..function.inputs.len()).filter_map(named));
    let taken = FxHashSet::from_iter(donations.iter().map(|pair| pair.1));
    let mut free = FxHashMap::<TypeId, Vec<usize>>::default();
    for (result, &ty) in
        function.results.iter().enumerate().rev().filter(|it| !taken.contains(&it.0))
    {
        free.entry(ty).or_default().push(result);
    }
    let donors =
        (0..function.inputs.len()).filter(|&index| attr(index, "jax.buffer_donor").is_some());
    donations.extend(
        donors.filter_map(|index| Some((index, free.get_mut(&function.inputs[index])?.pop()?))),
    );
    donations
}
