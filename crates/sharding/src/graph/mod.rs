//! A function as propagation sees it: nodes with rules, and the wires between them.
//!
//! Each segment gives an [`Outline`], and linking them gives the [`Graph`]. Neither has an id of any
//! body, so an edit that changes no rule leaves them equal.

mod annotations;

mod function;
mod link;
mod live;
mod outline;
mod segment;
mod signature;
mod version;

use std::sync::Arc;

use la_arena::Idx;
use shardwright_ir::shard::Grid;
use shardwright_ir::{OwnedName, Pooled};

pub use function::{Graph, GraphProblem};
pub use link::Source;
pub use outline::{Outline, OutlineMap};
pub use segment::Slot;
pub use signature::Signature;
pub use version::{Difference, Version};

use crate::Constraint;

/// A node of an [`Outline`] or of a [`Graph`].
pub type NodeId = Idx<Node>;
/// A wire of an [`Outline`] or of a [`Graph`].
pub type WireId = Idx<Wire>;

/// An op, or one value that crosses the boundary of a function or of a region.
///
/// Its ports are its first `operand_ports` uses, and then its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Node {
    /// What it is.
    pub kind: NodeKind,
    /// How many of its uses are ports. The others only keep a value alive.
    pub operand_ports: u32,
    /// Whether it stays although nothing uses its results.
    pub has_effect: bool,
    /// About how often it runs in one call of the function.
    pub repeats: u32,
    /// Where its uses lie in the pool of its outline or graph.
    pub uses: Pooled,
    /// The numbers of the wires that it defines.
    pub results: Pooled,
}

impl Node {
    /// What fills the room that a segment has to grow. It is dead.
    const SPARE: Node = Node {
        kind: NodeKind::Plain,
        operand_ports: 0,
        has_effect: false,
        repeats: 1,
        uses: Pooled::EMPTY,
        results: Pooled::EMPTY,
    };

    /// The wires that it defines.
    #[inline]
    pub fn results(&self) -> impl ExactSizeIterator<Item = WireId> + Clone + use<> {
        self.results.range().map(shardwright_ir::id_at)
    }
}

/// What a node is. The numbers index the lists of its outline or graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeKind {
    /// An op that touches no ranked tensor, or a scalar that a loop or a branch carries.
    Plain,
    /// A loop or a branch whose contents are nodes of their own.
    Frame,
    /// An op with this rule.
    Op(u32),
    /// Where tensors meet that must have one layout: a loop's init and yield, or the yields of
    /// branches. Its rule is an identity.
    Carry(u32),
    /// The annotation with this number.
    Annotation(u32),
    /// A call at this site.
    Call(u32),
    /// The function's argument with this number.
    Argument(u32),
    /// The function's result with this number.
    Result(u32),
}

/// A value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wire {
    /// Its entry in the list of sizes, if it is a ranked tensor.
    pub size: Option<u32>,
    /// About how often it is computed in one call of the function.
    pub repeats: u32,
}

impl Wire {
    /// What fills the room that a segment has to grow. Nothing uses it.
    const SPARE: Wire = Wire { size: None, repeats: 1 };
}

/// A constraint on a value inside a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Annotation {
    /// What it asks of its result.
    pub constraint: Constraint,
    /// The grid that it names.
    pub grid: Arc<Grid>,
    /// Whom it binds.
    pub reach: Reach,
    /// The annotations of a function that have the same group get one layout.
    pub group: Option<i64>,
    /// The name of its operand. Where nothing has to move, users in other segments read that.
    pub operand_name: OwnedName,
}

/// Whom an annotation binds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// It says how its operand is produced.
    Producer,
    /// It says how the users of its result take that.
    Users,
    /// Its result has the layout, and the ops around it are free. If nothing uses a result, it only draws
    /// its operand towards the layout, and nothing is sent for it.
    Value,
    /// The same for an entry of a plan. It has no op, so its operand and its result are wires of one value.
    Plan,
}

/// A call, or another reference to a function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallSite {
    /// The function's symbol.
    pub callee: Arc<str>,
    /// The call's node, or that of the op that it is nested in.
    pub node: NodeId,
}
