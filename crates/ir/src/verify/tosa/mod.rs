//! The rules of the tosa ops.

use super::check::{Attributes, OpCheck, Rule, ensure};
use crate::ops::tosa::{self, Domain, Enumeration, Extent, PropertyKind, Static, TosaFamily as F};
use crate::types::DYNAMIC;
use crate::types::builtin::{Float, Integer, Signedness, Tensor};
use crate::types::tosa::Shape;
use crate::{AttrKind, Context, Type, key};

pub(super) fn op(check: &OpCheck, family: F) -> Rule {
    properties(check)?;
    match family {
        F::Constant | F::ConstantShape => constant(check, family),
        F::If | F::While => control(check, family),
        F::Yield => {
            let is_placed = matches!(check.parent_kind(), tosa::COND_IF | tosa::WHILE_LOOP);
            ensure!(is_placed, "expects parent op 'tosa.cond_if' or 'tosa.while_loop'");
            check.counts(.., 0)
        }
        _ => {
            let roles = roles(check, family);
            check.counts(roles.len(), if matches!(family, F::Fourier(_)) { 2 } else { 1 })?;
            elements(check, family, &roles)?;
            shapes(check)
        }
    }
}

fn properties(check: &OpCheck) -> Rule {
    for property in tosa::properties(check.kind()) {
        let what = match property.kind {
            PropertyKind::Integer(Type::I1) => "true or false".into(),
            PropertyKind::Integer(_) => "an integer".into(),
            PropertyKind::Integers(_) => "a list of integers".into(),
            PropertyKind::Type => "a type".into(),
            PropertyKind::Typed => "a constant".into(),
            PropertyKind::Word(words) => format!("one of {}", words.words.join(", ")),
        };
        let fits = |ctx: &Context, attr| match property.kind {
            PropertyKind::Integer(Type::I1) => {
                ctx.attr_type(attr).filter(|&ty| ty == Type::I1).map(drop)
            }
            PropertyKind::Integer(_) => ctx.as_int(attr).map(drop),
            PropertyKind::Integers(_) => ctx.as_ints(attr).map(drop),
            PropertyKind::Type => ctx.as_type(attr).map(drop),
            PropertyKind::Typed => ctx.attr_type(attr).map(drop),
            PropertyKind::Word(words) => words.word(ctx, attr).map(drop),
        };
        if !property.is_optional || check.attr(property.key).is_some() {
            check.required(property.key, &what, fits)?;
        }
    }
    Ok(())
}

fn constant(check: &OpCheck, family: F) -> Rule {
    check.counts(0, 1)?;
    let ctx = check.ctx;
    let stated = check.required(key::VALUES, "a tensor", Context::attr_type)?;
    let fits = match ctx.get::<Shape>(check.result()) {
        Some(&Shape(rank)) => {
            let sizes = tosa::shape_values(ctx, check.body, check.body.result(check.op));
            sizes.is_some_and(|sizes| sizes.len() as i64 == rank)
        }
        None => {
            family == F::Constant && ctx.is::<Tensor>(stated) && agree(ctx, stated, check.result())
        }
    };
    ensure!(fits, "has values of type '{}', which do not fit its result", check.show(stated));
    Ok(())
}

/// What an operand must be.
#[derive(Clone, Copy)]
enum Role {
    /// A tensor of such elements.
    Of(Domain),
    /// A tensor with the element type of this operand.
    Like(usize),
    /// A tensor of one element, with the type of this operand's.
    OneLike(usize),
    /// A tensor of one integer.
    OneInteger,
    /// A `!tosa.shape`.
    Sizes,
}

