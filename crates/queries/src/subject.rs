//! All that a planner needs to know of a module.

use std::sync::Arc;

use shardwright_diagnostics::Error;
use shardwright_ir::shard::Grid;
use shardwright_plan::Side;
use shardwright_plan::inlined::Inlined;
use shardwright_sharding::Constraint;

use crate::driver::{diagnostics, errors, module_output};
use crate::graphs::graph;
use crate::module::grids;
use crate::plan::{inline, names, planned, public_functions};
use crate::setting::{donations, sides};
use crate::{Function, Revision};

/// The function to find a plan for, and what the user has fixed of it.
pub struct Subject<'db> {
    pub function: Function,
    /// Its ops, with those of its callees.
    pub inlined: Inlined<'db>,
    /// The grid of the plan, or else of the annotations.
    pub grid: Option<Arc<Grid>>,
    /// What the header or the plan says of each argument, and of each result.
    pub constraints: [Vec<Option<Constraint>>; 2],
    /// The arguments and results that get one layout.
    pub ties: Vec<(usize, usize)>,
    /// The results that take the memory of an argument.
    pub donated: Vec<usize>,
    /// Whether it is written in StableHLO.
    pub is_stablehlo: bool,
    /// The names of each argument, and of each result, the most telling first.
    pub names: [Vec<Vec<&'db str>>; 2],
}

impl<'db> Subject<'db> {
    /// That of the plan, or else `main`, or else the only public function.
    pub fn of(revision: &'db Revision) -> Result<Subject<'db>, Error> {
        let db = &revision.db;
        let (module, functions) = (db.module(), db.module().functions(db));
        let errors = errors(db);
        let public = public_functions(db).filter(|_| errors.is_empty() && !functions.is_empty());
        let Some(public) = public else {
            module_output(revision)?;
            return Err(match errors.is_empty() {
                true => Error::Request("the module has no function to plan".to_owned()),
                false => Error::Invalid(diagnostics(revision, errors)),
            });
        };
        let main = public.iter().find(|it| it.0 == "main" || public.len() == 1).map(|it| it.1);
        let function = planned(db).map(|it| it.function).or(main).ok_or_else(|| {
            let help = "name one with `function` in a plan, which may have no entries";
            Error::Request(format!(
                "the module has no function `main`, nor a single public one; {help}"
            ))
        })?;
        let inlined = inline(db, function, |function| graph(db, function).as_deref());
        let inlined =
            inlined.ok_or_else(|| Error::Request("the function to plan has no body".to_owned()))?;
        let header = sides(db, function).and_then(|sides| sides.as_ref().ok());
        let names = [Side::Argument, Side::Result].map(|side| {
            let listed = |index| {
                module.plan(db).as_ref().filter(|_| side == Side::Argument)?.listed_name(index)
            };
            let all = |(index, own): (usize, &'db Vec<Box<str>>)| {
                listed(index).into_iter().chain(own.iter().map(|name| &**name)).collect()
            };
            Vec::from_iter(names(db, function, side).iter().enumerate().map(all))
        });
        let constraints = [Side::Argument, Side::Result].map(|side| {
            let own =
                header.map(|it| if side == Side::Argument { &it.arguments } else { &it.results });
            let constraint = |index: usize| {
                let pin = planned(db).and_then(|it| it.pins(side)[index].as_ref());
                let pin = pin.map(|pin| Constraint::from(pin.layout.clone()));
                let says_nothing = |it: &Constraint| it.layout.is_whole() && it.closed().is_none();
                let own = own.and_then(|all| all[index].clone());
                own.filter(|it| pin.is_none() || !says_nothing(it)).or(pin)
            };
            (0..names[side as usize].len()).map(constraint).collect()
        });
        let donations = donations(db, function);
        let likes =
            planned(db).into_iter().flat_map(|it| &it.pins.ties).map(|it| (it.argument, it.result));
        let scope = function.scope(db).number;
        let declared =
            grids(db, module).iter().filter(|it| it.0.0 == scope && !it.1.shape.is_empty());
        let annotated = graph(db, function).as_ref().and_then(|graph| graph.grids.first());
        let grid = (planned(db)
            .map(|it| &it.grid)
            .or(header.and_then(|it| it.grid.as_ref()))
            .or(annotated))
        .or(declared.map(|it| it.1).min_by_key(|grid| &grid.name));
        Ok(Subject {
            function,
            inlined,
            grid: grid.filter(|grid| !grid.shape.is_empty()).cloned(),
            constraints,
            ties: donations.iter().copied().chain(likes).collect(),
            donated: donations.iter().map(|pair| pair.1).collect(),
            is_stablehlo: header.is_some(),
            names,
        })
    }
}
