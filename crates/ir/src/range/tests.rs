use super::*;
use Scalar::*;
use Sign::*;

/// The result on 32 bits, and whether C's own operator would be defined.
fn evaluate(operation: Scalar, a: i32, b: i32) -> (Option<i32>, bool) {
    let (x, y, shifts) = (a as u32, b as u32, (0..32).contains(&b));
    let total = |result: i32| (Some(result), true);
    match operation {
        Add => (Some(a.wrapping_add(b)), a.checked_add(b).is_some()),
        Sub => (Some(a.wrapping_sub(b)), a.checked_sub(b).is_some()),
        Mul => (Some(a.wrapping_mul(b)), a.checked_mul(b).is_some()),
        Div(Signed) => ((b != 0).then(|| a.wrapping_div(b)), a.checked_div(b).is_some()),
        Rem(Signed) => ((b != 0).then(|| a.wrapping_rem(b)), a.checked_rem(b).is_some()),
        Div(Unsigned) => (x.checked_div(y).map(|it| it as i32), b != 0),
        Rem(Unsigned) => (x.checked_rem(y).map(|it| it as i32), b != 0),
        Shl => (Some(a.wrapping_shl(y)), shifts && a >= 0 && a.leading_zeros() > y),
        Shr(Signed) => (Some(a.wrapping_shr(y)), shifts),
        Shr(Unsigned) => (Some(x.wrapping_shr(y) as i32), shifts),
        FloorDiv => ((b > 0).then(|| a.div_euclid(b)), true),
        FloorRem => ((b > 0).then(|| a.rem_euclid(b)), true),
        CeilDiv(_) => ((b > 0).then(|| -(-i64::from(a)).div_euclid(b.into()) as i32), true),
        Min(Signed) => total(a.min(b)),
        Max(Signed) => total(a.max(b)),
        Min(Unsigned) => total(x.min(y) as i32),
        Max(Unsigned) => total(x.max(y) as i32),
        And => total(a & b),
        Or => total(a | b),
        Xor => total(a ^ b),
        Compare(Relation::Lt, Signed) => total((a < b).into()),
        Compare(Relation::Ge, Unsigned) => total((x >= y).into()),
        _ => total((a == b).into()),
    }
}

#[test]
fn every_result_is_in_its_range_and_plain_ones_are_defined() {
    let points = [i32::MIN, -70_000, -2, -1, 0, 1, 3, 31, 32, 70_000, i32::MAX];
    let spans: Vec<&[i32]> = (1..=points.len()).flat_map(|n| points.windows(n)).collect();
    let range = |span: &[i32]| Range::new(span[0].into(), span[span.len() - 1].into());
    let signed = [Div, Rem, Shr, Min, Max].into_iter().flat_map(|f| [f(Signed), f(Unsigned)]);
    let tests = [(Relation::Lt, Signed), (Relation::Ge, Unsigned), (Relation::Eq, Signed)];
    let others = [Add, Sub, Mul, Shl, And, Or, Xor, FloorDiv, FloorRem, CeilDiv(Signed)];
    for operation in signed.chain(tests.map(|it| Compare(it.0, it.1))).chain(others) {
        for (left, right) in spans.iter().flat_map(|a| spans.iter().map(move |b| (a, b))) {
            let outcome = apply(operation, &[range(left), range(right)], Type::I32);
            for (&a, &b) in left.iter().flat_map(|a| right.iter().map(move |b| (a, b))) {
                let (result, defined) = evaluate(operation, a, b);
                let is_inside = result.is_none_or(|it| outcome.range.contains(it.into()));
                assert!(is_inside && (defined || !outcome.plain), "{operation:?} {a} {b}");
            }
        }
    }
}

#[test]
fn the_range_of_an_index_holds_on_both_targets() {
    let index = |operation, a, b| apply(operation, &[a, b], Width::Index);
    let (one, large) = (Range::exactly(1), Range::exactly(1 << 20));
    let last = index(Sub, Range::NATURAL, one);
    assert_eq!(last, Outcome { range: Range::new(-1, i64::MAX - 1), plain: true });
    assert!(index(Add, last.range, one).plain);
    // Any value on 32 bits, but never negative on 64.
    let wrapped = Range::new(i32::MIN.into(), i64::MAX);
    assert_eq!(wrapped.on_narrow_target(), Range::NARROW);
    assert_eq!(index(Mul, large, large), Outcome { range: wrapped, plain: false });
    let half = index(Div(Signed), Range::NATURAL, Range::exactly(2)).range;
    assert_eq!(half.on_narrow_target(), Range::new(0, (i32::MAX / 2).into()));
    assert_eq!(resize(Range::NATURAL, Signed, Type::I64, Type::INDEX), wrapped);
    assert_eq!(resize(Range::new(-1, 3), Unsigned, Type::I8, Type::INDEX), Range::new(0, 255));
}

#[test]
fn a_counter_stays_in_its_range() {
    let points: [i8; 7] = [i8::MIN, -3, 0, 1, 10, 126, i8::MAX];
    let pairs = points.into_iter().flat_map(|a| points.map(|b| (a, b)));
    let ways = Relation::ALL.into_iter().flat_map(|it| [-4, -1, 1, 3].map(|step| (it, step)));
    for ((first, limit), (relation, by)) in pairs.flat_map(|a| ways.clone().map(move |b| (a, b))) {
        let [start, bound, step] = [first, limit, by].map(|it| Range::exactly(it.into()));
        let counter = Counter { start, bound, step, relation, sign: Signed };
        let Some(outcome) = counter.inside(Type::I8) else { continue };
        let goes_on = |value: i8| {
            let operands = [Range::exactly(value.into()), bound];
            test(Compare(relation, Signed), &operands) == Some(Range::exactly(1))
        };
        let values = std::iter::successors(Some(first), |value| value.checked_add(by));
        for value in values.take_while(|&value| goes_on(value)) {
            assert!(outcome.range.contains(value.into()), "{counter:?}");
            assert!(value.checked_add(by).is_some() || !outcome.plain, "{counter:?}");
        }
    }
}
