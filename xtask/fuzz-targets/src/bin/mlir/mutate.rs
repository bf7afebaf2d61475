//! Edits of whole words and lines. Most edits of bytes stop in the parser, and these reach the
//! later stages far more often.

use fastrand::Rng;
use plainc::ir::OpKind;

#[rustfmt::skip]
const TYPES: &[&str] = &[
    "i1", "i8", "i16", "i32", "i64", "ui8", "ui32", "ui64", "si16", "i0", "i7", "i128", "index",
    "f16", "bf16", "f32", "f64", "f80", "none", "vector<4xi32>", "tuple<>", "tuple<i1, f32>",
    "tensor<2xi8>", "memref<f32>", "memref<0x?xi8>", "memref<*xf32>", "complex<f32>", "(() -> ())",
    "!emitc.size_t", "!emitc.ptr<i8>", "!emitc.array<2xi32>", "!emitc.opaque<\"T\">",
    "!emitc.lvalue<i32>", "!c.void", "!c.atomic<i32>", "!c.qualified<i32, const>",
    "!c.struct<\"s\", [a: i8]>", "!c.unsized_array<i8>", "!vm.ref<?>", "!vm.buffer", "!vm.list<?>",
];

#[rustfmt::skip]
const NUMBERS: &[&str] = &[
    "0", "1", "-1", "2", "3", "31", "32", "64", "255", "65536", "2147483647", "-2147483648",
    "4294967295", "4611686018427387904", "9223372036854775807", "-9223372036854775808", "?",
];

/// `text` with one edit, or `None` to leave this turn to libFuzzer's own edits.
pub fn mutate(text: &str, seed: u32) -> Option<String> {
    let rng = &mut Rng::with_seed(seed.into());
    match rng.u8(..8) {
        0 => None,
        1 | 2 => edit_line(text, rng),
        _ => edit_word(text, rng),
    }
}

fn edit_line(text: &str, rng: &mut Rng) -> Option<String> {
    let mut lines: Vec<&str> = text.lines().collect();
    let (from, to) = (rng.choice(0..lines.len())?, rng.choice(0..lines.len())?);
    match rng.u8(..4) {
        0 => drop(lines.remove(from)),
        1 => lines.insert(to, lines[from]),
        2 => lines[to] = lines[from],
        _ => lines.swap(from, to),
    }
    Some(lines.join("\n"))
}

fn edit_word(text: &str, rng: &mut Rng) -> Option<String> {
    let mut words = words(text);
    let candidates: Vec<usize> = (0..words.len()).filter(|&at| is_word(words[at])).collect();
    let at = *rng.choice(&candidates)?;
    let old = words[at];
    let (new, everywhere) = if TYPES.contains(&old) {
        (*rng.choice(TYPES)?, rng.u8(..4) > 0)
    } else if old.parse::<i64>().is_ok() {
        (*rng.choice(NUMBERS)?, rng.bool())
    } else if let Some(row) = OpKind::all().position(|kind| kind.name() == old) {
        // Ops that are near each other in the table mostly have one form.
        (OpKind::all().nth((row + rng.usize(..13)).saturating_sub(6))?.name(), false)
    } else {
        let alike = candidates.iter().map(|&at| words[at]).filter(|it| it[..1] == old[..1]);
        (rng.choice(alike.collect::<Vec<_>>())?, false)
    };
    words[at] = new;
    words.iter_mut().filter(|word| everywhere && **word == old).for_each(|word| *word = new);
    Some(words.concat())
}

/// Cuts `text` into words and single other characters. A shape comes apart at each `x`.
fn words(mut text: &str) -> Vec<&str> {
    let mut words: Vec<&str> = Vec::new();
    while let Some(first) = text.chars().next() {
        let is_number = first.is_ascii_digit();
        let continues = |next: char| match is_number {
            true => next.is_ascii_digit(),
            false => next.is_ascii_alphanumeric() || next == '_' || next == '.',
        };
        let in_shape = first == 'x' && words.last().is_some_and(|it| is_dimension(it));
        let length = match is_word(text) && !in_shape {
            true => text[1..].find(|next| !continues(next)).map_or(text.len(), |end| end + 1),
            false => first.len_utf8(),
        };
        words.push(&text[..length]);
        text = &text[length..];
    }
    words
}

fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphanumeric() || "%^@!".contains(first))
}

fn is_dimension(word: &str) -> bool {
    word == "?" || word.parse::<u64>().is_ok()
}
