//! The constants that differ from one channel to the next, gathered in one array for each type.

use plainc_ir::{Cursor, Type, Value};
use plainc_loops::Poly;
use plainc_loops::contraction::{Kind, NodeId, flattened, turns};
use rustc_hash::FxHashMap;

use super::{Extra, Tiler};

/// For each [`Kind::PerChannel`], its array and where in it the channel at hand has its entry.
pub(super) type Tables = FxHashMap<NodeId, (Value, Poly)>;

impl Tiler<'_> {
    /// A channel's constants lie together, unless vectors load those of several channels.
    pub(super) fn declare_tables(&mut self, at: &mut Cursor) {
        let (contraction, by_field) = (&self.plan.contraction, self.plan.has_vectors());
        let (channel, count) = (flattened(&contraction.channels), turns(&contraction.channels));
        for (element, size) in [(Type::I32, size_of::<i32>()), (Type::I64, size_of::<i64>())] {
            let field = |id| match &contraction.graph[id].kind {
                Kind::PerChannel(values)
                    if (contraction.graph[id].ty == Type::I64) == (element == Type::I64) =>
                {
                    Some((id, values))
                }
                _ => None,
            };
            let fields = Vec::from_iter(contraction.epilogue().into_iter().filter_map(field));
            if fields.is_empty() {
                continue;
            }
            let (field_stride, channel_stride) =
                if by_field { (count, 1) } else { (1, fields.len() as i64) };
            // A vector at the edge is loaded whole.
            let length = count * fields.len() as i64 + if by_field { self.vectors.0 } else { 0 };
            let mut entries = vec![0; length as usize];
            for (field, (_, values)) in (0..).zip(&fields) {
                for (channel, &value) in (0..).zip(*values) {
                    entries[(field * field_stride + channel * channel_stride) as usize] = value;
                }
            }
            let bytes = entries.iter().flat_map(|entry| entry.to_le_bytes().into_iter().take(size));
            let table = at.ctx.dense_attr(at.ctx.tensor([length], element), Vec::from_iter(bytes));
            let pointer = self.extra(at, Extra::Constant(table, "scales"), element);
            for (field, (id, _)) in (0..).zip(fields) {
                self.tables
                    .insert(id, (pointer, &channel.scaled(channel_stride) + field * field_stride));
            }
        }
    }
}
