//! The loops of a structured op.

use shardwright_ir::Shape;
use shardwright_ir::structured::Loops;

pub(super) struct Nest<'a> {
    pub(super) loops: Loops<'a>,
    pub(super) sizes: Shape,
    pub(super) first_init: usize,
}
