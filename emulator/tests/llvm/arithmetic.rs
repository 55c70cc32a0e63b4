//! Kernels in which each invocation computes from its own inputs alone.

use half::f16;

use crate::{Case, Lane};

fn f(bits: u32) -> f32 {
    f32::from_bits(bits)
}

fn h(bits: u32) -> f32 {
    f16::from_bits(bits as u16).to_f32()
}

fn to_half(value: f32) -> f32 {
    f16::from_f32(value).to_f32()
}

fn float(value: f32) -> u32 {
    if value.is_nan() { 0x7fc0_0000 } else { value.to_bits() }
}

fn long(bits: u32) -> u64 {
    bits as i32 as u64
}

fn fold(value: u64) -> u32 {
    (value >> 32 ^ value) as u32
}

fn packed(l: Lane, each: fn(u16, u16) -> u16) -> u32 {
    u32::from(each(l.a as u16, l.b as u16)) | u32::from(each((l.a >> 16) as u16, (l.b >> 16) as u16)) << 16
}

/// Ends a kernel whose result is the 64-bit `%w`.
macro_rules! wide {
    ($body:literal) => {
        concat!($body, "| %high = lshr i64 %w, 32 | %both = xor i64 %high, %w | %r = trunc i64 %both to i32")
    };
}

