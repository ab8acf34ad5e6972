//! The ops that upstream's passes do not compile, or compile to other values than their specification
//! gives. They become loop nests here.

mod linalg_ext;
mod movement;
mod nests;
mod products;
mod signs;
mod tanh;
mod tosa;

use shardwright_ir::linalg_ext::Extension;
use shardwright_ir::{Body, Key, OpId, OpKind, Scalar, Type, TypeId, ValueId};

use crate::lower::{Lowering, Refusal};

/// An op with one result, and what its operands have become.
struct Site<'a> {
    source: &'a Body,
    op: OpId,
    operands: &'a [ValueId],
    ty: TypeId,
}

impl Site<'_> {
    fn kind(&self) -> OpKind {
        self.source.kind(self.op)
    }

    fn array(&self, key: Key) -> &[i64] {
        self.source.array_attr(self.op, key)
    }
}

impl Lowering<'_> {
    /// Writes `op` in other terms and returns `true`, or leaves it to upstream.
    pub(super) fn expand(&mut self, op: OpId) -> Result<bool, Refusal> {
        use OpKind::*;
        let source = self.source;
        if let Some(extension) = Extension::of(source.kind(op)) {
            return self.expand_extension(extension, op).map(|()| true);
        }
        if let Some(value) = self.product(op)? {
            self.bind_result(op, value);
            return Ok(true);
        }
        let is_float = |value| source.table()[source.ty(value)] == Type::Scalar(Scalar::F32);
        if source.kind(op) == MathTanh && is_float(source.result(op)) {
            let argument = self.values(source.operands(op))[0];
            self.copier.enter(&mut self.out, op);
            let value = tanh::tanh(&mut self.out, argument);
            self.bind_result(op, value);
            return Ok(true);
        }
        let is_extremum = matches!(source.kind(op), ArithMaxnumf | ArithMinnumf)
            && source.table().element(source.ty(source.result(op))) == source.ty(source.result(op));
        let is_ranked = |&value: &ValueId| source.tensor(value).is_some();
        let is_plain = source.results(op).len() == 1 && source.regions(op).is_empty();
        if !is_plain || !(is_extremum || source.operands(op).iter().take(1).all(is_ranked)) {
            return Ok(false);
        }
        let (result, operands) = (source.result(op), self.values(source.operands(op)));
        let site = &Site { source, op, operands: &operands, ty: source.ty(result) };
        self.copier.enter(&mut self.out, op);
        let out = &mut self.out;
        let value = match site.kind() {
            kind if is_extremum => Some(nests::extremum_of(out, kind, operands[0], operands[1])),
            LinalgPack => Some(movement::pack(out, site)),
            LinalgUnpack => Some(movement::unpack(out, site)),
            TensorGather => Some(movement::gather(out, site)),
            TensorScatter => Some(movement::scatter(out, site)),
            TensorBitcast => Some(signs::bitcast(out, operands[0], out.table().element(site.ty))),
            _ if !source.op_name(op).starts_with("tosa.") => None,
            _ if signs::has_signs(site) => Some(signs::without_signs(out, site)?),
            TosaRescale => Some(signs::rescale(out, site, [false; 2])?),
            _ => tosa::expand(out, site)?,
        };
        Ok(value.map(|value| self.bind_result(op, value)).is_some())
    }

    /// Makes `value` the only result of `op`.
    fn bind_result(&mut self, op: OpId, value: ValueId) {
        let result = self.source.result(op);
        let value = self.out.cast(value, self.source.ty(result));
        self.copier.bind(&mut self.out, result, value);
    }
}
