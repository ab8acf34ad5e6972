//! The operands of an op that is being read, and their types.

use shardwright_ir::TypeId;

use super::Parser;
use super::draft::{Draft, Operand, counted};
use crate::error::Parse;

impl<'a> Parser<'a> {
    #[inline]
    pub(super) fn operand(&mut self, op: &mut Draft<'a>, group: u8) -> Parse {
        op.operands.push(Operand { mention: self.mention()?, group, ty: None });
        Ok(())
    }

    pub(super) fn operand_of(&mut self, op: &mut Draft<'a>, group: u8, ty: TypeId) -> Parse {
        op.operands.push(Operand { mention: self.mention()?, group, ty: Some(ty) });
        Ok(())
    }

    /// Any number of operands with commas between them.
    #[inline]
    pub(super) fn operands(&mut self, op: &mut Draft<'a>, group: u8) -> Parse {
        if self.peek() == b'%' {
            self.separated(|parser| parser.operand(op, group))
        } else {
            Ok(())
        }
    }

    /// `%a, %b : type, type`.
    pub(super) fn typed_operands(&mut self, op: &mut Draft<'a>, group: u8) -> Parse {
        let first = op.operands.len();
        self.operands(op, group)?;
        if op.operands.len() == first {
            return Ok(());
        }
        self.expect(b':')?;
        let start = self.start();
        let types = self.types()?;
        self.assign_types(op.operands[first..].iter_mut(), &types, start)
    }

    /// `(operands) -> results`.
    pub(super) fn op_signature(&mut self, op: &mut Draft<'a>) -> Parse {
        let start = self.start();
        let (inputs, results) = self.signature()?;
        op.results = results;
        self.assign_types(op.operands.iter_mut(), &inputs, start)
    }

    /// Gives `operands` the `types`, which were read from `start`.
    pub(super) fn assign_types<'o>(
        &self,
        operands: impl Iterator<Item = &'o mut Operand>,
        types: &[TypeId],
        start: usize,
    ) -> Parse {
        let mut count = 0;
        for operand in operands {
            operand.ty = types.get(count).copied();
            count += 1;
        }
        if count == types.len() {
            return Ok(());
        }
        let (types, operands) = (counted(types.len(), "type"), counted(count, "operand"));
        Err(self.error_from(start, format!("the op gives {types} for {operands}")))
    }
}
