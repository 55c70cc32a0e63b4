//! Launches compute workgroups, one after another, and takes turns among the waves of each.

use rdnac_isa::Reg;

use crate::access::local::{Lds, Shadowed};
use crate::fault::Result;
use crate::float::Mode;
use crate::program::{Limits, Program};
use crate::wave::registers::Value;
use crate::wave::{Machine, Pause, Wave};
use crate::{Fault, FaultKind, Memory};

/// What float arithmetic does with denormal inputs and results.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Denormals {
    Flush,
    Keep,
}

/// A shader as its binary declares it, and one launch of it.
#[derive(Clone, Debug)]
pub struct Kernel {
    /// The address of the first instruction. Constant data may follow the code in the same region.
    pub code: u64,
    pub wave_size: u32,
    pub vgprs: u32,
    /// Without VCC, which is always there.
    pub sgprs: u32,
    pub lds_bytes: u32,
    /// For each lane.
    pub scratch_bytes: u32,
    pub denormals_f32: Denormals,
    pub denormals_f16_f64: Denormals,
    /// For f32, and then for f16 and f64.
    pub rounds_toward_zero: [bool; 2],
    /// The first values of `s0` and up.
    pub user_sgprs: Vec<u32>,
    /// Whether `ttmp7` gets the workgroup's Y and Z.
    pub loads_group_yz: bool,
    pub workgroup_size: [u32; 3],
    pub groups: [u32; 3],
    /// The most instructions that all waves together may run.
    pub step_budget: u64,
    /// Lets undefined values decide branches and addresses and be stored, for shaders whose source reads such values.
    pub allow_undefined: bool,
    /// Accepts two overlaps that the ISA forbids and LLVM 22 emits: X of a VOPD pair writing a source of Y, and a
    /// wave64 VALU writing its lane mask over a scalar source. Sources are then read first.
    pub allow_llvm_overlaps: bool,
}

impl Default for Kernel {
    /// One invocation, with every register and no LDS or scratch.
    fn default() -> Kernel {
        Kernel {
            code: 0,
            wave_size: 64,
            vgprs: 256,
            sgprs: 106,
            lds_bytes: 0,
            scratch_bytes: 0,
            denormals_f32: Denormals::Flush,
            denormals_f16_f64: Denormals::Keep,
            rounds_toward_zero: [false; 2],
            user_sgprs: Vec::new(),
            loads_group_yz: true,
            workgroup_size: [1; 3],
            groups: [1; 3],
            step_budget: 100_000_000,
            allow_undefined: false,
            allow_llvm_overlaps: false,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Instructions run, counting once for each wave.
    pub instructions: u64,
    /// VALU instructions run, counting once for each active lane.
    pub lane_operations: u64,
    pub waves: u64,
}

impl Kernel {
    fn invocations(&self) -> u32 {
        self.workgroup_size.iter().fold(1, |product: u32, &size| product.saturating_mul(size))
    }

    fn validate(&self) -> Result {
        let rules = [
            (matches!(self.wave_size, 32 | 64), "the wave size must be 32 or 64"),
            ((1..=256).contains(&self.vgprs), "there must be 1 to 256 VGPRs"),
            (self.user_sgprs.len() <= 32, "there are more than 32 user SGPRs"),
            (self.lds_bytes <= 1 << 16, "there is more than 64 KiB of LDS"),
            (self.scratch_bytes <= 1 << 20, "there is more than 1 MiB of scratch for each lane"),
            ((1..=1024).contains(&self.invocations()), "a workgroup must have 1 to 1024 invocations"),
            (self.groups[1].max(self.groups[2]) <= 1 << 16, "there are more than 65536 workgroups in Y or Z"),
            (self.code.is_multiple_of(4), "the code is misaligned"),
        ];
        FaultKind::first_broken(rules, FaultKind::Launch)
    }

    /// A wave of any stage, with its mode, its user SGPRs and its first `lanes` lanes active.
    pub(crate) fn wave(&self, index: u32, lanes: u32, first_user_sgpr: u16) -> Wave {
        let keeps = |denormals, bits| if denormals == Denormals::Keep { bits } else { 0 };
        let rounding = 3 * u8::from(self.rounds_toward_zero[0]) + 12 * u8::from(self.rounds_toward_zero[1]);
        let mode = Mode(rounding | keeps(self.denormals_f32, 0x30) | keeps(self.denormals_f16_f64, 0xc0));
        let mut wave = Wave::new(index, self.wave_size, lanes, self.vgprs, self.scratch_bytes, mode);
        wave.allow_undefined = self.allow_undefined;
        for (n, &value) in (first_user_sgpr..).zip(&self.user_sgprs) {
            wave.registers.set_sgpr(Reg::sgpr(n), Value::known(value));
        }
        wave
    }

    /// Wave `index` of a workgroup, with the registers that the hardware initialises.
    fn launch_wave(&self, group: [u32; 3], index: u32) -> Wave {
        let first = index * self.wave_size;
        let lanes = (self.invocations() - first).min(self.wave_size);
        let mut wave = self.wave(index, lanes, 0);
        let mut set = |reg, value: u32| wave.registers.set_sgpr(reg, Value::known(value));
        set(Reg::ttmp(8), u32::from(self.loads_group_yz) << 30 | index << 25);
        set(Reg::ttmp(9), group[0]);
        if self.loads_group_yz {
            set(Reg::ttmp(7), group[2] << 16 | group[1]);
        }
        let [width, height, _] = self.workgroup_size;
        for lane in 0..lanes {
            let id = first + lane;
            let packed = (id % width) | (id / width % height) << 10 | (id / width / height) << 20;
            wave.registers.set_lane(0, lane as usize, Value::known(packed));
        }
        wave
    }
}

/// What the groups of one launch share, in any stage.
pub(crate) struct Launch<'a> {
    kernel: &'a Kernel,
    program: Program,
    counts: Counts,
    /// The attribute ring, which only vertex shaders have.
    pub ring: Shadowed,
}

impl<'a> Launch<'a> {
    pub fn new(kernel: &'a Kernel, memory: &mut Memory) -> Result<Launch<'a>> {
        let Kernel { wave_size, vgprs, sgprs, allow_llvm_overlaps, .. } = *kernel;
        kernel.validate()?;
        let program = Program::new(memory, kernel.code, Limits { wave_size, vgprs, sgprs, allow_llvm_overlaps })?;
        memory.invalidate_scalar_cache();
        Ok(Launch { kernel, program, counts: Counts::default(), ring: Shadowed::new(0, true) })
    }

    pub fn run(&mut self, waves: &mut [Wave], memory: &mut Memory, group: [u32; 3]) -> std::result::Result<(), Fault> {
        let Launch { kernel, program, counts, ring } = self;
        let lds = &mut Lds::new(kernel.lds_bytes, waves.len());
        counts.waves += waves.len() as u64;
        let mut machine = Machine { program, memory, lds, ring, counts, step_budget: kernel.step_budget };
        run_group(waves, &mut machine).map_err(|(wave, kind)| {
            let pc = waves[wave].pc;
            Fault { kind, offset: (pc as u64).wrapping_mul(4), instruction: program.text(pc), group, wave: wave as u32 }
        })
    }
}

/// Runs every workgroup of a kernel to its end, or to the first fault.
pub fn dispatch(kernel: &Kernel, memory: &mut Memory) -> std::result::Result<Counts, Fault> {
    let mut launch = Launch::new(kernel, memory)?;
    let [width, height, depth] = kernel.groups;
    for group in (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z]))) {
        let wave_count = kernel.invocations().div_ceil(kernel.wave_size);
        let mut waves: Vec<Wave> = (0..wave_count).map(|index| kernel.launch_wave(group, index)).collect();
        launch.run(&mut waves, memory, group)?;
    }
    Ok(launch.counts)
}

