//! A statement that repeats an earlier one is read and printed as if it did not.

use shardwright_syntax::{
    Aliases, Parsed, PrintOptions, SyntaxError, parse_aliases, parse_ops, print_ops,
};

use crate::options;

/// Statements in which `$` stands for a name, `~` and `&` each for a tensor type, and `@` for the name
/// of a value of the type `~`. Each `|` is a number.
const STATEMENTS: [&str; 24] = [
    "$ = linalg.generic {indexing_maps = [], iterator_types = []} outs(@ : ~) {\n^bb0(%o: f32):\n\
     %k = arith.constant | : f32\nscf.if %c {\n%l = arith.constant | : f16 loc(\"l\")\n}\n\
     linalg.yield %k : f32\n} -> ~",
    "$ = linalg.generic {indexing_maps = [], iterator_types = []} {\n\
     %k = arith.constant | : f64\n%l = arith.constant true\nlinalg.yield %k : f64\n} -> &",
    "$ = tensor.empty() : ~",
    "$ = arith.cmpf olt, @, @ : ~",
    "$ = tensor.extract @[] : ~",
    "$ = tensor.cast @ : ~ to &",
    "$ = arith.constant dense<1> : ~",
    "$ = tensor.cast @ {like = &} : ~ to !t",
    "$ = \"my.many\"() : () -> ((~) -> &)",
    "$:6 = \"my.many\"() : () -> (~, &, tensor<7xi8>, tensor<8xi8>, tensor<9xi8>, ~)",
    "$ = linalg.generic {indexing_maps = [], iterator_types = []} outs(@ : ~) {\n\
     ^bb0(%o: f32):\n%e = tensor.empty() : &\nlinalg.yield %o : f32\n} -> &",
    "$ = \"linalg.generic\"(@) ({\n^bb0(%o: f32):\nlinalg.yield %o : f32\n}) : (~) -> &",
    "$ = arith.addf $, $ : f32",
    "$ = arith.addf $, $ : f32 loc(\"here\")",
    "$ = arith.constant 1.0 : f32",
    "$ = arith.constant 1 : i1",
    "$ = arith.constant 1 : i16",
    "$:2 = \"my.pair\"($) {text = \"%a\"} : (f32) -> (f32, f32)",
    "$ = arith.negf $#1 : f32",
    "$ = tensor.extract $[] : tensor<f32>",
    "$ = linalg.generic {indexing_maps = [], iterator_types = []} outs(%t : tensor<f32>) {\n\
     ^bb0(%v1: f32):\n%s = arith.mulf %v1, %v2 : f32\nlinalg.yield %s : f32\n} -> tensor<f32>",
    "$ = linalg.generic {indexing_maps = [], iterator_types = []} outs(%t : tensor<f32>) {\n\
     ^bb0(%o: f32):\nscf.if %c {\n%s = arith.negf %o : f32\n}\nlinalg.yield %o : f32\n} -> tensor<f32>",
    "\"my.scope\"() ({\n$ = arith.addf $, $ : f32\n}) : () -> ()",
    "\"my.sink\"($, $) : (f32, f32) -> ()",
];

const TENSORS: [&str; 8] = [
    "tensor<4xf32>",
    "tensor<4x?xf32>",
    "tensor<f32>",
    "tensor<4xi1>",
    "tensor<*xf32>",
    "tensor<4xf32, 1>",
    "tensor<1000000x2000000x3000000x4000000xf32>",
    "!t",
];

fn program(random: &mut fastrand::Rng) -> Vec<String> {
    let (mut statements, mut fresh) = (Vec::new(), 0);
    let kinds: Vec<_> = (0..3).map(|_| STATEMENTS[random.usize(..STATEMENTS.len())]).collect();
    for _ in 0..12 {
        let [one, other] = [(); 2].map(|()| random.usize(..TENSORS.len()));
        let statement = kinds[random.usize(..kinds.len())].replace('@', &format!("%of{one}"));
        let statement = statement.replace('~', TENSORS[one]).replace('&', TENSORS[other]);
        let mut number = || ["1.0", "-2.5e+3", "0x7E00", "- 0.125", "1.0 "][random.usize(..5)];
        let statement = statement.replacen('|', number(), 1).replace('|', number());
        let parts: Vec<_> = statement.split('$').collect();
        let mut text = parts[0].to_owned();
        for part in &parts[1..] {
            fresh += 1;
            let is_new = part.starts_with(" =") || part.starts_with(':') || random.bool();
            let number = if is_new && random.u8(..40) > 0 { fresh } else { random.usize(..fresh) };
            text += &format!("%{}{number}{part}", ["v", "", "a_rather_long_name"][number / 3 % 3]);
        }
        statements.push(text + "\n");
    }
    statements
}

