//! Arithmetic on the coordinates of devices, and the shard ops that need nothing else.

use shardwright_ir::OpKind::{ArithAddi, ArithDivui, ArithMuli, ArithRemui, ArithSubi};
use shardwright_ir::shard::split_axes;
use shardwright_ir::views::MixedList;
use shardwright_ir::{DYNAMIC, IntPredicate, Key, Mixed, OpId, OpKind, TypeId, ValueId};

use super::grids::Group;
use super::{GridId, Lowering, Refusal};

impl Lowering<'_> {
    /// The results of an op that asks about the grid.
    pub(super) fn query(&mut self, op: OpId) -> Result<MixedList, Refusal> {
        let kind = self.source.kind(op);
        if kind == OpKind::ShardShardShape {
            return self.shard_shape(op);
        }
        let grid = self.grid_of(op)?;
        let group = match self.source.array_attr(op, Key::AXES) {
            [] => self.whole(grid),
            axes => self.grids.group(grid, axes)?,
        };
        Ok(match kind {
            OpKind::ShardGridShape => {
                group.axes.iter().map(|&axis| self.axis_size(grid, axis)).collect()
            }
            OpKind::ShardProcessMultiIndex => self.own_coordinates(&group),
            OpKind::ShardProcessLinearIndex => [self.rank()].into_iter().collect(),
            _ => self.neighbors(op, grid)?,
        })
    }

    fn whole(&self, grid: GridId) -> Group {
        Group { grid, axes: (0..self.grids.shape(grid).len()).collect() }
    }

    fn rank(&mut self) -> Mixed {
        self.ask("shardwright_mpi_rank", &[])
    }

    fn axis_size(&mut self, grid: GridId, axis: usize) -> Mixed {
        match self.grids.shape(grid)[axis] {
            DYNAMIC => self.ask("shardwright_mpi_axis_size", &[grid.0 as i64, axis as i64]),
            size => Mixed::Static(size),
        }
    }

    /// The distance in ranks between neighbours on `axis`.
    fn axis_stride(&mut self, grid: GridId, axis: usize) -> Mixed {
        self.group_size(&Group { grid, axes: (axis + 1..self.grids.shape(grid).len()).collect() })
    }

    pub(super) fn group_size(&mut self, group: &Group) -> Mixed {
        group.axes.iter().fold(Mixed::Static(1), |product, &axis| {
            let size = self.axis_size(group.grid, axis);
            self.out.index_op(ArithMuli, product, size)
        })
    }

    pub(super) fn own_coordinates(&mut self, group: &Group) -> MixedList {
        let rank = self.rank();
        let coordinate = |&axis: &usize| {
            let (stride, size) =
                (self.axis_stride(group.grid, axis), self.axis_size(group.grid, axis));
            let steps = self.out.index_op(ArithDivui, rank, stride);
            self.out.index_op(ArithRemui, steps, size)
        };
        group.axes.iter().map(coordinate).collect()
    }

    /// The place in `group` of the device with these coordinates on its axes.
    pub(super) fn position(&mut self, group: &Group, coordinates: &[Mixed]) -> Mixed {
        group.axes.iter().zip(coordinates).fold(
            Mixed::Static(0),
            |position, (&axis, &coordinate)| {
                let size = self.axis_size(group.grid, axis);
                let scaled = self.out.index_op(ArithMuli, position, size);
                self.out.index_op(ArithAddi, scaled, coordinate)
            },
        )
    }

    /// The rank of the member of `group` with these coordinates on its axes.
    pub(super) fn member_rank(&mut self, group: &Group, coordinates: &[Mixed]) -> Mixed {
        let whole = self.whole(group.grid);
        let mut device = self.own_coordinates(&whole);
        for (&axis, &coordinate) in group.axes.iter().zip(coordinates) {
            device[axis] = coordinate;
        }
        self.position(&whole, &device)
    }

    /// The coordinates of the root or the peer under `key`. The program stops if they are off the grid.
    pub(super) fn peer(&mut self, op: OpId, key: Key, group: &Group) -> Result<MixedList, Refusal> {
        let coordinates =
            self.mixed_list(op, key, self.source.operands(op).get(1..).unwrap_or_default());
        if coordinates.len() != group.axes.len() {
            return Err("it needs one coordinate for each grid axis".into());
        }
        let message = format!(
            "{}: the {} is not on the grid",
            self.source.op_name(op),
            self.out.table().key_name(key)
        );
        for (&axis, &coordinate) in group.axes.iter().zip(&coordinates) {
            let size = self.axis_size(group.grid, axis);
            if !matches!((coordinate, size), (Mixed::Static(at), Mixed::Static(size)) if (0..size).contains(&at))
            {
                let inside = self.compare(IntPredicate::Ult, coordinate, size);
                self.out.assert(inside, &message);
            }
        }
        Ok(coordinates)
    }

    /// The list under `key`, with what the source's `values` have become in its dynamic places.
    pub(super) fn mixed_list(&mut self, op: OpId, key: Key, values: &[ValueId]) -> MixedList {
        let mut values = self.values(values);
        for value in &mut values {
            if self.out.ty(*value) != TypeId::INDEX {
                *value = self.out.value_op(OpKind::ArithIndexCast, &[*value], TypeId::INDEX, &[]);
            }
        }
        self.source.mixed_attr(op, key, &values)
    }

    pub(crate) fn compare(
        &mut self,
        predicate: IntPredicate,
        left: Mixed,
        right: Mixed,
    ) -> ValueId {
        let (left, right) = (self.out.materialize(left), self.out.materialize(right));
        self.out.compare(predicate, left, right)
    }

    fn choose(&mut self, condition: ValueId, then: Mixed, otherwise: Mixed) -> Mixed {
        let (then, otherwise) = (self.out.materialize(then), self.out.materialize(otherwise));
        Mixed::Dynamic(self.out.select(condition, then, otherwise))
    }

    /// The ranks before and after a device in the group of the split axes, or -1.
    fn neighbors(&mut self, op: OpId, grid: GridId) -> Result<MixedList, Refusal> {
        let group = self.grids.group(grid, self.source.array_attr(op, Key::SPLIT_AXES))?;
        let device: MixedList =
            self.values(self.source.operands(op)).into_iter().map(Mixed::Dynamic).collect();
        let whole = self.whole(grid);
        let position = self.position_of_device(&group, &device)?;
        let size = self.group_size(&group);
        let neighbor = |step| {
            let moved = self.out.index_op(ArithAddi, position, Mixed::Static(step));
            let (mut device, mut rest) = (device.clone(), moved);
            for &axis in group.axes.iter().rev() {
                let size = self.axis_size(grid, axis);
                device[axis] = self.out.index_op(ArithRemui, rest, size);
                rest = self.out.index_op(ArithDivui, rest, size);
            }
            let (exists, rank) =
                (self.compare(IntPredicate::Ult, moved, size), self.position(&whole, &device));
            self.choose(exists, rank, Mixed::Static(-1))
        };
        Ok([-1, 1].into_iter().map(neighbor).collect())
    }

    fn position_of_device(&mut self, group: &Group, device: &[Mixed]) -> Result<Mixed, Refusal> {
        if device.len() != self.grids.shape(group.grid).len() {
            return Err("its device needs one coordinate for each grid axis".into());
        }
        let coordinates: MixedList = group.axes.iter().map(|&axis| device[axis]).collect();
        Ok(self.position(group, &coordinates))
    }

    fn shard_shape(&mut self, op: OpId) -> Result<MixedList, Refusal> {
        let source = self.source;
        let mut parts =
            source.operands(op).split(|&operand| source.ty(operand) == TypeId::SHARDING);
        let (dims, device) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let sharding =
            source.operands(op).get(dims.len()).and_then(|&value| source.defining_op(value));
        let sharding = sharding.filter(|&op| source.kind(op) == OpKind::ShardSharding);
        let sharding = sharding.ok_or("its sharding does not come from a `shard.sharding`")?;

        let grid = self.grid_of(sharding)?;
        let mut sizes = self.mixed_list(op, Key::DIMS, dims);
        let device = self.mixed_list(op, Key::DEVICE, device);
        let offsets = self.mixed_list(
            sharding,
            Key::STATIC_SHARDED_DIMS_OFFSETS,
            source.operand_group(sharding, 0),
        );
        let halos =
            self.mixed_list(sharding, Key::STATIC_HALO_SIZES, source.operand_group(sharding, 1));
        let (mut rest, mut halos) = (&offsets[..], halos.chunks(2));
        for (size, axes) in
            sizes.iter_mut().zip(split_axes(source, sharding)).filter(|entry| !entry.1.is_empty())
        {
            let group = self.grids.group(grid, axes)?;
            let count = self.group_size(&group);
            if offsets.is_empty() {
                let spare = self.out.index_op(ArithSubi, count, Mixed::Static(1));
                let rounded = self.out.index_op(ArithAddi, *size, spare);
                *size = self.out.index_op(ArithDivui, rounded, count);
            } else {
                let own = count.constant().and_then(|count| rest.split_off(..count as usize + 1));
                let own = own.ok_or("its shard offsets do not fit the grid")?;
                let position = self.position_of_device(&group, &device)?;
                for (index, ends) in own.windows(2).enumerate() {
                    let is_own =
                        self.compare(IntPredicate::Eq, position, Mixed::Static(index as i64));
                    let length = self.out.index_op(ArithSubi, ends[1], ends[0]);
                    *size = self.choose(is_own, length, *size);
                }
            }
            for &halo in halos.next().unwrap_or_default() {
                *size = self.out.index_op(ArithAddi, *size, halo);
            }
        }
        Ok(sizes)
    }
}
