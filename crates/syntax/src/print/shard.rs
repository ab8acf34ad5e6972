//! What each release writes in its own way in the sharding dialect, and what it cannot write.

use shardwright_ir::shard::Sharding;
use shardwright_ir::{Attr, DYNAMIC, Key, OpId, OpKind, ValueId};

use super::generic::{Entries, Entry, Value};
use super::number::{write_ints, write_string, write_symbol};
use super::printer::{Custom, Printer, require};
use crate::{Release, Releases};

impl<'a> Printer<'a> {
    /// Whether `op` is printed. If the release cannot say it, that is recorded.
    pub(super) fn admits(&mut self, op: OpId) -> bool {
        let (body, release) = (self.body, self.release);
        let kind = body.kind(op);
        let has = |key: Key| !body.array_attr(op, key).is_empty();
        let (what, help) = match (kind, release) {
            (OpKind::ShardSharding, Release::Llvm19) if has(Key::STATIC_HALO_SIZES) => {
                ("`halo_sizes`".into(), "LLVM 20 and later have it")
            }
            (OpKind::ShardSharding, Release::Llvm19) if has(Key::STATIC_SHARDED_DIMS_OFFSETS) => {
                ("`sharded_dims_offsets`".into(), "LLVM 20 and later have it")
            }
            // Each annotation writes it out.
            (OpKind::ShardSharding, Release::Llvm19) => return false,
            (OpKind::ShardSharding, Release::Llvm22 | Release::Trunk) if has(Key::PARTIAL_AXES) => {
                (
                    "a `partial` sharding".into(),
                    "keep to LLVM 19, 20 or 21, or partition the module first",
                )
            }
            (OpKind::ShardShard, Release::Llvm19) if self.sharding_of(op).is_none() => (
                "an annotation whose sharding is not a constant".into(),
                "LLVM 20 and later have it",
            ),
            (OpKind::ShardShardShape, Release::Llvm20)
                if body.operands(op).len() != 2
                    || body.array_attr(op, Key::DEVICE) != [DYNAMIC] =>
            {
                (
                    "`shard_shape` with a size that is a value, or a device that is not one value"
                        .into(),
                    "LLVM 21 and later have it",
                )
            }
            _ if !Releases::having(kind).contains(release) => {
                (format!("`{}`", kind.name()), "LLVM 21 and later have every op of the dialect")
            }
            _ => return true,
        };
        self.cannot_say(op, &what, help);
        false
    }

    /// The sharding of an annotation, if an op of this body spells it out.
    fn sharding_of(&self, op: OpId) -> Option<Sharding> {
        let &[_, sharding] = self.body.operands(op) else { return None };
        Sharding::of(self.body, self.body.defining_op(sharding)?)
    }

    /// `<@grid, [[0]], partial = sum[1]>`.
    fn inline_sharding(&mut self, op: OpId) -> Custom {
        let sharding = self.sharding_of(op)?;
        self.out.push('<');
        write_symbol(self.out, &sharding.grid);
        self.text(", ");
        if sharding.split_axes.is_empty() && self.options.names == crate::Names::Source {
            self.text("[[]]");
        } else {
            self.axis_lists(&sharding.split_axes);
        }
        if !sharding.partial_axes.is_empty() {
            self.out.extend([", partial = ", sharding.partial_kind.name()]);
            write_ints(self.out, &sharding.partial_axes);
        }
        self.out.push('>');
        Some(())
    }

    /// Whether the custom form of `op` is not the one in the table.
    pub(super) fn has_other_shard_form(&self, op: OpId) -> bool {
        match (self.body.kind(op), self.release) {
            (OpKind::ShardShard, Release::Llvm19) | (OpKind::ShardShardShape, Release::Llvm20) => {
                true
            }
            (OpKind::ShardGrid, Release::Trunk) => {
                self.body.attr_id(op, Key::SYM_VISIBILITY).is_some()
            }
            _ => false,
        }
    }

    pub(super) fn other_shard_form(&mut self, op: OpId) -> Custom {
        let body = self.body;
        self.out.push(' ');
        match (body.kind(op), body.operands(op)) {
            (OpKind::ShardGrid, []) => {
                let Attr::String(visibility) = body.attr(op, Key::SYM_VISIBILITY)? else {
                    return None;
                };
                write_string(self.out, visibility);
                self.symbol_name(op)?;
                self.text("(shape = ");
                self.shape(self.constants(op, Key::SHAPE)?)?;
                self.out.push(')');
                self.attributes(op, " ", &[Key::SYM_VISIBILITY, Key::SYM_NAME, Key::SHAPE]);
                return Some(());
            }
            (OpKind::ShardShard, &[source, _]) => {
                require(self.types_of(body.results(op)).eq([body.ty(source)]))?;
                self.value(source);
                self.text(" to ");
                self.inline_sharding(op)?;
                if body.attr_id(op, Key::ANNOTATE_FOR_USERS).is_some() {
                    self.text(" annotate_for_users");
                }
                self.attributes(op, " ", &[Key::ANNOTATE_FOR_USERS]);
            }
            (OpKind::ShardShardShape, operands) => {
                self.shape(self.constants(op, Key::DIMS)?)?;
                for &operand in operands {
                    self.out.push(' ');
                    self.value(operand);
                }
                self.attributes(op, " ", &[Key::DIMS, Key::DEVICE, Key::OPERAND_SEGMENT_SIZES]);
            }
            _ => return None,
        }
        self.text(" : ");
        self.bare_results(op);
        Some(())
    }

    /// Turns `entries` into those of the release's generic form, and returns its operands.
    pub(super) fn respell(&mut self, op: OpId, entries: &mut Entries<'a>) -> &'a [ValueId] {
        let (operands, start) = (self.body.operands(op), self.out.len());
        match (self.body.kind(op), self.release) {
            (OpKind::ShardShard, Release::Llvm19) if self.inline_sharding(op).is_some() => {
                let value = Value::Made(format!("#mesh.shard{}", self.out.split_off(start)));
                entries.push(Entry { name: "shard", value, is_property: true });
                return &operands[..1];
            }
            (OpKind::ShardShardShape, Release::Llvm20) => {
                entries.retain(|entry| !matches!(entry.name, "device" | "operandSegmentSizes"));
                for entry in entries.iter_mut().filter(|entry| entry.name == "dims") {
                    entry.name = "shape";
                }
            }
            _ => {}
        }
        operands
    }
}
