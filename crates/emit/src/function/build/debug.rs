//! Lets a debugger show the latest of the values that have one name.
//!
//! Each of them gets a nameless variable, and is also assigned to one that has the name. That is the
//! parameter itself, if one has the name.

use cranelift_entity::EntityRef;
use plainc_ir::{Block, Value};
use rustc_hash::FxHashMap;

use super::Builder;
use crate::function::tree::{Role, Stmt, StmtKind, Var};
use crate::types::Ty;

#[derive(Default)]
pub(super) struct Shown<'a> {
    groups: FxHashMap<(&'a str, Ty), Group>,
    /// For each variable that has given up its name, the one that has it.
    mirrors: FxHashMap<Var, Var>,
}

/// The values that have one name and type.
#[derive(Default)]
struct Group {
    members: u32,
    /// Whether an `emitc.variable` is among them. Another one with its name is an inner one.
    has_storage: bool,
    /// Whether an `emitc.variable` that can change unseen has the name, and so must keep it.
    is_lost: bool,
    var: Option<Var>,
}

impl<'a> Builder<'a, '_> {
    /// The variables of the function's parameters, and the statements that must come first.
    pub(in crate::function) fn parameters(&mut self) -> (Vec<Var>, Vec<Stmt>) {
        if self.plan.keeps_names {
            self.find_groups();
        }
        let mut params = Vec::new();
        for &arg in self.body.args(self.body.entry()) {
            let var = self.argument(arg, Role::Parameter);
            match self.group_of(arg) {
                Some(group) if group.is_lost => self.tree.vars[var].hint = None,
                Some(group) if group.members > 1 && group.var.is_none() => {
                    group.var = Some(var);
                    let given = self.name(var);
                    let copy = self.spill(given);
                    self.bind(arg, copy);
                }
                _ => {}
            }
            params.push(var);
        }
        (params, std::mem::take(&mut self.out))
    }

    fn find_groups(&mut self) {
        for (index, plan) in self.plan.values.iter().enumerate().filter(|it| it.1.uses > 0) {
            let (Some(name), info) = (self.body.hint(Value::new(index)), &self.types[plan.ty])
            else {
                continue;
            };
            let group = self.shown.groups.entry((name, info.plain)).or_default();
            if !info.is_place {
                group.members += u32::from(!info.qualifiers.is_const);
            } else if !(plan.is_private && info.class.is_scalar()) {
                group.is_lost |= !group.has_storage;
            } else if !std::mem::replace(&mut group.has_storage, true) {
                group.members += 1;
            }
        }
    }

    fn group_of(&mut self, value: Value) -> Option<&mut Group> {
        let name = self.body.hint(value).filter(|_| self.plan.keeps_names)?;
        let info = &self.types[self.plan.values[value.index()].ty];
        self.shown.groups.get_mut(&(name, info.plain)).filter(|_| !info.qualifiers.is_const)
    }

    /// Takes the name from `var`, the new variable of `value`, if other values have it too.
    pub(super) fn share_name(&mut self, var: Var, value: Value) {
        let variable = self.tree.vars[var];
        let Some(group) = self.group_of(value).filter(|it| it.members > 1 && !it.is_lost) else {
            return;
        };
        let joins = match variable.role {
            Role::Parameter => false,
            Role::Value => true,
            _ => variable.is_private && std::mem::take(&mut group.has_storage),
        };
        let known = group.var;
        if joins {
            let mirror =
                known.unwrap_or_else(|| self.new_var(variable.ty, Role::Storage, variable.hint));
            self.group_of(value).into_iter().for_each(|group| group.var = Some(mirror));
            self.shown.mirrors.insert(var, mirror);
            self.tree.vars[var].hint = None;
        }
    }

    /// Shows what `var` has just been given, if another variable has its name.
    pub(super) fn show(&mut self, var: Var) {
        if let Some(&mirror) = self.shown.mirrors.get(&var) {
            let value = self.name(var);
            self.push(StmtKind::Set(mirror, value));
        }
    }

    pub(super) fn show_arguments(&mut self, block: Block) {
        self.op = self.plan.run(block).first().copied().unwrap_or(self.op);
        for &arg in self.body.args(block).iter().filter(|&&arg| self.plan.is_shown(arg)) {
            let var = self.argument(arg, Role::Value);
            self.show(var);
        }
    }
}
