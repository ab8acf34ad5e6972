//! The whole output: the functions, and everything around them.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_ir::limits::NESTING;
use shardwright_ir::shard::Grid;
use shardwright_ir::{Body, Builder, Family, Key, OpKind, Severity, SharedText};
use shardwright_syntax::scan::Kind;
use shardwright_syntax::{parse_file, print_frame, print_ops, print_parts};

use super::batches::build_batches;
use super::build::{build, function_errors, prepare, read_ahead};
use super::copies::{Copy, copies, roots};
use super::meshes::{module_frame, without_meshes};
use super::naming::Naming;
use super::report::diagnostics;
use super::tasks::guarded;
use crate::bodies::verified;
use crate::errors::check;
use crate::form::{form, refusal};
use crate::module::{grids, name, pinned_functions, release};
use crate::note::{Anchor, Note};
use crate::parsing::{parse, parse_aliases, parse_text};
use crate::printing::print_options;
use crate::recursion::callee_names;
use crate::source::Entry;
use crate::source::Revision;
use crate::{Database, Error, Form, Function, Output, plan};

/// The partitioned module.
pub fn module_output(revision: &Revision) -> Result<Output, Error> {
    let (db, module) = (&revision.db, revision.db.module());
    let fail = |note: Note| Error::Invalid(diagnostics(revision, vec![note]));
    let aliases = parse_aliases(db, module).as_ref().map_err(|note| fail(note.clone()))?;
    refusal(db).map_or(Ok(()), |note| Err(fail(note)))?;
    if let Some(function) = plan::target(db) {
        prepare(db, &[function]);
    }
    let planned = plan::planned(db).map(|planned| (planned.function, planned.grid.clone()));
    let is_first = !std::mem::replace(&mut revision.cache.lock().has_batches, true);
    if is_first {
        read_ahead(db);
    }
    let basis =
        (release(db, module), form(db, module), planned, pinned_functions(db, module).clone());
    let batched = if is_first { build_batches(db) } else { Vec::new() };
    let known = {
        let mut cached = revision.cache.lock();
        if std::mem::replace(&mut cached.basis, basis.clone()) != basis {
            cached.functions.clear();
        }
        cached.functions.extend(batched);
        cached.functions.clone()
    };
    let copies =
        copies(db, &roots(db, module.functions(db), &known), &known, build).map_err(fail)?;
    let is_finished = |copy: &&Copy| {
        copy.is_entry && copy.callees.is_empty() && !copy.built.notes.iter().any(Note::is_error)
    };
    // A helper leaves no call in the output.
    let is_fresh = |it: Function| !known.contains_key(&it) && callee_names(db, it).is_empty();
    let fresh = copies.iter().filter(is_finished).filter(|copy| is_fresh(copy.function));
    revision.cache.lock().functions.extend(fresh.map(|copy| (copy.function, copy.built.clone())));

    let mut definitions = String::new();
    aliases.aliases.print(&mut definitions);
    definitions.push_str(aliases.location_aliases());
    let mut assembler = Assembler::new(db, &copies);
    assembler.parts.push(definitions.into());
    assembler.items(&revision.index.entries);
    if !assembler.grid_errors.is_empty() {
        return finish(revision, Vec::new(), assembler.grid_errors);
    }
    if module.functions(db).is_empty() && assembler.notes.is_empty() && assembler.symbols.is_empty()
    {
        let help = "pass a module with a `func.func`, as torch-mlir or mlir-opt print it";
        assembler
            .notes
            .push(Note::error(Anchor::File, "the input has no function").with_help(help));
    } else if !copies.iter().any(|copy| copy.built.grid.is_some())
        && module.explicit(db).is_empty()
        && assembler.notes.is_empty()
    {
        let help = match assembler.form {
            Form::Shard => {
                "annotate the arguments with `shard.shard`, or pass a plan with `--plan`"
            }
            _ => "give `jax.jit` its `in_shardings`, or pass a plan with `--plan`",
        };
        let note =
            Note::error(Anchor::File, "nothing is annotated, so every device computes everything")
                .with_help(help);
        assembler.notes.push(Note { severity: Severity::Warning, ..note });
    }
    assembler.notes.extend(crate::fit::notes(db));
    finish(revision, assembler.parts, assembler.notes)
}

/// The entry instance of one function. Its calls name the copies as if it were the only entry.
pub fn function_output(revision: &Revision, function: Function) -> Result<Output, Error> {
    let db = &revision.db;
    prepare(db, &[function]);
    let copies = copies(db, &[function], &FxHashMap::default(), build)
        .map_err(|note| Error::Invalid(diagnostics(revision, vec![note])))?;
    let mut parts = Vec::new();
    Naming::new(&copies, |_| false).write(&copies, 0, &mut parts);
    finish(revision, parts, copies[0].built.notes.clone())
}

