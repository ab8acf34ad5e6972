//! A directory in which commands run, and files of tensors.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};
use std::sync::{Mutex, MutexGuard};

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

/// A tensor in a file.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stored {
    pub(crate) dtype: Dtype,
    pub(crate) shape: Vec<usize>,
    pub(crate) bytes: Vec<u8>,
}

impl Stored {
    pub(crate) fn i32(shape: &[usize], values: impl IntoIterator<Item = i32>) -> Stored {
        let bytes = values.into_iter().flat_map(i32::to_le_bytes).collect();
        Stored { dtype: Dtype::I32, shape: shape.into(), bytes }
    }

    /// 0, 1, 2 and so on.
    pub(crate) fn iota(shape: &[usize]) -> Stored {
        Stored::i32(shape, 0..shape.iter().product::<usize>() as i32)
    }
}

pub(crate) struct Sandbox {
    directory: tempfile::TempDir,
    /// Ranks spin while they wait, so two jobs at once are far slower than one after the other.
    _turn: MutexGuard<'static, ()>,
}

impl Sandbox {
    /// A directory with `model.mlir`.
    pub(crate) fn new(model: &str) -> Sandbox {
        static TURN: Mutex<()> = Mutex::new(());
        let turn = TURN.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let sandbox = Sandbox { directory: tempfile::tempdir().unwrap(), _turn: turn };
        fs::write(sandbox.path("model.mlir"), model).unwrap();
        sandbox
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    /// Writes `in.safetensors`.
    pub(crate) fn write_inputs(&self, arguments: &[Stored]) {
        let views = arguments.iter().enumerate().map(|(index, it)| {
            (format!("arg{index}"), TensorView::new(it.dtype, it.shape.clone(), &it.bytes).unwrap())
        });
        let metadata = [("note".into(), "a \"quoted\" {text}\n\u{1}".into())].into();
        fs::write(
            self.path("in.safetensors"),
            safetensors::serialize(views, Some(metadata)).unwrap(),
        )
        .unwrap();
    }

    /// Reads `out.safetensors`.
    pub(crate) fn results(&self) -> Vec<Stored> {
        let bytes = fs::read(self.path("out.safetensors")).unwrap();
        let file = SafeTensors::deserialize(&bytes).unwrap();
        let result = |index| {
            let view = file.tensor(&format!("result{index}")).unwrap();
            Stored { dtype: view.dtype(), shape: view.shape().into(), bytes: view.data().into() }
        };
        (0..file.len()).map(result).collect()
    }

    /// The name and the size of each file.
    pub(crate) fn listing(&self) -> BTreeMap<PathBuf, u64> {
        let entries = fs::read_dir(self.directory.path()).unwrap().map(Result::unwrap);
        entries.map(|entry| (entry.path(), entry.metadata().unwrap().len())).collect()
    }

    /// `shardwright` with these words.
    pub(crate) fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_shardwright"));
        command.args(words.split_whitespace()).current_dir(self.directory.path());
        command
    }

    /// Runs `shardwright`, which must succeed. Returns what it printed.
    #[track_caller]
    pub(crate) fn succeed(&self, words: &str) -> String {
        printed(self.command(words).output().unwrap(), true)
    }

    /// Starts the built program `model` from `in.safetensors` to `out.safetensors`.
    pub(crate) fn launch(&self, ranks: usize) -> Output {
        self.launch_on(ranks, "in.safetensors")
    }

    /// The same with these words after `--inputs`.
    pub(crate) fn launch_on(&self, ranks: usize, inputs: &str) -> Output {
        let mut command = Command::new("mpirun");
        command
            .envs(shardwright::LOCAL_MPI_ENVIRONMENT.iter().copied())
            .current_dir(self.directory.path());
        command.args(["-n", &ranks.to_string(), "./model", "--inputs"]).args(inputs.split(' '));
        command.args(["-o", "out.safetensors"]).output().unwrap()
    }

    /// The results of `run` with these further words.
    #[track_caller]
    pub(crate) fn run(&self, words: &str, arguments: &[Stored]) -> Vec<Stored> {
        self.write_inputs(arguments);
        self.succeed(&format!("run model.mlir --inputs in.safetensors -o out.safetensors {words}"));
        self.results()
    }
}

/// All that a process printed, whose success must be `success`.
#[track_caller]
pub(crate) fn printed(output: Output, success: bool) -> String {
    let text = String::from_utf8_lossy(&output.stdout) + String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.success(), success, "{text}");
    text.into_owned()
}

/// The attribute of a port on `@g`. `rest` holds further entries.
pub(crate) fn layout(global_shape: &str, split_axes: &str, rest: &str) -> String {
    format!(
        "{{shardwright.layout = {{grid = @g, global_shape = array<i64: {global_shape}>, \
         split_axes = {split_axes}{rest}}}}}"
    )
}
