//! Networks on this machine, beside LiteRT and onnxruntime on one thread. The peers' times include
//! a Python call.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::{Network, made_by, script};
use crate::bench::cost::{self, Usage};
use crate::bench::{Goal, Scope, figures, geometric_mean, quickest};
use crate::process::Run;
use crate::table::Table;
use crate::tools::{self, COMPILERS, STRICT};

/// One way to translate and build a network.
#[derive(Clone, Copy)]
struct Build {
    heading: &'static str,
    target: &'static str,
    compiler: &'static str,
    flags: &'static [&'static str],
}

const TUNED: Build =
    Build { heading: "gcc", target: "x86-64-v3", compiler: COMPILERS[0], flags: &[] };

/// The first is the one that has goals.
const BUILDS: [Build; 4] = [
    TUNED,
    Build { heading: "clang", compiler: COMPILERS[1], ..TUNED },
    Build { heading: "gcc, no AVX-512", flags: &["-DPC_AVX512=0"], ..TUNED },
    Build { heading: "generic, gcc", target: "generic", ..TUNED },
];

const RELAXED: &str = "--relaxed-floats";
const WEIGHTS: &str = "--weights=model.bin";

pub fn run_litert(scope: &Scope) -> Result<Vec<Goal>> {
    let race = race(scope, "LiteRT", scope.files("mlperf-tiny", "")?, &[])?;
    Ok(race.goals(0.7))
}

/// Shapes that no kernel was tuned to. They have no goal, so that none will be.
pub fn run_untuned(scope: &Scope) -> Result<Vec<Goal>> {
    race(scope, "LiteRT", scope.files(made_by("untuned.py")?, "")?, &[])?;
    Ok(Vec::new())
}

pub fn run_onnx(scope: &Scope) -> Result<Vec<Goal>> {
    Ok(race(scope, "onnxruntime", scope.files("onnx", "")?, &[RELAXED])?.goals(0.6))
}

pub fn run_encoder(scope: &Scope) -> Result<Vec<Goal>> {
    let dirs = tools::files(&made_by("encoder.py")?, "")?;
    let race = race(scope, "onnxruntime", dirs, &[RELAXED, WEIGHTS])?;
    let mut goals = race.goals(1.0);
    for Built { c_bytes, translation, compilation } in race.built.iter().take(1) {
        goals.push(Goal::at_most("kB of C", *c_bytes as f64 / 1e3, 500.0));
        goals.push(Goal::at_most("MB to translate", translation.bytes as f64 / 1e6, 600.0));
        let seconds = translation.seconds + compilation.seconds;
        goals.push(Goal::at_most("CPU seconds to translate and build", seconds, 20.0));
    }
    Ok(goals)
}

/// What it took to make a program.
struct Built {
    c_bytes: u64,
    translation: Usage,
    compilation: Usage,
}

struct Race {
    peer: &'static str,
    /// For each of [`BUILDS`], the geometric mean of our time over the peer's, if it was timed.
    means: [Option<f64>; BUILDS.len()],
    built: Vec<Built>,
}

impl Race {
    fn goals(&self, bound: f64) -> Vec<Goal> {
        let [Some(gcc), Some(clang), ..] = self.means else { return Vec::new() };
        vec![
            Goal::at_most(format!("time over {}'s", self.peer), gcc, bound),
            Goal::at_most("time with clang over that with gcc", clang / gcc, 1.25),
        ]
    }
}

/// Prints a table of our time over the peer's for the networks in `dirs`.
fn race(scope: &Scope, peer: &'static str, dirs: Vec<PathBuf>, options: &[&str]) -> Result<Race> {
    let wanted = BUILDS.map(|build| Some(build).filter(|build| scope.has_target(build.target)));
    let peer_heading = format!("{peer}, us");
    let mut headings = vec!["model", &peer_heading];
    headings.extend(wanted.iter().flatten().map(|build| build.heading));
    let mut table = Table::new(&headings);
    let (mut ratios, mut built) = ([const { Vec::new() }; BUILDS.len()], Vec::new());
    for dir in dirs.iter().filter(|dir| dir.is_dir()) {
        let network = Network::open(dir)?;
        let mut row = vec![time_peer(&network)? * 1e6];
        for (build, ratios) in wanted.iter().zip(&mut ratios) {
            let Some(build) = *build else { continue };
            let timed = time(&network, build, options);
            let (seconds, cost) =
                timed.with_context(|| format!("{}, {}", network.name, build.heading))?;
            ratios.push(seconds * 1e6 / row[0]);
            row.extend(ratios.last());
            built.push(cost);
        }
        table.row([network.name].into_iter().chain(figures(row)));
    }
    let means = ratios.map(|ratios| (!ratios.is_empty()).then(|| geometric_mean(&ratios)));
    let label = ["geometric mean".to_owned(), String::new()];
    table.row(label.into_iter().chain(figures(means.into_iter().flatten())));
    println!("{table}");
    Ok(Race { peer, means, built })
}

fn time_peer(network: &Network) -> Result<f64> {
    Ok(script("time_peer.py")?.arg(&network.original).succeed()?.trim().parse()?)
}

/// Seconds for one call, whose results are checked.
fn time(network: &Network, build: Build, options: &[&str]) -> Result<(f64, Built)> {
    let dir = tempfile::tempdir()?;
    let translation = cost::usage(network.emit(build.target, dir.path())?.args(options))?;
    let mut compile = tools::peer(build.compiler)?;
    compile
        .args(STRICT)
        .args(build.flags)
        .args(["-O2", "-march=x86-64-v3", "-c", "model.c"])
        .current_dir(&dir);
    let compilation = cost::usage(&compile)?;
    let c_bytes = dir.path().join("model.c").metadata()?.len();

    let mut arrays = network.arrays();
    if options.contains(&WEIGHTS) {
        arrays.insert(0, fs::read(dir.path().join("model.bin"))?);
    }
    let driver = Network::driver(&arrays)?;
    for name in ["model.h", "model.o"] {
        fs::rename(dir.path().join(name), driver.path(name))?;
    }
    driver.link("model", &[])?;
    let [seconds] = quickest(["model"], |program| {
        let called = driver.time(program)?;
        network.check(&called.arrays).map(|()| called.cost)
    })?;
    Ok((seconds, Built { c_bytes, translation, compilation }))
}
