//! The ops, values, blocks and regions of one function, in arenas that it owns.

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use smallvec::SmallVec;

use crate::{Attr, Attrs, Loc, Name, OpKind, Type};

/// An op of a [`Body`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Op(u32);
entity_impl!(Op, "op");

/// An op's result or a block's argument.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "value");

/// A list of ops that takes arguments.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "block");

/// A list of blocks, the first of which is its entry.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Region(u32);
entity_impl!(Region, "region");

/// What defines a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Def {
    /// It is a result of this op.
    Result(Op),
    /// It is an argument of this block.
    Argument(Block),
    /// Nothing: it stands in for a value that is defined later. See [`Body::placeholder`].
    Placeholder,
}

/// A branch's target, and the values that it passes there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// The block branched to.
    pub target: Block,
    /// Its arguments. They are not among the op's operands.
    pub args: SmallVec<[Value; 4]>,
}

/// The results of one op.
#[derive(Clone, Debug)]
pub struct Values(Range<u32>);

impl Iterator for Values {
    type Item = Value;

    #[inline]
    fn next(&mut self) -> Option<Value> {
        self.0.next().map(Value)
    }

    fn nth(&mut self, n: usize) -> Option<Value> {
        self.0.nth(n).map(Value)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Values {}

/// All that an op is made from.
#[derive(Clone, Debug)]
pub struct OpSpec {
    /// Which op it is.
    pub kind: OpKind,
    /// Its place in the source.
    pub loc: Loc,
    /// Its operands, without the arguments of its edges.
    pub operands: SmallVec<[Value; 4]>,
    /// The types of its results.
    pub results: SmallVec<[Type; 2]>,
    /// Its properties and attributes, which are not told apart.
    pub attrs: Attrs,
    /// Its successors.
    pub edges: SmallVec<[Edge; 2]>,
    /// Its regions.
    pub regions: Vec<Region>,
}

impl OpSpec {
    /// An op with nothing in it yet.
    #[inline]
    pub fn new(kind: OpKind, loc: Loc) -> Self {
        let (operands, results, attrs, edges, regions) = Default::default();
        Self { kind, loc, operands, results, attrs, edges, regions }
    }
}

/// A body that has a name for one value has room for this many.
const FEWEST_HINTS: usize = 32;

/// A range of one of the body's pools.
#[derive(Clone, Copy, Debug, Default)]
struct Slice {
    start: u32,
    len: u32,
}

impl Slice {
    #[inline]
    fn append<T: Clone>(pool: &mut Vec<T>, items: &[T]) -> Self {
        // For a few items, this is quicker than a call of `memcpy`.
        items.iter().for_each(|item| pool.push(item.clone()));
        Self { start: (pool.len() - items.len()) as u32, len: items.len() as u32 }
    }

    #[inline]
    fn range(self) -> Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }
}

#[derive(Clone, Debug)]
struct OpData {
    kind: OpKind,
    operands: Slice,
    results: Slice,
    attrs: Slice,
    /// An index into `Body::controls`, whose first entry is empty.
    control: u32,
    loc: Loc,
}

/// What only the ops that steer control have.
#[derive(Clone, Copy, Debug, Default)]
struct Control {
    edges: Slice,
    regions: Slice,
}

#[derive(Clone, Debug)]
struct ValueData {
    ty: Type,
    def: Def,
}

#[derive(Clone, Debug, Default)]
struct BlockData {
    args: SmallVec<[Value; 4]>,
    ops: Vec<Op>,
    hint: Slice,
}

/// The code of one function.
///
/// Order is kept apart from data: an op exists once it is created, and is part of the function
/// while it is in the list of a block that is in a region. Nothing is ever freed, so ids stay
/// valid, and there are no use lists or parent links to keep current. An id from another body is
/// a bug in the caller, and may panic.
#[derive(Clone, Debug)]
pub struct Body {
    ops: PrimaryMap<Op, OpData>,
    values: PrimaryMap<Value, ValueData>,
    blocks: PrimaryMap<Block, BlockData>,
    regions: PrimaryMap<Region, Vec<Block>>,
    operands: Vec<Value>,
    attrs: Vec<(Name, Attr)>,
    controls: Vec<Control>,
    edges: Vec<Edge>,
    inner_regions: Vec<Region>,
    value_hints: SecondaryMap<Value, Slice>,
    hint_text: String,
}

impl Default for Body {
    fn default() -> Self {
        Self {
            ops: PrimaryMap::new(),
            values: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            regions: PrimaryMap::from_iter([Vec::new()]),
            operands: Vec::new(),
            attrs: Vec::new(),
            controls: vec![Control::default()],
            edges: Vec::new(),
            inner_regions: Vec::new(),
            value_hints: SecondaryMap::new(),
            hint_text: String::new(),
        }
    }
}

/// Reading.
impl Body {
    /// The function's own region.
    pub const ROOT: Region = Region(0);

