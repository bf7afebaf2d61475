//! From the syntax tree to a plainc module. The builder does the type checking.

use std::collections::HashMap;

use plainc::build::{Func, FunctionBuilder, Linkage, ModuleBuilder, Place, Value};
use plainc::{Context, Diagnostics, Module, Type};

use crate::parse::{Action, Expr, Program, Statement};

pub fn module(ctx: &Context, file: &str, program: &Program) -> Result<Module, Diagnostics> {
    let mut module = ModuleBuilder::new(ctx);
    for (name, fields) in &program.structs {
        let fields: Vec<_> = fields.iter().map(|&(name, ty)| (name, type_named(ctx, ty))).collect();
        module.structure(name, &fields);
    }

    // All are declared first, so that they can call each other.
    let mut functions = HashMap::new();
    for function in &program.functions {
        let params: Vec<_> = function.params.iter().map(|it| type_named(ctx, it.1)).collect();
        let result = function.result.map(|ty| type_named(ctx, ty));
        module.at(file, function.line, 1);
        let declared = module.function(function.name, Linkage::Private, &params, result.as_slice());
        functions.insert(function.name, declared);
    }

    let outermost = Scope { file, functions: &functions, variables: HashMap::new() };
    for function in &program.functions {
        module.define(functions[function.name], |f| {
            let mut scope = outermost.clone();
            for (index, &(name, _)) in function.params.iter().enumerate() {
                scope.variables.insert(name, Variable::Fixed(f.param(index, name)));
            }
            scope.block(f, &function.body);
        });
    }

    let main = module.function("main", Linkage::Public, &[], &[Type::I32]);
    module.define(main, |f| {
        outermost.value(f, &Expr::Call("start", Vec::new()));
        let success = f.int(Type::I32, 0);
        f.ret(&[success]);
    });
    module.finish()
}

/// Arrays and structs live on the heap, and a value of their type is a pointer.
fn type_named(ctx: &Context, name: &str) -> Type {
    match name {
        "int" => Type::I64,
        "[int]" => ctx.pointer(Type::I64),
        _ => ctx.pointer(ctx.named_struct(name)),
    }
}

#[derive(Clone, Copy)]
enum Variable {
    /// A parameter or a loop's counter.
    Fixed(Value),
    Assignable(Place),
}

#[derive(Clone)]
struct Scope<'a> {
    file: &'a str,
    functions: &'a HashMap<&'a str, Func>,
    variables: HashMap<&'a str, Variable>,
}

