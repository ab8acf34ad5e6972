//! Ops that run a body on every device, in a program that is otherwise whole.

use shardwright_ir::sdy::{self, TensorSharding};
use shardwright_ir::{Attr, AttrId};

use super::Machine;
use crate::devices::{Layout, check_device_count, on_devices};
use crate::error::{Result, malformed, unsupported};
use crate::value::{Invocation, Value, Values};

impl<'a> Machine<'a> {
    /// Each device takes its shards along the manual axes, runs the body, and assembles the results.
    /// Along the other axes the devices repeat each other.
    pub(super) fn manual_computation(&mut self, op: Invocation<'a>) -> Result<Values> {
        let (program, body) = (self.program, self.body);
        let (taken, given) =
            (sdy::operand_shardings(body, op.op), sdy::result_shardings(body, op.op));
        let manual = sdy::manual_axes(body, op.op);
        let Some(first) = taken.iter().chain(given).next().filter(|_| !manual.is_empty()) else {
            return self.nested(op.op, 0, op.operands);
        };
        let mesh = program.mesh(&first.mesh)?;
        let count = mesh.device_count() as usize;
        let Some(rank) = self.device.as_ref().map(|device| device.rank) else {
            check_device_count(count)?;
            let outcomes = self.fork(vec![op.operands; count], count, |machine, operands| {
                machine.manual_computation(Invocation { body: machine.body, op: op.op, operands })
            })?;
            let distinct: i64 =
                mesh.axes.iter().filter(|it| manual.contains(&it.0)).map(|it| it.1).product();
            let work: u64 = outcomes.iter().map(|outcome| outcome.1).sum();
            self.calculator.unit.work += work * distinct as u64 / count as u64;
            return Ok(outcomes.into_iter().next().map(|outcome| outcome.0).unwrap_or_default());
        };
        let layout = |it: &TensorSharding| {
            Layout::on_mesh(it, program.mesh(&it.mesh)?, |axis| manual.contains(&axis.name))
        };
        let block = body.region_entry(op.op, 0).ok_or_else(|| malformed("region"))?;
        let mut shards = Values::new();
        for ((whole, sharding), &argument) in
            op.operands.iter().zip(taken).zip(body.arguments(block))
        {
            let layout = layout(sharding)?;
            let shard = layout.shard(&whole.clone().into_tensor()?, &layout.place(rank, count)?)?;
            shards.push(Value::typed(shard, body, body.ty(argument))?);
        }
        let (shards, mut results) = (self.nested(op.op, 0, shards)?, Values::new());
        let device = self.device.as_ref().ok_or_else(|| malformed("device"))?;
        for ((shard, sharding), result) in shards.into_iter().zip(given).zip(body.results(op.op)) {
            let layout = layout(sharding)?;
            let place = layout.place(rank, count)?;
            let whole = layout.assembled(shard.into_tensor()?, &place, |group, data| {
                device.exchange(&op, group, data)
            })?;
            results.push(Value::typed(whole, body, body.ty(result))?);
        }
        Ok(results)
    }

    /// The op with which StableHLO's own tests call a function for each replica and partition.
    pub(super) fn run_parallel(&mut self, op: &Invocation<'a>) -> Result<Values> {
        let table = self.body.table();
        let items =
            |&attr: &AttrId| if let Attr::List(items) = &table[attr] { &items[..] } else { &[] };
        let replicas = self.body.list_attr(op.op, op.key("programs")?);
        let (mut operands, mut calls) = (op.operands.iter().cloned(), Vec::new());
        for &attr in replicas.iter().flat_map(items) {
            let Attr::Symbol(name) = &table[attr] else { return Err(malformed("programs")) };
            let callee = self.program.routine(name).filter(|_| self.device.is_none());
            let count =
                callee.ok_or_else(|| unsupported(format!("@{name} here")))?.function.inputs.len();
            calls.push((name, Values::from_iter(operands.by_ref().take(count))));
        }
        let partitions = replicas.first().map_or(0, |replica| items(replica).len()).max(1);
        let outcomes = self
            .fork(calls, partitions, |machine, (name, arguments)| machine.call(name, arguments))?;
        Ok(outcomes.into_iter().flat_map(|outcome| outcome.0).collect())
    }

    /// Runs `job` on a device for each of `inputs`, and returns the results and the work of each.
    fn fork<I: Send>(
        &self,
        inputs: Vec<I>,
        partitions: usize,
        job: impl Fn(&mut Machine<'_>, I) -> Result<Values> + Sync,
    ) -> Result<Vec<(Values, u64)>> {
        let (program, schedule, unit) = (self.program, self.frame.schedule, &self.calculator.unit);
        on_devices(inputs, partitions, |device, input| {
            let mut machine = Machine::new(program, Some(device), schedule, unit.clone());
            Ok((job(&mut machine, input)?, machine.calculator.unit.work - unit.work))
        })
    }
}
