//! The status, the owned refs and the exits of one C function.
//!
//! Each owned ref has a variable that is null whenever it holds nothing, so one block can release
//! them all, and any failure is a single jump to it.

use plainc_ir::{Block, Body, Context, Cursor, Item, Type, Value};

use super::c::{self, Build, CTypes};
use super::pc;
use crate::support::{Calls, Helper};

/// A function with more owners keeps them in one array. A compiler follows each separate variable
/// along every jump to the cleanup, which takes it quadratic time.
const MAX_NAMED_OWNERS: usize = 24;

/// A function under construction.
pub(super) struct Frame<'a> {
    pub(super) at: Cursor<'a>,
    types: CTypes,
    result: Option<Type>,
    /// The declarations that go before everything else.
    prologue: Block,
    status: Option<Value>,
    small_numbers: [Option<Value>; 9],
    owners: Vec<Value>,
    /// The array that all the owners are in, and its length, if they are many.
    owner_array: Option<[Value; 2]>,
    /// The block that releases `owners`, once something has jumped to it.
    cleanup: Option<Block>,
}

impl<'a> Frame<'a> {
    /// Starts at the end of the entry block of a function that returns `result`.
    pub(super) fn new(
        ctx: &'a Context,
        body: &'a mut Body,
        types: CTypes,
        result: Option<Type>,
    ) -> Self {
        let (entry, prologue) = (body.entry(), body.create_block());
        let at = Cursor::new(ctx, body, entry);
        let (status, small_numbers, owners, owner_array, cleanup) = Default::default();
        Self { at, types, result, prologue, status, small_numbers, owners, owner_array, cleanup }
    }

    /// A private function that `fill` builds, parameters and exits included.
    pub(super) fn define(
        ctx: &Context,
        types: CTypes,
        name: &str,
        result: Option<Type>,
        fill: impl FnOnce(&mut Frame),
    ) -> Item {
        let mut body = Body::with_params(&[]);
        let mut frame = Frame::new(ctx, &mut body, types, result);
        fill(&mut frame);
        frame.finish();
        c::function(ctx, name, body, result)
    }

    /// Adds a parameter.
    pub(super) fn param(&mut self, hint: &str, ty: Type) -> Value {
        let entry = self.at.body.entry();
        let param = self.at.body.add_arg(entry, ty);
        self.at.named(param, hint)
    }

    /// A variable that owns a ref. All of them must be made before the first exit.
    pub(super) fn owner(&mut self, hint: &str) -> Value {
        let owner = self.declare(self.types.reference, Some(pc::NULL), hint);
        self.owners.push(owner);
        owner
    }

    /// All the owners of a function, with these names if they are few.
    pub(super) fn all_owners(&mut self, hints: &[String]) -> Vec<Value> {
        if hints.len() <= MAX_NAMED_OWNERS {
            return hints.iter().map(|hint| self.owner(hint)).collect();
        }
        let (ctx, count) = (self.at.ctx, hints.len() as i64);
        let array = self.declare(ctx.array([count], self.types.reference), None, "refs");
        let mut at = Cursor::new(ctx, self.at.body, self.prologue);
        let whole = [array, at.int(count, Type::I32)];
        at.run(pc::NULL_ALL, &whole);
        let element = |index| {
            let index = at.int(index, Type::I32);
            at.subscript(array, &[index])
        };
        (self.owners, self.owner_array) = ((0..count).map(element).collect(), Some(whole));
        self.owners.clone()
    }

    /// An `i32` of at most 8. There is one constant for each, since every buffer access has two.
    pub(super) fn small_number(&mut self, number: u8) -> Value {
        let mut at = Cursor::new(self.at.ctx, self.at.body, self.prologue);
        let known = &mut self.small_numbers[usize::from(number)];
        *known.get_or_insert_with(|| at.int(number.into(), Type::I32))
    }

    /// Releases the ref in `owner` now.
    pub(super) fn clear(&mut self, owner: Value) {
        let address = self.at.address_of(owner);
        self.at.run(pc::CLEAR, &[address]);
    }

    /// Moves the ref out of `owner`.
    pub(super) fn take(&mut self, owner: Value) -> Value {
        let address = self.at.address_of(owner);
        self.at.get(pc::TAKE, &[address], self.types.reference)
    }

    /// Calls the support function `callee`, and leaves with its status unless that is OK.
    pub(super) fn attempt(&mut self, callee: Helper, args: &[Value]) {
        let status = self.at.get(callee, args, self.types.status);
        self.check(status);
    }

    /// Leaves with `status` unless it is OK.
    pub(super) fn check(&mut self, status: Value) {
        self.set_status(status);
        self.check_status();
    }

