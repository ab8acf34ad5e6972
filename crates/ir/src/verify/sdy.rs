//! The ops of Shardy's dialect, and its annotations on any op.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::arith;
use super::context::Symbols;
use super::shown::Shown;
use super::site::{Check, Site, ensure, repeated, shapes_fit};
use crate::sdy::{
    AxisRef, FactorMapping, Mesh, MeshRef, PropagationDirection, ShardingRule, SubAxis,
    TensorSharding, manual_axes, operand_shardings, result_shardings,
};
use crate::views::Function;
use crate::{Attr, DYNAMIC, Family, Key, OpKind, Problem, Shape, Type, TypeId, limits};

pub(super) fn signature(site: Site) -> Check {
    match site.kind() {
        OpKind::SdyMesh => Mesh::of(site.body, site.op).map_or(Ok(()), |named| mesh(named.1)),
        OpKind::SdyConstant => arith::constant(site, site.body.attr_id(site.op, Key::VALUE)),
        OpKind::SdyManualComputation | OpKind::SdyNamedComputation => {
            let lists = [
                (
                    Key::IN_SHARDINGS,
                    operand_shardings(site.body, site.op).len(),
                    site.operands().len(),
                ),
                (
                    Key::OUT_SHARDINGS,
                    result_shardings(site.body, site.op).len(),
                    site.result_count(),
                ),
            ];
            for (key, found, expected) in lists.into_iter().filter(|list| site.has(list.0)) {
                ensure!(
                    found == expected,
                    "needs {expected} entries in `{}`, but has {found}",
                    site.key_name(key)
                );
            }
            Ok(())
        }
        OpKind::SdyPropagationBarrier if PropagationDirection::of(site.body, site.op).is_none() => {
            Err("has an unknown `allowed_direction`".to_owned())
        }
        kind if kind.family() == Family::SdyAnnotation => site
            .body
            .results(site.op)
            .try_for_each(|result| site.same_type(site.operand(0), result)),
        _ => Ok(()),
    }
}

/// What can be said of the annotations of any op without their meshes.
pub(super) fn annotations(site: Site) -> Check {
    let (table, own) = (site.table(), site.body[site.op].attrs);
    let keys = [
        Key::ARG_ATTRS,
        Key::RES_ATTRS,
        Key::MHLO_SHARDING,
        Key::SDY_SHARDING,
        Key::SDY_SHARDING_RULE,
    ];
    if !table.entries(own).iter().any(|entry| keys.contains(&entry.0)) {
        return Ok(());
    }
    let of_values = [Key::ARG_ATTRS, Key::RES_ATTRS].map(|key| site.body.list_attr(site.op, key));
    for &dictionary in of_values.into_iter().flatten().chain([&own]) {
        ensure!(
            table.lookup(dictionary, Key::MHLO_SHARDING).is_none(),
            "has an `mhlo.sharding` string, but only Shardy's annotations are read: export the model with \
             `jax.config.update(\"jax_use_shardy_partitioner\", True)`, or remove the strings and pass a plan"
        );
        match table.lookup(dictionary, Key::SDY_SHARDING).map(|attr| &table[attr]) {
            Some(Attr::Shardings(all)) if dictionary == own => {
                // One on a maximal mesh places an op that has no result.
                let (found, expected) = (all.len(), site.result_count());
                let fits = found == expected || (found, expected) == (1, 0);
                ensure!(fits, "has {expected} results, but {found} shardings in `sdy.sharding`");
            }
            Some(_) if dictionary == own => {
                return Err("needs `sdy.sharding` to be a `#sdy.sharding_per_value`".to_owned());
            }
            Some(Attr::Sharding(_)) | None => {}
            Some(_) => {
                return Err(
                    "needs a `#sdy.sharding` as the `sdy.sharding` of each value".to_owned()
                );
            }
        }
    }
    if site.has(Key::SDY_SHARDING_RULE) {
        let found = ShardingRule::of(site.body, site.op);
        rule(site, found.ok_or("needs `sdy.sharding_rule` to be a `#sdy.op_sharding_rule`")?)?;
    }
    Ok(())
}

