//! Turns runs of ops into statements and expressions.

mod arithmetic;
mod calls;
mod compound;
mod constants;
mod control;
mod convert;
mod debug;
mod floats;
mod logic;
mod places;
mod quiet;
mod variables;

use cranelift_entity::EntityRef;
use plainc_ir::ops::emitc::EmitCFamily as F;
use plainc_ir::ops::{CoreFamily, emitc};
use plainc_ir::types;
use plainc_ir::{
    Attr, Block, Body, Context, Diagnostic, Family, Language, Name, Op, Type, Value, key,
};

use super::opaque;
use super::operator::{Operator, Precedence};
use super::plan::Plan;
use super::tree::{Expr, Kind, Role, Stmt, StmtKind, Tree, Var};
use crate::names::symbols::{Entry, Scope};
use crate::needs::{Feature, Needs};
use crate::shared::Shared;
use crate::symbol_id::SymbolId;
use crate::text::{self, include_line};
use crate::types::{Class, Ty, Types};

/// How deep and how large an expression may be for more to be built on it.
const FOLD_DEPTH: u8 = 16;
const FOLD_SIZE: u16 = 24;
/// How deep the part of an `emitc.expression` may be that cannot be cut into statements.
const LAZY_DEPTH: u8 = 200;

pub(super) struct Builder<'a, 'b> {
    shared: &'a Shared<'a>,
    ctx: &'a Context,
    language: Language,
    scope: Scope,
    body: &'a Body,
    pub(super) plan: &'b Plan<'a>,
    pub(super) types: &'b mut Types<'a>,
    pub(super) tree: Tree<'a>,
    pub(super) needs: Needs,
    pub(super) errors: Vec<Diagnostic>,
    /// The node of the control-flow graph that is being built.
    pub(super) node: u32,
    /// What the function returns.
    pub(super) result: Ty,
    /// Whether the function mentions itself.
    pub(super) is_recursive: bool,
    pub(super) has_verbatim: bool,
    own: Option<SymbolId>,
    is_kernel: bool,
    /// Whether pointers may point to objects of any type.
    may_alias: bool,
    /// The variables that show the names which several values have.
    shown: debug::Shown<'a>,
    /// For each node, once it is asked for, whether all that it dominates is printed in its scope.
    is_scope: Vec<bool>,
    /// The variables that rely on that.
    scoped: Vec<Var>,
    /// How many ops with regions are around the op being built.
    depth: u32,
    /// What stands for each value that is built.
    exprs: Vec<Option<Expr>>,
    /// Which types' needs are recorded.
    is_noted: Vec<bool>,
    /// The statements of the run that is being built.
    out: Vec<Stmt>,
    op: Op,
}

impl<'a, 'b> Builder<'a, 'b> {
    pub(super) fn new(
        shared: &'a Shared<'a>,
        entry: &Entry,
        plan: &'b Plan<'a>,
        types: &'b mut Types<'a>,
        result: Ty,
    ) -> Self {
        let mut builder = Self {
            shared,
            ctx: shared.ctx,
            language: shared.options.language,
            scope: entry.scope,
            body: plan.body,
            plan,
            types,
            tree: Tree::with_capacity(plan.values.len()),
            needs: Needs::default(),
            errors: Vec::new(),
            node: 0,
            result,
            is_kernel: entry.item.has(key::PLAINC_KERNEL),
            may_alias: entry.item.has(key::PLAINC_MAY_ALIAS)
                && !matches!(shared.options.language, Language::OpenCl(_)),
            shown: Default::default(),
            is_scope: Vec::new(),
            scoped: Vec::new(),
            is_recursive: false,
            has_verbatim: false,
            own: entry.symbol,
            depth: 0,
            exprs: vec![None; plan.values.len()],
            is_noted: Vec::new(),
            out: Vec::new(),
            op: plan.steps[0],
        };
        // The first expression is what a refused definition is taken for.
        builder.int(0, Ty::I32);
        plan.values.iter().filter(|value| value.uses > 0).for_each(|value| builder.note(value.ty));
        builder
    }

