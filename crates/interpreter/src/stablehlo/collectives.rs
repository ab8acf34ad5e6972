//! The ops that move data between processes, and the bytes that they cost.

use shardwright_ir::stablehlo::{ChannelHandle, matrix, replica_groups};
use shardwright_ir::{Key, OpKind};
use smallvec::SmallVec;

use super::numbers::convert;
use super::regions::{Host, fold};
use crate::devices::Device;
use crate::error::{Fault, Result, malformed, unsupported};
use crate::ops::unknown;
use crate::tensor::{Array, Tensor};
use crate::value::{Invocation, Value, Values};

pub(super) fn execute(host: &mut dyn Host<'_>, op: &Invocation<'_>) -> Result<Values> {
    use OpKind::*;
    let (kind, program) = (op.kind(), host.program());
    let outside = || unsupported(format!("`{}` outside a manual computation", kind.name()));
    let device = host.device().ok_or_else(outside)?;
    let id = |number: usize| Ok(Tensor::single(op.result_scalar()?, number as u64).into());
    let lists = match kind {
        StablehloPartitionId => return id(device.rank % device.partitions),
        StablehloReplicaId => return id(device.rank / device.partitions),
        StablehloCollectivePermute => matrix(op.body, op.op, Key::SOURCE_TARGET_PAIRS),
        _ => replica_groups(op.body, op.op, |name| program.named_mesh(name).cloned()),
    };
    let (rank, groups) =
        (device.rank, groups(op, device, lists.ok_or_else(|| malformed("groups"))?)?);
    let data = op.operands.iter().cloned().map(Value::into_tensor).collect::<Result<Vec<_>>>()?;
    let bytes = data.iter().map(Tensor::byte_count).sum::<usize>() as f64;
    let zeros = |like: &Tensor| Tensor::filled(like.scalar(), like.shape(), 0);
    if kind == StablehloCollectivePermute {
        let peer = |side: usize| {
            groups.iter().find(|it| it.get(side) == Some(&rank))?.get(1 - side).copied()
        };
        device.count(op, if peer(0).is_some_and(|to| to != rank) { bytes } else { 0.0 });
        let received = device.pass(op, peer(1), peer(0), &data[0])?;
        return results(op, [received.map_or_else(|| zeros(&data[0]), Ok)]);
    }
    let Some((group, own)) =
        groups.iter().find_map(|it| Some((it, it.iter().position(|&it| it == rank)?)))
    else {
        let left_out = Fault::Communication("it is in none of the groups".into());
        return if kind == StablehloCollectiveBroadcast {
            results(op, data.iter().map(zeros))
        } else {
            Err(left_out.into())
        };
    };
    let (size, share) = (group.len(), (group.len() - 1) as f64 / group.len() as f64);
    let factor = match kind {
        StablehloAllReduce => 2.0 * share,
        StablehloAllGather => (size - 1) as f64,
        StablehloReduceScatter | StablehloAllToAll => share,
        _ => f64::from(size > 1),
    };
    device.count(op, bytes * factor);
    let gathered: Vec<Vec<Tensor>> =
        data.iter().map(|it| device.exchange(op, group, it)).collect::<Result<_>>()?;
    // With dynamic roots, the last operand has one for each of the others.
    let roots = data.last().filter(|_| data.len() > op.body.results(op.op).len());
    let roots = roots.map_or(Ok(SmallVec::new()), |roots| roots.ints("the root"))?;
    let result = |(number, parts): (usize, &Vec<Tensor>)| {
        let mine = |key| {
            parts.iter().map(|it| it.part(op.int(key)?, own, size)).collect::<Result<Vec<_>>>()
        };
        let root = roots.get(number).map_or(0, |&root| root as usize);
        match kind {
            StablehloAllGather => Tensor::concat(parts, op.int(Key::ALL_GATHER_DIM)?),
            StablehloAllToAll => {
                Tensor::concat(&mine(Key::SPLIT_DIMENSION)?, op.int(Key::CONCAT_DIMENSION)?)
            }
            StablehloCollectiveBroadcast => {
                parts.get(root).cloned().ok_or_else(|| malformed("root"))
            }
            StablehloReduceScatter => combine(host, op, number, &mine(Key::SCATTER_DIMENSION)?),
            StablehloAllReduce => combine(host, op, number, parts),
            StablehloCollectiveReduce if own == root => combine(host, op, number, parts),
            StablehloCollectiveReduce => zeros(&combine(host, op, number, parts)?),
            _ => unknown(op),
        }
    };
    results(op, gathered.iter().enumerate().map(result))
}

