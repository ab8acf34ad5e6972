//! Custom forms that [declarations](crate::format) give.

use shardwright_ir::shard::ReductionKind;
use shardwright_ir::{Attr, DYNAMIC, Key, OpId, Type, TypeId, ValueId};

use super::number::{write_int, write_ints, write_size, write_string, write_symbol};
use super::printer::{Custom, Printer, Shown, require};
use super::writer::Writer;
use crate::Release;
use crate::enumerations::is_default;
use crate::format::{Format, GROUPS, Piece, Style, TypeRule};

/// An op, taken apart as its form wants it.
struct Parts<'a> {
    op: OpId,
    format: &'static Format,
    groups: [&'a [ValueId]; GROUPS],
    /// The types `T` and `U`.
    variables: [Option<TypeId>; 2],
    /// The successors that are still to be printed.
    successors: &'a [i64],
}

impl<'a> Printer<'a> {
    pub(super) fn formatted(&mut self, op: OpId, format: &'static Format) -> Custom {
        let body = self.body;
        require(format.regions.is_none_or(|count| count == body.regions(op).len()))?;
        let mut parts = Parts {
            op,
            format,
            groups: [&[]; GROUPS],
            variables: [None; 2],
            successors: body.array_attr(op, Key::SUCCESSORS),
        };
        require(parts.successors.len() == format.successors)?;
        self.split_operands(&mut parts)?;
        self.match_types(&mut parts)?;
        self.pieces(&mut parts, &format.pieces)
    }

    fn split_operands(&self, parts: &mut Parts<'a>) -> Custom {
        let groups = &parts.format.operands;
        let mut rest = self.body.operands(parts.op);
        let mut sizes: &[i64] = &[];
        if parts.format.has_segments {
            sizes = self.body.array_attr(parts.op, Key::OPERAND_SEGMENT_SIZES);
            require(sizes.len() == groups.len())?;
        }
        for (index, group) in groups.iter().enumerate() {
            let size = match sizes.get(index) {
                Some(&size) => {
                    usize::try_from(size).ok().filter(|&n| group.is_variadic || n == 1)?
                }
                None if group.is_variadic => rest.len().checked_sub(groups.len() - index - 1)?,
                None => 1,
            };
            (parts.groups[index], rest) = rest.split_at_checked(size)?;
        }
        require(rest.is_empty())
    }

    /// Finds `T` and `U`, and checks that every type which is not printed follows from them.
    fn match_types(&self, parts: &mut Parts<'a>) -> Custom {
        let (body, format) = (self.body, parts.format);
        let results = body.results(parts.op);
        let mut is_derived = false;
        let mut bind = |rule: TypeRule, value: ValueId| match rule {
            TypeRule::Variable(index) => {
                *parts.variables[index].get_or_insert(body.ty(value)) == body.ty(value)
            }
            TypeRule::Written => true,
            _ => {
                is_derived = true;
                true
            }
        };
        for (group, values) in format.operands.iter().zip(parts.groups) {
            require(values.iter().all(|&value| bind(group.ty, value)))?;
        }
        require(format.results.iter().zip(results.clone()).all(|(it, value)| bind(it.ty, value)))?;

        let main = parts.variables[0];
        let count = match format.results[..] {
            [group] if group.is_variadic => results.len(),
            [group] if group.ty == TypeRule::IfTensor => self.is_tensor(main?).into(),
            _ => format.results.len(),
        };
        require(count == results.len())?;
        if is_derived {
            for (group, values) in format.operands.iter().zip(parts.groups) {
                require(values.iter().all(|&value| self.follows(group.ty, main, body.ty(value))))?;
            }
            let mut results = format.results.iter().zip(results);
            require(results.all(|(group, value)| self.follows(group.ty, main, body.ty(value))))?;
        }
        Some(())
    }

    pub(super) fn is_tensor(&self, ty: TypeId) -> bool {
        matches!(self.table[ty], Type::Tensor(_) | Type::UnrankedTensor(_))
    }

    fn follows(&self, rule: TypeRule, main: Option<TypeId>, ty: TypeId) -> bool {
        let table = self.table;
        match (rule, main) {
            (TypeRule::Written | TypeRule::Variable(_), _) => true,
            (TypeRule::Scalar(scalar), _) => table[ty] == Type::Scalar(scalar),
            (TypeRule::Sharding, _) => ty == TypeId::SHARDING,
            (_, None) => false,
            (TypeRule::Element, Some(main)) => ty == table.element(main),
            (TypeRule::IfTensor, Some(main)) => ty == main,
            (TypeRule::Mask, Some(main)) => {
                let frame = |ty| table.shaped(ty).map(|shaped| (&shaped.shape, shaped.encoding));
                table.element(ty) == TypeId::BOOL
                    && frame(ty) == frame(main)
                    && self.is_tensor(ty) == self.is_tensor(main)
            }
        }
    }

