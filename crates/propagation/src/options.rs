//! The options worth considering for an op. Each question is answered once per rule, so repeated
//! layers cost a lookup.

use std::collections::hash_map::Entry;

use rustc_hash::{FxBuildHasher, FxHashMap};
use shardwright_ir::{Pooled, index_of};
use shardwright_sharding::{
    ChoiceId, Dim, Effort, Factor, FactorKind, Graph, Layout, LayoutId, Layouts, Role, Rule,
    ShardingOption, Split, Splits, TensorSize,
};
use smallvec::SmallVec;

/// What one floating-point operation of a contraction counts as, in bytes sent. A contraction does
/// many per element, so repeating one is a last resort.
const CONTRACTION_WORK: f64 = 1.0;
/// The same for other ops.
const LIGHT_WORK: f64 = 0.02;
/// What holding a byte counts as. It only breaks ties, towards smaller shards.
const MEMORY: f64 = 1e-7;
/// The most split dimensions around an op whose orders are tried.
const MOST_PROPOSALS: usize = 6;

pub(crate) type Choices = SmallVec<[ChoiceId; 4]>;
/// For each port, the layout that its neighbour has or wants, if that is known.
pub(crate) type Surroundings = SmallVec<[Option<LayoutId>; 4]>;

/// What a choice costs, apart from the reshards around it.
#[derive(Clone, Copy, Default)]
pub(crate) struct ChoiceCost {
    /// Contractions, and bytes that the op exchanges itself.
    pub(crate) heavy: f64,
    /// Other work, and memory.
    pub(crate) light: f64,
}

impl ChoiceCost {
    #[inline]
    pub(crate) fn total(self) -> f64 {
        self.heavy + self.light
    }
}

pub(crate) struct Options {
    pub(crate) layouts: Layouts,
    costs: Vec<ChoiceCost>,
    interned: FxHashMap<(u32, ShardingOption), Option<ChoiceId>>,
    uniform: FxHashMap<(u32, LayoutId), ChoiceId>,
    around: FxHashMap<(u32, Surroundings), Pooled>,
    adapted: FxHashMap<(ChoiceId, u32, LayoutId, Adapt), Pooled>,
    lists: Vec<ChoiceId>,
    finished: FxHashMap<LayoutId, LayoutId>,
}

/// How a choice is changed to suit a layout at one port.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Adapt {
    /// It keeps what it has, and adds what it can of the layout.
    Add,
    /// It gives up what it has on that port, and whatever else is in the way.
    Replace,
    /// Likewise, and it computes in the layout's windows if it can.
    ReplaceWithWindows,
}

impl Options {
    /// Options with room for the questions about this many rules.
    pub(crate) fn new(rules: usize) -> Options {
        let mut layouts = Layouts::default();
        layouts.reserve(rules);
        Options {
            layouts,
            costs: vec![ChoiceCost::default()],
            interned: FxHashMap::with_capacity_and_hasher(rules, FxBuildHasher),
            uniform: FxHashMap::with_capacity_and_hasher(rules, FxBuildHasher),
            around: FxHashMap::with_capacity_and_hasher(rules, FxBuildHasher),
            adapted: FxHashMap::with_capacity_and_hasher(rules, FxBuildHasher),
            lists: Vec::with_capacity(4 * rules),
            finished: FxHashMap::default(),
        }
    }

    #[inline]
    pub(crate) fn cost(&self, choice: ChoiceId) -> ChoiceCost {
        self.costs[index_of(choice)]
    }

    pub(crate) fn finished(&mut self, layout: LayoutId) -> LayoutId {
        *self
            .finished
            .entry(layout)
            .or_insert_with(|| self.layouts.intern(self.layouts[layout].finished()))
    }

    /// A choice without a rule, such as a call's.
    pub(crate) fn add(&mut self, ports: &[LayoutId], heavy: f64, bytes_held: f64) -> ChoiceId {
        self.costs.push(ChoiceCost { heavy, light: MEMORY * bytes_held });
        self.layouts.add_choice(ShardingOption::default(), ports)
    }

