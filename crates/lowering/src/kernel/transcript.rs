//! Keys by which equal kernels and nests are found.

use std::hash::{Hash, Hasher};

use plainc_ir::Body;

/// All that `Hash` tells of `thing`. It is equal only for equal things, and much smaller than they.
pub(crate) fn transcript(thing: impl Hash) -> Box<[u8]> {
    const USUAL_LENGTH: usize = 2048;
    let mut recorder = Recorder(Vec::with_capacity(USUAL_LENGTH));
    thing.hash(&mut recorder);
    recorder.0[..].into()
}

/// A body without its names and locations. Those that were written by the same calls hash alike.
pub(crate) struct Code<'a>(pub(crate) &'a Body);

impl Hash for Code<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let body = self.0;
        body.walk_blocks(Body::ROOT, &mut |block| {
            Some((block, body.args(block), body.ops(block).len())).hash(state);
            body.args(block).iter().for_each(|&argument| body.ty(argument).hash(state));
            for &op in body.ops(block) {
                let (results, edges, regions) =
                    (body.results(op), body.edges(op), body.regions(op));
                (body.kind(op), body.operands(op), body.attrs(op)).hash(state);
                (results.len(), edges.len(), regions.len()).hash(state);
                results.for_each(|result| body.ty(result).hash(state));
                edges.iter().for_each(|edge| (edge.target, &edge.args).hash(state));
                regions.iter().for_each(|&region| body.blocks(region).hash(state));
            }
        });
        None::<()>.hash(state);
    }
}

struct Recorder(Vec<u8>);

impl Hasher for Recorder {
    fn finish(&self) -> u64 {
        0
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    #[inline]
    fn write_u32(&mut self, number: u32) {
        self.write_u64(number.into());
    }

    /// Most numbers take one byte. The greatest byte says that all eight follow.
    #[inline]
    fn write_u64(&mut self, number: u64) {
        self.0.push(number.min(u8::MAX.into()) as u8);
        if number >= u8::MAX.into() {
            self.write(&number.to_le_bytes());
        }
    }

    #[inline]
    fn write_usize(&mut self, number: usize) {
        self.write_u64(number as u64);
    }
}
