//! What the generators share: a place to add ops, and the values that may be used there.

use fastrand::Rng;

use crate::fuzz::model::{
    Action, Block, Dialect, Edge, Function, Global, Id, Initial, Op, Program, Region, Type, commas,
};
use crate::fuzz::number::{Number, Scalar};
use crate::fuzz::rules::Rule;

pub struct Builder {
    pub rng: Rng,
    pub program: Program,
    /// The values that dominate the next op.
    pub scope: Vec<Id>,
    /// The symbol, parameters and results of each function that may be called.
    pub callees: Vec<Callee>,
    /// The symbol and type of each global.
    pub globals: Vec<(String, Type)>,
    /// Whether numbers may be `f16`.
    pub has_halves: bool,
    /// The function that the host's hooks call, if there is one.
    pub hook: Option<usize>,
    blocks: Region,
    current: usize,
    used: Vec<bool>,
}

#[derive(Clone)]
pub struct Callee {
    pub function: usize,
    /// The op that calls it, and its symbol.
    pub call: String,
    pub parameters: Vec<Type>,
    pub results: Vec<Type>,
}

impl Builder {
    pub fn new(seed: u64, dialect: Dialect, rng: Rng) -> Self {
        let (types, globals, memory, calls) = Default::default();
        let functions = vec![Function::default()];
        let program =
            Program { seed, dialect, preamble: "", types, globals, functions, memory, calls };
        let (scope, callees, globals, blocks, used) = Default::default();
        Self {
            rng,
            program,
            scope,
            callees,
            globals,
            has_halves: false,
            hook: None,
            blocks,
            current: 0,
            used,
        }
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(..100) < percent
    }

    pub fn choose<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn ty(&self, value: Id) -> Type {
        self.program.types[value].clone()
    }

    pub fn scalar(&self, value: Id) -> Scalar {
        self.program.types[value].scalar().expect("the value is a number")
    }

