//! Writes a random program: the choices and the bookkeeping that all op families share.

mod annotations;
mod echo;
mod sdy;

use std::ops::RangeInclusive;

use fastrand::Rng;

use super::program::{
    DYNAMIC, Element, Program, Statement, Type, Value, free_values, joined, list,
};

/// Larger tensors are not used again, so that a program runs in milliseconds.
const MOST_ELEMENTS: usize = 1200;

/// Writes one op.
pub(crate) type Writer = fn(&mut Generator);

/// The program with this seed, made of ops of these `families`.
pub(crate) fn generate(
    seed: u64,
    families: &'static [&'static [Writer]],
    is_stablehlo: bool,
) -> Program {
    let mut random = Rng::with_seed(seed);
    let rank = random.usize(1..=3);
    let sizes: &[usize] =
        [&[2, 2, 3, 4, 4, 5, 6][..], &[1, 2, 2, 2, 2, 3, 3, 4], &[1, 2, 2, 2, 2, 2, 3]][rank - 1];
    let grid: Vec<usize> = (0..rank).map(|_| sizes[random.usize(..sizes.len())]).collect();
    let dynamic_size = grid.iter().product();
    let (has_special_values, is_generic) = (random.usize(..3) == 0, random.usize(..16) == 0);
    let mut generator = Generator {
        float: Element::Float(["f32", "f32", "f32", "f16", "bf16"][random.usize(..5)]),
        has_dynamic_sizes: !is_stablehlo && dynamic_size <= 12 && random.usize(..6) == 0,
        prefers_even_sizes: random.bool(),
        annotation_rate: [0.05, 0.2, 0.5][random.usize(..3)],
        families,
        meshes: Vec::new(),
        random,
        program: Program {
            grid,
            dynamic_size,
            has_special_values,
            is_generic,
            is_stablehlo,
            ..Program::default()
        },
        scope: Vec::new(),
        pending: String::new(),
        locals: 0,
        depth: 0,
        is_exact: true,
    };
    if is_stablehlo {
        generator.declare_meshes();
    }
    for _ in 0..generator.between(1..=8) {
        generator.step();
    }
    generator.finish()
}

/// A program in the making.
pub(crate) struct Generator {
    /// The type of its floats.
    pub float: Element,
    families: &'static [&'static [Writer]],
    /// The symbol of each `sdy.mesh`, and the name and size of its axes.
    meshes: Vec<(&'static str, Vec<(char, usize)>)>,
    random: Rng,
    program: Program,
    has_dynamic_sizes: bool,
    prefers_even_sizes: bool,
    annotation_rate: f64,
    /// The values that the next op may use.
    scope: Vec<Value>,
    /// Lines for the start of the next statement.
    pending: String,
    locals: usize,
    depth: usize,
    /// Whether all that went into the current op is [exact](Value::is_exact).
    is_exact: bool,
}

/// The statements of a region, and what it yields.
pub(crate) struct Region {
    /// The statements.
    pub statements: Vec<Statement>,
    /// The operands of the terminator.
    pub yielded: Vec<Value>,
}

/// Random choices.
impl Generator {
    /// True once in `times`.
    pub(crate) fn one_in(&mut self, times: usize) -> bool {
        self.random.usize(..times) == 0
    }

    /// A number in `range`.
    pub(crate) fn between(&mut self, range: RangeInclusive<usize>) -> usize {
        self.random.usize(range)
    }

    /// One of `items`.
    pub(crate) fn choose<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.random.usize(..items.len())].clone()
    }

    /// The numbers below `count`, shuffled.
    pub(crate) fn permutation(&mut self, count: usize) -> Vec<usize> {
        let mut order: Vec<usize> = (0..count).collect();
        self.random.shuffle(&mut order);
        order
    }

    /// A static size.
    pub(crate) fn size(&mut self) -> usize {
        self.choose(if self.prefers_even_sizes {
            &[1, 2, 4, 4, 6, 6, 8, 12]
        } else {
            &[1, 2, 3, 4, 5, 6, 7, 9]
        })
    }

    /// A small integer.
    pub(crate) fn number(&mut self) -> i64 {
        self.random.i64(-3..=4)
    }

    /// A small number, or now and then a special one.
    pub(crate) fn literal(&mut self, element: Element) -> String {
        match self.program.has_special_values && element.is_float() && self.one_in(3) {
            true => self.choose(&element.special_literals()).into(),
            false => element.literal(self.number()),
        }
    }
}

