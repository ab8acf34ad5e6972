//! The pass `shard-partition`: each function is one segment, and the annotations that it has bind.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_ir::{Body, Column, OpKind, Problem, Severity, limits};
use shardwright_partition::{self as partition, Segment, Style};
use shardwright_propagation::{self as propagation, Callees, Estimate, Offer, Request};
use shardwright_queries::call_order::opaque_nodes;
use shardwright_sharding::rules::CustomRules;
use shardwright_sharding::{
    self as sharding, Facts, Graph, GraphProblem, NodeKind, Outline, OutlineMap, Signature,
    Solution, Source,
};

use super::functions::{Function, Replacement, Scope, Written};
use super::passes::all;

pub(super) fn run(scope: &Scope, rules: &CustomRules) -> Result<Replacement, Vec<Problem>> {
    let analyse = |function: &Function| {
        function.inside().map(|body| Analysis::new(body, scope, rules)).transpose()
    };
    let program = Program::new(scope, all(scope.functions.par_iter().map(analyse).collect())?);
    let instances = program.instances()?;
    let written: Vec<_> =
        instances.par_iter().map(|instance| program.write(instance, &instances)).collect();

    let kept = |(function, analysis): (&Function, &Option<Analysis>)| match analysis {
        Some(_) => Vec::new(),
        None => function.with(None),
    };
    let functions = scope.functions.iter().zip(&program.analyses).map(kept).collect();
    let mut replacement = Replacement { functions, ..Replacement::default() };
    for (instance, (header, code)) in instances.iter().zip(written) {
        replacement.functions[instance.function].push(Written { header, inside: Some(code.body) });
        replacement.views.extend(code.views);
        replacement.warnings.extend(code.problems);
    }
    if replacement.warnings.iter().any(|problem| problem.severity == Severity::Error) {
        return Err(replacement.warnings);
    }
    Ok(replacement)
}

/// A function with a body, as propagation and the partitioner need it.
struct Analysis {
    body: Body,
    facts: Facts,
    outline: Arc<Outline>,
    map: OutlineMap,
    graph: Graph,
}

impl Analysis {
    fn new(body: Body, scope: &Scope, rules: &CustomRules) -> Result<Analysis, Vec<Problem>> {
        let body = if body.root().len() > 1 { partition::single_block(&body) } else { body };
        let facts = sharding::facts(&body, &[]);
        let (mut outline, map) =
            sharding::outline(&body, &facts, rules, &mut |name| scope.grids.get(name).cloned());
        if !map.problems.is_empty() {
            return Err(map.problems.into_iter().map(|problem| problem.at_origin(&body)).collect());
        }
        keep_dead_ops(&body, &mut outline, &map);
        let (outline, arguments) = (Arc::new(outline), body.arguments(body.entry()));
        let signature = Signature::new(body.table(), arguments.iter().map(|&value| body.ty(value)));
        let sources: Vec<Source> = (0..arguments.len() as u32).map(Source::Argument).collect();
        let graph = Graph::link(&signature, [(&outline, &sources[..])]);
        let analysis = Analysis { body, facts, outline, map, graph };
        analysis.check(&analysis.graph.problems)?;
        Ok(analysis)
    }

    fn check(&self, problems: &[GraphProblem]) -> Result<(), Vec<Problem>> {
        let error = |problem: &GraphProblem| {
            let op = self.body.origin(self.map.ops[problem.node]);
            Problem::error(op, &problem.message).with_help(problem.help)
        };
        if problems.is_empty() { Ok(()) } else { Err(problems.iter().map(error).collect()) }
    }
}

/// Removing dead ops is the job of other passes. Only unused shardings go.
fn keep_dead_ops(body: &Body, outline: &mut Outline, map: &OutlineMap) {
    let mut is_used = Column::filled(outline.wires.len(), false);
    outline.nodes.ids().flat_map(|node| outline.uses(node)).for_each(|&wire| is_used[wire] = true);
    for id in outline.nodes.ids() {
        let node = &mut outline.nodes[id];
        node.has_effect |= !matches!(node.kind, NodeKind::Frame)
            && body.kind(map.ops[id]) != OpKind::ShardSharding
            && !node.results().any(|wire| is_used[wire]);
    }
}

/// A function with one boundary.
struct Instance {
    function: usize,
    name: Arc<str>,
    solution: Solution,
    /// The instance that each call site needs, unless its callee is a declaration.
    callees: Vec<Option<usize>>,
}

/// The functions of a scope, and what they have answered to offers.
struct Program<'a> {
    scope: &'a Scope<'a>,
    analyses: Vec<Option<Analysis>>,
    /// The number of each function that has a body.
    numbers: FxHashMap<&'a str, usize>,
    calls: Vec<Vec<usize>>,
    is_opaque: Vec<bool>,
    estimates: Mutex<FxHashMap<(usize, Offer), Arc<Estimate>>>,
}

