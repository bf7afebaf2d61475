//! Attribute keys that every context knows. Any other key comes from [`Context::name`].
//!
//! [`Context::name`]: crate::Context::name

/// Declares keys, numbered from where the list before this one ends.
macro_rules! keys {
    (from $first:expr; $($(#[$doc:meta])* $key:ident = $text:literal,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($key,)* End }

        pub(super) const SPELLINGS: &[&str] = &[$($text),*];
        pub(super) const END: u32 = $first + Index::End as u32;

        $(
            #[doc = concat!("`", $text, "`.")]
            $(#[$doc])*
            pub const $key: crate::Name = crate::Name($first + Index::$key as u32);
        )*
    };
}

mod common;
mod composite;
mod emitc;
mod structured;
mod tosa;
mod upstream;
mod vm;

pub use common::*;
pub use composite::*;
pub use emitc::*;
pub use structured::*;
pub use tosa::*;
pub use upstream::*;
pub use vm::*;

/// Interns every key, in the order of their numbers. `ctx` has no name yet.
pub(crate) fn register(ctx: &crate::Context) {
    let lists = [
        common::SPELLINGS,
        emitc::SPELLINGS,
        vm::SPELLINGS,
        upstream::SPELLINGS,
        composite::SPELLINGS,
        structured::SPELLINGS,
        tosa::SPELLINGS,
    ];
    for (number, spelling) in (0..tosa::END).zip(lists.into_iter().flatten()) {
        let name = ctx.name(spelling);
        debug_assert_eq!(name.0, number, "the key '{spelling}' is listed twice");
    }
}
