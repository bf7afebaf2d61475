//! Declares each variable where it is first needed, in the innermost block that has all its uses.
//!
//! Where it can, a variable's first assignment becomes its declaration. It cannot if a `goto`
//! would jump past it in C++, or if one could bring control round to it again while it has a value.

use cranelift_entity::EntityRef;
use plainc_ir::Op;
use plainc_ir::types::c::AddressSpace;
use rustc_hash::FxHashMap;

use super::build::Builder;
use super::enclose;
use super::operator::Operator;
use super::tree::{Expr, Kind, Label, Role, Stmt, StmtKind, Tree, Var};
use crate::text;
use crate::types::{Class, Types};

/// A statement: the list that it is in, numbered in the order that lists open, and its index there.
type Position = (u32, u32);

#[derive(Default)]
struct List {
    /// The statement that the list is part of.
    owner: Position,
    is_open: bool,
    /// Whether it is the start of a `for`, which can declare just one variable.
    is_head: bool,
    is_jumped_back_into: bool,
    /// The ranges of statements that jumps pass: from one with a `goto` in it, to the label.
    skipped: Vec<(u32, u32)>,
}

/// Where a variable is declared.
#[derive(Clone, Copy)]
struct Home {
    position: Position,
    /// Whether the statement there is to become the declaration.
    is_merged: bool,
    /// For a variable whose initial value could be left out, if it is not yet mentioned again: how
    /// many labels, jumps and verbatim texts came before it.
    awaits: Option<u32>,
    /// The statement that gives it an initial value which is never read.
    superseded: Option<Position>,
    /// How many labels came before its first mention, unless more come before its last.
    stretch: Option<u32>,
    /// Whether it may be read before it is assigned, for all that compilers can tell.
    may_be_unset: bool,
}

impl Home {
    fn new(position: Position, is_merged: bool, labels: u32) -> Self {
        Self {
            position,
            is_merged,
            awaits: None,
            superseded: None,
            stretch: Some(labels),
            may_be_unset: false,
        }
    }
}

struct Survey<'s, 'a> {
    tree: &'s Tree<'a>,
    types: &'s Types<'a>,
    lists: Vec<List>,
    homes: Vec<Option<Home>>,
    is_read: Vec<bool>,
    /// The first `goto` to each label that is still to come, or where the label is.
    jumps: FxHashMap<Label, Result<u32, Position>>,
    fences: u32,
    labels: u32,
    is_cpp: bool,
    /// Whether an initial value that is never read may be left out.
    may_merge: bool,
}

/// Turns `stmts` into a body that declares all its variables.
pub(super) fn declare(builder: &mut Builder, stmts: &mut Vec<Stmt>, is_at_top: bool, is_cpp: bool) {
    let encloses = is_cpp && !is_at_top && builder.plan.graph.is_some();
    if encloses {
        enclose::enclose(stmts);
    }
    let count = builder.tree.vars.len();
    let mut survey = Survey {
        tree: &builder.tree,
        types: builder.types,
        lists: Vec::new(),
        homes: vec![None; count],
        is_read: vec![false; count],
        jumps: FxHashMap::default(),
        fences: 0,
        labels: 0,
        is_cpp,
        may_merge: !builder.plan.keeps_names,
    };
    survey.list(stmts, (0, 0));
    survey.settle(is_at_top);
    let Survey { homes, is_read, .. } = survey;
    builder.tree.vars.values_mut().zip(is_read).for_each(|(var, is_read)| var.is_read = is_read);
    let apart = |(var, home): (Var, &Option<Home>)| {
        home.filter(|it| !it.is_merged).map(|it| (it.position, var))
    };
    let mut apart: Vec<_> = builder.tree.vars.keys().zip(&homes).filter_map(apart).collect();
    apart.sort_unstable();
    Rewriter { builder, homes, apart, lists: 0 }.list(stmts);
    if encloses {
        enclose::release(stmts);
    }
}

