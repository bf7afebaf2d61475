//! The evaluator, which says what a program must do. It knows nothing of plainc.

mod memory;
mod vm;

use std::collections::HashMap;
use std::rc::Rc;

use memory::{Heap, View};

use super::model::{
    Action, Call, Dialect, Id, Initial, Op, Program, Region, Stop, TensorMeaning, Type, Window,
};
use super::number::{I32, INDEX, Number, U32};
use super::tensor::Tensor;

/// The status codes of IREE that ops fail with.
pub mod status {
    pub const INVALID_ARGUMENT: u32 = 3;
    pub const PERMISSION_DENIED: u32 = 7;
    pub const FAILED_PRECONDITION: u32 = 9;
    pub const ABORTED: u32 = 10;
    pub const OUT_OF_RANGE: u32 = 11;
}

/// The most ops that one call may run.
const STEP_LIMIT: u32 = 150_000;
/// The most branches that a call may take without a store: any more, and it is going in circles.
const IDLE_LIMIT: u32 = 3_000;
const DEPTH_LIMIT: u32 = 16;

/// What a run of all of a program's calls gives.
pub struct Expected {
    /// The line that the host must print for each call.
    pub lines: Vec<String>,
    /// How many of the calls end with an error status.
    pub errors: usize,
    /// The last number that each value held.
    pub numbers: Vec<Option<Number>>,
}

/// Why a program has no one right result.
#[derive(Debug)]
pub struct Flaw {
    /// The call that showed it, unless a compiler could see it without running anything.
    pub call: Option<usize>,
    /// The place in [`Program::ops`] of the op to blame, if there is one.
    pub op: Option<usize>,
}

/// Runs the calls of `program`.
pub fn evaluate(program: &Program) -> Result<Expected, Flaw> {
    if program.dialect != Dialect::Vm {
        check_constants(program)?;
    }
    let mut machine = Machine::new(program);
    let (mut lines, mut errors) = (Vec::new(), 0);
    for (index, call) in program.calls.iter().enumerate() {
        let (status, results) = match machine.enter(call) {
            Ok(results) => (0, results),
            Err(Stop::Status(status)) => (status, Vec::new()),
            Err(stop) => {
                let blamed = machine.running.filter(|_| stop == Stop::Undefined);
                let place =
                    |op: &Op| program.ops().iter().position(|&other| std::ptr::eq(op, other));
                return Err(Flaw { call: Some(index), op: blamed.and_then(place) });
            }
        };
        errors += usize::from(status != 0);
        lines.push(machine.report(status, &results));
    }
    Ok(Expected { lines, errors, numbers: machine.numbers })
}

/// Finds undefined behaviour that constants make plain, which a compiler may fairly warn of even
/// where it never runs.
fn check_constants(program: &Program) -> Result<(), Flaw> {
    let mut known: HashMap<Id, Number> = HashMap::new();
    for (index, op) in program.ops().into_iter().enumerate() {
        match &op.action {
            Action::Constant(number) => _ = known.insert(op.results[0], *number),
            Action::Inline => {
                for (operand, &parameter) in op.operands.iter().zip(&op.regions[0][0].parameters) {
                    known.extend(known.get(operand).map(|&number| (parameter, number)));
                }
            }
            Action::Compute(meaning) if op.operands.iter().any(|id| known.contains_key(id)) => {
                // An unknown operand is taken to be harmless: 0 on the left and 1 on the right.
                let guess = |(place, id): (usize, &Id)| {
                    let harmless = program.types[*id].scalar().map(|ty| ty.int(place.min(1) as u8));
                    known.get(id).copied().or(harmless)
                };
                let operands: Vec<_> = op.operands.iter().enumerate().filter_map(guess).collect();
                let result =
                    meaning(&operands).map_err(|_| Flaw { call: None, op: Some(index) })?;
                if op.operands.iter().all(|id| known.contains_key(id)) {
                    known.insert(op.results[0], result);
                }
            }
            _ => {}
        }
    }
    Ok(())
}

#[derive(Clone, Debug, Default, PartialEq)]
enum Value {
    /// A null ref, or a value that is not yet defined.
    #[default]
    Null,
    Number(Number),
    Buffer(usize),
    List(usize),
    View(Rc<View>),
    Tensor(Rc<Tensor>),
}

impl Value {
    fn number(&self) -> Number {
        match self {
            Self::Number(number) => *number,
            other => unreachable!("the generator passed {other:?} as a number"),
        }
    }
}

