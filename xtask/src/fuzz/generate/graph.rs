//! Random control-flow graphs, irreducible ones among them, that end because loops burn fuel.

use super::builder::Builder;
use super::{Basic, Vocabulary};
use crate::fuzz::model::{Action, Dialect, Edge, Id, Op, Type};
use crate::fuzz::number::I32;

/// What a block hands to the blocks that it dominates.
#[derive(Clone)]
struct State {
    scope: Vec<Id>,
    fuel: Id,
    digest: Id,
}

struct Node {
    block: usize,
    successors: Vec<usize>,
    /// The types of the parameters that follow the fuel and the digest, if the block takes any.
    carried: Option<Vec<Type>>,
}

/// Continues the current block with a graph of about `size` blocks. `leave` ends those that have
/// no successor, and is given the digest there.
pub fn random(
    vocabulary: &dyn Vocabulary,
    b: &mut Builder,
    size: usize,
    digest: Id,
    leave: &dyn Fn(&mut Builder, Id),
) {
    let count = b.rng.usize(3..=size.max(4));
    let successors = shape(b, count);
    let node = |index: usize| {
        let is_header = successors[index..].iter().any(|targets| targets.contains(&index));
        let is_join = successors.iter().flatten().filter(|&&target| target == index).count() > 1;
        let takes = is_header || index > 0 && b.chance(if is_join { 70 } else { 10 });
        let carried = takes.then(|| vocabulary.passables(b, 3));
        let fixed = [I32.into(), vocabulary.digest().into()];
        let parameters = carried.as_ref().map(|carried| [&fixed, &carried[..]].concat());
        Node {
            block: b.block(&parameters.unwrap_or_default()),
            successors: successors[index].clone(),
            carried,
        }
    };
    let nodes: Vec<Node> = (0..count).map(node).collect();
    let fuel = b.rng.i32(2..12);
    let mut start = State { scope: Vec::new(), fuel: b.int(I32, fuel), digest };
    let first = edge(b, &nodes[0], &start, &[]);
    b.jump(first.target, &first.arguments);
    start.scope = b.scope.clone();

    let mut states: Vec<State> = Vec::new();
    for (index, node) in nodes.iter().enumerate() {
        let mut state =
            dominator(&successors, index).map_or(&start, |above| &states[above]).clone();
        b.scope = state.scope;
        let parameters = b.enter(node.block);
        if let [fuel, digest, ..] = parameters[..] {
            (state.fuel, state.digest) = (fuel, digest);
        }
        let own = b.scope.len();
        if b.chance(65) {
            vocabulary.statements(b, 2, 1);
        }
        state.scope = Vec::new();
        // Some parameters are left to be passed on, or to be dead.
        let observed = own - if b.chance(60) { parameters.len().saturating_sub(2) } else { 0 };
        state.digest = vocabulary.settle(b, observed, Some(state.digest));
        if node.successors.is_empty() && !vocabulary.fail(b) {
            leave(b, state.digest);
        } else if !node.successors.is_empty() {
            terminate(vocabulary, b, (&nodes, index), &mut state, &parameters);
        }
        states.push(State { scope: b.scope.clone(), ..state });
    }
}

/// The successors of each block. An earlier block reaches each one, and a block that has several
/// successors has a later block as its first.
fn shape(b: &mut Builder, count: usize) -> Vec<Vec<usize>> {
    let mut successors = vec![Vec::new(); count];
    for block in 1..count {
        let parent = if b.chance(60) { block - 1 } else { b.rng.usize(..block) };
        successors[parent].push(block);
    }
    for (block, targets) in successors.iter_mut().enumerate().take(count - 1) {
        if targets.is_empty() {
            match b.rng.u8(..10) {
                0 => continue,
                1..=3 => {
                    targets.push(b.rng.usize(..block));
                    continue;
                }
                _ => targets.push(b.rng.usize(block + 1..count)),
            }
        }
        let more = if targets.len() == 1 {
            b.choose(&[0, 1, 1, 1, 1, 3])
        } else {
            b.choose(&[0, 0, 0, 1])
        };
        targets.extend((0..more).map(|_| b.rng.usize(..count)));
    }
    successors
}

