//! The functions that `run` can call.

use anyhow::{Result, bail};
use plainc::lowering::upstream::FunctionInterface;
use plainc::lowering::vm::{ExportInterface, Interface};
use plainc::{Context, Translation};

use super::program::{Calls, Program};
use super::value::Parameter;
use super::{function, one_line, vm};

/// How many names an error lists.
const NAMES_SHOWN: usize = 20;

#[derive(Clone, Copy)]
pub enum Callee<'a> {
    Export(&'a Interface, &'a ExportInterface),
    Function(&'a FunctionInterface),
}

impl<'a> Callee<'a> {
    /// Each export and public function, in file order.
    pub fn all(translation: &'a Translation) -> impl Iterator<Item = Self> {
        let exports =
            |module: &'a Interface| module.exports.iter().map(|it| Self::Export(module, it));
        let lowered = translation.lowered();
        lowered
            .vm_modules
            .iter()
            .flat_map(exports)
            .chain(lowered.functions.iter().map(Self::Function))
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
            Self::Function(function) => &function.name,
        }
    }

    fn full_name(&self) -> String {
        match self.module() {
            Some(module) => format!("{}.{}", module.name, self.name()),
            None => self.name().to_owned(),
        }
    }

    fn module(&self) -> Option<&'a Interface> {
        match self {
            Self::Export(module, _) => Some(module),
            Self::Function(_) => None,
        }
    }

    pub fn takes_nothing(&self) -> bool {
        match self {
            Self::Export(_, export) => export.params.is_empty(),
            Self::Function(function) => function.params.is_empty(),
        }
    }

    pub fn parameters(&self, ctx: &Context) -> Result<Vec<Parameter>> {
        match self {
            Self::Export(_, export) => Ok(vm::parameters(export)),
            Self::Function(function) => function::parameters(ctx, function),
        }
    }

    pub fn result_count(&self) -> usize {
        match self {
            Self::Export(_, export) => export.results.len(),
            Self::Function(function) => function.results.len(),
        }
    }

    /// Whether one program can call both.
    pub fn shares_instance(&self, other: &Self) -> bool {
        self.module().map(std::ptr::from_ref) == other.module().map(std::ptr::from_ref)
    }
}

/// The C that calls each of `callees`, which share an instance.
pub fn calls(callees: &[Callee], program: &Program) -> Result<Calls> {
    let (mut exports, mut functions) = (Vec::new(), Vec::new());
    for callee in callees {
        match *callee {
            Callee::Export(_, export) => exports.push(export),
            Callee::Function(function) => functions.push(function),
        }
    }
    match callees.first().and_then(Callee::module) {
        Some(module) => Ok(vm::calls(program, module, &exports)),
        None => function::calls(program, &functions),
    }
}
