//! The one form that `linalg.generic` and every named op stand for.

use super::{LoopsFamily as F, StructuredFamily, payload};
use crate::types::DYNAMIC;
use crate::types::builtin::{MemRef, Tensor};
use crate::{
    AffineExpr, AffineMap, AffineOp, Attr, AttrKind, Context, Family, Name, OpKind, Type, key,
};

/// What a loop is declared to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Iteration {
    /// Each iteration has its own elements of the outputs.
    Parallel,
    /// The iterations update the same elements.
    Reduction,
}

impl Iteration {
    /// The word for it in `iterator_types`.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Parallel => "parallel",
            Self::Reduction => "reduction",
        }
    }

    /// Reads an entry of `iterator_types`.
    pub fn of(ctx: &Context, attr: Attr) -> Option<Self> {
        let word = keyword_of(ctx, attr)?;
        [Self::Parallel, Self::Reduction].into_iter().find(|known| known.keyword() == word)
    }

    /// An entry of `iterator_types`.
    pub fn attr(self, ctx: &Context) -> Attr {
        ctx.attr(AttrKind::Foreign(format!("#linalg.iterator_type<{}>", self.keyword()).into()))
    }
}

/// The word in an attribute such as `#linalg.type_fn<cast_signed>`, or in a string.
pub fn keyword_of(ctx: &Context, attr: Attr) -> Option<&str> {
    match ctx.attr_kind(attr) {
        AttrKind::Foreign(text) => Some(text.split_once('<')?.1.strip_suffix('>')?.trim()),
        _ => ctx.as_str(attr),
    }
}

/// The loops of a structured op, and the element of each operand that an iteration takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Structure {
    /// How many operands are inputs. The rest are outputs.
    pub inputs: usize,
    /// How many loops there are.
    pub loops: usize,
    /// For each operand, an expression over the loops for each of its dimensions.
    pub maps: Vec<Vec<AffineExpr>>,
}

type Outcome<T> = Result<T, String>;

/// What an op's structure is worked out from.
pub(super) struct Statement<'a> {
    pub(super) ctx: &'a Context,
    pub(super) family: F,
    pub(super) attrs: &'a [(Name, Attr)],
    pub(super) operands: &'a [Type],
}

impl Structure {
    /// The structure of an op of this kind with operands of these types, or the rule it breaks.
    pub fn of(
        ctx: &Context,
        kind: OpKind,
        attrs: &[(Name, Attr)],
        operands: &[Type],
    ) -> Outcome<Self> {
        Statement::new(ctx, kind, attrs, operands)?.structure()
    }

    /// The sizes of an operand of type `ty`. A number or a vector is one element.
    pub fn shape(ctx: &Context, ty: Type) -> (&[i64], Type) {
        ctx.shape(ty).filter(|_| ctx.is::<Tensor>(ty) || ctx.is::<MemRef>(ty)).unwrap_or((&[], ty))
    }

    /// The maps as `indexing_maps` has them.
    pub fn maps_attr(&self, ctx: &Context) -> Attr {
        let dims = self.loops as u32;
        let map = |results: &Vec<_>| AffineMap { dims, symbols: 0, results: results.clone() };
        ctx.array_attr(self.maps.iter().map(|results| ctx.attr(AttrKind::AffineMap(map(results)))))
    }

    /// Each `(loop, operand, dimension)` where a loop runs along a whole dimension.
    pub fn bounds(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        self.maps.iter().enumerate().flat_map(|(operand, map)| {
            map.iter().enumerate().filter_map(move |(dimension, expr)| match *expr {
                AffineExpr::Dim(number) => Some((number as usize, operand, dimension)),
                _ => None,
            })
        })
    }

    /// Checks that operands of these shapes give each loop one length, and are read in bounds.
    pub fn check_sizes(&self, shapes: &[impl AsRef<[i64]>]) -> Outcome<()> {
        let mut lengths = vec![DYNAMIC; self.loops];
        for (number, operand, dimension) in self.bounds() {
            let (known, size) = (lengths[number], shapes[operand].as_ref()[dimension]);
            if known == DYNAMIC {
                lengths[number] = size;
            } else if size != DYNAMIC && size != known {
                return Err(format!(
                    "needs dimension {dimension} of operand #{operand} to be {known}, but it is {size}"
                ));
            }
        }
        if lengths.contains(&0) {
            return Ok(());
        }
        let last = |number: u32| lengths[number as usize].checked_sub(1);
        for (operand, (map, shape)) in self.maps.iter().zip(shapes).enumerate() {
            for (dimension, (expr, &size)) in map.iter().zip(shape.as_ref()).enumerate() {
                let ends = evaluate(expr, &|_| Some(0)).zip(evaluate(expr, &last));
                let mut ends = ends.into_iter().flat_map(<[i64; 2]>::from);
                if let Some(index) = ends.find(|index| size > 0 && !(0..size).contains(index)) {
                    return Err(format!(
                        "takes index {index} in dimension {dimension} of operand #{operand}, \
                         whose size is {size}"
                    ));
                }
            }
        }
        Ok(())
    }
}

