//! Inputs whose C must be quick to compile or to run. Each file's own check holds its limit.

use std::time::Instant;

use anyhow::Result;

use super::{Goal, Scope};
use crate::conformance::check_lines;
use crate::table::Table;
use crate::tools;

pub fn run(scope: &Scope) -> Result<Vec<Goal>> {
    let mut table = Table::new(&["input", "seconds for its check", "outcome"]);
    let mut failures = 0;
    for file in scope.files("costs", ".mlir")? {
        let start = Instant::now();
        let outcome = check_lines::check(&file);
        let seconds = format!("{:.1}", start.elapsed().as_secs_f64());
        if let Err(error) = &outcome {
            println!("FAILED {}: {error:#}\n", tools::stem(&file));
            failures += 1;
        }
        let verdict = if outcome.is_ok() { "passed" } else { "FAILED" };
        table.row([tools::stem(&file), seconds, verdict.into()]);
    }
    println!("{table}");
    Ok(vec![Goal::at_most("inputs over their limits", failures.into(), 0.0)])
}
