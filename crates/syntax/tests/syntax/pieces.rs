//! Reading and printing the parts of a module apart.

use std::collections::HashSet;

use expect_test::expect;
use shardwright_ir::{Name, Table};
use shardwright_syntax::{
    Aliases, Parsed, name_text, parse_aliases, parse_ops, print_frame, print_ops,
};

use crate::options;

fn piece(text: &str, aliases: &Aliases) -> Parsed {
    parse_ops(&text.into(), aliases).unwrap()
}

/// The text at the first use of each import.
fn imports(text: &str) -> Vec<&str> {
    let Parsed { body, map, .. } = piece(text, &Aliases::default());
    body.arguments(body.entry()).iter().map(|&value| &text[map.value(value)]).collect()
}

#[test]
fn values_from_outside_become_arguments() {
    let text = "%r:2 = call @f(%a, %b#1) : (f32, i1) -> (f32, i1)\n\
                scf.if %r#1 { cf.assert %c, \"\" }\nreturn %a, %r#0 : f32, f32";
    assert_eq!(imports(text), ["%a", "%b", "%c"]);
    let (aliases, mut out) = (Aliases::default(), String::new());
    print_ops(&mut out, &piece(text, &aliases).body, 0, &options(&aliases)).unwrap();
    expect![[r#"
        %r, %r.r1 = call @f(%a, %b.r1) : (f32, i1) -> (f32, i1)
        scf.if %r.r1 {
          cf.assert %c, ""
        }
        return %a, %r : f32, f32
    "#]]
    .assert_eq(&out);
}

#[test]
fn a_later_block_may_define_what_an_earlier_one_uses() {
    let text = "cf.br ^b\n^a:\nreturn %x, %y : f32, f32\n^b:\n%x = arith.negf %z : f32\ncf.br ^a";
    assert_eq!(imports(text), ["%y", "%z"]);
    let body = piece(text, &Aliases::default()).body;
    let [_, exit, definer] = *body.root() else { panic!() };
    assert_eq!(
        body.yielded(exit),
        [body.result(body.ops(definer)[0]), body.arguments(body.entry())[0]]
    );
}

#[test]
fn moved_text_gives_equal_ops_and_aliases() {
    let aliases = parse_aliases(&"!t = tensor<2xf32>".into()).unwrap();
    let moved = "// A note.\n#loc = loc(unknown)\n!t = tensor<2xf32>\n";
    assert_eq!(parse_aliases(&moved.into()).unwrap(), aliases);
    let text = "%b = math.exp %a : !t";
    assert_eq!(piece(text, &aliases).body, piece(&format!("\n  {text} // Why.\n"), &aliases).body);
}

#[test]
fn a_frame_is_the_text_around_the_ops() {
    let aliases = Aliases::default();
    let mut all = String::new();
    for text in ["module {\n}", "func.func @f(%a: f32) -> f32 {\n}", "func.func private @g(f32)"] {
        let body = piece(text, &aliases).body;
        for generic in [false, true] {
            let options = shardwright_syntax::PrintOptions { generic, ..options(&aliases) };
            let (head, tail) = print_frame(&body, body.ops(body.entry())[0], 0, &options).unwrap();
            assert_eq!(
                piece(&format!("{head}{tail}"), &aliases).body.value_count(),
                body.value_count()
            );
            all += &format!("{head}  ...\n{tail}");
        }
    }
    expect![[r#"
        module {
          ...
        }
        "builtin.module"() ({
        ^bb0:
          ...
        }) : () -> ()
        func.func @f(%a: f32) -> f32 {
          ...
        }
        "func.func"() <{function_type = (f32) -> f32, sym_name = "f"}> ({
        ^bb0(%a: f32):
          ...
        }) : () -> ()
        func.func private @g(f32)
          ...
        "func.func"() <{function_type = (f32) -> (), sym_name = "g", sym_visibility = "private"}> ({
        }) : () -> ()
          ...
    "#]]
    .assert_eq(&all);
}

#[test]
fn different_names_print_differently_and_can_be_read() {
    let bases = [
        "a", "a.", "a..", "a.1", "a.r1", "a.v1", "a.v1.1", "a.1.", "0", "_0", "_0.v1", "0a", "_0a",
        ".n0",
    ];
    let (mut table, mut seen) = (Table::default(), HashSet::new());
    for base in bases {
        let base = table.add_text(base);
        for parts in 0..8 {
            let name = Name { base, member: parts & 1, version: parts >> 1 & 1, step: parts >> 2 };
            let text = name_text(&table, name);
            assert_eq!(imports(&format!("return {text} : f32")), [&text]);
            assert!(text != "%.n0" && seen.insert(text), "{name:?}");
        }
    }
}

#[test]
fn a_carriage_return_ends_a_comment_for_the_scan_too() {
    use shardwright_syntax::scan::{Kind, State, pieces};
    let text = "// One.\rfunc.func @f() { // Two.\r  return\r}\r";
    let kinds = pieces(text, State::default(), shardwright_syntax::scan::Cuts::Steady(512))
        .map(|piece| piece.kind);
    assert!(kinds.eq([Kind::FunctionHead, Kind::Segment, Kind::FunctionTail]));
}

#[test]
fn the_scan_sees_the_same_at_any_offset() {
    use shardwright_syntax::scan::{Kind, State, pieces};
    let cases = [
        ("%b = shard.shard %a to %s : f32", false),
        ("%b = shard.all_reduce %a on @g : f32 -> f32", true),
        ("%b = \"mesh.all_reduce\"(%a) : (f32) -> f32", true),
        ("%b = mesh.shard_shape", true),
        ("cf.assert %a, \"^}\\\"}\\\\\" // } ^ shard.all_reduce", false),
        ("scf.if %a {\n^bb0:\n}", false),
        ("cf.br ^next", true),
    ];
    for (statement, needs_whole) in cases {
        for offset in 0..140 {
            let gap = " ".repeat(offset);
            let text = format!("func.func @f(%a: (f32) -> f32) {{\nfirst\n{gap}{statement}\n}}");
            let found = Vec::from_iter(pieces(
                &text,
                State::default(),
                shardwright_syntax::scan::Cuts::Steady(512),
            ));
            let [_, segment, tail] = &found[..] else { panic!("{text}") };
            assert_eq!((segment.kind, segment.needs_whole), (Kind::Segment, needs_whole), "{text}");
            assert_eq!(&text[tail.range.clone()], "}");
        }
    }
}

#[test]
fn weights_are_parts_of_the_source() {
    let weights = format!("dense<\"0x{}\"> : tensor<256xf32>", "0000803F".repeat(256));
    let text = shardwright_ir::SharedText::from(format!(
        "%a = arith.constant {weights}\n%b = arith.constant {weights}\n\
         %c = \"linalg.pack\"(%a, %b) {{w = [{weights}]}} : (tensor<256xf32>, tensor<256xf32>) -> f32\n"
    ));
    let (aliases, mut whole) = (Aliases::default(), String::new());
    let body = parse_ops(&text, &aliases).unwrap().body;
    print_ops(&mut whole, &body, 0, &options(&aliases)).unwrap();
    let parts = shardwright_syntax::print_parts(&body, 0, &options(&aliases)).unwrap();
    assert_eq!(parts.iter().map(|part| &**part).collect::<String>(), whole);
    let shared =
        parts.iter().filter(|part| text.as_bytes().as_ptr_range().contains(&part.as_ptr()));
    assert_eq!(shared.count(), 3);
}
