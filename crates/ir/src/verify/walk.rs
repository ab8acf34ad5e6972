//! The walk over a body: scopes, the places of ops, and the checks that look beyond one op.

use super::context::Around;
use super::signature::Signatures;
use super::site::{Check, Site, ensure};
use super::types::check_limits;
use super::{control, dominators, linalg, linalg_ext, shard, stablehlo};
use crate::{BlockId, Body, Column, Family, Key, Op, OpKind, Problem, Value, limits};

pub(super) fn check(body: &Body, around: Around) -> Vec<Problem> {
    let mut walk = Walk {
        body,
        around,
        signatures: Signatures::for_body(body),
        visible_in: Column::filled(body.value_count(), HIDDEN),
        passed_in: Column::filled(body.op_count(), None),
        problems: Vec::new(),
    };
    walk.region(Place { parent: None, blocks: body.root(), depth: 0, isolation: 0 });
    walk.problems
}

const HIDDEN: u8 = u8::MAX;
const _: () = assert!(limits::NESTING < HIDDEN as usize);

struct Walk<'a> {
    body: &'a Body,
    around: Around,
    signatures: Signatures,
    /// The [`Place::isolation`] of each value that is in scope, or else [`HIDDEN`].
    visible_in: Column<Value, u8>,
    /// The block of each op that has passed, with all that is in it.
    passed_in: Column<Op, Option<BlockId>>,
    problems: Vec<Problem>,
}

/// The region that the walk is in.
#[derive(Clone, Copy)]
struct Place<'a> {
    parent: Option<Site<'a>>,
    blocks: &'a [BlockId],
    depth: usize,
    /// How many functions, modules and sdy computations are around it. They see no value from outside.
    isolation: u8,
}

impl<'a> Walk<'a> {
    fn region(&mut self, place: Place<'a>) {
        match *place.blocks {
            [] => {}
            [block] => {
                self.block(place, block);
                if place.parent.is_some() {
                    self.set_visibility(block, HIDDEN);
                }
            }
            _ => self.branching_region(place),
        }
    }

    fn branching_region(&mut self, place: Place<'a>) {
        let children = dominators::children(self.body, place.blocks);
        let mut reached = vec![false; place.blocks.len()];
        let mut stack = vec![0];
        while let Some(position) = stack.pop() {
            let block = place.blocks[position];
            if std::mem::replace(&mut reached[position], true) {
                self.set_visibility(block, HIDDEN);
            } else {
                self.block(place, block);
                stack.push(position);
                stack.extend(children[position].iter().rev());
            }
        }
        // Every other block dominates one that is never reached.
        place.blocks.iter().for_each(|&block| self.set_visibility(block, place.isolation));
        for (&block, _) in place.blocks.iter().zip(reached).filter(|entry| !entry.1) {
            self.set_visibility(block, HIDDEN);
            self.block(place, block);
        }
        place.blocks.iter().for_each(|&block| self.set_visibility(block, HIDDEN));
    }

    fn set_visibility(&mut self, block: BlockId, visibility: u8) {
        let results = self.body.ops(block).iter().flat_map(|&op| self.body.results(op));
        for value in self.body.arguments(block).iter().copied().chain(results) {
            self.visible_in[value] = visibility;
        }
    }

    fn block(&mut self, place: Place<'a>, block: BlockId) {
        let body = self.body;
        for &argument in body.arguments(block) {
            self.visible_in[argument] = place.isolation;
        }
        let ops = body.ops(block);
        for (position, &op) in ops.iter().enumerate() {
            let (site, earlier) = (Site { body, op }, self.problems.len());
            if let Err(cause) = self.op(place, block, site, position + 1 == ops.len()) {
                self.problems.extend(site.problem(Err(cause)));
            }
            self.passed_in[op] = (self.problems.len() == earlier).then_some(block);
            for result in body.results(op) {
                self.visible_in[result] = place.isolation;
            }
        }
    }

    fn op(&mut self, place: Place<'a>, block: BlockId, site: Site<'a>, is_last: bool) -> Check {
        let (body, kind) = (self.body, site.kind());
        for (index, &operand) in site.operands().iter().enumerate() {
            let is_visible = self.visible_in[operand] == place.isolation;
            ensure!(is_visible, "uses operand {index} where it is not defined");
        }
        let twin_block = self.passed_in[body.twin(site.op)];
        if twin_block.is_none() {
            self.signatures.check(site)?;
        }
        // What a twin's regions capture is still in scope later in its block.
        if !body.regions(site.op).is_empty() && twin_block != Some(block) {
            self.regions(place, site)?;
        }
        let is_terminator = kind.family() == Family::Terminator;
        if is_terminator || kind == OpKind::Unknown {
            let successors = site.array(Key::SUCCESSORS);
            let exists = |to: &i64| (1..place.blocks.len() as i64).contains(to);
            ensure!(
                successors.iter().all(exists),
                "must branch to a block of its region other than the first"
            );
            let ends_block = is_terminator || !successors.is_empty();
            ensure!(is_last || !ends_block, "must be the last op of its block");
        }
        let parent = place.parent.map(Site::kind);
        match kind {
            _ if is_terminator => control::terminator(site, place.parent, place.blocks),
            OpKind::LinalgIndex => linalg::index(site, place.parent),
            OpKind::ShardShard => shard::annotation(site),
            OpKind::FuncFunc | OpKind::ShardGrid | OpKind::SdyMesh => {
                let is_global = match parent {
                    Some(parent) => matches!(parent, OpKind::BuiltinModule | OpKind::Unknown),
                    None => self.around == Around::Module,
                };
                ensure!(is_global, "must stand directly in a module");
                Ok(())
            }
            OpKind::TensorParallelInsertSlice => {
                let belongs = parent == Some(OpKind::ScfForallInParallel);
                ensure!(belongs, "must stand in `scf.forall.in_parallel`");
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn regions(&mut self, place: Place<'a>, site: Site<'a>) -> Check {
        let body = self.body;
        ensure!(place.depth < limits::NESTING, "is nested more than {} deep", limits::NESTING);
        control::regions(site)?;
        stablehlo::regions(site)?;
        linalg_ext::region(site)?;
        let isolates = matches!(
            site.kind(),
            OpKind::FuncFunc
                | OpKind::BuiltinModule
                | OpKind::SdyManualComputation
                | OpKind::SdyNamedComputation
        );
        for &region in body.regions(site.op) {
            let blocks = body.blocks(region);
            // A structured op's arguments are the elements of operands that have been checked.
            for &block in blocks.iter().filter(|_| !site.kind().is_structured()) {
                let mut types = site.types(body.arguments(block));
                types.try_for_each(|ty| check_limits(body.table(), ty))?;
            }
            let isolation = place.isolation + u8::from(isolates);
            self.region(Place { parent: Some(site), blocks, depth: place.depth + 1, isolation });
        }
        Ok(())
    }
}
