//! Repeating ops on other operands, as the layers of a model do. Every stage has a short way for those.

use super::Generator;
use crate::fuzz::program::{Statement, Value};

impl Generator {
    /// Writes the statements from number `first` on once more, unless they hold others.
    pub(super) fn echo(&mut self, first: usize) {
        let mut statements = self.program.statements[first..].to_vec();
        if statements.iter().any(|it| !it.inner.is_empty() || !it.callees.is_empty()) {
            return;
        }
        statements.retain(|statement| !statement.text.contains("shard.shard "));
        let mut copies: Vec<(usize, Value)> = Vec::new();
        for statement in statements {
            // Its locals are still in scope.
            let start = statement.text.find(&self.program.values[statement.results[0]].to_string());
            let mut text = statement.text[start.unwrap_or(0)..].to_owned();
            let mut names = Vec::new();
            for id in statement.operands() {
                let copy = copies.iter().find(|copy| copy.0 == id).map(|copy| copy.1.clone());
                names.extend(copy.or_else(|| self.substitute(id)).map(|new| (id, new)));
            }
            let mut results = Vec::new();
            for &id in &statement.results {
                let new =
                    Value { id: self.program.values.len(), ..self.program.values[id].clone() };
                self.program.values.push(new.clone());
                results.push(new.id);
                copies.push((id, new.clone()));
                names.push((id, new));
            }
            // The results come first, because an operand may be replaced by an old result.
            for (id, new) in names.into_iter().rev() {
                text = text.replace(&self.program.values[id].to_string(), &new.to_string());
            }
            self.program.statements.push(Statement { text, results, ..statement });
        }
    }

    /// Sometimes, another value that can stand where an ordinary one does.
    fn substitute(&mut self, id: usize) -> Option<Value> {
        let old = self.scope.iter().find(|value| value.id == id)?.clone();
        (!self.one_in(3)).then(|| self.of_type(&old.ty)).filter(|new| new.is_exact || !old.is_exact)
    }
}
