//! Random annotations.

use super::Generator;
use crate::fuzz::program::{Type, Value, list};

impl Generator {
    pub(super) fn annotated(&mut self, value: &Value, suffix: &str) -> Value {
        if self.program.is_stablehlo {
            return self.constrained(value);
        }
        let sharding = self.sharding(&value.ty);
        self.laid_out(value, &sharding, suffix)
    }

    /// `value`, mostly with its first dimension split over every axis.
    pub(crate) fn split_first(&mut self, value: &Value) -> Value {
        if self.depth > 0 || self.one_in(3) {
            return value.clone();
        }
        if !self.program.is_stablehlo {
            let axes = list(0..self.program.grid.len());
            return self.laid_out(value, &format!("split_axes = [[{axes}]]"), "");
        }
        let axes = list(self.meshes[0].1.iter().map(|(name, _)| format!("\"{name}\"")));
        let others = ", {}".repeat(value.ty.rank() - 1);
        self.constrained_to(value, &format!("<@mesh, [{{{axes}}}{others}]>"))
    }

    pub(super) fn laid_out(&mut self, value: &Value, sharding: &str, suffix: &str) -> Value {
        let (waiting, ty) = (std::mem::take(&mut self.pending), &value.ty);
        let sharding = self.local(format!("shard.sharding @grid {sharding} : !shard.sharding"));
        let id = self.auxiliary(ty, format!("shard.shard {value} to {sharding}{suffix} : {ty}")).id;
        self.pending = waiting;
        self.program.values[id] = Value { id, ..self.program.values[value.id].clone() };
        self.program.values[id].clone()
    }

    fn sharding(&mut self, ty: &Type) -> String {
        let mut split = vec![Vec::new(); ty.rank().max(1)];
        for axis in self.permutation(self.program.grid.len()) {
            if ty.rank() > 0 && !self.one_in(4) {
                split[self.random.usize(..ty.rank())].push(axis);
            }
        }
        let text = format!("split_axes = {split:?}");
        let shards = |axes: &[usize]| axes.iter().map(|&axis| self.program.grid[axis]).product();
        let cuts: Vec<(usize, usize)> = split
            .iter()
            .zip(&ty.shape)
            .filter(|(axes, _)| !axes.is_empty())
            .map(|(axes, &size)| (size, shards(axes)))
            .collect();
        match self.between(0..=39) {
            _ if cuts.is_empty() || !ty.is_static() => text,
            0 => format!(
                "{text} halo_sizes = {:?}",
                (0..2 * cuts.len()).map(|_| self.between(0..=2)).collect::<Vec<_>>()
            ),
            // LLVM 22 miscounts the offsets of a dimension with several axes.
            1 if split.iter().all(|axes| axes.len() < 2) => format!(
                "{text} sharded_dims_offsets = {:?}",
                cuts.iter().flat_map(|&cut| self.offsets(cut)).collect::<Vec<_>>()
            ),
            _ => text,
        }
    }

    fn offsets(&mut self, (size, shards): (usize, usize)) -> Vec<usize> {
        let mut offsets: Vec<usize> =
            (1..shards).map(|_| self.between(0..=size)).chain([0, size]).collect();
        offsets.sort_unstable();
        offsets
    }
}
