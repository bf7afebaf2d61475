//! Reads a message, and refuses all that describes no type.

use std::collections::BTreeMap;

use plainc_ir::types::c::{CFunction, Field, Struct, Undefined};
use plainc_ir::{Context, Type, limits};

use super::json::{self, Json, Value};
use super::{NUMBERS, Number, id};
use crate::{Error, excerpt, too_deep};

/// The type that the message `text` describes.
///
/// A struct's members have the type `!c.undefined`, since only their names are sent, unless `ctx`
/// already has that struct with members of those names.
pub fn read(ctx: &Context, text: &str) -> Result<Type, Error> {
    let json = json::parse(text)?;
    read_type(ctx, &Node { json: &json, parent: None }, 1)
}

/// A value, and the way to it.
struct Node<'a> {
    json: &'a Json,
    parent: Option<(&'a Node<'a>, &'a str)>,
}

impl<'a> Node<'a> {
    fn fault(&self, cause: impl ToString) -> Error {
        let steps = std::iter::successors(self.parent, |(node, _)| node.parent);
        let mut keys: Vec<&str> = steps.map(|(_, key)| key).collect();
        keys.reverse();
        json::fault(&keys, self.json.offset, cause.to_string())
    }

    fn entries(&self) -> Result<&'a BTreeMap<String, Json>, Error> {
        match &self.json.value {
            Value::Object(entries) => Ok(entries),
            Value::Text(_) => Err(self.fault("expected an object, found a string")),
        }
    }

    fn optional(&self, key: &str) -> Result<Option<Node<'_>>, Error> {
        let entry = self.entries()?.get_key_value(key);
        Ok(entry.map(|(key, json)| Node { json, parent: Some((self, key)) }))
    }

    fn required(&self, key: &str) -> Result<Node<'_>, Error> {
        self.optional(key)?.ok_or_else(|| self.fault(format!("the key '{key}' is missing")))
    }

    /// The values of `{prefix}0`, `{prefix}1` and so on, which must be all that the object has.
    fn list(&self, prefix: &str) -> Result<Vec<Node<'_>>, Error> {
        let count = self.entries()?.len().max(1);
        (0..count).map(|index| self.required(&format!("{prefix}{index}"))).collect()
    }

    fn text(&self) -> Result<&'a str, Error> {
        match &self.json.value {
            Value::Text(text) => Ok(text),
            Value::Object(_) => Err(self.fault("expected a string, found an object")),
        }
    }

    fn number(&self) -> Result<u32, Error> {
        let text = self.text()?;
        let number = text.parse().ok().filter(|_| !text.starts_with('+'));
        let expected = || format!("expected a number from 0 to {}", u32::MAX);
        number.ok_or_else(|| self.fault(format!("{}, found {}", expected(), excerpt(text))))
    }

    fn flag(&self) -> Result<bool, Error> {
        match self.text()? {
            "0" => Ok(false),
            "1" => Ok(true),
            other => Err(self.fault(format!("expected '0' or '1', found {}", excerpt(other)))),
        }
    }

    /// Refuses a key that the type `id` does not have. A misspelt `elemConst` would otherwise
    /// give another type without a word.
    fn check_keys(&self, id: u32, own: &[&str]) -> Result<(), Error> {
        let is_known = |key: &str| own.contains(&key) || ["id", "readonly"].contains(&key);
        match self.entries()?.keys().find(|key| !is_known(key)) {
            Some(key) => Err(self.required(key)?.fault(format!("id {id} has no such key"))),
            None => Ok(()),
        }
    }
}

/// Reads `{"type": {...}}`, which is the `depth`th type on the way down.
fn read_type(ctx: &Context, wrapper: &Node, depth: usize) -> Result<Type, Error> {
    let node = &wrapper.required("type")?;
    if depth > limits::NESTING {
        return Err(node.fault(too_deep()));
    }
    let mut ty = match read_id(node)? {
        Kind::Number(number) => read_number(node, number).map(|()| number.ty(ctx)),
        Kind::Other(read) => read(ctx, node, depth + 1),
    }?;
    if let Some(readonly) = node.optional("readonly")? {
        // Below the top, the early plugin printed memory that it had not set.
        if if depth == 1 { readonly.flag()? } else { readonly.text()? == "1" } {
            ty = ctx.const_of(ty);
        }
    }
    ctx.check_type(ty).map(|()| ty).map_err(|error| node.fault(error))
}

/// Reads a type of one id, given the depth of its parts.
type Reader = fn(&Context, &Node, usize) -> Result<Type, Error>;

enum Kind {
    Number(Number),
    Other(Reader),
}

