//! Places, their addresses, and stores to them.

use std::borrow::Cow;

use cranelift_entity::EntityRef;
use plainc_ir::ops::emitc::{self, EmitCFamily as F};
use plainc_ir::types::c::{Atomic, Definer};
use plainc_ir::types::emitc::Opaque;
use plainc_ir::{Name, Type, Value, key, types};

use super::{Builder, FOLD_DEPTH};
use crate::data::{self, Packing};
use crate::function::operator::Operator;
use crate::function::tree::{Expr, Kind, Role, StmtKind, Var};
use crate::names;
use crate::needs::{Feature, Mention};
use crate::types::{Class, Ty};

/// The macro that makes a pointer reach an object of any type.
const ANY: &str = "PLAINC_ANY";

impl<'a> Builder<'a, '_> {
    /// The function, global or field `name`.
    pub(super) fn symbol(&mut self, name: Name, ty: Ty) -> Expr {
        let Some(id) = self.shared.symbols.lookup(self.scope, name) else {
            return self.refuse(format!(
                "'@{}' is not among the items that are printed",
                self.ctx.text(name)
            ));
        };
        self.is_recursive |= Some(id) == self.own;
        let mut expr = self.tree.add(Kind::Symbol(id), ty);
        if self.shared.is_packed(id, Packing::Union) {
            let values = self.tree.texts.push(data::VALUES.into());
            expr = self.tree.add(Kind::Member(Operator::Dot, expr, values), ty);
        }
        let is_const = self.shared.symbols.list[id].item.has(key::CONST_SPECIFIER);
        self.qualified(expr, ty, is_const)
    }

    /// What the attribute `key` refers to.
    pub(super) fn referent(&mut self, key: Name, ty: Ty) -> Expr {
        let name = self.attr(key).and_then(|name| self.ctx.as_symbol(name));
        self.symbol(name.unwrap_or(key), ty)
    }

    pub(super) fn function_address(&mut self) {
        let function = self.referent(key::VALUE, self.result_ty());
        let mut address = self.tree.amend(function, |node| node.is_address = true);
        if let Kind::Symbol(id) = self.tree[function].kind
            && self.shared.symbols.list[id].disputed_type(self.ctx).is_some()
        {
            let any = self.ty(self.ctx.function([], []));
            address = self.cast(address, any);
            address = self.cast(address, self.result_ty());
        }
        self.bind_unless_shown(self.body.result(self.op), address);
    }

    /// Makes `expr` stand for `value`, through a variable only if a debugger needs one.
    pub(super) fn bind_unless_shown(&mut self, value: Value, expr: Expr) {
        let is_held = self.plan.is_shown(value)
            && self.class(expr).is_scalar()
            && !self.is_lazy()
            && !self.tree[expr].has_effects;
        let expr = if is_held { self.hold(value, expr) } else { expr };
        self.bind(value, expr);
    }

    /// Makes `place` stand for `value`. No two accesses to it are the same if it may be volatile.
    pub(super) fn bind_place(&mut self, value: Value, mut place: Expr) {
        if self.plan.values[value.index()].is_volatile {
            place = self.tree.amend(place, |node| node.has_effects = true);
        }
        self.bind(value, place);
    }

    pub(super) fn global(&mut self) {
        let key =
            if self.body.kind(self.op) == emitc::GET_GLOBAL { key::NAME } else { key::FIELD_NAME };
        let value = self.body.result(self.op);
        let place = self.referent(key, self.result_ty());
        let place =
            self.qualified(place, self.plan.values[value.index()].ty, self.tree[place].is_const);
        self.bind_place(value, place);
    }

    /// Builds a subscript, dereference or member.
    pub(super) fn place(&mut self, family: F) {
        let (value, ty) = (self.body.result(self.op), self.result_ty());
        let (plan, mut base) = (self.plan.values[value.index()], self.operand(0));
        if family == F::MemberOfPointer && !plan.is_folded && !self.is_stable(base) {
            base = self.spill(base);
        }
        let is_in_const = match self.ctx.pointee(self.types[self.tree[base].ty].ty) {
            Some(pointee) => {
                let pointee = self.types.get(pointee);
                self.types[pointee].qualifiers.is_const
            }
            None => {
                self.tree[base].is_const
                    && (family == F::Member || self.class(base) == Class::Array)
            }
        };
        let place = match family {
            F::Subscript if self.is_opencl() && self.class(base) == Class::Vector => {
                self.lane(base, ty)
            }
            F::Subscript => self.subscript(base, ty),
            F::Dereference => self.dereference(base, ty),
            _ => self.member(base, family == F::MemberOfPointer, ty),
        };
        if !self.types[plan.ty].is_place {
            let may_be_bit_field = family == F::Member
                && self.class(base) == Class::Unknown
                && self.class(place).is_number();
            let place = self.fitted(place, !may_be_bit_field);
            return self.define(value, place);
        }
        let mut place = self.qualified(place, plan.ty, is_in_const);
        if self.tree[place].depth > 2 * FOLD_DEPTH && !self.is_lazy() {
            let pointer = self.ty(self.ctx.pointer(self.types[self.types[plan.ty].stored].ty));
            let address = self.address(place, pointer);
            let address = self.spill(address);
            place = self.dereference(address, ty);
        }
        self.bind_place(value, place);
    }

    fn subscript(&mut self, base: Expr, ty: Ty) -> Expr {
        // A compiler knows the bounds of an array that stands for a pointer too.
        let declared = match self.tree[base].kind {
            Kind::Var(var) => Some(self.types[self.tree.vars[var].ty].ty),
            Kind::Symbol(id) => self.shared.symbols.list[id].item.ty(self.ctx),
            _ => None,
        };
        let known = [Some(self.types[self.tree[base].ty].ty), declared].into_iter().flatten();
        let shape = known.filter_map(|ty| self.ctx.shape(ty)).next().map_or(&[][..], |it| it.0);
        let is_builtin = self.class(base) != Class::Unknown;
        let mut place = self.pointer(base);
        place = self.accessed(place);
        for (axis, &index) in self.body.operands(self.op)[1..].iter().enumerate() {
            let index = self.exact(self.value(index));
            let is_outside = self.written_value(index).is_some_and(|value| match shape.get(axis) {
                Some(&size) => !(0..size.into()).contains(&value),
                None => self.tree[base].is_address && value < 0,
            });
            let index = match (is_outside, is_builtin) {
                (true, _) => self.spill(index),
                (_, true) => self.relax(index),
                _ => index,
            };
            place = self.tree.add(Kind::Index(place, index), ty);
        }
        place
    }

    /// A subscript of an OpenCL vector, whose lanes have names.
    fn lane(&mut self, vector: Expr, ty: Ty) -> Expr {
        let lanes = self.ctx.element_count(self.types[self.tree[vector].ty].ty).unwrap_or(0);
        let Some(lane) =
            self.int_value(self.operand(1)).filter(|lane| (0..lanes.into()).contains(lane))
        else {
            return self.refuse(
                "in OpenCL C the subscript of a vector must be a constant, and one of its lanes",
            );
        };
        let name = self.tree.texts.push(format!("s{lane:x}").into());
        self.tree.add(Kind::Member(Operator::Dot, vector, name), ty)
    }

    /// `pointer` as something to look behind or count from.
    pub(super) fn pointer(&mut self, pointer: Expr) -> Expr {
        let node = self.tree[pointer];
        match node.kind {
            _ if self.is_null(pointer) => self.spill(pointer),
            Kind::Text(..) if node.is_address => self.spill(pointer),
            // Compilers take a cast of an address that is used at once for type punning.
            Kind::Cast(_) if node.is_address => self.spill_if_eager(pointer),
            _ => self.exact(pointer),
        }
    }

    pub(super) fn dereference(&mut self, pointer: Expr, ty: Ty) -> Expr {
        if let Kind::Prefix(Operator::ADDRESS, place) = self.tree[pointer].kind
            && self.tree[place].ty == ty
            && self.tree.var_of(place).is_none()
        {
            return place;
        }
        let pointer = self.pointer(pointer);
        if let Kind::Binary(Operator::Add, base, index) = self.tree[pointer].kind
            && self.class(base) == Class::Pointer
        {
            let base = self.accessed(base);
            return self.tree.add(Kind::Index(base, index), ty);
        }
        let pointer = self.accessed(pointer);
        self.tree.add(Kind::Prefix(Operator::DEREFERENCE, pointer), ty)
    }

    fn member(&mut self, base: Expr, is_pointer: bool, ty: Ty) -> Expr {
        let name = self.string(key::MEMBER);
        let owner = self.types[self.tree[base].ty].ty;
        let owner = self.types.plain(self.ctx.pointee(owner).unwrap_or(owner));
        let name = self.field_name(self.types[owner].ty, name);
        let (operator, base) = match (is_pointer, self.tree[base].kind) {
            (true, Kind::Prefix(Operator::ADDRESS, place)) => (Operator::Dot, place),
            (true, _) => {
                let pointer = self.pointer(base);
                (Operator::Arrow, self.accessed(pointer))
            }
            (false, Kind::Prefix(Operator::DEREFERENCE, pointer)) => (Operator::Arrow, pointer),
            (false, _) => (Operator::Dot, base),
        };
        let name = self.tree.texts.push(name);
        self.tree.add(Kind::Member(operator, base, name), ty)
    }

    /// The C name of the field `name` of `owner`. Only the fields that plainc defines can change.
    pub(super) fn field_name(&self, owner: Type, name: &'a str) -> Cow<'a, str> {
        match self.ctx.record(owner).map(|record| record.definer()) {
            Some(Definer::Module) => names::member(name, self.language),
            _ => name.into(),
        }
    }

    /// `pointer` as what memory is read or written through.
    fn accessed(&mut self, pointer: Expr) -> Expr {
        let ctx = self.ctx;
        let pointee =
            ctx.pointee(self.types[self.tree[pointer].ty].ty).map(|it| ctx.unqualified(it));
        let is_typed =
            |&it: &Type| ctx.is_sized(it) && ctx.bit_width(it) != Some(8) && !ctx.is::<Atomic>(it);
        if !self.may_alias || pointee.filter(is_typed).is_none() {
            return pointer;
        }
        self.needs.features.insert(Feature::MayAlias);
        self.transparent_call(ANY, pointer)
    }

    /// `place` without what [`Builder::accessed`] put around the pointer that it starts from.
    fn unaccessed(&mut self, place: Expr) -> Expr {
        let kind = match self.tree[place].kind {
            Kind::Call(callee, args) if self.tree.text_of(callee) == Some(ANY) => {
                return self.tree.items(args)[0];
            }
            Kind::Prefix(Operator::DEREFERENCE, base) => {
                Kind::Prefix(Operator::DEREFERENCE, self.unaccessed(base))
            }
            Kind::Index(base, index) => Kind::Index(self.unaccessed(base), index),
            Kind::Member(operator, base, name) => {
                Kind::Member(operator, self.unaccessed(base), name)
            }
            _ => return place,
        };
        self.tree.amend(place, |node| node.kind = kind)
    }

    /// `&place`, as a pointer of type `ty`.
    pub(super) fn address(&mut self, place: Expr, ty: Ty) -> Expr {
        let place = if self.may_alias { self.unaccessed(place) } else { place };
        let node = self.tree[place];
        let address = match node.kind {
            Kind::Prefix(Operator::DEREFERENCE, pointer) => return self.convert(pointer, ty),
            _ => self.tree.add(Kind::Prefix(Operator::ADDRESS, place), ty),
        };
        let address = self.tree.amend(address, |node| node.is_address = true);
        let pointee = self.ctx.pointee(self.types[ty].ty).map(|pointee| self.types.get(pointee));
        let keeps_const = pointee.is_some_and(|pointee| self.types[pointee].qualifiers.is_const);
        let is_same = pointee.is_some_and(|pointee| self.types[pointee].plain == node.ty);
        match is_same && (keeps_const || !node.is_const) && !self.is_padded(place) {
            true => address,
            false => self.cast(address, ty),
        }
    }

    /// Whether `expr` is a global that is defined one byte longer than its type says.
    pub(super) fn is_padded(&self, expr: Expr) -> bool {
        matches!(self.tree[expr].kind, Kind::Symbol(id) if self.shared.is_packed(id, Packing::Padded))
    }

    pub(super) fn assign(&mut self, operator: Option<Operator>) {
        self.store(self.operand(0), operator, self.operand(1));
    }

    fn store(&mut self, place: Expr, operator: Option<Operator>, value: Expr) {
        let node = self.tree[place];
        self.require(node.ty, types::Role::Copied);
        if node.is_const && self.class(place) != Class::Unknown {
            self.refuse("this place is 'const', so C cannot assign to it");
        }
        self.refuse_const_field(node.ty);
        let (operator, value) = match operator {
            Some(operator) if self.class(place).is_scalar() && !node.has_effects => {
                (None, self.binary(operator, place, value, node.ty))
            }
            Some(operator) => {
                if matches!(self.class(place), Class::Float(_)) {
                    self.note_float_operation(operator, place, value);
                }
                (Some(operator), self.exact(value))
            }
            None => (None, value),
        };
        match self.tree.var_of(place) {
            _ if operator.is_none() && !node.has_effects && self.tree.same(place, value) => {}
            Some(var) if operator.is_none() => {
                self.set(var, value);
                self.show(var);
            }
            _ => {
                let value = if operator.is_none() { self.assigned(value) } else { value };
                let is_unknown =
                    matches!(node.kind, Kind::Member(_, base, _) if self.has_unknown_fields(base));
                if is_unknown
                    && self.written_value(value).is_some_and(|it| it != 0)
                    && !self.plan.is_own
                {
                    self.needs.features.insert(Feature::BitField);
                }
                self.push(StmtKind::Store(place, operator, value));
            }
        }
    }

    /// Whether `base` is, or points to, something whose fields are not in the IR.
    fn has_unknown_fields(&self, base: Expr) -> bool {
        let ty = self.types[self.tree[base].ty].ty;
        self.ctx.is::<Opaque>(self.ctx.unqualified(self.ctx.pointee(ty).unwrap_or(ty)))
    }

    fn refuse_const_field(&mut self, assigned: Ty) {
        if self.types[assigned].has_const_field(self.ctx) {
            let ty = self.ctx.show(self.types[assigned].ty);
            self.refuse(format!("'{ty}' has a 'const' field, so C cannot assign it"));
        }
    }

    /// Builds an increment or a decrement.
    pub(super) fn step(&mut self, is_up: bool, is_prefix: bool) {
        let (place, ty) = (self.operand(0), self.result_ty());
        let value = self.body.result(self.op);
        let is_bool = self.class(place) == Class::Bool;
        if (self.plan.values[value.index()].uses == 0 && self.class(place).is_scalar()) || is_bool {
            let old = (is_bool && !is_prefix).then(|| self.spill(place));
            let one = self.int(1, Ty::I32);
            self.store(place, Some(if is_up { Operator::Add } else { Operator::Sub }), one);
            if self.plan.values[value.index()].uses > 0 {
                self.define(value, old.unwrap_or(place));
            }
            return;
        }
        let operator = if is_up { Operator::Increment } else { Operator::Decrement };
        let kind =
            if is_prefix { Kind::Prefix(operator, place) } else { Kind::Postfix(operator, place) };
        let expr = self.tree.add(kind, ty);
        let expr = self.tree.amend(expr, |node| node.has_effects = true);
        let may_be_bit_field = matches!(self.tree[place].kind, Kind::Member(_, base, _) if self.has_unknown_fields(base));
        let expr = self.fitted(expr, !(may_be_bit_field && self.class(place).is_number()));
        self.define(value, expr);
    }
}