/// Operands.
impl Generator {
    /// A value of one of these ranks, possibly with dynamic sizes.
    pub(crate) fn any(&mut self, ranks: RangeInclusive<usize>) -> Value {
        self.operand(ranks, |_| true)
    }

    /// A value with static sizes.
    pub(crate) fn any_static(&mut self, ranks: RangeInclusive<usize>) -> Value {
        self.operand(ranks, |value| value.ty.is_static())
    }

    /// A float or `i32` value that `suits`: mostly a recent one, else a new argument.
    pub(crate) fn operand(
        &mut self,
        ranks: RangeInclusive<usize>,
        suits: impl Fn(&Value) -> bool,
    ) -> Value {
        let elements = [self.float, Element::Int(32)];
        let fits = |value: &Value| {
            elements.contains(&value.ty.element) && ranks.contains(&value.ty.rank()) && suits(value)
        };
        let known: Vec<Value> = self.scope.iter().filter(|value| fits(value)).cloned().collect();
        if let Some(last) = known.last().filter(|_| !self.one_in(10)) {
            let chosen = if self.one_in(3) { self.choose(&known) } else { last.clone() };
            return self.used(chosen);
        }
        loop {
            let rank = self.between(ranks.clone());
            let mut shape: Vec<usize> = (0..rank).map(|_| self.size()).collect();
            if self.has_dynamic_sizes && rank > 0 && !self.one_in(3) {
                shape[self.random.usize(..rank)] = DYNAMIC;
            }
            let ty = Type { shape, element: self.choose(&elements) };
            if self.is_small(&ty)
                && fits(&Value {
                    id: 0,
                    ty: ty.clone(),
                    is_exact: true,
                    range: None,
                    sharding: None,
                })
            {
                return self.argument(ty, None);
            }
        }
    }

    /// A value of type `ty`.
    pub(crate) fn of_type(&mut self, ty: &Type) -> Value {
        let known: Vec<Value> =
            self.scope.iter().filter(|value| value.ty == *ty).cloned().collect();
        if known.is_empty() || self.one_in(3) {
            return self.argument(ty.clone(), None);
        }
        let chosen = self.choose(&known);
        self.used(chosen)
    }

    /// A new argument of `@main`, with integers below `limit` if that is given.
    pub(crate) fn argument(&mut self, ty: Type, limit: Option<usize>) -> Value {
        let range = match (limit, ty.element) {
            (Some(limit), _) => Some(format!("int 0 {limit}")),
            (None, Element::Int(8 | 32)) if self.one_in(2) => Some("int -100 100".into()),
            _ => None,
        };
        let value = self.input(ty, range);
        if limit.is_none() {
            self.offer(&value);
        }
        self.used(value)
    }

    /// A new argument that no later op uses, and that follows an `// input` comment.
    pub(crate) fn input(&mut self, ty: Type, range: Option<String>) -> Value {
        let value = self.bare_input(ty, range);
        if self.program.is_stablehlo {
            return if self.one_in(6) { value } else { self.with_boundary_sharding(value) };
        }
        if self.depth == 0 && !self.one_in(5) { self.annotated(&value, "") } else { value }
    }

    /// A new argument whose dynamic sizes are not the program's, but `times` that, or else 1.
    /// A size of 1 cannot be split, so every device has such an argument whole.
    pub(crate) fn resized_input(&mut self, ty: Type, times: Option<usize>) -> Value {
        let size = times.map_or(1, |times| times * self.program.dynamic_size);
        let sizes = ty.shape.iter().map(|&own| if own == DYNAMIC { size } else { own });
        let hint = Some(format!("shape {}", joined(sizes, "x")));
        if times.is_some() {
            return self.input(ty, hint);
        }
        let value = self.bare_input(ty, hint);
        self.laid_out(&value, "split_axes = [[]]", "")
    }

