//! The attributes of Shardy's dialect.

use std::sync::Arc;

use shardwright_ir::sdy::{
    AxisRef, DimensionSharding, FactorMapping, Mesh, MeshRef, ShardingRule, SubAxis, TensorSharding,
};

use super::number::{write_int, write_ints, write_string, write_symbol};
use super::writer::Writer;
use crate::lexical::factor_name;

impl Writer<'_> {
    /// `<["x"=2, "y"=4], device_ids=[..]>`.
    pub(super) fn mesh(&mut self, mesh: &Mesh) {
        self.list(["<[", "]"], &mesh.axes, |writer, (name, size)| {
            write_string(writer.out, name);
            writer.out.push('=');
            write_int(writer.out, *size);
        });
        if !mesh.device_ids.is_empty() {
            self.text(", device_ids=");
            write_ints(self.out, &mesh.device_ids);
        }
        self.out.push('>');
    }

    /// `<@mesh, [{"x"}, {?}]>`.
    pub(super) fn sharding(&mut self, sharding: &TensorSharding) {
        self.out.push('<');
        match &sharding.mesh {
            MeshRef::Symbol(name) => write_symbol(self.out, name),
            MeshRef::Inline(mesh) => self.between(["mesh", ""], |writer| writer.mesh(mesh)),
        }
        self.list([", [", "]"], &sharding.dimensions, Self::dimension_sharding);
        for (opening, axes) in
            [(", replicated={", &sharding.replicated), (", unreduced={", &sharding.unreduced)]
        {
            if !axes.is_empty() {
                self.list([opening, "}"], axes, Self::axis);
            }
        }
        self.out.push('>');
    }

    pub(super) fn shardings(&mut self, shardings: &[Arc<TensorSharding>]) {
        self.list(["[", "]"], shardings, |writer, sharding| writer.sharding(sharding));
    }

    pub(super) fn manual_axes(&mut self, names: &[Box<str>]) {
        self.list(["{", "}"], names, |writer, name| write_string(writer.out, name));
    }

    fn dimension_sharding(&mut self, dimension: &DimensionSharding) {
        let closing = match (dimension.is_open, dimension.axes.is_empty()) {
            (false, _) => "}",
            (true, true) => "?}",
            (true, false) => ", ?}",
        };
        self.list(["{", closing], &dimension.axes, Self::axis);
        if let Some(priority) = dimension.priority {
            self.out.push('p');
            write_int(self.out, priority.into());
        }
    }

    fn axis(&mut self, axis: &AxisRef) {
        write_string(self.out, &axis.name);
        if let Some(part) = axis.part {
            self.out.push(':');
            self.sub_axis(part);
        }
    }

    pub(super) fn sub_axis(&mut self, part: SubAxis) {
        self.between(["(", ")"], |writer| write_int(writer.out, part.pre_size));
        write_int(self.out, part.size);
    }

    pub(super) fn sharding_rule(&mut self, rule: &ShardingRule) {
        self.list(["#sdy.op_sharding_rule<(", ")"], &rule.operands, Self::factor_mapping);
        self.list(["->(", ")"], &rule.results, Self::factor_mapping);
        if !rule.sizes.is_empty() {
            self.list([" {", "}"], rule.sizes.iter().enumerate(), |writer, (factor, &size)| {
                writer.out.extend([&factor_name(factor), "="]);
                write_int(writer.out, size);
            });
        }
        for (opening, factors) in [
            (" reduction={", &rule.reduction),
            (" need_replication={", &rule.need_replication),
            (" permutation={", &rule.permutation),
            (" blocked_propagation={", &rule.blocked_propagation),
        ] {
            if !factors.is_empty() {
                self.list([opening, "}"], factors, |writer, &factor| {
                    writer.text(&factor_name(factor))
                });
            }
        }
        self.text(if rule.is_custom { ", custom>" } else { ">" });
    }

    fn factor_mapping(&mut self, mapping: &FactorMapping) {
        self.list(["[", "]"], mapping, |writer, factors| match factors[..] {
            [] => writer.out.push('*'),
            _ => writer.out.extend(factors.iter().map(|&factor| factor_name(factor))),
        });
    }
}
