//! Tensors that pass through regions and branches.
//!
//! One whose sizes are known beforehand has a buffer outside the op, which each region leaves its
//! value in, and so the op no longer carries it. Any other is passed as a memref, and whoever
//! receives it must free it.

use plainc_ir::ops::{cf, memref, scf};
use plainc_ir::{Block, Op, Region, Type, Value};
use rustc_hash::FxHashSet;

use super::Lowering;
use super::memory::{Buffer, Holdings, Stored};
use crate::loops::yielded;
use crate::{Outcome, buffer_type};

/// A block that is lowered but for its last op.
pub(super) struct Unfinished {
    block: Block,
    holdings: Holdings,
    end: Option<Op>,
}

/// Where a region's last op sends one of its operands.
#[derive(Clone, Copy)]
pub(super) enum Target {
    /// It stays an operand, of this type.
    Operand(Type),
    Buffer(Stored),
}

impl Lowering<'_> {
    /// Lowers all but the last op of `block`, whose arguments are in `targets` if they are carried.
    pub(super) fn begin_block(
        &mut self,
        block: Block,
        holdings: Holdings,
        targets: &[Target],
    ) -> Outcome<Unfinished> {
        let mut ops = std::mem::take(self.at.body.ops_mut(block));
        let end = ops.pop_if(|&mut op| self.at.body.kind(op).is_terminator());
        let outer = (self.at.block, self.at.loc, self.op, self.op_start);
        let outer_holdings = std::mem::replace(&mut self.holdings, holdings);
        self.at.block = block;
        let (mut args, mut kept) = (self.at.body.args(block).to_vec(), Vec::new());
        for (number, arg) in args.drain(..).enumerate() {
            if let Some(&Target::Buffer(stored)) = targets.get(number) {
                self.holdings.lend(stored);
                self.bind(arg, stored);
            } else if self.graph.has(arg) {
                let memref = self.at.body.add_arg(block, buffer_type(self.at.ctx, self.at.ty(arg)));
                let is_parameter = block == self.at.body.entry();
                let stored =
                    if is_parameter { Stored { memref, buffer: None } } else { self.adopt(memref) };
                self.bind(arg, stored);
                kept.push(memref);
            } else {
                self.retype(arg);
                kept.push(arg);
            }
        }
        self.at.body.set_args(block, &kept);
        self.free_unused();
        ops.into_iter().try_for_each(|op| self.lower(op))?;
        (self.at.block, self.at.loc, self.op, self.op_start) = outer;
        Ok(Unfinished {
            block,
            holdings: std::mem::replace(&mut self.holdings, outer_holdings),
            end,
        })
    }

    /// Lowers the last op of a block, which sends its operands to `targets`, and frees the rest.
    pub(super) fn end_block(&mut self, unfinished: Unfinished, targets: &[Target]) -> Outcome {
        let Unfinished { block, holdings, end } = unfinished;
        let Some(end) = end else { return Ok(()) };
        let outer = (self.at.block, self.at.loc, self.op, self.op_start);
        let outer_holdings = std::mem::replace(&mut self.holdings, holdings);
        self.at.block = block;
        self.start(end);
        for region in self.at.body.regions(end).to_vec() {
            self.region(region, &[])?;
        }
        if self.at.body.edges(end).is_empty() {
            self.send(end, targets)?;
            self.free_unused();
            for memref in std::mem::take(&mut self.holdings.exposed) {
                self.at.op(memref::DEALLOC).operands(&[memref]).build();
            }
        } else {
            self.branch(end)?;
        }
        self.at.keep(end);
        (self.at.block, self.at.loc, self.op, self.op_start) = outer;
        self.holdings = outer_holdings;
        Ok(())
    }

    fn send(&mut self, end: Op, targets: &[Target]) -> Outcome {
        let (mut operands, mut moves) = (Vec::new(), Vec::new());
        let values = self.at.body.operands(end).to_vec();
        for (number, &value) in values.iter().enumerate() {
            match targets.get(number) {
                Some(&Target::Buffer(target)) => moves.push((value, target)),
                Some(&Target::Operand(ty)) if self.graph.has(value) => {
                    operands.push(self.give_away(value, ty, &FxHashSet::default())?);
                }
                None if self.graph.has(value) => return self.refuse("cannot take a tensor"),
                _ => operands.push(value),
            }
        }
        self.at.body.set_operands(end, &operands);
        self.pass(&moves)
    }

    /// Gives each edge a block that copies what it must, and frees what its target does not take.
    fn branch(&mut self, end: Op) -> Outcome {
        let (block, holdings) = (self.at.block, self.holdings.clone());
        for number in 0..self.at.body.edges(end).len() {
            let mut edge = self.at.body.edges(end)[number].clone();
            if holdings.is_empty() && !edge.args.iter().any(|&arg| self.graph.has(arg)) {
                continue;
            }
            (self.at.block, self.holdings) = (self.at.body.create_block(), holdings.clone());
            for (arg, param) in edge.args.iter_mut().zip(self.at.body.args(edge.target).to_vec()) {
                if self.graph.has(*arg) {
                    *arg = self.give_away(*arg, self.at.ty(param), &FxHashSet::default())?;
                }
            }
            self.free_unused();
            self.at.op(cf::BR).edge(edge.target, &edge.args).build();
            let edge = &mut self.at.body.edges_mut(end)[number];
            edge.args.clear();
            edge.target = self.at.block;
            self.edge_blocks.push(self.at.block);
        }
        self.at.block = block;
        Ok(())
    }

    /// Lowers a region that borrows nothing, and sends what it yields or returns to `targets`.
    pub(super) fn region(&mut self, region: Region, targets: &[Target]) -> Outcome {
        let (first, mut lasting) = (self.edge_blocks.len(), None::<Vec<Value>>);
        for block in self.at.body.blocks(region).to_vec() {
            let mut unfinished = self.begin_block(block, Holdings::default(), &[])?;
            // What the entry block exposes may be used by any other, so it is freed on the way out.
            let exposed = &mut unfinished.holdings.exposed;
            *exposed = match &lasting {
                Some(lasting) => [&exposed[..], lasting].concat(),
                None => lasting.insert(exposed.clone()).clone(),
            };
            self.end_block(unfinished, targets)?;
        }
        self.at.body.blocks_mut(region).extend(self.edge_blocks.drain(first..));
        Ok(())
    }

    pub(super) fn control(&mut self, op: Op) -> Outcome {
        let body = &*self.at.body;
        let (regions, results): (_, Vec<Value>) =
            (body.regions(op).to_vec(), body.results(op).collect());
        let entries: Vec<Block> =
            regions.iter().flat_map(|&it| body.blocks(it).first().copied()).collect();
        let targets = match body.kind(op) {
            scf::FOR => {
                let targets = self.enter_loop(op, entries[0], 1)?;
                let args = [&[Target::Operand(Type::INDEX)], &targets[..]].concat();
                let unfinished = self.begin_block(entries[0], Holdings::default(), &args)?;
                self.end_block(unfinished, &targets)?;
                targets
            }
            scf::WHILE => self.repeat(op, [entries[0], entries[1]], &results)?,
            _ if regions.iter().all(|&region| body.blocks(region).len() <= 1)
                && self.runs_once(op) =>
            {
                self.choose(op, &entries, &results)?
            }
            _ => {
                let targets: Vec<Target> =
                    results.iter().map(|&it| Target::Operand(self.at.ty(it))).collect();
                regions.into_iter().try_for_each(|region| self.region(region, &targets))?;
                targets
            }
        };
        let mut spec = self.at.body.spec(op);
        let types = targets.iter().filter_map(|target| match *target {
            Target::Operand(ty) => Some(buffer_type(self.at.ctx, ty)),
            Target::Buffer(_) => None,
        });
        spec.results = types.collect();
        let op = self.at.append(&spec);
        self.take_results(&results, &targets, op);
        Ok(())
    }

    fn runs_once(&self, op: Op) -> bool {
        matches!(
            self.at.body.kind(op),
            scf::IF | scf::INDEX_SWITCH | scf::EXECUTE_REGION | memref::ALLOCA_SCOPE
        )
    }

    /// Binds `results` to their buffers, or to the results of `op`, which replaces theirs.
    pub(super) fn take_results(&mut self, results: &[Value], targets: &[Target], op: Op) {
        let mut given = self.at.body.results(op);
        for (&result, target) in results.iter().zip(targets) {
            if let Target::Buffer(stored) = *target {
                self.bind(result, stored);
            } else if let Some(new) = given.next() {
                self.at.body.inherit_hint(new, result);
                if self.graph.has(result) {
                    let stored = self.adopt(new);
                    self.bind(result, stored);
                } else {
                    self.renames.insert(result, new);
                }
            }
        }
    }

    /// Finds a place for each value that the loop `op` carries, which are the arguments of `entry`
    /// from `first` on, and puts the initial value there.
    fn enter_loop(&mut self, op: Op, entry: Block, first: usize) -> Outcome<Vec<Target>> {
        let body = &*self.at.body;
        let blocks = body.regions(op).iter().flat_map(|&region| body.blocks(region));
        let captured = blocks.flat_map(|block| &self.liveness.captured[block]);
        let captured: FxHashSet<Buffer> = captured.filter_map(|&it| self.buffer_of(it)).collect();
        let (args, mut operands) = (body.args(entry)[first..].to_vec(), body.operands(op).to_vec());
        let mut targets = Vec::new();
        for (initial, arg) in operands.split_off(operands.len() - args.len()).into_iter().zip(args)
        {
            let ty = self.at.ty(arg);
            if self.graph.is_carried(arg) {
                let is_read =
                    self.buffer_of(initial).is_some_and(|buffer| captured.contains(&buffer));
                let stored = if is_read { self.copy_of(initial) } else { self.writable(initial) };
                targets.push(Target::Buffer(stored?));
            } else {
                let is_tensor = self.graph.has(initial);
                operands.push(if is_tensor {
                    self.give_away(initial, ty, &captured)?
                } else {
                    initial
                });
                targets.push(Target::Operand(ty));
            }
        }
        self.at.body.set_operands(op, &operands);
        Ok(targets)
    }

    fn repeat(
        &mut self,
        op: Op,
        [before, after]: [Block; 2],
        results: &[Value],
    ) -> Outcome<Vec<Target>> {
        let initial = self.enter_loop(op, before, 0)?;
        let forwarded = yielded(self.at.body, before)[1..].to_vec();
        let test = self.begin_block(before, Holdings::default(), &initial)?;
        let carried = initial
            .iter()
            .filter_map(|it| if let Target::Buffer(it) = *it { Some(it) } else { None });
        let mut spare = carried.clone().filter_map(|stored| stored.buffer).collect();
        let targets = self.targets(results, &[forwarded], &mut spare)?;
        self.end_block(test, &[&[Target::Operand(Type::I1)], &targets[..]].concat())?;
        let step = self.begin_block(after, Holdings::default(), &targets)?;
        self.end_block(step, &initial)?;
        carried.for_each(|stored| self.release(stored));
        Ok(targets)
    }

    /// An op that runs one of its regions, once. Each may overwrite what is not needed after the op.
    fn choose(&mut self, op: Op, blocks: &[Block], results: &[Value]) -> Outcome<Vec<Target>> {
        let last_uses = self.liveness.last_uses.get(&op).into_iter().flatten();
        let buffers = last_uses.filter_map(|&tensor| self.buffer_of(tensor));
        let mut spare: FxHashSet<Buffer> =
            buffers.filter(|&buffer| self.is_spent(buffer)).collect();
        let (mut branches, mut values) = (Vec::new(), Vec::new());
        for &block in blocks {
            let mut lent = Holdings::default();
            let captured =
                self.liveness.captured[&block].iter().filter_map(|it| self.places.get(it));
            captured
                .filter(|it| it.buffer.is_some_and(|it| spare.contains(&it)))
                .for_each(|&it| lent.lend(it));
            values.push(yielded(self.at.body, block).to_vec());
            branches.push(self.begin_block(block, lent, &[])?);
        }
        let targets = self.targets(results, &values, &mut spare)?;
        branches.into_iter().try_for_each(|branch| self.end_block(branch, &targets))?;
        Ok(targets)
    }

    /// A place for each of `results`. That is a `spare` buffer if one of the regions, which yield
    /// `values`, has left its value in one.
    fn targets(
        &mut self,
        results: &[Value],
        values: &[Vec<Value>],
        spare: &mut FxHashSet<Buffer>,
    ) -> Outcome<Vec<Target>> {
        let mut targets = Vec::new();
        for (number, &result) in results.iter().enumerate() {
            if !self.graph.is_carried(result) {
                targets.push(Target::Operand(self.at.ty(result)));
                continue;
            }
            let mut buffers =
                values.iter().filter_map(|values| self.buffer_of(*values.get(number)?));
            targets.push(Target::Buffer(match buffers.find(|buffer| spare.remove(buffer)) {
                Some(buffer) => self.reuse(buffer, result),
                None => self.allocate(result)?,
            }));
        }
        Ok(targets)
    }
}
