//! Writes items, regions and ops.

use std::ops::{Deref, DerefMut};

use plainc_ir::ops::{builtin, emitc, vm};
use plainc_ir::{
    Attr, Block, Body, Content, Context, Edge, Item, Loc, Name, Op, OpKind, Printer, Region, Type,
    Value, Visibility, key,
};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Form;
use super::names::Names;
use crate::{forms, segments};

/// `None` if a custom form cannot express the op.
pub(crate) type Written = Option<()>;

/// An op or an item, as forms see it.
pub(crate) struct OpView<'m> {
    pub(crate) kind: OpKind,
    pub(crate) attrs: &'m [(Name, Attr)],
    pub(crate) operands: &'m [Value],
    pub(crate) results: SmallVec<[Type; 2]>,
    pub(crate) edges: &'m [Edge],
    pub(crate) regions: &'m [Region],
    pub(crate) item: Option<&'m Item>,
}

impl OpView<'_> {
    pub(crate) fn attr(&self, key: Name) -> Option<Attr> {
        self.attrs.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    pub(crate) fn operand(&self, index: usize) -> Option<Value> {
        self.operands.get(index).copied()
    }

    pub(crate) fn region(&self, index: usize) -> Option<Region> {
        self.regions.get(index).copied()
    }
}

/// Whether a region's entry block has a label.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Entry {
    /// The op's form has named its arguments, if it has any.
    Implied,
    /// It has one if it has arguments or no ops.
    Labelled,
}

/// The state of writing a module. It dereferences to its [`Printer`] of types and attributes.
pub(crate) struct Writer<'c> {
    printer: Printer<'c>,
    form: Form,
    indent: usize,
    /// The function being written.
    body: Option<&'c Body>,
    /// The content of the scope being begun.
    items: &'c [Item],
    names: Names,
}

impl<'c> Deref for Writer<'c> {
    type Target = Printer<'c>;

    fn deref(&self) -> &Printer<'c> {
        &self.printer
    }
}

impl DerefMut for Writer<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.printer
    }
}

impl<'c> Writer<'c> {
    pub(super) fn new(ctx: &'c Context, form: Form) -> Self {
        let (indent, body, items, names) = Default::default();
        Self { printer: Printer::new(ctx), form, indent, body, items, names }
    }

