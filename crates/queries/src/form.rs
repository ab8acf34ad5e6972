//! The language of the output, which follows that of the input.

use shardwright_ir::OpKind;

use crate::note::{Anchor, Note};
use crate::parsing::parsed_ops;
use crate::{Db, Form, Module, Piece, Policy};

/// The form of the output. One that is asked for and [does not suit](refusal) the input is ignored.
#[salsa::tracked(returns(copy))]
pub fn form(db: &dyn salsa::Database, module: Module) -> Form {
    let is_stablehlo = match first_declarations(db, module) {
        _ if module.policy(db) == Policy::Upstream => false,
        [None, None] => module.functions(db).iter().any(|function| {
            function.head(db).text(db).contains("#sdy.")
                || function.segments(db).iter().any(|&segment| has_stablehlo(db, segment))
        }),
        [grid, _] => grid.is_none(),
    };
    match module.wanted_form(db) {
        _ if !is_stablehlo => Form::Shard,
        Some(Form::Local) => Form::Local,
        _ => Form::Manual,
    }
}

/// Why the module cannot be written in one form, or not in the one that is asked for.
pub(crate) fn refusal(db: Db) -> Option<Note> {
    let module = Module::get(db);
    if let [Some(_), Some(mesh)] = first_declarations(db, module) {
        let message = "the module has both an `sdy.mesh` and a `shard.grid`";
        let help = "annotate it in one dialect: sdy for XLA, or shard for LLVM and MPI";
        return Some(Note::error(mesh, message).with_help(help));
    }
    let (message, help) = match module.wanted_form(db).filter(|&it| it != form(db, module))? {
        Form::Shard => ("a StableHLO module is written as StableHLO", "emit `manual` or `local`"),
        _ => ("only a StableHLO module can be written as StableHLO", "emit `shard` or `mpi`"),
    };
    Some(Note::error(Anchor::File, message).with_help(help))
}

/// The first `shard.grid`, and the first `sdy.mesh`.
fn first_declarations(db: Db, module: Module) -> [Option<Anchor>; 2] {
    [OpKind::ShardGrid, OpKind::SdyMesh].map(|kind| {
        module.items(db).iter().find_map(|&(_, piece)| {
            let (body, _) = parsed_ops(db, piece).as_ref()?;
            Some(Anchor::Op(piece, body.all_ops().find(|&op| body.kind(op) == kind)?))
        })
    })
}

/// A segment that does not name one of its dialects is not parsed for this.
#[salsa::tracked(returns(copy))]
fn has_stablehlo(db: &dyn salsa::Database, segment: Piece) -> bool {
    let text = segment.text(db).as_bytes();
    let is_hlo = |kind: OpKind| matches!(kind.dialect(), "stablehlo" | "chlo" | "sdy");
    ["hlo.", "sdy."].iter().any(|word| memchr::memmem::find(text, word.as_bytes()).is_some())
        && parsed_ops(db, segment)
            .as_ref()
            .is_some_and(|(body, _)| body.all_ops().any(|op| is_hlo(body.kind(op))))
}
