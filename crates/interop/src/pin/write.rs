//! Writes a message in the current form, laid out as jsoncpp's `toStyledString` does it.

use plainc_ir::types::CForm;
use plainc_ir::types::builtin::{Function, Vector};
use plainc_ir::types::c::{AddressSpace, CFunction, Qualifiers, Struct, Undefined, UnsizedArray};
use plainc_ir::types::emitc::Array;
use plainc_ir::{Context, Language, Type, TypeError, limits};

use super::{MESSAGE_BYTES, NUMBERS, id};
use crate::{Error, plain_integer, too_deep};

const FORM: &str = "pin JSON";

/// The message that describes `ty`. It is an error if a field of a struct in `ty` has a known
/// type, for which a message has no place; [`write_by_tag`] accepts that loss.
pub fn write(ctx: &Context, ty: Type) -> Result<String, Error> {
    let message = write_by_tag(ctx, ty)?;
    crate::check_no_layout(ctx, ty, FORM).map(|()| message)
}

/// As [`write()`], but any struct is described as the plugin does it: by its tag and its members'
/// names. That is enough for a reader that has the struct already.
pub fn write_by_tag(ctx: &Context, ty: Type) -> Result<String, Error> {
    ctx.check_type(ty)?;
    let mut writer = Writer { ctx, whole: ty, out: String::new(), indent: 0, depth: 0 };
    writer.wrapper(ty)?;
    Ok(writer.out + "\n")
}

/// A value of an object. Types are described only as they are written, so that a small type that
/// is huge when written out stops at the limit.
enum Entry<'c> {
    Text(&'c str),
    Number(u64),
    Type(Type),
    Object(Entries<'c>),
}

type Entries<'c> = Vec<(String, Entry<'c>)>;

fn entry<'c>(key: &str, value: Entry<'c>) -> (String, Entry<'c>) {
    (key.into(), value)
}

fn number(key: &str, value: impl Into<u64>) -> (String, Entry<'static>) {
    entry(key, Entry::Number(value.into()))
}

/// The list `key`, whose own keys are `prefix` and a number. An empty list is left out.
fn list<'c>(
    key: &str,
    prefix: &str,
    items: impl IntoIterator<Item = Entry<'c>>,
) -> Option<(String, Entry<'c>)> {
    let numbered = |(index, item)| (format!("{prefix}{index}"), item);
    let entries: Entries = items.into_iter().enumerate().map(numbered).collect();
    (!entries.is_empty()).then(|| entry(key, Entry::Object(entries)))
}

struct Writer<'c> {
    ctx: &'c Context,
    whole: Type,
    out: String,
    indent: usize,
    /// How many types are open.
    depth: usize,
}

impl<'c> Writer<'c> {
    fn wrapper(&mut self, ty: Type) -> Result<(), Error> {
        self.depth += 1;
        if self.depth > limits::NESTING {
            return Err(TypeError::from(too_deep()).into());
        }
        let lost = |lost| Error::inexpressible(self.ctx, self.whole, FORM, lost);
        let entries = describe(self.ctx, ty).map_err(lost)?;
        self.object(vec![entry("type", Entry::Object(entries))])?;
        self.depth -= 1;
        Ok(())
    }

    fn object(&mut self, mut entries: Entries<'c>) -> Result<(), Error> {
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        self.indent += 1;
        for (index, (key, value)) in entries.into_iter().enumerate() {
            self.out.push(if index == 0 { '{' } else { ',' });
            self.new_line()?;
            self.out.extend(["\"", &key, "\" : "]);
            match value {
                Entry::Text(text) => self.out += &serde_json::Value::from(text).to_string(),
                Entry::Number(number) => self.out += &format!("\"{number}\""),
                Entry::Type(ty) => self.new_line().and_then(|()| self.wrapper(ty))?,
                Entry::Object(inner) => self.new_line().and_then(|()| self.object(inner))?,
            }
        }
        self.indent -= 1;
        self.new_line().map(|()| self.out.push('}'))
    }

    fn new_line(&mut self) -> Result<(), Error> {
        if self.out.len() > MESSAGE_BYTES {
            let message = format!("the message is past the limit of {} MiB", MESSAGE_BYTES >> 20);
            return Err(TypeError::from(message).into());
        }
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n('\t', self.indent));
        Ok(())
    }
}

