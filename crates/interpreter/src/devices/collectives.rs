//! The ops that move data between devices, and the bytes that they cost.

use shardwright_ir::shard::{ReductionKind, split_axes};
use shardwright_ir::{Key, OpKind, Scalar};

use super::Device;
use super::network::{Channel, Message, Route};
use super::place::{Place, checked_axes};
use crate::calculator::{ADD, Calculator, DIVIDE, MULTIPLY, constant, for_type};
use crate::error::{Fault, Result, bad_shape, malformed, unsupported};
use crate::tensor::{POISON, Tensor, checked_sizes, shape_text};
use crate::value::Invocation;

impl Device<'_> {
    pub(super) fn collective(&mut self, op: &Invocation<'_>, place: &Place<'_>) -> Result<Tensor> {
        use OpKind::*;
        let (data, axes) =
            (op.tensor(0)?, checked_axes(op.array(Key::GRID_AXES), place.grid().len())?);
        let (size, own) = (place.group_size(&axes), place.position(&axes));
        let peer = |key| place.moved(&axes, &op.mixed([key], 1)?[0]);
        let mine = |whole: &Tensor, key| whole.part(op.int(key)?, own, size);
        match op.kind() {
            ShardAllSlice => return mine(data, Key::SLICE_AXIS),
            ShardUpdateHalo => return self.update_halo(op, place),
            ShardSend => {
                let to = peer(Key::DESTINATION)?.rank();
                self.send(op, to, Channel::Direct, data);
                self.count(op, if to == self.rank { 0.0 } else { data.byte_count() as f64 });
                return Ok(data.clone());
            }
            ShardRecv if op.attr(Key::SOURCE).is_none() => {
                return Err(unsupported("`shard.recv` without a source"));
            }
            ShardRecv => {
                let route = Route {
                    from: peer(Key::SOURCE)?.rank(),
                    to: self.rank,
                    channel: Channel::Direct,
                };
                let received = self.network.receive(route)?.data;
                return same_type(data, &received, route.from).map(|()| received);
            }
            _ => {}
        }

        let parts = self.exchange(op, &place.group(&axes), data)?;
        let share = (size - 1) as f64 / size as f64;
        let factor = match op.kind() {
            ShardAllReduce => 2.0 * share,
            ShardAllGather => (size - 1) as f64,
            ShardReduceScatter | ShardAllToAll | ShardScatter => share,
            _ => f64::from(size > 1),
        };
        self.count(op, data.byte_count() as f64 * factor);

        let reduction = ReductionKind::of(op.body, op.op, Key::REDUCTION);
        let pieces = |key| parts.iter().map(|part| mine(part, key)).collect::<Result<Vec<_>>>();
        let root = || peer(Key::ROOT).map(|root| root.position(&axes));
        let at_root =
            |result: Tensor| if root()? == own { Ok(result) } else { undefined_like(&result) };
        match op.kind() {
            ShardAllGather => Tensor::concat(&parts, op.int(Key::GATHER_AXIS)?),
            ShardGather => at_root(Tensor::concat(&parts, op.int(Key::GATHER_AXIS)?)?),
            ShardAllReduce => combine(reduction, &parts, op.result_scalar()?),
            ShardReduce => at_root(combine(reduction, &parts, op.result_scalar()?)?),
            ShardReduceScatter => {
                combine(reduction, &pieces(Key::SCATTER_AXIS)?, op.result_scalar()?)
            }
            ShardAllToAll => Tensor::concat(&pieces(Key::SPLIT_AXIS)?, op.int(Key::CONCAT_AXIS)?),
            ShardBroadcast => Ok(parts[root()?].clone()),
            ShardScatter => mine(&parts[root()?], Key::SCATTER_AXIS),
            _ => match shift_source(op, place, &axes)? {
                Some(source) => Ok(parts[source].clone()),
                None => undefined_like(data),
            },
        }
    }

    fn update_halo(&mut self, op: &Invocation<'_>, place: &Place<'_>) -> Result<Tensor> {
        let (mut data, mut sent) = (op.tensor(0)?.clone(), 0);
        let halos = checked_sizes(&op.mixed([Key::STATIC_HALO_SIZES], 1)?[0])?;
        let split =
            split_axes(op.body, op.op).iter().enumerate().filter(|entry| !entry.1.is_empty());
        for ((dimension, axes), &[low, high]) in split.zip(halos.as_chunks().0) {
            let axes = checked_axes(axes, place.grid().len())?;
            let (own, size) = (place.position(&axes), data.size(dimension as i64)?);
            if low.saturating_add(high) > size {
                return Err(bad_shape(format!(
                    "halos of {low} and {high} exceed a dimension of size {size}"
                )));
            }
            let parts = self.exchange(op, &place.group(&axes), &data)?;
            let row_bytes = data.byte_count() / size.max(1);
            if let Some(before) = parts.get(own.wrapping_sub(1)) {
                let end = before.size(dimension as i64)?.saturating_sub(high);
                data.set_rows(
                    dimension,
                    0,
                    &before.rows(dimension, end.saturating_sub(low), low)?,
                )?;
                sent += high * row_bytes;
            }
            if let Some(after) = parts.get(own + 1) {
                after.size(dimension as i64)?;
                data.set_rows(dimension, size - high, &after.rows(dimension, low, high)?)?;
                sent += low * row_bytes;
            }
        }
        self.count(op, sent as f64);
        Ok(data)
    }

    /// Every member's `data`, in the order of `group`. All must be in the same collective.
    pub(crate) fn exchange(
        &self,
        op: &Invocation<'_>,
        group: &[usize],
        data: &Tensor,
    ) -> Result<Vec<Tensor>> {
        for &member in group.iter().filter(|&&member| member != self.rank) {
            self.send(op, member, Channel::Collective, data);
        }
        let part = |&from: &usize| {
            if from == self.rank { Ok(data.clone()) } else { self.receive(op, from, data) }
        };
        group.iter().map(part).collect()
    }

    /// Sends `data` to the device `to`, and returns that of the device `from`.
    pub(crate) fn pass(
        &self,
        op: &Invocation<'_>,
        from: Option<usize>,
        to: Option<usize>,
        data: &Tensor,
    ) -> Result<Option<Tensor>> {
        to.into_iter().for_each(|to| self.send(op, to, Channel::Collective, data));
        from.map(|from| self.receive(op, from, data)).transpose()
    }

    /// What the device `from` sends in the collective in which this one has `data`.
    fn receive(&self, op: &Invocation<'_>, from: usize, data: &Tensor) -> Result<Tensor> {
        let message =
            self.network.receive(Route { from, to: self.rank, channel: Channel::Collective })?;
        let (ours, theirs) = (&op.body[op.op], &op.body[message.op]);
        if (ours.kind, ours.attrs) != (theirs.kind, theirs.attrs) {
            let message =
                format!("device {from} is in another collective, a `{}`", theirs.kind.name());
            return Err(Fault::Communication(message).into());
        }
        // Shards with halos may differ in size.
        if ours.kind != OpKind::ShardUpdateHalo {
            same_type(data, &message.data, from)?;
        }
        Ok(message.data)
    }

    fn send(&self, op: &Invocation<'_>, to: usize, channel: Channel, data: &Tensor) {
        self.network.send(
            Route { from: self.rank, to, channel },
            Message { op: op.op, data: data.clone() },
        );
    }

    pub(crate) fn count(&mut self, op: &Invocation<'_>, bytes: f64) {
        self.traffic.bytes += bytes;
        *self.traffic.collectives.entry(op.kind()).or_default() += 1;
    }
}

