//! StableHLO, CHLO and sdy: their forms, and what their views say.

use shardwright_ir::sdy::{self, AxisRef, Mesh, SubAxis};
use shardwright_ir::stablehlo::{self, DotDimensions, GatherDimensions, ScatterDimensions, Window};
use shardwright_ir::verify::{self, Strictness};
use shardwright_ir::{Body, Builder, Elements, Key, OpId, OpKind};
use shardwright_syntax::scan::{Kind, State, pieces};
use shardwright_syntax::{SourceLine, parse_ops};

use crate::{HLO, read, reprint};

fn first(body: &Body, kind: OpKind) -> OpId {
    body.all_ops().find(|&op| body.kind(op) == kind).unwrap()
}

#[test]
fn custom_forms_are_valid_and_print_as_they_were_written() {
    assert_eq!(verify::module(&read(HLO).parsed.body, Strictness::Strict), []);
    assert_eq!(reprint(HLO, |_| {}), HLO.replace('\r', ""));
}

#[test]
fn the_generic_form_says_the_same() {
    let generic = reprint(HLO, |options| options.generic = true);
    assert!(
        generic.contains("#stablehlo.dot<lhs_batching_dimensions = [0], ")
            && !generic.contains(" = stablehlo.")
    );
    assert_eq!(reprint(&generic, |_| {}), reprint(HLO, |_| {}));
}

#[test]
fn no_cut_falls_inside_an_op() {
    let aliases = read(HLO).aliases;
    for text in [HLO.to_owned(), reprint(HLO, |options| options.generic = true)] {
        let segments = Vec::from_iter(
            pieces(&text, State::default(), shardwright_syntax::scan::Cuts::Steady(1))
                .filter(|it| it.kind == Kind::Segment),
        );
        assert!(segments.len() > 30);
        for segment in segments {
            assert!(!segment.needs_whole);
            parse_ops(&text[segment.range].into(), &aliases).unwrap();
        }
    }
}

#[test]
fn views_give_the_dimensions_of_each_side() {
    let body = &read(HLO).parsed.body;
    let dot = DotDimensions::of(body, first(body, OpKind::StablehloDotGeneral)).unwrap();
    assert_eq!((&dot.rhs_batching_dimensions[..], &dot.lhs_free(4)[..]), (&[1][..], &[2, 3][..]));
    let gather = GatherDimensions::of(body, first(body, OpKind::StablehloGather)).unwrap();
    assert_eq!(
        (&gather.sliced_dims(2)[..], Vec::from_iter(gather.batch_dims(2))),
        (&[1][..], vec![(0, 0)])
    );
    assert_eq!(
        ScatterDimensions::of(body, first(body, OpKind::StablehloScatter)).unwrap().as_gather(),
        *gather
    );
    let sum = stablehlo::reducer_op(body, first(body, OpKind::StablehloReduce), 0).unwrap();
    assert_eq!(body.kind(sum), OpKind::StablehloAdd);
    let stated = sdy::result_shardings(body, first(body, OpKind::SdyAllGather));
    assert!(stated[0].dimensions.iter().all(|dimension| dimension.axes.is_empty()));
}

#[test]
fn a_window_is_read_as_it_was_built() {
    let body = &read(HLO).parsed.body;
    let window = Window::all_of(body, first(body, OpKind::StablehloConvolution)).unwrap()[0];
    let expected = Window {
        size: 2,
        stride: 2,
        low: 1,
        high: 0,
        base_dilation: 1,
        dilation: 3,
        is_reversed: true,
    };
    assert_eq!((window, window.extent(), window.count(8)), (expected, 4, 3));

    let (mut out, window) =
        (Builder::default(), Window { is_reversed: false, base_dilation: 5, ..window });
    let ty = out.table_mut().tensor_type(&[8], shardwright_ir::TypeId::BOOL);
    let (input, entries) =
        (out.hlo_splat(1, ty), out.window_entries(OpKind::StablehloReduceWindow, &[window]));
    out.value_op(OpKind::StablehloReduceWindow, &[input], ty, &entries);
    assert_eq!(Window::all_of(&out, out.last_op().unwrap()).unwrap()[..], [window]);
}

#[test]
fn groups_follow_the_axes_and_the_order_of_devices() {
    let mesh =
        Mesh { axes: vec![("x".into(), 2), ("y".into(), 4)], device_ids: (0..8).rev().collect() };
    let major_half = AxisRef { name: "y".into(), part: Some(SubAxis { pre_size: 1, size: 2 }) };
    let groups = mesh.groups(&[major_half, AxisRef { name: "x".into(), part: None }]);
    assert_eq!(groups.unwrap(), [[7, 3, 5, 1], [6, 2, 4, 0]]);
}

#[test]
fn a_complex_constant_has_two_entries_for_each_element() {
    for literal in ["[(1.0, -2.0), (0.0, 0.5)]", "\"0x0000803F000000C0000000000000003F\""] {
        let body =
            &read(&format!("%c = stablehlo.constant dense<{literal}> : tensor<2xcomplex<f32>>"))
                .parsed
                .body;
        let value = body.attr_id(first(body, OpKind::StablehloConstant), Key::VALUE).unwrap();
        let parts = [1f32, -2.0, 0.0, 0.5].map(|part| u64::from(part.to_bits()));
        assert_eq!(Elements::of_complex(body.table(), value).unwrap().bits, parts);
    }
}

#[test]
fn a_location_leads_to_the_innermost_line_of_python() {
    let file = read(
        r#"#inner = loc("layer"("net.py":12:4 to :20))
        #stack = loc(callsite(#inner at "train.py":80:0))
        #self = loc("loop"(#self))
        %a = stablehlo.partition_id : tensor<ui32> loc("jit(f)/mul"(#stack))
        %b = stablehlo.replica_id : tensor<ui32> loc(#self)"#,
    );
    let body = &file.parsed.body;
    let line = |kind| file.line_in(&body.table()[body.location(first(body, kind)).unwrap()]);
    assert_eq!(
        line(OpKind::StablehloPartitionId),
        Some(SourceLine { file: "net.py".into(), line: 12 })
    );
    assert_eq!(line(OpKind::StablehloReplicaId), None);
}
