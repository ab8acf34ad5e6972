//! Options under which groups straddle devices.

use num_integer::Integer;

use super::{Access, Factor, FactorKind, Port, Role, Rule, ShardingOption, Tilings};
use crate::{Axis, Dim, EVEN, Pieces, Split};

impl Rule {
    /// Adds `pieces` to `option` if the op can then run, and returns whether `option` has them.
    pub fn add_pieces(&self, option: &mut ShardingOption, pieces: Pieces<Factor>) -> bool {
        if let Some(own) = option.pieces() {
            return own == pieces;
        }
        let mut places = [pieces.groups].into_iter().chain(pieces.members);
        if places.any(|factor| !option.splits.of(factor).is_empty())
            || option.axes().any(|axis| axis.overlaps(pieces.axis))
        {
            return false;
        }
        let mut extended = option.clone();
        pieces.add_to(&mut extended.splits, &mut extended.tilings);
        self.layouts(&extended).map(|_| *option = extended).is_some()
    }

    /// Adds to `option` the `pieces` of `port`, and returns whether it could. If not, it gets the part of
    /// their axis that cuts no group.
    #[cold]
    pub(super) fn absorb_pieces(
        &self,
        option: &mut ShardingOption,
        port: &Port,
        pieces: Pieces<Dim>,
    ) -> bool {
        let Pieces { axis, count, len, .. } = pieces;
        let Some(members) = pieces.members else { return false };
        let [(groups, size), (members, group_size)] = [pieces.groups, members]
            .map(|dim| (port.dims[dim.index()], self.shape(port)[dim.index()]));
        match (groups, members) {
            (
                Access::Digit { factor, stride, .. },
                Access::Digit { factor: same, stride: below, .. },
            ) if factor == same && below > 0 && below.checked_mul(group_size) == Some(stride) => {
                let split = Split { place: factor, axis, block: stride / count * len };
                self.add_splits(option, &[split]);
                return option.splits.contains(&split);
            }
            (
                Access::Factor(groups),
                Access::Factor(members) | Access::Digit { factor: members, major: true, .. },
            ) if self.add_pieces(
                option,
                Pieces { groups, members: Some(members), axis, count, len },
            ) =>
            {
                return true;
            }
            _ => {}
        }
        let devices = size.gcd(&axis.size.into());
        let part = axis.part(axis.size / devices as u32, devices as u32);
        let split = Split { place: pieces.groups, axis: part, block: size / devices };
        if let Some(lifted) = self.lift(&[split], groups, size).filter(|_| devices > 1) {
            self.add_splits(option, &lifted);
        }
        false
    }

    /// Whether the op is the same op on shards under `pieces`.
    #[cold]
    pub(super) fn allows_pieces(&self, pieces: Pieces<Factor>) -> bool {
        let Pieces { groups, members: Some(members), count, .. } = pieces else { return false };
        let kind = self.factors[groups.index()].kind;
        let suits = |(number, port): (usize, &Port)| {
            let (mut has_groups, mut has_members) = (false, false);
            for (&access, &size) in port.dims.iter().zip(self.shape(port)) {
                match access {
                    Access::Factor(own) if own == groups && size == self.size(own) => {
                        has_groups = true
                    }
                    Access::Factor(own) | Access::Digit { factor: own, major: true, .. }
                        if own == members && size > 0 && size % count == 0 =>
                    {
                        has_members = true
                    }
                    Access::Digit { factor, major: false, .. } if factor == members => {}
                    Access::Row { position, .. } if [groups, members].contains(&position) => {
                        return false;
                    }
                    _ if [Some(groups), Some(members)].contains(&access.factor()) => return false,
                    _ => {}
                }
            }
            match (number < self.operand_count, kind) {
                (true, _) if port.role == Role::Data => has_groups || !has_members,
                (false, FactorKind::Reduction) => {
                    !has_groups && !has_members && port.combiner.is_some()
                }
                _ => has_groups == has_members,
            }
        };
        (self.takes_pieces || self.tilings == Tilings::Any)
            && self.factors[members.index()] == self.factors[groups.index()]
            && self.ports.iter().enumerate().all(suits)
    }

    /// The pieces that `split` cuts the digits of `port` in, if it straddles one of them.
    pub(super) fn straddled(&self, port: &Port, split: &Split<Factor>) -> Option<Pieces<Dim>> {
        let &Split { place, axis: axis @ Axis { dynamic: false, .. }, block } = split else {
            return None;
        };
        (block != EVEN && self.size(place) > 0).then_some(())?;
        let digit_below = |period: i64| {
            let mut dims = port.dims.iter().zip(self.shape(port)).enumerate();
            dims.find_map(|(dim, (&access, &size))| match access {
                Access::Digit { factor, stride, .. }
                    if factor == place && stride.checked_mul(size) == Some(period) =>
                {
                    Some((Dim::new(dim), stride))
                }
                _ => None,
            })
        };
        let (groups, stride) = digit_below(split.period())?;
        let piece = Some(block.gcd(&stride)).filter(|&piece| piece < block.min(stride))?;
        let (members, _) = digit_below(stride).filter(|&(_, below)| piece % below == 0)?;
        let (count, len) = (stride / piece, block / piece);
        Some(Pieces { groups, members: Some(members), axis, count, len })
    }
}
