//! The sharding dialect: its attributes, and what each release writes in its own way.

use std::ops::Range;

use shardwright_ir::shard::{ReductionKind, Sharding};
use shardwright_ir::{Attr, AttrId, DYNAMIC, Family, Key, OpKind, Scalar, TypeId, ValueId};
use smallvec::SmallVec;

use super::Parser;
use super::draft::Draft;
use super::scope::Mention;
use crate::error::Parse;
use crate::release::KEY_NAMES;
use crate::{Release, Releases, SyntaxError};

const AXIS: Scalar = Scalar::Int(16);

impl<'a> Parser<'a> {
    /// `[[0], [1, 2]]`.
    pub(super) fn axis_lists(&mut self) -> Parse<Attr> {
        self.lists_of_axes().map(Attr::AxisLists)
    }

    fn lists_of_axes(&mut self) -> Parse<Box<[Box<[i64]>]>> {
        let mut lists = Vec::new();
        self.list(b"[]", |parser| {
            if parser.peek() != b'[' {
                return Err(parser.expected("a list of grid axes").helped(
                    "`split_axes` has one list for each dimension of the tensor, as in `[[0], [1]]`",
                ));
            }
            parser.integers(AXIS).map(|axes| lists.push(axes[..].into()))
        })?;
        Ok(lists.into())
    }

    /// `max`, or `<max>` as in LLVM 19.
    pub(super) fn reduction(&mut self) -> Parse<Attr> {
        let is_old = self.eat(b'<');
        let kind = self.reduction_kind()?;
        if is_old {
            self.expect(b'>')?;
        }
        self.releases &=
            if is_old { Releases::only(Release::Llvm19) } else { Releases::since(Release::Llvm20) };
        Ok(Attr::Reduction(kind))
    }

    fn reduction_kind(&mut self) -> Parse<ReductionKind> {
        let found = ReductionKind::ALL.into_iter().find(|kind| self.eat_token(kind.name()));
        found.ok_or_else(|| {
            let names = ReductionKind::ALL.map(ReductionKind::name).join(", ");
            self.expected("a reduction kind").helped(format!("the kinds are {names}"))
        })
    }

    /// The attribute whose `name` has been read, if it is one of this dialect that we store apart.
    pub(super) fn shard_attribute(&mut self, name: &str) -> Parse<Option<Attr>> {
        let start = self.at;
        let releases = match name {
            "#mesh.partial" => return self.reduction().map(Some),
            "#mesh" => Releases::MESH & Releases::since(Release::Llvm20),
            "#shard" => Releases::SHARD,
            _ => return Ok(None),
        };
        self.expect(b'<')?;
        let attr = if self.eat_token("partial") {
            Attr::Reduction(self.reduction_kind()?)
        } else if self.eat_token("axisarray") {
            self.axis_lists()?
        } else {
            self.at = start;
            return Ok(None);
        };
        self.releases &= releases;
        self.expect(b'>').map(|()| Some(attr))
    }

    /// Reads the custom form of `op` if it is not the one in the table.
    pub(super) fn other_shard_form(&mut self, op: &mut Draft<'a>) -> Parse<bool> {
        let is_mesh = self.byte(op.span.start) == b'm';
        match op.kind {
            OpKind::ShardGrid if self.peek() == b'"' => {
                self.releases &= Releases::only(Release::Trunk);
                let visibility = self.word_or_string("a visibility")?.into();
                op.entries.push((Key::SYM_VISIBILITY, self.intern(Attr::String(visibility))));
                Ok(false)
            }
            OpKind::ShardShard if is_mesh => self.inline_annotation(op),
            OpKind::ShardShardShape if is_mesh && !self.sees("dims") => {
                let shape = self.shape()?;
                self.set_array(op, Key::SHAPE, Scalar::Int(64), &shape);
                self.operand_of(op, 0, TypeId::SHARDING)?;
                self.operand_of(op, 0, TypeId::INDEX)?;
                self.attributes(op)?;
                self.expect(b':')?;
                op.results = self.types()?;
                Ok(true)
            }
            _ => Ok(false),
        }
    }

    /// `%a to <@grid, [[0]]> : type`, as in LLVM 19.
    fn inline_annotation(&mut self, op: &mut Draft<'a>) -> Parse<bool> {
        let start = self.at;
        self.operand(op, 0)?;
        self.expect_token("to")?;
        let sharding = match self.peek() {
            b'<' => {
                let open = self.at;
                self.inline_sharding()?;
                let text = self.text_from(open)?;
                self.intern(Attr::Opaque(text))
            }
            b'#' => self.attribute()?,
            _ => {
                self.at = start;
                op.operands.clear();
                return Ok(false);
            }
        };
        op.entries.push((self.out.table_mut().key("shard"), sharding));
        if self.eat_token("annotate_for_users") {
            op.entries.push((Key::ANNOTATE_FOR_USERS, AttrId::UNIT));
        }
        self.attributes(op)?;
        self.expect(b':')?;
        let ty = self.ty()?;
        op.operands[0].ty = Some(ty);
        op.results.push(ty);
        Ok(true)
    }