    /// A body whose entry block takes `params` and has no ops yet.
    pub fn with_params(params: &[Type]) -> Self {
        let mut body = Self::default();
        body.append_block(Self::ROOT, params);
        body
    }

    /// The function's entry block, whose arguments are its parameters.
    #[inline]
    pub fn entry(&self) -> Block {
        self.regions[Self::ROOT][0]
    }

    /// The blocks of `region`, its entry first.
    #[inline]
    pub fn blocks(&self, region: Region) -> &[Block] {
        &self.regions[region]
    }

    /// The ops of `block`, in order.
    #[inline]
    pub fn ops(&self, block: Block) -> &[Op] {
        &self.blocks[block].ops
    }

    /// The arguments of `block`.
    #[inline]
    pub fn args(&self, block: Block) -> &[Value] {
        &self.blocks[block].args
    }

    /// The last op of `block`, if it is a terminator.
    #[inline]
    pub fn terminator(&self, block: Block) -> Option<Op> {
        self.ops(block).last().copied().filter(|&op| self.kind(op).is_terminator())
    }

    /// The edges that leave `block`.
    #[inline]
    pub fn successors(&self, block: Block) -> &[Edge] {
        self.ops(block).last().map_or(&[], |&op| self.edges(op))
    }

    /// Which op this is.
    #[inline]
    pub fn kind(&self, op: Op) -> OpKind {
        self.ops[op].kind
    }

    /// Where `op` came from.
    #[inline]
    pub fn loc(&self, op: Op) -> Loc {
        self.ops[op].loc
    }

    /// The operands of `op`, without the arguments of its edges.
    #[inline]
    pub fn operands(&self, op: Op) -> &[Value] {
        &self.operands[self.ops[op].operands.range()]
    }

    /// Every value that `op` itself uses: its operands, then the arguments of its edges.
    #[inline]
    pub fn inputs(&self, op: Op) -> impl Iterator<Item = Value> {
        self.operands(op).iter().chain(self.edges(op).iter().flat_map(|edge| &edge.args)).copied()
    }

    /// The results of `op`.
    #[inline]
    pub fn results(&self, op: Op) -> Values {
        let Slice { start, len } = self.ops[op].results;
        Values(start..start + len)
    }

    /// The first result of `op`, which must have one.
    #[inline]
    pub fn result(&self, op: Op) -> Value {
        debug_assert!(self.ops[op].results.len > 0, "{} has no result", self.kind(op));
        Value(self.ops[op].results.start)
    }

    /// All the attributes of `op`.
    #[inline]
    pub fn attrs(&self, op: Op) -> &[(Name, Attr)] {
        &self.attrs[self.ops[op].attrs.range()]
    }

