//! TOSA ops as the specification defines them. Upstream starts a maximum from the least finite number,
//! rounds the coordinates of a resize towards zero, and folds `x * 0.0` and `x + 0.0`.

use shardwright_ir::IteratorKind::{Parallel, Reduction};
use shardwright_ir::OpKind::*;
use shardwright_ir::{
    AffineExpr, AffineMap, AffineOperator, Attr, AttrId, Builder, Elements, FloatPredicate,
    IntPredicate, Key, Mixed, OpKind, Scalar, TypeId, ValueId,
};

use super::Site;
use super::nests::{
    clamped, compare, convert, element, extract, extract_or, extremum_of, filled, float, fold,
    generate, map, scaled,
};
use crate::lower::Refusal;

const MALFORMED: &str = "its operands or attributes are not those of LLVM 22";

/// `None` for an op that upstream compiles as it should.
pub(super) fn expand(out: &mut Builder, site: &Site) -> Result<Option<ValueId>, Refusal> {
    let first = site.operands.first().and_then(|&first| out.table().scalar(out.ty(first)));
    Ok(Some(match (site.kind(), first.filter(|scalar| scalar.is_float())) {
        (TosaResize, _) => resize(out, site)?,
        (TosaTransposeConv2d, _) => transposed_convolution(out, site)?,
        (TosaReduceMax | TosaReduceMin | TosaArgmax, Some(float)) => extreme(out, site, float)?,
        (TosaMaxPool2d, Some(float)) => max_pool(out, site, float)?,
        // The folds cannot see through a copy, which a later pass removes.
        (TosaAdd | TosaSub | TosaMul | TosaExp | TosaLog | TosaReciprocal, Some(_)) => {
            let mut operands = site.operands.to_vec();
            for operand in operands.iter_mut().take(2) {
                *operand = map(out, *operand, element(out, *operand), |_, element| element);
            }
            copy(out, &Site { operands: &operands, ..*site }, &[])
        }
        _ => return Ok(None),
    }))
}

/// The op as it is, but for some attributes.
pub(super) fn copy(out: &mut Builder, site: &Site, changes: &[(Key, AttrId)]) -> ValueId {
    let attrs = out.table_mut().updated(site.source[site.op].attrs, changes);
    let op = out.op(site.kind(), site.operands, &[site.ty], attrs, &[]);
    out.result(op)
}

pub(super) fn scalar(out: &Builder, ty: TypeId) -> Result<Scalar, Refusal> {
    Ok(out.table().scalar(ty).ok_or("its elements are no plain integers or floats")?)
}

pub(super) fn fixed<T: Copy, const N: usize>(items: &[T]) -> Result<[T; N], Refusal> {
    Ok(items.try_into().map_err(|_| MALFORMED)?)
}

/// The op that keeps the more extreme of two floats, and the float that it never keeps.
fn extremum(site: &Site) -> (OpKind, f64) {
    let ignores_nan = site.source.text_attr(site.op, Key::NAN_MODE) == Some("IGNORE");
    match (site.kind() == TosaReduceMin, ignores_nan) {
        (true, true) => (ArithMinnumf, f64::NAN),
        (true, false) => (ArithMinimumf, f64::INFINITY),
        (false, true) => (ArithMaxnumf, f64::NAN),
        (false, false) => (ArithMaximumf, f64::NEG_INFINITY),
    }
}

/// The largest or least element along an axis, or the first index of the largest.
fn extreme(out: &mut Builder, site: &Site, from: Scalar) -> Result<ValueId, Refusal> {
    let (input, (keep, neutral)) = (site.operands[0], extremum(site));
    let (mut sizes, rank) = (out.sizes(input), out.shape(input).len());
    let axis = site.source.int_attr(site.op, Key::AXIS).map(|axis| axis as usize);
    let axis = axis.filter(|&axis| axis < rank).ok_or(MALFORMED)?;
    let iterators =
        Vec::from_iter((0..rank).map(|dim| if dim == axis { Reduction } else { Parallel }));
    let (all, rest) = (
        AffineMap::identity(rank),
        AffineMap::projection(rank, (0..rank).filter(|&dim| dim != axis)),
    );
    sizes.remove(axis);
    let neutral = float(out, neutral, from);
    let start = filled(out, &sizes, neutral);
    if site.kind() != TosaArgmax {
        let step = |out: &mut Builder, it: &[ValueId]| [extremum_of(out, keep, it[1], it[0])];
        let reduced = out
            .generic(&[input], &[start], [all, rest], &iterators, step)
            .get(0)
            .ok_or(MALFORMED)?;
        sizes.insert(axis, Mixed::Static(1));
        return Ok(generate(out, &sizes, out.ty(neutral), |out, at| {
            extract(out, reduced, &[&at[..axis], &at[axis + 1..]].concat())
        }));
    }
    let to = scalar(out, site.ty)?;
    let zero = out.constant(0, to);
    let starts = [filled(out, &sizes, zero), start];
    let found = out.generic(&[input], &starts, [all, rest.clone(), rest], &iterators, |out, it| {
        let (value, best) = (it[0], it[2]);
        // Of two floats that are unordered, the one that `keep` would keep wins.
        let is_larger = compare(out, FloatPredicate::Ugt, value, best);
        let loser = if keep == ArithMaxnumf { value } else { best };
        let is_number = compare(out, FloatPredicate::Ord, loser, loser);
        let (wins, index) = (out.binary(ArithAndi, is_larger, is_number), out.loop_index(axis));
        let index = convert(out, index, to);
        [out.select(wins, index, it[1]), out.select(wins, value, best)]
    });
    Ok(found.get(0).ok_or(MALFORMED)?)
}

