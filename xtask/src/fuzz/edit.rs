//! Edits that keep a program valid: to rid it of undefined behaviour, and to shrink it.

use fastrand::Rng;

use super::eval::{Expected, Flaw, evaluate};
use super::model::{Action, Block, Id, Op, Program, Region};
use super::number::Number;

/// Drops the calls, and replaces the ops, that leave `program` with no one right result.
pub fn repair(program: &mut Program, rng: &mut Rng) -> Option<Expected> {
    for _ in 0..30 {
        let (call, op) = match evaluate(program) {
            Ok(expected) => return Some(expected),
            Err(Flaw { call, op }) => (call, op),
        };
        let spare = program.calls.len() > if op.is_some() { 4 } else { 2 };
        if let Some(call) = call.filter(|_| spare) {
            program.calls.remove(call);
            continue;
        }
        let results = &program.ops()[op?].results;
        let types: Option<Vec<_>> = results.iter().map(|&id| program.types[id].scalar()).collect();
        let numbers: Vec<Number> = types?.into_iter().map(|ty| ty.sample(rng)).collect();
        replace(program, op?, &numbers);
    }
    None
}

/// Calls `visit` with each region, after those inside it.
fn each_region(region: &mut Region, visit: &mut dyn FnMut(&mut Region)) {
    for op in region.iter_mut().flat_map(|block| &mut block.ops) {
        op.regions.iter_mut().for_each(|inner| each_region(inner, visit));
    }
    visit(region);
}

/// Replaces the op at place `*skip` of [`Program::ops`] with what `make` gives.
fn splice(region: &mut Region, skip: &mut usize, make: &dyn Fn(&Op) -> Vec<Op>) -> bool {
    for block in region {
        for at in 0..block.ops.len() {
            if *skip == 0 {
                let ops = make(&block.ops[at]);
                block.ops.splice(at..=at, ops);
                return true;
            }
            *skip -= 1;
            let op = &mut block.ops[at];
            if op.regions.iter_mut().any(|inner| splice(inner, skip, make)) {
                if op.syntax.contains("emitc.expression") {
                    drop_unused(&mut op.regions[0][0]);
                }
                return true;
            }
        }
    }
    false
}

fn rewrite(program: &mut Program, mut place: usize, make: &dyn Fn(&Op) -> Vec<Op>) {
    program.functions.iter_mut().any(|function| splice(&mut function.body, &mut place, make));
}

/// Puts a constant for each result in the place of an op.
fn replace(program: &mut Program, place: usize, numbers: &[Number]) {
    let dialect = program.dialect;
    let constant =
        |(result, number): (Id, Number)| Op { results: vec![result], ..dialect.constant(number) };
    rewrite(program, place, &|op| {
        op.results.iter().copied().zip(numbers.iter().copied()).map(constant).collect()
    });
}

/// Drops the ops that the last one does not need, as an `emitc.expression` requires.
pub fn drop_unused(block: &mut Block) {
    let mut needed: Vec<Id> = Vec::new();
    block.ops.reverse();
    block.ops.retain(|op| {
        let keep = op.results.first().is_none_or(|result| needed.contains(result));
        needed.extend(op.inputs().filter(|_| keep));
        keep
    });
    block.ops.reverse();
}

fn substitute(program: &mut Program, old: Id, new: Id) {
    for function in &mut program.functions {
        each_region(&mut function.body, &mut |region| {
            for op in region.iter_mut().flat_map(|block| &mut block.ops) {
                let arguments = op.edges.iter_mut().flat_map(|edge| &mut edge.arguments);
                op.operands
                    .iter_mut()
                    .chain(arguments)
                    .filter(|id| **id == old)
                    .for_each(|id| *id = new);
            }
        });
    }
}

fn used_values(program: &Program) -> Vec<bool> {
    let mut used = vec![false; program.types.len()];
    program.ops().iter().flat_map(|op| op.inputs()).for_each(|input| used[input] = true);
    used
}

fn drop_unreachable(region: &mut Region) {
    let (mut reached, mut pending) = (Vec::new(), vec![0]);
    while let Some(block) = pending.pop() {
        if !reached.contains(&block) {
            reached.push(block);
            pending
                .extend(region[block].ops.iter().flat_map(|op| &op.edges).map(|edge| edge.target));
        }
    }
    reached.sort_unstable();
    *region = reached.iter().map(|&block| std::mem::take(&mut region[block])).collect();
    for edge in region.iter_mut().flat_map(|block| &mut block.ops).flat_map(|op| &mut op.edges) {
        edge.target = reached.partition_point(|&block| block < edge.target);
    }
}

fn drop_unused_parameters(region: &mut Region, used: &[bool]) {
    for target in 1..region.len() {
        let parameters = region[target].parameters.clone();
        let keep = |values: &mut Vec<Id>| {
            let mut parameters = parameters.iter();
            values.retain(|_| parameters.next().is_some_and(|&parameter| used[parameter]));
        };
        keep(&mut region[target].parameters);
        let edges = region.iter_mut().flat_map(|block| &mut block.ops).flat_map(|op| &mut op.edges);
        edges.filter(|edge| edge.target == target).for_each(|edge| keep(&mut edge.arguments));
    }
}

