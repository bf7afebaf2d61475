//! NumPy's `.npy` files.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use npyz::{DType, DTypeError, Endianness, NpyHeader, Order, WriteOptions, WriterBuilder};

use super::element::{Element, Kind};
use super::tensor::Tensor;

/// An array of numbers has two. The header's parser recurses and backtracks at each.
const MOST_BRACKETS: usize = 8;

/// Reads an array in any byte order and memory order.
pub fn read(path: &Path) -> Result<Tensor> {
    let bytes = super::read_argument(path)?;
    if bytes.starts_with(b"PK") {
        bail!("the file is a .npz archive; write one array with numpy.save");
    }
    if brackets_in_header(&bytes) > MOST_BRACKETS {
        bail!("the file is not a .npy array of numbers: its header describes a nested type");
    }
    let mut data = bytes.as_slice();
    let header = NpyHeader::from_reader(&mut data).map_err(|error| {
        // The lines after the first quote the whole header.
        let error = error.to_string();
        anyhow!(
            "the file is not a .npy array of numbers ({}); write one with numpy.save, \
             or name the type of its bare bytes, as in 2x2xf32=@FILE",
            error.lines().next().unwrap_or_default()
        )
    })?;
    let dtype = header.dtype();
    let (element, endianness) = element_of(&dtype).with_context(|| {
        let descr = dtype.descr();
        format!("NumPy's type {descr} is not supported; convert it with astype(numpy.float32)")
    })?;
    let mut tensor = Tensor::new(element, header.shape().to_vec(), data.to_vec())?;
    if endianness == Endianness::Big {
        let part = if element.kind == Kind::Complex { element.size / 2 } else { element.size };
        tensor.data.chunks_exact_mut(part).for_each(<[u8]>::reverse);
    }
    if header.order() == Order::Fortran {
        tensor.data = to_row_major(&tensor, header.strides());
    }
    Ok(tensor)
}

fn brackets_in_header(file: &[u8]) -> usize {
    let (length, rest) = match file.strip_prefix(b"\x93NUMPY").unwrap_or_default() {
        [1, _, a, b, rest @ ..] => (u32::from_le_bytes([*a, *b, 0, 0]), rest),
        [_, _, a, b, c, d, rest @ ..] => (u32::from_le_bytes([*a, *b, *c, *d]), rest),
        _ => return 0,
    };
    rest.iter().take(length as usize).filter(|byte| b"([{".contains(byte)).count()
}

/// The bytes of a file that holds `tensor`.
pub fn encode(tensor: &Tensor) -> Result<Vec<u8>> {
    let Tensor { element, shape, data } = tensor;
    let code = type_code(*element)
        .with_context(|| format!("NumPy has no {element}; write the raw bytes, to a .bin file"))?;
    let order = if element.size == 1 { '|' } else { '<' };
    let dtype = DType::Plain(format!("{order}{code}").parse()?);
    // With room for the header, so that large data is not moved to a buffer of twice its size.
    let mut file = Vec::with_capacity(data.len() + 4096);
    let mut writer = WriteOptions::new().dtype(dtype).shape(shape).writer(&mut file).begin_nd()?;
    writer.extend(data.chunks_exact(element.size).map(Raw))?;
    writer.finish()?;
    Ok(file)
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

fn element_of(dtype: &DType) -> Option<(Element, Endianness)> {
    let DType::Plain(ty) = dtype else { return None };
    let code = Some(format!("{}{}", ty.type_char().to_str(), ty.size_field()));
    Some((Element::all().find(|&element| type_code(element) == code)?, ty.endianness()))
}

fn to_row_major(tensor: &Tensor, strides: &[u64]) -> Vec<u8> {
    let size = tensor.element.size;
    let element = |mut index: u64| {
        let mut offset = 0;
        for (extent, stride) in tensor.shape.iter().zip(strides).rev() {
            offset += index % extent * stride;
            index /= extent;
        }
        &tensor.data[offset as usize * size..][..size]
    };
    (0..(tensor.data.len() / size) as u64).flat_map(element).copied().collect()
}

/// An element that is in its file form already.
struct Raw<'a>(&'a [u8]);

impl npyz::Serialize for Raw<'_> {
    type TypeWriter = Self;

    fn writer(_: &DType) -> Result<Self, DTypeError> {
        Ok(Self(&[]))
    }
}

impl npyz::TypeWrite for Raw<'_> {
    type Value = Self;

    fn write_one<W: Write>(&self, mut writer: W, value: &Self) -> io::Result<()> {
        writer.write_all(value.0)
    }
}