    fn bare_input(&mut self, ty: Type, range: Option<String>) -> Value {
        let value =
            Value { id: self.program.values.len(), ty, is_exact: true, range, sharding: None };
        self.program.values.push(value.clone());
        value
    }

    /// `value` as an operand, which sometimes asks for a layout.
    pub(crate) fn used(&mut self, value: Value) -> Value {
        self.is_exact &= value.is_exact;
        if self.random.f64() < self.annotation_rate / 2.0 {
            self.annotated(&value, " annotate_for_users")
        } else {
            value
        }
    }

    /// A `tensor.empty`.
    pub(crate) fn empty(&mut self, ty: &Type) -> Value {
        let sizes = self.dynamic_sizes(ty);
        self.auxiliary(ty, format!("tensor.empty({sizes}) : {ty}"))
    }

    /// The init of an accumulation: a fill with `neutral` or another number, or any value.
    pub(crate) fn init(&mut self, ty: &Type, neutral: &str) -> Value {
        let element = ty.element;
        let literal = match self.between(0..=5) {
            0 => return self.of_type(ty),
            1 => self.literal(element),
            2 if ty.is_static() => {
                return self.auxiliary(ty, format!("arith.constant dense<{neutral}> : {ty}"));
            }
            _ => neutral.into(),
        };
        let empty = self.empty(ty);
        let scalar = self.local(format!("arith.constant {literal} : {element}"));
        self.auxiliary(
            ty,
            format!("linalg.fill ins({scalar} : {element}) outs({empty} : {ty}) -> {ty}"),
        )
    }

    /// One index value per dynamic size of `ty`, for the next statement.
    pub(crate) fn dynamic_sizes(&mut self, ty: &Type) -> String {
        if ty.is_static() {
            return String::new();
        }
        let known = self.scope.iter().rfind(|value| !value.ty.is_static()).cloned();
        let source = known.unwrap_or_else(|| self.argument(ty.clone(), None));
        let dimension =
            self.index(source.ty.shape.iter().position(|&size| size == DYNAMIC).unwrap_or(0));
        let size = self.local(format!("tensor.dim {source}, {dimension} : {}", source.ty));
        list(ty.shape.iter().filter(|&&size| size == DYNAMIC).map(|_| &size))
    }
}

/// Statements.
impl Generator {
    /// Writes one op of a random family, with what it needs.
    pub(crate) fn step(&mut self) {
        let (family, first) = (self.choose(self.families), self.program.statements.len());
        self.is_exact = true;
        self.choose(family)(self);
        if self.one_in(5) {
            self.echo(first);
        }
    }

    /// How many regions enclose the next statement.
    pub(crate) fn depth(&self) -> usize {
        self.depth
    }

    /// Notes that the current op adds or multiplies elements in an order that may change.
    pub(crate) fn reassociates(&mut self, element: Element) {
        self.is_exact &= !element.is_float();
    }

    /// A name that nothing else has.
    pub(crate) fn fresh_name(&mut self, prefix: &str) -> String {
        self.locals += 1;
        format!("{prefix}{}", self.locals)
    }

    /// Defines a value for the next statement only, so its operands must be chosen already.
    pub(crate) fn local(&mut self, op: String) -> String {
        let name = self.fresh_name("%t");
        self.pending += &format!("{name} = {op}\n");
        name
    }

    /// A local constant of type `index`.
    pub(crate) fn index(&mut self, value: usize) -> String {
        self.local(format!("arith.constant {value} : index"))
    }

    /// Writes an op with one result, which later ops may use.
    pub(crate) fn emit(&mut self, ty: &Type, op: String) -> Value {
        self.emit_all(std::slice::from_ref(ty), op, &[], String::new()).swap_remove(0)
    }

