//! Carrying out one segment's decisions.

use std::sync::Arc;

use rustc_hash::{FxBuildHasher, FxHashMap};
use shardwright_ir::shard::Grid;
use shardwright_ir::{
    Attr, BlockId, Body, Builder, Column, Copier, Family, Key, Name, Op, OpId, OpKind, Pooled,
    Problem, RegionId, TypeId, ValueId, index_of,
};
use shardwright_sharding::rules::captures;
use shardwright_sharding::{Dim, Effort, Facts, Layout, NodeKind, Outline, OutlineMap, Rule};
use smallvec::SmallVec;

use crate::Style;
use crate::decisions::{Decisions, Making, Port, Shard, ShardId, Step};
use crate::emit::Emitter;
use crate::lower::{Local, Results, lower};

/// A segment with what is known about it.
#[derive(Clone, Copy)]
pub struct Segment<'a> {
    /// Its ops.
    pub body: &'a Body,
    /// Its facts.
    pub facts: &'a Facts,
    /// Its outline.
    pub outline: &'a Outline,
    /// The ops and values of the outline.
    pub map: &'a OutlineMap,
}

/// The per-device code of a segment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Partitioned {
    /// The code. Its imports have the names that earlier segments give their values.
    pub body: Body,
    /// The grids that the module must declare for it.
    pub views: Vec<Grid>,
    /// A warning for each op that runs whole because it has no rule.
    pub problems: Vec<Problem>,
}

/// Writes the per-device code of a segment. `callees` has the symbol for each of its call sites.
pub fn segment(
    segment: Segment,
    decisions: &Decisions,
    callees: &[Arc<str>],
    style: Style,
) -> Partitioned {
    let body = segment.body;
    let mut writer = Writer {
        source: segment,
        decisions,
        callees,
        out: Emitter::new(Builder::extending(body), decisions.grid.clone(), style),
        copier: Copier::new(body),
        values: Column::filled(decisions.shards.len(), None),
        steps: Column::filled(body.op_count(), Pooled::default()),
        shard_types: FxHashMap::with_capacity_and_hasher(decisions.layouts.len(), FxBuildHasher),
        models: FxHashMap::with_capacity_and_hasher(decisions.options.len(), FxBuildHasher),
        collectives: FxHashMap::default(),
        crossing: FxHashMap::default(),
        carried: FxHashMap::default(),
        problems: Vec::new(),
    };
    writer.index_steps();
    writer.import();
    writer.block(body.entry());
    let (out, views) = writer.out.finish();
    let body = crate::nested::clean(out.finish(), segment, callees);
    Partitioned { body, views, problems: writer.problems }
}

struct Writer<'a> {
    source: Segment<'a>,
    decisions: &'a Decisions,
    callees: &'a [Arc<str>],
    out: Emitter,
    copier: Copier<'a>,
    /// The value of each shard that is written.
    values: Column<Shard, Option<ValueId>>,
    /// The shard type for a global type and the number of a layout.
    shard_types: FxHashMap<(TypeId, u32), TypeId>,
    /// The steps of each op, apart from its carries and results.
    steps: Column<Op, Pooled>,
    /// For an op and the number of an option, a step in which a [like](Facts::like) op was only copied,
    /// and that copy.
    models: FxHashMap<(OpId, u32), (&'a Step, OpId)>,
    /// The one op that has taken a global type between the layouts with these numbers.
    collectives: FxHashMap<(TypeId, [u32; 2]), OpId>,
    /// The shard for an operand of a loop, a yield or a return.
    crossing: FxHashMap<(OpId, usize), ShardId>,
    /// The shard that a block argument or a result of a loop or a branch is.
    carried: FxHashMap<ValueId, ShardId>,
    problems: Vec<Problem>,
}

impl<'a> Writer<'a> {
    fn index_steps(&mut self) {
        let Segment { outline, map, .. } = self.source;
        for (index, step) in self.decisions.steps.iter().enumerate() {
            let (node, op) = (&outline.nodes[step.node], map.ops[step.node]);
            let mut shards = self.ports(step).iter().filter_map(|port| port.shard);
            match node.kind {
                NodeKind::Result(operand) => {
                    self.crossing.extend(shards.map(|shard| ((op, operand as usize), shard)))
                }
                NodeKind::Carry(_) => {
                    self.crossing
                        .extend(map.carried[&step.node].iter().copied().zip(shards.by_ref()));
                    self.carried
                        .extend(node.results().filter_map(|wire| map.values[wire]).zip(shards));
                }
                NodeKind::Plain if map.carried.contains_key(&step.node) => {}
                _ => {
                    let earlier = self.steps[op].range();
                    self.steps[op] = Pooled::between(
                        if earlier.is_empty() { index } else { earlier.start },
                        index + 1,
                    );
                }
            }
        }
    }