    /// The choice of an annotation, argument or result whose tensor has size number `size`.
    pub(crate) fn uniform(&mut self, graph: &Graph, size: u32, layout: LayoutId) -> ChoiceId {
        if let Some(&choice) = self.uniform.get(&(size, layout)) {
            return choice;
        }
        let choice = self.add(
            &[layout; 2],
            0.0,
            graph.sizes[size as usize].shard_bytes(&self.layouts[layout]),
        );
        self.uniform.insert((size, layout), choice);
        choice
    }

    /// The options that take as many of the surrounding splits as go together. Never empty.
    pub(crate) fn around(
        &mut self,
        graph: &Graph,
        rule: u32,
        surroundings: Surroundings,
    ) -> Choices {
        let key = (rule, surroundings);
        if let Some(list) = self.around.get(&key) {
            return Choices::from_slice(list.of(&self.lists));
        }
        let known = key
            .1
            .iter()
            .enumerate()
            .filter_map(|(port, layout)| Some((port, &self.layouts[(*layout)?])));
        let known: SmallVec<[(usize, &Layout); 4]> =
            known.filter(|(_, layout)| !layout.is_whole()).collect();
        let options = combinations(&graph.rules[rule as usize], &known);
        drop(known);
        let mut choices = self.intern_all(graph, rule, options);
        if choices.is_empty() {
            choices = self.intern_all(graph, rule, [ShardingOption::default()]);
        }
        self.around.insert(key, Pooled::append(&mut self.lists, choices.iter().copied()));
        choices
    }

    /// The options that are `current`, changed to suit `layout` at `port`.
    pub(crate) fn adapted(
        &mut self,
        graph: &Graph,
        (rule, current): (u32, ChoiceId),
        (port, layout): (usize, LayoutId),
        how: Adapt,
    ) -> Choices {
        let key = (current, port as u32, layout, how);
        if let Some(list) = self.adapted.get(&key) {
            return Choices::from_slice(list.of(&self.lists));
        }
        let had = &self.layouts[self.layouts.port(current, port)];
        let options = adapt(
            &graph.rules[rule as usize],
            &self.layouts[current].option,
            had,
            (port, &self.layouts[layout]),
            how,
        );
        let mut choices = self.intern_all(graph, rule, options);
        choices.retain(|choice| *choice != current);
        self.adapted.insert(key, Pooled::append(&mut self.lists, choices.iter().copied()));
        choices
    }

    fn intern_all(
        &mut self,
        graph: &Graph,
        rule: u32,
        options: impl IntoIterator<Item = ShardingOption>,
    ) -> Choices {
        let mut choices = Choices::new();
        for option in options {
            let choice = self.intern(&graph.rules[rule as usize], rule, option);
            choices.extend(choice.filter(|choice| !choices.contains(choice)));
        }
        choices
    }

    fn intern(&mut self, rule: &Rule, number: u32, option: ShardingOption) -> Option<ChoiceId> {
        let entry = match self.interned.entry((number, option)) {
            Entry::Occupied(entry) => return *entry.get(),
            Entry::Vacant(entry) => entry,
        };
        let option = &entry.key().1;
        let choice = rule.layout_ids(option, &mut self.layouts).map(|ports| {
            let results = ports[rule.operands().len()..].iter().map(|&id| &self.layouts[id]);
            self.costs.push(choice_cost(rule, option, results));
            self.layouts.add_choice(option.clone(), &ports)
        });
        *entry.insert(choice)
    }
}

/// A bound on what an op can cost: its work and all its bytes, on whole tensors.
pub(crate) fn whole_cost(rule: &Rule) -> f64 {
    let bytes: f64 =
        rule.ports().iter().map(|port| port.size.shard_bytes(&Layout::default())).sum();
    bytes + CONTRACTION_WORK * rule.work(&ShardingOption::default())
}

fn choice_cost<'a>(
    rule: &Rule,
    option: &ShardingOption,
    results: impl Iterator<Item = &'a Layout>,
) -> ChoiceCost {
    let is_reduction = |factor: Factor| rule.factors[factor.index()].kind == FactorKind::Reduction;
    let reduces = option.splits.iter().any(|split| is_reduction(split.place));
    let mut cost = ChoiceCost::default();
    for (port, layout) in rule.results().iter().zip(results) {
        let bytes = port.size.shard_bytes(layout);
        cost.light += MEMORY * bytes;
        if reduces && port.combiner.is_none() {
            // The op finishes the reduction itself, for about the price of an all-reduce.
            // A result that spans the reduction, as a softmax's does, needs only two statistics of it.
            let spanned = port
                .dims
                .iter()
                .enumerate()
                .find(|(_, access)| access.factor().is_some_and(is_reduction));
            let rows = spanned.map_or(1.0, |(dim, _)| {
                TensorSize::nominal(layout.shard_size(Dim::new(dim), port.size.shape[dim])) / 2.0
            });
            cost.heavy += 2.0 * bytes / rows;
        }
    }
    match rule.effort {
        Effort::Contraction => cost.heavy += CONTRACTION_WORK * rule.work(option),
        Effort::Light | Effort::Unknown => cost.light += LIGHT_WORK * rule.work(option),
    }
    cost
}

