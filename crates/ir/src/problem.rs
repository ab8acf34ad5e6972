//! What a pass has to say about an op.

use crate::{Body, OpId};

/// How serious a [`Problem`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    /// The result is right, but may not be what was meant.
    Warning,
    /// There is no result.
    Error,
}

/// A diagnostic that knows its op. The parser's source map turns that into a place.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Problem {
    /// How serious it is.
    pub severity: Severity,
    /// The op that it is about.
    pub op: OpId,
    /// The cause.
    pub message: String,
    /// The way out.
    pub help: Option<String>,
}

/// How to get rid of the op called `name`, if its dialect can be converted to one that we read.
pub fn conversion_help(name: &str) -> Option<&'static str> {
    match name.split_once('.')?.0 {
        "mhlo" => Some(
            "convert the module to StableHLO first, with `mlir-hlo-opt --hlo-legalize-to-stablehlo`",
        ),
        "vhlo" => Some(
            "convert the module to StableHLO first, with `stablehlo-opt --stablehlo-deserialize`",
        ),
        "torch" | "torch_c" => Some(
            "export the model as linalg, with torch-mlir's `output_type=\"linalg-on-tensors\"`",
        ),
        _ => None,
    }
}

impl Problem {
    /// An error at `op`.
    pub fn error(op: OpId, message: impl Into<String>) -> Problem {
        Problem { severity: Severity::Error, op, message: message.into(), help: None }
    }

    /// A warning at `op`.
    pub fn warning(op: OpId, message: impl Into<String>) -> Problem {
        Problem { severity: Severity::Warning, ..Problem::error(op, message) }
    }

    /// Adds the way out.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Problem {
        Problem { help: Some(help.into()), ..self }
    }

    /// Moves it from an op of `body` to the [origin](Body::origin) of that op.
    #[must_use]
    pub fn at_origin(self, body: &Body) -> Problem {
        Problem { op: body.origin(self.op), ..self }
    }
}
