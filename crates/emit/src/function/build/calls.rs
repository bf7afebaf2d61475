//! Calls, and the several results that one may have.

use cranelift_entity::EntityRef;
use plainc_ir::ops::{emitc, func};
use plainc_ir::types::builtin::Tuple;
use plainc_ir::{Attr, AttrKind, Language, Type, Value, key};
use smallvec::SmallVec;

use super::Builder;
use crate::function::effect::Effect;
use crate::function::opaque::Callee;
use crate::function::operator::{Operator, Precedence};
use crate::function::tree::{Expr, Kind, Stmt, StmtKind};
use crate::function::writer::Writer;
use crate::names::library;
use crate::needs::{Feature, Mention};
use crate::text::is_identifier;
use crate::types::definitions::tuple_field;
use crate::types::{Class, Ty};

type Args = SmallVec<[Expr; 8]>;

impl Builder<'_, '_> {
    pub(super) fn call(&mut self) {
        let mut operands = self.body.operands(self.op);
        let callee = if self.body.kind(self.op) == func::CALL_INDIRECT {
            operands = &operands[1..];
            self.pointer(self.operand(0))
        } else {
            self.referent(key::CALLEE, Ty::VOID)
        };
        let params = match self.tree[callee].kind {
            Kind::Symbol(id) => self.shared.symbols.list[id].item.signature(self.ctx).map(|it| {
                let is_overload = self.shared.symbols.list[id].item.has(key::PLAINC_OVERLOADABLE);
                if is_overload { &[][..] } else { &it.inputs[..] }
            }),
            _ => None,
        };
        let param = |index: usize| params.and_then(|params| params.get(index)).copied();
        let args: Args = operands
            .iter()
            .enumerate()
            .map(|(index, &arg)| self.passed(arg, param(index)))
            .collect();
        let call = self.call_of(callee, &args);
        self.results(call);
    }

    /// `value` as an argument of a function of the module, with its parameter's type if known.
    fn passed(&mut self, value: Value, param: Option<Type>) -> Expr {
        let expr = self.value(value);
        let Some(param) = param else { return self.unpromoted(expr) };
        match self.element_of(param).filter(|_| self.class(expr) == Class::Array) {
            Some(element) => {
                let pointer = self.ty(self.ctx.pointer(element));
                self.decay(expr, pointer)
            }
            None => self.assigned(expr),
        }
    }

    pub(super) fn opaque_call(&mut self, is_member: bool) {
        let plan = self.plan.ops[self.op.index()];
        let operands = &self.body.operands(self.op)[usize::from(is_member)..];
        let callee = self.opaque_callee(is_member);
        let args: Args = match self.attr(key::ARGS).and_then(|args| self.ctx.as_array(args)) {
            Some(args) => args.iter().map(|&arg| self.listed(arg, operands, plan.callee)).collect(),
            None => {
                operands.iter().map(|&operand| self.opaque_argument(operand, plan.callee)).collect()
            }
        };
        let mut call = self.call_of(callee, &args);
        if plan.callee == Callee::Unknown && self.tree.text_of(callee).is_some_and(is_identifier) {
            let is_loose = self.class(call).is_scalar();
            call = self.tree.amend(call, |node| node.is_loose = is_loose);
        }
        let is_trusted =
            plan.effect < Effect::Write || matches!(plan.callee, Callee::Support { .. });
        let is_unused = self.body.results(self.op).all(|it| self.plan.values[it.index()].uses == 0);
        let call = match self.class(call) {
            Class::Pointer if self.language == Language::Cpp && self.is_untyped(callee) => {
                self.cast(call, self.tree[call].ty)
            }
            class => self.fitted(call, is_trusted || !class.is_scalar()),
        };
        // gcc insists that some results are used, and takes no cast to void for that.
        let is_library =
            || self.tree.text_of(callee).and_then(library::find).is_some_and(|it| it.is_standard);
        let is_checked =
            plan.callee == Callee::Library || (plan.callee == Callee::Unknown && is_library());
        if is_unused && is_checked && self.tree[call].ty != Ty::VOID && !plan.is_lazy {
            self.spill(call);
        } else {
            self.results(call);
        }
    }

    /// Whether `callee` gives a `void *`, which C++ does not convert unasked.
    fn is_untyped(&self, callee: Expr) -> bool {
        self.tree.text_of(callee).is_some_and(|name| {
            library::is_vital(name) || name == "memchr" || self.shared.symbols.text.is_support(name)
        })
    }

