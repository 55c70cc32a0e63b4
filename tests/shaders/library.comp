#version 460
// Every GLSL.std.450 function that the other shaders leave out.
layout(local_size_x = 8, local_size_y = 2) in;
layout(binding = 0) readonly buffer In { vec4 x[]; };
layout(binding = 1) writeonly buffer Out { vec4 y[]; };
const float WEIGHTS[12] = float[](3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8);

void main() {
    uint id = gl_LocalInvocationIndex, at = 16u * id;
    vec4 a = x[id], b = x[id + 16u], whole;
    ivec4 exponent;
    uvec4 u = floatBitsToUint(a);
    y[at++] = asin(a) + acos(b) + atan(a, b) + tan(a);
    y[at++] = sinh(a) + cosh(b) + tanh(a) + asinh(b) + acosh(a) + atanh(b);
    y[at++] = modf(a, whole) + whole + frexp(b, exponent);
    y[at++] = ldexp(a, exponent) + mod(a, b) + sign(a) + round(b) + ceil(a);
    y[at++] = refract(a, b, 0.7) + reflect(a, b) + faceforward(a, b, a.wzyx);
    y[at++] = smoothstep(a, b, a.yxwz) + step(a, b) + mix(a, b, 0.25) + radians(a);
    y[at++] = unpackSnorm4x8(packSnorm4x8(a)) + unpackUnorm4x8(packUnorm4x8(b));
    y[at++] = vec4(unpackHalf2x16(packHalf2x16(a.xy)), unpackSnorm2x16(packSnorm2x16(b.xy)));
    y[at++] = vec4(findLSB(u) + findMSB(u) + findMSB(ivec4(u)) + bitCount(bitfieldReverse(u)));
    y[at++] = vec4(bitfieldInsert(u, u.wzyx, int(id), 7) / (u.yzwx | 1u) + bitfieldExtract(u, 3, int(id)));
    y[at++] = outerProduct(a, b) * transpose(mat4(a, b, b.wzyx, a.yxwz))[id & 3u];
    y[at++] = vec4(cross(a.xyz, b.xyz), distance(a, b)) * WEIGHTS[id % 12u];
    y[at++] = vec4(isnan(a)) + vec4(isinf(b)) + float(all(equal(a, b))) + float(any(lessThan(a, b)));
}
