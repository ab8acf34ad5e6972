//! Packing, gathering and scattering.

use shardwright_ir::OpKind::*;
use shardwright_ir::{Builder, Key, Mixed, TypeId, ValueId};

use super::Site;
use super::nests::{clamped, element, extract, extract_or, fold, generate, insert, is_inside};

/// For each dimension of the plain tensor: the packed dimension of its tiles, and any inside them.
fn tiling(site: &Site, rank: usize) -> Vec<(usize, Option<usize>)> {
    let among = |key, dim| site.array(key).iter().position(|&entry| entry == dim as i64);
    let places = |dim| {
        let inner = among(Key::INNER_DIMS_POS, dim).map(|tile| rank + tile);
        (among(Key::OUTER_DIMS_PERM, dim).unwrap_or(dim), inner)
    };
    (0..rank).map(places).collect()
}

pub(super) fn pack(out: &mut Builder, site: &Site) -> ValueId {
    let (plain, sizes) = (site.operands[0], out.sizes(site.operands[1]));
    let has_padding = !site.source.operand_group(site.op, 2).is_empty();
    generate(out, &sizes, element(out, plain), |out, at| {
        let mut index = Vec::new();
        for (dim, (outer, inner)) in tiling(site, out.shape(plain).len()).into_iter().enumerate() {
            let (size, offset) =
                inner.map_or((Mixed::Static(1), Mixed::Static(0)), |it| (sizes[it], at[it]));
            let start = out.index_op(ArithMuli, at[outer], size);
            let mut position = out.index_op(ArithAddi, start, offset);
            if !has_padding {
                let size = out.size(plain, dim);
                position = clamped(out, position, size);
            }
            index.push(position);
        }
        match has_padding {
            true => extract_or(out, plain, &index, site.operands[2]),
            false => extract(out, plain, &index),
        }
    })
}

pub(super) fn unpack(out: &mut Builder, site: &Site) -> ValueId {
    let (packed, sizes) = (site.operands[0], out.sizes(site.operands[1]));
    let tiles = out.sizes(packed);
    generate(out, &sizes, element(out, packed), |out, at| {
        let mut index = tiles.clone();
        for (&at, (outer, inner)) in at.iter().zip(tiling(site, sizes.len())) {
            index[outer] = at;
            if let Some(inner) = inner {
                index[outer] = out.index_op(ArithDivui, at, tiles[inner]);
                index[inner] = out.index_op(ArithRemui, at, tiles[inner]);
            }
        }
        extract(out, packed, &index)
    })
}

/// The slices of `whole` that the vectors in the last dimension of `indices` select.
struct Slices<'a> {
    whole: ValueId,
    indices: ValueId,
    /// The dimensions of `whole` that a vector has an entry for.
    dims: &'a [i64],
    /// Whether the tensor of all slices has those too, with a size of 1.
    keeps_ones: bool,
}

impl<'a> Slices<'a> {
    fn new(out: &Builder, whole: ValueId, indices: ValueId, dims: &'a [i64], all: TypeId) -> Self {
        let full_rank = out.shape(indices).len() - 1 + out.shape(whole).len();
        Slices { whole, indices, dims, keeps_ones: out.table().rank(all) == Some(full_rank) }
    }

    fn entry(&self, dim: usize) -> Option<usize> {
        self.dims.iter().position(|&entry| entry == dim as i64)
    }

    /// The sizes of the tensor of all slices.
    fn sizes(&self, out: &mut Builder) -> Vec<Mixed> {
        let mut sizes = out.sizes(self.indices).to_vec();
        sizes.pop();
        for (dim, size) in out.sizes(self.whole).into_iter().enumerate() {
            let one = self.keeps_ones.then_some(Mixed::Static(1));
            sizes.extend(if self.entry(dim).is_some() { one } else { Some(size) });
        }
        sizes
    }

    /// Where an element of the tensor of all slices is in `whole`. The program stops if that is outside.
    fn index(&self, out: &mut Builder, at: &[Mixed]) -> Vec<Mixed> {
        let (batch, rest) = at.split_at(out.shape(self.indices).len() - 1);
        let (mut rest, mut index) = (rest.iter().copied(), Vec::new());
        for dim in 0..out.shape(self.whole).len() {
            let Some(entry) = self.entry(dim) else {
                index.extend(rest.next());
                continue;
            };
            if self.keeps_ones {
                rest.next();
            }
            let place = [batch, &[Mixed::Static(entry as i64)]].concat();
            let coordinate = extract(out, self.indices, &place);
            index.push(Mixed::Dynamic(out.index_cast(coordinate, TypeId::INDEX)));
        }
        let is_inside = is_inside(out, self.whole, &index);
        out.assert(is_inside, "an index of a gather or a scatter is out of range");
        index
    }
}

pub(super) fn gather(out: &mut Builder, site: &Site) -> ValueId {
    let (whole, dims) = (site.operands[0], site.array(Key::GATHER_DIMS));
    let slices = Slices::new(out, whole, site.operands[1], dims, site.ty);
    let sizes = slices.sizes(out);
    generate(out, &sizes, element(out, whole), |out, at| {
        let index = slices.index(out, at);
        extract(out, whole, &index)
    })
}

pub(super) fn scatter(out: &mut Builder, site: &Site) -> ValueId {
    let (updates, whole, dims) =
        (site.operands[0], site.operands[1], site.array(Key::SCATTER_DIMS));
    let slices = Slices::new(out, whole, site.operands[2], dims, out.ty(updates));
    let sizes = out.sizes(updates);
    fold(out, &sizes, whole, &|out, at, whole| {
        let index = Slices { whole, ..slices }.index(out, at);
        let update = extract(out, updates, at);
        insert(out, update, whole, &index)
    })
}
