//! From the per-device code to its flow.

use rustc_hash::FxHashMap;
use shardwright_ir::{
    AttrId, BlockId, Body, Column, Family, Name, OpId, OpKind, Value, ValueId, limits, structured,
};
use shardwright_sharding::cost::{Operations, width};
use shardwright_sharding::{Effort, Machine};
use smallvec::{SmallVec, smallvec};

use super::classes::{self, only_renames, reads_init};
use super::graph::{Class, Flow, Node, Scope, Tensor, TensorId};
use crate::program::{CodeId, OpRef, Program, is_stored, name};
use crate::sizes::element_bytes;
use crate::trace::{Event, Trace};

/// The tensor of each of some values, unless it is a scalar.
type Tensors = SmallVec<[Option<TensorId>; 4]>;

/// What a callee adds to the call that is not inlined.
#[derive(Clone, Copy, Default)]
pub(super) struct Nested {
    pub(super) peak_bytes: u64,
    pub(super) seconds: [f64; 3],
}

type Summarize = fn(Option<&Machine>, &Flow) -> Nested;

pub(super) struct Builder<'a, 'db> {
    program: &'a Program<'db>,
    trace: &'a Trace,
    /// Without one, nothing takes time.
    machine: Option<&'a Machine>,
    summarize: Summarize,
    nested: FxHashMap<CodeId, Nested>,
    /// The operations and the width of each contraction of the source, by its origin.
    products: FxHashMap<OpRef, (f64, u32)>,
    /// The class of a collective, by its attributes and the bits of the bytes that it sends.
    collectives: FxHashMap<(CodeId, usize, OpKind, AttrId, u64), Class>,
    /// The functions that are being walked.
    callers: Vec<CodeId>,
    open: Open,
}

/// A flow that is being built.
#[derive(Default)]
struct Open {
    flow: Flow,
    /// With more nodes than this, no call is inlined.
    most_nodes: usize,
    scope: usize,
    /// The carries that their loop leaves unchanged, each with what it starts as.
    unchanged: FxHashMap<TensorId, TensorId>,
}

/// The walk of one segment.
struct Frame<'a> {
    code: CodeId,
    segment: usize,
    body: &'a Body,
    tensors: Column<Value, Option<TensorId>>,
    /// How often the current block runs in all calls of its function.
    runs: f64,
    /// The origin of the last contraction, whose other ops only prepare or finish it.
    product: Option<OpId>,
}

impl Frame<'_> {
    fn at(&self, op: OpId) -> OpRef {
        OpRef { code: self.code, segment: self.segment, op }
    }

    fn all(&self, values: &[ValueId]) -> Tensors {
        values.iter().map(|&value| self.tensors[value]).collect()
    }

    fn bind(&mut self, values: impl IntoIterator<Item = ValueId>, tensors: &[Option<TensorId>]) {
        values.into_iter().zip(tensors).for_each(|(value, &tensor)| self.tensors[value] = tensor);
    }
}

impl<'a, 'db> Builder<'a, 'db> {
    pub(super) fn new(
        program: &'a Program<'db>,
        trace: &'a Trace,
        machine: Option<&'a Machine>,
        summarize: Summarize,
    ) -> Self {
        let mut products = FxHashMap::default();
        for (code, solved) in program.codes().map(|(id, code)| (id, &code.solved)) {
            for node in solved.graph.nodes.ids().filter(|&node| solved.graph.live[node]) {
                if let Some(rule) = solved.graph.rule(node)
                    && rule.effort == Effort::Contraction
                    && let Some(site) = solved.site(node)
                {
                    let work = Operations::of(rule, solved.choice(node), trace.dynamic_size);
                    let op = OpRef { code, segment: site.segment, op: site.body.origin(site.op) };
                    products.insert(op, (work.padded, width(rule)));
                }
            }
        }
        let (nested, collectives, callers, open) = Default::default();
        Builder { program, trace, machine, summarize, nested, products, collectives, callers, open }
    }

