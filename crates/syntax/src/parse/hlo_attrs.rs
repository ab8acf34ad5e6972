//! The structured attributes of StableHLO and CHLO.

use std::sync::Arc;

use shardwright_ir::sdy::{AxisRef, Mesh, MeshAxes, MeshRef};
use shardwright_ir::stablehlo::{
    ChannelHandle, ConvolutionDimensions, Dims, DotAlgorithm, DotDimensions, Field,
    GatherDimensions, RaggedDotDimensions, Record, ScatterDimensions,
};
use shardwright_ir::{Attr, AttrId, Elements, Scalar, Type};

use super::Parser;
use crate::enumerations::dialect_enumeration;
use crate::error::Parse;
use crate::format::Stripped;

impl Parser<'_> {
    /// The attribute whose `name` has been read, if it is one of these dialects that we store apart.
    pub(super) fn hlo_attribute(&mut self, name: &str) -> Parse<Option<Attr>> {
        Ok(Some(match name {
            "#stablehlo.dot" => self.record::<DotDimensions>()?.into(),
            "#stablehlo.dot_algorithm" => self.record::<DotAlgorithm>()?.into(),
            "#chlo.ragged_dot" => self.record::<RaggedDotDimensions>()?.into(),
            "#stablehlo.gather" => self.record::<GatherDimensions>()?.into(),
            "#stablehlo.scatter" => self.record::<ScatterDimensions>()?.into(),
            "#stablehlo.channel_handle" => self.record::<ChannelHandle>()?.into(),
            "#stablehlo.conv" => self
                .angled(|parser| match parser.eat_token("raw") {
                    true => parser.fields(),
                    false => parser.convolution_dimensions(),
                })?
                .into(),
            "#stablehlo.replica_group_mesh_axes" => {
                Attr::MeshAxes(Box::new(self.angled(Self::mesh_axes)?))
            }
            "#stablehlo" | "#chlo" => {
                let start = self.at;
                self.expect(b'<')?;
                let Some(name) =
                    dialect_enumeration(&name[1..], self.word("the name of an attribute")?)
                else {
                    self.at = start;
                    return Ok(None);
                };
                let case = self.case(name)?;
                self.expect(b'>').map(|()| case)?
            }
            _ => return Ok(None),
        }))
    }

    /// An attribute as a custom form writes it.
    pub(super) fn stripped(&mut self, stripped: Stripped) -> Parse<AttrId> {
        let attr = match stripped {
            _ if self.peek() == b'#' => return self.attribute(),
            Stripped::Dot => self.dot_dimensions()?.into(),
            Stripped::DotAlgorithm => self.record::<DotAlgorithm>()?.into(),
            Stripped::Convolution => self.convolution_dimensions()?.into(),
            Stripped::Mesh => Attr::Mesh(self.mesh()?),
            Stripped::Sharding => return self.sharding_attribute(),
            Stripped::Shardings => self.shardings()?,
            Stripped::ManualAxes => self.manual_axes()?,
        };
        Ok(self.intern(attr))
    }

    /// A bare case of the enumeration `name`.
    pub(super) fn case(&mut self, name: &'static str) -> Parse<Attr> {
        Ok(Attr::Enum { name, case: self.word("a keyword")?.into() })
    }

    /// Runs `read` on what is between `<` and `>`.
    pub(super) fn angled<T>(&mut self, read: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        self.expect(b'<')?;
        let inner = read(self)?;
        self.expect(b'>').map(|()| inner)
    }

    /// `name =`.
    pub(super) fn field_name(&mut self, name: &str) -> Parse {
        self.expect_token(name).and_then(|()| self.expect(b'='))
    }

    pub(super) fn flag(&mut self) -> Parse<bool> {
        let found = [("true", true), ("false", false), ("1", true), ("0", false)]
            .into_iter()
            .find(|it| self.eat_token(it.0));
        found.map(|it| it.1).ok_or_else(|| self.expected("`true` or `false`"))
    }

    fn count(&mut self) -> Parse<usize> {
        let start = self.start();
        self.integer(Scalar::Int(64))?
            .try_into()
            .map_err(|_| self.error_from(start, "this number cannot be negative"))
    }

    fn dims(&mut self) -> Parse<Dims> {
        let mut dims = Dims::new();
        self.list(b"[]", |parser| parser.count().map(|dim| dims.push(dim)))?;
        Ok(dims)
    }

    fn record<R: Record>(&mut self) -> Parse<R> {
        self.angled(Self::fields)
    }

    /// `name = value, ..` in any order, up to a `>`.
    fn fields<R: Record>(&mut self) -> Parse<R> {
        let mut record = R::default();
        let mut unread = record.fields();
        while self.peek() != b'>' {
            let Some(position) = unread.iter().position(|field| self.eat_token(field.0)) else {
                let names = Vec::from_iter(unread.iter().map(|field| format!("`{}`", field.0)));
                return Err(self.expected(&[&names[..], &["`>`".into()]].concat().join(" or ")));
            };
            self.expect(b'=')?;
            match unread.remove(position).1 {
                Field::Number(number) => *number = self.count()?,
                Field::Dims(dims) => *dims = self.dims()?,
                Field::Flag(flag) => *flag = self.flag()?,
                Field::Type(slot) => {
                    let (start, ty) = (self.start(), self.ty()?);
                    let Type::Scalar(scalar) = self.out.table()[ty] else {
                        return Err(self.error_from(start, "expected the type of a number"));
                    };
                    *slot = Some(scalar);
                }
            }
            if !self.eat(b',') {
                break;
            }
        }
        drop(unread);
        Ok(record)
    }

    fn dot_dimensions(&mut self) -> Parse<DotDimensions> {
        let pair = |parser: &mut Self, name| {
            parser.field_name(name)?;
            let lhs = parser.dims()?;
            parser.expect(b'x')?;
            Parse::Ok((lhs, parser.dims()?))
        };
        let mut dims = DotDimensions::default();
        if self.sees("batching_dims") {
            (dims.lhs_batching_dimensions, dims.rhs_batching_dimensions) =
                pair(self, "batching_dims")?;
            self.expect(b',')?;
        }
        (dims.lhs_contracting_dimensions, dims.rhs_contracting_dimensions) =
            pair(self, "contracting_dims")?;
        Ok(dims)
    }

    fn convolution_dimensions(&mut self) -> Parse<ConvolutionDimensions> {
        let mut it = ConvolutionDimensions::default();
        ([it.input_batch_dimension, it.input_feature_dimension], it.input_spatial_dimensions) =
            self.lettered(["b", "f"])?;
        self.expect(b'x')?;
        (
            [it.kernel_input_feature_dimension, it.kernel_output_feature_dimension],
            it.kernel_spatial_dimensions,
        ) = self.lettered(["i", "o"])?;
        self.expect_token("->")?;
        ([it.output_batch_dimension, it.output_feature_dimension], it.output_spatial_dimensions) =
            self.lettered(["b", "f"])?;
        Ok(it)
    }

    /// `[b, 0, 1, f]`: where the two `letters` stand, and where each number does.
    fn lettered(&mut self, letters: [&str; 2]) -> Parse<([usize; 2], Dims)> {
        let (start, mut entries) = (self.start(), Vec::new());
        self.list(b"[]", |parser| {
            let number = match letters.iter().position(|letter| parser.eat_token(letter)) {
                Some(letter) => letter,
                None => parser.count()? + letters.len(),
            };
            entries.push((number, entries.len()));
            Ok(())
        })?;
        entries.sort_unstable();
        match Dims::from_iter(entries.iter().map(|entry| entry.1))[..] {
            [first, second, ref spatial @ ..]
                if entries.iter().map(|entry| entry.0).eq(0..entries.len()) =>
            {
                Ok(([first, second], spatial.into()))
            }
            _ => {
                let [first, second] = letters;
                Err(self.error_from(
                    start,
                    format!("expected `{first}`, `{second}` and the numbers from 0 up, each once"),
                ))
            }
        }
    }

    /// `mesh = @name, axes = [#stablehlo.axis_ref<name = "x", sub_axis_info = (1)2>]`.
    fn mesh_axes(&mut self) -> Parse<MeshAxes> {
        self.field_name("mesh")?;
        let mesh = match self.eat_token("#stablehlo.mesh") {
            true => MeshRef::Inline(Arc::new(self.angled(Self::hlo_mesh)?)),
            false => MeshRef::Symbol(self.symbol()?.into()),
        };
        self.expect(b',')?;
        let mut axes = Vec::new();
        self.named_axes("#stablehlo.axis_ref", |parser, name| {
            let mut part = None;
            if parser.eat(b',') {
                parser.field_name("sub_axis_info")?;
                part = Some(parser.sub_axis()?);
            }
            axes.push(AxisRef { name, part });
            Ok(())
        })?;
        Ok(MeshAxes { mesh, axes })
    }

    /// `axes = [<name = "x", size = 2>], device_ids = dense<..> : type`.
    fn hlo_mesh(&mut self) -> Parse<Mesh> {
        let mut mesh = Mesh::default();
        self.named_axes("#stablehlo.mesh_axis", |parser, name| {
            parser.expect(b',')?;
            parser.field_name("size")?;
            parser.integer(Scalar::Int(64)).map(|size| mesh.axes.push((name, size)))
        })?;
        if self.eat(b',') {
            self.field_name("device_ids")?;
            let (start, ids) = (self.start(), self.nested(Self::attribute)?);
            let ids = Elements::of(self.out.table(), ids)
                .map_err(|error| self.error_from(start, error.to_string()))?;
            mesh.device_ids = ids.ints().collect();
        }
        Ok(mesh)
    }

    /// `axes = [<name = "x" ..>, ..]`, where each may start with `prefix`. `rest` reads what follows a name.
    fn named_axes(
        &mut self,
        prefix: &str,
        mut rest: impl FnMut(&mut Self, Box<str>) -> Parse,
    ) -> Parse {
        self.field_name("axes")?;
        self.list(b"[]", |parser| {
            parser.eat_token(prefix);
            parser.angled(|parser| {
                parser.field_name("name")?;
                let name = parser.axis_name()?;
                rest(parser, name)
            })
        })
    }
}
