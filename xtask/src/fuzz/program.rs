//! A generated program, in a form that is easy to print and to cut down.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use shardwright_syntax::{Names, PrintOptions, parse_file, print_file};

/// The size of a dimension that is printed as `?`. It is [`Program::dynamic_size`], unless
/// the [range](Value::range) of an argument gives another shape.
pub(crate) const DYNAMIC: usize = usize::MAX;

/// An element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Element {
    /// The float type of this name.
    Float(&'static str),
    /// `iN`.
    Int(u8),
    /// Another type, such as `ui32`, which only the op that makes it uses.
    Other(&'static str),
}

/// A tensor type.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Type {
    /// The sizes, of which some may be [`DYNAMIC`].
    pub shape: Vec<usize>,
    /// The element type.
    pub element: Element,
}

/// A tensor, which prints as its name.
#[derive(Clone, Debug)]
pub(crate) struct Value {
    /// Its position in [`Program::values`].
    pub id: usize,
    /// Its type.
    pub ty: Type,
    /// Whether no sum of floats went into it, so that a partition must give the same bits.
    pub is_exact: bool,
    /// The range of its elements when it is an argument, as an `// input` comment writes it.
    pub range: Option<String>,
    /// Its `sdy.sharding` where it is an argument or a result of `@main`.
    pub sharding: Option<String>,
}

/// Lines that define some values.
#[derive(Clone, Debug)]
pub(crate) struct Statement {
    /// The lines.
    pub text: String,
    /// The values that later statements can use.
    pub results: Vec<usize>,
    /// The values that its regions define.
    pub inner: Vec<usize>,
    /// The functions that it calls.
    pub callees: String,
}

/// A module with one grid and `@main`, whose arguments are the values that nothing defines.
#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    /// Whether it is StableHLO with sdy annotations.
    pub is_stablehlo: bool,
    /// The `sdy.mesh` ops of such a program.
    pub meshes: String,
    /// The grid's shape.
    pub grid: Vec<usize>,
    /// What [`DYNAMIC`] is at run time.
    pub dynamic_size: usize,
    /// Whether floats may be NaN, infinite, -0.0 or huge.
    pub has_special_values: bool,
    /// Whether it is printed in generic form, inside a module.
    pub is_generic: bool,
    /// Every value, used or not.
    pub values: Vec<Value>,
    /// The body.
    pub statements: Vec<Statement>,
    /// The results.
    pub returned: Vec<usize>,
}

impl Element {
    /// `f32`.
    pub(crate) const F32: Element = Element::Float("f32");

    /// Whether this is a float type.
    pub(crate) fn is_float(self) -> bool {
        matches!(self, Element::Float(_))
    }

    /// The literals of this float type that ordinary arithmetic does not hold for.
    pub(crate) fn special_literals(self) -> [&'static str; 6] {
        match self {
            Element::Float("f16") => ["0x7E00", "0x7C00", "0xFC00", "-0.0", "0.0", "4096.0"],
            Element::Float("bf16") => ["0x7FC0", "0x7F80", "0xFF80", "-0.0", "0.0", "1.0e38"],
            _ => ["0x7FC00000", "0x7F800000", "0xFF800000", "-0.0", "0.0", "1.0e38"],
        }
    }

    /// `float` or `int`, whichever suits this type.
    pub(crate) fn either<T>(self, float: T, int: T) -> T {
        if self.is_float() { float } else { int }
    }

    /// `value` as a literal of this type.
    pub(crate) fn literal(self, value: i64) -> String {
        match self {
            Element::Float(_) => format!("{value}.0"),
            Element::Int(1) => (value & 1).to_string(),
            Element::Int(_) | Element::Other(_) => value.to_string(),
        }
    }
}

impl Type {
    /// The number of dimensions.
    pub(crate) fn rank(&self) -> usize {
        self.shape.len()
    }

    /// Whether every size is known.
    pub(crate) fn is_static(&self) -> bool {
        !self.shape.contains(&DYNAMIC)
    }

    /// This type with another shape.
    pub(crate) fn shaped(&self, shape: impl IntoIterator<Item = usize>) -> Type {
        Type { shape: shape.into_iter().collect(), element: self.element }
    }

    /// This type with another size in one dimension.
    pub(crate) fn resized(&self, dimension: usize, size: usize) -> Type {
        let mut resized = self.clone();
        resized.shape[dimension] = size;
        resized
    }

    /// This type with another element type.
    pub(crate) fn of(&self, element: Element) -> Type {
        Type { shape: self.shape.clone(), element }
    }
}

impl Statement {
    /// The values from outside that it uses.
    pub(crate) fn operands(&self) -> impl Iterator<Item = usize> {
        let named = self
            .text
            .split('%')
            .filter_map(|rest| rest.strip_prefix('v')?.get(..NAME_DIGITS)?.parse().ok());
        named.filter(|id| !self.results.contains(id) && !self.inner.contains(id))
    }
}

/// The values that `statements` and `returned` use, but do not define.
pub(crate) fn free_values(statements: &[Statement], returned: &[usize]) -> BTreeSet<usize> {
    let used = statements.iter().flat_map(Statement::operands).chain(returned.iter().copied());
    used.filter(|id| !statements.iter().any(|statement| statement.results.contains(id))).collect()
}

