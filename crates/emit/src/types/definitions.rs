//! The definitions of structs, in an order that C can read.

use std::collections::VecDeque;
use std::fmt::Write;

use plainc_ir::types::CForm;
use plainc_ir::types::builtin::Tuple;
use plainc_ir::types::c::{Field, Struct, UnsizedArray};
use plainc_ir::{Context, Language, Type};
use rustc_hash::{FxHashMap, FxHashSet};

use super::spell::{Speller, keyword, tag};
use crate::needs::{Definition, Feature, Needs};
use crate::{names, text};

/// Prints each definition once, however often it is needed.
#[derive(Clone)]
pub(crate) struct Definitions<'c> {
    ctx: &'c Context,
    language: Language,
    states: FxHashMap<Type, State>,
    texts: FxHashSet<String>,
    /// The keyword of each tag.
    tags: FxHashMap<String, &'static str>,
    /// What the printed definitions need in turn.
    pub(crate) needs: Needs,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// Its tag is declared.
    Declared,
    /// It is waiting for the definitions of its fields, and its tag is declared or not.
    Open(bool),
    Defined,
}

/// How definitions are printed.
#[derive(Clone, Copy)]
pub(crate) struct Manner<'a> {
    /// Whether another header may hold the definition of a struct, so that it needs a guard.
    pub(crate) guards: &'a dyn Fn(Type) -> bool,
    /// Whether text may define the structs that have no fields in the IR.
    pub(crate) trusts_text: bool,
    /// Whether to define a struct that is only pointed to, given its tag and what it needs.
    pub(crate) reveals: &'a dyn Fn(&str, &Needs) -> bool,
}

/// A struct's definition, before it is printed.
struct Record {
    ty: Type,
    tag: String,
    text: String,
    needs: Needs,
    /// How many of the definitions that it needs are seen to.
    done: usize,
}

impl<'c> Definitions<'c> {
    pub(crate) fn new(ctx: &'c Context, language: Language) -> Self {
        let (states, texts, tags, needs) = Default::default();
        Self { ctx, language, states, texts, tags, needs }
    }

    pub(crate) fn is_defined(&self, ty: Type) -> bool {
        self.states.get(&ty) == Some(&State::Defined)
    }

    /// Whether `need` is that of a struct whose fields are known.
    pub(crate) fn has_fields(&self, need: &Definition) -> bool {
        let (Definition::Tag(ty) | Definition::Complete(ty)) = *need else { return false };
        !matches!(fields(self.ctx, ty, self.language), Ok(None))
    }

    /// Appends whatever `needs` asks for that is not yet printed.
    pub(crate) fn write(
        &mut self,
        out: &mut String,
        needs: &Needs,
        manner: Manner,
    ) -> Result<(), String> {
        let mut pending: VecDeque<Definition> = needs.definitions.iter().cloned().collect();
        while let Some(need) = pending.pop_front() {
            let ty = match need {
                Definition::Tag(ty) | Definition::Complete(ty) => ty,
                Definition::Text(text) => {
                    self.write_text(out, text);
                    continue;
                }
            };
            if self.is_defined(ty) {
                continue;
            }
            let is_pointed_to = need == Definition::Tag(ty);
            match self.record(ty)? {
                Some(record) if !is_pointed_to || (manner.reveals)(&record.tag, &record.needs) => {
                    self.define(out, record, manner, &mut pending)?;
                }
                None if !is_pointed_to && !manner.trusts_text => return Err(self.undefined(ty)),
                _ => self.declare(out, ty)?,
            }
        }
        Ok(())
    }

    /// Prints `first` after all that it holds by value, and leaves what it points to in `pending`.
    fn define(
        &mut self,
        out: &mut String,
        first: Record,
        manner: Manner,
        pending: &mut VecDeque<Definition>,
    ) -> Result<(), String> {
        let mut path = vec![self.open(first)];
        while let Some(mut record) = path.pop() {
            let Some(need) = record.needs.definitions.get_index(record.done).cloned() else {
                self.finish(out, &record, manner);
                continue;
            };
            record.done += 1;
            let this = record.ty;
            path.push(record);
            match need {
                Definition::Text(text) => self.write_text(out, text),
                Definition::Tag(ty) if ty == this => {}
                Definition::Tag(ty) => {
                    self.declare(out, ty)?;
                    pending.push_back(need);
                }
                Definition::Complete(ty) => match self.states.get(&ty) {
                    Some(State::Defined) => {}
                    Some(State::Open(_)) => {
                        return Err(format!("'{}' contains itself", self.ctx.show(ty)));
                    }
                    _ => match self.record(ty)? {
                        Some(inner) => path.push(self.open(inner)),
                        None if manner.trusts_text => {}
                        None => return Err(self.undefined(ty)),
                    },
                },
            }
        }
        Ok(())
    }

