//! Decides which values are printed where they are used.
//!
//! A value folds into its only use. That makes it later, and unordered with the rest of its
//! statement:
//!
//! - A pure op passes anything, and alone may leave its run, though not to enter or leave a loop.
//! - A read passes no write, and a read of a private variable no assignment to that variable.
//! - A write passes nothing at all, and never goes where it might be skipped or repeated.
//!
//! A place is always printed where it is used. What it is made from folds into it by the same
//! rules, or else is held in variables.

use cranelift_entity::EntityRef;
use plainc_ir::ops::emitc::{self, EmitCFamily as F};
use plainc_ir::ops::{cf, func};
use plainc_ir::{Family, Op, Value};

use super::effect::Effect;
use super::opaque::Callee;
use super::plan::{Plan, short_circuits};
use crate::lines::line_of;
use crate::names::locals;
use crate::shared::Shared;
use crate::types::{Class, Types};

/// Where a folded value would be evaluated. Positions are indices into the plan's steps.
#[derive(Clone, Copy)]
struct Site {
    /// The op that becomes a statement.
    statement: u32,
    /// The first write that must come after the value: a call that it is an argument of, or else
    /// the statement.
    limit: u32,
    /// The op that uses it.
    user: u32,
    /// The most that it may do there.
    allows: Effect,
    /// Whether it would be printed more than once.
    is_repeated: bool,
    /// Whether it would be an operand, not the whole of what is assigned, returned or tested.
    is_operand: bool,
}

/// The uses of one value in the last run that was found to have any.
#[derive(Clone, Copy)]
struct Uses {
    site: Site,
    count: u32,
    run: u32,
}

/// Reads runs backwards, knowing where the next op of each kind is.
struct Folder<'a, 'p> {
    plan: &'p mut Plan<'a>,
    types: &'p Types<'a>,
    shared: &'p Shared<'a>,
    uses: Vec<Uses>,
    /// For each private variable, the next assignment and the run that it is in.
    next_assignments: Vec<(u32, u32)>,
    run: u32,
    next_op: u32,
    next_write: u32,
    next_barrier: u32,
}

const NEVER: u32 = u32::MAX;

/// Sets `is_folded` on the values of `plan`.
pub(super) fn fold<'a>(plan: &mut Plan<'a>, types: &Types<'a>, shared: &Shared<'a>) {
    let count = plan.values.len();
    let mut folder = Folder {
        plan,
        types,
        shared,
        uses: vec![Uses { site: Site::statement(0), count: 0, run: NEVER }; count],
        next_assignments: vec![(NEVER, NEVER); count],
        run: NEVER,
        next_op: NEVER,
        next_write: NEVER,
        next_barrier: NEVER,
    };
    for run in (0..folder.plan.runs.len()).rev() {
        (folder.run, folder.next_op, folder.next_write, folder.next_barrier) =
            (run as u32, NEVER, NEVER, NEVER);
        folder.plan.runs[run].steps.clone().rev().for_each(|position| folder.step(position));
    }
}

impl Site {
    fn statement(position: u32) -> Self {
        let (statement, limit, user) = (position, position, position);
        Self {
            statement,
            limit,
            user,
            allows: Effect::Write,
            is_repeated: false,
            is_operand: false,
        }
    }
}

impl Folder<'_, '_> {
    fn step(&mut self, position: u32) {
        let (body, op) = (self.plan.body, self.plan.steps[position as usize]);
        let plan = self.plan.ops[op.index()];
        if !plan.is_live || plan.is_number {
            return;
        }
        let family = body.kind(op).family();
        let is_assignment = matches!(family, Family::EmitC(F::Assign(_)));
        let is_access =
            is_assignment || matches!(family, Family::EmitC(F::Load | F::MemberOfPointer));
        let private = is_access.then(|| self.private_place(op)).flatten();
        let effect = match private {
            Some(_) if !is_assignment => plan.hidden.max(Effect::Local),
            _ => plan.effect,
        };
        let is_place = plan.is_place;
        let destination = self.destination(op);
        let folded = destination.filter(|site| {
            plan.is_lazy
                || (is_place && effect == Effect::Pure)
                || self.can_fold(op, effect, private, site)
        });
        let mut site = folded.unwrap_or(Site::statement(position));
        if folded.is_some() || plan.is_lazy {
            body.results(op).for_each(|result| self.plan.values[result.index()].is_folded = true);
        }
        if let Some(site) = folded.filter(|site| !site.is_operand) {
            let user = self.plan.steps[site.user as usize];
            self.plan.values[body.result(op).index()].is_stored = body.kind(user) == emitc::ASSIGN;
        }
        if folded.is_none() && (plan.is_lazy || (is_place && body.kind(op) != emitc::MEMBER_OF_PTR))
        {
            site.allows = Effect::Nothing;
        } else if is_place || site.user != self.next_op && folded.is_some() {
            site.allows = site.allows.min(Effect::Read);
        }
        if effect >= Effect::Write && !plan.is_lazy {
            site.limit = position;
        }
        self.offer(op, Site { user: position, ..site });
        if !plan.is_lazy {
            self.pass(op, position, effect, private.filter(|_| is_assignment), is_place);
        }
    }

