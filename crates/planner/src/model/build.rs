//! From the ops of a function to its [`Model`].

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};
use shardwright_ir::{Column, DYNAMIC};
use shardwright_plan::inlined::{Inlined, Kind, Op, OpId, Tensor, TensorId};
use shardwright_queries::Subject;
use shardwright_sharding::cost::{Operations, width};
use shardwright_sharding::{Constraint, Layout, Machine, Rule, ShardingOption, TensorSize};
use smallvec::SmallVec;

use super::groups::{Grouper, identity, is_elementwise, summing_ops};
use super::lifetimes::Lifetimes;
use super::{End, Held, Holding, Link, Model, Nature, Place, Product, Space, Variable};

type Ports = SmallVec<[usize; 4]>;

/// Through how many casts a stack of layers is followed.
const MOST_CASTS: usize = 2;

/// What is settled about a function's boundary, beside its annotations.
pub(crate) struct Given {
    /// What a plan says of each argument.
    pub(crate) arguments: Vec<Option<Constraint>>,
    /// The same for the results.
    pub(crate) results: Vec<Option<Constraint>>,
    /// For each result, the argument that it is laid out like.
    pub(crate) ties: Vec<Option<usize>>,
    /// Whether each result takes the memory of an argument.
    pub(crate) is_donated: Vec<bool>,
    /// Whether the shards of arguments and results must be without padding.
    pub(crate) is_even: bool,
}

impl Given {
    pub(crate) fn of(subject: &Subject, is_even: bool) -> Given {
        let [arguments, results] = subject.constraints.clone();
        let (mut ties, mut is_donated) = (vec![None; results.len()], vec![false; results.len()]);
        subject.ties.iter().for_each(|&(argument, result)| ties[result] = Some(argument));
        subject.donated.iter().for_each(|&result| is_donated[result] = true);
        Given { arguments, results, ties, is_donated, is_even }
    }
}

struct Builder<'a> {
    function: &'a Inlined<'a>,
    lifetimes: Lifetimes<'a>,
    spaces: IndexSet<Space, FxBuildHasher>,
    sizes: IndexSet<&'a TensorSize, FxBuildHasher>,
    variables: Vec<Variable>,
    /// The variable of each op, and the port of that for each of its own. Without any, they are the same.
    homes: Column<Op<'static>, Option<(usize, Ports)>>,
    links: Vec<Link>,
    holdings: Vec<Holding>,
}

impl Model {
    pub(crate) fn new(function: &Inlined, given: &Given, machine: &Machine) -> Model {
        let mut builder = Builder {
            function,
            lifetimes: Lifetimes::new(function, |result| given.is_donated[result]),
            spaces: IndexSet::default(),
            sizes: IndexSet::default(),
            variables: Vec::new(),
            homes: Column::filled(function.ops.len(), None),
            links: Vec::new(),
            holdings: Vec::new(),
        };
        let (fixed, tied) = boundary(function, given);
        builder.add_variables(&fixed, &tied, given.is_even, machine);
        let taken = function.tensors.ids().map(|tensor| builder.add_links(tensor)).collect();
        let products = builder.products(given.arguments.len(), &taken);
        let [mut arguments, mut results] =
            [&given.arguments, &given.results].map(|side| vec![None; side.len()]);
        for op in function.ops.ids().filter(|&op| fixed[op].is_none()) {
            let slot = match function.ops[op].kind {
                Kind::Argument(index, _) => &mut arguments[index],
                Kind::Result(index, _) if given.ties[index].is_none() => &mut results[index],
                _ => continue,
            };
            *slot = only_tensor(function, op).map(|tensor| builder.place((op, 0), tensor));
        }
        let splits_dynamic = function.ops.ids().any(|op| {
            let shape = only_tensor(function, op).map(|it| &function.tensors[it].size.shape);
            fixed[op].zip(shape).is_some_and(|(fixed, shape)| {
                fixed.layout.splits.iter().any(|split| shape[split.place.index()] == DYNAMIC)
            })
        });
        let model = Model {
            spaces: builder.spaces.into_iter().collect(),
            sizes: builder.sizes.into_iter().cloned().collect(),
            variables: builder.variables,
            links: builder.links,
            holdings: builder.holdings,
            moments: function.ops.len(),
            splits_dynamic,
            arguments,
            results,
            products,
            product_seconds: product_seconds(function, machine),
        };
        model.folded()
    }
}

type Fixed<'a> = Column<Op<'static>, Option<&'a Constraint>>;
type Tied = Column<Op<'static>, SmallVec<[OpId; 1]>>;

