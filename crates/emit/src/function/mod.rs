//! Prints one function. Each pass has a module, and they run in this order:
//!
//! 1. [`plan`] lists the ops, what they may do and which of them matter.
//! 2. [`fold`] decides which values are printed where they are used.
//! 3. [`build`] makes the expressions and statements of the [`tree`].
//! 4. [`flow`] nests the blocks of a function that has several.
//! 5. [`endless`] marks the loops that may not end.
//! 6. [`declare`] places the declarations.
//! 7. [`mod@print`] names the variables and writes the text.

mod build;
mod declare;
mod effect;
mod enclose;
mod endless;
mod flow;
mod fold;
mod opaque;
mod operator;
mod plan;
mod pragmas;
mod print;
mod recursion;
mod signature;
mod strides;
mod tree;
mod writer;

use plainc_ir::{Body, Diagnostic, Language, key};

use crate::attrs::Form;
use crate::names::symbols::Entry;
use crate::needs::Feature;
use crate::piece::Piece;
use crate::shared::Shared;
use crate::symbol_id::SymbolId;
use crate::types::{Ty, Types};
use build::Builder;
use plan::Plan;
use signature::Signature;
use tree::{Role, Stmt, StmtKind, Var};

/// Prints the function `id`, which `entry` defines or declares, at column `indent`.
pub(crate) fn print<'a>(
    shared: &'a Shared<'a>,
    types: &mut Types<'a>,
    entry: &Entry<'a>,
    id: SymbolId,
    indent: usize,
) -> Result<Piece, Vec<Diagnostic>> {
    let signature = Signature::new(shared, types, id)
        .map_err(|reason| vec![Diagnostic::error(entry.item.loc, reason)])?;
    let mut piece = Piece::default();
    let mut names = Vec::new();
    let mut rest = String::new();
    if let Some(body) = entry.item.body() {
        let mut plan = Plan::new(shared, types, entry.item, body).map_err(|error| vec![*error])?;
        fold::fold(&mut plan, types, shared);
        let mut builder = Builder::new(shared, entry, &plan, types, signature.result);
        builder.needs.extend(&signature.needs);
        let (params, stmts) = statements(shared, &mut builder, body, id);
        if !builder.errors.is_empty() {
            return Err(builder.errors);
        }
        let mut printer = print::Printer::new(shared, &builder, &stmts, entry.item.loc, indent);
        names.extend(
            params.iter().enumerate().map(|(index, &param)| printer.parameter(param, index)),
        );
        let (text, needs, unprinted) = printer.finish(&params, &stmts);
        (rest, piece.needs) = (text, builder.needs);
        if !unprinted.is_empty() {
            piece.needs.words.retain(|word, _| !unprinted.contains(&**word));
        }
        piece.needs.extend(&needs);
    } else {
        piece.needs = signature.needs.clone();
    }
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    // A qualified name of C++ can be declared only where its qualifier is defined.
    if !shared.symbols.list[id].name.contains("::") {
        signature.write(&mut piece.declaration, types, &names, Form::Declaration, indent);
    }
    if !rest.is_empty() {
        let mut head = String::new();
        signature.write(&mut head, types, &names, Form::Definition, indent);
        rest.shrink_to_fit();
        piece.text = vec![head, rest];
    }
    piece.interface = signature.needs;
    Ok(piece)
}

/// The parameters and the finished statements of `body`, which is that of the function `id`.
fn statements(
    shared: &Shared,
    builder: &mut Builder,
    body: &Body,
    id: SymbolId,
) -> (Vec<Var>, Vec<Stmt>) {
    let (plan, options) = (builder.plan, shared.options);
    let (params, mut stmts) = builder.parameters();
    let mut code = match &plan.graph {
        Some((cfg, _)) if plan.is_flat => flow::flatten(builder, cfg),
        Some((cfg, forest)) => flow::structure(builder, cfg, forest),
        None => {
            let (mut stmts, last) = builder.run(body.entry(), |builder, op| {
                builder
                    .returned(body.operands(op))
                    .map(|value| StmtKind::Return(Some(value)).at(op))
            });
            stmts.extend(last);
            stmts
        }
    };
    if stmts.is_empty() {
        stmts = code
    } else {
        stmts.append(&mut code)
    }
    if builder.is_recursive && recursion::may_never_end(&builder.tree, &stmts, id) {
        builder.needs.features.insert(Feature::Recursion);
    }
    if strides::are_mixed(&builder.tree, builder.types, &stmts) {
        builder.needs.features.insert(Feature::MixedStrides);
    }
    if plan.graph.is_some() && builder.result != Ty::VOID {
        return_somewhere(builder, &mut stmts);
    }
    if builder.has_verbatim {
        pragmas::sink(&mut stmts);
    }
    if !matches!(options.language, Language::OpenCl(_)) {
        endless::mark(builder, &mut stmts);
    }
    declare::declare(
        builder,
        &mut stmts,
        options.declare_variables_at_top || plan.is_flat,
        options.language == Language::Cpp || shared.symbols.list[id].item.has(key::PLAINC_ALSO_CPP),
    );
    (params, stmts)
}

/// Ends a function with a `return` that is never reached, if it has none, which gcc warns of, or if
/// it may end in a call that never returns, which tcc does.
fn return_somewhere(builder: &mut Builder, stmts: &mut Vec<Stmt>) {
    let mut returns = false;
    stmts
        .iter()
        .for_each(|stmt| stmt.walk(&mut |it| returns |= matches!(it.kind, StmtKind::Return(_))));
    let Some(last) = stmts.last() else { return };
    let (op, mut stops) = (last.op, false);
    if !matches!(last.kind, StmtKind::Loop(_)) {
        last.walk(&mut |it| stops |= builder.never_returns(it));
    }
    if returns && !stops {
        return;
    }
    let mut value = builder.zero(builder.result);
    if !builder.types[builder.result].class.is_scalar() {
        let var = builder.new_var(builder.result, Role::Value, Some("unreachable"));
        stmts.push(StmtKind::Set(var, value).at(op));
        value = builder.name(var);
    }
    stmts.push(StmtKind::Return(Some(value)).at(op));
}