    pub fn types(&self, values: &[Id]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value)).collect()
    }

    /// `$0, $1 : i32, f32`, or nothing if there are no values. `first` numbers the first of them.
    pub fn typed(&self, values: &[Id], first: usize) -> String {
        let types = commas(self.types(values));
        if values.is_empty() {
            types
        } else {
            format!("{} : {types}", placeholders(first, values.len()))
        }
    }

    fn values(&mut self, types: &[Type]) -> Vec<Id> {
        let first = self.used.len();
        self.program.types.extend_from_slice(types);
        self.used.resize(first + types.len(), false);
        (first..self.used.len()).collect()
    }

    pub fn add(&mut self, mut op: Op, results: &[Type]) -> Vec<Id> {
        op.inputs().for_each(|input| self.used[input] = true);
        let results = self.values(results);
        op.results.clone_from(&results);
        self.scope.extend(&results);
        self.blocks[self.current].ops.push(op);
        results
    }

    /// Adds an op that has one result.
    pub fn value(
        &mut self,
        syntax: impl Into<String>,
        action: Action,
        operands: &[Id],
        ty: impl Into<Type>,
    ) -> Id {
        self.add(Op::new(syntax, action, operands), &[ty.into()])[0]
    }

    /// Adds an op that has no result.
    pub fn effect(&mut self, syntax: impl Into<String>, action: Action, operands: &[Id]) {
        self.add(Op::new(syntax, action, operands), &[]);
    }

    pub fn apply(&mut self, rule: &Rule, operands: &[Id]) -> Id {
        self.add(rule.op(operands), &[rule.result.into()])[0]
    }

    pub fn constant(&mut self, number: Number) -> Id {
        self.add(self.program.dialect.constant(number), &[number.ty.into()])[0]
    }

    pub fn int(&mut self, ty: Scalar, value: impl Into<i128>) -> Id {
        self.constant(ty.int(value))
    }

    /// A value in scope whose type passes `test`. One that nothing uses yet is preferred.
    pub fn find(&mut self, test: impl Fn(&Type) -> bool) -> Option<Id> {
        let fits = self.scope.iter().copied().filter(|&value| test(&self.program.types[value]));
        let (used, unused): (Vec<_>, Vec<_>) = fits.partition(|&value| self.used[value]);
        match unused.last() {
            Some(&newest) if self.chance(45) => Some(newest),
            _ => self.rng.choice([used, unused].concat()),
        }
    }

    /// A number in scope, or a new constant.
    pub fn number(&mut self, ty: Scalar) -> Id {
        let found = self.find(|other| other.scalar() == Some(ty)).filter(|_| self.chance(80));
        found.unwrap_or_else(|| {
            let number = ty.sample(&mut self.rng);
            self.constant(number)
        })
    }

    /// A value of type `ty`. Unless that is a number, there must be one in scope.
    pub fn pick(&mut self, ty: &Type) -> Id {
        match ty {
            Type::Number(scalar) => self.number(*scalar),
            _ => self.find(|other| other == ty).expect("the type was taken from a value in scope"),
        }
    }

    pub fn pick_each(&mut self, types: &[Type]) -> Vec<Id> {
        types.iter().map(|ty| self.pick(ty)).collect()
    }

    /// The numbers from place `start` of the scope on that nothing uses.
    pub fn unused_numbers(&self, start: usize) -> Vec<Id> {
        self.unused(start, |ty| ty.scalar().is_some())
    }

    /// The values from place `start` of the scope on that nothing uses, and whose types pass `test`.
    pub fn unused(&self, start: usize, test: impl Fn(&Type) -> bool) -> Vec<Id> {
        let unused = |&value: &Id| !self.used[value] && test(&self.program.types[value]);
        self.scope[start..].iter().copied().filter(unused).collect()
    }

    pub fn block(&mut self, parameters: &[Type]) -> usize {
        let parameters = self.values(parameters);
        self.blocks.push(Block { parameters, ops: Vec::new() });
        self.blocks.len() - 1
    }

    /// Moves to `block`, and gives its parameters.
    pub fn enter(&mut self, block: usize) -> Vec<Id> {
        self.current = block;
        self.scope.extend(&self.blocks[block].parameters);
        self.blocks[block].parameters.clone()
    }

    pub fn jump(&mut self, target: usize, arguments: &[Id]) {
        self.add(self.program.dialect.jump(Edge { target, arguments: arguments.to_vec() }), &[]);
    }

    pub fn branch(&mut self, condition: Id, edges: [(usize, &[Id]); 2]) {
        let syntax = format!("{}.cond_br $0, $e0, $e1", self.program.dialect.branches());
        let edges = edges.map(|(target, arguments)| Edge { target, arguments: arguments.to_vec() });
        self.add(Op::new(syntax, Action::Branch, &[condition]).with_edges(edges.into()), &[]);
    }

    /// Builds a region, which sees the values now in scope.
    pub fn region(&mut self, parameters: &[Type], body: impl FnOnce(&mut Self, &[Id])) -> Region {
        let outer = (std::mem::take(&mut self.blocks), self.current, self.scope.clone());
        let entry = self.block(parameters);
        let parameters = self.enter(entry);
        body(self, &parameters);
        (_, self.current, self.scope) = outer;
        std::mem::replace(&mut self.blocks, outer.0)
    }

    /// Ends a region or a function with the op `name`.
    pub fn leave(&mut self, name: &str, values: &[Id]) {
        self.effect(format!("{name} {}", self.typed(values, 0)).trim_end(), Action::Yield, values);
    }

    /// Declares a global. `text` is given its symbol.
    pub fn global(
        &mut self,
        ty: Type,
        initial: Initial,
        text: impl FnOnce(&str) -> String,
    ) -> usize {
        let symbol = format!("@p{}_g{}", self.program.seed, self.globals.len());
        self.program.globals.push(Global { text: text(&symbol), initial });
        self.globals.push((symbol, ty));
        self.globals.len() - 1
    }

    pub fn call(&mut self, callee: &Callee, arguments: &[Id]) -> Vec<Id> {
        let (parameters, results) = (commas(&callee.parameters), commas(&callee.results));
        let syntax = format!(
            "{}({}) : ({parameters}) -> ({results})",
            callee.call,
            placeholders(0, arguments.len())
        );
        let syntax = match syntax.strip_prefix("func.call ").and_then(|call| call.split_once('(')) {
            Some((symbol, rest))
                if self.program.dialect == Dialect::Upstream && self.chance(20) =>
            {
                format!(
                    "$t = func.constant {symbol} : ({parameters}) -> ({results})\n$=func.call_indirect $t({rest}"
                )
            }
            _ => syntax,
        };
        self.add(Op::new(syntax, Action::Call(callee.function), arguments), &callee.results)
    }
}

/// `count` operands, from `$first` on.
pub fn placeholders(first: usize, count: usize) -> String {
    commas((first..first + count).map(|operand| format!("${operand}")))
}