/// What the user has said of each op, and which arguments and results go together.
fn boundary<'a>(function: &'a Inlined, given: &'a Given) -> (Fixed<'a>, Tied) {
    let constraint = |op: &Op<'a>| match op.kind {
        Kind::Argument(index, inline) => inline.or(given.arguments[index].as_ref()),
        Kind::Result(index, inline) => inline.or(given.results[index].as_ref()),
        Kind::Annotation(constraint) => Some(constraint),
        _ => None,
    };
    let mut fixed: Fixed = function.ops.as_slice().iter().map(constraint).collect();
    let mut tied = Tied::filled(function.ops.len(), SmallVec::new());
    for result in function.ops.ids() {
        let Kind::Result(index, _) = function.ops[result].kind else { continue };
        let Some(argument) = given.ties[index].map(shardwright_ir::id_at) else { continue };
        let shape = |op| only_tensor(function, op).map(|it| &function.tensors[it].size.shape);
        if shape(argument) != shape(result) {
            continue;
        }
        fixed[argument] = fixed[argument].or(fixed[result]);
        fixed[result] = fixed[result].or(fixed[argument]);
        tied[argument].push(result);
        tied[result].push(argument);
    }
    (fixed, tied)
}

/// The tensor of an argument, a result or an annotation.
fn only_tensor(function: &Inlined, op: OpId) -> Option<TensorId> {
    Some(function.results(op).chain(function.operands(op)).next()?.1)
}

fn operations(op: &Op, rule: &Rule) -> f64 {
    op.runs * Operations::of(rule, &ShardingOption::default(), TensorSize::NOMINAL_SIZE).whole
}

fn product_seconds(function: &Inlined, machine: &Machine) -> f64 {
    let products = function.ops.as_slice().iter().filter(|op| op.is_product());
    products
        .filter_map(|op| op.rule().map(|it| operations(op, it) / machine.flops(width(it))))
        .sum::<f64>()
        .abs()
}

impl<'a> Builder<'a> {
    fn add_variables(&mut self, fixed: &Fixed, tied: &Tied, is_even: bool, machine: &Machine) {
        let (function, users) = (self.function, self.lifetimes.users.clone());
        let is_boundary =
            |op| matches!(function.ops[op].kind, Kind::Argument(..) | Kind::Result(..));
        let own_rule = |op: OpId| {
            let tensor = only_tensor(function, op).filter(|_| function.ops[op].rule().is_none())?;
            Some(identity(function.tensors[tensor].size))
        };
        let identities: Column<Op, Option<Rule>> = function.ops.ids().map(own_rule).collect();
        let is_summing = summing_ops(function, &users);
        let free = |op: OpId| match function.ops[op].rule() {
            Some(rule) => Some(rule).filter(|rule| is_elementwise(rule) && !is_summing[op]),
            None => identities[op].as_ref().filter(|_| is_boundary(op) && fixed[op].is_none()),
        };
        let free = function.ops.ids().map(free).collect();
        // A stack that is not gathered before its loop can still be gathered after its update.
        let is_stack = |op: &OpId| {
            let mut readers = function.results(*op).flat_map(|it| &users[it.1]);
            readers.any(|&reader| self.reads_layers(reader, MOST_CASTS))
        };
        let is_apart = |op| !tied[op].is_empty() && tied[op].iter().chain([&op]).any(is_stack);
        let is_apart = function.ops.ids().map(is_apart).collect();
        let mut grouper = Grouper { function, users: &users, free, tied, is_apart };
        let seconds = |op: OpId| {
            let (op, whole) = (&function.ops[op], std::iter::repeat(Layout::whole()));
            let seconds = |rule| machine.op_seconds(rule, &ShardingOption::default(), whole);
            op.runs * op.rule().map_or(0.0, seconds)
        };
        for op in function.ops.ids() {
            if let Some(group) = grouper.group(op) {
                let members = || group.members.iter().map(|member| member.0);
                let nature = Nature::Group { is_even: is_even && members().any(is_boundary) };
                let variable = self.add_variable(group.rule, nature, members().map(seconds).sum());
                group
                    .members
                    .into_iter()
                    .for_each(|(op, it)| self.homes[op] = Some((variable, it)));
            } else if self.homes[op].is_none() {
                let (rule, nature) = match function.ops[op].rule() {
                    Some(rule) => (rule.clone(), Nature::Op { passes_sums: is_summing[op] }),
                    None => (
                        identities[op].clone().filter(|_| fixed[op].is_some()).unwrap_or_default(),
                        Nature::Fixed(fixed[op].cloned().unwrap_or_default()),
                    ),
                };
                let variable = self.add_variable(rule, nature, function.ops[op].runs);
                self.homes[op] = Some((variable, SmallVec::new()));
            }
        }
    }

    fn add_variable(&mut self, rule: Rule, nature: Nature, weight: f64) -> usize {
        let space = self.spaces.insert_full(Space { rule, nature }).0;
        self.variables.push(Variable { space, weight });
        self.variables.len() - 1
    }

