//! The queries that run again after an edit.

use expect_test::{Expect, expect};

use crate::{CALLS, Session, chain, outcome, recomputed};

/// Builds, replaces `old` by `new`, and builds again.
fn check(mut session: Session, old: &str, new: &str, expected: Expect) {
    session.snapshot().output().unwrap();
    session.edit(old, new);
    assert_eq!(outcome(&session.snapshot()), outcome(&Session::new(&session.text).snapshot()));
    expected.assert_eq(&recomputed(&session));
}

/// A function of some forty segments.
fn large() -> Session {
    Session::with(&chain(100), 16, 2)
}

#[test]
fn the_same_text_reruns_nothing() {
    let mut session = Session::new(CALLS);
    session.snapshot().output().unwrap();
    session.engine.replace(session.file, CALLS).unwrap();
    session.snapshot().output().unwrap();
    assert_eq!(recomputed(&session), "");
}

#[test]
fn a_comment_stops_at_parsing() {
    check(
        Session::new(CALLS),
        "  %zero =",
        "  // Nothing.\n  %zero =",
        expect!["may_refer 1, parse 1, parsed_ops 1"],
    );
    check(Session::new(CALLS), "Doubles", "Scales", expect!["parse_header 1"]);
    check(
        Session::new(CALLS),
        "#identity =",
        "// A model.\n#identity =",
        expect!["aliases 1, parse_aliases 1, pinned_functions 1"],
    );
    check(
        large(),
        "  %t50 =",
        "  // Nothing.\n  %t50 =",
        expect!["may_refer 1, parse 1, parsed_ops 1"],
    );
}

#[test]
fn spacing_stops_at_parsing() {
    check(Session::new(CALLS), "@main(%x: ", "@main(\n\t%x : ", expect!["parse_header 1"]);
    check(Session::new(CALLS), "(shape = 4)", "( shape=4 )", expect!["parse 1, parsed_ops 1"]);
    check(
        large(),
        "%t50 = math.tanh",
        "\n%t50   =\tmath.tanh  ",
        expect!["may_refer 1, parse 1, parsed_ops 1"],
    );
}

