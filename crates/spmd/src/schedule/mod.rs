//! When the reshards of a function start on a machine, and which of them travel together.
//!
//! [`steps()`](crate::steps) puts each reshard just before its first use. A schedule only moves some to earlier
//! steps of their block, which may be in an earlier segment. It sees the steps of the whole function in one
//! row, so it does not depend on where segments end.

mod agenda;
mod block;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_ir::{Column, OpKind, OwnedName, Scalar, Shape, id_at, index_of};
use shardwright_sharding::{Graph, Layout, Machine, NodeKind, Wire, WireId, reshard};

pub use agenda::Agenda;
use agenda::{Entry, Input};
use block::{Block, Candidate};

use crate::ShardId;

/// A reshard starts before at most this many annotations of its tensor, which keeps the time linear.
const MOST_ANNOTATIONS: usize = 8;

/// How one segment departs from the order of its steps.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schedule {
    /// The reshards that start before some steps, sorted by step.
    pub batches: Vec<Batch>,
    /// The numbers of the steps that a batch does instead, in order: conversions, and ops that only prepare those.
    pub skipped: Vec<u32>,
}

/// Reshards that share each of their collectives, or one that only starts early.
#[derive(Clone, Debug, PartialEq)]
pub struct Batch {
    /// The number of the step that it comes before.
    pub before: u32,
    /// In the order of their first uses.
    pub members: Vec<Member>,
}

/// One reshard of a [`Batch`].
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    /// What it does.
    pub transfer: Arc<Transfer>,
    /// The shard that it starts from.
    pub source: Source,
    /// What is first done to that shard.
    pub preparation: Option<Preparation>,
}

/// A copy of the op that gives a reshard its input. Without it, the gather of a weight that is cast or transposed
/// just before its use could not start early.
#[derive(Clone, Debug, PartialEq)]
pub struct Preparation {
    /// What it does.
    pub change: Change,
    /// The shape of the shard that it takes.
    pub shape: Shape,
    /// The element type of that.
    pub scalar: Scalar,
}

/// What a [`Preparation`] does.
#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    /// This op converts from one type of floats to another.
    Cast(OpKind),
    /// The dimensions get this order.
    Transpose(Shape),
}

/// A shard that a [`Member`] reads.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// One of the segment that has the batch.
    Shard(ShardId),
    /// One that a later segment would have read. It is defined outside all regions.
    Named(OwnedName),
}

/// A [`Conversion`](crate::Conversion) in terms that any segment can write.
#[derive(Debug, PartialEq)]
pub struct Transfer {
    /// The name of its result.
    pub name: OwnedName,
    /// The global shape, which is static.
    pub shape: Shape,
    /// The element type.
    pub scalar: Scalar,
    /// The layouts before and after.
    pub ends: [Arc<Layout>; 2],
    /// The steps between them.
    pub moves: Arc<[reshard::Step]>,
    /// Whether it repeats an earlier one to save memory.
    pub is_repeated: bool,
}

impl Transfer {
    /// The bytes of the shard before and after.
    fn bytes(&self) -> [f64; 2] {
        let element = f64::from(self.scalar.bytes());
        self.ends.each_ref().map(|layout| layout.shard_elements(&self.shape) * element)
    }

    /// Whether it finishes a reduction, and needs no more memory afterwards.
    fn is_sum(&self) -> bool {
        let [before, after] = self.bytes();
        self.ends[0].partial.is_some() && after <= before
    }
}

/// A step of the function: the number of its segment, and its number there.
type Place = (usize, u32);

/// The schedule of each segment of `graph`, from their `agendas`. The reshards that have started early and are
/// not needed yet hold at most `most_in_flight` bytes.
pub fn schedule(
    graph: &Graph,
    machine: &Machine,
    agendas: &[&Agenda],
    most_in_flight: u64,
) -> Vec<Schedule> {
    let mut scheduler = Scheduler {
        graph,
        agendas,
        converted: FxHashMap::default(),
        copied_preludes: FxHashMap::default(),
        out: vec![Schedule::default(); agendas.len()],
    };
    let mut open = vec![Block::default()];
    for (segment, agenda) in agendas.iter().enumerate() {
        for (step, entry) in (0..).zip(&agenda.entries) {
            let (place, is_outermost) = ((segment, step), open.len() == 1);
            let block = open.last_mut().expect("the body is open");
            match entry {
                Entry::Work(seconds) | Entry::Prelude(seconds, _) => {
                    block.add_step(place, *seconds)
                }
                Entry::Convert(name, movable) => {
                    block.add_step(place, 0.0);
                    if let Some((transfer, input)) = movable.as_deref() {
                        block.add_candidate(scheduler.candidate(place, transfer, input));
                    }
                    scheduler.converted.extend(is_outermost.then_some((name, place)));
                }
                Entry::Enter => {
                    block.enter_frame(place);
                    open.push(Block::default());
                }
                Entry::Leave => {
                    let block = open.pop().expect("a region is open");
                    scheduler.add(block.batches(machine, most_in_flight));
                }
                Entry::Hand => block.hand(place),
            }
        }
    }
    open.into_iter().for_each(|body| scheduler.add(body.batches(machine, most_in_flight)));
    scheduler.finish()
}

