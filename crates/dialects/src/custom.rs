//! Rules for users' own ops, written as einsums.

use std::collections::BTreeMap;
use std::str::FromStr;

use shardwright_ir::shard::ReductionKind;
use shardwright_ir::{Attr, Body, OpId, OpKind, ValueId};
use shardwright_sharding::{Access, Combiner, Effort, Factor, FactorKind};

use crate::builder::RuleBuilder;

/// The attribute that gives an op its rule.
const ATTRIBUTE: &str = "shardwright.rule";
/// The letter of a dimension that is never split.
const WHOLE: char = '*';

/// The rules that an embedder has registered, by op name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CustomRules(BTreeMap<Box<str>, Einsum>);

/// A rule such as `mk,kn->mn sum`: a letter for each dimension of each tensor operand and result, and
/// how the results combine over the letters that they lack.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Einsum {
    operands: Vec<Box<str>>,
    results: Vec<Box<str>>,
    combiner: Option<Combiner>,
}

/// Why an einsum is no rule for an op.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EinsumError {
    /// It is not of the form `operands->results combiner`.
    #[error(
        "a rule is written like \"mk,kn->mn sum\": ASCII letters or `*` for each tensor, then `->`, then the results"
    )]
    Form,
    /// The last word names no combiner.
    #[error(
        "`{0}` is no combiner; use sum, product, max, min, bitwise_and, bitwise_or or bitwise_xor"
    )]
    Combiner(String),
    /// A result has a letter that no operand has.
    #[error(
        "letter `{0}` is in a result but in no operand, so a device could not tell its size; write `*`"
    )]
    Unbound(char),
    /// Its terms do not have the ranks of the op's tensors.
    #[error(
        "the rule needs one term for each tensor operand and result, with one letter for each dimension"
    )]
    Ranks,
    /// One letter stands for two sizes.
    #[error("letter `{0}` stands for dimensions of different sizes")]
    Sizes(char),
}

impl FromStr for Einsum {
    type Err = EinsumError;

    fn from_str(text: &str) -> Result<Einsum, EinsumError> {
        let (operands, rest) = text.split_once("->").ok_or(EinsumError::Form)?;
        let last_word = rest
            .trim_end()
            .rsplit_once(' ')
            .filter(|(before, _)| !before.trim_end().ends_with(',') && !before.trim().is_empty());
        let named = |word: &str| {
            ReductionKind::ALL
                .into_iter()
                .find(|kind| kind.name() == word && *kind != ReductionKind::Average)
                .and_then(Combiner::of_kind)
        };
        let (results, combiner) = match last_word {
            Some((results, word)) => {
                (results, Some(named(word).ok_or_else(|| EinsumError::Combiner(word.into()))?))
            }
            None if rest.starts_with(' ') && named(rest.trim()).is_some() => {
                ("", named(rest.trim()))
            }
            None => (rest, None),
        };
        let terms = |list: &str| -> Vec<Box<str>> {
            list.split(',').map(|term| term.trim().into()).collect()
        };
        let einsum = Einsum { operands: terms(operands), results: terms(results), combiner };
        if !letters(&einsum.operands)
            .chain(letters(&einsum.results))
            .all(|letter| letter.is_ascii_alphabetic())
        {
            return Err(EinsumError::Form);
        }
        let unbound = letters(&einsum.results)
            .find(|&letter| !letters(&einsum.operands).any(|other| other == letter));
        unbound.map_or(Ok(einsum), |letter| Err(EinsumError::Unbound(letter)))
    }
}

fn letters(terms: &[Box<str>]) -> impl Iterator<Item = char> {
    terms.iter().flat_map(|term| term.chars()).filter(|&letter| letter != WHOLE)
}

impl Einsum {
    fn check(&self, body: &Body, op: OpId) -> Result<(), EinsumError> {
        let is_tensor = |value: &ValueId| body.tensor(*value).is_some();
        let operands: Vec<ValueId> = body.operands(op).iter().copied().filter(is_tensor).collect();
        let results: Vec<ValueId> = body.results(op).filter(is_tensor).collect();
        if operands.len() != self.operands.len()
            || results.len() != self.results.len()
            || results.len() != body.results(op).len()
        {
            return Err(EinsumError::Ranks);
        }
        let mut sizes = BTreeMap::new();
        for (term, &value) in
            self.operands.iter().chain(&self.results).zip(operands.iter().chain(&results))
        {
            if term.len() != body.shape(value).len() {
                return Err(EinsumError::Ranks);
            }
            for (letter, &size) in term
                .chars()
                .zip(body.shape(value))
                .filter(|&(letter, &size)| letter != WHOLE && size >= 0)
            {
                if *sizes.entry(letter).or_insert(size) != size {
                    return Err(EinsumError::Sizes(letter));
                }
            }
        }
        Ok(())
    }

    fn describe(&self, rule: &mut RuleBuilder) {
        let combiners: Option<Vec<Combiner>> =
            (0..self.results.len()).map(|result| rule.combiner(result, self.combiner?)).collect();
        let mut factors: BTreeMap<char, Factor> = BTreeMap::new();
        for letter in letters(&self.operands) {
            let kind = match self.results.iter().filter(|term| term.contains(letter)).count() {
                count if count == self.results.len() => FactorKind::Parallel,
                0 if combiners.is_some() => FactorKind::Reduction,
                _ => FactorKind::Fixed,
            };
            factors.entry(letter).or_insert_with(|| rule.factor(kind));
        }
        let accesses = |term: &str| -> Vec<Access> {
            term.chars()
                .map(|letter| factors.get(&letter).map_or(Access::Whole, |&factor| factor.into()))
                .collect()
        };
        let body = rule.body;
        let ports =
            rule.operands().iter().enumerate().filter(|entry| body.tensor(*entry.1).is_some());
        for ((port, _), term) in ports.zip(&self.operands) {
            rule.operand(port, accesses(term));
        }
        for (result, term) in self.results.iter().enumerate() {
            rule.result(result, accesses(term));
        }
        for (result, &combiner) in combiners.iter().flatten().enumerate() {
            rule.combine(result, combiner, None);
        }
        // Nothing says what the op does with padding, or how cheap it is.
        rule.exact().work(Effort::Contraction, 1);
    }
}

impl CustomRules {
    /// Gives every op called `name` this rule, unless it has one as an attribute.
    pub fn insert(&mut self, name: &str, rule: Einsum) {
        self.0.insert(name.into(), rule);
    }

    /// What is wrong with the rule that `op` has, if it has one.
    pub(crate) fn error(&self, body: &Body, op: OpId) -> Option<EinsumError> {
        self.find(body, op)?.err()
    }

    pub(crate) fn covers(&self, body: &Body, op: OpId) -> bool {
        self.find(body, op).is_some()
    }

    pub(crate) fn describe(&self, rule: &mut RuleBuilder) -> Option<()> {
        self.find(rule.body, rule.op)?.ok().map(|einsum| einsum.describe(rule))
    }

    fn find(&self, body: &Body, op: OpId) -> Option<Result<Einsum, EinsumError>> {
        matches!(body.kind(op), OpKind::Unknown | OpKind::TosaCustom).then_some(())?;
        let table = body.table();
        let written = table.named_entry(body[op].attrs, ATTRIBUTE);
        let einsum = match written.map(|entry| &table[entry.1]) {
            Some(Attr::String(text)) => text.parse(),
            Some(_) => Err(EinsumError::Form),
            None => Ok(self.0.get(body.op_name(op))?.clone()),
        };
        Some(einsum.and_then(|einsum| einsum.check(body, op).map(|()| einsum)))
    }
}
