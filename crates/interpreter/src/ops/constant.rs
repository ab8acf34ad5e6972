//! Constants.

use shardwright_ir::{Attr, AttrId, Elements, Key, OpId, OpKind};
use smallvec::smallvec;

use crate::error::{Fault, Result, malformed, unsupported};
use crate::program::Program;
use crate::tensor::{POISON, Tensor, checked_sizes};
use crate::value::{Invocation, Value, Values, scalar_of};

pub(crate) fn constant(program: &Program<'_>, op: &Invocation<'_>) -> Result<Values> {
    let cached = &program.constants[op.op];
    if let Some(tensor) = cached.get() {
        return Ok(smallvec![Value::typed(Tensor::clone(tensor), op.body, op.result_type()?)?]);
    }
    let attr = op.body.attr_id(op.op, Key::VALUE).or(op.body.attr_id(op.op, Key::VALUES));
    let attr = attr.ok_or_else(|| malformed("value"))?;
    if let Attr::Number { bits, ty } = op.body.table()[attr] {
        return Ok(smallvec![Value::Scalar(ty, bits)]);
    }
    let tensor = decode(program, attr)?;
    // A splat is quick to make again, and may be huge.
    if tensor.words().windows(2).any(|pair| pair[0] != pair[1]) {
        cached.get_or_init(|| Box::new(tensor.clone()));
    }
    Ok(smallvec![Value::typed(tensor, op.body, op.result_type()?)?])
}

/// What `read` gets from the variable or global `name` before the first write.
pub(crate) fn initial_value(
    program: &Program<'_>,
    name: &str,
    read: &Invocation<'_>,
) -> Result<Tensor> {
    let (body, table) = (program.body, program.body.table());
    let declares = |op: OpId| {
        let names = ["sym_name", "name"].map(|key| table.named_entry(body[op].attrs, key));
        matches!(body.kind(op), OpKind::TosaVariable | OpKind::MlProgramGlobal)
            && names.iter().flatten().any(|entry| body.text_attr(op, entry.0) == Some(name))
    };
    let declaration =
        program.globals.iter().copied().chain(body.all_ops()).find(|&op| declares(op));
    match declaration
        .and_then(|op| body.attr_id(op, Key::INITIAL_VALUE).or(body.attr_id(op, Key::VALUE)))
    {
        Some(attr) => decode(program, attr),
        None => {
            Tensor::filled(read.result_scalar()?, &checked_sizes(read.result_shape()?)?, POISON)
        }
    }
}

/// The tensor of a `dense` or `dense_resource` attribute, as [`Value::into_tensor`] gives it.
pub(crate) fn decode(program: &Program<'_>, attr: AttrId) -> Result<Tensor> {
    let table = program.body.table();
    let (Attr::Dense { ty, .. } | Attr::Resource { ty, .. }) = table[attr] else {
        return Err(unsupported("a constant of this kind"));
    };
    let scalar = scalar_of(program.body, ty)?;
    let mut shape = checked_sizes(&table.shaped(ty).ok_or_else(|| malformed("type"))?.shape)?;
    let is_complex = table.complex_part(ty).is_some();
    shape.extend(is_complex.then_some(2));
    if let Attr::Resource { name, .. } = &table[attr] {
        let bytes = program.resources.and_then(|resources| resources(name));
        let bytes = bytes.ok_or_else(|| unsupported(format!("without the resource `{name}`")))?;
        return Tensor::from_bytes(scalar, &shape, &bytes)
            .ok_or_else(|| malformed("size of its resource"));
    }
    let elements =
        if is_complex { Elements::of_complex(table, attr) } else { Elements::of(table, attr) };
    match elements.map_err(Fault::from)?.bits {
        bits if is_complex && bits.len() == 2 => Tensor::new(scalar, &[2], bits).broadcast(&shape),
        bits if bits.len() == 1 => Tensor::filled(scalar, &shape, bits[0]),
        bits => {
            Tensor::from_bits(scalar, &shape, bits).ok_or_else(|| malformed("number of elements"))
        }
    }
}