    fn import(&mut self) {
        let body = self.source.body;
        for &old in body.arguments(body.entry()).iter().filter(|&&old| body.tensor(old).is_none()) {
            self.copier.argument(&mut self.out, old, body.ty(old));
        }
        for shard in self.decisions.shards.ids() {
            let Shard { making: Making::Import(name), version, .. } = self.decisions.shards[shard]
            else {
                continue;
            };
            let ty = self.shard_type(shard);
            let value = self.out.add_import(ty);
            let name = name
                .map(|name| self.out.table_mut().add_name(&self.decisions.names[name as usize]));
            let name = name.map_or_else(|| self.name(shard), |name| Name { version, ..name });
            self.out.set_name(value, name);
            self.values[shard] = Some(value);
        }
    }

    fn block(&mut self, block: BlockId) {
        let Segment { body, outline, .. } = self.source;
        for &op in body.ops(block) {
            if body.kind(op).family() == Family::Terminator && self.steps[op].range().is_empty() {
                self.structural(op, &[]);
            }
            for step in self.steps[op].of(&self.decisions.steps) {
                self.copier.enter(&mut self.out, op);
                match outline.nodes[step.node].kind {
                    NodeKind::Op(rule) => self.op(op, step, &outline.rules[rule as usize]),
                    NodeKind::Call(site) => self.call(op, step, site as usize),
                    NodeKind::Frame => self.frame(op),
                    NodeKind::Annotation(_) => self.annotation(op, step),
                    _ => drop(self.copier.op(&mut self.out, op)),
                }
            }
        }
    }

    fn annotation(&mut self, op: OpId, step: &Step) {
        let body = self.source.body;
        let value = self.operand(body.operands(op)[0], self.ports(step)[0].shard);
        self.copier.bind(&mut self.out, body.result(op), value);
    }

    fn op(&mut self, op: OpId, step: &'a Step, rule: &Rule) {
        let key = (self.source.facts.like(op), step.option);
        match self.models.get(&key).filter(|model| self.have_like_ports(step, model.0)) {
            Some(&(_, model)) => self.repeat(op, step, model),
            None => {
                if let Some(copy) = self.lower(op, step, rule) {
                    self.models.insert(key, (step, copy));
                }
            }
        }
        self.warn_if_unknown(op, rule);
    }

    fn have_like_ports(&self, one: &Step, other: &Step) -> bool {
        let layout = |port: &Port| port.shard.map(|shard| self.decisions.shards[shard].layout);
        let mut pairs = self.ports(one).iter().zip(self.ports(other));
        pairs.all(|(one, other)| (layout(one), one.used) == (layout(other), other.used))
    }

    /// Writes `op` as a twin of `model`, which captures no tensor.
    fn repeat(&mut self, op: OpId, step: &Step, model: OpId) {
        let body = self.source.body;
        let (operand_ports, result_ports) = self.ports(step).split_at(body.operands(op).len());
        let mut operands = SmallVec::<[ValueId; 4]>::new();
        for (&old, port) in body.operands(op).iter().zip(operand_ports) {
            operands.push(self.operand(old, port.shard));
        }
        let regions = self.copier.regions(&mut self.out, op);
        self.copier.enter(&mut self.out, op);
        let copy = self.out.op_like(model, &operands, &regions);
        for ((old, new), port) in body.results(op).zip(self.out.results(copy)).zip(result_ports) {
            let name = self.result_name(old, port);
            self.out.set_name(new, name);
            self.bind_result(old, new, port);
        }
    }