fn rule(site: Site, rule: &ShardingRule) -> Check {
    let fits =
        rule.operands.len() == site.operands().len() && rule.results.len() == site.result_count();
    ensure!(fits, "needs a sharding rule with an entry for each operand and result");
    let values = site.operands().iter().copied().chain(site.body.results(site.op));
    let mappings = || rule.operands.iter().chain(&rule.results);
    for (value, mapping) in values.zip(mappings()) {
        let fits = mapping.len() == site.shape(value).len();
        ensure!(
            fits,
            "has a sharding rule with {} dimensions for {}",
            mapping.len(),
            site.show(value)
        );
    }
    let marked =
        [&rule.reduction, &rule.need_replication, &rule.permutation, &rule.blocked_propagation];
    let mut factors = mappings().flatten().chain(marked).flatten();
    let has_size = |&factor: &usize| rule.sizes.get(factor).is_some_and(|&size| size >= 0);
    ensure!(factors.all(has_size), "has a sharding rule with a factor that has no size");
    let repeats = |mapping: &FactorMapping| {
        repeated(&Shape::from_iter(mapping.iter().flatten().map(|&it| it as i64)))
    };
    ensure!(
        mappings().find_map(repeats).is_none(),
        "has a sharding rule with a factor twice in one value"
    );
    Ok(())
}

fn mesh(mesh: &Mesh) -> Check {
    ensure!(mesh.axes.len() <= limits::RANK, "has a mesh of more than {} axes", limits::RANK);
    let mut names = FxHashSet::default();
    for (name, size) in &mesh.axes {
        ensure!(*size >= 1, "has an axis of size {size}, but each needs at least one device");
        ensure!(names.insert(name), "has two axes called {name:?}");
    }
    let (count, most) = (mesh.device_count(), limits::DEVICES);
    ensure!(count as u64 <= most, "has more than the {most} devices that are supported");
    let mut ids = mesh.device_ids.clone();
    ids.sort_unstable();
    let fits = match ids[..] {
        [only] if mesh.is_maximal() => only >= 0,
        _ => ids.is_empty() || ids.into_iter().eq(0..count),
    };
    ensure!(fits, "needs `device_ids` to list each of its {count} devices once");
    Ok(())
}

/// Checks annotations against the meshes that they name.
pub(super) struct Meshes<'a> {
    symbols: &'a dyn Symbols,
    known: FxHashMap<&'a str, Option<Arc<Mesh>>>,
}

impl<'a> Meshes<'a> {
    pub(super) fn new(symbols: &'a dyn Symbols) -> Self {
        Meshes { symbols, known: FxHashMap::default() }
    }

    /// The first mistake in the annotations of an op whose signature has passed.
    #[inline]
    pub(super) fn check(&mut self, site: Site<'a>) -> Option<Problem> {
        let keys = [
            Key::ARG_ATTRS,
            Key::RES_ATTRS,
            Key::SDY_SHARDING,
            Key::REPLICA_GROUPS,
            Key::IN_SHARDINGS,
            Key::MANUAL_AXES,
        ];
        let mut entries = site.table().entries(site.body[site.op].attrs).iter();
        (site.kind().dialect() == "sdy" || entries.any(|entry| keys.contains(&entry.0)))
            .then_some(())?;
        site.problem(self.op(site)).or_else(|| manual_axes_inside(site))
    }

    fn op(&mut self, site: Site<'a>) -> Check {
        if site.kind() == OpKind::FuncFunc
            && let Some(function) = Function::of(site.body, site.op)
        {
            let arguments = function
                .inputs
                .iter()
                .enumerate()
                .map(|(at, ty)| ("argument", at, ty, function.argument_attrs(at)));
            let results = function
                .results
                .iter()
                .enumerate()
                .map(|(at, ty)| ("result", at, ty, function.result_attrs(at)));
            for (noun, index, &ty, attrs) in arguments.chain(results) {
                if let Some(sharding) = TensorSharding::in_dictionary(site.table(), attrs) {
                    self.sharding(site, sharding, ty)
                        .map_err(|cause| format!("{cause} ({noun} {index})"))?;
                }
            }
        }
        if let Some(Attr::MeshAxes(groups)) = site.body.attr(site.op, Key::REPLICA_GROUPS) {
            axes(&*self.mesh(&groups.mesh)?, groups.axes.iter())?;
        }
        let operands =
            operand_shardings(site.body, site.op).iter().zip(site.types(site.operands()));
        let results = result_shardings(site.body, site.op).iter().zip(site.result_types());
        for (sharding, ty) in operands.chain(results) {
            self.sharding(site, sharding, ty)?;
        }
        if site.kind() == OpKind::SdyManualComputation {
            self.manual_computation(site)
        } else {
            Ok(())
        }
    }

    fn mesh(&mut self, named: &'a MeshRef) -> Check<Arc<Mesh>> {
        match named {
            MeshRef::Inline(inline) => mesh(inline).map(|()| inline.clone()),
            MeshRef::Symbol(name) => {
                let found =
                    self.known.entry(name).or_insert_with(|| self.symbols.grid(name)?.mesh).clone();
                found.ok_or_else(|| format!("names the mesh @{name}, which does not exist"))
            }
        }
    }

