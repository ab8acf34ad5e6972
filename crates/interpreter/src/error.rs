//! Why a program stops.

use shardwright_ir::{ElementsError, OpId, Problem};

/// What a running program did wrong.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// An index lies outside its dimension.
    #[error("index {index} is out of bounds for dimension {dimension} of size {size}")]
    OutOfBounds {
        /// The dimension.
        dimension: usize,
        /// The index.
        index: i128,
        /// The dimension's size.
        size: usize,
    },
    /// Poison reached a place where it changes what the program does.
    #[error("{0} is undefined: it comes from padding, `tensor.empty` or an undefined result")]
    Undefined(&'static str),
    /// An integer division by zero.
    #[error("integer division by zero")]
    DivisionByZero,
    /// A `cf.assert` failed with this message.
    #[error("assertion failed: {0}")]
    Assertion(String),
    /// Sizes that are known only at run time do not fit together.
    #[error("{0}")]
    Shape(String),
    /// Devices disagree about a collective, or a message is never received.
    #[error("{0}")]
    Communication(String),
    /// Every device that is still running waits.
    #[error("deadlock: it waits for device {0}, which sends nothing more")]
    Deadlock(usize),
    /// The inputs do not suit the function, or their layouts are not known.
    #[error("{0}")]
    Interface(String),
    /// Something whose meaning the interpreter cannot know.
    #[error("cannot run {0}")]
    Unsupported(String),
    /// The op breaks its definition, in the named part.
    #[error("the op has no valid {0}")]
    Malformed(&'static str),
    /// A constant cannot be decoded.
    #[error(transparent)]
    Constant(#[from] ElementsError),
    /// Calls and regions are nested past the limit.
    #[error("calls and regions are nested more than {0} deep")]
    TooDeep(usize),
    /// A tensor does not fit in memory.
    #[error("a tensor of shape {0} does not fit in memory")]
    TooLarge(String),
    /// Another thread has asked for the run to end.
    #[error("the run was cancelled")]
    Cancelled,
}

impl Fault {
    /// Whether other values of the inputs might avoid it.
    pub fn may_depend_on_inputs(&self) -> bool {
        matches!(self, Fault::OutOfBounds { .. } | Fault::DivisionByZero | Fault::Assertion(_))
    }
}

/// A [`Fault`] and where it happened.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{fault}", device.map_or(String::new(), |rank| format!("on device {rank}: ")))]
pub struct RunError {
    /// The innermost op that was running.
    pub op: OpId,
    /// The device's linear index; none for the whole program.
    pub device: Option<usize>,
    /// What went wrong.
    pub fault: Fault,
}

impl From<RunError> for Problem {
    fn from(error: RunError) -> Problem {
        Problem::error(error.op, error.to_string())
    }
}

/// A fault on its way up to the first caller that knows the op.
#[derive(Debug)]
pub(crate) struct Stop(Box<(Option<OpId>, Option<usize>, Fault)>);

pub(crate) type Result<T, E = Stop> = std::result::Result<T, E>;

impl Stop {
    /// Blames `op`, unless an op inside it is blamed already.
    pub(crate) fn at(mut self, op: OpId) -> Stop {
        self.0.0.get_or_insert(op);
        self
    }

    /// Blames a device.
    pub(crate) fn on(mut self, device: usize) -> Stop {
        self.0.1 = Some(device);
        self
    }

    pub(crate) fn is_deadlock(&self) -> bool {
        matches!(self.0.2, Fault::Deadlock(_))
    }

    pub(crate) fn located(self, function: OpId) -> RunError {
        let (op, device, fault) = *self.0;
        RunError { op: op.unwrap_or(function), device, fault }
    }
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Stop {
        Stop(Box::new((None, None, fault)))
    }
}

pub(crate) fn malformed(part: &'static str) -> Stop {
    Fault::Malformed(part).into()
}

pub(crate) fn bad_shape(message: impl Into<String>) -> Stop {
    Fault::Shape(message.into()).into()
}

pub(crate) fn unsupported(what: impl Into<String>) -> Stop {
    Fault::Unsupported(what.into()).into()
}
