//! `scf.parallel` as a nest of `scf.for`, whose carried values can be taken apart one by one.

use plainc_ir::ops::scf;
use plainc_ir::{Op, Type, Value};

use super::build::Build;
use super::sweep::Step;

pub(super) fn sequential(at: &mut Build, op: Op) -> Step {
    let (operands, inner) = (at.operands(op), at.body.blocks(at.body.regions(op)[0])[0]);
    let (counters, outside) = (at.body.args(inner).to_vec(), at.block);
    let mut carried = operands[3 * counters.len()..].to_vec();
    let types: Vec<Type> = carried.iter().map(|&value| at.ty(value)).collect();
    let mut outermost = None;
    for (dimension, &counter) in counters.iter().enumerate() {
        let bounds = [0, 1, 2].map(|part| operands[part * counters.len() + dimension]);
        let region = at.body.create_region();
        let new = at.op(scf::FOR).operands(&bounds).operands(&carried).results(&types);
        let new = new.region(region).build();
        if *outermost.get_or_insert(new) != new {
            let results: Vec<Value> = at.body.results(new).collect();
            at.op(scf::YIELD).operands(&results).build();
        }
        at.block = at.body.append_block(region, &types);
        let block = at.block;
        carried = at.body.args(block).to_vec();
        at.body.set_args(block, &[&[counter], &carried[..]].concat());
    }
    let mut ops = std::mem::take(at.body.ops_mut(inner));
    let (Some(reduce), Some(outermost)) = (ops.pop(), outermost) else { return Step::Keep };
    for (index, region) in at.body.regions(reduce).to_vec().into_iter().enumerate() {
        let (block, given) =
            (at.body.blocks(region)[0], [carried[index], at.body.operands(reduce)[index]]);
        let (args, mut users) = (at.body.args(block).to_vec(), Vec::new());
        at.body.walk(region, &mut |user| users.push(user));
        let actual =
            |value| args.iter().position(|&arg| arg == value).map_or(value, |it| given[it]);
        users.into_iter().for_each(|user| at.body.map_inputs(user, actual));
        ops.extend_from_slice(at.body.ops(block));
        carried[index] = ops.pop().map_or(carried[index], |end| at.body.operands(end)[0]);
    }
    ops.into_iter().for_each(|op| at.keep(op));
    at.op(scf::YIELD).operands(&carried).build();
    at.block = outside;
    Step::heir(at.body, outermost)
}
