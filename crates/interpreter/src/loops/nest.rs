//! Walks a loop nest, moving elements between tensors and rows of registers.
//!
//! Loops that index every output directly are *lanes*: their iterations write different elements,
//! so they run side by side. The other loops keep their order, and so does every accumulation.

use std::borrow::Borrow;

use shardwright_ir::{AffineExpr, AffineMap};

use crate::error::{Result, bad_shape, malformed};
use crate::tensor::{Dims, Ints, Tensor, View, checked_index, for_each_index};

/// Enough to make dispatch cheap, and few enough that the registers stay in the cache.
const LANES: usize = 512;

/// Loops, and the element of each operand that an iteration touches.
pub(crate) struct Nest<'a> {
    sizes: Dims,
    maps: Vec<&'a AffineMap>,
    inputs: Vec<Tensor>,
    pub(super) outputs: Vec<Tensor>,
}

/// The registers of a body for some iterations: first one per operand, then one per loop.
pub(crate) struct Batch {
    pub(crate) lanes: usize,
    pub(crate) registers: Vec<Vec<u64>>,
}

/// How a body uses the registers of a [`Batch`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Usage {
    /// For each register, whether the body reads it.
    pub(crate) reads: Vec<bool>,
    /// For each output, the register of its new element.
    pub(crate) yields: Vec<usize>,
}

/// Where an operand's element is: `offset` plus a multiple of each loop's stride.
struct Linear {
    offset: i64,
    strides: Ints,
}

/// The positions of one operand's elements in the current batch.
#[derive(Default)]
struct Places {
    base: i64,
    lanes: Vec<i64>,
    is_contiguous: bool,
}

impl<'a> Nest<'a> {
    /// A nest with one map per input and output, whose loops take their sizes from the operands.
    pub(crate) fn new(
        loops: usize,
        maps: &'a [impl Borrow<AffineMap>],
        inputs: Vec<Tensor>,
        outputs: Vec<Tensor>,
    ) -> Result<Nest<'a>> {
        let maps: Vec<&AffineMap> = maps.iter().map(Borrow::borrow).collect();
        let mut nest = Nest { sizes: Dims::new(), maps, inputs, outputs };
        let fits = |(map, operand): (&&AffineMap, &Tensor)| {
            map.dims as usize == loops && map.results.len() == operand.rank()
        };
        if nest.maps.len() != nest.operands().count()
            || !nest.maps.iter().zip(nest.operands()).all(fits)
        {
            return Err(malformed("indexing maps"));
        }
        nest.sizes = (0..loops).map(|index| nest.loop_size(index)).collect::<Result<_>>()?;
        Ok(nest)
    }

    pub(crate) fn loop_count(&self) -> usize {
        self.sizes.len()
    }

    pub(crate) fn output_count(&self) -> usize {
        self.outputs.len()
    }

    /// Runs `body` on every iteration, and returns the outputs.
    pub(crate) fn run(
        mut self,
        usage: &Usage,
        mut body: impl FnMut(&mut Batch) -> Result<()>,
    ) -> Result<Vec<Tensor>> {
        if self.sizes.contains(&0) {
            return Ok(self.outputs);
        }
        let accesses = self.maps.iter().zip(self.operands());
        let accesses = accesses.map(|(map, operand)| self.linear(map, operand));
        let accesses: Vec<Option<Linear>> = accesses.collect::<Result<_>>()?;
        let (lane_sizes, serial_sizes) = self.lane_and_serial_sizes();
        let total: usize = lane_sizes.iter().product();
        let (first_index, first_output) = (self.maps.len(), self.inputs.len());
        let mut batch = Batch { lanes: 0, registers: vec![Vec::new(); usage.reads.len()] };

        for start in (0..total).step_by(LANES) {
            batch.lanes = LANES.min(total - start);
            batch.registers.iter_mut().for_each(|register| register.resize(batch.lanes, 0));
            write_indices(&mut batch.registers[first_index..], &lane_sizes, start);
            let indices = &batch.registers[first_index..];
            let places =
                accesses.iter().map(|access| Places::new(access.as_ref(), indices, batch.lanes));
            let mut places: Vec<Places> = places.collect();
            let needs_indices = accesses.iter().any(Option::is_none);

            for_each_index(&serial_sizes, |point| {
                for (index, &at) in point.iter().enumerate() {
                    if serial_sizes[index] > 1
                        && (needs_indices || usage.reads[first_index + index])
                    {
                        batch.registers[first_index + index].fill(at as u64);
                    }
                }
                for (number, operand) in self.operands().enumerate() {
                    match &accesses[number] {
                        Some(linear) => places[number].base = linear.at(point),
                        None => self.locate(number, operand, &batch, &mut places[number])?,
                    }
                    if usage.reads[number] {
                        places[number].load(operand.words(), &mut batch.registers[number]);
                    }
                }
                body(&mut batch)?;
                let targets = self.outputs.iter_mut().zip(&places[first_output..]);
                for ((output, places), &register) in targets.zip(&usage.yields) {
                    places.store(output.words_mut(), &batch.registers[register]);
                }
                Ok::<_, crate::error::Stop>(())
            })?;
        }
        Ok(self.outputs)
    }

    fn operands(&self) -> impl Iterator<Item = &Tensor> {
        self.inputs.iter().chain(&self.outputs)
    }

    fn loop_size(&self, index: usize) -> Result<usize> {
        let dimensions = self.maps.iter().zip(self.operands());
        let mut sizes = dimensions
            .flat_map(|(map, operand)| map.results.iter().zip(operand.shape()))
            .filter(|(expr, _)| **expr == AffineExpr::Dim(index as u32))
            .map(|(_, &size)| size);
        let size = sizes.next().ok_or_else(|| malformed("size for one of its loops"))?;
        match sizes.find(|&other| other != size) {
            None => Ok(size),
            Some(other) => Err(bad_shape(format!(
                "loop {index} has size {size} in one operand and {other} in another"
            ))),
        }
    }

    /// Each loop has its size in one of the lists, and 1 in the other.
    fn lane_and_serial_sizes(&self) -> (Dims, Dims) {
        let output_maps = &self.maps[self.inputs.len()..];
        let sizes = self.sizes.iter().enumerate().map(|(index, &size)| {
            let is_direct = |map: &&AffineMap| map.results.contains(&AffineExpr::Dim(index as u32));
            if !output_maps.is_empty() && output_maps.iter().all(is_direct) {
                (size, 1)
            } else {
                (1, size)
            }
        });
        sizes.unzip()
    }

    /// The access of a linear map, whose bounds are checked here for all iterations.
    fn linear(&self, map: &AffineMap, operand: &Tensor) -> Result<Option<Linear>> {
        let mut access = Linear { offset: 0, strides: Ints::from_elem(0, self.sizes.len()) };
        let whole = View::whole(operand.shape());
        for (dimension, (expr, &stride)) in map.results.iter().zip(whole.strides()).enumerate() {
            let Some(mut expr) = expr.linear() else { return Ok(None) };
            expr.terms.retain(|term| self.sizes.get(term.0 as usize).is_some_and(|&size| size > 1));
            let reach = |&(index, factor): &(u32, i64)| {
                i128::from(factor) * (self.sizes[index as usize] as i128 - 1)
            };
            for extreme in [i128::min, i128::max] {
                let moved: i128 = expr.terms.iter().map(|term| extreme(reach(term), 0)).sum();
                checked_index(
                    dimension,
                    i128::from(expr.constant) + moved,
                    operand.shape()[dimension],
                )?;
            }
            access.offset += expr.constant * stride;
            for &(index, factor) in &expr.terms {
                access.strides[index as usize] += factor * stride;
            }
        }
        Ok(Some(access))
    }

    /// Evaluates the map of operand `number` for every lane.
    fn locate(
        &self,
        number: usize,
        operand: &Tensor,
        batch: &Batch,
        places: &mut Places,
    ) -> Result<()> {
        let indices = &batch.registers[self.maps.len()..][..self.sizes.len()];
        for (lane, place) in places.lanes.iter_mut().enumerate() {
            let point: Ints = indices.iter().map(|register| register[lane] as i64).collect();
            let index = self.maps[number].results.iter().map(|expr| expr.evaluate(&point, &[]));
            let index =
                index.collect::<Option<Ints>>().ok_or_else(|| malformed("indexing maps"))?;
            *place = operand.offset(index.into_iter())? as i64;
        }
        Ok(())
    }
}