fn results(
    op: &Invocation<'_>,
    tensors: impl IntoIterator<Item = Result<Tensor>>,
) -> Result<Values> {
    op.body
        .results(op.op)
        .zip(tensors)
        .map(|(result, tensor)| Value::typed(tensor?, op.body, op.body.ty(result)))
        .collect()
}

/// The devices of the groups that may hold `device`. What the `lists` count depends on the channel.
fn groups(
    op: &Invocation<'_>,
    device: &Device<'_>,
    lists: Vec<Vec<i64>>,
) -> Result<Vec<Vec<usize>>> {
    use OpKind::*;
    let (partitions, partition) = (device.partitions, device.rank % device.partitions);
    let has_channel = ChannelHandle::of(op.body, op.op).is_some_and(|channel| channel.handle > 0);
    let may_be_global =
        matches!(op.kind(), StablehloAllGather | StablehloAllReduce | StablehloReduceScatter);
    let (count, step, firsts) = match (has_channel, may_be_global) {
        (false, _) => (device.total() / partitions, partitions, partition..partition + 1),
        (true, true) if op.flag(Key::USE_GLOBAL_DEVICE_IDS) => (device.total(), 1, 0..1),
        (true, true) => (device.total() / partitions, partitions, 0..partitions),
        (true, false) => (partitions, 1, device.rank - partition..device.rank - partition + 1),
    };
    if let Some(id) = lists.iter().flatten().find(|&id| !(0..count as i64).contains(id)) {
        return Err(
            Fault::Communication(format!("its groups name number {id} out of {count}")).into()
        );
    }
    let is_all = lists.is_empty() && op.kind() != StablehloCollectivePermute;
    let lists = if is_all { vec![(0..count as i64).collect()] } else { lists };
    let members = |ids: &Vec<i64>| {
        firsts
            .clone()
            .flat_map(|first| ids.iter().map(move |&id| first + id as usize * step))
            .collect()
    };
    Ok(lists.iter().map(members).collect())
}

/// Reduces `parts` in order, to result number `number`. This is the network's work, which is not counted.
fn combine(
    host: &mut dyn Host<'_>,
    op: &Invocation<'_>,
    number: usize,
    parts: &[Tensor],
) -> Result<Tensor> {
    let ty = op.body.ty(op.body.results(op.op).get(number).ok_or_else(|| malformed("result"))?);
    let array = |part: &Tensor| Value::typed(part.clone(), op.body, ty)?.array();
    let parts: Vec<Array> = parts
        .iter()
        .map(|it| convert(host.calculator(), &array(it)?, op.body, ty))
        .collect::<Result<_>>()?;
    let (lanes, work) = (parts[0].len(), host.calculator().unit.work);
    let stack = |parts: &[&Tensor]| {
        let words = parts[1..].iter().flat_map(|part| part.words()).copied();
        Ok(Tensor::new(parts[0].scalar(), &[parts.len() - 1, lanes], words.collect()))
    };
    let total =
        fold(host, op, 0, vec![parts[0].reshaped(&[lanes])?], &[Array::zip(&parts, stack)?])?.pop();
    host.calculator().unit.work = work;
    total.ok_or_else(|| malformed("reducer"))?.reshaped(parts[0].shape())?.into_tensor()
}
