//! Random meshes and sdy annotations.

use super::Generator;
use crate::fuzz::program::{Type, Value, list};

impl Generator {
    /// `@mesh`, whose devices may be in another order, and sometimes a second view of them.
    pub(super) fn declare_meshes(&mut self) {
        let grid = self.program.grid.clone();
        let devices: usize = grid.iter().product();
        self.meshes.push(("@mesh", ('x'..='z').zip(grid.iter().copied()).collect()));
        if self.one_in(10) {
            let other =
                if self.one_in(2) { vec![devices] } else { grid.iter().rev().copied().collect() };
            self.meshes.push(("@other", ('a'..='c').zip(other).collect()));
        }
        let order = self.permutation(devices);
        let order = if self.one_in(10) && !order.is_sorted() {
            format!(", device_ids={order:?}")
        } else {
            String::new()
        };
        for (name, axes) in &self.meshes {
            let axes = list(axes.iter().map(|(name, size)| format!("\"{name}\"={size}")));
            self.program.meshes += &format!("sdy.mesh {name} = <[{axes}]{order}>\n");
        }
    }

    /// The names and the sizes of the axes of `@mesh`, unless its devices are in another order.
    pub(crate) fn plain_axes(&self) -> Option<Vec<(char, usize)>> {
        (!self.program.meshes.contains("device_ids")).then(|| self.meshes[0].1.clone())
    }

    /// `value`, with a layout for when it is an argument or a result.
    pub(super) fn with_boundary_sharding(&mut self, value: Value) -> Value {
        self.program.values[value.id].sharding = Some(self.sdy_sharding(&value.ty, true));
        value
    }

    pub(super) fn constrained(&mut self, value: &Value) -> Value {
        let must_divide = !self.one_in(3);
        let sharding = self.sdy_sharding(&value.ty, must_divide);
        self.constrained_to(value, &sharding)
    }

    pub(super) fn constrained_to(&mut self, value: &Value, sharding: &str) -> Value {
        let (waiting, ty) = (std::mem::take(&mut self.pending), &value.ty);
        let id =
            self.auxiliary(ty, format!("sdy.sharding_constraint {value} {sharding} : {ty}")).id;
        self.pending = waiting;
        self.program.values[id] =
            Value { id, sharding: None, ..self.program.values[value.id].clone() };
        self.program.values[id].clone()
    }

    fn sdy_sharding(&mut self, ty: &Type, must_divide: bool) -> String {
        let (mesh, axes) = self.choose(&self.meshes.clone());
        let (mut split, mut left, mut replicated) =
            (vec![Vec::new(); ty.rank()], ty.shape.clone(), Vec::new());
        for axis in self.permutation(axes.len()) {
            let (name, whole) = axes[axis];
            let parts = match whole > 3 && whole.is_multiple_of(2) && self.one_in(4) {
                true => vec![
                    (format!("\"{name}\":(1)2"), 2),
                    (format!("\"{name}\":(2){}", whole / 2), whole / 2),
                ],
                false => vec![(format!("\"{name}\""), whole)],
            };
            // Neighbouring parts of one axis would have to be written as one.
            let mut taken = None;
            for (text, size) in parts {
                let fits = |&at: &usize| {
                    Some(at) != taken && (!must_divide || left[at].is_multiple_of(size))
                };
                let places = Vec::from_iter((0..ty.rank()).filter(fits));
                if !places.is_empty() && !self.one_in(5) {
                    let place = self.choose(&places);
                    (taken, left[place]) = (Some(place), left[place].div_ceil(size));
                    split[place].push(text);
                } else if size == whole && self.one_in(6) {
                    replicated.push(text);
                }
            }
        }
        let (may_be_open, has_priorities) = (self.one_in(4), self.one_in(8));
        let dimensions = list(split.into_iter().map(|mut axes| {
            axes.extend((may_be_open && self.one_in(2)).then(|| "?".into()));
            let priority =
                (has_priorities && !axes.is_empty()).then(|| format!("p{}", self.between(0..=2)));
            format!("{{{}}}{}", list(axes), priority.unwrap_or_default())
        }));
        replicated.sort();
        let replicated =
            (!replicated.is_empty()).then(|| format!(", replicated={{{}}}", list(replicated)));
        format!("<{mesh}, [{dimensions}]{}>", replicated.unwrap_or_default())
    }
}
