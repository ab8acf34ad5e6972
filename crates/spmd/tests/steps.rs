//! The order of a device's steps, and the cause of each conversion.

#[path = "../../propagation/tests/support/mod.rs"]
mod support;

use expect_test::{Expect, expect};
use shardwright_ir::Family;
use shardwright_spmd::{Step, decide, steps};

use support::Solved;

fn check(statements: &str, expected: Expect) {
    let solved = Solved::new(statements);
    let Solved { body, outline, map, graph, solution } = &solved;
    let steps = steps(body, outline, map, decide(graph, solution, Default::default()).remove(0));
    let shard = |id| solved.describe(steps.decisions.shards[id].wire, steps.decisions.layout(id));
    let line = |step: &Step| match step {
        Step::Op(it) if body.kind(map.ops[it.node]).family() == Family::Annotation => String::new(),
        Step::Op(it) => {
            let shards = steps.decisions.ports(it).iter().filter_map(|port| port.shard).map(shard);
            format!("{}: {}\n", body.op_name(map.ops[it.node]), Vec::from_iter(shards).join("; "))
        }
        Step::Convert(it) => {
            let moves =
                it.moves.iter().flat_map(|moves| &moves[..]).map(|it| format!("{:?}", it.action));
            let names = Vec::from_iter(
                moves.map(|text| text.split(['(', ' ']).take(1).collect::<String>()),
            );
            format!(
                "{} to {} by {names:?} for {}\n",
                shard(it.from),
                shard(it.to),
                body.op_name(it.user)
            )
        }
        Step::Enter(op, _) => format!("enter {}\n", body.op_name(*op)),
        Step::Leave(op, _) => format!("leave {}\n", body.op_name(*op)),
        Step::Hand(op) => format!("{}\n", body.op_name(*op)),
    };
    expected.assert_eq(&String::from_iter(steps.list.iter().map(line)));
}

#[test]
fn a_tensor_is_converted_once_and_just_before_its_first_use() {
    check(
        "
        %a = shard.shard %x to %rows : T
        %early = math.exp %a : T
        %b = shard.shard %a to %columns annotate_for_users : T
        %one = math.sin %b : T
        %c = shard.shard %a to %columns annotate_for_users : T
        %two = math.cos %c : T
        return %early, %one, %two : T, T, T",
        expect![[r#"
            math.exp: %x [[0], []]; %early [[0], []]
            %x [[0], []] to %a [[], [0]] by ["AllToAll"] for shard.shard
            math.sin: %a [[], [0]]; %one [[], [0]]
            math.cos: %a [[], [0]]; %two [[], [0]]
            func.return
        "#]],
    );
}

#[test]
fn what_a_loop_reads_from_outside_is_converted_before_it() {
    check(
        "
        %first = shard.shard %x to %whole : T
        %w = shard.shard %v to %rows : T
        %last = scf.for %i = %start to %end step %step iter_args(%now = %first) -> T {
          %all = shard.shard %w to %whole annotate_for_users : T
          %next = arith.mulf %now, %all : T
          scf.yield %next : T
        }
        return %last : T",
        expect![[r#"
            %v [[0], []] to %w [[], []] by ["Gather"] for shard.shard
            enter scf.for
            arith.mulf: %now [[], []]; %w [[], []]; %next [[], []]
            scf.yield
            leave scf.for
            scf.for
            func.return
        "#]],
    );
}

#[test]
fn a_constant_is_made_in_each_layout_and_a_dead_op_in_none() {
    check(
        "
        %a = shard.shard %x to %rows : T
        %b = shard.shard %y to %columns : T
        %dead = arith.addf %a, %b : T
        %two = arith.constant dense<2.0> : T
        %p = arith.mulf %a, %two : T
        %q = arith.mulf %b, %two : T
        return %p, %q : T, T",
        expect![[r#"
            arith.constant: %two [[0], []]
            arith.constant: %two [[], [0]]
            arith.mulf: %x [[0], []]; %two [[0], []]; %p [[0], []]
            arith.mulf: %y [[], [0]]; %two [[], [0]]; %q [[], [0]]
            func.return
        "#]],
    );
}
