//! Internal to Shardwright, with no stable interface: MLIR text to IR and back.

mod aliases;
mod chunk;
mod enumerations;
mod error;
mod file;
mod format;
mod lexical;
mod locations;
mod parse;
mod print;
mod references;
mod release;
pub mod scan;

pub use aliases::Aliases;
pub use error::SyntaxError;
pub use file::{File, Parsed, SourceMap};
pub use locations::SourceLine;
pub use parse::{parse_aliases, parse_file, parse_ops, parse_ops_in};
pub use print::{
    Names, PrintOptions, attr_text, name_text, print_file, print_frame, print_ops, print_parts,
    type_text,
};
pub use references::{may_refer_to_symbols, referenced_symbols};
pub use release::{Release, Releases};

/// A literal of this many bytes stays a part of the source's text, from the parser to the output.
const LEAST_SHARED: usize = 1024;