    /// The attribute of `op` called `key`.
    #[inline]
    pub fn attr(&self, op: Op, key: Name) -> Option<Attr> {
        self.attrs(op).iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    /// The successors of `op`.
    #[inline]
    pub fn edges(&self, op: Op) -> &[Edge] {
        match self.ops[op].control {
            0 => &[],
            control => &self.edges[self.controls[control as usize].edges.range()],
        }
    }

    /// The regions of `op`.
    #[inline]
    pub fn regions(&self, op: Op) -> &[Region] {
        match self.ops[op].control {
            0 => &[],
            control => &self.inner_regions[self.controls[control as usize].regions.range()],
        }
    }

    /// The type of `value`.
    #[inline]
    pub fn ty(&self, value: Value) -> Type {
        self.values[value].ty
    }

    /// What defines `value`.
    #[inline]
    pub fn def(&self, value: Value) -> Def {
        self.values[value].def
    }

    /// The op that `value` is a result of, if it is one.
    #[inline]
    pub fn defining_op(&self, value: Value) -> Option<Op> {
        if let Def::Result(op) = self.def(value) { Some(op) } else { None }
    }

    /// The name that the author gave `value`. It can be any text.
    #[inline]
    pub fn hint(&self, value: Value) -> Option<&str> {
        self.hint_at(self.value_hints[value])
    }

    /// The name that the author gave `block`. It can be any text.
    pub fn block_hint(&self, block: Block) -> Option<&str> {
        self.hint_at(self.blocks[block].hint)
    }

    #[inline]
    fn hint_at(&self, slice: Slice) -> Option<&str> {
        (slice.len > 0).then(|| &self.hint_text[slice.range()])
    }

    /// A bound on op ids, for sizing side tables.
    #[inline]
    pub fn op_count(&self) -> usize {
        self.ops.len()
    }

    /// A bound on value ids, for sizing side tables.
    #[inline]
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// A bound on block ids, for sizing side tables.
    pub fn block_count(&self) -> usize {
        self.blocks.len()
    }

    /// The attributes of every op that was ever created, which are quicker to scan than the ops.
    pub fn all_attrs(&self) -> &[(Name, Attr)] {
        &self.attrs
    }

    /// Calls `visit` on every block in `region` at any depth, outer blocks first.
    pub fn walk_blocks(&self, region: Region, visit: &mut impl FnMut(Block)) {
        for &block in self.blocks(region) {
            visit(block);
            for &inner in self.ops(block).iter().flat_map(|&op| self.regions(op)) {
                self.walk_blocks(inner, visit);
            }
        }
    }

    /// Calls `visit` on every op in `region` at any depth, in the order they are written.
    pub fn walk(&self, region: Region, visit: &mut impl FnMut(Op)) {
        for &block in self.blocks(region) {
            for &op in self.ops(block) {
                visit(op);
                self.regions(op).iter().for_each(|&inner| self.walk(inner, visit));
            }
        }
    }

    /// How many times each value is used.
    pub fn use_counts(&self) -> SecondaryMap<Value, u32> {
        let mut counts = SecondaryMap::new();
        counts.resize(self.value_count());
        self.walk(Self::ROOT, &mut |op| self.inputs(op).for_each(|value| counts[value] += 1));
        counts
    }
}

/// Changing.
impl Body {
    /// A new region, which belongs to no op yet.
    pub fn create_region(&mut self) -> Region {
        self.regions.push(Vec::new())
    }

    /// A new block, which is in no region yet.
    pub fn create_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// A new block at the end of `region`, with arguments of these types.
    pub fn append_block(&mut self, region: Region, args: &[Type]) -> Block {
        let block = self.create_block();
        for &ty in args {
            self.add_arg(block, ty);
        }
        self.regions[region].push(block);
        block
    }

    /// Adds an argument to `block`.
    pub fn add_arg(&mut self, block: Block, ty: Type) -> Value {
        let value = self.values.push(ValueData { ty, def: Def::Argument(block) });
        self.blocks[block].args.push(value);
        value
    }

    /// Makes `args` the arguments of `block`, whatever defined them before.
    pub fn set_args(&mut self, block: Block, args: &[Value]) {
        args.iter().for_each(|&arg| self.values[arg].def = Def::Argument(block));
        self.blocks[block].args = args.into();
    }

    /// A value that nothing defines, to use until [`Body::replace_uses`] puts the real one in.
    pub fn placeholder(&mut self, ty: Type) -> Value {
        self.values.push(ValueData { ty, def: Def::Placeholder })
    }

    /// A new op, which is in no block yet.
    pub fn create_op(&mut self, spec: &OpSpec) -> Op {
        let def = Def::Result(self.ops.next_key());
        let results = Slice { start: self.values.len() as u32, len: spec.results.len() as u32 };
        for &ty in &spec.results {
            self.values.push(ValueData { ty, def });
        }
        let mut control = 0;
        if !spec.edges.is_empty() || !spec.regions.is_empty() {
            control = self.controls.len() as u32;
            let edges = Slice::append(&mut self.edges, &spec.edges);
            let regions = Slice::append(&mut self.inner_regions, &spec.regions);
            self.controls.push(Control { edges, regions });
        }
        let operands = Slice::append(&mut self.operands, &spec.operands);
        let attrs = Slice::append(&mut self.attrs, &spec.attrs.0);
        self.ops.push(OpData { kind: spec.kind, operands, results, attrs, control, loc: spec.loc })
    }

    /// What `op` is made from, to make a changed copy of it.
    pub fn spec(&self, op: Op) -> OpSpec {
        OpSpec {
            kind: self.kind(op),
            loc: self.loc(op),
            operands: SmallVec::from_slice(self.operands(op)),
            results: self.results(op).map(|result| self.ty(result)).collect(),
            attrs: Attrs(SmallVec::from_slice(self.attrs(op))),
            edges: self.edges(op).into(),
            regions: self.regions(op).to_vec(),
        }
    }

    /// The list of `region`'s blocks.
    pub fn blocks_mut(&mut self, region: Region) -> &mut Vec<Block> {
        &mut self.regions[region]
    }