    /// The flow of one call of `code`, whose caller holds its arguments.
    pub(super) fn function(&mut self, code: CodeId, most_nodes: usize) -> Flow {
        let outer = std::mem::replace(&mut self.open, Open { most_nodes, ..Open::default() });
        self.open.flow.scopes.push(Scope { parent: 0, runs: 1.0, repeats_between: None });
        let mut arguments = Tensors::new();
        for (number, argument) in self.program[code].solved.arguments().enumerate() {
            let bytes = if code == CodeId::ENTRY { self.trace.arguments[number] } else { 0 };
            let (table, ty) = argument.ty();
            let elements = bytes / element_bytes(table, table.element(ty)).max(1);
            let tensor = given(argument.value, bytes, elements);
            arguments.push(argument.is_tensor().then(|| self.open.flow.tensors.push(tensor)));
        }
        let (results, end) = self.inline(code, &arguments);
        let results: Tensors = results.iter().map(|it| it.map(|it| self.resolved(it))).collect();
        if let Some(end) = end {
            let last = self.node(end, Class::Boundary, &results);
            if code == CodeId::ENTRY {
                self.donate(&arguments, &results, last);
            }
        }
        let mut nodes = std::mem::take(&mut self.open.flow.nodes);
        for node in nodes.iter_mut().filter(|_| !self.open.unchanged.is_empty()) {
            let used = node.operands.iter_mut().chain(node.destinations.iter_mut().flatten());
            used.for_each(|tensor| *tensor = self.resolved(*tensor));
        }
        Flow { nodes, ..std::mem::replace(&mut self.open, outer).flow }
    }

    /// Gives each donated argument the result that it names, or else the first free one of its size.
    fn donate(&mut self, arguments: &Tensors, results: &Tensors, last: usize) {
        let (mut donations, flow) = (self.program.donations(), &mut self.open.flow);
        donations.sort_by_key(|donation| donation.1.is_none());
        let mut free = results.clone();
        let mut by_size = FxHashMap::<u64, Vec<usize>>::default();
        for (number, result) in results.iter().enumerate().rev() {
            result.inspect(|&it| by_size.entry(flow.tensors[it].bytes).or_default().push(number));
        }
        for (argument, named) in donations {
            let Some(argument) = arguments[argument] else { continue };
            let bytes = flow.tensors[argument].bytes;
            let result = match named {
                Some(number) => free.get_mut(number).and_then(Option::take),
                None => std::iter::from_fn(|| by_size.get_mut(&bytes)?.pop())
                    .find_map(|number| free[number].take()),
            };
            flow.tensors[argument].reserved_until = Some(last);
            let fitting = result.filter(|&result| flow.tensors[result].bytes <= bytes);
            flow.moves.extend(fitting.map(|result| (result, argument)));
        }
    }

    fn resolved(&self, mut tensor: TensorId) -> TensorId {
        while let Some(&init) = self.open.unchanged.get(&tensor) {
            tensor = init;
        }
        tensor
    }

    /// Adds the nodes of a function. Returns its results, and its last op.
    fn inline(&mut self, code: CodeId, arguments: &[Option<TensorId>]) -> (Tensors, Option<OpRef>) {
        let (own, mut end) = (&self.program[code], (Tensors::new(), None));
        let runs = self.trace.total(Event::Entry(code));
        // Segments refer to one another's values by name.
        let mut named: FxHashMap<Name<&str>, TensorId> = (own.solved.arguments().zip(arguments))
            .filter_map(|(it, &tensor)| Some((name(it.body, it.value), tensor?)))
            .collect();
        self.callers.push(code);
        for (segment, body) in own.bodies().enumerate() {
            self.program.poll();
            let tensors = Column::filled(body.value_count(), None);
            let mut frame = Frame { code, segment, body, tensors, runs, product: None };
            for &import in body.arguments(body.entry()) {
                frame.tensors[import] = named.get(&name(body, import)).copied();
            }
            let ops = body.ops(body.entry());
            end = (self.block(&mut frame, body.entry()), ops.last().map(|&op| frame.at(op)));
            if segment + 1 < own.bodies().len() {
                let exports = ops.iter().flat_map(|&op| body.results(op));
                named.extend(exports.filter_map(|it| Some((name(body, it), frame.tensors[it]?))));
            }
        }
        self.callers.pop();
        end
    }