fn roles(check: &OpCheck, family: F) -> Vec<Role> {
    use Domain::*;
    use Role::*;
    match family {
        F::Unary(domain) | F::Reduce(domain) => vec![Of(domain)],
        F::Binary(domain) => vec![Of(domain), Like(0)],
        F::Compare => vec![Of(Numbers), Like(0)],
        F::Select => vec![Of(Truths), Of(Anything), Like(1)],
        F::Multiply => vec![Of(Numbers), Like(0), OneInteger],
        F::Negate | F::AveragePool => vec![Of(Numbers), OneLike(0), OneLike(0)],
        F::Rescale => vec![Of(Anything), Of(Integers), Of(Integers), OneInteger, OneInteger],
        F::ApplyScale => vec![Of(Integers); 3],
        F::Table => vec![Of(Integers), Like(0)],
        F::ArgMax | F::MaxPool => vec![Of(Numbers)],
        F::Convolution(_) => vec![Of(Numbers), Of(Numbers), Of(Numbers), OneLike(0), OneLike(1)],
        F::MatMul => vec![Of(Numbers), Of(Numbers), OneLike(0), OneLike(1)],
        F::Fourier(parts) => [Of(Floats), Like(0)].into_iter().take(parts).collect(),
        F::Concat => {
            [vec![Of(Anything)], vec![Like(0); check.operands().len().max(1) - 1]].concat()
        }
        F::Pad => vec![Of(Anything), Sizes, OneLike(0)],
        F::Reshape | F::Tile => vec![Of(Anything), Sizes],
        F::Slice => vec![Of(Anything), Sizes, Sizes],
        F::Gather => vec![Of(Anything), Of(Integers)],
        F::Scatter => vec![Of(Anything), Of(Integers), Like(0)],
        F::Resize => vec![Of(Numbers), Sizes, Sizes, Sizes],
        _ => vec![Of(Anything)],
    }
}

fn holds(ctx: &Context, domain: Domain, element: Type) -> bool {
    let integer = ctx.get::<Integer>(element).filter(|integer| (1..=64).contains(&integer.width));
    let is_signless = integer.is_some_and(|integer| integer.signedness == Signedness::Signless);
    match domain {
        Domain::Truths => element == Type::I1,
        Domain::Integers => is_signless,
        Domain::Floats => ctx.is::<Float>(element),
        Domain::Numbers => is_signless || ctx.is::<Float>(element),
        Domain::Anything => integer.is_some() || ctx.is::<Float>(element),
    }
}

/// The type of a tensor's elements. Only `tosa.apply_scale` also takes plain numbers.
fn element(check: &OpCheck, ty: Type) -> Type {
    match check.ctx.get::<Tensor>(ty) {
        Some(tensor) => tensor.element,
        None if check.kind() == tosa::APPLY_SCALE => ty,
        None => Type::NONE,
    }
}

fn elements(check: &OpCheck, family: F, roles: &[Role]) -> Rule {
    let ctx = check.ctx;
    let of = |operand| element(check, check.operand(operand));
    for (index, &role) in roles.iter().enumerate() {
        let is_one = ctx.element_count(check.operand(index)) == Some(1);
        let (what, fits) = match role {
            Role::Of(domain) => {
                (format!("a tensor of {domain:?}").to_lowercase(), holds(ctx, domain, of(index)))
            }
            Role::Like(other) => {
                (format!("a tensor of '{}'", check.show(of(other))), of(index) == of(other))
            }
            Role::OneLike(other) => {
                let what = format!("a tensor of one '{}'", check.show(of(other)));
                (what, is_one && of(index) == of(other))
            }
            Role::OneInteger => {
                ("a tensor of one integer".into(), is_one && ctx.is::<Integer>(of(index)))
            }
            Role::Sizes => ("a '!tosa.shape'".into(), ctx.is::<Shape>(check.operand(index))),
        };
        check.operand_is(index, &what, |_| fits)?;
    }
    let input = of(if family == F::Select { 1 } else { 0 });
    let is_akin = |other| {
        holds(ctx, Domain::Numbers, other) && ctx.is::<Float>(other) == ctx.is::<Float>(input)
    };
    check.results_are("a tensor of elements that this op can give", |ty| {
        let result = element(check, ty);
        match family {
            F::Compare => result == Type::I1,
            F::Cast => holds(ctx, Domain::Anything, result),
            F::Rescale => [input, result]
                .iter()
                .all(|&it| holds(ctx, Domain::Anything, it) && ctx.is_integer(it)),
            F::ArgMax | F::ApplyScale => holds(ctx, Domain::Integers, result),
            F::Table => matches!((input, result), (Type::I8, Type::I8) | (Type::I16, Type::I32)),
            F::Multiply | F::Convolution(_) | F::MatMul | F::Resize => is_akin(result),
            _ => result == input,
        }
    })?;
    match family {
        F::Convolution(_) | F::AveragePool | F::MatMul => {
            let sum = check.attr(key::ACC_TYPE).and_then(|attr| ctx.as_type(attr));
            let fits = (0..roles.len()).map(of).chain(sum).all(is_akin);
            ensure!(fits, "cannot mix integers and floats");
        }
        F::Table => {
            let length = if input == Type::I8 { 256 } else { 513 };
            let fits = |ty| ctx.shape(ty).is_some_and(|(shape, _)| shape == [length]);
            check.operand_is(1, &format!("a table of {length} elements"), fits)?;
        }
        F::Rescale => {
            let rounding = check.attr(key::SCALE_ROUNDING);
            let rounding = rounding.and_then(|attr| Enumeration::ROUNDING.word(ctx, attr));
            let is_wide = check.attr(key::SCALE32).and_then(|attr| ctx.as_int(attr)) == Some(1);
            ensure!(
                of(1) == if is_wide { Type::I32 } else { Type::I16 },
                "has multipliers that do not fit 'scale32'"
            );
            ensure!(is_wide || rounding != Some("DOUBLE_ROUND"), "needs 'scale32' to round twice");
        }
        F::ApplyScale => {
            let is_tensor = |ty| ctx.is::<Tensor>(ty);
            let fits = (0..3).all(|at| is_tensor(check.operand(at)) == is_tensor(check.result()));
            ensure!(fits, "cannot mix tensors and numbers");
        }
        _ if check.kind() == tosa::CLAMP => clamp_bounds(check, input)?,
        _ => {}
    }
    Ok(())
}

