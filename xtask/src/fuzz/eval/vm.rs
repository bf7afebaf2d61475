//! The VM's buffers and lists, which fail in the order and with the codes that IREE's do.

use std::ops::Range;

use super::status::{FAILED_PRECONDITION, INVALID_ARGUMENT, OUT_OF_RANGE, PERMISSION_DENIED};
use super::{Machine, Value};
use crate::fuzz::model::{Op, Slot, Stop, VmAction};
use crate::fuzz::number::{I32, I64, Number, Scalar};

/// Above this size, whether an allocation succeeds depends on the machine.
const LARGEST_ALLOCATION: u64 = 1 << 16;

#[derive(Clone, Copy)]
struct Buffer {
    storage: usize,
    start: usize,
    length: usize,
    writable: bool,
}

impl Buffer {
    fn writable(self) -> Result<Self, Stop> {
        if self.writable { Ok(self) } else { Err(Stop::Status(PERMISSION_DENIED)) }
    }

    /// The bytes of the storage that `count` elements of `size` bytes take, from element `first`.
    fn range(self, first: u64, count: u64, size: usize) -> Result<Range<usize>, Stop> {
        if (u128::from(first) + u128::from(count)) * size as u128 > self.length as u128 {
            return Err(Stop::Status(OUT_OF_RANGE));
        }
        let start = self.start + first as usize * size;
        Ok(start..start + count as usize * size)
    }
}

#[derive(Default)]
pub struct Objects {
    buffers: Vec<Buffer>,
    lists: Vec<(Slot, Vec<Value>)>,
}

impl Objects {
    pub(super) fn buffer(
        &mut self,
        storage: usize,
        start: usize,
        length: usize,
        writable: bool,
    ) -> Value {
        self.buffers.push(Buffer { storage, start, length, writable });
        Value::Buffer(self.buffers.len() - 1)
    }
}

impl Machine<'_> {
    pub(super) fn contents(&self, buffer: &Value) -> Option<&[u8]> {
        let buffer = self.buffer(buffer).ok()?;
        Some(&self.heap.bytes(buffer.storage)[buffer.start..][..buffer.length])
    }

    fn buffer(&self, value: &Value) -> Result<Buffer, Stop> {
        match value {
            Value::Buffer(buffer) => Ok(self.objects.buffers[*buffer]),
            _ => Err(Stop::Status(INVALID_ARGUMENT)),
        }
    }

    /// The bytes that a buffer, an offset and a length name.
    fn span(&self, buffer: &Value, offset: &Value, length: &Value) -> Result<&[u8], Stop> {
        let buffer = self.buffer(buffer)?;
        Ok(&self.heap.bytes(buffer.storage)
            [buffer.range(offset.number().bits, length.number().bits, 1)?])
    }

    fn new_buffer(&mut self, bytes: &[u8]) -> Value {
        self.objects.buffer(self.heap.add(bytes), 0, bytes.len(), true)
    }

    pub(super) fn vm(
        &mut self,
        action: VmAction,
        op: &Op,
        operands: &[Value],
    ) -> Result<Value, Stop> {
        let word = |operand: usize| operands[operand].number().bits;
        let truth = |holds: bool| Value::Number(I32.int(holds));
        let result = op.results.first().and_then(|&result| self.program.types[result].scalar());
        Ok(match action {
            VmAction::Null => Value::Null,
            VmAction::IsSet => truth(operands[0] != Value::Null),
            VmAction::SameRef => truth(operands[0] == operands[1]),
            VmAction::Allocate => self.new_buffer(&vec![0; modest(word(0))?]),
            VmAction::Clone => {
                let bytes = self.span(&operands[0], &operands[1], &operands[2])?.to_vec();
                self.new_buffer(&bytes)
            }
            VmAction::Length => Value::Number(I64.int(self.buffer(&operands[0])?.length as u64)),
            VmAction::Copy => {
                let target = self.buffer(&operands[2])?;
                let bytes = self.span(&operands[0], &operands[1], &operands[4])?.to_vec();
                let range = target.writable()?.range(word(3), word(4), 1)?;
                self.heap.bytes_mut(target.storage)[range].copy_from_slice(&bytes);
                Value::Null
            }
            VmAction::Compare => {
                self.buffer(&operands[2])?;
                let left = self.span(&operands[0], &operands[1], &operands[4])?;
                truth(left == self.span(&operands[2], &operands[3], &operands[4])?)
            }
            VmAction::Hash => Value::Number(I64.int(siphash(self.span(
                &operands[0],
                &operands[1],
                &operands[2],
            )?))),
            VmAction::Fill(element) => {
                self.fill(&operands[0], word(1), word(2), element, operands[3].number())?
            }
            VmAction::Store(element) => {
                self.fill(&operands[1], word(2), 1, element, operands[0].number())?
            }
            VmAction::Load(element) => {
                let buffer = self.buffer(&operands[0])?;
                let at = buffer.range(word(1), 1, element.bytes())?.start;
                Value::Number(convert(
                    self.heap.load(buffer.storage, at, element)?,
                    result.unwrap_or(element),
                )?)
            }
            VmAction::NewList(slot) => {
                modest(word(0))?;
                self.objects.lists.push((slot, Vec::new()));
                Value::List(self.objects.lists.len() - 1)
            }
            _ => self.list(action, operands, result)?,
        })
    }

    fn fill(
        &mut self,
        buffer: &Value,
        first: u64,
        count: u64,
        element: Scalar,
        number: Number,
    ) -> Result<Value, Stop> {
        let (buffer, size) = (self.buffer(buffer)?.writable()?, element.bytes());
        for at in buffer.range(first, count, size)?.step_by(size) {
            self.heap.store(buffer.storage, at, size, number)?;
        }
        self.idle = 0;
        Ok(Value::Null)
    }

    fn list(
        &mut self,
        action: VmAction,
        operands: &[Value],
        result: Option<Scalar>,
    ) -> Result<Value, Stop> {
        let Value::List(list) = operands[0] else { return Err(Stop::Status(INVALID_ARGUMENT)) };
        let (slot, items) = &mut self.objects.lists[list];
        let index = operands.get(1).map_or(0, |index| index.number().bits);
        match action {
            VmAction::ListSize => return Ok(Value::Number(I32.int(items.len() as u64))),
            VmAction::Reserve => return modest(index).map(|_| Value::Null),
            VmAction::Resize => {
                let blank = if let Slot::Number(ty) = slot {
                    Value::Number(ty.int(0))
                } else {
                    Value::Null
                };
                items.resize(modest(index)?, blank);
                return Ok(Value::Null);
            }
            _ => {}
        }
        let item = items.get_mut(index as usize).ok_or(Stop::Status(OUT_OF_RANGE))?;
        match (operands.get(2), *slot) {
            (Some(value), Slot::Number(ty)) => *item = Value::Number(convert(value.number(), ty)?),
            (Some(value), _) => *item = value.clone(),
            (None, _) => {
                return match (&*item, result) {
                    (Value::Number(number), Some(ty)) => convert(*number, ty).map(Value::Number),
                    (Value::Number(_), None) | (_, Some(_)) => {
                        Err(Stop::Status(FAILED_PRECONDITION))
                    }
                    (reference, None) => Ok(reference.clone()),
                };
            }
        }
        Ok(Value::Null)
    }
}

