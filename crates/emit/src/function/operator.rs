//! C's operators, and the one table of how tightly they bind.

use std::cmp::Ordering;

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precedence {
    /// Text of unknown shape, which stands bare only where a whole expression may.
    Whole,
    Conditional,
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equality,
    Order,
    ThreeWay,
    Shift,
    Sum,
    Product,
    Prefix,
    Postfix,
}

macro_rules! operators {
    ($($name:ident $text:literal $precedence:ident,)*) => {
        /// An operator. One that is both prefix and infix has the precedence of the latter.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Operator { $($name),* }

        impl Operator {
            pub(super) fn spelled(text: &str) -> Option<Self> {
                match text {
                    $($text => Some(Self::$name),)*
                    _ => None,
                }
            }

            pub(super) fn text(self) -> &'static str {
                match self { $(Self::$name => $text),* }
            }

            pub(super) fn precedence(self) -> Precedence {
                match self { $(Self::$name => Precedence::$precedence),* }
            }
        }
    };
}

operators! {
    Or "||" Or,
    And "&&" And,
    BitOr "|" BitOr,
    BitXor "^" BitXor,
    BitAnd "&" BitAnd,
    Eq "==" Equality,
    Ne "!=" Equality,
    Lt "<" Order,
    Le "<=" Order,
    Gt ">" Order,
    Ge ">=" Order,
    ThreeWay "<=>" ThreeWay,
    Shl "<<" Shift,
    Shr ">>" Shift,
    Add "+" Sum,
    Sub "-" Sum,
    Mul "*" Product,
    Div "/" Product,
    Rem "%" Product,
    Not "!" Prefix,
    Complement "~" Prefix,
    Increment "++" Prefix,
    Decrement "--" Prefix,
    Dot "." Postfix,
    Arrow "->" Postfix,
}

impl Operator {
    pub(super) const ADDRESS: Self = Self::BitAnd;
    pub(super) const DEREFERENCE: Self = Self::Mul;
    /// The predicates of `emitc.cmp`, in the order of their numbers.
    pub(super) const PREDICATES: [Self; 7] =
        [Self::Eq, Self::Ne, Self::Lt, Self::Le, Self::Gt, Self::Ge, Self::ThreeWay];

    pub(super) fn is_comparison(self) -> bool {
        matches!(self.precedence(), Precedence::Equality | Precedence::Order)
    }

    pub(super) fn is_bitwise(self) -> bool {
        matches!(self, Self::BitAnd | Self::BitOr | Self::BitXor)
    }

    pub(super) fn is_shift(self) -> bool {
        self.precedence() == Precedence::Shift
    }

    /// Whether the operator has a form that assigns, such as `+=`.
    pub(super) fn can_assign(self) -> bool {
        self.is_bitwise() || (Precedence::Shift..=Precedence::Product).contains(&self.precedence())
    }

    pub(super) fn commutes(self) -> bool {
        self.is_bitwise() || matches!(self, Self::Add | Self::Mul | Self::Eq | Self::Ne)
    }

    /// Whether this comparison holds of operands that are in this order.
    pub(super) fn holds(self, order: Ordering) -> bool {
        match order {
            Ordering::Less => matches!(self, Self::Ne | Self::Lt | Self::Le),
            Ordering::Equal => matches!(self, Self::Eq | Self::Le | Self::Ge),
            Ordering::Greater => matches!(self, Self::Ne | Self::Gt | Self::Ge),
        }
    }

    /// The comparison that holds of ordered operands just when this one does not.
    pub(super) fn opposite(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Lt => Self::Ge,
            Self::Le => Self::Gt,
            Self::Gt => Self::Le,
            _ => Self::Lt,
        }
    }

    /// The comparison that says the same with its operands swapped.
    pub(super) fn mirrored(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            other => other,
        }
    }

    /// Whether `inner`, as an operand of this operator, is put in parentheses that the grammar
    /// does not need, because compilers warn or readers stumble without them.
    pub(super) fn clarifies(self, inner: Self) -> bool {
        match self {
            Self::Or => inner == Self::And,
            Self::BitOr | Self::BitXor | Self::BitAnd => inner != self,
            Self::Shl | Self::Shr => true,
            _ => self.is_comparison() && inner.is_comparison(),
        }
    }
}
