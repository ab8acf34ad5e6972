//! Every layout of a rank-3 tensor is resharded to every other, and executed.

use shardwright_engine::Engine;
use shardwright_engine::check::{Options, Values, Verdict};

/// The axes of each dimension.
type Layout = [Vec<usize>; 3];

fn layouts(axes: usize) -> Vec<Layout> {
    let mut layouts = vec![Layout::default()];
    for axis in 0..axes {
        for layout in layouts.clone() {
            for (dimension, own) in layout.iter().enumerate() {
                layouts.extend((0..=own.len()).map(|position| {
                    let mut layout = layout.clone();
                    layout[dimension].insert(position, axis);
                    layout
                }));
            }
        }
    }
    layouts
}

/// Each target has an argument of its own, so that no reshard starts from the result of another.
fn module(grid: &str, ty: &str, source: &Layout, targets: &[Layout]) -> String {
    let list =
        |item: &dyn Fn(usize) -> String| Vec::from_iter((0..targets.len()).map(item)).join(", ");
    let reshard = |(n, target): (usize, &Layout)| {
        format!(
            "%to{n} = shard.sharding @grid split_axes = {target:?} : !shard.sharding
             %a{n} = shard.shard %x{n} to %from : {ty}
             %b{n} = shard.shard %a{n} to %to{n} annotate_for_users : {ty}\n"
        )
    };
    let (arguments, results) = (list(&|n| format!("%x{n}: {ty}")), list(&|n| format!("%b{n}")));
    let (types, body) =
        (list(&|_| ty.into()), String::from_iter(targets.iter().enumerate().map(reshard)));
    format!(
        "shard.grid @grid(shape = {grid})
         func.func @main({arguments}) -> ({types}) {{
           %from = shard.sharding @grid split_axes = {source:?} : !shard.sharding
           {body}return {results} : {types}
         }}"
    )
}

fn check_all_pairs(grid: &str, layout_count: usize, shape: &str) {
    let (layouts, mut engine) = (layouts(grid.split('x').count()), Engine::new());
    assert_eq!(layouts.len(), layout_count);
    let mut options = Options::default();
    // The range is so wide that no two elements are likely to be equal.
    let wide = |number: usize| (number.to_string(), Values::Random("int 0 2000000000".into()));
    options.inputs = (0..layouts.len()).map(wide).collect();
    for source in &layouts {
        let file = engine
            .open("reshards.mlir", module(grid, &format!("tensor<{shape}xi32>"), source, &layouts));
        let verdict = engine.snapshot(file).unwrap().check(options.clone());
        assert!(matches!(verdict, Ok(Verdict::Right(_))), "from {source:?}: {verdict:?}");
        engine.close(file).unwrap();
    }
}

#[test]
fn even_sizes_on_2x3() {
    check_all_pairs("2x3", 19, "6x6x6");
}

#[test]
fn uneven_sizes_on_2x3() {
    check_all_pairs("2x3", 19, "7x4x3");
}

#[test]
fn even_sizes_on_2x2x2() {
    check_all_pairs("2x2x2", 106, "8x8x8");
}

#[test]
fn uneven_sizes_on_2x2x2() {
    check_all_pairs("2x2x2", 106, "9x6x3");
}
