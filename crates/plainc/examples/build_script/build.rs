//! Turns `dot.mlir` into C, and links it into the crate.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=dot.mlir");
    let text = fs::read_to_string("dot.mlir")?;
    let c = plainc::translate("dot.mlir", &text, &plainc::Options::default())?;
    let file = PathBuf::from(env::var("OUT_DIR")?).join("dot.c");
    fs::write(&file, c.source())?;
    cc::Build::new().file(file).try_compile("dot")?;
    Ok(())
}
