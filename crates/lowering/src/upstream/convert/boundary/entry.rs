//! The arrays and sizes of an entry point, and results that go through pointers.

use plainc_ir::types::DYNAMIC;
use plainc_ir::{Relation, Type, Value};

use crate::support::Calls;
use crate::upstream::convert::Lowering;
use crate::upstream::convert::descriptor::Index::{Dynamic, Static};
use crate::upstream::convert::descriptor::{Base, Descriptor, Index, Origin};
use crate::upstream::{Outcome, Passing, Slot, helpers};

/// Where a result goes.
#[derive(Clone)]
pub(in crate::upstream::convert) enum Output {
    /// Through this pointer.
    Value(Value),
    /// Into an array with room for `capacity` elements. `dims` has each dynamic axis, and the
    /// pointer that its size goes through.
    Array { data: Value, capacity: Value, dims: Vec<(usize, Value)> },
}

impl Lowering<'_> {
    /// The function's `params` are its inputs, and then the outputs of static size.
    pub(super) fn entry_parameters(&mut self, params: &[Value]) -> Outcome {
        let [inputs, outputs] = std::mem::take(&mut self.entry_slots);
        let mut params = params.iter().copied();
        for ((position, slot), param) in inputs.iter().enumerate().zip(&mut params) {
            let name = format!("input{position}");
            let whole = self.parameter(&name, slot.lowered);
            match slot.passing {
                Passing::Array => self.bind_array(param, whole, &name)?,
                _ => self.bind_whole(param, whole)?,
            }
        }
        for (position, slot) in outputs.iter().enumerate() {
            let name = format!("output{position}");
            if slot.passing != Passing::Array {
                let pointer = self.parameter(&name, self.ctx.pointer(slot.lowered));
                self.outputs.push(Output::Value(pointer));
            } else if self.ctx.element_count(slot.source).is_none() {
                let output = self.dynamic_output(slot, &name)?;
                self.outputs.push(output);
            } else if let Some(param) = params.next() {
                let data = self.parameter(&name, slot.lowered);
                self.bind_array(param, data, &name)?;
            }
        }
        Ok(())
    }

    /// Binds `param` to the array `data`, with a parameter for each dynamic size.
    fn bind_array(&mut self, param: Value, data: Value, name: &str) -> Outcome {
        let form = self.form_of(param)?;
        let size = |(axis, &size): (usize, &i64)| match size {
            DYNAMIC => Dynamic(self.parameter(&format!("{name}_dim{axis}"), Type::INDEX)),
            _ => Static(size),
        };
        let sizes: Vec<Index> = form.layout.sizes.iter().enumerate().map(size).collect();
        if form.passing == Passing::Sized {
            self.check_sizes(&sizes, form.element);
        }
        let array = Descriptor::dense(data, form.element, sizes, Origin::Given);
        self.bind_memref(param, Descriptor { points_to: Base::Element, ..array })
    }

    /// Fails unless an array of these sizes could exist. Each is checked too, as another may be 0.
    fn check_sizes(&mut self, sizes: &[Index], element: Type) {
        let mut counts = vec![self.element_count(sizes)];
        let dynamic =
            sizes.iter().filter_map(|it| if let Dynamic(it) = it { Some(*it) } else { None });
        if dynamic.clone().count() > 1 || sizes.contains(&Static(0)) {
            counts.extend(dynamic);
        }
        for count in counts {
            let size = self.size_of(element);
            let fits = self.at.helper(helpers::FITS, &[count, size]).value(Type::I1);
            self.fail_unless(fits, &helpers::INVALID_ARGUMENT);
        }
    }

    fn dynamic_output(&mut self, slot: &Slot, name: &str) -> Outcome<Output> {
        let (form, pointer) = (self.types.form(slot.source)?, self.ctx.pointer(Type::INDEX));
        let data = self.parameter(name, slot.lowered);
        let capacity = self.parameter(&format!("{name}_capacity"), Type::INDEX);
        let axes = form.layout.sizes.iter().zip(0..).filter(|it| *it.0 == DYNAMIC);
        let dim = |(_, axis)| (axis, self.parameter(&format!("{name}_dim{axis}"), pointer));
        Ok(Output::Array { data, capacity, dims: axes.map(dim).collect() })
    }

    /// Writes every size before any capacity is checked, so that a caller can learn them all.
    pub(super) fn write_outputs(&mut self, values: &[Value]) -> Outcome {
        let mut arrays = Vec::new();
        for (output, &value) in self.outputs.clone().into_iter().zip(values) {
            match output {
                Output::Value(pointer) => {
                    let whole = self.whole(value)?;
                    self.store_through(pointer, whole);
                }
                Output::Array { data, capacity, dims } => {
                    let result = self.memref(value)?;
                    for (axis, pointer) in dims {
                        let size = result.sizes[axis].value(&mut self.at);
                        self.store_through(pointer, size);
                    }
                    arrays.push((result, data, capacity));
                }
            }
        }
        for (result, _, capacity) in &arrays {
            let count = Index::product(&result.sizes, &mut self.at).value(&mut self.at);
            let has_room = self.at.compare(Relation::Le, count, *capacity);
            self.fail_unless(has_room, &helpers::OUT_OF_RANGE);
        }
        for (result, data, _) in arrays {
            let array =
                Descriptor::dense(data, result.element, result.sizes.clone(), Origin::Given);
            self.copy(&result, &array)?;
            self.dealloc(&result);
        }
        Ok(())
    }

    fn store_through(&mut self, pointer: Value, value: Value) {
        let place = self.at.dereference(pointer);
        self.at.assign(place, value);
    }
}