    fn opaque_callee(&mut self, is_member: bool) -> Expr {
        let name = self.string(key::CALLEE);
        let templates = self.attr(key::TEMPLATE_ARGS).and_then(|list| self.ctx.as_array(list));
        let text = match templates.filter(|list| !list.is_empty()) {
            Some(list) => {
                let args: Vec<String> =
                    list.iter().map(|&arg| self.template_argument(arg)).collect();
                format!("{name}<{}>", args.join(", ")).into()
            }
            None => name.into(),
        };
        let text = self.tree.texts.push(text);
        if is_member {
            let object = self.operand(0);
            let operator =
                if self.class(object) == Class::Pointer { Operator::Arrow } else { Operator::Dot };
            return self.tree.add(Kind::Member(operator, object, text), Ty::VOID);
        }
        if let Callee::Support { .. } = self.plan.ops[self.op.index()].callee {
            self.needs.mention(name, Mention::Called);
        } else if is_identifier(name) {
            let is_lowered = self.plan.is_own(self.op);
            self.needs.mention(
                name,
                if is_lowered && library::find(name).is_some() {
                    Mention::Library
                } else {
                    Mention::Called
                },
            );
            let is_library =
                self.language == Language::C && !self.shared.symbols.text.declared.contains(name);
            if is_library && name == "aligned_alloc" && self.shared.symbols.named(name).is_none() {
                self.needs.headers.insert("stddef.h");
                self.needs.features.insert(Feature::AlignedAlloc);
            }
        } else {
            self.needs.scan(&format!("{name}()"));
            self.needs.headers.extend(name.strip_prefix("std::").and_then(library::cpp_header));
        }
        self.tree.add(Kind::Text(text, Precedence::Postfix), Ty::VOID)
    }

    fn template_argument(&mut self, attr: Attr) -> String {
        let expr = self.attribute(attr);
        let expr = self.relax(expr);
        let mut writer = Writer::new(&self.tree, self.types, &self.shared.symbols, self.language);
        writer.expr(expr);
        self.needs.extend(&writer.needs);
        writer.out
    }

    /// An element of `args`: an index stands for an operand, and anything else for itself.
    fn listed(&mut self, arg: Attr, operands: &[Value], callee: Callee) -> Expr {
        if let &AttrKind::Int(index, Type::INDEX) = self.ctx.attr_kind(arg)
            && let Some(&operand) = operands.get(index as usize)
        {
            return self.opaque_argument(operand, callee);
        }
        let expr = self.attribute(arg);
        // A macro may paste a number, and other tools print it bare.
        if callee.converts() || callee == Callee::Unknown { self.relax(expr) } else { expr }
    }

    fn opaque_argument(&mut self, value: Value, callee: Callee) -> Expr {
        let expr = self.value(value);
        match callee {
            _ if self.is_spelled_out(value) => expr,
            _ if callee.converts() && self.class(expr).int().is_some() => {
                let expr = self.exact(expr);
                self.assigned(expr)
            }
            Callee::Support { converts: true } => self.exact(expr),
            Callee::Unknown => {
                let pasted = self.pasted(value);
                // Inside an expression it has no variable, so a cast holds it together.
                let is_loose =
                    matches!(self.tree[pasted].kind, Kind::Binary(..) | Kind::Conditional(..));
                match is_loose && self.class(pasted).is_scalar() {
                    true => self.cast(pasted, self.tree[pasted].ty),
                    false => pasted,
                }
            }
            _ if self.language != Language::C => self.unpromoted(expr),
            _ if self.tree[expr].is_address => expr,
            _ => self.exact(expr),
        }
    }

    /// Whether `value` is text that goes to an opaque callee just as it is.
    fn is_spelled_out(&self, value: Value) -> bool {
        let expr = self.value(value);
        let op = self.body.defining_op(self.plan.resolve(value));
        let is_literal = op.is_some_and(|op| self.body.kind(op) == emitc::LITERAL);
        self.tree.text_of(expr).is_some()
            && (is_literal || (self.language == Language::C && self.class(expr) == Class::Pointer))
    }

    /// `value` as it goes into text, which may do anything with it.
    pub(super) fn pasted(&mut self, value: Value) -> Expr {
        let expr = self.value(value);
        let ty = self.tree[expr].ty;
        if self.is_padded(expr) {
            let pointer = self.ty(self.ctx.pointer(self.ctx.const_of(self.types[ty].ty)));
            let address = self.address(expr, pointer);
            return self.tree.add(Kind::Prefix(Operator::DEREFERENCE, address), ty);
        }
        match self.tree[expr].kind {
            Kind::Text(text, _) if !self.class(expr).is_number() => {
                self.tree.add(Kind::Text(text, Precedence::Postfix), ty)
            }
            _ if self.is_spelled_out(value) => self.tree.amend(expr, |node| node.is_loose = false),
            _ => self.unpromoted(expr),
        }
    }

