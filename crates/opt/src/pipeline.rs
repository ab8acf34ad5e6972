//! The passes of `opt`, their names, and the text of a pipeline.

use crate::annotate::Traversal;
use shardwright_simplify::Pass as Rewrite;

/// One pass of `opt`, with its options.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pass {
    name: &'static str,
    pub(super) action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Propagate(Traversal),
    Partition,
    Reshard,
    Rewrite(Rewrite),
}

/// What a pass is called and what it does.
#[derive(Debug)]
pub struct PassInfo {
    /// Its name.
    pub name: &'static str,
    /// The other names that releases of LLVM have for it.
    pub aliases: &'static [&'static str],
    /// One line about it.
    pub summary: &'static str,
    action: Action,
}

/// Why a pass or a pipeline cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PipelineError {
    /// No pass has this name.
    #[error("there is no pass `{0}`; the passes are: {names}", names = pass_names())]
    UnknownPass(String),
    /// A pass does not have this option, or the option does not take this value.
    #[error("`{pass}` does not take `{option}`; it takes {expected}")]
    Option {
        /// The pass.
        pass: &'static str,
        /// The option, as it was written.
        option: String,
        /// What the pass takes.
        expected: &'static str,
    },
    /// Passes are nested in an op that they cannot run on.
    #[error("passes run on `builtin.module` or `func.func`, not on `{0}`")]
    Anchor(String),
    /// The brackets or commas are wrong.
    #[error("expected a pipeline such as `builtin.module(func.func(sharding-propagation,cse))`")]
    Syntax,
}

const PASSES: &[PassInfo] = &[
    PassInfo {
        name: "sharding-propagation",
        aliases: &[],
        summary: "Annotate each op from the annotations beside it",
        action: Action::Propagate(Traversal::BackwardForward),
    },
    PassInfo {
        name: "shard-partition",
        aliases: &["mesh-spmdization"],
        summary: "Write the per-device program",
        action: Action::Partition,
    },
    PassInfo {
        name: "shard-simplify",
        aliases: &[],
        summary: "Merge, cancel and shrink collectives",
        action: Action::Rewrite(Rewrite::Simplify),
    },
    PassInfo {
        name: "canonicalize",
        aliases: &[],
        summary: "Fold, and remove dead code, empty collectives and repeated annotations",
        action: Action::Rewrite(Rewrite::Canonicalize),
    },
    PassInfo {
        name: "cse",
        aliases: &[],
        summary: "Merge equal ops, and remove dead ones",
        action: Action::Rewrite(Rewrite::Cse),
    },
    PassInfo {
        name: "fold-constants",
        aliases: &["test-single-fold", "test-constant-fold"],
        summary: "Fold scalar constants, and keep other dead ops",
        action: Action::Rewrite(Rewrite::Fold),
    },
    PassInfo {
        name: "shard-reshard",
        aliases: &["test-grid-resharding-partition", "test-mesh-resharding-spmdization"],
        summary: "Lower pairs of annotations to collectives, and nothing else",
        action: Action::Reshard,
    },
    PassInfo {
        name: "shard-simplify-upstream",
        aliases: &["test-grid-simplifications", "test-mesh-simplifications"],
        summary: "Merge all-reduces and fold grid shapes as mlir-opt does",
        action: Action::Rewrite(Rewrite::UpstreamSimplify),
    },
    PassInfo {
        name: "shard-lower-all-slice",
        aliases: &["test-grid-all-slice-op-lowering", "test-mesh-all-slice-op-lowering"],
        summary: "Write all_slice as tensor.extract_slice",
        action: Action::Rewrite(Rewrite::LowerAllSlice),
    },
    PassInfo {
        name: "shard-lower-process-multi-index",
        aliases: &[
            "test-grid-process-multi-index-op-lowering",
            "test-mesh-process-multi-index-op-lowering",
        ],
        summary: "Write process_multi_index in terms of process_linear_index",
        action: Action::Rewrite(Rewrite::LowerProcessMultiIndex),
    },
];

impl Pass {
    /// Every pass.
    pub fn all() -> &'static [PassInfo] {
        PASSES
    }

    /// The pass called `name`, with `options` such as `traversal=forward`, separated by spaces.
    pub fn new(name: &str, options: &str) -> Result<Pass, PipelineError> {
        let info = PASSES.iter().find(|info| info.name == name || info.aliases.contains(&name));
        let info = info.ok_or_else(|| PipelineError::UnknownPass(name.to_owned()))?;
        let pass = Pass { name: info.name, action: info.action };
        options.split_whitespace().try_fold(pass, Pass::with_option)
    }

    /// The passes of a pipeline such as `builtin.module(func.func(sharding-propagation,cse))`.
    ///
    /// Every pass runs on every function, wherever it is nested.
    pub fn pipeline(text: &str) -> Result<Vec<Pass>, PipelineError> {
        let (mut passes, mut depth, mut rest) = (Vec::new(), 0usize, text);
        loop {
            let (name, after) =
                rest.split_at(rest.find(['(', ')', '{', ',']).unwrap_or(rest.len()));
            let name = name.trim();
            if let Some(inside) = after.strip_prefix('(') {
                if !matches!(name, "builtin.module" | "func.func" | "any") {
                    return Err(PipelineError::Anchor(name.to_owned()));
                }
                (depth, rest) = (depth + 1, inside);
                continue;
            }
            let (options, after) = match after.strip_prefix('{') {
                Some(options) => options.split_once('}').ok_or(PipelineError::Syntax)?,
                None => ("", after),
            };
            if !name.is_empty() || !options.is_empty() {
                passes.push(Pass::new(name, options)?);
            }
            rest = after.trim_start();
            while let Some(outside) = rest.strip_prefix(')') {
                (depth, rest) =
                    (depth.checked_sub(1).ok_or(PipelineError::Syntax)?, outside.trim_start());
            }
            if rest.is_empty() && depth == 0 {
                return Ok(passes);
            }
            rest = rest.strip_prefix(',').ok_or(PipelineError::Syntax)?;
        }
    }

    /// Its name.
    pub fn name(self) -> &'static str {
        self.name
    }

    fn with_option(self, option: &str) -> Result<Pass, PipelineError> {
        let refusal = |expected| PipelineError::Option {
            pass: self.name,
            option: option.to_owned(),
            expected,
        };
        let Action::Propagate(_) = self.action else { return Err(refusal("no option")) };
        let traversal =
            match option.strip_prefix("traversal=").map(|value| value.trim_matches(['"', '\''])) {
                Some("forward") => Traversal::Forward,
                Some("backward") => Traversal::Backward,
                Some("forward-backward") => Traversal::ForwardBackward,
                Some("backward-forward") => Traversal::BackwardForward,
                _ => {
                    return Err(refusal(
                        "`traversal=` with forward, backward, forward-backward or backward-forward",
                    ));
                }
            };
        Ok(Pass { action: Action::Propagate(traversal), ..self })
    }
}

fn pass_names() -> String {
    PASSES.iter().map(|info| info.name).collect::<Vec<_>>().join(", ")
}
