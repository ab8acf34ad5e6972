//! The choices worth considering for a node. Each question is answered once per rule, so repeated
//! layers cost a lookup.

use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};

use hashbrown::HashTable;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};
use shardwright_ir::Pooled;
use shardwright_sharding::{
    ChoiceId, ChoiceTable, Graph, Layout, LayoutId, Layouts, OptionId, ShardingOption,
};
use smallvec::SmallVec;

use crate::candidates::{Adapt, adaptations, combinations};
use shardwright_sharding::cost::{BRIEFLY, ChoiceCost, choice_cost, of_holding};

pub(crate) type Choices = SmallVec<[ChoiceId; 4]>;
/// For each port, the layout that its neighbour has or wants, if that is known.
pub(crate) type Surroundings = SmallVec<[Option<LayoutId>; 6]>;

/// `choices` as a list of its own. Most have one entry, which is not worth a call of `memcpy`.
#[inline]
pub(crate) fn copied(choices: &[ChoiceId]) -> Choices {
    match *choices {
        [] => Choices::new(),
        [only] => Choices::from_buf_and_len([only; 4], 1),
        _ => Choices::from_slice(choices),
    }
}

pub(crate) struct Options {
    pub(crate) table: ChoiceTable,
    /// Indexed by choice.
    costs: Vec<ChoiceCost>,
    /// The choice for a rule and an option, if the rule allows that.
    choices: FxHashMap<(u32, OptionId), Option<ChoiceId>>,
    uniform: FxHashMap<(u32, LayoutId), ChoiceId>,
    /// The choices of calls, by their layouts and the bits of their costs.
    of_calls: FxHashMap<(Vec<LayoutId>, [u64; 2]), ChoiceId>,
    around: HashTable<Answer>,
    adapted: FxHashMap<Adaptation, Pooled>,
    /// The pool of the questions in `around`.
    surroundings: Vec<Option<LayoutId>>,
    /// The pool of all answers.
    lists: Vec<ChoiceId>,
    /// The options that are about to be an answer. It is empty between questions.
    candidates: Vec<ShardingOption>,
}

/// A choice, one of its ports, the layout that it is to suit there, and how.
type Adaptation = (ChoiceId, u32, LayoutId, Adapt);

/// The choices for a rule in some surroundings.
struct Answer {
    rule: u32,
    surroundings: Pooled,
    choices: Pooled,
}

impl Options {
    pub(crate) fn new(graph: &Graph) -> Self {
        let rules = graph.rules.len();
        let mut costs = Vec::with_capacity(3 * rules);
        costs.push(ChoiceCost::default());
        Options {
            table: ChoiceTable::with_capacity(rules),
            costs,
            choices: FxHashMap::with_capacity_and_hasher(2 * rules, FxBuildHasher),
            uniform: FxHashMap::with_capacity_and_hasher(graph.sizes.len(), FxBuildHasher),
            of_calls: FxHashMap::default(),
            around: HashTable::with_capacity(rules),
            adapted: FxHashMap::with_capacity_and_hasher(rules, FxBuildHasher),
            surroundings: Vec::with_capacity(4 * rules),
            lists: Vec::with_capacity(2 * rules),
            candidates: Vec::new(),
        }
    }

    #[inline]
    pub(crate) fn cost(&self, choice: ChoiceId) -> ChoiceCost {
        self.costs[choice.index()]
    }

    /// The choice of a call.
    pub(crate) fn of_call(
        &mut self,
        ports: Vec<LayoutId>,
        heavy: f64,
        bytes_held: f64,
    ) -> ChoiceId {
        let key = (ports, [heavy, bytes_held].map(f64::to_bits));
        self.of_calls.get(&key).copied().unwrap_or_else(|| {
            let choice = self.add(&key.0, ChoiceCost::of_call(heavy, bytes_held));
            self.of_calls.insert(key, choice);
            choice
        })
    }

    /// A new choice without a rule.
    fn add(&mut self, ports: &[LayoutId], cost: ChoiceCost) -> ChoiceId {
        self.costs.push(cost);
        self.table.add(OptionId::WHOLE, ports)
    }

    /// The choice of an annotation, argument or result whose tensor has size number `size`.
    #[inline]
    pub(crate) fn uniform(
        &mut self,
        graph: &Graph,
        layouts: &Layouts,
        size: u32,
        layout: LayoutId,
    ) -> ChoiceId {
        if let Some(&choice) = self.uniform.get(&(size, layout)) {
            return choice;
        }
        let held = graph.sizes[size as usize].shard_bytes(&layouts[layout]);
        let heavy = of_holding(graph.thrift(), held, 1.0);
        let choice = self.add(&[layout; 2], ChoiceCost { heavy, ..ChoiceCost::of_holding(held) });
        self.uniform.insert((size, layout), choice);
        choice
    }

