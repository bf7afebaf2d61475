//! Prints expressions. No other code writes a parenthesis for grouping.

use std::ops::Range;

use cranelift_entity::EntityRef;
use plainc_ir::Language;
use rustc_hash::FxHashSet;

use crate::function::operator::{Operator, Precedence};
use crate::function::tree::{Expr, Kind, List, Tree};
use crate::literal::{Literals, Site, value_of};
use crate::names::symbols::Symbols;
use crate::needs::Needs;
use crate::text;
use crate::types::{Class, Spelling, Ty, Types};
use crate::wrap::Breaks;

pub(super) struct Writer<'p> {
    pub(super) tree: &'p Tree<'p>,
    pub(super) types: &'p Types<'p>,
    symbols: &'p Symbols<'p>,
    language: Language,
    pub(super) out: String,
    pub(super) breaks: Breaks,
    /// The names of all variables, end to end.
    pub(super) names: String,
    pub(super) name_ranges: Vec<Range<u32>>,
    pub(super) needs: Needs,
    /// Which types' headers are recorded.
    is_printed: Vec<bool>,
    is_text_printed: Vec<bool>,
    level: u32,
}

impl<'p> Writer<'p> {
    pub(super) fn new(
        tree: &'p Tree<'p>,
        types: &'p Types<'p>,
        symbols: &'p Symbols<'p>,
        language: Language,
    ) -> Self {
        let (out, breaks, names, name_ranges, needs, is_printed, level) = Default::default();
        Self {
            tree,
            types,
            symbols,
            language,
            out,
            breaks,
            names,
            name_ranges,
            needs,
            is_printed,
            is_text_printed: vec![false; tree.texts.len()],
            level,
        }
    }