/// Joins each block that only a jump reaches to the block that jumps, and says which values now
/// stand for its parameters.
fn merge_blocks(region: &mut Region, renamed: &mut Vec<(Id, Id)>) {
    for source in 0..region.len() {
        while let Some(Op { action: Action::Jump, edges, .. }) = region[source].ops.last() {
            let edge = edges[0].clone();
            let all = region.iter().flat_map(|block| &block.ops).flat_map(|op| &op.edges);
            if all.filter(|other| other.target == edge.target).count() > 1 {
                break;
            }
            let Block { parameters, ops } = std::mem::take(&mut region[edge.target]);
            renamed.extend(parameters.into_iter().zip(edge.arguments));
            region[source].ops.pop();
            region[source].ops.extend(ops);
        }
    }
    drop_unreachable(region);
}

/// Removes what has no effect on the result.
fn tidy(program: &mut Program) {
    let mut renamed = Vec::new();
    for function in &mut program.functions {
        each_region(&mut function.body, &mut |region| merge_blocks(region, &mut renamed));
    }
    while let Some((old, new)) = renamed.pop() {
        substitute(program, old, new);
        renamed.iter_mut().filter(|pair| pair.1 == old).for_each(|pair| pair.1 = new);
    }
    loop {
        let used = used_values(program);
        let is_dead = |op: &Op| {
            matches!(op.action, Action::Constant(_) | Action::Compute(_)) && !used[op.results[0]]
        };
        for function in &mut program.functions {
            each_region(&mut function.body, &mut |region| {
                region.iter_mut().for_each(|block| block.ops.retain(|op| !is_dead(op)));
                drop_unused_parameters(region, &used);
            });
        }
        if used == used_values(program) {
            return;
        }
    }
}

/// The simpler programs that come of changing the op at `place`. `numbers` has what each value
/// held when the program ran.
fn simplify(program: &Program, place: usize, numbers: &[Option<Number>]) -> Vec<Program> {
    let (op, used) = (program.ops()[place], used_values(program));
    let mut simpler = Vec::new();
    let mut attempt = |edit: &dyn Fn(&mut Program)| {
        let mut copy = program.clone();
        edit(&mut copy);
        copy.functions
            .iter_mut()
            .for_each(|function| each_region(&mut function.body, &mut drop_unreachable));
        simpler.push(copy);
    };
    let held = |&id: &Id| Some(numbers[id].unwrap_or(program.types[id].scalar()?.int(0)));
    match op.action {
        Action::Yield | Action::Jump => {}
        Action::FailIf(_) if op.operands.len() == 1 => {}
        Action::Branch | Action::Switch(_) => {
            for edge in &op.edges {
                attempt(&|copy| {
                    rewrite(copy, place, &|_| vec![program.dialect.jump(edge.clone())])
                });
            }
        }
        _ if op.results.iter().all(|&result| !used[result]) => {
            attempt(&|copy| replace(copy, place, &[]))
        }
        Action::Constant(_) => {}
        _ => {
            if let Some(numbers) = op.results.iter().map(held).collect::<Option<Vec<_>>>() {
                attempt(&|copy| replace(copy, place, &numbers));
            }
            let like_result = |operand: &&Id| {
                op.results.len() == 1 && program.types[**operand] == program.types[op.results[0]]
            };
            for &operand in op.operands.iter().filter(like_result) {
                attempt(&|copy| {
                    substitute(copy, op.results[0], operand);
                    replace(copy, place, &[]);
                });
            }
        }
    }
    simpler
}

/// A smaller program that still `fails`, found in at most `attempts` tries.
pub fn shrink(
    mut best: (Program, Expected),
    mut attempts: u32,
    fails: impl Fn(&(Program, Expected)) -> bool,
) -> (Program, Expected) {
    let mut adopt = |best: &mut (Program, Expected), candidate: Program| {
        let Ok(expected) = evaluate(&candidate) else { return false };
        let candidate = (candidate, expected);
        let adopted = attempts > 0 && fails(&candidate);
        attempts = attempts.saturating_sub(1);
        if adopted {
            *best = candidate;
        }
        adopted
    };
    let tidied = |mut program: Program| {
        tidy(&mut program);
        program
    };
    for call in (0..best.0.calls.len()).rev() {
        let mut fewer = best.0.clone();
        fewer.calls.remove(call);
        if !fewer.calls.is_empty() {
            adopt(&mut best, fewer);
        }
    }
    // Dead code is shed at each step, unless the failure depends on some.
    let clean = tidied(best.0.clone());
    let sheds = adopt(&mut best, clean);
    loop {
        let before = best.0.ops().len();
        // Later ops go first, since each takes with it all that only it needed.
        let mut place = before;
        while place > 0 {
            place -= 1;
            let mut candidates = simplify(&best.0, place, &best.1.numbers).into_iter();
            candidates.any(|candidate| {
                adopt(&mut best, if sheds { tidied(candidate) } else { candidate })
            });
            place = place.min(best.0.ops().len());
        }
        if best.0.ops().len() >= before {
            return best;
        }
    }
}
