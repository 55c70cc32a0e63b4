//! What differs between chips.

use crate::Launch;

#[derive(Debug, PartialEq, Eq)]
pub struct Target {
    pub name: &'static str,
    /// `EF_AMDGPU_MACH` in an ELF header.
    pub elf_machine: u32,
    /// VGPRs in one SIMD, counted for wave32.
    pub vgpr_file: u32,
    /// Allocation granule, for wave32.
    pub vgpr_granule: u32,
    pub max_waves: u32,
    pub lds_per_cu: u32,
}

const GFX1201: Target =
    Target { name: "gfx1201", elf_machine: 0x4e, vgpr_file: 1536, vgpr_granule: 24, max_waves: 16, lds_per_cu: 65536 };

pub const MAX_VGPRS: u32 = 256;
/// Not counting VCC.
pub const MAX_SGPRS: u32 = 106;

/// VGPRs are cheap until they cost a wave, but a count that buys nothing hides the ones that matter.
#[derive(Clone, Copy)]
pub(crate) struct VgprBudget {
    /// For overlapping arithmetic, which gains a few cycles.
    pub arithmetic: u32,
    /// For overlapping loads, which gains hundreds.
    pub loads: u32,
    /// Any more would cost a wave.
    pub limit: u32,
}

impl VgprBudget {
    /// Leaves this many free for the gaps that allocation makes.
    pub fn with_slack(self, slack: u32) -> VgprBudget {
        let most = self.limit.saturating_sub(slack);
        VgprBudget { arithmetic: self.arithmetic.min(most), loads: self.loads.min(most), ..self }
    }
}

impl Target {
    pub const ALL: &[Target] = &[GFX1201, Target { name: "gfx1200", elf_machine: 0x48, ..GFX1201 }];

    pub fn named(name: &str) -> Option<&'static Target> {
        Target::ALL.iter().find(|target| target.name.eq_ignore_ascii_case(name))
    }

    /// What the hardware sets aside for a wave that uses this many.
    pub fn allocated_vgprs(&self, used: u32, wave_size: u32) -> u32 {
        used.max(1).next_multiple_of(self.vgpr_granule * 32 / wave_size).min(MAX_VGPRS)
    }

    /// How many waves fit in one SIMD.
    pub fn waves(&self, vgprs: u32, launch: &Launch) -> u32 {
        self.max_waves.min(self.waves_by_vgprs(vgprs, launch)).min(self.waves_by_lds(Self::lds_use(launch), launch))
    }

    pub(crate) fn waves_by_vgprs(&self, vgprs: u32, launch: &Launch) -> u32 {
        let granule = self.vgpr_granule * 32 / launch.wave_size;
        self.vgpr_file * 32 / launch.wave_size / vgprs.max(1).next_multiple_of(granule)
    }

    pub(crate) fn waves_by_lds(&self, bytes: u32, launch: &Launch) -> u32 {
        let waves_per_group = launch.invocations().div_ceil(launch.wave_size);
        let groups = self.lds_per_cu.checked_div(bytes.next_multiple_of(1024));
        groups.map_or(u32::MAX, |groups| (groups * waves_per_group).div_ceil(2))
    }

    /// Each fragment input holds three vertices' worth of a vec4 in LDS.
    pub(crate) fn lds_use(launch: &Launch) -> u32 {
        launch.lds_bytes + 48 * launch.fragment_inputs.len() as u32
    }

    /// The VGPRs that scheduling may fill, for a shader that needs `demand` in its given order.
    pub(crate) fn vgpr_budget(&self, demand: u32, launch: &Launch) -> VgprBudget {
        let granule = self.allocated_vgprs(1, launch.wave_size);
        let keeps_waves = |&vgprs: &u32| self.waves(vgprs, launch) == self.waves(demand, launch);
        let sizes = (self.allocated_vgprs(demand, launch.wave_size)..=MAX_VGPRS).step_by(granule as usize);
        let limit = sizes.take_while(keeps_waves).last().unwrap_or(MAX_VGPRS);
        let with = |headroom: u32| self.allocated_vgprs(demand + headroom, launch.wave_size).min(limit);
        VgprBudget { arithmetic: with(4), loads: with(36), limit }
    }
}