/// The immediate dominator: the last earlier block without which `block` cannot be reached.
fn dominator(successors: &[Vec<usize>], block: usize) -> Option<usize> {
    (0..block).rev().find(|&without| {
        let (mut reached, mut pending) = (vec![without], vec![0]);
        while let Some(next) = pending.pop() {
            if !reached.contains(&next) {
                reached.push(next);
                pending.extend(&successors[next]);
            }
        }
        !reached.contains(&block)
    })
}

/// One less than `fuel`, and whether `fuel` is positive.
pub fn spend(vocabulary: &dyn Vocabulary, b: &mut Builder, fuel: Id) -> (Id, Id) {
    let (zero, less) = (b.int(I32, 0), b.int(I32, -1));
    (vocabulary.basic(b, Basic::Add, fuel, less), vocabulary.basic(b, Basic::Less, zero, fuel))
}

/// An edge to `target`, which often passes the block's `own` parameters in another order.
fn edge(b: &mut Builder, target: &Node, state: &State, own: &[Id]) -> Edge {
    let Some(carried) = &target.carried else {
        return Edge { target: target.block, arguments: vec![] };
    };
    let mut own = own.get(2..).unwrap_or_default().to_vec();
    b.rng.shuffle(&mut own);
    let mut arguments = vec![state.fuel, state.digest];
    for ty in carried {
        let place = own.iter().position(|&value| b.ty(value) == *ty).filter(|_| b.chance(70));
        arguments.push(place.map_or_else(|| b.pick(ty), |place| own.remove(place)));
    }
    Edge { target: target.block, arguments }
}

fn terminate(
    vocabulary: &dyn Vocabulary,
    b: &mut Builder,
    (nodes, index): (&[Node], usize),
    state: &mut State,
    own: &[Id],
) {
    let targets = &nodes[index].successors;
    let goes_back = |block: usize| nodes[block].successors.iter().any(|&target| target <= block);
    let is_header = nodes[index..].iter().any(|node| node.successors == [index]);
    let mut has_fuel = None;
    if targets.len() > 1 && (goes_back(index) || is_header) {
        let (left, positive) = spend(vocabulary, b, state.fuel);
        (state.fuel, has_fuel) = (left, Some(positive));
    }
    let mut edges: Vec<Edge> =
        targets.iter().map(|&target| edge(b, &nodes[target], state, own)).collect();
    match edges.len() {
        1 if b.program.dialect == Dialect::Vm && b.chance(5) => {
            b.add(Op::new("vm.yield $e0", Action::Jump, &[]).with_edges(edges), &[]);
        }
        1 => b.jump(edges[0].target, &edges[0].arguments),
        2 if b.chance(90) => {
            // Without fuel, control takes the first edge, which goes forward.
            let condition = match has_fuel {
                Some(has_fuel) if b.chance(60) => has_fuel,
                Some(has_fuel) => {
                    let wish = vocabulary.condition(b);
                    vocabulary.basic(b, Basic::And, has_fuel, wish)
                }
                None => vocabulary.condition(b),
            };
            if !goes_back(index) && b.chance(50) {
                edges.reverse();
            }
            b.branch(
                condition,
                [1, 0].map(|edge| (edges[edge].target, &edges[edge].arguments[..])),
            );
        }
        _ => switch(vocabulary, b, edges, has_fuel),
    }
}

fn switch(vocabulary: &dyn Vocabulary, b: &mut Builder, edges: Vec<Edge>, has_fuel: Option<Id>) {
    let mut selector = if b.chance(85) { vocabulary.masked(b, I32, 3) } else { b.number(I32) };
    if let Some(has_fuel) = has_fuel {
        let default = b.int(I32, -1);
        selector = vocabulary.select(b, has_fuel, selector, default);
    }
    let is_table = b.program.dialect == Dialect::Vm;
    let mut cases: Vec<i128> = (0..edges.len() as i128 - 1).collect();
    if !is_table {
        cases[0] = b.choose(&[0, 0, 0, -2, i32::MIN.into(), i32::MAX.into()]);
        b.rng.shuffle(&mut cases);
    }
    let arms: String =
        cases.iter().zip(1..).map(|(case, edge)| format!(", {case}: $e{edge}")).collect();
    let syntax = if is_table {
        format!("vm.br_table $0 {{default: $e0{arms}}}")
    } else {
        format!("cf.switch $0 : i32, [default: $e0{arms}]")
    };
    b.add(Op::new(syntax, Action::Switch(cases), &[selector]).with_edges(edges), &[]);
}
