//! Declarators, built inside out.

use plainc_ir::types::CForm;
use plainc_ir::types::builtin::Tuple;
use plainc_ir::types::c::{Definer, Qualifiers, Struct};
use plainc_ir::{Context, Language, Type};

use crate::needs::{Definition, Feature, Needs};
use crate::{names, text};

/// A type as the text on either side of a declared name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Spelling {
    pub(crate) before: String,
    pub(crate) after: String,
}

impl Spelling {
    fn specifier(mut text: String) -> Self {
        text.push(' ');
        Self { before: text, after: String::new() }
    }

    /// Appends the declaration of `name`, or the name of the type if `name` is empty.
    pub(crate) fn write(&self, out: &mut String, name: &str) {
        let is_bare = name.is_empty() && !self.after.starts_with('(');
        out.push_str(if is_bare { self.before.trim_end() } else { &self.before });
        out.push_str(name);
        out.push_str(&self.after);
    }

    /// The same as a string.
    pub(crate) fn declare(&self, name: &str) -> String {
        let mut out = String::new();
        self.write(&mut out, name);
        out
    }
}

/// Spells types, and records what the spellings need.
pub(crate) struct Speller<'a> {
    pub(crate) ctx: &'a Context,
    pub(crate) language: Language,
    pub(crate) needs: &'a mut Needs,
}

/// What is around the type that is being spelled.
#[derive(Clone, Copy)]
struct Around {
    qualifiers: Qualifiers,
    /// Whether the size of the type matters.
    is_by_value: bool,
}

/// In bytes. Compilers refuse an array of 2^61.
const LARGEST_ARRAY: u64 = 1 << 56;

const VALUE: Around = Around { qualifiers: Qualifiers::NONE, is_by_value: true };
const REFERENCE: Around = Around { qualifiers: Qualifiers::NONE, is_by_value: false };

