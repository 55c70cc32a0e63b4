//! What only vertex and fragment waves do: exports, parameter loads and helper lanes.

use rdnac_isa::{Format, Instruction, Opcode, Operand, Reg, flag};

use super::Wave;
use super::registers::{Column, Value, lanes};
use crate::fault::Result;
use crate::graphics::Attribute;
use crate::memory::mask;
use crate::program::{Action, Step};
use crate::{FaultKind, Use};

// Export targets. The colours come first.
pub(crate) const DEPTH: u8 = 8;
pub(crate) const POSITION: u8 = 12;
pub(crate) const PRIMITIVE: u8 = 20;
pub(crate) const DUAL_SOURCE: u8 = 21;

const EVEN_LANES: u64 = u64::MAX / 3;

pub(crate) enum Role {
    /// With the lanes that hold a vertex, and those that hold a primitive.
    Vertex { vertices: u64, primitives: u64, has_parameters: bool },
    /// With the attributes of each of the wave's primitives, and a bit for each target that takes 16-bit channels.
    Fragment {
        covered: u64,
        primitive_mask: u32,
        attributes: Vec<Vec<Attribute>>,
        packed_targets: u32,
        allow_mesa_exports: bool,
        skips_export: bool,
    },
}

struct Export {
    target: u8,
    exec: u64,
    done: bool,
    channels: [Option<Column>; 4],
}

pub(crate) struct Stage {
    role: Role,
    exports: Vec<Export>,
    /// The scalar registers that descend from the first EXEC without `s_wqm`, and so leave every helper out.
    exact_masks: u128,
}

impl Stage {
    pub fn new(role: Role) -> Box<Stage> {
        Box::new(Stage { role, exports: Vec::new(), exact_masks: 1 << Reg::EXEC.0 })
    }

    fn find(&self, target: u8) -> Option<&Export> {
        self.exports.iter().find(|export| export.target == target)
    }

    /// Whether the colours, or the positions, are done.
    fn is_done(&self) -> bool {
        self.exports.iter().any(|export| export.done && export.target != PRIMITIVE)
    }

    fn check_export(&self, &Export { target, exec, done, .. }: &Export, has_store: bool) -> Result {
        let previous = self.exports.last();
        let is_for_vertices = (POSITION..=PRIMITIVE).contains(&target);
        let common = [
            (is_for_vertices == matches!(self.role, Role::Vertex { .. }), "the target belongs to another stage"),
            (self.find(target).is_none(), "the target is exported twice"),
            (target == PRIMITIVE || !self.is_done(), "an export follows the one that is marked done"),
        ];
        FaultKind::first_broken(common, FaultKind::Export)?;
        let rules: &[_] = match self.role {
            Role::Vertex { primitives, .. } if target == PRIMITIVE => &[
                (done, "the primitive export must be marked done"),
                (exec == primitives, "EXEC must be the lanes that hold a primitive"),
            ],
            Role::Vertex { vertices, has_parameters, .. } => &[
                (exec == vertices, "EXEC must be the lanes that hold a vertex"),
                (target == POSITION || self.find(target - 1).is_some(), "positions must go in order, without gaps"),
                (
                    has_parameters || !done || !has_store,
                    "without parameters, stores must be waited for before the last position",
                ),
            ],
            Role::Fragment { covered, allow_mesa_exports, .. } => &[
                (exec & !covered == 0 || allow_mesa_exports, "a helper lane is exported"),
                (previous.is_none_or(|previous| previous.exec == exec), "all exports must have the same EXEC"),
                (target != DEPTH || previous.is_none(), "depth must go first"),
                (
                    (target == DUAL_SOURCE + 1) == previous.is_some_and(|previous| previous.target == DUAL_SOURCE)
                        && !(done && target == DUAL_SOURCE),
                    "the two dual-source targets must go back to back",
                ),
            ],
        };
        FaultKind::first_broken(rules.iter().copied(), FaultKind::Export)
    }

    pub fn check_end(&self) -> Result {
        let rules: &[_] = match self.role {
            Role::Vertex { vertices, primitives, .. } => &[
                (vertices == 0 || self.is_done(), "the wave ends without a position that is marked done"),
                (primitives == 0 || self.find(PRIMITIVE).is_some(), "the wave ends without its primitives"),
            ],
            Role::Fragment { skips_export, .. } => &[(
                self.is_done() || skips_export && self.exports.is_empty(),
                "the wave ends without an export that is marked done",
            )],
        };
        FaultKind::first_broken(rules.iter().copied(), FaultKind::Export)
    }

    fn follow_exact_masks(&mut self, step: &Step) {
        use Opcode::*;
        let Instruction { opcode, defs: [def, _], srcs: [first, second, ..], .. } = step.instruction;
        let bit = |operand: Operand| operand.reg().filter(|reg| reg.0 < 128).map_or(0, |reg| 1u128 << reg.0);
        let (exec, before) = (1 << Reg::EXEC.0, self.exact_masks);
        let sources = match opcode {
            s_mov_b32 | s_mov_b64 | s_and_not1_b32 | s_and_not1_b64 => bit(first),
            // With another mask than EXEC, this may be a branch that only the helpers do not take.
            s_and_b32 | s_and_b64 => (bit(first) | bit(second)) & exec,
            s_and_saveexec_b32 | s_and_saveexec_b64 => exec,
            _ => 0,
        };
        step.writes.iter().for_each(|&reg| self.exact_masks &= !bit(Operand::Reg(reg, 1)));
        if opcode.is_salu() && opcode.writes_exec() && sources == 0 {
            self.exact_masks &= !exec;
        }
        if before & sources != 0 {
            self.exact_masks |= bit(def);
        }
    }
}

