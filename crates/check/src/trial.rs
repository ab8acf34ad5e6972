//! One set of inputs, and the comparison of a partitioned run on them.

use shardwright_diagnostics::Error;
use shardwright_interpreter::files::write_safetensors;
use shardwright_interpreter::{Contract, Mismatch, Outcome, Program, Spread, Tensor, draw_inputs};
use shardwright_ir::Problem;

use super::{Check, Device, Report, TensorFile, Verdict};

/// One set of inputs, and what the whole program makes of them.
pub struct Trial<'a> {
    check: &'a Check,
    number: usize,
    inputs: Vec<Tensor>,
    expected: Outcome,
}

impl<'a> Trial<'a> {
    pub(super) fn new(check: &'a Check, number: usize, spread: Spread) -> Result<Trial<'a>, Error> {
        let Check { whole, options, .. } = check;
        whole.with_program(Some(&check.setup.entry), &options.grids, |program| {
            let seed = options.seed.wrapping_mul(2).wrapping_add(number as u64);
            let inputs = draw_inputs(program, &check.setup.inputs, seed, spread).map_err(|error| whole.error(error))?;
            let expected = program.run(inputs.clone(), &|share| check.advance(2 * number, share));
            let expected = expected.map_err(|error| {
                let help = "the model stops before it is partitioned; if the inputs are to blame, give them a range, \
                            as in `// input 0: int 0 10`";
                match error.fault.may_depend_on_inputs() {
                    true => whole.error(Problem::from(error).with_help(help)),
                    false => whole.error(error),
                }
            })?;
            Ok(Trial { check, number, inputs, expected })
        })
    }

    /// The whole inputs as a safetensors file, each under the SSA name of its argument.
    pub fn inputs(&self) -> Result<Vec<u8>, Error> {
        self.with_programs(|_, partitioned| {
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
        self.with_programs(|whole, partitioned| {
            let contract = self
                .check
                .whole
                .contract(whole, partitioned)
                .map_err(|error| self.check.partitioned.error(error))?;
            let compared = Contract::undivided(whole).compare(
                &self.expected.results,
                &[found],
                self.check.tolerance(),
            );
            Ok(match compared {
                Ok(()) => self.right(&contract, Vec::new()),
                Err(mismatch) => {
                    let Mismatch { result, op, difference, .. } = *mismatch;
                    self.wrong(Problem::error(op, format!("result {result} differs: {difference}")))
                }
            })
        })
    }

    /// Runs the partitioned program on simulated devices.
    pub(super) fn simulate(&self) -> Result<Verdict, Error> {
        let check = self.check;
        self.with_programs(|whole, partitioned| {
            let contract = check
                .whole
                .contract(whole, partitioned)
                .map_err(|error| check.partitioned.error(error))?;
            let progress = |share| check.advance(2 * self.number + 1, share);
            let shards = contract.distribute(&self.inputs);
            let outcomes =
                match shards.and_then(|shards| partitioned.run_on_devices(shards, &progress)) {
                    Ok(outcomes) => outcomes,
                    Err(error) => return check.stopped(error),
                };
            let devices = outcomes.iter().map(Device::of).collect();
            let found: Vec<_> = outcomes.into_iter().map(|outcome| outcome.results).collect();
            Ok(match contract.compare(&self.expected.results, &found, check.tolerance()) {
                Ok(()) => self.right(&contract, devices),
                Err(mismatch) => self.wrong((*mismatch).into()),
            })
        })
    }

    fn with_programs<R>(
        &self,
        job: impl FnOnce(&Program<'_>, &Program<'_>) -> Result<R, Error>,
    ) -> Result<R, Error> {
        let Check { whole, partitioned, setup, options, .. } = self.check;
        whole.with_program(Some(&setup.entry), &options.grids, |whole| {
            partitioned.with_program(Some(&setup.entry), &options.grids, |partitioned| {
                job(whole, partitioned)
            })
        })
    }

    fn right(&self, contract: &Contract<'_>, devices: Vec<Device>) -> Verdict {
        let proves_nothing = |result: &Tensor| {
            let mut numbers = result.elements().filter_map(|element| element.number());
            result.elements().len() > 0 && !numbers.any(f64::is_finite)
        };
        let warning = |number| {
            let message = format!("result {number} has no finite value, so it proves nothing");
            let problem = Problem::warning(contract.source_of(number), message);
            let help =
                "give the inputs a range that the model is meant for, as in `// input 0: positive`";
            self.check.whole.diagnostic(problem.with_help(help))
        };
        let results = self.expected.results.iter().enumerate();
        Verdict::Right(Report {
            grid: contract.grid().into(),
            devices,
            operations: self.expected.work,
            warnings: results
                .filter(|(_, result)| proves_nothing(result))
                .map(|(number, _)| warning(number))
                .collect(),
        })
    }

    fn wrong(&self, problem: Problem) -> Verdict {
        Verdict::Wrong(self.check.whole.diagnostic(problem))
    }
}
