//! Reads and compares NumPy's `.npy` files.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

#[path = "../../crates/plainc/src/cli/run/npy/header.rs"]
#[allow(dead_code)]
mod header;

/// How far a float may be from the expected one, relative to 1 more than the size of that.
const TOLERANCE: f64 = 1e-4;
const HALF_TOLERANCE: f64 = 1e-2;

/// The contents of a `.npy` file.
pub struct Array {
    /// NumPy's name for the element type, without the byte order: `f4`, `i1`.
    pub element: String,
    pub shape: Vec<u64>,
    /// The elements, little-endian and in row-major order.
    pub data: Vec<u8>,
}

impl Array {
    pub fn read(path: &Path) -> Result<Self> {
        let parse = || {
            let bytes = std::fs::read(path)?;
            let mut rest = bytes.as_slice();
            let header = header::Header::read(&mut rest)?;
            ensure!(!header.is_column_major && !header.is_big_endian, "unusual layout");
            Ok(Self { element: header.element, shape: header.shape, data: rest.to_vec() })
        };
        parse().with_context(|| format!("cannot read {}", path.display()))
    }

    /// Checks the bytes of a result against this array. Integers must be equal, and floats close.
    pub fn check(&self, actual: &[u8]) -> Result<()> {
        let (length, wanted) = (actual.len(), self.data.len());
        ensure!(length == wanted, "the result has {length} bytes, expected {wanted}");
        let (Some(actual), Some(expected)) = (self.floats(actual), self.floats(&self.data)) else {
            ensure!(actual == self.data, "the {} elements differ", self.element);
            return Ok(());
        };
        let tolerance = if self.element == "f2" { HALF_TOLERANCE } else { TOLERANCE };
        for (index, (actual, expected)) in actual.into_iter().zip(expected).enumerate() {
            let close = match expected.is_finite() {
                true => (actual - expected).abs() <= tolerance * (1.0 + expected.abs()),
                false => actual == expected || (actual.is_nan() && expected.is_nan()),
            };
            if !close {
                bail!("element {index} is {actual}, expected {expected}");
            }
        }
        Ok(())
    }

    fn floats(&self, bytes: &[u8]) -> Option<Vec<f64>> {
        match self.element.as_str() {
            "f2" => {
                let bits = bytes.as_chunks().0.iter().map(|&b| u16::from_le_bytes(b));
                bits.map(|bits| plainc::ir::Type::F16.float_value(bits.into())).collect()
            }
            "f4" => {
                Some(bytes.as_chunks().0.iter().map(|&b| f32::from_le_bytes(b).into()).collect())
            }
            "f8" => Some(bytes.as_chunks().0.iter().map(|&b| f64::from_le_bytes(b)).collect()),
            _ => None,
        }
    }
}

/// Checks that the file `actual` has the type, shape and values of the file `expected`.
pub fn compare(actual: &Path, expected: &Path) -> Result<()> {
    let (found, wanted) = (Array::read(actual)?, Array::read(expected)?);
    let describe = |array: &Array| format!("{} {:?}", array.element, array.shape);
    let (found_type, wanted_type) = (describe(&found), describe(&wanted));
    ensure!(found_type == wanted_type, "the result is {found_type}, expected {wanted_type}");
    wanted.check(&found.data).with_context(|| format!("against {}", expected.display()))
}
