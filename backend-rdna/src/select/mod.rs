//! Instruction selection: one walk over the NIR, in order.

mod alu;
mod banks;
mod boolean;
mod control_flow;
mod exec;
mod fragment;
mod halves;
mod image;
mod layout;
mod memory;
mod opcodes;
mod operands;
mod phis;
mod scan;
mod subgroup;
mod widths;

pub use opcodes::{atomic_opcodes, atomic_variant};

use crate::abi::Argument;
use crate::mir::{Bank, Inst, Operand, Program, Role};
use crate::{Error, Fusions, Launch};
use cranelift_entity::{EntitySet, SecondaryMap};
use rdnac_isa::{Opcode, Reg};
use rdnac_nir::analysis::{Analyses, Divergence, Structure, Uses};
use rdnac_nir::op::Props;
use rdnac_nir::{Op, Shader, Stage, Value};

struct Selector<'a> {
    shader: &'a Shader,
    launch: &'a Launch,
    robust: bool,
    fusions: &'a mut Fusions,
    structure: Structure,
    divergence: &'a Divergence,
    uses: &'a Uses,

    /// The values that live in VGPRs, and the Booleans that are valid only in active lanes.
    in_lanes: EntitySet<Value>,
    /// Widened half floats that every user can read as they were.
    mixable: EntitySet<Value>,
    /// Phis that got the operand of their second edge before their `if`.
    preset: EntitySet<Value>,
    program: Program,
    layout: layout::Layout,
    /// Where each value's first lane is.
    homes: SecondaryMap<Value, Operand>,
    /// The block and index of the one VALU instruction that computes a value.
    producers: SecondaryMap<Value, Option<(u32, u32)>>,
    copies: operands::Copies,
    /// The Boolean that SCC holds.
    in_scc: Option<Value>,
    /// An operand that is known to equal EXEC.
    exec_copy: Option<Operand>,
    open: Vec<control_flow::Open>,
    /// The lane masks that leave the current nest of loops, and are not yet prepared.
    closed_masks: Vec<Value>,
    helpers: fragment::Helpers,
    line: u32,
}

pub fn select(
    shader: &Shader,
    Analyses { uses, divergence }: &Analyses,
    launch: &Launch,
    robust: bool,
    fusions: &mut Fusions,
) -> Result<Program, Error> {
    let program = Program {
        blocks: vec![],
        temps: cranelift_entity::PrimaryMap::with_capacity(2 * shader.body.len()),
        waiting: vec![],
        wave_size: launch.wave_size,
        has_two_halves: launch.wave_size == 64 && launch.invocations() > 32,
        scratch_bytes: shader.info.scratch_bytes,
    };
    let structure = Structure::new(shader);
    let mut selector = Selector {
        shader,
        launch,
        robust,
        fusions,
        helpers: fragment::Helpers::new(shader, &structure),
        structure,
        in_lanes: banks::values_in_lanes(shader, divergence),
        mixable: halves::mixable_conversions(shader),
        preset: EntitySet::new(),
        divergence,
        uses,
        program,
        layout: Default::default(),
        homes: shader.side_table(),
        producers: shader.side_table(),
        copies: Default::default(),
        in_scc: None,
        exec_copy: None,
        open: vec![],
        closed_masks: vec![],
        line: 0,
    };
    selector.prologue();
    for (at, &value) in shader.body.iter().enumerate() {
        selector.line = shader[value].line;
        selector.reserve_block(at);
        selector.drop_helpers_at(at);
        selector.instruction(at, value)?;
    }
    selector.emit(Opcode::s_endpgm, Operand::None, &[]);
    selector.early_exit();
    Ok(selector.finish())
}