/// How far one wave is through the barriers of its workgroup.
#[derive(Clone, Copy, Default)]
struct Progress {
    signalled: u64,
    waited: u64,
    is_waiting: bool,
    has_ended: bool,
}

/// On a fault, says which wave it was.
fn run_group(waves: &mut [Wave], machine: &mut Machine) -> std::result::Result<(), (usize, FaultKind)> {
    let mut progress = vec![Progress::default(); waves.len()];
    while progress.iter().any(|wave| !wave.has_ended) {
        for (index, wave) in waves.iter_mut().enumerate() {
            take_turn(wave, &mut progress, machine).map_err(|kind| (index, kind))?;
        }
    }
    Ok(())
}

/// Runs a wave until it ends, has to wait for others, or has had its share of time.
fn take_turn(wave: &mut Wave, progress: &mut [Progress], machine: &mut Machine) -> Result {
    let (index, is_alone) = (wave.index as usize, progress.len() == 1);
    loop {
        let Progress { signalled, waited, is_waiting, has_ended } = progress[index];
        if has_ended || is_waiting && progress.iter().any(|other| !other.has_ended && other.signalled < waited) {
            return Ok(());
        }
        let own = &mut progress[index];
        own.is_waiting = false;
        let pause = wave.run(machine)?;
        // Only at a barrier does a wave's own waiting decide what others may read. Elsewhere, time passes.
        let at_barrier = matches!(pause, Pause::Signal | Pause::Wait);
        machine.lds.finish(index, if at_barrier { wave.waits.last_ds_released() } else { u64::MAX });
        match pause {
            Pause::Signal | Pause::Wait if is_alone => {}
            Pause::Signal if signalled > waited => return Err(FaultKind::Barrier("two signals without a wait")),
            Pause::Wait if signalled == waited => return Err(FaultKind::Barrier("a wait without a signal never ends")),
            Pause::End if signalled > waited => {
                return Err(FaultKind::Barrier("the wave ends between signal and wait"));
            }
            Pause::Signal => own.signalled += 1,
            Pause::Wait => (own.waited, own.is_waiting) = (waited + 1, true),
            Pause::End => own.has_ended = true,
            Pause::Yield => return Ok(()),
        }
        wave.pc += 1;
    }
}
