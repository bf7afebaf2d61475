//! Gives every site a row of slots. Sites whose objects are never alive together share space.

use plainc_ir::Op;

use super::Unbounded;
use super::flow::Flow;
use super::outline::{Local, Outline};
use super::sites::{self, Items, Kind, Site, Sites};
use super::trace::{Life, Tracer};
use crate::packing;

/// A row of equal slots, each of which holds the objects of one run of an op.
#[derive(Clone, Copy, Default)]
pub(super) struct Row {
    pub(super) offset: u64,
    pub(super) size: u64,
    pub(super) count: u64,
}

impl Row {
    fn end(self) -> u64 {
        self.offset.saturating_add(self.size.saturating_mul(self.count))
    }
}

/// A tensor of a known shape that the host passes to an export.
pub(super) struct Argument {
    pub(super) param: Local,
    pub(super) bytes: u64,
}

pub(super) struct Layout {
    /// Where each op allocates, by the position of its function.
    pub(super) rows: Vec<(usize, Op, Row)>,
    /// Where the rows end, and the host's objects start.
    pub(super) unplanned: u64,
    /// Where the host's arguments end.
    pub(super) end: u64,
    /// The C types of objects whose sizes it counts on.
    pub(super) types: Vec<(&'static str, u64)>,
}

impl Layout {
    /// Plans an arena whose first `start` bytes are taken. The `arguments` of one export are
    /// next to each other.
    pub(super) fn new(
        outline: &Outline,
        arguments: &[Argument],
        start: u64,
    ) -> Result<Self, Unbounded> {
        let found = Sites::find(outline)?;
        let flow = Flow::new(outline, &found.sites);
        let mut tracer = Tracer::new(outline, &flow);
        let mut lives = Vec::new();
        for (index, site) in found.sites.iter().enumerate() {
            let life = tracer.made_by(index).map_err(|lost| Unbounded::Lost(site.loc, lost))?;
            if life.is_listed && site.kind == Kind::List(Items::Lists) {
                return Err(Unbounded::NestedLists(site.loc));
            }
            lives.push(life);
        }
        let counts = Counts { found: &found, lives: &lives };
        let [in_lists, in_nests] = [Items::Refs, Items::Lists].map(|items| counts.room(items));
        let row = |(site, life): (&Site, &Life)| {
            let room = if matches!(site.kind, Kind::List(_)) { in_nests } else { in_lists };
            Row { offset: start, size: site.bytes, count: life.most_alive(room) }
        };
        let mut rows: Vec<Row> = found.sites.iter().zip(&lives).map(row).collect();
        pack(&mut rows, &lives);
        let offset = rows.iter().map(|row| row.end()).max().unwrap_or(start);
        // A list that grows has its old block and its new one for a moment.
        let count_grown = if found.growths.is_empty() {
            0
        } else {
            counts.lists(Items::Numbers).saturating_add(1)
        };
        let grown = Row { offset, size: found.growth_bytes(), count: count_grown };

        let mut kept = Vec::new();
        for &Argument { param, .. } in arguments {
            let life = tracer.passed_as(param);
            let life = life.map_err(|lost| Unbounded::Lost(outline.loc(param.0), lost))?;
            kept.push(life.most_alive(in_lists) - 1);
        }
        let rows = found.sites.iter().zip(rows).map(|(site, row)| (site.function, site.op, row));
        let growths = found.growths.iter().map(|&(function, op)| (function, op, grown));
        let end = grown.end().saturating_add(argument_bytes(arguments, &kept));
        Ok(Self {
            rows: rows.chain(growths).collect(),
            unplanned: grown.end(),
            end,
            types: found.types(!arguments.is_empty()),
        })
    }
}

/// Counts lists, none of which is both able to hold lists and put in one.
struct Counts<'a> {
    found: &'a Sites,
    lives: &'a [Life],
}

impl Counts<'_> {
    /// The most lists that are alive at once and can hold `items`.
    fn lists(&self, items: Items) -> u64 {
        let room = if items == Items::Lists { 0 } else { self.room(Items::Lists) };
        let sites = self.found.sites.iter().zip(self.lives);
        let lists = sites.filter(|(site, _)| matches!(site.kind, Kind::List(own) if own >= items));
        lists.map(|(_, life)| life.most_alive(room)).fold(0, u64::saturating_add)
    }

    /// The most `items` that all lists hold together.
    fn room(&self, items: Items) -> u64 {
        self.lists(items).saturating_mul(self.found.longest_list)
    }
}

/// Moves the rows apart whose objects may be alive together.
fn pack(rows: &mut [Row], lives: &[Life]) {
    let sizes = rows.iter().map(|row| row.end() - row.offset).collect();
    let sites = lives.iter().enumerate();
    let rivals = sites.flat_map(|(site, life)| life.overlaps.iter().map(move |&it| (site, it)));
    for (row, offset) in rows.iter_mut().zip(packing::pack_rivals(sizes, rivals).offsets) {
        row.offset = row.offset.saturating_add(offset);
    }
}

/// The room for the host's tensors, when the module has `kept` so many of each. They are not
/// placed by plan, but in the first gap that fits.
fn argument_bytes(arguments: &[Argument], kept: &[u64]) -> u64 {
    let total = |call: &[Argument]| call.iter().map(|it| it.bytes).fold(0, u64::saturating_add);
    let calls = arguments.chunk_by(|a, b| a.param.0 == b.param.0);
    let one_call = calls.map(total).max().unwrap_or(0);
    // Each object that the module keeps from an earlier call can have a useless gap before it.
    let largest = arguments.iter().map(|it| it.bytes).max().unwrap_or(0);
    let with_gaps = |it: &Argument| it.bytes + sites::TENSOR_OBJECTS * largest;
    let kept = arguments.iter().zip(kept).map(|(it, &count)| with_gaps(it).saturating_mul(count));
    kept.fold(one_call, u64::saturating_add)
}
