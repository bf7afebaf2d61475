//! The variables that hold values, and how long each must last.

use cranelift_entity::EntityRef;
use plainc_ir::graph::{Cfg, LoopForest, Node};
use plainc_ir::{Language, Value, key, types};

use super::Builder;
use crate::function::opaque;
use crate::function::tree::{Expr, Kind, Role, StmtKind, Var, Variable};
use crate::types::{Class, Ty};

impl<'a> Builder<'a, '_> {
    /// Gives `value` a variable that holds `expr`.
    pub(super) fn hold(&mut self, value: Value, expr: Expr) -> Expr {
        let is_array = self.class(expr) == Class::Array;
        let var = self.declare(value, if is_array { Role::Storage } else { Role::Value });
        self.set(var, expr);
        self.show(var);
        self.name(var)
    }

    /// Evaluates `expr` now, into a new variable.
    pub(super) fn spill(&mut self, expr: Expr) -> Expr {
        let var = self.new_var(self.tree[expr].ty, Role::Value, None);
        self.set(var, expr);
        self.name(var)
    }

    /// Like [`Builder::spill`], unless that could evaluate what an expression would skip.
    pub(super) fn spill_if_eager(&mut self, expr: Expr) -> Expr {
        if self.is_lazy() { expr } else { self.spill(expr) }
    }

    pub(super) fn set(&mut self, var: Var, value: Expr) {
        let value = self.assigned(value);
        self.push(StmtKind::Set(var, value));
    }

    /// A new variable for `value`.
    pub(super) fn declare(&mut self, value: Value, role: Role) -> Var {
        let info = &self.types[self.plan.values[value.index()].ty];
        // A `restrict` on a temporary would promise something of all the rest of its block.
        let ty = if role == Role::Value { info.plain } else { info.stored };
        let (plan, is_place) = (self.plan.values[value.index()], info.is_place);
        let is_unknown = !self.plan.is_own && opaque::is_unknown_type(info, &self.shared.symbols);
        let var = self.new_var(ty, role, self.body.hint(value));
        self.tree.vars[var].is_volatile = plan.is_volatile || is_unknown;
        self.tree.vars[var].is_private = if is_place { plan.is_private } else { !plan.is_exposed };
        self.share_name(var, value);
        self.decide_scope(var, value);
        if role == Role::Value && self.body.defining_op(value).is_none() {
            self.make_assignable(var);
        }
        var
    }

    /// A variable for the block argument `arg`, which from now on stands for it.
    pub(in crate::function) fn argument(&mut self, arg: Value, role: Role) -> Var {
        if let Some(var) = self.exprs[arg.index()].and_then(|expr| self.tree.var_of(expr)) {
            return var;
        }
        let var = self.declare(arg, role);
        self.exprs[arg.index()] = Some(self.name(var));
        var
    }

    pub(in crate::function) fn new_var(
        &mut self,
        ty: Ty,
        role: Role,
        hint: Option<&'a str>,
    ) -> Var {
        self.note(ty);
        if role != Role::Parameter {
            self.require(ty, types::Role::Local);
        }
        self.tree.vars.push(Variable {
            ty,
            role,
            hint,
            node: self.node,
            align: 0,
            is_counter: false,
            is_read: false,
            is_private: true,
            is_volatile: false,
        })
    }

    /// The expression that is just `var`.
    pub(in crate::function) fn name(&mut self, var: Var) -> Expr {
        let ty = self.tree.vars[var].ty;
        let expr = self.tree.add(Kind::Var(var), self.types[ty].plain);
        self.qualified(expr, ty, false)
    }

    /// Makes `var`, the variable of `value`, last as long as the function if a pointer to it or
    /// the work of an object may outlive the braces that nesting puts around it.
    fn decide_scope(&mut self, var: Var, value: Value) {
        let Some((cfg, forest)) = self.plan.graph.as_ref().filter(|_| self.is_in_root()) else {
            return;
        };
        let (plan, variable) = (self.plan.values[value.index()], self.tree.vars[var]);
        let name = self.types[variable.ty].name();
        let is_object = self.language == Language::Cpp
            && (plan.is_exposed || variable.is_volatile)
            && !name.ends_with('&')
            && !name.ends_with("auto");
        let Some(op) = self.body.defining_op(value).filter(|_| plan.escapes || is_object) else {
            return;
        };
        let is_scoped = self.body.attr(op, key::PLAINC_SCOPED).is_some();
        if is_scoped && self.is_scope.is_empty() {
            self.is_scope = scopes(cfg, forest);
        }
        match is_scoped && self.is_scope[self.node as usize] {
            true => self.scoped.push(var),
            false => self.tree.vars[var].role = Role::Escaping,
        }
    }

    /// Notes that some nodes are printed outside the scope of their dominators after all.
    pub(in crate::function) fn widen_scopes(&mut self) {
        for var in std::mem::take(&mut self.scoped) {
            self.tree.vars[var].role = Role::Escaping;
        }
    }
}

/// For each node, whether all that it dominates is in the loops that it is in.
fn scopes(cfg: &Cfg, forest: &LoopForest) -> Vec<bool> {
    let mut depths = vec![0; forest.loops().len()];
    for it in forest.loops() {
        depths[it.index()] = 1 + forest.parent(it).map_or(0, |parent| depths[parent.index()]);
    }
    let depth = |node: Node| forest.innermost(node).map_or(0, |it| depths[it.index()]);
    let mut least: Vec<u32> = cfg.nodes().map(depth).collect();
    for node in cfg.nodes().rev() {
        if let Some(dominator) = cfg.immediate_dominator(node) {
            // A loop is entered from outside it.
            let entered = depth(node) - u32::from(forest.headed_by(node).is_some());
            least[dominator.index()] =
                least[dominator.index()].min(least[node.index()]).min(entered);
        }
    }
    cfg.nodes().map(|node| least[node.index()] == depth(node)).collect()
}
