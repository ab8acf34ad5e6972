//! A lowered module that runs its entry function from a file to a file.

mod expand;
mod fusion;
mod port;
mod signature;
mod size_checks;

use shardwright_ir::views::Function;
use shardwright_ir::{Attr, Body, Key, Mixed, OpId, OpKind, Problem, RegionId, TypeId, ValueId};

use crate::lower::{Lowering, Refusal, module_of, symbols};
use port::Port;

/// What a build needs besides the [`SUPPORT_FILES`](crate::SUPPORT_FILES).
#[derive(Clone, Debug)]
pub struct Program {
    /// The module, for the [`PASS_PIPELINE`](crate::PASS_PIPELINE).
    pub module: Body,
    /// The text of the [`SIGNATURE_FILE`](crate::SIGNATURE_FILE).
    pub signature: String,
    /// The number of ranks that it runs on, unless its grid has a dynamic size.
    pub ranks: Option<u64>,
}

/// What the tensors are called in files.
pub struct PortNames<'a> {
    /// The names under which an argument is looked for, in order. There is at least one.
    pub argument: &'a dyn Fn(usize) -> Vec<String>,
    /// The name of a result. It needs no escapes in JSON.
    pub result: &'a dyn Fn(usize) -> String,
}

/// Why a module does not make a program.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProgramError {
    /// The entry function is not there.
    #[error("the module defines no function @{0}")]
    NoEntry(String),
    /// An op cannot be lowered.
    #[error("{}", .0.message)]
    Op(Problem),
}

/// The program that runs the function `entry` of the partitioned module in `body`.
pub fn program(body: &Body, entry: &str, names: &PortNames<'_>) -> Result<Program, ProgramError> {
    let found = module_of(body).and_then(|module| {
        let mut functions = symbols(body, module)
            .iter()
            .filter_map(|&op| Some((module, op, Function::of(body, op)?)));
        functions.find(|(.., function)| function.name == entry && function.entry.is_some())
    });
    let (module, op, function) = found.ok_or_else(|| ProgramError::NoEntry(entry.into()))?;
    let refuse =
        |why: Refusal| ProgramError::Op(Problem::error(op, format!("cannot run @{entry}: {why}")));

    let mut lowering = Lowering::open(body, module, copy_into_program);
    let mut ports = |side: &str, types: &[TypeId], attrs: &dyn Fn(usize) -> _| {
        let port = |(index, &ty)| {
            Port::of(body.table(), &mut lowering.grids, ty, attrs(index))
                .map_err(|why| refuse(format!("{side} {index}: {why}")))
        };
        types.iter().enumerate().map(port).collect::<Result<Vec<Port>, _>>()
    };
    let arguments = ports("argument", function.inputs, &|index| function.argument_attrs(index))?;
    let results = ports("result", function.results, &|index| function.result_attrs(index))?;
    lowering.module_ops().map_err(ProgramError::Op)?;
    lowering.out.set_origin(op, None);
    lowering.write_run(function, &arguments, &results).map_err(refuse)?;
    lowering.grids.settle();
    let ranks = lowering.grids.devices();
    Ok(Program {
        module: lowering.close(),
        signature: signature::signature(body.table(), &arguments, &results, names),
        ranks,
    })
}

/// A function of the model could be called `main` or `free`, so all get names that C cannot have.
fn linked_name(name: &str) -> String {
    format!("model.{name}")
}

fn copy_into_program(
    lowering: &mut Lowering<'_>,
    op: OpId,
    regions: &[RegionId],
) -> Result<(), Refusal> {
    let source = lowering.source;
    if source.kind(op) == OpKind::FuncReturn {
        lowering.copier.enter(&mut lowering.out, op);
        let values = lowering.values(source.operands(op));
        let values: Vec<_> = values.into_iter().map(|value| lowering.dense(value)).collect();
        lowering.out.terminator(OpKind::FuncReturn, &values);
        return Ok(());
    }
    lowering.check_sizes(op);
    if lowering.expand(op)? {
        return Ok(());
    }
    let copy = lowering.copy_without_recomputing(op, regions);
    let (key, attr): (Key, fn(Box<str>) -> Attr) = match source.kind(op) {
        OpKind::FuncFunc => (Key::SYM_NAME, Attr::String),
        OpKind::FuncCall => (Key::CALLEE, Attr::Symbol),
        OpKind::FuncConstant => (Key::VALUE, Attr::Symbol),
        _ => return Ok(()),
    };
    if let Some(name) = source.text_attr(op, key).filter(|name| lowering.defined.contains(name)) {
        let renamed = lowering.out.table_mut().intern_attr(attr(linked_name(name).into()));
        lowering.out.set_attr(copy, key, renamed);
        if key == Key::SYM_NAME {
            lowering.make_internal(copy);
        }
    }
    Ok(())
}

impl Lowering<'_> {
    /// Writes the function that `main.c` calls.
    fn write_run(
        &mut self,
        entry: Function<'_>,
        arguments: &[Port],
        results: &[Port],
    ) -> Result<(), Refusal> {
        self.out.open_block();
        let operands =
            arguments.iter().zip(0..).map(|(port, index)| self.read_argument(port, index));
        let operands = operands.collect::<Result<Vec<_>, _>>()?;
        self.call("shardwright_note_time", &[], &[Mixed::Static(1)]);
        let call = self.call_function(&linked_name(entry.name), &operands, entry.results);
        self.call("shardwright_note_time", &[], &[Mixed::Static(2)]);
        for ((port, value), index) in results.iter().zip(self.out.results(call)).zip(0..) {
            self.write_result(port, value, index)?;
        }
        self.close_function("shardwright_run");
        Ok(())
    }

    /// The type of `port`, or a tensor of rank 0 if it is a scalar.
    fn tensor_type(&mut self, port: &Port) -> TypeId {
        let table = self.out.table_mut();
        if table.tensor(port.ty).is_some() { port.ty } else { table.tensor_type(&[], port.ty) }
    }

    fn read_argument(&mut self, port: &Port, index: i64) -> Result<ValueId, Refusal> {
        let ty = self.tensor_type(port);
        let buffer = self.allocate(ty, |this, dim| {
            this.ask("shardwright_argument_size", &[index, dim as i64])
        })?;
        self.call("shardwright_read_argument", &[&buffer], &[Mixed::Static(index)]);
        let tensor = self.filled(buffer);
        Ok(if ty == port.ty {
            tensor
        } else {
            self.out.value_op(OpKind::TensorExtract, &[tensor], port.ty, &[])
        })
    }

    fn write_result(&mut self, port: &Port, mut value: ValueId, index: i64) -> Result<(), Refusal> {
        let ty = self.tensor_type(port);
        if ty != port.ty {
            value = self.out.value_op(OpKind::TensorFromElements, &[value], ty, &[]);
        }
        if let Some((group, kind)) = &port.partial {
            value = self.all_reduce(value, group, *kind)?;
        }
        let buffer = self.readable(value)?;
        self.call("shardwright_write_result", &[&buffer], &[Mixed::Static(index)]);
        Ok(())
    }
}
