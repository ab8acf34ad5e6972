//! Regions, blocks and their labels.

use std::ops::Range;

use rustc_hash::FxHashMap;
use shardwright_ir::{AttrId, BlockId, Family, Key, OpId, OpKind, RegionId, Scalar, TypeId};
use smallvec::SmallVec;

use super::Parser;
use super::draft::{Draft, Label};
use super::scope::Mention;
use crate::SyntaxError;
use crate::error::Parse;

type Blocks = SmallVec<[BlockId; 1]>;

/// The labels of the innermost region.
#[derive(Default)]
pub(super) struct Labels<'a> {
    positions: FxHashMap<&'a str, i64>,
    /// Each op that has successors. Their positions are known when the region ends.
    pub(super) branches: Vec<(OpId, Vec<Label<'a>>)>,
}

/// An argument of a block.
#[derive(Clone, Copy)]
pub(super) struct Argument {
    pub(super) name: Mention,
    pub(super) ty: TypeId,
    pub(super) location: Option<AttrId>,
}

pub(super) type Arguments = SmallVec<[Argument; 4]>;

/// What a custom form says about a region outside its braces.
#[derive(Clone, Copy, Default)]
pub(super) struct Entry<'r> {
    /// The arguments of the entry block, which then exists even if the braces are empty.
    pub(super) arguments: Option<&'r [Argument]>,
    /// The terminator that may be left out.
    pub(super) terminator: Option<OpKind>,
}

impl<'r> Entry<'r> {
    pub(super) fn with(arguments: &'r [Argument]) -> Self {
        Entry { arguments: Some(arguments), terminator: None }
    }

    pub(super) fn ending_in(self, terminator: OpKind) -> Self {
        Entry { terminator: Some(terminator), ..self }
    }
}

impl<'a> Parser<'a> {
    /// Reads the next region of `op`.
    pub(super) fn region(&mut self, op: &mut Draft<'a>, entry: Entry<'_>) -> Parse {
        if op.kind == OpKind::LinalgGeneric {
            let (region, model) = self.repeatable_region(op.span.clone())?;
            op.region_model = model;
            op.regions.push(region);
        } else {
            op.regions.push(self.fresh_region(op.kind, op.span.clone(), entry)?);
        }
        Ok(())
    }

    /// Reads a region of the op of `kind` whose name is at `span`.
    pub(super) fn fresh_region(
        &mut self,
        kind: OpKind,
        span: Range<usize>,
        entry: Entry<'_>,
    ) -> Parse<RegionId> {
        let read = |parser: &mut Self| {
            parser.scope.is_unordered |= matches!(kind, OpKind::Unknown | OpKind::BuiltinModule);
            parser.braced_blocks(entry, kind, span)
        };
        let outer = std::mem::take(&mut self.labels);
        let blocks = match kind {
            OpKind::FuncFunc | OpKind::BuiltinModule => self.isolated(read)?,
            _ => self.scoped(read)?,
        };
        self.labels = outer;
        Ok(self.out.region(&blocks))
    }

    /// A region without a block.
    pub(super) fn empty_region(&mut self) -> RegionId {
        self.out.region(&[])
    }

    fn braced_blocks(
        &mut self,
        entry: Entry<'_>,
        kind: OpKind,
        owner: Range<usize>,
    ) -> Parse<Blocks> {
        self.expect(b'{')?;
        let mut blocks = Blocks::new();
        if entry.arguments.is_none() && self.eat(b'}') {
            return Ok(blocks);
        }
        self.out.open_block();
        let arguments = entry.arguments.unwrap_or_default();
        if !arguments.is_empty() && self.peek() == b'^' {
            let message = "this block has its arguments above, so it cannot have a label";
            return Err(SyntaxError::at(self.token_span(), message));
        }
        self.reserve_arguments(arguments.len());
        for &argument in arguments {
            self.add_argument(argument)?;
        }
        loop {
            self.block(blocks.len(), kind)?;
            if let Some(terminator) = entry.terminator {
                self.terminate(terminator, owner.clone());
            }
            blocks.push(self.out.close_block());
            if self.peek() != b'^' {
                break;
            }
            self.out.open_block();
        }
        self.expect(b'}')?;
        self.link_branches()?;
        Ok(blocks)
    }

