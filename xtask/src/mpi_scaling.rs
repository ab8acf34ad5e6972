//! `cargo xtask mpi-scaling`.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

const LEAST_SPEEDUP: f64 = 1.6;
const MOST_MEMORY_SHARE: f64 = 0.6;
/// Of the largest result. The two runs add in different orders.
const TOLERANCE: f32 = 1e-4;

const LAYERS: usize = 4;
const WIDTH: usize = 1024;
const HIDDEN: usize = 8192;
const INPUTS: &str = "in.safetensors";

/// Compare the time and the memory of a tensor-parallel model on two MPI ranks and on one.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The rows of the model's input.
    #[arg(long, default_value_t = 1024)]
    tokens: usize,
    /// How often each program runs. Its fastest run counts.
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u32).range(1..))]
    runs: u32,
    /// The C compiler of the MPI to use.
    #[arg(long, default_value = "mpicc")]
    mpicc: PathBuf,
    /// Its launcher.
    #[arg(long, default_value = "mpirun")]
    mpirun: PathBuf,
}

/// One run.
#[derive(Clone, Copy)]
struct Measure {
    /// From the start of the launcher to its end.
    seconds: f64,
    /// Of the rank that needs the most.
    peak_mib: f64,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let directory = scratch.path();
    write_inputs(&directory.join(INPUTS), arguments.tokens)?;
    let programs = [build(arguments, directory, 1)?, build(arguments, directory, 2)?];

    // The runs alternate, so that a slow spell of the machine meets both programs.
    let mut best = [Measure { seconds: f64::INFINITY, peak_mib: 0.0 }; 2];
    for _ in 0..arguments.runs {
        for ((ranks, program), best) in (1..).zip(&programs).zip(&mut best) {
            let measure = launch(arguments, program, ranks)?;
            best.seconds = best.seconds.min(measure.seconds);
            best.peak_mib = best.peak_mib.max(measure.peak_mib);
        }
    }
    ensure_same(&result(&programs[0])?, &result(&programs[1])?)?;

    println!("ranks  seconds  peak MiB per rank");
    for (ranks, Measure { seconds, peak_mib }) in (1..).zip(best) {
        println!("{ranks:>5}  {seconds:>7.2}  {peak_mib:>17.0}");
    }
    let (speedup, share) = (best[0].seconds / best[1].seconds, best[1].peak_mib / best[0].peak_mib);
    println!(
        "two ranks: {speedup:.2} times as fast, with {:.0}% of the memory each",
        share * 100.0
    );
    ensure!(speedup >= LEAST_SPEEDUP, "the speed-up is below {LEAST_SPEEDUP}");
    ensure!(share <= MOST_MEMORY_SHARE, "the share of memory is above {MOST_MEMORY_SHARE}");
    Ok(())
}

/// Feed-forward layers with residuals. The first matrix of each is split by columns and the second by
/// rows, and the rest is left to propagation.
fn model(tokens: usize, ranks: usize) -> String {
    let matrix = |rows, columns| format!("tensor<{rows}x{columns}xf32>");
    let (narrow, wide) = (matrix(tokens, WIDTH), matrix(tokens, HIDDEN));
    let (up, down) = (matrix(WIDTH, HIDDEN), matrix(HIDDEN, WIDTH));
    let (mut weights, mut layers) = (String::new(), String::new());
    for n in 0..LAYERS {
        let _ = write!(weights, ", %up{n}: {up}, %down{n}: {down}");
        let _ = write!(
            layers,
            "%u{n} = shard.shard %up{n} to %columns : {up}
             %d{n} = shard.shard %down{n} to %rows : {down}
             %h{n} = linalg.matmul ins(%x{n}, %u{n} : {narrow}, {up}) outs(%wide : {wide}) -> {wide}
             %a{n} = arith.maximumf %h{n}, %wide : {wide}
             %y{n} = linalg.matmul ins(%a{n}, %d{n} : {wide}, {down}) outs(%narrow : {narrow}) -> {narrow}
             %x{next} = arith.addf %x{n}, %y{n} : {narrow}\n",
            next = n + 1
        );
    }
    format!(
        "shard.grid @grid(shape = {ranks})
         func.func @main(%x: {narrow}{weights}) -> {narrow} {{
           %whole = shard.sharding @grid split_axes = [[]] : !shard.sharding
           %rows = shard.sharding @grid split_axes = [[0], []] : !shard.sharding
           %columns = shard.sharding @grid split_axes = [[], [0]] : !shard.sharding
           %zero = arith.constant 0.0 : f32
           %wide_room = tensor.empty() : {wide}
           %wide = linalg.fill ins(%zero : f32) outs(%wide_room : {wide}) -> {wide}
           %narrow_room = tensor.empty() : {narrow}
           %narrow = linalg.fill ins(%zero : f32) outs(%narrow_room : {narrow}) -> {narrow}
           %x0 = shard.shard %x to %whole : {narrow}
           {layers}
           return %x{LAYERS} : {narrow}
         }}"
    )
}