    /// The symbols and support functions that were named only in text which was simplified away.
    pub(super) fn unprinted_names(&self) -> FxHashSet<&'p str> {
        let words = |is_printed: bool| {
            let texts = self
                .tree
                .texts
                .values()
                .zip(&self.is_text_printed)
                .filter(move |it| *it.1 == is_printed);
            texts.flat_map(|it| text::words(it.0)).map(|word| word.text)
        };
        let is_name = |word: &&str| {
            self.symbols.named(word).is_some() || self.symbols.text.has_prototype(word)
        };
        let mut names: FxHashSet<&str> = words(false).filter(is_name).collect();
        if !names.is_empty() {
            words(true).for_each(|word| _ = names.remove(word));
        }
        names
    }

    #[inline]
    pub(super) fn text(&mut self, text: &str) {
        self.out.push_str(text);
    }

    /// A space at which a long line may be broken.
    #[inline]
    pub(super) fn space(&mut self) {
        self.breaks.space(&mut self.out, self.level);
    }

    #[inline]
    pub(super) fn name(&mut self, index: usize) {
        let range = &self.name_ranges[index];
        self.out.push_str(&self.names[range.start as usize..range.end as usize]);
    }

    /// The spelling of `ty`, which is about to be printed.
    pub(super) fn spelling(&mut self, ty: Ty) -> &'p Spelling {
        static NONE: Spelling = Spelling { before: String::new(), after: String::new() };
        if self.is_printed.len() <= ty.index() {
            self.is_printed.resize(self.types.len(), false);
        }
        if !std::mem::replace(&mut self.is_printed[ty.index()], true) {
            self.needs.headers.extend(&self.types[ty].needs.headers);
        }
        self.types[ty].spelling.as_ref().unwrap_or(&NONE)
    }

    /// Prints `expr` where nothing can bind to it.
    pub(super) fn expr(&mut self, expr: Expr) {
        self.level += 1;
        let (tree, node) = (self.tree, &self.tree[expr]);
        match node.kind {
            Kind::Int(_) | Kind::Float(_) => self.number(expr, false),
            Kind::Var(var) => self.name(var.index()),
            Kind::Symbol(id) => {
                self.needs.symbols.insert(id);
                self.text(&self.symbols.list[id].name);
            }
            Kind::Text(text, _) => {
                self.is_text_printed[text.index()] = true;
                self.text(&tree.texts[text]);
            }
            Kind::Prefix(operator, operand) => self.prefix(operator, operand),
            Kind::Postfix(operator, operand) => {
                self.operand(operand, Precedence::Postfix);
                self.text(operator.text());
            }
            Kind::Binary(operator, left, right) => self.binary(operator, left, right),
            Kind::Conditional(condition, yes, no) => self.conditional(condition, yes, no),
            Kind::Cast(operand) => {
                self.cast(node.ty);
                self.operand(operand, Precedence::Prefix);
            }
            Kind::Index(base, index) => {
                self.operand(base, Precedence::Postfix);
                self.text("[");
                self.expr(index);
                self.text("]");
            }
            Kind::Member(operator, base, name) => {
                self.operand(base, Precedence::Postfix);
                self.out.extend([operator.text(), &tree.texts[name]]);
            }
            Kind::Call(callee, args) => {
                self.operand(callee, Precedence::Postfix);
                self.list("(", args, ")");
            }
            Kind::Compound(items) => {
                self.cast(node.ty);
                self.list("{", items, "}");
            }
            Kind::Designated(part, value) => {
                self.out.extend([&tree.texts[part], " = "]);
                match tree[value].kind {
                    Kind::Compound(items) => self.list("{", items, "}"),
                    _ => self.expr(value),
                }
            }
        }
        self.level -= 1;
    }

    /// Prints `expr` where it must bind at least as tightly as `least`.
    #[inline]
    pub(super) fn operand(&mut self, expr: Expr, least: Precedence) {
        self.grouped(expr, self.precedence(expr) < least);
    }

    #[inline]
    fn grouped(&mut self, expr: Expr, is_grouped: bool) {
        if !is_grouped {
            return self.expr(expr);
        }
        self.out.push('(');
        self.expr(expr);
        self.out.push(')');
    }

    fn precedence(&self, expr: Expr) -> Precedence {
        let node = &self.tree[expr];
        match node.kind {
            _ if node.is_loose => Precedence::Whole,
            Kind::Int(bits)
                if bits >= 0 && self.types[node.ty].class.int().is_none_or(|it| it.is_fixed()) =>
            {
                Precedence::Postfix
            }
            Kind::Float(bits) if self.is_plain_float(bits, node.ty) => Precedence::Postfix,
            Kind::Int(_) | Kind::Float(_) | Kind::Prefix(..) | Kind::Cast(_) => Precedence::Prefix,
            Kind::Text(_, precedence) => precedence,
            Kind::Binary(operator, ..) => operator.precedence(),
            Kind::Conditional(..) => Precedence::Conditional,
            _ => Precedence::Postfix,
        }
    }

    fn is_plain_float(&self, bits: u64, ty: Ty) -> bool {
        let value = self.types[ty].ty.float_value(bits);
        self.types[ty].class != Class::Float(16)
            && value.is_some_and(|it| it.is_finite() && it.is_sign_positive())
    }

    fn prefix(&mut self, operator: Operator, operand: Expr) {
        self.text(operator.text());
        // Two signs in a row would read as one token.
        let may_run_together = matches!(operator, Operator::Add | Operator::Sub)
            && !matches!(
                self.tree[operand].kind,
                Kind::Cast(_) | Kind::Prefix(Operator::DEREFERENCE, _)
            );
        self.operand(
            operand,
            if may_run_together { Precedence::Postfix } else { Precedence::Prefix },
        );
    }

    fn binary(&mut self, operator: Operator, left: Expr, right: Expr) {
        // A chain of one operator is one level.
        let is_chain = self.precedence(left) == operator.precedence();
        self.level -= u32::from(is_chain);
        self.side(operator, left, self.precedence(left) < operator.precedence());
        self.level += u32::from(is_chain);
        self.out.push(' ');
        self.text(operator.text());
        self.space();
        self.side(operator, right, self.precedence(right) <= operator.precedence());
    }

    /// Prints an operand of `operator`, which the grammar may say `needs_group`.
    pub(super) fn side(&mut self, operator: Operator, expr: Expr, needs_group: bool) {
        let is_unclear = match self.tree[expr].kind {
            Kind::Int(_) if operator.is_bitwise() => return self.number(expr, true),
            Kind::Binary(inner, ..) => operator.clarifies(inner),
            Kind::Prefix(Operator::Not, _) => operator.is_comparison() || operator.is_bitwise(),
            _ => false,
        };
        self.grouped(expr, needs_group || is_unclear);
    }

    fn conditional(&mut self, condition: Expr, yes: Expr, no: Expr) {
        let is_bitwise =
            matches!(self.tree[condition].kind, Kind::Binary(it, ..) if it.can_assign());
        self.operand(condition, if is_bitwise { Precedence::Prefix } else { Precedence::Or });
        self.space();
        self.text("? ");
        self.operand(yes, Precedence::Or);
        self.space();
        self.text(": ");
        self.operand(no, Precedence::Conditional);
    }

    fn cast(&mut self, ty: Ty) {
        self.out.push('(');
        self.spelling(ty).write(&mut self.out, "");
        self.out.push(')');
    }

    pub(super) fn list(&mut self, open: &str, items: List, close: &str) {
        self.text(open);
        for (index, &item) in self.tree.items(items).iter().enumerate() {
            if index > 0 {
                self.out.push(',');
                self.space();
            }
            self.expr(item);
        }
        self.text(close);
    }

    pub(super) fn number(&mut self, expr: Expr, is_mask: bool) {
        let (node, info) = (&self.tree[expr], &self.types[self.tree[expr].ty]);
        if info.class == Class::Float(16) || info.class.int().is_some_and(|int| !int.is_fixed()) {
            self.cast(node.ty);
        }
        let mut literals = Literals { language: self.language, needs: &mut self.needs };
        match (node.kind, info.class) {
            (Kind::Int(bits), Class::Bool) => literals.bool(&mut self.out, bits != 0),
            (Kind::Int(bits), Class::Int(int)) => {
                literals.int(&mut self.out, value_of(bits, int), int, is_mask)
            }
            (Kind::Float(bits), _) => literals.float(&mut self.out, bits, info.ty, Site::Operand),
            _ => {}
        }
    }
}
