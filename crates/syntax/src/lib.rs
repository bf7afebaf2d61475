//! Reads MLIR text and bytecode into plainc's IR, and prints it back.
//!
//! The spellings of every supported release are read into one IR. What is printed is LLVM 22's
//! spelling for upstream dialects and IREE 3.14's for the VM.
//!
//! ```
//! use plainc_ir::{Context, Source};
//! use plainc_syntax::{Form, parse, print};
//!
//! let ctx = Context::new();
//! let source = Source::new("old.mlir", r#"func.func @f() { emitc.call "g"() : () -> ()  return }"#);
//! let module = parse(&ctx, &source)?;
//! assert!(print(&ctx, &module, Form::Custom).contains(r#"emitc.call_opaque "g"()"#));
//! # Ok::<(), plainc_ir::Diagnostics>(())
//! ```

mod bytecode;
mod forms;
mod input;
mod parser;
mod printer;
mod resources;
mod scanner;
mod segments;
mod unsupported;
mod upgrade;

pub use input::read;
pub use parser::{parse, parse_type};
pub use printer::{Form, print, print_type};
