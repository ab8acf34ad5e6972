//! What the custom forms of StableHLO, CHLO and sdy have of their own.

use shardwright_ir::stablehlo::{matrix, reducer_op};
use shardwright_ir::{Attr, AttrId, BlockId, Key, OpId, OpKind, RegionId, Scalar, Type, ValueId};

use super::number::{write_bits, write_int, write_ints};
use super::printer::{Custom, Printer, Shown, require};
use crate::format::{FLOAT_FORMAT_KEYS, HloPiece, RANGE_KEYS, WINDOW_LISTS};

impl Printer<'_> {
    pub(super) fn hlo_piece(&mut self, op: OpId, piece: HloPiece) -> Custom {
        use HloPiece::*;
        let (body, operands) = (self.body, self.body.operands(op));
        let only = (body.results(op).len() == 1).then(|| body.ty(body.result(op)));
        let all_of =
            |values: &[ValueId]| only.filter(|&ty| values.iter().all(|&it| body.ty(it) == ty));
        match piece {
            SameType if let Some(ty) = all_of(operands) => self.ty(ty),
            PredicateAndType
                if let [predicate, rest @ ..] = operands
                    && rest.len() == 2
                    && all_of(rest).is_some() =>
            {
                self.value_types(&[*predicate, rest[0]]);
            }
            SameType | PredicateAndType | ComplexType => self.op_signature(op, operands),
            TupleType => {
                let Type::Tuple(items) = &self.table[only?] else { return None };
                require(self.types_of(operands.iter().copied()).eq(items.iter().copied()))?;
                self.ty(only?);
            }
            PassedThrough => {
                self.same_types(operands, body.results(op))?;
                self.text(if operands.is_empty() { "()" } else { " " });
                if !operands.is_empty() {
                    self.typed_values(operands);
                }
            }
            Ranges => {
                let [starts, limits, strides] = RANGE_KEYS.map(|key| self.constants(op, key));
                let (starts, limits, strides) = (starts?, limits?, strides?);
                require(starts.len() == limits.len() && starts.len() == strides.len())?;
                self.list(["[", "]"], 0..starts.len(), |writer, dim| {
                    write_int(writer.out, starts[dim]);
                    for entry in
                        [limits[dim]].into_iter().chain(Some(strides[dim]).filter(|&it| it != 1))
                    {
                        writer.out.push(':');
                        write_int(writer.out, entry);
                    }
                });
            }
            FloatFormat => {
                for (letter, key) in ["e", "m"].into_iter().zip(FLOAT_FORMAT_KEYS) {
                    self.text(letter);
                    write_int(self.writer.out, body.int_attr(op, key).filter(|&count| count >= 0)?);
                }
            }
            Window => self.window(op)?,
            Computation => {
                let (region, block) = self.only_block(op, 0)?;
                self.arguments(block, None);
                self.out.push(' ');
                self.region(op, region, Shown::BODY);
            }
            Carries => {}
        }
        Some(())
    }

    fn window(&mut self, op: OpId) -> Custom {
        let body = self.body;
        let lists = WINDOW_LISTS
            .into_iter()
            .filter_map(|(name, key)| Some((name, key, body.attr(op, key)?)));
        self.out.push('{');
        for (position, (name, key, attr)) in lists.enumerate() {
            self.out.extend([if position > 0 { ", " } else { "" }, name, " = "]);
            match (key, attr) {
                (Key::PADDING, _) => {
                    let rows = matrix(body, op, key)
                        .filter(|rows| rows.iter().all(|row| row.len() == 2))?;
                    self.list(["[", "]"], &rows, |writer, row| write_ints(writer.out, row));
                }
                (Key::WINDOW_REVERSAL, Attr::Array(Scalar::Int(1), flags)) => {
                    self.list(["[", "]"], flags, |writer, &flag| {
                        _ = write_bits(writer.out, flag as u64, Scalar::Int(1))
                    });
                }
                (Key::WINDOW_REVERSAL, _) => return None,
                _ => {
                    let entries = self.constants(op, key)?;
                    write_ints(self.out, entries);
                }
            }
        }
        self.out.push('}');
        Some(())
    }

    /// Region number `index` of `op` and its block, if it has exactly one.
    fn only_block(&self, op: OpId, index: usize) -> Option<(RegionId, BlockId)> {
        let region = *self.body.regions(op).get(index)?;
        let &[block] = self.body.blocks(region) else { return None };
        Some((region, block))
    }

    pub(super) fn hlo_while(&mut self, op: OpId) -> Custom {
        let (body, inits) = (self.body, self.body.operands(op));
        let ((condition, first), (step, second)) =
            (self.only_block(op, 0)?, self.only_block(op, 1)?);
        let (arguments, others) = (body.arguments(first), body.arguments(second));
        require(body.regions(op).len() == 2)?;
        self.same_types(inits, body.results(op))?;
        self.same_types(inits, others.iter().copied())?;
        // The text names the arguments of both regions at once.
        require(arguments.iter().zip(others).all(|(&one, &other)| self.have_one_name(one, other)))?;
        self.assignments(arguments, inits)?;
        if !inits.is_empty() {
            self.text(" : ");
            self.value_types(inits);
        }
        self.attributes(op, " attributes ", &[]);
        self.new_line();
        self.text("cond ");
        self.region(op, condition, Shown::BODY);
        self.text(" do ");
        self.region(op, step, Shown::BODY);
        Some(())
    }

    pub(super) fn hlo_reduce(&mut self, op: OpId) -> Custom {
        let (body, operands) = (self.body, self.body.operands(op));
        let ((region, block), dimensions) =
            (self.only_block(op, 0)?, self.constants(op, Key::DIMENSIONS)?);
        let (count, arguments) = (operands.len() / 2, body.arguments(block));
        require(
            count > 0
                && operands.len() == 2 * count
                && arguments.len() == 2 * count
                && body.regions(op).len() == 1,
        )?;
        self.each(0..count, |printer, input| {
            printer.out.push('(');
            printer.value(operands[input]);
            printer.text(" init: ");
            printer.value(operands[count + input]);
            printer.out.push(')');
        });
        let applied = self.applied_op(op, block);
        if let Some(kind) = applied {
            self.out.extend([" applies ", kind.name()]);
        }
        self.text(" across dimensions = ");
        write_ints(self.out, dimensions);
        self.attributes(op, " ", &[Key::DIMENSIONS]);
        self.text(" : ");
        self.op_signature(op, operands);
        if applied.is_none() {
            self.new_line();
            self.text(" reducer");
            for input in 0..count {
                self.out.push('(');
                self.each([arguments[input], arguments[count + input]], |printer, it| {
                    printer.argument(it, AttrId::EMPTY)
                });
                self.text(") ");
            }
            self.region(op, region, Shown::BODY);
        }
        Some(())
    }

    /// The op that alone says what `block`, the body of a `reduce`, does. MLIR reads only one that commutes.
    fn applied_op(&self, op: OpId, block: BlockId) -> Option<OpKind> {
        use OpKind::*;
        let (body, inner) = (self.body, reducer_op(self.body, op, 0)?);
        let (kind, last) = (body.kind(inner), *body.ops(block).last()?);
        let element = self.table.element(body.ty(body.operands(op)[0]));
        let is_element = |value| {
            body.tensor(value).is_some_and(|it| it.shape.is_empty() && it.element == element)
        };
        let commutes = matches!(
            kind,
            StablehloAdd
                | StablehloMultiply
                | StablehloMaximum
                | StablehloMinimum
                | StablehloAnd
                | StablehloOr
                | StablehloXor
        );
        let is_short = commutes
            && body.kind(last) == StablehloReturn
            && [inner, last]
                .iter()
                .all(|&it| body[it].attrs == AttrId::EMPTY && body.regions(it).is_empty())
            && body.results(inner).len() == 1
            && body.results(inner).chain(body.arguments(block).iter().copied()).all(is_element);
        is_short.then_some(kind)
    }
}
