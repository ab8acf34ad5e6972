//! LLVM's releases, and the names that differ between them.

use std::fmt;
use std::ops::{BitAnd, BitAndAssign};
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use shardwright_ir::{Family, Key, OpKind};

/// A release of LLVM.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Release {
    /// `mesh`, with shardings written inside `mesh.shard`.
    Llvm19,
    /// `mesh`, with shardings as values.
    Llvm20,
    /// As 20, with another `shard_shape`.
    Llvm21,
    /// `shard`, without `partial`.
    #[default]
    Llvm22,
    /// What follows 22.
    Trunk,
}

impl Release {
    /// Every release, the oldest first.
    pub const ALL: [Release; 5] =
        [Release::Llvm19, Release::Llvm20, Release::Llvm21, Release::Llvm22, Release::Trunk];

    /// The name of the sharding dialect.
    pub fn dialect(self) -> &'static str {
        if self < Release::Llvm22 { "mesh" } else { "shard" }
    }

    /// What this release calls `kind`.
    pub fn op_name(self, kind: OpKind) -> &'static str {
        if self >= Release::Llvm22 { kind.name() } else { &OP_NAMES[self as usize][kind as usize] }
    }

    /// What this release calls an attribute of the sharding dialect that has been renamed.
    pub(crate) fn key_name(self, key: Key) -> Option<&'static str> {
        KEY_NAMES.iter().find(|row| row.0 == key && row.2.contains(self)).map(|row| row.1)
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["LLVM 19", "LLVM 20", "LLVM 21", "LLVM 22", "LLVM after 22"][*self as usize])
    }
}

/// The releases whose spelling a text fits. The default is all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Releases(u8);

impl Releases {
    pub(crate) const ALL: Releases = Releases::since(Release::Llvm19);
    pub(crate) const MESH: Releases = Releases::until(Release::Llvm21);
    pub(crate) const SHARD: Releases = Releases::since(Release::Llvm22);

    pub(crate) const fn only(release: Release) -> Releases {
        Releases(1 << release as u8)
    }

    pub(crate) const fn since(release: Release) -> Releases {
        Releases(Releases::until(Release::Trunk).0 & (u8::MAX << release as u8))
    }

    pub(crate) const fn until(release: Release) -> Releases {
        Releases((2 << release as u8) - 1)
    }

    /// The releases that have the op `kind` of the sharding dialect. All have any other op.
    pub(crate) fn having(kind: OpKind) -> Releases {
        use OpKind::*;
        match kind {
            ShardGetSharding => Releases::since(Release::Llvm21),
            ShardSharding | ShardShardShape | ShardUpdateHalo | ShardNeighborsLinearIndices => {
                Releases::since(Release::Llvm20)
            }
            _ => Releases::ALL,
        }
    }

    /// Whether the text fits `release`.
    pub fn contains(self, release: Release) -> bool {
        self.0 & Releases::only(release).0 != 0
    }

    /// The release to print for: 22 if it fits or none does, else the newest that fits.
    pub fn preferred(self) -> Release {
        let newest = Release::ALL.into_iter().rfind(|&release| self.contains(release));
        newest.filter(|_| !self.contains(Release::Llvm22)).unwrap_or(Release::Llvm22)
    }
}

impl Default for Releases {
    fn default() -> Releases {
        Releases::ALL
    }
}

impl BitAnd for Releases {
    type Output = Releases;

    fn bitand(self, other: Releases) -> Releases {
        Releases(self.0 & other.0)
    }
}

impl BitAndAssign for Releases {
    fn bitand_assign(&mut self, other: Releases) {
        self.0 &= other.0;
    }
}

/// Each spelling of each renamed attribute of the sharding dialect.
pub(crate) const KEY_NAMES: [(Key, &str, Releases); 6] = [
    (Key::GRID, "grid", Releases::SHARD),
    (Key::GRID, "mesh", Releases::MESH),
    (Key::GRID_AXES, "grid_axes", Releases::SHARD),
    (Key::GRID_AXES, "mesh_axes", Releases::MESH),
    (Key::SCATTER_AXIS, "scatter_axis", Releases::until(Release::Llvm22)),
    (Key::SCATTER_AXIS, "scatter_dim", Releases::only(Release::Trunk)),
];

/// Whether `kind` belongs to the sharding dialect.
pub(crate) fn is_shard_op(kind: OpKind) -> bool {
    kind == OpKind::ShardGrid
        || matches!(kind.family(), Family::Annotation | Family::GridQuery | Family::Collective)
}

/// The op that some release calls `name`, and the releases that do.
pub(crate) fn op_named(name: &str) -> Option<(OpKind, Releases)> {
    static OPS: LazyLock<FxHashMap<&str, (OpKind, Releases)>> = LazyLock::new(|| {
        let mut ops = FxHashMap::default();
        ops.reserve(2 * OpKind::ALL.len());
        for &kind in OpKind::ALL {
            if is_shard_op(kind) {
                let having = Releases::having(kind);
                ops.insert(kind.name(), (kind, Releases::SHARD));
                ops.insert(Release::Llvm21.op_name(kind), (kind, Releases::MESH & having));
            } else {
                ops.insert(kind.name(), (kind, Releases::ALL));
            }
        }
        for (kind, name) in NAMES_UNTIL_20 {
            ops.insert(name, (kind, Releases::until(Release::Llvm20)));
        }
        ops
    });
    OPS.get(name).copied()
}

const NAMES_UNTIL_20: [(OpKind, &str); 3] = [
    (OpKind::TosaIntdiv, "tosa.int_div"),
    (OpKind::LinalgPack, "tensor.pack"),
    (OpKind::LinalgUnpack, "tensor.unpack"),
];

/// The name of each op in LLVM 19, 20 and 21.
static OP_NAMES: LazyLock<[Vec<std::borrow::Cow<'static, str>>; 3]> = LazyLock::new(|| {
    [Release::Llvm19, Release::Llvm20, Release::Llvm21].map(|release| {
        let name = |kind: OpKind| match NAMES_UNTIL_20.iter().find(|row| row.0 == kind) {
            Some(row) if release <= Release::Llvm20 => row.1.into(),
            _ if is_shard_op(kind) => {
                kind.name().replace("shard.", "mesh.").replace("grid", "mesh").into()
            }
            _ => kind.name().into(),
        };
        [OpKind::Unknown].iter().chain(OpKind::ALL).copied().map(name).collect()
    })
});
