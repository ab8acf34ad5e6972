//! Ops with a rule, and calls.

use shardwright_dialects::{Local, Results, captures, changes_only_types, lower};
use shardwright_ir::{Attr, AttrId, Key, Name, OpId, OpKind, Problem, RegionId, TypeId, ValueId};
use shardwright_sharding::{Effort, Rule};
use shardwright_spmd::{Placement, Port};
use smallvec::SmallVec;

use super::{Segment, Writer};

impl<'a> Writer<'a> {
    pub(super) fn op(&mut self, op: OpId, placement: &'a Placement, rule: &Rule) {
        let like = self.source.facts.like(op);
        let suits = |other: &Placement| {
            other.option == placement.option && self.have_like_ports(placement, other)
        };
        let option = &self.decisions.options[placement.option as usize];
        let model = self.models.find(like, suits);
        let copy = if model.is_some() || changes_only_types(self.source.body, op, rule, option) {
            Some(self.copy(op, placement, model))
        } else {
            self.lower(op, placement, rule)
        };
        if let (None, Some(copy)) = (model, copy) {
            self.models.add(like, placement, copy);
        }
        if rule.effort == Effort::Unknown {
            self.warn_of_no_rule(op, rule);
        }
    }

    fn have_like_ports(&self, one: &Placement, other: &Placement) -> bool {
        let layout = |port: &Port| port.shard.map(|shard| self.decisions.shards[shard].layout);
        let mut pairs = self.decisions.ports(one).iter().zip(self.decisions.ports(other));
        pairs.all(|(one, other)| (layout(one), one.used) == (layout(other), other.used))
    }

    /// Writes `op`, which captures no tensor, on its shards. It is a twin of `model`, if there is one.
    #[inline]
    fn copy(&mut self, op: OpId, placement: &Placement, model: Option<OpId>) -> OpId {
        let (body, olds) = (self.source.body, self.source.body.operands(op));
        let (operand_ports, result_ports) = self.decisions.ports(placement).split_at(olds.len());
        let mut operands = std::mem::take(&mut self.operands);
        operands.clear();
        for (&old, port) in olds.iter().zip(operand_ports) {
            operands.push(self.operand(old, port.shard));
        }
        let mut regions = SmallVec::<[_; 2]>::new();
        if !body.regions(op).is_empty() {
            body.regions(op).iter().for_each(|&region| regions.push(self.region(region)));
            self.copier.enter(&mut self.out, op);
        }
        let copy = match model {
            Some(model) => self.out.op_like(model, &operands, &regions),
            None => {
                let types = self.result_types(op, result_ports);
                self.out.op(body.kind(op), &operands, &types, body[op].attrs, &regions)
            }
        };
        self.operands = operands;
        for ((old, new), port) in body.results(op).zip(self.out.results(copy)).zip(result_ports) {
            let name = self.result_name(old, port);
            self.out.set_name(new, name);
            self.bind_result(old, new, port);
        }
        copy
    }

    /// The copy of `old`. Ops that share a region share its copy.
    #[inline]
    fn region(&mut self, old: RegionId) -> RegionId {
        self.shared_regions[old].unwrap_or_else(|| {
            let new = self.copier.region(&mut self.out, old);
            let is_shared = self.out.is_at_top() && self.source.body.can_share(old);
            self.shared_regions[old] = is_shared.then_some(new);
            new
        })
    }

    /// Writes this device's part of `op`. If that is one op on the given shards, with its regions, returns that op.
    #[inline(never)]
    fn lower(&mut self, op: OpId, placement: &Placement, rule: &Rule) -> Option<OpId> {
        let body = self.source.body;
        let (operand_ports, result_ports) =
            self.decisions.ports(placement).split_at(rule.operands().len());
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
        let option = &self.decisions.options[placement.option as usize];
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
        let results = lower(&mut local);

        let copied = local.copied;
        self.define(op, result_ports, &results, &result_types, first_new);
        let written = first_op..self.out.op_count();
        let is_all = match body.regions(op) {
            [] => written.len() == 1,
            _ => !copied.is_empty() && copied == written,
        };
        self.out.last_op().filter(|&copy| {
            is_all
                && !has_captures
                && self.out.regions(copy).len() == body.regions(op).len()
                && self.out.operands(copy) == &operands[..]
                && self.out.results(copy).eq(results.iter().copied())
        })
    }

    pub(super) fn call(&mut self, op: OpId, placement: &Placement, site: usize) {
        let body = self.source.body;
        let (operand_ports, result_ports) =
            self.decisions.ports(placement).split_at(body.operands(op).len());
        let operands: Vec<ValueId> = body
            .operands(op)
            .iter()
            .zip(operand_ports)
            .map(|(&old, port)| self.operand(old, port.shard))
            .collect();
        let types = self.result_types(op, result_ports);
        let callee = self.out.table_mut().intern_attr(Attr::Symbol((*self.callees[site]).into()));
        // A composite becomes a call of its decomposition.
        let own = if body.kind(op) == OpKind::FuncCall { body[op].attrs } else { AttrId::EMPTY };
        let attrs = self.out.table_mut().updated(own, &[(Key::CALLEE, callee)]);
        let first_new = self.out.value_count();
        let call = self.out.op(OpKind::FuncCall, &operands, &types, attrs, &[]);
        let results: Results = self.out.results(call).collect();
        self.define(op, result_ports, &results, &types, first_new);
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

    #[inline]
    fn bind_result(&mut self, old: ValueId, new: ValueId, port: &Port) {
        match port.shard {
            Some(shard) => self.values[shard] = Some(new),
            None => self.copier.bind(&mut self.out, old, new),
        }
    }

    #[cold]
    fn warn_of_no_rule(&mut self, op: OpId, rule: &Rule) {
        let Segment { body, facts, .. } = self.source;
        let could_split = rule.ports.iter().any(|port| !port.dims.is_empty());
        if could_split && self.decisions.grid.is_some() && !facts.op_varies(body, op) {
            let has_branches = body.regions(op).iter().any(|&region| body.blocks(region).len() > 1);
            let message = match body.kind(op) {
                OpKind::ScfExecuteRegion if has_branches => "layouts do not flow between blocks, so what follows runs whole on gathered operands".to_owned(),
                _ => format!("`{}` has no sharding rule, so it runs whole on gathered operands", body.op_name(op)),
            };
            let help = "the result is right; a `shardwright.rule` attribute tells how an op of your own splits";
            let help = shardwright_ir::conversion_help(body.op_name(op)).unwrap_or(help);
            self.problems.push(Problem::warning(body.origin(op), message).with_help(help));
        }
    }

    #[inline(always)]
    fn result_types(&mut self, op: OpId, ports: &[Port]) -> SmallVec<[TypeId; 2]> {
        let body = self.source.body;
        let mut types = SmallVec::new();
        for (old, port) in body.results(op).zip(ports) {
            types.push(port.shard.map_or(body.ty(old), |shard| self.shard_type(shard)));
        }
        types
    }

    #[inline]
    fn result_name(&self, old: ValueId, port: &Port) -> Name {
        port.shard.map_or(self.source.body.name(old), |shard| self.name(shard))
    }
}
