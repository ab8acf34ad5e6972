//! Random programs give the same values on every device after a pass, and send no more.

use std::fmt::Write;

use shardwright_interpreter::{Outcome, Program, Settings, Tensor};
use shardwright_ir::verify::{self, Strictness};
use shardwright_ir::{Body, Scalar};
use shardwright_simplify::{Pass, run};
use shardwright_syntax::parse_file;

const DEVICES: usize = 4;
type Shape = [usize; 2];

struct Generator {
    random: fastrand::Rng,
    text: String,
    /// The shape of `%v0`, `%v1` and so on.
    values: Vec<Shape>,
}

fn ty([rows, columns]: Shape) -> String {
    format!("tensor<{rows}x{columns}xi32>")
}

impl Generator {
    fn define(&mut self, shape: Shape, op: String) -> usize {
        writeln!(self.text, "%v{} = {op}", self.values.len()).unwrap();
        self.values.push(shape);
        self.values.len() - 1
    }

    /// A value of `shape` that is built from at most `depth` levels of ops, or one that exists.
    fn value(&mut self, shape: Shape, depth: u32) -> usize {
        let existing: Vec<usize> =
            (0..self.values.len()).filter(|&v| self.values[v] == shape).collect();
        if let Some(&value) = self.random.choice(&existing)
            && (depth == 0 || self.random.u8(..8) == 0)
        {
            return value;
        }
        let (axes, devices) =
            [("0", 2), ("0", 2), ("1", 2), ("0, 1", 4), ("1, 0", 4)][self.random.usize(..5)];
        let (group, dim, own) =
            (format!("on @g grid_axes = [{axes}]"), self.random.usize(..2), ty(shape));
        let mut other = shape;
        let op = match if depth == 0 { 0 } else { self.random.u8(..12) } {
            1..=3 if shape[dim].is_multiple_of(devices) => {
                other[dim] /= devices;
                let input = self.value(other, depth - 1);
                format!(
                    "shard.all_gather %v{input} {group} gather_axis = {dim} : {} -> {own}",
                    ty(other)
                )
            }
            1..=5 if shape[dim] * devices <= 8 => {
                other[dim] *= devices;
                let input = self.value(other, depth - 1);
                format!(
                    "shard.all_slice %v{input} {group} slice_axis = {dim} : {} -> {own}",
                    ty(other)
                )
            }
            1..=7 => {
                let (input, kind) =
                    (self.value(shape, depth - 1), ["sum", "max"][self.random.usize(..2)]);
                format!("shard.all_reduce %v{input} {group} reduction = {kind} : {own} -> {own}")
            }
            8 | 9 => {
                let kind = ["addi", "maxsi", "maxui", "subi"][self.random.usize(..4)];
                let [a, b] = [(); 2].map(|()| self.value(shape, depth - 1));
                format!("arith.{kind} %v{a}, %v{b} : {own}")
            }
            10 => {
                other[dim] = 1;
                let (a, b) = (self.value(shape, depth - 1), self.value(other, depth - 1));
                format!("tosa.sub %v{a}, %v{b} : ({own}, {}) -> {own}", ty(other))
            }
            11 => {
                other.reverse();
                let input = self.value(other, depth - 1);
                let init = self.define([0, 0], format!("tensor.empty() : {own}"));
                let addend = ["%position", "%three"][self.random.usize(..2)];
                format!(
                    "linalg.generic {{indexing_maps = [#swap, #same], iterator_types = [\"parallel\", \"parallel\"]}}
                     ins(%v{input} : {}) outs(%v{init} : {own}) {{
                     ^bb0(%in: i32, %out: i32):
                       %sum = arith.addi %in, {addend} : i32
                       linalg.yield %sum : i32
                     }} -> {own}",
                    ty(other)
                )
            }
            _ if self.random.u8(..4) == 0 => {
                format!("arith.constant dense<{}> : {own}", self.random.i8(..))
            }
            _ => format!(
                "tensor.extract_slice %v0[0, 0] [{}, {}] [1, 1] : tensor<8x8xi32> to {own}",
                shape[0], shape[1]
            ),
        };
        self.define(shape, op)
    }
}

fn program(seed: u64) -> String {
    let mut generator = Generator {
        random: fastrand::Rng::with_seed(seed),
        text: String::new(),
        values: vec![[8, 8]],
    };
    let [a, b] = [(); 2].map(|()| generator.value([4, 4], 4));
    format!(
        "#same = affine_map<(i, j) -> (i, j)>
         #swap = affine_map<(i, j) -> (j, i)>
         shard.grid @g(shape = 2x2)
         func.func @main(%v0: tensor<8x8xi32>) -> (tensor<4x4xi32>, tensor<4x4xi32>) {{
           %three = arith.constant 3 : i32
           %rank = shard.process_linear_index on @g : index
           %position = arith.index_cast %rank : index to i32
           {}
           return %v{a}, %v{b} : tensor<4x4xi32>, tensor<4x4xi32>
         }}",
        generator.text
    )
}

fn outcomes(module: &Body) -> Vec<Outcome> {
    assert_eq!(verify::module(module, Strictness::Strict), []);
    let mut random = fastrand::Rng::with_seed(1);
    let input = |_| {
        let bytes: Vec<u8> = (0..8 * 8 * 4).map(|_| random.u8(..)).collect();
        vec![Tensor::from_bytes(Scalar::Int(32), &[8, 8], &bytes).unwrap()]
    };
    let program = Program::new(module, Settings::default()).unwrap();
    program.run_on_devices((0..DEVICES).map(input).collect(), &|_| {}).unwrap()
}

/// Checks `pass`, and returns how many programs it made cheaper.
fn check(pass: Pass, programs: u64) -> usize {
    let values = |outcomes: &[Outcome]| -> Vec<Vec<u8>> {
        outcomes.iter().flat_map(|outcome| &outcome.results).map(Tensor::to_bytes).collect()
    };
    let is_cheaper = |&seed: &u64| {
        let text = program(seed);
        let module = parse_file(&text.as_str().into()).unwrap().parsed.body;
        let (before, after) = (outcomes(&module), outcomes(&run(&module, pass)));
        assert_eq!(values(&before), values(&after), "{text}");
        assert!(after[0].traffic.bytes <= before[0].traffic.bytes, "{text}");
        after[0].traffic.bytes < before[0].traffic.bytes
    };
    (0..programs).filter(is_cheaper).count()
}

#[test]
fn simplifying_keeps_values_and_often_saves_bytes() {
    assert!(check(Pass::Simplify, 200) > 20);
}

#[test]
fn the_other_passes_keep_values() {
    for pass in [Pass::Canonicalize, Pass::Cse, Pass::Fold, Pass::LowerAllSlice] {
        check(pass, 15);
    }
}
