//! What a pad has put around a tensor.

use shardwright_ir::views::Pad;
use shardwright_ir::{Body, Key, OpId, OpKind, Shape};

use super::Facts;

/// Runs of one constant at the ends of a dimension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Margins {
    pub(crate) dim: usize,
    /// The lengths of the first run and of the last.
    pub(crate) lens: [i64; 2],
    /// The bit pattern of the constant.
    pub(crate) filler: u64,
}

/// Those of the one result of `op`, if it pads one dimension.
#[inline]
pub(super) fn derive(facts: &Facts, body: &Body, op: OpId) -> Option<Margins> {
    let ([low, high], filler): ([Shape; 2], _) = match body.kind(op) {
        OpKind::TensorPad => {
            let Pad { low, high, .. } = Pad::of(body, op)?;
            let lens = [low, high].map(|side| side.iter().map(|len| len.or_marker()).collect());
            (lens, *body.yielded(body.region_entry(op, 0)?).first()?)
        }
        OpKind::StablehloPad => {
            let keys = [Key::EDGE_PADDING_LOW, Key::EDGE_PADDING_HIGH];
            (keys.map(|key| body.array_attr(op, key).into()), body.operands(op)[1])
        }
        _ => return None,
    };
    let mut padded = (0..low.len()).filter(|&dim| [low[dim], high[dim]] != [0, 0]);
    let dim = padded.next().filter(|_| padded.next().is_none())?;
    Some(Margins { dim, lens: [low[dim], high[dim]], filler: facts.splat(body, filler)? })
}