    fn sharding(&mut self, site: Site, sharding: &'a TensorSharding, mut ty: TypeId) -> Check {
        let (mesh, table) = (self.mesh(&sharding.mesh)?, site.table());
        if let Type::Tuple(items) = &table[ty]
            && let [only] = items[..]
        {
            ty = only;
        }
        let (found, rank) = (sharding.dimensions.len(), table.rank(ty).unwrap_or(0));
        ensure!(
            found == rank || found == 0 && mesh.is_maximal(),
            "has a sharding of {found} dimensions for {}, whose rank is {rank}",
            Shown(table, ty)
        );
        axes(&mesh, sharding.axes())
    }

    /// The body has the shapes that the manual axes leave to one device.
    fn manual_computation(&mut self, site: Site<'a>) -> Check {
        let (body, manual) = (site.body, manual_axes(site.body, site.op));
        let Some(block) = body.region_entry(site.op, 0) else { return Ok(()) };
        let globals = site.operands().iter().copied().chain(body.results(site.op));
        let locals = body.arguments(block).iter().chain(body.yielded(block));
        let shardings =
            operand_shardings(body, site.op).iter().chain(result_shardings(body, site.op));
        let whole =
            Vec::from_iter(manual.iter().map(|name| AxisRef { name: name.clone(), part: None }));
        let is_manual = |axis: &&AxisRef| manual.contains(&axis.name);
        for ((global, &local), sharding) in globals.zip(locals).zip(shardings) {
            let mesh = self.mesh(&sharding.mesh)?;
            axes(&mesh, whole.iter())?;
            let mut shape = Shape::from_slice(site.shape(global));
            for (size, dimension) in shape.iter_mut().zip(&sharding.dimensions) {
                let is_ordered = dimension.axes.is_sorted_by_key(|axis| !is_manual(&axis));
                ensure!(is_ordered, "needs the manual axes of a dimension before its others");
                let sizes = dimension
                    .axes
                    .iter()
                    .filter(is_manual)
                    .filter_map(|it| mesh.stride_and_size(it));
                let devices: i64 = sizes.map(|it| it.1).product();
                if *size != DYNAMIC {
                    ensure!(
                        *size % devices == 0,
                        "cannot divide a dimension of size {size} among {devices} devices"
                    );
                    *size /= devices;
                }
            }
            ensure!(
                shapes_fit(&shape, site.shape(local))
                    && site.element(global) == site.element(local),
                "has {} in its body, which is not one device's part of {}",
                site.show(local),
                site.show(global)
            );
        }
        Ok(())
    }
}

/// Each of `named` is in `mesh`, and no two overlap.
fn axes<'a>(mesh: &Mesh, named: impl Iterator<Item = &'a AxisRef> + Clone) -> Check {
    for (position, axis) in named.clone().enumerate() {
        let Some(&(_, size)) = mesh.axes.iter().find(|own| own.0 == axis.name) else {
            let names = Vec::from_iter(mesh.axes.iter().map(|own| &own.0));
            return Err(format!("names the axis {:?}, but its mesh has {names:?}", axis.name));
        };
        let is_proper = axis.part.is_none_or(|part| part.size > 1 && part.size < size);
        ensure!(
            is_proper && mesh.stride_and_size(axis).is_some(),
            "names {axis}, which is no proper part of an axis of size {size}"
        );
        let precedes = |a: SubAxis, b: SubAxis| b.pre_size % (a.pre_size * a.size) == 0;
        for earlier in named.clone().take(position).filter(|earlier| earlier.name == axis.name) {
            ensure!(earlier != axis, "names the axis {axis} twice");
            let are_apart =
                earlier.part.zip(axis.part).is_some_and(|(a, b)| precedes(a, b) || precedes(b, a));
            ensure!(are_apart, "names {earlier} and {axis}, which overlap");
        }
    }
    Ok(())
}

/// The first op in a manual computation that names one of its manual axes, which are used up there.
fn manual_axes_inside(site: Site) -> Option<Problem> {
    let (body, mut found) = (site.body, None);
    let manual = Some(manual_axes(body, site.op)).filter(|axes| !axes.is_empty())?;
    body.walk(site.op, &mut |op| {
        let shardings = operand_shardings(body, op).iter().chain(result_shardings(body, op));
        let named = shardings.flat_map(|sharding| sharding.axes()).map(|axis| &axis.name);
        if let Some(name) = named.chain(manual_axes(body, op)).find(|name| manual.contains(name)) {
            found.get_or_insert((op, name));
        }
    });
    let (op, name) = found?;
    Site { body, op }.problem(Err(format!("names the axis {name:?}, which is manual here")))
}
