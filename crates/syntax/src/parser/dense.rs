//! Dense elements: lists, splats, hex strings, and the resources at the end of a file.

use plainc_ir::types::emitc::Array;
use plainc_ir::{Attr, AttrKind, Dense, Loc, Name, Type};
use rustc_hash::FxHashMap;

use super::Parser;
use super::attrs::NumberReader;
use crate::scanner::{Parse, Scanner, error_at};

/// What is known of the `{-# ... #-}` trailer.
#[derive(Default)]
pub(super) struct Resources {
    /// Where each resource's string starts, once the trailer has been looked at.
    offsets: Option<FxHashMap<Name, usize>>,
    decoded: FxHashMap<(Name, Type), Attr>,
}

impl Parser<'_> {
    /// What follows the word `dense`, which began at `start`.
    pub(super) fn dense(&mut self, start: usize, implied: Option<Type>) -> Parse<AttrKind> {
        // The type comes after the elements, and is needed to read them.
        let mut elements = self.scanner;
        let after_word = self.scanner;
        elements.expect("<")?;
        self.skip_brackets()?;
        let ty = self.dense_type(implied)?;
        let ctx = self.ctx;
        let Some((shape, element)) = ctx.shape(ty) else {
            return error_at(self.loc_since(start), "dense elements need a type with a shape");
        };
        let Some(size) = ctx.byte_size(element) else {
            self.scanner = after_word;
            return self.foreign_attr(start);
        };
        let reader = NumberReader::new(ctx, element);
        let mut bytes = Vec::new();
        let mut read_one = |scanner: &mut Scanner| {
            let bits = reader.read(scanner)? & if element == Type::I1 { 1 } else { u64::MAX };
            bytes.extend_from_slice(&bits.to_le_bytes()[..size]);
            Ok(())
        };
        let count = ctx.element_count(ty).unwrap_or(0);
        let splat = match elements.peek() {
            b'>' => false,
            b'[' => nested_list(&mut elements, shape, read_one).map(|()| false)?,
            b'"' => {
                bytes = hex_string(&mut elements)?;
                if element == Type::I1 {
                    bytes = unpack_bits(bytes, count);
                }
                bytes.len() == size
            }
            _ => read_one(&mut elements).map(|()| true)?,
        };
        elements.expect(">")?;
        if count == 0 && splat {
            bytes.clear();
        }
        let splat = (splat || count == 1) && count > 0 && bytes.len() == size;
        Ok(AttrKind::Dense(Dense { ty, bytes: bytes.into(), splat, resource: None }))
    }

    /// The `: type` after dense elements. Those of a global array or memref make a tensor.
    fn dense_type(&mut self, implied: Option<Type>) -> Parse<Type> {
        let ctx = self.ctx;
        let as_tensor = |ty| {
            let (shape, element) = ctx.shape(ty)?;
            let element = match ctx.unqualified(element) {
                Type::SIZE_T | Type::SSIZE_T | Type::PTRDIFF_T if ctx.is::<Array>(ty) => {
                    Type::INDEX
                }
                element => element,
            };
            (!ctx.is::<plainc_ir::types::builtin::Vector>(ty)).then(|| ctx.tensor(shape, element))
        };
        match self.optional_type()?.or(implied.map(|ty| as_tensor(ty).unwrap_or(ty))) {
            Some(ty) => Ok(ty),
            None => self.expected("':' and the type of the elements"),
        }
    }

    /// What follows the word `dense_resource`.
    pub(super) fn dense_resource(&mut self, implied: Option<Type>) -> Parse<Attr> {
        self.expect("<")?;
        let loc = self.loc();
        let name = self.ctx.name(&self.key()?);
        self.expect(">")?;
        let ty = self.dense_type(implied)?;
        if let Some(&attr) = self.resources.decoded.get(&(name, ty)) {
            return Ok(attr);
        }
        let mut blob = self.scanner;
        blob.seek(self.resource_offset(name, loc)?);
        let mut bytes = hex_string(&mut blob)?;
        let Some(&alignment) = bytes.first_chunk() else {
            return error_at(loc, "a resource must start with four bytes that give its alignment");
        };
        bytes.drain(..alignment.len());
        let resource = Some((name, u32::from_le_bytes(alignment)));
        let dense = Dense { ty, bytes: bytes.into(), splat: false, resource };
        let attr = self.ctx.attr(AttrKind::Dense(dense));
        self.resources.decoded.insert((name, ty), attr);
        Ok(attr)
    }

    fn resource_offset(&mut self, name: Name, loc: Loc) -> Parse<usize> {
        if self.resources.offsets.is_none() {
            let (here, text) = (self.scanner, self.text());
            let mut starts = memchr::memmem::rfind_iter(text.as_bytes(), "{-#");
            let begins_line =
                |&at: &usize| text[..at].trim_end_matches([' ', '\t']).ends_with('\n');
            if let Some(start) = starts.find(begins_line) {
                self.seek(start);
                self.trailer()?;
                self.scanner = here;
            }
        }
        let offset = self.resources.offsets.get_or_insert_default().get(&name).copied();
        offset.ok_or_else(|| {
            let message = format!("the file has no data for resource '{}'", self.ctx.text(name));
            let advice = "print the module again without '--mlir-elide-elementsattrs-if-larger' \
                          and '--mlir-elide-resource-strings-if-larger'";
            Box::new(plainc_ir::Diagnostic::error(loc, message).note(advice))
        })
    }

    /// Reads `{-# section: { owner: { key: value } } #-}`, if it is next.
    pub(super) fn trailer(&mut self) -> Parse<bool> {
        if !self.eat("{-#") {
            return Ok(false);
        }
        let open_group = |this: &mut Self| -> Parse<String> {
            let key = this.key()?.into_owned();
            this.expect(":").and_then(|()| this.expect("{")).map(|()| key)
        };
        let mut offsets = self.resources.offsets.take().unwrap_or_default();
        self.list_until("#-}", |this| {
            let section = open_group(this)?;
            this.list_until("}", |this| {
                let is_data = open_group(this)? == "builtin" && section == "dialect_resources";
                this.list_until("}", |this| {
                    let key = this.ctx.name(&this.key()?);
                    this.expect(":")?;
                    offsets.extend(is_data.then_some((key, this.offset())));
                    this.skip_token()
                })
            })
        })?;
        self.resources.offsets = Some(offsets);
        Ok(true)
    }
}

