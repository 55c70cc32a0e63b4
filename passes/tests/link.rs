//! A linked pair of shaders gives the same colours in the interpreter, through fewer slots.

use proptest::prelude::*;
use rdnac_nir::interpreter::{Call, Environment, Interpreter, Lane, Stop};
use rdnac_nir::op::index::slot;
use rdnac_nir::pipeline::Graphics;
use rdnac_nir::{Op, Shader, text, validate};
use rdnac_passes::{
    apply_state, consumed_slots, forward_constants, move_to_vertex_shader, pack_inputs, pack_varyings, remove_dead_code,
};
use std::collections::{BTreeMap, BTreeSet};

/// By slot and component.
type Outputs = BTreeMap<[u32; 2], Lane>;

/// One vertex of a triangle, or the pixel that those in `corners` enclose.
#[derive(Default)]
struct Invocation {
    index: u64,
    corners: Vec<Outputs>,
    outputs: Outputs,
}

fn word(x: f32) -> Lane {
    Some(x.to_bits().into())
}

impl Environment for Invocation {
    fn intrinsic(&mut self, call: &Call, result: &mut [Lane]) -> Result<(), Stop> {
        let [first, second, ..] = call.instr.imm;
        let at = |corner: usize| self.corners[corner].get(&[first, second]).copied().unwrap_or(Some(0));
        let float = |lane: Lane| f32::from_bits(lane.expect("it is defined") as u32);
        match call.instr.op {
            Op::StoreOutput => _ = self.outputs.insert([first, second], call.operand(0, 0)),
            Op::LoadPushConstant => result[0] = word(100.0 + first as f32),
            Op::LoadInput if self.corners.is_empty() => {
                result[0] = word(((self.index + 1).pow(2) * u64::from(1 + 4 * first + second)) as f32)
            }
            Op::LoadInput => result[0] = at(0),
            Op::LoadBarycentric => result.copy_from_slice(&[word(0.125 * (1 + first + 2 * second) as f32), word(0.25)]),
            Op::LoadBarycentricAtOffset => result.copy_from_slice(&[call.operand(0, 0), call.operand(0, 1)]),
            Op::LoadInterpolatedInput => {
                let ([a, b, c], [i, j]) = ([0, 1, 2].map(at).map(float), [0, 1].map(|n| float(call.operand(0, n))));
                result[0] = word(a + i * (b - a) + j * (c - a));
            }
            op => return Err(Stop::Unsupported(op.name())),
        }
        Ok(())
    }
}

fn run(shader: &Shader, mut invocation: Invocation) -> Outputs {
    validate(shader).unwrap_or_else(|error| panic!("{error}\n{shader}"));
    Interpreter::new(shader).run(1, &mut invocation, &mut 100_000).expect("the shader runs");
    invocation.outputs
}

fn draw(vertex: &Shader, fragment: &Shader) -> Outputs {
    let corners = (0..3).map(|index| run(vertex, Invocation { index, ..Default::default() })).collect();
    run(fragment, Invocation { corners, ..Default::default() })
}

fn parse(stage: &str, body: &str) -> Shader {
    text::parse(&format!("shader {stage}\n{body}")).unwrap_or_else(|error| panic!("{error}\n{body}"))
}

