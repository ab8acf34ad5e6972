//! From a command line as LLVM's tools take it to one that clap does.

use std::ffi::OsString;

use clap::{Args, Command};

/// If `arguments` are an `opt` command, gives each long flag two dashes, and turns any flag that the
/// driver does not know into a pipeline of that one pass.
pub(in crate::commands) fn respell(mut arguments: Vec<OsString>) -> Vec<OsString> {
    if arguments.first().is_none_or(|command| command != "opt") {
        return arguments;
    }
    let mut driver = super::Arguments::augment_args(Command::new("opt"));
    driver.build();
    for argument in arguments.iter_mut().take_while(|argument| *argument != "--") {
        let Some(flag) = argument.to_str().and_then(|text| text.strip_prefix('-')) else {
            continue;
        };
        let flag = flag.strip_prefix('-').unwrap_or(flag);
        let (name, options) = flag.split_once('=').unwrap_or((flag, ""));
        *argument = match name.len() {
            0 | 1 => format!("-{flag}"),
            _ if driver.get_arguments().any(|known| known.get_long() == Some(name)) => {
                format!("--{flag}")
            }
            _ => format!("--pass-pipeline={name}{{{options}}}"),
        }
        .into();
    }
    arguments
}
