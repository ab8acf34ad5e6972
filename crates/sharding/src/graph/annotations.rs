//! What the annotations of a graph say together.

use std::num::NonZeroU32;
use std::sync::Arc;

use shardwright_ir::shard::Grid;

use super::segment::{Mark, Segment};
use super::{Graph, NodeId, Reach};
use crate::Axis;

/// How far back a grid is looked for before it is listed again, which keeps the time linear.
const RECENT_GRIDS: usize = 16;

impl Graph {
    /// Finds `grids`, `pins`, `for_users`, `groups` and `problems`.
    pub(super) fn read_annotations(&mut self) {
        self.pins = vec![None; self.wires.len()].into();
        (self.grids, self.for_users, self.groups, self.problems) = Default::default();
        for number in 0..self.segments.len() {
            self.read_annotations_of(&self.segments[number].clone());
        }
    }

    fn read_annotations_of(&mut self, segment: &Segment) {
        let (annotations, mut grid_fits) = (&segment.outline.annotations, true);
        for ((mark, annotation), number) in
            segment.marks.iter().zip(annotations).zip(segment.slot.annotations.clone())
        {
            if !mark.repeats_grid {
                grid_fits = self.add_grid(&annotation.grid);
            }
            if !grid_fits {
                self.refuse_grid(mark.node, &annotation.grid);
            } else if mark.reach == Reach::Users {
                self.for_users.push(mark.result);
            } else if mark.reach == Reach::Producer {
                self.pin(mark, number as u32);
            }
            self.groups.extend(annotation.group.map(|group| (group, mark.node)));
        }
        segment.outline.grid.iter().for_each(|grid| _ = self.add_grid(grid));
    }

    /// Lists `grid`, and returns whether it is a view of the function's devices.
    fn add_grid(&mut self, grid: &Arc<Grid>) -> bool {
        if !self.grids.iter().rev().take(RECENT_GRIDS).any(|known| known == grid) {
            self.grids.push(grid.clone());
        }
        Arc::ptr_eq(&self.grids[0], grid) || Axis::same_devices(&self.grids[0], grid)
    }

    #[cold]
    fn refuse_grid(&mut self, node: NodeId, grid: &Grid) {
        let first = &self.grids[0].name;
        let message =
            format!("grids @{first} and @{} are not views of the same devices", grid.name);
        let help = "the grids of one function need static shapes with the same number of devices";
        self.problems.push(self.problem(node, message, help));
    }

    /// Takes in the annotation with this number, which says how its operand is produced.
    #[inline]
    fn pin(&mut self, mark: &Mark, number: u32) {
        let differs =
            |other| self.annotation(other).constraint != self.annotation(number).constraint;
        if self.pinned(mark.operand).is_some_and(differs) {
            let name = &self.annotation(number).operand_name.base;
            let message = format!("%{name} is already annotated with another layout");
            let help = "a value is produced in one layout; add `annotate_for_users` to reshard it";
            self.problems.push(self.problem(mark.node, message, help));
        } else {
            self.pins[mark.operand] = NonZeroU32::new(number + 1);
        }
    }
}
