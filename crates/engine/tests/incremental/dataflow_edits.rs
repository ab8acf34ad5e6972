//! Edits that keep a long function valid, and change how its values flow. Propagation and the decisions
//! then carry on from their last run, and must still end where a cold run does.

use fastrand::Rng;
use shardwright_engine::check::{Options, Verdict};
use shardwright_engine::{Machine, read_machine};

use crate::{Session, outcome, seeds};

const STATEMENTS: usize = 90;
const EDITS_PER_SEED: usize = 16;
const ARGUMENTS: usize = 6;
const TYPE: &str = "tensor<8x8xf32>";

/// The splits that annotations choose from.
const SPLITS: [&str; 6] = ["[[0]]", "[[1]]", "[[], [1]]", "[[0], [1]]", "[[], [0]]", "[[]]"];

#[test]
fn output_equals_that_of_a_cold_run() {
    seeds().for_each(|seed| edit_dataflow(seed, None));
}

#[test]
fn a_schedule_equals_that_of_a_cold_run_and_is_right() {
    // On the second, a few products hide a gather, and a few tensors may be in flight.
    let machines = ["", "tflops = 1e-4\nmemory_gib = 3e-5"];
    for seed in seeds().step_by(2) {
        let text = format!("like = 'h100'\n{}", machines[seed as usize / 2 % 2]);
        edit_dataflow(seed, Some(read_machine("machine", text).unwrap()));
    }
}

fn edit_dataflow(seed: u64, machine: Option<Machine>) {
    let session = |text: &str, size| {
        let mut session = Session::with(text, size, 1);
        session.engine.set_machine(session.file, machine.clone()).unwrap();
        session
    };
    let mut program = Program::new(seed);
    let size = program.rng.choice([4, 8, 16, 32]).unwrap();
    let mut warm = session(&program.text(), size);
    for step in 0..=EDITS_PER_SEED {
        let text = program.text();
        warm.engine.replace(warm.file, &text).unwrap();
        let (actual, expected) =
            (outcome(&warm.snapshot()), outcome(&session(&text, 1 << 20).snapshot()));
        let difference = actual.lines().zip(expected.lines()).find(|lines| lines.0 != lines.1);
        assert!(
            actual == expected && actual.contains("func.func @main"),
            "seed {seed}, step {step}, segments of {size}: {difference:#?}\n{text}\n{actual}"
        );
        if machine.is_some() && step % 8 == 0 {
            let verdict = warm.snapshot().check(Options::default());
            let overflows =
                verdict.as_ref().is_err_and(|it| it.to_string().contains("no finite value"));
            assert!(
                overflows || matches!(verdict, Ok(Verdict::Right(_))),
                "seed {seed}: {verdict:?}\n{text}"
            );
        }
        (0..program.rng.choice([1, 1, 1, 2, 5]).unwrap()).for_each(|_| program.edit());
    }
}

/// A function in which all tensors have one type, so that any can stand for any other.
struct Program {
    rng: Rng,
    /// The name of each value, and the lines that define it.
    values: Vec<(String, String)>,
    /// The body of the function that it calls.
    callee: &'static str,
    names: usize,
}

impl Program {
    fn new(seed: u64) -> Program {
        let mut program = Program {
            rng: Rng::with_seed(seed),
            values: Vec::new(),
            callee: "math.exp %p",
            names: 0,
        };
        (0..STATEMENTS).for_each(|position| program.insert(position));
        program
    }

    fn edit(&mut self) {
        let position = self.rng.usize(..self.values.len());
        match self.rng.u8(..12) {
            0 => self.callee = self.rng.choice(["math.exp %p", "arith.addf %p, %p"]).unwrap(),
            1..=4 => {
                self.insert(position);
                self.rewrite(position + 1);
            }
            _ => self.rewrite(position),
        }
    }

    fn insert(&mut self, position: usize) {
        self.names += 1;
        self.values.insert(position, (format!("%v{}", self.names), String::new()));
        self.rewrite(position);
    }