/// Reads `text` with blanks of one width that spell a number, after each line and before each location.
/// Most lines then have a comment.
fn read(text: &str, number: impl Fn(usize) -> usize) -> Result<Parsed, SyntaxError> {
    let text = text.replace(" loc(", "\nloc(");
    let lines = text.lines().enumerate().map(|(n, line)| {
        let blanks = format!("{:08b}", number(n)).replace('0', " ").replace('1', "\t");
        let has_comment = !line.len().is_multiple_of(3) && !line.starts_with(['^', 'l']);
        let comment = if has_comment { format!("// {}", n / 16) } else { String::new() };
        format!("{line}{blanks}{comment}\n")
    });
    parse_ops(&String::from_iter(lines).into(), &parse_aliases(&"!t = tensor<4xf32>".into())?)
}

#[test]
fn repeated_text_reads_as_distinct_text_does() {
    let (mut random, mut valid) = (fastrand::Rng::with_seed(9), 0);
    for _ in 0..1500 {
        let text = program(&mut random).concat();
        // Inside an op no region is shared, so even the ids are the same.
        let nested = format!("\"my.scope\"() ({{\n{text}}}) : () -> ()");
        assert_eq!(read(&nested, |_| 0), read(&nested, |line| line), "{text}");
        let [repeated, distinct] = [0, 1].map(|step| {
            let (body, mut printed) = (read(&text, |line| step * line)?.body, String::new());
            print_ops(&mut printed, &body, 0, &options(&Aliases::default())).unwrap();
            Ok::<_, SyntaxError>(printed)
        });
        assert_eq!(repeated, distinct, "{text}");
        valid += usize::from(repeated.is_ok());
    }
    assert!((300..1400).contains(&valid), "{valid} programs are valid");
}

#[test]
fn a_statement_may_go_on_after_a_comment() {
    let text = "%a = arith.negf %x // a\n: f32 // b\n%b = arith.negf %x // c\n: f32 // d\n\
                scf.yield %a : f32 // e\n%c = arith.negf %x : f32\nscf.yield %b : f32 // f\n, f32";
    let error = parse_ops(&text.into(), &Aliases::default()).unwrap_err();
    assert_eq!(error.message, "the op gives 2 types for 1 operand");
    let text = "scf.if %c {\nscf.yield // a\n}\nscf.if %c {\nscf.yield // a\n%x : f32\n}";
    assert!(parse_ops(&text.into(), &Aliases::default()).is_ok());
}

#[test]
fn a_known_element_type_must_match_in_full() {
    let text = "%a = tensor.empty() : tensor<2xf32>\n%b = tensor.empty() : tensor<3xf32\0>";
    assert!(parse_ops(&text.into(), &Aliases::default()).is_err());
}

#[test]
fn ops_print_together_as_they_do_apart() {
    let (mut random, aliases) = (fastrand::Rng::with_seed(5), Aliases::default());
    let print = |text: &str, generic| {
        let (body, mut printed) = (parse_ops(&text.into(), &aliases).ok()?.body, String::new());
        print_ops(&mut printed, &body, 0, &PrintOptions { generic, ..options(&aliases) }).unwrap();
        Some(printed)
    };
    for round in 0..600 {
        let (statements, generic) = (program(&mut random), round % 4 == 0);
        let statements = statements.iter().map(|text| text.replace("!t", "tensor<5xf32>"));
        let Some(together) = print(&String::from_iter(statements.clone()), generic) else {
            continue;
        };
        assert_eq!(Some(together), statements.map(|text| print(&text, generic)).collect());
    }
}

