//! Nests of loops that scatter or scan, element by element or row by row.

use super::Writer;
use super::arith::binary_name;
use crate::fuzz::generator::Generator;
use crate::fuzz::program::{Element, Type, Value, list};

pub(super) const OPS: &[Writer] = &[scatter, scatter, running_total];

/// One loop per number in `trips`, outermost first, that carry a tensor from `start`. Loop `n` counts in `%nn`.
/// The `lines` make `%next` of `%carried`.
fn nest(g: &mut Generator, start: &Value, trips: &[usize], lines: &str) -> String {
    let (ty, [zero, one]) = (&start.ty, [0, 1].map(|it| g.index(it)));
    let carried = |depth: usize| match depth {
        0 => start.to_string(),
        _ if depth == trips.len() => "%carried".into(),
        _ => format!("%carried{depth}"),
    };
    let mut text = format!("{lines}scf.yield %next : {ty}\n");
    for (depth, &count) in trips.iter().enumerate().rev() {
        let (end, [outer, own]) = (g.index(count), [depth, depth + 1].map(carried));
        text = format!(
            "scf.for %n{depth} = {zero} to {end} step {one} iter_args({own} = {outer}) -> ({ty}) {{\n{text}}}"
        );
        if depth > 0 {
            text = format!("%done{depth} = {text}\nscf.yield %done{depth} : {ty}\n");
        }
    }
    text
}

/// Lines that read and write a tensor at `indices`, which go on with whole dimensions if it has more.
struct Place(Vec<String>);

impl Place {
    fn part(&self, ty: &Type) -> (String, String) {
        let counted = self.0.len();
        if counted == ty.rank() {
            return (format!("[{}]", list(&self.0)), ty.element.to_string());
        }
        let offsets = list((0..ty.rank()).map(|it| self.0.get(it).map_or("0", |it| it)));
        let part = ty.shaped((0..ty.rank()).map(|it| if it < counted { 1 } else { ty.shape[it] }));
        (format!("[{offsets}] {:?} {:?}", part.shape, vec![1; ty.rank()]), part.to_string())
    }

    fn read(&self, tensor: &str, ty: &Type) -> String {
        match self.part(ty) {
            (at, _) if self.0.len() == ty.rank() => format!("tensor.extract {tensor}{at} : {ty}"),
            (at, part) => format!("tensor.extract_slice {tensor}{at} : {ty} to {part}"),
        }
    }

    fn write(&self, value: &str, ty: &Type) -> String {
        match self.part(ty) {
            (at, _) if self.0.len() == ty.rank() => {
                format!("tensor.insert {value} into %carried{at} : {ty}")
            }
            (at, part) => {
                format!("tensor.insert_slice {value} into %carried{at} : {part} into {ty}")
            }
        }
    }
}

/// Writes or combines updates into a tensor, in one dimension at the positions that another gives.
fn scatter(g: &mut Generator) {
    let updates = g.any_static(1..=3);
    let (counted, size) = (g.between(1..=updates.ty.rank()), g.size());
    let (dim, element) = (g.between(0..=counted - 1), updates.ty.element);
    let (ty, order) = (updates.ty.resized(dim, size), g.permutation(counted));
    let counters = Vec::from_iter((0..counted).map(|it| format!("%n{}", order[it])));
    let trips = Vec::from_iter(
        (0..counted)
            .map(|it| updates.ty.shape[order.iter().position(|&own| own == it).unwrap_or(it)]),
    );

    let (by, is_guarded) =
        (Vec::from_iter((0..counted).filter(|&it| it == dim || g.one_in(3))), g.one_in(3));
    let ids = ty.shaped(by.iter().map(|&it| updates.ty.shape[it])).of(Element::Int(32));
    let ids = g.input(ids, Some(format!("int 0 {}", size + 2 * usize::from(is_guarded))));
    let (ids, start) = (g.used(ids), g.init(&ty, &element.literal(0)));
    let mut target = Place(counters.clone());
    target.0[dim] = "%slot".into();
    let (part, source) = (target.part(&ty).1, Place(counters));
    let mut lines = format!("%update = {}\n", source.read(&updates.to_string(), &updates.ty));
    let mut written = "%update";
    if !g.one_in(3) {
        let name = if g.one_in(2) {
            element.either("arith.addf", "arith.addi")
        } else {
            binary_name(g, element)
        };
        let terms = g.choose(&["%old, %update", "%update, %old"]);
        lines +=
            &format!("%old = {}\n%new = {name} {terms} : {part}\n", target.read("%carried", &ty));
        g.reassociates(element);
        written = "%new";
    }
    let write = target.write(written, &ty);
    let lines = match is_guarded {
        false => format!("{lines}%next = {write}\n"),
        true => format!(
            "%size = arith.constant {size} : index\n%fits = arith.cmpi ult, %slot, %size : index\n\
             %next = scf.if %fits -> ({ty}) {{\n{lines}%written = {write}\nscf.yield %written : {ty}\n\
             }} else {{\nscf.yield %carried : {ty}\n}}\n"
        ),
    };
    let at = list(by.iter().map(|&it| &source.0[it]));
    let slot = format!(
        "%id = tensor.extract {ids}[{at}] : {}\n%slot = arith.index_cast %id : i32 to index\n",
        ids.ty
    );
    let op = nest(g, &start, &trips, &(slot + &lines));
    g.emit(&ty, op);
}

/// The innermost loop keeps a total and stores it.
fn running_total(g: &mut Generator) {
    let x = g.any_static(2..=3);
    let (ty, element, counted) = (&x.ty, x.ty.element, g.between(2..=x.ty.rank()));
    let (along, start) =
        (g.between(0..=counted - 1), if g.one_in(2) { g.empty(ty) } else { g.of_type(ty) });
    let outer = Vec::from_iter((0..counted).filter(|&it| it != along));
    let counter =
        |it| outer.iter().position(|&own| own == it).map_or("%step".into(), |at| format!("%n{at}"));
    let place = Place((0..counted).map(counter).collect());
    let part = place.part(ty).1;
    let name = if g.one_in(4) {
        binary_name(g, element)
    } else {
        element.either("arith.addf", "arith.addi")
    };
    let first = if g.one_in(4) { g.literal(element) } else { element.literal(0) };
    let first = if counted < ty.rank() { format!("dense<{first}>") } else { first };
    let (first, stored) = (
        g.local(format!("arith.constant {first} : {part}")),
        g.choose(&["%total", "%total", "%before"]),
    );
    let [zero, one, end] = [0, 1, ty.shape[along]].map(|it| g.index(it));
    let lines = format!(
        "%last, %next = scf.for %step = {zero} to {end} step {one} \
         iter_args(%before = {first}, %so_far = %carried) -> ({part}, {ty}) {{\n\
         %term = {}\n%total = {name} %before, %term : {part}\n%written = {}\n\
         scf.yield %total, %written : {part}, {ty}\n}}\n",
        place.read(&x.to_string(), ty),
        place.write(stored, ty).replace("%carried", "%so_far")
    );
    g.reassociates(element);
    let op = nest(g, &start, &Vec::from_iter(outer.iter().map(|&it| ty.shape[it])), &lines);
    g.emit(ty, op);
}