impl<'a> Scope<'a> {
    fn block(&self, f: &mut FunctionBuilder, statements: &[Statement<'a>]) {
        let mut scope = self.clone();
        for statement in statements {
            f.at(self.file, statement.line, statement.column);
            scope.statement(f, &statement.action);
        }
    }

    fn statement(&mut self, f: &mut FunctionBuilder, action: &Action<'a>) {
        match action {
            Action::Let(name, initial) => {
                let initial = self.value(f, initial);
                self.variables.insert(name, Variable::Assignable(f.variable(name, initial)));
            }
            Action::Assign(target, value) => {
                let (target, value) = (self.place(f, target), self.value(f, value));
                f.store(target, value);
            }
            Action::If(condition, then, otherwise) => {
                let condition = self.value(f, condition);
                f.if_else(condition, |f| self.block(f, then), |f| self.block(f, otherwise));
            }
            Action::While(condition, body) => {
                f.while_loop(|f| self.value(f, condition), |f| self.block(f, body));
            }
            Action::For(name, from, to, body) => {
                let (from, to, mut scope) = (self.value(f, from), self.value(f, to), self.clone());
                f.for_range(from, to, |f, counter| {
                    scope.variables.insert(name, Variable::Fixed(f.name(counter, name)));
                    scope.block(f, body);
                });
            }
            Action::Return(value) => {
                let value = self.value(f, value);
                f.ret(&[value]);
            }
            Action::Print(value) => {
                let (format, value) = (f.string("%lld\n"), self.value(f, value));
                let value = f.convert(value, f.context().opaque("long long"));
                f.call_c("printf", &[format, value], Type::VOID);
            }
            Action::Free(value) => {
                let pointer = self.value(f, value);
                f.call_c("free", &[pointer], Type::VOID);
            }
            Action::Evaluate(value) => _ = self.value(f, value),
        }
    }

    fn place(&self, f: &mut FunctionBuilder, expr: &Expr) -> Place {
        let problem = match expr {
            Expr::Field(object, name) => {
                let pointer = self.value(f, object);
                let object = f.deref(pointer);
                return f.field(object, name);
            }
            Expr::Element(array, index) => {
                let (array, index) = (self.value(f, array), self.value(f, index));
                return f.index(array, index);
            }
            Expr::Variable(name) => match self.variables.get(name) {
                Some(&Variable::Assignable(place)) => return place,
                Some(Variable::Fixed(_)) => format!("'{name}' cannot be changed"),
                None => format!("unknown variable '{name}'"),
            },
            _ => "this cannot be assigned to".into(),
        };
        // What is built from an error causes no more of them.
        let failed = f.error(problem);
        f.deref(failed)
    }

    fn value(&self, f: &mut FunctionBuilder, expr: &Expr) -> Value {
        let ctx = f.context();
        match expr {
            Expr::Number(number) => f.int(Type::I64, *number),
            Expr::Nil(name) => f.null(type_named(ctx, name)),
            Expr::NewStruct(name) => self.allocate(f, &Expr::Number(1), ctx.named_struct(name)),
            Expr::NewArray(length) => self.allocate(f, length, Type::I64),
            Expr::Call(name, args) => {
                let args: Vec<Value> = args.iter().map(|arg| self.value(f, arg)).collect();
                match self.functions.get(name) {
                    Some(&function) => f.call(function, &args),
                    None => f.error(format!("unknown function '{name}'")),
                }
            }
            Expr::Binary(operator, left, right) => self.binary(f, operator, left, right),
            Expr::Variable(name)
                if let Some(&Variable::Fixed(value)) = self.variables.get(name) =>
            {
                value
            }
            Expr::Variable(_) | Expr::Field(..) | Expr::Element(..) => {
                let place = self.place(f, expr);
                f.load(place)
            }
        }
    }

    fn binary(&self, f: &mut FunctionBuilder, operator: &str, left: &Expr, right: &Expr) -> Value {
        let left = self.value(f, left);
        let apply = match operator {
            "and" => return f.choose(left, |f| self.value(f, right), |f| f.bool(false)),
            "or" => return f.choose(left, |f| f.bool(true), |f| self.value(f, right)),
            "+" => FunctionBuilder::add,
            "-" => FunctionBuilder::sub,
            "*" => FunctionBuilder::mul,
            "/" => FunctionBuilder::div,
            "%" => FunctionBuilder::rem,
            "==" => FunctionBuilder::eq,
            "!=" => FunctionBuilder::ne,
            "<" => FunctionBuilder::lt,
            "<=" => FunctionBuilder::le,
            ">" => FunctionBuilder::gt,
            _ => FunctionBuilder::ge,
        };
        let right = self.value(f, right);
        apply(f, left, right)
    }

    /// Room for `count` objects of type `element`, all zero.
    fn allocate(&self, f: &mut FunctionBuilder, count: &Expr, element: Type) -> Value {
        let (count, size) = (self.value(f, count), f.size_of(element));
        let (count, pointer) = (f.convert(count, Type::SIZE_T), f.context().pointer(element));
        let (memory, null) = (f.call_c("calloc", &[count, size], pointer), f.null(pointer));
        let succeeded = f.ne(memory, null);
        f.assert(succeeded, "out of memory");
        memory
    }
}