impl Selector<'_> {
    fn prologue(&mut self) {
        self.start_entry_block();
        let mut defined: Vec<(Reg, Operand)> = vec![];
        for (value, instr) in self.shader.iter() {
            let Some(reg) = Argument::of(instr).map(|argument| self.launch.register_of(argument)) else { continue };
            self.homes[value] =
                defined.iter().find(|(known, _)| *known == reg).map(|&(_, home)| home).unwrap_or_else(|| {
                    let home = self.argument(reg);
                    defined.push((reg, home));
                    home
                });
        }
        match self.launch.stage {
            Stage::Fragment => self.fragment_prologue(),
            // EXEC means nothing when a geometry wave starts. Its exports are what the rasterizer waits for.
            Stage::Vertex => {
                self.emit(Opcode::s_setprio, Operand::None, &[]).mods.imm = 3;
                self.set_exec(Operand::Const(u32::MAX));
            }
            // Workgroups are whole, so only a last wave can lack lanes.
            Stage::Compute => {
                self.exec_copy =
                    self.launch.invocations().is_multiple_of(self.launch.wave_size).then_some(boolean::TRUE)
            }
        }
    }

    fn argument(&mut self, reg: Reg) -> Operand {
        // Trap temporaries are not allocated, so they can be read where they are.
        if (Reg::ttmp(0)..Reg::NULL).contains(&reg) {
            return Operand::Fixed(reg, 1);
        }
        let home = self.program.new_temps(if reg.is_vgpr() { Bank::Vector } else { Bank::Scalar }, 1);
        home.temps().for_each(|temp| self.program.temps[temp].fixed = Some(reg));
        self.placeholder(home);
        home
    }

    fn instruction(&mut self, at: usize, value: Value) -> Result<(), Error> {
        let instr = &self.shader[value];
        match instr.op {
            Op::Vec => self.place_address(value),
            Op::Mov | Op::Phi | Op::ScalarArg | Op::VectorArg => {}
            op if op.is(Props::ALU)
                && let Some(widths @ (to, from)) = widths::unusual_widths(self.shader, value) =>
            {
                let missing = || Error::Unsupported(format!("`{}` from {from} to {to} bits", op.name()));
                self.unusual_alu(value, widths).ok_or_else(missing)?;
            }
            op if op.is(Props::ALU) && instr.bits == 1 => self.boolean(value)?,
            op if op.is(Props::ALU) => self.alu(value)?,
            op if op.is(Props::CONTROL) => self.control_flow(at, value),
            op if op.is(Props::ADDRESSED) => self.memory(value)?,
            Op::CloseLoop => self.close_loop(value),
            Op::LoadBuffer => self.load_vertex_data(value),
            Op::StoreAttribute => self.store_attribute(value),
            Op::Barrier => self.barrier(instr),
            Op::ImageAmd => self.image(value),
            Op::Export => self.export(value),
            Op::ConstantDataAddress => {
                let address = self.define(value);
                self.emit(Opcode::s_add_co_u32, address, &[]).role = Role::ConstantDataAddress;
            }
            Op::LoadInput | Op::LoadInputVertex | Op::LoadInterpolatedInput => self.load_input(value),
            Op::PackedHalves => self.packed_halves(value),
            Op::MatrixMultiplyAdd => self.multiply_matrices(value),
            Op::Clock => self.clock(value),
            Op::DemoteIf => self.demote(at, value),
            Op::Reduce | Op::ClusteredReduce | Op::InclusiveScan | Op::ExclusiveScan => self.scan(value),
            Op::IsHelper => self.is_helper(value),
            _ => self.subgroup(value)?,
        }
        Ok(())
    }

    fn missing(&self, value: Value) -> Error {
        let instr = &self.shader[value];
        Error::Unsupported(format!("`{}` in a {} shader has no instruction", instr.op.name(), self.launch.stage))
    }

    fn push(&mut self, inst: Inst) -> &mut Inst {
        let line = self.line;
        let room = self.emit(inst.opcode, inst.def, &[]);
        *room = inst;
        room.line = line;
        room
    }

    fn emit(&mut self, opcode: Opcode, def: Operand, srcs: &[Operand]) -> &mut Inst {
        if opcode.writes_scc() {
            self.in_scc = None;
        }
        if def.is_exec() || opcode.writes_exec() {
            self.exec_copy = None;
            self.forget_lane_copies();
        }
        // Filled in where it stays, since copying what has just been written field by field stalls the processor.
        let inst = self.program.blocks.last_mut().expect("there is an entry block").insts.push_mut(Inst::BLANK);
        inst.fill(opcode, def, srcs);
        inst.line = self.line;
        inst
    }

    fn copy(&mut self, to: Operand, from: Operand) {
        let (opcode, role) = self.program.way_to_copy(to, from);
        self.emit(opcode, to, &[from]).role = role;
    }

    fn placeholder(&mut self, def: Operand) {
        self.emit(Opcode::s_nop, def, &[]).role = Role::Placeholder;
    }
}
