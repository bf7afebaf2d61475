//! The inside of a function: regions, blocks, and the names of values.

use plainc_ir::ops::emitc;
use plainc_ir::{Block, Body, Content, Def, Diagnostic, Loc, OpKind, OpSpec, Region, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Nesting, Parser};
use crate::scanner::{Parse, error_at};
use crate::upgrade;

/// A name that a region's entry block gives to one of its arguments.
#[derive(Clone, Copy)]
pub(crate) struct Argument<'s> {
    pub(crate) name: &'s str,
    pub(crate) loc: Loc,
    pub(crate) ty: Type,
}

/// `%name` or `%name:count`, before the `=` of an op.
pub(super) struct ResultName<'s> {
    name: &'s str,
    count: usize,
    loc: Loc,
}

/// The function being read.
#[derive(Default)]
pub(super) struct Function<'s> {
    body: Body,
    names: Names<'s>,
    /// The value that each placeholder turned out to be.
    resolved: FxHashMap<Value, Value>,
    /// The labels of the innermost region, and where each is first used until it is defined.
    labels: FxHashMap<&'s str, (Block, Option<Loc>)>,
    has_old_spelling: bool,
}

#[derive(Default)]
struct Names<'s> {
    /// The first value that a name stands for, and how many follow it.
    visible: FxHashMap<&'s str, (Value, usize)>,
    /// The names of `visible` that nested regions defined, in order, to forget them afterwards.
    nested: Vec<&'s str>,
    open_regions: usize,
    /// Placeholders for values that are used before their definition, with their first use.
    awaited: FxHashMap<&'s str, Vec<(usize, Value, Loc)>>,
}

/// The type of a placeholder until a use states one.
const UNSTATED: Type = Type::NONE;

fn nth_value(first: Value, index: usize) -> Value {
    Value::from_u32(first.as_u32() + index as u32)
}

impl<'s> Parser<'s> {
    /// The function being read, for the types of its values and for ops that a form implies.
    pub(crate) fn body(&mut self) -> &mut Body {
        &mut self.function.body
    }

