//! Prints the statements of a function, and names its variables as they are declared.

use std::borrow::Cow;
use std::fmt::Write;

use cranelift_entity::EntityRef;
use plainc_ir::{Body, Loc, Op};
use rustc_hash::{FxHashMap, FxHashSet};

use super::build::Builder;
use super::operator::{Operator, Precedence};
use super::tree::{Case, Expr, If, Kind, Label, List, Loop, Stmt, StmtKind, Tree, Var};
use super::writer::Writer;
use crate::lines::Lines;
use crate::names::locals::{self, Namer};
use crate::needs::Needs;
use crate::shared::Shared;
use crate::text::{self, INDENT};
use crate::types::Class;

pub(super) struct Printer<'p> {
    writer: Writer<'p>,
    namer: Namer<'p>,
    body: &'p Body,
    labels: FxHashMap<Label, String>,
    lines: Option<Lines<'p>>,
    indent: usize,
    keeps_names: bool,
}

impl<'p> Printer<'p> {
    /// A printer for `stmts`, the body of a function whose head is from `loc` and at column `indent`.
    pub(super) fn new(
        shared: &'p Shared<'p>,
        builder: &'p Builder,
        stmts: &[Stmt],
        loc: Loc,
        indent: usize,
    ) -> Self {
        let language = shared.options.language;
        let mut writer = Writer::new(&builder.tree, builder.types, &shared.symbols, language);
        writer.name_ranges = vec![0..0; builder.tree.vars.len()];
        writer.out.reserve(24 * builder.plan.steps.len());
        writer.names.reserve(8 * builder.tree.vars.len());
        let namer = |count| Namer::new(&shared.symbols.forbidden, &builder.needs, count);
        let labels = name_labels(builder, stmts, namer(0));
        Self {
            writer,
            namer: namer(builder.tree.vars.len()),
            body: builder.plan.body,
            labels,
            lines: Lines::new(shared).map(|lines| lines.after(loc)),
            keeps_names: builder.plan.keeps_names,
            indent,
        }
    }

    /// Names the parameter `var`, which is the one at `index`.
    pub(super) fn parameter(&mut self, var: Var, index: usize) -> String {
        let start = self.writer.names.len();
        let hint = self.writer.tree.vars[var].hint;
        let numbered = hint.filter(|hint| hint.starts_with("arg") && text::is_identifier(hint));
        let stem = self.stem(var).or(numbered.map(Into::into));
        self.namer
            .named(&mut self.writer.names, &stem.unwrap_or_else(|| format!("arg{index}").into()));
        self.writer.name_ranges[var.index()] = start as u32..self.writer.names.len() as u32;
        self.writer.names[start..].to_owned()
    }

