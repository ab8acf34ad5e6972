//! Questions about a function and its values, by their names.

use shardwright_ir::{Body, ValueId};
use shardwright_sharding::{Axis, Factor, FactorKind, describe};
use shardwright_syntax::type_text;

use crate::answers::{FactorOption, OpOption, ValueLayout};
use crate::driver::{diagnostics, function_errors, prepare};
use crate::inspect::value_name;
use crate::instances::{arguments_part, entry, parts};
use crate::layouts::{annotations, body_of, options, shard_types, tensors};
use crate::source::Revision;
use crate::{Db, Error, Function, Part, module, plan};

const SOUND: &str = "a function without errors has a solution";

/// The first function called `name`. Only the headers that mention the name are parsed.
pub fn find_function(revision: &Revision, name: &str) -> Result<Function, Error> {
    let heads =
        || revision.index.entries.iter().filter_map(|entry| Some((entry.function?, &entry.text)));
    let is_named = |&(function, _): &(Function, _)| {
        module::name(&revision.db, function).as_deref() == Some(name)
    };
    let found = heads()
        .filter(|head| head.1.contains(name))
        .find(is_named)
        .or_else(|| heads().find(is_named));
    found
        .map(|head| head.0)
        .ok_or_else(|| Error::Request(format!("the module has no valid function @{name}")))
}

/// A part of a function that has no errors.
#[derive(Clone, Copy)]
struct Sound<'db> {
    db: Db<'db>,
    part: Part<'db>,
    body: &'db Body,
}

/// The parts of the entry instance of the function called `name`, that of the arguments first.
fn sound_parts<'db>(
    revision: &'db Revision,
    name: &str,
) -> Result<impl Iterator<Item = Sound<'db>> + use<'db>, Error> {
    let (db, function) = (&revision.db, find_function(revision, name)?);
    prepare(db, &[function]);
    let errors = function_errors(db, function);
    if !errors.is_empty() {
        return Err(Error::Invalid(diagnostics(revision, errors)));
    }
    if function.segments(db).is_empty() {
        return Err(Error::Request(format!("@{name} has no body")));
    }
    let instance = entry(db, function);
    let all = [arguments_part(db, instance)].into_iter().chain(parts(db, instance).iter().copied());
    Ok(all.map(move |part| Sound {
        db,
        part,
        body: body_of(db, function, part.segment(db)).expect(SOUND),
    }))
}

/// The part that defines the tensor called `name`, the tensor's number in it, and the tensor.
fn find_tensor<'db>(
    revision: &'db Revision,
    function: &str,
    name: &str,
) -> Result<(Sound<'db>, usize, ValueId), Error> {
    let find = |sound @ Sound { db, part, body }: Sound<'db>| {
        let tensors = tensors(db, part.instance(db).function(db), part.segment(db))?;
        let number = tensors.iter().position(|tensor| value_name(body, tensor.0) == name)?;
        Some((sound, number, tensors[number].0))
    };
    let found = sound_parts(revision, function)?.find_map(find);
    found.ok_or_else(|| Error::Request(format!("the function has no tensor %{name}")))
}

/// The layout of each tensor of a function, the arguments first.
pub fn layouts(revision: &Revision, function: &str) -> Result<Vec<ValueLayout>, Error> {
    let of_part = |sound @ Sound { db, part, .. }| {
        let count = annotations(db, part).as_ref().expect(SOUND).all.len();
        (0..count).map(move |number| sound.layout(number))
    };
    Ok(sound_parts(revision, function)?.flat_map(of_part).collect())
}

/// The layout of one tensor.
pub fn layout(revision: &Revision, function: &str, name: &str) -> Result<ValueLayout, Error> {
    find_tensor(revision, function, name).map(|(sound, number, _)| sound.layout(number))
}

/// The sharding option of the op that defines a tensor.
pub fn option(revision: &Revision, function: &str, name: &str) -> Result<OpOption, Error> {
    let (Sound { db, part, body }, _, value) = find_tensor(revision, function, name)?;
    let op = body.defining_op(value).ok_or_else(|| {
        Error::Request(format!("%{name} is an argument, not the result of an op"))
    })?;
    let options = options(db, part).as_ref().expect(SOUND);
    let grid = options.grid.as_deref();
    let axis_names = grid.map_or(&[][..], |grid| plan::axis_names(db, &grid.name));
    let factors =
        options.all.iter().filter(|it| it.0 == op).take(1).flat_map(|(_, rule, option)| {
            (0..rule.factors.len()).map(Factor::new).map(move |factor| {
                let (splits, size) = (option.splits.of(factor), rule.size(factor));
                FactorOption {
                    size: size.try_into().ok(),
                    is_reduction: rule.factors[factor.index()].kind == FactorKind::Reduction,
                    devices: Axis::group_size(splits.iter().map(|split| split.axis)) as u64,
                    axes: describe::splits(splits, size, grid, axis_names),
                }
            })
        });
    Ok(OpOption { op: body.op_name(op).to_owned(), factors: factors.collect() })
}

impl Sound<'_> {
    /// That of its tensor with this number.
    fn layout(self, number: usize) -> ValueLayout {
        let Sound { db, part, body } = self;
        let annotations = annotations(db, part).as_ref().expect(SOUND);
        let (table, types) = shard_types(db, part).as_ref().expect(SOUND);
        let (&(value, ref layout), grid) = (&annotations.all[number], annotations.grid.as_deref());
        let (shape, axis_names) =
            (body.shape(value), grid.map_or(&[][..], |it| plan::axis_names(db, &it.name)));
        let sharding = grid.and_then(|grid| layout.finished().to_sharding(grid, shape));
        let split_axes =
            sharding.map(|it| it.split_axes.iter().map(|axes| axes.to_vec()).collect());
        ValueLayout {
            name: value_name(body, value),
            global_type: type_text(table, body.ty(value)),
            shard_type: type_text(table, types[number]),
            split_axes: split_axes
                .or_else(|| layout.is_whole().then(|| vec![Vec::new(); shape.len()])),
            is_partial: layout.partial.is_some(),
            description: describe::layout(layout, shape, grid, axis_names),
        }
    }
}