/// What declaring a variable apart from its initial value takes.
impl Builder<'_, '_> {
    /// Drops `const` from the type of `var`.
    pub(in crate::function) fn make_assignable(&mut self, var: Var) {
        self.refuse_const_field(self.tree.vars[var].ty);
        let (ctx, info) = (self.ctx, &self.types[self.tree.vars[var].ty]);
        if !info.qualifiers.is_const {
            return;
        }
        let (shape, element) =
            ctx.shape(info.ty).filter(|_| info.class == Class::Array).unwrap_or((&[], info.ty));
        let text = ctx.get::<Opaque>(element).and_then(|opaque| opaque.0.strip_prefix("const "));
        let element = text.map_or(ctx.unqualified(element), |text| ctx.opaque(text));
        self.tree.vars[var].ty =
            self.ty(if shape.is_empty() { element } else { ctx.array(shape, element) });
    }

    /// Statements that give `var` what the initialiser `value` would.
    pub(in crate::function) fn initialise_again(&mut self, var: Var, value: Expr) -> [StmtKind; 2] {
        let initial = self.new_var(self.tree.vars[var].ty, Role::Value, Some("initial"));
        self.tree.vars[initial].is_read = true;
        let (to, from) = (self.name(var), self.name(initial));
        let copy = if self.class(to) == Class::Array {
            let name = if self.is_opencl() { "__builtin_memcpy" } else { "memcpy" };
            self.needs.mention(name, Mention::Library);
            let size = self.standard_call("sizeof".into(), &[to], Ty::VOID);
            StmtKind::Eval(self.standard_call(name.into(), &[to, from, size], Ty::VOID))
        } else {
            StmtKind::Set(var, from)
        };
        [StmtKind::Declare(initial, Some(value)), copy]
    }
}