    /// The blocks of a text that has no braces around it.
    pub(super) fn root_blocks(&mut self) -> Parse<Blocks> {
        self.scope.is_open = true;
        self.block(0, OpKind::FuncFunc)?;
        // The entry block stays open, because any block may add an import to it.
        let mut blocks = Blocks::new();
        while self.peek() == b'^' {
            self.out.open_block();
            self.block(blocks.len() + 1, OpKind::FuncFunc)?;
            blocks.push(self.out.close_block());
        }
        if !self.at_end() {
            return Err(self.expected("an op"));
        }
        self.link_branches()?;
        self.settle_early_uses()?;
        blocks.insert(0, self.out.close_block());
        Ok(blocks)
    }

    /// Reads the label, if there is one, and the ops of the open block.
    fn block(&mut self, position: usize, owner: OpKind) -> Parse {
        self.scope.is_unordered |= position > 0;
        if self.peek() == b'^' {
            let (label, at) = self.label()?;
            if self.peek() == b'(' {
                self.list(b"()", |parser| {
                    let argument = parser.argument()?;
                    parser.add_argument(argument)
                })?;
            }
            self.expect(b':')?;
            // No branch leads to an entry block, so its label needs no place in the table.
            if position > 0 && self.labels.positions.insert(label, position as i64).is_some() {
                let message = format!("the block `{label}` is defined twice");
                return Err(SyntaxError::at(at..at + label.len(), message));
            }
        }
        loop {
            match self.peek() {
                b'}' | b'^' | 0 => return Ok(()),
                b's' | b'"' if owner == OpKind::FuncFunc && self.is_at_hlo_return() => {
                    self.function_return()?
                }
                _ => self.statement()?,
            }
        }
    }

    fn is_at_hlo_return(&self) -> bool {
        let rest = &self.text[self.at..];
        let after = rest.strip_prefix('"').unwrap_or(rest).strip_prefix("stablehlo.return");
        after.is_some_and(|it| it.starts_with(|next: char| next == '"' || next.is_whitespace()))
    }

    pub(super) fn label(&mut self) -> Parse<Label<'a>> {
        let label = self.sigil_name(b'^', "a block such as `^name`")?;
        Ok((label, self.at - label.len()))
    }

    /// `%name: type`, and its location.
    pub(super) fn argument(&mut self) -> Parse<Argument> {
        let name = self.new_name()?;
        self.expect(b':')?;
        Ok(Argument { name, ty: self.ty()?, location: self.location()? })
    }

    fn add_argument(&mut self, argument: Argument) -> Parse {
        let value = self.out.add_argument(argument.ty);
        if let Some(location) = argument.location {
            self.out.set_argument_location(value, location);
        }
        self.define(argument.name, value)
    }

    /// Ends the open block with `terminator` unless it has one.
    fn terminate(&mut self, terminator: OpKind, owner: Range<usize>) {
        if self.out.last_op().is_some_and(|op| self.out.kind(op).family() == Family::Terminator) {
            return;
        }
        let region = (terminator == OpKind::ScfForallInParallel).then(|| {
            self.out.open_block();
            self.out.close_region()
        });
        self.out.op(terminator, &[], &[], AttrId::EMPTY, region.as_slice());
        self.place(owner);
    }

    pub(super) fn link_branches(&mut self) -> Parse {
        for (op, labels) in std::mem::take(&mut self.labels.branches) {
            let position = |(label, at): Label<'a>| {
                self.labels.positions.get(label).copied().ok_or_else(|| {
                    let message =
                        format!("the region has no block `{label}` after its entry block");
                    SyntaxError::at(at..at + label.len(), message)
                })
            };
            let positions = labels.into_iter().map(position).collect::<Parse<Vec<_>>>()?;
            let positions = self.out.table_mut().array(Scalar::Int(64), &positions);
            self.out.set_attr(op, Key::SUCCESSORS, positions);
        }
        Ok(())
    }
}