struct Machine<'a> {
    program: &'a Program,
    heap: Heap,
    objects: vm::Objects,
    globals: Vec<Value>,
    /// The values of the running function.
    frame: Vec<Value>,
    numbers: Vec<Option<Number>>,
    /// A hash of all that the call has passed to `note`.
    trace: u64,
    /// What each living C++ object holds, from the oldest on.
    alive: Vec<Number>,
    /// The storage of each living `memref.alloca`, from the oldest on.
    stack: Vec<usize>,
    running: Option<&'a Op>,
    steps: u32,
    idle: u32,
    depth: u32,
}

impl<'a> Machine<'a> {
    fn new(program: &'a Program) -> Self {
        let (mut heap, mut objects) = (Heap::new(&program.memory), vm::Objects::default());
        let globals = program.globals.iter().map(|global| match &global.initial {
            Initial::Number(number) => Value::Number(*number),
            Initial::Null => Value::Null,
            Initial::ReadOnly(bytes) => objects.buffer(heap.add(bytes), 0, bytes.len(), false),
            Initial::Zeros(length) => objects.buffer(heap.add(&vec![0; *length]), 0, *length, true),
            Initial::Array(sizes, contents) => heap.array(contents[0].ty, sizes, Some(contents)),
        });
        let (globals, numbers) = (globals.collect(), vec![None; program.types.len()]);
        let (frame, running) = (Vec::new(), None);
        Self {
            program,
            heap,
            objects,
            globals,
            frame,
            numbers,
            running,
            alive: Vec::new(),
            stack: Vec::new(),
            trace: 0,
            steps: 0,
            idle: 0,
            depth: 0,
        }
    }

    fn enter(&mut self, call: &Call) -> Result<Vec<Value>, Stop> {
        let mut arguments: Vec<Value> = call.numbers.map(Value::Number).into();
        for window in call.windows {
            let parameter = self.program.functions[0].body[0].parameters[arguments.len()];
            arguments.push(match (window, &self.program.types[parameter]) {
                (Window::Null, _) => Value::Null,
                (Window::Again(earlier), _) => arguments[call.numbers.len() + earlier].clone(),
                (Window::Bytes { start, length, writable }, Type::Buffer) => {
                    self.objects.buffer(Heap::HOST, start, length, writable)
                }
                (Window::Bytes { start, .. }, Type::Tensor(ty)) => {
                    let load = |at| self.heap.load(Heap::HOST, start + at, ty.element);
                    let numbers = (0..ty.bytes()).step_by(ty.element.bytes()).map(load);
                    let numbers = numbers.collect::<Result<_, _>>()?;
                    Value::Tensor(Rc::new(Tensor { sizes: ty.sizes.clone(), numbers }))
                }
                (Window::Bytes { start, .. }, ty) => View::of_host(ty, start),
            });
        }
        (self.trace, self.steps, self.idle, self.depth) = (0, 0, 0, 0);
        let results = self.call(0, arguments)?;
        self.running = None;
        if self.heap.leaks() { Err(Stop::Undefined) } else { Ok(results) }
    }

    fn report(&self, status: u32, results: &[Value]) -> String {
        let hash = |bytes: &[u8]| bytes.iter().fold(1, |hash, &byte| stir(hash, byte.into()));
        let result = results.first().map_or(0, |result| result.number().bits);
        let returned = results.iter().skip(1).fold(0, |others, result| match result {
            Value::Tensor(tensor) => {
                stir(others, hash(&Vec::from_iter(tensor.numbers.iter().flat_map(|it| it.bytes()))))
            }
            buffer => self.contents(buffer).map_or(0, hash),
        });
        let (trace, memory) = (self.trace, hash(self.heap.bytes(Heap::HOST)));
        format!(
            "status={status} result={result:x} trace={trace:x} memory={memory:x} buffer={returned:x}"
        )
    }

    fn call(&mut self, function: usize, arguments: Vec<Value>) -> Result<Vec<Value>, Stop> {
        self.depth += 1;
        if self.depth > DEPTH_LIMIT {
            return Err(Stop::TooLong);
        }
        let caller = std::mem::replace(&mut self.frame, vec![Value::Null; self.numbers.len()]);
        let results = self.allocation_scope(&self.program.functions[function].body, arguments);
        self.frame = caller;
        self.depth -= 1;
        results
    }

