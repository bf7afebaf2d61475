//! Reads a mangled name.

use plainc_ir::types::c::{AddressSpace, Qualifiers};
use plainc_ir::types::opencl::{Access, Builtin, VECTOR_LANES};
use plainc_ir::{Context, Type};

use super::Signature;
use super::scanner::{Scanner, fault, parameter_list};
use super::view::{self, BuiltinCode, SCALARS, SPACE_CODES};
use crate::Error;

/// The signature that `symbol` was mangled from.
///
/// A symbol does not keep the `restrict` of a parameter, the names of typedefs, or which end of a
/// pipe is meant: the first pipe is read as `pipe_ro_t`, and one that differs from it as
/// `pipe_wo_t`.
pub fn demangle(ctx: &Context, symbol: &str) -> Result<Signature, Error> {
    let scanner = Scanner::new(ctx, symbol);
    let mut reader = Demangler { scanner, seen: Vec::new(), pipe_access: Access::ReadOnly };
    if !reader.scanner.eat("_Z") {
        return Err(reader.scanner.expected("'_Z', which starts a mangled name"));
    }
    let name = reader.name()?.into();
    let start = reader.scanner.offset();
    let list = reader.parameters(|scanner| scanner.rest.is_empty())?;
    let (params, variadic) = parameter_list(ctx, list).map_err(|why| fault(start, why))?;
    Ok(Signature { name, params, variadic })
}

struct Demangler<'a> {
    scanner: Scanner<'a>,
    /// The list of substitutions. Nothing may refer to a `None`: it is a qualified pointee or a
    /// block's function type, which only recurs as part of the entry that follows it.
    seen: Vec<Option<Type>>,
    pipe_access: Access,
}

impl<'a> Demangler<'a> {
    /// One parameter or more, with `None` for `...`.
    fn parameters(&mut self, ends: fn(&mut Scanner) -> bool) -> Result<Vec<Option<Type>>, Error> {
        let mut list = Vec::new();
        while list.is_empty() || !ends(&mut self.scanner) {
            list.push(if self.scanner.eat("z") { None } else { Some(self.ty()?) });
        }
        Ok(list)
    }

    fn ty(&mut self) -> Result<Type, Error> {
        if let Some(scalar) = SCALARS.iter().find(|scalar| self.scanner.eat(scalar.code)) {
            return Ok(scalar.ty);
        } else if self.scanner.rest.starts_with('S') {
            return self.back_reference();
        }
        let start = self.scanner.open()?;
        let ty = if self.scanner.eat("P") {
            self.pointer()?
        } else if self.scanner.eat("Dv") {
            self.vector()?
        } else if self.scanner.eat("U7_Atomic") {
            self.scanner.ctx.atomic(self.ty()?)
        } else if self.scanner.eat("U13block_pointerFv") {
            let list = self.parameters(|scanner| scanner.eat("E"))?;
            self.seen.push(None);
            self.scanner.block(start, list)?
        } else if self.scanner.rest.starts_with(|first: char| first.is_ascii_digit()) {
            self.named_type()?
        } else {
            return Err(self.scanner.expected("the encoding of a SPIR type"));
        };
        self.seen.push(Some(ty));
        self.scanner.close(start, ty)
    }

    fn pointer(&mut self) -> Result<Type, Error> {
        let ctx = self.scanner.ctx;
        let space = SPACE_CODES.iter().find(|row| self.scanner.eat(row.1));
        let space = space.map_or(AddressSpace::Private, |row| row.0);
        let [is_restrict, is_volatile, is_const] = ["r", "V", "K"].map(|it| self.scanner.eat(it));
        let pointee = self.ty()?;
        self.seen.push(None);
        let qualifiers = Qualifiers { is_const, is_volatile, is_restrict, space };
        Ok(ctx.pointer(ctx.qualified(pointee, qualifiers)))
    }

    fn vector(&mut self) -> Result<Type, Error> {
        let lanes = VECTOR_LANES.into_iter().find(|lanes| self.scanner.eat(&format!("{lanes}_")));
        let lanes = lanes.ok_or_else(|| self.scanner.expected("2, 3, 4, 8 or 16, then '_'"))?;
        let element = view::numbers().find(|number| self.scanner.eat(number.code));
        let element = element.ok_or_else(|| self.scanner.expected("a number type"))?;
        Ok(self.scanner.ctx.vector(lanes, element.ty))
    }

    fn named_type(&mut self) -> Result<Type, Error> {
        let (ctx, name) = (self.scanner.ctx, self.name()?);
        if name == "ocl_pipe" {
            let access = std::mem::replace(&mut self.pipe_access, Access::WriteOnly);
            return Ok(ctx.opencl_pipe(Type::I32, access));
        }
        let has_name = |builtin: &&Builtin| {
            let code = view::builtin_code(ctx, **builtin);
            matches!(code, BuiltinCode::Named(known) if known == name)
        };
        let builtin = Builtin::ALL.iter().find(has_name).map(|&it| ctx.opencl_builtin(it));
        let image = || view::image_with_stem(ctx, name.strip_prefix("ocl_")?);
        Ok(builtin.or_else(image).unwrap_or_else(|| ctx.named_struct(name)))
    }

    /// A length, then a name of that length.
    fn name(&mut self) -> Result<&'a str, Error> {
        let start = self.scanner.offset();
        if !matches!(self.scanner.rest.as_bytes(), [b'1'..=b'9', ..]) {
            return Err(self.scanner.expected("the length of a name"));
        }
        let length = self.scanner.take_while(|digit| digit.is_ascii_digit()).parse().ok();
        let name = length.and_then(|length| self.scanner.rest.get(..length));
        let name = name.ok_or_else(|| fault(start, "the name is shorter than its length says"))?;
        view::check_name(name).map_err(|why| fault(start, why))?;
        self.scanner.eat(name);
        Ok(name)
    }

    fn back_reference(&mut self) -> Result<Type, Error> {
        let start = self.scanner.offset();
        self.scanner.eat("S");
        let place = match self.scanner.take_while(|it| matches!(it, '0'..='9' | 'A'..='Z')) {
            "" => Some(0),
            digits => usize::from_str_radix(digits, 36).ok().and_then(|it| it.checked_add(1)),
        };
        if !self.scanner.eat("_") {
            return Err(self.scanner.expected("'_' to end the back reference"));
        }
        match place.and_then(|place| self.seen.get(place)) {
            Some(Some(ty)) => Ok(*ty),
            Some(None) => Err(fault(start, NOT_CLANGS)),
            None => Err(fault(start, "the back reference is to a type that has not occurred")),
        }
    }
}

const NOT_CLANGS: &str = "the back reference is to a pointee's qualifiers or a block's function \
                          type, so the symbol was not numbered by clang's rules for OpenCL C";
