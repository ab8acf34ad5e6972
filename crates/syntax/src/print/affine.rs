//! Affine maps.

use shardwright_ir::AffineExpr::{self, Binary, Constant, Dim, Symbol};
use shardwright_ir::AffineMap;
use shardwright_ir::AffineOperator::{Add, CeilDiv, FloorDiv, Mod, Mul};

use super::number::write_int;

pub(super) fn write_map(out: &mut String, map: &AffineMap) {
    out.push_str("affine_map<(");
    write_list(out, (0..map.dims).map(Dim));
    out.push(')');
    if map.symbols > 0 {
        out.push('[');
        write_list(out, (0..map.symbols).map(Symbol));
        out.push(']');
    }
    out.push_str(" -> (");
    write_list(out, &map.results);
    out.push_str(")>");
}

fn write_list(
    out: &mut String,
    list: impl IntoIterator<Item = impl std::borrow::Borrow<AffineExpr>>,
) {
    for (index, expr) in list.into_iter().enumerate() {
        if index > 0 {
            out.push_str(", ");
        }
        write_expr(out, expr.borrow());
    }
}

/// An expression, in parentheses unless it is a single token.
fn write_operand(out: &mut String, expr: &AffineExpr) {
    if matches!(expr, Binary(..)) {
        out.push('(');
        write_expr(out, expr);
        out.push(')');
    } else {
        write_expr(out, expr);
    }
}

fn write_expr(out: &mut String, expr: &AffineExpr) {
    let (operator, [left, right]) = match *expr {
        Dim(index) | Symbol(index) => {
            out.push(if matches!(expr, Dim(_)) { 'd' } else { 's' });
            return write_int(out, index.into());
        }
        Constant(value) => return write_int(out, value),
        Binary(operator, ref sides) => (operator, &**sides),
    };
    let word = match operator {
        Add => {
            write_expr(out, left);
            return write_addend(out, right);
        }
        Mul if *right == Constant(-1) => {
            out.push('-');
            return write_operand(out, left);
        }
        Mul => " * ",
        Mod => " mod ",
        FloorDiv => " floordiv ",
        CeilDiv => " ceildiv ",
    };
    write_operand(out, left);
    out.push_str(word);
    write_operand(out, right);
}

/// ` + expr`, or ` - ` and its negation.
fn write_addend(out: &mut String, expr: &AffineExpr) {
    const NEGATABLE: std::ops::Range<i64> = i64::MIN + 1..0;
    let write_term = |out: &mut String, term: &AffineExpr| match term {
        Binary(Add, _) => write_operand(out, term),
        _ => write_expr(out, term),
    };
    match expr {
        Constant(value) if NEGATABLE.contains(value) => {
            out.push_str(" - ");
            write_int(out, -value);
        }
        Binary(Mul, sides) if sides[1] == Constant(-1) => {
            out.push_str(" - ");
            write_term(out, &sides[0]);
        }
        Binary(Mul, sides)
            if let Constant(factor) = sides[1]
                && NEGATABLE.contains(&factor) =>
        {
            out.push_str(" - ");
            write_operand(out, &sides[0]);
            out.push_str(" * ");
            write_int(out, -factor);
        }
        _ => {
            out.push_str(" + ");
            write_term(out, expr);
        }
    }
}