    fn open(&mut self, record: Record) -> Record {
        self.states.insert(record.ty, State::Open(self.states.contains_key(&record.ty)));
        record
    }

    fn finish(&mut self, out: &mut String, record: &Record, manner: Manner) {
        let Record { tag, text, needs, .. } = record;
        self.states.insert(record.ty, State::Defined);
        self.needs.extend(needs);
        let mark = needs.extension_mark();
        if !out.is_empty() && !out.ends_with("\n\n") {
            out.push('\n');
        }
        let _ = if (manner.guards)(record.ty) {
            let guard = format!("{}_{:08X}", tag.to_ascii_uppercase(), text::digest(text));
            writeln!(out, "#ifndef {guard}\n#define {guard}\n{mark}{text}#endif\n")
        } else {
            writeln!(out, "{mark}{text}")
        };
    }

    fn declare(&mut self, out: &mut String, ty: Type) -> Result<(), String> {
        let state = match self.states.get(&ty) {
            None => State::Declared,
            Some(State::Open(false)) => State::Open(true),
            Some(_) => return Ok(()),
        };
        self.states.insert(ty, state);
        let _ = writeln!(out, "{} {};", keyword(self.ctx, ty), self.claim_tag(ty)?);
        Ok(())
    }

    /// The tag of `ty`, unless a type of the other kind has it.
    fn claim_tag(&mut self, ty: Type) -> Result<String, String> {
        let (tag, keyword) = (tag(self.ctx, ty, self.language)?, keyword(self.ctx, ty));
        match *self.tags.entry(tag.clone()).or_insert(keyword) == keyword {
            true => Ok(tag),
            false => Err(format!("a struct and a union cannot both have the tag '{tag}'")),
        }
    }

    fn write_text(&mut self, out: &mut String, text: String) {
        if !self.texts.contains(&text) {
            self.needs.scan(&text);
            let _ = writeln!(out, "{}\n", text.trim_end());
            self.texts.insert(text);
        }
    }

    /// The definition of the struct `ty`, if it has one.
    fn record(&mut self, ty: Type) -> Result<Option<Record>, String> {
        let (ctx, language) = (self.ctx, self.language);
        let Some(fields) = fields(ctx, ty, language)? else { return Ok(None) };
        let (tag, mut needs) = (self.claim_tag(ty)?, Needs::default());
        let mut text = format!("{} {tag} {{\n", keyword(ctx, ty));
        if let Some(field) =
            fields.iter().rev().skip(1).find(|it| ends_in_unsized_array(ctx, it.ty))
        {
            return Err(format!(
                "'{}' ends in an unsized array, so it must be the last field",
                field.name
            ));
        }
        for field in &fields {
            needs
                .features
                .extend(ends_in_unsized_array(ctx, field.ty).then_some(Feature::Extension));
            let spelling = Speller { ctx, language, needs: &mut needs }.spell(field.ty)?;
            let _ =
                writeln!(text, "  {};", spelling.declare(&names::member(&field.name, language)));
        }
        text.push_str(if fields.is_empty() { "  char unused;\n};\n" } else { "};\n" });
        Ok(Some(Record { ty, tag, text, needs, done: 0 }))
    }

    fn undefined(&self, ty: Type) -> String {
        format!("'{}' has no definition, so it can only be pointed to", self.ctx.show(ty))
    }
}

/// Whether `ty` is a struct that standard C does not let be a field, or an array of those.
fn ends_in_unsized_array(ctx: &Context, ty: Type) -> bool {
    let element = ctx.unqualified(ctx.shape(ty).map_or(ty, |shape| shape.1));
    let last = ctx.record(element).and_then(Struct::fields).and_then(<[Field]>::last);
    last.is_some_and(|field| ctx.is::<UnsizedArray>(field.ty))
}

/// The name of the field that holds a tuple's element in C.
pub(crate) fn tuple_field(index: usize) -> String {
    format!("r{index}")
}

fn fields(ctx: &Context, ty: Type, language: Language) -> Result<Option<Vec<Field>>, String> {
    if let Some(Tuple(elements)) = ctx.get(ty) {
        let field = |(index, &ty)| Field { name: tuple_field(index), ty: ctx.unqualified(ty) };
        return Ok(Some(elements.iter().enumerate().map(field).collect()));
    }
    Ok(if let CForm::Struct(_, fields) = ctx.c_form(ty, language)? { fields } else { None })
}
