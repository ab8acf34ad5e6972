//! Which tensor of a checkpoint an argument is. A built program follows the same rules, in `checkpoint.c`.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use shardwright_diagnostics::Error;
use shardwright_interpreter::Tensor;
use shardwright_interpreter::files::Archive;
use shardwright_ir::Scalar;

use super::TensorFile;

/// The tensors of one or more safetensors files.
pub(super) struct Checkpoint<'a> {
    pub(super) name: &'a str,
    parts: Vec<(&'a TensorFile, Archive<'a>)>,
    /// The parts that have each key.
    owners: BTreeMap<String, Vec<usize>>,
    /// The first tensor that was taken with a prefix added or removed, and the name that it stands for.
    shifted: Option<(String, String)>,
}

/// The base model's prefix, which only one of a key and a name has.
#[derive(PartialEq, Eq)]
enum Shift<'a> {
    InKey(&'a str),
    InName(&'a str),
}

impl<'a> Shift<'a> {
    fn between(key: &'a str, name: &'a str) -> Option<Shift<'a>> {
        let prefix = |longer: &'a str, shorter| {
            longer.split_once('.').filter(|it| it.1 == shorter).map(|it| it.0)
        };
        prefix(key, name).map(Shift::InKey).or(prefix(name, key).map(Shift::InName))
    }
}

impl<'a> Checkpoint<'a> {
    pub(super) fn open(file: &'a TensorFile) -> Result<Self, Error> {
        let parts = file.parts().iter().map(|part| Ok((part, part.archive()?)));
        let (parts, mut owners) =
            (parts.collect::<Result<Vec<_>, Error>>()?, BTreeMap::<_, Vec<_>>::new());
        for (number, (_, archive)) in parts.iter().enumerate() {
            archive
                .names()
                .into_iter()
                .for_each(|key| owners.entry(key.to_owned()).or_default().push(number));
        }
        Ok(Checkpoint { name: &file.name, parts, owners, shifted: None })
    }

    /// In order.
    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.owners.keys().map(String::as_str)
    }

    /// The first of `names` that is a key.
    pub(super) fn find(&self, names: &[String]) -> Option<String> {
        names.iter().find(|name| self.owners.contains_key(*name)).cloned()
    }

    /// The key that is one of `names` with or without the base model's prefix, and is not `taken`. The prefix must
    /// be the same throughout the checkpoint.
    pub(super) fn find_shifted(
        &mut self,
        names: &[String],
        taken: &FxHashSet<String>,
    ) -> Result<Option<String>, Error> {
        for name in names.iter().filter(|name| name.contains('.')) {
            let mut found = None;
            for key in self
                .owners
                .keys()
                .filter(|key| Shift::between(key, name).is_some() && !taken.contains(*key))
            {
                let (first_key, first_name) =
                    self.shifted.get_or_insert_with(|| (key.clone(), name.clone()));
                if Shift::between(first_key, first_name) != Shift::between(key, name) {
                    return Err(Error::Request(format!(
                        "`{name}` is ambiguous in {}: it could be `{key}`, but `{first_key}` is taken for `{first_name}`",
                        self.name
                    )));
                }
                found = Some(key.clone());
            }
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// Calls `take` with the tensor under `key`, which must be one of its keys.
    pub(super) fn read(
        &self,
        key: &str,
        wanted: Scalar,
        take: impl FnOnce(Tensor) -> Result<(), String>,
    ) -> Result<(), Error> {
        let (file, archive) = &self.parts[self.owners[key][0]];
        if let Some(&other) = self.owners[key].get(1) {
            let (first, second) = (&file.name, &self.parts[other].0.name);
            return Err(Error::Request(format!(
                "`{key}` is ambiguous: both {first} and {second} have it"
            )));
        }
        let tensor = archive.tensor(key, wanted).map_err(|why| file.refusal_of(key, why))?;
        tensor.map_or(Ok(()), take).map_err(|why| file.refusal_of(key, why))
    }
}
