//! Functions, ops with regions, terminators and branches.

use std::iter::{once, repeat_n};

use super::linalg;
use super::shown::{Shown, show_list};
use super::site::{Check, Site, dynamic_count, ensure, repeated, single_block, terminated};
use super::types::{self, check_limits};
use crate::views::Function;
use crate::{Attr, BlockId, Body, Family, Key, Number, OpKind, Table, Type, TypeId, ValueId};

pub(super) fn signature(site: Site) -> Check {
    let operands = site.operands();
    match site.kind() {
        OpKind::FuncFunc => {
            let function = Function::of(site.body, site.op).ok_or("needs a function type")?;
            let counts = [function.inputs.len(), function.results.len()];
            for (key, count) in [Key::ARG_ATTRS, Key::RES_ATTRS].into_iter().zip(counts) {
                let list = site.body.list_attr(site.op, key);
                let is_dictionary = |&item| matches!(site.table()[item], Attr::Dictionary(_));
                let fits =
                    !site.has(key) || (list.len() == count && list.iter().all(is_dictionary));
                ensure!(fits, "needs {count} dictionaries in `{}`", site.key_name(key));
            }
            check_limits(site.table(), function.ty)
        }
        OpKind::FuncCallIndirect => {
            let Type::Function { inputs, results } = &site.table()[site.body.ty(operands[0])]
            else {
                return Err("needs a function as its first operand".to_owned());
            };
            site.expect_types("its arguments", site.types(&operands[1..]), inputs.iter().copied())?;
            site.expect_types("its results", site.result_types(), results.iter().copied())
        }
        OpKind::ScfFor => {
            let bound = &site.table()[site.body.ty(operands[0])];
            let is_integer = matches!(bound, Type::Scalar(scalar) if !scalar.is_float());
            ensure!(is_integer, "needs integer bounds, but has {}", site.show(operands[0]));
            operands[1..3].iter().try_for_each(|&bound| site.same_type(operands[0], bound))?;
            site.expect_types("its results", site.result_types(), site.types(&operands[3..]))
        }
        OpKind::ScfForall | OpKind::ScfParallel => {
            let [lower, upper, steps, inits] = site.groups()?;
            let bounds = site.types(&operands[..lower.len() + upper.len() + steps.len()]);
            site.expect_types("its bounds", bounds.clone(), bounds.map(|_| TypeId::INDEX))?;
            parallel_loop_count(site)?;
            site.expect_types("its results", site.result_types(), site.types(inits))
        }
        OpKind::ScfIndexSwitch => {
            let cases = site.array(Key::CASES);
            let fits = site.body.regions(site.op).len() == cases.len() + 1;
            ensure!(fits && repeated(cases).is_none(), "needs distinct cases, each with a region");
            Ok(())
        }
        OpKind::TosaWhileLoop => {
            ensure!(operands.len() == site.result_count(), "needs as many results as operands");
            Ok(())
        }
        _ => Ok(()),
    }
}