impl Survey<'_, '_> {
    fn list(&mut self, stmts: &[Stmt], owner: Position) {
        let list = self.open(owner);
        stmts.iter().zip(0..).for_each(|(stmt, index)| self.stmt(stmt, (list, index)));
        self.lists[list as usize].is_open = false;
    }

    fn open(&mut self, owner: Position) -> u32 {
        self.lists.push(List { owner, is_open: true, ..List::default() });
        self.lists.len() as u32 - 1
    }

    fn stmt(&mut self, stmt: &Stmt, at: Position) {
        let tree = self.tree;
        match &stmt.kind {
            &StmtKind::Set(var, value) => self.assignment(var, value, at),
            &StmtKind::Declare(var, _) => {
                // An object of C++ is made by its declaration, which an assignment cannot replace.
                let is_object = self.is_cpp && tree.vars[var].is_volatile;
                let awaits = (!is_object).then_some(self.fences);
                self.homes[var.index()] =
                    Some(Home { awaits, may_be_unset: true, ..Home::new(at, true, self.labels) });
            }
            &StmtKind::Store(place, _, value) => {
                self.expr(value, at, None);
                self.expr(place, at, self.stored_in(place));
            }
            &(StmtKind::Verbatim(pieces) | StmtKind::LoopPragma(pieces)) => {
                self.verbatim(tree.items(pieces), at)
            }
            StmtKind::Loop(it) => {
                let head = self.open(at);
                self.lists[head as usize].is_head = true;
                it.init.iter().for_each(|init| self.stmt(init, (head, 0)));
                it.condition.iter().for_each(|&condition| self.expr(condition, (head, 1), None));
                it.step.iter().for_each(|&(var, value)| self.assignment(var, value, (head, 1)));
                self.list(&it.body, (head, 1));
                self.lists[head as usize].is_open = false;
            }
            &StmtKind::Goto(label) => {
                self.fences += 1;
                if let Ok(list) = *self.jumps.entry(label).or_insert(Err(at)) {
                    self.lists[list as usize].is_jumped_back_into = true;
                }
            }
            &StmtKind::Label(label) => {
                (self.fences, self.labels) = (self.fences + 1, self.labels + 1);
                if let Some(Err(jump)) = self.jumps.insert(label, Ok(at.0)) {
                    let (list, first) = nearest_open(&self.lists, jump);
                    self.lists[list as usize].skipped.push((first, at.1));
                }
            }
            _ => {
                stmt.for_exprs(tree, |expr| self.expr(expr, at, None));
                stmt.for_lists(|inner| self.list(inner, at));
            }
        }
    }

    /// Notes the operands among `pieces`. One is read unless the text around it suggests not.
    fn verbatim(&mut self, pieces: &[Expr], at: Position) {
        self.fences += 1;
        let tree = self.tree;
        let text = |piece| tree.text_of(piece).unwrap_or("").trim_start();
        let is_code = pieces.first().is_some_and(|&first| !text(first).starts_with(['#', '/']));
        for around in pieces.windows(3).step_by(2) {
            let starts_statement =
                text(around[0]).trim_end().chars().last().is_none_or(|last| ";{})".contains(last));
            let is_read = is_code && (!starts_statement || text(around[2]).starts_with(['(', ';']));
            self.expr(around[1], at, self.stored_in(around[1]).filter(|_| !is_read));
        }
    }

    fn assignment(&mut self, var: Var, value: Expr, at: Position) {
        self.expr(value, at, Some(var));
        let tree = self.tree;
        let home = match self.homes[var.index()] {
            None => {
                let is_constant =
                    tree.is_number(value) || tree.text_of(value).is_some_and(text::is_identifier);
                let is_plain = is_constant
                    && !tree[value].has_effects
                    && tree.vars[var].role != Role::Parameter
                    && !tree.vars[var].is_volatile
                    && self.may_merge;
                Home { awaits: is_plain.then_some(self.fences), ..Home::new(at, true, self.labels) }
            }
            Some(home) if home.awaits == Some(self.fences) && home.position.0 == at.0 => {
                Home { superseded: Some(home.position), ..Home::new(at, true, self.labels) }
            }
            Some(_) => return self.mention(var, at),
        };
        self.homes[var.index()] = Some(home);
    }

