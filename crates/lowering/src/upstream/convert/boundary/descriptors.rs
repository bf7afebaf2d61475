//! Memrefs as the descriptors of MLIR's own lowering, for `llvm.emit_c_interface` and for MLIR's
//! runner library.

use plainc_ir::ops::emitc;
use plainc_ir::types::builtin::MemRef;
use plainc_ir::types::c::Struct;
use plainc_ir::{Op, OpSpec, Relation, Type, Value, key};

use super::Output;
use crate::support::Calls;
use crate::upstream::convention::Kind;
use crate::upstream::convert::Lowering;
use crate::upstream::convert::descriptor::Index::{self, Dynamic, Static};
use crate::upstream::convert::descriptor::{Descriptor, Origin};
use crate::upstream::types::{Form, MAX_RANK, Types};
use crate::upstream::{Outcome, Passing, helpers};

impl Types<'_> {
    /// The type that MLIR holds a value of type `ty` in.
    fn mlir_value(self, ty: Type) -> Outcome<Type> {
        if !self.ctx.is::<MemRef>(ty) {
            return self.value(ty);
        }
        let form = self.form(ty)?;
        if form.passing == Passing::Unranked {
            let descriptor = self.ctx.pointer(Type::VOID);
            return self
                .structure("mlir_unranked", [("rank", Type::I64), ("descriptor", descriptor)]);
        }
        let rank = form.layout.sizes.len();
        let list = self.ctx.array([rank as i64], Type::PTRDIFF_T);
        let lists = [("sizes", list), ("strides", list)];
        self.mlir_descriptor(&form, &format!("{rank}d"), &lists[..if rank > 0 { 2 } else { 0 }])
    }

    fn mlir_descriptor(self, form: &Form, rank: &str, lists: &[(&str, Type)]) -> Outcome<Type> {
        let pointer = self.ctx.pointer(form.element);
        let start = [("allocated", pointer), ("aligned", pointer), ("offset", Type::PTRDIFF_T)];
        let tag = format!("mlir_memref_{rank}_{}", form.element_name);
        self.structure(&tag, start.iter().chain(lists).copied())
    }

    pub(super) fn mlir_parameter(self, ty: Type) -> Outcome<Type> {
        let held = self.mlir_value(ty)?;
        Ok(if self.ctx.is::<MemRef>(ty) { self.ctx.pointer(held) } else { held })
    }

    /// The struct that `results` come back in, through the first parameter, if they need one.
    pub(super) fn mlir_results(self, results: &[Type]) -> Outcome<Option<Type>> {
        let ctx = self.ctx;
        let types: Vec<Type> =
            results.iter().map(|&ty| self.mlir_value(ty)).collect::<Outcome<_>>()?;
        if results.len() < 2 {
            return Ok(types.first().copied().filter(|_| ctx.is::<MemRef>(results[0])));
        }
        let name = |&ty: &Type| ctx.get::<Struct>(ty).map_or(ctx.show(ty), |it| it.name.clone());
        let tag = format!("results_{}", types.iter().map(name).collect::<Vec<_>>().join("_"));
        let names: Vec<String> = (0..types.len()).map(|position| format!("r{position}")).collect();
        self.structure(&tag, names.iter().map(String::as_str).zip(types)).map(Some)
    }
}

