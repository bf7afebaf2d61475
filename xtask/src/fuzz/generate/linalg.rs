//! Ops of `linalg` on tensors of `i32`, whose destinations are often tensors that are still needed.

use super::builder::Builder;
use super::tensor::{compute, some_tensor, type_of, with_sizes};
use crate::fuzz::model::{Action, Id, Type, commas};
use crate::fuzz::number::I32;
use crate::fuzz::tensor::{Tensor, TensorType};

/// For each dimension of an operand, its loop, and whether it is read backwards.
type Map = Vec<(usize, bool)>;

/// A `linalg.generic`. Its body mixes its terms, and yields that or adds it to the output.
#[derive(Clone)]
struct Generic {
    /// The turns of each loop. The output's loops come first, and the rest are reductions.
    loops: Vec<i64>,
    rank: usize,
    maps: Vec<Map>,
    terms: Vec<Term>,
}

#[derive(Clone)]
enum Term {
    Input(usize),
    Output,
    Counter(usize),
    /// An element of the last operand, which the body reads for itself.
    Extract(Vec<i64>),
}

/// What each term so far is multiplied by before the next is mixed in.
const MIX: i128 = 31;

/// A new tensor like `value`, computed with `value` as the destination or as an input.
pub fn update(b: &mut Builder, value: Id) -> Id {
    let ty = type_of(b, value);
    let (rank, mut loops) = (ty.sizes.len(), ty.sizes.clone());
    let mut maps: Vec<Map> = Vec::new();
    if b.chance(15) {
        loops.push(b.choose(&[3, 4]));
        maps.push(vec![(b.rng.usize(..rank), false), (rank, false)]);
    }
    for _ in 0..b.rng.usize(..3) {
        let mut map: Map = (0..rank).map(|dimension| (dimension, b.chance(12))).collect();
        match b.rng.u8(..8) {
            0 | 1 => map.reverse(),
            2 if rank > 1 => _ = map.remove(b.rng.usize(..rank)),
            _ => {}
        }
        maps.push(map);
    }
    let input = |map: &Map| {
        let sizes = Vec::from_iter(map.iter().map(|&(counter, _)| loops[counter]));
        if sizes == ty.sizes && b.chance(50) { value } else { with_sizes(b, &sizes) }
    };
    let inputs: Vec<Id> = maps.iter().map(input).collect();
    let reads_output = loops.len() == rank && (inputs.is_empty() || b.chance(50));
    let is_overwritten = loops.len() == rank && !reads_output;
    let output = if is_overwritten { destination(b, value) } else { value };

    let mut terms = Vec::from_iter((0..inputs.len()).map(Term::Input));
    terms.extend(reads_output.then_some(Term::Output));
    terms.extend(b.chance(40).then(|| Term::Counter(b.rng.usize(..loops.len()))));
    let captured = b.chance(15).then(|| if b.chance(60) { value } else { some_tensor(b).0 });
    if let Some(captured) = captured {
        terms.push(Term::Extract(
            type_of(b, captured).sizes.iter().map(|&size| b.rng.i64(0..size)).collect(),
        ));
    }
    Generic { loops, rank, maps, terms }.add(b, &inputs, (output, ty), captured)
}

/// A tensor of rank 0 that depends on every element of `value`, and on where it is.
pub fn digest(b: &mut Builder, value: Id) -> Id {
    let loops = type_of(b, value).sizes;
    let maps = vec![(0..loops.len()).map(|counter| (counter, false)).collect()];
    let terms = [Term::Input(0)].into_iter().chain((0..loops.len()).map(Term::Counter)).collect();
    let output = with_sizes(b, &[]);
    Generic { loops, rank: 0, maps, terms }.add(
        b,
        &[value],
        (output, TensorType::new(I32, &[])),
        None,
    )
}

/// An output of the type of `value`, whose elements will not be read. One `tensor.empty` may serve
/// many ops.
fn destination(b: &mut Builder, value: Id) -> Id {
    let ty = type_of(b, value);
    if ty.is_dynamic || b.chance(50) {
        return if b.chance(70) { value } else { b.pick(&ty.into()) };
    }
    let empty = Type::Opaque(ty.to_string());
    let found = b.find(|other| *other == empty);
    found.unwrap_or_else(|| b.value(format!("tensor.empty() : {ty}"), Action::Same, &[], empty))
}

