//! The rules of `linalg`, `tensor` and `bufferization`.

mod bufferization;
mod linalg;
mod tensor;

use super::check::{OpCheck, Rule, ensure};
use crate::ops::StructuredFamily;
use crate::types::DYNAMIC;
use crate::types::builtin::Tensor;
use crate::{OpKind, Type};

pub(super) fn op(check: &OpCheck, family: StructuredFamily) -> Rule {
    match family {
        StructuredFamily::Loops(family) => linalg::loops(check, family),
        StructuredFamily::Linalg(family) => linalg::op(check, family),
        StructuredFamily::Tensor(family) => tensor::op(check, family),
        StructuredFamily::Buffer(family) => bufferization::op(check, family),
    }
}

fn any_tensor<'a>(check: &OpCheck<'a>, ty: Type) -> Rule<&'a Tensor> {
    check.ctx.get(ty).ok_or_else(|| format!("needs a tensor, but got '{}'", check.show(ty)))
}

/// The sizes and the element type of a ranked tensor.
fn ranked<'a>(check: &OpCheck<'a>, ty: Type) -> Rule<(&'a [i64], Type)> {
    let tensor = any_tensor(check, ty)?;
    let wrong = || format!("needs a ranked tensor, but got '{}'", check.show(ty));
    Ok((tensor.shape.as_ref().ok_or_else(wrong)?, tensor.element))
}

fn same_element(check: &OpCheck, found: Type, expected: Type) -> Rule {
    check.same_types("element", &[found], &[expected])
}

/// The shapes have one rank, and are equal wherever both are static.
fn compatible(expected: &[i64], found: &[i64]) -> Rule {
    let agrees = |(&a, &b): (&i64, &i64)| a == b || a == DYNAMIC || b == DYNAMIC;
    let show = |shape: &[i64]| {
        let size = |&size: &i64| if size == DYNAMIC { "?".into() } else { size.to_string() };
        shape.iter().map(size).collect::<Vec<String>>().join(", ")
    };
    let fits = expected.len() == found.len() && expected.iter().zip(found).all(agrees);
    ensure!(fits, "expected the shape [{}], but found [{}]", show(expected), show(found));
    Ok(())
}

/// The entries of `list` as distinct dimensions of a shape of this rank.
fn dimensions(list: &[i64], rank: usize) -> Rule<Vec<usize>> {
    let mut unused: Vec<Option<usize>> = (0..rank).map(Some).collect();
    let taken = list.iter().map(|&entry| unused.get_mut(usize::try_from(entry).ok()?)?.take());
    taken.collect::<Option<_>>().ok_or_else(|| format!("expected distinct dimensions below {rank}"))
}

/// The op's region is one block that takes `args`, and ends in an `end` of the types `yielded`.
fn yields(check: &OpCheck, args: &[Type], end: OpKind, yielded: &[Type]) -> Rule {
    let (body, block) = (check.body, check.only_block(0)?);
    check.same_types("region argument", &check.types_of(body.args(block)), args)?;
    let last = body.terminator(block).filter(|&last| body.kind(last) == end);
    let last = last.ok_or_else(|| format!("expects its region to end with '{end}'"))?;
    check.same_types("yielded value", &check.types_of(body.operands(last)), yielded)
}
