//! Looking at sixteen bytes at once.
//!
//! Names, types and the text between them are too short to pay for a call of `memchr` or `memcmp`, and
//! a loop over their bytes ends in a mispredicted branch.

use std::ops::{BitAnd, BitOr, Deref, Range};

use wide::i8x16;

/// Bytes of a text.
#[derive(Clone, Copy)]
pub(crate) struct Chunk(i8x16);

/// Some of the bytes of a [`Chunk`].
#[derive(Clone, Copy)]
pub(crate) struct Marks(i8x16);

/// A text that goes on with zeros, so that whole chunks can be taken from any place in it.
pub(crate) struct Padded<'a> {
    bytes: &'a [u8],
    /// The last bytes, which end at [`WIDEST`], and then the zeros.
    tail: [u8; 3 * WIDEST],
}

/// The most bytes that are taken at once.
const WIDEST: usize = 5 * Chunk::LEN;

/// Adds sixteen bytes to `hash`. Unlike in `FxHasher`, the last bytes reach all bits of the result.
#[inline(always)]
pub(crate) fn mix(hash: u64, bytes: u128) -> u64 {
    const SEEDS: [u64; 2] = [0x243F_6A88_85A3_08D3, 0x9E37_79B9_7F4A_7C15];
    let (low, high) = (bytes as u64 ^ hash ^ SEEDS[0], (bytes >> 64) as u64 ^ SEEDS[1]);
    let product = u128::from(low) * u128::from(high);
    product as u64 ^ (product >> 64) as u64
}

impl<'a> Padded<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        let (mut tail, last) = ([0; 3 * WIDEST], &bytes[bytes.len().saturating_sub(WIDEST)..]);
        tail[WIDEST - last.len()..WIDEST].copy_from_slice(last);
        Padded { bytes, tail }
    }

    /// The `N` bytes from `at` on. Neither `N` nor the distance past the end may exceed [`WIDEST`].
    #[inline(always)]
    pub(crate) fn window<const N: usize>(&self, at: usize) -> &[u8; N] {
        match self.bytes.get(at..at + N).and_then(<[u8]>::first_chunk) {
            Some(window) => window,
            None => {
                std::hint::cold_path();
                let rest = &self.tail[at + WIDEST - self.bytes.len()..];
                rest.first_chunk().expect("the window is near the text")
            }
        }
    }

    #[inline(always)]
    pub(crate) fn chunk(&self, at: usize) -> Chunk {
        Chunk::new(self.window(at))
    }

    /// Whether the text at `earlier` comes again at `at`.
    #[inline(always)]
    pub(crate) fn recurs(&self, earlier: Range<usize>, at: usize) -> bool {
        let len = earlier.end - earlier.start;
        if len > Chunk::LEN {
            return self.bytes.get(at..at + len).is_some_and(|text| *text == self.bytes[earlier]);
        }
        let equal = self.chunk(earlier.start).agrees(self.chunk(at));
        equal.run() >= len && at + len <= self.bytes.len()
    }

    /// Where the run of `wanted` bytes that starts at `at` ends. Zero must not be wanted.
    #[inline(always)]
    pub(crate) fn run_end(&self, mut at: usize, wanted: impl Fn(Chunk) -> Marks) -> usize {
        loop {
            let len = wanted(self.chunk(at)).run();
            at += len;
            if len < Chunk::LEN {
                return at;
            }
            std::hint::cold_path();
        }
    }
}

impl<'a> Deref for Padded<'a> {
    type Target = &'a [u8];

    #[inline(always)]
    fn deref(&self) -> &&'a [u8] {
        &self.bytes
    }
}

/// The first `len` of `bytes` as a number. Any `len` up to 32 is allowed.
#[inline(always)]
pub(crate) fn prefix(bytes: &[u8; Chunk::LEN], len: usize) -> u128 {
    static MASKS: [u128; 2 * Chunk::LEN + 1] = {
        let (mut masks, mut len) = ([u128::MAX; _], 0);
        while len < Chunk::LEN {
            masks[len] = (1 << (8 * len)) - 1;
            len += 1;
        }
        masks
    };
    u128::from_le_bytes(*bytes) & MASKS[len]
}

