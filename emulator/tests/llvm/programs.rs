//! Kernels with control flow, or in which invocations reach each other and memory.

use crate::{COUNT, Case, GROUP, Lane};

/// Every `a` of the invocation's wave.
fn wave(l: Lane<'_>) -> &[u32] {
    &l.inputs[l.id - l.id % l.wave_size..][..l.wave_size]
}

fn collatz(start: u32) -> u32 {
    std::iter::successors(Some(start), |&n| (n != 1).then(|| if n % 2 == 0 { n / 2 } else { 3 * n + 1 })).count() as u32
}

/// A lane's first element of a WMMA, where every lane gives `a` as its bytes of A and `b` as those of B.
fn matrix_element(l: Lane) -> u32 {
    let (base, lane) = (l.id - l.id % l.wave_size, l.id % l.wave_size);
    let row = lane / 16 % 2 * 8 + lane / 32 * 4;
    let products = (0..l.wave_size / 16).flat_map(|group| (0..4).map(move |byte| (base + 16 * group, 8 * byte)));
    let sum = products
        .map(|(at, shift)| (l.inputs[at + row] >> shift & 255) * (l.inputs[COUNT + at + lane % 16] >> shift & 255));
    sum.sum::<u32>() * (64 / l.wave_size as u32)
}

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    ("divergent_loop", "%m = and i32 %a, 255 | %s = add i32 %m, 1 | br label %loop
        loop: | %n = phi i32 [%s, %entry], [%next, %loop] | %k = phi i32 [0, %entry], [%r, %loop]
        %odd = trunc i32 %n to i1 | %t = mul i32 %n, 3 | %up = add i32 %t, 1 | %down = lshr i32 %n, 1
        %next = select i1 %odd, i32 %up, i32 %down | %r = add i32 %k, 1 | %done = icmp eq i32 %n, 1
        br i1 %done, label %end, label %loop
        end:", |l| collatz((l.a & 255) + 1)),
    ("switch", "%k = and i32 %c, 3 | %d = or i32 %b, 1 | switch i32 %k, label %end [i32 0, label %x  i32 1, label %y]
        x: | %q = udiv i32 %a, %d | br label %y
        y: | %p = phi i32 [%q, %x], [%a, %entry] | %u = urem i32 %p, 1001 | %v = udiv i32 %d, 7 | %z = mul i32 %u, %v
        br label %end
        end: | %r = phi i32 [%z, %y], [9, %entry]",
        |l| match l.c & 3 { k @ 0..2 => ((if k == 0 { l.a / (l.b | 1) } else { l.a }) % 1001).wrapping_mul((l.b | 1) / 7), _ => 9 }),
    ("nested_break", "%n = and i32 %a, 7 | br label %outer
        outer: | %i = phi i32 [0, %entry], [%i1, %latch] | %s = phi i32 [%b, %entry], [%t1, %latch] | br label %inner
        inner: | %j = phi i32 [0, %outer], [%j1, %more] | %t = phi i32 [%s, %outer], [%t1, %more]
        %low = and i32 %t, 31 | %stop = icmp eq i32 %low, 0 | br i1 %stop, label %end, label %more
        more: | %m = mul i32 %t, 5 | %t1 = add i32 %m, %i | %j1 = add i32 %j, 1 | %again = icmp ult i32 %j, %n
        br i1 %again, label %inner, label %latch
        latch: | %i1 = add i32 %i, 1 | %go = icmp ult i32 %i, 2 | br i1 %go, label %outer, label %end
        end: | %r = phi i32 [%i, %inner], [%t1, %latch]",
        |l| {
            let mut steps = (0..3).flat_map(|i| (0..=l.a & 7).map(move |_| i));
            let (Ok(r) | Err(r)) = steps.try_fold(l.b, |t, i| if t & 31 == 0 { Err(i) } else { Ok(t.wrapping_mul(5).wrapping_add(i)) });
            r
        }),
    ("waterfall", "%v = insertelement <16 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10,
        i32 11, i32 12, i32 13, i32 14, i32 15, i32 16>, i32 %b, i32 3
        %u = shufflevector <16 x i32> %v, <16 x i32> %v, <32 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6,
        i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15,
            i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13,
        i32 14, i32 15>
        %i = and i32 %a, 31 | %r = extractelement <32 x i32> %u, i32 %i",
        |l| if l.a & 15 == 3 { l.b } else { (l.a & 15) + 1 }),
    ("ballot", "%odd = trunc i32 %a to i1 | %m = call i64 @llvm.amdgcn.ballot.i64(i1 %odd)
        %n = call i64 @llvm.ctpop(i64 %m) | %r = trunc i64 %n to i32",
        |l| wave(l).iter().map(|a| a & 1).sum()),
    ("read_lanes", "%x = call i32 @llvm.amdgcn.readfirstlane(i32 %a)
        %y = call i32 @llvm.amdgcn.readlane(i32 %a, i32 13)
        %z = xor i32 %x, %y | %r = call i32 @llvm.amdgcn.writelane(i32 %z, i32 5, i32 %b)",
        |l| if l.id % l.wave_size == 5 { wave(l)[0] ^ wave(l)[13] } else { l.b }),
    ("lane_index", "%x = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 %a)
        %r = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %x)",
        |l| l.a.wrapping_add((l.id % l.wave_size) as u32)),
    ("row_shift", "%x = call i32 @llvm.amdgcn.update.dpp(i32 %b, i32 %a, i32 275, i32 15, i32 15, i1 0)
        %r = add i32 %x, %c",
        |l| l.c.wrapping_add(if l.id % 16 < 3 { l.b } else { l.inputs[l.id - 3] })),
    ("quad_and_eight", "%x = call i32 @llvm.amdgcn.update.dpp(i32 0, i32 %a, i32 27, i32 15, i32 15, i1 1)
        %r = call i32 @llvm.amdgcn.mov.dpp8(i32 %x, i32 342391)", |l| l.inputs[l.id ^ 4]),
    ("across_rows", "%r = call i32 @llvm.amdgcn.permlanex16(i32 %a, i32 %a, i32 -1985229329, i32 19088743, i1 0, i1 0)",
        |l| l.inputs[l.id ^ 31]),
    ("shuffle", "%x = shl i32 %b, 2 | %y = call i32 @llvm.amdgcn.ds.bpermute(i32 %x, i32 %a)
        %r = call i32 @llvm.amdgcn.ds.swizzle(i32 %y, i32 2079)",
        |l| wave(l)[l.inputs[COUNT + (l.id ^ 2)] as usize % l.wave_size]),
    ("reduce", "%r = call i32 @llvm.amdgcn.wave.reduce.umax(i32 %a, i32 1)", |l| *wave(l).iter().max().unwrap()),
    ("lds_reverse", "%p = getelementptr i32, ptr addrspace(3) null, i32 %local | store i32 %a, ptr addrspace(3) %p
        %p2 = getelementptr i32, ptr addrspace(3) %p, i32 128 | store i32 %b, ptr addrspace(3) %p2
        fence syncscope(\"workgroup\") release | call void @llvm.amdgcn.s.barrier()
        fence syncscope(\"workgroup\") acquire
        %i = xor i32 %local, 127 | %q = getelementptr i32, ptr addrspace(3) null, i32 %i
        %x = load i32, ptr addrspace(3) %q
        %q2 = getelementptr i32, ptr addrspace(3) %q, i32 128 | %y = load i32, ptr addrspace(3) %q2
        %r = sub i32 %x, %y",
        |l| l.inputs[l.id ^ 127].wrapping_sub(l.inputs[COUNT + (l.id ^ 127)])),
    ("lds_sum", "%p = inttoptr i32 64 to ptr addrspace(3) | store i32 0, ptr addrspace(3) %p
        fence syncscope(\"workgroup\") release | call void @llvm.amdgcn.s.barrier()
        fence syncscope(\"workgroup\") acquire
        %old = atomicrmw add ptr addrspace(3) %p, i32 %a syncscope(\"workgroup\") monotonic
        fence syncscope(\"workgroup\") release | call void @llvm.amdgcn.s.barrier()
        fence syncscope(\"workgroup\") acquire
        %r = load i32, ptr addrspace(3) %p",
        |l| l.inputs[l.id - l.id % GROUP..][..GROUP].iter().fold(0, |sum, &a| sum.wrapping_add(a))),
    ("scratch_array", "%array = alloca [300 x i32], addrspace(5) | br label %fill
        fill: | %i = phi i32 [0, %entry], [%i1, %fill] | %p = getelementptr i32, ptr addrspace(5) %array, i32 %i
        %v = mul i32 %i, %b
        store volatile i32 %v, ptr addrspace(5) %p | %i1 = add i32 %i, 1 | %go = icmp ult i32 %i1, 300
        br i1 %go, label %fill, label %end
        end: | %k = and i32 %a, 255 | %q = getelementptr i32, ptr addrspace(5) %array, i32 %k
        %r = load volatile i32, ptr addrspace(5) %q",
        |l| (l.a & 255).wrapping_mul(l.b)),
    ("global_atomics", "%p = getelementptr i32, ptr addrspace(1) %out, i32 %id
        %x = atomicrmw xchg ptr addrspace(1) %p, i32 %a syncscope(\"agent\") seq_cst
        %y = atomicrmw max ptr addrspace(1) %p, i32 %b syncscope(\"agent\") seq_cst
        %z = cmpxchg ptr addrspace(1) %p, i32 %a, i32 %c seq_cst seq_cst
        %w = atomicrmw nand ptr addrspace(1) %p, i32 %b syncscope(\"agent\") monotonic
        %r = load volatile i32, ptr addrspace(1) %p",
        |l| !(l.b & if l.a as i32 >= l.b as i32 { l.c } else { l.b })),
    ("narrow_loads", "%p = getelementptr i8, ptr addrspace(4) %in, i32 %id | %x = load i8, ptr addrspace(4) %p
        %xs = sext i8 %x to i16
        %q = getelementptr i16, ptr addrspace(4) %in, i32 %id | %y = load i16, ptr addrspace(4) %q
        %u = insertelement <2 x i16> poison, i16 %xs, i32 0 | %v = insertelement <2 x i16> %u, i16 %y, i32 1
        %r = bitcast <2 x i16> %v to i32",
        |l| u32::from((l.inputs[l.id / 4] >> (l.id % 4 * 8)) as i8 as u16) | l.inputs[l.id / 2] >> (l.id % 2 * 16) << 16),
    ("buffer_bounds", "%i = and i32 %b, 4092
        %v = call <2 x i32> @llvm.amdgcn.raw.buffer.load(<4 x i32> %buffer, i32 %i, i32 0, i32 0)
        %x = extractelement <2 x i32> %v, i32 0 | %y = extractelement <2 x i32> %v, i32 1
        %z = call i32 @llvm.amdgcn.s.buffer.load(<4 x i32> %buffer, i32 8, i32 0) | %s = xor i32 %x, %y
        %r = xor i32 %s, %z",
        |l| l.inputs.iter().skip(l.b as usize / 4 % 1024).take(2).fold(l.inputs[2], |all, word| all ^ word)),
    ("image_load", "%x = and i32 %a, 15 | %y = and i32 %b, 31
        %f = call float @llvm.amdgcn.image.load.2d(i32 4, i32 %x, i32 %y, <8 x i32> %image, i32 0, i32 0)",
        |l| if l.b & 16 != 0 { 0 } else { ((l.inputs[(l.b as usize & 15) * 16 + (l.a as usize & 15)] >> 16 & 255) as f32 / 255.0).to_bits() }),
    ("image_sample", "%i = and i32 %a, 63 | %x = uitofp i32 %i to float | %s = fmul float %x, 0.0625
        %f = call float @llvm.amdgcn.image.sample.l.o.2d(i32 2, i32 257, float %s, float 0.5, float %fb,
        <8 x i32> %image, <4 x i32> %sampler, i1 0, i32 0, i32 0)",
        |l| ((l.inputs[9 * 16 + (l.a as usize + 1) % 16] >> 8 & 255) as f32 / 255.0).to_bits()),
    ("image_atomic", "%x = and i32 %id, 15 | %y = lshr i32 %id, 4
        call void @llvm.amdgcn.image.store.2d(float %fa, i32 1, i32 %x, i32 %y, <8 x i32> %target, i32 0, i32 0)
        %o = call i32 @llvm.amdgcn.image.atomic.umin.2d(i32 %b, i32 %x, i32 %y, <8 x i32> %target, i32 0, i32 0)
        %n = call i32 @llvm.amdgcn.image.atomic.cmpswap.2d(i32 %c, i32 %b, i32 %x, i32 %y, <8 x i32> %target, i32 0,
        i32 0) | %r = sub i32 %o, %n",
        |l| l.a - l.a.min(l.b)),
];

#[rustfmt::skip]
pub const MATRIX_32: Case = ("matrix", "%u = insertelement <2 x i32> poison, i32 %a, i32 0
        %x = insertelement <2 x i32> %u, i32 %a, i32 1
    %v = insertelement <2 x i32> poison, i32 %b, i32 0 | %y = insertelement <2 x i32> %v, i32 %b, i32 1
    %d = call <8 x i32> @llvm.amdgcn.wmma.i32.16x16x16.iu8(i1 0, <2 x i32> %x, i1 0, <2 x i32> %y,
        <8 x i32> zeroinitializer, i1 0)
    %r = extractelement <8 x i32> %d, i32 0", matrix_element);

#[rustfmt::skip]
pub const MATRIX_64: Case = ("matrix", "%d = call <4 x i32> @llvm.amdgcn.wmma.i32.16x16x16.iu8(i1 0, i32 %a, i1 0,
        i32 %b, <4 x i32> zeroinitializer, i1 0)
    %r = extractelement <4 x i32> %d, i32 0", matrix_element);
