//! All about one tensor: its layout, the rule and the option of its op, and where they come from.

use serde::Serialize;
use shardwright_diagnostics::Error;
use shardwright_ir::{Attr, DYNAMIC, Table, structured};
use shardwright_measure::CodeId;
use shardwright_queries::inspect::{Solved, Tensor};
use shardwright_queries::plan::Side;
use shardwright_sharding::{Access, Axis, Factor, FactorKind, NodeId, NodeKind, Port, describe};
use shardwright_syntax::{attr_text, type_text};

use super::layouts::axis_words;
use super::spread::uses;
use super::{Explainer, Layout, Location, Origin, Picture};

/// How one tensor lies on the devices, and why.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Value {
    /// Its name, without `%`.
    pub name: String,
    /// Where it is defined.
    pub location: Location,
    /// Its layout where it is produced.
    pub layout: Layout,
    /// The blocks of that layout.
    pub picture: Picture,
    /// Why it has no layout of its own, if it has none: it is dead, or made again for each user.
    pub note: Option<String>,
    /// The name of its op. An argument has none.
    pub op: Option<String>,
    /// The factors of that op's rule, with the axes that its option puts on them.
    pub factors: Vec<RuleFactor>,
    /// The tensors that the op takes and gives.
    pub ports: Vec<RulePort>,
    /// For each axis that the layout uses, the way that it has taken.
    pub chains: Vec<Chain>,
}

/// One index range of an op. Those of a linalg op are its loops.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RuleFactor {
    /// Its name in the indexing maps, such as `d0`.
    pub name: String,
    /// Its size, unless that is dynamic.
    pub size: Option<u64>,
    /// `parallel`, `reduction`, or `fixed` if it cannot be split.
    pub kind: String,
    /// The axes that split it.
    pub axes: Vec<String>,
}

/// An operand or a result of an op.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RulePort {
    /// The tensor, without `%`.
    pub name: String,
    /// Whether it is a result.
    pub is_result: bool,
    /// Its type.
    pub global_type: String,
    /// How the factors index it, such as `(d0, d2)`. `*` is a dimension that is needed whole.
    pub indexing_map: String,
    /// How the parts of a split reduction combine in it, such as `sum`.
    pub reduction: Option<String>,
    /// The layout in which the op takes or gives it, in words.
    pub layout: String,
}

/// The way of one axis from an annotation to a tensor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Chain {
    /// The axis.
    pub axis: String,
    /// The nearest annotation that reaches the tensor without a reshard, if there is one.
    pub origin: Option<Origin>,
    /// The ops after the annotation, up to that of the tensor.
    pub steps: Vec<Step>,
}

/// An op of a [`Chain`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Step {
    /// The op's name, or `argument`.
    pub op: String,
    /// Its first result, or what it returns, without `%`.
    pub value: String,
    /// The layout of that tensor, in words.
    pub layout: String,
    /// Where it is.
    pub location: Location,
}

impl Explainer<'_> {
    pub(super) fn value(&self, name: &str) -> Result<Value, Error> {
        let solved = &self.program[CodeId::ENTRY].solved;
        let tensor = self.find(solved, name.strip_prefix('%').unwrap_or(name))?;
        let (graph, node) = (solved.graph, solved.graph.producers[tensor.wire]);
        let own = solved.produced(tensor.wire);
        let layout = (*self.layout(CodeId::ENTRY, tensor, own)).clone();
        let note = if !graph.live[node] {
            Some("nothing uses it, so it is not computed")
        } else {
            graph.remade[node].then_some("it is made again in the layout that each user needs")
        };
        let axes = solved.grid().into_iter().flat_map(shardwright_measure::axes);
        let used = axes.filter(|&axis| own.is_whole() || !uses(own, axis).is_empty());
        let chains = used.filter(|_| note.is_none()).map(|axis| self.chain(solved, node, axis));
        Ok(Value {
            name: tensor.name(),
            location: self.places.tensor(solved, tensor),
            picture: (*layout.picture).clone(),
            layout,
            note: note.map(str::to_owned),
            op: solved.site(node).map(|site| site.body.op_name(site.op).to_owned()),
            factors: factors(solved, node),
            ports: ports(solved, node),
            chains: chains.collect(),
        })
    }

    /// The tensor with this name as a value, or the argument with it in the plan or in a location.
    fn find<'a>(&self, solved: &Solved<'a>, name: &str) -> Result<Tensor<'a>, Error> {
        let names = || {
            let arguments = solved.arguments().enumerate().filter(|it| it.1.is_tensor());
            let arguments = arguments.filter_map(|(index, tensor)| {
                Some((self.parameter_name(solved, Side::Argument, index)?, tensor))
            });
            solved.tensors().map(|tensor| (tensor.name(), tensor)).chain(arguments)
        };
        let wanted = name.strip_suffix("#0").unwrap_or(name);
        names().find(|entry| entry.0 == wanted).map(|entry| entry.1).ok_or_else(|| {
            let nearest =
                names().map(|(other, _)| (strsim::osa_distance(name, &other), other)).min();
            let hint = nearest.filter(|nearest| nearest.0 <= name.len().div_ceil(3));
            let hint =
                hint.map(|(_, other)| format!("; the nearest is %{other}")).unwrap_or_default();
            Error::Request(format!("@{} has no tensor %{name}{hint}", solved.name()))
        })
    }

    fn chain(&self, solved: &Solved, node: NodeId, axis: Axis) -> Chain {
        let mut way: Vec<_> = self.way(CodeId::ENTRY, node, axis, |it| it.neighbour).collect();
        let origin = way.last().and_then(|&(code, node)| self.annotation(code, node));
        way.truncate(way.len() - origin.iter().len());
        let step = |&(_, node): &(CodeId, NodeId)| {
            let graph = solved.graph;
            let wires = graph.nodes[node].results().chain(graph.operands(node).iter().copied());
            let tensor = wires.filter_map(|wire| solved.tensor(wire)).next()?;
            let (layout, site) = (solved.produced(tensor.wire), solved.site(node));
            Some(Step {
                op: site.map_or("argument", |site| site.body.op_name(site.op)).to_owned(),
                value: tensor.name(),
                layout: describe::layout(
                    layout,
                    tensor.shape(),
                    solved.grid(),
                    solved.axis_names(),
                ),
                location: (self.node_location(solved, node))
                    .unwrap_or_else(|| self.places.tensor(solved, tensor)),
            })
        };
        Chain {
            axis: describe::axis(axis, solved.grid(), solved.axis_names()),
            origin,
            steps: way.iter().rev().filter_map(step).collect(),
        }
    }
}

