//! A small ML, after its lambdas are lifted. A value is a number, a list or a closure.

use std::ops::{Add, Mul, Sub};

pub enum Expr {
    Number(i64),
    Nil,
    /// A parameter, or a name that a pattern binds.
    Name(&'static str),
    /// A constant of the module.
    Constant(&'static str),
    /// An operator on numbers, for which overflow is an error.
    Arithmetic(char, Box<[Expr; 2]>),
    /// A number, the result if it is zero, and the result otherwise.
    IfZero(Box<[Expr; 3]>),
    Cons(Box<[Expr; 2]>),
    /// A list, the result if it is empty, and the result with its `head` and `tail` otherwise.
    Match(Box<[Expr; 3]>),
    Call(&'static str, Vec<Expr>),
    /// A function of two parameters, with the first one given.
    Closure(&'static str, Box<Expr>),
    Apply(Box<[Expr; 2]>),
    /// How many objects the runtime has allocated.
    Allocations,
}

pub enum Definition {
    /// A function that other modules can call, if the flag says so.
    Function(&'static str, bool, &'static [&'static str], Expr),
    /// A function of another module, and how many parameters it has.
    Import(&'static str, usize),
    /// The endless list that repeats these numbers.
    Cycle(&'static str, &'static [i64]),
    /// The program, which prints each of these.
    Main(Vec<Expr>),
}

macro_rules! operators {
    ($($name:ident $method:ident $sign:literal,)*) => {$(
        impl $name for Expr {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self::Arithmetic($sign, [self, other].into())
            }
        }
    )*};
}

operators! { Add add '+', Sub sub '-', Mul mul '*', }
