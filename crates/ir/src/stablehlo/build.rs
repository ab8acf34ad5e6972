//! Shorthands for the StableHLO ops and attributes that passes write most.

use crate::{Attr, AttrId, Builder, Key, OpKind, RegionId, Scalar, TypeId, ValueId};

impl Builder {
    /// The entry `key = value : i64`.
    pub fn int_entry(&mut self, key: Key, value: i64) -> (Key, AttrId) {
        (key, self.table_mut().number(value, Scalar::Int(64)))
    }

    /// The entry `key = array<i64: values>`.
    pub fn array_entry(&mut self, key: Key, values: &[i64]) -> (Key, AttrId) {
        (key, self.table_mut().array(Scalar::Int(64), values))
    }

    /// A `stablehlo.constant` of the tensor type `ty`, each of whose elements has this bit pattern. Complex
    /// elements have it in both parts.
    pub fn hlo_splat(&mut self, bits: u64, ty: TypeId) -> ValueId {
        let spell = |scalar: Scalar| match scalar {
            Scalar::Int(1) => (bits != 0).to_string(),
            Scalar::Unsigned(_) => bits.to_string(),
            _ if !scalar.is_float() => scalar.int_value(bits).to_string(),
            _ if scalar.float_value(bits).to_bits() == 0 => "0.000000e+00".to_owned(),
            _ => format!("0x{bits:X}"),
        };
        let literal = match self.table().complex_part(ty) {
            Some(part) => format!("({0}, {0})", spell(part)),
            None => self.table().scalar(ty).map_or_else(|| bits.to_string(), spell),
        };
        let value = self.entry_of(Key::VALUE, Attr::Dense { ty, literal: literal.into() });
        self.value_op(OpKind::StablehloConstant, &[], ty, &[value])
    }

    /// The region that combines two tensors of rank 0 and this `element` type with an op of `kind`.
    pub fn hlo_reducer(&mut self, kind: OpKind, element: TypeId) -> RegionId {
        let ty = self.table_mut().tensor_type(&[], element);
        self.open_block();
        let (left, right) = (self.add_argument(ty), self.add_argument(ty));
        let result = self.binary(kind, left, right);
        self.terminator(OpKind::StablehloReturn, &[result]);
        self.close_region()
    }
}
