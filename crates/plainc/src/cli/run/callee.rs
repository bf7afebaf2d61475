//! The functions that `run` can call.

use anyhow::{Result, bail};
use plainc::Translation;
use plainc::lowering::vm::{ExportInterface, Interface};

use super::program::{Calls, Program};
use super::value::Parameter;
use super::{one_line, vm};

/// How many names an error lists.
const NAMES_SHOWN: usize = 20;

#[derive(Clone, Copy)]
pub enum Callee<'a> {
    Export(&'a Interface, &'a ExportInterface),
}

impl<'a> Callee<'a> {
    /// Each export and public function, in file order.
    pub fn all(translation: &'a Translation) -> impl Iterator<Item = Self> {
        let exports =
            |module: &'a Interface| module.exports.iter().map(|it| Self::Export(module, it));
        translation.lowered().vm_modules.iter().flat_map(exports)
    }

    /// The one called `name`. An export may also be called `MODULE.NAME`.
    pub fn find(translation: &'a Translation, name: &str) -> Result<Self> {
        let name = name.strip_prefix('@').unwrap_or(name);
        let all: Vec<Self> = Self::all(translation).collect();
        let mut found: Vec<&Self> = all.iter().filter(|it| it.name() == name).collect();
        if found.is_empty() {
            found.extend(all.iter().filter(|it| it.full_name() == name));
        }
        let (name, list) = (one_line(name), |names: Vec<String>| one_line(&names.join(", ")));
        match found[..] {
            [callee] => Ok(*callee),
            [] if all.is_empty() => bail!("the module has no exports or public functions"),
            [] => {
                let names = all.iter().take(NAMES_SHOWN).map(|it| it.name().to_owned());
                let more = (all.len() > NAMES_SHOWN).then(|| "...".to_owned());
                let names = list(names.chain(more).collect());
                bail!("there is no export or public function '{name}'; there are: {names}")
            }
            _ => {
                let names = list(found.iter().map(|it| it.full_name()).collect());
                bail!("'{name}' is ambiguous; choose one of: {names}")
            }
        }
    }

    pub fn name(&self) -> &'a str {
        match self {
            Self::Export(_, export) => &export.name,
        }
    }

    fn full_name(&self) -> String {
        match self {
            Self::Export(module, export) => format!("{}.{}", module.name, export.name),
        }
    }

    pub fn takes_nothing(&self) -> bool {
        match self {
            Self::Export(_, export) => export.params.is_empty(),
        }
    }

    pub fn parameters(&self) -> Result<Vec<Parameter>> {
        match self {
            Self::Export(_, export) => Ok(vm::parameters(export)),
        }
    }

    pub fn result_count(&self) -> usize {
        match self {
            Self::Export(_, export) => export.results.len(),
        }
    }

    /// Whether one program can call both.
    pub fn shares_instance(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Export(ours, _), Self::Export(theirs, _)) => std::ptr::eq(*ours, *theirs),
        }
    }
}

/// The C that calls each of `callees`, which share an instance.
pub fn calls(callees: &[Callee], program: &Program) -> Result<Calls> {
    let Callee::Export(module, _) = callees[0];
    let exports: Vec<_> = callees.iter().map(|Callee::Export(_, it)| *it).collect();
    Ok(vm::calls(module, &exports, vm::Host { supplies_imports: !program.linked.is_empty() }))
}
