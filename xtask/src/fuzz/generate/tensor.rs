//! Statements of `tensor` and `linalg`. They favour what makes an update in place wrong: tensors
//! that are shared, sliced, carried round loops, and read again after they were a destination.

use std::sync::Arc;

use super::builder::{Builder, placeholders};
use super::upstream::{self, Upstream};
use super::{Basic, Vocabulary, linalg, memref};
use crate::fuzz::model::{Action, Id, Stop, Type, commas, dense};
use crate::fuzz::number::{I32, I64, INDEX, Scalar};
use crate::fuzz::tensor::{Tensor, TensorType};

pub struct Tensors;

impl Vocabulary for Tensors {
    fn digest(&self) -> Scalar {
        I64
    }

    fn functions(&self, _: &mut Builder, _: usize) -> &'static str {
        "func"
    }

    fn buffers(&self) -> [Type; 3] {
        [&[3, 3][..], &[3, 4], &[12]].map(|sizes| TensorType::new(I32, sizes).into())
    }

    fn results(&self) -> Vec<Type> {
        self.buffers()[..2].to_vec()
    }

    fn declare_global(&self, _: &mut Builder) {}

    fn passable(&self, b: &mut Builder) -> Type {
        let tensor = b.find(is_tensor).filter(|_| b.chance(85));
        tensor.map_or(I32.into(), |value| b.ty(value))
    }

    fn statement(&self, b: &mut Builder, depth: u32) {
        let (value, ty) = some_tensor(b);
        match b.rng.u8(..100) {
            0..22 => _ = linalg::update(b, value),
            22..30 => linalg::named(b, value),
            30..40 => insert(b, value, &ty),
            40..46 => _ = Slice::new(b, &ty).extract(b, value),
            46..60 => update_slice(b, value, &ty),
            60..66 => reshape(b, value, &ty),
            66..70 => grow(b, value, &ty),
            70..73 => {
                let operands = [value, b.pick(&ty.clone().into())];
                compute(b, format!("arith.addi $0, $1 : {ty}"), &operands, ty, |x| {
                    Tensor::from_fn(&x[0].sizes, |at| {
                        Ok(I32.int(x[0].at(at)?.signed() + x[1].at(at)?.signed()))
                    })
                });
            }
            73..77 => {
                let (other, condition) = (b.pick(&ty.into()), self.condition(b));
                self.select(b, condition, value, other);
            }
            77..83 => self.call_something(b),
            _ if depth == 0 => extract(b, value, &ty),
            83..92 => upstream::count(self, b, depth - 1),
            92..97 => upstream::branch(self, b, depth - 1),
            _ => upstream::repeat(self, b, depth - 1),
        }
    }

    /// Reads the tensors that nothing uses, and now and then an older one.
    fn observe(&self, b: &mut Builder, start: usize) {
        let mut tensors = b.unused(start, is_tensor);
        let older = Vec::from_iter(b.scope.iter().copied().filter(|&it| is_tensor(&b.ty(it))));
        tensors.extend(b.rng.choice(older).filter(|_| b.chance(60)));
        for value in tensors {
            let whole = if b.chance(40) { linalg::digest(b, value) } else { value };
            extract(b, whole, &type_of(b, whole));
        }
    }

    fn condition(&self, b: &mut Builder) -> Id {
        let operands = [b.number(I32), b.number(I32)];
        self.basic(b, Basic::Less, operands[0], operands[1])
    }

    fn widen(&self, b: &mut Builder, value: Id) -> Id {
        Upstream.widen(b, value)
    }

    fn basic(&self, b: &mut Builder, operation: Basic, left: Id, right: Id) -> Id {
        Upstream.basic(b, operation, left, right)
    }

    fn select(&self, b: &mut Builder, condition: Id, then: Id, otherwise: Id) -> Id {
        Upstream.select(b, condition, then, otherwise)
    }
}

/// Adds an op with one result, whose `meaning` takes each number as a tensor of rank 0.
pub fn compute(
    b: &mut Builder,
    syntax: String,
    operands: &[Id],
    result: impl Into<Type>,
    meaning: impl Fn(&[&Tensor]) -> Result<Tensor, Stop> + Send + Sync + 'static,
) -> Id {
    b.value(syntax, Action::Tensor(Arc::new(meaning)), operands, result)
}

fn is_tensor(ty: &Type) -> bool {
    matches!(ty, Type::Tensor(ty) if !ty.sizes.is_empty())
}

pub fn type_of(b: &Builder, value: Id) -> TensorType {
    let Type::Tensor(ty) = b.ty(value) else { unreachable!("the value is a tensor") };
    ty
}

