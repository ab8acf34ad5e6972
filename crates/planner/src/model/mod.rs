//! A function as a few hundred variables, each of which assigns the axes of a grid to its factors, with
//! costs on the variables and on the tensors between them.
//!
//! It is much smaller than the function, because elementwise ops share a variable, and so do repeated
//! layers. Its costs are those of the one cost model, without overlap.

mod build;
mod descent;
mod fold;
mod groups;
mod labelling;
mod lifetimes;
mod options;

use std::ops::Range;

use shardwright_sharding::{Constraint, Rule, TensorSize};

pub(crate) use build::Given;
pub(crate) use descent::{Assignment, Descent};

pub(crate) struct Model {
    spaces: Vec<Space>,
    sizes: Vec<TensorSize>,
    variables: Vec<Variable>,
    /// Sorted by the variables that they join.
    links: Vec<Link>,
    holdings: Vec<Holding>,
    /// How many ops the function has, with those of its callees.
    moments: usize,
    /// Whether a dynamic dimension may be split, which asserts that it divides.
    splits_dynamic: bool,
    /// Each argument whose layout is to be found.
    pub(crate) arguments: Vec<Option<Place>>,
    /// Each result whose layout is to be found, and is not that of an argument.
    pub(crate) results: Vec<Option<Place>>,
    /// The products that read an argument.
    pub(crate) products: Vec<Product>,
    /// The seconds that one device would take for all products, at its full rate.
    pub(crate) product_seconds: f64,
}

/// What a variable can be.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Space {
    rule: Rule,
    nature: Nature,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Nature {
    /// One op, and whether partial sums may flow through it.
    Op { passes_sums: bool },
    /// Elementwise ops, and whether their shards must be without padding.
    Group { is_even: bool },
    /// The user has chosen the layout of all its ports.
    Fixed(Constraint),
}

struct Variable {
    space: usize,
    /// How often an op runs, or the seconds that a group takes on whole tensors.
    weight: f64,
}

/// A port of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct End {
    variable: usize,
    port: usize,
}

/// A tensor that goes from one end to another.
#[derive(Clone, Copy)]
struct Link {
    ends: [End; 2],
    size: usize,
    runs: f64,
    /// Whether it is a stack of layers on its way into a loop, which is never gathered.
    is_stack: bool,
}

/// Memory that a link takes for a while.
struct Holding {
    link: usize,
    held: Held,
    moments: Range<usize>,
}

#[derive(Clone, Copy)]
enum Held {
    /// The tensor as it is given.
    Source,
    /// The smaller of the two shards: it is resharded at once, or at the last moment.
    Smaller,
    /// The larger of the two, if anything is sent.
    Larger,
}

/// A tensor at an end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Place {
    end: End,
    size: usize,
}

/// A product that reads an argument.
pub(crate) struct Product {
    pub(crate) argument: usize,
    /// Its number among those that read the argument.
    pub(crate) number: usize,
    /// The argument as it is read.
    pub(crate) read: Place,
    /// The result as its users take it.
    pub(crate) result: Place,
    pub(crate) operations: f64,
}

impl Product {
    /// What a draft knows it by.
    pub(crate) fn key(&self) -> (usize, usize) {
        (self.number, self.argument)
    }
}

impl Model {
    pub(crate) fn size(&self, place: Place) -> &TensorSize {
        &self.sizes[place.size]
    }
}