/// Every lane of each quad that has one.
pub(crate) fn whole_quads(active: u64) -> u64 {
    let pairs = active | active >> 1;
    ((pairs | pairs >> 2) & (u64::MAX / 15)) * 15
}

impl Wave {
    /// Sets a VGPR at launch, if the shader has it.
    pub fn set_input(&mut self, vgpr: usize, lane: usize, value: Value) {
        if vgpr < self.registers.vgprs() {
            self.registers.set_lane(vgpr, lane, value);
        }
    }

    pub fn exported(&self, target: u8, lane: usize) -> [Option<Value>; 4] {
        let export = self.stage.as_ref().and_then(|stage| stage.find(target));
        std::array::from_fn(|channel| Some(export?.channels[channel].as_ref()?[lane]))
    }

    /// The pixels of a fragment wave that were not discarded.
    pub fn survivors(&self) -> u64 {
        match self.stage.as_deref() {
            Some(Stage { role: Role::Fragment { covered, .. }, exports, .. }) => {
                exports.last().map_or(*covered, |export| export.exec & covered)
            }
            _ => 0,
        }
    }

    /// The lanes of a fragment wave that have no pixel of their own.
    pub fn helpers(&self) -> Option<u64> {
        match self.stage.as_ref()?.role {
            Role::Fragment { covered, .. } => Some(!covered & mask(self.size)),
            Role::Vertex { .. } => None,
        }
    }

    pub(super) fn export(&mut self, instruction: &Instruction) -> Result {
        let (target, done, exec) = (instruction.mods.target, instruction.mods.done, self.exec());
        let column = |source: Operand| {
            source.reg().map(|reg| std::array::from_fn(|lane| self.registers.lane(reg.index(), lane)))
        };
        let export = Export { target, exec, done, channels: std::array::from_fn(|i| column(instruction.srcs[i])) };
        // Each of a pair of lanes carries one source of the even pixel, and then of the odd one.
        let pixels = exec & !self.helpers().unwrap_or(0);
        let read = match target.checked_sub(DUAL_SOURCE) {
            Some(parity) => (pixels >> parity & EVEN_LANES) * 3,
            None => pixels,
        };
        let stage = self.stage.as_ref().ok_or(FaultKind::Export("a compute shader has none"))?;
        stage.check_export(&export, self.waits.has_memory_store())?;
        // Half of a packed pair may be a channel that the shader does not write.
        let is_packed =
            matches!(stage.role, Role::Fragment { packed_targets, .. } if packed_targets >> target & 1 != 0);
        let is_checked = |value: &Value| !is_packed || Value::if_defined(Some(*value)).is_none();
        for column in export.channels.iter().flatten() {
            lanes(read)
                .map(|lane| column[lane])
                .filter(is_checked)
                .try_for_each(|value| self.require(value, Use::Export).map(drop))?;
        }
        if let Some(stage) = &mut self.stage {
            stage.exports.push(export);
        }
        Ok(())
    }

    /// `ds_param_load`, which spreads P0, P10 and P20 over the first three lanes of each quad.
    pub(super) fn load_parameter(&mut self, instruction: &Instruction) -> Result {
        let Some(Role::Fragment { primitive_mask, attributes, .. }) = self.stage.as_ref().map(|stage| &stage.role)
        else {
            return Err(FaultKind::Parameter("only a fragment shader has attributes"));
        };
        if self.require(self.registers.sgpr(Reg::M0), Use::Address)? as u32 & mask(31) as u32 != *primitive_mask {
            return Err(FaultKind::Parameter("M0 does not hold the primitive mask"));
        }
        for lane in lanes(whole_quads(self.exec())) {
            let primitive = (u64::from(primitive_mask >> 16) & mask(lane as u32 / 4)).count_ones() as usize;
            let attribute = attributes[primitive].get(usize::from(instruction.mods.attr));
            let terms = attribute.ok_or(FaultKind::Parameter("the attribute does not exist"))?
                [usize::from(instruction.mods.chan)];
            let term = terms.and_then(|terms| terms.get(lane % 4).copied());
            let value = Value::known(term.unwrap_or(Value::JUNK)).tainted_if(term.is_none());
            self.registers.set_field(instruction.defs[0], lane, 0, 32, value);
        }
        Ok(())
    }

    /// Refuses a store by a helper, and marks what the helpers miss when an instruction runs without them.
    /// `exec` is what the instruction ran with.
    pub(super) fn follow_helpers(&mut self, step: &Step, exec: u64) -> Result {
        let (Some(helpers), Some(stage)) = (self.helpers(), &mut self.stage) else { return Ok(()) };
        let (info, mods) = (step.instruction.opcode.info(), &step.instruction.mods);
        let is_shared = matches!(info.format, Format::Buffer | Format::Global | Format::Image);
        if is_shared && info.has(flag::STORE | flag::ATOMIC) && exec & helpers != 0 {
            return Err(FaultKind::HelperStore((exec & helpers).trailing_zeros()));
        }
        let writes_whole_registers = match &step.action {
            Action::Alu(plan) => plan.writes_whole_registers(),
            Action::Memory(access) => access.halves() == [true; 2],
            Action::Image => !mods.d16,
            _ => false,
        };
        if writes_whole_registers && stage.exact_masks >> Reg::EXEC.0 & 1 != 0 {
            for vgpr in step.writes.iter().filter(|reg| reg.is_vgpr()).map(|reg| reg.index()) {
                for lane in lanes(helpers & whole_quads(exec) & !exec) {
                    self.registers.set_lane(vgpr, lane, self.registers.lane(vgpr, lane).tainted_if(true));
                }
            }
        }
        stage.follow_exact_masks(step);
        Ok(())
    }
}
