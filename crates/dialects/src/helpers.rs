//! The small functions that JAX writes for `take`, `pad`, `roll` or `//` are read in place of their calls.
//!
//! What is known of positions would otherwise end at each call.

use shardwright_ir::views::Function;
use shardwright_ir::{
    AttrId, BlockId, Body, Builder, Copier, Family, Key, Name, OpId, OpKind, Scalar, id_at,
};
use smallvec::SmallVec;

use crate::traits::has_dialect_attrs;

/// A private function that moves or changes elements, and does little else.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Helper {
    /// Its arguments and its ops, among which there is no call.
    body: Body,
    /// Whether it is short, and computes or uses positions. Any other is read in place only inside a plain loop or a helper,
    /// where it would hide what those do.
    has_positions: bool,
}

/// Finds the helper of a name.
type Find<'a, 'f> = &'f dyn Fn(&str) -> Option<&'a Helper>;

impl Helper {
    /// The most ops of a helper, with those of the helpers that it calls.
    pub const MOST_OPS: usize = 384;
    /// The same for one that is read in place wherever it is called.
    const FEW_OPS: usize = 96;

    /// Whether a helper may consist of such ops as `op`.
    pub fn may_have(body: &Body, op: OpId) -> bool {
        use OpKind::*;
        let kind = body.kind(op);
        let is_plain = kind.family() == Family::HloElementwise
            || matches!(kind, FuncCall | FuncReturn | StablehloReturn | StablehloReduce)
            || matches!(kind, StablehloConstant | StablehloIota | StablehloBroadcastInDim)
            || matches!(kind, StablehloReshape | StablehloTranspose);
        (is_plain || moves(kind)) && !has_dialect_attrs(body, op)
    }

    /// `op` is a valid function whose ops a helper [may have](Helper::may_have).
    pub fn of(body: &Body, op: OpId, find: Find) -> Option<Helper> {
        let function = Function::of(body, op).filter(|it| !it.is_public)?;
        let arguments = (0..function.inputs.len()).map(|it| function.argument_attrs(it));
        let results = (0..function.results.len()).map(|it| function.result_attrs(it));
        let is_bare = arguments.chain(results).all(|it| it == AttrId::EMPTY)
            && body.blocks(body.regions(op)[0]).len() == 1;
        let body = rewritten(body, function.entry.filter(|_| is_bare)?, find, true);
        let kinds = || body.all_ops().map(|it| body.kind(it));
        let is_position = match *body.yielded(body.entry()) {
            [] => return None,
            [result] => {
                (body.results(body.defining_op(result)?).len() == 1).then_some(())?;
                matches!(body.table().scalar(body.ty(result)), Some(Scalar::Int(32 | 64)))
            }
            _ => false,
        };
        let is_helper = kinds().count() <= Helper::MOST_OPS
            && kinds().all(|kind| kind != OpKind::FuncCall)
            && kinds().any(crate::stablehlo::owns);
        let has_positions =
            (is_position || kinds().any(moves)) && kinds().count() <= Helper::FEW_OPS;
        is_helper.then_some(Helper { body, has_positions })
    }

    /// Writes its ops for `call`, which gives them its origin. `None`, and nothing, if the types do not fit.
    fn write(&self, out: &mut Builder, outer: &mut Copier, call: OpId) -> Option<()> {
        let (source, body) = (outer.source(), &self.body);
        let (arguments, returned) = (body.arguments(body.entry()), body.yielded(body.entry()));
        let mut copier = Copier::translating(body).with_origin(source.origin(call));
        let given = source.operands(call).iter().copied().chain(source.results(call));
        let types = arguments.iter().chain(returned).map(|&it| copier.ty(out, body.ty(it)));
        (source.results(call).len() == returned.len() && types.eq(given.map(|it| source.ty(it))))
            .then_some(())?;
        let stem = Some(&source.table()[source.name(source.results(call).next()?).base])
            .filter(|it| !it.is_empty())?;

        for (&argument, &operand) in arguments.iter().zip(source.operands(call)) {
            let operand = outer.value(out, operand);
            copier.bind(out, argument, operand);
        }
        let (first, ops) = (out.value_count(), body.ops(body.entry()));
        ops[..ops.len() - 1].iter().for_each(|&op| _ = copier.op(out, op));
        for (number, value) in (first..out.value_count()).enumerate() {
            let base = out.table_mut().add_text(&format!("${stem}${number}"));
            out.set_name(id_at(value), Name::new(base));
        }
        for (index, result) in source.results(call).enumerate() {
            let value = copier.value(out, returned[index]);
            let is_own =
                body.defining_op(returned[index]).is_some_and(|op| body.results(op).len() == 1);
            if !is_own || returned[..index].contains(&returned[index]) {
                outer.bind(out, result, value);
                continue;
            }
            if let Some((op, location)) = out.defining_op(value).zip(source.location(call)) {
                out.set_location(op, location);
            }
            outer.adopt(out, result, value);
        }
        Some(())
    }
}

