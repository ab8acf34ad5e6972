//! The queries that each question runs: cold, and after an edit.

use expect_test::{Expect, expect};
use shardwright_engine::Snapshot;

use crate::{CALLS, Session, chain, recomputed};

/// Asks about a function of several segments: cold, after a new constant near its end, after a new
/// layout there, and after a new layout at `%m1`.
fn check(ask: fn(&Snapshot) -> String, expected: Expect) {
    let (mut session, mut log) = (Session::with(&chain(12), 16, 1), String::new());
    let edits = [
        ("cold", "", ""),
        ("a constant elsewhere", "10.5", "10.75"),
        ("a layout elsewhere", "%w10 to %inner", "%w10 to %columns"),
        ("a layout here", "%w1 to %inner", "%w1 to %columns"),
    ];
    for (title, old, new) in edits {
        session.edit(old, new);
        let answer = ask(&session.snapshot());
        assert_eq!(answer, ask(&Session::new(&session.text).snapshot()));
        log += &format!("-- {title}: {answer}\n{}\n", recomputed(&session));
    }
    expected.assert_eq(&log);
}

#[test]
fn the_option_of_an_op() {
    check(
        |model| {
            let factors = model.sharding_option("main", "m1").unwrap().factors;
            Vec::from_iter(factors.into_iter().map(|factor| factor.axes)).join(" ")
        },
        expect![[r#"
            -- cold: [0] [] [1]
            aliases 1, arguments 1, arguments_part 1, crossings 6, donations 1, entry 1
            facts 6, fixes_inner_values 1, form 1, graph 1, grid 1, grids 1
            imported_facts 6, interface 6, is_sound 1, language 1, last_graphs 1, links 1
            machine 1, may_refer 6, name 1, narrow_sums 1, options 1, origins 6
            outline 6, parse 7, parse_aliases 1, parse_header 1, parsed_ops 7, parts 1
            pinned_functions 1, plan_clashes 1, propagate 1, resolve_plan 1, rules 6, signature 1
            solvers 1, symbols_fit 6, symbols_named 1, verified 6
            -- a constant elsewhere: [0] [] [1]
            facts 2, imported_facts 1, interface 1, may_refer 1, origins 1, outline 2
            parse 1, parsed_ops 1, rules 2, symbols_fit 1, verified 1
            -- a layout elsewhere: [0] [] [1]
            crossings 6, facts 2, graph 1, imported_facts 2, interface 1, is_sound 1
            links 1, may_refer 1, options 1, origins 1, outline 2, parse 1
            parsed_ops 1, propagate 1, rules 2, symbols_fit 1, verified 1
            -- a layout here: [0] [1] []
            facts 1, graph 1, imported_facts 5, interface 1, may_refer 1, options 1
            origins 1, outline 1, parse 1, parsed_ops 1, propagate 1, rules 1
            symbols_fit 1, verified 1
        "#]],
    );
}

#[test]
fn the_annotations_of_a_function() {
    check(
        |model| {
            let all = model.annotations("main").unwrap();
            all.into_iter().find(|layout| layout.name == "u1").unwrap().description
        },
        expect![[r#"
            -- cold: [[1], []]
            aliases 1, annotations 7, arguments 1, arguments_part 1, crossings 6, donations 1
            entry 1, facts 6, fixes_inner_values 1, form 1, graph 1, grid 1
            grids 1, imported_facts 6, interface 6, is_sound 1, language 1, last_graphs 1
            links 1, machine 1, may_refer 6, name 1, narrow_sums 1, origins 6
            outline 6, parse 7, parse_aliases 1, parse_header 1, parsed_ops 7, parts 1
            pinned_functions 1, plan_clashes 1, propagate 1, resolve_plan 1, rules 6, shard_types 7
            signature 1, solvers 1, symbols_fit 6, symbols_named 1, verified 6
            -- a constant elsewhere: [[1], []]
            annotations 2, facts 2, imported_facts 1, interface 1, may_refer 1, origins 1
            outline 2, parse 1, parsed_ops 1, rules 2, shard_types 1, symbols_fit 1
            verified 1
            -- a layout elsewhere: [[1], []]
            annotations 7, crossings 6, facts 2, graph 1, imported_facts 2, interface 1
            is_sound 1, links 1, may_refer 1, origins 1, outline 2, parse 1
            parsed_ops 1, propagate 1, rules 2, shard_types 3, symbols_fit 1, verified 1
            -- a layout here: [[], [1]]
            annotations 7, facts 1, graph 1, imported_facts 5, interface 1, may_refer 1
            origins 1, outline 1, parse 1, parsed_ops 1, propagate 1, rules 1
            shard_types 2, symbols_fit 1, verified 1
        "#]],
    );
}

#[test]
fn a_shard_type() {
    check(
        |model| model.shard_type("main", "u1").unwrap(),
        expect![[r#"
            -- cold: tensor<4x8xf32>
            aliases 1, annotations 1, arguments 1, arguments_part 1, crossings 6, donations 1
            entry 1, facts 6, fixes_inner_values 1, form 1, graph 1, grid 1
            grids 1, imported_facts 6, interface 6, is_sound 1, language 1, last_graphs 1
            links 1, machine 1, may_refer 6, name 1, narrow_sums 1, origins 6
            outline 6, parse 7, parse_aliases 1, parse_header 1, parsed_ops 7, parts 1
            pinned_functions 1, plan_clashes 1, propagate 1, resolve_plan 1, rules 6, shard_types 1
            signature 1, solvers 1, symbols_fit 6, symbols_named 1, verified 6
            -- a constant elsewhere: tensor<4x8xf32>
            facts 2, imported_facts 1, interface 1, may_refer 1, origins 1, outline 2
            parse 1, parsed_ops 1, rules 2, symbols_fit 1, verified 1
            -- a layout elsewhere: tensor<4x8xf32>
            annotations 1, crossings 6, facts 2, graph 1, imported_facts 2, interface 1
            is_sound 1, links 1, may_refer 1, origins 1, outline 2, parse 1
            parsed_ops 1, propagate 1, rules 2, symbols_fit 1, verified 1
            -- a layout here: tensor<8x4xf32>
            annotations 1, facts 1, graph 1, imported_facts 5, interface 1, may_refer 1
            origins 1, outline 1, parse 1, parsed_ops 1, propagate 1, rules 1
            shard_types 1, symbols_fit 1, verified 1
        "#]],
    );
}

#[test]
fn the_per_device_body() {
    check(
        |model| {
            let text = model.function("main").unwrap().to_string();
            format!("{} all_reduce", text.matches("shard.all_reduce").count())
        },
        expect![[r#"
            -- cold: 12 all_reduce
            aliases 1, arguments 1, boundary 1, crossings 6, decisions 1, decisions_of 6
            differing_results 1, donations 1, entry 1, facts 6, fixes_inner_values 1, form 1
            graph 1, grid 1, grids 1, imported_facts 6, interface 6, is_sound 1
            language 1, last_graphs 1, links 1, machine 1, may_refer 6, name 1
            narrow_sums 1, origins 6, outline 6, parse 7, parse_aliases 1, parse_header 1
            parsed_ops 7, parts 1, pinned_functions 1, plan_clashes 1, print_header 1, print_segment 6
            propagate 1, release 1, resolve_plan 1, rules 6, signature 1, solvers 1
            spmd_body 6, symbols_fit 6, symbols_named 1, verified 6
            -- a constant elsewhere: 12 all_reduce
            differing_results 1, facts 2, imported_facts 1, interface 1, may_refer 1, origins 1
            outline 2, parse 1, parsed_ops 1, print_segment 2, rules 2, spmd_body 2
            symbols_fit 1, verified 1
            -- a layout elsewhere: 11 all_reduce
            boundary 1, crossings 6, decisions 1, decisions_of 6, differing_results 1, facts 2
            graph 1, imported_facts 2, interface 1, is_sound 1, links 1, may_refer 1
            origins 1, outline 2, parse 1, parsed_ops 1, print_header 1, print_segment 2
            propagate 1, rules 2, spmd_body 2, symbols_fit 1, verified 1
            -- a layout here: 10 all_reduce
            boundary 1, decisions 1, decisions_of 6, facts 1, graph 1, imported_facts 5
            interface 1, may_refer 1, origins 1, outline 1, parse 1, parsed_ops 1
            print_header 1, print_segment 1, propagate 1, rules 1, spmd_body 1, symbols_fit 1
            verified 1
        "#]],
    );
}

#[test]
fn a_question_leaves_other_functions_unread() {
    let session = Session::new(CALLS);
    assert_eq!(session.snapshot().shard_type("squash", "y").unwrap(), "tensor<2x8xf32>");
    expect![[r#"
        aliases 1, annotations 1, arguments 1, arguments_part 1, donations 1, entry 1
        facts 1, fixes_inner_values 1, form 1, graph 1, grid 1, grids 1
        imported_facts 1, is_sound 1, language 1, machine 1, may_refer 4, name 1
        narrow_sums 1, origins 1, outline 1, parse 2, parse_aliases 1, parse_header 1
        parsed_ops 2, parts 1, pinned_functions 1, plan_clashes 1, propagate 1, resolve_plan 1
        rules 1, shard_types 1, signature 1, symbols_fit 1, symbols_named 1, verified 1"#]]
    .assert_eq(&recomputed(&session));
}