#[test]
fn an_edit_to_one_function_spares_the_others() {
    check(
        Session::new(CALLS),
        "[[0, 1]]",
        "[[1], [0]]",
        expect![[r#"
            boundary 1, decisions 1, decisions_of 1, differing_results 1, facts 1, graph 1
            may_refer 1, origins 1, outline 1, parse 1, parsed_ops 1, print_header 1
            print_segment 1, propagate 1, references 1, rules 1, spmd_body 1, symbols_fit 1
            verified 1"#]],
    );
}

#[test]
fn a_new_function_spares_the_others() {
    check(
        Session::new(CALLS),
        "// Doubles",
        "func.func @new() {\n  return\n}\n//",
        expect![[r#"
            arguments 1, boundary 1, callee 1, callee_names 1, decisions 1, decisions_of 1
            differing_results 1, donations 1, entry 1, facts 1, function_table 1, graph 1
            imported_facts 1, is_sound 1, may_refer 1, name 1, origins 1, outline 1
            parse 1, parse_header 2, parsed_ops 1, parts 1, pinned_functions 1, print_header 1
            print_segment 1, propagate 1, references 1, rules 1, signature 1, spmd_body 1
            symbols_fit 1, verified 1"#]],
    );
}

#[test]
fn an_edit_to_a_callee_spares_its_caller() {
    check(
        Session::new(CALLS),
        "  return %c",
        "  %d = math.cos %c : tensor<8x8xf32>\n  return %d",
        expect![[r#"
            boundary 1, decisions 1, decisions_of 1, differing_results 1, estimate 1, facts 1
            graph 1, helper 1, may_refer 1, origins 1, outline 1, parse 1
            parsed_ops 1, print_segment 1, propagate 1, references 1, rules 1, spmd_body 1
            symbols_fit 1, verified 1"#]],
    );
}

#[test]
fn an_edit_to_a_caller_spares_its_callee() {
    check(
        Session::new(CALLS),
        "  return %y",
        "  %z = math.cos %y : tensor<8x8xf32>\n  return %z",
        expect![[r#"
            boundary 1, called_instances 1, decisions 1, decisions_of 1, differing_results 1, facts 1
            graph 1, may_refer 1, origins 1, outline 1, parse 1, parsed_ops 1
            print_segment 1, propagate 1, references 1, rules 1, spmd_body 1, symbols_fit 1
            verified 1"#]],
    );
}

#[test]
fn a_new_layout_at_a_call_reaches_the_callee() {
    check(
        Session::new(CALLS),
        "[[], [1]]",
        "[[]]",
        expect![[r#"
            boundary 2, called_instances 1, decisions 2, decisions_of 2, differing_results 1, estimate 1
            facts 1, graph 1, may_refer 1, origins 1, outline 1, parse 1
            parsed_ops 1, parts 1, print_header 2, print_segment 2, propagate 2, references 1
            rules 1, spmd_body 2, symbols_fit 1, verified 1"#]],
    );
}

#[test]
fn a_grid_touches_only_its_users() {
    check(
        Session::new(CALLS),
        "shape = 4",
        "shape = 8",
        expect![[r#"
            boundary 1, decisions 1, decisions_of 1, form 1, graph 1, grid 2
            grids 1, outline 1, parse 1, parsed_ops 1, print_header 1, print_segment 1
            propagate 1, release 1, rules 1, spmd_body 1, symbols_fit 1, symbols_named 1
            verified 1"#]],
    );
}

#[test]
fn another_op_with_the_same_rule_needs_no_propagation() {
    check(
        large(),
        "%t50 = math.tanh",
        "%t50 = math.cos",
        expect![[r#"
            facts 1, interface 1, may_refer 1, origins 1, outline 1, parse 1
            parsed_ops 1, print_segment 1, references 1, rules 1, spmd_body 1, symbols_fit 1
            verified 1"#]],
    );
}

#[test]
fn a_new_op_rewrites_only_its_segment() {
    let new = "%extra = math.cos %m50 : tensor<8x8xf32>\n  %t50 = math.tanh %extra";
    check(
        large(),
        "%t50 = math.tanh %m50",
        new,
        expect![[r#"
            boundary 1, crossings 49, decisions 1, decisions_of 49, facts 1, graph 1
            imported_facts 1, interface 1, is_sound 1, links 1, may_refer 1, origins 2
            outline 1, parse 1, parsed_ops 1, print_segment 1, propagate 1, references 1
            rules 1, spmd_body 1, symbols_fit 1, verified 1"#]],
    );
}

#[test]
fn a_new_layout_rewrites_only_the_segments_that_it_reaches() {
    check(
        large(),
        "%w50 to %inner",
        "%w50 to %columns",
        expect![[r#"
            boundary 1, crossings 49, decisions 1, decisions_of 49, facts 2, graph 1
            imported_facts 3, interface 1, is_sound 1, links 1, may_refer 1, origins 1
            outline 2, parse 1, parsed_ops 1, print_header 1, print_segment 2, propagate 1
            references 1, rules 2, spmd_body 2, symbols_fit 1, verified 1"#]],
    );
}

#[test]
fn another_kind_of_op_with_the_same_rule_is_not_propagated() {
    let text = "shard.grid @grid(shape = 2)
        func.func @main(%x: tensor<8xf32>, %y: tensor<6xf32>) -> (tensor<8xf32>, tensor<6xf32>) {
          %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
          %split = shard.shard %x to %rows : tensor<8xf32>
          %first = tosa.tanh %split : (tensor<8xf32>) -> tensor<8xf32>
          %second = tosa.tanh %y : (tensor<6xf32>) -> tensor<6xf32>
          return %first, %second : tensor<8xf32>, tensor<6xf32>
        }";
    for (old, new) in [("tanh %split", "sigmoid %split"), ("tanh %y", "sigmoid %y")] {
        let mut session = Session::new(text);
        session.snapshot().output().unwrap();
        session.edit(old, new);
        assert!(session.snapshot().output().unwrap().to_string().contains("tosa.sigmoid"));
        assert!(!recomputed(&session).contains("propagate"), "{}", recomputed(&session));
    }
}
