//! One op, in its generic form or in the custom form of its family.

use std::ops::{Deref, DerefMut};

use plainc_ir::ops::{Dialect, emitc};
use plainc_ir::{AttrKind, Attrs, Content, Edge, OpKind, OpSpec, Type, Value, key};
use smallvec::SmallVec;

use super::Parser;
use crate::forms::{self, Piece};
use crate::scanner::{Parse, error_at};
use crate::{segments, unsupported};

/// The op or item being read. It dereferences to its [`OpSpec`].
pub(crate) struct Draft {
    pub(super) spec: OpSpec,
    /// The content of an item.
    pub(crate) content: Content,
}

impl Deref for Draft {
    type Target = OpSpec;

    fn deref(&self) -> &OpSpec {
        &self.spec
    }
}

impl DerefMut for Draft {
    fn deref_mut(&mut self) -> &mut OpSpec {
        &mut self.spec
    }
}

impl Draft {
    /// An error at the op's name.
    #[cold]
    pub(crate) fn error<T>(&self, message: impl std::fmt::Display) -> Parse<T> {
        error_at(self.loc, format!("'{}' op {message}", self.kind))
    }
}

pub(crate) type ValueList = SmallVec<[Value; 4]>;

impl Parser<'_> {
    /// Reads an op's name, and says whether it is in the generic form.
    pub(super) fn op_name(&mut self) -> Parse<(Draft, bool)> {
        let (start, is_generic) = (self.offset(), self.peek() == b'"');
        let name = if is_generic { Some(self.raw_string()?) } else { self.word() };
        let Some(name) = name else { return self.expected("an op") };
        let loc = self.loc_since(start);
        let Some(mut kind) = OpKind::named(name).or_else(|| self.unprefixed_op(name)) else {
            self.unsupported_op = Some(name);
            return Err(Box::new(unsupported::error(name, loc)));
        };
        if kind == emitc::CALL && self.peek() == b'"' {
            kind = emitc::CALL_OPAQUE;
        }
        Ok((Draft { spec: OpSpec::new(kind, loc), content: Content::None }, is_generic))
    }

    fn unprefixed_op(&self, name: &str) -> Option<OpKind> {
        let dialects = match self.parent.dialect() {
            Dialect::EmitC => ["emitc.", "func.", "builtin."],
            _ => ["func.", "builtin.", "emitc."],
        };
        dialects.into_iter().find_map(|prefix| {
            let full: SmallVec<[u8; 32]> = prefix.bytes().chain(name.bytes()).collect();
            OpKind::named(std::str::from_utf8(&full).ok()?)
        })
    }

    pub(super) fn rest_of_op(&mut self, op: &mut Draft, is_generic: bool) -> Parse {
        match forms::of(op.kind) {
            _ if is_generic => self.generic_op(op)?,
            [Piece::GenericOnly(_)] => {
                return op.error(format_args!("has only the generic form: \"{}\"(...)", op.kind));
            }
            form => self.pieces(form, op)?,
        }
        self.drop_defaults(op);
        op.loc.origin = self.trailing_location()?;
        Ok(())
    }

    /// MLIR writes a property that has its default value in some forms only. The IR never has it.
    fn drop_defaults(&mut self, op: &mut OpSpec) {
        let (ctx, kind, layouts) = (self.ctx, op.kind, &mut self.layouts);
        op.attrs.0.retain(|&mut (key, value)| {
            !ctx.is_default_property(key, value)
                || !layouts.entry(kind).or_insert_with(|| kind.layout()).is_optional(ctx.text(key))
        });
    }

    fn generic_op(&mut self, op: &mut Draft) -> Parse {
        self.expect("(")?;
        op.operands = self.values()?;
        self.expect(")")?;
        if self.eat("[") {
            let edge = |target| Edge { target, args: SmallVec::new() };
            op.edges = self.collect_until("]", |this| this.successor().map(edge))?.into();
        }
        self.properties(&mut op.attrs)?;
        if self.eat("(") {
            self.list_until(")", |this| this.generic_region(op))?;
        }
        self.attributes(&mut op.attrs)?;
        self.expect(":")?;
        self.signature(op, 0)?;
        if op.kind.is_scope() && matches!(op.content, Content::None) {
            return op.error("requires one region");
        }
        let callee = op.attrs.get(key::CALLEE).map(|callee| self.ctx.attr_kind(callee));
        if op.kind == emitc::CALL && matches!(callee, Some(AttrKind::String(_))) {
            op.kind = emitc::CALL_OPAQUE;
        }
        segments::split(self.ctx, op).or_else(|message| op.error(message))
    }

    fn generic_region(&mut self, op: &mut Draft) -> Parse {
        if op.kind.is_scope() {
            op.content = self.scope(op.kind)?;
        } else if op.kind.effect() == plainc_ir::Effect::Declare {
            op.content = self.function_body(op.kind, &[])?;
        } else if op.kind.is_item() {
            return op.error("requires zero regions");
        } else {
            let region = self.region(op.kind, &[])?;
            op.regions.push(region);
        }
        Ok(())
    }

    /// Reads `<{a = 1}>` or `<a = 1>`, if one is next.
    pub(crate) fn properties(&mut self, attrs: &mut Attrs) -> Parse {
        let before = self.scanner;
        if !self.eat("<") || self.peek() == b'#' {
            // An attribute in angle brackets is a piece of some op's own form.
            self.scanner = before;
            Ok(())
        } else if self.eat("{") {
            self.entries_until("}", attrs).and_then(|()| self.expect(">"))
        } else {
            self.entries_until(">", attrs)
        }
    }

    /// Reads `{a = 1}`, if it is next.
    pub(crate) fn attributes(&mut self, attrs: &mut Attrs) -> Parse {
        if self.is_at_brace() && self.eat("{") { self.entries_until("}", attrs) } else { Ok(()) }
    }

    /// Any number of operands, with commas between. A comma that no operand follows is left.
    pub(crate) fn values(&mut self) -> Parse<ValueList> {
        let mut values = ValueList::new();
        let mut more = self.peek() == b'%';
        while more {
            values.push(self.value()?);
            let mut ahead = self.scanner;
            more = ahead.eat(",") && ahead.peek() == b'%';
            if more {
                self.scanner = ahead;
            }
        }
        Ok(values)
    }

    /// Reads the type of `value`.
    pub(crate) fn type_of(&mut self, value: Value) -> Parse<Type> {
        let start = self.offset();
        let ty = self.ty()?;
        self.state_type(value, ty, self.loc_since(start));
        Ok(ty)
    }

    /// Reads one type for each of `values`, with commas between.
    pub(crate) fn types_of(&mut self, values: &[Value]) -> Parse {
        for (index, &value) in values.iter().enumerate() {
            if (index > 0 && !self.eat(",")) || self.peek() == b')' {
                return self.expected(format_args!("a type for each of {} operands", values.len()));
            }
            self.type_of(value)?;
        }
        Ok(())
    }

    /// Reads `(types) -> results`, where the types are those of the operands from `first` on.
    pub(crate) fn signature(&mut self, op: &mut OpSpec, first: usize) -> Parse {
        let operands = op.operands.get(first..).unwrap_or_default();
        self.expect("(")?;
        self.types_of(operands)?;
        if !self.eat(")") {
            return self
                .expected(format_args!("')' after the types of {} operands", operands.len()));
        }
        self.expect("->")?;
        match self.peek() {
            b'(' => op.results.extend(self.result_types()?),
            _ => op.results.push(self.ty()?),
        }
        Ok(())
    }

    /// `^label` or `^label(%a, %b : type, type)`.
    pub(crate) fn edge(&mut self) -> Parse<Edge> {
        let mut edge = Edge { target: self.successor()?, args: ValueList::new() };
        if self.eat("(") {
            edge.args = self.values()?;
            if !edge.args.is_empty() {
                self.expect(":")?;
                self.types_of(&edge.args)?;
            }
            self.expect(")")?;
        }
        Ok(edge)
    }
}