    /// Mostly the value just before `position`, so that most are live. Some early ones have many users.
    fn operand(&mut self, position: usize) -> String {
        let earlier = match self.rng.u8(..10) {
            0..=4 => position.checked_sub(1),
            5 | 6 => position.checked_sub(self.rng.usize(2..12)),
            7 => Some(self.rng.usize(..4)).filter(|&early| early < position),
            _ => None,
        };
        earlier.map_or_else(
            || format!("%a{}", self.rng.usize(..ARGUMENTS)),
            |it| self.values[it].0.clone(),
        )
    }

    fn rewrite(&mut self, position: usize) {
        let name = self.values[position].0.clone();
        let last = position.checked_sub(1).map_or("%a0".to_owned(), |it| self.values[it].0.clone());
        let (x, y) = (self.operand(position), self.operand(position));
        let (split, row) = (self.rng.usize(..SPLITS.len()), self.rng.usize(..=4));
        let filled = format!(
            "{name}_e = tensor.empty() : {TYPE}
  {name}_z = linalg.fill ins(%zero : f32) outs({name}_e : {TYPE}) -> {TYPE}\n  "
        );
        self.values[position].1 = match self.rng.u8(..20) {
            0 | 1 => format!("{name} = math.tanh {x} : {TYPE}"),
            2..=6 => format!("{name} = arith.addf {last}, {y} : {TYPE}"),
            7..=9 => format!(
                "{filled}{name} = linalg.matmul ins({last}, {y} : {TYPE}, {TYPE}) outs({name}_z : {TYPE}) -> {TYPE}"
            ),
            10 => format!("{name} = linalg.transpose ins({x} : {TYPE}) outs({y} : {TYPE}) permutation = [1, 0]"),
            11 => format!("{name} = shard.shard {x} to %s{split} annotate_for_users : {TYPE}"),
            12 => format!("{name}_p = arith.mulf {x}, {y} : {TYPE}\n  {name} = shard.shard {name}_p to %s{split} : {TYPE}"),
            13 => format!("{name} = arith.constant dense<{row}.0> : {TYPE}"),
            14 => format!("{filled}{name} = math.cos {name}_z : {TYPE}"),
            15 => format!("{name} = call @callee({x}) : ({TYPE}) -> {TYPE}"),
            16 => format!(
                "{name} = scf.for %i = %c0 to %c4 step %c1 iter_args(%carry = {last}) -> ({TYPE}) {{
    %next = arith.mulf %carry, {y} : {TYPE}\n    scf.yield %next : {TYPE}\n  }}"
            ),
            17 => format!(
                "{name}_s = tensor.extract_slice {x}[{row}, 0] [4, 8] [1, 1] : {TYPE} to tensor<4x8xf32>
  {name} = tensor.insert_slice {name}_s into {last}[2, 0] [4, 8] [1, 1] : tensor<4x8xf32> into {TYPE}"
            ),
            _ => format!("{name} = arith.mulf {x}, {y} : {TYPE}"),
        };
    }

    /// The first two arguments are annotated.
    fn text(&self) -> String {
        let parameters =
            Vec::from_iter((0..ARGUMENTS).map(|n| format!("%a{n}: {TYPE}"))).join(", ");
        let sharding = |(number, split)| {
            format!("  %s{number} = shard.sharding @grid split_axes = {split} : !shard.sharding\n")
        };
        let shardings = String::from_iter(SPLITS.iter().enumerate().map(sharding));
        let body = String::from_iter(self.values.iter().map(|value| format!("  {}\n", value.1)));
        let [middle, last] = [2, 1].map(|part| &self.values[(self.values.len() - 1) / part].0);
        format!(
            "shard.grid @grid(shape = 2x2)
func.func private @callee(%p: {TYPE}) -> {TYPE} {{
  %q = {callee} : {TYPE}\n  return %q : {TYPE}\n}}
func.func @main({parameters}) -> ({TYPE}, {TYPE}) {{
{shardings}  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index\n  %c1 = arith.constant 1 : index\n  %c4 = arith.constant 4 : index
  %rows = shard.shard %a0 to %s0 : {TYPE}\n  %columns = shard.shard %a1 to %s2 : {TYPE}
{body}  return {middle}, {last} : {TYPE}, {TYPE}\n}}\n",
            callee = self.callee
        )
    }
}
