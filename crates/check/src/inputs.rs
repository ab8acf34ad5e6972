//! Gathers what comments, options and files say about each argument.

use std::fmt::Display;
use std::ops::{Range, RangeInclusive};

use rustc_hash::FxHashSet;
use shardwright_diagnostics::{Diagnostic, Error};
use shardwright_interpreter::{
    Hint, HintError, Input, Parameter, Program, Tensor, ValueRange, shape_text,
};
use shardwright_ir::Severity;
use shardwright_runnable::Module;

use super::checkpoint::Checkpoint;
use super::{Options, TensorFile, Values};

/// The arguments of the entry function.
pub(super) struct Arguments<'a> {
    model: &'a Module,
    list: Vec<Argument>,
}

struct Argument {
    /// What files and options may call it, the preferred name first.
    names: Vec<String>,
    parameter: Parameter,
    input: Input,
}

impl<'a> Arguments<'a> {
    /// Random values for every argument, each of which has a list of `names`.
    pub(super) fn new(
        model: &'a Module,
        program: &Program<'_>,
        names: Vec<Vec<String>>,
        dynamic_size: usize,
    ) -> Result<Self, Error> {
        let parameters = program.parameters().map_err(|error| model.error(error))?;
        let argument = |(parameter, names)| Argument {
            names,
            input: Input::random(&parameter, dynamic_size),
            parameter,
        };
        Ok(Arguments { model, list: parameters.into_iter().zip(names).map(argument).collect() })
    }

    /// Follows the model's comments and then `options`, and returns the warnings.
    pub(super) fn follow(&mut self, options: &Options) -> Result<Vec<Diagnostic>, Error> {
        self.follow_comments()?;
        options.inputs.iter().try_for_each(|(argument, values)| self.set(argument, values))?;
        self.read_checkpoints(&options.files)
    }

    /// Follows each line `// input N: HINT` of the model, where N may be a list such as `0-3,7`.
    fn follow_comments(&mut self) -> Result<(), Error> {
        let model = self.model;
        for (span, comment) in comments(&model.text) {
            let Some((ranges, hint)) = input_comment(comment) else { continue };
            let follow = |number: usize| self.find(&number.to_string())?.follow(hint);
            let followed = ranges.into_iter().flatten().try_for_each(follow);
            followed.map_err(|message| model.error_at(Some(span), message, None))?;
        }
        Ok(())
    }

    /// Gives each argument that is an index, and has no range yet, that of the dimension that it
    /// selects in. Returns their numbers.
    pub(super) fn bound_indices(&mut self, program: &Program<'_>) -> Vec<usize> {
        let limits = program.index_limits(self.least_dynamic_size() as i64);
        let bound = |(number, (argument, limit)): (usize, (&mut Argument, Option<i64>))| {
            let Input::Random { range: range @ None, .. } = &mut argument.input else {
                return None;
            };
            let fitting = (argument.parameter.scalar.mask() / 2) as i64;
            *range = Some(ValueRange::Int(0, limit?.min(fitting.saturating_add(1))));
            Some(number)
        };
        self.list.iter_mut().zip(limits).enumerate().filter_map(bound).collect()
    }

    /// Gives `values` to the argument with this number or name.
    fn set(&mut self, name: &str, values: &Values) -> Result<(), Error> {
        let refusal = |message| Error::Request(format!("input {name}: {message}"));
        let argument = self.find(name).map_err(refusal)?;
        match values {
            Values::Random(hint) => argument.follow(hint).map_err(refusal),
            Values::Npy(file) => {
                argument.give(file.array(argument.parameter.scalar)?).map_err(refusal)
            }
        }
    }

