//! What a plan says of the values inside a function.

use std::ops::Range;

use rustc_hash::FxHashSet;
use shardwright_ir::shard::Grid;
use shardwright_sharding::Layout;

use super::inlined::{Inlined, Kind, TensorId};
use super::select::Selector;
use super::{MOST_ERRORS, Note, Plan, Ports, count, error, subject};

/// The layout that a plan gives to a value inside a function.
pub struct InnerPin {
    /// The value.
    pub tensor: TensorId,
    /// Its layout.
    pub layout: Layout,
    /// The selector that matched.
    pub span: Range<usize>,
}

#[doc(hidden)]
impl Plan {
    /// Whether any entry is for values inside the function.
    pub fn fixes_inner_values(&self) -> bool {
        self.document.values.has_names() || !self.document.products.is_empty()
    }

    /// The values of `function` that it fixes, in the order of its entries. `names` gives those of a value.
    pub fn inner_pins(
        &self,
        grid: &Grid,
        (function, arguments): (&Inlined, &Ports),
        names: &dyn Fn(TensorId) -> Vec<Box<str>>,
        notes: &mut Vec<Note>,
    ) -> Result<Vec<InnerPin>, Note> {
        let mut selected = self.selected_products(function, arguments, notes)?;
        if self.document.values.has_names() {
            let is_computed = |&it: &TensorId| {
                matches!(function.ops[function.tensors[it].producer.0].kind, Kind::Op(_))
            };
            let tensors = Vec::from_iter(function.tensors.ids().filter(is_computed));
            let owned = Vec::from_iter(tensors.iter().map(|&tensor| names(tensor)));
            let names =
                Vec::from_iter(owned.iter().map(|all| all.iter().map(|it| &**it).collect()));
            let winners = self.document.values.select("value", &names, notes);
            for ((winner, tensor), names) in winners.into_iter().zip(tensors).zip(names) {
                selected.extend(winner.map(|it| (it, tensor, format!("the value `{}`", names[0]))));
            }
        }
        selected.sort_by_key(|it| it.0.entry);
        let (mut pins, mut taken, mut failed) = (Vec::new(), FxHashSet::default(), Vec::new());
        for (selector, id, subject) in selected {
            let (tensor, entry) = (&function.tensors[id], selector.entry);
            if !taken.insert((tensor.callee, tensor.wire)) {
                continue;
            }
            if let Some(layout) = self.layout(entry, grid, Some(&tensor.size.shape)) {
                pins.push(InnerPin { tensor: id, layout, span: selector.span.clone() });
            } else if failed.len() < MOST_ERRORS && !failed.contains(&entry) {
                failed.push(entry);
                let rank = tensor.size.shape.len();
                let found = format!("{subject} has {}", count(rank, "dimension"));
                notes.push(self.wrong_rank(entry, &found, Some(rank)));
            }
        }
        Ok(pins)
    }

    /// The result of each product that a selector matches, with what messages call it.
    fn selected_products(
        &self,
        function: &Inlined,
        arguments: &Ports,
        notes: &mut Vec<Note>,
    ) -> Result<Vec<(&Selector, TensorId, String)>, Note> {
        let (products, mut selected) = (function.products(arguments.types.len()), Vec::new());
        for (&nth, selectors) in &self.document.products {
            let names = self.names(arguments, selectors)?;
            let winners = selectors.select("argument", &names, notes);
            let (mut unread, mut read) = (Vec::new(), FxHashSet::default());
            for (index, winner) in winners.into_iter().enumerate() {
                let Some(selector) = winner else { continue };
                let argument = subject(arguments.side, index, names[index].first().copied());
                match products[index].get(nth).and_then(|it| function.results(it.0).next()) {
                    Some((_, result)) => {
                        read.insert(selector.span.start);
                        selected.push((selector, result, format!("the product of {argument}")));
                    }
                    None => unread.push((selector, argument, products[index].len())),
                }
            }
            unread.retain(|it| read.insert(it.0.span.start));
            notes.extend(unread.into_iter().take(MOST_ERRORS).map(
                |(selector, argument, readers)| {
                    let message = format!("{argument} is read by {}", count(readers, "product"));
                    error(&selector.span, message).with_help(match readers {
                        0 => "select the value by the name of its location, with `values`",
                        _ => "`nth` counts them from 0",
                    })
                },
            ));
        }
        Ok(selected)
    }
}