fn evaluate(expr: &AffineExpr, dim: &impl Fn(u32) -> Option<i64>) -> Option<i64> {
    let (op, sides) = match expr {
        AffineExpr::Dim(number) => return dim(*number),
        AffineExpr::Symbol(_) => return None,
        AffineExpr::Constant(value) => return Some(*value),
        AffineExpr::Binary(op, sides) => (op, sides),
    };
    let (left, right) = (evaluate(&sides[0], dim)?, evaluate(&sides[1], dim)?);
    match op {
        AffineOp::Add => left.checked_add(right),
        AffineOp::Mul => left.checked_mul(right),
        AffineOp::Mod => left.checked_rem_euclid(right),
        AffineOp::FloorDiv => left.checked_div_euclid(right),
        AffineOp::CeilDiv => left.checked_neg()?.checked_div_euclid(right)?.checked_neg(),
    }
}

fn dims(numbers: impl IntoIterator<Item = usize>) -> Vec<AffineExpr> {
    numbers.into_iter().map(|number| AffineExpr::Dim(number as u32)).collect()
}

impl<'a> Statement<'a> {
    pub(super) fn new(
        ctx: &'a Context,
        kind: OpKind,
        attrs: &'a [(Name, Attr)],
        operands: &'a [Type],
    ) -> Outcome<Self> {
        match kind.family() {
            Family::Structured(StructuredFamily::Loops(family)) => {
                Ok(Self { ctx, family, attrs, operands })
            }
            _ => Err("is not a structured op".into()),
        }
    }

