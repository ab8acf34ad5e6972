//! Functions of several blocks. Layouts do not flow along branches, so all that follows the first
//! branch runs whole.

use shardwright_ir::shard::Sharding;
use shardwright_ir::{
    AttrId, BlockId, Body, Builder, Copier, Key, Name, OpId, OpKind, Scalar, TypeId, ValueId,
};

/// The inside of a function as one block: the ops of its first block, and then an `scf.execute_region`
/// with the first branch and the other blocks. A result keeps the annotation of the first `return` that has one.
pub fn single_block(body: &Body) -> Body {
    let mut out = Builder::extending(body);
    let mut copier = Copier::new(body);
    let returns: Vec<OpId> = body
        .root()
        .iter()
        .filter_map(|&block| body.ops(block).last().copied())
        .filter(|&op| body.kind(op) == OpKind::FuncReturn)
        .collect();
    let Some((&branch, straight)) = body.ops(body.entry()).split_last() else {
        return body.clone();
    };
    copier.arguments(&mut out, body.entry());
    straight.iter().for_each(|&op| _ = copier.op(&mut out, op));

    let exit = out.table_mut().array(Scalar::Int(32), &[body.root().len() as i64]);
    let to_exit = out.table_mut().dictionary(&[(Key::SUCCESSORS, exit)]);
    let mut blocks = Vec::<BlockId>::new();
    for &block in body.root() {
        out.open_block();
        let is_entry = block == body.entry();
        if !is_entry {
            copier.arguments(&mut out, block);
        }
        for &op in if is_entry { std::slice::from_ref(&branch) } else { body.ops(block) } {
            if body.kind(op) == OpKind::FuncReturn {
                let operands: Vec<ValueId> =
                    body.operands(op).iter().map(|&value| copier.value(&mut out, value)).collect();
                copier.enter(&mut out, op);
                out.op(OpKind::CfBr, &operands, &[], to_exit, &[]);
            } else {
                copier.op(&mut out, op);
            }
        }
        blocks.push(out.close_block());
    }

    let stem = Name::new(out.table_mut().add_text("$exit"));
    let types: Vec<TypeId> = returns
        .first()
        .map_or(&[][..], |&op| body.operands(op))
        .iter()
        .map(|&value| body.ty(value))
        .collect();
    out.set_stem(Some(stem));
    out.open_block();
    let yielded: Vec<ValueId> = types.iter().map(|&ty| out.add_argument(ty)).collect();
    out.terminator(OpKind::ScfYield, &yielded);
    blocks.push(out.close_block());
    let region = out.region(&blocks);
    copier.enter(&mut out, branch);
    let wrapper = out.op(OpKind::ScfExecuteRegion, &[], &types, AttrId::EMPTY, &[region]);
    let mut results = Vec::new();
    for (index, mut result) in out.results(wrapper).enumerate() {
        let name = |out: &mut Builder, value, part: &str| {
            let base = out.table_mut().add_text(&format!("$result{index}{part}"));
            out.set_name(value, Name::new(base));
        };
        name(&mut out, result, "");
        if let Some(sharding) = common_sharding(body, &returns, index) {
            let sharding = sharding.write(&mut out);
            result = out.value_op(
                OpKind::ShardShard,
                &[result, sharding],
                types[index],
                &[(Key::ANNOTATE_FOR_USERS, AttrId::UNIT)],
            );
            name(&mut out, result, "_annotated");
        }
        results.push(result);
    }
    out.terminator(OpKind::FuncReturn, &results);
    out.finish()
}

fn common_sharding(body: &Body, returns: &[OpId], result: usize) -> Option<Sharding> {
    let sharding = |&op: &OpId| {
        let annotation = body
            .defining_op(*body.operands(op).get(result)?)
            .filter(|&op| body.kind(op) == OpKind::ShardShard)?;
        Sharding::of(body, body.defining_op(body.operands(annotation)[1])?)
    };
    returns.iter().find_map(sharding)
}
