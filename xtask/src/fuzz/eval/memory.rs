//! Storage, and the strided views of it that stand for memrefs, pointers, arrays and lvalues.

use std::rc::Rc;

use super::{Machine, Value};
use crate::fuzz::model::{Dialect, MemoryAction, Op, Stop, Type};
use crate::fuzz::number::{INDEX, Number, Scalar};

struct Storage {
    bytes: Vec<u8>,
    /// Whether each byte has been given a value.
    defined: Vec<bool>,
    must_free: bool,
}

pub struct Heap(Vec<Storage>);

impl Heap {
    /// The storage that holds the host's memory.
    pub const HOST: usize = 0;

    pub fn new(host: &[u8]) -> Self {
        let mut heap = Self(Vec::new());
        heap.add(host);
        heap
    }

    pub fn add(&mut self, bytes: &[u8]) -> usize {
        let defined = vec![true; bytes.len()];
        self.0.push(Storage { bytes: bytes.to_vec(), defined, must_free: false });
        self.0.len() - 1
    }

    pub(super) fn array(
        &mut self,
        element: Scalar,
        sizes: &[i64],
        contents: Option<&[Number]>,
    ) -> Value {
        let length = sizes.iter().product::<i64>() as usize * element.bytes();

        let mut bytes: Vec<u8> =
            contents.into_iter().flatten().flat_map(|number| number.bytes()).collect();
        bytes.resize(length, 0);
        let storage = self.add(&bytes);
        self.0[storage].defined.fill(contents.is_some());
        View::contiguous(storage, element, 0, sizes)
    }

    pub fn bytes(&self, storage: usize) -> &[u8] {
        &self.0[storage].bytes
    }

    pub fn bytes_mut(&mut self, storage: usize) -> &mut [u8] {
        &mut self.0[storage].bytes
    }

    pub fn leaks(&self) -> bool {
        self.0.iter().any(|storage| storage.must_free)
    }

    pub fn free(&mut self, storage: usize) {
        self.0[storage] = Storage { bytes: vec![], defined: vec![], must_free: false };
    }

    pub fn load(&self, storage: usize, at: usize, ty: Scalar) -> Result<Number, Stop> {
        let (storage, range) = (&self.0[storage], at..at + ty.bytes());
        if storage.defined.get(range.clone()).is_none_or(|defined| defined.contains(&false)) {
            return Err(Stop::Undefined);
        }
        let mut word = [0; 8];
        word[..ty.bytes()].copy_from_slice(&storage.bytes[range]);
        Ok(ty.with_bits(u64::from_le_bytes(word)))
    }

