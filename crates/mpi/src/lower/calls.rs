//! Calls to the runtime, and the buffers that they take.

use std::fmt::Write;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use shardwright_ir::{
    Attr, AttrId, Builder, DYNAMIC, Key, Mixed, OpId, OpKind, Type, TypeId, ValueId,
};

use super::{Lowering, Refusal};
use crate::element::Element;

/// A memref that holds a tensor.
#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    memref: ValueId,
    tensor_type: TypeId,
    element: Element,
}

/// The functions that the module has called so far.
#[derive(Default)]
pub(super) struct Calls {
    /// The type of each function of the runtime.
    externals: IndexMap<&'static str, TypeId, FxBuildHasher>,
    adapters: IndexSet<Adapter, FxBuildHasher>,
}

/// A function that erases the types of memrefs and passes them to the runtime.
///
/// That cannot be done at the call: the unranked descriptors would pile up on the stack of a loop,
/// and upstream's passes would not see that the erased memref keeps the buffer alive.
#[derive(PartialEq, Eq, Hash)]
struct Adapter {
    external: &'static str,
    memrefs: Vec<(TypeId, Element)>,
    indices: usize,
}

impl Adapter {
    fn name(&self, number: usize) -> String {
        format!("{}.{number}", self.external)
    }
}

impl Lowering<'_> {
    /// The element type of a tensor that the runtime can handle.
    pub(super) fn element(&self, ty: TypeId) -> Result<Element, Refusal> {
        let table = self.out.table();
        table
            .tensor(ty)
            .filter(|tensor| tensor.encoding.is_none())
            .ok_or("it needs ranked tensors without an encoding")?;
        Element::of(table, ty).ok_or_else(|| "the size of its element type is unknown".into())
    }

    /// `value`, or a copy of it if it could be mistaken for a dense tensor.
    ///
    /// Where a dense buffer is needed, upstream copies a slice only if its strides are known to differ.
    /// A dynamic size makes the strides before it unknown, and the slice is then cast as it is.
    pub(crate) fn dense(&mut self, value: ValueId) -> ValueId {
        if !self.out.shape(value).iter().skip(1).any(|&size| size == DYNAMIC) {
            return value;
        }
        self.copy_of(value)
    }

    /// `value` in a buffer of its own.
    pub(crate) fn copy_of(&mut self, value: ValueId) -> ValueId {
        let (ty, groups) = (self.out.ty(value), self.out.operand_groups(&[0, 1, 0]));
        foreign_op(&mut self.out, "bufferization.alloc_tensor", &[value], ty, &[groups])
    }

    /// `tensor`, for the runtime to read.
    pub(crate) fn readable(&mut self, tensor: ValueId) -> Result<Buffer, Refusal> {
        let tensor_type = self.out.ty(tensor);
        let (ty, element) = self.memref_type(tensor_type)?;
        let tensor = self.dense(tensor);
        let read_only = (self.out.table_mut().key("read_only"), AttrId::UNIT);
        let memref =
            foreign_op(&mut self.out, "bufferization.to_buffer", &[tensor], ty, &[read_only]);
        Ok(Buffer { memref, tensor_type, element })
    }

    /// Room for a tensor of type `tensor_type`. `size` gives each dynamic dimension.
    pub(crate) fn allocate(
        &mut self,
        tensor_type: TypeId,
        mut size: impl FnMut(&mut Self, usize) -> Mixed,
    ) -> Result<Buffer, Refusal> {
        let (ty, element) = self.memref_type(tensor_type)?;
        let shape = self
            .out
            .table()
            .tensor(tensor_type)
            .map(|tensor| tensor.shape.clone())
            .unwrap_or_default();
        let mut sizes = Vec::new();
        for dim in (0..shape.len()).filter(|&dim| shape[dim] == DYNAMIC) {
            let size = size(self, dim);
            sizes.push(self.out.materialize(size));
        }
        let groups = self.out.operand_groups(&[sizes.len() as i64, 0]);
        let memref = foreign_op(&mut self.out, "memref.alloc", &sizes, ty, &[groups]);
        Ok(Buffer { memref, tensor_type, element })
    }

    /// The tensor that the runtime has written to `buffer`.
    pub(crate) fn filled(&mut self, buffer: Buffer) -> ValueId {
        let flags =
            ["restrict", "writable"].map(|name| (self.out.table_mut().key(name), AttrId::UNIT));
        foreign_op(
            &mut self.out,
            "bufferization.to_tensor",
            &[buffer.memref],
            buffer.tensor_type,
            &flags,
        )
    }

    /// Calls a function of the runtime that takes buffers and then indices.
    pub(crate) fn call(&mut self, external: &'static str, buffers: &[&Buffer], indices: &[Mixed]) {
        let mut operands: Vec<ValueId> = buffers.iter().map(|buffer| buffer.memref).collect();
        operands.extend(indices.iter().map(|&index| self.out.materialize(index)));
        if buffers.is_empty() {
            self.call_external(external, &operands, &[]);
            return;
        }
        let memrefs =
            buffers.iter().map(|buffer| (self.out.ty(buffer.memref), buffer.element.clone()));
        let adapter = Adapter { external, memrefs: memrefs.collect(), indices: indices.len() };
        let (number, _) = self.calls.adapters.insert_full(adapter);
        let name = self.calls.adapters[number].name(number);
        self.call_function(&name, &operands, &[]);
    }

    /// Calls a function of the runtime from indices to an index.
    pub(crate) fn ask(&mut self, external: &'static str, indices: &[i64]) -> Mixed {
        let operands: Vec<ValueId> = indices.iter().map(|&index| self.out.index(index)).collect();
        let call = self.call_external(external, &operands, &[TypeId::INDEX]);
        Mixed::Dynamic(self.out.result(call))
    }

    /// `func.call`.
    pub(crate) fn call_function(
        &mut self,
        name: &str,
        operands: &[ValueId],
        results: &[TypeId],
    ) -> OpId {
        let table = self.out.table_mut();
        let callee = table.intern_attr(Attr::Symbol(name.into()));
        let attrs = table.dictionary(&[(Key::CALLEE, callee)]);
        self.out.op(OpKind::FuncCall, operands, results, attrs, &[])
    }

    /// Ends the current block as the body of a function without results.
    pub(crate) fn close_function(&mut self, name: &str) -> OpId {
        self.out.terminator(OpKind::FuncReturn, &[]);
        let block = self.out.close_block();
        let arguments = self.out.arguments(block).to_vec();
        let ty = self.function_type(&arguments, &[]);
        let region = self.out.region(&[block]);
        let attrs = self.function_attrs(name, ty);
        self.out.op(OpKind::FuncFunc, &[], &[], attrs, &[region])
    }

    /// Hides a function from other modules, and from the linker.
    pub(crate) fn make_internal(&mut self, function: OpId) {
        self.make_private(function);
        let table = self.out.table_mut();
        let (key, linkage) = (
            table.key("llvm.linkage"),
            table.intern_attr(Attr::Opaque("#llvm.linkage<internal>".into())),
        );
        self.out.set_attr(function, key, linkage);
    }

    /// Writes the adapters, and declares the runtime's functions.
    pub(super) fn declare_calls(&mut self) {
        for (number, adapter) in std::mem::take(&mut self.calls.adapters).iter().enumerate() {
            self.write_adapter(adapter, number);
        }
        for (name, ty) in std::mem::take(&mut self.calls.externals) {
            let (attrs, region) = (self.function_attrs(name, ty), self.out.region(&[]));
            let function = self.out.op(OpKind::FuncFunc, &[], &[], attrs, &[region]);
            self.make_private(function);
        }
    }

    fn write_adapter(&mut self, adapter: &Adapter, number: usize) {
        let out = &mut self.out;
        out.open_block();
        let bytes = opaque_type(out, "memref<*xi8>".into());
        let mut operands = Vec::new();
        for (ty, element) in &adapter.memrefs {
            let memref = out.add_argument(*ty);
            let unranked = opaque_type(out, format!("memref<*x{}>", element.name));
            let unranked = foreign_op(out, "memref.cast", &[memref], unranked, &[]);
            operands.push(out.value_op(
                OpKind::BuiltinUnrealizedConversionCast,
                &[unranked],
                bytes,
                &[],
            ));
            operands.push(out.index(element.code()));
        }
        operands.extend((0..adapter.indices).map(|_| out.add_argument(TypeId::INDEX)));
        self.call_external(adapter.external, &operands, &[]);
        let function = self.close_function(&adapter.name(number));
        self.make_internal(function);
    }

    fn call_external(
        &mut self,
        name: &'static str,
        operands: &[ValueId],
        results: &[TypeId],
    ) -> OpId {
        let ty = self.function_type(operands, results);
        self.calls.externals.insert(name, ty);
        self.call_function(name, operands, results)
    }

    fn function_type(&mut self, operands: &[ValueId], results: &[TypeId]) -> TypeId {
        let inputs = operands.iter().map(|&operand| self.out.ty(operand)).collect();
        self.out.table_mut().intern_type(Type::Function { inputs, results: results.into() })
    }

    fn function_attrs(&mut self, name: &str, ty: TypeId) -> AttrId {
        let table = self.out.table_mut();
        let (name, ty) =
            (table.intern_attr(Attr::String(name.into())), table.intern_attr(Attr::Type(ty)));
        table.dictionary(&[(Key::SYM_NAME, name), (Key::FUNCTION_TYPE, ty)])
    }

    fn make_private(&mut self, function: OpId) {
        let private = self.out.table_mut().intern_attr(Attr::String("private".into()));
        self.out.set_attr(function, Key::SYM_VISIBILITY, private);
    }

    fn memref_type(&mut self, tensor_type: TypeId) -> Result<(TypeId, Element), Refusal> {
        let element = self.element(tensor_type)?;
        let mut text = String::from("memref<");
        for &size in self.out.table().tensor(tensor_type).iter().flat_map(|tensor| &tensor.shape) {
            let _ = if size == DYNAMIC { write!(text, "?x") } else { write!(text, "{size}x") };
        }
        Ok((opaque_type(&mut self.out, text + &element.name + ">"), element))
    }

    /// The entry of a tensor of indices.
    pub(super) fn entry(&mut self, list: ValueId, position: usize) -> Mixed {
        let position = self.out.index(position as i64);
        Mixed::Dynamic(self.out.value_op(
            OpKind::TensorExtract,
            &[list, position],
            TypeId::INDEX,
            &[],
        ))
    }
}

fn opaque_type(out: &mut Builder, text: String) -> TypeId {
    out.table_mut().intern_type(Type::Opaque(text.into()))
}

/// An op with one result that the op table has no row for.
fn foreign_op(
    out: &mut Builder,
    name: &str,
    operands: &[ValueId],
    ty: TypeId,
    properties: &[(Key, AttrId)],
) -> ValueId {
    let table = out.table_mut();
    let mut attrs = vec![(Key::OP_NAME, table.intern_attr(Attr::String(name.into())))];
    if !properties.is_empty() {
        attrs.push((Key::PROPERTIES, table.dictionary(properties)));
    }
    out.value_op(OpKind::Unknown, operands, ty, &attrs)
}
