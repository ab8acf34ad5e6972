use shardwright_interpreter::{
    Contract, Expected, Hint, Input, Program, Settings, Spread, Tensor, Tolerance, draw_inputs,
};
use shardwright_ir::Scalar;

use crate::{parse, show};

const UNANNOTATED: &str =
    "func.func @main(%x: tensor<5xf32>) -> tensor<5xf32> { return %x : tensor<5xf32> }";

/// The identity on five floats, whose argument is split over two devices.
const WHOLE: &str = "shard.grid @grid(shape = 2)
    func.func @main(%x: tensor<5xf32>) -> tensor<5xf32> {
      %s = shard.sharding @grid split_axes = [[0]] : !shard.sharding
      %y = shard.shard %x to %s : tensor<5xf32>
      %z = tensor.cast %y : tensor<5xf32> to tensor<5xf32>
      return %z : tensor<5xf32>
    }";

fn floats(values: &[f32]) -> Tensor {
    Tensor::from_bits(
        Scalar::F32,
        &[values.len()],
        values.iter().map(|value| value.to_bits().into()),
    )
    .unwrap()
}

/// Calls `test` with the contract of a function whose argument and result have `layout`.
fn with_contract(layout: &str, test: impl FnOnce(&Contract<'_>)) {
    let attrs = if layout.is_empty() {
        String::new()
    } else {
        format!("{{shardwright.layout = {{grid = @grid, {layout}}}}}")
    };
    let partitioned = parse(&format!(
        "shard.grid @grid(shape = 2)
         func.func @main(%x: tensor<?xf32> {attrs}) -> (tensor<?xf32> {attrs}) {{ return %x : tensor<?xf32> }}"
    ));
    let whole = parse(if layout.is_empty() { WHOLE } else { UNANNOTATED });
    let [whole, partitioned] =
        [&whole, &partitioned].map(|body| Program::new(body, Settings::default()).unwrap());
    test(&Contract::new(&whole, &partitioned).unwrap());
}

#[test]
fn shards_follow_their_layout_and_compare_equal() {
    for (layout, expected) in [
        ("", ["3: 1.0 2.0 3.0", "3: 4.0 5.0 ?"]),
        (
            "split_axes = [[0]], halo_sizes = array<i64: 1, 0>",
            ["4: ? 1.0 2.0 3.0", "4: 3.0 4.0 5.0 ?"],
        ),
        (
            "split_axes = [[0]], sharded_dims_offsets = array<i64: 0, 1, 5>",
            ["1: 1.0", "4: 2.0 3.0 4.0 5.0"],
        ),
        (
            "split_axes = [[]], partial = \"sum\", partial_axes = [0]",
            ["5: 1.0 -0.0 3.0 -0.0 5.0", "5: -0.0 2.0 -0.0 4.0 -0.0"],
        ),
    ] {
        with_contract(layout, |contract| {
            let whole = [floats(&[1.0, 2.0, 3.0, 4.0, 5.0])];
            let shards = contract.distribute(&whole).unwrap();
            assert_eq!([show(&shards[0][0]), show(&shards[1][0])], expected);
            assert_eq!(
                contract.compare(&whole.map(|it| Expected::new(it, Tolerance::default())), &shards),
                Ok(())
            );
        });
    }
}

#[test]
fn a_mismatch_names_the_device_the_index_and_both_numbers() {
    with_contract("", |contract| {
        let verdict = |second: &[f32], tolerance| {
            let found = [vec![floats(&[1.0, 2.0, 3.0])], vec![floats(second)]];
            let verdict = contract
                .compare(&[Expected::new(floats(&[1.0, 2.0, 3.0, 4.0, 5.0]), tolerance)], &found);
            verdict.map_or_else(|mismatch| mismatch.to_string(), |()| "equal".into())
        };
        let (usual, loose) =
            (Tolerance::default(), Tolerance { absolute: Some(0.5), relative: None });
        assert_eq!(verdict(&[4.0, 5.001, f32::NAN], usual), "equal");
        assert_eq!(
            verdict(&[4.0, 5.25, 0.0], usual),
            "result 0 differs on device 1: element [4] is 5.25, but 5.0 in the whole program"
        );
        assert_eq!(verdict(&[4.0, 5.25, 0.0], loose), "equal");
        assert_eq!(
            verdict(&[f32::NAN, 5.0, 0.0], loose),
            "result 0 differs on device 1: element [3] is NaN, but 4.0 in the whole program"
        );
        assert_eq!(
            verdict(&[4.0, 5.0], usual),
            "result 0 differs on device 1: its shard has shape 2, not 3"
        );
    });
}

#[test]
fn inputs_follow_the_seed_and_the_hints() {
    let body = parse("func.func @only(%a: tensor<?x2xi8>, %b: tensor<?xf16>) { return }");
    let program = Program::new(&body, Settings::default()).unwrap();
    let parameters = program.parameters().unwrap();
    let mut wanted: Vec<Input> = parameters.iter().map(|it| Input::random(it, 8)).collect();
    for (number, text) in [(0, "int 3 5"), (0, "shape 50x2"), (1, "positive")] {
        wanted[number].follow(text.parse().unwrap());
    }
    let inputs = |seed| draw_inputs(&program, &wanted, seed, Spread::Uniform).unwrap();
    let numbers = |tensor: &Tensor| {
        tensor.elements().filter_map(|element| element.number()).collect::<Vec<_>>()
    };
    let [a, b] = &inputs(1)[..] else { panic!() };
    assert_eq!((a.shape(), b.shape()), (&[50, 2][..], &[8][..]));
    assert!(numbers(a).contains(&3.0) && numbers(a).contains(&4.0) && !numbers(a).contains(&5.0));
    assert!(numbers(b).iter().all(|number| (0.5..=1.5).contains(number)));
    assert!(inputs(1) == inputs(1) && inputs(1) != inputs(2));
    assert!("int 5 5".parse::<Hint>().is_err());
}

#[test]
fn special_values_differ_and_huge_ones_excuse_nothing() {
    let body = parse(UNANNOTATED);
    let program = Program::new(&body, Settings::default()).unwrap();
    let agree = |expected: &[f32], found: &[f32]| {
        let expected = [Expected::new(floats(expected), Tolerance::default())];
        Contract::undivided(&program).compare(&expected, &[vec![floats(found)]]).is_ok()
    };
    let specials = [0.0, -0.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX];
    for (row, expected) in specials.into_iter().enumerate() {
        for (column, found) in specials.into_iter().enumerate() {
            assert_eq!(agree(&[expected, 1.0], &[found, 1.0]), row == column, "{expected} {found}");
        }
    }
    let masked = |last| [[-1e9; 30].as_slice(), &[last]].concat();
    assert!(agree(&masked(0.5), &masked(0.50001)));
    assert!(!agree(&masked(0.5), &masked(0.6)));
}
