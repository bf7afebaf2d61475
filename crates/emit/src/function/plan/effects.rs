//! What each op may do.

use cranelift_entity::EntityRef;
use plainc_ir::ops::CoreFamily;
use plainc_ir::ops::emitc::{self, EmitCFamily as F};
use plainc_ir::{AttrKind, Family, Language, Op, Value, key};

use super::read::Reader;
use crate::function::effect::Effect;
use crate::function::opaque::{self, Callee};
use crate::types::Class;

impl Reader<'_, '_> {
    /// What `op` itself does, or why it cannot be printed.
    pub(super) fn effect(&mut self, op: Op) -> Result<Effect, String> {
        let body = self.plan.body;
        let family = match body.kind(op).family() {
            Family::EmitC(family) => family,
            Family::Core(CoreFamily::Call | CoreFamily::CallIndirect) => F::Call,
            Family::Core(CoreFamily::FunctionAddress) => return Ok(Effect::Pure),
            Family::Core(_) if body.kind(op).is_terminator() => return Ok(Effect::Barrier),
            _ => return Err(format!("'{}' must be lowered before it is printed", body.kind(op))),
        };
        Ok(match family {
            F::Constant | F::Literal | F::Variable => self.effect_of_text(op, family),
            F::Load | F::MemberOfPointer => {
                let operand = self.plan.value(body.operands(op)[0]);
                match (self.types[operand.ty].is_place, operand.is_volatile) {
                    (false, _) => Effect::Pure,
                    (true, false) => Effect::Read,
                    (true, true) => Effect::Write,
                }
            }
            F::GetField => {
                let plan = &mut self.plan.values[body.result(op).index()];
                plan.carries =
                    if self.types[plan.ty].is_place { Effect::Pure } else { Effect::Read };
                Effect::Pure
            }
            F::CompoundLiteral => {
                let plan = &mut self.plan.values[body.result(op).index()];
                plan.is_kept |= self.types[plan.ty].is_place;
                Effect::Pure
            }
            F::Apply => self.effect_of_apply(op),
            F::Call | F::CallOpaque | F::MemberCallOpaque => self.effect_of_call(op, family)?,
            F::Assign(_) => Effect::Write,
            F::Compare => {
                let predicate =
                    body.attr(op, key::PREDICATE).and_then(|it| self.shared.ctx.as_int(it));
                if predicate == Some(6) && self.shared.options.language != Language::Cpp {
                    return Err(crate::text::needs_cpp("a three-way comparison"));
                }
                Effect::Pure
            }
            _ if body.kind(op).effect() == plainc_ir::Effect::Pure => Effect::Pure,
            _ => Effect::Barrier,
        })
    }

    fn effect_of_apply(&mut self, op: Op) -> Effect {
        let operand = self.plan.body.operands(op)[0];
        if self.types[self.plan.value(operand).ty].is_place {
            Effect::Pure
        } else if self.hides_parts(operand) {
            Effect::Write
        } else {
            Effect::Read
        }
    }

    fn effect_of_text(&mut self, op: Op, family: F) -> Effect {
        let (body, ctx, is_own) = (self.plan.body, self.shared.ctx, self.plan.is_own(op));
        let (value, text) = (body.attr(op, key::VALUE), opaque::text_of(ctx, body, op));
        let effect =
            text.map_or(Effect::Pure, |text| opaque::effect(text, is_own, &self.shared.symbols));
        let plan = &mut self.plan.values[body.result(op).index()];
        let info = &self.types[plan.ty];
        match family {
            F::Literal => {
                plan.carries = effect;
                Effect::Pure
            }
            F::Variable => {
                plan.is_private = true;
                effect
            }
            _ => {
                let is_list = match value.map(|value| ctx.attr_kind(value)) {
                    Some(AttrKind::Dense(_)) => true,
                    _ => text.is_some_and(|text| text.starts_with('{')),
                };
                let is_aggregate = is_list || !info.class.is_scalar();
                plan.is_kept |= is_aggregate && info.class != Class::Vector;
                effect
            }
        }
    }