    fn bind(&mut self, ids: &[Id], values: impl IntoIterator<Item = Value>) {
        for (&id, value) in ids.iter().zip(values) {
            if let Value::Number(number) = value {
                self.numbers[id] = Some(number);
            }
            self.frame[id] = value;
        }
    }

    fn read(&self, ids: &[Id]) -> Vec<Value> {
        ids.iter().map(|&id| self.frame[id].clone()).collect()
    }

    /// Runs a region at whose end its `memref.alloca`s die.
    fn allocation_scope(
        &mut self,
        region: &'a Region,
        arguments: Vec<Value>,
    ) -> Result<Vec<Value>, Stop> {
        let older = self.stack.len();
        let results = self.region(region, arguments);
        self.stack.drain(older..).for_each(|storage| self.heap.free(storage));
        results
    }

    fn region(&mut self, region: &'a Region, arguments: Vec<Value>) -> Result<Vec<Value>, Stop> {
        let older = self.alive.len();
        let results = self.blocks(region, arguments);
        self.trace =
            self.alive.drain(older..).rev().fold(self.trace, |trace, held| stir(trace, !held.bits));
        results
    }

    fn blocks(
        &mut self,
        region: &'a Region,
        mut arguments: Vec<Value>,
    ) -> Result<Vec<Value>, Stop> {
        let mut block = &region[0];
        loop {
            self.steps += block.ops.len() as u32;
            self.idle += 1;
            if self.steps > STEP_LIMIT || self.idle > IDLE_LIMIT {
                return Err(Stop::TooLong);
            }
            self.bind(&block.parameters, arguments);
            let (last, ops) = block.ops.split_last().expect("a block has a terminator");
            for op in ops {
                self.running = Some(op);
                self.op(op)?;
            }
            let selector = || self.frame[last.operands[0]].number();
            let edge = &last.edges.get(match &last.action {
                Action::Branch => usize::from(!selector().is_true()),
                Action::Switch(cases) => case_of(cases, selector()),
                Action::FailIf(status) => return Err(Stop::Status(*status)),
                _ => 0,
            });
            let Some(edge) = edge else { return Ok(self.read(&last.operands)) };
            (block, arguments) = (&region[edge.target], self.read(&edge.arguments));
        }
    }

    fn op(&mut self, op: &'a Op) -> Result<(), Stop> {
        if let Action::Compute(meaning) = &op.action {
            let mut numbers = [I32.int(0); 3];
            for (number, &operand) in numbers.iter_mut().zip(&op.operands) {
                *number = self.frame[operand].number();
            }
            self.bind(&op.results, [Value::Number(meaning(&numbers[..op.operands.len()])?)]);
            return Ok(());
        }
        let (mut action, mut operands) = (&op.action, self.read(&op.operands));
        if let Action::Affine(map, inner) = action {
            let is_index = |value: &mut Value| matches!(value, Value::Number(it) if it.ty == INDEX);
            let indices =
                Vec::from_iter(operands.extract_if(.., is_index).map(|it| it.number().signed()));
            // Subscripts follow their memref, and bounds come before what a loop carries.
            let at = if op.regions.is_empty() { operands.len() } else { 0 };
            operands
                .splice(at..at, map(&indices).into_iter().map(|it| Value::Number(INDEX.int(it))));
            action = inner;
        }
        let results = if op.regions.is_empty() {
            self.simple(op, action, operands)?
        } else {
            self.structured(op, action, operands)?
        };
        self.bind(&op.results, results);
        Ok(())
    }

