//! Generated modules to translate. Each is a function of its size alone.

pub mod emitc;
pub mod upstream;
pub mod vm;

/// The text of each of `0..count`, joined.
fn repeat(count: usize, text: impl FnMut(usize) -> String) -> String {
    (0..count).map(text).collect()
}

/// A dense attribute of `count` random floats, in hexadecimal as MLIR prints large ones.
fn random_floats(count: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut text = String::from("dense<\"0x");
    for _ in 0..count {
        let bits = (random.f32() - 0.5).to_bits().swap_bytes();
        let digit =
            |place: u32| char::from(b"0123456789ABCDEF"[(bits >> (4 * place)) as usize & 15]);
        text.extend((0..8).rev().map(digit));
    }
    text + "\">"
}