fn finish(revision: &Revision, parts: Vec<SharedText>, notes: Vec<Note>) -> Result<Output, Error> {
    let has_errors = notes.iter().any(Note::is_error);
    let fallbacks = notes
        .iter()
        .filter(|note| matches!(note.anchor, Anchor::Op(..)))
        .collect::<FxHashSet<_>>()
        .len();
    let warnings = diagnostics(revision, notes);
    if has_errors {
        Err(Error::Invalid(warnings))
    } else {
        Ok(Output { parts, warnings, fallbacks })
    }
}

struct Assembler<'a> {
    db: &'a Database,
    form: Form,
    copies: &'a [Copy],
    naming: Naming,
    /// The number of the entry instance of each function that has one.
    entries: FxHashMap<Function, usize>,
    /// The grids that each scope has yet to declare.
    views: FxHashMap<u32, Vec<&'a Grid>>,
    symbols: FxHashSet<(u32, &'a str)>,
    /// The name of each module, if it has one, in the order of their scopes.
    modules: Vec<Option<(String, Anchor)>>,
    parts: Vec<SharedText>,
    notes: Vec<Note>,
    /// What is wrong where grids are declared. Their users would only say that they are missing.
    grid_errors: Vec<Note>,
}

impl<'a> Assembler<'a> {
    fn new(db: &'a Database, copies: &'a [Copy]) -> Self {
        let taken = std::cell::OnceCell::<FxHashSet<&str>>::new();
        let all_names = || {
            let functions = db
                .module()
                .functions(db)
                .iter()
                .filter_map(|&function| name(db, function).as_deref());
            functions
                .chain(
                    db.module()
                        .items(db)
                        .iter()
                        .flat_map(|item| symbols_of(db, item.1))
                        .map(|symbol| symbol.0),
                )
                .collect()
        };
        let mut views = FxHashMap::<u32, Vec<&Grid>>::default();
        for copy in copies {
            // XLA fails on some pairs of meshes, so the output has only those that it needs.
            let mesh =
                copy.built.grid.as_deref().filter(|grid| copy.is_entry && grid.mesh.is_some());
            for view in copy.built.segments.iter().flat_map(|segment| &segment.views).chain(mesh) {
                views.entry(copy.function.scope(db).number).or_default().push(view);
            }
        }
        if let Some(planned) = plan::planned(db).filter(|planned| planned.grid.mesh.is_none()) {
            views.entry(planned.function.scope(db).number).or_default().push(&planned.grid);
        }
        Assembler {
            db,
            form: form(db, db.module()),
            copies,
            naming: Naming::new(copies, |name| taken.get_or_init(all_names).contains(name)),
            entries: copies
                .iter()
                .zip(0..)
                .filter(|entry| entry.0.is_entry)
                .map(|(copy, number)| (copy.function, number))
                .collect(),
            views,
            symbols: FxHashSet::default(),
            modules: Vec::new(),
            parts: Vec::with_capacity(4 * copies.len()),
            notes: copies.iter().flat_map(|copy| copy.built.notes.iter().cloned()).collect(),
            grid_errors: Vec::new(),
        }
    }

    fn items(&mut self, entries: &'a [Entry]) {
        let (mut open, mut tails) = (Vec::new(), FxHashMap::default());
        for entry in entries {
            match entry.kind {
                Kind::ModuleHead => open.push(entry.piece),
                Kind::ModuleTail => tails.extend(open.pop().map(|head| (head, entry))),
                _ => {}
            }
        }
        let mut scopes = self.db.module().items(self.db).iter().map(|item| item.0);
        let mut closings = Vec::new();
        let heads = entries.iter().filter(|entry| entry.kind == Kind::ModuleHead).count();
        // XLA reads the number of devices from the module, so bare functions get one.
        let is_bare = self.form != Form::Shard && heads == 0;
        let mut implied_end = is_bare.then(|| {
            let module = parse_text(self.db, &"module {\n}".into()).expect("that is a module");
            let frame = self.frame(&module.body, 0, 0, Anchor::File);
            self.open(frame)
        });
        for entry in entries {
            match (entry.kind, entry.function) {
                (_, Some(function)) => self.function(function),
                (Kind::Ops, _) => self.ops(entry, scopes.next().unwrap_or(0), closings.len()),
                (Kind::ModuleHead, _) => closings.push(self.module(
                    entry,
                    tails.get(&entry.piece).copied(),
                    if heads > 1 { self.modules.len() as u32 + 1 } else { 0 },
                    closings.len(),
                )),
                (Kind::ModuleTail, _) => self.parts.extend(closings.pop()),
                (Kind::Section, _) => {
                    self.parts.extend(implied_end.take());
                    self.section(entry);
                }
                _ => {}
            }
        }
        self.parts.extend(implied_end);
        self.check_module_names(entries);
    }

