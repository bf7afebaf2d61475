//! The records that carry values to the built program and back. Values never become C text.
//!
//! A record is four 64-bit words (tag, code, rank and length), a word for each dimension, and
//! `length` bytes. `c/driver.h` says what each tag means.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::element::Element;
use super::one_line;
use super::tensor::Tensor;
use super::value::Value;

const NULL: u64 = 0;
const SCALAR: u64 = 1;
const MEMREF: u64 = 2;
const VIEW: u64 = 3;
const BUFFER: u64 = 4;
const LIST: u64 = 5;
const OTHER: u64 = 6;
const DONE: u64 = 7;
const FAILED: u64 = 8;
const REFUSED: u64 = 9;

/// How a call ended.
pub enum Outcome {
    /// Its results, and the time that all its repetitions took.
    Returned(Vec<Value>, Duration),
    /// It returned an error.
    Failed(Status),
    /// No instance could be created to make it on.
    Refused(Status),
}

/// An error from a VM module or a function over tensors.
pub struct Status {
    code: i32,
    /// On one line: control characters are escaped.
    pub message: String,
}

impl Status {
    /// What to tell a user whose module could not be started.
    pub fn as_refusal(&self) -> String {
        const NOT_FOUND: i32 = 5;
        let advice = if self.code == NOT_FOUND { "; supply imports with --link" } else { "" };
        format!("cannot create an instance: {self}{advice}")
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} (status {})", self.message, self.code)
    }
}

pub fn encode(arguments: &[Value]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for argument in arguments {
        let (tag, tensor) = match argument {
            Value::Scalar(tensor) => (SCALAR, tensor),
            Value::Memref(tensor) => (MEMREF, tensor),
            Value::View(tensor) => (VIEW, tensor),
            Value::Buffer(tensor) => (BUFFER, tensor),
            Value::Null | Value::List(_) | Value::Other(_) => {
                bytes.extend([NULL, 0, 0, 0].map(u64::to_ne_bytes).as_flattened());
                continue;
            }
        };
        let Tensor { element, shape, data } = tensor;
        let head = [tag, element.code().into(), shape.len() as u64, data.len() as u64];
        bytes.extend(head.iter().chain(shape).flat_map(|word| word.to_ne_bytes()));
        bytes.extend(data);
    }
    bytes
}

/// The calls that ended. After a crash, the last may be cut short, and is left out.
pub fn decode(mut bytes: &[u8]) -> Result<Vec<Outcome>> {
    let (mut outcomes, mut call) = (Vec::new(), Vec::<Record>::new());
    while let Some(record) = Record::read(&mut bytes) {
        let status = || Status { code: record.code as i32, message: record.text() };
        outcomes.push(match record.tag {
            DONE => {
                let mut parts = call.drain(..);
                let values = std::iter::from_fn(|| Some(parts.next()?.into_value(&mut parts)));
                Outcome::Returned(values.collect::<Result<_>>()?, Duration::from_nanos(record.code))
            }
            FAILED => Outcome::Failed(status()),
            REFUSED => Outcome::Refused(status()),
            _ => {
                call.push(record);
                continue;
            }
        });
    }
    Ok(outcomes)
}

struct Record<'a> {
    tag: u64,
    code: u64,
    shape: Vec<u64>,
    data: &'a [u8],
}

impl<'a> Record<'a> {
    fn read(bytes: &mut &'a [u8]) -> Option<Self> {
        let mut word = || Some(u64::from_ne_bytes(bytes.split_off(..8)?.try_into().ok()?));
        let (tag, code, rank, length) = (word()?, word()?, word()?, word()?);
        let shape = (0..rank).map(|_| word()).collect::<Option<_>>()?;
        Some(Self { tag, code, shape, data: bytes.split_off(..length as usize)? })
    }

    fn text(&self) -> String {
        one_line(&String::from_utf8_lossy(self.data))
    }

    /// The items of a list are taken from `rest`.
    fn into_value(self, rest: &mut impl Iterator<Item = Self>) -> Result<Value> {
        let tensor = |element, shape| {
            Tensor::new(element, shape, self.data.to_vec()).context("a result is malformed")
        };
        let numbers = || tensor(Element::from_code(self.code as u32), self.shape.clone());
        Ok(match self.tag {
            NULL => Value::Null,
            SCALAR => Value::Scalar(numbers()?),
            MEMREF => Value::Memref(numbers()?),
            VIEW => Value::View(numbers()?),
            BUFFER => Value::Buffer(tensor(Element::BYTE, vec![self.data.len() as u64])?),
            LIST => {
                let item = |_| rest.next().context("a list is cut short")?.into_value(rest);
                Value::List((0..self.code).map(item).collect::<Result<_>>()?)
            }
            OTHER => Value::Other(self.text()),
            _ => bail!("the program wrote results that cannot be read"),
        })
    }
}