fn clamp_bounds(check: &OpCheck, element: Type) -> Rule {
    let what = format!("a number of type '{}'", check.show(element));
    let [least, most] = [key::MIN_VAL, key::MAX_VAL].map(|key| {
        check.required(key, &what, |ctx, attr| match *ctx.attr_kind(attr) {
            AttrKind::Int(value, ty) if ty == element => Some(value as f64),
            AttrKind::Float(bits, ty) if ty == element => ty.float_value(bits),
            _ => None,
        })
    });
    ensure!(least? <= most?, "needs a 'min_val' that is at most its 'max_val'");
    Ok(())
}

fn shapes(check: &OpCheck) -> Rule {
    let ctx = check.ctx;
    let has_rank = |ty| ctx.is::<Shape>(ty) || ctx.shape(ty).is_some();
    if !check.types_of(check.operands()).into_iter().all(has_rank) {
        return Ok(());
    }
    let shape = tosa::result_shape(&mut Static(ctx, check.body), check.op)?;
    let size = |extent| if let Extent::Fixed(size) = extent { size } else { DYNAMIC };
    let shape: Vec<_> = shape.into_iter().map(size).collect();
    let expected = ctx.tensor(shape, element(check, check.result()));
    check.results_are(&format!("'{}'", check.show(expected)), |ty| agree(ctx, ty, expected))
}

/// Whether some tensor could have both types.
fn agree(ctx: &Context, left: Type, right: Type) -> bool {
    let (Some(left), Some(right)) = (ctx.get::<Tensor>(left), ctx.get::<Tensor>(right)) else {
        return false;
    };
    let fit = |(&a, &b): (&i64, &i64)| a == b || a == DYNAMIC || b == DYNAMIC;
    left.element == right.element
        && match (&left.shape, &right.shape) {
            (Some(left), Some(right)) => {
                left.len() == right.len() && left.iter().zip(right).all(fit)
            }
            _ => true,
        }
}

fn control(check: &OpCheck, family: F) -> Rule {
    let conditions = usize::from(family == F::If);
    check.counts_with(conditions.., .., 0, 2)?;
    let (ctx, body, results) = (check.ctx, check.body, check.result_types());
    let is_condition = |ty| ctx.element_count(ty) == Some(1) && element(check, ty) == Type::I1;
    let fit = |what, found: &[Type], expected: &[Type]| {
        check.fitting_types(what, found, expected, |found, expected| agree(ctx, found, expected))
    };
    let inputs = check.types_of(&check.operands()[conditions..]);
    match family {
        F::If => check.operand_is(0, "a tensor of one 'i1'", is_condition)?,
        _ => fit("result", &results, &inputs)?,
    }
    for region in 0..2 {
        if family == F::If && results.is_empty() && body.blocks(check.regions()[region]).is_empty()
        {
            continue;
        }
        let block = check.only_block(region)?;
        fit("block argument", &check.types_of(body.args(block)), &inputs)?;
        let end = body.terminator(block).filter(|&end| body.kind(end) == tosa::YIELD);
        let end = end.ok_or(format!("expects region #{region} to end in 'tosa.yield'"))?;
        match (family, region, &check.types_of(body.operands(end))[..]) {
            (F::While, 0, &[condition]) if is_condition(condition) => {}
            (F::While, 0, _) => return Err("needs a tensor of one 'i1' as its condition".into()),
            (_, _, yielded) => fit("yielded value", yielded, &results)?,
        }
    }
    Ok(())
}