    /// Adds the nodes of `block`, and returns the operands of its last op.
    fn block(&mut self, frame: &mut Frame, block: BlockId) -> Tensors {
        let body = frame.body;
        for &op in body.ops(block) {
            match body.kind(op) {
                OpKind::FuncCall => self.call(frame, op),
                OpKind::TensorDim => {}
                kind if kind.family() == Family::Terminator => {}
                kind if kind.family() == Family::Control => self.control(frame, op),
                kind if only_renames(kind) => {
                    frame.bind(body.results(op), &frame.all(body.operands(op)));
                }
                _ => self.plain(frame, op),
            }
        }
        frame.all(body.yielded(block))
    }

    fn plain(&mut self, frame: &mut Frame, op: OpId) {
        let (body, at) = (frame.body, frame.at(op));
        let mut operands = frame.all(body.operands(op));
        body.walk(op, &mut |inner| {
            let captured = body.operands(inner).iter().map(|&value| frame.tensors[value]);
            operands.extend(captured.filter(Option::is_some));
        });
        let gives_tensor = body.results(op).any(|value| body.tensor(value).is_some());
        if !gives_tensor && operands.iter().all(Option::is_none) {
            return;
        }
        if is_stored(body, op) {
            let tensor = self.tensor(frame, None, body.result(op));
            return frame.bind(body.results(op), &[tensor]);
        }
        let (mut class, inits) = match self.collective(at) {
            Some(class) if body.kind(op) == OpKind::ShardUpdateHalo => (class, 0..1),
            Some(class) => (class, 0..0),
            None => classes::of(body, op),
        };
        if matches!(class, Class::Reduction | Class::Opaque)
            && frame.product != Some(body.origin(op))
            && let Some(&(operations, width)) = self.products.get(&frame.at(body.origin(op)))
        {
            class = Class::Product(self.traced_operations(at).unwrap_or(operations), width);
            frame.product = Some(body.origin(op));
        }
        let (tensors, mut destinations) = (&self.open.flow.tensors, SmallVec::new());
        for index in inits {
            match class {
                Class::View | Class::Map if reads_init(body, op, index) => {}
                Class::View | Class::Map => operands[index] = None,
                _ => destinations.push(operands[index].take().filter(|&it| !tensors[it].is_blank)),
            }
        }
        let is_blank =
            class == Class::View && operands.iter().flatten().all(|&it| tensors[it].is_blank);
        let shown = operands.iter().flatten().map(|&it| tensors[it].viewed_bytes);
        let shown =
            if class == Class::View { shown.fold(0, u64::saturating_add) } else { u64::MAX };
        let node = self.node(at, class, &operands);
        self.open.flow.nodes[node].destinations = destinations;
        for value in body.results(op) {
            frame.tensors[value] = self.tensor(frame, Some(node), value);
            if let Some(tensor) = frame.tensors[value].map(|it| &mut self.open.flow.tensors[it]) {
                (tensor.is_blank, tensor.viewed_bytes) = (is_blank, shown.min(tensor.bytes));
            }
        }
    }

    /// The operations of a contraction with loops whose sizes only the trace knows.
    fn traced_operations(&self, at: OpRef) -> Option<f64> {
        let (body, operands) = (self.program.body(at), self.program.body(at).operands(at.op));
        operands.iter().filter_map(|&value| body.tensor(value)).find(|it| !it.is_static())?;
        let loops = structured::loops(body, at.op)?;
        let size = |position| {
            let (operand, dim) = loops.carriers(position).next()?;
            Some(self.trace.shape(self.program, at, operands[operand])[dim] as f64)
        };
        Some(2.0 * (0..loops.iterators.len()).map(size).product::<Option<f64>>()?)
    }

    /// The class of `op`, if it communicates.
    fn collective(&mut self, op: OpRef) -> Option<Class> {
        let body = self.program.body(op);
        let traffic = crate::trace::traffic(body.kind(op.op))?;
        let Some(machine) = self.machine else { return Some(Class::Collective(0.0, 0)) };
        let sent = self.trace.total(Event::Bytes(op)) / self.trace.total(Event::Run(op)).max(1.0);
        let key = (op.code, op.segment, body.kind(op.op), body[op.op].attrs, sent.to_bits());
        Some(*self.collectives.entry(key).or_insert_with(|| {
            let members = self.program.members(op);
            Class::Collective(
                machine.group_seconds(traffic, sent, &members),
                machine.level(&members),
            )
        }))
    }

