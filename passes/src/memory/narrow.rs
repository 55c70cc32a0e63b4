//! Joins neighbouring accesses of 8 and 16 bits into accesses of words.
//!
//! Quantized weights come in blocks whose size is no multiple of four, so where their bytes lie in a word is known
//! only at run time. The words around them are loaded, and shifted into place.

use itertools::Itertools;
use rdnac_nir::analysis::known_bits;
use rdnac_nir::op::Props;
use rdnac_nir::op::index::memory::{DATA, OFFSET, RESOURCE};
use rdnac_nir::{Builder, Flags, Instr, Op, Shader, Src, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// What one load returns.
const MAX_BYTES: u32 = 16;
/// Shifting costs an instruction for each word, which fewer loads than this do not repay.
const MIN_LOADS_REPLACED: u32 = 3;

/// Accesses that differ only in their base, with their positions.
type Group = Vec<(usize, Value)>;

fn bytes(shader: &Shader, access: Value) -> u32 {
    let lanes = shader[access].lanes().max(shader.src(access, DATA).lanes());
    u32::from(shader.accessed_bits(access)) / 8 * lanes as u32
}

/// With `robust`, buffers are left alone: each access must be checked against the bounds on its own.
pub fn join_narrow_accesses(shader: &mut Shader, robust: bool) {
    let mut loads = FxHashMap::<(usize, Src, Src, Flags), Group>::default();
    let (mut stores, mut stretch, mut follows_store) = (Vec::<Group>::new(), 0, false);
    for (at, (value, instr)) in shader.iter().enumerate() {
        let is_narrow = || matches!(shader.accessed_bits(value), 8 | 16) && !instr.flags.contains(Flags::VOLATILE);
        let place = |access: Value| (shader.src(access, RESOURCE), shader.src(access, OFFSET));
        match instr.op {
            Op::LoadSsbo if instr.is_pure() && !robust && is_narrow() => {
                let (resource, offset) = place(value);
                let key = (stretch, resource, offset, instr.flags - Flags::OFFSET_MAY_WRAP);
                loads.entry(key).or_default().push((at, value));
            }
            Op::StoreSsbo | Op::StoreShared if is_narrow() && !(robust && instr.op == Op::StoreSsbo) => {
                let key =
                    |store: Value| (place(store), shader[store].flags - Flags::OFFSET_MAY_WRAP, shader[store].imm[3]);
                match stores.last_mut().filter(|group| follows_store && key(group[0].1) == key(value)) {
                    Some(group) => group.push((at, value)),
                    None => stores.push(vec![(at, value)]),
                }
                follows_store = true;
            }
            op => {
                stretch += usize::from(op.is(Props::CONTROL));
                follows_store &= instr.is_pure();
            }
        }
    }

    // A run of loads takes the place of the first, and a run of stores that of the last.
    let mut runs = FxHashMap::<Value, Vec<Value>>::default();
    for mut group in loads.into_values().chain(stores) {
        group.sort_by_key(|&(_, access)| shader[access].base());
        let mut rest = &group[..];
        while let Some(&(_, first)) = rest.first() {
            let is_load = shader[first].lanes > 0;
            let count = if is_load { loads_in_reach(shader, rest) } else { stores_in_word(shader, &group, rest) };
            let run = rest.split_off(..count.unwrap_or(1)).expect("it was counted");
            let leader = if is_load { run.iter().min() } else { run.iter().max() };
            runs.extend(
                leader
                    .filter(|_| count.is_some())
                    .map(|leader| (leader.1, run.iter().map(|member| member.1).collect())),
            );
        }
    }
    if runs.is_empty() {
        return;
    }
    for (&leader, &store) in runs.iter().flat_map(|(leader, run)| run.iter().map(move |member| (leader, member))) {
        if shader[store].lanes == 0 && store != leader {
            shader[store].op = Op::Undef;
        }
    }
    shader.rewrite(|b, value| {
        match runs.get(&value) {
            Some(run) if b[value].lanes > 0 => load(b, run),
            Some(run) => store(b, value, run),
            None => {}
        }
        b[value].op != Op::Undef
    });
}

/// What an access's offset, without its base, is a multiple of, up to 4.
fn offset_alignment(shader: &Shader, access: Value) -> u32 {
    1 << known_bits(shader, shader.src(access, OFFSET)).low_zeros.min(2)
}

/// How many of these loads to join, if that pays.
fn loads_in_reach(shader: &Shader, loads: &[(usize, Value)]) -> Option<usize> {
    let (start, alignment) = (shader[loads[0].1].base(), offset_alignment(shader, loads[0].1));
    // Loads at a known place in their word become loads of words anyway.
    let reach = (MAX_BYTES - slack(start, alignment)) * u32::from(alignment < 4);
    let fits =
        |&&(_, load): &&(usize, Value)| (shader[load].base() - start).saturating_add(bytes(shader, load)) <= reach;
    let is_split = |&&(_, load): &&(usize, Value)| shader[load].imm[1] < 4;
    let run = || loads.iter().take_while(fits).take_while(is_split);
    let replaced: u32 = run().map(|&(_, load)| bytes(shader, load) / shader[load].imm[1].clamp(1, 2)).sum();
    (replaced >= MIN_LOADS_REPLACED).then(|| run().count())
}

/// How far into its word the byte at `base` can be.
fn slack(base: u32, alignment: u32) -> u32 {
    4 - alignment + base % alignment
}

fn load(b: &mut Builder, run: &[Value]) {
    let (first, [resource, offset]) = (b[run[0]], [RESOURCE, OFFSET].map(|i| b.src(run[0], i)));
    let length = run.iter().map(|&load| b[load].base() - first.base() + bytes(b, load)).fold(0, u32::max);
    let lanes = (length + slack(first.base(), offset_alignment(b, run[0]))).div_ceil(4) as usize;
    let address = b.alu_imm(Op::Iadd, offset, (first.base() % 4).into());
    let aligned = b.alu_imm(Op::Iand, address, !3);
    let instr = Instr::new(Op::LoadSsbo, 32, lanes).with_imm([first.base() & !3, 4]);
    let words = b.emit(instr.with_flags(first.flags | Flags::OFFSET_MAY_WRAP), &[resource, aligned]);
    let shifted: SmallVec<[Src; 4]> = (0..length.div_ceil(4) as usize)
        .map(|i| b.alu(Op::AlignByte, &[words.lane((i + 1).min(lanes - 1)), words.lane(i), address]))
        .collect();
    for &load in run {
        let (start, bits) = (b[load].base() - first.base(), b[load].bits);
        let lanes = b.vec_of(b[load].lanes(), |b, lane| {
            let byte = start + lane as u32 * u32::from(bits / 8);
            let (word, within) = (byte as usize / 4, byte % 4);
            let part = match within + u32::from(bits / 8) {
                ..=4 => b.alu_imm(Op::Ushr, shifted[word], (8 * within).into()),
                _ => {
                    let within = b.u32(within);
                    b.alu(Op::AlignByte, &[shifted[word + 1], shifted[word], within])
                }
            };
            b.convert(Op::U2u, bits, part)
        });
        b.replace(load, lanes);
    }
}

/// How many of these stores fill the word that the first one starts. No other store of their group may touch it.
fn stores_in_word(shader: &Shader, group: &Group, stores: &[(usize, Value)]) -> Option<usize> {
    let (first, end_of) = (stores[0].1, |store: Value| shader[store].base().saturating_add(bytes(shader, store)));
    let (start, bits) = (shader[first].base(), shader.accessed_bits(first));
    let count = stores.iter().take_while(|&&(_, store)| shader[store].base() - start < 4).count();
    let members = || stores[..count].iter().map(|&(_, store)| store);
    let before = &group[..group.len() - stores.len()];
    let fills =
        members().tuple_windows().all(|(a, b)| end_of(a) == shader[b].base() && shader.accessed_bits(b) == bits)
            && members().next_back().map(end_of) == start.checked_add(4)
            && before.iter().rev().take(8).all(|&(_, store)| end_of(store) <= start);
    (count > 1 && fills && start % 4 == 0 && offset_alignment(shader, first) == 4).then_some(count)
}

fn store(b: &mut Builder, leader: Value, run: &[Value]) {
    let lanes: SmallVec<[Src; 4]> = run.iter().flat_map(|&store| b.src(store, DATA).scalars()).collect();
    b.srcs_mut(leader)[DATA] = b.vec(&lanes);
    (b[leader].imm[0], b[leader].imm[1]) = (b[run[0]].base(), 4);
    b[leader].flags = run.iter().map(|&store| b[store].flags).collect();
}
