//! Calls to functions over tensors, which fill the caller's arrays and return a status.

use anyhow::{Context, Result};
use plainc::lowering::upstream::{EntryPoint, Passing, Slot};

use super::function::{Call, Memory, cannot_pass};

impl Call<'_> {
    /// Makes the results ready, and gives the statements that make one call.
    pub fn call_entry(
        &mut self,
        entry: &EntryPoint,
        inputs: Vec<String>,
        results: &[Slot],
    ) -> Result<String> {
        let weights = entry.takes_weights.then(|| "plainc_run_weights".to_owned());
        let (mut arguments, mut grow) =
            (Vec::from_iter(weights.into_iter().chain(inputs)), String::new());
        for (index, slot) in results.iter().enumerate() {
            let name = format!("plainc_result{index}");
            if slot.passing == Passing::Array {
                let memory =
                    Memory::of(self.ctx, slot).with_context(|| cannot_pass(self.ctx, slot))?;
                arguments.extend(self.output(&name, &memory, &mut grow));
            } else {
                self.declare(slot, &name)?;
                self.result(slot, &name);
                arguments.push(format!("&{name}"));
            }
        }
        if let Some(size) = entry.arena_size {
            self.before += &format!("  void *plainc_arena = plainc_run_memory({size}u);\n");
            arguments.push("plainc_arena".into());
        }
        // A result of dynamic size starts with no room, and the function says how much it needs.
        Ok(format!(
            "    int plainc_status, plainc_grew;
    do {{
      plainc_status = plainc_function({});
      plainc_grew = 0;
{grow}    }} while (plainc_status == PLAINC_RUN_NO_ROOM && plainc_grew);
    if (plainc_status != 0) {{
      plainc_run_failed(plainc_status);
      return;
    }}\n",
            arguments.join(", ")
        ))
    }

    /// Gives the arguments for the tensor result `name`, and adds to `grow` what follows its sizes.
    fn output(&mut self, name: &str, memory: &Memory, grow: &mut String) -> Vec<String> {
        let shape = memory.ty.shape.as_deref().unwrap_or_default();
        let sizes: String = shape.iter().map(|size| format!("{}, ", size.max(&0))).collect();
        let (code, size, rank) = (memory.ty.element.code(), &memory.element_size, shape.len());
        let sizes = if rank == 0 { "0" } else { &sizes };
        self.before += &format!(
            "  plainc_run_memref {name} = {{{code}, {size}, NULL, 0, {rank}, {{{sizes}}}, {{0}}}};
  size_t {name}_capacity = 0;
  plainc_run_grow(&{name}, &{name}_capacity);\n"
        );
        self.put_results += &format!("  plainc_run_put_memref(&{name});\n");
        let mut arguments = vec![format!("PLAINC_RUN_POINTER({name}.data)")];
        for axis in memory.dynamic_axes() {
            self.before += &format!("  size_t {name}_size{axis} = 0;\n");
            *grow += &format!("      {name}.sizes[{axis}] = (int64_t){name}_size{axis};\n");
            arguments.push(format!("&{name}_size{axis}"));
        }
        if arguments.len() > 1 {
            arguments.insert(1, format!("{name}_capacity"));
            *grow += &format!("      plainc_grew |= plainc_run_grow(&{name}, &{name}_capacity);\n");
        }
        arguments
    }
}