    /// `{ blocks }`, as the content of a function of kind `owner`. No blocks is no content.
    pub(crate) fn function_body(&mut self, owner: OpKind, args: &[Argument<'s>]) -> Parse<Content> {
        self.region_into(Body::ROOT, owner, args)?;
        self.check_all_defined()?;
        self.function.names.visible.clear();
        // Clearing takes as long as the table is large, which one long function must not decide.
        self.function.names.visible.shrink_to(1024);
        let mut body = std::mem::take(&mut self.function.body);
        let resolved = std::mem::take(&mut self.function.resolved);
        if !resolved.is_empty() {
            body.replace_uses(|value| resolved.get(&value).copied().unwrap_or(value));
        }
        if std::mem::take(&mut self.function.has_old_spelling) {
            upgrade::run(self.ctx, &mut body);
        }
        body.shrink_to_fit();
        Ok(if body.blocks(Body::ROOT).is_empty() { Content::None } else { body.into() })
    }

    /// `{ blocks }`, as a region of an op of kind `owner`, whose entry block takes `args`.
    pub(crate) fn region(&mut self, owner: OpKind, args: &[Argument<'s>]) -> Parse<Region> {
        let region = self.body().create_region();
        let mark = self.function.names.nested.len();
        self.function.names.open_regions += 1;
        self.region_into(region, owner, args)?;
        let names = &mut self.function.names;
        names.open_regions -= 1;
        names.nested.drain(mark..).for_each(|name| _ = names.visible.remove(name));
        Ok(region)
    }

    /// As [`Parser::region`], for a region whose last op, a `terminator` without operands, may
    /// be left out.
    pub(crate) fn region_ending_in(
        &mut self,
        terminator: OpKind,
        owner: &OpSpec,
        args: &[Argument<'s>],
    ) -> Parse<Region> {
        let region = self.region(owner.kind, args)?;
        let block = self.last_block(region);
        let body = self.body();
        if body.terminator(block).is_none() {
            let op = body.create_op(&OpSpec::new(terminator, owner.loc));
            body.ops_mut(block).push(op);
        }
        Ok(region)
    }

    /// The last block of `region`, which gets one if it was written `{}`.
    pub(crate) fn last_block(&mut self, region: Region) -> Block {
        let body = self.body();
        body.blocks(region).last().copied().unwrap_or_else(|| body.append_block(region, &[]))
    }

    /// As [`Parser::region`], for a region that sees no names but `args`.
    pub(crate) fn isolated_region(
        &mut self,
        owner: OpKind,
        args: &[Argument<'s>],
    ) -> Parse<Region> {
        let outer = std::mem::take(&mut self.function.names);
        let region = self.region(owner, args)?;
        self.check_all_defined()?;
        self.function.names = outer;
        Ok(region)
    }

    fn check_all_defined(&self) -> Parse {
        let uses = self.function.names.awaited.iter().map(|(name, uses)| (name, uses[0].2));
        match uses.min_by_key(|(_, loc)| loc.bytes().map(|bytes| bytes.start)) {
            Some((name, loc)) => {
                error_at(loc, format!("use of undeclared SSA value name '%{name}'"))
            }
            None => Ok(()),
        }
    }

    fn region_into(&mut self, region: Region, owner: OpKind, args: &[Argument<'s>]) -> Parse {
        self.expect("{")?;
        let outer_labels = std::mem::take(&mut self.function.labels);
        let outer_parent = std::mem::replace(&mut self.parent, owner);
        self.nested(Nesting::Region, |this| this.blocks(region, args))?;
        self.parent = outer_parent;
        let labels = std::mem::replace(&mut self.function.labels, outer_labels);
        let undefined = labels.into_iter().filter_map(|(name, (_, used))| Some((name, used?)));
        match undefined.min_by_key(|(_, loc)| loc.bytes().map(|bytes| bytes.start)) {
            Some((name, loc)) => {
                error_at(loc, format!("reference to an undefined block '^{name}'"))
            }
            None => Ok(()),
        }
    }

    fn blocks(&mut self, region: Region, args: &[Argument<'s>]) -> Parse {
        let mut block = match self.peek() {
            b'}' if args.is_empty() => return self.expect("}"),
            b'^' if args.is_empty() => self.block_header(region)?,
            b'^' => return self.expected("an op: the entry block's arguments are already named"),
            _ => self.body().append_block(region, &[]),
        };
        args.iter().try_for_each(|&arg| self.define_argument(block, arg))?;
        while !self.eat("}") {
            match self.peek() {
                b'^' => block = self.block_header(region)?,
                _ => self.op(block)?,
            }
        }
        Ok(())
    }

    fn block_header(&mut self, region: Region) -> Parse<Block> {
        let (loc, mut ahead) = (self.loc(), self.scanner);
        let block = self.successor()?;
        let name = ahead.name_after(b'^').unwrap_or_default();
        if self.function.labels.insert(name, (block, None)).is_some_and(|(_, used)| used.is_none())
        {
            return error_at(loc, format!("redefinition of block '^{name}'"));
        }
        self.body().blocks_mut(region).push(block);
        if !name.trim_start_matches("bb").bytes().all(|byte| byte.is_ascii_digit()) {
            self.body().set_block_hint(block, name);
        }
        if self.eat("(") {
            self.list_until(")", |this| {
                let argument = this.typed_argument()?;
                this.trailing_location()?;
                this.define_argument(block, argument)
            })?;
        }
        self.expect(":").map(|()| block)
    }

    /// `^label`.
    pub(crate) fn successor(&mut self) -> Parse<Block> {
        let start = self.offset();
        let Some(name) = self.name_after(b'^') else { return self.expected("a block name") };
        let loc = self.loc_since(start);
        let Function { labels, body, .. } = &mut self.function;
        Ok(labels.entry(name).or_insert_with(|| (body.create_block(), Some(loc))).0)
    }

    /// `%name`, as the name of an argument of type `ty`.
    pub(crate) fn argument(&mut self, ty: Type) -> Parse<Argument<'s>> {
        let start = self.offset();
        match self.name_after(b'%') {
            Some(name) => Ok(Argument { name, loc: self.loc_since(start), ty }),
            None => self.expected("an SSA name, such as '%x'"),
        }
    }

    /// `%name: type`.
    pub(crate) fn typed_argument(&mut self) -> Parse<Argument<'s>> {
        let argument = self.argument(UNSTATED)?;
        self.expect(":")?;
        Ok(Argument { ty: self.ty()?, ..argument })
    }

    fn define_argument(&mut self, block: Block, Argument { name, loc, ty }: Argument<'s>) -> Parse {
        let value = self.body().add_arg(block, ty);
        self.define(&ResultName { name, count: 1, loc }, value)
    }

    fn define(&mut self, &ResultName { name, count, loc }: &ResultName<'s>, first: Value) -> Parse {
        let Function { body, names, .. } = &mut self.function;
        if names.visible.insert(name, (first, count)).is_some() {
            return error_at(loc, format!("redefinition of SSA value '%{name}'"));
        } else if names.open_regions > 0 {
            names.nested.push(name);
        }
        if !name.starts_with(|c: char| c.is_ascii_digit()) {
            body.set_hint(first, name);
            (1..count).for_each(|index| body.inherit_hint(nth_value(first, index), first));
        }
        if names.awaited.is_empty() {
            return Ok(());
        }
        for (index, placeholder, used) in names.awaited.remove(name).unwrap_or_default() {
            if index >= count {
                return error_at(used, format!("'%{name}' has no result #{index}"));
            }
            let (value, stated) = (nth_value(first, index), self.body().ty(placeholder));
            self.function.resolved.insert(placeholder, value);
            if stated != UNSTATED {
                self.state_type(value, stated, used);
            }
        }
        Ok(())
    }

    /// `%name` or `%name#index`, as an operand.
    pub(crate) fn value(&mut self) -> Parse<Value> {
        let start = self.offset();
        let Some(name) = self.name_after(b'%') else { return self.expected("an SSA value") };
        let has_index = self.touches(b'#') && self.eat("#");
        let index = if has_index { self.integer()? as u32 as usize } else { 0 };
        let (loc, whole) = (self.loc_since(start), &self.text_since(start)[1..]);
        let Function { body, names, .. } = &mut self.function;
        match names.visible.get(name) {
            Some(&(first, count)) if index < count => Ok(nth_value(first, index)),
            // An expression's argument is named after its operand, index and all.
            _ if has_index && names.visible.contains_key(whole) => Ok(names.visible[whole].0),
            Some(_) => error_at(loc, format!("'%{name}' has no result #{index}")),
            None => {
                let placeholder = body.placeholder(UNSTATED);
                names.awaited.entry(name).or_default().push((index, placeholder, loc));
                Ok(placeholder)
            }
        }
    }

    /// Records that the text at `loc` gives `value` the type `stated`.
    pub(crate) fn state_type(&mut self, value: Value, stated: Type, loc: Loc) {
        let body = &mut self.function.body;
        let actual = body.ty(value);
        if actual == UNSTATED && body.def(value) == Def::Placeholder {
            body.set_type(value, stated);
        } else if actual != stated {
            let name = body.hint(value).map_or("a value".into(), |name| format!("'%{name}'"));
            let (stated, actual) = (self.ctx.show(stated), self.ctx.show(actual));
            let message = format!("{name} is used as type '{stated}', but has type '{actual}'");
            self.errors.push(Diagnostic::error(loc, message));
        }
    }

    /// Reads `%a, %b:2 =`, if that is next.
    pub(super) fn result_names(&mut self) -> Parse<SmallVec<[ResultName<'s>; 1]>> {
        let mut names = SmallVec::new();
        while self.peek() == b'%' {
            let Argument { name, loc, .. } = self.argument(UNSTATED)?;
            let count = if self.eat(":") { self.integer()?.clamp(1, u32::MAX.into()) } else { 1 };
            names.push(ResultName { name, count: count as usize, loc });
            if !self.eat(",") {
                return self.expect("=").map(|()| names);
            }
        }
        if names.is_empty() { Ok(names) } else { self.expected("an SSA name") }
    }

    /// Whether an operand is next, and not the result of the next op.
    pub(crate) fn is_at_operand(&mut self) -> bool {
        let here = self.scanner;
        let found = self.peek() == b'%' && (!self.starts_line() || self.result_names().is_err());
        self.scanner = here;
        found
    }

    fn op(&mut self, block: Block) -> Parse {
        let names = self.result_names()?;
        let (mut draft, is_generic) = self.op_name()?;
        if draft.kind.is_item() && !matches!(draft.kind, emitc::VERBATIM | emitc::INCLUDE) {
            return draft.error("cannot be inside a function");
        }
        self.rest_of_op(&mut draft, is_generic)?;
        self.append(block, &draft, &names)
    }

    fn append(&mut self, block: Block, spec: &OpSpec, names: &[ResultName<'s>]) -> Parse {
        let Function { body, has_old_spelling, .. } = &mut self.function;
        let op = body.create_op(spec);
        body.ops_mut(block).push(op);
        *has_old_spelling |= upgrade::may_be_old(self.ctx, body, op);
        let named: usize = names.iter().map(|name| name.count).sum();
        if named > 0 && named != spec.results.len() {
            let (kind, count) = (spec.kind, spec.results.len());
            return error_at(
                spec.loc,
                format!("'{kind}' op has {count} results, but {named} are named"),
            );
        }
        let mut results = body.results(op);
        for name in names {
            let Some(first) = results.clone().next() else { break };
            results.nth(name.count - 1);
            self.define(name, first)?;
        }
        Ok(())
    }
}