    /// Writes this device's part of `op`. If that is one copy of it on the given shards, returns the copy.
    fn lower(&mut self, op: OpId, step: &Step, rule: &Rule) -> Option<OpId> {
        let body = self.source.body;
        let (operand_ports, result_ports) = self.ports(step).split_at(rule.operands().len());
        let has_captures = operand_ports.len() > body.operands(op).len();
        let captures = if has_captures { captures(body, op) } else { SmallVec::new() };
        let sources =
            body.operands(op).iter().copied().chain(captures.iter().map(|capture| capture.tensor));
        // Collecting into a `SmallVec` costs several times as much as pushing.
        let (mut operands, mut layouts) = (SmallVec::<[_; 6]>::new(), SmallVec::<[_; 8]>::new());
        for (old, port) in sources.zip(operand_ports) {
            let new = self.operand(old, port.shard);
            self.copier.bind(&mut self.out, old, new);
            operands.push(new);
            layouts.push(self.layout(port.shard));
        }
        let (result_types, mut used) =
            (self.result_types(op, result_ports), SmallVec::<[_; 8]>::new());
        for port in result_ports {
            layouts.push(self.layout(port.shard));
            used.push(port.used);
        }
        let (first_op, first_new) = (self.out.op_count(), self.out.value_count());
        let first_result =
            body.results(op).next().map(|result| self.result_name(result, &result_ports[0]));
        self.out.set_stem(first_result);
        let option = &self.decisions.options[step.option as usize];
        let mut local = Local {
            out: &mut self.out,
            copier: &mut self.copier,
            body,
            facts: self.source.facts,
            op,
            rule,
            option,
            captures: &captures,
            operands: &operands,
            layouts: &layouts,
            result_types: &result_types,
            used: &used,
            copied: 0..0,
        };
        let is_whole = layouts.iter().all(|layout| layout.is_whole()) && option.splits.is_empty();
        let results = match body.kind(op) {
            OpKind::ShardGetSharding => get_sharding(&mut local, self.decisions.grid.as_deref()),
            _ if is_whole => local.copy(),
            _ => lower(&mut local),
        };
        let copied = local.copied;
        self.define(op, result_ports, &results, &result_types, first_new);
        let is_all = !copied.is_empty() && copied == (first_op..self.out.op_count());
        self.out.last_op().filter(|&copy| {
            is_all
                && !has_captures
                && self.out.operands(copy) == &operands[..]
                && self.out.results(copy).eq(results.iter().copied())
        })
    }

    fn call(&mut self, op: OpId, step: &Step, site: usize) {
        let body = self.source.body;
        let (operand_ports, result_ports) = self.ports(step).split_at(body.operands(op).len());
        let operands: Vec<ValueId> = body
            .operands(op)
            .iter()
            .zip(operand_ports)
            .map(|(&old, port)| self.operand(old, port.shard))
            .collect();
        let types = self.result_types(op, result_ports);
        let callee = self.out.table_mut().intern_attr(Attr::Symbol((*self.callees[site]).into()));
        let attrs = self.out.table_mut().updated(body[op].attrs, &[(Key::CALLEE, callee)]);
        let first_new = self.out.value_count();
        let call = self.out.op(OpKind::FuncCall, &operands, &types, attrs, &[]);
        let results: Results = self.out.results(call).collect();
        self.define(op, result_ports, &results, &types, first_new);
    }

    /// A loop or a branch. What its regions need of outer tensors is resharded once, before it.
    fn frame(&mut self, op: OpId) {
        let body = self.source.body;
        let mut needed = Vec::new();
        let mut collect = |user: OpId| {
            let steps = self.steps[user].of(&self.decisions.steps).iter();
            needed.extend(
                steps
                    .flat_map(|step| self.ports(step))
                    .filter_map(|port| port.shard)
                    .map(|shard| (user, shard)),
            );
            let crossing = (0..body.operands(user).len())
                .filter_map(|operand| self.crossing.get(&(user, operand)));
            needed.extend(crossing.map(|&shard| (user, shard)));
        };
        collect(op);
        body.walk(op, &mut collect);
        for (user, shard) in needed {
            self.copier.enter(&mut self.out, user);
            self.make(shard);
        }
        let regions: SmallVec<[RegionId; 2]> =
            body.regions(op).iter().map(|&region| self.region(region)).collect();
        self.structural(op, &regions);
    }

