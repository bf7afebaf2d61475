//! Constants, literals and variables: whatever comes from an attribute.

use cranelift_entity::EntityRef;
use plainc_ir::types::c::{AddressSpace, string_literal};
use plainc_ir::{Attr, AttrKind, Dense, Language, Type, key};

use super::Builder;
use crate::data;
use crate::function::effect::Effect;
use crate::function::opaque;
use crate::function::operator::Precedence;
use crate::function::tree::{Expr, Fit, Kind, Role, StmtKind};
use crate::literal::value_of;
use crate::needs::{Feature, Mention};
use crate::text;
use crate::types::{Class, Ty};

/// What the stack is aligned to, in bytes, by a compiler that does not realign it.
const STACK_ALIGNMENT: u32 = 16;

impl<'a> Builder<'a, '_> {
    /// The integer of type `ty` that `value` wraps to.
    pub(in crate::function) fn int(&mut self, value: i128, ty: Ty) -> Expr {
        let bits = self.types[ty].class.int().map_or(value, |int| value_of(value as i64, int));
        self.tree.add(Kind::Int(bits as i64), ty)
    }

    pub(super) fn bool(&mut self, value: bool) -> Expr {
        self.int(value.into(), Ty::BOOL)
    }

    /// The value of an integer constant. That of a size is as it was written.
    pub(super) fn written_value(&self, expr: Expr) -> Option<i128> {
        let Kind::Int(bits) = self.tree[expr].kind else { return None };
        Some(value_of(bits, self.class(expr).int()?))
    }

    /// The value of an integer constant, if it is the same on every target.
    pub(in crate::function) fn int_value(&self, expr: Expr) -> Option<i128> {
        let value = self.written_value(expr)?;
        let int = self.class(expr).int()?;
        (int.is_fixed() || int.range().contains(&value)).then_some(value)
    }

    pub(super) fn float_value(&self, expr: Expr) -> Option<f64> {
        let Kind::Float(bits) = self.tree[expr].kind else { return None };
        self.types[self.tree[expr].ty].ty.float_value(bits)
    }

    /// `expr` for a place that converts it to its type, where a constant needs no suffix.
    pub(in crate::function) fn relax(&mut self, expr: Expr) -> Expr {
        let is_plain = |value: &i128| value.abs() < i32::MAX.into();
        match self.int_value(expr).filter(is_plain) {
            Some(value) if !matches!(self.tree[expr].ty, Ty::BOOL | Ty::I32) => {
                self.int(value, Ty::I32)
            }
            _ => expr,
        }
    }

    /// What sets an object of type `ty` to zero when it is declared.
    pub(in crate::function) fn zero(&mut self, ty: Ty) -> Expr {
        match self.types[ty].class {
            Class::Bool => self.bool(false),
            Class::Int(_) => self.int(0, Ty::I32),
            Class::Float(_) => self.tree.add(Kind::Float(0), ty),
            Class::Pointer => self.null(ty),
            _ => self.opaque(if self.language == Language::Cpp { "{}" } else { "{0}" }, ty),
        }
    }

    pub(super) fn null(&mut self, ty: Ty) -> Expr {
        // OpenCL C 1.2 has no `NULL`.
        let null =
            self.tree.text(if self.is_opencl() { "0" } else { "NULL" }, Precedence::Postfix, ty);
        self.needs.headers.insert("stddef.h");
        self.fitted(null, false)
    }

    pub(super) fn is_null(&self, expr: Expr) -> bool {
        match self.tree[expr].kind {
            Kind::Cast(inner) => self.is_null(inner),
            _ => matches!(self.tree.text_of(expr), Some("NULL" | "nullptr" | "0")),
        }
    }

    pub(super) fn constant(&mut self) {
        let (value, ty) = (self.body.result(self.op), self.result_ty());
        let plan = self.plan.values[value.index()];
        let Some(expr) = self.initial_value(ty) else {
            self.refuse("this constant has no value");
            return;
        };
        let is_string = self.tree.text_of(expr).is_some_and(|text| text.ends_with('"'));
        let is_fixed = self.plan.ops[self.op.index()].effect == Effect::Pure;
        if plan.is_kept && is_fixed {
            let held = self.hold(value, expr);
            self.bind(value, held);
        } else if is_fixed && !(is_string && plan.uses > 1) {
            self.bind(value, expr);
        } else {
            self.define(value, expr);
        }
    }

    pub(super) fn literal(&mut self) {
        let (text, ty) = (self.string(key::VALUE), self.result_ty());
        let expr = self.opaque(text, ty);
        if text::is_identifier(text) && self.types[ty].class == Class::Pointer {
            self.needs.mention(text, Mention::Called);
        }
        let value = self.body.result(self.op);
        let stored = self.types[self.plan.values[value.index()].ty].stored;
        let expr = self.qualified(expr, stored, false);
        self.bind_unless_shown(value, expr);
    }

    pub(super) fn variable(&mut self) {
        let value = self.body.result(self.op);
        let plan = self.plan.values[value.index()];
        let is_shared = self.types[plan.ty].qualifiers.space == AddressSpace::Local;
        let var = self.declare(value, if is_shared { Role::Escaping } else { Role::Storage });
        match crate::attrs::alignment(self.ctx, self.attr(key::PLAINC_ALIGN), &mut self.needs) {
            Ok(align) => self.tree.vars[var].align = align.unwrap_or(0),
            Err(reason) => _ = self.refuse(reason),
        }
        if self.tree.vars[var].align > STACK_ALIGNMENT && plan.escapes {
            self.needs.features.insert(Feature::AlignedLocal);
        }
        let initial = self.initial_value(self.result_ty()).map(|expr| self.relax(expr));
        if is_shared && (initial.is_some() || !self.is_kernel) {
            self.refuse("a '__local' variable belongs in a kernel, and has no initial value");
        }
        if initial.is_none() && self.types[plan.ty].needs_initialiser(self.ctx) {
            self.refuse("a variable of this type needs an initial value");
        }
        self.push(initial.map_or(StmtKind::Declare(var, None), |it| StmtKind::Set(var, it)));
        if initial.is_some() {
            self.show(var);
        }
        let place = self.name(var);
        self.bind_place(value, place);
    }

    /// The `value` attribute of a constant or variable of type `ty`, unless it is empty.
    fn initial_value(&mut self, ty: Ty) -> Option<Expr> {
        let attr = self.attr(key::VALUE)?;
        Some(match (self.ctx.attr_kind(attr), self.types[ty].class) {
            (AttrKind::Opaque(text), _) if text.is_empty() => return None,
            (AttrKind::Opaque(text), _) => self.opaque(text, ty),
            (&AttrKind::Int(value, _), Class::Bool | Class::Int(_)) => self.int(value.into(), ty),
            (AttrKind::Dense(dense), _) => self.dense(dense, ty),
            _ => self.attribute(attr),
        })
    }

    /// The C expression `text`, which is to be of type `ty`.
    pub(super) fn opaque(&mut self, text: &'a str, ty: Ty) -> Expr {
        let info = &self.types[ty];
        let number = opaque::decimal(text).filter(|_| !info.is_place).map(i128::from);
        if let Some(value) =
            number.filter(|it| info.class.int().is_some_and(|int| int.range().contains(it)))
        {
            return self.int(value, ty);
        }
        // C++ compilers do not know `{0}` as the way to zero any struct.
        let is_aggregate = matches!(info.class, Class::Record | Class::Array);
        let is_zeros = is_aggregate && text == "{0}" && self.language == Language::Cpp;
        let text = if is_zeros { "{}" } else { text };
        let is_own = self.plan.is_own(self.op);
        let is_exact = !info.class.is_scalar()
            || (is_own && info.class.int().is_some() && text::is_identifier(text))
            || opaque::has_type(text, info.name(), &self.shared.symbols);
        let (is_string, is_scalar) = (text.ends_with('"'), info.class.is_scalar());
        self.needs.scan_value(text);
        if self.language != Language::Cpp && text::has_scope_operator(text) {
            self.refuse(text::needs_cpp("a name with '::'"));
        }
        let binds = if text::is_primary(text) { Precedence::Postfix } else { Precedence::Whole };
        let has_effects = opaque::effect(text, is_own, &self.shared.symbols) >= Effect::Write;
        let expr = self.tree.text(text, binds, ty);
        self.tree.amend(expr, |node| {
            node.fit = if is_exact { Fit::Exact } else { Fit::Convertible };
            node.has_effects = has_effects;
            node.is_loose = has_effects && !is_own && is_scalar;
            node.is_address = is_string || text.starts_with('&');
        })
    }

    fn dense(&mut self, dense: &Dense, ty: Ty) -> Expr {
        let ctx = self.ctx;
        let element = self.ty(ctx.shape(dense.ty).map_or(Type::I8, |shape| shape.1));
        let (info, class) = (&self.types[ty], self.types[element].class);
        let shape = ctx.shape(info.ty).filter(|_| info.class == Class::Array).map(|shape| shape.0);
        let list = data::List::new(ctx, dense, class, shape.unwrap_or_default(), self.language);
        let braces = match shape {
            Some(_) => list.array(0, &mut self.needs).concat(),
            None => list.whole(0, &mut self.needs).concat(),
        };
        let name = info.spelling.as_ref().ok().filter(|_| info.class == Class::Vector);
        let text = match (name.map(|name| name.declare("")), self.language) {
            (None, _) => braces,
            (Some(name), Language::OpenCl(_)) => {
                let mut lanes: Vec<&str> =
                    braces.trim_matches(['{', '}']).split(',').map(str::trim).collect();
                if lanes.iter().all(|lane| *lane == lanes[0]) {
                    lanes.truncate(1);
                }
                format!("({name})({})", lanes.join(", "))
            }
            (Some(name), _) => format!("({name}){braces}"),
        };
        let binds = if text.starts_with('{') { Precedence::Postfix } else { Precedence::Prefix };
        self.tree.text(text, binds, ty)
    }

    /// An attribute that stands for itself, as an argument of an opaque call does.
    pub(super) fn attribute(&mut self, attr: Attr) -> Expr {
        let ctx = self.ctx;
        match ctx.attr_kind(attr) {
            &AttrKind::Int(value, ty) => {
                let ty = self.ty(ty);
                self.int(value.into(), ty)
            }
            &AttrKind::Float(bits, ty) => {
                let ty = self.ty(ty);
                self.tree.add(Kind::Float(bits), ty)
            }
            AttrKind::Opaque(text) => self.opaque(text, Ty::VOID),
            AttrKind::Dense(_) if self.language != Language::Cpp => {
                self.refuse(text::needs_cpp("a list in braces as an argument"))
            }
            AttrKind::Dense(dense) => self.dense(dense, Ty::VOID),
            AttrKind::String(bytes) => {
                let literal = string_literal(bytes);
                self.needs.scan_value(&literal);
                self.tree.text(literal, Precedence::Postfix, Ty::VOID)
            }
            &AttrKind::Type(ty) => {
                let ty = self.types.get(ty);
                self.type_name(ty)
            }
            &AttrKind::Symbol(name) => match self.shared.symbols.lookup(self.scope, name) {
                Some(_) => self.symbol(name, Ty::VOID),
                None if text::is_identifier(ctx.text(name)) => {
                    self.opaque(ctx.text(name), Ty::VOID)
                }
                None => self.refuse("this symbol has no name in C"),
            },
            _ => {
                self.refuse(format!("the attribute '{}' has no spelling in C", ctx.show_attr(attr)))
            }
        }
    }

    pub(super) fn type_name(&mut self, ty: Ty) -> Expr {
        self.note(ty);
        let info = &self.types[ty];
        self.needs.headers.extend(&info.needs.headers);
        let name = info.spelling.as_ref().map(|spelling| spelling.declare("")).unwrap_or_default();
        self.tree.text(name, Precedence::Postfix, Ty::VOID)
    }
}
