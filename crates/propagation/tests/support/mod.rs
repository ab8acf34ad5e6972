//! The graph of some statements, whose undefined values are the function's arguments.

use std::sync::Arc;

use shardwright_dialects::{CustomRules, Setting, facts, outline};
use shardwright_ir::Body;
use shardwright_ir::shard::Grid;
use shardwright_propagation::{Callees, Estimate, Offer, Request, propagate};
use shardwright_sharding::{
    Graph, Layout, Outline, OutlineMap, Signature, Solution, Source, WireId, describe,
};
use shardwright_syntax::{Aliases, parse_ops};

const PRELUDE: &str = "
    %whole = shard.sharding @g split_axes = [[]] : !shard.sharding
    %rows = shard.sharding @g split_axes = [[0]] : !shard.sharding
    %columns = shard.sharding @g split_axes = [[], [0]] : !shard.sharding";

pub(crate) struct Solved {
    pub(crate) body: Body,
    pub(crate) outline: Arc<Outline>,
    pub(crate) map: OutlineMap,
    pub(crate) graph: Graph,
    pub(crate) solution: Solution,
}

pub(crate) struct NoCallees;

impl Callees for NoCallees {
    fn estimate(&self, _: &str, _: &Offer) -> Arc<Estimate> {
        Arc::default()
    }
}

impl Solved {
    /// `statements` run on four devices. In them, `T` stands for `tensor<8x8xf32>`.
    pub(crate) fn new(statements: &str) -> Solved {
        let parse = |text: String| parse_ops(&text.into(), &Aliases::default()).unwrap().body;
        let declared = parse("shard.grid @g(shape = 4)".into());
        let grid = Grid::of(&declared, declared.ops(declared.entry())[0]).map(Arc::new);
        let body = parse([PRELUDE, &statements.replace('T', "tensor<8x8xf32>")].concat());
        let arguments = body.arguments(body.entry());
        let facts = facts(&body, &vec![None; arguments.len()]);
        let (outline, map) =
            outline(&body, &facts, &Setting::shard(&CustomRules::default(), &|_| grid.clone()));
        let outline = Arc::new(outline);
        let signature = Signature::new(body.table(), arguments.iter().map(|&it| body.ty(it)));
        let sources = Vec::from_iter((0..arguments.len() as u32).map(Source::Argument));
        let graph = Graph::link(&signature, [(&outline, &sources[..])]);
        let solution = propagate(&graph, &Request::Entry(Offer::default()), &NoCallees);
        Solved { body, outline, map, graph, solution }
    }

    /// The name of the tensor on a wire of the outline, and `layout` in words.
    pub(crate) fn describe(&self, wire: WireId, layout: &Layout) -> String {
        let (body, value) = (&self.body, self.map.values[wire].unwrap());
        let words = describe::layout(layout, body.shape(value), self.solution.grid.as_deref(), &[]);
        format!("%{} {words}", &body.table()[body.name(value).base])
    }
}