    fn call(&mut self, frame: &mut Frame, op: OpId) {
        let (body, arguments) = (frame.body, frame.all(frame.body.operands(op)));
        let callee = self.program.callee(frame.at(op));
        let callee = callee.filter(|it| {
            self.callers.len() <= 2 * limits::CALL_DEPTH && !self.callers.contains(it)
        });
        if let Some(callee) = callee.filter(|_| self.open.flow.nodes.len() < self.open.most_nodes) {
            // A chain of calls that adds no node counts too.
            self.open.most_nodes -= 1;
            let (results, _) = self.inline(callee, &arguments);
            return frame.bind(body.results(op), &results);
        }
        let nested = callee.map_or(Nested::default(), |callee| {
            self.nested.get(&callee).copied().unwrap_or_else(|| {
                let nested = (self.summarize)(self.machine, &self.function(callee, 0));
                *self.nested.entry(callee).or_insert(nested)
            })
        });
        let node = self.node(frame.at(op), Class::Call(nested.seconds), &arguments);
        let results: Tensors =
            body.results(op).map(|it| self.tensor(frame, Some(node), it)).collect();
        frame.bind(body.results(op), &results);
        let flow = &mut self.open.flow;
        let sizes = results.iter().flatten().map(|&result| flow.tensors[result].bytes);
        let scratch = sizes.fold(nested.peak_bytes, u64::saturating_sub);
        if let Some(value) = body.results(op).next().filter(|_| scratch > 0) {
            let tensor = flow.tensors.push(Tensor { node: Some(node), ..given(value, scratch, 0) });
            flow.nodes[node].results.push(tensor);
        }
    }

    fn control(&mut self, frame: &mut Frame, op: OpId) {
        let (body, operands) = (frame.body, frame.all(frame.body.operands(op)));
        match (body.kind(op), body.region_entry(op, 0), body.region_entry(op, 1)) {
            (OpKind::ScfFor, Some(block), _) => self.repeat(frame, op, &operands[3..], &[block]),
            (
                OpKind::ScfWhile | OpKind::TosaWhileLoop | OpKind::StablehloWhile,
                Some(before),
                Some(after),
            ) => self.repeat(frame, op, &operands, &[before, after]),
            _ => self.branch(frame, op, &operands),
        }
    }

    /// A loop. Each carry has a buffer from start to end, unless the loop leaves it unchanged.
    fn repeat(
        &mut self,
        frame: &mut Frame,
        op: OpId,
        inits: &[Option<TensorId>],
        blocks: &[BlockId],
    ) {
        let (body, at, first_scope) = (frame.body, frame.at(op), self.open.flow.scopes.len());
        let first = self.node(at, Class::Boundary, &[]);
        let last_ones = |block| {
            let arguments = body.arguments(block);
            &arguments[arguments.len().saturating_sub(inits.len())..]
        };
        let successor = |flow: &mut Flow, node, old: TensorId, value| {
            let new = Tensor {
                node: Some(node),
                value,
                is_blank: false,
                reserved_until: None,
                ..flow.tensors[old]
            };
            flow.tensors.push(new)
        };
        let carries: Tensors = (inits.iter().zip(last_ones(blocks[0])))
            .map(|(init, &value)| Some(successor(&mut self.open.flow, first, (*init)?, value)))
            .collect();
        frame.bind(last_ones(blocks[0]).iter().copied(), &carries);
        let (mut passed, mut scopes) = (carries.clone(), vec![first_scope]);
        let mut yielded = self.region(frame, blocks[0]);
        if let Some(&after) = blocks.get(1) {
            if body.kind(op) == OpKind::ScfWhile {
                passed = yielded.iter().skip(1).copied().collect();
            }
            frame.bind(body.arguments(after).iter().copied(), &passed);
            scopes.push(self.open.flow.scopes.len());
            yielded = self.region(frame, after);
        }
        let (last, mut finals) = (self.node(at, Class::Boundary, &[]), FxHashMap::default());
        for ((&init, &carry), &new) in inits.iter().zip(&carries).zip(&yielded) {
            let (Some(init), Some(carry), Some(new)) = (init, carry, new) else { continue };
            let new = self.resolved(new);
            if new == carry || new == self.resolved(init) {
                self.open.unchanged.insert(carry, init);
                continue;
            }
            let flow = &mut self.open.flow;
            let result = successor(flow, last, carry, flow.tensors[carry].value);
            flow.tensors[carry].reserved_until = Some(last);
            let init = Some(init).filter(|&init| !flow.tensors[init].is_blank);
            for (node, old, new) in [(first, init, carry), (last, Some(carry), result)] {
                flow.nodes[node].destinations.push(old);
                flow.nodes[node].results.push(new);
            }
            flow.moves.push((new, carry));
            // The end of the last region, which is the node before, hands it on.
            flow.nodes[last - 1].operands.push(new);
            finals.insert(carry, result);
        }
        scopes
            .iter()
            .for_each(|&it| self.open.flow.scopes[it].repeats_between = Some((first, last)));
        for (value, tensor) in body.results(op).zip(passed) {
            frame.tensors[value] = tensor.map(|it| finals.get(&it).copied().unwrap_or(it));
            let result = tensor.and_then(|it| finals.get(&it));
            result.inspect(|&&result| self.open.flow.tensors[result].value = value);
        }
    }

