//! The attributes of Shardy's dialect.

use std::sync::Arc;

use shardwright_ir::sdy::{
    AxisRef, DimensionSharding, FactorMapping, Mesh, MeshRef, ShardingRule, SubAxis, TensorSharding,
};
use shardwright_ir::{Attr, AttrId, Scalar};

use super::Parser;
use crate::error::Parse;
use crate::lexical::leading_factor;

impl Parser<'_> {
    /// The attribute whose `name` has been read, if it is one of this dialect that we store apart.
    pub(super) fn sdy_attribute(&mut self, name: &str) -> Parse<Option<Attr>> {
        Ok(Some(match name {
            "#sdy.mesh" => Attr::Mesh(self.mesh()?),
            "#sdy.sharding_per_value" => self.angled(Self::shardings)?,
            "#sdy.op_sharding_rule" => {
                Attr::ShardingRule(Arc::new(self.angled(Self::sharding_rule)?))
            }
            "#sdy" if self.rest().starts_with(b"<manual_axes") => self.angled(|parser| {
                parser.expect_token("manual_axes").and_then(|()| parser.manual_axes())
            })?,
            _ => return Ok(None),
        }))
    }

    /// `<["x"=2, "y"=4], device_ids=[..]>`.
    pub(super) fn mesh(&mut self) -> Parse<Arc<Mesh>> {
        let mut mesh = Mesh::default();
        self.expect(b'<')?;
        self.list(b"[]", |parser| {
            let name = parser.axis_name()?;
            parser.expect(b'=')?;
            parser.integer(Scalar::Int(64)).map(|size| mesh.axes.push((name, size)))
        })?;
        if self.eat(b',') {
            self.field_name("device_ids")?;
            mesh.device_ids = self.integers(Scalar::Int(64))?.into_vec();
        }
        self.expect(b'>').map(|()| Arc::new(mesh))
    }

    /// A sharding in angle brackets. A model has few different ones, and each many times.
    pub(super) fn sharding_attribute(&mut self) -> Parse<AttrId> {
        self.remembered(b'>', |parser| {
            let sharding = parser.angled(Self::sharding)?;
            Ok(parser.intern(sharding.into()))
        })
    }

    /// `[<..>, <..>]`.
    pub(super) fn shardings(&mut self) -> Parse<Attr> {
        let mut shardings = Vec::new();
        self.list(b"[]", |parser| {
            parser.angled(Self::sharding).map(|it| shardings.push(Arc::new(it)))
        })?;
        Ok(Attr::Shardings(shardings.into()))
    }

    /// `{"x", "y"}`.
    pub(super) fn manual_axes(&mut self) -> Parse<Attr> {
        let mut names = Vec::new();
        self.list(b"{}", |parser| parser.axis_name().map(|name| names.push(name)))?;
        Ok(Attr::ManualAxes(names.into()))
    }

    pub(super) fn axis_name(&mut self) -> Parse<Box<str>> {
        if self.peek() != b'"' {
            return Err(self.expected("the name of an axis, in quotes"));
        }
        self.word_or_string("an axis").map(Box::from)
    }

    /// `(2)4`.
    pub(super) fn sub_axis(&mut self) -> Parse<SubAxis> {
        self.expect(b'(')?;
        let pre_size = self.integer(Scalar::Int(64))?;
        self.expect(b')')?;
        Ok(SubAxis { pre_size, size: self.integer(Scalar::Int(64))? })
    }

    fn axis(&mut self) -> Parse<AxisRef> {
        let name = self.axis_name()?;
        Ok(AxisRef { name, part: if self.eat(b':') { Some(self.sub_axis()?) } else { None } })
    }

    fn sharding(&mut self) -> Parse<TensorSharding> {
        let mesh = match self.eat_token("mesh") {
            true => MeshRef::Inline(self.mesh()?),
            false => MeshRef::Symbol(self.symbol()?.into()),
        };
        self.expect(b',')?;
        let (mut dimensions, mut replicated, mut unreduced) = Default::default();
        self.list(b"[]", |parser| {
            parser.dimension_sharding().map(|it| Vec::push(&mut dimensions, it))
        })?;
        while self.eat(b',') {
            let axes: &mut Vec<AxisRef> = match self.peek_word() {
                "replicated" => &mut replicated,
                "unreduced" => &mut unreduced,
                _ => return Err(self.expected("`replicated` or `unreduced`")),
            };
            self.word("a keyword")?;
            self.expect(b'=')?;
            self.list(b"{}", |parser| parser.axis().map(|axis| axes.push(axis)))?;
        }
        Ok(TensorSharding { mesh, dimensions, replicated, unreduced })
    }

    /// `{"x", ?}p1`.
    fn dimension_sharding(&mut self) -> Parse<DimensionSharding> {
        let mut dimension = DimensionSharding::default();
        self.list(b"{}", |parser| {
            if dimension.is_open {
                return Err(parser.expected("nothing after `?`"));
            }
            if parser.eat(b'?') {
                dimension.is_open = true;
                return Ok(());
            }
            parser.axis().map(|axis| dimension.axes.push(axis))
        })?;
        let word = self.peek_word();
        if !word.is_empty() {
            let priority = word.strip_prefix('p').and_then(|digits| digits.parse().ok());
            dimension.priority =
                Some(priority.ok_or_else(|| self.expected("a priority such as `p1`"))?);
            self.at += word.len();
        }
        Ok(dimension)
    }

    fn sharding_rule(&mut self) -> Parse<ShardingRule> {
        let mut rule = ShardingRule::default();
        self.list(b"()", |parser| parser.factor_mapping().map(|it| rule.operands.push(it)))?;
        self.expect_token("->")?;
        self.list(b"()", |parser| parser.factor_mapping().map(|it| rule.results.push(it)))?;
        if self.peek() == b'{' {
            self.list(b"{}", |parser| {
                let start = parser.start();
                if parser.factors()? != [rule.sizes.len()] {
                    return Err(parser.error_from(
                        start,
                        "the sizes of factors go in order: `i`, `j`, `k` and so on",
                    ));
                }
                parser.expect(b'=')?;
                parser.integer(Scalar::Int(64)).map(|size| rule.sizes.push(size))
            })?;
        }
        for (name, factors) in [
            ("reduction", &mut rule.reduction),
            ("need_replication", &mut rule.need_replication),
            ("permutation", &mut rule.permutation),
            ("blocked_propagation", &mut rule.blocked_propagation),
        ] {
            if self.sees(name) {
                self.field_name(name)?;
                self.list(b"{}", |parser| parser.factors().map(|it| factors.extend(it)))?;
            }
        }
        if self.eat(b',') {
            self.expect_token("custom")?;
            rule.is_custom = true;
        }
        Ok(rule)
    }

    /// `[ij, k, *]`.
    fn factor_mapping(&mut self) -> Parse<FactorMapping> {
        let mut dimensions = FactorMapping::new();
        self.list(b"[]", |parser| {
            dimensions.push(if parser.eat(b'*') { Vec::new() } else { parser.factors()? });
            Ok(())
        })?;
        Ok(dimensions)
    }

    /// The factors whose names make up the next word.
    fn factors(&mut self) -> Parse<Vec<usize>> {
        let (word, mut factors) = (self.peek_word(), Vec::new());
        let mut rest = word;
        while let Some((factor, after)) = leading_factor(rest) {
            factors.push(factor);
            rest = after;
        }
        if word.is_empty() || !rest.is_empty() {
            return Err(self.expected("factors: `i` to `z`, and then `z_1`, `z_2` and so on"));
        }
        self.at += word.len();
        Ok(factors)
    }
}