/// A window reads the nearest element in the place of padding, which it holds anyway.
fn max_pool(out: &mut Builder, site: &Site, from: Scalar) -> Result<ValueId, Refusal> {
    let (input, (keep, neutral)) = (site.operands[0], extremum(site));
    let (kernel, stride) =
        (fixed::<_, 2>(site.array(Key::KERNEL))?, fixed::<_, 2>(site.array(Key::STRIDE))?);
    let (pad, whole) = (fixed::<_, 4>(site.array(Key::PAD))?, fixed::<_, 4>(&out.sizes(input))?);
    let [height, width] = [0, 1].map(|it| {
        let reach =
            scaled(out, whole[it + 1], 1, pad[2 * it] + pad[2 * it + 1] - kernel[it] + stride[it]);
        out.index_op(ArithDivsi, reach, Mixed::Static(stride[it]))
    });
    let neutral = float(out, neutral, from);
    Ok(generate(out, &[whole[0], height, width, whole[3]], out.ty(neutral), |out, at| {
        fold(out, &kernel.map(Mixed::Static), neutral, &|out, offsets, best| {
            let [y, x] = [0, 1].map(|it| {
                let start = scaled(out, at[it + 1], stride[it], -pad[2 * it]);
                let position = out.index_op(ArithAddi, start, offsets[it]);
                clamped(out, position, whole[it + 1])
            });
            let value = extract(out, input, &[at[0], y, x, at[3]]);
            extremum_of(out, keep, best, value)
        })
    }))
}

/// The numbers of the `tosa.const_shape` that is operand number `operand`.
fn shape_operand<const N: usize>(site: &Site, operand: usize) -> Result<[i64; N], Refusal> {
    let source = site.source;
    let constant = source.operands(site.op).get(operand).and_then(|&it| source.defining_op(it));
    let values = constant.and_then(|op| source.attr_id(op, Key::VALUES));
    let values = values.and_then(|attr| Elements::of(source.table(), attr).ok());
    let values = values.ok_or("its scale, offset and border must be constants")?;
    fixed(&Vec::from_iter(values.ints()))
}

/// `[add, multiply]` on elements of type `scalar`.
fn arithmetic(scalar: Scalar) -> [OpKind; 2] {
    if scalar.is_float() { [ArithAddf, ArithMulf] } else { [ArithAddi, ArithMuli] }
}

fn resize(out: &mut Builder, site: &Site) -> Result<ValueId, Refusal> {
    let (input, to) = (site.operands[0], scalar(out, site.ty)?);
    let (scale, whole) = (shape_operand::<4>(site, 1)?, fixed::<_, 4>(&out.sizes(input))?);
    let (offset, border) = (shape_operand::<2>(site, 2)?, shape_operand::<2>(site, 3)?);
    if [&scale[..], &offset, &border].concat().iter().any(|term| term.unsigned_abs() >= 1 << 24)
        || scale.iter().any(|&term| term < 1)
    {
        return Err("its scale, offset or border is out of range".into());
    }
    let [height, width] = [0, 1].map(|it| {
        let (up, down) = (scale[2 * it], scale[2 * it + 1]);
        let span = scaled(out, whole[it + 1], up, border[it] - offset[it] - up + down);
        out.index_op(ArithDivsi, span, Mixed::Static(down))
    });
    let is_bilinear = site.source.text_attr(site.op, Key::MODE) == Some("BILINEAR");
    let wide = if to.is_float() { Scalar::F64 } else { Scalar::Int(64) };
    let ([add, multiply], result) = (arithmetic(wide), out.table().element(site.ty));
    Ok(generate(out, &[whole[0], height, width, whole[3]], result, |out, at| {
        // The two inputs around the output, each with its weight out of the scale's numerator.
        let [rows, columns] = [0, 1].map(|it| {
            let (position, up) =
                (scaled(out, at[it + 1], scale[2 * it + 1], offset[it]), scale[2 * it]);
            let before = out.index_op(ArithFloordivsi, position, Mixed::Static(up));
            let (start, after) = (scaled(out, before, up, 0), scaled(out, before, 1, 1));
            let distance = out.index_op(ArithSubi, position, start);
            let rest = out.index_op(ArithSubi, Mixed::Static(up), distance);
            [(before, rest), (after, distance)].map(|(index, weight)| {
                let index = clamped(out, index, whole[it + 1]);
                (out.materialize(index), out.materialize(weight))
            })
        });
        let read = |out: &mut Builder, y, x| {
            extract(out, input, &[at[0], Mixed::Dynamic(y), Mixed::Dynamic(x), at[3]])
        };
        if !is_bilinear {
            let [y, x] = [rows, columns].map(|[before, after]| {
                let is_nearer = out.compare(IntPredicate::Sge, after.1, before.1);
                out.select(is_nearer, after.0, before.0)
            });
            let nearest = read(out, y, x);
            return convert(out, nearest, to);
        }
        let mut sum = out.constant(0, wide);
        for (row, column) in rows.into_iter().flat_map(|row| columns.map(|column| (row, column))) {
            let factors = [read(out, row.0, column.0), out.binary(ArithMuli, row.1, column.1)];
            let [value, weight] = factors.map(|factor| convert(out, factor, wide));
            let term = out.binary(multiply, value, weight);
            sum = out.binary(add, sum, term);
        }
        if to.is_float() {
            let unit = float(out, (scale[0] * scale[2]) as f64, wide);
            sum = out.binary(ArithDivf, sum, unit);
        }
        convert(out, sum, to)
    }))
}