pub fn some_tensor(b: &mut Builder) -> (Id, TensorType) {
    let value = b.find(is_tensor).expect("every function takes a tensor");
    (value, type_of(b, value))
}

/// A tensor of these sizes: one in scope, or a new one.
pub fn with_sizes(b: &mut Builder, sizes: &[i64]) -> Id {
    let found = b.find(|ty| matches!(ty, Type::Tensor(ty) if ty.sizes == sizes));
    found.filter(|_| b.chance(88)).unwrap_or_else(|| {
        let ty = TensorType::new(I32, sizes);
        if b.chance(30) {
            let (number, sizes) = (b.number(I32), sizes.to_vec());
            let splat = move |x: &[&Tensor]| Tensor::from_fn(&sizes, |_| x[0].at(&[]));
            return compute(b, format!("tensor.splat $0 : {ty}"), &[number], ty, splat);
        }
        let numbers = Vec::from_iter((0..ty.count()).map(|_| I32.int(b.rng.i8(..))));
        let syntax = format!("arith.constant {} : {ty}", dense(&numbers));
        let constant = Tensor { sizes: sizes.to_vec(), numbers };
        compute(b, syntax, &[], ty, move |_| Ok(constant.clone()))
    })
}

fn indices(x: &[&Tensor]) -> Vec<i64> {
    x.iter().map(|index| index.numbers[0].signed() as i64).collect()
}

fn extract(b: &mut Builder, value: Id, ty: &TensorType) {
    let operands = [vec![value], memref::indices(b, &ty.sizes)].concat();
    let syntax = format!("tensor.extract $0[{}] : {ty}", placeholders(1, ty.sizes.len()));
    compute(b, syntax, &operands, I32, |x| Tensor::from_fn(&[], |_| x[0].at(&indices(&x[1..]))));
}

fn insert(b: &mut Builder, value: Id, ty: &TensorType) {
    let operands = [vec![value, b.number(I32)], memref::indices(b, &ty.sizes)].concat();
    let syntax = format!("tensor.insert $1 into $0[{}] : {ty}", placeholders(2, ty.sizes.len()));
    compute(b, syntax, &operands, ty.clone(), |x| {
        let mut result = x[0].clone();
        result.set(&indices(&x[2..]), x[1].at(&[])?).map(|()| result)
    });
}

/// A part of a tensor.
#[derive(Clone)]
struct Slice {
    offsets: Vec<Id>,
    /// Whether each offset is written as a number.
    fixed: Vec<Option<i64>>,
    sizes: Vec<i64>,
    steps: Vec<i64>,
    /// Whether the part lacks the first dimension, whose size is 1.
    drops_first: bool,
}

impl Slice {
    fn new(b: &mut Builder, whole: &TensorType) -> Self {
        let steps: Vec<i64> = whole.sizes.iter().map(|_| b.choose(&[1, 1, 1, 2])).collect();
        let size = |(&whole, step): (&i64, &i64)| {
            let most = (whole - 1) / step + 1;
            let any = b.rng.i64(1..=most);
            b.choose(&[any, any, most, most.min(3)])
        };
        let sizes: Vec<i64> = whole.sizes.iter().zip(&steps).map(size).collect();
        let drops_first = sizes.len() > 1 && sizes[0] == 1 && b.chance(60);
        Self { offsets: Vec::new(), fixed: Vec::new(), sizes, steps, drops_first }.moved(b, whole)
    }

    /// A part of the same shape, at any place.
    fn moved(&self, b: &mut Builder, whole: &TensorType) -> Self {
        let place = |dimension: usize| {
            let room = whole.sizes[dimension] - (self.sizes[dimension] - 1) * self.steps[dimension];
            let fixed = b.chance(60).then(|| b.rng.i64(0..room));
            (if let Some(at) = fixed { b.int(INDEX, at) } else { memref::below(b, room) }, fixed)
        };
        let (offsets, fixed) = (0..self.sizes.len()).map(place).unzip();
        Self { offsets, fixed, ..self.clone() }
    }

    fn ty(&self) -> TensorType {
        TensorType::new(I32, &self.sizes[usize::from(self.drops_first)..])
    }

    /// The offsets, sizes and steps, where the offsets are the operands from `$1` on.
    fn lists(&self) -> String {
        let offset = |(fixed, operand): (&Option<i64>, usize)| {
            fixed.map_or(format!("${operand}"), |at| at.to_string())
        };
        let offsets = commas(self.fixed.iter().zip(1..).map(offset));
        format!("[{offsets}] [{}] [{}]", commas(&self.sizes), commas(&self.steps))
    }

    /// Where the element `at` of the part lies in the whole.
    fn locate(&self, offsets: &[&Tensor], at: &[i64]) -> Vec<i64> {
        let at = self.drops_first.then_some(&0).into_iter().chain(at);
        indices(offsets)
            .iter()
            .zip(at)
            .zip(&self.steps)
            .map(|((offset, at), step)| offset + at * step)
            .collect()
    }

