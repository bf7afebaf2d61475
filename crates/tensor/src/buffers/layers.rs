//! Says what each nest is, for the name of its function, its comment and its weights.

use plainc_ir::ops::arith;
use plainc_ir::types::DYNAMIC;
use plainc_ir::{AffineExpr, Block, Op, Value, key};

use super::Lowering;
use super::element::Stage;
use crate::build::Size;
use crate::graph::{Generic, Node};

/// The most operands that a comment lists.
const LISTED_OPERANDS: usize = 6;

impl Lowering<'_> {
    /// Marks the nest that has just been built, whose outermost loop is `nest` if it has one.
    /// Its stores are in `innermost`.
    pub(super) fn describe(
        &mut self,
        nest: Option<Op>,
        innermost: Block,
        plain_kind: &str,
        outputs: &[Value],
    ) {
        let ctx = self.at.ctx;
        let rank =
            |it: &&&Generic| (!it.reductions.is_empty(), !it.captured.is_empty(), !it.is_free);
        let main = self.nest.generics.iter().rev().max_by_key(rank).copied();
        let kind = main.and_then(|main| self.kind_of(main)).unwrap_or_else(|| plain_kind.into());
        let (body, mut inputs, mut roles) = (&*self.at.body, Vec::new(), Vec::new());
        let innermost = body.ops(innermost);
        for load in &self.nest.loads {
            if let Some(Node::Constant(value)) =
                self.graph.tensors.get(&load.source).map(|it| &it.node)
            {
                let mut users =
                    innermost.iter().filter(|&&op| body.operands(op).contains(&load.value));
                let role = match load.stage {
                    Stage::Plain
                        if self
                            .nest
                            .generics
                            .iter()
                            .any(|it| it.captured.contains(&load.source)) =>
                    {
                        "table"
                    }
                    Stage::Plain => match users.next().map(|&op| body.kind(op)) {
                        Some(arith::ADDF | arith::ADDI) => "bias",
                        Some(arith::MULF | arith::MULI) => "scale",
                        _ => "constant",
                    },
                    Stage::Start => "bias",
                    Stage::Reduction => "weights",
                };
                self.constants.suggest(*value, || format!("{kind}_{role}"));
                roles.extend(self.globals.get(value).map(|&memref| (memref, role)));
            }
            let is_reduced = load.stage == Stage::Reduction;
            if inputs.len() < LISTED_OPERANDS
                && inputs.iter().all(|it: &(Value, bool)| it.0 != load.source)
            {
                inputs.push((load.source, is_reduced));
            }
        }
        for (memref, role) in roles {
            if self.at.body.hint(memref).is_none() {
                self.at.body.set_hint(memref, role);
            }
        }
        let Some(nest) = nest else { return };
        inputs.sort_by_key(|&(_, is_reduced)| !is_reduced);
        let inputs = self.shapes(inputs.into_iter().map(|(input, _)| input));
        let comment = format!("{inputs} -> {}", self.shapes(outputs.iter().copied()));
        self.at.body.set_attr(nest, key::PLAINC_LAYER, ctx.string_attr(kind));
        self.at.body.set_attr(
            nest,
            key::PLAINC_COMMENT,
            ctx.string_attr(comment.trim_start_matches([' ', '-', '>'])),
        );
    }

    /// Such as `1x49x10xi8, 64xi32`.
    fn shapes(&self, values: impl Iterator<Item = Value>) -> String {
        let shape = |value| {
            let (shape, element) = self.at.ctx.shape(self.at.ty(value))?;
            let size = |&size: &i64| if size == DYNAMIC { "?x".into() } else { format!("{size}x") };
            Some(shape.iter().map(size).chain([self.at.ctx.show(element)]).collect::<String>())
        };
        values.filter_map(shape).collect::<Vec<_>>().join(", ")
    }

    /// What `generic` is called, or else what its loops and maps make it.
    fn kind_of(&self, generic: &Generic) -> Option<String> {
        let (ctx, body) = (self.at.ctx, &*self.at.body);
        if let Some(name) = body.attr(generic.op, key::PLAINC_LAYER).and_then(|it| ctx.as_str(it)) {
            return Some(name.into());
        }
        let maps = &generic.structure.maps;
        let (inputs, output) = (&maps[..generic.structure.inputs], maps.last()?);
        let read = || generic.read_operands().filter(|&it| it < inputs.len()).map(|it| &maps[it]);
        let has =
            |kinds: &[_]| body.ops(generic.body).iter().any(|&op| kinds.contains(&body.kind(op)));
        let is_window = |expr: &&AffineExpr| matches!(expr, AffineExpr::Binary(..));
        let windows = read().flatten().filter(is_window).count();
        let is_product =
            has(&[arith::MULF, arith::MULI]) && read().filter(|it| !it.is_empty()).count() > 1;
        let is_long = |number: usize| generic.lengths[number] != Size::Fixed(1);
        let is_taken =
            |number: usize| read().any(|map| map.contains(&AffineExpr::Dim(number as u32)));
        let kind = match (generic.reductions.len(), windows, is_product) {
            (0, ..) if !generic.captured.is_empty() => "gather",
            (0, ..) if !generic.is_free => "elementwise",
            (0, ..) if read().all(Vec::is_empty) => "fill",
            (0, ..) if generic.parallel.iter().any(|&it| is_long(it) && !is_taken(it)) => {
                "broadcast"
            }
            (0, ..) if read().any(|map| map.len() == output.len() && map != output) => "transpose",
            (0, ..) => return None,
            (_, 0, true) => "matmul",
            (_, 0, false) => "reduce",
            (loops, _, true) if loops == windows => {
                return Some(format!("depthwise_conv{windows}d"));
            }
            (_, _, true) => return Some(format!("conv{windows}d")),
            _ if has(&[arith::ADDF, arith::ADDI]) => "sum_pool",
            _ => "pool",
        };
        Some(kind.into())
    }
}