#[test]
fn a_twin_keeps_its_own_indentation_and_nameless_values() {
    let generic = |inner: &str| {
        format!("linalg.generic {{indexing_maps = [], iterator_types = []}} {{\n{inner}\n}}\n")
    };
    let (plain, nameless) = (generic("linalg.yield"), generic("arith.constant true"));
    let text = format!("{plain}scf.if %c {{\n{plain}}}\n{nameless}{nameless}");
    let (aliases, mut printed) = (Aliases::default(), String::new());
    let body = parse_ops(&text.into(), &aliases).unwrap().body;
    print_ops(&mut printed, &body, 0, &options(&aliases)).unwrap();
    let inner = printed.lines().filter(|line| !line.ends_with(['{', '}']));
    let constants = ["  %.n1 = arith.constant true", "  %.n2 = arith.constant true"];
    assert_eq!(Vec::from_iter(inner), [["  linalg.yield", "    linalg.yield"], constants].concat());
}

#[test]
fn a_twin_has_the_same_types_attributes_and_region() {
    let generic = |name: &str, size: u8, yielded: &str| {
        format!(
            "%{name} = linalg.generic {{indexing_maps = [], iterator_types = []}} \
             outs(%t{size} : tensor<{size}xf32>) {{\n^bb0(%o: f32):\n\
             linalg.yield {yielded} : f32\n}} -> tensor<{size}xf32>\n"
        )
    };
    let text = [
        "%x = arith.constant 1.0 : f32\n%y = arith.constant 2.0 : f32\n",
        "%t2 = tensor.empty() : tensor<2xf32>\n%t3 = tensor.empty() : tensor<3xf32>\n",
        "%u = tensor.empty() : tensor<3xf32>\n",
        &generic("a", 2, "%x"),
        &generic("b", 3, "%x"),
        &generic("c", 3, "%y"),
        &generic("d", 3, "%x"),
        "%z = arith.constant   2.0 : f32",
    ];
    let body = parse_ops(&text.concat().into(), &Aliases::default()).unwrap().body;
    let ops = body.ops(body.entry());
    let twins = ops.iter().map(|&op| ops.iter().position(|&it| it == body.twin(op)).unwrap());
    assert_eq!(Vec::from_iter(twins), [0, 1, 2, 3, 3, 5, 6, 7, 6, 1]);
}

#[test]
fn only_ops_at_the_top_share_a_region_and_only_one_of_scalars() {
    let generic = |size: u8, inner: &str| {
        format!(
            "linalg.generic {{indexing_maps = [], iterator_types = []}} \
             outs(%t{size} : tensor<{size}xf32>) {{\n^bb0(%o: f32):\n\
             %v = {inner}\nlinalg.yield %v : f32\n}} -> tensor<{size}xf32>\n"
        )
    };
    let regions =
        |text: String| parse_ops(&text.into(), &Aliases::default()).unwrap().body.region_count();
    let twice = |inner| generic(2, inner) + &generic(3, inner);
    let sum = twice("arith.addf %o, %o : f32");
    assert_eq!(regions(sum.clone()), 1);
    assert_eq!(regions(format!("\"my.scope\"() ({{\n{sum}}}) : () -> ()")), 3);
    assert_eq!(regions(twice("func.call @f(%o) : (f32) -> f32")), 2);
    assert_eq!(regions(twice("tensor.extract %table[] : tensor<f32>")), 2);
}

#[test]
fn a_short_reduce_is_a_twin_only_of_one_that_applies_the_same_op() {
    let reduce = |op| {
        format!(
            "stablehlo.reduce(%x init: %zero) applies stablehlo.{op} across dimensions = [0] \
             : (tensor<4xf32>, tensor<f32>) -> tensor<f32>\n"
        )
    };
    let text = ["add", "maximum", "add", "maximum"].map(reduce).concat();
    let body = parse_ops(&text.into(), &Aliases::default()).unwrap().body;
    let ops = body.ops(body.entry());
    assert_eq!(
        Vec::from_iter(ops.iter().map(|&op| body.twin(op))),
        [&ops[..2], &ops[..2]].concat()
    );
}

#[test]
fn ops_of_one_signature_keep_their_own_operands() {
    let text = "\
%0 = arith.subf %a, %a : f32
%1 = arith.subf %a, %b : f32
%2 = arith.subf %long_name, %0 : f32
%3 = arith.subf %1, %1 : f32
%4 = arith.subf %3, %2 fastmath<nnan> : f32
";
    let (aliases, mut printed) = (Aliases::default(), String::new());
    let body = parse_ops(&text.into(), &aliases).unwrap().body;
    print_ops(&mut printed, &body, 0, &options(&aliases)).unwrap();
    assert_eq!(printed, text);
}