    /// Any other op with regions. They follow one another, each as often as it runs.
    fn branch(&mut self, frame: &mut Frame, op: OpId, operands: &[Option<TensorId>]) {
        let (body, at) = (frame.body, frame.at(op));
        self.node(at, Class::Boundary, operands);
        for &block in body.regions(op).iter().flat_map(|&region| body.blocks(region)) {
            let arguments = body.arguments(block).iter().rev().copied();
            frame.bind(arguments, &Tensors::from_iter(operands.iter().rev().copied()));
            let yielded = self.region(frame, block);
            let end = self.open.flow.nodes.last_mut().expect("a region ends in a node");
            end.operands.extend(yielded.into_iter().flatten());
        }
        let last = self.node(at, Class::Boundary, &[]);
        for value in body.results(op) {
            frame.tensors[value] = self.tensor(frame, Some(last), value);
        }
    }

    /// Adds `block` as a scope of its own, which ends in a boundary without operands.
    fn region(&mut self, frame: &mut Frame, block: BlockId) -> Tensors {
        let end = frame.body.ops(block).last().map(|&end| frame.at(end));
        let total = end.map_or(0.0, |end| self.trace.total(Event::Block(end)));
        let (parent, scopes) = (self.open.scope, &mut self.open.flow.scopes);
        let runs = if total > 0.0 { scopes[parent].runs * total / frame.runs } else { 0.0 };
        self.open.scope = scopes.len();
        scopes.push(Scope { parent, runs: runs.min(1e100), repeats_between: None });
        let outer = std::mem::replace(&mut frame.runs, total);
        let yielded = self.block(frame, block);
        let nodes = &self.open.flow.nodes;
        self.node(end.unwrap_or_else(|| nodes[nodes.len() - 1].op), Class::Boundary, &[]);
        (frame.runs, self.open.scope) = (outer, parent);
        yielded
    }

    fn node(&mut self, op: OpRef, class: Class, operands: &[Option<TensorId>]) -> usize {
        let (operands, scope) = (operands.iter().flatten().copied().collect(), self.open.scope);
        let nodes = &mut self.open.flow.nodes;
        nodes.push(Node {
            op,
            class,
            scope,
            operands,
            destinations: smallvec![],
            results: smallvec![],
        });
        nodes.len() - 1
    }

    /// A new tensor for `value`, if that is one.
    fn tensor(&mut self, frame: &Frame, node: Option<usize>, value: ValueId) -> Option<TensorId> {
        let (body, element) = (frame.body, frame.body.tensor(value)?.element);
        let shape = self.trace.shape(self.program, frame.at(body.defining_op(value)?), value);
        let elements =
            shape.iter().fold(1, |product: u64, &size| product.saturating_mul(size as u64));
        let bytes = elements.saturating_mul(element_bytes(body.table(), element));
        let flow = &mut self.open.flow;
        let tensor = flow.tensors.push(Tensor { node, ..given(value, bytes, elements) });
        node.inspect(|&node| flow.nodes[node].results.push(tensor));
        Some(tensor)
    }
}

/// A tensor that no node gives.
fn given(value: ValueId, bytes: u64, elements: u64) -> Tensor {
    Tensor {
        node: None,
        value,
        bytes,
        elements,
        viewed_bytes: bytes,
        is_blank: false,
        reserved_until: None,
    }
}
