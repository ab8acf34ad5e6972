//! The text of a statement with holes, and reading another statement by it.

use shardwright_ir::{OpKind, TypeId};

use crate::chunk::{Chunk, Pair};
use crate::parse::Parser;
use crate::parse::cursor::{name_end, name_len};
use crate::parse::scope::Mention;
use crate::parse::types::TENSOR;

/// The most operands and the most results of a template.
pub(super) const MOST: usize = 8;
/// The most different tensor types that a template has holes for.
pub(super) const VARIABLES: usize = 4;
/// The most different types of a template, with its variables.
pub(super) const TYPES: usize = 16;
/// What a template may end with. After any other token, a statement might go on in another way.
const FOLLOWERS: [&str; 3] = ["%", "}", "loc("];

/// A statement's text from the op's name on, with holes.
pub(super) struct Template {
    pub(super) kind: OpKind,
    pub(super) depth: usize,
    pub(super) name_len: usize,
    /// The last one ends with the token of the ending.
    pub(super) steps: Vec<Step>,
    pub(super) ending: Ending,
    /// Room for the variables, and then the types that have no hole.
    pub(super) types: [TypeId; TYPES],
    /// Where among those the type of each operand is, and then that of each result.
    pub(super) slots: [u8; 2 * MOST],
    pub(super) operands: u8,
    pub(super) results: u8,
}

/// Some text, and what comes after it.
#[derive(Clone, Copy)]
pub(super) struct Step {
    /// Only the first `len` bytes count.
    pub(super) text: Pair,
    pub(super) len: u8,
    pub(super) hole: Hole,
}

#[derive(Clone, Copy)]
pub(super) enum Hole {
    /// The name of the operand at this position, after its `%`.
    Operand {
        position: u8,
        member: u32,
    },
    /// A ranked tensor type, which becomes this variable. Its element type is fixed, because the types
    /// that a form implies depend on that.
    Tensor {
        variable: u8,
        element: TypeId,
    },
    /// The text of this variable again.
    Same(u8),
    None,
}

/// What shows that the text of a template is over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    /// The one of [`FOLLOWERS`] at this position.
    Follower(u8),
    /// `//`, and after the comments that same follower. Another one might continue the statement.
    Comment(u8),
    /// The `{` after the head of a `linalg.generic`. A region and the result types are still to come.
    Region,
}

impl Ending {
    #[inline]
    pub(super) fn len(self) -> usize {
        match self {
            Ending::Follower(position) => FOLLOWERS[position as usize].len(),
            Ending::Comment(_) => "//".len(),
            Ending::Region => "{".len(),
        }
    }
}

/// What a statement has in the holes of a template.
pub(super) struct Filling {
    pub(super) operands: [Mention; MOST],
    pub(super) types: [TypeId; TYPES],
    /// Where the text of each variable starts, and its length.
    texts: [(usize, usize); VARIABLES],
}

impl Default for Filling {
    fn default() -> Filling {
        Filling {
            operands: Default::default(),
            types: [TypeId::INDEX; _],
            texts: Default::default(),
        }
    }
}

impl Parser<'_> {
    /// Goes to the end of `template`, and notes the filling, if it fits the text at `at`. None fits the
    /// last bytes of a text.
    ///
    /// Even if it does not, the types that this adds to the table are those that come next anyway.
    #[inline(never)]
    pub(super) fn fit(&mut self, template: &Template, at: usize) -> Option<()> {
        (template.depth == self.depth).then_some(())?;
        let text = self.text.as_bytes();
        let mut rest = text.get(at..)?;
        self.patterns.filling.types = template.types;
        for step in &template.steps {
            let common = Pair::new(rest.first_chunk()?).common_len(step.text);
            (common >= step.len.into()).then_some(())?;
            rest = rest.get(step.len.into()..)?;
            let at = text.len() - rest.len();
            let len = match step.hole {
                Hole::Operand { position, member } => {
                    let len = match name_len(rest.first_chunk()?) {
                        0 => return None,
                        Chunk::LEN => name_end(&self.bytes, at) - at,
                        len => len,
                    };
                    self.patterns.filling.operands[position as usize % MOST] =
                        Mention::new(at - 1..at + len, member);
                    len
                }
                Hole::Tensor { variable, element } => {
                    let (ty, len) = match self.known_types.bracketed(rest.first_chunk()?) {
                        Some((known, len)) if known.element == Some(element) => (known.ty, len),
                        Some(_) => return None,
                        None => self.new_tensor(at, element)?,
                    };
                    let variable = variable as usize % VARIABLES;
                    let filling = &mut self.patterns.filling;
                    (filling.types[variable], filling.texts[variable]) = (ty, (at, len));
                    len
                }
                Hole::Same(variable) => {
                    let (earlier, len) = self.patterns.filling.texts[variable as usize % VARIABLES];
                    let earlier = text.get(earlier..)?;
                    let common = Pair::new(earlier.first_chunk()?)
                        .common_len(Pair::new(rest.first_chunk()?));
                    (common >= len || common == Pair::LEN && rest.starts_with(&earlier[..len]))
                        .then_some(len)?
                }
                Hole::None => continue,
            };
            rest = rest.get(len..)?;
        }
        self.at = text.len() - rest.len() - template.ending.len();
        match template.ending {
            Ending::Comment(follower) => (self.follower() == Some(follower)).then_some(()),
            Ending::Follower(_) | Ending::Region => Some(()),
        }
    }

    /// The type at `at` and its length, if it is a ranked tensor of `element`.
    #[inline(never)]
    fn new_tensor(&mut self, at: usize, element: TypeId) -> Option<(TypeId, usize)> {
        self.at = at;
        let ty = match self.plain_type() {
            Some(ty) => ty,
            None if !self.rest().starts_with(TENSOR.as_bytes()) => {
                return None;
            }
            None => self.ty().ok()?,
        };
        (self.out.table().tensor(ty)?.element == element).then_some((ty, self.at - at))
    }

    /// Which of [`FOLLOWERS`] is next.
    pub(super) fn follower(&mut self) -> Option<u8> {
        let next = self.start();
        FOLLOWERS
            .iter()
            .position(|it| self.bytes[next..].starts_with(it.as_bytes()))
            .map(|at| at as u8)
    }
}