    /// Notes what earlier ops would have to get past.
    #[inline]
    fn pass(
        &mut self,
        op: Op,
        position: u32,
        effect: Effect,
        assigned: Option<Value>,
        is_place: bool,
    ) {
        let is_atom =
            matches!(self.plan.body.kind(op), emitc::CONSTANT | emitc::LITERAL | emitc::VARIABLE);
        if effect > Effect::Local || (effect == Effect::Pure && !is_atom && !is_place) {
            self.next_op = position;
        }
        if let Some(variable) = assigned {
            self.next_assignments[variable.index()] = (position, self.run);
        }
        let own = if assigned.is_some() { self.plan.ops[op.index()].hidden } else { effect };
        if own >= Effect::Write {
            self.next_write = position;
        }
        if own == Effect::Barrier {
            self.next_barrier = position;
        }
    }

    /// The private variable that the load or assignment `op` reaches.
    #[inline]
    fn private_place(&self, op: Op) -> Option<Value> {
        let root = self.plan.value(self.plan.body.operands(op)[0]).root;
        self.plan.values[root.index()].is_private.then_some(root)
    }

    /// Where the result of `op` is used, if that is in one run that it could move to.
    #[inline]
    fn destination(&self, op: Op) -> Option<Site> {
        let mut results = self.plan.body.results(op);
        let result = results.next().filter(|_| results.len() == 0)?;
        let uses = &self.uses[result.index()];
        if uses.count != self.plan.values[result.index()].uses || uses.count == 0 {
            return None;
        } else if uses.run == self.run {
            return Some(uses.site);
        }
        let [ours, theirs] = [self.run, uses.run].map(|run| self.plan.runs[run as usize].cycle);
        (ours == theirs).then_some(Site { allows: uses.site.allows.min(Effect::Pure), ..uses.site })
    }

    fn can_fold(&self, op: Op, effect: Effect, private: Option<Value>, site: &Site) -> bool {
        let (body, plan) = (self.plan.body, &self.plan.ops[op.index()]);
        let (kind, result) = (body.kind(op), body.result(op));
        let is_name =
            private.is_some_and(|variable| variable == self.plan.resolve(body.operands(op)[0]));
        let is_cheap = is_name || kind == emitc::MEMBER_OF_PTR;
        if effect > site.allows
            || (site.is_repeated && !is_cheap)
            || self.plan.values[result.index()].is_kept
            || kind == emitc::VARIABLE
            || (site.is_operand && !is_cheap && !plan.in_expression && self.reads_better_apart(op))
        {
            return false;
        }
        let is_unchanged = private.is_none_or(|variable| {
            let (assignment, run) = self.next_assignments[variable.index()];
            (run != self.run || assignment >= site.statement) && self.next_barrier >= site.statement
        });
        is_unchanged
            && match effect {
                Effect::Read => self.next_write >= site.limit,
                Effect::Write => self.next_op == site.user && !self.would_lose_line(op, site),
                _ => true,
            }
    }

    /// Whether a debugger would show the call `op` on another line than its own.
    fn would_lose_line(&self, op: Op, site: &Site) -> bool {
        let line = |op| line_of(self.shared, self.plan.body.loc(op));
        self.shared.options.line_directives
            && line(op).is_some()
            && line(op) != line(self.plan.steps[site.statement as usize])
    }

