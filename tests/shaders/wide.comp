#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Every operation on 64-bit values, uniform and divergent.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { u64vec2 pairs[64]; vec2 floats[64]; };
layout(binding = 1) buffer Out { uint64_t longs[64][12]; double doubles[64][10]; float singles[64][4]; };
layout(push_constant) uniform Push { int64_t bias; float scale; };
shared dvec3 shared_doubles[64];

void main() {
    uint i = gl_LocalInvocationIndex;
    uint64_t a = pairs[i].x * 0x9e3779b97f4a7c15ul, b = (pairs[i].y * 0xd1342543de82ef95ul >> i) | 2ul;
    int64_t c = int64_t(a), d = (i & 1) == 0 ? int64_t(b) : -int64_t(b);
    longs[i][0] = a + b - uint64_t(bias);
    longs[i][1] = a / b;
    longs[i][2] = a % b;
    longs[i][3] = uint64_t(c / d);
    longs[i][4] = uint64_t(c % d);
    longs[i][5] = (a << i) ^ (a >> (63 - i)) ^ uint64_t(c >> i);
    longs[i][6] = min(a, b) + uint64_t(max(c, d)) + uint64_t(abs(c)) + uint64_t(a == b) + uint64_t(int8_t(a));

    uint64_t sum = 1;
    double product = 1.0;
    int64_t uniform_sum = bias;
    for (uint k = 0; k <= (i & 7); k++) {
        sum = sum * 1000003ul + a;
        product *= double(floats[k].x);
        uniform_sum += 0x80000001l;
    }
    longs[i][7] = sum + uint64_t(uniform_sum);

    double x = double(floats[i].x), y = double(floats[i].y) + 0.1lf;
    shared_doubles[i] = dvec3(x, y, product);
    barrier();
    dvec3 other = shared_doubles[63 - i];
    doubles[i][0] = other.x * other.y;
    doubles[i][1] = fma(-x, abs(y), double(scale));
    doubles[i][2] = clamp(y, 0.0, 1.0);
    doubles[i][3] = floor(y);
    doubles[i][4] = x < y ? -other.z : abs(x);
    doubles[i][5] = double(a);
    doubles[i][6] = double(d);
    doubles[i][7] = ldexp(min(x, 2.0), int(i));
    doubles[i][8] = sign(x) + step(x, y);
    longs[i][8] = uint64_t(int64_t(clamp(y, -1e3, 1e3) * 1e12));
    longs[i][9] = uint64_t(min(abs(floats[i].x), 1e3) * 1e12);
    singles[i][0] = float(b);
    singles[i][1] = float(d);
    singles[i][2] = float(float16_t(y));
}
