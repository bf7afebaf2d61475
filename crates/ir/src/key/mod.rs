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

/// The text of every key, in the order of their numbers.
fn spellings() -> impl Iterator<Item = &'static str> {
    let lists = [
        common::SPELLINGS,
        emitc::SPELLINGS,
        vm::SPELLINGS,
        upstream::SPELLINGS,
        composite::SPELLINGS,
        structured::SPELLINGS,
        tosa::SPELLINGS,
    ];
    lists.into_iter().flatten().copied()
}

/// The text of `key`, where there is no context to ask.
pub(crate) fn spelling(key: crate::Name) -> &'static str {
    spellings().nth(key.0 as usize).unwrap_or_default()
}

/// Interns every key. `ctx` has no name yet.
pub(crate) fn register(ctx: &crate::Context) {
    for (number, spelling) in (0..tosa::END).zip(spellings()) {
        let name = ctx.name(spelling);
        debug_assert_eq!(name.0, number, "the key '{spelling}' is listed twice");
    }
}
