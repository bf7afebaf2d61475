//! Uniquing of types and attributes.

use plainc_ir::types::c::{AddressSpace, Field, Qualifiers, Struct};
use plainc_ir::types::emitc::{Opaque, Pointer};
use plainc_ir::types::{AbstractType, TypeDef};
use plainc_ir::{Context, Type, TypeError};

#[derive(Debug, PartialEq, Eq, Hash)]
struct Metres(u32);

impl TypeDef for Metres {
    const DIALECT: &'static str = "units";
    const NAME: &'static str = "metres";
}

trait Scale {
    fn scale(&self) -> u32;
}

impl Scale for Metres {
    fn scale(&self) -> u32 {
        self.0
    }
}

#[test]
fn threads_get_the_same_handles() {
    let ctx = Context::new();
    let make = |n: i64| (ctx.pointer(ctx.array([n + 1], Type::F32)), ctx.int_attr(n, Type::I32));
    let made: Vec<Vec<_>> = std::thread::scope(|scope| {
        let threads: Vec<_> =
            (0..4).map(|_| scope.spawn(|| (0..500).map(make).collect())).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!(made.iter().all(|handles| *handles == made[0]));
    assert_eq!(made[0].iter().collect::<std::collections::HashSet<_>>().len(), 500);
}

#[test]
fn qualifiers_and_address_space_are_part_of_a_pointers_identity() {
    let ctx = Context::new();
    let global = Qualifiers::in_space(AddressSpace::Global);
    let pointees = [Qualifiers::NONE, Qualifiers::CONST, Qualifiers::VOLATILE, global];
    let mut pointers = pointees.map(|it| ctx.pointer(ctx.qualified(Type::I32, it))).to_vec();
    pointers.push(ctx.qualified(pointers[0], Qualifiers::RESTRICT));
    assert_eq!(pointers.iter().collect::<std::collections::HashSet<_>>().len(), 5);
    assert_eq!(
        ctx.qualified(ctx.const_of(Type::I32), global),
        ctx.const_of(ctx.qualified(Type::I32, global))
    );
}

#[test]
fn a_struct_points_to_itself_and_is_defined_once() {
    let ctx = Context::new();
    let node = ctx.named_struct("node");
    let fields = |ty| vec![Field { name: "next".into(), ty }];
    ctx.define_struct(node, fields(ctx.pointer(node))).unwrap();
    assert_eq!(ctx.named_struct("node"), node);
    assert_eq!(ctx.pointee(ctx.get::<Struct>(node).unwrap().fields().unwrap()[0].ty), Some(node));
    assert_eq!(ctx.define_struct(node, fields(ctx.pointer(node))), Ok(()));
    assert!(ctx.define_struct(node, fields(Type::I32)).is_err());
}

#[test]
fn a_type_must_be_registered_and_brings_its_own_interfaces() {
    let mut ctx = Context::new();
    let error = ctx.ty(Metres(3)).unwrap_err();
    assert_eq!(error, TypeError::MissingDialect { dialect: "units".into(), name: "metres".into() });
    ctx.register(AbstractType::<Metres>::parametric().with::<dyn Scale>(|this| this));
    let ty = ctx.ty(Metres(3)).unwrap();
    assert_ne!(ty, ctx.ty(Metres(4)).unwrap());
    assert_eq!(ctx.interface::<dyn Scale>(ty).unwrap().scale(), 3);
    assert!(ctx.interface::<dyn Scale>(Type::I32).is_none());
}

#[test]
fn a_broken_rule_or_a_foreign_handle_spoils_every_type_made_from_it() {
    let (ctx, other) = (Context::new(), Context::new());
    assert!(ctx.ty(Opaque("int *".into())).unwrap_err().to_string().contains("use !emitc.ptr"));
    assert!(ctx.check_type(ctx.pointer(ctx.opaque(""))).is_err());
    assert_eq!(ctx.ty(Pointer(other.opaque("FILE"))), Err(TypeError::OtherContext));
    assert!(ctx.check_attr(ctx.array_attr([other.unit_attr()])).is_err());
}

#[test]
fn integers_are_kept_as_their_type_reads_them() {
    let ctx = Context::new();
    assert_eq!(ctx.int_attr(255, Type::I8), ctx.int_attr(-1, Type::I8));
    assert_eq!(ctx.as_int(ctx.int_attr(-1, Type::U8)), Some(255));
    assert_eq!(ctx.as_int(ctx.int_attr(-1, Type::I1)), Some(1));
}

#[test]
fn a_constant_folds_to_the_attribute_it_was_made_from() {
    let ctx = Context::new();
    let mut body = plainc_ir::Body::with_params(&[Type::F32]);
    let (entry, attr) = (body.entry(), ctx.float_attr(-0.0, Type::F32));
    let constant = plainc_ir::Cursor::new(&ctx, &mut body, entry).constant(attr, Type::F32);
    assert_eq!(body.fold(&ctx, constant), Some(attr));
    assert_ne!(attr, ctx.float_attr(0.0, Type::F32));
    assert_eq!(body.fold(&ctx, body.args(entry)[0]), None);
}
