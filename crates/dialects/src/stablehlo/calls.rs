//! Custom calls, and the ops whose effects every device would repeat.

use std::cmp::Reverse;

use shardwright_ir::sdy::ShardingRule;
use shardwright_ir::stablehlo::flag;
use shardwright_ir::{Body, Key, OpId, OpKind, Problem};
use shardwright_sharding::{Access, Combiner, Effort, Factor, FactorKind};

use super::combiners;
use super::elementwise::except;
use crate::builder::RuleBuilder;
use crate::entry::Entry;

pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    use OpKind::*;
    Some(match kind {
        StablehloCustomCall => Entry::new(
            |rule| by_given_rule(rule).or_else(|| top_k(rule)),
            "What its `sdy.sharding_rule` allows. Without one, `ApproxTopK` and `mhlo.topk` split their rows.",
        ),
        StablehloCase | StablehloIf | StablehloOptimizationBarrier => {
            Entry::without_rule("Layouts flow through it.")
        }
        StablehloComposite => Entry::without_rule("It becomes a call of its decomposition."),
        StablehloAfterAll | StablehloCreateToken | StablehloAsyncStart | StablehloAsyncDone => {
            Entry::without_rule("Nothing.")
        }
        StablehloInfeed | StablehloOutfeed | StablehloRecv | StablehloSend | StablehloRng => {
            Entry::without_rule("It is refused, except in a region that is manual on all axes.")
        }
        _ => return None,
    })
}

/// Why `op` cannot run on every device, if it cannot.
pub(crate) fn refusal(body: &Body, op: OpId) -> Option<Problem> {
    use OpKind::*;
    let help = match body.kind(op) {
        StablehloRng => {
            "draw the numbers from a key, with `stablehlo.rng_bit_generator` or `jax.random`"
        }
        StablehloCustomCall if !flag(body, op, Key::HAS_SIDE_EFFECT) => return None,
        StablehloCustomCall | StablehloInfeed | StablehloOutfeed | StablehloSend
        | StablehloRecv => {
            "move it out of this function, or into a region that is manual on all axes"
        }
        _ => return None,
    };
    let message = format!("`{}` has an effect, which every device would repeat", body.op_name(op));
    Some(Problem::error(op, message).with_help(help))
}

/// Only a factor that every result has, or one that the rule calls a reduction, is split.
fn by_given_rule(rule: &mut RuleBuilder) -> Option<()> {
    let (body, op) = (rule.body, rule.op);
    let given = ShardingRule::of(body, op).filter(|given| given.sizes.len() <= u8::MAX.into())?;
    let sum = |result| combiners::of_op(body.table(), OpKind::StablehloAdd, body.ty(result));
    let sums: Option<Vec<Combiner>> = body.results(op).map(sum).collect();
    let has =
        |mapping: &Vec<Vec<usize>>, factor: usize| mapping.iter().any(|dim| dim.contains(&factor));
    let mut fixed = Vec::new();
    for (factor, &size) in given.sizes.iter().enumerate() {
        let mut dims = given.operands.iter().chain(&given.results).flatten();
        let is_free = !given.need_replication.contains(&factor)
            && !given.permutation.contains(&factor)
            && given.operands.iter().any(|mapping| has(mapping, factor))
            && dims.all(|dim| dim.len() == 1 || !dim.contains(&factor));
        let kind = match given.results.iter().filter(|mapping| has(mapping, factor)).count() {
            count if is_free && count == given.results.len() => FactorKind::Parallel,
            0 if is_free && given.reduction.contains(&factor) && sums.is_some() => {
                FactorKind::Reduction
            }
            _ => FactorKind::Fixed,
        };
        let factor = rule.sized_factor(kind, size);
        fixed.extend((kind == FactorKind::Fixed).then_some((size, factor)));
    }
    // Each dimension that is kept whole has a factor of its own, but a factorization is no worse than cubic.
    fixed.sort_by_key(|it| Reverse(it.0));
    fixed.iter().skip(3).for_each(|it| rule.info(it.1).is_lookup = true);
    let accesses =
        |mapping: &Vec<Vec<usize>>| {
            Vec::from_iter(mapping.iter().map(|dim| {
                if let [only] = dim[..] { Factor::new(only).into() } else { Access::Whole }
            }))
        };
    for (port, mapping) in given.operands.iter().enumerate() {
        rule.operand(port, accesses(mapping));
    }
    for (result, mapping) in given.results.iter().enumerate() {
        rule.result(result, accesses(mapping));
        sums.as_ref().inspect(|sums| _ = rule.combine(result, sums[result], None));
    }
    // Nothing says what the call does with padding.
    rule.exact().work(Effort::Contraction, 1);
    Some(())
}

/// The calls that pick the largest elements along one dimension, and for which JAX gives no rule.
fn top_k(rule: &mut RuleBuilder) -> Option<()> {
    let (body, op, table) = (rule.body, rule.op, rule.body.table());
    let (tensors, shape) = (body.results(op).len(), body.shape(*rule.operands().first()?));
    let (inputs, along) = match body.text_attr(op, Key::CALL_TARGET_NAME)? {
        "mhlo.topk" => (1, shape.len().checked_sub(1)?),
        "ApproxTopK" => {
            let settings = table.named_entry(body[op].attrs, "mhlo.backend_config")?.1;
            let along = table.int(table.named_entry(settings, "reduction_dim")?.1)?;
            (tensors, usize::try_from(along).ok()?)
        }
        _ => return None,
    };
    let (inputs, settings) = rule.operands().split_at_checked(inputs)?;
    settings.iter().all(|&it| body.shape(it).is_empty()).then_some(())?;
    let mut values = inputs.iter().copied().chain(body.results(op));
    let is_alike = |other: &[i64]| {
        other.len() == shape.len()
            && (0..shape.len()).all(|it| it == along || other[it] == shape[it])
    };
    (along < shape.len() && tensors > 0 && values.all(|it| is_alike(body.shape(it))))
        .then_some(())?;
    except(rule, &[along]);
    rule.work(Effort::Light, 1);
    Some(())
}
