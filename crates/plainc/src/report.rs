//! What a module needs of a small machine, for people to read.

use crate::lowering::Lowered;
use crate::lowering::upstream::{EntryPoint, Layer};

/// A paragraph for each function over tensors and each VM module.
pub(crate) fn of(lowered: &Lowered) -> String {
    let mut text = String::new();
    for function in &lowered.functions {
        if let Some(entry) = &function.entry {
            text += &format!("{}:\n{}{}", function.name, layers(&entry.layers), totals(entry));
        }
    }
    for module in &lowered.vm_modules {
        let has_arena = module.footprint.arena_bytes.is_some();
        let advice = if has_arena { "" } else { "; --no-malloc puts a bound on those" };
        text += &format!("{}:\n{}{advice}\n", module.prefix, module.footprint);
    }
    text
}

/// A table, in which the first layer that needs the most memory is marked.
fn layers(layers: &[Layer]) -> String {
    let row = |Layer { name, shapes, products, weight_bytes, live_bytes, .. }: &Layer| {
        [
            name.clone(),
            shapes.clone(),
            products.to_string(),
            weight_bytes.to_string(),
            live_bytes.to_string(),
        ]
    };
    let titles = ["layer", "shapes", "products", "weight bytes", "live bytes"].map(String::from);
    let rows: Vec<[String; 5]> = std::iter::once(titles).chain(layers.iter().map(row)).collect();
    let [first, second, third, fourth, fifth] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    let most = layers.iter().map(|layer| layer.live_bytes).max().filter(|&bytes| bytes > 0);
    let peak = layers.iter().position(|layer| Some(layer.live_bytes) == most).map(|at| at + 1);
    let line = |(index, [name, shapes, products, weights, live]): (usize, &[String; 5])| {
        let mark = if Some(index) == peak { "  peak" } else { "" };
        format!(
            "{name:first$}  {shapes:second$}  {products:>third$}  {weights:>fourth$}  {live:>fifth$}{mark}\n"
        )
    };
    if layers.is_empty() { String::new() } else { rows.iter().enumerate().map(line).collect() }
}

fn totals(entry: &EntryPoint) -> String {
    let sum = |of: fn(&Layer) -> u64| entry.layers.iter().map(of).fold(0, u64::saturating_add);
    let (products, weights) = (sum(|layer| layer.products), sum(|layer| layer.weight_bytes));
    let ram = match entry.arena_size {
        Some(bytes) => format!("{bytes} bytes of arena, and the stack, the inputs and the outputs"),
        None => "scratch memory from the heap; --no-malloc puts a bound on it".to_owned(),
    };
    format!(
        "work: {products} products\nflash: {weights} bytes of weights, and the code\nRAM: {ram}\n"
    )
}
