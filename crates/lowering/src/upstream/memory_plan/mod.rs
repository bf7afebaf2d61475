//! Works out how long each buffer lives and who frees it, and gives those of static size their
//! places in one block of memory.
//!
//! With `--no-malloc` every function is planned, callees first. A call then counts as a buffer the
//! size of its callee's plan, which lives as long as the callee's results if they may lie in it.
//! Otherwise only entry points are planned, and what cannot be stays on the heap.

mod flow;
mod layers;
mod ownership;
mod sliding;

pub(super) use flow::{Flow, Step, ends_allocas, is_view};
use flow::{Keeps, Life};
pub(super) use layers::count_products;
pub(super) use ownership::{FreedAfar, Owner};
use plainc_ir::ops::memref;
use plainc_ir::{Body, Context, Diagnostic, Op, Type, Value, Visibility, key};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use sliding::Lead;

use super::convention::{Convention, Kind};
use super::survey::Survey;
use super::types::Types;
use super::{Layer, Member, Outcome};
use crate::Options;
use crate::packing::Block;

/// Every place in a plan is aligned at least for any number.
const LEAST_ALIGNMENT: u64 = 8;

/// An entry point keeps an `alloca` of up to this many bytes on its stack.
const SMALL_ALLOCA: u64 = 1 << 10;

/// The most slots that one allocation can have: a bit for each is passed to `pc_free_slot`.
const MOST_SLOTS: usize = 64;

/// The most bytes that a plan may have, so that its offsets suit a 32-bit target.
const MOST_BYTES: u64 = i32::MAX as u64;

/// What is known of the buffers of a module. The lists have an entry for each member.
#[derive(Default)]
pub(super) struct Buffers {
    pub(super) flows: Vec<Flow>,
    pub(super) plans: Vec<Plan>,
    /// The owner of each result.
    pub(super) owners: Vec<Vec<Owner>>,
    pub(super) freed_afar: FreedAfar,
    /// What the start of a plan is aligned to.
    pub(super) alignment: u64,
}

/// The memory of one function, with that of the functions that it calls.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) size: u64,
    /// The places of allocations and calls.
    pub(super) places: FxHashMap<Op, Place>,
    /// The ops from which on some bytes may hold another type than they did.
    pub(super) reuses: FxHashSet<Op>,
    /// The layers of an entry point.
    pub(super) layers: Vec<Layer>,
    /// Whether a result may lie in the plan.
    lends_results: bool,
}

/// Where the memory of an allocation or a call is.
pub(super) struct Place {
    pub(super) offset: u64,
    pub(super) size: u64,
    /// The values that may hold what it gave in earlier turns of a loop. There is one more slot of
    /// `size` bytes than there are of these.
    pub(super) holders: Vec<Value>,
    /// The op that uses it first.
    pub(super) writer: Op,
}

impl Buffers {
    /// How many bytes of any alignment function `index` needs.
    pub(super) fn arena_size(&self, index: usize) -> u64 {
        match self.plans[index].size {
            0 => 0,
            size => size + self.alignment - 1,
        }
    }
}

/// The functions of a module, as planning sees them.
struct Functions<'a> {
    ctx: &'a Context,
    types: Types<'a>,
    options: &'a Options,
    survey: &'a Survey,
    members: &'a [Member<'a>],
    conventions: &'a [Convention],
    flows: &'a [Flow],
    no_body: &'a Body,
}

/// Studies the buffers of `members`, and says in `conventions` who takes an arena.
pub(super) fn plan(
    types: Types,
    options: &Options,
    survey: &Survey,
    members: &[Member],
    conventions: &mut [Convention],
    found: &mut Vec<Diagnostic>,
) -> Buffers {
    let (ctx, no_body) = (types.ctx, &Body::default());
    let mut all =
        Functions { ctx, types, options, survey, members, conventions, flows: &[], no_body };
    let flows: Vec<Flow> = (0..members.len()).into_par_iter().map(|it| all.flow(it)).collect();
    all.flows = &flows;
    let (freed_afar, owners) = (all.freed_afar(), all.owners());
    all.check_views(&freed_afar, found);
    let plans = members.iter().map(|_| Plan::default()).collect();
    let mut buffers =
        Buffers { plans, owners, freed_afar, alignment: all.alignment(), flows: vec![] };
    let (mut takers, known) = (Vec::new(), found.len());
    for &index in &survey.callees_first {
        if options.no_malloc || conventions[index].kind == Kind::Entry {
            match all.plan(index, &buffers) {
                Ok(plan) => buffers.plans[index] = plan,
                Err(error) => found.push(*error),
            }
            takers.extend((buffers.plans[index].size > 0 && all.is_hidden(index)).then_some(index));
        }
    }
    found[known..].sort_by_key(|error| error.loc.bytes().map(|bytes| bytes.start));
    takers.into_iter().for_each(|index| conventions[index].arena = true);
    Buffers { flows, ..buffers }
}

