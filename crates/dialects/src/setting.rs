//! What an op's rule depends on besides its body.

use std::sync::Arc;

use shardwright_ir::ValueId;
use shardwright_ir::shard::Grid;
use shardwright_sharding::Annotation;

use crate::custom::CustomRules;

/// The module around a body.
#[derive(Clone)]
pub struct Setting<'a> {
    /// The rules that an embedder has registered.
    pub custom: &'a CustomRules,
    /// Finds a grid or a mesh by its symbol.
    pub find_grid: &'a dyn Fn(&str) -> Option<Arc<Grid>>,
    /// The language whose ops are split. Those of the other run whole.
    pub language: Language,
    /// Whether partial sums may be rounded to a narrower type before they are added.
    pub narrow_sums: bool,
    /// The annotations that a plan adds to the results of ops, sorted by value.
    pub added: &'a [(ValueId, Annotation)],
}

/// The language of a module, and so of its per-device program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Language {
    /// Linalg, TOSA and the dialects around them, with the shard dialect.
    Shard,
    /// StableHLO, with the [one grid](crate::sdy::common_mesh) that the module's meshes are views of.
    StableHlo(Option<Arc<Grid>>),
}

impl<'a> Setting<'a> {
    /// That of a module in the shard dialect.
    pub fn shard(
        custom: &'a CustomRules,
        find_grid: &'a dyn Fn(&str) -> Option<Arc<Grid>>,
    ) -> Self {
        Setting { custom, find_grid, language: Language::Shard, narrow_sums: false, added: &[] }
    }

    pub(crate) fn mesh(&self) -> Option<Arc<Grid>> {
        if let Language::StableHlo(mesh) = &self.language { mesh.clone() } else { None }
    }
}