/// The keys of `ty`'s own object, or what would be lost of it.
fn describe(ctx: &Context, ty: Type) -> Result<Entries<'_>, String> {
    let Qualifiers { is_const, is_volatile, is_restrict, space } = ctx.qualifiers(ty);
    let words = [(is_const, "const"), (is_volatile, "volatile"), (is_restrict, "restrict")];
    let ty = plain_integer(ctx, ctx.unqualified(ty));
    let lost = |what: &str| Err(format!("{what} '{}'", ctx.show(ty)));
    if let Some((_, word)) = words.into_iter().find(|word| word.0) {
        return lost(&format!("the '{word}' on"));
    } else if let Some(name) = space.name().filter(|_| space != AddressSpace::Private) {
        return lost(&format!("the address space '__{name}' of"));
    }
    let (id, mut entries) = if ty == Type::VOID {
        (id::VOID, Vec::new())
    } else if ty == Type::I1 {
        (id::BOOL, Vec::new())
    } else if let Some(row) = NUMBERS.into_iter().find(|row| row.ty(ctx) == ty) {
        (row.id, width_and_sign(Some(row.width), row.signed))
    } else if let Some(pointee) = pointee(ctx, ty) {
        let (pointee, is_const) = without_const(ctx, pointee);
        (id::POINTER, vec![element(pointee), number("elemConst", is_const)])
    } else if let Some(function) = ctx.get(ty) {
        (id::FUNCTION, describe_function(ctx, function)?)
    } else if let Some(UnsizedArray(inner)) = ctx.get(ty) {
        (id::ARRAY, vec![element(*inner), number("arraysize", 0u32)])
    } else if let Some(Array { shape, element: inner }) = ctx.get(ty) {
        let Ok(size @ 1..) = u32::try_from(shape[0]) else { return lost("the size of") };
        let inner = if shape.len() > 1 { ctx.array(&shape[1..], *inner) } else { *inner };
        (id::ARRAY, vec![element(inner), number("arraysize", size)])
    } else if let Some(Vector { shape, element: lane }) = ctx.get(ty) {
        let lanes = if let [lanes] = shape[..] { u32::try_from(lanes).unwrap_or(0) } else { 0 };
        if !lanes.is_power_of_two() || !super::is_lane(ctx, *lane) {
            return lost("the vector");
        }
        (id::VECTOR, vec![element(*lane), number("vectorelemnum", lanes)])
    } else if let Some(it) = ctx.get::<Struct>(ty) {
        let names = it.fields().unwrap_or_default().iter().map(|field| &field.name);
        (id::STRUCT, describe_struct(&it.name, names))
    } else {
        match ctx.get(ty) {
            Some(&Undefined::Other { width, signed }) => {
                (id::UNDEFINED, width_and_sign(width, signed))
            }
            Some(Undefined::Struct(names)) => (id::STRUCT, describe_struct("", names.iter())),
            None if matches!(ty, Type::SIZE_T | Type::PTRDIFF_T) => {
                return lost("the target-dependent width of");
            }
            None => return lost("the type"),
        }
    };
    entries.push(number("id", id));
    Ok(entries)
}

fn element(ty: Type) -> (String, Entry<'static>) {
    entry("elementType", Entry::Type(ty))
}

fn width_and_sign(width: Option<u32>, signed: Option<bool>) -> Entries<'static> {
    let width = width.map(|width| number("width", width));
    width.into_iter().chain(signed.map(|signed| number("signed", signed))).collect()
}

/// What `ty` points to in C, where MLIR's function type is a pointer too.
fn pointee(ctx: &Context, ty: Type) -> Option<Type> {
    match ctx.is::<Function>(ty).then(|| ctx.c_form(ty, Language::C)) {
        Some(Ok(CForm::Pointer(function))) => Some(function),
        _ => ctx.pointee(ty),
    }
}

/// `ty` without `const`, and whether it had it. An array's is that of its elements.
fn without_const(ctx: &Context, ty: Type) -> (Type, bool) {
    if let Some(UnsizedArray(element)) = ctx.get(ty) {
        let (element, is_const) = without_const(ctx, *element);
        (ctx.unsized_array(element), is_const)
    } else if let Some(Array { shape, element }) = ctx.get(ty) {
        let (element, is_const) = without_const(ctx, *element);
        (ctx.array(shape.clone(), element), is_const)
    } else {
        let qualifiers = ctx.qualifiers(ty);
        let others = Qualifiers { is_const: false, ..qualifiers };
        (ctx.qualified(ctx.unqualified(ty), others), qualifiers.is_const)
    }
}

fn describe_function(ctx: &Context, function: &CFunction) -> Result<Entries<'static>, String> {
    let mut entries = vec![entry("fnreturntype", Entry::Type(function.result))];
    if let Some(params) = &function.params {
        // The qualifiers of a parameter itself are no part of a function's type in C.
        let params = params.iter().map(|&ty| ctx.unqualified(ty));
        let params = params.chain((!function.variadic).then_some(Type::VOID)).map(Entry::Type);
        let params = list("fnargsType", "argType", params);
        entries.push(params.ok_or("a '...' that follows no parameter")?);
    }
    Ok(entries)
}

fn describe_struct<'c>(tag: &'c str, names: impl Iterator<Item = &'c String>) -> Entries<'c> {
    let names = list("structelemName", "elemName", names.map(|name| Entry::Text(name)));
    names.into_iter().chain([entry("structtype", Entry::Text(tag))]).collect()
}
