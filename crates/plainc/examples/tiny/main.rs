//! A compiler for a small language with functions, loops, arrays and recursive structs.
//!
//! ```sh
//! cargo run --example tiny -- crates/plainc/examples/tiny/primes.tiny > primes.c
//! cc primes.c -o primes && ./primes
//! ```
//!
//! `parse.rs` is an ordinary parser. `generate.rs` is the part that uses plainc.

mod generate;
mod parse;

use std::error::Error;

fn compile(file: &str, text: &str, options: &plainc::Options) -> Result<String, Box<dyn Error>> {
    let program = parse::program(text).map_err(|error| format!("{file}:{error}"))?;
    let ctx = plainc::Context::new();
    let module = generate::module(&ctx, file, &program)?;
    Ok(plainc::translate_module(&ctx, module, options)?.source())
}

fn main() -> Result<(), Box<dyn Error>> {
    let file = std::env::args().nth(1).ok_or("usage: tiny FILE [-g]")?;
    let line_directives = std::env::args().any(|argument| argument == "-g");
    let options = plainc::Options { line_directives, ..Default::default() };
    print!("{}", compile(&file, &std::fs::read_to_string(&file)?, &options)?);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRIMES: &str = include_str!("primes.tiny");

    #[test]
    fn the_sample_runs() {
        let c = compile("primes.tiny", PRIMES, &Default::default()).unwrap();
        assert_eq!(plainc_testing::run(&c), "129\n29\n23\n19\n17\n13\n11\n7\n5\n3\n2\n");
        assert!(!c.contains("goto"), "{c}");
    }

    #[test]
    fn line_directives_name_the_users_source() {
        let options = plainc::Options { line_directives: true, ..Default::default() };
        let c = compile("primes.tiny", PRIMES, &options).unwrap();
        assert!(c.contains("#line 6 \"primes.tiny\""), "{c}");
        assert!(plainc_testing::run(&c).starts_with("129\n"));
    }

    #[test]
    fn every_mistake_is_reported_where_it_is() {
        let text = "fn start() {\n  print missing\n  let a = new [3]\n  print a + 1\n}";
        let message = compile("bad.tiny", text, &Default::default()).unwrap_err().to_string();
        assert!(message.contains("bad.tiny:2:3: unknown variable 'missing'"), "{message}");
        assert!(message.contains("bad.tiny:4:3: both sides must have one type"), "{message}");
        assert_eq!(message.matches("error").count(), 2, "{message}");
    }
}