impl Program {
    /// The text for a tool that draws no special values, and compares all floats to one tolerance.
    pub(crate) fn for_other_tools(&self) -> String {
        let is_narrow =
            |value: &Value| value.ty.element.is_float() && value.ty.element != Element::F32;
        let tolerance = if self.values.iter().any(is_narrow) { "// tolerance: 0.05\n" } else { "" };
        format!("{tolerance}{}", self.to_string().replace(": special\n", ": int -3 4\n"))
    }

    /// The op that defines each statement's results, without the annotations.
    pub(crate) fn op_names(&self) -> Vec<&str> {
        let lines = self
            .statements
            .iter()
            .filter_map(|it| it.text.lines().find(|line| line.starts_with("%v")));
        let names = lines.filter_map(|line| line.split_once(" = ")?.1.split([' ', '(']).next());
        names.filter(|&name| name != "shard.shard" && name != "sdy.sharding_constraint").collect()
    }

    /// The text of a function, and its arguments.
    pub(crate) fn function(
        &self,
        header: &str,
        statements: &[Statement],
        returned: &[usize],
    ) -> (String, Vec<Value>) {
        let arguments: Vec<Value> =
            free_values(statements, returned).iter().map(|&id| self.values[id].clone()).collect();
        let results: Vec<Value> = returned.iter().map(|&id| self.values[id].clone()).collect();
        let callees: String = statements.iter().map(|statement| &*statement.callees).collect();
        let annotated = |value: &Value| match value.sharding.as_ref().filter(|_| header == "@main")
        {
            Some(sharding) => format!("{} {{sdy.sharding = #sdy.sharding{sharding}}}", value.ty),
            None => value.ty.to_string(),
        };
        let declared =
            list(arguments.iter().map(|argument| format!("{argument}: {}", annotated(argument))));
        let (body, result_types) = (indented(statements), list(results.iter().map(annotated)));
        let text = format!(
            "{callees}func.func {header}({declared}) -> ({result_types}) {{\n{body}  return {}\n}}\n",
            typed(&results)
        );
        (text, arguments)
    }
}

/// Names have one width, so that none is the start of another.
const NAME_DIGITS: usize = 3;

/// The lines of `statements`, one level deeper.
pub(crate) fn indented(statements: &[Statement]) -> String {
    statements
        .iter()
        .flat_map(|statement| statement.text.lines())
        .map(|line| format!("  {line}\n"))
        .collect()
}

/// `a, b, c`.
pub(crate) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    joined(items, ", ")
}

/// The items with `separator` between them.
pub(crate) fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// The types of `values`, as a list.
pub(crate) fn types<'a>(values: impl IntoIterator<Item = &'a Value>) -> String {
    list(values.into_iter().map(|value| &value.ty))
}

/// `%a, %b : A, B`.
pub(crate) fn typed<'a>(values: impl IntoIterator<Item = &'a Value> + Clone) -> String {
    format!("{} : {}", list(values.clone()), types(values))
}

impl Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Element::Float(name) | Element::Other(name) => f.write_str(name),
            Element::Int(width) => write!(f, "i{width}"),
        }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |&size: &usize| if size == DYNAMIC { "?x".into() } else { format!("{size}x") };
        write!(f, "tensor<{}{}>", self.shape.iter().map(size).collect::<String>(), self.element)
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%v{:0NAME_DIGITS$}", self.id)
    }
}

impl Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (functions, arguments) = self.function("@main", &self.statements, &self.returned);
        for (number, argument) in arguments.iter().enumerate() {
            if !argument.ty.is_static() {
                let sizes = argument
                    .ty
                    .shape
                    .iter()
                    .map(|&size| if size == DYNAMIC { self.dynamic_size } else { size });
                writeln!(f, "// input {number}: shape {}", joined(sizes, "x"))?;
            }
            let is_special = self.has_special_values && argument.ty.element.is_float();
            for hint in is_special.then_some("special").into_iter().chain(argument.range.as_deref())
            {
                writeln!(f, "// input {number}: {hint}")?;
            }
        }
        let text = if self.is_stablehlo {
            let devices: usize = self.grid.iter().product();
            let counts =
                format!("mhlo.num_partitions = {devices} : i32, mhlo.num_replicas = 1 : i32");
            format!("module attributes {{{counts}}} {{\n{}\n{functions}}}\n", self.meshes)
        } else {
            let text =
                format!("shard.grid @grid(shape = {})\n\n{functions}", joined(&self.grid, "x"));
            if self.is_generic { format!("module {{\n{text}}}") } else { text }
        };
        f.write_str(&self.is_generic.then(|| generic_form(&text)).flatten().unwrap_or(text))
    }
}

fn generic_form(text: &str) -> Option<String> {
    let file = parse_file(&text.into()).ok()?;
    let options = PrintOptions {
        release: file.parsed.releases.preferred(),
        generic: true,
        locations: false,
        names: Names::Source,
        aliases: &file.aliases,
    };
    print_file(&file, &file.parsed.body, &options).ok()
}