    /// Whether the result has a name worth keeping, or a type that would take a cast to be sure of.
    fn reads_better_apart(&self, op: Op) -> bool {
        let (body, plan) = (self.plan.body, &self.plan.ops[op.index()]);
        let class = self.types[self.plan.values[body.result(op).index()].ty].class;
        let is_foreign = matches!(
            body.kind(op),
            emitc::CALL_OPAQUE | emitc::MEMBER_CALL_OPAQUE | emitc::CONSTANT
        ) && plan.effect == Effect::Write
            && !matches!(plan.callee, Callee::Support { .. });
        let is_named = || body.hint(body.result(op)).is_some_and(locals::is_descriptive);
        let is_overloaded = class == Class::Unknown
            && matches!(
                body.kind(op).family(),
                Family::EmitC(F::Unary(_) | F::Binary(_) | F::Compare)
            );
        let may_be_bit_field = body.kind(op) == emitc::LOAD
            && class.is_number()
            && self.plan.value(body.operands(op)[0]).is_volatile;
        is_foreign || is_overloaded || may_be_bit_field || (class != Class::Bool && is_named())
    }

    /// Tells the inputs of `op` where they would be evaluated.
    fn offer(&mut self, op: Op, site: Site) {
        let body = self.plan.body;
        let is_operand = body.results(op).len() > 0
            || matches!(body.kind(op), emitc::CALL_OPAQUE | emitc::CALL | func::CALL);
        let mut allows = Effect::Nothing;
        for (index, &operand) in body.operands(op).iter().enumerate() {
            // All operands after the first are alike in this.
            if index <= 1 {
                allows = site.allows.min(self.allowed(op, index, operand));
            }
            self.record(operand, Site { allows, is_operand, ..site });
        }
        for edge in body.edges(op) {
            // The values of an edge are assigned one by one, in an order that is not yet known.
            let is_alone = body.kind(op) == cf::BR && edge.args.len() == 1;
            let allows = if is_alone { Effect::Write } else { Effect::Read };
            for (&arg, &value) in body.args(edge.target).iter().zip(&edge.args) {
                if self.plan.is_assigned(arg) {
                    self.record(value, Site { allows, ..site });
                }
            }
        }
    }

    #[inline]
    fn record(&mut self, value: Value, site: Site) {
        let uses = &mut self.uses[self.plan.resolve(value).index()];
        if uses.run != self.run {
            *uses = Uses { site, count: 1, run: self.run };
            return;
        }
        uses.count += 1;
        uses.site = Site {
            statement: uses.site.statement.max(site.statement),
            limit: uses.site.limit.max(site.limit),
            allows: uses.site.allows.min(site.allows),
            is_repeated: true,
            ..site
        };
    }

    /// The most that may be done by what folds into the operand of `op` at `index`.
    #[inline]
    fn allowed(&self, op: Op, index: usize, operand: Value) -> Effect {
        let (body, plan) = (self.plan.body, &self.plan.ops[op.index()]);
        let is_sequenced = index == 0 && short_circuits(body, op);
        let beside_hidden = match plan.hidden {
            Effect::Read if !is_sequenced => Effect::Read,
            Effect::Write | Effect::Barrier if !is_sequenced => Effect::Pure,
            _ => Effect::Write,
        };
        let Family::EmitC(family) = body.kind(op).family() else { return beside_hidden };
        let info = || &self.types[self.plan.value(operand).ty];
        beside_hidden.min(match family {
            F::Verbatim => Effect::Nothing,
            // A place inside a value is part of a copy, which must not turn into the original.
            F::Subscript | F::Member
                if index == 0
                    && plan.is_place
                    && !info().is_place
                    && info().class != Class::Pointer =>
            {
                Effect::Nothing
            }
            F::CompoundLiteral => Effect::Read,
            F::For if index > 0 => Effect::Nothing,
            F::CallOpaque | F::MemberCallOpaque => match plan.callee {
                Callee::Unknown => Effect::Nothing,
                _ => Effect::Read,
            },
            F::Logical(_) | F::Conditional if index > 0 => Effect::Read,
            F::Assign(operator) if operator != "=" => Effect::Read,
            F::For => Effect::Read,
            _ => Effect::Write,
        })
    }
}
