//! Builds many functions at once.

use std::sync::Arc;

use rayon::prelude::*;

use super::function::Head;
use super::{Func, FunctionBuilder, ModuleBuilder, Stamp};
use crate::Item;

/// The items of a module, lent to the builders that work for it on other threads.
#[derive(Debug)]
pub(super) struct Lender {
    pub(super) stamp: Stamp,
    pub(super) items: Vec<Item>,
}

impl<'c> ModuleBuilder<'c> {
    /// As [`ModuleBuilder::define`] for each of `functions`, on all cores. `build` is told the place
    /// of its function among them, and the module is the same whatever the number of threads.
    ///
    /// What one call declares through [`FunctionBuilder::module`] is for that call alone, so
    /// declare first whatever several functions use.
    ///
    /// ```
    /// use plainc_ir::build::{Linkage, ModuleBuilder};
    /// use plainc_ir::{Context, Type};
    ///
    /// let ctx = Context::new();
    /// let mut module = ModuleBuilder::new(&ctx);
    /// let functions = ["zero", "one"].map(|name| module.function(name, Linkage::Public, &[], &[Type::I32]));
    /// module.define_each(&functions, |index, f| {
    ///     let number = f.int(Type::I32, index as i64);
    ///     f.ret(&[number]);
    /// });
    /// plainc_ir::verify(&ctx, module.finish()?)?;
    /// # Ok::<(), plainc_ir::Diagnostics>(())
    /// ```
    #[track_caller]
    pub fn define_each(
        &mut self,
        functions: &[Func],
        build: impl Fn(usize, &mut FunctionBuilder<'_, 'c>) + Sync,
    ) {
        let mut claimed = Vec::with_capacity(functions.len());
        for (place, &function) in functions.iter().enumerate() {
            claimed.extend(self.claim(function).map(|index| (place, index)));
        }
        let lender = Arc::new(Lender { stamp: self.stamp, items: std::mem::take(&mut self.items) });
        let define = |&(place, index): &(usize, usize)| {
            let mut part = Self::new(self.ctx);
            part.lenders = self.lenders.iter().chain([&lender]).cloned().collect();
            part.loc = self.loc;
            let body =
                part.build_body(Head::of(self.ctx, &lender.items[index]), |f| build(place, f));
            part.check_defined();
            part.lenders.clear();
            (body, part)
        };
        let built: Vec<_> = claimed.par_iter().map(define).collect();
        self.items = Arc::try_unwrap(lender).map_or_else(|it| it.items.clone(), |it| it.items);
        for ((_, index), (body, part)) in claimed.into_iter().zip(built) {
            self.items[index].content = body.into();
            self.items.extend(part.items);
            self.errors.extend(part.errors);
            self.tail_calls.extend(part.tail_calls);
            self.is_untyped |= part.is_untyped;
        }
    }
}
