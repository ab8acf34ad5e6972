//! Devices, and the shard dialect on them. Every grid is a row-major view of the same devices.

mod collectives;
mod layout;
mod network;
mod place;
mod threads;

use std::collections::BTreeMap;
use std::sync::Arc;

use shardwright_ir::shard::Sharding;
use shardwright_ir::{Family, Key, OpKind};
use smallvec::smallvec;

use crate::error::{Result, malformed, unsupported};
use crate::program::Program;
use crate::tensor::{Dims, checked_sizes};
use crate::value::{Invocation, Value, Values};

pub(crate) use layout::Layout;
use network::Network;
pub(crate) use place::Place;
pub(crate) use threads::{check_device_count, on_devices, on_threads};

/// What a device sent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Traffic {
    /// The bytes, if each group were a ring.
    pub bytes: f64,
    /// How often it took part in each kind of op that sends.
    pub collectives: BTreeMap<OpKind, u64>,
}

/// One device's end of the network. Dropping it tells the others that it sends nothing more.
pub(crate) struct Device<'a> {
    pub(crate) rank: usize,
    /// Devices are numbered by their replica, and then by which of its so many partitions they are.
    pub(crate) partitions: usize,
    network: &'a Network,
    pub(crate) traffic: Traffic,
}

impl Device<'_> {
    /// How many devices there are.
    pub(crate) fn total(&self) -> usize {
        self.network.size()
    }
}

impl Drop for Device<'_> {
    fn drop(&mut self) {
        self.network.leave();
    }
}

/// Runs a shard op on `device`, or in the whole program.
pub(crate) fn execute(
    program: &Program<'_>,
    device: Option<&mut Device<'_>>,
    mut op: Invocation<'_>,
) -> Result<Values> {
    let indices =
        |values: &[usize]| values.iter().map(|&value| Value::index(value as i64)).collect();
    let grid = || program.grid(op.text(Key::GRID));
    match op.kind() {
        OpKind::ShardShard if device.is_none() => return Ok(op.take_tensor(0)?.into()),
        OpKind::ShardShard => {
            return Err(unsupported("`shard.shard` on a device: it is not partitioned"));
        }
        OpKind::ShardSharding => return sharding(&op),
        OpKind::ShardGetSharding => return Ok(smallvec![Value::Sharding(Arc::default())]),
        OpKind::ShardGridShape => return Ok(indices(&along_axes(&op, grid()?)?)),
        OpKind::ShardShardShape => return Ok(indices(&shard_shape(program, &op)?)),
        OpKind::ShardNeighborsLinearIndices => return neighbours(&op, grid()?),
        _ => {}
    }
    let device = device.ok_or_else(|| {
        unsupported(format!("`{}` in the whole program, which is on no device", op.kind().name()))
    })?;
    let place = Place::of(grid()?, device.rank, device.total())?;
    match op.kind() {
        kind if kind.family() == Family::Collective => Ok(device.collective(&op, &place)?.into()),
        OpKind::ShardProcessMultiIndex => Ok(indices(&along_axes(&op, place.coordinates())?)),
        _ => Ok(indices(&[device.rank])),
    }
}

fn sharding(op: &Invocation<'_>) -> Result<Values> {
    let sharding = Sharding::of(op.body, op.op).ok_or_else(|| malformed("grid"))?;
    let [offsets, halos] =
        op.mixed([Key::STATIC_SHARDED_DIMS_OFFSETS, Key::STATIC_HALO_SIZES], 0)?;
    let sharding =
        Sharding { offsets: offsets[..].into(), halo_sizes: halos[..].into(), ..sharding };
    Ok(smallvec![Value::Sharding(Arc::new(sharding))])
}

/// The entries of `values` at the op's `axes`, or all of them.
fn along_axes(op: &Invocation<'_>, values: &[usize]) -> Result<Dims> {
    match place::checked_axes(op.array(Key::AXES), values.len())? {
        axes if axes.is_empty() => Ok(values.into()),
        axes => Ok(axes.iter().map(|&axis| values[axis]).collect()),
    }
}

fn shard_shape(program: &Program<'_>, op: &Invocation<'_>) -> Result<Dims> {
    let position = op.operands.iter().position(|value| matches!(value, Value::Sharding(_)));
    let position = position.ok_or_else(|| malformed("sharding"))?;
    let Value::Sharding(sharding) = &op.operands[position] else {
        return Err(malformed("sharding"));
    };
    let ([shape], [device]) = (op.mixed([Key::DIMS], 0)?, op.mixed([Key::DEVICE], position + 1)?);
    let grid = program.grid(&sharding.grid)?;
    let windows =
        Layout::new(sharding, grid)?.windows(&checked_sizes(&shape)?, &Place::at(grid, &device)?);
    Ok(windows.iter().map(layout::Window::shard_size).collect())
}

fn neighbours(op: &Invocation<'_>, grid: &[usize]) -> Result<Values> {
    let place = Place::at(grid, &op.indices(0)?)?;
    let axes = place::checked_axes(op.array(Key::SPLIT_AXES), grid.len())?;
    let (group, own) = (place.group(&axes), place.position(&axes));
    let neighbour =
        |position: usize| Value::index(group.get(position).map_or(-1, |&rank| rank as i64));
    Ok(smallvec![neighbour(own.wrapping_sub(1)), neighbour(own + 1)])
}
