//! Taking the functions out of a module, and putting others in their place.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_ir::shard::Grid;
use shardwright_ir::{
    BlockId, Body, Builder, Copier, Key, Name, OpId, OpKind, Problem, RegionId, ValueId,
};

/// The symbols of one `builtin.module`.
#[derive(Default)]
pub(super) struct Scope<'a> {
    pub(super) functions: Vec<Function>,
    pub(super) grids: FxHashMap<Box<str>, Arc<Grid>>,
    /// The op that defines each symbol.
    pub(super) symbols: FxHashMap<&'a str, OpId>,
}

/// A body of one `func.func`, with a table of its own.
pub(super) struct Function(pub(super) Body);

/// A function that a pass has written.
pub(super) struct Written {
    /// A body of one `func.func`, whose statements are ignored.
    pub(super) header: Body,
    /// Its statements, unless it is a declaration. They import arguments as [`Function::inside`] names them.
    pub(super) inside: Option<Body>,
}

/// What a pass makes of a [`Scope`].
#[derive(Default)]
pub(super) struct Replacement {
    /// What takes the place of each function.
    pub(super) functions: Vec<Vec<Written>>,
    /// The further grids that they need.
    pub(super) views: Vec<Grid>,
    /// At ops of the parsed file.
    pub(super) warnings: Vec<Problem>,
}

/// A pass over the functions of one module. Its errors are at ops of the parsed file.
type ScopePass<'a> = dyn Fn(&Scope) -> Result<Replacement, Vec<Problem>> + 'a;

impl Function {
    pub(super) fn op(&self) -> OpId {
        self.0.ops(self.0.entry())[0]
    }

    pub(super) fn error(&self, message: impl Into<String>) -> Problem {
        Problem::error(self.0.origin(self.op()), message)
    }

    /// Its blocks as a body, unless it is a declaration. Argument `n` is imported as `%arg#n`.
    pub(super) fn inside(&self) -> Option<Body> {
        let body = &self.0;
        let (&entry, later) = body.blocks(body.regions(self.op())[0]).split_first()?;
        let (mut out, mut copier) = (Builder::extending(body), Copier::new(body));
        let name = Name::new(out.table_mut().add_text("arg"));
        for (&old, member) in body.arguments(entry).iter().zip(0..) {
            let new = copier.argument(&mut out, old, body.ty(old));
            out.set_name(new, Name { member, ..name });
        }
        let blocks = finish_blocks(&mut out, &mut copier, entry, later);
        Some(out.finish_with(&blocks))
    }

    /// The same function with other statements.
    pub(super) fn with(&self, inside: Option<Body>) -> Vec<Written> {
        vec![Written { header: self.0.clone(), inside }]
    }
}

/// Runs `pass` on each module of `body`, and adds what it has to say to `problems`.
pub(super) fn replace(body: &Body, problems: &mut Vec<Problem>, pass: &ScopePass) -> Option<Body> {
    let mut replacer = Replacer {
        body,
        out: Builder::extending(body),
        copier: Copier::new(body),
        extractor: Copier::translating(body),
        problems,
        pass,
    };
    body.ops(body.entry()).iter().try_for_each(|&op| replacer.op(op))?;
    Some(replacer.out.finish())
}

struct Replacer<'a> {
    body: &'a Body,
    out: Builder,
    copier: Copier<'a>,
    extractor: Copier<'a>,
    problems: &'a mut Vec<Problem>,
    pass: &'a ScopePass<'a>,
}

impl<'a> Replacer<'a> {
    fn op(&mut self, op: OpId) -> Option<()> {
        let is_module = self.body.kind(op) == OpKind::BuiltinModule;
        match self.body.region_entry(op, 0).filter(|_| is_module) {
            Some(block) => {
                let region = self.module(block)?;
                self.copier.op_with_regions(&mut self.out, op, &[region]);
            }
            None => _ = self.copier.op(&mut self.out, op),
        }
        Some(())
    }

    fn module(&mut self, block: BlockId) -> Option<RegionId> {
        let scope = self.scope(block);
        let Replacement { functions, mut views, warnings } =
            (self.pass)(&scope).map_err(|errors| self.problems.extend(errors)).ok()?;
        self.problems.extend(warnings);
        views.sort_by(|one, other| one.name.cmp(&other.name));
        views.dedup();
        views.retain(|view| scope.grids.get(&view.name).is_none_or(|grid| **grid != *view));
        if let Some(&op) = views.iter().find_map(|view| scope.symbols.get(&*view.name)) {
            let error =
                Problem::error(self.body.origin(op), "this name is needed for a view of a grid");
            self.problems.push(error.with_help("rename it"));
            return None;
        }
        self.out.open_block();
        let mut functions = functions.into_iter();
        for &op in self.body.ops(block) {
            if self.body.kind(op) != OpKind::FuncFunc {
                self.op(op)?;
                continue;
            }
            self.copier.enter(&mut self.out, op);
            views.drain(..).for_each(|view| _ = view.write(&mut self.out));
            functions.next().iter().flatten().for_each(|written| write(&mut self.out, written));
        }
        Some(self.out.close_region())
    }

    fn scope(&mut self, block: BlockId) -> Scope<'a> {
        let (body, mut scope) = (self.body, Scope::default());
        for &op in body.ops(block) {
            scope.symbols.extend(body.text_attr(op, Key::SYM_NAME).map(|name| (name, op)));
            scope.grids.extend(Grid::of(body, op).map(|grid| (grid.name.clone(), Arc::new(grid))));
            if body.kind(op) == OpKind::FuncFunc {
                let mut out = Builder::default();
                self.extractor.change_builder();
                self.extractor.op(&mut out, op);
                scope.functions.push(Function(out.finish()));
            }
        }
        scope
    }
}

fn write(out: &mut Builder, Written { header, inside }: &Written) {
    let (op, mut frame) = (header.ops(header.entry())[0], Copier::translating(header));
    let mut blocks = Vec::new();
    if let (Some(inside), Some(entry)) = (inside, header.region_entry(op, 0)) {
        out.open_block();
        frame.arguments(out, entry);
        let mut copier = Copier::translating(inside);
        for &import in inside.arguments(inside.entry()) {
            let old: ValueId = header.arguments(entry)[inside.name(import).member as usize];
            let new = frame.value(out, old);
            copier.bind(out, import, new);
        }
        blocks = finish_blocks(out, &mut copier, inside.entry(), &inside.root()[1..]);
    }
    let region = out.region(&blocks);
    frame.op_with_regions(out, op, &[region]);
}

/// Copies the ops of `entry` to the open block, closes that, and copies the `later` blocks.
fn finish_blocks(
    out: &mut Builder,
    copier: &mut Copier,
    entry: BlockId,
    later: &[BlockId],
) -> Vec<BlockId> {
    copier.source().ops(entry).iter().for_each(|&op| _ = copier.op(out, op));
    let mut blocks = vec![out.close_block()];
    blocks.extend(later.iter().map(|&block| copier.block(out, block)));
    blocks
}
