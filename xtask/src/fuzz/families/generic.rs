//! `linalg.generic` with random loops, maps and bodies.

use super::Writer;
use super::arith::binary_name;
use crate::fuzz::generator::Generator;
use crate::fuzz::program::{DYNAMIC, Element, Type, Value, list, typed, types};

pub(super) const OPS: &[Writer] =
    &[einsum, einsum, einsum, einsum, einsum, argmax, lookup, skewed, guarded];

/// A random way to accumulate `%term` into `%sum` as `%next`, and the value to start from.
pub(super) fn combiner(g: &mut Generator, element: Element) -> (String, &'static str) {
    let floats = [
        ("addf", "0.0"),
        ("addf", "0.0"),
        ("subf", "0.0"),
        ("maximumf", "-9.0e3"),
        ("minnumf", "9.0e3"),
    ];
    let ints = [
        ("addi", "0"),
        ("addi", "0"),
        ("addi", "0"),
        ("subi", "0"),
        ("muli", "1"),
        ("maxsi", "-2147483648"),
        ("minsi", "2147483647"),
        ("maxui", "0"),
        ("minui", "-1"),
        ("andi", "-1"),
        ("ori", "0"),
        ("xori", "0"),
    ];
    let (name, start) = g.choose(element.either(&floats[..], &ints));
    // With its sides swapped, a subtraction depends on the order of the terms.
    let sides = g.choose(&["%sum, %term", "%term, %sum"]);
    g.reassociates(element);
    if g.one_in(10) {
        let (comparison, start) = g.choose(element.either(
            &[("cmpf ogt", "-9.0e3"), ("cmpf ugt", "-9.0e3"), ("cmpf ole", "9.0e3")],
            &[("cmpi sgt", "-99"), ("cmpi ult", "-1"), ("cmpi sle", "99")],
        ));
        let test = format!("%next_is_first = arith.{comparison}, {sides} : {element}");
        return (
            format!("{test}\n  %next = arith.select %next_is_first, {sides} : {element}"),
            start,
        );
    }
    (format!("%next = arith.{name} {sides} : {element}"), start)
}

/// A nest whose operands are being chosen.
struct Nest {
    sizes: Vec<usize>,
    is_reduction: Vec<bool>,
    inputs: Vec<Value>,
    inits: Vec<Value>,
    maps: Vec<String>,
}

impl Nest {
    /// One loop per dimension of `first`, in a random order, and `extra` more.
    fn over(g: &mut Generator, first: Value, extra: usize) -> Nest {
        let order = g.permutation(first.ty.rank() + extra);
        let mut sizes: Vec<usize> = order.iter().map(|_| g.size().min(6)).collect();
        order.iter().zip(&first.ty.shape).for_each(|(&index, &size)| sizes[index] = size);
        let maps = vec![indices(&order[..first.ty.rank()])];
        Nest {
            is_reduction: vec![false; sizes.len()],
            sizes,
            inputs: vec![first],
            inits: Vec::new(),
            maps,
        }
    }

    fn ty(&self, loops: &[usize], element: Element) -> Type {
        Type { shape: loops.iter().map(|&index| self.sizes[index]).collect(), element }
    }

    fn parallel_loops(&self, g: &mut Generator) -> Vec<usize> {
        let all = if g.one_in(3) {
            g.permutation(self.sizes.len())
        } else {
            (0..self.sizes.len()).collect()
        };
        all.into_iter().filter(|&index| !self.is_reduction[index]).collect()
    }

    fn emit(self, g: &mut Generator, outputs: &[&str], body: &[String]) {
        let types = Vec::from_iter(self.inits.iter().map(|init| init.ty.clone()));
        g.emit_all(&types, self.text(outputs, body), &[], String::new());
    }

    /// The block's arguments are `%in0`, `%in1` and so on, and then `outputs`.
    fn text(&self, outputs: &[&str], body: &[String]) -> String {
        let loops = indices(&(0..self.sizes.len()).collect::<Vec<_>>());
        let maps = list(self.maps.iter().map(|map| format!("affine_map<({loops}) -> ({map})>")));
        let iterators = list(
            self.is_reduction
                .iter()
                .map(|&reduces| if reduces { "\"reduction\"" } else { "\"parallel\"" }),
        );
        let names = (0..self.inputs.len())
            .map(|number| format!("%in{number}"))
            .chain(outputs.iter().map(|&name| name.into()));
        let arguments = list(
            names
                .zip(self.inputs.iter().chain(&self.inits))
                .map(|(name, value)| format!("{name}: {}", value.ty.element)),
        );
        format!(
            "linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}} ins({}) outs({}) {{\n^bb0({arguments}):\n  {}\n}} -> ({})",
            typed(&self.inputs),
            typed(&self.inits),
            body.join("\n  "),
            types(&self.inits)
        )
    }
}

fn indices(loops: &[usize]) -> String {
    list(loops.iter().map(|index| format!("d{index}")))
}

