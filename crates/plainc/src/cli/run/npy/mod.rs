//! NumPy's `.npy` files.

mod header;

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};

use super::element::{Element, Kind};
use super::tensor::{self, Tensor};
use header::Header;

/// Whether `path` ends in `.npy`, in either case.
pub fn is_named_for(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
}

/// The arrays of a file, which has more than one if it was appended to.
pub struct Arrays {
    bytes: Vec<u8>,
    at: usize,
}

impl Arrays {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = super::read_argument(path)?;
        let is_archive = bytes.starts_with(b"PK");
        ensure!(!is_archive, "the file is a .npz archive; write one array with numpy.save");
        Ok(Self { bytes, at: 0 })
    }

    pub fn is_at_end(&self) -> bool {
        self.at == self.bytes.len()
    }

    /// Reads the next array, in any byte order and memory order.
    pub fn read(&mut self) -> Result<Tensor> {
        ensure!(self.at == 0 || !self.is_at_end(), "the file has no more arrays");
        let mut rest = &self.bytes[self.at..];
        let header = Header::read(&mut rest).map_err(|error| {
            anyhow!(
                "the file is not a .npy array of numbers: {error}; write one with numpy.save, \
                 or name the type of its bare bytes, as in 2x2xf32=@FILE"
            )
        })?;
        let code = &header.element;
        let element = Element::all().find(|&it| type_code(it).as_ref() == Some(code));
        let element = element.with_context(|| {
            format!("NumPy's type {code:?} is not supported; convert it with astype(numpy.float32)")
        })?;
        let (data, rest) =
            rest.split_at(tensor::byte_length(element, &header.shape)?.min(rest.len()));
        self.at = self.bytes.len() - rest.len();
        let mut tensor = Tensor::new(element, header.shape, data.to_vec())?;
        if header.is_big_endian {
            let part = if element.kind == Kind::Complex { element.size / 2 } else { element.size };
            tensor.data.chunks_exact_mut(part).for_each(<[u8]>::reverse);
        }
        if header.is_column_major {
            tensor.data = to_row_major(&tensor);
        }
        Ok(tensor)
    }
}

/// The bytes of a file that holds `tensor`.
pub fn encode(Tensor { element, shape, data }: &Tensor) -> Result<Vec<u8>> {
    let code = type_code(*element)
        .with_context(|| format!("NumPy has no {element}; write the raw bytes, to a .bin file"))?;
    Ok([&Header::write(&code, shape)[..], data].concat())
}

/// NumPy's name for `element`, without the byte order.
fn type_code(element: Element) -> Option<String> {
    let letter = match element.kind {
        Kind::Signless | Kind::Signed => 'i',
        Kind::Unsigned => 'u',
        Kind::Bool => 'b',
        Kind::Float => 'f',
        Kind::Complex => 'c',
        Kind::BrainFloat | Kind::Opaque => return None,
    };
    Some(format!("{letter}{}", element.size))
}

fn to_row_major(tensor: &Tensor) -> Vec<u8> {
    let size = tensor.element.size;
    let element = |mut index: u64| {
        let mut offset = 0;
        for extent in tensor.shape.iter().rev() {
            offset = offset * extent + index % extent;
            index /= extent;
        }
        &tensor.data[offset as usize * size..][..size]
    };
    (0..(tensor.data.len() / size) as u64).flat_map(element).copied().collect()
}
