//! The open files, and edits to them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use rayon::ThreadPool;
use rustc_hash::FxHashMap;
use shardwright_dialects::{CustomRules, Einsum};
use shardwright_ir::SharedText;
use shardwright_queries::{File, Policy};

use crate::{Error, Form, Llvm, Machine, Plan, Snapshot};

/// Propagation nests once for each level of calls. Only the pages that are touched take memory.
const STACK_BYTES: usize = 512 << 20;

const SMALLEST_PLAN: &str = "version = 1\ngrid = { axes = [\"x\"], shape = [1] }\n";

/// A file that is open in an [`Engine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FileId(u64);

/// How an [`Engine`] works. No option changes an answer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The number of threads; 0 for one per core.
    pub threads: usize,
    /// About how many statements of a large function are parsed, partitioned and printed together,
    /// if edits are expected.
    pub segment_size: usize,
    /// Whether files will be edited and asked about again. If not, less is kept, which saves time and memory.
    pub expects_edits: bool,
}

impl Default for Options {
    fn default() -> Options {
        Options { threads: 0, segment_size: 256, expects_edits: true }
    }
}

/// Holds open files, and remembers all that it has worked out about them.
pub struct Engine {
    pool: Arc<ThreadPool>,
    segment_size: usize,
    policy: Policy,
    rules: Arc<CustomRules>,
    files: FxHashMap<FileId, File>,
    opened: u64,
}

impl Default for Engine {
    fn default() -> Engine {
        Engine::new()
    }
}

impl Engine {
    /// An engine with the default options.
    pub fn new() -> Engine {
        Engine::with_options(Options::default())
    }

