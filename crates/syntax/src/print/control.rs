//! Loops, conditionals and switches.

use shardwright_ir::{Attr, DYNAMIC, Elements, Key, OpId, OpKind, RegionId, TypeId, ValueId};

use super::number::write_int;
use super::printer::{Custom, Printer, Shown, require};

const RANGE_KEYS: [Key; 4] = [
    Key::STATIC_LOWER_BOUND,
    Key::STATIC_UPPER_BOUND,
    Key::STATIC_STEP,
    Key::OPERAND_SEGMENT_SIZES,
];

impl<'a> Printer<'a> {
    pub(super) fn same_types(
        &self,
        left: &[ValueId],
        right: impl Iterator<Item = ValueId>,
    ) -> Custom {
        require(self.types_of(left.iter().copied()).eq(right.map(|value| self.body.ty(value))))
    }

    fn all_indices(&self, values: &[ValueId]) -> Custom {
        require(values.iter().all(|&value| self.body.ty(value) == TypeId::INDEX))
    }

    /// The only region of a loop, and the arguments of its entry block.
    fn loop_body(&self, op: OpId) -> Option<(RegionId, &'a [ValueId])> {
        let &[region] = self.body.regions(op) else { return None };
        Some((region, self.body.arguments(self.body.region_entry(op, 0)?)))
    }

    /// The `N` groups of operands, which leave none over.
    fn groups<const N: usize>(&self, op: OpId) -> Option<[&'a [ValueId]; N]> {
        let groups = std::array::from_fn(|group| self.body.operand_group(op, group));
        let count: usize = groups.iter().map(|group| group.len()).sum();
        (count == self.body.operands(op).len()).then_some(groups)
    }

    /// `(%argument = %init, ..)`.
    pub(super) fn assignments(&mut self, arguments: &[ValueId], inits: &[ValueId]) -> Custom {
        self.same_types(arguments, inits.iter().copied())?;
        self.out.push('(');
        self.each(arguments.iter().zip(inits), |printer, (&argument, &init)| {
            printer.value(argument);
            printer.text(" = ");
            printer.value(init);
        });
        self.out.push(')');
        Some(())
    }

    /// ` -> (results)`, if there are any.
    fn parenthesized_arrow(&mut self, op: OpId) {
        if self.body.results(op).len() > 0 {
            self.text(" -> (");
            self.bare_results(op);
            self.out.push(')');
        }
    }

    fn carried_values(
        &mut self,
        op: OpId,
        keyword: &str,
        arguments: &[ValueId],
        inits: &[ValueId],
    ) -> Custom {
        self.same_types(inits, self.body.results(op))?;
        require(arguments.len() == inits.len())?;
        if !inits.is_empty() {
            self.text(keyword);
            self.assignments(arguments, inits)?;
            self.parenthesized_arrow(op);
        }
        Some(())
    }

    pub(super) fn scf_for(&mut self, op: OpId) -> Custom {
        let body = self.body;
        let (region, arguments) = self.loop_body(op)?;
        let (&counter, arguments) = arguments.split_first()?;
        let (bounds, inits) = body.operands(op).split_at_checked(3)?;
        self.same_types(bounds, [counter; 3].into_iter())?;
        let is_unsigned = body.attr_id(op, Key::UNSIGNED_CMP).is_some();
        self.text(if is_unsigned { " unsigned " } else { " " });
        self.value(counter);
        for (word, &bound) in [" = ", " to ", " step "].into_iter().zip(bounds) {
            self.text(word);
            self.value(bound);
        }
        self.carried_values(op, " iter_args", arguments, inits)?;
        if body.ty(counter) != TypeId::INDEX {
            self.text(" : ");
            self.ty(body.ty(counter));
        }
        self.out.push(' ');
        self.region(op, region, Shown::without(OpKind::ScfYield));
        self.attributes(op, " ", &[Key::UNSIGNED_CMP]);
        Some(())
    }

    /// Whether no region of `op` has an argument.
    fn has_plain_regions(&self, op: OpId) -> bool {
        let body = self.body;
        let mut entries = body.regions(op).iter().filter_map(|&it| body.blocks(it).first());
        entries.all(|&entry| body.arguments(entry).is_empty())
    }

    pub(super) fn scf_if(&mut self, op: OpId) -> Custom {
        let body = self.body;
        let (&[condition], &[then, otherwise]) = (body.operands(op), body.regions(op)) else {
            return None;
        };
        require(body.ty(condition) == TypeId::BOOL && self.has_plain_regions(op))?;
        body.region_entry(op, 0)?;
        self.out.push(' ');
        self.value(condition);
        self.parenthesized_arrow(op);
        self.out.push(' ');
        self.region(op, then, Shown::without(OpKind::ScfYield));
        if !body.blocks(otherwise).is_empty() {
            self.text(" else ");
            self.region(op, otherwise, Shown::without(OpKind::ScfYield));
        }
        self.attributes(op, " ", &[]);
        Some(())
    }

    /// `scf.while` and `tosa.while_loop`.
    pub(super) fn while_loop(&mut self, op: OpId) -> Custom {
        let body = self.body;
        let &[before, after] = body.regions(op) else { return None };
        let (arguments, inits) = (body.arguments(body.region_entry(op, 0)?), body.operands(op));
        if !(arguments.is_empty() && inits.is_empty()) {
            self.out.push(' ');
            self.assignments(arguments, inits)?;
        }
        self.text(" : ");
        self.op_signature(op, inits);
        self.out.push(' ');
        self.region(op, before, Shown::BODY);
        self.text(" do ");
        self.region(op, after, Shown::ALL);
        self.attributes(op, " attributes ", &[]);
        Some(())
    }