    /// The statements of the run that starts with `block`, and what `finish` makes of its last op.
    pub(super) fn run<T>(
        &mut self,
        block: Block,
        finish: impl FnOnce(&mut Self, Op) -> T,
    ) -> (Vec<Stmt>, T) {
        let (outer, op) = (std::mem::take(&mut self.out), self.op);
        if self.plan.keeps_names && block != self.body.entry() {
            self.show_arguments(block);
        }
        for &step in self.plan.run(block) {
            if self.plan.ops[step.index()].is_live {
                self.op = step;
                self.comment();
                match self.body.regions(step).is_empty() {
                    true => self.simple(step),
                    false => self.nested(step),
                }
            }
        }
        let finished = finish(self, self.op);
        self.op = op;
        (std::mem::replace(&mut self.out, outer), finished)
    }

    #[inline]
    fn comment(&mut self) {
        if let Some(text) = self.attr(key::PLAINC_COMMENT).and_then(|text| self.ctx.as_str(text)) {
            let text = self.tree.texts.push(text.into());
            self.push(StmtKind::Comment(text));
        }
    }

    /// Builds an op that has no regions.
    fn simple(&mut self, op: Op) {
        let family = match self.body.kind(op).family() {
            Family::EmitC(family) => family,
            Family::Core(CoreFamily::Call | CoreFamily::CallIndirect) => F::Call,
            Family::Core(CoreFamily::FunctionAddress) => return self.function_address(),
            _ => return,
        };
        match family {
            F::Constant => self.constant(),
            F::Literal => self.literal(),
            F::Variable => self.variable(),
            F::CompoundLiteral => self.compound_literal(),
            F::GetGlobal | F::GetField => self.global(),
            F::Subscript | F::Dereference | F::Member | F::MemberOfPointer => self.place(family),
            F::Assign(operator) => self.assign(Operator::spelled(operator.trim_end_matches('='))),
            F::PreStep(operator) | F::PostStep(operator) => {
                self.step(operator == "++", matches!(family, F::PreStep(_)));
            }
            F::Call => self.call(),
            F::CallOpaque | F::MemberCallOpaque => self.opaque_call(family == F::MemberCallOpaque),
            F::Verbatim => self.verbatim(),
            F::Include => self.include(),
            F::Yield | F::Return => {}
            _ => {
                let expr = self.operation(family);
                self.define(self.body.result(op), expr);
            }
        }
    }

    /// The expression of an op that computes one value from its operands.
    fn operation(&mut self, family: F) -> Expr {
        let (first, ty) = (self.operand(0), self.result_ty());
        if matches!(family, F::Load | F::Conditional) {
            self.require(ty, types::Role::Copied);
        }
        if self.is_opencl() {
            let operands = self.body.operands(self.op).iter().map(|&it| self.plan.value(it).ty);
            let values: Vec<Ty> = operands.filter(|&it| !self.types[it].is_place).collect();
            values.into_iter().for_each(|it| self.require(it, types::Role::Copied));
        }
        let spelled = |text| Operator::spelled(text).unwrap_or(Operator::Add);
        let expr = match family {
            F::Unary(operator) => return self.unary(spelled(operator), first, ty),
            F::Binary(operator) => {
                let (left, right) = self.unfused(first, self.operand(1));
                return self.binary(spelled(operator), left, right, ty);
            }
            F::Conditional => return self.conditional(first, self.operand(1), self.operand(2), ty),
            F::Logical("!") => {
                let operand = self.test(first);
                self.not(operand)
            }
            F::Logical(operator) => {
                let (left, right) = (self.test(first), self.test(self.operand(1)));
                self.logical(spelled(operator), left, right)
            }
            F::Compare => {
                let predicate = self.attr(key::PREDICATE).and_then(|it| self.ctx.as_int(it));
                let operator = Operator::PREDICATES[predicate.unwrap_or(0) as usize];
                self.compare(operator, first, self.operand(1), ty)
            }
            F::Cast if self.is_implicit() && !self.tree.is_number(first) => {
                return self.tree.amend(first, |node| node.ty = ty);
            }
            F::Cast if self.is_implicit() && self.types[ty].class == Class::Unknown => {
                return first;
            }
            F::Cast => first,
            F::Load => {
                let place = self.plan.value(self.body.operands(self.op)[0]);
                let is_part = !matches!(self.tree[first].kind, Kind::Var(_) | Kind::Symbol(_));
                // A member of an unknown type may be a bit-field, or have another type altogether.
                let is_unknown =
                    place.is_volatile && is_part && !self.types[place.ty].qualifiers.is_volatile;
                return self.fitted(first, !(is_unknown && self.class(first).is_number()));
            }
            _ if self.types[self.plan.value(self.body.operands(self.op)[0]).ty].is_place => {
                return self.address(first, ty);
            }
            _ => return self.dereference(first, ty),
        };
        self.convert(expr, ty)
    }