/// The regions of an op whose signature has passed take and give the right types.
pub(super) fn regions(site: Site) -> Check {
    use OpKind::*;
    let (body, operands, results) = (site.body, site.operands(), site.result_types());
    let count = body.regions(site.op).len();
    let is_empty = |region: usize| body.blocks(body.regions(site.op)[region]).is_empty();
    let none = std::iter::empty();
    match site.kind() {
        LinalgGeneric | LinalgMap | LinalgReduce => linalg::region(site),
        BuiltinModule => {
            let blocks = body.blocks(body.regions(site.op)[0]);
            let fits = matches!(blocks, &[block] if body.arguments(block).is_empty());
            ensure!(fits, "needs a single block without arguments");
            Ok(())
        }
        FuncFunc => match Function::of(body, site.op) {
            Some(Function { entry: Some(entry), inputs, .. }) => {
                let arguments = body.arguments(entry);
                site.expect_types("its arguments", site.types(arguments), inputs.iter().copied())?;
                if body.ops(entry).is_empty() && body.blocks(body.regions(site.op)[0]).len() == 1 {
                    return Ok(());
                }
                all_terminated(site)
            }
            _ => Ok(()),
        },
        ScfExecuteRegion => {
            let entry = body.region_entry(site.op, 0).ok_or("needs a block")?;
            ensure!(body.arguments(entry).is_empty(), "needs a region without arguments");
            all_terminated(site)
        }
        TensorGenerate | TensorPad => {
            let indices = repeat_n(TypeId::INDEX, site.shape(site.result()).len());
            block(site, 0, indices, TensorYield, once(site.element(site.result())))
        }
        ScfFor => {
            let arguments = once(body.ty(operands[0])).chain(results.clone());
            block(site, 0, arguments, ScfYield, results)
        }
        ScfIf if is_empty(1) && site.result_count() == 0 => block(site, 0, none, ScfYield, results),
        ScfIf | ScfIndexSwitch => (0..count)
            .try_for_each(|region| block(site, region, none.clone(), ScfYield, results.clone())),
        ScfWhile => {
            let passed = once(TypeId::BOOL).chain(results.clone());
            block(site, 0, site.types(operands), ScfCondition, passed)?;
            block(site, 1, results, ScfYield, site.types(operands))
        }
        ScfForall => {
            let indices = repeat_n(TypeId::INDEX, parallel_loop_count(site)?);
            block(site, 0, indices.chain(results), ScfForallInParallel, none)
        }
        ScfParallel => {
            block(site, 0, repeat_n(TypeId::INDEX, parallel_loop_count(site)?), ScfReduce, results)
        }
        ScfForallInParallel => single_block(site, 0).map(drop),
        ScfReduce => {
            ensure!(count == operands.len(), "needs one region for each operand");
            let reduction =
                |(region, ty)| block(site, region, repeat_n(ty, 2), ScfReduceReturn, once(ty));
            site.types(operands).enumerate().try_for_each(reduction)
        }
        TosaCondIf => (0..2).try_for_each(|region| {
            // Before LLVM 21 the regions could use the inputs without taking them as arguments.
            let takes = !body.arguments(single_block(site, region)?).is_empty();
            tosa_block(site, region, if takes { &operands[1..] } else { &[] }, site.result_count())
        }),
        TosaWhileLoop => {
            tosa_block(site, 0, operands, 1)?;
            tosa_block(site, 1, operands, operands.len())
        }
        _ => Ok(()),
    }
}

/// A terminator belongs to `parent`, and its successors among `blocks` take what it passes.
pub(super) fn terminator(site: Site, parent: Option<Site>, blocks: &[BlockId]) -> Check {
    use OpKind::*;
    let (kind, operands) = (site.kind(), site.operands());
    let belongs = match (kind, parent.map(Site::kind)) {
        (_, Some(Unknown)) | (FuncReturn | CfBr | CfCondBr | CfSwitch, None | Some(FuncFunc)) => {
            true
        }
        (CfBr | CfCondBr | CfSwitch | ScfYield, Some(ScfExecuteRegion)) => true,
        (_, None | Some(FuncFunc | BuiltinModule | ScfExecuteRegion | ScfForallInParallel)) => {
            false
        }
        // Every other parent checks its own terminator.
        _ => true,
    };
    ensure!(belongs, "cannot end this block");
    let passed: Vec<&[ValueId]> = match (kind, parent) {
        (FuncReturn, Some(parent)) => {
            let Some(function) = Function::of(parent.body, parent.op) else { return Ok(()) };
            return returned(site, site.table(), function.results);
        }
        (ScfYield, Some(parent)) if parent.kind() == ScfExecuteRegion => {
            return site.expect_types("its operands", site.types(operands), parent.result_types());
        }
        (CfBr, _) => vec![operands],
        (CfCondBr, _) => {
            let [condition, then, otherwise] = site.groups()?;
            ensure!(condition.len() == 1, "needs one condition");
            vec![then, otherwise]
        }
        (CfSwitch, _) => switch_operands(site)?,
        _ => return Ok(()),
    };
    let successors = site.array(Key::SUCCESSORS);
    ensure!(successors.len() == passed.len(), "needs {} successors", passed.len());
    for (&successor, values) in successors.iter().zip(passed) {
        let arguments = site.body.arguments(blocks[successor as usize]);
        site.expect_types("a successor's arguments", site.types(values), site.types(arguments))?;
    }
    Ok(())
}

/// A `func.return` gives `results`, which are types of `table`.
pub(super) fn returned(site: Site, table: &Table, results: &[TypeId]) -> Check {
    foreign_types(
        site,
        "returns",
        site.types(site.operands()),
        "the function gives",
        table,
        results,
    )
}