fn places(shader: &Shader, op: Op) -> BTreeSet<[u32; 2]> {
    shader.iter().filter(|(_, instr)| instr.op == op).map(|(_, instr)| [instr.imm[0], instr.imm[1]]).collect()
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
enum Written {
    Nothing,
    Constant(u32),
    Pushed(u32),
    Attribute(u32),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Read {
    Never,
    Flat,
    Smooth,
    Linear,
    Centroid,
}

/// Links shaders with these varyings, and checks that the colours stay the same.
fn linked(varyings: &[(Written, Read)]) -> (Shader, Shader) {
    let mut vertex = String::new();
    for n in 0..128 {
        vertex += &format!("32 %a{n} = @load_input (slot={}, component={})\n", n / 4, n % 4);
        vertex += &format!("32 %p{n} = @load_push_constant _, 0:32 (base={}, align=4)\n", 4 * n);
    }
    let mut fragment = "32x2 %Smooth = @load_barycentric (linear=0, at=center)
        32x2 %Linear = @load_barycentric (linear=1, at=center)
        32x2 %Centroid = @load_barycentric (linear=0, at=centroid)\n"
        .to_string();
    for (n, &(written, read)) in varyings.iter().enumerate() {
        let place = format!("(slot={}, component={})", n / 4, n % 4);
        vertex += &match written {
            Written::Nothing => String::new(),
            Written::Constant(x) => format!("@store_output {}:32 {place}\n", (x as f32).to_bits()),
            Written::Pushed(n) => format!("@store_output %p{n} {place}\n"),
            Written::Attribute(n) => format!("@store_output %a{n} {place}\n"),
        };
        let load = match read {
            Read::Never => continue,
            Read::Flat => "@load_input".into(),
            mode => format!("@load_interpolated_input %{mode:?}"),
        };
        fragment += &format!("32 %v{n} = {load} {place}\n@store_output %v{n} {place}\n");
    }
    let (mut vertex, mut fragment) = (parse("vertex", &vertex), parse("fragment", &fragment));
    let before = draw(&vertex, &fragment);
    forward_constants(&vertex, &mut fragment);
    remove_dead_code(&mut fragment);
    pack_varyings(&mut vertex, Some(&mut fragment));
    assert_eq!(draw(&vertex, &fragment), before, "\n{vertex}\n{fragment}");
    (vertex, fragment)
}

#[test]
fn unread_varyings_go_with_what_computes_them() {
    use {Read::*, Written::*};
    let (vertex, fragment) =
        linked(&[(Attribute(0), Never), (Constant(3), Smooth), (Nothing, Flat), (Attribute(9), Smooth)]);
    assert_eq!(places(&vertex, Op::LoadInput), [[2, 1]].into());
    assert_eq!(places(&vertex, Op::StoreOutput), [[0, 0]].into());
    assert_eq!(consumed_slots(&fragment), 1);
}

#[test]
fn a_full_interface_stays_within_the_locations() {
    let read = |n| if n < 125 { Read::Smooth } else { Read::Flat };
    let (vertex, _) = linked(&(0..128).map(|n| (Written::Attribute(n), read(n))).collect::<Vec<_>>());
    assert_eq!(places(&vertex, Op::StoreOutput).last(), Some(&[slot::LOCATIONS - 1, 3]));
}

#[test]
fn built_ins_keep_their_slots_without_a_fragment_shader() {
    let stores = [3, slot::POSITION, slot::CLIP_DISTANCE].map(|slot| format!("@store_output %a (slot={slot})\n"));
    let mut vertex = parse("vertex", &format!("32 %a = @load_input\n{}", stores.concat()));
    pack_varyings(&mut vertex, None);
    assert_eq!(places(&vertex, Op::StoreOutput), [[slot::POSITION, 0], [slot::CLIP_DISTANCE, 0]].into());
}

#[test]
fn interpolation_at_a_sample_uses_the_standard_locations() {
    let locations: [&[[f32; 2]]; 3] = [
        &[[0.75, 0.75], [0.25, 0.25]],
        &[[0.375, 0.125], [0.875, 0.375], [0.125, 0.625], [0.625, 0.875]],
        &[
            [0.5625, 0.3125],
            [0.4375, 0.6875],
            [0.8125, 0.5625],
            [0.3125, 0.1875],
            [0.1875, 0.8125],
            [0.0625, 0.4375],
            [0.6875, 0.9375],
            [0.9375, 0.0625],
        ],
    ];
    for pattern in locations {
        for (sample, location) in pattern.iter().enumerate() {
            let body = format!(
                "32x2 %at = @load_barycentric_at_sample {sample}:32
                @store_output %at.x (component=0)
                @store_output %at.y (component=1)"
            );
            let mut fragment = parse("fragment", &body);
            apply_state(&mut fragment, &Graphics { samples: pattern.len() as u32, ..Graphics::default() });
            let offsets: Vec<Lane> = run(&fragment, Invocation::default()).into_values().collect();
            assert_eq!(offsets, location.map(|x| word(x - 0.5)), "sample {sample} of {}", pattern.len());
        }
    }
}

#[test]
fn operations_move_only_if_they_commute_with_interpolation() {
    let vertex = "32 %a = @load_input (component=0)
        32 %b = @load_input (component=1)
        32 %u = @load_push_constant _, 0:32 (align=4)
        @store_output %a (component=0)
        @store_output %b (component=1)
        @store_output %u (component=2)";
    let (smooth, linear, flat) =
        ("@load_interpolated_input %smooth", "@load_interpolated_input %linear", "@load_input");
    for (loads, code, varyings) in [
        ([smooth; 3], "32 %n = fneg %b\n32 %r = fadd %a, %n", 1),
        ([smooth, smooth, flat], "32 %r = ffma %u, %a, %b", 1),
        ([smooth; 3], "32 %m = fmul %u, %a\n32 %r = fadd %m, %b", 1),
        ([flat, flat, smooth], "32 %m = fmul %a, %b\n32 %r = fmax %u, %m", 1),
        ([smooth; 3], "32 %r = fmul %a, %b", 2),
        ([smooth; 3], "32 %r = fmin %a, %u", 2),
        ([smooth; 3], "32 %r = fadd %a, %b [no_reassoc]", 2),
        ([smooth, linear, flat], "32 %r = fadd %a, %b", 2),
        ([smooth, flat, flat], "32 %r = fadd %a, %b", 2),
        ([smooth; 3], "32 %s = fadd %a, %b\n32 %r = fmul %s, %a", 2),
        ([smooth; 3], "32 %s = fadd %a, %b\n32 %t = fadd %s, %u\n32 %r = fmul %s, %t", 2),
    ] {
        let [a, b, u] = loads;
        let fragment = format!(
            "32x2 %smooth = @load_barycentric (linear=0)
            32x2 %linear = @load_barycentric (linear=1)
            32 %a = {a} (component=0)
            32 %b = {b} (component=1)
            32 %u = {u} (component=2)
            {code}
            @store_output %r"
        );
        let (mut vertex, mut fragment) = (parse("vertex", vertex), parse("fragment", &fragment));
        let before = draw(&vertex, &fragment);
        remove_dead_code(&mut fragment);
        move_to_vertex_shader(&mut vertex, &mut fragment);
        remove_dead_code(&mut fragment);
        pack_varyings(&mut vertex, Some(&mut fragment));
        assert_eq!((draw(&vertex, &fragment), places(&vertex, Op::StoreOutput).len()), (before, varyings), "{code}");
    }
}

#[test]
fn inputs_packed_alone_say_where_they_come_from() {
    let body = "32x2 %at = @load_barycentric
        32 %a = @load_input (slot=2, component=1)
        32 %b = @load_interpolated_input %at (slot=7, component=3)
        32 %c = @load_interpolated_input %at (slot=9)";
    let mut fragment = parse("fragment", body);
    assert_eq!(pack_inputs(&mut fragment), [Some([7, 3]), Some([9, 0]), None, None, Some([2, 1])]);
    assert_eq!(places(&fragment, Op::LoadInterpolatedInput), [[0, 0], [0, 1]].into());
    assert_eq!(places(&fragment, Op::LoadInput), [[1, 0]].into());
}

fn varying() -> impl Strategy<Value = (Written, Read)> {
    let written = prop_oneof![
        1 => Just(Written::Nothing),
        1 => (0..4u32).prop_map(Written::Constant),
        1 => (0..4u32).prop_map(Written::Pushed),
        5 => (0..24u32).prop_map(Written::Attribute),
    ];
    (written, prop::sample::select(vec![Read::Never, Read::Flat, Read::Smooth, Read::Linear, Read::Centroid]))
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_interface_takes_the_fewest_slots(varyings in prop::collection::vec(varying(), 0..100)) {
        let (vertex, fragment) = linked(&varyings);
        let distinct = |is_wanted: fn(Written, Read) -> bool| {
            let wanted = varyings.iter().filter(|&&(written, read)| read != Read::Never && is_wanted(written, read));
            wanted.map(|&(written, _)| written).collect::<BTreeSet<_>>().len()
        };
        let smooth = distinct(|written, read| matches!(written, Written::Attribute(_)) && read != Read::Flat);
        let flat = distinct(|written, read| matches!(written, Written::Attribute(_)) && read == Read::Flat);
        let uniform = distinct(|written, _| matches!(written, Written::Pushed(_)));
        prop_assert_eq!(places(&vertex, Op::StoreOutput).len(), smooth + flat + uniform);
        let fewest = (smooth + flat + uniform).div_ceil(4).max(smooth.div_ceil(4) + flat.div_ceil(4));
        prop_assert_eq!(consumed_slots(&fragment).count_ones() as usize, fewest);

        // Only a value that no vertex differs in may be read flat from an interpolated slot.
        let smooth_slots: BTreeSet<u32> = places(&fragment, Op::LoadInterpolatedInput).iter().map(|place| place[0]).collect();
        let [first, second] = [0, 1].map(|index| run(&vertex, Invocation { index, ..Default::default() }));
        for place in places(&fragment, Op::LoadInput).iter().filter(|place| smooth_slots.contains(&place[0])) {
            prop_assert_eq!(first[place], second[place]);
        }
    }
}