    /// Writes an op whose text holds `regions` and calls `callees`. An op with further results that
    /// are no tensors starts with them: `, %count = scf.while`.
    pub(crate) fn emit_all(
        &mut self,
        types: &[Type],
        op: String,
        regions: &[&Region],
        mut callees: String,
    ) -> Vec<Value> {
        let results: Vec<Value> = types.iter().map(|ty| self.declare(ty.clone())).collect();
        let nested = regions.iter().flat_map(|region| &region.statements);
        callees.extend(nested.clone().map(|statement| &*statement.callees));
        let inner = nested
            .flat_map(|statement| [&statement.results, &statement.inner])
            .flatten()
            .copied()
            .collect();
        self.push(&results, op, inner, callees);
        let finish = |value: Value| {
            let value = if self.random.f64() < self.annotation_rate {
                self.annotated(&value, "")
            } else {
                value
            };
            self.offer(&value);
            value
        };
        results.into_iter().map(finish).collect()
    }

    /// Writes an op whose result only the current op uses.
    pub(crate) fn auxiliary(&mut self, ty: &Type, op: String) -> Value {
        let value = self.declare(ty.clone());
        self.push(std::slice::from_ref(&value), op, Vec::new(), String::new());
        value
    }

    /// A value that the caller will define, such as a block argument.
    pub(crate) fn declare(&mut self, ty: Type) -> Value {
        let value = Value {
            id: self.program.values.len(),
            ty,
            is_exact: self.is_exact,
            range: None,
            sharding: None,
        };
        self.program.values.push(value.clone());
        value
    }

    /// The region with these `arguments` that `write` fills.
    pub(crate) fn region(
        &mut self,
        arguments: &[Value],
        write: impl FnOnce(&mut Generator) -> Vec<Value>,
    ) -> Region {
        let (outer, visible) = (std::mem::take(&mut self.program.statements), self.scope.len());
        let (results, inner) = (arguments.iter().map(|argument| argument.id).collect(), Vec::new());
        self.program.statements.push(Statement {
            text: String::new(),
            results,
            inner,
            callees: String::new(),
        });
        self.scope.extend_from_slice(arguments);
        self.depth += 1;
        let yielded = write(self);
        self.depth -= 1;
        self.scope.truncate(visible);
        self.is_exact = yielded.iter().all(|value| value.is_exact);
        Region { statements: std::mem::replace(&mut self.program.statements, outer), yielded }
    }

    /// `region` as a private function: its text and its arguments.
    pub(crate) fn outline(&self, name: &str, region: &Region) -> (String, Vec<Value>) {
        let returned: Vec<usize> = region.yielded.iter().map(|value| value.id).collect();
        self.program.function(&format!("private {name}"), &region.statements, &returned)
    }

    /// The value that was written last.
    pub(crate) fn latest(&mut self) -> Value {
        self.scope.last().cloned().unwrap_or_else(|| self.any(0..=3))
    }

    fn push(&mut self, results: &[Value], op: String, inner: Vec<usize>, callees: String) {
        let equals = if op.starts_with(',') { "" } else { " = " };
        let text = format!("{}{}{equals}{op}", std::mem::take(&mut self.pending), list(results));
        let results = results.iter().map(|result| result.id).collect();
        self.program.statements.push(Statement { text, results, inner, callees });
    }

    fn offer(&mut self, value: &Value) {
        if self.is_small(&value.ty) {
            self.scope.push(value.clone());
        }
    }

    fn is_small(&self, ty: &Type) -> bool {
        let sizes = ty
            .shape
            .iter()
            .map(|&size| if size == DYNAMIC { self.program.dynamic_size } else { size });
        ty.rank() <= 5 && sizes.product::<usize>() <= MOST_ELEMENTS
    }

    /// Returns what nothing uses, and sometimes more.
    fn finish(mut self) -> Program {
        let statements = self.program.statements.clone();
        let used = Vec::from_iter(statements.iter().flat_map(Statement::operands));
        let arguments = free_values(&statements, &[]);
        for id in
            statements.iter().flat_map(|statement| &statement.results).chain(&arguments).copied()
        {
            let value = self.program.values[id].clone();
            let is_shared = self.scope.iter().any(|offered| offered.id == id);
            if !used.contains(&id) || is_shared && self.one_in(12) {
                let value =
                    if self.program.is_stablehlo && value.sharding.is_none() && self.one_in(3) {
                        self.with_boundary_sharding(value)
                    } else if self.one_in(2) {
                        self.annotated(&value, " annotate_for_users")
                    } else {
                        value
                    };
                self.program.returned.push(value.id);
            }
        }
        self.program
    }
}