fn factors(solved: &Solved, node: NodeId) -> Vec<RuleFactor> {
    let Some(rule) = solved.graph.rule(node) else { return Vec::new() };
    let factor = |(number, info): (usize, &shardwright_sharding::FactorInfo)| {
        let splits = solved.choice(node).splits.of(Factor::new(number));
        let words = |axis: Axis| axis_words(axis, solved.grid(), solved.axis_names());
        RuleFactor {
            name: format!("d{number}"),
            size: rule.size(Factor::new(number)).try_into().ok(),
            kind: match info.kind {
                FactorKind::Parallel => "parallel",
                FactorKind::Reduction => "reduction",
                FactorKind::Fixed => "fixed",
            }
            .to_owned(),
            axes: splits.iter().flat_map(|split| words(split.axis)).collect(),
        }
    };
    rule.factors.iter().enumerate().map(factor).collect()
}

fn ports(solved: &Solved, node: NodeId) -> Vec<RulePort> {
    let (graph, solution) = (solved.graph, solved.solution);
    let (NodeKind::Op(_), Some(rule), Some(site)) =
        (graph.nodes[node].kind, graph.rule(node), solved.site(node))
    else {
        return Vec::new();
    };
    let loops = structured::loops(site.body, site.op);
    let maps = loops.as_ref().map_or(&[][..], |loops| &loops.maps);
    let wires = graph.operands(node).iter().copied().chain(graph.nodes[node].results());
    let port = |(number, (wire, port)): (usize, (_, &Port))| {
        let tensor = solved.tensor(wire)?;
        let is_result = number >= rule.operands().len();
        // A result of a linalg op is indexed as its init is.
        let operand = maps.len().checked_sub(rule.ports.len() - number).filter(|_| is_result);
        let map = if is_result { operand.map(|operand| &maps[operand]) } else { maps.get(number) };
        let layout = &solution.layouts[solution.port(node, number)];
        Some(RulePort {
            name: tensor.name(),
            is_result,
            global_type: type_text(tensor.body.table(), tensor.body.ty(tensor.value)),
            indexing_map: map
                .map_or_else(|| accesses(port, rule.shape(port)), |map| map_results(map)),
            reduction: port.combiner.map(|combiner| format!("{combiner:?}").to_lowercase()),
            layout: describe::layout(layout, tensor.shape(), solved.grid(), solved.axis_names()),
        })
    };
    wires.zip(&rule.ports).enumerate().filter_map(port).collect()
}

/// The right side of `map`, as MLIR writes it.
fn map_results(map: &shardwright_ir::AffineMap) -> String {
    let mut table = Table::default();
    let attr = table.intern_attr(Attr::Map(map.clone()));
    let text = attr_text(&table, attr);
    text.split_once("-> ").map_or(&*text, |(_, results)| results.trim_end_matches('>')).to_owned()
}

fn accesses(port: &Port, shape: &[i64]) -> String {
    let number = |value: i64| if value == DYNAMIC { "?".to_owned() } else { value.to_string() };
    let access = |(access, &size): (&Access, &i64)| match *access {
        Access::Whole => "*".to_owned(),
        Access::Spaced { factor, stride, offset, .. } => {
            format!("(d{} - {offset}) / {stride}", factor.index())
        }
        Access::Row { position, offset, .. } => format!("d{} + {offset}", position.index()),
        Access::Listed { factor, .. } => format!("near d{}", factor.index()),
        Access::Factor(factor) => format!("d{}", factor.index()),
        Access::Digit { factor, stride, major } => {
            let above =
                if stride == 1 { String::new() } else { format!(" floordiv {}", number(stride)) };
            let below = if major { String::new() } else { format!(" mod {}", number(size)) };
            format!("d{}{above}{below}", factor.index())
        }
        Access::Window { factor, stride, offset, extent } => {
            let scale = if stride == 1 { String::new() } else { format!(" * {stride}") };
            let range = match extent {
                1 => offset.to_string(),
                _ => format!("{offset}..{}", offset.saturating_add(extent)),
            };
            format!("d{}{scale} + {range}", factor.index())
        }
    };
    format!("({})", port.dims.iter().zip(shape).map(access).collect::<Vec<_>>().join(", "))
}
