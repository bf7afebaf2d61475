//! Function types, and blocks.

use super::UnsizedArray;
use crate::types::emitc::{Array, LValue, wrapper_text_form};
use crate::types::opencl::require;
use crate::types::{CForm, CSpelling, Param, Part, Role, TextForm, TypeDef};
use crate::{Context, Language, OpenClVersion, Type, TypeError};

/// `!c.function<result, [params]>`, with `...` last among the parameters if it is variadic and
/// without the list if it has no prototype. Values are pointers to it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct CFunction {
    /// The result, which may be [`Type::VOID`].
    pub result: Type,
    /// The parameters, or `None` for a function without a prototype.
    pub params: Option<Vec<Type>>,
    /// Whether `...` follows them.
    pub variadic: bool,
}

impl TypeDef for CFunction {
    const DIALECT: &'static str = "c";
    const NAME: &'static str = "function";

    fn parts(&self) -> Vec<Part> {
        self.params.iter().flatten().chain([&self.result]).copied().map(Part::Type).collect()
    }

    fn check(&self, ctx: &Context) -> Result<(), String> {
        let mut params = self.params.iter().flatten();
        let result = self.result;
        if ctx.is::<Array>(result) || ctx.is::<UnsizedArray>(result) || ctx.is::<Self>(result) {
            Err("a function cannot return an array or a function".into())
        } else if self.variadic && self.params.is_none() {
            Err("a function without a prototype cannot be variadic".into())
        } else if params.any(|&ty| ctx.unqualified(ty) == Type::VOID || ctx.is::<LValue>(ty)) {
            Err("a parameter cannot be void or an lvalue".into())
        } else {
            Ok(())
        }
    }
}

impl TextForm for CFunction {
    fn params(&self) -> Vec<Param> {
        let list = self.params.as_ref().map(|params| {
            let ellipsis = self.variadic.then(|| Param::Word("...".into()));
            Param::List(params.iter().copied().map(Param::Type).chain(ellipsis).collect())
        });
        [Param::Type(self.result)].into_iter().chain(list).collect()
    }

    fn from_params(ctx: &Context, params: &[Param]) -> Result<Type, TypeError> {
        match params {
            [result] => ctx.ty(Self { result: result.as_type()?, params: None, variadic: false }),
            [result, Param::List(list)] => {
                let variadic = matches!(list.last(), Some(Param::Word(word)) if word == "...");
                let fixed = list[..list.len() - usize::from(variadic)].iter();
                let params = Some(fixed.map(Param::as_type).collect::<Result<_, _>>()?);
                ctx.ty(Self { result: result.as_type()?, params, variadic })
            }
            _ => Err("expected a result type, then '[parameter types]'".into()),
        }
    }
}

impl CSpelling for CFunction {
    fn c_form(&self, ctx: &Context, language: Language) -> Result<CForm, String> {
        let Self { result, params, variadic } = self.clone();
        if let Language::OpenCl(_) = language {
            ctx.check_role(result, Role::Result, language)?;
            let check = |&param: &Type| ctx.check_role(param, Role::Parameter, language);
            params.iter().flatten().try_for_each(check)?;
        }
        match (&params, language) {
            (None, Language::Cpp | Language::OpenCl(_)) => {
                Err("only C has functions without a prototype".into())
            }
            (Some(params), Language::C) if variadic && params.is_empty() => {
                Err("C99 needs a parameter before '...'".into())
            }
            _ => Ok(CForm::Function { result, params, variadic }),
        }
    }
}

/// `!c.block<F>`: a closure with the [`CFunction`] type `F`, written with `^` in OpenCL C 2.0 and
/// in clang's `-fblocks` extension.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct BlockPointer(pub Type);

impl TypeDef for BlockPointer {
    const DIALECT: &'static str = "c";
    const NAME: &'static str = "block";

    fn parts(&self) -> Vec<Part> {
        vec![Part::Type(self.0)]
    }

    fn check(&self, ctx: &Context) -> Result<(), String> {
        match ctx.is::<CFunction>(self.0) {
            true => Ok(()),
            false => Err(format!("a block wraps a !c.function, not '{}'", ctx.show(self.0))),
        }
    }
}

wrapper_text_form!(BlockPointer);

impl CSpelling for BlockPointer {
    fn c_form(&self, _: &Context, language: Language) -> Result<CForm, String> {
        if let Language::OpenCl(_) = language {
            require(language, OpenClVersion::V2_0, "a block")?;
        }
        Ok(CForm::Block(self.0))
    }
}

impl Context {
    /// The type of a C function with a prototype.
    pub fn c_function(&self, result: Type, params: impl Into<Vec<Type>>, variadic: bool) -> Type {
        self.intern(CFunction { result, params: Some(params.into()), variadic })
    }

    /// A block of the type `function`, which comes from [`Context::c_function`].
    pub fn block_pointer(&self, function: Type) -> Type {
        self.intern(BlockPointer(function))
    }
}