    fn effect_of_call(&mut self, op: Op, family: F) -> Result<Effect, String> {
        let (body, shared) = (self.plan.body, self.shared);
        let language = shared.options.language;
        let attrs = body.attrs(op);
        let has = |key| attrs.iter().any(|attr| attr.0 == key);
        let is_plain = matches!(self.plan.ops[op.index()].callee, Callee::Support { .. })
            && !has(key::TEMPLATE_ARGS)
            && body.results(op).len() <= 1;
        if family != F::Call && !is_plain {
            let name =
                body.attr(op, key::CALLEE).and_then(|it| shared.ctx.as_str(it)).unwrap_or("");
            let templates =
                body.attr(op, key::TEMPLATE_ARGS).and_then(|it| shared.ctx.as_array(it));
            let constructs = [
                (templates.is_some_and(|list| !list.is_empty()), "a template argument"),
                (body.results(op).len() > 1, "an opaque call with several results"),
                (name.contains("::") || name.ends_with('>'), "the name of this callee"),
            ];
            if let Some((_, construct)) =
                constructs.iter().find(|it| it.0 && language != Language::Cpp)
            {
                return Err(crate::text::needs_cpp(construct));
            }
        }
        Ok(match (has(key::PLAINC_PURE), has(key::PLAINC_READS)) {
            (true, _) if !self.takes_place(op) => Effect::Pure,
            (false, false) => Effect::Write,
            _ => Effect::Read,
        })
    }

    fn takes_place(&self, op: Op) -> bool {
        let mut operands = self.plan.body.operands(op).iter();
        operands.any(|&operand| self.types[self.plan.value(operand).ty].is_place)
    }

    /// Whether what is reached through `base`, a place or a pointer, may be volatile or a bit-field.
    fn hides_parts(&mut self, base: Value) -> bool {
        let plan = *self.plan.value(base);
        let info = &self.types[plan.ty];
        match self.shared.ctx.pointee(self.types[info.plain].ty) {
            Some(pointee) => {
                let pointee = self.types.get(pointee);
                self.is_unknown(pointee) || self.types[pointee].qualifiers.is_volatile
            }
            None => plan.is_volatile || self.is_unknown(plan.ty),
        }
    }

    /// Notes which results of `op` may be volatile, and which need variables. Gives the least that
    /// `op` must be taken to do for that.
    pub(super) fn note_results(&mut self, op: Op) -> Effect {
        let (body, is_cpp) = (self.plan.body, self.shared.options.language == Language::Cpp);
        let kind = body.kind(op);
        let is_part = matches!(
            kind,
            emitc::SUBSCRIPT | emitc::DEREFERENCE | emitc::MEMBER | emitc::MEMBER_OF_PTR
        );
        let is_in_place = self.plan.ops[op.index()].is_lazy || kind == emitc::LITERAL;
        let mut least = Effect::Pure;
        for result in body.results(op) {
            let ty = self.plan.values[result.index()].ty;
            let is_unknown = self.is_unknown(ty) && !opaque::is_marked(body, op);
            if self.types[ty].is_place {
                let is_volatile = is_unknown
                    || self.types[ty].qualifiers.is_volatile
                    || (is_part && self.hides_parts(body.operands(op)[0]));
                let plan = &mut self.plan.values[result.index()];
                plan.is_volatile = is_volatile;
                plan.is_private &= !is_volatile;
                continue;
            }
            let is_shown = self.plan.is_shown(result);
            let plan = &mut self.plan.values[result.index()];
            // An object does work when it is made, and lives to the end of its block.
            let is_object = is_cpp && is_unknown && kind != emitc::LITERAL;
            // In C a number stays a number, as a macro may need one.
            let is_exposed = plan.is_exposed && !is_in_place && (is_cpp || kind != emitc::CONSTANT);
            plan.is_kept |= is_shown || is_exposed || (is_object && !is_in_place);
            plan.carries = plan.carries.max(if is_exposed { Effect::Read } else { Effect::Pure });
            least = least.max(if is_object { Effect::Write } else { Effect::Pure });
        }
        // An operator on an object is a call.
        let is_object = |&operand: &Value| {
            let ty = self.plan.value(operand).ty;
            !self.types[ty].is_place && self.is_unknown(ty)
        };
        let is_call = is_cpp
            && !is_part
            && !opaque::is_marked(body, op)
            && body.operands(op).iter().any(is_object);
        if is_call { Effect::Write } else { least }
    }
}
