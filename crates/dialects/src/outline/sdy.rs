//! Shardy's annotations and regions as nodes.

use shardwright_ir::sdy::{TensorSharding, result_shardings};
use shardwright_ir::{Family, Key, OpId, ValueId};
use shardwright_sharding::NodeKind;

use super::Outliner;
use crate::sdy::Reader;
use crate::stablehlo;

impl Outliner<'_> {
    fn reader(&self) -> Reader<'_, '_> {
        Reader { body: self.body, setting: self.setting }
    }

    /// Adds an op whose result, if it has one, is its operand in some layout.
    pub(super) fn constraint(&mut self, op: OpId) {
        let (body, sharding) = (self.body, result_shardings(self.body, op).first());
        let is_added = self.add_annotation(
            op,
            body.operands(op)[0],
            sharding.map(|it| &**it),
            body.results(op).next(),
        );
        if !is_added && body.results(op).len() > 0 {
            self.op(op);
        }
    }

    /// Takes in the `sdy.sharding` of an op that has just been added, and refuses an effect that it would repeat.
    pub(super) fn read_attributes(&mut self, op: OpId) {
        let body = self.body;
        if self.alike != Some(1) {
            self.map.problems.extend(stablehlo::refusal(body, op));
            if body.kind(op).family() != Family::Control {
                body.walk(op, &mut |inner| {
                    self.map.problems.extend(stablehlo::refusal(body, inner))
                });
            }
        }
        if body.attr_id(op, Key::SDY_SHARDING).is_some() {
            for (result, sharding) in body.results(op).zip(result_shardings(body, op)) {
                self.add_annotation(op, result, Some(sharding), None);
            }
        }
    }

    /// Returns whether there was anything to add.
    fn add_annotation(
        &mut self,
        op: OpId,
        value: ValueId,
        sharding: Option<&TensorSharding>,
        result: Option<ValueId>,
    ) -> bool {
        let found = self.reader().annotation(op, value, sharding);
        let Ok(Some(annotation)) = found.map_err(|problem| self.map.problems.push(problem)) else {
            return false;
        };
        let kind = NodeKind::Annotation(self.outline.annotations.len() as u32);
        self.outline.annotations.push(annotation);
        let node = self.add_node(op, kind, 1, [value], result);
        self.outline.nodes[node].has_effect = true;
        true
    }

    pub(super) fn computation(&mut self, op: OpId) {
        match self.reader().computation(op) {
            Ok((flow, grid, devices)) => {
                let outer = self.alike;
                self.alike = outer.map(|alike| alike / devices);
                self.outline.grid = self.outline.grid.take().or(grid);
                self.add_flow(op, flow);
                self.alike = outer;
            }
            Err(problem) => {
                self.map.problems.push(problem);
                self.op(op);
            }
        }
    }
}