fn write_inputs(path: &Path, tokens: usize) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let layer = |n| [(format!("up{n}"), [WIDTH, HIDDEN]), (format!("down{n}"), [HIDDEN, WIDTH])];
    let shapes = (0..LAYERS).flat_map(layer).chain([("x".to_owned(), [tokens, WIDTH])]);
    let with_data = |(name, [rows, columns]): (String, [usize; 2])| {
        let scale = (rows as f32).sqrt().recip();
        let values = (0..rows * columns).map(|_| (random.f32() * 2.0 - 1.0) * scale);
        (name, vec![rows, columns], values.flat_map(f32::to_le_bytes).collect::<Vec<u8>>())
    };
    let tensors: Vec<_> = shapes.map(with_data).collect();
    let mut views = Vec::new();
    for (name, shape, bytes) in &tensors {
        views.push((name, TensorView::new(Dtype::F32, shape.clone(), bytes)?));
    }
    Ok(safetensors::serialize_to_file(views, None, path)?)
}

fn build(arguments: &Arguments, directory: &Path, ranks: usize) -> Result<PathBuf> {
    let program = directory.join(format!("on-{ranks}"));
    let source = program.with_extension("mlir");
    fs::write(&source, model(arguments.tokens, ranks))?;
    let mut words = Vec::from(["shardwright", "build"].map(OsString::from));
    words.extend([source.into(), "-o".into(), program.clone().into()]);
    words.extend(["--mpicc".into(), arguments.mpicc.clone().into()]);
    ensure!(shardwright::run(words) == 0, "the build failed");
    Ok(program)
}

fn result_file(program: &Path) -> PathBuf {
    program.with_extension("safetensors")
}

fn launch(arguments: &Arguments, program: &Path, ranks: usize) -> Result<Measure> {
    let mut command = Command::new(&arguments.mpirun);
    command.envs(shardwright::LOCAL_MPI_ENVIRONMENT.iter().copied()).stdin(Stdio::null());
    command.args(["-n", &ranks.to_string()]).arg(program).arg("--stats");
    command.arg("--inputs").arg(program.with_file_name(INPUTS)).arg("-o").arg(result_file(program));
    let start = Instant::now();
    let output = command.output().context("cannot start the launcher")?;
    let seconds = start.elapsed().as_secs_f64();

    let printed = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "the job failed:\n{printed}");
    let peak = |line: &str| line.split_once("peak memory ")?.1.strip_suffix(" KiB")?.parse().ok();
    let peaks: Vec<f64> = printed.lines().filter_map(peak).collect();
    ensure!(peaks.len() == ranks, "not every rank gave its peak memory:\n{printed}");
    Ok(Measure { seconds, peak_mib: peaks.into_iter().fold(0.0, f64::max) / 1024.0 })
}

fn result(program: &Path) -> Result<Vec<f32>> {
    let bytes = fs::read(result_file(program))?;
    let tensor = SafeTensors::deserialize(&bytes)?.tensor("result0")?;
    Ok(tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
}

fn ensure_same(single: &[f32], split: &[f32]) -> Result<()> {
    let bound = TOLERANCE * single.iter().fold(0.0, |most: f32, value| most.max(value.abs()));
    let agree = single.iter().zip(split).all(|(a, b)| (a - b).abs() <= bound);
    ensure!(single.len() == split.len() && bound > 0.0 && agree, "the two results differ");
    Ok(())
}