/// Each input element adds a weighted window to the sums, which are then padded or cropped.
fn transposed_convolution(out: &mut Builder, site: &Site) -> Result<ValueId, Refusal> {
    let [input, weights, bias, input_zero, weight_zero] = fixed(site.operands)?;
    let (stride, pad) =
        (fixed::<_, 2>(site.array(Key::STRIDE))?, fixed::<_, 4>(site.array(Key::OUT_PAD))?);
    let Some(&Attr::Type(wide)) = site.source.attr(site.op, Key::ACC_TYPE) else {
        return Err(MALFORMED.into());
    };
    let (wide, to) = (scalar(out, wide)?, scalar(out, site.ty)?);
    let [add, multiply] = arithmetic(wide);
    let (whole, kernel) = (fixed::<_, 4>(&out.sizes(input))?, fixed::<_, 4>(&out.sizes(weights))?);
    let mut sizes = [whole[0], whole[1], whole[2], kernel[0]];
    for it in [1, 2] {
        let last = scaled(out, whole[it], stride[it - 1], -stride[it - 1]);
        sizes[it] = out.index_op(ArithAddi, last, kernel[it]);
    }
    let zero_points = [input_zero, weight_zero].map(|tensor| {
        let zero = extract(out, tensor, &[Mixed::Static(0)]);
        convert(out, zero, wide)
    });

    // The loops: batch, row, column, row and column of the kernel, output channel, input channel.
    let spread = |it: u32| {
        let step = AffineExpr::Constant(stride[it as usize]);
        let start = AffineExpr::binary(AffineOperator::Mul, AffineExpr::Dim(1 + it), step);
        AffineExpr::binary(AffineOperator::Add, start, AffineExpr::Dim(3 + it))
    };
    let results = [AffineExpr::Dim(0), spread(0), spread(1), AffineExpr::Dim(5)].into();
    let maps = [
        AffineMap::projection(7, [0, 1, 2, 6]),
        AffineMap::projection(7, [5, 3, 4, 6]),
        AffineMap { dims: 7, symbols: 0, results },
    ];
    let zero = out.constant(0, wide);
    let start = filled(out, &sizes, zero);
    let sums = out.generic(&[input, weights], &[start], maps, &[Reduction; 7], |out, it| {
        let [x, w] = [0, 1].map(|side| {
            let value = convert(out, it[side], wide);
            if wide.is_float() { value } else { out.binary(ArithSubi, value, zero_points[side]) }
        });
        let product = out.binary(multiply, x, w);
        [out.binary(add, it[2], product)]
    });
    let sums = sums.get(0).ok_or(MALFORMED)?;

    for it in [0, 1] {
        sizes[it + 1] = scaled(out, sizes[it + 1], 1, pad[2 * it] + pad[2 * it + 1]);
    }
    let (biases, result) = (out.size(bias, 0), out.table().element(site.ty));
    Ok(generate(out, &sizes, result, |out, at| {
        let [y, x] = [0, 1].map(|it| scaled(out, at[it + 1], 1, -pad[2 * it]));
        let sum = extract_or(out, sums, &[at[0], y, x, at[3]], zero);
        let channel = clamped(out, at[3], biases);
        let bias = extract(out, bias, &[channel]);
        let bias = convert(out, bias, wide);
        let biased = out.binary(add, sum, bias);
        convert(out, biased, to)
    }))
}
