//! One set of inputs, and the comparison of a partitioned run on them.

use shardwright_diagnostics::Error;
use shardwright_interpreter::files::write_safetensors;
use shardwright_interpreter::{
    Contract, Expected, Input, Mismatch, Outcome, Program, Rounding, RunError, Spread, Tensor,
    ValueRange, draw_inputs,
};
use shardwright_ir::{Key, OpKind, Problem};

use super::{Check, Device, Report, TensorFile, Verdict};

/// How often the whole program runs again with perturbed sums before a difference counts.
const PERTURBED_RUNS: u64 = 6;

/// One set of inputs, and what the whole program makes of them.
pub struct Trial<'a> {
    check: &'a Check,
    number: usize,
    inputs: Vec<Tensor>,
    expected: Outcome,
    /// An error for each result that has no finite value.
    pub(super) unproven: Vec<Problem>,
}

impl<'a> Trial<'a> {
    pub(super) fn new(check: &'a Check, number: usize, spread: Spread) -> Result<Trial<'a>, Error> {
        let Check { whole, options, setup, .. } = check;
        whole.with_program(Some(&setup.entry), &options.grids, |program| {
            let seed = options.seed.wrapping_mul(2).wrapping_add(number as u64);
            let mut wanted = setup.inputs.clone();
            loop {
                let inputs = draw_inputs(program, &wanted, seed, spread)
                    .map_err(|error| whole.error(error))?;
                match program.run(inputs.clone(), &|share| check.advance(2 * number, share)) {
                    Ok(expected) => {
                        let unproven = unproven(program, &expected.results);
                        return Ok(Trial { check, number, inputs, expected, unproven });
                    }
                    Err(error) if !error.fault.may_depend_on_inputs() => {
                        return Err(whole.error(error));
                    }
                    // The program may add to an index, or scale it.
                    Err(_) if halve_ranges(&mut wanted, &setup.indices) => {}
                    Err(error) => return Err(whole.error(blaming_inputs(error))),
                }
            }
        })
    }

    /// The whole inputs as a safetensors file, each under the SSA name of its argument.
    pub fn inputs(&self) -> Result<Vec<u8>, Error> {
        self.with_programs(|_, partitioned, _| {
            let names = partitioned
                .arguments()
                .iter()
                .map(|&value| self.check.partitioned.value_name(value));
            write_safetensors(names.zip(&self.inputs))
                .map_err(|error| Error::Request(error.to_string()))
        })
    }

    /// Judges the whole results of a run elsewhere: a safetensors file with the tensors `result0`,
    /// `result1` and so on.
    pub fn compare(&self, results: &TensorFile) -> Result<Verdict, Error> {
        let archive = results.archive()?;
        let read = |(number, expected): (usize, &Tensor)| {
            let name = format!("result{number}");
            let missing = || Error::Request(format!("{} has no tensor `{name}`", results.name));
            archive
                .tensor(&name, expected.scalar())
                .map_err(|why| results.refusal_of(&name, why))?
                .ok_or_else(missing)
        };
        let found = self.expected.results.iter().enumerate().map(read).collect::<Result<_, _>>()?;
        self.with_programs(|whole, _, contract| {
            Ok(
                match self.mismatch(
                    whole,
                    &Contract::undivided(whole),
                    &[found],
                    Some(Rounding::Stepwise),
                ) {
                    None => self.right(contract, Vec::new()),
                    Some(Mismatch { result, op, difference, .. }) => self.wrong(Problem::error(
                        op,
                        format!("result {result} differs: {difference}"),
                    )),
                },
            )
        })
    }

    /// Runs the partitioned program on simulated devices.
    pub fn simulate(&self) -> Result<Verdict, Error> {
        let check = self.check;
        self.with_programs(|whole, partitioned, contract| {
            let progress = |share| check.advance(2 * self.number + 1, share);
            let shards = contract.distribute(&self.inputs);
            let outcomes =
                match shards.and_then(|shards| partitioned.run_on_devices(shards, &progress)) {
                    Ok(outcomes) => outcomes,
                    Err(error) => return check.stopped(error),
                };
            if let Some(problem) = self.lost_assertion(&outcomes) {
                return Ok(self.wrong(problem));
            }
            let devices = outcomes.iter().map(Device::of).collect();
            let found: Vec<_> = outcomes.into_iter().map(|outcome| outcome.results).collect();
            Ok(match self.mismatch(whole, contract, &found, None) {
                None => self.right(contract, devices),
                Some(mismatch) => self.wrong(mismatch.into()),
            })
        })
    }

    /// The first difference that neither the order of sums explains, nor the run's `own` rounding.
    fn mismatch(
        &self,
        whole: &Program<'_>,
        contract: &Contract<'_>,
        found: &[Vec<Tensor>],
        own: Option<Rounding>,
    ) -> Option<Mismatch> {
        let tolerance = self.check.setup.tolerance;
        let results = self.expected.results.iter();
        let mut expected = Vec::from_iter(results.map(|it| Expected::new(it.clone(), tolerance)));
        let mut mismatch = contract.compare(&expected, found).err()?;
        let roundings = own.into_iter().chain((0..PERTURBED_RUNS).map(Rounding::Perturbed));
        for rounding in roundings.filter(|_| tolerance.absolute.is_none()) {
            let Ok(other) = whole.run_rounded(self.inputs.clone(), rounding, &|_| {}) else {
                continue;
            };
            expected.iter_mut().zip(&other.results).for_each(|(it, other)| it.allow_for(other));
            mismatch = contract.compare(&expected, found).err()?;
        }
        Some(*mismatch)
    }

    /// An assertion that the whole program tests, and no device.
    fn lost_assertion(&self, devices: &[Outcome]) -> Option<Problem> {
        let is_kept = |message| devices.iter().any(|device| device.assertions.contains(message));
        let lost = self.expected.assertions.iter().find(|&message| !is_kept(message))?;
        let body = self.check.whole.body();
        let mut assertions = body.all_ops().filter(|&op| body.kind(op) == OpKind::CfAssert);
        let op = assertions.find(|&op| body.text_attr(op, Key::MSG) == Some(lost))?;
        Some(Problem::error(op, "no device tests this assertion"))
    }

    fn with_programs<R>(
        &self,
        job: impl FnOnce(&Program<'_>, &Program<'_>, &Contract<'_>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let Check { whole, partitioned, setup, options, .. } = self.check;
        whole.with_program(Some(&setup.entry), &options.grids, |ours| {
            partitioned.with_program(Some(&setup.entry), &options.grids, |theirs| {
                job(
                    ours,
                    theirs,
                    &whole.contract(ours, theirs).map_err(|it| partitioned.error(it))?,
                )
            })
        })
    }

    fn right(&self, contract: &Contract<'_>, devices: Vec<Device>) -> Verdict {
        let (grid, operations) = (contract.grid().into(), self.expected.work);
        Verdict::Right(Report { grid, devices, operations, ..Report::default() })
    }

    fn wrong(&self, problem: Problem) -> Verdict {
        Verdict::Wrong(self.check.whole.diagnostic(problem))
    }
}

/// Whether any of the inputs with these `numbers` had a range left to halve.
fn halve_ranges(inputs: &mut [Input], numbers: &[usize]) -> bool {
    let mut is_changed = false;
    for &number in numbers {
        if let Input::Random { range: Some(ValueRange::Int(_, high @ 2..)), .. } =
            &mut inputs[number]
        {
            (*high, is_changed) = (*high / 2, true);
        }
    }
    is_changed
}

fn blaming_inputs(error: RunError) -> Problem {
    Problem::from(error).with_help(
        "the model stops before it is partitioned; if the inputs are to blame, give them a range, \
         as in `// input 0: int 0 10`",
    )
}

fn unproven(whole: &Program<'_>, results: &[Tensor]) -> Vec<Problem> {
    let proves_nothing = |(_, result): &(usize, &Tensor)| {
        let mut numbers = result.elements().filter_map(|element| element.number());
        result.elements().len() > 0 && !numbers.any(f64::is_finite)
    };
    let problem = |(number, _)| {
        let message = format!("result {number} has no finite value, so the check proves nothing");
        let help =
            "give the inputs a range that the model is meant for, as in `// input 0: float 0 1`";
        Problem::error(Contract::undivided(whole).source_of(number), message).with_help(help)
    };
    results.iter().enumerate().filter(proves_nothing).map(problem).collect()
}
