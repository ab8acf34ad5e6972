use crate::{check, check_with};

const INDICES: &str = "%c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c3 = arith.constant 3 : index
    %c8 = arith.constant 8 : index\n";

#[track_caller]
fn check_indices(body: &str, expected: &str) {
    check(&format!("{INDICES}{body}"), expected);
}

#[test]
fn counted_loops_stop_before_their_bound() {
    check_indices(
        "%sum = scf.for %i = %c1 to %c8 step %c3 iter_args(%s = %c0) -> index {
           %next = arith.addi %s, %i : index
           scf.yield %next : index
         }
         %product = scf.parallel (%i) = (%c1) to (%c8) step (%c3) init (%c1) -> index {
           scf.reduce(%i : index) {
           ^bb0(%a: index, %b: index):
             %p = arith.muli %a, %b : index
             scf.reduce.return %p : index
           }
         }
         return %sum, %product : index, index",
        "12 | 28",
    );
}

#[test]
fn while_returns_what_its_condition_forwards() {
    check_indices(
        "%r = scf.while (%n = %c1) : (index) -> index {
           %tripled = arith.muli %n, %c3 : index
           %small = arith.cmpi ult, %tripled, %c8 : index
           scf.condition(%small) %tripled : index
         } do {
         ^bb0(%n: index):
           %next = arith.addi %n, %c1 : index
           scf.yield %next : index
         }
         return %r : index",
        "12",
    );
}

#[test]
fn forall_writes_its_slices() {
    check_indices(
        "%e = tensor.empty() : tensor<4xindex>
         %r = scf.forall (%i) in (3) shared_outs(%out = %e) -> tensor<4xindex> {
           %part = tensor.from_elements %i : tensor<1xindex>
           scf.forall.in_parallel {
             tensor.parallel_insert_slice %part into %out[%i] [1] [1] : tensor<1xindex> into tensor<4xindex>
           }
         }
         return %r : tensor<4xindex>",
        "4: 0 1 2 ?",
    );
}

#[test]
fn switches_and_branches_pick_their_target() {
    check_indices(
        "%x = scf.index_switch %c3 -> index
         case 1 { scf.yield %c0 : index }
         case 3 { scf.yield %c8 : index }
         default { scf.yield %c1 : index }
         %flag = arith.index_cast %x : index to i32
         cf.switch %flag : i32, [default: ^end(%c0 : index), 2: ^end(%c1 : index), 8: ^test(%c3 : index)]
         ^test(%y: index):
         %less = arith.cmpi ult, %x, %y : index
         cf.cond_br %less, ^end(%x : index), ^end(%y : index)
         ^end(%r: index):
         return %r : index",
        "3",
    );
}

#[test]
fn endless_recursion_is_a_fault() {
    let callee =
        "func.func private @f() -> i32 {\n %r = call @f() : () -> i32\n return %r : i32\n}";
    check_with(
        callee,
        "%r = call @f() : () -> i32\n return %r : i32",
        "func.call: calls and regions are nested more than 512 deep",
    );
}

#[test]
fn assertions_and_unknown_ops_stop_the_run() {
    check(
        "%no = arith.constant false\n cf.assert %no, \"too odd\"\n return %no : i1",
        "cf.assert: assertion failed: too odd",
    );
    check("%r = \"my.op\"() : () -> i1\n return %r : i1", "my.op: cannot run `my.op`");
}
