//! Structs, unions and arrays as values.

use std::borrow::Cow;

use plainc_ir::{Attr, Language, Type, key};

use super::Builder;
use crate::function::operator::Operator;
use crate::function::tree::{Expr, Kind, Role, StmtKind};
use crate::types::Ty;

/// A field or an element of something.
enum Part<'a> {
    Field(Cow<'a, str>),
    Element(i64),
}

impl<'a> Builder<'a, '_> {
    pub(super) fn compound_literal(&mut self) {
        let (ctx, value, ty) = (self.ctx, self.body.result(self.op), self.result_ty());
        self.require(ty, plainc_ir::types::Role::Local);
        let paths = self.attr(key::DESIGNATORS).and_then(|it| ctx.as_array(it)).unwrap_or_default();
        let mut items = Vec::new();
        for (index, &path) in paths.iter().enumerate() {
            let given = self.operand(index);
            items.push((self.parts(self.types[ty].ty, path), self.assigned(given)));
        }
        if self.language == Language::Cpp {
            return self.fill_by_stores(ty, items);
        }
        let is_in_order = items
            .iter()
            .zip(0..)
            .all(|((path, _), index)| matches!(path[..], [Part::Element(at)] if at == index));
        let mut listed = Vec::new();
        for (path, item) in items {
            let step = |part: &Part| match part {
                Part::Field(name) => format!(".{name}"),
                Part::Element(index) => format!("[{index}]"),
            };
            let designator = self.tree.texts.push(path.iter().map(step).collect());
            listed.push(if is_in_order {
                item
            } else {
                self.tree.add(Kind::Designated(designator, item), Ty::VOID)
            });
        }
        let listed = self.tree.list(&listed);
        let literal = self.tree.add(Kind::Compound(listed), ty);
        self.define(value, literal);
    }

    /// The steps of the designator `path`, from a `ty` inwards.
    fn parts(&self, mut ty: Type, path: Attr) -> Vec<Part<'a>> {
        let ctx = self.ctx;
        let step = |&step: &Attr| match (ctx.as_str(step), ctx.unqualified(ty)) {
            (Some(name), owner) => {
                ty = ctx.record(owner).and_then(|it| it.field(name)).map_or(ty, |field| field.ty);
                Part::Field(self.field_name(owner, name))
            }
            _ => {
                ty = self.element_of(ty).unwrap_or(ty);
                Part::Element(ctx.as_int(step).unwrap_or(0))
            }
        };
        ctx.as_array(path).unwrap_or_default().iter().map(step).collect()
    }

    /// Makes the result a variable of type `ty` that is given each of `items`. C++ has neither
    /// compound literals nor such designators.
    fn fill_by_stores(&mut self, ty: Ty, items: Vec<(Vec<Part<'a>>, Expr)>) {
        let value = self.body.result(self.op);
        let var = self.declare(value, Role::Storage);
        self.make_assignable(var);
        let (zero, whole) = (self.zero(ty), self.name(var));
        self.push(StmtKind::Set(var, zero));
        for (path, item) in items {
            let mut place = whole;
            for part in path {
                let kind = match part {
                    Part::Field(name) => {
                        Kind::Member(Operator::Dot, place, self.tree.texts.push(name))
                    }
                    Part::Element(index) => Kind::Index(place, self.int(index.into(), Ty::I32)),
                };
                place = self.tree.add(kind, Ty::VOID);
            }
            self.push(StmtKind::Store(place, None, item));
        }
        self.bind(value, whole);
    }
}
