//! A function with the graphs of its callees in the place of its calls.

use std::ops::Range;

use shardwright_ir::{Column, Pooled, id_at};
use shardwright_sharding::{
    Constraint, Effort, FactorKind, Graph, NodeId, NodeKind, Role, Rule, TensorSize, Wire, WireId,
};

/// Past this many ops, or this many levels, a call is left as it is. Calls can multiply without bound.
const MOST: (usize, usize) = (1 << 21, 256);

/// An op of an [`Inlined`] function.
pub type OpId = la_arena::Idx<Op<'static>>;
/// A tensor of an [`Inlined`] function.
pub type TensorId = la_arena::Idx<Tensor<'static>>;

/// The ops of one call of a function, in order, and the tensors between them.
///
/// What is cheaply computed from constants and scalars is left out, since it can be had in any layout.
#[derive(Default)]
pub struct Inlined<'a> {
    /// The arguments come first.
    pub ops: Column<Op<'static>, Op<'a>>,
    /// Each after the op that gives it.
    pub tensors: Column<Tensor<'static>, Tensor<'a>>,
    ports: Vec<Option<TensorId>>,
}

/// One place where a node runs.
pub struct Op<'a> {
    /// What it is.
    pub kind: Kind<'a>,
    /// About how often it runs.
    pub runs: f64,
    /// How many of its ports are operands.
    pub operand_count: usize,
    ports: Pooled,
}

/// What an [`Op`] is.
#[derive(Clone, Copy)]
pub enum Kind<'a> {
    /// The argument with this number, and the annotation that it has.
    Argument(usize, Option<&'a Constraint>),
    /// The same for a result.
    Result(usize, Option<&'a Constraint>),
    /// An op with this rule.
    Op(&'a Rule),
    /// Where a loop or a branch hands a tensor on.
    Carry(&'a Rule),
    /// An annotation.
    Annotation(&'a Constraint),
    /// A call that is passed whole tensors.
    Call,
}

/// One place where a wire is computed.
pub struct Tensor<'a> {
    /// Its global type.
    pub size: &'a TensorSize,
    /// The op that gives it, and at which port.
    pub producer: (OpId, usize),
    /// About how often it is computed.
    pub runs: f64,
    /// The function that it is in, unless that is the outermost.
    pub callee: Option<&'a str>,
    /// Its wire there.
    pub wire: WireId,
}

impl<'a> Op<'a> {
    /// Its rule, if it has one.
    pub fn rule(&self) -> Option<&'a Rule> {
        match self.kind {
            Kind::Op(rule) | Kind::Carry(rule) => Some(rule),
            _ => None,
        }
    }

    /// Whether it is a matrix product or a convolution.
    pub fn is_product(&self) -> bool {
        self.rule().is_some_and(|rule| rule.effort == Effort::Contraction)
    }
}

impl<'a> Inlined<'a> {
    /// `callee` gives the graph of a function that layouts flow into.
    pub fn new(graph: &'a Graph, callee: &dyn Fn(&str) -> Option<&'a Graph>) -> Inlined<'a> {
        let mut inliner = Inliner { out: Inlined::default(), callee, depth: 0 };
        inliner.function(graph, None, 1.0);
        inliner.out
    }

    /// Each port of `op` among `range` that has a tensor, with that tensor.
    fn ports(&self, op: OpId, range: Range<usize>) -> impl Iterator<Item = (usize, TensorId)> {
        let ports = self.ops[op].ports.of(&self.ports);
        range.filter_map(move |port| Some((port, ports[port]?)))
    }

    /// The tensors whose elements `op` reads, each with its port.
    pub fn operands(&self, op: OpId) -> impl Iterator<Item = (usize, TensorId)> {
        self.ports(op, 0..self.ops[op].operand_count)
    }

    /// The tensors that `op` gives, each with its port.
    pub fn results(&self, op: OpId) -> impl Iterator<Item = (usize, TensorId)> {
        self.ports(op, self.ops[op].operand_count..self.ops[op].ports.len())
    }

    /// For each of `count` arguments, the products that read it, in order, each with the port that does.
    ///
    /// On the way it may be converted, reshaped, sliced or scaled, but may not meet what a product gives.
    pub fn products(&self, count: usize) -> Vec<Vec<(OpId, usize)>> {
        let mut products = vec![Vec::new(); count];
        let mut origins = Column::<Tensor, Option<usize>>::filled(self.tensors.len(), None);
        for id in self.ops.ids() {
            let op = &self.ops[id];
            let origin = match op.kind {
                Kind::Argument(index, _) => Some(index),
                _ if op.is_product() => {
                    for (port, tensor) in self.operands(id) {
                        let Some(list) = origins[tensor].map(|it| &mut products[it]) else {
                            continue;
                        };
                        if list.last().is_none_or(|&(last, _)| last != id) {
                            list.push((id, port));
                        }
                    }
                    None
                }
                Kind::Call => None,
                _ => self.origin(id, &origins),
            };
            self.results(id).for_each(|(_, tensor)| origins[tensor] = origin);
        }
        products
    }

    /// The argument that the largest operand of `op` stands for, if `op` only changes its form.
    fn origin(&self, op: OpId, origins: &Column<Tensor<'static>, Option<usize>>) -> Option<usize> {
        let elements = |tensor: TensorId| elements(self.tensors[tensor].size);
        // What a loop yields comes later, and does not count.
        let counts = |&it: &TensorId| self.tensors[it].producer.0 < op && elements(it) > 1.0;
        let operands = || self.operands(op).map(|it| it.1).filter(counts);
        let may_combine = self.ops[op].rule().is_none_or(|rule| rule.is_plain && !reduces(rule));
        let is_alone = operands().count() == 1;
        (operands().all(|it| origins[it].is_some()) && (is_alone || may_combine)).then_some(())?;
        origins[operands().reduce(|a, b| if elements(b) > elements(a) { b } else { a })?]
    }
}

/// Whether `rule` combines elements along some factor.
pub fn reduces(rule: &Rule) -> bool {
    rule.factors.iter().any(|factor| factor.kind == FactorKind::Reduction)
}

fn elements(size: &TensorSize) -> f64 {
    size.shape.iter().map(|&size| TensorSize::nominal(size)).product()
}

struct Inliner<'a, 'c> {
    out: Inlined<'a>,
    callee: &'c dyn Fn(&str) -> Option<&'a Graph>,
    depth: usize,
}

/// One call of a function.
struct Frame<'a> {
    graph: &'a Graph,
    callee: Option<&'a str>,
    tensors: Column<Wire, Option<TensorId>>,
    runs: f64,
}

