//! Dense matrices of integers, in which StableHLO writes paddings and groups of devices.

use std::borrow::Borrow;

use crate::{Attr, AttrId, Body, Builder, Elements, Key, OpId, Scalar, Table, limits};

/// The rows of the matrix under `key`, such as `source_target_pairs`.
pub fn matrix(body: &Body<impl Borrow<Table>>, op: OpId, key: Key) -> Option<Vec<Vec<i64>>> {
    let (table, attr) = (body.table(), body.attr_id(op, key)?);
    let Attr::Dense { ty, .. } = table[attr] else { return None };
    let &[rows, columns] = &table.tensor(ty)?.shape[..] else { return None };
    let elements = Elements::of(table, attr).ok().filter(|it| !it.scalar.is_float())?;
    (rows.checked_mul(columns.max(1))? as u64 <= 2 * limits::DEVICES).then_some(())?;
    let entries = Vec::from_iter(elements.ints());
    let mut entries = entries.iter().copied().cycle();
    Some((0..rows).map(|_| entries.by_ref().take(columns as usize).collect()).collect())
}

impl Builder {
    /// The entry `key = dense<[[..], ..]>`, for `rows` that each have so many `columns`.
    pub fn matrix_entry(
        &mut self,
        key: Key,
        rows: &[impl AsRef<[i64]>],
        columns: usize,
    ) -> (Key, AttrId) {
        let table = self.table_mut();
        let element = table.scalar_type(Scalar::Int(64));
        let ty = table.tensor_type(&[rows.len() as i64, columns as i64], element);
        let rows = Vec::from_iter(rows.iter().map(AsRef::as_ref));
        let literal = if rows.is_empty() { String::new() } else { format!("{rows:?}") };
        self.entry_of(key, Attr::Dense { ty, literal: literal.into() })
    }
}
