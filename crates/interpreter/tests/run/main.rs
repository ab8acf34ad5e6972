//! The interpreter against values that were worked out on paper from each dialect's definition.

mod arithmetic;
mod collectives;
mod comparison;
mod control;
mod files;
mod linalg;
mod linalg_ext;
mod stablehlo;
mod tensors;
mod tosa;

use shardwright_interpreter::{Outcome, Program, RunError, Settings, Tensor, shape_text};
use shardwright_ir::Body;

fn parse(text: &str) -> Body {
    shardwright_syntax::parse_file(&text.into()).unwrap().parsed.body
}

/// A module whose `@main` is `body`, which ends in a `return` with types.
fn module(globals: &str, body: &str) -> Body {
    let (_, types) = body.rsplit_once("return").unwrap().1.split_once(':').unwrap();
    parse(&format!("{globals}\nfunc.func @main() -> ({types}) {{\n{body}\n}}"))
}

/// `2x2: 1 2 3 4`, or only the element for rank 0.
fn show(tensor: &Tensor) -> String {
    let elements: Vec<String> =
        tensor.elements().map(|element| element.to_string().replace("undefined", "?")).collect();
    let shape =
        if tensor.shape().is_empty() { String::new() } else { shape_text(tensor.shape()) + ": " };
    shape + &elements.join(" ")
}

fn show_results(outcome: &Outcome) -> String {
    outcome.results.iter().map(show).collect::<Vec<_>>().join(" | ")
}

fn show_error(body: &Body, error: &RunError) -> String {
    format!("{}: {error}", body.op_name(error.op))
}

#[track_caller]
fn check(body: &str, expected: &str) {
    check_with("", body, expected);
}

#[track_caller]
fn check_with(globals: &str, body: &str, expected: &str) {
    let module = module(globals, body);
    let outcome = Program::new(&module, Settings::default()).unwrap().run(Vec::new(), &|_| {});
    assert_eq!(
        outcome.map_or_else(|error| show_error(&module, &error), |outcome| show_results(&outcome)),
        expected
    );
}

/// Applies `op`, in which `%a`, `%b` and so on are these constants, and `A`, `B` and `R` are their
/// types and the result's. A constant is written `[1, 2] : 2xi32`, or `[1, 2] : shape`.
#[track_caller]
fn check_op(op: &str, constants: &[&str], result: &str, expected: &str) {
    let mut types = vec![("R".to_string(), format!("tensor<{result}>"))];
    let mut body = String::new();
    for (constant, name) in constants.iter().zip('a'..) {
        let (literal, ty) = constant.rsplit_once(" : ").unwrap();
        let rank = literal.split(',').count();
        let (op, ty) = match ty {
            "shape" => (
                format!(
                    "tosa.const_shape {{values = dense<{literal}> : tensor<{rank}xindex>}} : () ->"
                ),
                format!("!tosa.shape<{rank}>"),
            ),
            _ => (format!("arith.constant dense<{literal}> :"), format!("tensor<{ty}>")),
        };
        body += &format!("%{name} = {op} {ty}\n");
        types.push((name.to_ascii_uppercase().to_string(), ty));
    }
    body += "%r = ";
    for word in op.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_') {
        let name = word.trim_end_matches(|c: char| !c.is_alphanumeric());
        body += &types
            .iter()
            .find(|entry| entry.0 == name)
            .map_or(word.into(), |(_, ty)| word.replace(name, ty));
    }
    check(&format!("{body}\nreturn %r : tensor<{result}>"), expected);
}