impl Linear {
    fn at(&self, point: &[usize]) -> i64 {
        let steps = point.iter().zip(&self.strides).map(|(&index, stride)| index as i64 * stride);
        self.offset + steps.sum::<i64>()
    }
}

impl Places {
    fn new(access: Option<&Linear>, indices: &[Vec<u64>], count: usize) -> Places {
        let mut lanes = vec![0; count];
        let Some(access) = access else { return Places { lanes, ..Places::default() } };
        for (register, &stride) in indices.iter().zip(&access.strides).filter(|pair| *pair.1 != 0) {
            lanes
                .iter_mut()
                .zip(register)
                .for_each(|(lane, &index)| *lane += index as i64 * stride);
        }
        Places {
            base: 0,
            is_contiguous: lanes.windows(2).all(|pair| pair[1] == pair[0] + 1),
            lanes,
        }
    }

    fn load(&self, words: &[u64], register: &mut [u64]) {
        if self.is_contiguous {
            let start = (self.base + self.lanes[0]) as usize;
            return register.copy_from_slice(&words[start..start + register.len()]);
        }
        for (word, lane) in register.iter_mut().zip(&self.lanes) {
            *word = words[(self.base + lane) as usize];
        }
    }

    fn store(&self, words: &mut [u64], register: &[u64]) {
        if self.is_contiguous {
            let start = (self.base + self.lanes[0]) as usize;
            return words[start..start + register.len()].copy_from_slice(register);
        }
        for (&word, lane) in register.iter().zip(&self.lanes) {
            words[(self.base + lane) as usize] = word;
        }
    }
}

/// Writes each loop's index for the iterations from number `start` of a nest of these sizes.
fn write_indices(registers: &mut [Vec<u64>], sizes: &[usize], start: usize) {
    let mut period = 1;
    for (register, &size) in registers.iter_mut().zip(sizes).rev() {
        let (mut index, mut repeats) = (start / period % size, period - start % period);
        for word in register {
            *word = index as u64;
            repeats -= 1;
            if repeats == 0 {
                (index, repeats) = (if index + 1 == size { 0 } else { index + 1 }, period);
            }
        }
        period *= size;
    }
}
