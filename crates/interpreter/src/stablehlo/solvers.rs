//! Cholesky factors and triangular systems, as ops and as the LAPACK calls that JAX writes for CPUs.

use num_complex::Complex64;
use shardwright_ir::stablehlo::Transpose;
use shardwright_ir::{Key, OpKind, Scalar};
use smallvec::smallvec;

use crate::error::{Result, bad_shape, malformed};
use crate::tensor::{Array, Tensor};
use crate::value::{Invocation, Value, Values};

/// `op(a) * x = b` or `x * op(a) = b`, for a triangular `a`.
struct System {
    is_left: bool,
    is_lower: bool,
    has_unit_diagonal: bool,
    transpose: Transpose,
}

pub(super) fn execute(op: &Invocation<'_>) -> Result<Array> {
    let (a, is_lower) = (op.operand(0)?.array()?, op.flag(Key::LOWER));
    if op.kind() == OpKind::StablehloCholesky {
        return Ok(cholesky(&a, is_lower, false)?.0);
    }
    let transpose = Transpose::of(op.body, op.op).ok_or_else(|| malformed("transpose"))?;
    let (is_left, has_unit_diagonal) = (op.flag(Key::LEFT_SIDE), op.flag(Key::UNIT_DIAGONAL));
    System { is_left, is_lower, has_unit_diagonal, transpose }.solve(&a, &op.operand(1)?.array()?)
}

/// `None` for a target that is not known.
pub(super) fn lapack(op: &Invocation<'_>, target: &str) -> Option<Result<Values>> {
    let table = op.body.table();
    let letter = |name| {
        let (_, settings) = table.named_entry(op.body[op.op].attrs, "mhlo.backend_config")?;
        u8::try_from(table.int(table.named_entry(settings, name)?.1)?).ok()
    };
    let is_lower = letter("uplo")? == b'L';
    match (target.strip_prefix("lapack_")?.get(1..)?, &op.arrays().ok()?[..]) {
        ("potrf_ffi", [a]) => Some(
            cholesky(a, is_lower, true).map(|(it, info)| smallvec![it.into(), Value::Tensor(info)]),
        ),
        ("trsm_ffi", [a, b]) => {
            let transpose = match letter("trans_x")? {
                b'N' => Transpose::None,
                b'T' => Transpose::Plain,
                _ => Transpose::Adjoint,
            };
            let system = System {
                is_left: letter("side")? == b'L',
                is_lower,
                has_unit_diagonal: letter("diag")? == b'U',
                transpose,
            };
            Some(system.solve(a, b).map(Values::from))
        }
        _ => None,
    }
}

/// The batch and the size of a batch of square matrices.
fn squares(a: &Array) -> Result<(&[usize], usize)> {
    match a.shape() {
        &[ref batch @ .., rows, columns] if rows == columns && a.real().scalar().is_float() => {
            Ok((batch, rows))
        }
        _ => Err(malformed("square matrix")),
    }
}

/// The factors, and for each the number from 1 of the first pivot that is not positive, or 0.
fn cholesky(a: &Array, is_lower: bool, keeps_other_triangle: bool) -> Result<(Array, Tensor)> {
    let ((batch, size), mut numbers) = (squares(a)?, a.numbers());
    let mut info = Tensor::filled(Scalar::Int(32), batch, 0)?;
    let at = |row: usize, column: usize| {
        if is_lower { row * size + column } else { column * size + row }
    };
    for (matrix, info) in numbers.chunks_mut((size * size).max(1)).zip(info.words_mut()) {
        for (row, column) in (0..size).flat_map(|row| (0..=row).map(move |column| (row, column))) {
            let known: Complex64 =
                (0..column).map(|it| matrix[at(row, it)] * matrix[at(column, it)].conj()).sum();
            let rest = matrix[at(row, column)] - known;
            if row == column && *info == 0 && (rest.re <= 0.0 || rest.re.is_nan()) {
                *info = row as u64 + 1;
            }
            matrix[at(row, column)] = if row == column {
                rest.re.sqrt().into()
            } else {
                rest / matrix[at(column, column)].re
            };
            if row != column && !keeps_other_triangle {
                matrix[at(column, row)] = Complex64::ZERO;
            }
        }
    }
    Ok((Array::of_numbers(a.real().scalar(), a.is_complex(), a.shape(), &numbers), info))
}

impl System {
    fn solve(&self, a: &Array, b: &Array) -> Result<Array> {
        let (batch, size) = squares(a)?;
        let (count, columns) = match b.shape().strip_prefix(batch) {
            Some(&[rows, columns]) if self.is_left && rows == size => (columns, columns),
            Some(&[rows, columns]) if !self.is_left && columns == size => (rows, columns),
            _ => return Err(bad_shape("the two sides of the system do not fit")),
        };
        // A system from the right is the transpose of one from the left.
        let is_transposed = (self.transpose != Transpose::None) == self.is_left;
        let place = |index: usize, vector: usize| {
            if self.is_left { index * columns + vector } else { vector * columns + index }
        };
        let mut order = Vec::from_iter(0..size);
        if self.is_lower == is_transposed {
            order.reverse();
        }
        let mut numbers = b.numbers();
        for (matrix, x) in
            a.numbers().chunks((size * size).max(1)).zip(numbers.chunks_mut((size * count).max(1)))
        {
            let entry = |row: usize, column: usize| {
                let entry =
                    matrix[if is_transposed { column * size + row } else { row * size + column }];
                if self.transpose == Transpose::Adjoint { entry.conj() } else { entry }
            };
            for vector in 0..count {
                for (done, &row) in order.iter().enumerate() {
                    let known: Complex64 =
                        order[..done].iter().map(|&it| entry(row, it) * x[place(it, vector)]).sum();
                    let rest = x[place(row, vector)] - known;
                    x[place(row, vector)] =
                        if self.has_unit_diagonal { rest } else { rest / entry(row, row) };
                }
            }
        }
        Ok(Array::of_numbers(a.real().scalar(), b.is_complex(), b.shape(), &numbers))
    }
}