    fn simple(
        &mut self,
        op: &'a Op,
        action: &Action,
        mut operands: Vec<Value>,
    ) -> Result<Vec<Value>, Stop> {
        let noted =
            if let Some(Value::Number(number)) = operands.first() { *number } else { U32.int(0) };
        let result = match action {
            Action::Tensor(meaning) => self.tensor(meaning, op, operands)?,
            Action::Construct => {
                self.trace = stir(self.trace, noted.bits);
                self.alive.push(noted);
                Value::Number(noted)
            }
            Action::Constant(number) => Value::Number(*number),
            Action::Select => {
                operands.swap_remove(if operands[0].number().is_true() { 1 } else { 2 })
            }
            Action::Choose => {
                let chosen = operands.get(operands[0].number().bits as usize + 2);
                chosen.unwrap_or(&operands[1]).clone()
            }
            Action::Call(callee) => return self.call(*callee, operands),
            Action::Note => {
                self.trace = stir(self.trace, noted.bits);
                if self.program.dialect == Dialect::Vm && self.trace % 61 == 7 {
                    return Err(Stop::Status(status::ABORTED));
                }
                Value::Number(I32.int(self.trace % 1000))
            }
            // A global may be a bit-field, and so narrower than the values that it takes and gives.
            Action::Global(global) => {
                match (&self.globals[*global], &self.program.types[op.results[0]]) {
                    (Value::Number(held), Type::Number(ty)) => {
                        Value::Number(ty.with_bits(held.bits))
                    }
                    (held, _) => held.clone(),
                }
            }
            Action::SetGlobal(global) => {
                self.globals[*global] = match &self.globals[*global] {
                    Value::Number(held) => Value::Number(held.ty.with_bits(noted.bits)),
                    _ => operands.remove(0),
                };
                Value::Null
            }
            Action::FailIf(status) if operands[0].number().is_true() => {
                return Err(Stop::Status(*status));
            }
            Action::Vm(action) => self.vm(*action, op, &operands)?,
            Action::Memory(action) => self.memory(action, op, &operands)?,
            _ => return Ok(operands),
        };
        Ok(vec![result; op.results.len()])
    }

    fn tensor(
        &self,
        meaning: &TensorMeaning,
        op: &Op,
        operands: Vec<Value>,
    ) -> Result<Value, Stop> {
        let tensors = Vec::from_iter(operands.into_iter().map(|operand| match operand {
            Value::Tensor(tensor) => tensor,
            Value::Number(number) => Rc::new(Tensor { sizes: Vec::new(), numbers: vec![number] }),
            _ => Rc::default(),
        }));
        let result = meaning(&Vec::from_iter(tensors.iter().map(Rc::as_ref)))?;
        match self.program.types[op.results[0]] {
            Type::Number(_) => result.at(&[]).map(Value::Number),
            _ => Ok(Value::Tensor(Rc::new(result))),
        }
    }

    fn structured(
        &mut self,
        op: &'a Op,
        action: &Action,
        mut values: Vec<Value>,
    ) -> Result<Vec<Value>, Stop> {
        let (first, last) = (&op.regions[0], &op.regions[op.regions.len() - 1]);
        match action {
            Action::For => self.count(op, values),
            Action::If if values[0].number().is_true() => self.region(first, vec![]),
            Action::If => op.regions.get(1).map_or(Ok(vec![]), |other| self.region(other, vec![])),
            Action::Cases(cases) => {
                self.region(&op.regions[case_of(cases, values[0].number())], vec![])
            }
            Action::While => loop {
                values = self.region(first, values)?;
                if !values.remove(0).number().is_true() {
                    return Ok(values);
                }
                values = self.region(last, values)?;
            },
            Action::Do => loop {
                self.region(first, vec![])?;
                if !self.region(last, vec![])?[0].number().is_true() {
                    return Ok(vec![]);
                }
            },
            _ => self.region(first, values),
        }
    }

    fn count(&mut self, op: &'a Op, mut carried: Vec<Value>) -> Result<Vec<Value>, Stop> {
        let ty = carried[0].number().ty;
        let bounds: Vec<i128> = carried.drain(..3).map(|bound| bound.number().value()).collect();
        let (mut counter, end, step) = (bounds[0], bounds[1], bounds[2]);
        // An EmitC `index` is a `size_t`.
        let is_c = self.program.dialect == Dialect::EmitC;
        let unsigned = is_c && ty == INDEX;
        if step <= 0 || unsigned && counter.min(end) < 0 {
            return Err(Stop::Undefined);
        }
        while counter < end {
            carried.insert(0, Value::Number(ty.int(counter)));
            carried = self.allocation_scope(&op.regions[0], carried)?;
            counter += step;
            if is_c && ty.int(counter).value() != counter {
                self.running = Some(op);
                return Err(Stop::Undefined);
            }
        }
        Ok(carried)
    }
}

/// Which edge or region a switch takes: 0 for the default.
fn case_of(cases: &[i128], selector: Number) -> usize {
    cases.iter().position(|&case| case == selector.value()).map_or(0, |case| case + 1)
}

/// Adds a word to a hash, as `host/main.c` does.
fn stir(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(5) ^ word).wrapping_mul(0x0100_0000_01b3).wrapping_add(1)
}