    /// Stores the low `size` bytes of `number`.
    pub fn store(
        &mut self,
        storage: usize,
        at: usize,
        size: usize,
        number: Number,
    ) -> Result<(), Stop> {
        let (storage, bits) = (&mut self.0[storage], number.exact_bits().ok_or(Stop::Undefined)?);
        storage.defined.get_mut(at..at + size).ok_or(Stop::Undefined)?.fill(true);
        storage.bytes[at..at + size].copy_from_slice(&bits.to_le_bytes()[..size]);
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct View {
    storage: usize,
    element: Scalar,
    /// Counted in elements, as the strides are.
    offset: i64,
    /// The size and stride of each dimension.
    shape: Vec<(i64, i64)>,
}

impl View {
    pub(super) fn of_host(ty: &Type, start: usize) -> Value {
        let (element, sizes) = match ty {
            Type::Pointer(element, length) => (*element, std::slice::from_ref(length)),
            Type::MemRef(memref) => (memref.element, &memref.sizes[..]),
            other => unreachable!("the host cannot pass {other}"),
        };
        Self::contiguous(Heap::HOST, element, (start / element.bytes()) as i64, sizes)
    }

    fn contiguous(storage: usize, element: Scalar, offset: i64, sizes: &[i64]) -> Value {
        let stride = |dimension: usize| sizes[dimension + 1..].iter().product();
        let shape = (0..sizes.len()).map(|dimension| (sizes[dimension], stride(dimension)));
        Self { storage, element, offset, shape: shape.collect() }.into()
    }

    /// The offset of the element at `indices`. Missing indices are zero.
    fn locate(&self, indices: &[i64]) -> Result<i64, Stop> {
        let mut steps = self.shape.iter().zip(indices);
        steps.try_fold(self.offset, |offset, (&(size, stride), index)| {
            (0..size).contains(index).then(|| offset + index * stride).ok_or(Stop::Undefined)
        })
    }

    fn byte(&self, offset: i64) -> usize {
        offset as usize * self.element.bytes()
    }

    /// The offset of every element, in row-major order.
    fn offsets(&self) -> Vec<i64> {
        self.shape.iter().fold(vec![self.offset], |starts, &(size, stride)| {
            starts.iter().flat_map(|start| (0..size).map(move |i| start + i * stride)).collect()
        })
    }

    fn slice(&self, offsets: &[i64], cuts: &[(i64, i64)]) -> Result<Self, Stop> {
        let last = offsets.iter().zip(cuts).map(|(start, (size, step))| start + (size - 1) * step);
        self.locate(&last.collect::<Vec<_>>())?;
        let shape =
            self.shape.iter().zip(cuts).map(|((_, stride), &(size, step))| (size, stride * step));
        Ok(Self { offset: self.locate(offsets)?, shape: shape.collect(), ..*self })
    }
}

impl From<View> for Value {
    fn from(view: View) -> Self {
        Self::View(Rc::new(view))
    }
}

impl Machine<'_> {
    pub(super) fn memory(
        &mut self,
        action: &MemoryAction,
        op: &Op,
        operands: &[Value],
    ) -> Result<Value, Stop> {
        match action {
            MemoryAction::Local(element, sizes, _) if self.program.dialect != Dialect::EmitC => {
                self.stack.push(self.heap.0.len());
                Ok(self.heap.array(*element, sizes, None))
            }
            MemoryAction::Local(element, sizes, contents) => {
                // C gives each turn of a loop the same object, so the last turn's must not be used.
                if let Value::View(earlier) = &self.frame[op.results[0]] {
                    self.heap.free(earlier.storage);
                }
                Ok(self.heap.array(*element, sizes, contents.as_deref()))
            }
            MemoryAction::Allocate(element, sizes) => {
                let array = self.heap.array(*element, sizes, None);
                self.heap.0.last_mut().expect("it was just added").must_free = true;
                Ok(array)
            }
            _ => self.access(action, operands),
        }
    }

    /// Runs an action on a view. The numbers after the view are indices.
    fn access(&mut self, action: &MemoryAction, operands: &[Value]) -> Result<Value, Stop> {
        let (mut views, mut indices) = (Vec::new(), Vec::new());
        for operand in operands {
            match operand {
                Value::View(view) => views.push(&**view),
                index if !views.is_empty() => indices.push(index.number().value() as i64),
                _ => {}
            }
        }
        let view = views[0];
        let View { storage, element, .. } = *view;
        match action {
            MemoryAction::Element => {
                return Ok(View::contiguous(storage, element, view.locate(&indices)?, &[]));
            }
            MemoryAction::Advance(sign) => {
                let (by, left) = (sign * indices[0], view.shape.first().map_or(1, |shape| shape.0));
                view.locate(&[by])?;
                return Ok(View::contiguous(storage, element, view.offset + by, &[left - by]));
            }
            MemoryAction::Load => {
                let at = view.byte(view.locate(&indices)?);
                return self.heap.load(storage, at, element).map(Value::Number);
            }
            MemoryAction::Size(dimension) => {
                return Ok(Value::Number(INDEX.int(view.shape[*dimension].0)));
            }
            MemoryAction::Slice(cuts) => return view.slice(&indices, cuts).map(Value::from),
            MemoryAction::Reshape(sizes) => {
                return Ok(View::contiguous(storage, element, view.offset, sizes));
            }
            MemoryAction::Transpose => {
                return Ok(
                    View { shape: view.shape.iter().rev().copied().collect(), ..*view }.into()
                );
            }
            MemoryAction::Store => {
                let at = view.byte(view.locate(&indices)?);
                self.heap.store(storage, at, element.bytes(), operands[0].number())?;
                self.idle = 0;
            }
            MemoryAction::Update(meaning, gives_new) => {
                let at = view.byte(view.offset);
                let old = self.heap.load(storage, at, element)?;
                let by = if let Value::Number(by) = operands[0] { by } else { element.int(1) };
                let new = meaning(&[old, by])?;
                self.heap.store(storage, at, element.bytes(), new)?;
                return Ok(Value::Number(if *gives_new { new } else { old }));
            }
            MemoryAction::Copy => self.copy(view, views[1])?,
            _ if self.heap.0[storage].must_free => self.heap.free(storage),
            _ => return Err(Stop::Undefined),
        }
        Ok(Value::Null)
    }

    fn copy(&mut self, source: &View, target: &View) -> Result<(), Stop> {
        let (from, to) = (source.offsets(), target.offsets());
        if source.storage == target.storage && from.iter().any(|offset| to.contains(offset)) {
            return Err(Stop::Undefined);
        }
        for (from, to) in from.into_iter().zip(to) {
            let number = self.heap.load(source.storage, source.byte(from), source.element)?;
            self.heap.store(target.storage, target.byte(to), number.ty.bytes(), number)?;
        }
        Ok(())
    }
}