impl Speller<'_> {
    /// The spelling of `ty`, or the reason that it has none.
    pub(crate) fn spell(&mut self, ty: Type) -> Result<Spelling, String> {
        self.layer(ty, VALUE)
    }

    fn layer(&mut self, ty: Type, around: Around) -> Result<Spelling, String> {
        let ctx = self.ctx;
        if ctx.record(ty).is_some() || (ctx.is::<Tuple>(ty) && self.language != Language::Cpp) {
            return self.record(ty, around);
        }
        match ctx.c_form(ty, self.language)? {
            CForm::Same(same) => self.layer(same, around),
            CForm::Qualified(base, own) => {
                self.layer(base, Around { qualifiers: around.qualifiers | own, ..around })
            }
            CForm::Pointer(pointee) => self.pointer(pointee, '*', around),
            CForm::Block(function) => self.pointer(function, '^', around),
            CForm::Array(element, sizes) => self.array(element, &sizes, around),
            CForm::Function { result, params, variadic } => {
                self.function(result, params.as_deref(), variadic)
            }
            CForm::Struct(..) => self.record(ty, around),
            named @ CForm::Named { .. } => {
                self.specifier(ty, named).map(|text| self.qualify_text(text, around))
            }
            specifier => self.specifier(ty, specifier).map(|text| self.qualify(&text, around)),
        }
    }

    fn pointer(&mut self, pointee: Type, sigil: char, around: Around) -> Result<Spelling, String> {
        let mut spelling = self.layer(pointee, REFERENCE)?;
        if spelling.after.starts_with('(') && sigil == '*' && self.is_opencl() {
            return Err("OpenCL C has no function pointers".into());
        }
        if spelling.after.starts_with(['(', '[']) {
            spelling.before.push('(');
            spelling.after.insert(0, ')');
        }
        spelling.before.push(sigil);
        spelling.before.push_str(&self.qualifiers(around.qualifiers));
        Ok(spelling)
    }

    fn array(
        &mut self,
        element: Type,
        sizes: &[Option<u64>],
        around: Around,
    ) -> Result<Spelling, String> {
        let mut spelling = self.layer(element, Around { is_by_value: true, ..around })?;
        let least = self.ctx.byte_size(self.ctx.unqualified(element)).unwrap_or(1) as u64;
        let bytes =
            sizes.iter().flatten().fold(least, |all, &size| all.saturating_mul(size.max(1)));
        if bytes > LARGEST_ARRAY {
            return Err("this array is past the limit of 2^56 bytes".into());
        }
        if sizes.contains(&Some(0)) && !self.is_opencl() {
            self.needs.features.insert(Feature::Extension);
        }
        let bound = |size: &Option<u64>| size.map_or("[]".to_owned(), |size| format!("[{size}]"));
        spelling.after.insert_str(0, &sizes.iter().map(bound).collect::<String>());
        Ok(spelling)
    }

    fn function(
        &mut self,
        result: Type,
        params: Option<&[Type]>,
        variadic: bool,
    ) -> Result<Spelling, String> {
        let mut list = Vec::new();
        for &param in params.into_iter().flatten() {
            list.push(self.layer(param, REFERENCE)?.declare(""));
        }
        if variadic && (!list.is_empty() || self.language == Language::Cpp) {
            list.push("...".into());
        } else if list.is_empty() && params.is_some() && !variadic {
            list.push("void".into());
        }
        if list.is_empty() && self.language == Language::C {
            self.needs.features.insert(Feature::NoPrototype);
        }
        let mut spelling = self.layer(self.ctx.unqualified(result), REFERENCE)?;
        spelling.after.insert_str(0, &format!("({})", list.join(", ")));
        Ok(spelling)
    }

    fn record(&mut self, ty: Type, around: Around) -> Result<Spelling, String> {
        if let Some(record) = self.ctx.record(ty).filter(|it| it.definer() != Definer::Module) {
            self.ctx.c_form(ty, self.language)?;
            let text = match record.definer() {
                Definer::Typedef => record.name.clone(),
                _ => format!("{} {}", record.keyword(), record.name),
            };
            self.needs.scan(&text);
            return Ok(self.qualify(&text, around));
        }
        let need = if around.is_by_value { Definition::Complete(ty) } else { Definition::Tag(ty) };
        self.needs.definitions.insert(need);
        let tag = tag(self.ctx, ty, self.language)?;
        Ok(self.qualify(&format!("{} {tag}", keyword(self.ctx, ty)), around))
    }

    /// The text of a form that has no declarator part.
    fn specifier(&mut self, ty: Type, form: CForm) -> Result<String, String> {
        match form {
            CForm::Named { spelling, header, definition } => {
                self.needs
                    .headers
                    .extend(header.filter(|_| !matches!(self.language, Language::OpenCl(_))));
                self.needs.definitions.extend(definition.map(|text| Definition::Text(text.into())));
                self.needs.features.extend(feature_of(ty, self.language));
                if !ty.is_common() {
                    self.needs.scan(&spelling);
                }
                let is_cpp = text::has_scope_operator(&spelling) || spelling.ends_with(['&', '>']);
                self.check_cpp(is_cpp, &spelling)?;
                Ok(spelling.into())
            }
            CForm::Vector(element, lanes) => self.vector(element, lanes),
            CForm::Atomic(value) => {
                self.needs.features.insert(Feature::Extension);
                Ok(format!("_Atomic({})", self.spell(value)?.declare("")))
            }
            CForm::Template { name, header, types, numbers } => {
                self.check_cpp(true, &self.ctx.show(ty))?;
                self.needs.headers.extend(header);
                self.needs.scan(name);
                let types = types.iter().map(|&ty| Ok(self.spell(ty)?.declare("")));
                let mut args = types.collect::<Result<Vec<_>, String>>()?;
                args.extend(numbers.iter().map(i64::to_string));
                Ok(format!("{name}<{}>", args.join(", ")))
            }
            _ => Err(format!("type '{}' has no C spelling", self.ctx.show(ty))),
        }
    }

    fn vector(&mut self, element: Type, lanes: u64) -> Result<String, String> {
        let name = self.spell(element)?.declare("");
        let size = self.ctx.bit_width(element).filter(|&bits| bits >= 8);
        let Some(bytes) = size.map(|bits| u64::from(bits / 8)) else {
            return Err(format!("there are no vectors of '{name}'"));
        };
        match self.is_opencl() {
            true if matches!(lanes, 2 | 3 | 4 | 8 | 16) => Ok(format!("{name}{lanes}")),
            true => Err(format!("an OpenCL vector has 2, 3, 4, 8 or 16 lanes, not {lanes}")),
            false if lanes.is_power_of_two() && lanes <= 1024 => {
                Ok(format!("{name} __attribute__((vector_size({})))", lanes * bytes))
            }
            false => {
                Err(format!("the lanes of a C vector are a power of two up to 1024, not {lanes}"))
            }
        }
    }

    fn qualify(&self, specifier: &str, around: Around) -> Spelling {
        Spelling::specifier(self.qualifiers(around.qualifiers) + specifier)
    }

    /// Like [`Speller::qualify`], for text that may be a whole abstract declarator.
    fn qualify_text(&self, specifier: String, around: Around) -> Spelling {
        let qualifiers = self.qualifiers(around.qualifiers);
        let name_at = specifier.find("(*)").map(|at| at + 2);
        let name_at = name_at.or_else(|| specifier.find('[').filter(|_| specifier.ends_with(']')));
        if let Some(at) = name_at.filter(|_| !specifier.contains('<')) {
            let (before, after) = specifier.split_at(at);
            let space = if before.ends_with(['*', ' ']) { "" } else { " " };
            return Spelling {
                before: format!("{before}{space}{qualifiers}"),
                after: after.into(),
            };
        }
        Spelling::specifier(match specifier.contains('*') && !qualifiers.is_empty() {
            true => format!("{specifier} {}", qualifiers.trim_end()),
            false => qualifiers + &specifier,
        })
    }

    /// The words of `qualifiers`, each with a space after it.
    fn qualifiers(&self, qualifiers: Qualifiers) -> String {
        let restrict = if self.language == Language::Cpp { "__restrict " } else { "restrict " };
        let flags = [
            (qualifiers.is_const, "const "),
            (qualifiers.is_volatile, "volatile "),
            (qualifiers.is_restrict, restrict),
        ];
        let mut words: String = flags.iter().filter(|flag| flag.0).map(|flag| flag.1).collect();
        words.extend(qualifiers.space.name().map(|space| format!("__{space} ")));
        words
    }

    fn check_cpp(&self, is_cpp: bool, ty: &str) -> Result<(), String> {
        match is_cpp && self.language != Language::Cpp {
            true => Err(text::needs_cpp(&format!("the type '{ty}'"))),
            false => Ok(()),
        }
    }

    fn is_opencl(&self) -> bool {
        matches!(self.language, Language::OpenCl(_))
    }
}