    /// `<@grid, [[0]], partial = sum[1]>`, with or without `#mesh.shard` before it.
    fn inline_sharding(&mut self) -> Parse<Sharding> {
        self.eat_token("#mesh.shard");
        self.expect(b'<')?;
        let grid = self.symbol()?.into();
        self.expect(b',')?;
        let mut sharding =
            Sharding { grid, split_axes: self.lists_of_axes()?, ..Sharding::default() };
        if self.eat(b',') {
            self.expect_token("partial")?;
            self.expect(b'=')?;
            sharding.partial_kind = self.reduction_kind()?;
            sharding.partial_axes = self.integers(AXIS)?[..].into();
        }
        self.expect(b'>').map(|()| sharding)
    }

    /// Gives an op of any release the operands and attributes of LLVM 22, with all their defaults.
    pub(super) fn modernize(
        &mut self,
        op: &mut Draft<'a>,
        operands: &mut SmallVec<[ValueId; 8]>,
    ) -> Parse {
        let is_mesh = self.text[op.span.clone()].trim_start_matches('"').starts_with("mesh.");
        let written = self.out.table().entries(op.dictionary).len();
        if written > 0 || op.entries.is_empty() || self.byte(op.span.start) == b'"' {
            self.spread(op);
            self.rename_keys(op, is_mesh);
        }
        match op.kind {
            OpKind::ShardShard if is_mesh && operands.len() == 1 => {
                let key = self.out.table_mut().key("shard");
                if let Some(attr) = op.take(key) {
                    let name = op.names.first().map(|name| name.0);
                    operands.push(self.sharding_op(attr, name, op.span.clone())?);
                }
            }
            OpKind::ShardShard => self.releases &= Releases::since(Release::Llvm20),
            OpKind::ShardShardShape => match op.take(Key::SHAPE) {
                Some(shape) => {
                    self.releases &= Releases::only(Release::Llvm20);
                    op.entries.push((Key::DIMS, shape));
                    self.set_array(op, Key::DEVICE, Scalar::Int(64), &[DYNAMIC]);
                    self.set_array(op, Key::OPERAND_SEGMENT_SIZES, Scalar::Int(32), &[0, 1, 1]);
                }
                None => self.releases &= Releases::since(Release::Llvm21),
            },
            OpKind::ShardSharding if !is_mesh && op.get(Key::PARTIAL_AXES).is_some() => {
                let message = "`shard.sharding` has no `partial`: LLVM 22 removed it";
                return Err(SyntaxError::at(op.span.clone(), message).helped(
                    "finish the reduction with `shard.all_reduce`, or use the `mesh` dialect",
                ));
            }
            _ => {}
        }
        self.add_defaults(op);
        Ok(())
    }

    fn rename_keys(&mut self, op: &mut Draft<'a>, is_mesh: bool) {
        let dialect = if is_mesh { Releases::MESH } else { Releases::SHARD };
        let Some(format) = crate::format::Format::of(op.kind) else { return };
        for entry in &mut op.entries {
            let name = self.out.table().key_name(entry.0);
            // The custom form has already given its attributes their keys.
            if let Some(row) = KEY_NAMES.iter().find(|row| row.1 == name)
                && format.keys.contains(&row.0)
                && (row.2 & dialect).contains((row.2 & dialect).preferred())
                && (row.0 != entry.0 || self.byte(op.span.start) == b'"')
            {
                entry.0 = row.0;
                self.releases &= row.2;
            }
        }
    }

    /// Writes the `shard.sharding` op for the attribute of a `mesh.shard` with the result `name`.
    fn sharding_op(
        &mut self,
        attr: AttrId,
        name: Option<Mention>,
        span: Range<usize>,
    ) -> Parse<ValueId> {
        let Attr::Opaque(text) = self.out.table()[attr].clone() else {
            return Err(SyntaxError::at(span, "expected a sharding such as `<@mesh, [[0]]>`"));
        };
        self.releases &= Releases::only(Release::Llvm19);
        let sharding = self.elsewhere(&text, span.clone(), |parser| parser.inline_sharding())?;
        let value = sharding.write(self.out);
        self.place(span);
        if let Some(name) = name {
            // The annotation has one result, so no other value has this name.
            self.name_value(value, name.with_member(1));
        }
        Ok(value)
    }

    fn add_defaults(&mut self, op: &mut Draft<'a>) {
        use OpKind::*;
        let arrays: &[(Key, Scalar)] = match op.kind {
            ShardGridShape | ShardProcessMultiIndex => &[(Key::AXES, AXIS)],
            ShardSharding => &[
                (Key::STATIC_HALO_SIZES, Scalar::Int(64)),
                (Key::STATIC_SHARDED_DIMS_OFFSETS, Scalar::Int(64)),
            ],
            ShardUpdateHalo => &[(Key::STATIC_HALO_SIZES, Scalar::Int(64))],
            _ if op.kind.family() == Family::Collective => &[(Key::GRID_AXES, AXIS)],
            _ => &[],
        };
        for &(key, ty) in arrays {
            if op.get(key).is_none() {
                self.set_array(op, key, ty, &[]);
            }
        }
        if matches!(op.kind, ShardAllReduce | ShardReduce | ShardReduceScatter)
            && op.get(Key::REDUCTION).is_none()
        {
            op.entries.push(self.out.reduction_attr(ReductionKind::Sum));
        }
    }
}