    fn pieces(&mut self, parts: &mut Parts<'a>, pieces: &[Piece]) -> Custom {
        let (body, op) = (self.body, parts.op);
        for piece in pieces {
            match *piece {
                Piece::Literal(text, _) => self.text(text),
                Piece::Optional(ref inner) => {
                    if inner.iter().any(|piece| self.says_something(parts, piece)) {
                        self.pieces(parts, inner)?;
                    }
                }
                Piece::Operands(group) => self.values(parts.groups[group as usize]),
                Piece::Leading(group) => {
                    let operands = parts.groups[group as usize];
                    require(!operands.is_empty())?;
                    self.values(operands);
                    self.out.push(',');
                }
                Piece::Hlo(piece) => self.hlo_piece(op, piece)?,
                Piece::KeywordAttributes => self.attributes(op, " attributes ", &parts.format.keys),
                Piece::Mixed(group, key) => {
                    self.mixed(self.constants(op, key)?, parts.groups[group as usize], ["[", "]"])?;
                }
                Piece::Basis(group, key) => {
                    self.mixed(self.constants(op, key)?, parts.groups[group as usize], ["(", ")"])?;
                }
                Piece::MapOperands => self.map_operands(op)?,
                Piece::Successor(group) => {
                    let &position = parts.successors.split_off_first()?;
                    self.successor(position, parts.groups[group as usize]);
                }
                Piece::Variable(index) => self.ty(parts.variables[index]?),
                Piece::Types(group) => self.value_types(parts.groups[group as usize]),
                Piece::Results => {
                    require(body.results(op).len() > 0)?;
                    self.bare_results(op);
                }
                Piece::Arrow => self.arrow(op),
                Piece::Signature => self.op_signature(op, body.operands(op)),
                Piece::CalleeType => {
                    let callee = parts.variables[0]?;
                    let Type::Function { inputs, results } = &self.table[callee] else {
                        return None;
                    };
                    require(
                        self.types_of(parts.groups[1].iter().copied()).eq(inputs.iter().copied()),
                    )?;
                    require(self.types_of(body.results(op)).eq(results.iter().copied()))?;
                    self.ty(callee);
                }
                Piece::SelectTypes => {
                    if parts.variables[1]? != TypeId::BOOL {
                        self.ty(parts.variables[1]?);
                        self.text(", ");
                    }
                    self.ty(parts.variables[0]?);
                }
                Piece::Attribute(key, style) => self.styled(parts, key, style)?,
                Piece::Spelled(key) => {
                    let name = self.release.key_name(key)?;
                    self.text(name);
                }
                Piece::Attributes => self.attributes(op, " ", &parts.format.keys),
                Piece::Region => {
                    body.region_entry(op, 0)?;
                    self.region(op, body.regions(op)[0], Shown::ALL);
                }
                Piece::Regions => {
                    for (index, &region) in body.regions(op).iter().enumerate() {
                        self.text(if index == 0 { " " } else { ", " });
                        self.region(op, region, Shown::ALL);
                    }
                }
            }
        }
        Some(())
    }

    #[inline]
    fn says_something(&self, parts: &Parts<'a>, piece: &Piece) -> bool {
        match *piece {
            Piece::Operands(group) | Piece::Types(group) => {
                !parts.groups[group as usize].is_empty()
            }
            Piece::Regions => !self.body.regions(parts.op).is_empty(),
            Piece::Mixed(group, _) if !parts.groups[group as usize].is_empty() => true,
            Piece::Mixed(_, key) | Piece::Attribute(key, _) => {
                match self.body.attr(parts.op, key) {
                    None => false,
                    // A `recv` without a source differs from one whose group has no axes.
                    Some(Attr::Array(_, values)) => !values.is_empty() || key == Key::SOURCE,
                    Some(&Attr::Reduction(kind)) => {
                        key == Key::REDUCTION && kind != ReductionKind::Sum
                    }
                    Some(_) if key == Key::INDEXING_MAPS => !self.has_default_maps(parts.op),
                    Some(attr) => !is_default(key, attr),
                }
            }
            _ => false,
        }
    }

