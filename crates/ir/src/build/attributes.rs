//! What can be said of a function or global beyond its type.

use super::{Attempt, Func, Global, Handle, ModuleBuilder};
use crate::ops::{func, ub};
use crate::{Body, Diagnostic, Item, Op, Type, Visibility, key};

/// The strictest alignment, in bytes.
const MOST_ALIGNED: u32 = 1 << 20;

/// A property of a function or global. All but `Inline` need gcc, clang or a compiler like them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Attribute<'a> {
    /// The function never returns, and has no results. Code that would return stops the program.
    NoReturn,
    /// The function is worth inlining.
    Inline,
    /// The function is seldom called.
    Cold,
    /// A public symbol gives way to another file's of its name. An external one may be missing, and
    /// its address is then null.
    Weak,
    /// The definition goes into the linker's section of this name.
    Section(&'a str),
    /// The definition's address is a multiple of this many bytes, which is a power of two.
    Align(u32),
    /// Each thread has its own copy of the global. tcc lacks this.
    ThreadLocal,
}

impl ModuleBuilder<'_> {
    /// Gives `function` an attribute.
    #[track_caller]
    pub fn function_attribute(&mut self, function: Func, attribute: Attribute) {
        let done = self.add_attribute(function.0, attribute);
        self.record(done);
    }

    /// Gives `global` an attribute.
    #[track_caller]
    pub fn global_attribute(&mut self, global: Global, attribute: Attribute) {
        let done = self.add_attribute(global.0, attribute);
        self.record(done);
    }

    fn add_attribute(&mut self, handle: Handle<usize>, attribute: Attribute) -> Attempt {
        let index = handle.open(self.stamp, "the function or global belongs to another module")?;
        let (ctx, is_external) = (self.ctx, self.is_external(index));
        let item = &mut self.items[index];
        let signature = item.signature(ctx);
        let is_private = !is_external
            && (item.visibility != Visibility::Public || item.has(key::STATIC_SPECIFIER));
        let unit = ctx.unit_attr();
        let (key, value) = match (attribute, signature) {
            (Attribute::NoReturn | Attribute::Inline | Attribute::Cold, None) => {
                return Err("only a function can have this attribute".into());
            }
            (Attribute::ThreadLocal, Some(_)) => {
                return Err("a function cannot be thread-local".into());
            }
            (Attribute::NoReturn, Some(function)) if !function.results.is_empty() => {
                return Err("a function that never returns has no results".into());
            }
            (Attribute::Weak, _) if is_private => {
                return Err("a private symbol cannot be weak".into());
            }
            (Attribute::Inline | Attribute::Section(_) | Attribute::Align(_), _) if is_external => {
                return Err(
                    "this attribute belongs to a definition, and the symbol is external".into()
                );
            }
            (Attribute::Align(bytes), _) if !bytes.is_power_of_two() || bytes > MOST_ALIGNED => {
                return Err(format!("an alignment is a power of two, up to {MOST_ALIGNED}").into());
            }
            (Attribute::NoReturn, _) => (key::PLAINC_NO_RETURN, unit),
            (Attribute::Inline, _) => {
                (key::SPECIFIERS, ctx.array_attr([ctx.string_attr("inline")]))
            }
            (Attribute::Cold, _) => (key::PLAINC_COLD, unit),
            (Attribute::Weak, _) => (key::PLAINC_WEAK, unit),
            (Attribute::Section(name), _) => (key::PLAINC_SECTION_NAME, ctx.string_attr(name)),
            (Attribute::Align(bytes), _) => {
                (key::PLAINC_ALIGN, ctx.int_attr(bytes.into(), Type::I64))
            }
            (Attribute::ThreadLocal, _) => (key::PLAINC_THREAD_LOCAL, unit),
        };
        item.attrs.set(key, value);
        Ok(())
    }

    /// Does what the attributes ask of the finished module, and reports what they rule out.
    pub(super) fn apply_attributes(&mut self) {
        let ctx = self.ctx;
        let per_thread = self.items.iter().filter(|item| item.has(key::PLAINC_THREAD_LOCAL));
        let per_thread: rustc_hash::FxHashSet<_> =
            per_thread.filter_map(|item| item.name).collect();
        for item in &mut self.items {
            let pieces = item.attr(key::PLAINC_INITIALISER).and_then(|it| ctx.as_array(it));
            let mut symbols = pieces.into_iter().flatten().filter_map(|&it| ctx.as_symbol(it));
            if let Some(name) = symbols.find(|name| per_thread.contains(name)) {
                let message =
                    format!("'{}' is thread-local, so its address is no constant", ctx.text(name));
                self.errors.push(Diagnostic::error(item.loc, message));
            }
            stop_at_returns(item);
        }
    }
}

fn stop_at_returns(item: &mut Item) {
    let never_returns = item.has(key::PLAINC_NO_RETURN);
    let Some(body) = item.body_mut().filter(|_| never_returns) else { return };
    let ends = body.blocks(Body::ROOT).iter().filter_map(|&block| body.terminator(block));
    let returns: Vec<Op> = ends.filter(|&op| body.kind(op) == func::RETURN).collect();
    returns.into_iter().for_each(|op| body.set_kind(op, ub::UNREACHABLE));
}
