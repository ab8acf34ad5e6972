//! The spelling of attributes.

use shardwright_ir::shard::ReductionKind;
use shardwright_ir::{AffineMap, Attr, AttrId, IteratorKind, Scalar};

use super::affine::write_map;
use super::number::{
    write_bits, write_identifier, write_int, write_ints, write_scalar, write_string, write_symbol,
};
use super::writer::Writer;
use crate::Release;

pub(super) fn iterator_name(kind: IteratorKind) -> &'static str {
    match kind {
        IteratorKind::Parallel => "parallel",
        IteratorKind::Reduction => "reduction",
    }
}

/// `#map`, `#map1` and so on.
pub(super) fn write_map_name(out: &mut String, number: usize) {
    out.push_str("#map");
    if number > 0 {
        write_int(out, number as i64);
    }
}

impl Writer<'_> {
    pub(super) fn spell_attr(&mut self, attr: AttrId) {
        match &self.table[attr] {
            Attr::Unit => self.text("unit"),
            &Attr::Number { bits, ty } => {
                write_bits(self.out, bits, ty);
                if ty != Scalar::Int(1) {
                    self.text(" : ");
                    write_scalar(self.out, ty);
                }
            }
            Attr::String(text) => write_string(self.out, text),
            Attr::Symbol(name) => write_symbol(self.out, name),
            &Attr::Type(ty) => self.ty(ty),
            Attr::List(items) => {
                self.out.push('[');
                self.commas(items.iter().copied(), Self::list_item);
                self.out.push(']');
            }
            Attr::Dictionary(entries) => self.dictionary(entries, Self::entry_value),
            Attr::Array(ty, values) => self.array(*ty, values),
            Attr::Map(map) => self.map(map),
            Attr::Dense { ty, literal } => {
                self.text("dense<");
                let scalar = self.table.scalar(*ty).filter(|_| self.respells_splats);
                match scalar.and_then(|scalar| Some((scalar.parse(literal)?, scalar))) {
                    Some((bits, scalar)) => _ = write_bits(self.out, bits, scalar),
                    None => self.literal(literal),
                }
                self.text("> : ");
                self.ty(*ty);
            }
            Attr::Resource { ty, name } => {
                self.text("dense_resource<");
                write_identifier(self.out, name);
                self.text("> : ");
                self.ty(*ty);
            }
            &Attr::Iterator(kind) => {
                self.out.extend(["#linalg.iterator_type<", iterator_name(kind), ">"]);
            }
            &Attr::Reduction(kind) => self.reduction(kind),
            // LLVM 19 has no such attribute, and a list of lists says the same.
            Attr::AxisLists(lists) if self.release == Release::Llvm19 => self.axis_lists(lists),
            Attr::AxisLists(lists) => {
                self.out.extend(["#", self.release.dialect(), "<axisarray"]);
                self.axis_lists(lists);
                self.out.push('>');
            }
            Attr::Enum { name, case } => match name.split_once(' ') {
                Some((dialect, mnemonic)) => {
                    self.out.extend(["#", dialect, "<", mnemonic, " ", case, ">"])
                }
                None => self.out.extend(["#", name, "<", case, ">"]),
            },
            Attr::Dot(dims) => self.record("#stablehlo.dot", &**dims),
            Attr::DotAlgorithm(algorithm) => self.record("#stablehlo.dot_algorithm", &**algorithm),
            Attr::RaggedDot(dims) => self.record("#chlo.ragged_dot", &**dims),
            Attr::Convolution(dims) => self.convolution_attr(dims),
            Attr::Gather(dims) => self.record("#stablehlo.gather", &**dims),
            Attr::Scatter(dims) => self.record("#stablehlo.scatter", &**dims),
            Attr::Channel(channel) => self.record("#stablehlo.channel_handle", &**channel),
            Attr::MeshAxes(groups) => self.mesh_axes(groups),
            Attr::Mesh(mesh) => self.between(["#sdy.mesh", ""], |writer| writer.mesh(mesh)),
            Attr::Sharding(sharding) => {
                self.between(["#sdy.sharding", ""], |writer| writer.sharding(sharding))
            }
            Attr::Shardings(all) => {
                self.between(["#sdy.sharding_per_value<", ">"], |writer| writer.shardings(all))
            }
            Attr::ManualAxes(axes) => {
                self.between(["#sdy<manual_axes", ">"], |writer| writer.manual_axes(axes))
            }
            Attr::ShardingRule(rule) => self.sharding_rule(rule),
            Attr::Opaque(text) => self.text(text),
        }
    }

    /// In a list, `i64` and `f64` go without saying.
    fn list_item(&mut self, item: AttrId) {
        match self.table[item] {
            Attr::Number { bits, ty: ty @ (Scalar::Int(64) | Scalar::F64) } => {
                if write_bits(self.out, bits, ty) {
                    self.text(" : f64");
                }
            }
            _ => self.attr(item),
        }
    }

    pub(super) fn array(&mut self, ty: Scalar, values: &[i64]) {
        if let (Scalar::Int(64), [_, ..]) = (ty, values) {
            self.text("array<i64: ");
            self.commas(values, |writer, &value| write_int(writer.out, value));
            return self.out.push('>');
        }
        self.text("array<");
        write_scalar(self.out, ty);
        if !values.is_empty() {
            self.text(": ");
        }
        self.commas(values, |writer, &value| {
            _ = write_bits(writer.out, value as u64 & ty.mask(), ty)
        });
        self.out.push('>');
    }

    pub(super) fn map(&mut self, map: &AffineMap) {
        let Some(numbers) = &mut self.maps else { return write_map(self.out, map) };
        let next = numbers.len();
        write_map_name(self.out, *numbers.entry(map.clone()).or_insert(next));
    }

    fn reduction(&mut self, kind: ReductionKind) {
        match self.release {
            Release::Llvm19 => self.out.extend(["#mesh.partial<", kind.name(), ">"]),
            release => self.out.extend(["#", release.dialect(), "<partial ", kind.name(), ">"]),
        }
    }

    /// `[[0], [1, 2]]`.
    pub(super) fn axis_lists(&mut self, lists: &[Box<[i64]>]) {
        self.out.push('[');
        self.commas(lists, |writer, axes| write_ints(writer.out, axes));
        self.out.push(']');
    }
}
