//! The head of a function's definition, and its prototype.

use plainc_ir::types::Role;
use plainc_ir::types::builtin::Tuple;
use plainc_ir::types::emitc::Array;
use plainc_ir::{Item, Language, Type, key};

use crate::attrs::{Form, attributes};
use crate::names::symbols::{Linkage, specifiers};
use crate::needs::Needs;
use crate::shared::Shared;
use crate::symbol_id::SymbolId;
use crate::types::{Ty, Types};
use crate::wrap::Breaks;

pub(super) struct Signature<'a> {
    shared: &'a Shared<'a>,
    id: SymbolId,
    pub(super) params: Vec<Ty>,
    pub(super) result: Ty,
    pub(super) needs: Needs,
    /// What states the attributes of the definition, and of the prototype.
    attributes: [String; 2],
}

impl<'a> Signature<'a> {
    /// The signature of the function `id`, or why it cannot be printed.
    pub(super) fn new(
        shared: &'a Shared<'a>,
        types: &mut Types,
        id: SymbolId,
    ) -> Result<Self, String> {
        let (ctx, item) = (shared.ctx, shared.symbols.list[id].item);
        let function = item.signature(ctx).ok_or("this function has no type")?;
        let result = types.plain(match function.results[..] {
            [] if shared.symbols.list[id].is_main() => Type::I32,
            [] => Type::VOID,
            [result] => result,
            _ => ctx.intern(Tuple(function.results.clone())),
        });
        if function.results.iter().any(|&ty| ctx.stored(ty).is_some() || ctx.is::<Array>(ty)) {
            return Err("a C function cannot return an array or an lvalue".into());
        } else if function.inputs.iter().any(|&ty| ctx.stored(ty).is_some()) {
            return Err("a parameter cannot be an lvalue; pass a pointer".into());
        }
        let role =
            if item.has(key::PLAINC_KERNEL) { Role::KernelParameter } else { Role::Parameter };
        let roles = function.inputs.iter().map(|&ty| (ty, role));
        for (ty, role) in roles.chain(function.results.iter().map(|&ty| (ty, Role::Result))) {
            ctx.check_role(ty, role, shared.options.language)?;
        }
        let params: Vec<Ty> = function.inputs.iter().map(|&ty| types.get(ty)).collect();
        let mut needs = Needs::default();
        for &ty in params.iter().chain([&result]) {
            types[ty].spelling.as_ref().map_err(Clone::clone)?;
            needs.extend(&types[ty].needs);
        }
        let declared = if item.body().is_some() { Form::Declaration } else { Form::Import };
        let stated = |form| attributes(ctx, item, form, shared.options.language);
        let attributes = [stated(Form::Definition)?, stated(declared)?];
        let signature = Self { shared, id, params, result, needs, attributes };
        signature.check_language(item).map_err(String::from).map(|()| signature)
    }

    fn check_language(&self, item: &Item) -> Result<(), &'static str> {
        let language = self.shared.options.language;
        let is_opencl = matches!(language, Language::OpenCl(_));
        let is_variadic = item.has(key::PLAINC_VARIADIC);
        if is_variadic && is_opencl {
            return Err("OpenCL C has no variadic functions");
        } else if is_variadic && self.params.is_empty() && language == Language::C {
            return Err("a variadic function needs a named parameter in C");
        } else if item.has(key::PLAINC_OVERLOADABLE) && language == Language::C {
            return Err("C has no overloads; pass --lang opencl or --lang c++");
        } else if !item.has(key::PLAINC_KERNEL) {
            return Ok(());
        } else if !is_opencl {
            return Err("a kernel can be printed only as OpenCL C; pass --lang opencl");
        } else if self.result != Ty::VOID {
            return Err("a kernel cannot return a value");
        } else if self.shared.symbols.list[self.id].linkage == Linkage::Internal {
            return Err("a kernel cannot be static");
        }
        Ok(())
    }

    /// Appends the signature at column `indent`. Parameters without one of `names` are unnamed.
    pub(super) fn write(
        &self,
        out: &mut String,
        types: &mut Types,
        names: &[&str],
        form: Form,
        indent: usize,
    ) {
        let symbol = &self.shared.symbols.list[self.id];
        let mut breaks = Breaks::default();
        out.reserve(64 + 24 * self.params.len());
        breaks.start(out);
        crate::text::spaces(out, indent);
        self.specifiers(form).for_each(|specifier| out.extend([specifier, " "]));
        out.push_str(&self.attributes[usize::from(form != Form::Definition)]);
        // `int32_t` is `long` on some targets, which `main` may not use.
        let int = symbol.is_main().then(|| types.get(self.shared.ctx.opaque("int")));
        let spelled =
            |ty: Ty| &types[int.filter(|_| types[ty].plain == Ty::I32).unwrap_or(ty)].spelling;
        let (before, after) =
            spelled(self.result).as_ref().map_or(("", ""), |it| (&it.before, &it.after));
        out.extend([before, &symbol.name, "("]);
        breaks.align(out);
        for (index, &param) in self.params.iter().enumerate() {
            if index > 0 {
                out.push(',');
                breaks.space(out, 0);
            }
            // Qualifiers of the parameter itself are the definition's own business.
            let ty = if form == Form::Declaration { types[param].plain } else { param };
            if let Ok(spelling) = spelled(ty) {
                spelling.write(out, names.get(index).unwrap_or(&""));
            }
        }
        out.push_str(match (self.params.is_empty(), symbol.item.has(key::PLAINC_VARIADIC)) {
            (true, true) => "...",
            (false, true) => ", ...",
            (true, false) if self.shared.options.language != Language::Cpp => "void",
            _ => "",
        });
        out.extend([")", after, if form == Form::Declaration { ";" } else { " {" }]);
        if self.shared.options.line_directives {
            breaks.forget();
        }
        breaks.finish(out, indent);
    }

    fn specifiers(&self, form: Form) -> impl Iterator<Item = &'a str> {
        let (ctx, symbol) = (self.shared.ctx, &self.shared.symbols.list[self.id]);
        let (is_internal, is_shared) =
            (symbol.linkage == Linkage::Internal, symbol.unsplit_name.is_some());
        // In C it is a prototype without `inline` that makes an inline function external.
        let drops_inline = form == Form::Declaration
            && !is_internal
            && self.shared.options.language != Language::Cpp;
        let is_overload = symbol.item.has(key::PLAINC_OVERLOADABLE);
        let added = [
            (symbol.item.has(key::PLAINC_KERNEL), "__kernel"),
            (
                is_overload && self.shared.options.language != Language::Cpp,
                "__attribute__((overloadable))",
            ),
            (symbol.is_static(), "static"),
        ];
        let is_kept = move |it: &&str| {
            !(*it == "static" && is_internal || *it == "inline" && (drops_inline || is_shared))
        };
        added
            .into_iter()
            .filter(|it| it.0)
            .map(|it| it.1)
            .chain(specifiers(ctx, symbol.item).filter(is_kept))
    }
}
