//! The manual's table of rules, which is generated from the rules.

use expect_test::expect_file;
use indexmap::IndexMap;
use shardwright_dialects::summary;
use shardwright_ir::{Family, OpKind};

const DIALECTS: [&str; 10] = [
    "stablehlo",
    "chlo",
    "linalg",
    "tensor",
    "tosa",
    "arith",
    "math",
    "tm_tensor",
    "iree_linalg_ext",
    "ml_program",
];

fn ops_of(dialect: &str) -> impl Iterator<Item = (OpKind, &'static str)> {
    let named =
        move |&kind: &OpKind| Some((kind, kind.name().strip_prefix(dialect)?.strip_prefix('.')?));
    OpKind::ALL.iter().filter_map(named)
}

#[test]
fn every_op_on_tensors_has_a_rule_or_a_reason() {
    let is_on_tensors = |kind: &OpKind| {
        !matches!(kind.family(), Family::Terminator | Family::TosaShape)
            && !matches!(kind, OpKind::LinalgIndex | OpKind::TosaConstShape)
    };
    let ops = DIALECTS.into_iter().flat_map(ops_of).map(|op| op.0).filter(is_on_tensors);
    assert_eq!(ops.filter(|&kind| summary(kind).is_none()).collect::<Vec<_>>(), []);
}

#[test]
fn the_manual_lists_the_rules() {
    let mut page = String::from(
        "# Rules\n\nWhat can be split in each op. This page is generated from the rules, by \
         `UPDATE_EXPECT=1 cargo test -p shardwright-dialects`.\n",
    );
    for dialect in DIALECTS {
        let mut rows = IndexMap::<&str, Vec<String>>::new();
        for (kind, name) in ops_of(dialect) {
            if let Some(summary) = summary(kind) {
                rows.entry(summary).or_default().push(format!("`{name}`"));
            }
        }
        page += &format!("\n## {dialect}\n\n| Ops | What is split |\n|---|---|\n");
        page.extend(rows.iter().map(|(how, ops)| format!("| {} | {how} |\n", ops.join(", "))));
    }
    expect_file![concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/rules.md")].assert_eq(&page);
}