    /// An engine with these options.
    ///
    /// # Panics
    ///
    /// If the system cannot start a thread.
    pub fn with_options(options: Options) -> Engine {
        let start = |threads, stack_bytes| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(stack_bytes).build()
        };
        // Under a limit on address space or on processes, one thread is better than none.
        let pool = start(options.threads, STACK_BYTES)
            .or_else(|_| start(1, STACK_BYTES))
            .or_else(|_| start(1, STACK_BYTES / 8));
        Engine {
            pool: Arc::new(pool.expect("the system can start threads")),
            segment_size: options.segment_size.clamp(1, 1 << 30),
            policy: if options.expects_edits { Policy::Daemon } else { Policy::OneRun },
            rules: Arc::default(),
            files: FxHashMap::default(),
            opened: 0,
        }
    }

    /// Opens a module. Diagnostics call it `name`. Nothing is parsed until something is asked.
    pub fn open(&mut self, name: &str, text: impl Into<String>) -> FileId {
        self.open_text(name, text.into().into())
    }

    /// The same as [`Engine::open`], without a copy of a text that lives for good.
    pub fn open_static(&mut self, name: &str, text: &'static str) -> FileId {
        self.open_text(name, Cow::Borrowed(text).into())
    }

    fn open_text(&mut self, name: &str, text: SharedText) -> FileId {
        let (rules, pool) = (self.rules.clone(), self.pool.clone());
        self.opened += 1;
        self.files.insert(
            FileId(self.opened),
            File::open(
                name,
                text,
                self.segment_size,
                rules,
                self.policy,
                (pool, shardwright_measure::peak),
            ),
        );
        FileId(self.opened)
    }

    /// Gives a file a new text. Only what differs from the old one counts as changed.
    pub fn replace(&mut self, file: FileId, text: impl Into<String>) -> Result<(), Error> {
        self.file(file).map(|file| file.replace(text.into()))
    }

    /// Replaces the bytes at `range` of a file with `text`.
    pub fn edit(&mut self, file: FileId, range: Range<usize>, text: &str) -> Result<(), Error> {
        self.file(file)?.edit(range, text)
    }

    /// Cancels the snapshots of a file, as a change would. What they have finished is kept.
    pub fn cancel(&mut self, file: FileId) -> Result<(), Error> {
        self.file(file).map(File::cancel)
    }

    /// Closes a file, and frees all that is known about it.
    pub fn close(&mut self, file: FileId) -> Result<(), Error> {
        self.files.remove(&file).map(drop).ok_or(Error::Closed)
    }

    /// Makes the output of a file use this release's spelling, or that of its input.
    pub fn set_llvm(&mut self, file: FileId, llvm: Option<Llvm>) -> Result<(), Error> {
        self.file(file).map(|file| file.set_llvm(llvm))
    }

    /// Makes the output of a file have this form, which must suit its input. By default StableHLO becomes
    /// [`Form::Manual`], and all else [`Form::Shard`].
    pub fn set_form(&mut self, file: FileId, form: Option<Form>) -> Result<(), Error> {
        self.file(file).map(|file| file.set_form(form))
    }

    /// Shards a file as `plan` says, or only by its annotations. Nothing is parsed again.
    ///
    /// ```
    /// use shardwright_engine::{Engine, Plan};
    ///
    /// let mut engine = Engine::new();
    /// let file = engine.open("model.mlir", "
    ///     func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
    ///       %y = math.exp %x : tensor<8xf32>
    ///       return %y : tensor<8xf32>
    ///     }");
    /// let plan = Plan::parse("plan.toml", r#"
    ///     version = 1
    ///     grid = { axes = ["data"], shape = [2] }
    ///     shard = [{ arguments = "x", split = [["data"]] }]
    /// "#)?;
    /// engine.set_plan(file, Some(plan.with_shape(&[4])?))?;
    /// assert_eq!(engine.snapshot(file)?.shard_type("main", "y")?, "tensor<2xf32>");
    /// # Ok::<(), shardwright_engine::Error>(())
    /// ```
    pub fn set_plan(&mut self, file: FileId, plan: Option<Plan>) -> Result<(), Error> {
        let unread = plan.as_ref().filter(|plan| plan.machine().is_none());
        if let Some(path) = unread.and_then(Plan::machine_file) {
            let help = "read it, and pass it to `Plan::with_machine`";
            return Err(Error::Request(format!("the plan's machine is the file {path}: {help}")));
        }
        self.file(file).map(|file| file.set_plan(plan))
    }

    /// Partitions a file for the least time on `machine`, which goes before that of its plan. With neither,
    /// choices follow bytes and work.
    ///
    /// ```
    /// let mut engine = shardwright_engine::Engine::new();
    /// let file = engine.open("model.mlir", "");
    /// engine.set_machine(file, Some(shardwright_engine::machine_named("h100")?))?;
    /// # Ok::<(), shardwright_engine::Error>(())
    /// ```
    pub fn set_machine(&mut self, file: FileId, machine: Option<Machine>) -> Result<(), Error> {
        if let Some(machine) = &machine {
            // Its fields are public, so it passes the checks of a file.
            Plan::parse(&machine.name, format!("{SMALLEST_PLAN}machine = {}", machine.to_toml()))?;
        }
        self.file(file).map(|file| file.set_machine(machine))
    }

    /// Caps the bytes that a device holds at once, as `explain` counts them. The cap goes before that of the
    /// file's plan, and that before the memory of its machine.
    ///
    /// The partition gives up time until it fits. If none does, [`Snapshot::output`] fails, and
    /// [`Snapshot::explain`] shows the leanest.
    pub fn set_memory(&mut self, file: FileId, bytes: Option<u64>) -> Result<(), Error> {
        self.file(file).map(|file| file.set_memory(bytes))
    }

    /// Says how ops called `op` are split, in every file. `rule` is an einsum such as `mk,kn->mn sum`.
    ///
    /// ```
    /// let mut engine = shardwright_engine::Engine::new();
    /// engine.register_rule("acme.row_norm", "b*->b*")?;
    /// assert!(engine.register_rule("acme.row_norm", "b->bd").is_err());
    /// # Ok::<(), shardwright_engine::Error>(())
    /// ```
    pub fn register_rule(&mut self, op: &str, rule: &str) -> Result<(), Error> {
        let rule = rule.parse::<Einsum>().map_err(|error| Error::Request(error.to_string()))?;
        Arc::make_mut(&mut self.rules).insert(op, rule);
        self.files.values_mut().for_each(|file| file.set_rules(self.rules.clone()));
        Ok(())
    }

    /// The file as it is now. The snapshot answers until the file changes, and never delays a change.
    pub fn snapshot(&self, file: FileId) -> Result<Snapshot, Error> {
        Ok(Snapshot(self.files.get(&file).ok_or(Error::Closed)?.reader()))
    }

    fn file(&mut self, file: FileId) -> Result<&mut File, Error> {
        self.files.get_mut(&file).ok_or(Error::Closed)
    }
}