/// `struct` or `union`, whichever `ty` is.
pub(super) fn keyword(ctx: &Context, ty: Type) -> &'static str {
    ctx.record(ty).map_or("struct", Struct::keyword)
}

/// The tag of a struct, or of the struct that stands for a tuple in C.
pub(super) fn tag(ctx: &Context, ty: Type, language: Language) -> Result<String, String> {
    if let Some(Tuple(elements)) = ctx.get(ty) {
        let is_short = elements.len() <= 8
            && elements.iter().all(|&it| it == Type::INDEX || ctx.bit_width(it).is_some());
        return Ok(match is_short {
            true => {
                elements.iter().fold("tuple".into(), |tag, &it| format!("{tag}_{}", ctx.show(it)))
            }
            false => format!("tuple_{:08x}", text::digest(&ctx.show(ty))),
        });
    }
    let name = match ctx.record(ty) {
        Some(record) => record.name.clone(),
        None => match ctx.c_form(ty, language)? {
            CForm::Struct(name, _) => name,
            _ => String::new(),
        },
    };
    Ok(names::tag(&name, language).into_owned())
}

fn feature_of(ty: Type, language: Language) -> Option<Feature> {
    match (ty, language) {
        (Type::F16, Language::OpenCl(_)) => Some(Feature::Half),
        (Type::F64, Language::OpenCl(_)) => Some(Feature::Double),
        (Type::F16 | Type::BF16, _) => Some(Feature::Extension),
        _ => None,
    }
}