impl Chunk {
    pub(crate) const LEN: usize = 16;

    #[inline(always)]
    pub(crate) fn new(bytes: &[u8; Chunk::LEN]) -> Chunk {
        Chunk(wide::bytemuck::cast(*bytes))
    }

    #[inline(always)]
    pub(crate) fn is(self, byte: u8) -> Marks {
        Marks(self.0.simd_eq(i8x16::splat(byte.cast_signed())))
    }

    /// The bytes that are the same in `other`.
    #[inline(always)]
    pub(crate) fn agrees(self, other: Chunk) -> Marks {
        Marks(self.0.simd_eq(other.0))
    }

    /// The bytes that have all the bits in which `one` and `other` agree.
    #[inline(always)]
    pub(crate) fn is_like(self, one: u8, other: u8) -> Marks {
        self.with_bits(one ^ other).is(one | other)
    }

    /// The ASCII bytes after `byte`.
    #[inline(always)]
    pub(crate) fn is_after(self, byte: u8) -> Marks {
        Marks(self.0.simd_gt(i8x16::splat(byte.cast_signed())))
    }

    #[inline(always)]
    pub(crate) fn is_digit(self) -> Marks {
        self.is_between(b'0', b'9')
    }

    /// The bytes that can be part of a bare identifier.
    #[inline(always)]
    pub(crate) fn is_word(self) -> Marks {
        let is_letter = self.with_bits(b'a' ^ b'A').is_between(b'a', b'z');
        is_letter | self.is_digit() | self.is(b'_') | self.is(b'$') | self.is(b'.')
    }

    #[inline(always)]
    pub(crate) fn is_between(self, first: u8, last: u8) -> Marks {
        // With `last` moved to the greatest signed byte, one comparison checks both ends.
        let shift = i8::MAX as u8 - last;
        Chunk(self.0 + i8x16::splat(shift.cast_signed())).is_after(first + shift - 1)
    }

    #[inline(always)]
    fn with_bits(self, bits: u8) -> Chunk {
        Chunk(self.0 | i8x16::splat(bits.cast_signed()))
    }
}

/// Two chunks, one after the other.
#[derive(Clone, Copy)]
pub(crate) struct Pair([Chunk; 2]);

impl Pair {
    pub(crate) const LEN: usize = 2 * Chunk::LEN;

    #[inline(always)]
    pub(crate) fn new(bytes: &[u8; Pair::LEN]) -> Pair {
        let halves = bytes.as_chunks().0;
        Pair([Chunk::new(&halves[0]), Chunk::new(&halves[1])])
    }

    /// The position of the first `byte`, or [`Pair::LEN`] if there is none.
    #[inline(always)]
    pub(crate) fn find(self, byte: u8) -> usize {
        let [low, high] = self.0;
        (low.is(byte).bits() | high.is(byte).bits() << Chunk::LEN).trailing_zeros() as usize
    }

    /// How many of the first bytes are the same in `other`.
    #[inline(always)]
    pub(crate) fn common_len(self, other: Pair) -> usize {
        let bits = |half: usize| self.0[half].agrees(other.0[half]).bits();
        (!u64::from(bits(0) | bits(1) << Chunk::LEN)).trailing_zeros() as usize
    }
}

impl Marks {
    /// A bit for each byte, the lowest for the first.
    #[inline(always)]
    pub(crate) fn bits(self) -> u32 {
        self.0.to_bitmask()
    }

    /// How many of the first bytes are marked.
    #[inline(always)]
    pub(crate) fn run(self) -> usize {
        self.bits().trailing_ones() as usize
    }

    /// The position of the first, or [`Chunk::LEN`] if there is none.
    #[inline(always)]
    pub(crate) fn first(self) -> usize {
        (self.bits() | 1 << Chunk::LEN).trailing_zeros() as usize
    }
}

impl BitOr for Marks {
    type Output = Marks;

    #[inline(always)]
    fn bitor(self, other: Marks) -> Marks {
        Marks(self.0 | other.0)
    }
}

impl BitAnd for Marks {
    type Output = Marks;

    #[inline(always)]
    fn bitand(self, other: Marks) -> Marks {
        Marks(self.0 & other.0)
    }
}