fn modest(size: u64) -> Result<usize, Stop> {
    if size <= LARGEST_ALLOCATION { Ok(size as usize) } else { Err(Stop::Undefined) }
}

fn convert(number: Number, ty: Scalar) -> Result<Number, Stop> {
    match (number.ty.is_float(), ty.is_float()) {
        _ if number.ty == ty => Ok(number),
        (false, false) => Ok(ty.int(number.value())),
        (true, true) => Ok(ty.float(number.float())),
        _ => Err(Stop::Undefined),
    }
}

/// SipHash-2-4, keyed with the bytes 0 to 15.
fn siphash(bytes: &[u8]) -> u64 {
    let key = [0x0706_0504_0302_0100, 0x0f0e_0d0c_0b0a_0908];
    let text = b"somepseudorandomlygeneratedbytes".as_chunks().0;
    let mut state: [u64; 4] = std::array::from_fn(|i| u64::from_be_bytes(text[i]) ^ key[i % 2]);
    let rounds = |state: &mut [u64; 4], count: usize| {
        let steps = [(0, 1, 13, 32), (2, 3, 16, 0), (0, 3, 21, 0), (2, 1, 17, 32)];
        for (sum, other, turn, swap) in steps.into_iter().cycle().take(4 * count) {
            state[sum] = state[sum].wrapping_add(state[other]);
            state[other] = state[other].rotate_left(turn) ^ state[sum];
            state[sum] = state[sum].rotate_left(swap);
        }
    };
    let mut padded = bytes.to_vec();
    padded.resize(bytes.len() | 7, 0);
    padded.push(bytes.len() as u8);
    for word in padded.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)) {
        state[3] ^= word;
        rounds(&mut state, 2);
        state[0] ^= word;
    }
    state[2] ^= 0xff;
    rounds(&mut state, 4);
    state.into_iter().fold(0, |hash, word| hash ^ word)
}

#[test]
fn siphash_gives_the_published_vector() {
    assert_eq!(siphash(&(0..15).collect::<Vec<u8>>()), 0xa129_ca61_49be_45e5);
}
