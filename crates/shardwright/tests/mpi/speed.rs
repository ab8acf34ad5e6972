//! What is written in another way for the sake of speed gives the interpreter's values.

use std::fs;

use crate::support::Sandbox;

#[test]
fn products_of_every_form_go_to_the_kernels() {
    let sandbox = Sandbox::new(
        r#"// input 3: shape 3x5x9
        func.func @main(%x: tensor<151x300xf32>, %w: tensor<37x300xf32>, %start: tensor<151x37xf32>,
                        %h: tensor<?x5x?xbf16>, %image: tensor<2x3x9x11xf32>, %filter: tensor<4x3x2x3xf32>)
            -> (tensor<151x37xf32>, tensor<?x5x5xf32>, tensor<2x4x4x7xf32>) {
          %room = tensor.empty() : tensor<300x37xf32>
          %t = linalg.transpose ins(%w : tensor<37x300xf32>) outs(%room : tensor<300x37xf32>) permutation = [1, 0]
          %y = linalg.matmul ins(%x, %t : tensor<151x300xf32>, tensor<300x37xf32>)
              outs(%start : tensor<151x37xf32>) -> tensor<151x37xf32>
          %c0 = arith.constant 0 : index
          %zero = arith.constant 0.0 : f32
          %n = tensor.dim %h, %c0 : tensor<?x5x?xbf16>
          %empty = tensor.empty(%n) : tensor<?x5x5xf32>
          %zeros = linalg.fill ins(%zero : f32) outs(%empty : tensor<?x5x5xf32>) -> tensor<?x5x5xf32>
          %z = linalg.generic {iterator_types = ["parallel", "reduction", "parallel", "parallel"], indexing_maps = [
                affine_map<(b, k, i, j) -> (b, i, k)>, affine_map<(b, k, i, j) -> (b, j, k)>, affine_map<(b, k, i, j) -> (b, j, i)>]}
              ins(%h, %h : tensor<?x5x?xbf16>, tensor<?x5x?xbf16>) outs(%zeros : tensor<?x5x5xf32>) {
          ^bb0(%a: bf16, %b: bf16, %sum: f32):
            %0 = arith.extf %a : bf16 to f32
            %1 = arith.extf %b : bf16 to f32
            %2 = arith.mulf %1, %0 : f32
            %3 = arith.addf %2, %sum : f32
            linalg.yield %3 : f32
          } -> tensor<?x5x5xf32>
          %ones = arith.constant dense<1.0> : tensor<2x4x4x7xf32>
          %c = linalg.conv_2d_nchw_fchw {strides = dense<[2, 1]> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}
              ins(%image, %filter : tensor<2x3x9x11xf32>, tensor<4x3x2x3xf32>) outs(%ones : tensor<2x4x4x7xf32>) -> tensor<2x4x4x7xf32>
          return %y, %z, %c : tensor<151x37xf32>, tensor<?x5x5xf32>, tensor<2x4x4x7xf32>
        }"#,
    );
    sandbox.succeed("check --backend mpi model.mlir --keep kept");
    let module = fs::read_to_string(sandbox.path("kept/model.mlir")).unwrap();
    assert_eq!(module.matches("call @shardwright_contract.").count(), 3);
}

/// `tanh` of `%x` as `%t`, with the shape `8x8` and this element type.
fn tanh_of(element: &str) -> String {
    format!(
        r#"%t = linalg.generic {{iterator_types = ["parallel", "parallel"],
                 indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>]}}
               ins(%x : tensor<8x8x{element}>) outs(%x : tensor<8x8x{element}>) {{
           ^bb0(%a: {element}, %b: {element}):
             %0 = math.tanh %a : {element}
             linalg.yield %0 : {element}
           }} -> tensor<8x8x{element}>"#
    )
}

#[test]
fn a_hyperbolic_tangent_is_close_everywhere() {
    let model = format!(
        "func.func @main(%x: tensor<8x8xf32>) -> tensor<8x8xf32> {{ {}\n return %t : tensor<8x8xf32> }}",
        tanh_of("f32")
    );
    let sandbox = Sandbox::new(&model);
    for values in ["float -1e-3 1e-3", "float -1 1", "float -60 60", "special"] {
        fs::write(sandbox.path("model.mlir"), format!("// input 0: {values}\n{model}")).unwrap();
        sandbox.succeed("check --backend mpi model.mlir --rtol 5e-7 --atol 0");
    }
}

#[test]
fn a_producer_is_not_fused_into_a_consumer_that_reads_it_many_times() {
    let sandbox = Sandbox::new(&format!(
        r#"func.func @main(%x: tensor<8x8xf64>, %y: tensor<9x8x8xf64>) -> tensor<9x8x8xf64> {{
          {}
          %r = linalg.generic {{iterator_types = ["parallel", "parallel", "parallel"],
                indexing_maps = [affine_map<(n, i, j) -> (i, j)>, affine_map<(n, i, j) -> (n, i, j)>]}}
              ins(%t : tensor<8x8xf64>) outs(%y : tensor<9x8x8xf64>) {{
          ^bb0(%a: f64, %b: f64):
            %0 = arith.mulf %a, %b : f64
            linalg.yield %0 : f64
          }} -> tensor<9x8x8xf64>
          return %r : tensor<9x8x8xf64>
        }}"#,
        tanh_of("f64")
    ));
    sandbox.succeed("check --backend mpi model.mlir --keep kept");
    let code = fs::read_to_string(sandbox.path("kept/model.ll")).unwrap();
    let block =
        code.split("\n\n").find(|block| block.contains("call double @") && block.contains("tanh"));
    assert!(!block.unwrap().contains("fmul"), "{code}");
}