    /// The list of `block`'s ops. To rewrite a block, take this list and append to the empty one.
    #[inline]
    pub fn ops_mut(&mut self, block: Block) -> &mut Vec<Op> {
        &mut self.blocks[block].ops
    }

    /// The operands of `op`.
    #[inline]
    pub fn operands_mut(&mut self, op: Op) -> &mut [Value] {
        &mut self.operands[self.ops[op].operands.range()]
    }

    /// Gives `op` other operands, of any number.
    pub fn set_operands(&mut self, op: Op, operands: &[Value]) {
        self.ops[op].operands = Slice::append(&mut self.operands, operands);
    }

    /// The successors of `op`.
    pub fn edges_mut(&mut self, op: Op) -> &mut [Edge] {
        &mut self.edges[self.controls[self.ops[op].control as usize].edges.range()]
    }

    /// Makes `op` another kind of op, keeping all else.
    pub fn set_kind(&mut self, op: Op, kind: OpKind) {
        self.ops[op].kind = kind;
    }

    /// Gives `op` other attributes.
    pub fn set_attrs(&mut self, op: Op, attrs: &[(Name, Attr)]) {
        self.ops[op].attrs = Slice::append(&mut self.attrs, attrs);
    }

    /// Adds or replaces one attribute of `op`.
    pub fn set_attr(&mut self, op: Op, key: Name, value: Attr) {
        let mut attrs = Attrs(self.attrs(op).into());
        attrs.set(key, value);
        self.set_attrs(op, &attrs.0);
    }

    /// Gives `value` another type.
    pub fn set_type(&mut self, value: Value, ty: Type) {
        self.values[value].ty = ty;
    }

    /// Suggests a name for `value`.
    pub fn set_hint(&mut self, value: Value, hint: &str) {
        if value.index() >= self.value_hints.capacity() {
            self.value_hints.resize(self.values.len().next_power_of_two().max(FEWEST_HINTS));
        }
        self.value_hints[value] = self.store_hint(hint);
    }

    /// Gives `to` the name of `from`, unless it has one.
    pub fn inherit_hint(&mut self, to: Value, from: Value) {
        if self.hint(to).is_none() && self.hint(from).is_some() {
            self.value_hints[to] = self.value_hints[from];
        }
    }

    /// Suggests a label for `block`.
    pub fn set_block_hint(&mut self, block: Block, hint: &str) {
        self.blocks[block].hint = self.store_hint(hint);
    }

    fn store_hint(&mut self, hint: &str) -> Slice {
        let start = self.hint_text.len() as u32;
        self.hint_text.reserve(if start == 0 { 4 * FEWEST_HINTS } else { 0 });
        self.hint_text.push_str(hint);
        Slice { start, len: hint.len() as u32 }
    }

    /// Passes the operands and edge arguments of `op` through `replacement`.
    pub fn map_inputs(&mut self, op: Op, mut replacement: impl FnMut(Value) -> Value) {
        self.operands_mut(op).iter_mut().for_each(|value| *value = replacement(*value));
        let args = self.edges_mut(op).iter_mut().flat_map(|edge| &mut edge.args);
        args.for_each(|value| *value = replacement(*value));
    }

    /// Passes every use in the body through `replacement`. It visits all ops, so call it once for
    /// a whole batch of replacements.
    pub fn replace_uses(&mut self, mut replacement: impl FnMut(Value) -> Value) {
        for index in 0..self.ops.len() {
            self.map_inputs(Op::new(index), &mut replacement);
        }
    }

    /// Makes room for `ops` more ops, so that the arenas need not be copied as they grow.
    pub fn reserve(&mut self, ops: usize) {
        const OPS_IN_BLOCK: usize = 4;
        self.ops.reserve(ops);
        self.values.reserve(ops);
        self.operands.reserve(2 * ops);
        self.attrs.reserve(ops);
        self.controls.reserve(ops / OPS_IN_BLOCK);
        self.edges.reserve(ops / OPS_IN_BLOCK);
        self.blocks.reserve(ops / OPS_IN_BLOCK);
    }

    /// Gives back the room that the arenas reserved for growth.
    pub fn shrink_to_fit(&mut self) {
        self.ops.shrink_to_fit();
        self.values.shrink_to_fit();
        self.operands.shrink_to_fit();
        self.attrs.shrink_to_fit();
        self.blocks.shrink_to_fit();
        self.controls.shrink_to_fit();
        self.edges.shrink_to_fit();
    }
}

// Peak memory on large modules is mostly these two.
const _: () = assert!(size_of::<OpData>() <= 44 && size_of::<ValueData>() <= 16);
