//! The grids and the groups of devices that a module uses.

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use shardwright_ir::shard::Grid;
use shardwright_ir::{Body, DYNAMIC, Key, Mixed, OpId, limits};
use smallvec::SmallVec;

use super::{Lowering, Refusal, symbols};

type Shape = SmallVec<[i64; 4]>;
/// Distinct axes of one grid, the most significant first.
pub(crate) type Axes = SmallVec<[usize; 4]>;

/// The number by which the runtime knows a grid. Grids of one shape are one grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct GridId(pub(crate) usize);

/// The devices that differ from this one only on some axes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Group {
    pub(crate) grid: GridId,
    pub(crate) axes: Axes,
}

/// The grids of a module. Those in use are row-major views of the same devices.
pub(crate) struct Grids {
    declared: IndexMap<Box<str>, Shape, FxBuildHasher>,
    used: IndexSet<Shape, FxBuildHasher>,
    /// The number of devices, once a grid of a static shape is in use.
    devices: Option<u64>,
    /// The groups that need a communicator.
    communicators: IndexSet<Group, FxBuildHasher>,
}

impl Grids {
    pub(super) fn of(body: &Body, module: OpId) -> Grids {
        let grids = symbols(body, module).iter().filter_map(|&op| Grid::of(body, op));
        let declared = grids.map(|grid| (grid.name, grid.shape)).collect();
        Grids {
            declared,
            used: IndexSet::default(),
            devices: None,
            communicators: IndexSet::default(),
        }
    }

    /// Starts to use the grid called `name`.
    pub(crate) fn named(&mut self, name: &str) -> Result<GridId, Refusal> {
        let shape =
            self.declared.get(name).ok_or_else(|| format!("the grid @{name} does not exist"))?;
        let known = shape
            .iter()
            .filter(|&&size| size != DYNAMIC)
            .try_fold(1u64, |count, &size| count.checked_mul(size.try_into().ok()?));
        let known = known.filter(|count| {
            (1..=limits::DEVICES).contains(count) && shape.len() <= limits::GRID_RANK
        });
        let known = known.ok_or_else(|| format!("the shape of @{name} is out of range"))?;
        if !shape.contains(&DYNAMIC) && *self.devices.get_or_insert(known) != known {
            return Err(format!(
                "@{name} has {known} devices, but another grid in use has a different number"
            ));
        }
        Ok(GridId(self.used.insert_full(shape.clone()).0))
    }

    /// Makes sure that some grid says how many devices there are: the first, or one of one device.
    pub(crate) fn settle(&mut self) {
        if self.used.is_empty() {
            let first = self.declared.keys().next().cloned();
            if first.is_none_or(|name| self.named(&name).is_err()) {
                self.used.insert(Shape::from_elem(1, 1));
                self.devices = Some(1);
            }
        }
    }

    /// The number of devices, unless the launcher decides it.
    pub(crate) fn devices(&self) -> Option<u64> {
        self.devices
    }

    pub(crate) fn shape(&self, grid: GridId) -> &[i64] {
        &self.used[grid.0]
    }

    /// Checks `axes`.
    pub(crate) fn group(&self, grid: GridId, axes: &[i64]) -> Result<Group, Refusal> {
        let mut group = Group { grid, axes: Axes::new() };
        for &axis in axes {
            let index = usize::try_from(axis).ok().filter(|&index| index < self.shape(grid).len());
            let index = index.ok_or_else(|| format!("grid axis {axis} does not exist"))?;
            if group.axes.contains(&index) {
                return Err(format!("grid axis {axis} is named twice"));
            }
            group.axes.push(index);
        }
        Ok(group)
    }

    /// The number by which the runtime knows the communicator of `group`.
    pub(super) fn communicator(&mut self, group: &Group) -> Mixed {
        Mixed::Static(self.communicators.insert_full(group.clone()).0 as i64)
    }
}

impl Lowering<'_> {
    /// The grid that `op` names.
    pub(super) fn grid_of(&mut self, op: OpId) -> Result<GridId, Refusal> {
        self.grids.named(self.source.text_attr(op, Key::GRID).ok_or("it names no grid")?)
    }

    /// Writes the function from which the runtime learns the grids and the groups.
    pub(super) fn declare_grids(&mut self) {
        self.grids.settle();
        self.out.open_block();
        for shape in self.grids.used.clone() {
            self.call("shardwright_mpi_declare_grid", &[], &[]);
            for size in shape {
                self.call("shardwright_mpi_declare_grid_axis", &[], &[Mixed::Static(size.max(-1))]);
            }
        }
        for group in std::mem::take(&mut self.grids.communicators) {
            self.call("shardwright_mpi_declare_group", &[], &[Mixed::Static(group.grid.0 as i64)]);
            for axis in group.axes {
                self.call("shardwright_mpi_declare_group_axis", &[], &[Mixed::Static(axis as i64)]);
            }
        }
        self.close_function("shardwright_mpi_declare");
    }
}
