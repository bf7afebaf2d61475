//! Tensors, as `iree-run-module` spells them: `2x2xf32=[1 2][3 4]`.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use plainc::ir::types::DYNAMIC;

use super::element::{Element, Kind};
use super::npy;

/// NumPy's limit on the number of dimensions.
pub const MAX_RANK: usize = 64;

/// An array of numbers. A scalar is one of rank 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    pub element: Element,
    pub shape: Vec<u64>,
    /// The elements, little-endian and in row-major order.
    pub data: Vec<u8>,
}

impl Tensor {
    /// Checks that `data` is as long as the shape says.
    pub fn new(element: Element, shape: Vec<u64>, data: Vec<u8>) -> Result<Self> {
        let (length, needed) = (data.len(), byte_length(element, &shape)?);
        let tensor = Self { element, shape, data };
        let ty = tensor.type_name();
        ensure!(length == needed, "it holds {length} bytes of data, but {ty} needs {needed}");
        Ok(tensor)
    }

    /// Reads `@FILE.npy`, or `TYPE=ELEMENTS`, where one element fills the tensor, none means
    /// zeros, and `@FILE` gives the raw bytes.
    pub fn parse(text: &str) -> Result<Self> {
        if let Some(path) = text.strip_prefix('@') {
            return npy::Arrays::open(Path::new(path))?.read();
        }
        let (ty, elements) = text.split_once('=').unwrap_or((text, ""));
        let (element, shape) = parse_type(ty.trim()).with_context(|| {
            format!("'{ty}' is not a tensor type; write a tensor as 2x2xf32=1,2,3,4 or @FILE.npy")
        })?;
        match elements.strip_prefix('@') {
            Some(path) if npy::is_named_for(Path::new(path)) => {
                let array = npy::Arrays::open(Path::new(path))?.read()?;
                let fits = element.accepts(array.element) && shape == array.shape;
                ensure!(fits, "the file holds {}", array.type_name());
                Ok(Self { element, ..array })
            }
            Some(path) => Self::new(element, shape, super::read_argument(Path::new(path))?),
            None => Self::from_elements(element, shape, elements),
        }
    }

    pub fn from_elements(element: Element, shape: Vec<u64>, text: &str) -> Result<Self> {
        let mut data = Vec::new();
        let is_separator = |c: char| c.is_whitespace() || matches!(c, ',' | '[' | ']');
        for word in text.split(is_separator).filter(|word| !word.is_empty()) {
            let parsed = element.parse(word, &mut data);
            parsed.with_context(|| format!("'{word}' is not a value of type {element}"))?;
        }
        let length = byte_length(element, &shape)?;
        // The rows of an empty tensor take no memory, but are still printed.
        let rows = shape.iter().take_while(|&&size| size > 0).product();
        super::check_size(u64::max(length as u64, rows))?;
        let (given, needed) = (data.len() / element.size, length / element.size);
        if given <= 1 {
            data.resize(element.size, 0);
            data = data.repeat(needed);
        } else {
            ensure!(given == needed, "it has {given} elements, but its type has {needed}");
        }
        Ok(Self { element, shape, data })
    }

    /// Such as `2x2xf32`.
    pub fn type_name(&self) -> String {
        let shape: Vec<i64> = self.shape.iter().map(|&size| size as i64).collect();
        type_name(self.element, &shape)
    }

    fn write_elements(
        &self,
        f: &mut fmt::Formatter<'_>,
        shape: &[u64],
        data: &[u8],
    ) -> fmt::Result {
        let [count, inner @ ..] = shape else {
            let text = self.element.show(data);
            let is_float = matches!(self.element.kind, Kind::Float | Kind::BrainFloat);
            return f.write_str(&if is_float { text.to_ascii_uppercase() } else { text });
        };
        let step = data.len().checked_div(*count as usize).unwrap_or(0);
        for index in 0..*count as usize {
            let (open, close) = match inner {
                [] => (if index == 0 { "" } else { " " }, ""),
                _ => ("[", "]"),
            };
            f.write_str(open)?;
            self.write_elements(f, inner, &data[index * step..][..step])?;
            f.write_str(close)?;
        }
        Ok(())
    }
}

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}=", self.type_name())?;
        self.write_elements(f, &self.shape, &self.data)
    }
}

/// The file that an `--input` names, if any.
pub fn file_in(text: &str) -> Option<&Path> {
    text.strip_prefix(['@', '+', '*'])
        .or_else(|| text.split_once('=')?.1.strip_prefix('@'))
        .map(Path::new)
}

/// Such as `?x2xf32`.
pub fn type_name(element: Element, shape: &[i64]) -> String {
    let dimension = |&size| if size == DYNAMIC { "?x".to_owned() } else { format!("{size}x") };
    format!("{}{element}", shape.iter().map(dimension).collect::<String>())
}

fn parse_type(mut text: &str) -> Option<(Element, Vec<u64>)> {
    let mut shape = Vec::new();
    while text.starts_with(|c: char| c.is_ascii_digit()) {
        let (size, rest) = text.split_once('x')?;
        shape.push(size.parse().ok()?);
        text = rest;
    }
    Some((Element::named(text)?, shape))
}

pub fn byte_length(element: Element, shape: &[u64]) -> Result<usize> {
    ensure!(shape.len() <= MAX_RANK, "it has more than {MAX_RANK} dimensions");
    let times = |length: usize, &size| length.checked_mul(isize::try_from(size).ok()? as usize);
    shape.iter().try_fold(element.size, times).context("its shape is too large")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tensors_are_read_and_printed_as_iree_does() {
        let cases = [
            ("2x2xf32=1,2,3,4", "2x2xf32=[1 2][3 4]"),
            ("2x1x2xf64=[[1e20 nan]][[-inf .5]]", "2x1x2xf64=[[1E+20 NAN]][[-INF 0.5]]"),
            ("3xi8=7", "3xi8=7 7 7"),
            ("2xui16", "2xui16=0 0"),
            ("i32=-3", "i32=-3"),
            ("2x0xf32=", "2x0xf32=[][]"),
            ("2xi1=1 0", "2xi1=01 00"),
        ];
        for (text, printed) in cases {
            assert_eq!(Tensor::parse(text).unwrap().to_string(), printed);
        }
    }

    #[test]
    fn bad_tensors_name_their_fault() {
        let cases = [
            ("2x2xf32=1,2,3", "3 elements"),
            ("2xq7=1", "not a tensor type"),
            ("2xi8=1,x", "'x' is not a value of type i8"),
            ("99999999999x99999999999xf32=1", "too large"),
            ("20000x20000xf32=1", "past the limit of 512 MiB"),
            ("99999999999x0xf32", "past the limit of 512 MiB"),
        ];
        for (text, fault) in cases {
            let error = Tensor::parse(text).unwrap_err().to_string();
            assert!(error.contains(fault), "{text}: {error}");
        }
    }
}