impl Generic {
    fn add(
        self,
        b: &mut Builder,
        inputs: &[Id],
        (output, ty): (Id, TensorType),
        captured: Option<Id>,
    ) -> Id {
        let (count, reduces) = (inputs.len(), self.loops.len() > self.rank);
        let identity = (0..self.rank).map(|counter| (counter, false)).collect();
        let maps = commas(self.maps.iter().chain([&identity]).map(|map| self.map(map)));
        let iterator = |counter| if counter < self.rank { "\"parallel\"" } else { "\"reduction\"" };
        let iterators = commas((0..self.loops.len()).map(iterator));
        let ins = if count > 0 { format!(" ins({})", b.typed(inputs, 0)) } else { String::new() };
        let parameters = commas((0..=count).map(|operand| format!("$t_x{operand}: i32")));
        let captured_type = captured.map(|captured| b.ty(captured).to_string());
        let syntax = format!(
            "linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}{ins} outs(${count} : {ty}) {{\n\
             ^bb0({parameters}):\n{}}} -> {ty}",
            self.body(&captured_type.unwrap_or_default())
        );
        let operands = [inputs, &[output], captured.as_slice()].concat();
        compute(b, syntax, &operands, ty, move |x| {
            let mut result = if reduces {
                x[count].clone()
            } else {
                Tensor::from_fn(&self.loops, |_| Ok(I32.int(0)))?
            };
            for at in Tensor::points(&self.loops) {
                let mut mixed = 0;
                for term in &self.terms {
                    let value = match term {
                        Term::Input(input) => {
                            x[*input].at(&self.locate(&self.maps[*input], &at))?.signed()
                        }
                        Term::Output => x[count].at(&at)?.signed(),
                        Term::Counter(counter) => at[*counter].into(),
                        Term::Extract(at) => x[count + 1].at(at)?.signed(),
                    };
                    mixed = I32.int((mixed * MIX) ^ value).signed();
                }
                let at = &at[..self.rank];
                result.set(at, I32.int(result.at(at)?.signed() + mixed))?;
            }
            Ok(result)
        })
    }

    fn locate(&self, map: &Map, at: &[i64]) -> Vec<i64> {
        let index = |&(counter, backwards): &(usize, bool)| {
            if backwards { self.loops[counter] - 1 - at[counter] } else { at[counter] }
        };
        map.iter().map(index).collect()
    }

    fn map(&self, map: &Map) -> String {
        let result = |&(counter, backwards): &(usize, bool)| match backwards {
            true => format!("{} - d{counter}", self.loops[counter] - 1),
            false => format!("d{counter}"),
        };
        let dimensions = commas((0..self.loops.len()).map(|counter| format!("d{counter}")));
        format!("affine_map<({dimensions}) -> ({})>", commas(map.iter().map(result)))
    }

    fn body(&self, captured_type: &str) -> String {
        let count = self.maps.len();
        let mut lines = vec![format!("$t_mix = arith.constant {MIX} : i32")];
        let mut mixed: Option<String> = None;
        for (place, term) in self.terms.iter().enumerate() {
            let own = format!("$t_term{place}");
            let value = match term {
                Term::Input(input) => format!("$t_x{input}"),
                Term::Output => format!("$t_x{count}"),
                Term::Counter(counter) => {
                    lines.push(format!("{own}_at = linalg.index {counter} : index"));
                    lines.push(format!("{own} = arith.index_cast {own}_at : index to i32"));
                    own.clone()
                }
                Term::Extract(at) => {
                    let names = Vec::from_iter(
                        (0..at.len()).map(|dimension| format!("{own}_at{dimension}")),
                    );
                    lines.extend(
                        names
                            .iter()
                            .zip(at)
                            .map(|(name, at)| format!("{name} = arith.constant {at} : index")),
                    );
                    lines.push(format!(
                        "{own} = tensor.extract ${}[{}] : {captured_type}",
                        count + 1,
                        commas(names)
                    ));
                    own.clone()
                }
            };
            mixed = Some(mixed.map_or(value.clone(), |before| {
                lines.push(format!("{own}_scaled = arith.muli {before}, $t_mix : i32"));
                lines.push(format!("{own}_mixed = arith.xori {own}_scaled, {value} : i32"));
                format!("{own}_mixed")
            }));
        }
        let mut result = mixed.unwrap_or_default();
        if self.loops.len() > self.rank {
            lines.push(format!("$t_sum = arith.addi $t_x{count}, {result} : i32"));
            result = "$t_sum".into();
        }
        lines.push(format!("linalg.yield {result} : i32"));
        lines.iter().map(|line| format!("  {line}\n")).collect()
    }
}

/// A fill, a transpose or a matrix product whose result is like `value`.
pub fn named(b: &mut Builder, value: Id) {
    let ty = type_of(b, value);
    let sizes = ty.sizes.clone();
    match (&ty.sizes[..], b.rng.u8(..4)) {
        (&[rows, columns], 0) => {
            let operands = [with_sizes(b, &[columns, rows]), destination(b, value)];
            let syntax = format!(
                "linalg.transpose ins({}) outs($1 : {ty}) permutation = [1, 0]",
                b.typed(&operands[..1], 0)
            );
            compute(b, syntax, &operands, ty, move |x| {
                Tensor::from_fn(&sizes, |at| x[0].at(&[at[1], at[0]]))
            });
        }
        (&[rows, columns], 1 | 2) => {
            let operands = [with_sizes(b, &[rows, 3]), with_sizes(b, &[3, columns]), value];
            let syntax = format!(
                "linalg.matmul ins({}) outs($2 : {ty}) -> {ty}",
                b.typed(&operands[..2], 0)
            );
            compute(b, syntax, &operands, ty, move |x| {
                Tensor::from_fn(&sizes, |at| {
                    (0..3).try_fold(x[2].at(at)?, |sum, k| {
                        Ok(I32.int(
                            sum.signed()
                                + x[0].at(&[at[0], k])?.signed() * x[1].at(&[k, at[1]])?.signed(),
                        ))
                    })
                })
            });
        }
        _ => {
            let operands = [b.number(I32), destination(b, value)];
            let syntax = format!("linalg.fill ins($0 : i32) outs($1 : {ty}) -> {ty}");
            compute(b, syntax, &operands, ty, move |x| Tensor::from_fn(&sizes, |_| x[0].at(&[])));
        }
    }
}
