//! IR to MLIR text.

mod names;
mod writer;

use plainc_ir::{Context, Module, Position, Printer, Type, write_string};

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
    finish(writer.into_printer())
}

/// The text of `ty`, after the definitions of the structs in it.
pub fn print_type(ctx: &Context, ty: Type) -> String {
    let mut printer = Printer::new(ctx);
    printer.ty(ty);
    finish(printer)
}

/// Puts the definitions of named types before the text, and the resources after it.
fn finish(mut printer: Printer) -> String {
    let mut text = std::mem::take(&mut printer.out);
    let mut next = 0;
    while let Some(&ty) = printer.defined_types.get_index(next) {
        printer.display(format_args!("!definition{next} = "));
        printer.type_definition(ty);
        printer.text("\n");
        next += 1;
    }
    text.insert_str(0, &printer.out);
    if !printer.resources.is_empty() {
        text.push_str("\n{-#\n  dialect_resources: {\n    builtin: {");
        for (index, (&name, &(alignment, bytes))) in printer.resources.iter().enumerate() {
            text.push_str(if index > 0 { ",\n      " } else { "\n      " });
            write_string(&mut text, printer.ctx.text(name).as_bytes());
            let alignment = const_hex::encode_upper(alignment.to_le_bytes());
            text.extend([": \"0x", &alignment, &const_hex::encode_upper(bytes), "\""]);
        }
        text.push_str("\n    }\n  }\n#-}\n");
    }
    text
}

pub(crate) fn write_location(out: &mut String, position: Option<&Position>) {
    let Some(Position { file, line, column }) = position else {
        return out.push_str("loc(unknown)");
    };
    out.push_str("loc(");
    write_string(out, file.as_bytes());
    out.push_str(&format!(":{line}:{column})"));
}
