//! The structured attributes of StableHLO and CHLO.

use shardwright_ir::Attr;
use shardwright_ir::sdy::{Mesh, MeshAxes, MeshRef};
use shardwright_ir::stablehlo::{ConvolutionDimensions, Field, Record};

use super::number::{write_int, write_ints, write_scalar, write_string, write_symbol};
use super::writer::Writer;
use crate::format::Stripped;

impl Writer<'_> {
    /// `attr` as a custom form writes it, if it is what that expects.
    pub(super) fn stripped(&mut self, stripped: Stripped, attr: &Attr) -> Option<()> {
        match (stripped, attr) {
            (Stripped::Dot, Attr::Dot(dims)) => {
                let batch = [&dims.lhs_batching_dimensions, &dims.rhs_batching_dimensions];
                if batch.iter().any(|side| !side.is_empty()) {
                    self.between(["batching_dims = ", ", "], |writer| {
                        writer.paired(batch[0], batch[1])
                    });
                }
                self.text("contracting_dims = ");
                self.paired(&dims.lhs_contracting_dimensions, &dims.rhs_contracting_dimensions);
            }
            (Stripped::DotAlgorithm, Attr::DotAlgorithm(algorithm)) => {
                self.record("", &**algorithm)
            }
            (Stripped::Convolution, Attr::Convolution(dims)) => self.text(&lettered(dims)?),
            (Stripped::Mesh, Attr::Mesh(mesh)) => self.mesh(mesh),
            (Stripped::Sharding, Attr::Sharding(sharding)) => self.sharding(sharding),
            (Stripped::Shardings, Attr::Shardings(shardings)) => self.shardings(shardings),
            (Stripped::ManualAxes, Attr::ManualAxes(axes)) => self.manual_axes(axes),
            _ => return None,
        }
        Some(())
    }

    fn dims(&mut self, dims: &[usize]) {
        self.list(["[", "]"], dims, |writer, &dim| write_int(writer.out, dim as i64));
    }

    fn paired(&mut self, lhs: &[usize], rhs: &[usize]) {
        self.dims(lhs);
        self.text(" x ");
        self.dims(rhs);
    }

    /// `name<field = value, ..>`.
    pub(super) fn record(&mut self, name: &str, record: &impl Record) {
        self.text(name);
        self.between(["<", ">"], |writer| writer.fields(record));
    }

    /// Empty lists go without saying.
    fn fields(&mut self, record: &impl Record) {
        let mut record = record.clone();
        let mut fields = record.fields();
        fields.retain(|(_, field)| match field {
            Field::Dims(dims) => !dims.is_empty(),
            Field::Type(ty) => ty.is_some(),
            Field::Number(_) | Field::Flag(_) => true,
        });
        self.commas(fields, |writer, (name, field)| {
            writer.out.extend([name, " = "]);
            match field {
                Field::Number(number) => write_int(writer.out, *number as i64),
                Field::Dims(dims) => writer.dims(dims),
                Field::Type(ty) => ty.iter().for_each(|&ty| write_scalar(writer.out, ty)),
                Field::Flag(flag) => writer.text(if *flag { "true" } else { "false" }),
            }
        });
    }

    pub(super) fn convolution_attr(&mut self, dims: &ConvolutionDimensions) {
        self.between(["#stablehlo.conv<", ">"], |writer| match lettered(dims) {
            Some(text) => writer.text(&text),
            None => writer.between(["raw ", ""], |writer| writer.fields(dims)),
        });
    }

    pub(super) fn mesh_axes(&mut self, MeshAxes { mesh, axes }: &MeshAxes) {
        self.text("#stablehlo.replica_group_mesh_axes<mesh = ");
        match mesh {
            MeshRef::Symbol(name) => write_symbol(self.out, name),
            MeshRef::Inline(mesh) => {
                self.between(["#stablehlo.mesh<", ">"], |writer| writer.hlo_mesh(mesh))
            }
        }
        self.list([", axes = [", "]>"], axes, |writer, axis| {
            writer.text("#stablehlo.axis_ref<name = ");
            write_string(writer.out, &axis.name);
            if let Some(part) = axis.part {
                writer.text(", sub_axis_info = ");
                writer.sub_axis(part);
            }
            writer.text(">");
        });
    }

    fn hlo_mesh(&mut self, Mesh { axes, device_ids }: &Mesh) {
        self.list(["axes=[", "]"], axes, |writer, (name, size)| {
            writer.between(["<name = ", ", size = "], |writer| write_string(writer.out, name));
            writer.between(["", ">"], |writer| write_int(writer.out, *size));
        });
        if !device_ids.is_empty() {
            self.between([", device_ids=dense<", ">"], |writer| write_ints(writer.out, device_ids));
            self.text(&format!(" : tensor<{}xi64>", device_ids.len()));
        }
    }
}

/// `[b, 0, f]x[0, i, o]->[b, 0, f]`, if each side names each of its dimensions once.
fn lettered(it: &ConvolutionDimensions) -> Option<String> {
    let side = |letters: [&str; 2], named: [usize; 2], spatial: &[usize]| {
        let mut labels = vec![None; 2 + spatial.len()];
        let names = letters
            .map(String::from)
            .into_iter()
            .chain((0..).map(|number: usize| number.to_string()));
        for (&dim, name) in named.iter().chain(spatial).zip(names) {
            *labels.get_mut(dim)? = Some(name);
        }
        Some(labels.into_iter().collect::<Option<Vec<_>>>()?.join(", "))
    };
    Some(format!(
        "[{}]x[{}]->[{}]",
        side(
            ["b", "f"],
            [it.input_batch_dimension, it.input_feature_dimension],
            &it.input_spatial_dimensions
        )?,
        side(
            ["i", "o"],
            [it.kernel_input_feature_dimension, it.kernel_output_feature_dimension],
            &it.kernel_spatial_dimensions
        )?,
        side(
            ["b", "f"],
            [it.output_batch_dimension, it.output_feature_dimension],
            &it.output_spatial_dimensions
        )?,
    ))
}
