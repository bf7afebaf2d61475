//! Structured ops.

use std::rc::Rc;

use plainc_ir::ops::{Dialect, Structure, arith, builtin, linalg, tensor};
use plainc_ir::types::builtin::MemRef;
use plainc_ir::{AffineExpr, Block, Effect, Op, Region, Type, Value};
use rustc_hash::FxHashSet;

use super::{MAX_RANK, Survey};
use crate::Outcome;
use crate::build::{Build, Size, shape_of};
use crate::graph::{Generic, Node, count};
use crate::loops::yielded;

/// What the body of a structured op does.
#[derive(Default)]
struct Contents {
    used: FxHashSet<Value>,
    captured: Vec<Value>,
    has_effects: bool,
    has_work: bool,
    has_indices: bool,
    /// It makes tensors or has branches, so that it cannot be copied op by op.
    is_involved: bool,
}

impl Survey<'_> {
    pub(super) fn generic(&mut self, op: Op) -> Outcome {
        let (ctx, body) = (self.at.ctx, &*self.at.body);
        let (operands, region) = (body.operands(op).to_vec(), body.regions(op)[0]);
        let types: Vec<Type> = operands.iter().map(|&operand| body.ty(operand)).collect();
        let structure = Structure::of(ctx, body.kind(op), body.attrs(op), &types);
        let structure = structure.or_else(|message| self.refuse(message))?;
        if structure.loops > MAX_RANK {
            return self.refuse(format!("has more than {MAX_RANK} loops"));
        }
        let sizes: Vec<Vec<Size>> = operands.iter().map(|&operand| self.sizes(operand)).collect();
        let shapes: Vec<Vec<i64>> = sizes.iter().map(|sizes| shape_of(sizes)).collect();
        structure.check_sizes(&shapes).or_else(|message| self.misfit(message))?;
        let mut lengths = vec![None; structure.loops];
        for (number, operand, dimension) in structure.bounds() {
            if !matches!(lengths[number], Some(Size::Fixed(_))) {
                lengths[number] = Some(sizes[operand][dimension]);
            }
        }
        let lengths: Vec<Size> = lengths.into_iter().flatten().collect();
        let block = self.at.body.blocks(region)[0];
        self.clamp_gathers(op, block);
        let contents = self.contents(region);
        let is_memref = |operand: &Value| ctx.is::<MemRef>(self.at.ty(*operand));
        let (inputs, outputs) = operands.split_at(structure.inputs);
        let mut parallel = parallel_loops(&structure, &sizes).filter(|parallel| {
            let reads_own_sums = || outputs.iter().any(|it| is_memref(it) && inputs.contains(it));
            let needs_order = contents.has_effects || reads_own_sums();
            !contents.is_involved && (parallel.len() == structure.loops || !needs_order)
        });
        let is_pinned = contents.has_effects || operands.iter().any(is_memref);
        if contents.has_effects || outputs.iter().any(is_memref) {
            parallel.iter_mut().for_each(|parallel| parallel.sort_unstable());
        }
        let Some(parallel) = parallel else {
            return self.rewrite(op, |it| Some(it.plain_loops(&structure, &lengths))).map(drop);
        };
        let reductions: Vec<usize> =
            (0..structure.loops).filter(|it| !parallel.contains(it)).collect();

        let is_read = |operand: usize| {
            let arg = self.at.body.args(block).get(operand);
            arg.is_some_and(|arg| contents.used.contains(arg))
                || (operand >= structure.inputs && !reductions.is_empty())
        };
        let generic = Rc::new(Generic {
            is_read: (0..operands.len()).map(is_read).collect(),
            is_free: !contents.has_work && reductions.is_empty(),
            captured: contents.captured,
            body: block,
            op,
            structure,
            operands,
            lengths,
            parallel,
            reductions,
            is_pinned,
        });
        if !is_pinned
            && generic.reductions.is_empty()
            && self.fold(&generic, contents.has_indices)?
        {
            return Ok(());
        }
        self.block(block)?;
        self.at.keep(op);
        for (number, result) in self.at.body.results(op).enumerate() {
            self.define(
                result,
                result_sizes(&generic, number),
                Node::Computed(generic.clone(), number),
            )?;
        }
        self.graph.generics.insert(op, generic);
        Ok(())
    }

    fn contents(&self, region: Region) -> Contents {
        let (body, mut contents) = (&*self.at.body, Contents::default());
        body.walk(region, &mut |op| {
            let (kind, regions) = (body.kind(op), body.regions(op));
            contents.used.extend(body.operands(op));
            if kind == tensor::EXTRACT {
                contents.captured.push(self.renames.resolve(body.operands(op)[0]));
            } else if !matches!(kind, tensor::DIM | tensor::RANK) {
                let mut values = body.inputs(op).chain(body.results(op));
                contents.is_involved |= values.any(|value| self.is_tensor(value));
            } else {
                contents.is_involved |= !self.is_ranked(body.operands(op)[0]);
            }
            let is_structured = matches!(kind.dialect(), Dialect::Linalg | Dialect::Bufferization);
            contents.is_involved |= regions.iter().any(|&inner| body.blocks(inner).len() > 1)
                || (is_structured && !matches!(kind, linalg::YIELD | linalg::INDEX));
            contents.has_indices |= kind == linalg::INDEX;
            contents.has_effects |=
                matches!(kind.effect(), Effect::Read | Effect::Check | Effect::Write)
                    && kind.dialect() != Dialect::Scf;
            contents.has_work |= !matches!(
                kind,
                linalg::YIELD
                    | linalg::INDEX
                    | arith::CONSTANT
                    | arith::EXTSI
                    | arith::EXTUI
                    | arith::INDEX_CAST
                    | arith::BITCAST
                    | builtin::UNREALIZED_CONVERSION_CAST
            );
        });
        contents
    }

    /// Replaces an op with no reductions by a number, its input or a constant, if it comes to one.
    fn fold(&mut self, generic: &Generic, has_indices: bool) -> Outcome<bool> {
        let is_uniform = |operand: usize| {
            let tensor = self.graph.tensors.get(&generic.operands[operand]);
            tensor.is_none_or(|tensor| matches!(tensor.node, Node::Splat(_)))
        };
        let is_uniform = !has_indices && generic.read_operands().all(is_uniform);
        // A body that may trap must not run for a tensor that turns out to have no elements.
        let is_safe = generic.is_free || count(&generic.lengths) > Some(0);
        let is_single = count(&generic.lengths) == Some(1)
            && generic.structure.maps.iter().flatten().all(|it| matches!(it, AffineExpr::Dim(_)));
        if is_single || (is_uniform && is_safe) {
            return self.rewrite(generic.op, |expansion| {
                let zero = expansion.at.index(0);
                let element = |(operand, &value): (usize, &Value)| {
                    let (shape, element) = expansion.at.shape(value);
                    let is_whole = element == expansion.at.ty(value) || !generic.is_read[operand];
                    if is_whole {
                        value
                    } else {
                        expansion.at.extract(value, &vec![zero; shape.len()])
                    }
                };
                let args: Vec<Value> = generic.operands.iter().enumerate().map(element).collect();
                let values = expansion.inline(&args, &vec![zero; generic.lengths.len()]);
                let fill =
                    |(number, value)| expansion.at.fill(value, &result_sizes(generic, number));
                Some(values.into_iter().enumerate().map(fill).collect())
            });
        }
        let (sizes, result) = (result_sizes(generic, 0), self.at.body.result(generic.op));
        let copied = self.copied_operand(generic.body);
        let constant = match copied.filter(|&operand| self.is_tensor(generic.operands[operand])) {
            Some(operand) => {
                let (source, maps) = (generic.operands[operand], &generic.structure.maps);
                let (from, to) = (&maps[operand], &maps[generic.structure.inputs]);
                if from == to && !to.contains(&AffineExpr::Constant(0)) {
                    return self.same_elements(generic.op, source).map(|()| true);
                } else if long(from, self.graph.sizes(source)).eq(long(to, &sizes)) {
                    return self.reshaped(generic.op, source, sizes, None).map(|()| true);
                }
                // A broadcast costs nothing to read, and so is not written out.
                let grows = count(&sizes) > count(self.graph.sizes(source));
                let walk = self.walk(generic, operand, &sizes).filter(|_| !grows);
                walk.and_then(|walk| self.rearranged(result, &sizes, source, walk))
            }
            None if generic.is_free => None,
            None => self.computed(generic, &sizes),
        };
        let Some(constant) = constant else { return Ok(false) };
        self.define_result(generic.op, sizes, Node::Constant(constant)).map(|()| true)
    }

    /// The operand whose element is all that `body` yields.
    fn copied_operand(&self, body: Block) -> Option<usize> {
        let &[value] = yielded(self.at.body, body) else { return None };
        self.at.body.args(body).iter().position(|&arg| arg == value)
    }
}