    /// Keeps `status` for [`Frame::check_status`], and gives the variable that it is in.
    pub(super) fn set_status(&mut self, status: Value) -> Value {
        let variable = self.status_variable();
        self.at.assign(variable, status);
        variable
    }

    /// Leaves with the status that was last set, unless it is OK.
    pub(super) fn check_status(&mut self) {
        let status = self.status();
        let failed = self.at.is_set(status);
        if self.owners.is_empty() {
            return self.exit_if(failed, true, |frame| {
                let status = frame.status();
                frame.at.leave(Some(status));
            });
        }
        let (cleanup, next) = (self.cleanup(), self.new_block());
        self.at.branch_if(failed, (cleanup, &[]), (next, &[]));
        self.at.block = next;
    }

    /// If `condition` is `when`, runs `exit`, which must end its block.
    pub(super) fn exit_if(&mut self, condition: Value, when: bool, exit: impl FnOnce(&mut Self)) {
        let next = self.fork(condition, when);
        exit(self);
        self.at.block = next;
    }

    /// Goes on where `condition` is `when`, and gives the block for where it is not.
    pub(super) fn fork(&mut self, condition: Value, when: bool) -> Block {
        let (taken, other) = (self.new_block(), self.new_block());
        let (yes, no) = if when { (taken, other) } else { (other, taken) };
        self.at.branch_if(condition, (yes, &[]), (no, &[]));
        self.at.block = taken;
        other
    }

    /// Leaves with the constant status `error`.
    pub(super) fn fail(&mut self, error: Helper) {
        let status = self.at.own_literal(&error, self.types.status);
        self.leave_with(status);
    }

    /// Leaves with `status`, whatever it is.
    pub(super) fn leave_with(&mut self, status: Value) {
        if self.owners.is_empty() {
            return self.at.leave(Some(status));
        }
        self.set_status(status);
        self.succeed(None);
    }

    /// Leaves with `value`, which a function that returns a status or nothing does not give.
    pub(super) fn succeed(&mut self, value: Option<Value>) {
        if self.owners.is_empty() {
            let ok = self.returns_status().then(|| self.at.own_literal(&pc::OK, self.types.status));
            return self.at.leave(value.or(ok));
        }
        let cleanup = self.cleanup();
        self.at.branch(cleanup, value.as_slice());
    }

    /// An empty block at the end of the function.
    pub(super) fn new_block(&mut self) -> Block {
        self.at.body.append_block(Body::ROOT, &[])
    }

    /// Adds the declarations and the cleanup.
    pub(super) fn finish(mut self) {
        if let Some(cleanup) = self.cleanup {
            self.at.body.blocks_mut(Body::ROOT).push(cleanup);
            self.at.block = cleanup;
            match self.owner_array {
                Some(whole) => self.at.run(pc::RELEASE_ALL, &whole),
                None => self.owners.iter().rev().for_each(|&owner| {
                    let held = self.at.load(owner);
                    self.at.run(pc::RELEASE, &[held]);
                }),
            }
            let status = self.returns_status().then(|| self.status());
            let result = status.or(self.at.body.args(cleanup).first().copied());
            self.at.leave(result);
        }
        let entry = self.at.body.entry();
        let declarations = std::mem::take(self.at.body.ops_mut(self.prologue));
        self.at.body.ops_mut(entry).splice(..0, declarations);
    }

    fn returns_status(&self) -> bool {
        self.result == Some(self.types.status)
    }

    fn cleanup(&mut self) -> Block {
        let passed = self.result.filter(|_| !self.returns_status());
        *self.cleanup.get_or_insert_with(|| {
            let block = self.at.body.create_block();
            self.at.body.set_block_hint(block, "cleanup");
            if let Some(ty) = passed {
                let result = self.at.body.add_arg(block, ty);
                self.at.named(result, "result");
            }
            block
        })
    }

    fn status(&mut self) -> Value {
        let variable = self.status_variable();
        self.at.load(variable)
    }

    fn status_variable(&mut self) -> Value {
        // Only the cleanup can read it before it is set.
        let initial = (!self.owners.is_empty()).then_some(pc::OK);
        let variable =
            self.status.unwrap_or_else(|| self.declare(self.types.status, initial, "status"));
        *self.status.insert(variable)
    }

    fn declare(&mut self, ty: Type, initial: Option<Helper>, hint: &str) -> Value {
        let mut at = Cursor::new(self.at.ctx, self.at.body, self.prologue);
        let variable = at.variable(ty, initial.map(|it| at.ctx.opaque_attr(it.name())));
        at.named(variable, hint)
    }
}