type OptionList = SmallVec<[ShardingOption; 2]>;

fn combinations(rule: &Rule, known: &[(usize, &Layout)]) -> OptionList {
    let absorb_all = |mut option: ShardingOption| {
        let absorb = |has_all, &(port, layout): &(usize, &Layout)| {
            rule.absorb(&mut option, port, layout) && has_all
        };
        let has_all = known.iter().fold(true, absorb);
        option.tilings.retain(|(_, tiling)| !tiling.is_window());
        (option, has_all)
    };
    let (first, has_all) = absorb_all(ShardingOption::default());
    let mut options = OptionList::new();
    options.push(first);
    if !has_all {
        // Each pair of split dimensions gets to go first.
        let proposals = known
            .iter()
            .flat_map(|&(port, layout)| layout.splits.by_place().map(move |splits| (port, splits)));
        let proposals: Vec<(usize, Layout)> =
            proposals.take(MOST_PROPOSALS).map(|(port, splits)| (port, only(splits))).collect();
        for (first, second) in
            proposals.iter().flat_map(|first| proposals.iter().map(move |second| (first, second)))
        {
            let mut option = ShardingOption::default();
            [first, second]
                .into_iter()
                .for_each(|(port, layout)| _ = rule.absorb(&mut option, *port, layout));
            let (option, _) = absorb_all(option);
            if !options.contains(&option) {
                options.push(option);
            }
        }
    }
    for index in 0..options.len() {
        for &(port, layout) in known.iter().filter(|&&(port, layout)| {
            layout.partial.is_some() && rule.ports()[port].role != Role::Destination
        }) {
            let passing: OptionList = layout
                .partial
                .iter()
                .flat_map(|partial| rule.passing(&options[index], port, partial))
                .collect();
            options.extend(passing);
        }
    }
    options
}

fn only(splits: &[Split<shardwright_sharding::Dim>]) -> Layout {
    let mut kept = Splits::default();
    splits.iter().for_each(|&split| kept.insert(split));
    Layout { splits: kept, ..Layout::default() }
}

fn adapt(
    rule: &Rule,
    current: &ShardingOption,
    had: &Layout,
    (port, layout): (usize, &Layout),
    how: Adapt,
) -> OptionList {
    let mut option = if how == Adapt::Add { current.clone() } else { ShardingOption::default() };
    rule.absorb(&mut option, port, layout);
    option.tilings.retain(|(_, tiling)| how == Adapt::ReplaceWithWindows || !tiling.is_window());
    if how == Adapt::Add {
        return OptionList::from_iter([option]);
    }
    let mut options = OptionList::new();
    let mut keep_rest =
        |mut option: ShardingOption, dropped: &dyn Fn(shardwright_sharding::Axis) -> bool| {
            for splits in current.splits.by_place() {
                let kept: SmallVec<[_; 2]> =
                    splits.iter().copied().filter(|split| !dropped(split.axis)).collect();
                rule.add_splits(&mut option, &kept);
            }
            options.push(option);
        };
    let on_port = |axis| {
        had.splits
            .axes()
            .chain(had.partial_axes().iter().copied())
            .any(|other| other.overlaps(axis))
    };
    match &layout.partial {
        None => keep_rest(option, &on_port),
        Some(partial) => {
            rule.passing(&option, port, partial).for_each(|passing| keep_rest(passing, &on_port));
            // A result or an accumulator can also be partial because the op's own reduction is split.
            let is_partial = |axis| partial.axes().iter().any(|other| other.overlaps(axis));
            keep_rest(option, &|axis| on_port(axis) && !is_partial(axis));
        }
    }
    options
}
