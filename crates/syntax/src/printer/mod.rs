//! IR to MLIR text.

mod names;
mod writer;

use std::collections::BTreeMap;

use plainc_ir::{Context, Module, Position, Printer, Source, Type, write_key, write_string};
use rustc_hash::FxHashSet;

use crate::resources::{self, CONSTANTS};
use crate::scanner::Scanner;

pub(crate) use names::is_value_name;
pub(crate) use writer::{Entry, OpView, Writer, Written};

/// Which of MLIR's two spellings of ops to print.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// Each op's own syntax, where it has one.
    #[default]
    Custom,
    /// `"dialect.op"(operands) : type`, for every op.
    Generic,
}

/// The text of `module`, which [`parse`](crate::parse) reads back as the same module.
pub fn print(ctx: &Context, module: &Module, form: Form) -> String {
    let mut writer = Writer::new(ctx, form);
    writer.item(&module.root);
    writer.text("\n");
    finish(writer.into_printer(), module.source.as_deref())
}

/// The text of `ty`, after the definitions of the structs in it.
pub fn print_type(ctx: &Context, ty: Type) -> String {
    let mut printer = Printer::new(ctx);
    printer.ty(ty);
    finish(printer, None)
}

/// Puts the definitions of named types before the text, and the resources after it.
fn finish(mut printer: Printer, source: Option<&Source>) -> String {
    let mut text = std::mem::take(&mut printer.out);
    let mut next = 0;
    while let Some(&ty) = printer.defined_types.get_index(next) {
        printer.display(format_args!("!definition{next} = "));
        printer.type_definition(ty);
        printer.text("\n");
        next += 1;
    }
    text.insert_str(0, &printer.out);
    let mut sections = Sections::new();
    let mut add = |[section, owner]: [&str; 2], key: &str, value: String| {
        let owners = sections.entry(section.into()).or_default();
        owners.entry(owner.into()).or_default().push((key.into(), value));
    };
    for (&name, &(alignment, bytes)) in &printer.resources {
        add(CONSTANTS, printer.ctx.text(name), blob_text(alignment, bytes));
    }
    // An attribute that is only text may name a constant too, and the other entries are tools' own.
    let entries = source.and_then(|source| resources::entries(source).ok()).unwrap_or_default();
    let named = if entries.is_empty() { FxHashSet::default() } else { named_constants(&text) };
    for mut entry in entries {
        let is_written = printer.resources.contains_key(&printer.ctx.name(&entry.key));
        if entry.group != CONSTANTS || (named.contains(&*entry.key) && !is_written) {
            let (start, blob) =
                (entry.value.offset(), source.map(|it| resources::blob(it, entry.value)));
            let value = match blob {
                Some(Ok((alignment, bytes))) => blob_text(alignment, &bytes),
                _ => entry.value.skip_token().map_or("", |()| entry.value.text_since(start)).into(),
            };
            add([&entry.group[0], &entry.group[1]], &entry.key, value);
        }
    }
    write_sections(&mut text, sections);
    text
}

/// Keys and the text of their values, by section and then by owner.
type Sections = BTreeMap<String, BTreeMap<String, Vec<(String, String)>>>;

fn blob_text(alignment: u32, bytes: &[u8]) -> String {
    let alignment = const_hex::encode_upper(alignment.to_le_bytes());
    ["\"0x", &alignment, &const_hex::encode_upper(bytes), "\""].concat()
}

/// The key of each `dense_resource<key>` in `text`.
fn named_constants(text: &str) -> FxHashSet<String> {
    let key = |rest| Some(Scanner::new(rest).key().ok()?.into_owned());
    text.split("dense_resource<").skip(1).filter_map(key).collect()
}

fn write_sections(text: &mut String, sections: Sections) {
    if sections.is_empty() {
        return;
    }
    let open = |text: &mut String, index: usize, depth: usize| {
        text.extend([if index > 0 { ",\n" } else { "\n" }, &"  ".repeat(depth)]);
    };
    text.push_str("\n{-#");
    for (index, (section, owners)) in sections.into_iter().enumerate() {
        open(text, index, 1);
        write_key(text, &section);
        text.push_str(": {");
        for (index, (owner, entries)) in owners.into_iter().enumerate() {
            open(text, index, 2);
            write_key(text, &owner);
            text.push_str(": {");
            for (index, (key, value)) in entries.into_iter().enumerate() {
                open(text, index, 3);
                write_key(text, &key);
                text.extend([": ", &value]);
            }
            text.push_str("\n    }");
        }
        text.push_str("\n  }");
    }
    text.push_str("\n#-}\n");
}

pub(crate) fn write_location(out: &mut String, position: Option<&Position>) {
    let Some(Position { file, line, column }) = position else {
        return out.push_str("loc(unknown)");
    };
    out.push_str("loc(");
    write_string(out, file.as_bytes());
    out.push_str(&format!(":{line}:{column})"));
}
