//! The arguments and results of a call.

use std::fmt;

use anyhow::{Result, bail, ensure};
use plainc::ir::types::DYNAMIC;

use super::element::{Element, Kind};
use super::tensor::{self, Tensor};

const ONLY_NULL: &str = "a ref of this type can only be given as (null)";

/// An argument or a result.
#[derive(Clone, PartialEq)]
pub enum Value {
    Null,
    Scalar(Tensor),
    Memref(Tensor),
    /// A `hal.buffer_view`.
    View(Tensor),
    /// A `vm.buffer`.
    Buffer(Tensor),
    List(Vec<Value>),
    /// A ref that cannot be shown, by the name of its type.
    Other(String),
}

/// What a function takes in one place.
pub enum Parameter {
    Scalar(Element),
    Memref(Shaped),
    /// Like a memref, but the function leaves it alone.
    Tensor(Shaped),
    /// A buffer view, with its type if the function declares it.
    View(Option<Shaped>),
    Buffer,
    /// A ref that the command line cannot spell, unless it is null.
    Other,
}

/// The type of a tensor or memref.
pub struct Shaped {
    pub element: Element,
    /// The dimensions, which may be [`DYNAMIC`], or `None` for any rank.
    pub shape: Option<Vec<i64>>,
}

impl Parameter {
    /// The argument that `text` spells.
    pub fn parse(&self, text: &str) -> Result<Value> {
        match self {
            Self::Scalar(element) if !text.contains(['=', '@']) => {
                let mut data = Vec::new();
                let is_valid = element.parse(text.trim(), &mut data).is_some();
                ensure!(is_valid, "it is not a value of type {element}");
                Tensor::new(*element, Vec::new(), data).map(Value::Scalar)
            }
            Self::View(_) | Self::Buffer | Self::Other if text == "(null)" => Ok(Value::Null),
            Self::Other => bail!(ONLY_NULL),
            _ => self.admit(Tensor::parse(text)?),
        }
    }

    /// `tensor` as an argument. One of rank 0 stands for a number.
    pub fn admit(&self, tensor: Tensor) -> Result<Value> {
        Ok(match self {
            &Self::Scalar(element) => {
                Value::Scalar(Shaped { element, shape: Some(Vec::new()) }.admit(tensor)?)
            }
            Self::Memref(ty) | Self::Tensor(ty) => Value::Memref(ty.admit(tensor)?),
            Self::View(Some(ty)) => Value::View(ty.admit(tensor)?),
            Self::View(None) => Value::View(tensor),
            Self::Buffer => Value::Buffer(tensor),
            Self::Other => bail!(ONLY_NULL),
        })
    }
}

impl Shaped {
    fn admit(&self, tensor: Tensor) -> Result<Tensor> {
        let fits = |(&wanted, &given): (&i64, &u64)| wanted == DYNAMIC || wanted as u64 == given;
        let all_fit = |shape: &Vec<i64>| {
            shape.len() == tensor.shape.len() && shape.iter().zip(&tensor.shape).all(fits)
        };
        let given = tensor.type_name();
        ensure!(
            self.element.accepts(tensor.element),
            "its element type is wrong: it is {given}, but {self} is needed"
        );
        ensure!(
            self.shape.as_ref().is_none_or(all_fit),
            "its shape is wrong: it is {given}, but {self} is needed"
        );
        let mut tensor = Tensor { element: self.element, ..tensor };
        if self.element.kind == Kind::Bool {
            // Any other byte in a C `bool` is undefined behaviour.
            tensor.data.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        Ok(tensor)
    }
}

impl fmt::Display for Shaped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.shape {
            Some(shape) => f.write_str(&tensor::type_name(self.element, shape)),
            None => write!(f, "*x{}", self.element),
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(element) => element.fmt(f),
            Self::Memref(ty) | Self::Tensor(ty) | Self::View(Some(ty)) => ty.fmt(f),
            Self::View(None) => f.write_str("hal.buffer_view"),
            Self::Buffer => f.write_str("vm.buffer"),
            Self::Other => f.write_str("ref"),
        }
    }
}

impl Value {
    /// The numbers in it, for writing to a file.
    pub fn tensor(&self) -> Option<&Tensor> {
        match self {
            Self::Scalar(it) | Self::Memref(it) | Self::View(it) | Self::Buffer(it) => Some(it),
            Self::Null | Self::List(_) | Self::Other(_) => None,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("(null)"),
            Self::Scalar(Tensor { element, data, .. }) => match element.kind {
                Kind::Bool => write!(f, "{element}={}", data[0]),
                _ => write!(f, "{element}={}", element.show(data)),
            },
            Self::Memref(tensor) => tensor.fmt(f),
            Self::View(tensor) => write!(f, "hal.buffer_view\n{tensor}"),
            Self::Buffer(tensor) => write!(f, "vm.buffer\n{tensor}"),
            Self::List(items) => {
                f.write_str("vm.list")?;
                let mut items = items.iter().enumerate();
                items.try_for_each(|(index, item)| write!(f, "\nchild_list[{index}]: {item}"))
            }
            Self::Other(name) => write!(f, "{name}\n(no printer)"),
        }
    }
}
