//! What files of tensors call the arguments of a function.

use rustc_hash::FxHashMap;
use shardwright_interpreter::Program;
use shardwright_ir::views::Function;
use shardwright_ir::{Attr, ValueId};

use super::Module;

impl Module {
    /// Each argument goes by its planned name, by that in its location, by its aliases, by that of its value, and by
    /// `argN`. So that no two read one tensor, a name that several bear is left to the value that has it.
    pub fn argument_names(&self, program: &Program<'_>) -> Vec<Vec<String>> {
        let arguments = program.arguments();
        let planned = self.plan_of(program).map_or(&[][..], |plan| &plan.argument_names);
        let all_names = |(index, &argument): (usize, &ValueId)| {
            let mut names = Vec::from_iter(planned.get(index).cloned().flatten());
            let written = [self.value_name(argument).to_owned(), format!("arg{index}")];
            for name in self
                .location_name(argument)
                .into_iter()
                .chain(self.aliases(program, index))
                .chain(written)
            {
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
            names.retain(|name| bearers[name] == 1 || name == self.value_name(argument));
        }
        lists
    }

    /// The other names under which a checkpoint may hold an argument, such as those of tied weights.
    fn aliases(&self, program: &Program<'_>, argument: usize) -> impl Iterator<Item = String> {
        let table = self.body().table();
        let attrs =
            Function::of(self.body(), program.entry_op()).map(|it| it.argument_attrs(argument));
        let items = match attrs
            .and_then(|it| table.named_entry(it, "shardwright.aliases"))
            .map(|it| &table[it.1])
        {
            Some(Attr::List(items)) => &items[..],
            _ => &[],
        };
        items.iter().filter_map(|&item| match &table[item] {
            Attr::String(name) => Some(name.to_string()),
            _ => None,
        })
    }
}