#[rustfmt::skip]
pub const CASES: &[Case] = &[
    ("add_sub", "%x = add i32 %a, %b | %y = add i32 %x, 1000 | %r = sub i32 %y, %c",
        |l| l.a.wrapping_add(l.b).wrapping_add(1000).wrapping_sub(l.c)),
    ("multiply", "%x = mul i32 %a, %b | %r = add i32 %x, %c", |l| l.a.wrapping_mul(l.b).wrapping_add(l.c)),
    ("multiply24", "%x = ashr i32 %a, 8 | %y = ashr i32 %b, 9 | %z = mul i32 %x, %y | %r = add i32 %z, %c",
        |l| ((l.a as i32 >> 8).wrapping_mul(l.b as i32 >> 9) as u32).wrapping_add(l.c)),
    ("divide", "%x = or i32 %b, 1 | %r = udiv i32 %a, %x", |l| l.a / (l.b | 1)),
    ("remainder", "%x = and i32 %b, -2147418114 | %y = or i32 %x, 2 | %r = srem i32 %a, %y",
        |l| (l.a as i32 % (l.b & 0x8000_fffe | 2) as i32) as u32),
    ("logic", "%x = and i32 %a, %b | %n = xor i32 %a, -1 | %y = and i32 %n, %c | %r = or i32 %x, %y",
        |l| l.a & l.b | !l.a & l.c),
    ("shifts", "%n = and i32 %b, 31 | %x = shl i32 %a, %n | %y = ashr i32 %c, %n | %z = lshr i32 %x, 3
        %r = xor i32 %y, %z",
        |l| l.a << (l.b & 31) >> 3 ^ (l.c as i32 >> (l.b & 31)) as u32),
    ("funnel", "%r = call i32 @llvm.fshr(i32 %a, i32 %b, i32 %c)",
        |l| ((u64::from(l.a) << 32 | u64::from(l.b)) >> (l.c & 31)) as u32),
    ("fields", "%x = shl i32 %a, 7 | %y = ashr i32 %x, 20 | %z = lshr i32 %b, 5 | %m = and i32 %z, 511
        %r = xor i32 %y, %m",
        |l| ((l.a as i32) << 7 >> 20) as u32 ^ l.b >> 5 & 511),
    ("counts", "%x = call i32 @llvm.ctpop(i32 %a) | %y = call i32 @llvm.ctlz(i32 %b, i1 0)
        %z = call i32 @llvm.cttz(i32 %a, i1 0)
        %s = mul i32 %x, %y | %r = sub i32 %s, %z",
        |l| (l.a.count_ones() * l.b.leading_zeros()).wrapping_sub(l.a.trailing_zeros())),
    ("reverse", "%x = call i32 @llvm.bswap(i32 %a) | %y = call i32 @llvm.bitreverse(i32 %b) | %r = xor i32 %x, %y",
        |l| l.a.swap_bytes() ^ l.b.reverse_bits()),
    ("extremes", "%x = call i32 @llvm.smin(i32 %a, i32 %b) | %y = call i32 @llvm.smax(i32 %x, i32 %c)
        %z = call i32 @llvm.abs(i32 %a, i1 0) | %r = call i32 @llvm.umin(i32 %y, i32 %z)",
        |l| ((l.a as i32).min(l.b as i32).max(l.c as i32) as u32).min((l.a as i32).unsigned_abs())),
    ("saturate", "%x = call i32 @llvm.sadd.sat(i32 %a, i32 %b) | %r = call i32 @llvm.usub.sat(i32 %x, i32 %c)",
        |l| ((l.a as i32).saturating_add(l.b as i32) as u32).saturating_sub(l.c)),
    ("choose", "%x = icmp slt i32 %a, %b | %y = icmp uge i32 %b, %c | %z = xor i1 %x, %y
        %r = select i1 %z, i32 %a, i32 %c",
        |l| if ((l.a as i32) < l.b as i32) != (l.b >= l.c) { l.a } else { l.c }),
    ("dot", "%r = call i32 @llvm.amdgcn.sudot4(i1 1, i32 %a, i1 0, i32 %b, i32 %c, i1 0)",
        |l| (0..4).fold(l.c, |sum, i| sum.wrapping_add_signed(i32::from((l.a >> (8 * i)) as i8) * (l.b >> (8 * i) & 255) as i32))),
    ("long_multiply", wide!("%x = mul i64 %la, %lb | %y = mul i64 %x, %lc | %w = sub i64 %y, %la"),
        |l| fold(long(l.a).wrapping_mul(long(l.b)).wrapping_mul(long(l.c)).wrapping_sub(long(l.a)))),
    ("long_shifts", wide!("%n = and i64 %lb, 63 | %x = shl i64 %la, %n | %m = and i64 %lc, 63 | %y = ashr i64 %x, %m
        %w = add i64 %y, 4294967295"),
        |l| fold((((long(l.a) << (l.b & 63)) as i64 >> (l.c & 63)) as u64).wrapping_add(0xffff_ffff))),
    ("long_divide", wide!("%x = mul i64 %la, %lc | %y = or i64 %lb, 1 | %w = udiv i64 %x, %y"),
        |l| fold(long(l.a).wrapping_mul(long(l.c)) / (long(l.b) | 1))),
    ("short", "%x = mul i16 %sa, %sb | %y = ashr i16 %sc, 3 | %z = call i16 @llvm.smax(i16 %x, i16 %y)
        %r = sext i16 %z to i32",
        |l| (l.a as i16).wrapping_mul(l.b as i16).max(l.c as i16 >> 3) as u32),
    ("packed_short", "%x = call <2 x i16> @llvm.ssub.sat(<2 x i16> %pa, <2 x i16> %pb)
        %y = mul <2 x i16> %x, <i16 3, i16 3>
        %r = bitcast <2 x i16> %y to i32",
        |l| packed(l, |a, b| ((a as i16).saturating_sub(b as i16) as u16).wrapping_mul(3))),
    ("float_sum", "%x = fmul float %fa, %fb | %y = fsub float %x, %fc | %f = fadd float %y, 1.5",
        |l| float(f(l.a) * f(l.b) - f(l.c) + 1.5)),
    ("fused", "%x = call float @llvm.fabs(float %fa) | %y = fneg float %fb
        %f = call float @llvm.fma(float %x, float %y, float %fc)",
        |l| float(f(l.a).abs().mul_add(-f(l.b), f(l.c)))),
    ("float_divide", "%f = fdiv float %fa, %fb", |l| float(f(l.a) / f(l.b))),
    ("square_root", "%f = call float @llvm.sqrt(float %fa)", |l| float(f(l.a).sqrt())),
    ("rounding", "%x = call float @llvm.floor(float %fa) | %y = call float @llvm.roundeven(float %fb)
        %z = call float @llvm.ceil(float %fc)
        %s = fadd float %x, %y | %f = fsub float %s, %z",
        |l| float(f(l.a).floor() + f(l.b).round_ties_even() - f(l.c).ceil())),
    ("clamp", "%x = fmul float %fa, %fb | %y = call float @llvm.maxnum(float %x, float 0.0)
        %z = call float @llvm.minnum(float %y, float 1.0)
        %f = fadd float %z, 2.0", |l| { let x = f(l.a) * f(l.b); float(if x > 0.0 { x.min(1.0) } else { 0.0 } + 2.0) }),
    ("float_compare", "%x = fcmp ult float %fa, %fb | %y = fcmp one float %fb, %fc | %z = and i1 %x, %y
        %r = zext i1 %z to i32",
        |l| (f(l.a).partial_cmp(&f(l.b)).is_none_or(|o| o.is_lt()) && f(l.b).partial_cmp(&f(l.c)).is_some_and(|o| o.is_ne())).into()),
    ("classify", "%x = call i1 @llvm.is.fpclass(float %fa, i32 152) | %r = zext i1 %x to i32",
        |l| (f(l.a).is_subnormal() || f(l.a).is_normal() && f(l.a) < 0.0).into()),
    ("convert", "%x = call i32 @llvm.fptosi.sat.i32.f32(float %fa) | %y = xor i32 %x, %b | %f = uitofp i32 %y to float",
        |l| float((f(l.a) as i32 as u32 ^ l.b) as f32)),
    ("byte_to_float", "%x = lshr i32 %a, 16 | %y = and i32 %x, 255 | %f = uitofp i32 %y to float",
        |l| float((l.a >> 16 & 255) as f32)),
    ("scale", "%n = ashr i32 %b, 26 | %f = call float @llvm.ldexp(float %fa, i32 %n)",
        |l| float((f64::from(f(l.a)) * 2f64.powi(l.b as i32 >> 26)) as f32)),
    ("half_sum", "%x = fmul half %ha, %hb | %y = fptrunc float %fc to half | %z = fsub half %x, %y
        %f = fpext half %z to float",
        |l| float(to_half(to_half(h(l.a) * h(l.b)) - to_half(f(l.c))))),
    ("mixed", "%x = fpext half %ha to float | %y = fpext half %hb to float
        %f = call float @llvm.fma(float %x, float %y, float %fc)",
        |l| float(h(l.a).mul_add(h(l.b), f(l.c)))),
    ("packed_half", "%x = bitcast i32 %a to <2 x half> | %y = bitcast i32 %b to <2 x half> | %z = fsub <2 x half> %x, %y
        %u = extractelement <2 x half> %z, i32 0 | %v = extractelement <2 x half> %z, i32 1 | %s = fmul half %u, %v
        %f = fpext half %s to float",
        |l| float(to_half(to_half(h(l.a) - h(l.b)) * to_half(h(l.a >> 16) - h(l.b >> 16))))),
    ("double", "%x = fpext float %fa to double | %y = sitofp i32 %b to double
        %z = call double @llvm.fma(double %x, double 0.1, double %y)
        %t = fmul double %z, 3.0 | %f = fptrunc double %t to float",
        |l| float((f64::from(f(l.a)).mul_add(0.1, (l.b as i32).into()) * 3.0) as f32)),
    ("double_divide", wide!("%x = sitofp i32 %a to double | %n = or i32 %b, 1 | %y = uitofp i32 %n to double
        %z = fdiv double %x, %y
        %w = bitcast double %z to i64"), |l| fold((f64::from(l.a as i32) / f64::from(l.b | 1)).to_bits())),
];