fn read_id(node: &Node) -> Result<Kind, Error> {
    let id_node = node.required("id")?;
    let id = id_node.number()?;
    let (read, keys): (Reader, &[&str]) = match id {
        id::UNDEFINED => (read_undefined, &["width", "signed"]),
        id::VOID => (|_, _, _| Ok(Type::VOID), &[]),
        id::BOOL => (|_, _, _| Ok(Type::I1), &[]),
        id::FUNCTION => (read_function, &["fnreturntype", "fnargsType"]),
        id::POINTER => (read_pointer, &["elementType", "elemConst"]),
        id::STRUCT => (read_struct, &["structtype", "structelemName", "structelemType"]),
        id::ARRAY => (read_array, &["elementType", "arraysize"]),
        id::VECTOR => (read_vector, &["elementType", "vectorelemnum"]),
        _ => {
            let number = NUMBERS.into_iter().find(|number| number.id == id);
            let unknown = || id_node.fault(format!("unknown id {id}: ids are 0 to {}", id::VECTOR));
            return number.map(Kind::Number).ok_or_else(unknown);
        }
    };
    node.check_keys(id, keys).map(|()| Kind::Other(read))
}

fn read_number(node: &Node, Number { id, width, signed }: Number) -> Result<(), Error> {
    let given = node.required("width")?;
    if given.number()? != width {
        return Err(given.fault(format!("id {id} has width {width}, not {}", given.text()?)));
    }
    let Some(signed) = signed else { return node.check_keys(id, &["width"]) };
    let given = node.required("signed")?;
    if given.flag()? != signed {
        let sign = if signed { "signed" } else { "unsigned" };
        return Err(given.fault(format!("id {id} is {sign}, but the flag is {}", given.text()?)));
    }
    node.check_keys(id, &["width", "signed"])
}

fn read_undefined(ctx: &Context, node: &Node, _: usize) -> Result<Type, Error> {
    let width = node.optional("width")?.map(|width| width.number()).transpose()?;
    let signed = node.optional("signed")?.map(|signed| signed.flag()).transpose()?;
    Ok(ctx.intern(Undefined::Other { width, signed }))
}

fn read_pointer(ctx: &Context, node: &Node, depth: usize) -> Result<Type, Error> {
    let pointee = read_type(ctx, &node.required("elementType")?, depth)?;
    let is_const = node.optional("elemConst")?.map_or(Ok(false), |flag| flag.flag())?;
    Ok(ctx.pointer(if is_const { ctx.const_of(pointee) } else { pointee }))
}

fn read_array(ctx: &Context, node: &Node, depth: usize) -> Result<Type, Error> {
    let element_node = node.required("elementType")?;
    let element = read_type(ctx, &element_node, depth)?;
    if !ctx.is_sized(element) {
        return Err(element_node.fault(format!("an array cannot hold '{}'", ctx.show(element))));
    }
    Ok(match node.required("arraysize")?.number()? {
        0 => ctx.unsized_array(element),
        size => ctx.array([size.into()], element),
    })
}

fn read_vector(ctx: &Context, node: &Node, depth: usize) -> Result<Type, Error> {
    let (element_node, lanes) = (node.required("elementType")?, node.required("vectorelemnum")?);
    let element = read_type(ctx, &element_node, depth)?;
    if !super::is_lane(ctx, element) {
        return Err(element_node.fault(format!("a vector cannot hold '{}'", ctx.show(element))));
    }
    match lanes.number()? {
        count if count.is_power_of_two() => Ok(ctx.vector(count.into(), element)),
        count => Err(lanes.fault(format!("a vector's length is a power of two, not {count}"))),
    }
}

fn read_function(ctx: &Context, node: &Node, depth: usize) -> Result<Type, Error> {
    let result = read_type(ctx, &node.required("fnreturntype")?, depth)?;
    let Some(list) = node.optional("fnargsType")? else {
        return Ok(ctx.intern(CFunction { result, params: None, variadic: false }));
    };
    let mut params = Vec::new();
    for param in list.list("argType")? {
        params.push(read_type(ctx, &param, depth)?);
    }
    let is_fixed = params.pop_if(|last| *last == Type::VOID).is_some();
    Ok(ctx.c_function(result, params, !is_fixed))
}

fn read_struct(ctx: &Context, node: &Node, _: usize) -> Result<Type, Error> {
    let mut names = Vec::new();
    let members = node.optional("structelemName")?;
    if let Some(members) = &members {
        for member in members.list("elemName")? {
            names.push(member.text()?.to_owned());
        }
    }
    let ty = match node.required("structtype")?.text()? {
        "" => return Ok(ctx.intern(Undefined::Struct(names))),
        tag => ctx.named_struct(tag),
    };
    let known = ctx.get(ty).and_then(Struct::fields).unwrap_or_default();
    if let Some(members) = members
        && !known.iter().map(|field| &field.name).eq(&names)
    {
        let fields = names.into_iter().map(|name| Field { name, ty: ctx.undefined() });
        ctx.define_struct(ty, fields.collect()).map_err(|error| members.fault(error))?;
    }
    Ok(ty)
}
