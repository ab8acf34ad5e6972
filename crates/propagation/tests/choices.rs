//! Which layouts propagation chooses.

mod support;

use expect_test::{Expect, expect};
use shardwright_propagation::{Propagator, Request};

use support::{NoCallees, Solved};

/// Compares the layout in which each tensor is produced, unless it is made again for each user.
fn check(statements: &str, expected: Expect) {
    let solved = Solved::new(statements);
    let Solved { body, outline, map, graph, solution } = &solved;
    let mut lines = String::new();
    for local in
        outline.wires.ids().filter(|&it| map.values[it].is_some_and(|it| body.tensor(it).is_some()))
    {
        let wire = graph.wire(0, local);
        let layout = solution.port(graph.producers[wire], graph.result_port(wire));
        if !graph.is_remade(wire) {
            lines += &(solved.describe(local, &solution.layouts[layout]) + "\n");
        }
    }
    expected.assert_eq(&lines);
}

const FEED_FORWARD: &str = "
    %in = shard.shard %x to %whole : T
    %w = shard.shard %up to %columns : T
    %zero = arith.constant dense<0.0> : T
    %hidden = linalg.matmul ins(%in, %w : T, T) outs(%zero : T) -> T
    %active = math.tanh %hidden : T
    %y = linalg.matmul ins(%active, %down : T, T) outs(%zero : T) -> T
    return %y : T";

#[test]
fn a_layout_spreads_backward_and_through_a_transpose() {
    check(
        "
        %room = tensor.empty() : T
        %t = linalg.transpose ins(%x : T) outs(%room : T) permutation = [1, 0]
        %y = shard.shard %t to %rows : T
        return %y : T",
        expect![[r#"
            %x [[], [0]]
            %t [[0], []]
            %y [[0], []]
        "#]],
    );
}

#[test]
fn one_split_weight_makes_a_layer_tensor_parallel() {
    check(
        FEED_FORWARD,
        expect![[r#"
        %x [[], []]
        %up [[], [0]]
        %down [[0], []]
        %in [[], []]
        %w [[], [0]]
        %hidden [[], [0]]
        %active [[], [0]]
        %y [[], []] partial sum [0]
    "#]],
    );
}

#[test]
fn partial_sums_are_added_before_they_are_finished() {
    check(
        "
        %a = shard.shard %x to %columns : T
        %b = shard.shard %v to %rows : T
        %c = shard.shard %w to %rows : T
        %zero = arith.constant dense<0.0> : T
        %p = linalg.matmul ins(%a, %b : T, T) outs(%zero : T) -> T
        %q = linalg.matmul ins(%a, %c : T, T) outs(%zero : T) -> T
        %sum = arith.addf %p, %q : T
        %y = shard.shard %sum to %whole annotate_for_users : T
        return %y : T",
        expect![[r#"
            %x [[], [0]]
            %v [[0], []]
            %w [[0], []]
            %a [[], [0]]
            %b [[0], []]
            %c [[0], []]
            %p [[], []] partial sum [0]
            %q [[], []] partial sum [0]
            %sum [[], []] partial sum [0]
            %y [[], []]
        "#]],
    );
}

#[test]
fn a_loop_carries_the_layout_that_its_body_wants() {
    check(
        "
        %first = shard.shard %x to %rows : T
        %w = shard.shard %v to %columns : T
        %last = scf.for %i = %start to %end step %step iter_args(%now = %first) -> T {
          %next = arith.mulf %now, %w : T
          %pinned = shard.shard %next to %columns : T
          scf.yield %pinned : T
        }
        return %last : T",
        expect![[r#"
            %x [[0], []]
            %v [[], [0]]
            %first [[0], []]
            %w [[], [0]]
            %now [[], [0]]
            %last [[], [0]]
            %next [[], [0]]
            %pinned [[], [0]]
        "#]],
    );
}

#[test]
fn a_kept_run_gives_what_a_cold_one_does() {
    let Solved { graph, solution, .. } = Solved::new(FEED_FORWARD);
    let (mut kept, request) = (Propagator::default(), Request::Entry(Default::default()));
    for _again in 0..2 {
        let again = kept.propagate(&graph, &request, &NoCallees);
        assert!(graph.nodes.ids().all(|node| again.option(node) == solution.option(node)));
    }
}
