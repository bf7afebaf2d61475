//! Mangles a signature.

use plainc_ir::types::c::{AddressSpace, Qualifiers};
use plainc_ir::{Context, Type};
use rustc_hash::FxHashMap;

use super::scanner::fault;
use super::view::{self, BuiltinCode, SPACE_CODES, View};
use super::{Signature, Version};
use crate::Error;

/// The symbol that clang gives an `overloadable` function with this signature.
///
/// A pointee that states no address space is in the one that OpenCL C gives it: `__private` in
/// version 1.2 and `__generic` in 2.0. `size_t` has 64 bits.
pub fn mangle(ctx: &Context, signature: &Signature, version: Version) -> Result<String, Error> {
    view::check_name(&signature.name).map_err(|why| fault(0, why))?;
    signature.check(ctx)?;
    let mut mangler = Mangler { ctx, version, out: "_Z".into(), seen: FxHashMap::default() };
    let canonical = signature.params.iter().map(|&ty| {
        super::check(ctx, ty, version)?;
        Ok(mangler.canonical(ty))
    });
    let params = canonical.collect::<Result<Vec<_>, Error>>()?;
    // Stating the address spaces can take a type past a limit.
    params.iter().try_for_each(|&ty| ctx.check_type(ty))?;
    mangler.name(&signature.name);
    mangler.parameters(&params, signature.variadic);
    Ok(mangler.out)
}

/// Works on types that [`super::check`] has passed, which therefore all have a view.
struct Mangler<'c> {
    ctx: &'c Context,
    version: Version,
    out: String,
    /// The list of substitutions: each canonical type that is in it, and its place there.
    seen: FxHashMap<Type, usize>,
}

impl Mangler<'_> {
    /// The one handle for all that clang takes to be the same type as `ty`, without the outermost
    /// qualifiers, which are no part of a signature.
    fn canonical(&self, ty: Type) -> Type {
        let ctx = self.ctx;
        match View::of(ctx, ty) {
            Ok(View::Scalar(scalar)) => {
                let first = view::numbers().find(|number| number.code == scalar.code);
                first.unwrap_or(scalar).ty
            }
            Ok(View::Builtin(builtin)) => match view::builtin_code(ctx, builtin) {
                BuiltinCode::Alias(ty) => ty,
                BuiltinCode::Named(_) => ctx.unqualified(ty),
            },
            Ok(View::Vector(element, lanes)) => ctx.vector(lanes, element.ty),
            Ok(View::Pipe(pipe)) => ctx.opencl_pipe(self.canonical(pipe.packet), pipe.access),
            Ok(View::Atomic(value)) => ctx.atomic(self.canonical(value)),
            Ok(View::Pointer(pointee)) => {
                let default = match self.version {
                    Version::V1_2 => AddressSpace::Private,
                    Version::V2_0 => AddressSpace::Generic,
                };
                let qualifiers = Qualifiers::in_space(default) | ctx.qualifiers(pointee);
                ctx.pointer(ctx.qualified(self.canonical(pointee), qualifiers))
            }
            Ok(View::Block(params, variadic)) => {
                let params: Vec<Type> = params.iter().map(|&ty| self.canonical(ty)).collect();
                ctx.block_pointer(ctx.c_function(Type::VOID, params, variadic))
            }
            Ok(View::Image(_) | View::Struct(_)) | Err(_) => ctx.unqualified(ty),
        }
    }

    fn parameters(&mut self, params: &[Type], variadic: bool) {
        params.iter().for_each(|&ty| self.ty(ty));
        self.out.extend(variadic.then_some('z').or(params.is_empty().then_some('v')));
    }

    fn ty(&mut self, ty: Type) {
        if let Some(&place) = self.seen.get(&ty) {
            return self.back_reference(place);
        }
        let ctx = self.ctx;
        let Ok(view) = View::of(ctx, ty) else { return };
        match view {
            View::Scalar(scalar) => return self.out.push_str(scalar.code),
            View::Builtin(builtin) => match view::builtin_code(ctx, builtin) {
                BuiltinCode::Named(name) => self.name(name),
                BuiltinCode::Alias(ty) => return self.ty(ty),
            },
            View::Image(image) => self.name(&format!("ocl_{}", view::image_stem(image))),
            View::Pipe(_) => self.name("ocl_pipe"),
            View::Struct(name) => self.name(name),
            View::Vector(element, lanes) => self.out += &format!("Dv{lanes}_{}", element.code),
            View::Atomic(value) => {
                self.out += "U7_Atomic";
                self.ty(value);
            }
            View::Pointer(pointee) => {
                self.out += "P";
                self.qualifiers(ctx.qualifiers(pointee));
                self.ty(ctx.unqualified(pointee));
                self.remember(pointee);
            }
            View::Block(params, variadic) => {
                self.out += "U13block_pointerFv";
                self.parameters(params, variadic);
                self.out += "E";
                self.remember(ctx.c_function(Type::VOID, params, variadic));
            }
        }
        self.remember(ty);
    }

    fn remember(&mut self, ty: Type) {
        self.seen.insert(ty, self.seen.len());
    }

    fn qualifiers(&mut self, qualifiers: Qualifiers) {
        let Qualifiers { is_const, is_volatile, is_restrict, space } = qualifiers;
        self.out.extend(SPACE_CODES.iter().find(|row| row.0 == space).map(|row| row.1));
        let letters = [(is_restrict, 'r'), (is_volatile, 'V'), (is_const, 'K')];
        self.out.extend(letters.into_iter().filter(|letter| letter.0).map(|letter| letter.1));
    }

    fn name(&mut self, name: &str) {
        self.out.extend([&name.len().to_string(), name]);
    }

    /// `S_`, then `S0_` to `SZ_`, then `S10_`.
    fn back_reference(&mut self, place: usize) {
        const DIGITS: &[u8; 36] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
        self.out += "S";
        let (first_digit, mut number) = (self.out.len(), place.checked_sub(1));
        while let Some(rest) = number {
            self.out.insert(first_digit, DIGITS[rest % 36].into());
            number = (rest >= 36).then_some(rest / 36);
        }
        self.out += "_";
    }
}