    /// The array of `i64` under `key`.
    pub(super) fn constants(&self, op: OpId, key: Key) -> Option<&'a [i64]> {
        match self.body.attr(op, key)? {
            Attr::Array(shardwright_ir::Scalar::Int(64), constants) => Some(constants),
            _ => None,
        }
    }

    /// `[1, %a]`: the constants, with `values` in their dynamic places.
    pub(super) fn mixed(
        &mut self,
        constants: &[i64],
        values: &[ValueId],
        [open, close]: [&str; 2],
    ) -> Custom {
        require(constants.iter().filter(|&&entry| entry == DYNAMIC).count() == values.len())?;
        let mut values = values.iter();
        self.text(open);
        self.each(constants, |printer, &constant| {
            match (constant == DYNAMIC).then(|| values.next()) {
                Some(Some(&value)) => printer.value(value),
                _ => write_int(printer.out, constant),
            }
        });
        self.text(close);
        Some(())
    }

    fn map_operands(&mut self, op: OpId) -> Custom {
        let Attr::Map(map) = self.body.attr(op, Key::MAP)? else { return None };
        let (dims, symbols) = self.body.operands(op).split_at_checked(map.dims as usize)?;
        self.out.push('(');
        self.values(dims);
        self.out.push(')');
        if !symbols.is_empty() {
            self.out.push('[');
            self.values(symbols);
            self.out.push(']');
        }
        Some(())
    }

    /// `^block` or `^block(%a : type)`.
    pub(super) fn successor(&mut self, position: i64, operands: &[ValueId]) {
        self.label(position);
        if !operands.is_empty() {
            self.out.push('(');
            self.typed_values(operands);
            self.out.push(')');
        }
    }

    fn styled(&mut self, parts: &Parts<'a>, key: Key, style: Style) -> Custom {
        let table = self.table;
        let id = self.body.attr_id(parts.op, key)?;
        match (style, &table[id]) {
            (Style::Text, Attr::String(text)) => write_string(self.out, text),
            (Style::Any, _) => self.attr(id),
            (Style::Typed, attr) => {
                let ty = parts.variables[0]?;
                require(match attr {
                    &Attr::Number { ty: scalar, .. } => table[ty] == Type::Scalar(scalar),
                    Attr::Dense { ty: own, .. } | Attr::Resource { ty: own, .. } => *own == ty,
                    Attr::Opaque(text) => {
                        text.ends_with(&format!(": {}", crate::type_text(table, ty)))
                    }
                    _ => false,
                })?;
                self.attr(id);
            }
            (Style::Unit, Attr::Unit) => {}
            (Style::Symbol, Attr::Symbol(name)) | (Style::Name, Attr::String(name)) => {
                write_symbol(self.out, name);
            }
            (Style::Number(wanted), &Attr::Number { bits, ty }) if ty == wanted => {
                write_int(self.out, ty.int_value(bits));
            }
            (Style::Array(wanted), Attr::Array(ty, values)) if *ty == wanted => {
                write_ints(self.out, values)
            }
            (Style::Shape, _) => self.shape(self.constants(parts.op, key)?)?,
            // LLVM 22 cannot read `[]`, which says the same as `[[]]`; mlir-opt still prints it.
            (Style::AxisLists, Attr::AxisLists(lists))
                if lists.is_empty() && self.options.names == crate::Names::Source =>
            {
                self.text("[[]]");
            }
            (Style::AxisLists, Attr::AxisLists(lists)) => self.axis_lists(lists),
            (Style::Reduction, Attr::Reduction(kind)) if self.release == Release::Llvm19 => {
                self.out.extend(["<", kind.name(), ">"]);
            }
            (Style::Reduction, Attr::Reduction(kind)) => self.text(kind.name()),
            (Style::Flags(wanted), Attr::Enum { name, case }) if *name == wanted => {
                self.out.extend(["<", case, ">"]);
            }
            (Style::Keyword(words, wanted), &Attr::Number { bits, ty }) if ty == wanted => {
                self.text(words.get(usize::try_from(bits).ok()?)?);
            }
            (Style::Case(wanted), Attr::Enum { name, case }) if *name == wanted => self.text(case),
            (Style::Cases(wanted), Attr::List(items)) => {
                let case = |&item| match &table[item] {
                    Attr::Enum { name, case } if *name == wanted => Some(&**case),
                    _ => None,
                };
                require(items.iter().all(|item| case(item).is_some()))?;
                self.list(["[", "]"], items.iter().filter_map(case), Writer::text);
            }
            (Style::Angled, _) => self.between(["<", ">"], |writer| writer.attr(id)),
            (Style::Bare(mnemonic), Attr::Opaque(text)) => {
                self.text(text.strip_prefix("#sdy<")?.strip_prefix(mnemonic)?.strip_suffix('>')?);
            }
            (Style::Stripped(stripped), attr) => self.stripped(stripped, attr)?,
            _ => return None,
        }
        Some(())
    }

    /// `2x?x4`.
    pub(super) fn shape(&mut self, sizes: &[i64]) -> Custom {
        require(sizes.iter().all(|&size| size >= 0 || size == DYNAMIC))?;
        for (index, &size) in sizes.iter().enumerate() {
            if index > 0 {
                self.out.push('x');
            }
            write_size(self.out, size);
        }
        if sizes.is_empty() {
            self.text("[]");
        }
        Some(())
    }
}