    fn region(&mut self, region: RegionId) -> RegionId {
        let body = self.source.body;
        let Some(&block) = body.blocks(region).first() else { return self.out.region(&[]) };
        self.out.open_block();
        for &old in body.arguments(block) {
            let ty = self.carried_type(old);
            let new = self.copier.argument(&mut self.out, old, ty);
            self.define_carried(old, new);
        }
        self.block(block);
        self.out.close_region()
    }

    /// An op that only hands values on: a loop, a branch, a yield or a return.
    fn structural(&mut self, op: OpId, regions: &[RegionId]) {
        let body = self.source.body;
        self.copier.enter(&mut self.out, op);
        let operand = |(index, &old)| self.operand(old, self.crossing.get(&(op, index)).copied());
        let operands: Vec<ValueId> = body.operands(op).iter().enumerate().map(operand).collect();
        let types: Vec<TypeId> = body.results(op).map(|old| self.carried_type(old)).collect();
        let copy = self.out.op(body.kind(op), &operands, &types, body[op].attrs, regions);
        for (old, new) in body.results(op).zip(self.out.results(copy)) {
            self.copier.adopt(&mut self.out, old, new);
            self.define_carried(old, new);
        }
    }

    fn carried_type(&mut self, old: ValueId) -> TypeId {
        self.carried
            .get(&old)
            .copied()
            .map_or(self.source.body.ty(old), |shard| self.shard_type(shard))
    }

    fn define_carried(&mut self, old: ValueId, new: ValueId) {
        if let Some(&shard) = self.carried.get(&old) {
            self.values[shard] = Some(new);
        }
    }

    fn operand(&mut self, old: ValueId, shard: Option<ShardId>) -> ValueId {
        match shard {
            Some(shard) => self.values[shard]
                .unwrap_or_else(|| self.make(shard).expect("a tensor is defined before its use")),
            None => self.copier.value(&mut self.out, old),
        }
    }

    /// The value of `shard`, which is written now if need be. `None` if its tensor is not defined yet.
    fn make(&mut self, shard: ShardId) -> Option<ValueId> {
        let (None, Making::Reshard(source) | Making::Blank(source)) =
            (self.values[shard], self.decisions.shards[shard].making)
        else {
            return self.values[shard];
        };
        let (from, to) = (self.layout(Some(source)), self.layout(Some(shard)));
        let layouts = [source, shard].map(|shard| self.decisions.shards[shard].layout);
        let (source, tensor) = (self.make(source)?, self.tensor(shard));
        let (name, ty, first_new) =
            (self.name(shard), self.shard_type(shard), self.out.value_count());
        let body = self.source.body;
        self.out.set_stem(Some(name));
        let value = if let Making::Blank(_) = self.decisions.shards[shard].making {
            let global = |(dim, &size)| self.out.global_size(source, from, Dim::new(dim), size);
            let global: SmallVec<[_; 5]> =
                body.shape(tensor).iter().enumerate().map(global).collect();
            let sizes = self.out.shard_sizes(to, &global);
            self.out.empty(&sizes, body.table().element(body.ty(tensor)))
        } else {
            self.reshard(source, body.ty(tensor), layouts)
        };
        self.values[shard] = Some(self.claim(value, ty, name, first_new));
        self.out.set_stem(None);
        self.values[shard]
    }

    /// Takes `source`, a shard of a tensor of type `global`, between the layouts with these numbers.
    fn reshard(&mut self, source: ValueId, global: TypeId, layouts: [u32; 2]) -> ValueId {
        if let Some(&model) = self.collectives.get(&(global, layouts)) {
            let copy = self.out.op_like(model, &[source], &[]);
            return self.out.result(copy);
        }
        let [from, to] = layouts.map(|layout| &self.decisions.layouts[layout as usize]);
        let first = self.out.op_count();
        let value = self.out.reshard(source, global, from, to);
        if let Some(only) = self.out.defining_op(value)
            && (index_of(only), self.out.op_count()) == (first, first + 1)
            && self.out.operands(only) == [source]
        {
            self.collectives.insert((global, layouts), only);
        }
        value
    }

    fn define(
        &mut self,
        op: OpId,
        ports: &[Port],
        results: &[ValueId],
        types: &[TypeId],
        first_new: usize,
    ) {
        for (index, old) in self.source.body.results(op).enumerate() {
            let name = self.result_name(old, &ports[index]);
            let is_repeated = index > 0
                && self.out.name(results[index]).step == 0
                && results[..index].contains(&results[index]);
            let new = self.claim(
                results[index],
                types[index],
                name,
                if is_repeated { usize::MAX } else { first_new },
            );
            self.bind_result(old, new, &ports[index]);
        }
        self.out.set_stem(None);
    }