/// An allocation or a call that has a place in the plan.
struct Request {
    site: Op,
    size: u64,
    life: Life,
    holders: Vec<Value>,
    /// What it holds, unless it is a call.
    element: Option<Type>,
}

impl Functions<'_> {
    fn body(&self, function: usize) -> &Body {
        self.members[function].item.body().unwrap_or(self.no_body)
    }

    /// The function that `op` calls, if it is a call of one in this module.
    fn callee(&self, function: usize, op: Op) -> Option<usize> {
        let name = self.ctx.as_symbol(self.body(function).attr(op, key::CALLEE)?)?;
        self.survey.by_name.get(&name).copied().filter(|_| self.members[function].is_direct)
    }

    /// Whether every call of `function` is known, so that it can be given more parameters.
    fn is_hidden(&self, function: usize) -> bool {
        let Member { item, is_direct, .. } = &self.members[function];
        *is_direct
            && item.visibility != Visibility::Public
            && !self.survey.functions[function].is_pinned
    }

    fn flow(&self, function: usize) -> Flow {
        let keeps = |call| match self.callee(function, call) {
            _ if self.survey.stores_memrefs => Keeps::Memrefs,
            Some(callee) if self.members[callee].item.body().is_some() => Keeps::Nothing,
            _ => Keeps::Addresses,
        };
        let findings = &self.survey.functions[function];
        match findings.moves_buffers && (findings.has_work || self.options.no_malloc) {
            true => Flow::new(self.ctx, self.body(function), &keeps),
            false => Flow::default(),
        }
    }

    fn alignment(&self) -> u64 {
        let asked = self.flows.iter().enumerate().flat_map(|(index, flow)| {
            let attrs = flow.sites.iter().map(move |&it| self.body(index).attr(it, key::ALIGNMENT));
            attrs.filter_map(|attr| self.ctx.as_int(attr?))
        });
        let most = asked.chain([self.options.target.alignment()]).max();
        most.map_or(0, |bytes| bytes as u64).max(LEAST_ALIGNMENT)
    }

    fn plan(&self, function: usize, buffers: &Buffers) -> Result<Plan, Box<Diagnostic>> {
        let (body, flow) = (self.body(function), &self.flows[function]);
        let loc = self.members[function].item.loc;
        let mut requests = Vec::new();
        for &site in &flow.sites {
            match self.request(function, site, buffers) {
                Ok(request) => requests.extend(request),
                Err(why) if self.options.no_malloc => {
                    let message = format!("'{}' {why}, which --no-malloc forbids", body.kind(site));
                    return Err(Diagnostic::error(body.loc(site), message).into());
                }
                Err(_) => {}
            }
        }
        let blocks: Vec<Block> = requests.iter().map(|it| self.block(function, it)).collect();
        let leads = self.leads(function, &requests, &blocks);
        let packing = sliding::pack(&blocks, &leads, buffers.alignment);
        if packing.end > MOST_BYTES && !self.options.no_malloc {
            return Ok(Plan::default());
        }
        let mut plan = Plan { size: packing.end, ..Plan::default() };
        plan.lends_results = requests.iter().any(|request| request.life.is_returned);
        if let Some(why) = self.objection(function, &plan, buffers) {
            return Err(Diagnostic::error(loc, format!("with --no-malloc, {why}")).into());
        }
        if self.conventions[function].kind == Kind::Entry {
            plan.layers = self.layers(function, &blocks, &packing.offsets);
        }
        let is_typed =
            |it: &&Request| it.element.is_none_or(|ty| self.types.size_of(ty) != Some(1));
        let mut types = requests.iter().filter(is_typed).map(|request| request.element);
        let mixes_types = types.next().is_some_and(|it| it.is_none() || types.any(|ty| ty != it));
        for ((request, block), offset) in requests.iter().zip(blocks).zip(packing.offsets) {
            let (size, writer) = (request.size, flow.ops[block.first]);
            plan.reuses.extend((mixes_types && is_typed(&request)).then_some(writer));
            let place = Place { offset, size, holders: request.holders.clone(), writer };
            plan.places.insert(request.site, place);
        }
        Ok(plan)
    }

    /// Why `function` cannot do without the heap, although each of its buffers has a place.
    fn objection(&self, function: usize, plan: &Plan, buffers: &Buffers) -> Option<&'static str> {
        let (body, is_hidden) = (self.members[function].item.body()?, self.is_hidden(function));
        let is_freed = |&param: &Value| buffers.freed_afar.contains(function, param);
        let returns_plan = plan.lends_results && self.conventions[function].kind != Kind::Entry;
        Some(match () {
            _ if !self.options.no_malloc => return None,
            _ if plan.size > MOST_BYTES => "a function cannot have 2 GiB of buffers",
            _ if plan.size > 0 && self.survey.functions[function].is_recursive => {
                "a recursive function cannot allocate"
            }
            _ if is_hidden => return None,
            _ if returns_plan => "only a private function can return a new buffer",
            _ if body.args(body.entry()).iter().any(is_freed) => {
                "only a private function can deallocate its argument"
            }
            _ => return None,
        })
    }

    /// Whether the `alloca` `site` is best left out of the plan.
    fn suits_stack(&self, function: usize, site: Op) -> bool {
        let (body, flow) = (self.body(function), &self.flows[function]);
        let ty = body.ty(body.result(site));
        let size = self.types.form(ty).ok().and_then(|form| self.types.bytes(&form));
        let is_large = size.is_some_and(|size| size > SMALL_ALLOCA);
        let shares = is_large
            && self.conventions[function].kind == Kind::Entry
            && !flow.life(body, site).is_stored;
        !shares && self.ctx.element_count(ty).is_some() && !flow.outlives_turn(body, site)
    }

    /// The place that `site` needs, if any, or why it cannot have one.
    fn request(&self, function: usize, site: Op, buffers: &Buffers) -> Outcome<Option<Request>> {
        let (body, flow) = (self.body(function), &self.flows[function]);
        let (size, element, life) = match body.kind(site) {
            memref::ALLOCA if self.suits_stack(function, site) => return Ok(None),
            memref::ALLOC | memref::ALLOCA => {
                // A type that C lacks is reported when the op is converted.
                let Ok(form) = self.types.form(body.ty(body.result(site))) else { return Ok(None) };
                let size = self.types.bytes(&form).ok_or("has a size that is not static")?;
                (size.min(MOST_BYTES + 1), Some(form.element), flow.life(body, site))
            }
            _ => {
                let callee = self.callee(function, site).filter(|&it| self.is_hidden(it));
                let plan = callee.map(|it| &buffers.plans[it]).filter(|plan| plan.size > 0);
                let Some(plan) = plan else { return Ok(None) };
                let life = if plan.lends_results { flow.life(body, site) } else { Life::default() };
                (plan.size, None, life.with_use(flow.step(site)))
            }
        };
        let is_freed_afar = body.results(site).any(|it| buffers.freed_afar.contains(function, it));
        if !self.options.no_malloc && (is_freed_afar || life.is_returned || life.is_lent) {
            return Ok(None);
        } else if life.is_stored {
            return Err("gives a buffer that may be stored in memory".into());
        }
        let holders = flow.holders(body, site, life).filter(|it| it.len() < MOST_SLOTS);
        let mut holders = holders.ok_or("gives a buffer that nested loops of branches carry")?;
        holders.retain(|_| size > 0);
        let size = size.next_multiple_of(buffers.alignment);
        Ok(Some(Request { site, size, life, holders, element }))
    }

    fn block(&self, function: usize, request: &Request) -> Block {
        let (flow, life) = (&self.flows[function], request.life);
        let step = flow.step(request.site);
        let (mut first, mut last) = life.uses.unwrap_or((step, step));
        if life.is_lent || life.is_returned {
            (first, last) = (first.min(step), flow.ops.len());
        }
        let size = request.size.saturating_mul(request.holders.len() as u64 + 1);
        Block { size: if life.uses.is_some() || life.is_lent { size } else { 0 }, first, last }
    }

    /// For each of `requests`, the input that its first user lets it overlap.
    fn leads(&self, function: usize, requests: &[Request], blocks: &[Block]) -> Vec<Option<Lead>> {
        let (body, flow) = (self.body(function), &self.flows[function]);
        let whole = requests.iter().zip(0..).filter(|it| it.0.element.is_some());
        let whole: FxHashMap<Op, usize> = whole
            .filter(|it| it.0.holders.is_empty())
            .map(|(it, index)| (it.site, index))
            .collect();
        let lead = |(output, block): (usize, &Block)| {
            let op = *flow.ops.get(block.first)?;
            let [input, own, distance] = self.ctx.as_ints(body.attr(op, key::PLAINC_OVERLAP)?)?[..]
            else {
                return None;
            };
            let buffer = |position| {
                let operand = *body.operands(op).get(usize::try_from(position).ok()?)?;
                whole.get(&flow.whole_buffer(body, operand)?).copied()
            };
            let input =
                buffer(input).filter(|&it| blocks[it].last == block.first && it != output)?;
            let is_shared =
                |&&operand: &&Value| flow.root(operand) == body.result(requests[input].site);
            let is_alone = body.operands(op).iter().filter(is_shared).count() == 1;
            (is_alone && buffer(own) == Some(output))
                .then_some(Lead { input, distance: u64::try_from(distance).ok()? })
        };
        blocks.iter().enumerate().map(lead).collect()
    }
}
