use super::lane_letters;
use crate::op::{Kind, Props, index};
use crate::{DenormMode, Op, Shader, Src, Value};
use cranelift_entity::SecondaryMap;
use itertools::Itertools;
use std::fmt::{Display, Formatter, Result};

impl Display for Shader {
    fn fmt(&self, f: &mut Formatter) -> Result {
        // Values are numbered in order, so that dumps of equal shaders are equal.
        let mut names = SecondaryMap::new();
        let named = self.iter().filter(|(_, instr)| instr.lanes > 0 || matches!(instr.op, Op::Loop | Op::Block));
        for ((value, _), name) in named.zip(1..) {
            names[value] = name;
        }
        let printer = Printer { shader: self, names };
        printer.header(f)?;
        let mut depth = 0;
        for (value, instr) in self.iter() {
            depth -= usize::from(matches!(instr.op, Op::Else | Op::EndIf | Op::EndLoop | Op::EndBlock));
            write!(f, "{:1$}", "", 4 * depth.min(32))?;
            printer.instruction(f, value)?;
            writeln!(f)?;
            depth += usize::from(matches!(instr.op, Op::If | Op::Else | Op::Loop | Op::Block));
        }
        Ok(())
    }
}

impl Shader {
    /// The number that `value` has in the text form.
    pub fn printed_name(&self, value: Value) -> usize {
        let before = self.iter().take_while(|&(other, _)| other != value);
        1 + before.filter(|(_, instr)| instr.lanes > 0 || matches!(instr.op, Op::Loop | Op::Block)).count()
    }
}

struct Printer<'a> {
    shader: &'a Shader,
    names: SecondaryMap<Value, u32>,
}

impl Printer<'_> {
    fn header(&self, f: &mut Formatter) -> Result {
        let info = &self.shader.info;
        let size = info.workgroup_size.iter().format(",");
        write!(f, "shader {} workgroup={size} wave={} subgroup={}", info.stage, info.wave_size, info.subgroup_size)?;
        let early = u32::from(info.early_fragment_tests);
        for (name, value) in [("shared", info.shared_bytes), ("scratch", info.scratch_bytes), ("early_tests", early)] {
            if value != 0 {
                write!(f, " {name}={value}")?;
            }
        }
        if info.denorms != [DenormMode::Any; 3] {
            write!(f, " denorms={}", info.denorms.iter().format(","))?;
        }
        for (bits, _) in [32, 16].into_iter().zip(info.toward_zero).filter(|mode| mode.1) {
            write!(f, " toward_zero={bits}")?;
        }
        writeln!(f)?;
        for local in &self.shader.locals {
            writeln!(f, "local {} x {}{}", local.elements, local.bits, if local.mixed { " mixed" } else { "" })?;
        }
        for row in self.shader.constant_data.chunks(32) {
            writeln!(f, "data {}", row.iter().format_with(" ", |byte, f| f(&format_args!("{byte:02x}"))))?;
        }
        Ok(())
    }

    fn instruction(&self, f: &mut Formatter, value: Value) -> Result {
        let (instr, srcs, name) = (&self.shader[value], self.shader.srcs(value), self.names[value]);
        let info = instr.op.info();
        match instr.op {
            Op::If => return write!(f, "if {} {{", self.operand(srcs[0], Kind::Bool)),
            Op::Else => return write!(f, "}} else {{"),
            Op::EndIf | Op::EndLoop | Op::EndBlock => return write!(f, "}}"),
            Op::Loop if instr.imm[0] != 0 => return write!(f, "loop %{name} (unroll={}) {{", instr.imm[0]),
            Op::Loop | Op::Block => return write!(f, "{} %{name} {{", info.name),
            Op::Break => return write!(f, "break %{} (edge={})", self.names[instr.break_target()], instr.break_edge()),
            _ => {}
        }
        match instr.lanes {
            0 => {}
            1 => write!(f, "{:<5} %{name} = ", instr.bits)?,
            lanes => write!(f, "{:<5} %{name} = ", format!("{}x{lanes}", instr.bits))?,
        }
        let is_intrinsic = !instr.op.is(Props::ALU) && !matches!(instr.op, Op::Vec | Op::Phi);
        write!(f, "{}{}", if is_intrinsic { "@" } else { "" }, info.name)?;
        if instr.op.is(Props::CONVERSION) {
            write!(f, "{}", instr.bits)?;
        }
        let present = srcs.iter().rposition(|src| src.is_some()).map_or(0, |last| last + 1);
        for (i, &src) in srcs[..present].iter().enumerate() {
            let kind = info.inputs.get(i).map_or(Kind::Any, |input| input.kind);
            write!(f, "{} {}", if i == 0 { "" } else { "," }, self.operand(src, kind))?;
        }
        if !info.indices.is_empty() {
            let indices = info.indices.iter().zip(instr.imm).map(|(&index, imm)| {
                match index::value_names(index).get(imm as usize) {
                    Some(name) => format!("{index}={name}"),
                    None if index == "loop" => format!("loop=%{}", self.names[Value::from_u32(imm)]),
                    None => format!("{index}={imm}"),
                }
            });
            write!(f, " ({})", indices.format(", "))?;
        }
        if !instr.flags.is_empty() {
            write!(f, " [{}]", instr.flags.iter_names().map(|(name, _)| name.to_lowercase()).format(", "))?;
        }
        Ok(())
    }

    fn operand(&self, src: Src, kind: Kind) -> String {
        let instr = &self.shader[src.value()];
        let mut text = match self.shader.as_constant(src) {
            _ if !src.is_some() => return "_".into(),
            Some(constant) if constant.width == 1 => (constant.value != 0).to_string(),
            Some(constant) if kind == Kind::Float && constant.to_f64().is_finite() => match constant.width {
                32 => format!("{:?}:32", constant.to_f64() as f32),
                width => format!("{:?}:{width}", constant.to_f64()),
            },
            Some(constant) if constant.value < 256 => format!("{}:{}", constant.value, constant.width),
            Some(constant) => format!("{:#x}:{}", constant.value, constant.width),
            None if instr.op == Op::Undef => format!("undef:{}", instr.bits),
            None => format!("%{}", self.names[src.value()]),
        };
        if src != self.shader.whole(src.value()) || instr.lanes() > Src::MAX_LANES {
            text.push('.');
            let letters = lane_letters(instr.lanes()).as_bytes();
            text.extend((0..src.lanes()).map(|i| char::from(letters[src.swizzle(i)])));
        }
        text
    }
}
