//! The int8 MLPerf Tiny models under qemu, beside the counts that the corpus records for CMSIS-NN
//! and TFLite Micro. qemu counts instructions, not cycles.

use anyhow::{Context, Result};

use super::Network;
use crate::bench::{Goal, Scope, geometric_mean};
use crate::driver::{ARM_GCC, CORTEX_M4};
use crate::process::Run;
use crate::table::Table;
use crate::tools::{self, STRICT};

const TUNED: &str = "cortex-m4";
const GENERIC: &str = "generic";

/// What a call of a network takes. The sizes are in bytes.
struct Needs {
    instructions: f64,
    /// For plainc: the arena, the stack, static data, the inputs and the outputs.
    ram: f64,
    /// For plainc: code and constants. For the peers: the `.tflite` file alone.
    flash: f64,
}

pub fn run(scope: &Scope) -> Result<Vec<Goal>> {
    let readme = tools::read(&scope.corpus.join("mlperf-tiny/README.md"))?;
    let mut networks = Vec::new();
    for dir in scope.files("mlperf-tiny", "_i8")? {
        let network = Network::open(&dir)?;
        let peers = recorded(&readme, &network).context("the corpus has no figures for a model")?;
        networks.push((network, peers));
    }
    let mut goals = Vec::new();
    for target in [TUNED, GENERIC].into_iter().filter(|target| scope.has_target(target)) {
        let mut table = Table::new(&[
            &format!("--target {target}"),
            "million instructions",
            "over CMSIS-NN",
            "RAM, bytes",
            "over TFLite Micro",
            "flash, bytes",
            "less the .tflite",
        ]);
        let (mut instructions, mut ram, mut flash) = (Vec::new(), Vec::new(), Vec::new());
        for (network, peers) in &networks {
            let ours = measure(network, target).with_context(|| network.name.clone())?;
            table.row([
                network.name.clone(),
                format!("{:.2}", ours.instructions / 1e6),
                format!("{:.2}", ours.instructions / peers.instructions),
                ours.ram.to_string(),
                format!("{:.2}", ours.ram / peers.ram),
                ours.flash.to_string(),
                format!("{:+}", ours.flash - peers.flash),
            ]);
            instructions.push(ours.instructions / peers.instructions);
            ram.push(ours.ram / peers.ram);
            flash.push((ours.flash - peers.flash) / 1e3);
        }
        let most = |figures: &[f64]| figures.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let (instructions, mean_ram) = (geometric_mean(&instructions), geometric_mean(&ram));
        println!("{table}\nGeometric means: instructions {instructions:.2}, RAM {mean_ram:.2}.\n");
        if target == TUNED {
            goals.push(Goal::at_most("instructions over CMSIS-NN's", instructions, 0.5));
            goals.push(Goal::at_most("RAM over TFLite Micro's arena", mean_ram, 0.65));
            goals.push(Goal::at_most("kB of flash beyond the .tflite", most(&flash), 40.0));
        } else {
            goals.push(Goal::at_most("RAM over that arena, generic, at worst", most(&ram), 1.0));
        }
    }
    Ok(goals)
}

/// Reads the network's row in the corpus's table: ``| `name` | 3,984 | 0.58 million |``.
fn recorded(readme: &str, network: &Network) -> Option<Needs> {
    let (_, row) = readme.split_once(&format!("| `{}` |", network.name))?;
    let mut cells = row
        .split('|')
        .map(|cell| cell.split_whitespace().next()?.replace(',', "").parse::<f64>().ok());
    let (ram, millions) = (cells.next()??, cells.next()??);
    let flash = network.original.metadata().ok()?.len() as f64;
    Some(Needs { instructions: millions * 1e6, ram, flash })
}

fn measure(network: &Network, target: &str) -> Result<Needs> {
    let arrays = network.arrays();
    let driver = Network::driver(&arrays)?;
    network.emit(target, &driver.path(""))?.succeed()?;
    driver.tool(ARM_GCC)?.args(STRICT).args(CORTEX_M4).args(["-O2", "-c", "model.c"]).succeed()?;
    let called = driver.emulate("model")?;
    network.check(&called.arrays)?;

    let sizes = driver.tool("arm-none-eabi-size")?.arg("model.o").succeed()?;
    let sizes: Vec<u64> = sizes.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    let &[text, data, bss] = sizes.first_chunk().context("no sizes were printed")?;
    let header = tools::read(&driver.path("model.h"))?;
    let (_, rest) = header.split_once("#define MODEL_ARENA_SIZE").context("no arena is stated")?;
    let digits = rest.split(|c: char| !c.is_ascii_digit()).find(|word| !word.is_empty());
    let arena: u64 = digits.unwrap_or_default().parse()?;
    let tensors = arrays.iter().map(|array| array.len() as u64).sum::<u64>();
    Ok(Needs {
        instructions: called.cost.instructions as f64,
        ram: (arena + called.cost.stack_bytes + data + bss + tensors) as f64,
        flash: (text + data) as f64,
    })
}
