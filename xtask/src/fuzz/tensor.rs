//! Tensors as values, which no op changes.

use std::fmt;

use super::model::{Stop, Type, dimensions};
use super::number::{Number, Scalar};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TensorType {
    pub element: Scalar,
    /// The generator knows the sizes, also if the type hides them.
    pub sizes: Vec<i64>,
    pub is_dynamic: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tensor {
    pub sizes: Vec<i64>,
    /// In row-major order.
    pub numbers: Vec<Number>,
}

impl TensorType {
    pub fn new(element: Scalar, sizes: &[i64]) -> Self {
        Self { element, sizes: sizes.to_vec(), is_dynamic: false }
    }

    pub fn count(&self) -> i64 {
        self.sizes.iter().product()
    }

    pub fn bytes(&self) -> usize {
        self.count() as usize * self.element.bytes()
    }
}

impl From<TensorType> for Type {
    fn from(tensor: TensorType) -> Self {
        Self::Tensor(tensor)
    }
}

impl fmt::Display for TensorType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let show = |size: &i64| if self.is_dynamic { "?".to_owned() } else { size.to_string() };
        write!(f, "tensor<{}{}>", dimensions(self.sizes.iter().map(show)), self.element)
    }
}

impl Tensor {
    /// The indices of every element of a tensor of these sizes, in row-major order.
    pub fn points(sizes: &[i64]) -> Vec<Vec<i64>> {
        sizes.iter().fold(vec![Vec::new()], |starts, &size| {
            starts
                .iter()
                .flat_map(|start| (0..size).map(move |at| [&start[..], &[at]].concat()))
                .collect()
        })
    }

    pub fn from_fn(
        sizes: &[i64],
        element: impl Fn(&[i64]) -> Result<Number, Stop>,
    ) -> Result<Self, Stop> {
        let numbers = Self::points(sizes).iter().map(|at| element(at)).collect::<Result<_, _>>()?;
        Ok(Self { sizes: sizes.to_vec(), numbers })
    }

    pub fn at(&self, indices: &[i64]) -> Result<Number, Stop> {
        self.numbers.get(self.offset(indices)?).copied().ok_or(Stop::Undefined)
    }

    pub fn set(&mut self, indices: &[i64], number: Number) -> Result<(), Stop> {
        self.offset(indices).map(|offset| self.numbers[offset] = number)
    }

    fn offset(&self, indices: &[i64]) -> Result<usize, Stop> {
        let mut offset = 0;
        for (&size, &index) in self.sizes.iter().zip(indices) {
            if index < 0 || index >= size {
                return Err(Stop::Undefined);
            }
            offset = offset * size + index;
        }
        Ok(offset as usize)
    }
}