/// `body`, which has one block, with the ops of each helper in place of its calls. `None` if it calls none.
pub fn with_helpers(body: &Body, find: Find) -> Option<Body> {
    let calls_one = body
        .all_ops()
        .any(|op| called(body, op, find, false).is_some() || is_plain_loop(body, op, find));
    calls_one.then(|| rewritten(body, body.entry(), find, false))
}

/// Whether `op` is a loop that only moves and changes elements, through helpers, and reads or writes by position.
fn is_plain_loop(body: &Body, op: OpId, find: Find) -> bool {
    let (mut is_plain, mut calls, mut has_moves) = (true, false, false);
    if body.kind(op) == OpKind::StablehloWhile {
        body.walk(op, &mut |inner| match called(body, inner, find, true) {
            Some(Helper { body, .. }) => {
                calls = true;
                has_moves |= body.all_ops().any(|op| moves(body.kind(op)));
            }
            None => {
                is_plain &= Helper::may_have(body, inner) && body.kind(inner) != OpKind::FuncCall;
                has_moves |= moves(body.kind(inner));
            }
        });
    }
    is_plain && calls && has_moves
}

fn moves(kind: OpKind) -> bool {
    use OpKind::*;
    matches!(kind, StablehloGather | StablehloScatter | StablehloPad)
        || matches!(kind, StablehloSlice | StablehloReverse | StablehloConcatenate)
        || matches!(kind, StablehloDynamicSlice | StablehloDynamicUpdateSlice)
}

/// `takes_any` is whether `op` is in a plain loop or a helper.
fn called<'a>(body: &Body, op: OpId, find: Find<'a, '_>, takes_any: bool) -> Option<&'a Helper> {
    // Of several results, an argument or a repeated one loses its name. No other segment needs one inside a region.
    let keeps_names = || body.results(op).len() == 1 || !body.ops(body.entry()).contains(&op);
    let is_plain =
        body.kind(op) == OpKind::FuncCall && body.table().entries(body[op].attrs).len() == 1;
    let helper = is_plain.then(|| find(body.text_attr(op, Key::CALLEE)?))??;
    ((takes_any || helper.has_positions) && keeps_names()).then_some(helper)
}

fn rewritten(body: &Body, block: BlockId, find: Find, takes_any: bool) -> Body {
    let mut out = Builder::extending(body);
    copy_contents(&mut out, &mut Copier::new(body), block, find, takes_any);
    out.finish()
}

fn copy_contents(
    out: &mut Builder,
    copier: &mut Copier,
    block: BlockId,
    find: Find,
    takes_any: bool,
) {
    let body = copier.source();
    copier.arguments(out, block);
    for &op in body.ops(block) {
        if called(body, op, find, takes_any)
            .and_then(|helper| helper.write(out, copier, op))
            .is_some()
        {
            continue;
        }
        let mut regions = SmallVec::<[_; 2]>::new();
        for &region in body.regions(op) {
            let copy = |&block: &BlockId| {
                out.open_block();
                copy_contents(out, copier, block, find, takes_any || is_plain_loop(body, op, find));
                out.close_block()
            };
            let blocks = SmallVec::<[_; 1]>::from_iter(body.blocks(region).iter().map(copy));
            regions.push(out.region(&blocks));
        }
        copier.op_with_regions(out, op, &regions);
    }
}