/// `found` are the same as `expected`, which are types of another table.
pub(super) fn foreign_types(
    site: Site,
    verb: &str,
    found: impl ExactSizeIterator<Item = TypeId> + Clone,
    other: &str,
    table: &Table,
    expected: &[TypeId],
) -> Check {
    let equal = |(found, &expected)| types::equal((site.table(), found), (table, expected));
    ensure!(
        found.len() == expected.len() && found.clone().zip(expected).all(equal),
        "{verb} ({}), but {other} ({})",
        show_list(found.map(|ty| Shown(site.table(), ty))),
        show_list(expected.iter().map(|&ty| Shown(table, ty)))
    );
    Ok(())
}

fn block(
    site: Site,
    region: usize,
    arguments: impl Iterator<Item = TypeId> + Clone,
    terminator: OpKind,
    yielded: impl Iterator<Item = TypeId> + Clone,
) -> Check {
    let block = single_block(site, region)?;
    site.expect_types("a region's arguments", site.types(site.body.arguments(block)), arguments)?;
    let found = site.types(terminated(site, block, terminator)?);
    site.expect_types("what a region yields", found, yielded)
}

/// TOSA asks only for compatible types at the border of a region.
fn tosa_block(site: Site, region: usize, passed: &[ValueId], yields: usize) -> Check {
    let block = single_block(site, region)?;
    let arguments = site.body.arguments(block);
    ensure!(arguments.len() == passed.len(), "needs {} arguments in a region", passed.len());
    let yielded = terminated(site, block, OpKind::TosaYield)?;
    ensure!(yielded.len() == yields, "needs region {region} to yield {yields} values");
    let is_condition = site.kind() == OpKind::TosaWhileLoop && region == 0;
    let outputs = yielded.iter().copied().zip(site.body.results(site.op)).filter(|_| !is_condition);
    let mut pairs = arguments.iter().copied().zip(passed.iter().copied()).chain(outputs);
    pairs.try_for_each(|(a, b)| site.same_element(a, b).and_then(|()| site.compatible_shapes(a, b)))
}

fn all_terminated(site: Site) -> Check {
    let blocks = site.body.blocks(site.body.regions(site.op)[0]);
    ensure!(are_terminated(site.body, blocks), "has a block that does not end in a terminator");
    Ok(())
}

/// Whether each of `blocks` ends in a terminator, or in an unknown op, which may be one.
pub fn are_terminated(body: &Body, blocks: &[BlockId]) -> bool {
    let may_end =
        |&op| body.kind(op).family() == Family::Terminator || body.kind(op) == OpKind::Unknown;
    blocks.iter().all(|&block| body.ops(block).last().is_some_and(may_end))
}

/// The number of loops of `scf.forall` or `scf.parallel`.
fn parallel_loop_count(site: Site) -> Check<usize> {
    let [lower, upper, steps, _] = site.groups()?;
    let mut counts = [lower.len(), upper.len(), steps.len()];
    if site.kind() == OpKind::ScfForall {
        for (name, count) in
            ["staticLowerBound", "staticUpperBound", "staticStep"].iter().zip(&mut counts)
        {
            let entry = site.table().named_entry(site.body[site.op].attrs, name);
            let list = entry.map_or(&[][..], |entry| site.array(entry.0));
            ensure!(
                dynamic_count(list) == *count,
                "needs a value for each dynamic entry of `{name}`"
            );
            *count = list.len();
        }
    }
    ensure!(counts == [counts[0]; 3], "needs as many lower bounds as upper bounds and steps");
    Ok(counts[0])
}

/// What `cf.switch` passes to its default successor and to that of each case.
fn switch_operands(site: Site<'_>) -> Check<Vec<&[ValueId]>> {
    let [flag, default, mut rest] = site.groups()?;
    let is_integer = |&flag: &ValueId| {
        matches!(Number::of(site.table(), site.body.ty(flag)), Some(Number::Int(_)))
    };
    ensure!(flag.len() == 1 && flag.iter().all(is_integer), "needs one integer to switch on");
    let sizes = site.array(Key::CASE_OPERAND_SEGMENTS);
    let cases = match site.body.attr(site.op, Key::CASE_VALUES) {
        Some(Attr::Dense { ty, .. }) => site.table().shaped(*ty).and_then(|ty| ty.element_count()),
        other => other.is_none().then_some(0),
    };
    ensure!(cases == Some(sizes.len() as u64), "needs one value for each case");
    let case = |&size: &i64| rest.split_off(..usize::try_from(size).ok()?);
    let passed: Option<Vec<_>> = once(Some(default)).chain(sizes.iter().map(case)).collect();
    let passed = passed.filter(|_| rest.is_empty());
    passed.ok_or_else(|| "needs `case_operand_segments` to divide the cases' operands".to_owned())
}