    fn call_of(&mut self, callee: Expr, args: &[Expr]) -> Expr {
        let results = self.body.results(self.op);
        let ty = match results.len() {
            0 => Ty::VOID,
            1 => self.result_ty(),
            _ => self
                .ty(self.ctx.intern(Tuple(results.map(|result| self.body.ty(result)).collect()))),
        };
        if self.types[ty].is_place && self.types[ty].class == Class::Array {
            self.refuse("a C function cannot return an array");
        }
        // Compilers make a product of `powf(x, 2)`, and the callee may be inlined.
        if matches!(self.types[ty].class, Class::Float(_)) && self.tree.text_of(callee).is_some() {
            self.needs.features.insert(Feature::FloatProduct);
        }
        let args = self.tree.list(args);
        self.tree.add(Kind::Call(callee, args), ty)
    }

    /// Makes the results of the op stand for those of `call`.
    fn results(&mut self, call: Expr) {
        let mut results = self.body.results(self.op);
        let is_used = |value: &Value| self.plan.values[value.index()].uses > 0;
        if results.len() == 0 {
            return self.push(StmtKind::Eval(call));
        } else if results.len() == 1 || !results.any(|result| is_used(&result)) {
            return self.define(self.body.result(self.op), call);
        }
        let tuple = self.spill(call);
        for (index, result) in self.body.results(self.op).enumerate().filter(|it| is_used(&it.1)) {
            let ty = self.types[self.plan.values[result.index()].ty].plain;
            let mut element = if self.language == Language::Cpp {
                self.standard_call(format!("std::get<{index}>"), &[tuple], ty)
            } else {
                let field = self.tree.texts.push(tuple_field(index).into());
                self.tree.add(Kind::Member(Operator::Dot, tuple, field), ty)
            };
            let is_named = self.body.hint(result).and_then(crate::names::locals::stem).is_some();
            if is_named || self.plan.values[result.index()].is_kept {
                element = self.hold(result, element);
            }
            self.bind(result, element);
        }
    }

    /// Whether `stmt` is a call that compilers know never returns.
    pub(in crate::function) fn never_returns(&self, stmt: &Stmt) -> bool {
        let StmtKind::Eval(call) = stmt.kind else { return false };
        let Kind::Call(callee, _) = self.tree[call].kind else { return false };
        match self.tree[callee].kind {
            Kind::Symbol(id) => self.shared.symbols.list[id].item.has(key::PLAINC_NO_RETURN),
            _ => self.body.attr(stmt.op, key::PLAINC_NO_RETURN).is_some(),
        }
    }

    /// What a function gives back when it returns `values`.
    pub(in crate::function) fn returned(&mut self, values: &[Value]) -> Option<Expr> {
        if values.is_empty() && self.result != Ty::VOID {
            // It is `main`, whose end is the program's success.
            return Some(self.int(0, Ty::I32));
        }
        let mut exprs: Args = values.iter().map(|&value| self.value(value)).collect();
        if exprs.len() > 1 && self.language == Language::Cpp {
            exprs.iter_mut().for_each(|expr| *expr = self.exact(*expr));
            return Some(self.standard_call("std::make_tuple".into(), &exprs, self.result));
        }
        exprs.iter_mut().for_each(|expr| *expr = self.relax(*expr));
        if exprs.len() <= 1 {
            return exprs.pop();
        }
        let fields = self.tree.list(&exprs);
        Some(self.tree.add(Kind::Compound(fields), self.result))
    }

    /// `expr` inside the macro `name`, which evaluates it once and keeps its value.
    pub(super) fn transparent_call(&mut self, name: &str, expr: Expr) -> Expr {
        let inner = self.tree[expr];
        let call = self.standard_call(name.into(), &[expr], inner.ty);
        self.tree.amend(call, |node| (node.has_effects, node.fit) = (inner.has_effects, inner.fit))
    }

    pub(super) fn standard_call(&mut self, name: String, args: &[Expr], ty: Ty) -> Expr {
        let (callee, args) =
            (self.tree.text(name, Precedence::Postfix, Ty::VOID), self.tree.list(args));
        self.tree.add(Kind::Call(callee, args), ty)
    }
}