    /// The options that take as many of the surrounding splits as go together. Never empty.
    #[inline(always)]
    pub(crate) fn around(
        &mut self,
        graph: &Graph,
        layouts: &mut Layouts,
        rule: u32,
        surroundings: &[Option<LayoutId>],
    ) -> &[ChoiceId] {
        // The rule fixes the number of ports.
        let is_asked = |it: &Answer| {
            it.rule == rule
                && it
                    .surroundings
                    .of(&self.surroundings)
                    .iter()
                    .zip(surroundings)
                    .all(|(a, b)| a == b)
        };
        let choices = match self.around.find(question_hash(rule, surroundings), is_asked) {
            Some(known) => known.choices,
            None => self.find_around(graph, layouts, rule, surroundings),
        };
        choices.of(&self.lists)
    }

    /// The options that are `current`, changed to suit `layout` at `port`.
    #[inline]
    pub(crate) fn adapted(
        &mut self,
        graph: &Graph,
        layouts: &mut Layouts,
        (rule, current): (u32, ChoiceId),
        (port, layout): (usize, LayoutId),
        how: Adapt,
    ) -> &[ChoiceId] {
        let key = (current, port as u32, layout, how);
        let choices = match self.adapted.get(&key) {
            Some(&known) => known,
            None => self.find_adapted(graph, layouts, rule, key),
        };
        choices.of(&self.lists)
    }

    #[inline(never)]
    fn find_adapted(
        &mut self,
        graph: &Graph,
        layouts: &mut Layouts,
        rule: u32,
        key: Adaptation,
    ) -> Pooled {
        let (current, port, wanted, how) = (key.0, key.1 as usize, &layouts[key.2], key.3);
        let old =
            (&self.table[self.table.option(current)], &layouts[self.table.port(current, port)]);
        adaptations(&graph.rules[rule as usize], old, (port, wanted), how, &mut self.candidates);
        let choices = self.list_candidates(graph, layouts, rule, Some(current));
        self.adapted.insert(key, choices);
        choices
    }

    #[inline(never)]
    fn find_around(
        &mut self,
        graph: &Graph,
        layouts: &mut Layouts,
        rule: u32,
        surroundings: &[Option<LayoutId>],
    ) -> Pooled {
        let mut known = SmallVec::<[(usize, &Layout); 6]>::new();
        for (port, layout) in surroundings.iter().enumerate() {
            if let Some(layout) = layout.filter(|&layout| layout != LayoutId::WHOLE) {
                known.push((port, &layouts[layout]));
            }
        }
        combinations(&graph.rules[rule as usize], &known, &mut self.candidates);
        drop(known);
        let mut choices = self.list_candidates(graph, layouts, rule, None);
        if choices.range().is_empty() {
            self.candidates.push(ShardingOption::default());
            choices = self.list_candidates(graph, layouts, rule, None);
        }
        let hash = question_hash(rule, surroundings);
        let surroundings = Pooled::append(&mut self.surroundings, surroundings.iter().copied());
        let rehash = |it: &Answer| question_hash(it.rule, it.surroundings.of(&self.surroundings));
        self.around.insert_unique(hash, Answer { rule, surroundings, choices }, rehash);
        choices
    }

    /// Turns the candidates that `rule` allows into a list of distinct choices, without `except`.
    fn list_candidates(
        &mut self,
        graph: &Graph,
        layouts: &mut Layouts,
        rule: u32,
        except: Option<ChoiceId>,
    ) -> Pooled {
        let (start, number, rule) = (self.lists.len(), rule, &*graph.rules[rule as usize]);
        for option in &self.candidates {
            let id = self.table.intern(option);
            let choice = match self.choices.entry((number, id)) {
                Entry::Occupied(entry) => *entry.get(),
                Entry::Vacant(entry) => {
                    *entry.insert(rule.layout_ids(option, layouts).map(|ports| {
                        let given = ports.iter().map(|&it| &layouts[it]);
                        let results =
                            rule.results().iter().zip(given.clone().skip(rule.operand_count));
                        let bytes = results.map(|(port, it)| rule.shard_bytes(port, it)).sum();
                        let mut cost = choice_cost(graph.machine(), rule, option, given);
                        cost.heavy += of_holding(graph.thrift(), bytes, BRIEFLY);
                        self.costs.push(cost);
                        self.table.add(id, &ports)
                    }))
                }
            };
            if let Some(choice) =
                choice.filter(|&it| Some(it) != except && !self.lists[start..].contains(&it))
            {
                self.lists.push(choice);
            }
        }
        self.candidates.clear();
        Pooled::between(start, self.lists.len())
    }
}

#[inline]
fn question_hash(rule: u32, surroundings: &[Option<LayoutId>]) -> u64 {
    let mut hasher = FxHasher::default();
    rule.hash(&mut hasher);
    for layout in surroundings {
        hasher.write_usize(layout.map_or(0, |layout| layout.index() + 1));
    }
    hasher.finish()
}
