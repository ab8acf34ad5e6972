//! The notation in which the declarations of named ops give indexing maps.

use std::borrow::Cow;
use std::sync::OnceLock;

use smallvec::SmallVec;

use super::Loops;
use crate::op::nest::Indexing;
use crate::{AffineExpr, AffineMap, AffineOperator, IteratorKind, OpKind};

/// The loops of a row such as `nwfkc: n(w+k)c, kcf -> nwf`.
///
/// The letters before the colon are the loops, in LLVM's order. Then come the inputs and the init,
/// with a letter per dimension, or `_` for a scalar. `(w+k)` is a window: `w * stride + k * dilation`,
/// where the n-th window takes the n-th entries of the op's attributes. `[w+k]` is a window of an op
/// without those attributes. A loop that the init lacks is a reduction.
#[derive(Debug)]
pub(super) struct Einsum {
    iterators: SmallVec<[IteratorKind; 8]>,
    /// With strides and dilations of 1.
    maps: Vec<AffineMap>,
    /// The windows of the first input that take a stride and a dilation.
    windows: Vec<Window>,
}

#[derive(Debug)]
struct Window {
    dim: usize,
    position: u32,
    tap: u32,
}

impl Einsum {
    /// The loops of `kind`, if they are fixed.
    pub(super) fn of(kind: OpKind) -> Option<&'static Einsum> {
        const KINDS: usize = OpKind::ALL.len() + 1;
        static PARSED: [OnceLock<Box<Einsum>>; KINDS] = [const { OnceLock::new() }; KINDS];
        let Indexing::Einsum(notation) = kind.declaration().nest?.indexing else { return None };
        Some(PARSED[kind as usize].get_or_init(|| Box::new(Einsum::parse(notation))))
    }

    /// How many strides, and how many dilations, the op has.
    pub(super) fn window_count(&self) -> usize {
        self.windows.len()
    }

    /// The loops with strides and dilations of 1.
    pub(super) fn loops(&self) -> Loops<'_> {
        Loops {
            iterators: SmallVec::from_slice(&self.iterators),
            maps: self.maps.iter().map(Cow::Borrowed).collect(),
        }
    }

    /// The loops with a stride and a dilation for each window.
    pub(super) fn strided_loops(&self, strides: &[i64], dilations: &[i64]) -> Loops<'_> {
        let mut loops = self.loops();
        for ((window, &stride), &dilation) in self.windows.iter().zip(strides).zip(dilations) {
            if (stride, dilation) != (1, 1) {
                loops.maps[0].to_mut().results[window.dim] = window.index(stride, dilation);
            }
        }
        loops
    }

    fn parse(notation: &str) -> Einsum {
        let mut words = notation.split([':', ',', ' ']).filter(|word| !matches!(*word, "" | "->"));
        let letters = words.next().expect("a row starts with its loops");
        let mut windows = Vec::new();
        let maps =
            words.map(|operand| parse_map(letters, operand, &mut windows)).collect::<Vec<_>>();
        let init = maps.last().expect("a row ends with its init");
        Einsum { iterators: iterators_for(init), maps, windows }
    }
}

/// The kinds of loops of an op that accumulates along every loop that `init` lacks.
pub(super) fn iterators_for(init: &AffineMap) -> SmallVec<[IteratorKind; 8]> {
    let kind = |position| match init.results.contains(&AffineExpr::Dim(position)) {
        true => IteratorKind::Parallel,
        false => IteratorKind::Reduction,
    };
    (0..init.dims).map(kind).collect()
}

impl Window {
    fn index(&self, stride: i64, dilation: i64) -> AffineExpr {
        let scaled = |variable, scale| match scale {
            1 => AffineExpr::Dim(variable),
            _ => AffineExpr::binary(
                AffineOperator::Mul,
                AffineExpr::Dim(variable),
                AffineExpr::Constant(scale),
            ),
        };
        let (start, tap) = (scaled(self.position, stride), scaled(self.tap, dilation));
        AffineExpr::binary(AffineOperator::Add, start, tap)
    }
}

fn parse_map(letters: &str, operand: &str, windows: &mut Vec<Window>) -> AffineMap {
    let variable =
        |letter: u8| letters.find(char::from(letter)).expect("a letter is a loop") as u32;
    let mut results = Vec::new();
    let mut rest = operand.as_bytes();
    loop {
        rest = match *rest {
            [] | [b'_'] => break,
            [open @ (b'(' | b'['), position, b'+', tap, _, ref rest @ ..] => {
                let window =
                    Window { dim: results.len(), position: variable(position), tap: variable(tap) };
                results.push(window.index(1, 1));
                windows.extend((open == b'(').then_some(window));
                rest
            }
            [letter, ref rest @ ..] => {
                results.push(AffineExpr::Dim(variable(letter)));
                rest
            }
        };
    }
    AffineMap { dims: letters.len() as u32, symbols: 0, results: results.into() }
}