    /// What the name of `var` starts with, if its hint is worth keeping.
    fn stem(&self, var: Var) -> Option<Cow<'p, str>> {
        let hint = self.writer.tree.vars[var].hint?;
        if self.keeps_names { locals::exact(hint) } else { locals::stem(hint) }
    }

    /// The text of the body after its opening brace, what printing showed it to need, and the words
    /// that it does not need after all.
    pub(super) fn finish(
        mut self,
        params: &[Var],
        stmts: &[Stmt],
    ) -> (String, Needs, FxHashSet<String>) {
        self.indent += INDENT;
        params.iter().for_each(|&param| self.mark_if_unused(param));
        self.indent -= INDENT;
        self.block(stmts);
        self.line("}");
        let unprinted = self.writer.unprinted_names().into_iter().map(String::from).collect();
        (self.writer.out, self.writer.needs, unprinted)
    }

    /// Starts a line that belongs with the one before.
    fn begin(&mut self) {
        self.begin_from(Loc::UNKNOWN);
    }

    /// Starts a line that belongs to `op`.
    fn begin_at(&mut self, op: Op) {
        self.begin_from(self.body.loc(op));
    }

    fn begin_from(&mut self, loc: Loc) {
        if let Some(lines) = &mut self.lines {
            lines.mark(&mut self.writer.out, loc);
        }
        self.writer.breaks.start(&self.writer.out);
        text::spaces(&mut self.writer.out, self.indent);
    }

    fn end(&mut self, last: &str) {
        self.writer.text(last);
        if self.lines.is_some() {
            self.writer.breaks.forget();
        }
        self.writer.breaks.finish(&mut self.writer.out, self.indent);
    }

    fn line(&mut self, text: &str) {
        self.begin();
        self.end(text);
    }

    fn block(&mut self, stmts: &[Stmt]) {
        let mark = self.namer.enter();
        self.indent += INDENT;
        for (index, stmt) in stmts.iter().enumerate() {
            match &stmt.kind {
                StmtKind::If(it) => self.choice(it, stmt.op),
                StmtKind::Loop(it) => self.repetition(it, stmt.op),
                StmtKind::Switch(selector, cases) => self.switch(*selector, cases, stmt.op),
                StmtKind::Block(inner) => {
                    self.line("{");
                    self.block(inner);
                    self.line("}");
                }
                StmtKind::Label(label) => self.label(*label, stmts.get(index + 1)),
                _ => self.simple(stmt),
            }
        }
        self.indent -= INDENT;
        self.namer.leave(mark);
    }

    fn label(&mut self, label: Label, next: Option<&Stmt>) {
        use StmtKind::{Comment, Declare, LoopPragma, Verbatim};
        // In C99 a label belongs to a statement, which a declaration is not.
        let is_alone = next.is_none_or(|next| {
            matches!(next.kind, Declare(..) | Verbatim(..) | LoopPragma(_) | Comment(_))
        });
        text::spaces(&mut self.writer.out, self.indent - INDENT);
        self.writer
            .out
            .extend([self.labels[&label].as_str(), if is_alone { ":;\n" } else { ":\n" }]);
    }

    /// Prints a statement that has no others in it.
    fn simple(&mut self, stmt: &Stmt) {
        if let StmtKind::Comment(comment) = stmt.kind {
            return text::comment(
                &mut self.writer.out,
                self.indent,
                &self.writer.tree.texts[comment],
            );
        }
        self.begin_at(stmt.op);
        if let StmtKind::Verbatim(pieces) | StmtKind::LoopPragma(pieces) = stmt.kind {
            return self.verbatim(pieces);
        }
        self.clause(&stmt.kind);
        self.end(";");
        if let StmtKind::Declare(var, _) = stmt.kind {
            self.mark_if_unused(var);
        }
    }

    /// Prints a simple statement without its semicolon.
    fn clause(&mut self, kind: &StmtKind) {
        match *kind {
            StmtKind::Declare(var, value) => {
                self.declarator(var);
                match value.map(|value| (value, self.writer.tree[value].kind)) {
                    Some((_, Kind::Compound(items))) => self.writer.list(" = {", items, "}"),
                    Some((value, _)) => self.assigned(None, value),
                    None => {}
                }
            }
            StmtKind::Set(var, value) => {
                self.writer.name(var.index());
                self.update(value, |tree, operand| tree.var_of(operand) == Some(var));
            }
            StmtKind::Store(place, operator, value) => {
                self.writer.operand(place, Precedence::Prefix);
                match operator {
                    Some(_) => self.assigned(operator, value),
                    None => self.update_place(place, value),
                }
            }
            StmtKind::Eval(expr) => self.writer.expr(expr),
            StmtKind::Return(value) => {
                self.writer.text(if value.is_some() { "return " } else { "return" });
                value.into_iter().for_each(|value| self.writer.expr(value));
            }
            StmtKind::Goto(label) => self.writer.out.extend(["goto ", &self.labels[&label]]),
            StmtKind::Break => self.writer.text("break"),
            _ => self.writer.text("continue"),
        }
    }

    fn declarator(&mut self, var: Var) {
        let stem = self.stem(var);
        let (variable, writer) = (&self.writer.tree.vars[var], &mut self.writer);
        let start = writer.names.len() as u32;
        match stem {
            Some(stem) => self.namer.named(&mut writer.names, &stem),
            None if variable.is_counter => self.namer.counter(&mut writer.names),
            None => self.namer.temporary(&mut writer.names),
        }
        writer.name_ranges[var.index()] = start..writer.names.len() as u32;
        if variable.align > 0 {
            let _ = write!(writer.out, "PLAINC_ALIGN({}) ", variable.align);
        }
        let spelling = writer.spelling(variable.ty);
        writer.text(&spelling.before);
        writer.name(var.index());
        writer.text(&spelling.after);
    }

    fn mark_if_unused(&mut self, var: Var) {
        if !self.writer.tree.vars[var].is_read {
            self.begin();
            self.writer.text("(void)");
            self.writer.name(var.index());
            self.end(";");
        }
    }

    fn update_place(&mut self, place: Expr, value: Expr) {
        let is_prefixed = matches!(self.writer.tree[place].kind, Kind::Prefix(..));
        match self.compound(value, |tree, operand| tree.same(place, operand)) {
            // `*p++` would step the pointer.
            Some((operator, operand)) if is_prefixed => self.assigned(Some(operator), operand),
            _ => self.update(value, |tree, operand| tree.same(place, operand)),
        }
    }

    /// The operator and operand, if `value` is that operator applied to what `is_target` knows.
    fn compound(
        &self,
        value: Expr,
        is_target: impl Fn(&Tree, Expr) -> bool,
    ) -> Option<(Operator, Expr)> {
        let (tree, types) = (self.writer.tree, self.writer.types);
        let Kind::Binary(operator, left, right) = tree[value].kind else { return None };
        let is_fit = |target: Expr, other: Expr| {
            let class = types[tree[target].ty].class;
            let is_builtin = class.is_scalar() || class == Class::Vector;
            (is_builtin && !tree[target].has_effects && is_target(tree, target))
                .then_some((operator, other))
        };
        let may_swap = operator.commutes() && types[tree[left].ty].class.is_number();
        let found = is_fit(left, right).or_else(|| is_fit(right, left).filter(|_| may_swap));
        // clang takes `x &= x` and its like for mistakes.
        found.filter(|_| {
            operator.can_assign() && (operator == Operator::Add || !tree.same(left, right))
        })
    }

    /// Prints what follows the target of an assignment of `value`.
    fn update(&mut self, value: Expr, is_target: impl Fn(&Tree, Expr) -> bool) {
        let tree = self.writer.tree;
        match self.compound(value, is_target) {
            Some((operator @ (Operator::Add | Operator::Sub), one))
                if tree[one].kind == Kind::Int(1) =>
            {
                self.writer.out.extend([operator.text(); 2]);
            }
            Some((operator, operand)) => self.assigned(Some(operator), operand),
            None => self.assigned(None, value),
        }
    }

    fn assigned(&mut self, operator: Option<Operator>, value: Expr) {
        self.writer.text(" ");
        operator.into_iter().for_each(|operator| self.writer.text(operator.text()));
        self.writer.text("=");
        if self.writer.tree.text_of(value).is_some_and(|text| text.starts_with('{')) {
            self.writer.text(" ");
            let start = self.writer.out.len();
            self.writer.expr(value);
            let list = self.writer.out.split_off(start);
            return self.writer.text(&list.replace('\n', &format!("\n{:1$}", "", self.indent)));
        }
        self.writer.space();
        match self.writer.tree[value].kind {
            Kind::Int(_) => self.writer.number(value, operator.is_some_and(Operator::is_bitwise)),
            _ => self.writer.expr(value),
        }
    }

    fn verbatim(&mut self, pieces: List) {
        for &piece in self.writer.tree.items(pieces) {
            self.writer.operand(piece, Precedence::Postfix);
        }
        self.writer.breaks.forget();
        self.end("");
    }

    fn choice(&mut self, mut it: &If, op: Op) {
        self.begin_at(op);
        loop {
            self.writer.text("if (");
            self.writer.expr(it.condition);
            if let ([jump], []) = (&it.then[..], &it.otherwise[..])
                && self.share_line(jump)
            {
                return;
            }
            self.end(") {");
            self.block(&it.then);
            let [Stmt { kind: StmtKind::If(next), op }] = &it.otherwise[..] else { break };
            self.begin_at(*op);
            self.writer.text("} else ");
            it = next;
        }
        if !it.otherwise.is_empty() {
            self.line("} else {");
            self.block(&it.otherwise);
        }
        self.line("}");
    }

    /// Ends the line of an `if` with `stmt`, if that is a jump and there is room for it.
    fn share_line(&mut self, stmt: &Stmt) -> bool {
        let is_else = self.writer.breaks.line(&self.writer.out).trim_start().starts_with('}');
        if !stmt.is_jump() || is_else || self.lines.is_some() {
            return false;
        }
        let length = self.writer.out.len();
        self.writer.text(") ");
        self.clause(&stmt.kind);
        self.writer.text(";");
        let fits = self.writer.breaks.keep_if_short(&mut self.writer.out, length);
        if fits {
            self.end("");
        }
        fits
    }

    fn repetition(&mut self, it: &Loop, op: Op) {
        let mark = self.namer.enter();
        self.begin_at(op);
        self.head(it);
        self.block(&it.body);
        match it.condition.filter(|_| it.tests_last) {
            Some(condition) => {
                self.begin_at(op);
                self.writer.text("} while (");
                self.writer.expr(condition);
                self.end(");");
            }
            None => self.line("}"),
        }
        self.namer.leave(mark);
    }

    fn head(&mut self, it: &Loop) {
        match (&it.init[..], it.condition, it.step) {
            _ if it.tests_last => return self.end("do {"),
            ([], Some(condition), None) => {
                self.writer.text("while (");
                self.writer.expr(condition);
            }
            (init, condition, step) => {
                self.writer.text("for (");
                init.iter().for_each(|init| self.clause(&init.kind));
                self.writer.breaks.forget();
                self.writer.text(";");
                if let Some(condition) = condition {
                    self.writer.space();
                    self.writer.expr(condition);
                }
                self.writer.text(";");
                if let Some((var, value)) = step {
                    self.writer.space();
                    self.clause(&StmtKind::Set(var, value));
                }
            }
        }
        self.end(") {");
    }

    fn switch(&mut self, selector: Expr, cases: &[Case], op: Op) {
        self.begin_at(op);
        self.writer.text("switch (");
        self.writer.expr(selector);
        self.end(") {");
        for case in cases {
            let has_scope = case
                .body
                .iter()
                .any(|it| matches!(it.kind, StmtKind::Declare(..) | StmtKind::Verbatim(..)));
            let last = if has_scope { ": {" } else { ":" };
            for (index, &value) in case.values.iter().enumerate() {
                self.begin();
                self.writer.text("case ");
                self.writer.expr(value);
                self.end(if index + 1 == case.values.len() { last } else { ":" });
            }
            if case.values.is_empty() {
                self.line(&format!("default{last}"));
            }
            self.block(&case.body);
            if has_scope {
                self.line("}");
            }
        }
        self.line("}");
    }
}

/// A name for each label in `stmts`.
fn name_labels<'p>(
    builder: &'p Builder,
    stmts: &[Stmt],
    mut namer: Namer<'p>,
) -> FxHashMap<Label, String> {
    let mut labels = FxHashMap::default();
    let Some((cfg, _)) = &builder.plan.graph else { return labels };
    let mut visit = |stmt: &Stmt| {
        if let StmtKind::Label(label) = stmt.kind {
            let hint =
                cfg.blocks().get(label).and_then(|&block| builder.plan.body.block_hint(block));
            namer.named(
                labels.entry(label).or_default(),
                &hint.and_then(locals::stem).unwrap_or("next".into()),
            );
        }
    };
    stmts.iter().for_each(|stmt| stmt.walk(&mut visit));
    labels
}