    pub(super) fn into_printer(self) -> Printer<'c> {
        self.printer
    }

    /// Writes `text`, without its leading space if there is one already.
    pub(crate) fn spaced(&mut self, text: &str) {
        let has_space = self.out.ends_with(' ');
        self.text(if has_space { text.trim_start_matches(' ') } else { text });
    }

    /// Writes `word` with a space on each side.
    pub(crate) fn word(&mut self, word: &str) {
        self.spaced(" ");
        self.out.extend([word, " "]);
    }

    pub(crate) fn new_line(&mut self) {
        self.trim_spaces();
        self.text("\n");
        (0..self.indent).for_each(|_| self.text("  "));
    }

    fn open_brace(&mut self) {
        self.spaced(if self.out.ends_with('(') { "{" } else { " {" });
    }

    fn trim_spaces(&mut self) {
        let length = self.out.trim_end_matches(' ').len();
        self.out.truncate(length);
    }

    pub(crate) fn type_of(&self, value: Value) -> Type {
        self.body.map_or(Type::NONE, |body| body.ty(value))
    }

    /// The arguments of `region`'s entry block, if it has one.
    pub(crate) fn entry_args(&self, region: Region) -> Option<&'c [Value]> {
        let body = self.body?;
        body.blocks(region).first().map(|&entry| body.args(entry))
    }

    /// The function being written.
    pub(crate) fn body(&self) -> Option<&'c Body> {
        self.body
    }

    pub(crate) fn value(&mut self, value: Value) {
        if let Some(body) = self.body() {
            self.printer.out.extend(["%", self.names.value(body, value)]);
        }
    }

    pub(crate) fn values(&mut self, values: &[Value]) {
        for (index, &value) in values.iter().enumerate() {
            self.text(if index > 0 { ", " } else { "" });
            self.value(value);
        }
    }

    pub(crate) fn types_of(&mut self, values: &[Value]) {
        let types: SmallVec<[Type; 4]> = values.iter().map(|&it| self.type_of(it)).collect();
        self.list(types, Printer::ty);
    }

    /// Writes `(types of operands) -> results`.
    pub(crate) fn op_signature(&mut self, operands: &[Value], results: &[Type]) {
        self.text("(");
        self.types_of(operands);
        self.text(") -> ");
        self.result_types(results);
    }

    fn label(&mut self, block: Block) {
        if let Some(body) = self.body {
            self.printer.out.extend(["^", self.names.block(body, block)]);
        }
    }

    pub(crate) fn edge(&mut self, edge: &Edge) {
        self.label(edge.target);
        if !edge.args.is_empty() {
            self.text("(");
            self.values(&edge.args);
            self.text(" : ");
            self.types_of(&edge.args);
            self.text(")");
        }
    }

    /// Makes the arguments of `region` go by the names of `operands`, which must all differ.
    pub(crate) fn name_arguments_after(&mut self, region: Region, operands: &[Value]) -> Written {
        let (body, arguments) = (self.body?, self.entry_args(region)?);
        let distinct = operands.iter().collect::<FxHashSet<_>>().len();
        (distinct == operands.len() && arguments.len() == distinct).then(|| {
            arguments.iter().zip(operands).for_each(|(&a, &b)| self.names.alias(body, a, b));
        })
    }

    /// Writes ` { blocks }`, leaving out a last op that is a bare `implied` terminator.
    pub(crate) fn region(&mut self, region: Region, entry: Entry, implied: Option<OpKind>) {
        let Some(body) = self.body else { return };
        self.open_brace();
        let blocks = body.blocks(region);
        for (index, &block) in blocks.iter().enumerate() {
            let mut ops = body.ops(block);
            let needs_label = !body.args(block).is_empty() || ops.is_empty();
            if index > 0 || (entry == Entry::Labelled && needs_label) {
                self.block_header(body, block);
            }
            if let ([before @ .., last], 1) = (ops, blocks.len())
                && Some(body.kind(*last)) == implied
                && body.operands(*last).is_empty()
                && body.attrs(*last).is_empty()
            {
                ops = before;
            }
            self.indent += 1;
            ops.iter().for_each(|&op| self.op(body, op));
            self.indent -= 1;
        }
        self.new_line();
        self.text("}");
    }

    fn block_header(&mut self, body: &Body, block: Block) {
        self.new_line();
        self.label(block);
        for (index, &argument) in body.args(block).iter().enumerate() {
            self.text(if index > 0 { ", " } else { "(" });
            self.value(argument);
            self.text(": ");
            self.ty(body.ty(argument));
        }
        self.text(if body.args(block).is_empty() { ":" } else { "):" });
    }

    /// Writes ` { items }`, for the item just begun.
    pub(crate) fn scope(&mut self) {
        self.open_brace();
        self.indent += 1;
        for item in self.items {
            self.new_line();
            self.item(item);
        }
        self.indent -= 1;
        self.new_line();
        self.text("}");
    }

    pub(super) fn item(&mut self, item: &'c Item) {
        (self.body, self.items, self.names) = (item.body(), item.items(), Names::default());
        let (operands, results, edges, regions) = Default::default();
        let (kind, attrs) = (item.kind, &item.attrs.0[..]);
        let view = OpView { kind, attrs, operands, results, edges, regions, item: Some(item) };
        self.any_op(&view, item.loc);
    }

    fn op(&mut self, body: &'c Body, op: Op) {
        self.new_line();
        let results: SmallVec<[Value; 2]> = body.results(op).collect();
        self.values(&results);
        self.text(if results.is_empty() { "" } else { " = " });
        let view = OpView {
            kind: body.kind(op),
            attrs: body.attrs(op),
            operands: body.operands(op),
            results: results.iter().map(|&result| body.ty(result)).collect(),
            edges: body.edges(op),
            regions: body.regions(op),
            item: None,
        };
        self.any_op(&view, body.loc(op));
    }

    fn any_op(&mut self, op: &OpView<'c>, loc: Loc) {
        let start = self.out.len();
        let name = if op.kind == builtin::MODULE { "module" } else { op.kind.name() };
        self.out.extend([name, " "]);
        if self.form == Form::Generic || self.pieces(forms::of(op.kind), op).is_none() {
            self.out.truncate(start);
            self.generic_op(op);
        }
        self.trim_spaces();
        if let Some(position) = self.ctx.position(loc) {
            self.text(" ");
            super::write_location(&mut self.out, Some(position));
        }
    }

    fn generic_op(&mut self, op: &OpView<'c>) {
        let edge_args = op.edges.iter().flat_map(|edge| &edge.args);
        let inputs: Vec<Value> = op.operands.iter().chain(edge_args).copied().collect();
        self.display(format_args!("\"{}\"(", op.kind));
        self.values(&inputs);
        self.text(")");
        for (index, edge) in op.edges.iter().enumerate() {
            self.text(if index > 0 { ", " } else { "[" });
            self.label(edge.target);
        }
        self.text(if op.edges.is_empty() { "" } else { "]" });
        let properties = self.generic_properties(op);
        if !properties.is_empty() {
            self.text(" <");
            self.dictionary(&properties);
            self.text(">");
        }
        self.generic_regions(op);
        self.other_attributes(op, " ");
        self.text(" : ");
        self.op_signature(&inputs, &op.results);
    }

    fn generic_properties(&self, op: &OpView) -> SmallVec<[(Name, Attr); 2]> {
        let (ctx, form) = (self.ctx, forms::of(op.kind));
        let mut properties = segments::attributes(ctx, op.kind, op.edges).0;
        properties.extend(op.attrs.iter().filter(|entry| forms::writes(form, entry.0)).copied());
        if let Some(item) = op.item {
            properties.extend(item.name.map(|it| (key::SYM_NAME, ctx.string_attr(ctx.text(it)))));
            if item.visibility != Visibility::Public {
                properties.push((key::SYM_VISIBILITY, ctx.string_attr(item.visibility.keyword())));
            }
        }
        properties.sort_by_key(|entry| ctx.text(entry.0));
        properties
    }

    fn generic_regions(&mut self, op: &OpView<'c>) {
        let regions = match op.item.map(|item| &item.content) {
            Some(Content::Items(items)) => return self.generic_scope(op.kind, items),
            Some(Content::Body(_)) => &[Body::ROOT],
            Some(Content::None) if op.attr(key::FUNCTION_TYPE).is_some() => {
                return self.text(" ({})");
            }
            _ => op.regions,
        };
        for (index, &region) in regions.iter().enumerate() {
            if op.kind == emitc::EXPRESSION {
                // The custom form has no place for names of their own, so neither form keeps them.
                let arguments = self.entry_args(region).unwrap_or_default();
                arguments.iter().for_each(|&argument| self.names.number(argument));
            }
            self.text(if index > 0 { "," } else { " (" });
            self.region(region, Entry::Labelled, None);
        }
        self.text(if regions.is_empty() { "" } else { ")" });
    }

    fn generic_scope(&mut self, kind: OpKind, items: &'c [Item]) {
        self.text(" (");
        self.scope();
        self.out.pop();
        if kind == vm::MODULE {
            self.text("  \"vm.module_terminator\"() : () -> ()");
            self.new_line();
        } else if items.is_empty() {
            self.text("^bb0:");
            self.new_line();
        }
        self.text("})");
    }
}