/// Lines that define `%position`, the index of a loop, as an element.
fn position(index: usize, element: Element) -> Vec<String> {
    let read = format!("%index = linalg.index {index} : index");
    let cast = |name: &str| format!("{name} = arith.index_cast %index : index to i32");
    element.either(
        vec![
            read.clone(),
            cast("%whole"),
            format!("%position = arith.sitofp %whole : i32 to {element}"),
        ],
        vec![read, cast("%position")],
    )
}

fn einsum(g: &mut Generator) {
    let (first, extra) = (g.any(0..=4), usize::from(g.one_in(3)));
    let element = first.ty.element;
    let mut nest = Nest::over(g, first, extra);
    let count = nest.sizes.len();
    if g.one_in(2) {
        nest.is_reduction = (0..count).map(|_| g.one_in(2)).collect();
    }
    let mut body = Vec::new();
    let mut term = "%in0".to_string();
    for number in 1..=g.between(extra..=2) {
        // The first of them gives the extra loop its size.
        let is_needed = |index| number == 1 && !nest.maps[0].contains(&format!("d{index}"));
        let loops: Vec<usize> = g
            .permutation(count)
            .into_iter()
            .filter(|&index| is_needed(index) || !g.one_in(3))
            .collect();
        let (mut ty, mut map) = (nest.ty(&loops, element), indices(&loops));
        if !loops.is_empty() && g.one_in(6) {
            ty.shape.push(g.choose(&[1, 1, 4]));
            map += &format!(", {}", g.between(0..=ty.shape[loops.len()] - 1));
        }
        nest.inputs.push(g.of_type(&ty));
        nest.maps.push(map);
        let name = if g.one_in(2) {
            element.either("arith.mulf", "arith.muli")
        } else {
            binary_name(g, element)
        };
        body.push(format!("%step{number} = {name} {term}, %in{number} : {element}"));
        term = format!("%step{number}");
    }
    if count > 0 && g.one_in(5) {
        body.extend(position(g.between(0..=count - 1), element));
        body.push(format!("%moved = {} {term}, %position : {element}", binary_name(g, element)));
        term = "%moved".into();
    }
    let (mut outputs, mut yielded) = (Vec::new(), Vec::new());
    for number in 0..g.choose(&[1, 1, 1, 1, 2]) {
        let loops = nest.parallel_loops(g);
        let (ty, sum) = (nest.ty(&loops, element), ["%sum0", "%sum1"][number]);
        if nest.is_reduction.contains(&true) || g.one_in(8) {
            let (line, start) = combiner(g, element);
            body.push(
                line.replace("%term", &term)
                    .replace("%sum", sum)
                    .replace("%next", &format!("%next{number}")),
            );
            yielded.push(format!("%next{number}"));
            nest.inits.push(g.init(&ty, start));
        } else {
            yielded.push(term.clone());
            nest.inits.push(if g.one_in(6) { g.of_type(&ty) } else { g.empty(&ty) });
        }
        nest.maps.push(indices(&loops));
        outputs.push(sum);
    }
    body.push(format!(
        "linalg.yield {} : {}",
        list(&yielded),
        list(yielded.iter().map(|_| element))
    ));
    nest.emit(g, &outputs, &body);
}

/// The largest element and its index, as exporters write it.
fn argmax(g: &mut Generator) {
    let input = g.operand(1..=3, |value| value.is_exact);
    let element = input.ty.element;
    let mut nest = Nest::over(g, input, 0);
    let reduced = g.between(0..=nest.sizes.len() - 1);
    nest.is_reduction[reduced] = true;
    let loops = nest.parallel_loops(g);
    for (element, start) in
        [(element, element.either("-9.0e3", "-2147483648")), (Element::Int(32), "0")]
    {
        let ty = nest.ty(&loops, element);
        let empty = g.empty(&ty);
        let start = g.local(format!("arith.constant {start} : {element}"));
        nest.inits.push(g.auxiliary(
            &ty,
            format!("linalg.fill ins({start} : {element}) outs({empty} : {ty}) -> {ty}"),
        ));
        nest.maps.push(indices(&loops));
    }
    let comparison = g.choose(
        element
            .either(&["cmpf ogt", "cmpf ugt", "cmpf oge"], &["cmpi sgt", "cmpi sgt", "cmpi sge"]),
    );
    let mut body = position(reduced, Element::Int(32));
    body.extend([
        format!(
            "%larger = arith.{} %in0, %best : {element}",
            g.choose(element.either(&["maximumf", "maxnumf"], &["maxsi"; 2]))
        ),
        format!("%wins = arith.{comparison}, %in0, %best : {element}"),
        "%winner = arith.select %wins, %position, %where : i32".into(),
        format!("linalg.yield %larger, %winner : {element}, i32"),
    ]);
    nest.emit(g, &["%best", "%where"], &body);
}