impl<'a> Program<'a> {
    fn new(scope: &'a Scope, analyses: Vec<Option<Analysis>>) -> Self {
        let named = scope.functions.iter().map(|function| function.view().name).zip(0..);
        let numbers: FxHashMap<&str, usize> =
            named.filter(|&(_, number)| analyses[number].is_some()).collect();
        let callees = |analysis: &Option<Analysis>| {
            let sites = analysis.iter().flat_map(|analysis| &analysis.graph.calls);
            sites.filter_map(|site| numbers.get(&*site.callee).copied()).collect()
        };
        let calls: Vec<Vec<usize>> = analyses.iter().map(callees).collect();
        let is_opaque = opaque_nodes(&calls);
        Program { scope, analyses, numbers, calls, is_opaque, estimates: Mutex::default() }
    }

    fn analysis(&self, function: usize) -> &Analysis {
        self.analyses[function].as_ref().expect("only functions with a body are numbered")
    }

    /// Each function as it is called from outside, unless it is private and called, and then a
    /// copy for each further boundary that a call needs.
    fn instances(&self) -> Result<Vec<Instance>, Vec<Problem>> {
        let called: FxHashSet<usize> = self.calls.iter().flatten().copied().collect();
        let is_root = |&function: &usize| {
            self.analyses[function].is_some()
                && (self.scope.functions[function].view().is_public || !called.contains(&function))
        };
        let roots = (0..self.analyses.len()).filter(is_root);
        let mut wave: Vec<_> =
            roots.map(|function| (function, Request::Entry(Default::default()))).collect();
        let (mut instances, mut known) = (Vec::<Instance>::new(), FxHashMap::default());
        let mut namer = Namer { scope: self.scope, used: FxHashMap::default() };
        while !wave.is_empty() {
            let solve = |(function, request): &(usize, Request)| {
                let analysis = self.analysis(*function);
                let solution = propagation::propagate(&analysis.graph, request, self);
                analysis.check(&solution.problems).map(|()| solution)
            };
            let (first, solutions) = (instances.len(), all(wave.par_iter().map(solve).collect())?);
            for ((function, _), solution) in wave.drain(..).zip(solutions) {
                known.entry((function, solution.boundary.clone())).or_insert(instances.len());
                let name = namer.next(function)?;
                instances.push(Instance { function, name, solution, callees: Vec::new() });
            }
            let next = instances.len();
            for instance in &mut instances[first..] {
                let sites = &self.analysis(instance.function).graph.calls;
                for (site, boundary) in sites.iter().zip(&instance.solution.calls) {
                    let callee = self.numbers.get(&*site.callee).zip(boundary.as_ref());
                    instance.callees.push(callee.map(|(&function, boundary)| {
                        *known.entry((function, boundary.clone())).or_insert_with(|| {
                            wave.push((function, Request::Exact(boundary.clone())));
                            next + wave.len() - 1
                        })
                    }));
                }
            }
        }
        Ok(instances)
    }

    /// The header and the code of `instance`.
    fn write(&self, instance: &Instance, instances: &[Instance]) -> (Body, partition::Partitioned) {
        let Analysis { body, facts, outline, map, graph } = self.analysis(instance.function);
        let (function, solution) = (&self.scope.functions[instance.function], &instance.solution);
        let name = |(site, callee): (&sharding::CallSite, &Option<usize>)| {
            callee.map_or(&site.callee, |callee| &instances[callee].name).clone()
        };
        let callees: Vec<Arc<str>> = graph.calls.iter().zip(&instance.callees).map(name).collect();
        let (segment, decisions) =
            (Segment { body, facts, outline, map }, partition::decide(graph, solution));
        let code = partition::segment(segment, &decisions[0], &callees, Style::Upstream);
        let header = partition::header(
            &function.0,
            function.op(),
            &instance.name,
            (&solution.boundary, &[]),
            solution.grid.as_deref(),
            Style::Upstream,
        );
        (header, code)
    }
}

impl Callees for Program<'_> {
    fn estimate(&self, callee: &str, offer: &Offer) -> Arc<Estimate> {
        let Some(&function) = self.numbers.get(callee).filter(|&&number| !self.is_opaque[number])
        else {
            return Arc::default();
        };
        let estimates = || self.estimates.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (function, offer.clone());
        let known = estimates().get(&key).cloned();
        known.unwrap_or_else(|| {
            let estimate = propagation::estimate(&self.analysis(function).graph, offer, self);
            estimates().entry(key).or_insert(Arc::new(estimate)).clone()
        })
    }
}

/// Gives the first instance of a function its name, and the others `name_1`, `name_2` and so on.
struct Namer<'a> {
    scope: &'a Scope<'a>,
    /// For each function, how many instances it has and the last suffix among them.
    used: FxHashMap<usize, (usize, usize)>,
}

impl Namer<'_> {
    fn next(&mut self, function: usize) -> Result<Arc<str>, Vec<Problem>> {
        let (count, suffix) = self.used.entry(function).or_default();
        let function = &self.scope.functions[function];
        if *count > limits::SPECIALISATIONS {
            let most = limits::SPECIALISATIONS;
            let message =
                format!("this function is called with more than {most} different layouts");
            let help = "annotate its arguments, so that its callers agree";
            return Err(vec![function.error(message).with_help(help)]);
        }
        let mut name = function.view().name.to_owned();
        while *count > 0 && self.scope.symbols.contains_key(&*name) {
            *suffix += 1;
            name = format!("{}_{suffix}", function.view().name);
        }
        *count += 1;
        Ok(name.into())
    }
}