    fn end(&self, (op, port): (OpId, usize)) -> End {
        let (variable, ports) = self.homes[op].as_ref().expect("every op has a variable");
        End { variable: *variable, port: ports.get(port).copied().unwrap_or(port) }
    }

    fn place(&mut self, port: (OpId, usize), tensor: TensorId) -> Place {
        Place {
            end: self.end(port),
            size: self.sizes.insert_full(self.function.tensors[tensor].size).0,
        }
    }

    /// Whether a loop reads the tensor at this port, or a cast of it, one layer at a time.
    fn reads_layers(&self, (op, port): (OpId, usize), casts: usize) -> bool {
        let function = self.function;
        if let Kind::Carry(rule) = function.ops[op].kind {
            return port == 0 && rule.must_not_grow;
        }
        let is_cast = function.ops[op].operand_count == 1
            && function.ops[op].rule().is_some_and(is_elementwise);
        let mut users = function.results(op).flat_map(|it| &self.lifetimes.users[it.1]);
        casts > 0 && is_cast && users.any(|&user| self.reads_layers(user, casts - 1))
    }

    /// Links a tensor's producer to its users. Returns where they take it from.
    fn add_links(&mut self, id: TensorId) -> End {
        let tensor = &self.function.tensors[id];
        let Place { end: source, size } = self.place(tensor.producer, id);
        let (users, stored) = (&self.lifetimes.users[id], self.lifetimes.stored[id].clone());
        let uses = users.iter().map(|&user| (self.end(user), self.lifetimes.use_of(id, user.0)));
        let mut uses: SmallVec<[_; 2]> = uses.filter(|it| it.0 != source).collect();
        let stacking = users.iter().filter(|&&user| self.reads_layers(user, MOST_CASTS));
        let stacking: SmallVec<[End; 2]> = stacking.map(|&user| self.end(user)).collect();
        let is_only_sent = uses.len() == users.len();
        let first = uses.iter().map(|it| it.1.start).min().unwrap_or(0);
        let all = first..uses.iter().map(|it| it.1.end).max().unwrap_or(0);
        uses.sort_by_key(|it| it.0);
        uses.dedup_by_key(|it| it.0);
        let taken = match uses[..] {
            [] => source,
            [(only, _)] => only,
            // Several users can share one reshard, so the copy that they read is a variable too.
            _ => {
                let (rule, nature) = (identity(tensor.size), Nature::Group { is_even: false });
                End { variable: self.add_variable(rule, nature, 0.0), port: 0 }
            }
        };
        let is_shared_stack = |end| end == taken && !stacking.is_empty();
        let mut link = |ends: [End; 2], holdings: &[(Held, std::ops::Range<usize>)]| {
            let link = self.links.len();
            for (held, moments) in holdings.iter().filter(|it| !it.1.is_empty()).cloned() {
                self.holdings.push(Holding { link, held, moments });
            }
            let is_stack = is_shared_stack(ends[1]) || stacking.contains(&ends[1]);
            self.links.push(Link { ends, size, runs: tensor.runs, is_stack });
        };
        let is_argument = matches!(self.function.ops[tensor.producer.0].kind, Kind::Argument(..));
        match &uses[..] {
            [] if stored.is_empty() => {}
            [] => link([source; 2], &[(Held::Source, stored)]),
            [(_, moments)] => {
                let held = if is_only_sent && !is_argument { Held::Smaller } else { Held::Source };
                link([source, taken], &[(held, stored), (Held::Larger, moments.clone())]);
            }
            _ => {
                link([source, taken], &[(Held::Source, stored), (Held::Larger, all)]);
                uses.into_iter().for_each(|(end, at)| link([taken, end], &[(Held::Larger, at)]));
            }
        }
        taken
    }

    fn products(&mut self, arguments: usize, taken: &Column<Tensor<'static>, End>) -> Vec<Product> {
        let (function, mut products) = (self.function, Vec::new());
        // A product that reads two arguments goes by the one that fewer read, which is the weight.
        let (mut lists, mut seen) = (
            Vec::from_iter(function.products(arguments).into_iter().enumerate()),
            FxHashSet::default(),
        );
        lists.sort_by_key(|list| list.1.len());
        for (argument, list) in lists {
            for (number, (op, port)) in list.into_iter().enumerate() {
                if !seen.insert(op) {
                    continue;
                }
                let read = function.operands(op).find(|it| it.0 == port);
                let (Some((_, read)), Some((port_of_result, result)), Some(rule)) =
                    (read, function.results(op).next(), function.ops[op].rule())
                else {
                    continue;
                };
                let given = self.place((op, port_of_result), result);
                products.push(Product {
                    argument,
                    number,
                    read: self.place((op, port), read),
                    result: Place { end: taken[result], ..given },
                    operations: operations(&function.ops[op], rule),
                });
            }
        }
        products
    }
}