    fn bind_result(&mut self, old: ValueId, new: ValueId, port: &Port) {
        match port.shard {
            Some(shard) => self.values[shard] = Some(new),
            None => self.copier.bind(&mut self.out, old, new),
        }
    }

    /// Gives `value` its name. Later segments rely on that name, so an older value gets a new one beside it.
    fn claim(&mut self, mut value: ValueId, ty: TypeId, name: Name, first_new: usize) -> ValueId {
        if index_of(value) < first_new || self.out.ty(value) != ty {
            value = match self.out.tensor(value) {
                Some(_) => self.out.value_op(OpKind::TensorCast, &[value], ty, &[]),
                None => {
                    let always = self.out.constant(1, shardwright_ir::Scalar::Int(1));
                    self.out.select(always, value, value)
                }
            };
        }
        self.out.set_name(value, name);
        value
    }

    fn warn_if_unknown(&mut self, op: OpId, rule: &Rule) {
        let Segment { body, facts, .. } = self.source;
        let could_split = rule.ports().iter().any(|port| !port.size.shape.is_empty());
        if rule.effort == Effort::Unknown
            && could_split
            && self.decisions.grid.is_some()
            && !facts.op_varies(body, op)
        {
            let has_branches = body.regions(op).iter().any(|&region| body.blocks(region).len() > 1);
            let message = match body.kind(op) {
                OpKind::ScfExecuteRegion if has_branches => "layouts do not flow between blocks, so what follows runs whole on gathered operands".to_owned(),
                _ => format!("`{}` has no sharding rule, so it runs whole on gathered operands", body.op_name(op)),
            };
            let help = "the result is right; a `shardwright.rule` attribute tells how an op of your own splits";
            let help = shardwright_ir::conversion_help(body.op_name(op)).unwrap_or(help);
            self.problems.push(Problem::warning(op, message).with_help(help));
        }
    }

    fn ports(&self, step: &Step) -> &'a [Port] {
        step.ports.of(&self.decisions.ports)
    }

    fn result_types(&mut self, op: OpId, ports: &[Port]) -> SmallVec<[TypeId; 2]> {
        let body = self.source.body;
        let mut types = SmallVec::new();
        for (old, port) in body.results(op).zip(ports) {
            types.push(port.shard.map_or(body.ty(old), |shard| self.shard_type(shard)));
        }
        types
    }

    fn result_name(&self, old: ValueId, port: &Port) -> Name {
        port.shard.map_or(self.source.body.name(old), |shard| self.name(shard))
    }

    fn layout(&self, shard: Option<ShardId>) -> &'a Layout {
        shard.map_or(Layout::whole(), |shard| {
            &self.decisions.layouts[self.decisions.shards[shard].layout as usize]
        })
    }

    fn tensor(&self, shard: ShardId) -> ValueId {
        self.source.map.values[self.decisions.shards[shard].wire]
            .expect("a tensor's wire has a value")
    }

    fn name(&self, shard: ShardId) -> Name {
        Name {
            version: self.decisions.shards[shard].version,
            ..self.source.body.name(self.tensor(shard))
        }
    }

    fn shard_type(&mut self, shard: ShardId) -> TypeId {
        let (layout, ty) = (self.layout(Some(shard)), self.source.body.ty(self.tensor(shard)));
        let known = self.shard_types.entry((ty, self.decisions.shards[shard].layout));
        *known.or_insert_with(|| layout.shard_type(self.out.table_mut(), ty))
    }
}

/// The sharding that the tensor is annotated with, or else the nearest one to its layout.
fn get_sharding(local: &mut Local, grid: Option<&Grid>) -> Results {
    let tensor = local.body.operands(local.op)[0];
    let annotated = local.facts.sharding(tensor).map(|sharding| (**sharding).clone());
    let shape = local.body.shape(tensor);
    match annotated.or_else(|| local.layouts[0].standardized(shape).to_sharding(grid?, shape)) {
        Some(sharding) => Results::from_slice(&[sharding.write(local.out)]),
        None => local.copy(),
    }
}
