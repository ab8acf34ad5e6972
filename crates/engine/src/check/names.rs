//! What files of tensors call the arguments of a function.

use rustc_hash::FxHashMap;
use shardwright_ir::ValueId;

use super::Module;
use crate::inspect::find_function;
use crate::plan::{self, Side};
use crate::{Error, Snapshot};

/// The name that the plan of `model` has for each of the `count` arguments of `entry`.
pub(crate) fn planned(
    model: &Snapshot,
    entry: &str,
    count: usize,
) -> Result<Vec<Option<String>>, Error> {
    model.ask(|revision| {
        let Ok(function) = find_function(revision, entry) else { return Ok(Vec::new()) };
        let name = |index| plan::name(&revision.db, function, Side::Argument, index);
        Ok((0..count).map(|index| name(index).map(str::to_owned)).collect())
    })
}

/// Each argument goes by its planned name, by that in its location, by that of its value, and by
/// `argN`. So that no two read one tensor, a name that several bear is left to the value that has it.
pub(crate) fn of_arguments(
    module: &Module,
    arguments: &[ValueId],
    planned: Vec<Option<String>>,
) -> Vec<Vec<String>> {
    let mut planned = planned.into_iter();
    let all_names = |(index, &argument): (usize, &ValueId)| {
        let mut names = Vec::from_iter(planned.next().flatten());
        let written = [module.value_name(argument).to_owned(), format!("arg{index}")];
        for name in module.location_name(argument).into_iter().chain(written) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    };
    let mut lists: Vec<Vec<String>> = arguments.iter().enumerate().map(all_names).collect();
    let mut bearers = FxHashMap::<String, usize>::default();
    lists.iter().flatten().for_each(|name| *bearers.entry(name.clone()).or_default() += 1);
    for (names, &argument) in lists.iter_mut().zip(arguments) {
        names.retain(|name| bearers[name] == 1 || name == module.value_name(argument));
    }
    lists
}
