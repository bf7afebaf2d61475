//! C names for a module's symbols: legal, distinct, and as near to the originals as may be.

use plainc_ir::ops::vm;
use plainc_ir::types::c::clean_name;
use plainc_ir::{Context, Item};
use rustc_hash::{FxHashMap, FxHashSet};

/// What follows the prefix in the names that the host relies on. No symbol may take them.
const FIXED: [&str; 9] = [
    "create",
    "destroy",
    "state",
    "module",
    "options",
    "imports",
    "module_create",
    "module_destroy",
    "state_create",
];

/// Keywords, and names of the C library, that a prefix and a symbol could spell between them.
#[rustfmt::skip]
const TAKEN_BY_C: [&str; 32] = [
    "aligned_alloc", "and_eq", "at_quick_exit", "clock_gettime", "co_await", "co_return",
    "co_yield", "const_cast", "dynamic_cast", "fd_set", "math_errhandling", "not_eq", "on_exit",
    "or_eq", "posix_memalign", "quick_exit", "rand_r", "reinterpret_cast", "static_assert",
    "static_cast", "strerror_r", "strtok_r", "thread_local", "typeof_unqual", "va_arg", "va_copy",
    "va_end", "va_list", "va_start", "xor_eq", "EXIT_FAILURE", "EXIT_SUCCESS",
];

/// The names of one C scope.
#[derive(Default)]
pub(super) struct Names {
    taken: FxHashSet<String>,
    next_number: FxHashMap<String, u32>,
}

impl Names {
    /// Keeps clear of the symbols in `scope` that are outside VM modules.
    pub(super) fn reserve_symbols(&mut self, ctx: &Context, scope: &Item) {
        for item in scope.items().iter().filter(|item| item.kind != vm::MODULE) {
            self.taken.insert(item.symbol(ctx).to_owned());
            self.reserve_symbols(ctx, item);
        }
    }

    /// `wanted`, numbered if the fixed names that start with it are not all free.
    pub(super) fn claim_prefix(&mut self, wanted: &str) -> String {
        let mut prefix = wanted.to_owned();
        while FIXED.iter().any(|word| self.taken.contains(&format!("{prefix}_{word}"))) {
            prefix = self.numbered(wanted);
        }
        self.taken.extend(FIXED.map(|word| format!("{prefix}_{word}")));
        prefix
    }

    /// A new C name that starts with `prefix` and an underscore, and resembles `symbol`.
    pub(super) fn claim(&mut self, prefix: &str, symbol: &str) -> String {
        self.claim_identifier(&[prefix, "_", &identifier(symbol)].concat())
    }

    /// A new name in capitals. `what` is a word of ours that ends no macro of the C library.
    pub(super) fn claim_macro(&mut self, prefix: &str, what: &str) -> String {
        let wanted = format!("{}_{what}", prefix.to_uppercase());
        self.claim_either(wanted.clone(), &wanted)
    }

    /// A new name for a struct member. Only one of two words or more is sure to be no keyword.
    pub(super) fn claim_member(&mut self, kind: &str, symbol: &str) -> String {
        let name = identifier(symbol);
        let is_plain = name.contains('_') && name.starts_with(|c: char| c.is_ascii_lowercase());
        match is_plain && !name.starts_with("pc_") {
            true => self.claim_identifier(&name),
            false => self.claim(kind, &name),
        }
    }

    fn claim_identifier(&mut self, wanted: &str) -> String {
        let name = if is_taken_by_c(wanted) { format!("{wanted}_") } else { wanted.into() };
        self.claim_either(name, wanted)
    }

    /// `name` if it is free, or else `wanted` with a number.
    fn claim_either(&mut self, mut name: String, wanted: &str) -> String {
        while !self.taken.insert(name.clone()) {
            name = self.numbered(wanted);
        }
        name
    }

    fn numbered(&mut self, wanted: &str) -> String {
        let number = self.next_number.entry(wanted.to_owned()).or_insert(1);
        *number += 1;
        format!("{wanted}_{number}")
    }
}

fn is_taken_by_c(name: &str) -> bool {
    let is_macro_like = !name.contains(|c: char| c.is_ascii_lowercase());
    let is_limit = ["_MAX", "_MIN", "_C"].iter().any(|end| name.ends_with(end));
    let is_of_math_h = ["M_", "FP_", "HUGE_VAL", "MATH_ERR"].iter().any(|it| name.starts_with(it));
    name.ends_with("_t")
        || (is_macro_like && (is_limit || is_of_math_h) && name.matches('_').count() <= 2)
        || TAKEN_BY_C.contains(&name)
}

/// The letters and digits of `text`, with one underscore for each run of anything else.
pub(super) fn identifier(text: &str) -> String {
    Some(clean_name(text)).filter(|name| !name.is_empty()).unwrap_or("x".into())
}

/// The prefix that a module called `name` has by default.
pub(super) fn prefix_from(name: &str) -> String {
    let name = if name.is_empty() { "module".into() } else { identifier(name) };
    let first_word = name.split('_').next().unwrap_or_default();
    if first_word.eq_ignore_ascii_case("pc") || name.starts_with(|c: char| c.is_ascii_digit()) {
        format!("vm_{name}")
    } else {
        name
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_stay_distinct_and_clear_of_c() {
        let mut names = Names::default();
        let prefix = names.claim_prefix("size");
        let claimed =
            ["a.b", "a_b", "a_b_2", "create", "t", "*/"].map(|it| names.claim(&prefix, it));
        let expected = ["a_b", "a_b_2", "a_b_2_2", "create_2", "t_", "x"];
        assert_eq!(claimed, expected.map(|it| format!("size_{it}")));
        assert_eq!(names.claim_prefix("size"), "size_2");
        assert_eq!(names.claim_member("global", "int"), "global_int");
    }

    #[test]
    fn prefixes_are_identifiers_outside_the_support_code() {
        let prefixes = ["", "3d", "pc_buffer", "pcm", "my model"].map(prefix_from);
        assert_eq!(prefixes, ["module", "vm_3d", "vm_pc_buffer", "pcm", "my_model"]);
    }
}