/// The dimensions whose size is not 1.
fn long<'m>(
    map: &'m [AffineExpr],
    sizes: &'m [Size],
) -> impl Iterator<Item = (&'m AffineExpr, &'m Size)> {
    map.iter().zip(sizes).filter(|(_, size)| **size != Size::Fixed(1))
}

fn result_sizes(generic: &Generic, number: usize) -> Vec<Size> {
    let size = |expr: &AffineExpr| match *expr {
        AffineExpr::Dim(number) => generic.lengths[number as usize],
        _ => Size::Fixed(1),
    };
    generic.structure.maps[generic.structure.inputs + number].iter().map(size).collect()
}

/// The loops along the first output, if each output has just one element for each of their points.
fn parallel_loops(structure: &Structure, sizes: &[Vec<Size>]) -> Option<Vec<usize>> {
    let along = |operand: usize| {
        let mut loops = Vec::new();
        for (expr, &size) in structure.maps[operand].iter().zip(&sizes[operand]) {
            match *expr {
                AffineExpr::Dim(number) if !loops.contains(&(number as usize)) => {
                    loops.push(number as usize);
                }
                AffineExpr::Constant(0) if size == Size::Fixed(1) => {}
                _ => return None,
            }
        }
        Some(loops)
    };
    let mut outputs = (structure.inputs..sizes.len()).map(along);
    let first = outputs.next()??;
    let is_same =
        |loops: Vec<usize>| loops.len() == first.len() && loops.iter().all(|it| first.contains(it));
    outputs.all(|loops| loops.is_some_and(is_same)).then_some(first)
}
