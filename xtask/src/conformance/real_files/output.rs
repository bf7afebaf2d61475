//! Compares what two programs printed.

use anyhow::{Result, bail, ensure};

/// How far two printed numbers may be apart, in relation to their size.
const TOLERANCE: f64 = 1e-4;
/// The same for floats of 16 bits.
const COARSE_TOLERANCE: f64 = 3e-2;

/// What starts the line that names a value, whose elements follow.
pub const HEADING: &str = "# ";

fn is_close(found: &str, expected: &str, slack: impl Fn(f64) -> f64) -> bool {
    let near = |(a, b): (f64, f64)| (a - b).abs() <= slack(b) || (a.is_nan() && b.is_nan());
    found == expected || found.parse().ok().zip(expected.parse().ok()).is_some_and(near)
}

/// Word for word, but for addresses, rounding, and the results that `plainc run` adds.
pub fn same_printout(printed: &str, expected: &str) -> Result<()> {
    fn words(text: &str) -> Vec<&str> {
        let lines = text.lines().filter(|line| !line.starts_with("result["));
        let words = lines.flat_map(|line| line.split([' ', ',', '(', ')', '[', ']']));
        words.filter(|word| !word.is_empty()).collect()
    }
    let (printed, expected) = (words(printed), words(expected));
    for (index, (found, &wanted)) in printed.iter().zip(&expected).enumerate() {
        let fits =
            wanted == "ADDRESS" || is_close(found, wanted, |it| TOLERANCE * it.abs().max(1.0));
        ensure!(fits, "word {index} is '{found}', not '{wanted}'");
    }
    ensure!(
        printed.len() == expected.len(),
        "printed {} words, not {}",
        printed.len(),
        expected.len()
    );
    Ok(())
}

/// Each heading, which ends in an element type, and the numbers under it. Integers must be equal.
/// Sums of floats may differ in order, so those are measured against the largest under the heading.
pub fn same_values(printed: &str, expected: &str) -> Result<()> {
    let mut found = printed.split(HEADING);
    for section in expected.split(HEADING) {
        let heading = section.lines().next().unwrap_or_default();
        let Some(other) = found.next().filter(|it| it.lines().count() == section.lines().count())
        else {
            bail!("{heading} is missing, or has another size");
        };
        let numbers = section.lines().filter_map(|line| line.parse::<f64>().ok());
        let largest = numbers.filter(|it| it.is_finite()).fold(0.0, |most, it| it.abs().max(most));
        let slack = match heading.rsplit(' ').next() {
            Some("f32" | "f64") => TOLERANCE * largest,
            Some("f16" | "bf16") => COARSE_TOLERANCE * largest,
            _ => -1.0,
        };
        for (index, (found, wanted)) in other.lines().zip(section.lines()).skip(1).enumerate() {
            ensure!(
                is_close(found, wanted, |_| slack),
                "{heading}: element {index} is {found}, not {wanted}"
            );
        }
    }
    Ok(())
}