    fn counters(&mut self, counters: &[ValueId]) -> Custom {
        self.text(" (");
        self.values(counters);
        self.out.push(')');
        self.all_indices(counters)
    }

    fn bounds(&mut self, word: &str, constants: &[i64], values: &[ValueId]) -> Custom {
        self.all_indices(values)?;
        self.text(word);
        self.mixed(constants, values, ["(", ")"])
    }

    pub(super) fn scf_forall(&mut self, op: OpId) -> Custom {
        let (region, arguments) = self.loop_body(op)?;
        let [lower, upper, step, inits] = self.groups(op)?;
        let [starts, ends, steps] = [0, 1, 2].map(|index| self.constants(op, RANGE_KEYS[index]));
        let (starts, ends, steps) = (starts?, ends?, steps?);
        require(starts.len() == ends.len() && steps.len() == ends.len())?;
        let (counters, arguments) = arguments.split_at_checked(ends.len())?;
        self.counters(counters)?;
        if starts.iter().all(|&start| start == 0) && steps.iter().all(|&step| step == 1) {
            self.bounds(" in ", ends, upper)?;
        } else {
            self.bounds(" = ", starts, lower)?;
            self.bounds(" to ", ends, upper)?;
            self.bounds(" step ", steps, step)?;
        }
        self.carried_values(op, " shared_outs", arguments, inits)?;
        self.out.push(' ');
        self.region(op, region, Shown::without(OpKind::ScfForallInParallel));
        self.attributes(op, " ", &RANGE_KEYS);
        Some(())
    }

    pub(super) fn scf_parallel(&mut self, op: OpId) -> Custom {
        let (region, counters) = self.loop_body(op)?;
        let [lower, upper, step, inits] = self.groups(op)?;
        self.same_types(inits, self.body.results(op))?;
        self.counters(counters)?;
        let markers = vec![DYNAMIC; counters.len()];
        for (word, values) in [(" = ", lower), (" to ", upper), (" step ", step)] {
            self.bounds(word, &markers, values)?;
        }
        if !inits.is_empty() {
            self.text(" init (");
            self.values(inits);
            self.out.push(')');
        }
        self.arrow(op);
        self.out.push(' ');
        self.region(op, region, Shown::BODY);
        self.attributes(op, " ", &[Key::OPERAND_SEGMENT_SIZES]);
        Some(())
    }

    pub(super) fn scf_index_switch(&mut self, op: OpId) -> Custom {
        let body = self.body;
        let (&default, regions) = body.regions(op).split_first()?;
        let (cases, &[selector]) = (self.constants(op, Key::CASES)?, body.operands(op)) else {
            return None;
        };
        require(cases.len() == regions.len() && self.has_plain_regions(op))?;
        self.all_indices(&[selector])?;
        self.out.push(' ');
        self.value(selector);
        self.attributes(op, " ", &[Key::CASES]);
        if body.results(op).len() > 0 {
            self.text(" -> ");
            self.bare_results(op);
        }
        for (&case, &region) in cases.iter().zip(regions) {
            self.new_line();
            self.text("case ");
            write_int(self.out, case);
            self.out.push(' ');
            self.region(op, region, Shown::BODY);
        }
        self.new_line();
        self.text("default ");
        self.region(op, default, Shown::without(OpKind::ScfYield));
        Some(())
    }

    pub(super) fn cf_switch(&mut self, op: OpId) -> Custom {
        let body = self.body;
        let [flag @ &[_], default_operands, mut operands] = self.groups(op)? else { return None };
        let (&default, targets) = body.array_attr(op, Key::SUCCESSORS).split_first()?;
        let sizes = body.array_attr(op, Key::CASE_OPERAND_SEGMENTS);
        let mut values = Vec::new();
        if let Some(attr) = body.attr_id(op, Key::CASE_VALUES) {
            let &Attr::Dense { ty, .. } = &self.table[attr] else { return None };
            require(self.table.shaped(ty)?.shape[..] == [targets.len() as i64])?;
            values.extend(Elements::of(self.table, attr).ok()?.ints());
            values.resize(targets.len(), *values.first()?);
        }
        require(values.len() == targets.len() && sizes.len() == targets.len())?;
        require(body.regions(op).is_empty() && body.results(op).len() == 0)?;
        self.out.push(' ');
        self.typed_values(flag);
        self.text(", [");
        self.new_line();
        self.text("  default: ");
        self.successor(default, default_operands);
        for ((value, &target), &size) in values.into_iter().zip(targets).zip(sizes) {
            self.out.push(',');
            self.new_line();
            self.text("  ");
            write_int(self.out, value);
            self.text(": ");
            self.successor(target, operands.split_off(..usize::try_from(size).ok()?)?);
        }
        self.new_line();
        self.out.push(']');
        let placed = [Key::CASE_OPERAND_SEGMENTS, Key::CASE_VALUES, Key::OPERAND_SEGMENT_SIZES];
        self.attributes(op, " ", &placed);
        require(operands.is_empty())
    }
}