    fn extract(&self, b: &mut Builder, whole: Id) -> Id {
        let (slice, ty) = (self.clone(), self.ty());
        let syntax = format!("tensor.extract_slice $0{} : {} to {ty}", self.lists(), b.ty(whole));
        compute(b, syntax, &[&[whole], &self.offsets[..]].concat(), ty, move |x| {
            Tensor::from_fn(&slice.ty().sizes, |at| x[0].at(&slice.locate(&x[1..], at)))
        })
    }

    fn insert(&self, b: &mut Builder, part: Id, whole: Id) -> Id {
        let (slice, last, ty) = (self.clone(), self.offsets.len() + 1, b.ty(whole));
        let syntax = format!(
            "tensor.insert_slice ${last} into $0{} : {} into {ty}",
            self.lists(),
            self.ty()
        );
        compute(b, syntax, &[&[whole], &self.offsets[..], &[part]].concat(), ty, move |x| {
            let mut result = x[0].clone();
            for at in Tensor::points(&x[last].sizes) {
                result.set(&slice.locate(&x[1..last], &at), x[last].at(&at)?)?;
            }
            Ok(result)
        })
    }
}

/// Takes a part out, mostly changes it, and puts it back: where it was, or elsewhere.
fn update_slice(b: &mut Builder, whole: Id, ty: &TensorType) {
    let slice = Slice::new(b, ty);
    let mut part = slice.extract(b, whole);
    if b.chance(75) {
        part = linalg::update(b, part);
    }
    if b.chance(15) {
        Tensors.statement(b, 0);
    }
    let target = if b.chance(80) { whole } else { b.pick(&ty.clone().into()) };
    let slice = if b.chance(60) { slice } else { slice.moved(b, ty) };
    slice.insert(b, part, target);
}

/// The same elements under another type.
fn reshape(b: &mut Builder, value: Id, ty: &TensorType) {
    let (head, result) = match ty.sizes[..] {
        _ if ty.is_dynamic || b.chance(35) => {
            ("cast $0".into(), TensorType { is_dynamic: !ty.is_dynamic, ..ty.clone() })
        }
        [rows, columns] => {
            ("collapse_shape $0 [[0, 1]]".into(), TensorType::new(I32, &[rows * columns]))
        }
        _ => {
            let rows = if ty.count() % 3 == 0 { 3 } else { 1 };
            let sizes = [rows, ty.count() / rows];
            (
                format!("expand_shape $0 [[0, 1]] output_shape {sizes:?}"),
                TensorType::new(I32, &sizes),
            )
        }
    };
    let (to, sizes) = (if head.starts_with("cast") { "to" } else { "into" }, result.sizes.clone());
    compute(b, format!("tensor.{head} : {ty} {to} {result}"), &[value], result, move |x| {
        Ok(Tensor { sizes: sizes.clone(), numbers: x[0].numbers.clone() })
    });
}

/// Pads a tensor, or joins another to it.
fn grow(b: &mut Builder, value: Id, ty: &TensorType) {
    let mut result = ty.clone();
    if b.chance(40) {
        let other = b.pick(&ty.clone().into());
        result.sizes[0] *= 2;
        let (syntax, sizes) = (
            format!("tensor.concat dim(0) $0, $1 : ({ty}, {ty}) -> {result}"),
            result.sizes.clone(),
        );
        compute(b, syntax, &[value, other], result, move |x| {
            Ok(Tensor {
                sizes: sizes.clone(),
                numbers: [&x[0].numbers[..], &x[1].numbers].concat(),
            })
        });
        return;
    }
    let [low, high] = [(); 2].map(|()| Vec::from_iter(ty.sizes.iter().map(|_| b.rng.i64(0..2))));
    result
        .sizes
        .iter_mut()
        .zip(low.iter().zip(&high))
        .for_each(|(size, (low, high))| *size += low + high);
    let parameters = commas((0..low.len()).map(|dimension| format!("$t_{dimension}: index")));
    let syntax = format!(
        "tensor.pad $0 low{low:?} high{high:?} {{\n^bb0({parameters}):\n  tensor.yield $1 : i32\n}} : {ty} to {result}"
    );
    let (operands, sizes) = ([value, b.number(I32)], result.sizes.clone());
    compute(b, syntax, &operands, result, move |x| {
        Tensor::from_fn(&sizes, |at| {
            let inside = Vec::from_iter(at.iter().zip(&low).map(|(at, low)| at - low));
            x[0].at(&inside).or(x[1].at(&[]))
        })
    });
}