struct Scheduler<'a> {
    graph: &'a Graph,
    agendas: &'a [&'a Agenda],
    /// The conversions outside all regions, by the names of their results.
    converted: FxHashMap<&'a OwnedName, Place>,
    /// How many reshards no longer read the result of each prelude.
    copied_preludes: FxHashMap<Place, u32>,
    out: Vec<Schedule>,
}

impl<'a> Scheduler<'a> {
    fn candidate(
        &self,
        place: Place,
        transfer: &'a Arc<Transfer>,
        input: &'a Input,
    ) -> Candidate<'a> {
        if transfer.is_sum() {
            // It may pass a region, which could have the name of its tensor too if that is not defined yet.
            let after = self.definition(place, input, self.named(place, input));
            return Candidate { place, transfer, input, after, prelude: None };
        }
        let ready = |place, input| self.definition(place, input, self.computed(place, input));
        let after = ready(place, input);
        let prelude = after.and_then(|at| match &self.agendas[at.0].entries[at.1 as usize] {
            Entry::Prelude(_, prelude) if prelude.name == input.name => {
                Some((at, &**prelude, ready(at, &prelude.input)))
            }
            _ => None,
        });
        Candidate { place, transfer, input, after, prelude }
    }

    /// The last step that must come before the step at `place` can read `input`, whose `tensor` a step defines.
    fn definition(&self, place: Place, input: &Input, tensor: Option<Place>) -> Option<Place> {
        let copy = match input.converted {
            Some(step) => Some((place.0, step)),
            None if input.is_import => self.converted.get(&input.name).copied(),
            None => None,
        };
        tensor.max(copy)
    }

    /// The step that defines the tensor of `input`, which the step at this place reads. An argument has none.
    fn named(&self, (segment, step): Place, input: &Input) -> Option<Place> {
        let is_import = index_of(input.wire) < self.graph.outline(segment).imports;
        match input.defined {
            None if is_import => self.exported(self.graph.wire(segment, input.wire)),
            defined => Some((segment, defined.unwrap_or(step))),
        }
    }

    /// The same, but past the annotations that only give a tensor another name.
    fn computed(&self, place: Place, input: &Input) -> Option<Place> {
        let (graph, named) = (self.graph, self.named(place, input));
        let operand = |&wire: &WireId| {
            let node = graph.producers[wire];
            matches!(graph.nodes[node].kind, NodeKind::Annotation(_)).then(|| graph.uses(node)[0])
        };
        let roots = std::iter::successors(operand(&graph.wire(place.0, input.wire)), operand);
        roots.take(MOST_ANNOTATIONS).last().map_or(named, |root| named.min(self.exported(root)))
    }

    /// The last step that defines `wire`.
    fn exported(&self, wire: WireId) -> Option<Place> {
        let (graph, node) = (self.graph, self.graph.producers[wire]);
        let (segment, local) = graph.locate(node)?;
        let result = graph.result_port(wire) - graph.nodes[node].operand_ports as usize;
        let (agenda, local) =
            (self.agendas[segment], graph.outline(segment).nodes[local].results().nth(result)?);
        Some((segment, agenda.defined[local].unwrap_or(agenda.entries.len() as u32)))
    }

    /// Adds batches, each with the step that it comes before.
    fn add(&mut self, batches: Vec<(Place, Vec<Candidate>)>) {
        for (before, candidates) in batches {
            let mut members = Vec::with_capacity(candidates.len());
            for Candidate { place, transfer, input, prelude, .. } in candidates {
                self.out[place.0].skipped.push(place.1);
                let prelude = prelude.filter(|prelude| prelude.0 >= before);
                // An annotation between the two still reads the prelude's result, which must then stay.
                let read = self.graph.wire(place.0, input.wire);
                if let Some((at, ..)) =
                    prelude.filter(|it| self.graph.wire(it.0.0, it.1.result) == read)
                {
                    *self.copied_preludes.entry(at).or_default() += 1;
                }
                let (reader, input) =
                    prelude.map_or((place, input), |prelude| (prelude.0, &prelude.1.input));
                let source = match reader.0 == before.0 {
                    true => Source::Shard(input.shard),
                    false => Source::Named(input.name.clone()),
                };
                let preparation = prelude.map(|prelude| prelude.1.preparation.clone());
                members.push(Member { transfer: transfer.clone(), source, preparation });
            }
            self.out[before.0].batches.push(Batch { before: before.1, members });
        }
    }

    fn finish(mut self) -> Vec<Schedule> {
        if !self.copied_preludes.is_empty() {
            let mut reads = Column::<Wire, u32>::filled(self.graph.wires.len(), 0);
            for (segment, agenda) in self.agendas.iter().enumerate() {
                for (local, &count) in agenda.reads.as_slice().iter().enumerate() {
                    reads[self.graph.wire(segment, id_at(local))] += count;
                }
            }
            for (&(segment, step), &copies) in &self.copied_preludes {
                if let Entry::Prelude(_, prelude) = &self.agendas[segment].entries[step as usize]
                    && reads[self.graph.wire(segment, prelude.result)] == copies
                {
                    self.out[segment].skipped.push(step);
                }
            }
        }
        for schedule in &mut self.out {
            schedule.skipped.sort_unstable();
            schedule.batches.sort_by_key(|batch| batch.before);
        }
        self.out
    }
}