impl<'a> Inliner<'a, '_> {
    /// Adds the ops of a callee with this name and these arguments, or else of the entry. Returns its results.
    fn function(
        &mut self,
        graph: &'a Graph,
        call: Option<(&'a str, &[Option<TensorId>])>,
        runs: f64,
    ) -> Vec<Option<TensorId>> {
        let (callee, arguments) = call.unzip();
        let mut frame =
            Frame { graph, callee, tensors: Column::filled(graph.wires.len(), None), runs };
        let (mut results, mut carries) = (Vec::new(), Vec::new());
        let annotation = |wire| graph.boundary_annotation(wire).map(|it| &it.constraint);
        for node in graph.nodes.ids().filter(|&node| graph.live[node] && !graph.remade[node]) {
            let kind = match (graph.nodes[node].kind, arguments) {
                (NodeKind::Plain | NodeKind::Frame, _) => continue,
                (NodeKind::Argument(index), Some(arguments)) => {
                    frame.tensors[id_at(index as usize)] = arguments[index as usize];
                    continue;
                }
                (NodeKind::Result(_), Some(_)) => {
                    results.push(frame.tensors[graph.uses(node)[0]]);
                    continue;
                }
                (NodeKind::Argument(index), None) => {
                    Kind::Argument(index as usize, annotation(id_at(index as usize)))
                }
                (NodeKind::Result(index), None) => {
                    Kind::Result(index as usize, annotation(graph.uses(node)[0]))
                }
                (NodeKind::Op(rule), _) => match &*graph.rules[rule as usize] {
                    rule if self.is_free(&frame, node, rule) => continue,
                    rule => Kind::Op(rule),
                },
                (NodeKind::Carry(rule), _) => {
                    carries.push((node, self.out.ports.len()));
                    Kind::Carry(&graph.rules[rule as usize])
                }
                (NodeKind::Annotation(number), _) => {
                    Kind::Annotation(&graph.annotation(number).constraint)
                }
                (NodeKind::Call(site), _) if self.call(&mut frame, node, site) => continue,
                (NodeKind::Call(_), _) => Kind::Call,
            };
            self.add(&mut frame, node, kind);
        }
        for (node, first_port) in carries {
            let operands = graph.operands(node).iter().map(|&wire| frame.tensors[wire]);
            self.out.ports[first_port..].iter_mut().zip(operands).for_each(|(a, b)| *a = b);
        }
        results
    }

    /// Returns whether the callee's ops have been added.
    fn call(&mut self, frame: &mut Frame<'a>, node: NodeId, site: u32) -> bool {
        let (graph, has_room) = (frame.graph, self.out.ops.len() < MOST.0 && self.depth < MOST.1);
        let name = &*graph.calls[site as usize].callee;
        let callee = (self.callee)(name).filter(|_| has_room);
        let Some(callee) = callee else { return false };
        let arguments = Vec::from_iter(graph.operands(node).iter().map(|&it| frame.tensors[it]));
        self.depth += 1;
        let runs = frame.runs * f64::from(graph.nodes[node].repeats);
        let results = self.function(callee, Some((name, &arguments)), runs);
        self.depth -= 1;
        graph.nodes[node].results().zip(results).for_each(|(wire, it)| frame.tensors[wire] = it);
        true
    }

    fn is_free(&self, frame: &Frame, node: NodeId, rule: &Rule) -> bool {
        let is_free = |&wire: &WireId| {
            frame.tensors[wire].is_none_or(|it| self.out.tensors[it].size.shape.is_empty())
        };
        rule.effort == Effort::Light
            && !reduces(rule)
            && frame.graph.operands(node).iter().all(is_free)
    }

    fn add(&mut self, frame: &mut Frame<'a>, node: NodeId, kind: Kind<'a>) {
        let (graph, info, out) = (frame.graph, &frame.graph.nodes[node], &mut self.out);
        let (id, first_port, callee) = (id_at(out.ops.len()), out.ports.len(), frame.callee);
        for (wire, role) in graph.inputs(info) {
            let is_read = matches!(role, Role::Data | Role::Accumulator);
            out.ports.push(frame.tensors[wire].filter(|_| is_read));
        }
        for wire in info.results() {
            let producer = (id, out.ports.len() - first_port);
            let runs = frame.runs * f64::from(graph.wires[wire].repeats);
            let tensor = |size| out.tensors.push(Tensor { size, producer, runs, callee, wire });
            frame.tensors[wire] = graph.size(wire).map(tensor);
            out.ports.push(frame.tensors[wire]);
        }
        out.ops.push(Op {
            kind,
            runs: frame.runs * f64::from(info.repeats),
            operand_count: info.operand_ports as usize,
            ports: Pooled::between(first_port, out.ports.len()),
        });
    }
}