    /// A module is a symbol of the one around it.
    fn check_module_names(&mut self, entries: &[Entry]) {
        // A single module shares its scope with the file.
        if self.modules.len() < 2 {
            return;
        }
        let (mut modules, mut open) = (self.modules.iter().zip(1..), Vec::new());
        let mut seen = FxHashSet::default();
        for entry in entries {
            if entry.kind == Kind::ModuleTail {
                open.pop();
            } else if entry.kind == Kind::ModuleHead
                && let Some((named, scope)) = modules.next()
            {
                if let Some((name, anchor)) = named {
                    let symbol = (open.last().copied().unwrap_or(0), name.as_str());
                    if self.symbols.contains(&symbol) || !seen.insert(symbol) {
                        self.notes.push(defined_twice(name, anchor.clone()));
                    }
                }
                open.push(scope);
            }
        }
    }

    fn function(&mut self, function: Function) {
        let (db, scope) = (self.db, function.scope(self.db));
        let entry = self.entries.get(&function).copied();
        let name = entry.map_or_else(
            || name(db, function).as_deref(),
            |entry| self.copies[entry].built.name.as_deref(),
        );
        self.define(scope.number, name, Anchor::Function(function));
        if let Some(views) = self.views.remove(&scope.number).filter(|_| self.form != Form::Local) {
            self.declare(views, scope);
        }
        let inner = self.naming.inner.get(&function).map_or(&[][..], Vec::as_slice);
        if entry.is_none() && inner.is_empty() {
            // Nothing that runs calls it, but it must still be valid.
            self.notes.extend(
                guarded(Anchor::Function(function), || function_errors(db, function))
                    .unwrap_or_else(|note| vec![note]),
            );
        }
        entry
            .iter()
            .chain(inner)
            .for_each(|&copy| self.naming.write(self.copies, copy, &mut self.parts));
    }

    fn define(&mut self, scope: u32, name: Option<&'a str>, anchor: Anchor) {
        if let Some(name) = name.filter(|&name| !self.symbols.insert((scope, name))) {
            self.notes.push(defined_twice(name, anchor));
        }
    }

    fn declare(&mut self, mut views: Vec<&Grid>, scope: crate::Scope) {
        views.sort_by_key(|view| &view.name);
        views.dedup();
        let items = self.db.module().items(self.db).iter().filter(|item| item.0 == scope.number);
        let bodies = items
            .filter_map(|item| parse(self.db, item.1).as_ref().ok())
            .map(|parsed| &parsed.body);
        let declared: Vec<Grid> = bodies
            .flat_map(|body| body.ops(body.entry()).iter().filter_map(|&op| Grid::of(body, op)))
            .filter(|grid| grid.mesh.is_none())
            .collect();
        let mut out = Builder::default();
        for view in views {
            match declared.iter().find(|grid| grid.name == view.name) {
                None => drop(view.write(&mut out)),
                Some(grid) if grid == view => {}
                Some(_) => self.notes.push(
                    Note::error(
                        Anchor::File,
                        format!("@{} is needed for a view of a grid", view.name),
                    )
                    .with_help("rename it"),
                ),
            }
        }
        let mut text = String::new();
        let printed = print_ops(&mut text, &out.finish(), 2 * scope.depth, &print_options(self.db));
        self.notes.extend(printed.err().map(|problem| Note::of_problem(&problem, Anchor::File)));
        self.parts.push(text.into());
    }

    fn ops(&mut self, entry: &Entry, scope: u32, depth: usize) {
        let (db, piece) = (self.db, entry.piece);
        let parsed = match parse(db, piece) {
            Ok(parsed) => parsed,
            Err(error) => return self.notes.push(piece.syntax_error(error)),
        };
        let (body, notes) = (&parsed.body, check(db, piece, parsed, scope));
        let has_grid =
            body.all_ops().any(|op| matches!(body.kind(op), OpKind::ShardGrid | OpKind::SdyMesh));
        if has_grid && verified(db, piece).is_none() {
            self.grid_errors.extend(notes.iter().cloned());
        }
        self.notes.extend(notes);
        symbols_of(db, piece).for_each(|(name, anchor)| self.define(scope, Some(name), anchor));
        let annotations = body.all_ops().filter(|&op| body.kind(op) == OpKind::ShardShard);
        let terminators = body
            .ops(body.entry())
            .iter()
            .copied()
            .filter(|&op| body.kind(op).family() == Family::Terminator);
        let stray = |op| {
            Note::error(
                Anchor::Op(piece, op),
                format!("`{}` must stand in a function of a module", body.op_name(op)),
            )
        };
        self.notes.extend(annotations.chain(terminators).take(1).map(stray));
        let local = (self.form != Form::Shard).then(|| without_meshes(body));
        let body = local.as_ref().unwrap_or(body);
        match print_parts(body, 2 * depth, &print_options(db)) {
            Ok(parts) => self.parts.extend(parts),
            Err(problem) => self.notes.push(piece.problem(&problem.at_origin(body))),
        }
    }