    /// Gives each argument that is still random its tensor of `files`, and warns of what is left on either side.
    fn read_checkpoints(&mut self, files: &[TensorFile]) -> Result<Vec<Diagnostic>, Error> {
        let mut checkpoints = files.iter().map(Checkpoint::open).collect::<Result<Vec<_>, _>>()?;
        let names = FxHashSet::from_iter(self.list.iter().flat_map(|it| it.names.clone()));
        let (mut known, mut missing) = (names.clone(), Vec::new());
        for argument in self.list.iter_mut().filter(|it| !matches!(it.input, Input::Given(_))) {
            let mut all = checkpoints.iter().enumerate();
            let mut found = all.find_map(|(number, it)| Some((number, it.find(&argument.names)?)));
            for (number, checkpoint) in checkpoints.iter_mut().enumerate() {
                if found.is_none() {
                    found =
                        checkpoint.find_shifted(&argument.names, &names)?.map(|key| (number, key));
                }
            }
            match found {
                Some((number, key)) => {
                    checkpoints[number]
                        .read(&key, argument.parameter.scalar, |it| argument.give(it))?;
                    known.insert(key);
                }
                // Inputs are often meant to be random, but hardly some of the weights.
                None => missing
                    .extend(argument.names.first().filter(|name| name.contains('.')).cloned()),
            }
        }
        let mut warnings = Vec::new();
        for checkpoint in &checkpoints {
            let (used, unused): (Vec<_>, Vec<_>) =
                checkpoint.keys().partition(|&key| known.contains(key));
            let help = self
                .list
                .first()
                .map(|it| format!("the first argument is called `{}`", it.names[0]));
            let say =
                |severity, message| Diagnostic::new(severity, message, help, checkpoint.name, None);
            if used.is_empty() && !self.list.is_empty() {
                let message = "no tensor has the name of an argument".into();
                return Err(Error::Invalid(vec![say(Severity::Error, message)]));
            }
            warnings
                .extend(listed(&unused).map(|it| {
                    say(Severity::Warning, format!("no argument takes the tensor {it}"))
                }));
        }
        if let (Some(all), Some(first)) = (listed(&missing), checkpoints.first()) {
            let keys = checkpoints.iter().flat_map(Checkpoint::keys);
            let nearest = keys.min_by_key(|key| strsim::levenshtein(key, &missing[0]));
            let message = format!("the inputs have no tensor {all}, so random values are used");
            let help = nearest.map(|key| format!("the nearest key is `{key}`"));
            warnings.push(Diagnostic::new(Severity::Warning, message, help, first.name, None));
        }
        Ok(warnings)
    }

    /// The least size that an input gives a dynamic dimension.
    pub(super) fn least_dynamic_size(&self) -> u64 {
        let sizes = self.list.iter().flat_map(|it| it.parameter.shape.iter().zip(it.input.shape()));
        sizes
            .filter(|(declared, _)| **declared < 0)
            .map(|(_, &size)| size as u64)
            .min()
            .unwrap_or(1)
    }

    /// The memory that the inputs take in the interpreter.
    pub(super) fn bytes(&self) -> u64 {
        self.list.iter().map(|argument| argument.input.memory()).fold(0, u64::saturating_add)
    }

    pub(super) fn finish(self) -> Vec<Input> {
        self.list.into_iter().map(|argument| argument.input).collect()
    }

    fn find(&mut self, name: &str) -> Result<&mut Argument, String> {
        let count = self.list.len();
        if let Ok(number) = name.parse::<usize>() {
            let missing = || {
                format!("there is no argument {number}: the function has {count}, counted from 0")
            };
            return self.list.get_mut(number).ok_or_else(missing);
        }
        let name = name.strip_prefix('%').unwrap_or(name);
        let named =
            self.list.iter_mut().find(|argument| argument.names.iter().any(|own| own == name));
        named.ok_or_else(|| format!("no argument is called `{name}`"))
    }
}

impl Argument {
    fn follow(&mut self, hint: &str) -> Result<(), String> {
        let hint: Hint = hint.parse().map_err(|error: HintError| error.to_string())?;
        if let Hint::Shape(shape) = &hint {
            self.check_shape(shape)?;
        }
        self.input.follow(hint);
        Ok(())
    }

    fn give(&mut self, tensor: Tensor) -> Result<(), String> {
        self.check_shape(tensor.shape())?;
        self.input = Input::Given(tensor);
        Ok(())
    }

    fn check_shape(&self, shape: &[usize]) -> Result<(), String> {
        match self.parameter.admits(shape) {
            true => Ok(()),
            false => Err(format!(
                "the argument has shape {}, not {}",
                shape_text(&self.parameter.shape),
                shape_text(shape)
            )),
        }
    }
}

/// The first of `names`, and how many others there are.
fn listed(names: &[impl Display]) -> Option<String> {
    Some(match names.split_first()? {
        (name, []) => format!("`{name}`"),
        (name, others) => format!("`{name}`, or {} more", others.len()),
    })
}

/// The place and the words of each comment that has a line to itself.
pub(super) fn comments(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut end = 0;
    text.split_inclusive('\n').filter_map(move |line| {
        end += line.len();
        let comment = line.trim_start_matches('\u{feff}').trim_start();
        let start = end - comment.len();
        Some((start..start + comment.trim_end().len(), comment.strip_prefix("//")?.trim()))
    })
}

/// The numbers and the hint of `input 0-3,7: HINT`. Prose that starts like that is none.
fn input_comment(comment: &str) -> Option<(Vec<RangeInclusive<usize>>, &str)> {
    const KINDS: [&str; 8] =
        ["int", "float", "uniform", "normal", "positive", "permutation", "special", "shape"];
    let (numbers, hint) = comment.strip_prefix("input")?.split_once(':')?;
    let range = |text: &str| {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        Some(first.trim().parse().ok()?..=last.trim().parse().ok()?)
    };
    let ranges = numbers.split(',').map(range).collect::<Option<_>>()?;
    KINDS.contains(&hint.split_whitespace().next()?).then_some((ranges, hint))
}