    fn is_implicit(&self) -> bool {
        self.attr(key::PLAINC_IMPLICIT).is_some()
    }

    /// Makes `expr` stand for `value`: in place if it may, and else through a variable.
    fn define(&mut self, value: Value, expr: Expr) {
        let (plan, node) = (&self.plan.values[value.index()], self.tree[expr]);
        // C++ reads a volatile only if its value goes somewhere, and an object lives in its variable.
        let needs_variable = self.language == Language::Cpp
            && (plan.is_kept || self.body.kind(self.op) == emitc::LOAD);
        if plan.uses == 0 && needs_variable {
            self.hold(value, expr);
            return;
        } else if plan.uses == 0 {
            return self.discard(expr);
        }
        let is_update = plan.is_stored && matches!(node.kind, Kind::Binary(..));
        let is_small = node.depth <= FOLD_DEPTH && (node.size <= FOLD_SIZE || is_update);
        let is_inline = !plan.is_kept && (self.is_stable(expr) || (plan.is_folded && is_small));
        let expr = if is_inline || self.is_lazy() { expr } else { self.hold(value, expr) };
        self.bind(value, expr);
    }

    /// Makes `expr` stand for `value` wherever that is used.
    #[inline]
    fn bind(&mut self, value: Value, mut expr: Expr) {
        if self.tree[expr].depth > LAZY_DEPTH || self.tree[expr].size == u16::MAX {
            expr = self.refuse(format!(
                "what this expression evaluates only on a condition is past the limit of \
                 {LAZY_DEPTH} levels or {} operands",
                u16::MAX
            ));
        }
        self.exprs[value.index()] = Some(expr);
    }

    /// Evaluates `expr` for what it does.
    fn discard(&mut self, expr: Expr) {
        let is_statement = match self.tree[expr].kind {
            Kind::Call(callee, _) => {
                matches!(self.tree[callee].kind, Kind::Symbol(_) | Kind::Var(_))
            }
            Kind::Prefix(operator, _) => {
                matches!(operator, Operator::Increment | Operator::Decrement)
            }
            kind => matches!(kind, Kind::Postfix(..)),
        };
        let expr = if is_statement { expr } else { self.tree.add(Kind::Cast(expr), Ty::VOID) };
        self.push(StmtKind::Eval(expr));
    }

    /// Whether `expr` means the same wherever its value can be used, and costs nothing.
    fn is_stable(&self, expr: Expr) -> bool {
        let is_value = |var: Var| matches!(self.tree.vars[var].role, Role::Value | Role::Parameter);
        self.tree.is_number(expr) || self.tree.var_of(expr).is_some_and(is_value)
    }

    /// `place`, marked with the qualifiers of the type `stored`.
    fn qualified(&mut self, place: Expr, stored: Ty, is_in_const: bool) -> Expr {
        let qualifiers = self.types[stored].qualifiers;
        if !is_in_const && !qualifiers.is_const && !qualifiers.is_volatile {
            return place;
        }
        self.tree.amend(place, |node| {
            node.is_const = is_in_const || qualifiers.is_const;
            node.has_effects |= qualifiers.is_volatile;
        })
    }

    #[inline]
    fn push(&mut self, kind: StmtKind) {
        self.out.push(kind.at(self.op));
    }

    /// What stands for `value`.
    #[inline]
    pub(super) fn value(&self, value: Value) -> Expr {
        // Only a value whose definition was refused has none, and then nothing is printed.
        self.exprs[self.plan.resolve(value).index()].unwrap_or(Expr::new(0))
    }

    #[inline]
    fn operand(&self, index: usize) -> Expr {
        self.value(self.body.operands(self.op)[index])
    }

    #[inline]
    fn attr(&self, key: Name) -> Option<Attr> {
        self.body.attr(self.op, key)
    }