    pub(super) fn attr(&self, key: Name) -> Option<Attr> {
        self.attrs.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    fn ints(&self, key: Name) -> Outcome<Vec<i64>> {
        let ints = self.attr(key).and_then(|attr| self.ctx.as_ints(attr));
        ints.ok_or_else(|| format!("requires a list of integers as '{}'", self.ctx.text(key)))
    }

    fn rank(&self, operand: usize) -> usize {
        Structure::shape(self.ctx, self.operands[operand]).0.len()
    }

    /// How many of the operands are inputs.
    pub(super) fn inputs(&self) -> Outcome<usize> {
        let count = self.operands.len();
        let stated = self.ints(key::OPERAND_SEGMENT_SIZES);
        let (inputs, outputs) = match self.family {
            F::Generic => match *stated.clone()? {
                [inputs, outputs] if inputs.min(outputs) >= 0 => {
                    (inputs as usize, outputs as usize)
                }
                _ => return Err("expected two operand segments".into()),
            },
            F::Map => (count.saturating_sub(1), 1),
            F::Reduce => (count.div_ceil(2).max(1), count.div_ceil(2).max(1)),
            F::Transpose | F::Broadcast | F::Copy => (1, 1),
            F::Apply(_) | F::Elementwise | F::CastAndApply(_) => {
                (payload::function(self)?.arity, 1)
            }
            F::Product(..) | F::Pool(..) => (2, 1),
            F::Random => (3, 1),
            F::Quantized(_) => (4, 1),
        };
        let is_as_stated = stated.ok().is_none_or(|it| it == [inputs as i64, outputs as i64]);
        match is_as_stated && inputs + outputs == count {
            true => Ok(inputs),
            false => Err(format!("expected {inputs} inputs and {outputs} outputs")),
        }
    }

    fn structure(&self) -> Outcome<Structure> {
        let (inputs, count) = (self.inputs()?, self.operands.len());
        let rank = count.checked_sub(1).map_or(0, |last| self.rank(last));
        let (loops, maps) = match (self.family, self.stated_maps()?) {
            (F::Generic | F::Elementwise | F::Product(..), Some(stated)) => stated,
            (F::Generic, None) if count == 0 => (0, Vec::new()),
            (F::Generic | F::Product("", _), _) => {
                return Err("requires attribute 'indexing_maps'".into());
            }
            (F::Product(subscripts, _) | F::Pool(subscripts, _), _) => self.parse(subscripts)?,
            (F::Quantized(subscripts), _) => {
                let (loops, mut maps) = self.parse(subscripts)?;
                maps.splice(2..2, [Vec::new(), Vec::new()]);
                (loops, maps)
            }
            (F::Reduce, _) => {
                let loops = self.rank(0);
                let maps = [vec![dims(0..loops); inputs], vec![self.others(loops)?; inputs]];
                (loops, maps.concat())
            }
            (F::Broadcast, _) => (rank, vec![self.others(rank)?, dims(0..rank)]),
            (F::Transpose, _) => {
                let order = self.ints(key::PERMUTATION)?;
                let mut inverse: Vec<usize> = (0..order.len()).collect();
                inverse.sort_by_key(|&position| order[position]);
                if !inverse.iter().map(|&position| order[position]).eq(0..rank as i64) {
                    return Err(format!("expected a permutation of {rank} dimensions"));
                }
                (rank, vec![dims(inverse), dims(0..rank)])
            }
            _ => {
                let map = |operand| dims(0..if self.rank(operand) == 0 { 0 } else { rank });
                (rank, (0..count).map(map).collect())
            }
        };
        if maps.len() != count {
            return Err(format!("has {} indexing maps for {count} operands", maps.len()));
        }
        if let Some(operand) = (0..count).find(|&at| maps[at].len() != self.rank(at)) {
            let (wanted, rank) = (maps[operand].len(), self.rank(operand));
            return Err(format!("needs operand #{operand} to have rank {wanted}, not {rank}"));
        }
        Ok(Structure { inputs, loops, maps })
    }

    /// The number of loops and the maps in `indexing_maps`, if it has any.
    fn stated_maps(&self) -> Outcome<Option<(usize, Vec<Vec<AffineExpr>>)>> {
        const WRONG: &str = "needs indexing maps over the same loops, with no symbols";
        let Some(list) = self.attr(key::INDEXING_MAPS) else { return Ok(None) };
        let (mut loops, mut maps) = (None, Vec::new());
        for &map in self.ctx.as_array(list).ok_or(WRONG)? {
            let map = AffineMap::of(self.ctx, map).filter(|map| map.is_closed()).ok_or(WRONG)?;
            if map.symbols > 0 || *loops.get_or_insert(map.dims) != map.dims {
                return Err(WRONG.into());
            }
            maps.push(map.results.clone());
        }
        Ok(loops.map(|loops| (loops as usize, maps)))
    }

    /// The loops that `dimensions` does not list.
    fn others(&self, loops: usize) -> Outcome<Vec<AffineExpr>> {
        let mut is_other = vec![true; loops];
        for dimension in self.ints(key::DIMENSIONS)? {
            match is_other.get_mut(dimension as usize) {
                Some(is_other @ true) => *is_other = false,
                _ => return Err(format!("expected distinct dimensions below {loops}")),
            }
        }
        Ok(dims((0..loops).filter(|&number| is_other[number])))
    }

    /// The number of loops and the maps that the subscripts in a row of the table stand for.
    fn parse(&self, text: &str) -> Outcome<(usize, Vec<Vec<AffineExpr>>)> {
        let (order, subscripts) = text
            .split_once(':')
            .or(text.rsplit_once(',').map(|it| (it.1, text)))
            .unwrap_or_default();
        let mut letters = Vec::new();
        for letter in order.bytes().chain(subscripts.bytes()).filter(u8::is_ascii_alphabetic) {
            if !letters.contains(&letter) {
                letters.push(letter);
            }
        }
        let dim = |letter| {
            AffineExpr::Dim(letters.iter().take_while(|&&known| known != letter).count() as u32)
        };
        let windows = subscripts.matches('[').count();
        let mut strides = self.steps(key::STRIDES, windows)?.into_iter();
        let mut dilations = self.steps(key::DILATIONS, windows)?.into_iter();
        let map = |subscripts: &str| {
            let (mut map, mut rest) = (Vec::new(), subscripts.bytes());
            while let Some(letter) = rest.next() {
                if letter != b'[' {
                    map.push(dim(letter));
                    continue;
                }
                let terms = [strides.next(), dilations.next()].map(|step| {
                    let sides =
                        [rest.next().map_or(dim(0), dim), AffineExpr::Constant(step.unwrap_or(1))];
                    AffineExpr::Binary(AffineOp::Mul, Box::new(sides))
                });
                map.push(AffineExpr::Binary(AffineOp::Add, Box::new(terms)));
                rest.next();
            }
            map
        };
        Ok((letters.len(), subscripts.split(',').map(map).collect()))
    }

    /// The strides or dilations of some windows, or none if they are not stated.
    fn steps(&self, key: Name, windows: usize) -> Outcome<Vec<i64>> {
        if windows == 0 || self.attr(key).is_none() {
            return Ok(Vec::new());
        }
        let steps = Some(self.ints(key)?).filter(|steps| steps.len() == windows);
        steps.ok_or_else(|| format!("expected {windows} '{}'", self.ctx.text(key)))
    }
}
