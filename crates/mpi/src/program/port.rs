//! The arguments and results of the entry function, as their `shardwright.layout` describes them.

use shardwright_ir::shard::ReductionKind;
use shardwright_ir::{Attr, AttrId, DYNAMIC, Table, TypeId, limits};

use crate::element::Element;
use crate::lower::{Axes, GridId, Grids, Group, Refusal};

/// An argument or a result, and how it lies on the grid.
pub(super) struct Port {
    /// The shard type.
    pub(super) ty: TypeId,
    pub(super) element: Element,
    /// The element type's name in a safetensors file.
    pub(super) dtype: String,
    /// Absent if every device has all of it.
    pub(super) grid: Option<GridId>,
    pub(super) dims: Vec<Dimension>,
    pub(super) partial: Option<(Group, ReductionKind)>,
}

#[derive(Default)]
pub(super) struct Dimension {
    /// The global size, or -1.
    pub(super) size: i64,
    pub(super) axes: Axes,
    pub(super) halos: [i64; 2],
    /// Where each shard starts and the last ends, or nothing.
    pub(super) offsets: Vec<i64>,
}

impl Port {
    /// Reads a port of shard type `ty` with the dictionary `attrs`.
    pub(super) fn of(
        table: &Table,
        grids: &mut Grids,
        ty: TypeId,
        attrs: AttrId,
    ) -> Result<Port, Refusal> {
        let element = Element::of(table, ty)
            .filter(|_| table.tensor(ty).is_some() || table.element(ty) == ty);
        let element =
            element.ok_or("it is neither a ranked tensor nor a scalar of a known size")?;
        let dtype = element
            .dtype()
            .ok_or_else(|| format!("safetensors has no type for {}", element.name))?;
        let shape = table.tensor(ty).map_or(&[][..], |tensor| &tensor.shape);
        if shape.len() > limits::RANK {
            return Err(format!("its rank is above {}", limits::RANK));
        }
        let whole = |&size: &i64| Dimension { size: size.max(-1), ..Dimension::default() };
        let mut port = Port {
            ty,
            element,
            dtype,
            grid: None,
            dims: shape.iter().map(whole).collect(),
            partial: None,
        };
        if let Some(layout) = (Record { table, attrs }).get("shardwright.layout") {
            port.read_layout(Record { table, attrs: layout }, grids)?;
        }
        Ok(port)
    }

    fn read_layout(&mut self, layout: Record<'_>, grids: &mut Grids) -> Result<(), Refusal> {
        const MALFORMED: &str = "its `shardwright.layout` is malformed";
        let grid = grids.named(layout.text("grid").ok_or(MALFORMED)?)?;
        let group =
            |grids: &Grids, axes| grids.group(grid, &layout.numbers(axes).ok_or(MALFORMED)?);
        self.grid = Some(grid);

        let (shape, splits) = (
            layout.array("global_shape"),
            layout.get("split_axes").and_then(|list| layout.list(list)),
        );
        let splits = splits
            .filter(|splits| splits.len() <= shape.len() && shape.len() == self.dims.len())
            .ok_or(MALFORMED)?;
        self.dims.iter_mut().zip(shape).for_each(|(dim, &size)| dim.size = size.max(-1));
        let (mut halos, all_offsets) =
            (layout.array("halo_sizes"), layout.array("sharded_dims_offsets"));
        if halos.iter().chain(all_offsets).any(|&number| number as u64 > limits::ELEMENTS) {
            return Err(MALFORMED.into());
        }
        let mut offsets = all_offsets;
        for (dim, &axes) in self.dims.iter_mut().zip(splits) {
            dim.axes = group(grids, axes)?.axes;
            if dim.axes.is_empty() {
                continue;
            }
            if let Some(&[low, high]) = halos.split_off(..2) {
                dim.halos = [low, high];
            }
            if !all_offsets.is_empty() {
                let sizes = dim.axes.iter().map(|&axis| grids.shape(grid)[axis]);
                let count = sizes
                    .map(|size| (size != DYNAMIC).then_some(size as usize))
                    .product::<Option<usize>>();
                let own = count.and_then(|count| offsets.split_off(..count + 1));
                dim.offsets = own.filter(|own| own.is_sorted()).ok_or(MALFORMED)?.to_vec();
            }
        }
        if let Some(name) = layout.text("partial") {
            let kind =
                ReductionKind::ALL.into_iter().find(|kind| kind.name() == name).ok_or(MALFORMED)?;
            self.partial =
                Some((group(grids, layout.get("partial_axes").ok_or(MALFORMED)?)?, kind));
        }
        Ok(())
    }

    /// For a partial argument: the axes along which one device gets the value, and the bits that the
    /// others get. `None` where every device can have the value, as under `max`.
    pub(super) fn neutral(&self, table: &Table) -> Option<(&Axes, u64)> {
        let (group, kind) = self.partial.as_ref()?;
        match kind {
            ReductionKind::Sum | ReductionKind::BitwiseXor => Some((&group.axes, 0)),
            ReductionKind::Product => Some((&group.axes, table.scalar(self.ty)?.bits_of(1))),
            _ => None,
        }
    }
}

/// A dictionary whose keys need not be known to the table.
#[derive(Clone, Copy)]
struct Record<'a> {
    table: &'a Table,
    attrs: AttrId,
}

impl<'a> Record<'a> {
    fn get(self, name: &str) -> Option<AttrId> {
        self.table.named_entry(self.attrs, name).map(|entry| entry.1)
    }

    fn text(self, name: &str) -> Option<&'a str> {
        match &self.table[self.get(name)?] {
            Attr::String(text) | Attr::Symbol(text) => Some(text),
            _ => None,
        }
    }

    fn array(self, name: &str) -> &'a [i64] {
        match self.get(name).map(|attr| &self.table[attr]) {
            Some(Attr::Array(_, values)) => values,
            _ => &[],
        }
    }

    fn list(self, attr: AttrId) -> Option<&'a [AttrId]> {
        match &self.table[attr] {
            Attr::List(items) => Some(items),
            _ => None,
        }
    }

    fn numbers(self, attr: AttrId) -> Option<Vec<i64>> {
        self.list(attr)?.iter().map(|&item| self.table.int(item)).collect()
    }
}
