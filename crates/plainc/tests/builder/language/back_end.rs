//! The language's back end, which uses nothing but the builder.

use std::collections::HashMap;

use plainc::build::{
    Attribute, Func, FunctionBuilder, Global, Init, Linkage, ModuleBuilder, Value,
};
use plainc::{Context, Options, Type};

use super::syntax::{Definition, Expr};

const NUMBER: i64 = 0;
const NIL: i64 = 1;
const CONS: i64 = 2;
const CLOSURE: i64 = 3;

type Scope = Vec<(&'static str, Value)>;

struct BackEnd {
    /// A tag and a `payload`.
    value: Type,
    payload: Type,
    cell: Type,
    closure: Type,
    allocate: Func,
    print: Func,
    fail: Func,
    heap: Global,
    functions: HashMap<&'static str, Func>,
    /// The functions that the module defines.
    own: Vec<(Func, usize)>,
    constants: HashMap<&'static str, Global>,
}

/// The C of a module.
pub fn compile(definitions: &[Definition], options: &Options) -> String {
    let ctx = Context::new();
    let mut module = ModuleBuilder::new(&ctx);
    let mut back_end = BackEnd::new(&mut module);
    definitions.iter().for_each(|definition| back_end.declare(&mut module, definition));
    definitions.iter().for_each(|definition| back_end.define(&mut module, definition));
    plainc::translate_module(&ctx, module.finish().unwrap(), options).unwrap().source()
}

impl BackEnd {
    fn new(module: &mut ModuleBuilder) -> Self {
        let ctx = module.context();
        let (object, text) =
            (ctx.pointer(Type::VOID), ctx.pointer(ctx.const_of(ctx.opaque("char"))));
        module.include("runtime.h");
        let usage = module.header_type("rt_usage", &[("objects", Type::SIZE_T)]);
        let payload = module.union("payload", &[("number", Type::I64), ("object", object)]);
        let value = module.structure("value", &[("tag", Type::I32), ("as", payload)]);
        let code = ctx.function([value, value], [value]);
        let fail = module.function("rt_fail", Linkage::External, &[text], &[]);
        module.function_attribute(fail, Attribute::NoReturn);
        module.function_attribute(fail, Attribute::Cold);
        Self {
            value,
            payload,
            cell: module.structure("cell", &[("head", value), ("tail", value)]),
            closure: module.structure("closure", &[("code", code), ("captured", value)]),
            allocate: module.function("rt_allocate", Linkage::External, &[Type::SIZE_T], &[object]),
            print: module.function("rt_print", Linkage::External, &[Type::I64], &[]),
            fail,
            heap: module.global("rt_heap", Linkage::External, usage, Init::Zero),
            functions: HashMap::new(),
            own: Vec::new(),
            constants: HashMap::new(),
        }
    }

    fn declare(&mut self, module: &mut ModuleBuilder, definition: &Definition) {
        let (name, linkage, count) = match *definition {
            Definition::Function(name, true, params, _) => (name, Linkage::Public, params.len()),
            Definition::Function(name, false, params, _) => (name, Linkage::Private, params.len()),
            Definition::Import(name, count) => (name, Linkage::External, count),
            Definition::Cycle(name, numbers) => return self.cycle(module, name, numbers),
            Definition::Main(_) => return,
        };
        let function = module.function(name, linkage, &vec![self.value; count], &[self.value]);
        self.functions.insert(name, function);
        self.own.extend((linkage != Linkage::External).then_some((function, count)));
    }

    /// Adds constant cells, each of which points to the next and the last to the first.
    fn cycle(&mut self, module: &mut ModuleBuilder, name: &'static str, numbers: &[i64]) {
        let ty = module.context().const_of(self.cell);
        let declare =
            |index| module.global(&format!("{name}{index}"), Linkage::Private, ty, Init::Zero);
        let cells: Vec<Global> = (0..numbers.len()).map(declare).collect();
        for (index, &number) in numbers.iter().enumerate() {
            let (number, next) = ([number], Init::Address(cells[(index + 1) % cells.len()]));
            let head = [Init::Ints(&[NUMBER]), Init::Fields(&[("number", Init::Ints(&number))])];
            let tail = [Init::Ints(&[CONS]), Init::Fields(&[("object", Init::Cast(&next))])];
            module.initialise(cells[index], Init::List(&[Init::List(&head), Init::List(&tail)]));
        }
        self.constants.insert(name, cells[0]);
    }

    fn define(&self, module: &mut ModuleBuilder, definition: &Definition) {
        match definition {
            Definition::Function(name, _, params, body) => {
                module.define(self.functions[name], |f| {
                    let scope =
                        params.iter().enumerate().map(|(index, &it)| (it, f.param(index, it)));
                    let scope: Scope = scope.collect();
                    self.finish_with(f, body, &scope);
                })
            }
            Definition::Main(printed) => {
                let main = module.function("main", Linkage::Public, &[], &[]);
                module.define(main, |f| {
                    for expr in printed {
                        let number = self.number(f, expr, &Scope::new());
                        f.call(self.print, &[number]);
                    }
                });
            }
            _ => {}
        }
    }

    /// Returns the value of `expr`, by a tail call where it can.
    fn finish_with(&self, f: &mut FunctionBuilder, expr: &Expr, scope: &Scope) {
        match expr {
            Expr::IfZero(parts) | Expr::Match(parts) => {
                let (is_first, tested) = self.test(f, expr, &parts[0], scope);
                f.if_then(is_first, |f| self.finish_with(f, &parts[1], scope));
                let scope = self.bind_pattern(f, expr, tested, scope);
                self.finish_with(f, &parts[2], &scope);
            }
            Expr::Call(name, args) if self.own.iter().any(|it| it.0 == self.functions[name]) => {
                let args = self.all(f, args, scope);
                f.tail_call(self.functions[name], &args);
            }
            Expr::Apply(parts) => {
                let (code, args) = self.open_closure(f, parts, scope);
                let known = self.own.iter().filter(|it| it.1 == args.len()).map(|it| it.0);
                f.tail_call_indirect(code, &known.collect::<Vec<_>>(), &args);
            }
            _ => {
                let value = self.value(f, expr, scope);
                f.ret(&[value]);
            }
        }
    }

    fn value(&self, f: &mut FunctionBuilder, expr: &Expr, scope: &Scope) -> Value {
        match expr {
            Expr::Name(name) => scope.iter().rfind(|it| it.0 == *name).unwrap().1,
            Expr::Number(_) | Expr::Arithmetic(..) | Expr::Allocations => {
                let number = self.number(f, expr, scope);
                self.tagged(f, NUMBER, "number", number)
            }
            Expr::Nil => {
                let tag = f.int(Type::I32, NIL);
                f.struct_value(self.value, &[("tag", tag)])
            }
            Expr::Constant(name) => {
                let place = f.global(self.constants[name]);
                let address = f.address_of(place);
                let object = f.convert(address, f.context().pointer(Type::VOID));
                self.tagged(f, CONS, "object", object)
            }
            Expr::Cons(parts) => {
                let parts = self.all(f, &parts[..], scope);
                let cell = f.struct_value(self.cell, &[("head", parts[0]), ("tail", parts[1])]);
                self.boxed(f, CONS, self.cell, cell)
            }
            Expr::Closure(name, captured) => {
                let (captured, code) =
                    (self.value(f, captured, scope), f.function_pointer(self.functions[name]));
                let closure =
                    f.struct_value(self.closure, &[("code", code), ("captured", captured)]);
                self.boxed(f, CLOSURE, self.closure, closure)
            }
            Expr::IfZero(parts) | Expr::Match(parts) => {
                let (is_first, tested) = self.test(f, expr, &parts[0], scope);
                f.choose(
                    is_first,
                    |f| self.value(f, &parts[1], scope),
                    |f| {
                        let scope = self.bind_pattern(f, expr, tested, scope);
                        self.value(f, &parts[2], &scope)
                    },
                )
            }
            Expr::Call(name, args) => {
                let args = self.all(f, args, scope);
                f.call(self.functions[name], &args)
            }
            Expr::Apply(parts) => {
                let (code, args) = self.open_closure(f, parts, scope);
                f.call_indirect(code, &args)
            }
        }
    }

    /// The value of `expr`, which must be a number, without its tag.
    fn number(&self, f: &mut FunctionBuilder, expr: &Expr, scope: &Scope) -> Value {
        match expr {
            &Expr::Number(number) => f.int(Type::I64, number),
            Expr::Arithmetic(sign, sides) => {
                let [left, right] = [0, 1].map(|side| self.number(f, &sides[side], scope));
                let (result, overflows) = match sign {
                    '+' => f.add_overflow(left, right),
                    '-' => f.sub_overflow(left, right),
                    _ => f.mul_overflow(left, right),
                };
                self.fail_if(f, overflows, "overflow");
                result
            }
            Expr::Allocations => {
                let heap = f.global(self.heap);
                let objects = f.field(heap, "objects");
                let objects = f.load(objects);
                f.convert(objects, Type::I64)
            }
            _ => {
                let value = self.value(f, expr, scope);
                self.untagged(f, value, NUMBER, "number")
            }
        }
    }

    fn all(&self, f: &mut FunctionBuilder, exprs: &[Expr], scope: &Scope) -> Vec<Value> {
        exprs.iter().map(|expr| self.value(f, expr, scope)).collect()
    }

    /// Whether `choice` takes its first arm, and the value of what it tests.
    fn test(
        &self,
        f: &mut FunctionBuilder,
        choice: &Expr,
        tested: &Expr,
        scope: &Scope,
    ) -> (Value, Value) {
        if let Expr::IfZero(_) = choice {
            let (number, zero) = (self.number(f, tested, scope), f.int(Type::I64, 0));
            return (f.eq(number, zero), number);
        }
        let (list, nil) = (self.value(f, tested, scope), f.int(Type::I32, NIL));
        let tag = f.extract(list, "tag");
        (f.eq(tag, nil), list)
    }

    /// The scope of the second arm of `choice`.
    fn bind_pattern(
        &self,
        f: &mut FunctionBuilder,
        choice: &Expr,
        tested: Value,
        scope: &Scope,
    ) -> Scope {
        let mut scope = scope.clone();
        if let Expr::Match(_) = choice {
            let parts = self.unboxed(f, tested, CONS, self.cell, ["head", "tail"]);
            scope.extend(["head", "tail"].into_iter().zip(parts));
        }
        scope
    }

    /// The code of an application's closure, and its arguments.
    fn open_closure(
        &self,
        f: &mut FunctionBuilder,
        parts: &[Expr; 2],
        scope: &Scope,
    ) -> (Value, [Value; 2]) {
        let parts = self.all(f, parts, scope);
        let [code, captured] =
            self.unboxed(f, parts[0], CLOSURE, self.closure, ["code", "captured"]);
        (code, [captured, parts[1]])
    }

    fn tagged(&self, f: &mut FunctionBuilder, tag: i64, field: &str, content: Value) -> Value {
        let (tag, payload) =
            (f.int(Type::I32, tag), f.struct_value(self.payload, &[(field, content)]));
        f.struct_value(self.value, &[("tag", tag), ("as", payload)])
    }

    fn untagged(&self, f: &mut FunctionBuilder, value: Value, tag: i64, field: &str) -> Value {
        let (found, wanted) = (f.extract(value, "tag"), f.int(Type::I32, tag));
        let differs = f.ne(found, wanted);
        self.fail_if(f, differs, "wrong type");
        let payload = f.extract(value, "as");
        f.extract(payload, field)
    }

    /// A value that points to a new object, which holds `content`, a `ty`.
    fn boxed(&self, f: &mut FunctionBuilder, tag: i64, ty: Type, content: Value) -> Value {
        let size = f.size_of(ty);
        let object = f.call(self.allocate, &[size]);
        let pointer = f.convert(object, f.context().pointer(ty));
        let place = f.deref(pointer);
        f.store(place, content);
        self.tagged(f, tag, "object", object)
    }

    /// The `fields` of the `ty` that `value` points to.
    fn unboxed(
        &self,
        f: &mut FunctionBuilder,
        value: Value,
        tag: i64,
        ty: Type,
        fields: [&str; 2],
    ) -> [Value; 2] {
        let object = self.untagged(f, value, tag, "object");
        let pointer = f.convert(object, f.context().pointer(ty));
        let whole = f.deref(pointer);
        fields.map(|name| {
            let place = f.field(whole, name);
            let field = f.load(place);
            f.name(field, name)
        })
    }

    fn fail_if(&self, f: &mut FunctionBuilder, condition: Value, message: &str) {
        f.if_then(condition, |f| {
            let message = f.string(message);
            f.call(self.fail, &[message]);
            f.unreachable();
        });
    }
}