    /// Notes the variables in `expr`. Mentions of `assigned` do not count as reading it.
    fn expr(&mut self, expr: Expr, at: Position, assigned: Option<Var>) {
        self.tree.for_vars(expr, &mut |var| {
            self.is_read[var.index()] |= assigned != Some(var);
            self.mention(var, at);
        });
    }

    fn mention(&mut self, var: Var, at: Position) {
        let home = self.homes[var.index()].get_or_insert_with(|| Home::new(at, false, self.labels));
        let position = nearest_open(&self.lists, home.position);
        if position != home.position {
            // A `break` or `continue` may have carried the first value out to here.
            (home.position, home.is_merged, home.superseded) = (position, false, None);
        }
        home.awaits = None;
        home.stretch.take_if(|labels| *labels != self.labels);
    }

    /// The variable that `place` is, or is part of.
    fn stored_in(&self, mut place: Expr) -> Option<Var> {
        loop {
            place = match self.tree[place].kind {
                Kind::Member(Operator::Dot, base, _) => base,
                Kind::Index(base, _)
                    if self.tree[base].is_address
                        || self.types[self.tree[base].ty].class != Class::Pointer =>
                {
                    base
                }
                // An array parameter is a pointer, which a store through it reads.
                Kind::Var(var)
                    if self.tree.vars[var].role == Role::Parameter
                        && self.types[self.tree.vars[var].ty].is_place =>
                {
                    return None;
                }
                _ => return self.tree.var_of(place),
            };
        }
    }

    /// Moves declarations out of the places where they cannot be.
    fn settle(&mut self, is_at_top: bool) {
        for list in &mut self.lists {
            list.skipped.sort_unstable();
            list.skipped.dedup_by(|next, last| {
                let is_joined = next.0 < last.1;
                last.1 = if is_joined { last.1.max(next.1) } else { last.1 };
                is_joined
            });
        }
        for (home, var) in self.homes.iter_mut().zip(self.tree.vars.values()) {
            let Some(Home { position, is_merged, stretch, .. }) = *home else { continue };
            let list = |position: Position| &self.lists[position.0 as usize];
            let mut at = position;
            while at.0 != 0 && (var.role == Role::Escaping || (list(at).is_head && !is_merged)) {
                at = list(at).owner;
            }
            let outlasts_label = stretch.is_none() || var.role == Role::Escaping;
            if is_at_top && !list(at).is_head {
                at = (0, 0);
            } else if self.is_cpp || (list(at).is_jumped_back_into && outlasts_label) {
                let earlier =
                    &list(at).skipped[..list(at).skipped.partition_point(|range| range.0 < at.1)];
                at.1 = earlier.last().filter(|range| at.1 < range.1).map_or(at.1, |range| range.0);
            }
            let is_merged = is_merged && at == position && (!is_at_top || list(at).is_head);
            *home = home.filter(|_| var.role != Role::Parameter).map(|it| Home {
                position: at,
                is_merged,
                ..it
            });
        }
    }
}

/// The statement around `position` that is in a list that is still open.
fn nearest_open(lists: &[List], mut position: Position) -> Position {
    while !lists[position.0 as usize].is_open {
        position = lists[position.0 as usize].owner;
    }
    position
}

struct Rewriter<'r, 'a, 'b> {
    builder: &'r mut Builder<'a, 'b>,
    homes: Vec<Option<Home>>,
    /// The variables that need a declaration of their own, by where it goes.
    apart: Vec<(Position, Var)>,
    lists: u32,
}