/// Reads a captured table at a computed row, like an embedding.
fn lookup(g: &mut Generator) {
    let mut table = g.operand(1..=3, |value| value.ty.is_static());
    let has_effect = g.one_in(3);
    if has_effect {
        table = g.input(table.ty, Some("int 1 9".into()));
    }
    let (element, rows) = (table.ty.element, g.between(0..=table.ty.rank() - 1));
    let count = g.size();
    let ids = g.argument(
        Type { shape: vec![count], element: Element::Int(32) },
        Some(table.ty.shape[rows]),
    );
    let ty = table.ty.resized(rows, count);
    let loops: Vec<usize> = (0..ty.rank()).collect();
    let (inits, maps) = (vec![g.empty(&ty)], vec![indices(&[rows]), indices(&loops)]);
    let coordinate = |&index: &usize| {
        if index == rows {
            format!("%at{index} = arith.index_cast %in0 : i32 to index")
        } else {
            format!("%at{index} = linalg.index {index} : index")
        }
    };
    let mut body: Vec<String> = loops.iter().map(coordinate).collect();
    body.push(format!(
        "%found = tensor.extract {table}[{}] : {}",
        list(loops.iter().map(|index| format!("%at{index}"))),
        table.ty
    ));
    let yielded = if has_effect { effect(g, "%found", element, &mut body) } else { "%found" };
    body.push(format!("linalg.yield {yielded} : {element}"));
    Nest { is_reduction: vec![false; ty.rank()], sizes: ty.shape, inputs: vec![ids], inits, maps }
        .emit(g, &["%old"], &body);
}

/// Adds lines that fail unless `positive` is so, and returns the name of something made from it.
pub(super) fn effect<'a>(
    g: &mut Generator,
    positive: &'a str,
    element: Element,
    body: &mut Vec<String>,
) -> &'a str {
    if !element.is_float() && g.one_in(2) {
        body.push(format!("%dozen = arith.constant 12 : {element}"));
        body.push(format!(
            "%share = arith.{} %dozen, {positive} : {element}",
            g.choose(&["divsi", "remui"])
        ));
        return "%share";
    }
    body.extend([
        format!("%least = arith.constant {} : {element}", element.literal(0)),
        format!(
            "%holds = arith.{}, {positive}, %least : {element}",
            element.either("cmpf ogt", "cmpi sgt")
        ),
        format!("cf.assert %holds, \"{}\"", g.fresh_name("assertion ")),
    ]);
    positive
}

/// A body that fails on any element but the real ones. Its result may be ignored.
fn guarded(g: &mut Generator) {
    let other = g.any(1..=3);
    let (ty, element) = (other.ty.clone(), other.ty.element);
    let input = g.input(ty.clone(), Some("int 1 9".into()));
    let (mut nest, mut body) = (Nest::over(g, input, 0), Vec::new());
    let term = effect(g, "%in0", element, &mut body);
    if g.one_in(2) {
        nest.is_reduction[0] = true;
        g.reassociates(element);
    }
    let loops = nest.parallel_loops(g);
    nest.inits.push(g.init(&nest.ty(&loops, element), &element.literal(0)));
    nest.maps.push(indices(&loops));
    body.push(format!("%next = arith.{} %sum, {term} : {element}", element.either("addf", "addi")));
    body.push(format!("linalg.yield %next : {element}"));
    if g.one_in(3) {
        g.local(nest.text(&["%sum"], &body));
        g.emit(&ty, format!("tensor.cast {other} : {ty} to {ty}"));
    } else {
        nest.emit(g, &["%sum"], &body);
    }
}

/// Reads one dimension reversed, strided, shifted, repeated or as a diagonal.
fn skewed(g: &mut Generator) {
    let input = g.operand(1..=3, |value| value.ty.shape[0] != DYNAMIC);
    let (size, element) = (input.ty.shape[0], input.ty.element);
    let (index, count) = g.choose(&[
        (format!("{} - d0", size - 1), size),
        ("d0 * 2".into(), size.div_ceil(2)),
        (format!("d0 + {}", size / 2), size - size / 2),
        ("d0 floordiv 2".into(), size * 2),
        (format!("d0 mod {size}"), size * 2),
    ]);
    let ty = input.ty.resized(0, count);
    let all = indices(&(0..ty.rank()).collect::<Vec<_>>());
    let is_diagonal = input.ty.shape.get(1) == Some(&size) && count <= size && g.one_in(2);
    let map = if is_diagonal { all.replace("d1", "d0") } else { all.replace("d0", &index) };
    let ty = if is_diagonal { input.ty.clone() } else { ty };
    let nest = Nest {
        is_reduction: vec![false; ty.rank()],
        inits: vec![g.empty(&ty)],
        sizes: ty.shape,
        inputs: vec![input],
        maps: vec![map, all],
    };
    nest.emit(g, &["%old"], &[format!("linalg.yield %in0 : {element}")]);
}
