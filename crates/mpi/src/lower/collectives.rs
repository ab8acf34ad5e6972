//! The shard ops that move data.

use shardwright_ir::OpKind::{self, ArithDivui, ArithMuli, ArithRemui};
use shardwright_ir::shard::{ReductionKind, split_axes};
use shardwright_ir::views::MixedList;
use shardwright_ir::{DYNAMIC, IntPredicate, Key, Mixed, OpId, TypeId, ValueId};

use super::calls::Buffer;
use super::grids::Group;
use super::{Lowering, Refusal};

/// A collective with its tensors checked.
struct Collective {
    op: OpId,
    group: Group,
    input: ValueId,
    result_type: TypeId,
    rank: usize,
    /// Whether the result has a dynamic size.
    is_dynamic: bool,
}

impl Lowering<'_> {
    /// The result of `op`.
    pub(super) fn collective(&mut self, op: OpId) -> Result<ValueId, Refusal> {
        let source = self.source;
        let (input, result) =
            (self.input(op)?, source.results(op).next().ok_or("it has no result")?);
        let (result_type, shape) = (source.ty(result), source.shape(result));
        let elements = [self.element(self.out.ty(input))?, self.element(result_type)?];
        let reduces = matches!(
            source.kind(op),
            OpKind::ShardAllReduce | OpKind::ShardReduce | OpKind::ShardReduceScatter
        );
        if self.out.shape(input).len() != shape.len() || (!reduces && elements[0] != elements[1]) {
            return Err("its result has another rank or element type than its input".into());
        }
        let grid = self.grid_of(op)?;
        let group = self.grids.group(grid, source.array_attr(op, Key::GRID_AXES))?;
        let it = &Collective {
            op,
            group,
            input,
            result_type,
            rank: shape.len(),
            is_dynamic: shape.contains(&DYNAMIC),
        };
        match source.kind(op) {
            _ if reduces => self.reduce(it),
            OpKind::ShardAllGather | OpKind::ShardGather => self.gather(it),
            OpKind::ShardAllSlice => self.all_slice(it),
            OpKind::ShardAllToAll => self.all_to_all(it),
            OpKind::ShardBroadcast | OpKind::ShardScatter => self.spread(it),
            OpKind::ShardShift => self.shift(it),
            OpKind::ShardSend => self.send(it),
            OpKind::ShardRecv => self.recv(it),
            _ => self.update_halo(it),
        }
    }

    /// Finishes the reduction of `tensor` over `group`.
    pub(crate) fn all_reduce(
        &mut self,
        tensor: ValueId,
        group: &Group,
        kind: ReductionKind,
    ) -> Result<ValueId, Refusal> {
        let ty = self.out.ty(tensor);
        let indices = [self.grids.communicator(group), self.reduction(kind, ty, ty)?];
        let (input, sizes) = (self.readable(tensor)?, self.out.sizes(tensor));
        self.produce("shardwright_mpi_allreduce", &[&input], ty, &sizes, &indices)
    }

    fn reduction(
        &self,
        kind: ReductionKind,
        input: TypeId,
        result: TypeId,
    ) -> Result<Mixed, Refusal> {
        let (input, result) = (self.element(input)?, self.element(result)?);
        if !input.reduces_to(&result, kind) {
            return Err(format!(
                "there is no `{}` reduction from {} to {}",
                kind.name(),
                input.name,
                result.name
            ));
        }
        Ok(Mixed::Static(kind as i64))
    }

    fn reduce(&mut self, it: &Collective) -> Result<ValueId, Refusal> {
        let kind = ReductionKind::of(self.source, it.op, Key::REDUCTION);
        let kind = self.reduction(kind, self.out.ty(it.input), it.result_type)?;
        let mut indices = vec![self.grids.communicator(&it.group), kind];
        let (input, mut sizes) = (self.readable(it.input)?, self.out.sizes(it.input));
        let external = match self.source.kind(it.op) {
            OpKind::ShardAllReduce => "shardwright_mpi_allreduce",
            OpKind::ShardReduce => {
                indices.push(self.root(it)?);
                "shardwright_mpi_reduce"
            }
            _ => {
                indices.push(self.scale(it, &mut sizes, Key::SCATTER_AXIS, ArithDivui)?);
                "shardwright_mpi_reduce_scatter"
            }
        };
        self.produce(external, &[&input], it.result_type, &sizes, &indices)
    }

    fn gather(&mut self, it: &Collective) -> Result<ValueId, Refusal> {
        let dim = self.dimension(it, Key::GATHER_AXIS)?;
        let mut indices = vec![self.grids.communicator(&it.group), Mixed::Static(dim as i64)];
        let (input, mut sizes) = (self.readable(it.input)?, self.out.sizes(it.input));
        if self.out.shape(it.input)[dim] == DYNAMIC {
            sizes = self.ask_shape("shardwright_mpi_gather_shape", &[&input], it.rank, &indices)?;
        } else {
            self.scale(it, &mut sizes, Key::GATHER_AXIS, ArithMuli)?;
        }
        let mut external = "shardwright_mpi_allgather";
        if self.source.kind(it.op) == OpKind::ShardGather {
            indices.push(self.root(it)?);
            external = "shardwright_mpi_gather";
        }
        self.produce(external, &[&input], it.result_type, &sizes, &indices)
    }

    fn all_slice(&mut self, it: &Collective) -> Result<ValueId, Refusal> {
        let dim = self.dimension(it, Key::SLICE_AXIS)?;
        let (mut sizes, count) = (self.out.sizes(it.input), self.group_size(&it.group));
        let rest = self.out.index_op(ArithRemui, sizes[dim], count);
        if rest != Mixed::Static(0) {
            let divides = self.compare(IntPredicate::Eq, rest, Mixed::Static(0));
            self.out.assert(
                divides,
                "shard.all_slice: the size is not a multiple of the number of devices",
            );
        }
        sizes[dim] = self.out.index_op(ArithDivui, sizes[dim], count);
        let coordinates = self.own_coordinates(&it.group);
        let position = self.position(&it.group, &coordinates);
        let mut offsets = MixedList::from_elem(Mixed::Static(0), it.rank);
        offsets[dim] = self.out.index_op(ArithMuli, position, sizes[dim]);
        let slice = self.out.extract_slice(it.input, &offsets, &sizes);
        Ok(self.out.cast(slice, it.result_type))
    }

    fn all_to_all(&mut self, it: &Collective) -> Result<ValueId, Refusal> {
        let (input, mut sizes) = (self.readable(it.input)?, self.out.sizes(it.input));
        let split = self.scale(it, &mut sizes, Key::SPLIT_AXIS, ArithDivui)?;
        let concat = self.scale(it, &mut sizes, Key::CONCAT_AXIS, ArithMuli)?;
        let indices = [self.grids.communicator(&it.group), split, concat];
        self.produce("shardwright_mpi_alltoall", &[&input], it.result_type, &sizes, &indices)
    }

    /// A broadcast or a scatter. Only the root's input counts, also for the shape.
    fn spread(&mut self, it: &Collective) -> Result<ValueId, Refusal> {
        let mut indices = vec![self.grids.communicator(&it.group), self.root(it)?];
        let input = self.readable(it.input)?;
        let mut sizes =
            self.arriving_shape(it, "shardwright_mpi_root_shape", &[&input], &indices)?;
        let mut external = "shardwright_mpi_bcast";
        if self.source.kind(it.op) == OpKind::ShardScatter {
            indices.insert(1, self.scale(it, &mut sizes, Key::SCATTER_AXIS, ArithDivui)?);
            external = "shardwright_mpi_scatter";
        }
        self.produce(external, &[&input], it.result_type, &sizes, &indices)
    }

    fn shift(&mut self, it: &Collective) -> Result<ValueId, Refusal> {
        let number =
            |key| self.source.int_attr(it.op, key).ok_or("it needs a `shift_axis` and an `offset`");
        let (axis, offset) = (number(Key::SHIFT_AXIS)?, number(Key::OFFSET)?);
        let rotate = self.source.attr_id(it.op, Key::ROTATE).is_some();
        let line = self.grids.group(it.group.grid, &[axis])?;
        let indices =
            [self.grids.communicator(&line), Mixed::Static(offset), Mixed::Static(rotate.into())];
        let input = self.readable(it.input)?;
        let sizes = self.arriving_shape(it, "shardwright_mpi_shift_shape", &[&input], &indices)?;
        self.produce("shardwright_mpi_shift", &[&input], it.result_type, &sizes, &indices)
    }

    fn send(&mut self, it: &Collective) -> Result<ValueId, Refusal> {
        let coordinates = self.peer(it.op, Key::DESTINATION, &it.group)?;
        let (destination, input) =
            (self.member_rank(&it.group, &coordinates), self.readable(it.input)?);
        self.call("shardwright_mpi_isend", &[&input], &[destination]);
        Ok(self.out.cast(it.input, it.result_type))
    }

    fn recv(&mut self, it: &Collective) -> Result<ValueId, Refusal> {
        let mut source = Mixed::Static(-1);
        if self.source.attr_id(it.op, Key::SOURCE).is_some() {
            let coordinates = self.peer(it.op, Key::SOURCE, &it.group)?;
            source = self.member_rank(&it.group, &coordinates);
        }
        let sizes = self.arriving_shape(it, "shardwright_mpi_recv_shape", &[], &[source])?;
        self.produce("shardwright_mpi_recv", &[], it.result_type, &sizes, &[source])
    }

    /// One dimension after another, so that the corners arrive too.
    fn update_halo(&mut self, it: &Collective) -> Result<ValueId, Refusal> {
        let source = self.source;
        let halos = self.mixed_list(it.op, Key::STATIC_HALO_SIZES, &source.operands(it.op)[1..]);
        let split =
            split_axes(source, it.op).iter().enumerate().filter(|entry| !entry.1.is_empty());
        let mut steps = Vec::new();
        for ((dim, axes), halo) in split.zip(halos.chunks_exact(2)) {
            if dim >= it.rank {
                return Err(format!("dimension {dim} does not exist"));
            }
            let group = self.grids.group(it.group.grid, axes)?;
            if halo != [Mixed::Static(0); 2] {
                steps.push([
                    self.grids.communicator(&group),
                    Mixed::Static(dim as i64),
                    halo[0],
                    halo[1],
                ]);
            }
        }
        if steps.is_empty() {
            return Ok(it.input);
        }
        let input = self.readable(it.input)?;
        let result = self.allocate(it.result_type, |this, dim| this.out.size(it.input, dim))?;
        for (number, indices) in steps.iter().enumerate() {
            self.call(
                "shardwright_mpi_halo",
                &[if number == 0 { &input } else { &result }, &result],
                indices,
            );
        }
        Ok(self.filled(result))
    }

    /// The tensor that `external` writes, given `inputs`, a new buffer and `indices`.
    fn produce(
        &mut self,
        external: &'static str,
        inputs: &[&Buffer],
        ty: TypeId,
        sizes: &[Mixed],
        indices: &[Mixed],
    ) -> Result<ValueId, Refusal> {
        let result = self.allocate(ty, |_, dim| sizes[dim])?;
        self.call(external, &[inputs, &[&result]].concat(), indices);
        Ok(self.filled(result))
    }

    /// The shape of a tensor that comes from another device, whose dynamic sizes may not be ours.
    fn arriving_shape(
        &mut self,
        it: &Collective,
        external: &'static str,
        inputs: &[&Buffer],
        indices: &[Mixed],
    ) -> Result<MixedList, Refusal> {
        if it.is_dynamic {
            self.ask_shape(external, inputs, it.rank, indices)
        } else {
            Ok(self.out.sizes(it.input))
        }
    }

    fn ask_shape(
        &mut self,
        external: &'static str,
        inputs: &[&Buffer],
        rank: usize,
        indices: &[Mixed],
    ) -> Result<MixedList, Refusal> {
        let ty = self.out.table_mut().tensor_type(&[rank as i64], TypeId::INDEX);
        let shape = self.produce(external, inputs, ty, &[], indices)?;
        Ok((0..rank).map(|dim| self.entry(shape, dim)).collect())
    }

    /// Multiplies or divides the dimension under `key` by the size of the group, and returns its number.
    fn scale(
        &mut self,
        it: &Collective,
        sizes: &mut [Mixed],
        key: Key,
        by: OpKind,
    ) -> Result<Mixed, Refusal> {
        let (dim, count) = (self.dimension(it, key)?, self.group_size(&it.group));
        sizes[dim] = self.out.index_op(by, sizes[dim], count);
        Ok(Mixed::Static(dim as i64))
    }

    fn dimension(&self, it: &Collective, key: Key) -> Result<usize, Refusal> {
        let dim = self.source.int_attr(it.op, key).and_then(|dim| usize::try_from(dim).ok());
        dim.filter(|&dim| dim < it.rank)
            .ok_or_else(|| format!("its `{}` is out of range", self.out.table().key_name(key)))
    }

    fn root(&mut self, it: &Collective) -> Result<Mixed, Refusal> {
        let coordinates = self.peer(it.op, Key::ROOT, &it.group)?;
        Ok(self.position(&it.group, &coordinates))
    }
}
