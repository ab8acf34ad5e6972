//! Circles among the modules of one crate.
//!
//! Modules with the same parent must have an order in which each uses only earlier ones, with all that
//! is inside them. What the parent itself defines is common to all.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use petgraph::graph::DiGraph;

use super::paths::{Path, paths};

/// The text of each module.
pub(super) type Sources = BTreeMap<Path, String>;

/// Imports that go round in a circle are followed no further than this.
const MOST_IMPORTS: usize = 16;

struct Modules<'a>(BTreeMap<&'a Path, Vec<(Path, Option<String>)>>);

impl Modules<'_> {
    /// The module that defines what `path` means in `module`, unless it is of another crate.
    fn resolve(&self, module: &Path, path: &[String], imports: usize) -> Option<Path> {
        let Some((first, rest)) = path.split_first() else { return Some(module.clone()) };
        let child = [module, &path[..1]].concat();
        let import = self.0.get(module)?.iter().find(|it| it.1.as_ref() == Some(first));
        match (&**first, import) {
            ("crate", _) => self.resolve(&Path::new(), rest, imports),
            ("self", _) => self.resolve(module, rest, imports),
            ("super", _) => self.resolve(&module.split_last()?.1.to_vec(), rest, imports),
            _ if self.0.contains_key(&child) => self.resolve(&child, rest, imports),
            (_, Some((origin, _))) if imports < MOST_IMPORTS => {
                self.resolve(module, &[origin, rest].concat(), imports + 1)
            }
            _ => Some(module.clone()),
        }
    }
}

/// A message for each group of modules that use one another.
pub(super) fn circles(sources: &Sources) -> Vec<String> {
    let modules = Modules(sources.iter().map(|(module, text)| (module, paths(text))).collect());
    let (mut nodes, mut reasons) = (IndexSet::<Path>::new(), BTreeMap::new());
    for (&user, named) in &modules.0 {
        for (path, _) in named {
            let Some(used) = modules.resolve(user, path, 0) else { continue };
            let Some(level) = user.iter().zip(&used).position(|(a, b)| a != b) else { continue };
            let [from, to] = [user, &used].map(|it| nodes.insert_full(it[..=level].to_vec()).0);
            let reason = || format!("{} uses {}", user.join("::"), path.join("::"));
            reasons.entry((from, to)).or_insert_with(reason);
        }
    }
    let graph = DiGraph::<(), (), usize>::from_edges(reasons.keys().copied());
    let groups = petgraph::algo::kosaraju_scc(&graph).into_iter().filter(|group| group.len() > 1);
    let message = |group: Vec<_>| {
        let inside = reasons.iter().filter(|((from, to), _)| {
            group.contains(&(*from).into()) && group.contains(&(*to).into())
        });
        format!("a circle: {}", Vec::from_iter(inside.map(|it| &**it.1)).join(", "))
    };
    groups.map(message).collect()
}

#[cfg(test)]
mod tests {
    fn circles(files: &[(&str, &str)]) -> Vec<String> {
        let file = |&(path, text): &(&str, &str)| {
            (path.split_whitespace().map(String::from).collect(), text.to_owned())
        };
        super::circles(&files.iter().map(file).collect())
    }

    #[test]
    fn a_circle_is_found_through_reexports_and_at_any_depth() {
        let mut files = vec![
            ("", "pub use outer::b::{B as Other, C};"),
            ("outer", "struct Common;"),
            ("outer a", "use crate::{Other, outer::Common};"),
            ("outer b", "// super::a::A\nconst TEXT: &str = \"super::a::A\"; use super::Common;"),
        ];
        assert_eq!(circles(&files), [""; 0]);
        files.push(("outer b deep", "fn f() { crate::outer::a::g() }"));
        let message =
            "a circle: outer::a uses crate::Other, outer::b::deep uses crate::outer::a::g";
        assert_eq!(circles(&files), [message]);
    }
}