impl Rewriter<'_, '_, '_> {
    fn list(&mut self, stmts: &mut Vec<Stmt>) {
        let list = self.lists;
        self.lists += 1;
        let mut next = self.apart.partition_point(|entry| entry.0.0 < list);
        let is_added_to = self.apart.get(next).is_some_and(|entry| entry.0.0 == list);
        if !is_added_to {
            let mut indices = 0..;
            return stmts.retain_mut(|stmt| self.stmt(stmt, (list, indices.next().unwrap_or(0))));
        }
        let old = std::mem::replace(stmts, Vec::with_capacity(stmts.len() + 4));
        for (mut stmt, index) in old.into_iter().zip(0..) {
            while let Some(&(_, var)) =
                self.apart.get(next).filter(|entry| entry.0 == (list, index))
            {
                let pragmas =
                    stmts.iter().rev().take_while(|it| self.is_pragma_for(it, &stmt)).count();
                let at = stmts.len() - pragmas;
                self.builder.make_assignable(var);
                stmts.insert(at, self.bare(var).at(stmt.op));
                next += 1;
            }
            if self.stmt(&mut stmt, (list, index)) {
                stmts.push(stmt);
            }
        }
    }

    /// Makes `stmt` a declaration if it is to be one, and says whether it stays.
    fn stmt(&mut self, stmt: &mut Stmt, at: Position) -> bool {
        let (StmtKind::Set(var, _) | StmtKind::Declare(var, _)) = stmt.kind else {
            stmt.for_lists_mut(|inner| self.list(inner));
            return true;
        };
        let home = self.homes[var.index()].as_ref();
        let is_home = home.is_some_and(|it| it.is_merged && it.position == at);
        stmt.kind = match stmt.kind {
            StmtKind::Set(..) if home.is_some_and(|it| it.superseded == Some(at)) => return false,
            StmtKind::Set(_, value) if is_home => StmtKind::Declare(var, Some(value)),
            StmtKind::Set(_, value) => self.assignment(var, value, stmt.op),
            _ if is_home => self.bare(var),
            _ => return false,
        };
        true
    }

    /// Whether `text` may be a pragma that must stay directly before `stmt`.
    fn is_pragma_for(&self, text: &Stmt, stmt: &Stmt) -> bool {
        let tree = &self.builder.tree;
        match (&text.kind, &stmt.kind) {
            (StmtKind::LoopPragma(_), StmtKind::Loop(_)) => true,
            // A lone macro may be one.
            (&StmtKind::Verbatim(pieces), StmtKind::Loop(_)) => {
                let first = tree.items(pieces).first().and_then(|&first| tree.text_of(first));
                first.is_some_and(|it| it.contains("pragma") || text::is_primary(it))
            }
            _ => false,
        }
    }

    /// The declaration of `var` with no value of its own. One that may be unset starts as zero.
    fn bare(&mut self, var: Var) -> StmtKind {
        let variable = self.builder.tree.vars[var];
        let info = &self.builder.types[variable.ty];
        let may_be_unset =
            variable.is_read && self.homes[var.index()].is_some_and(|it| it.may_be_unset);
        let is_zeroed =
            may_be_unset && info.class.is_scalar() && info.qualifiers.space != AddressSpace::Local;
        StmtKind::Declare(
            var,
            is_zeroed.then(|| self.builder.zero(self.builder.types[variable.ty].plain)),
        )
    }

    /// `var = value`, also where `value` can only initialise.
    fn assignment(&mut self, var: Var, value: Expr, op: Op) -> StmtKind {
        let tree = &self.builder.tree;
        let is_array = self.builder.types[tree.vars[var].ty].class == Class::Array;
        match is_array || tree.text_of(value).is_some_and(|text| text.starts_with('{')) {
            true => StmtKind::Block(
                self.builder.initialise_again(var, value).map(|it| it.at(op)).into(),
            ),
            false => StmtKind::Set(var, value),
        }
    }
}
