//! Programs as MLIR text.

use super::model::{Action, Block, Dialect, Edge, Id, Op, Program, Region, commas, ops_in};

/// Value names that C, its library or generated code may already use.
const AWKWARD_NAMES: [&str; 24] = [
    "i", "int", "status", "v1", "result", "state", "j", "errno", "note", "data", "v2", "exp",
    "length", "tmp", "done", "NULL", "unix", "linux", "asm", "typeof", "y0", "index", "nullptr",
    "alloca",
];

/// One module that holds all of `programs`, which share a dialect.
pub fn module(programs: &[&Program]) -> String {
    let dialect = programs[0].dialect;
    let mut text = String::from(match dialect {
        Dialect::Vm => concat!(
            "vm.module @fuzz {\n",
            "vm.import private @host.note(%value : i64) -> i32\n",
            "vm.import private @host.bits(%value : f64) -> i64\n",
            "vm.import private @host.reenter()\n",
            "vm.import private @hal_inline.buffer.allocate(%alignment : i32, %size : i64)",
            " -> (!vm.ref<!hal.buffer>, !vm.buffer)\n",
            "vm.import private @hal_inline.buffer.storage(%buffer : !vm.ref<!hal.buffer>)",
            " -> !vm.buffer attributes {nosideeffects}\n",
        ),
        Dialect::EmitC => {
            "emitc.func private @note(ui64) -> i32\nemitc.func private @bits(f64) -> ui64\n"
        }
        Dialect::Upstream | Dialect::Tensor => {
            "func.func private @note(i64) -> i32\nfunc.func private @bits(f64) -> i64\n"
        }
    });
    text.insert_str(0, programs[0].preamble);
    let mut refs = 0;
    for program in programs {
        let ordinals = vec![0; program.globals.len()];
        Printer { program, text: &mut text, stems: 0, ordinals }.program(&mut refs);
    }
    text + if dialect == Dialect::Vm { "}\n" } else { "" }
}

struct Printer<'a> {
    program: &'a Program,
    text: &'a mut String,
    /// How many ops have had local names.
    stems: usize,
    /// The place of each ref global among those of the module.
    ordinals: Vec<usize>,
}

impl Printer<'_> {
    /// Prints what the first function needs, so that a shrunken program sheds the rest. `refs`
    /// counts the module's ref globals.
    fn program(&mut self, refs: &mut usize) {
        let program = self.program;
        let (mut functions, mut globals, mut next) = (vec![0], Vec::new(), 0);
        while let Some(&function) = functions.get(next) {
            for op in ops_in(&program.functions[function].body) {
                match op.action {
                    Action::Call(callee) if !functions.contains(&callee) => functions.push(callee),
                    Action::Global(global) | Action::SetGlobal(global)
                        if !globals.contains(&global) =>
                    {
                        globals.push(global);
                    }
                    _ => {}
                }
            }
            next += 1;
        }
        for global in globals {
            let text = &program.globals[global].text;
            *self.text += &format!("{text}\n");
            self.ordinals[global] = *refs;
            *refs += usize::from(text.starts_with("vm.global.ref"));
        }
        for function in functions.into_iter().map(|function| &program.functions[function]) {
            let (before, after) = &function.heading;
            *self.text += &format!("{before}({}){after} ", self.parameters(&function.body[0]));
            self.region(&function.body, false, 0);
            self.text.push('\n');
            if let Some(symbol) = before.strip_prefix("vm.func @") {
                *self.text += &format!("vm.export @{symbol}\n");
            }
        }
    }

    fn name(&self, value: Id) -> String {
        let named = self.program.seed.is_multiple_of(3) && value % 4 == 1;
        match AWKWARD_NAMES.get(value / 4) {
            Some(name) if named => format!("%{name}"),
            _ => format!("%{value}"),
        }
    }

    fn names(&self, values: &[Id]) -> String {
        commas(values.iter().map(|&value| self.name(value)))
    }

    fn parameters(&self, block: &Block) -> String {
        let typed = |&value: &Id| format!("{}: {}", self.name(value), self.program.types[value]);
        commas(block.parameters.iter().map(typed))
    }

    fn edge(&self, Edge { target, arguments }: &Edge) -> String {
        if arguments.is_empty() {
            return format!("^bb{target}");
        }
        let types = commas(arguments.iter().map(|&value| &self.program.types[value]));
        format!("^bb{target}({} : {types})", self.names(arguments))
    }

    fn region(&mut self, region: &Region, label_entry: bool, depth: usize) {
        let indent = "  ".repeat(depth);
        *self.text += "{\n";
        for (index, block) in region.iter().enumerate() {
            if index > 0 && block.parameters.is_empty() {
                *self.text += &format!("{indent}^bb{index}:\n");
            } else if index > 0 || label_entry {
                *self.text += &format!("{indent}^bb{index}({}):\n", self.parameters(block));
            }
            for op in block.ops.iter().filter(|op| !op.syntax.is_empty()) {
                self.op(op, depth + 1);
            }
        }
        *self.text += &format!("{indent}}}");
    }

    fn op(&mut self, op: &Op, depth: usize) {
        let indent = "  ".repeat(depth);
        let lead = if op.syntax.contains("$=") || op.syntax.contains("$r") { "" } else { "$=" };
        let syntax = format!("{indent}{lead}{}\n", op.syntax.replace('\n', &format!("\n{indent}")));
        self.stems += usize::from(syntax.contains("$t"));
        let stem = self.stems;
        let mut pieces = syntax.split('$');
        self.text.extend(pieces.next());
        for piece in pieces {
            let numbered = piece.trim_start_matches(|letter| "=rteghpo".contains(letter));
            let rest = numbered.trim_start_matches(|digit: char| digit.is_ascii_digit());
            let letters = &piece[..piece.len() - numbered.len()];
            let number = numbered[..numbered.len() - rest.len()].parse().unwrap_or(0);
            // `$=` is followed at once by the op's name, which may start with one of the letters.
            let rest = if letters.starts_with('=') { &piece[1..] } else { rest };
            let text = match letters.chars().next() {
                Some('=') if op.results.is_empty() => String::new(),
                Some('=') => self.names(&op.results) + " = ",
                Some('r') => self.name(op.results[number]),
                Some('t') => format!("%t{stem}"),
                Some('o') => match op.action {
                    Action::SetGlobal(global) => self.ordinals[global].to_string(),
                    _ => unreachable!("only a store takes an ordinal"),
                },
                Some('e') => self.edge(&op.edges[number]),
                Some('p') => self.name(op.regions[0][0].parameters[number]),
                Some(letter) => {
                    self.region(&op.regions[number], letter == 'h', depth);
                    String::new()
                }
                None => self.name(op.operands[number]),
            };
            *self.text += &(text + rest);
        }
    }
}
