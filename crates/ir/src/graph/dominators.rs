//! Dominators, by Lengauer and Tarjan's algorithm. The simpler one that libraries have takes
//! quadratic time on ladders of branches and on deep nests of loops.

use cranelift_entity::EntityRef;

/// A forest over the numbers of a depth-first search, which grows from the last number down.
struct Forest {
    /// An ancestor of each vertex in the search's tree, which moves up as paths are shortened.
    ancestors: Vec<usize>,
    /// The vertex of least semidominator on the path from each vertex up to that ancestor.
    least: Vec<usize>,
    semidominators: Vec<usize>,
    path: Vec<usize>,
}

impl Forest {
    /// The vertex of least semidominator among `vertex` and its ancestors from `first_linked` on.
    fn least_above(&mut self, vertex: usize, first_linked: usize) -> usize {
        let mut top = vertex;
        while self.ancestors[top] >= first_linked {
            self.path.push(top);
            top = self.ancestors[top];
        }
        while let Some(below) = self.path.pop() {
            if self.semidominators[self.least[top]] < self.semidominators[self.least[below]] {
                self.least[below] = self.least[top];
            }
            self.ancestors[below] = self.ancestors[top];
            top = below;
        }
        self.least[vertex]
    }
}

/// The immediate dominator of each node of a graph that is numbered in reverse postorder.
pub(super) fn immediate<Node: EntityRef>(
    successors: &[impl AsRef<[Node]>],
    predecessors: &[impl AsRef<[Node]>],
) -> Vec<Option<usize>> {
    let count = successors.len();
    // Where paths join only by going back, the other edges are the dominator tree.
    let earlier = |node: usize| {
        predecessors[node].as_ref().iter().map(|it| it.index()).filter(move |&it| it < node)
    };
    if (0..count).all(|node| earlier(node).count() <= 1) {
        return (0..count).map(|node| earlier(node).next()).collect();
    }
    let (mut nodes, mut parents) = (Vec::with_capacity(count), Vec::with_capacity(count));
    let (mut numbers, mut pending) = (vec![usize::MAX; count], vec![(0, 0)]);
    while let Some((node, parent)) = pending.pop() {
        if numbers[node] == usize::MAX {
            numbers[node] = nodes.len();
            pending.extend(successors[node].as_ref().iter().map(|it| (it.index(), nodes.len())));
            nodes.push(node);
            parents.push(parent);
        }
    }
    let own = || (0..count).collect::<Vec<_>>();
    let mut forest = Forest {
        ancestors: parents.clone(),
        least: own(),
        semidominators: own(),
        path: Vec::new(),
    };
    // The vertices that have one semidominator wait in a list, until its child is linked.
    let (mut first_waiting, mut next_waiting) = (vec![None; count], vec![None; count]);
    let mut dominators = vec![0; count];
    for vertex in (1..count).rev() {
        for source in predecessors[nodes[vertex]].as_ref() {
            let least = forest.least_above(numbers[source.index()], vertex + 1);
            let semidominators = &mut forest.semidominators;
            semidominators[vertex] = semidominators[vertex].min(semidominators[least]);
        }
        next_waiting[vertex] = first_waiting[forest.semidominators[vertex]].replace(vertex);
        let parent = parents[vertex];
        while let Some(waiting) = first_waiting[parent] {
            first_waiting[parent] = next_waiting[waiting];
            let least = forest.least_above(waiting, vertex);
            dominators[waiting] =
                if forest.semidominators[least] < parent { least } else { parent };
        }
    }
    for vertex in 1..count {
        if dominators[vertex] != forest.semidominators[vertex] {
            dominators[vertex] = dominators[dominators[vertex]];
        }
    }
    (0..count).map(|node| (node > 0).then(|| nodes[dominators[numbers[node]]])).collect()
}
