//! The first values of globals.

use super::{Attempt, Func, Global, Mistake, ModuleBuilder};
use crate::types::builtin::Function;
use crate::types::c::{CFunction, Definer, Struct, UnsizedArray, string_literal};
use crate::types::emitc::Array;
use crate::{Attr, Context, Type, key, limits};

/// The first value of a global, or of a part of one.
///
/// ```
/// use plainc_ir::build::{Init, Linkage, ModuleBuilder};
/// use plainc_ir::{Context, Type};
///
/// let ctx = Context::new();
/// let mut module = ModuleBuilder::new(&ctx);
/// let abs = module.function("abs", Linkage::External, &[Type::I32], &[Type::I32]);
/// let text = ctx.pointer(ctx.const_of(ctx.opaque("char")));
/// let unary = ctx.function([Type::I32], [Type::I32]);
/// let builtin = module.structure("builtin", &[("name", text), ("code", unary)]);
/// let fields = [Init::String(b"abs"), Init::Function(abs)];
/// module.global("magnitude", Linkage::Public, builtin, Init::List(&fields));
/// assert!(module.finish().is_ok());
/// ```
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Init<'a> {
    /// All zeros. It is also the choice for an external global.
    Zero,
    /// One integer, or one for each element of an array in row-major order.
    Ints(&'a [i64]),
    /// One float, or one for each element of an array in row-major order.
    Floats(&'a [f64]),
    /// Bytes with a zero after them, for a `const char *`, or for an array of `char` or of 8-bit
    /// integers that has room for that zero.
    String(&'a [u8]),
    /// A pointer to a function.
    Function(Func),
    /// A pointer to a global, or to the first element of a global array.
    Address(Global),
    /// One value for each field of a struct, or for each element or row of an array.
    List(&'a [Init<'a>]),
    /// Values for some fields of a struct, whose others are zero, or for one field of a union.
    Fields(&'a [(&'a str, Init<'a>)]),
    /// A `Function`, an `Address` or one of `Ints`, converted to any pointer type or to a size.
    Cast(&'a Init<'a>),
}

impl ModuleBuilder<'_> {
    /// Makes the global at `index` start as `init`.
    pub(super) fn set_initial_value(&mut self, index: usize, init: Init) -> Attempt {
        let (ctx, item) = (self.ctx, &self.items[index]);
        let ty = item.ty(ctx).ok_or("that is not a global")?;
        let (key, value) = match init {
            _ if item.has(key::INITIAL_VALUE) || item.has(key::PLAINC_INITIALISER) => {
                return Err(format!("global '{}' already has its value", item.symbol(ctx)).into());
            }
            Init::Zero => return Ok(()),
            _ if self.is_external(index) => {
                return Err("an external global has no value here".into());
            }
            Init::Ints(_) | Init::Floats(_) => (key::INITIAL_VALUE, numbers(ctx, ty, init)?),
            _ => {
                let mut writer =
                    Writer { module: self, pieces: Vec::new(), depth: 0, converts: false };
                writer.value(ty, init)?;
                let Writer { pieces, converts, .. } = writer;
                self.is_untyped |= converts;
                (key::PLAINC_INITIALISER, ctx.array_attr(pieces))
            }
        };
        self.items[index].attrs.set(key, value);
        Ok(())
    }
}

/// The attribute for `init`, which is numbers: one number, or the elements of an array.
fn numbers(ctx: &Context, ty: Type, init: Init) -> Attempt<Attr> {
    let array = ctx.get::<Array>(ty);
    let element = match ctx.unqualified(array.map_or(ty, |array| array.element)) {
        Type::SIZE_T | Type::SSIZE_T | Type::PTRDIFF_T => Type::INDEX,
        element => element,
    };
    let bits: Vec<u64> = match init {
        Init::Ints(values) if ctx.is_integer(element) => {
            values.iter().map(|&value| ctx.wrap_int(value, element) as u64).collect()
        }
        Init::Floats(values) if element.float_value(0).is_some() => {
            values.iter().map(|&value| element.float_bits(value)).collect()
        }
        _ => return Err(unfit(ctx, "those numbers", ty)),
    };
    let count = array.map_or(Some(1), |_| ctx.element_count(ty)).unwrap_or(u64::MAX);
    if bits.len() as u64 != count {
        return Err(format!("'{}' takes {count} numbers, not {}", ctx.show(ty), bits.len()).into());
    }
    Ok(match (array, init) {
        (Some(array), _) => {
            let size = ctx.byte_size(element).unwrap_or(0);
            let bytes = bits.iter().flat_map(|bits| bits.to_le_bytes().into_iter().take(size));
            ctx.dense_attr(ctx.tensor(array.shape.clone(), element), bytes.collect::<Vec<_>>())
        }
        (None, Init::Ints(_)) => ctx.int_attr(bits[0] as i64, element),
        (None, _) => ctx.attr(crate::AttrKind::Float(bits[0], element)),
    })
}

fn unfit(ctx: &Context, what: &str, ty: Type) -> Mistake {
    format!("{what} cannot initialise a '{}'", ctx.show(ty)).into()
}

/// Makes the pieces of a [`key::PLAINC_INITIALISER`].
struct Writer<'a, 'c> {
    module: &'a ModuleBuilder<'c>,
    pieces: Vec<Attr>,
    /// How many lists are open.
    depth: usize,
    /// Whether a pointer is converted.
    converts: bool,
}

impl Writer<'_, '_> {
    fn text(&mut self, text: &str) {
        self.pieces.push(self.module.ctx.opaque_attr(text));
    }

    fn value(&mut self, ty: Type, init: Init) -> Attempt {
        let ctx = self.module.ctx;
        match init {
            Init::Zero => self.text(&ctx.zeros(ty)),
            Init::Ints(_) | Init::Floats(_) => {
                self.pieces.extend([ctx.type_attr(ty), numbers(ctx, ty, init)?]);
            }
            Init::String(bytes) => self.string(ty, bytes)?,
            Init::Function(function) => {
                let (symbol, pointers) = self.module.pointer_types(function)?;
                if !pointers.contains(&Some(ctx.unqualified(ty))) {
                    return Err(unfit(ctx, "a pointer to that function", ty));
                }
                self.pieces.push(symbol);
            }
            Init::Address(global) => self.address(ty, global)?,
            Init::List(parts) => self.list(ty, parts)?,
            Init::Fields(fields) => self.fields(ty, fields)?,
            Init::Cast(&inner) => self.cast(ty, inner)?,
        }
        Ok(())
    }

    fn string(&mut self, ty: Type, bytes: &[u8]) -> Attempt {
        let (ctx, length) = (self.module.ctx, bytes.len());
        let char = ctx.opaque("char");
        let is_byte =
            |ty| ctx.unqualified(ty) == char || ctx.bit_width(ctx.unqualified(ty)) == Some(8);
        match ctx.get::<Array>(ty).map(|array| (&array.shape[..], array.element)) {
            Some((&[size], element)) if is_byte(element) && size <= length as i64 => {
                return Err(unfit(ctx, &format!("{length} bytes and a zero"), ty));
            }
            Some((&[_], element)) if is_byte(element) => {}
            _ if ctx.converts(ctx.pointer(ctx.const_of(char)), ty) => {}
            _ => return Err(unfit(ctx, "a string", ty)),
        }
        self.text(&string_literal(bytes));
        Ok(())
    }

    fn address(&mut self, ty: Type, global: Global) -> Attempt {
        let (ctx, (name, held)) = (self.module.ctx, self.module.open_global(global)?);
        let element = ctx.get::<Array>(held).map_or(held, |array| array.element);
        let untyped = ctx.qualified(Type::VOID, ctx.qualifiers(element));
        if [held, untyped].iter().any(|&pointee| ctx.converts(ctx.pointer(pointee), ty)) {
            self.text("&");
        } else if !ctx.decayed(held).is_some_and(|first| ctx.converts(first, ty)) {
            return Err(unfit(ctx, &format!("the address of a '{}'", ctx.show(held)), ty));
        }
        self.pieces.push(ctx.symbol_attr(name));
        Ok(())
    }

    fn cast(&mut self, ty: Type, init: Init) -> Attempt {
        let (ctx, ty) = (self.module.ctx, self.module.ctx.unqualified(ty));
        let is_code =
            ctx.is::<Function>(ty) || ctx.pointee(ty).is_some_and(|it| ctx.is::<CFunction>(it));
        let is_size = matches!(ty, Type::SIZE_T | Type::SSIZE_T | Type::PTRDIFF_T);
        if !is_code && !is_size && ctx.pointee(ty).is_none() {
            return Err(unfit(ctx, "a converted pointer", ty));
        }
        self.converts = true;
        // C lets code and data meet only through an integer.
        let through = match (init, is_code) {
            (Init::Function(_), true) => Some(ctx.function([], [])),
            (Init::Address(_), false) => None,
            _ => Some(ctx.opaque("uintptr_t")),
        };
        for ty in [ty].into_iter().chain(through) {
            self.pieces.extend([ctx.type_attr(ty), ctx.unit_attr()]);
        }
        match init {
            Init::Function(function) => self.pieces.push(self.module.pointer_types(function)?.0),
            Init::Address(global) => {
                let name = self.module.open_global(global)?.0;
                self.pieces.extend([ctx.opaque_attr("&"), ctx.symbol_attr(name)]);
            }
            Init::Ints(_) => self.value(Type::I64, init)?,
            _ => return Err("only a function, an address or an integer can be converted".into()),
        }
        Ok(())
    }

    fn fields(&mut self, ty: Type, fields: &[(&str, Init)]) -> Attempt {
        let ctx = self.module.ctx;
        self.module.check_named_fields(ty, fields.iter().map(|field| field.0))?;
        let Some(owner) = ctx.record(ctx.unqualified(ty)).filter(|_| !fields.is_empty()) else {
            return self.value(ty, Init::Zero);
        };
        self.open()?;
        for (index, &(name, init)) in fields.iter().enumerate() {
            let field = super::module::field_type(owner, name)?;
            if !ctx.is_sized(field) {
                return Err(unfit(ctx, "a value", field));
            }
            // The emitter may have to change a name that a header does not fix.
            let is_own = owner.definer() == Definer::Module;
            self.text(if index == 0 { "{." } else { ", ." });
            self.pieces.push(if is_own { ctx.string_attr(name) } else { ctx.opaque_attr(name) });
            self.text(" = ");
            self.value(field, init)?;
        }
        self.depth -= 1;
        self.text("}");
        Ok(())
    }

    /// Starts a list in braces.
    fn open(&mut self) -> Attempt {
        if self.depth == limits::NESTING {
            return Err(format!("list nesting is past the limit of {}", limits::NESTING).into());
        }
        self.depth += 1;
        Ok(())
    }

    fn list(&mut self, ty: Type, parts: &[Init]) -> Attempt {
        let ctx = self.module.ctx;
        let array = ctx.get::<Array>(ty).zip(ctx.decayed(ty).and_then(|it| ctx.pointee(it)));
        let record = ctx.record(ctx.unqualified(ty));
        if record.is_some_and(|it| it.is_union() || it.definer() != Definer::Module) {
            return Err(
                format!("'{}' takes its fields by name, as Init::Fields", ctx.show(ty)).into()
            );
        }
        let fields = record.and_then(Struct::fields);
        let (count, types): (_, Vec<Type>) = match (array, fields) {
            (Some((array, row)), _) => (array.shape[0] as u64, vec![row; parts.len()]),
            (_, Some(fields)) => {
                let types = fields.iter().map(|field| field.ty);
                let types: Vec<Type> = types.filter(|&it| !ctx.is::<UnsizedArray>(it)).collect();
                (types.len() as u64, types)
            }
            _ => return Err(unfit(ctx, "a list", ty)),
        };
        if parts.len() as u64 != count {
            return Err(
                format!("'{}' takes {count} values, not {}", ctx.show(ty), parts.len()).into()
            );
        } else if parts.is_empty() {
            return self.value(ty, Init::Zero);
        }
        // The outermost list is a table, with a line for each part, unless it is short.
        let has_lists = parts.iter().any(|part| matches!(part, Init::List(_)));
        let is_table = self.depth == 0 && (has_lists || parts.len() > 4);
        let [open, comma, close] =
            if is_table { ["{\n  ", ",\n  ", "\n}"] } else { ["{", ", ", "}"] };
        self.open()?;
        for (index, (&part, ty)) in parts.iter().zip(types).enumerate() {
            self.text(if index == 0 { open } else { comma });
            self.value(ty, part)?;
        }
        self.depth -= 1;
        self.text(close);
        Ok(())
    }
}
