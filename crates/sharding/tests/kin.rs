//! An op gets its own rule, whichever ops of other sizes come before it.

use std::sync::Arc;

use shardwright_ir::Body;
use shardwright_sharding::captures;
use shardwright_sharding::rules::{CustomRules, rule_of};
use shardwright_sharding::{Facts, Form, NodeKind, Rule, facts, outline};
use shardwright_syntax::{Aliases, parse_ops};

fn parse(text: &str) -> (Body, Facts) {
    let body = parse_ops(&text.into(), &Aliases::default()).unwrap().body;
    let facts = facts(&body, &vec![None; body.arguments(body.entry()).len()]);
    (body, facts)
}

/// The rule of each op of `text` that has one, which must be the rule that the op gets by itself.
fn rules(text: &str) -> Vec<Arc<Rule>> {
    let (body, facts) = &parse(text);
    let custom = &CustomRules::default();
    let (outline, map) = outline(body, facts, custom, &mut |_| None);
    let rule = |node| {
        let NodeKind::Op(rule) = outline.nodes[node].kind else { return None };
        let (op, rule) = (map.ops[node], &outline.rules[rule as usize]);
        assert_eq!(**rule, rule_of(body, facts, custom, op, &captures(body, op)));
        Some(rule.clone())
    };
    outline.nodes.ids().filter_map(rule).collect()
}

/// For each rule of `text`, the position of the first with the same form.
fn forms(text: &str) -> Vec<usize> {
    let rules = rules(text);
    let first = |form: &Form| rules.iter().position(|other| ***other == *form).unwrap();
    rules.iter().map(|rule| first(rule)).collect()
}

/// A copy of `template` for each of `cases`, with its number for `$n` and its words for `$0`, `$1`, ...
fn each(template: &str, cases: &[&str]) -> String {
    let fill = |(number, case): (usize, &&str)| {
        let words = case.split(' ').enumerate();
        let text = template.replace("$n", &number.to_string()) + "\n";
        words.fold(text, |text, (index, word)| text.replace(&format!("${index}"), word))
    };
    cases.iter().enumerate().map(fill).collect()
}

#[test]
fn sizes_of_zero_and_one_dynamic_sizes_and_equal_sizes_are_told_apart() {
    let add = "%r$n = tosa.add %a$n, %b$n : (tensor<$0xf32>, tensor<$1xf32>) -> tensor<$0xf32>";
    let cases =
        ["4x6 4x6", "8x2 8x2", "4x6 4x1", "9x3 9x1", "0x6 0x6", "?x6 4x6", "?x5 2x5", "4x4 4x4"];
    assert_eq!(forms(&each(add, &cases)), [0, 0, 2, 2, 4, 5, 5, 0]);
}

#[test]
fn a_body_counts_apart_from_its_nonzero_floats() {
    let generic = r#"%r$n = linalg.generic {
          indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
          ins(%a$n : tensor<$0xf32>) outs(%b$n : tensor<$0xf32>) {
        ^bb0(%in: f32, %out: f32):
          %c = arith.constant $1 : f32
          %v = arith.$2 $3, %c : f32
          linalg.yield %v : f32
        } -> tensor<$0xf32>"#;
    let cases = ["4 1.5 addf %in", "6 2.5 addf %in", "8 0.0 addf %in", "3 1.5 minimumf %out"];
    assert_eq!(forms(&each(generic, &cases)), [0, 0, 2, 3]);
}

#[test]
fn the_facts_of_operands_count() {
    let product = "%c$n = arith.constant dense<$1> : tensor<2x$0xf32>
        %r$n = linalg.matmul ins(%a$n, %b$n : tensor<2x3xf32>, tensor<3x$0xf32>)
          outs(%c$n : tensor<2x$0xf32>) -> tensor<2x$0xf32>";
    assert_eq!(forms(&each(product, &["4 0.0", "5 1.0", "6 0.0"])), [0, 1, 0, 3, 0, 1]);
}

#[test]
fn a_window_follows_its_own_sizes() {
    let convolution = "%r$n = linalg.conv_1d ins(%a$n, %b$n : tensor<$0xf32>, tensor<$1xf32>)
          outs(%c$n : tensor<$2xf32>) -> tensor<$2xf32>";
    assert_eq!(forms(&each(convolution, &["10 3 8", "10 5 6", "12 3 10"])), [0, 1, 0]);
}

#[test]
fn an_op_with_very_many_sizes_gets_its_rule() {
    let tanh = "%r$n = tosa.tanh %a$n : (tensor<$0xf32>) -> tensor<$0xf32>";
    let cases = ["2x3x4x5x6x7x8", "3x4x5x6x7x8x9", "2x3x4x5x6x7x8x9", "3x4x5x6x7x8x9x2"];
    assert_eq!(forms(&each(tanh, &cases)), [0, 0, 2, 2]);
}

#[test]
fn rules_of_different_bodies_share_their_form() {
    let tanh = "%r = tosa.tanh %a : (tensor<$0xf32>) -> tensor<$0xf32>";
    let [one, other] = ["4", "6"].map(|size| rules(&each(tanh, &[size])).remove(0));
    assert_ne!(one, other);
    assert!(std::ptr::eq::<Form>(&**one, &**other));
}

/// A generic op that maps the loops `(i, j)` to `$1` of its input, and adds `%c` to each element.
const SHIFT: &str = r#"%r$n = linalg.generic {
      indexing_maps = [affine_map<(i, j) -> ($1)>, affine_map<(i, j) -> (i, j)>],
      iterator_types = ["parallel", "parallel"]}
      ins(%a$n : tensor<$0x$0xf32>) outs(%b$n : tensor<$0x$0xf32>) {
    ^bb0(%in: f32, %out: f32):
      %v = arith.addf %in, %c : f32
      linalg.yield %v : f32
    } -> tensor<$0x$0xf32>"#;

#[test]
fn attributes_and_outer_constants_of_different_bodies_are_told_apart() {
    let text = format!("%c = arith.constant $2 : f32\n{SHIFT}");
    let cases = ["4 i,j 1.0", "6 i,j 2.0", "6 j,i 2.0", "6 i,j 0.0"];
    let [first, others @ ..] = cases.map(|case| rules(&each(&text, &[case])).remove(0));
    assert_eq!(others.map(|other| **other == **first), [true, false, false]);
}

#[test]
fn each_op_keeps_its_own_outer_values_alive() {
    let text = each(&SHIFT.replace("%c", "%c$n"), &["4 i,j", "6 i,j"]);
    let (body, facts) = &parse(&text);
    let (outline, map) = outline(body, facts, &CustomRules::default(), &mut |_| None);
    let name = |node| &body.table()[body.name(map.values[outline.uses(node)[2]].unwrap()).base];
    assert_eq!(Vec::from_iter(outline.nodes.ids().map(name)), ["c0", "c1"]);
}

#[test]
fn rules_stay_right_when_a_thread_forgets_its_models() {
    let fill = "%c$n = arith.constant $0.0 : f32
        %r$n = linalg.fill ins(%c$n : f32) outs(%a : tensor<4xf32>) -> tensor<4xf32>";
    let numbers = Vec::from_iter((0..2000).map(|number| number.to_string()));
    let text = each(fill, &Vec::from_iter(numbers.iter().map(String::as_str)));
    assert_eq!(rules(&text), rules(&text));
}