/// Reads `[[a, b], [c, d]]`, which must have `shape`.
fn nested_list(
    scanner: &mut Scanner,
    shape: &[i64],
    mut read_element: impl FnMut(&mut Scanner) -> Parse,
) -> Parse {
    let mismatch = |scanner: &Scanner| {
        error_at(scanner.loc(), "the elements do not have the shape of their type")
    };
    // How many entries each open list has so far.
    let mut open: Vec<i64> = Vec::new();
    loop {
        while open.len() < shape.len() && scanner.eat("[") {
            open.push(0);
        }
        if scanner.peek() != b']' {
            if open.len() != shape.len() || scanner.peek() == b'[' {
                return mismatch(scanner);
            }
            read_element(scanner)?;
            open.last_mut().into_iter().for_each(|count| *count += 1);
        }
        while scanner.peek() == b']' {
            if open.pop() != shape.get(open.len()).copied() {
                return mismatch(scanner);
            }
            scanner.expect("]")?;
            let Some(count) = open.last_mut() else { return Ok(()) };
            *count += 1;
        }
        scanner.expect(",")?;
    }
}

fn hex_string(scanner: &mut Scanner) -> Parse<Vec<u8>> {
    let loc = scanner.loc();
    let text = scanner.raw_string()?;
    let bytes = const_hex::decode(text).ok().filter(|_| text.starts_with("0x"));
    bytes.map_or_else(|| error_at(loc, "expected pairs of hex digits after \"0x\""), Ok)
}

/// Gives each `i1` a byte. Up to LLVM 22 a hex string packs eight to a byte; later ones do not.
fn unpack_bits(bytes: Vec<u8>, count: u64) -> Vec<u8> {
    if bytes.len() as u64 == count.div_ceil(8) {
        (0..count as usize).map(|index| bytes[index / 8] >> (index % 8) & 1).collect()
    } else {
        bytes.into_iter().map(|byte| u8::from(byte != 0)).collect()
    }
}
