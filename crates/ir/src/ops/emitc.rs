//! The EmitC dialect, from LLVM 17 to 24.

use EmitCFamily::*;

/// The families of EmitC. Attributes are named as LLVM names them, and operands are in its order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EmitCFamily {
    /// The scope that `--file-id` selects by its `id`.
    File,
    /// A C++ class: `final_specifier`, and `class_type` (0 class, 1 struct, 2 union).
    Class,
    /// A class's data member: `type`, `initial_value`.
    Field,
    /// A global: `type`, `initial_value`, and `extern_`, `static_` and `const_specifier`.
    Global,
    /// A function: `function_type`, `specifiers`, and a body unless it is a declaration.
    Func,
    /// A prototype of the function that `sym_name` refers to.
    DeclareFunc,
    /// `#include`: `include`, `is_standard_include`.
    Include,
    /// The text `value`. If there are operands, each replaces a `{}`, and `{{` is a brace.
    Verbatim,
    /// The number, dense elements or opaque text `value`.
    Constant,
    /// The text `value`, wherever the result is used.
    Literal,
    /// A local with the initial `value`; empty opaque text means none.
    Variable,
    /// plainc's own: a struct, union or array that holds the operands where `designators` says,
    /// and zeros elsewhere.
    CompoundLiteral,
    /// The place of the global `name`.
    GetGlobal,
    /// The field `field_name` of the class around it.
    GetField,
    /// This prefix operator.
    Unary(&'static str),
    /// This infix operator.
    Binary(&'static str),
    /// `!`, `&&` or `||`, which gives an `i1`.
    Logical(&'static str),
    /// A comparison: `predicate` is a [`Relation`](crate::Relation)'s number, or 6 for `<=>`.
    Compare,
    /// `a ? b : c`.
    Conditional,
    /// A C cast.
    Cast,
    /// `&` or `*`, as `applicableOperator` says. `*` reads, and gives a value.
    Apply,
    /// `&place`.
    AddressOf,
    /// The place `*pointer`.
    Dereference,
    /// The place `base[i]...`.
    Subscript,
    /// `base.member`: a place, or a value if `base` is one.
    Member,
    /// The place `base->member`. `base` is a pointer, or the place of one.
    MemberOfPointer,
    /// The value in a place.
    Load,
    /// Stores operand 1 in the place operand 0, with this operator: `=`, `+=` and so on.
    Assign(&'static str),
    /// `++` or `--` before a place. The result is the new value.
    PreStep(&'static str),
    /// `++` or `--` after a place. The result is the old value.
    PostStep(&'static str),
    /// A call of the symbol `callee`.
    Call,
    /// A call of the text `callee`, with `template_args`. If `args` is given it lists the
    /// arguments, and an `index` in it stands for an operand.
    CallOpaque,
    /// As [`EmitCFamily::CallOpaque`], on the object operand 0, which `args` does not count.
    MemberCallOpaque,
    /// One C expression. The block's arguments stand for the operands, and it yields the result.
    Expression,
    /// Lower bound, upper bound and step, and a block that takes the counter.
    For,
    /// A condition, a region, and an `else` region that may have no block.
    If,
    /// A value, the default region, then a region for each of `cases`.
    Switch,
    /// A body without a terminator, then a region that yields an expression: `do ... while`.
    Do,
    /// Ends a region.
    Yield,
    /// Returns from an `emitc.func`.
    Return,
}

/// The predicates of `emitc.cmp`, in the order of their numbers.
pub const PREDICATES: [&str; 7] = ["eq", "ne", "lt", "le", "gt", "ge", "three_way"];

op_table! { EmitC "emitc" EmitC:
    FILE "file" File, Declare;
    CLASS "class" Class, Declare;
    FIELD "field" Field, Declare;
    GLOBAL "global" Global, Declare;
    FUNC "func" Func, Declare;
    DECLARE_FUNC "declare_func" DeclareFunc, Declare;
    INCLUDE "include" Include, Write;
    VERBATIM "verbatim" Verbatim, Write;
    CONSTANT "constant" Constant, Constant;
    LITERAL "literal" Literal, Pure;
    VARIABLE "variable" Variable, Write;
    COMPOUND_LITERAL "compound_literal" CompoundLiteral, Pure;
    GET_GLOBAL "get_global" GetGlobal, Pure;
    GET_FIELD "get_field" GetField, Pure;
    UNARY_MINUS "unary_minus" Unary("-"), Pure;
    UNARY_PLUS "unary_plus" Unary("+"), Pure;
    BITWISE_NOT "bitwise_not" Unary("~"), Pure;
    ADD "add" Binary("+"), Pure;
    SUB "sub" Binary("-"), Pure;
    MUL "mul" Binary("*"), Pure;
    DIV "div" Binary("/"), Pure;
    REM "rem" Binary("%"), Pure;
    BITWISE_AND "bitwise_and" Binary("&"), Pure;
    BITWISE_OR "bitwise_or" Binary("|"), Pure;
    BITWISE_XOR "bitwise_xor" Binary("^"), Pure;
    BITWISE_LEFT_SHIFT "bitwise_left_shift" Binary("<<"), Pure;
    BITWISE_RIGHT_SHIFT "bitwise_right_shift" Binary(">>"), Pure;
    LOGICAL_NOT "logical_not" Logical("!"), Pure;
    LOGICAL_AND "logical_and" Logical("&&"), Pure;
    LOGICAL_OR "logical_or" Logical("||"), Pure;
    CMP "cmp" Compare, Pure;
    CONDITIONAL "conditional" Conditional, Pure;
    CAST "cast" Cast, Pure;
    APPLY "apply" Apply, Read;
    ADDRESS_OF "address_of" AddressOf, Pure;
    DEREFERENCE "dereference" Dereference, Pure;
    SUBSCRIPT "subscript" Subscript, Pure;
    MEMBER "member" Member, Pure;
    MEMBER_OF_PTR "member_of_ptr" MemberOfPointer, Read;
    LOAD "load" Load, Read;
    ASSIGN "assign" Assign("="), Write;
    ADD_ASSIGN "add_assign" Assign("+="), Write;
    SUB_ASSIGN "sub_assign" Assign("-="), Write;
    MUL_ASSIGN "mul_assign" Assign("*="), Write;
    DIV_ASSIGN "div_assign" Assign("/="), Write;
    REM_ASSIGN "rem_assign" Assign("%="), Write;
    PRE_INCREMENT "pre_increment" PreStep("++"), Write;
    PRE_DECREMENT "pre_decrement" PreStep("--"), Write;
    POST_INCREMENT "post_increment" PostStep("++"), Write;
    POST_DECREMENT "post_decrement" PostStep("--"), Write;
    CALL "call" Call, Write;
    CALL_OPAQUE "call_opaque" CallOpaque, Write;
    MEMBER_CALL_OPAQUE "member_call_opaque" MemberCallOpaque, Write;
    EXPRESSION "expression" Expression, Write;
    FOR "for" For, Write;
    IF "if" If, Write;
    SWITCH "switch" Switch, Write;
    DO "do" Do, Write;
    YIELD "yield" Yield, Jump;
    RETURN "return" Return, Jump;
}

/// Splits the text of an `emitc.verbatim` that has operands at each `{}`, and unescapes `{{`.
/// There is one more piece than there are operands.
pub fn verbatim_pieces(format: &str) -> Result<Vec<String>, &'static str> {
    let (mut pieces, mut piece) = (Vec::new(), String::new());
    let mut characters = format.chars();
    while let Some(character) = characters.next() {
        match (character, (character == '{').then(|| characters.next())) {
            (_, None | Some(Some('{'))) => piece.push(character),
            (_, Some(Some('}'))) => pieces.push(std::mem::take(&mut piece)),
            (_, Some(Some(_))) => return Err("expected '}' after unescaped '{'"),
            (_, Some(None)) => return Err("expected '}' after unescaped '{' at end of string"),
        }
    }
    pieces.push(piece);
    Ok(pieces)
}
