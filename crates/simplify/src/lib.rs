//! Rewrites of collectives, folding and CSE. Internal to Shardwright: no stable interface.
//!
//! Every pass takes a verified body and reads it as the program of one device. Nothing is assumed
//! about what the other devices hold.

mod annotations;
mod collectives;
mod constants;
mod cse;
mod dead;
mod elementwise;
mod fold;
mod lower;
mod rewriter;
mod uniform;
mod walk;

use shardwright_ir::Body;
use shardwright_ir::shard::Grid;

use cse::Merged;
use dead::Removed;
use rewriter::Rules;

/// One rewrite can enable another that the sweep has already passed. Few need more than two sweeps.
const SWEEPS: usize = 8;

/// A pass over a whole module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pass {
    /// Every rewrite of collectives, with folding and the removal of dead code.
    Simplify,
    /// Merges all-reduces and folds `grid_shape`, exactly where mlir-opt does.
    UpstreamSimplify,
    /// Folds, and removes dead code, collectives over no axis and repeated annotations.
    Canonicalize,
    /// Folds constants. Other dead ops and `grid_shape` stay.
    Fold,
    /// Merges equal ops, and removes dead ones.
    Cse,
    /// Removes dead ops.
    DeadCode,
    /// Writes `all_slice` as `tensor.extract_slice`.
    LowerAllSlice,
    /// Writes `process_multi_index` in terms of `process_linear_index`.
    LowerProcessMultiIndex,
}

/// Runs `pass` on a module.
pub fn run(module: &Body, pass: Pass) -> Body {
    let (rules, removed) = match pass {
        Pass::Cse => return cse::merge(&dead::remove(module, Removed::All), Merged::All),
        Pass::DeadCode => return dead::remove(module, Removed::All),
        Pass::Simplify => (Rules::Simplify, Removed::AllButAnnotations),
        Pass::UpstreamSimplify => (Rules::Upstream, Removed::All),
        Pass::Canonicalize => (Rules::Canonicalize, Removed::All),
        Pass::Fold => (Rules::Fold, Removed::Constants),
        Pass::LowerAllSlice => (Rules::LowerAllSlice, Removed::All),
        Pass::LowerProcessMultiIndex => (Rules::LowerProcessMultiIndex, Removed::All),
    };
    sweep(module, &[], rules, |body| constants::hoist(&dead::remove(body, removed)))
}

/// [`Pass::Simplify`] on the inside of a function, whose entry arguments are imports.
///
/// Values keep their names, and new ones get names derived from them. Constants stay where they are.
pub fn function_body(body: &Body, grids: &[Grid]) -> Body {
    sweep(body, grids, Rules::Simplify, |body| dead::remove(body, Removed::AllButAnnotations))
}

fn sweep(body: &Body, grids: &[Grid], rules: Rules, tidy: impl Fn(&Body) -> Body) -> Body {
    let tidy = |body: &Body| match rules {
        Rules::Simplify => cse::merge(&tidy(body), Merged::Collectives),
        _ => tidy(body),
    };
    let mut body = tidy(body);
    for _ in 0..SWEEPS {
        let Some(rewritten) = rewriter::rewrite(&body, grids, rules) else { break };
        body = tidy(&rewritten);
    }
    body
}
