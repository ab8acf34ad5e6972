//! Cuts a failing program down.

use super::program::Program;

/// A program that `fails` like `program`, and from which no single part can be taken.
pub(crate) fn shrink(mut program: Program, mut fails: impl FnMut(&Program) -> bool) -> Program {
    while let Some(smaller) = smaller_programs(&program).into_iter().find(&mut fails) {
        program = smaller;
    }
    program
}

/// Each has fewer statements, results or features. The boldest cuts come first.
fn smaller_programs(program: &Program) -> Vec<Program> {
    let defined = program.statements.iter().flat_map(|statement| &statement.results);
    let returning =
        |&id: &usize| without_dead_statements(Program { returned: vec![id], ..program.clone() });
    let mut smaller: Vec<Program> = defined.map(returning).collect();
    for position in (0..program.returned.len()).filter(|_| program.returned.len() > 1) {
        let mut fewer = program.clone();
        fewer.returned.remove(position);
        smaller.push(without_dead_statements(fewer));
    }
    for position in (0..program.statements.len()).rev() {
        // Its results become arguments.
        let mut cut = program.clone();
        let statement = cut.statements.remove(position);
        smaller.push(without_dead_statements(cut.clone()));
        // Or an operand takes the place of its result.
        if let [result] = statement.results[..] {
            let alike = statement
                .operands()
                .filter(|&operand| program.values[operand].ty == program.values[result].ty);
            smaller
                .extend(alike.map(|operand| {
                    without_dead_statements(replaced(cut.clone(), result, operand))
                }));
        }
    }
    smaller.push(Program { is_generic: false, ..program.clone() });
    smaller.push(Program { has_special_values: false, ..program.clone() });
    let size = |it: &Program| {
        (it.statements.len(), it.returned.len(), it.is_generic, it.has_special_values)
    };
    smaller.retain(|candidate| size(candidate) < size(program));
    smaller
}

fn replaced(mut program: Program, old: usize, new: usize) -> Program {
    let [old_name, new_name] = [old, new].map(|id| program.values[id].to_string());
    for statement in &mut program.statements {
        statement.text = statement.text.replace(&old_name, &new_name);
    }
    program.returned.iter_mut().filter(|id| **id == old).for_each(|id| *id = new);
    program
}

fn without_dead_statements(mut program: Program) -> Program {
    let mut needed = program.returned.clone();
    program.statements.reverse();
    program.statements.retain(|statement| {
        let is_live = statement.results.iter().any(|result| needed.contains(result));
        needed.extend(statement.operands().filter(|_| is_live));
        is_live
    });
    program.statements.reverse();
    program
}

#[cfg(test)]
mod tests {
    use super::shrink;
    use crate::fuzz::generate;

    #[test]
    fn only_the_op_to_blame_is_left() {
        let has_product = |program: &super::Program| program.to_string().contains("linalg.matmul");
        let large = (0..)
            .map(|seed| generate(seed, false))
            .find(|program| has_product(program) && program.statements.len() > 20);
        let small = shrink(large.unwrap(), has_product);
        assert!(has_product(&small));
        assert_eq!((small.statements.len(), small.returned.len()), (1, 1));
    }
}