    /// The text of the attribute `key`.
    fn string(&mut self, key: Name) -> &'a str {
        let text = self.attr(key).and_then(|text| self.ctx.as_str(text));
        text.unwrap_or_else(|| {
            self.refuse(crate::attrs::NOT_UTF8);
            ""
        })
    }

    #[inline]
    fn is_lazy(&self) -> bool {
        self.plan.ops[self.op.index()].is_lazy
    }

    /// The plain type of the result of the op being built.
    #[inline]
    fn result_ty(&self) -> Ty {
        self.types[self.plan.values[self.body.result(self.op).index()].ty].plain
    }

    #[inline]
    pub(super) fn class(&self, expr: Expr) -> Class {
        self.types[self.tree[expr].ty].class
    }

    /// The plain form of `ty`, which may be printed.
    fn ty(&mut self, ty: Type) -> Ty {
        let ty = self.types.plain(ty);
        self.note(ty);
        ty
    }

    /// Records all that `ty` needs but headers, which matter only if it is printed.
    #[inline]
    fn note(&mut self, ty: Ty) {
        if self.is_noted.get(ty.index()) != Some(&true) {
            self.note_new(ty);
        }
    }

    fn note_new(&mut self, ty: Ty) {
        self.is_noted.resize(self.types.len(), false);
        self.is_noted[ty.index()] = true;
        self.needs.extend_without_headers(&self.types[ty].needs);
        if let Err(reason) = &self.types[ty].spelling {
            self.refuse(reason.clone());
        }
    }

    /// Refuses the op if the language does not let `ty` have `role`.
    pub(super) fn require(&mut self, ty: Ty, role: types::Role) {
        let info = &self.types[ty];
        let is_ordinary = info.class.is_scalar() && !self.is_opencl();
        if !is_ordinary && let Err(reason) = self.ctx.check_role(info.ty, role, self.language) {
            self.refuse(reason);
        }
    }

    /// Reports that the op cannot be printed, and gives an expression to go on with.
    pub(super) fn refuse(&mut self, message: impl Into<String>) -> Expr {
        self.errors.push(Diagnostic::error(self.body.loc(self.op), message));
        self.tree.add(Kind::Int(0), Ty::I32)
    }

    fn include(&mut self) {
        let path = self.string(key::INCLUDE);
        let line = include_line(path, self.attr(key::IS_STANDARD_INCLUDE).is_some());
        let line = self.tree.text(line, Precedence::Postfix, Ty::VOID);
        let pieces = self.tree.list(&[line]);
        self.push(StmtKind::Verbatim(pieces));
    }

    fn verbatim(&mut self) {
        let (format, operands) = (self.string(key::VALUE), self.body.operands(self.op));
        self.needs.scan(format);
        self.has_verbatim = true;
        let is_own = self.plan.is_own(self.op);
        if !is_own && text::directives(format).any(|name| name.starts_with("if")) {
            self.needs.features.insert(Feature::Conditional);
        }
        let texts = match operands.is_empty() {
            true => vec![format.into()],
            false => emitc::verbatim_pieces(format).unwrap_or_default(),
        };
        let mut pieces = Vec::new();
        for (index, text) in texts.into_iter().enumerate() {
            pieces.push(self.tree.text(text, Precedence::Postfix, Ty::VOID));
            pieces.extend(operands.get(index).map(|&operand| self.pasted(operand)));
        }

        let pieces = self.tree.list(&pieces);
        let is_pragma = opaque::is_loop_pragma(format, is_own);
        self.push(if is_pragma {
            StmtKind::LoopPragma(pieces)
        } else {
            StmtKind::Verbatim(pieces)
        });
    }

    /// The directives in `block`, which cannot be reached but may end an `#if`.
    pub(super) fn directives(&mut self, block: Block) -> Vec<Stmt> {
        let outer = std::mem::take(&mut self.out);
        for &op in self.body.ops(block).iter().filter(|&&op| self.body.kind(op) == emitc::VERBATIM)
        {
            let text = opaque::text_of(self.ctx, self.body, op).unwrap_or("");
            if self.body.operands(op).is_empty()
                && text.trim_start().starts_with('#')
                && !opaque::is_loop_pragma(text, false)
            {
                self.op = op;
                self.verbatim();
            }
        }
        std::mem::replace(&mut self.out, outer)
    }
}