    /// Writes the start of a module, and returns its end.
    fn module(
        &mut self,
        head: &Entry,
        tail: Option<&Entry>,
        scope: u32,
        depth: usize,
    ) -> SharedText {
        let at_head =
            Anchor::Bytes(head.piece, 0..head.text.find(char::is_whitespace).unwrap_or(1));
        let number = self.modules.len();
        self.modules.push(None);
        let frame = match (tail, depth < NESTING) {
            (_, false) if depth > NESTING => return SharedText::default(),
            (_, false) => {
                Err(Note::error(at_head, format!("this is nested more than {NESTING} levels deep")))
            }
            // A brace that is missing inside has been reported there.
            (None, _) if self.notes.iter().any(Note::is_error) => return SharedText::default(),
            (None, _) => Err(Note::error(at_head, "this module has no closing `}`")),
            (Some(tail), _) => {
                match parse_text(self.db, &[&head.text, "\n", &tail.text].concat().into()) {
                    Ok(parsed) => {
                        let op = parsed.body.ops(parsed.body.entry())[0];
                        let name = parsed.body.text_attr(op, Key::SYM_NAME);
                        self.modules[number] = name.map(|name| (name.to_owned(), at_head.clone()));
                        self.frame(&parsed.body, scope, depth, at_head)
                    }
                    Err(mut error) if error.span.start > head.text.len() => {
                        error.span = error.span.start - head.text.len() - 1
                            ..error.span.end - head.text.len() - 1;
                        Err(tail.piece.syntax_error(&error))
                    }
                    Err(error) => Err(head.piece.syntax_error(&error)),
                }
            }
        };
        self.open(frame)
    }

    /// The start and the end of the empty module in `body`.
    fn frame(
        &self,
        body: &Body,
        scope: u32,
        depth: usize,
        anchor: Anchor,
    ) -> Result<(String, String), Note> {
        let (db, mut written) = (self.db, None);
        if self.form != Form::Shard {
            let declared =
                grids(db, db.module()).iter().filter(|it| it.0.0 == scope).map(|it| it.1);
            let copies = self.copies.iter().filter(|it| it.function.scope(db).number == scope);
            let used = copies.filter_map(|copy| copy.built.grid.as_ref());
            let mut meshes: Vec<Arc<Grid>> = declared.chain(used).cloned().collect();
            meshes.sort_by(|a, b| a.name.cmp(&b.name));
            meshes.dedup_by(|a, b| a.name == b.name);
            let frame =
                module_frame(body, body.ops(body.entry())[0], &meshes, self.form == Form::Local);
            written = Some(frame.ok_or_else(|| {
                Note::error(anchor.clone(), "the module has several replicas")
                    .with_help("use `jax.jit` or `shard_map` with a mesh instead of `pmap`")
            })?);
        }
        let body = written.as_ref().unwrap_or(body);
        print_frame(body, body.ops(body.entry())[0], 2 * depth, &print_options(db))
            .map_err(|problem| Note::of_problem(&problem, anchor))
    }

    /// Writes the start of a module's `frame`, and returns its end.
    fn open(&mut self, frame: Result<(String, String), Note>) -> SharedText {
        let (start, end) = frame.map_err(|note| self.notes.push(note)).unwrap_or_default();
        self.parts.push(start.into());
        end.into()
    }

    /// Weights pass through without being copied.
    fn section(&mut self, entry: &Entry) {
        self.notes
            .extend(parse_file(&entry.text).err().map(|error| entry.piece.syntax_error(&error)));
        let has_returns = memchr::memchr(b'\r', entry.text.as_bytes()).is_some();
        let text =
            if has_returns { entry.text.replace("\r\n", "\n").into() } else { entry.text.clone() };
        self.parts.extend(["\n".into(), text, "\n".into()]);
    }
}

fn defined_twice(name: &str, anchor: Anchor) -> Note {
    Note::error(anchor, format!("@{name} is defined a second time"))
}

/// The symbols that the ops of a piece outside functions define.
fn symbols_of(db: &Database, piece: crate::Piece) -> impl Iterator<Item = (&str, Anchor)> {
    parse(db, piece).iter().flat_map(move |parsed| {
        let body = &parsed.body;
        body.ops(body.entry()).iter().filter_map(move |&op| {
            Some((body.text_attr(op, Key::SYM_NAME)?, Anchor::Op(piece, op)))
        })
    })
}
