//! Running one pass on a whole file.

use std::sync::Arc;

use crate::annotate::{Conventions, Traversal, annotate};
use rayon::prelude::*;
use shardwright_dialects::CustomRules;
use shardwright_ir::{Body, Builder, Problem, Severity};
use shardwright_queries::driver::{Given, Partition, partition_as_upstream};
use shardwright_syntax::Release;

use super::functions::{self, Function, Replacement, Scope, Written};
use super::pipeline::Action;

pub(super) struct Runner<'a> {
    pub(super) rules: &'a Arc<CustomRules>,
    /// The release of the input.
    pub(super) source: Release,
    /// The release of the output.
    pub(super) target: Release,
    /// At ops of the parsed file.
    pub(super) problems: &'a mut Vec<Problem>,
}

impl Runner<'_> {
    /// The new module, unless there are errors.
    pub(super) fn run(&mut self, body: &Body, action: Action) -> Option<Body> {
        let rules = self.rules;
        let conventions = Conventions {
            partial_results: self.source.max(self.target) < Release::Llvm22,
            bare_whole: self.target == Release::Llvm19,
        };
        match action {
            Action::Rewrite(pass) => Some(shardwright_simplify::run(body, pass)),
            Action::Propagate(traversal) => functions::replace(body, self.problems, &|scope| {
                propagate(scope, rules, traversal, conventions)
            }),
            Action::Partition => {
                functions::replace(body, self.problems, &|scope| partition(scope, rules))
            }
            Action::Reshard => {
                let lowered = functions::replace(body, self.problems, &reshard)?;
                Some(shardwright_simplify::run(&lowered, shardwright_simplify::Pass::DeadCode))
            }
        }
    }
}

fn propagate(
    scope: &Scope,
    rules: &CustomRules,
    traversal: Traversal,
    conventions: Conventions,
) -> Result<Replacement, Vec<Problem>> {
    let annotated = |function: &Function| match function.inside() {
        Some(inside) if inside.root().len() > 1 => Err(vec![
            function
                .error("`sharding-propagation` takes only functions of one block")
                .with_help("`shard-partition` takes this function without it"),
        ]),
        inside => {
            Ok(function.with(inside.map(|body| annotate(&body, rules, traversal, conventions))))
        }
    };
    let functions = all(scope.functions.par_iter().map(annotated).collect())?;
    Ok(Replacement { functions, ..Replacement::default() })
}

fn partition(scope: &Scope, rules: &Arc<CustomRules>) -> Result<Replacement, Vec<Problem>> {
    let mut grids = Builder::default();
    scope.grids.values().for_each(|grid| _ = grid.write(&mut grids));
    let given = |it: &Function| Given { header: it.0.clone(), statements: it.inside() };
    let given = scope.functions.par_iter().map(given).collect();
    let is_taken = |name: &str| scope.symbols.contains_key(name);
    let mut replacement = Replacement::default();
    replacement.functions.resize_with(scope.functions.len(), Vec::new);
    for Partition { function, header, code } in
        partition_as_upstream(grids.finish(), given, rules.clone(), is_taken)?
    {
        let inside = code.map(|code| {
            replacement.views.extend(code.views);
            replacement.warnings.extend(code.problems);
            code.body
        });
        replacement.functions[function].push(Written { header, inside });
    }
    if replacement.warnings.iter().any(|problem| problem.severity == Severity::Error) {
        return Err(replacement.warnings);
    }
    Ok(replacement)
}

fn reshard(scope: &Scope) -> Result<Replacement, Vec<Problem>> {
    let mut replacement = Replacement::default();
    for function in &scope.functions {
        let grid = |name: &str| scope.grids.get(name).cloned();
        let lowered = function.inside().map(|body| {
            let (lowered, views) = crate::pairs::reshard_pairs(&body, &grid)
                .map_err(|problem| vec![problem.at_origin(&body)])?;
            replacement.views.extend(views);
            Ok::<_, Vec<Problem>>(lowered)
        });
        replacement.functions.push(function.with(lowered.transpose()?));
    }
    Ok(replacement)
}

/// Every success, or else every error.
fn all<T>(results: Vec<Result<T, Vec<Problem>>>) -> Result<Vec<T>, Vec<Problem>> {
    let mut errors = Vec::new();
    let successes = results
        .into_iter()
        .filter_map(|result| result.map_err(|problems| errors.extend(problems)).ok())
        .collect();
    if errors.is_empty() { Ok(successes) } else { Err(errors) }
}
