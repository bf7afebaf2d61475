//! A whole translation unit: its items are printed in parallel, and then put in order.

mod clashes;
mod global;
mod header;
mod items;
mod page;
mod prelude;
mod prototype;
mod source;
mod split;
mod usage;

use plainc_ir::{Context, Diagnostic, Diagnostics, Item, Module, key};
use rustc_hash::FxHashSet;

use crate::attrs::text_of;
use crate::names::symbols::Symbols;
use crate::options::Options;
use crate::output::Output;
use crate::shared::Shared;
use crate::text;
use clashes::Library;
use items::Unit;
use split::Split;

pub(crate) fn emit(
    ctx: &Context,
    module: &Module,
    options: &Options,
) -> Result<Output, Vec<Diagnostic>> {
    // Only the text of functions can show that a name is taken, that a global is named in text, or
    // which files need a private symbol. Then they are printed again.
    let (mut avoided, mut spelled_out) = (FxHashSet::default(), FxHashSet::default());
    let mut split: Option<Split> = None;
    loop {
        let shared_ids = split.as_ref().map_or(&[][..], |split| &split.shared);
        let (symbols, entries) = Symbols::new(ctx, &module.root, options, &avoided, shared_ids);
        let source = module.source.as_deref();
        let shared = Shared { ctx, options, source, symbols, spelled_out: &spelled_out };
        let mut unit = Unit::new(&shared, &entries)?;
        unit.drop_unused_support();
        let included = unit.included();
        let (clashes, named) = (unit.clashes(&included), unit.packed_in_text());
        if split.is_none() && !(clashes.is_empty() && named.is_empty()) {
            avoided.extend(clashes);
            spelled_out.extend(named);
        } else if split.is_none() && options.split > 1 {
            split = Some(unit.split().map_err(|error| vec![*error])?);
        } else {
            let library = unit.meet_library(included)?;
            unit.check_overloads()?;
            let warnings = Diagnostics::new(ctx, module.source.as_ref(), unit.lost_names()?);
            return unit
                .output(&module.root, &library, split.as_ref(), warnings)
                .map_err(|error| vec![*error]);
        }
    }
}

impl Unit<'_> {
    fn output(
        self,
        root: &Item,
        library: &Library,
        split: Option<&Split>,
        warnings: Diagnostics,
    ) -> Result<Output, Box<Diagnostic>> {
        self.check_recursion()?;
        let symbols = self.shared.symbols.list.values().rev();
        let names =
            symbols.filter_map(|symbol| Some((symbol.item.name?, symbol.name.clone()))).collect();
        let mut opening = String::new();
        if let Ok(comment) = text_of(self.shared.ctx, root, key::PLAINC_COMMENT) {
            text::comment(&mut opening, 0, comment);
            opening.push('\n');
        }
        let header = self.header()?;
        let (mut chunks, parts) = self.source(&header, library, split)?;
        chunks.insert(0, opening.clone());
        Ok(Output { chunks, parts, header: opening + &header.text, names, warnings })
    }
}
