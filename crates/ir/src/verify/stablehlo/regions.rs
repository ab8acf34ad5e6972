//! What the regions of StableHLO, CHLO and sdy ops take and give.

use super::dims::{all_alike, boolean, has_shape, same_elements};
use crate::verify::site::{Check, Site, ensure, single_block, terminated};
use crate::{DYNAMIC, Key, OpKind, Shape, ValueId};

/// The regions of an op whose signature has passed take and give the right types.
pub(in crate::verify) fn regions(site: Site) -> Check {
    use OpKind::*;
    let (operands, results) = (site.operands(), site.body.results(site.op));
    match site.kind() {
        StablehloReduce | StablehloReduceWindow | StablehloScatter => {
            reducer(site, 0, &Vec::from_iter(results))
        }
        StablehloAllReduce | StablehloReduceScatter | StablehloCollectiveReduce => {
            reducer(site, 0, &[site.result()])
        }
        StablehloSelectAndScatter => {
            comparator(site, &operands[..1]).and_then(|()| reducer(site, 1, &[site.result()]))
        }
        StablehloSort => comparator(site, operands),
        StablehloMap => {
            let (arguments, returned) = ends(site, 0)?;
            elements_of(site, arguments, operands)?;
            elements_of(site, returned, &[site.result()])
        }
        StablehloWhile => {
            let ((asked, condition), (arguments, returned)) = (ends(site, 0)?, ends(site, 1)?);
            [asked, arguments, returned]
                .iter()
                .try_for_each(|values| all_alike(site, values, results.clone()))?;
            decision(site, condition)
        }
        StablehloIf | StablehloCase => {
            (0..site.body.regions(site.op).len()).try_for_each(|region| {
                let (arguments, returned) = ends(site, region)?;
                ensure!(arguments.is_empty(), "needs regions without arguments");
                all_alike(site, returned, results.clone())
            })
        }
        ChloScan => scan(site),
        SdyNamedComputation => {
            let (arguments, returned) = ends(site, 0)?;
            all_alike(site, arguments, operands.iter().copied())?;
            all_alike(site, returned, results)
        }
        SdyManualComputation => {
            let (arguments, returned) = ends(site, 0)?;
            let fits = arguments.len() == operands.len() && returned.len() == results.len();
            ensure!(
                fits,
                "needs a body with an argument for each operand, which returns each result"
            );
            Ok(())
        }
        _ => Ok(()),
    }
}

/// The arguments of a region, and what it returns.
fn ends(site: Site<'_>, region: usize) -> Check<(&[ValueId], &[ValueId])> {
    let block = single_block(site, region)?;
    let terminator =
        if site.kind().dialect() == "sdy" { OpKind::SdyReturn } else { OpKind::StablehloReturn };
    Ok((site.body.arguments(block), terminated(site, block, terminator)?))
}

/// Each of `singles` is a tensor of rank 0 with the element type of one of `tensors`.
fn elements_of(site: Site, singles: &[ValueId], tensors: &[ValueId]) -> Check {
    let (expected, found) = (tensors.len(), singles.len());
    ensure!(expected == found, "needs {expected} values at an end of a region, but has {found}");
    singles.iter().zip(tensors).try_for_each(|(&single, &tensor)| {
        let is_single = site.body.tensor(single).is_some_and(|it| it.shape.is_empty());
        ensure!(is_single, "needs tensors of rank 0 in its region, but has {}", site.show(single));
        same_elements(site, tensor, &[single])
    })
}

/// The region combines two elements of each of `results`: first one of each, and then another.
fn reducer(site: Site, region: usize, results: &[ValueId]) -> Check {
    let (arguments, returned) = ends(site, region)?;
    elements_of(site, arguments, &results.repeat(2))?;
    elements_of(site, returned, results)
}

/// The first region compares two elements of each of `inputs`, which stand side by side.
fn comparator(site: Site, inputs: &[ValueId]) -> Check {
    let (arguments, returned) = ends(site, 0)?;
    elements_of(site, arguments, &Vec::from_iter(inputs.iter().flat_map(|&input| [input; 2])))?;
    decision(site, returned)
}

fn decision(site: Site, returned: &[ValueId]) -> Check {
    let &[decision] = returned else {
        return Err("needs its first region to return one i1".to_owned());
    };
    elements_of(site, returned, returned).and_then(|()| boolean(site, decision))
}

/// The body takes a slice of each input and the carried values, and gives a slice of each output and those.
fn scan(site: Site) -> Check {
    let ([inputs, inits], (arguments, returned)) = (site.groups()?, ends(site, 0)?);
    let results = Vec::from_iter(site.body.results(site.op));
    let fits = arguments.len() == site.operands().len() && returned.len() == results.len();
    ensure!(
        fits && results.len() >= inits.len(),
        "needs a body that takes each operand and gives each result"
    );
    let (outputs, carries) = results.split_at(results.len() - inits.len());
    for carried in [&arguments[inputs.len()..], &returned[outputs.len()..], carries] {
        all_alike(site, carried, inits.iter().copied())?;
    }
    let mut length = site.body.int_attr(site.op, Key::SCAN_DIM_SIZE).unwrap_or(DYNAMIC);
    for (&whole, &slice) in inputs.iter().zip(arguments).chain(outputs.iter().zip(returned)) {
        let mut shape = Shape::from_slice(site.shape(slice));
        let dim = site.dimension(Key::DIMENSION, shape.len() + 1)?;
        shape.insert(dim, length);
        has_shape(site, whole, &shape)?;
        same_elements(site, whole, &[slice])?;
        length = length.max(site.shape(whole)[dim]);
    }
    Ok(())
}
