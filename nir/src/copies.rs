//! Replacing values. A replaced instruction becomes a copy, which its users look through when they next get the chance.

use crate::{Op, Shader, Src, Value};

impl Shader {
    /// Makes `value` a copy of `src`. Users catch up when they are next [resolved](Shader::resolve), so
    /// replacing a value needs no list of its uses.
    #[inline]
    pub fn replace(&mut self, value: Value, src: Src) {
        self.become_copy(value, Op::Mov, &[src]);
    }

    /// Makes `value` a vector of these scalars.
    pub fn replace_lanes(&mut self, value: Value, lanes: &[Src]) {
        self.become_copy(value, if lanes.len() == 1 { Op::Mov } else { Op::Vec }, lanes);
    }

    #[inline]
    fn become_copy(&mut self, value: Value, op: Op, srcs: &[Src]) {
        let instr = &mut self[value];
        (instr.op, instr.imm, instr.flags) = (op, [0; 4], Default::default());
        self.set_srcs(value, srcs);
    }

    /// Looks through `mov` and `vec`, as far as one value still supplies every lane.
    #[inline(always)]
    pub fn resolve(&self, src: Src) -> Src {
        if self.op(src).is_copy() { self.resolve_copy(src) } else { src }
    }

    #[inline]
    fn resolve_copy(&self, mut src: Src) -> Src {
        loop {
            src = match self.op(src) {
                Op::Mov | Op::Vec if src.lanes() > 1 => return self.resolve_vector(src),
                Op::Mov => self.src(src.value(), 0).lane(src.swizzle(0)),
                Op::Vec => self.src(src.value(), src.swizzle(0)),
                _ => return src,
            };
        }
    }

    #[inline(never)]
    fn resolve_vector(&self, mut src: Src) -> Src {
        while self.op(src) == Op::Mov {
            src = self.src(src.value(), 0).select((0..src.lanes()).map(|i| src.swizzle(i)));
        }
        let (first, mut is_one_value) = (self.resolve(src.lane(0)).value(), true);
        let lanes = src.scalars().map(|lane| self.resolve(lane)).map_while(|lane| {
            is_one_value = lane.value() == first;
            is_one_value.then(|| lane.swizzle(0))
        });
        let resolved = Src::swizzled(first, lanes);
        if is_one_value { resolved } else { src }
    }

    /// Resolves every operand of `value`.
    #[inline(always)]
    pub fn resolve_srcs(&mut self, value: Value) {
        if self.any_src(value, |src| self.op(src).is_copy()) {
            self.resolve_copied_srcs(value);
        }
    }

    fn resolve_copied_srcs(&mut self, value: Value) {
        for i in 0..self.srcs(value).len() {
            let src = self.src(value, i);
            let resolved = self.resolve(src);
            if resolved != src {
                self.srcs_mut(value)[i] = resolved;
            }
        }
    }
}