impl Lowering<'_> {
    pub(super) fn mlir_parameters(&mut self, params: &[Value]) -> Outcome {
        if let Some(ty) = self.types.mlir_results(&self.source.results)? {
            let pointer = self.parameter("result", self.ctx.pointer(ty));
            self.outputs.push(Output::Value(pointer));
        }
        for (position, &param) in params.iter().enumerate() {
            let ty = self.types.mlir_parameter(self.at.ty(param))?;
            let mut whole = self.parameter(&format!("input{position}"), ty);
            if self.is_memref(param) {
                let place = self.at.dereference(whole);
                whole = self.at.load(place);
            }
            self.read_mlir(param, whole)?;
        }
        Ok(())
    }

    pub(super) fn write_mlir_results(&mut self, values: &[Value]) -> Outcome {
        let Some(&Output::Value(pointer)) = self.outputs.first() else { return Ok(()) };
        let all = self.at.dereference(pointer);
        for (position, &value) in values.iter().enumerate() {
            let ty = self.types.mlir_value(self.at.ty(value))?;
            let place = match values.len() {
                1 => all,
                _ => self.at.member(all, &format!("r{position}"), ty),
            };
            let Ok(memref) = self.memref(value) else {
                self.at.assign(place, self.single(value));
                continue;
            };
            if self.form_of(value)?.passing != Passing::Unranked {
                memref.fill(place, &mut self.at);
                continue;
            }
            // The caller frees the descriptor of an unranked result.
            let [rank, local] = self.unranked(value)?;
            let ty = self.ctx.pointee(self.at.ty(local)).unwrap_or(Type::NONE);
            let copy = self.allocate(ty, &[], 0)?;
            let (bytes, copy) = (self.size_of(ty), self.at.named(copy, "descriptor"));
            self.at.helper(helpers::COPY, &[copy, local, bytes]).build();
            self.fill_unranked(place, [rank, copy]);
        }
        Ok(())
    }

    /// Makes the `call` that `op` stands for, of a function of this `kind`.
    pub(super) fn call_mlir(&mut self, op: Op, mut call: OpSpec, kind: Kind) -> Outcome {
        let results = self.results(op);
        let types: Vec<Type> = results.iter().map(|&result| self.at.ty(result)).collect();
        let all = self.types.mlir_results(&types)?.filter(|_| kind == Kind::Descriptors);
        let all = all.map(|ty| self.zeroed_variable(ty));
        call.operands.extend(all.map(|variable| self.at.address_of(variable)));
        for operand in self.operands(op) {
            if kind == Kind::Runner {
                let [rank, descriptor] = self.unranked(operand)?;
                let descriptor = self.at.implicit_cast(descriptor, self.ctx.pointer(Type::VOID));
                call.operands.extend([rank, descriptor]);
            } else {
                call.operands.push(self.mlir_argument(operand)?);
            }
        }
        call.results.extend(self.types.results(&types, kind)?);
        let call = self.at.append(&call);
        let Some(all) = all else {
            let mut pairs = results.into_iter().zip(self.results(call));
            return pairs.try_for_each(|(result, whole)| self.bind_whole(result, whole));
        };
        for (position, &result) in results.iter().enumerate() {
            let ty = self.types.mlir_value(self.at.ty(result))?;
            let place = match results.len() {
                1 => all,
                _ => self.at.member(all, &format!("r{position}"), ty),
            };
            let whole = self.at.load(place);
            if let Some(descriptor) = self.read_mlir(result, whole)? {
                self.at.helper(helpers::FREE, &[descriptor]).build();
            }
        }
        Ok(())
    }

    fn mlir_argument(&mut self, value: Value) -> Outcome<Value> {
        let Ok(memref) = self.memref(value) else { return Ok(self.single(value)) };
        let variable = self.at.variable(self.types.mlir_value(self.at.ty(value))?, None);
        self.at.named(variable, "memref");
        if self.form_of(value)?.passing == Passing::Unranked {
            let parts = self.unranked(value)?;
            self.fill_unranked(variable, parts);
        } else {
            memref.fill(variable, &mut self.at);
        }
        Ok(self.at.address_of(variable))
    }

    /// The rank of the unranked memref `value`, and a pointer to a local descriptor of that rank.
    fn unranked(&mut self, value: Value) -> Outcome<[Value; 2]> {
        let (memref, form) = (self.memref(value)?, self.form_of(value)?);
        let list = self.ctx.array([2 * MAX_RANK as i64], Type::PTRDIFF_T);
        let ty = self.types.mlir_descriptor(&form, "any", &[("sizes_and_strides", list)])?;
        let variable = self.at.variable(ty, None);
        self.at.named(variable, "descriptor");
        memref.fill(variable, &mut self.at);
        let rank = memref.rank.typed(Type::I64, &mut self.at);
        Ok([rank, self.at.address_of(variable)])
    }

    fn fill_unranked(&mut self, place: Value, [rank, descriptor]: [Value; 2]) {
        let descriptor = self.at.implicit_cast(descriptor, self.ctx.pointer(Type::VOID));
        for (name, value) in [("rank", rank), ("descriptor", descriptor)] {
            let field = self.at.member(place, name, self.at.ty(value));
            self.at.assign(field, value);
        }
    }

    /// Binds `value` to `whole`, which is as MLIR holds it. Gives an unranked memref's descriptor.
    fn read_mlir(&mut self, value: Value, whole: Value) -> Outcome<Option<Value>> {
        if !self.is_memref(value) {
            return self.bind_whole(value, whole).map(|()| None);
        }
        let (form, bytes) = (self.form_of(value)?, self.ctx.pointer(Type::VOID));
        let pointer = self.ctx.pointer(form.element);
        let mut field = |name: &str, ty| {
            let member = self.at.op(emitc::MEMBER).attr(key::MEMBER, self.ctx.string_attr(name));
            member.operands(&[whole]).value(ty)
        };
        let (memref, allocated, descriptor) = if form.passing == Passing::Unranked {
            let (rank, descriptor) = (field("rank", Type::I64), field("descriptor", bytes));
            let memref = self.read_unranked(&form, rank, descriptor)?;
            let allocated = self.at.helper(helpers::DESCRIPTOR.of("allocated"), &[descriptor]);
            let allocated = allocated.value(bytes);
            (memref, self.at.cast(allocated, pointer), Some(descriptor))
        } else {
            let allocated = field("allocated", pointer);
            (Descriptor::unpack(whole, &form, &mut self.at), allocated, None)
        };
        if self.shared.buffers.freed_afar.contains(self.index, value) {
            let is_start = self.at.compare(Relation::Eq, allocated, memref.base);
            self.stop_unless(is_start, b"cannot free a buffer whose two pointers differ")?;
        }
        let origin = Origin::Inside(allocated);
        self.bind_memref(value, Descriptor { origin, ..memref }).map(|()| descriptor)
    }

    fn read_unranked(
        &mut self,
        form: &Form,
        rank: Value,
        descriptor: Value,
    ) -> Outcome<Descriptor> {
        let rank = self.at.cast(rank, Type::INDEX);
        let most = self.at.int(MAX_RANK as i64, Type::INDEX);
        let fits = self.at.compare(Relation::Le, rank, most);
        self.stop_unless(fits, b"an unranked memref has too many dimensions")?;
        let at = &mut self.at;
        let mut list = |field: &str| -> Vec<Index> {
            let entry = |axis| {
                let args = [descriptor, rank, Static(axis).value(at)];
                Dynamic(at.helper(helpers::DESCRIPTOR.of(field), &args).value(Type::INDEX))
            };
            (0..MAX_RANK as i64).map(entry).collect()
        };
        let (sizes, strides) = (list("size"), Some(list("stride")));
        let offset = at.helper(helpers::DESCRIPTOR.of("offset"), &[descriptor]).value(Type::INDEX);
        let data = at.helper(helpers::DESCRIPTOR.of("aligned"), &[descriptor]);
        let data = data.value(self.ctx.pointer(Type::VOID));
        let data = at.cast(data, self.ctx.pointer(form.element));
        let dense = Descriptor::dense(data, form.element, sizes, Origin::Unknown);
        Ok(Descriptor { offset: Dynamic(offset), strides, rank: Dynamic(rank), ..dense })
    }
}
