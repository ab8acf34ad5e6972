//! From the ops of a partitioned module back to those of its source.
//!
//! Partitioning keeps the names of functions and values, and makes new ones by adding to them.

use rustc_hash::FxHashMap;
use shardwright_ir::{Body, Key, OpId, OpKind};

use crate::Module;

impl Module {
    /// The op of this module that `op` of its `partitioned` form was made for.
    pub fn namesake(&self, partitioned: &Module, op: OpId) -> Option<OpId> {
        self.namesakes(partitioned).remove(&op)
    }

    /// The same for each op in a function of `partitioned`.
    pub(crate) fn namesakes(&self, partitioned: &Module) -> FxHashMap<OpId, OpId> {
        let (ours, theirs) = (self.body(), partitioned.body());
        let (sources, mut namesakes) = (functions(ours).collect(), FxHashMap::default());
        for (name, copy) in functions(theirs) {
            let Some(function) = longest_stem(&sources, name) else { continue };
            let (mut named, mut nameless) =
                (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
            ours.walk(function, &mut |op| match ours.results(op).next() {
                Some(result) => _ = named.entry(self.value_name(result)).or_insert(op),
                None => nameless.entry(ours.op_name(op)).or_default().push(op),
            });
            // Ops without a result keep their order.
            nameless.values_mut().for_each(|ops| ops.reverse());
            theirs.walk(copy, &mut |op| {
                let source = match theirs.results(op).next() {
                    Some(result) => longest_stem(&named, partitioned.value_name(result)),
                    None => nameless.get_mut(theirs.op_name(op)).and_then(Vec::pop),
                };
                namesakes.insert(op, source.unwrap_or(function));
            });
        }
        namesakes
    }
}

fn functions(body: &Body) -> impl Iterator<Item = (&str, OpId)> {
    let functions = body.all_ops().filter(|&op| body.kind(op) == OpKind::FuncFunc);
    functions.filter_map(|op| Some((body.text_attr(op, Key::SYM_NAME)?, op)))
}

/// The op with the longest name that is `derived`, or is followed in it by a separator.
fn longest_stem(named: &FxHashMap<&str, OpId>, derived: &str) -> Option<OpId> {
    let separators = derived.rmatch_indices(|it: char| !it.is_alphanumeric()).map(|it| it.0);
    let stems = [derived.len()].into_iter().chain(separators).map(|end| &derived[..end]);
    let spellings = stems.flat_map(|stem| [Some(stem), stem.strip_prefix('_')]).flatten();
    spellings.filter(|stem| !stem.is_empty()).find_map(|stem| named.get(stem)).copied()
}