/// The arith op behind a reduction kind.
pub(super) fn combiner(kind: ReductionKind, scalar: Scalar) -> Result<OpKind> {
    use OpKind::*;
    let is_unsigned = matches!(scalar, Scalar::Unsigned(_) | Scalar::Int(1));
    Ok(match kind {
        ReductionKind::Sum | ReductionKind::Average => for_type(ADD, scalar),
        ReductionKind::Product => for_type(MULTIPLY, scalar),
        ReductionKind::Max => {
            for_type([ArithMaximumf, if is_unsigned { ArithMaxui } else { ArithMaxsi }], scalar)
        }
        ReductionKind::Min => {
            for_type([ArithMinimumf, if is_unsigned { ArithMinui } else { ArithMinsi }], scalar)
        }
        ReductionKind::BitwiseAnd => ArithAndi,
        ReductionKind::BitwiseOr => ArithOri,
        ReductionKind::BitwiseXor => ArithXori,
        ReductionKind::Generic => {
            return Err(unsupported("a `generic` reduction, which does not say how to combine"));
        }
    })
}

/// Reduces `parts` in order, as the type `to`. This is the network's work, which is not counted.
pub(super) fn combine(kind: ReductionKind, parts: &[Tensor], to: Scalar) -> Result<Tensor> {
    let (mut calculator, combiner) = (Calculator::default(), combiner(kind, to)?);
    let (first, rest) = parts.split_first().ok_or_else(|| malformed("group"))?;
    // Like any other sum of narrow floats, it is rounded once.
    let wide = if to.is_float() && to.width() < 32 { Scalar::F64 } else { to };
    let mut total = calculator.convert(first, wide)?;
    for part in rest {
        let part = calculator.convert(part, wide)?;
        total = calculator.op(combiner, &[&total, &part])?;
    }
    if kind == ReductionKind::Average {
        let divide = match to {
            Scalar::Unsigned(_) => OpKind::ArithDivui,
            _ => for_type(DIVIDE, to),
        };
        total = calculator.op(divide, &[&total, &constant(parts.len() as i64, wide)])?;
    }
    calculator.convert(&total, to)
}

/// The position in the group of the device whose data a `shard.shift` brings here.
fn shift_source(op: &Invocation<'_>, place: &Place<'_>, axes: &[usize]) -> Result<Option<usize>> {
    let axis = op.int(Key::SHIFT_AXIS)? as usize;
    if !axes.contains(&axis) {
        return Err(malformed("shift axis"));
    }
    let (source, size) = (
        place.coordinates()[axis] as i128 - i128::from(op.int(Key::OFFSET)?),
        place.grid()[axis] as i128,
    );
    if !op.flag(Key::ROTATE) && !(0..size).contains(&source) {
        return Ok(None);
    }
    Ok(Some(place.moved(&[axis], &[source.rem_euclid(size) as i64])?.position(axes)))
}

fn same_type(own: &Tensor, received: &Tensor, from: usize) -> Result<()> {
    let message = if own.shape() != received.shape() {
        format!(
            "device {from} sends {} elements where {} are expected",
            shape_text(received.shape()),
            shape_text(own.shape())
        )
    } else if own.scalar() != received.scalar() {
        format!("device {from} sends another element type")
    } else {
        return Ok(());
    };
    Err(Fault::Communication(message).into())
}

fn undefined_like(tensor: &Tensor) -> Result<Tensor> {
    Tensor::filled(tensor.scalar(), tensor.shape(), POISON)
}
