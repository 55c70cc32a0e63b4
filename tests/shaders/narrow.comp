#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Every operation on 8- and 16-bit values, uniform and divergent, in each kind of memory.
layout(local_size_x = 64) in;
layout(binding = 0) readonly buffer In { uint8_t bytes[256]; i16vec3 shorts[64]; f16vec4 halves[64]; float floats[64]; };
layout(binding = 1) buffer Out { uint words[64][8]; i8vec3 small[64]; uint16_t medium[64][3]; f16vec2 reals[64][12]; };
layout(binding = 2) uniform Block { int8_t first; uint8_t second; float16_t scale; u8vec4 table; };
layout(push_constant) uniform Push { uint16_t count; int16_t bias; };
shared uint16_t shared_shorts[64];
shared int8_t shared_bytes[64];

void main() {
    uint i = gl_LocalInvocationIndex;
    uint8_t a = bytes[i], b = bytes[3 * i + 1] | uint8_t(1);
    int16_t c = shorts[i].x, d = shorts[i].z | int16_t(2);
    words[i][0] = uint(a + b * second) + uint(a / b) + uint(a % b) + uint(a >> (b & 7)) + uint(table[i & 3]);
    words[i][1] = uint(int(c * d - bias) + int(c / d) + int(c >> 3) + int(abs(c)) + int(min(c, d)) + int(sign(c)));
    words[i][2] = (a < b ? 1 : 0) + (c < d ? 2 : 0) + (int8_t(a) > first ? 4 : 0) + (uint16_t(c) == count ? 8 : 0);
    words[i][3] = pack32(u8vec4(a, b, ~a, a << 3)) ^ pack32(u16vec2(c, -d));
    small[i] = i8vec3(unpack8(c), max(a, b));

    shared_shorts[i] = uint16_t(c);
    shared_bytes[i] = int8_t(a);
    barrier();
    uint16_t sum = count;
    for (uint k = 0; k < (i & 3) + 1; k++)
        sum = sum * uint16_t(3) + shared_shorts[(i + k) & 63] + uint16_t(shared_bytes[k]);
    medium[i][0] = sum;

    uint16_t many[100];
    for (uint k = 0; k < 100; k++)
        many[(k * 7 + i) % 100] = uint16_t(k) + sum;
    medium[i][1] = many[uint(a) % 100];

    f16vec2 x = halves[i].xy, y = halves[i].wz;
    reals[i][0] = x + y;
    reals[i][1] = -x * abs(y);
    reals[i][2] = fma(x, -y, f16vec2(scale, 1.0));
    reals[i][3] = clamp(x, float16_t(0.0), float16_t(1.0));
    reals[i][4] = min(x, y) * max(x, f16vec2(0.3));
    reals[i][5] = f16vec2(floor(x.x), fract(x.y));
    reals[i][6] = f16vec2(floats[i], c);
    reals[i][7] = mix(x, y, lessThan(x, y));
    reals[i][8] = f16vec2(sqrt(abs(x.x)), exp2(y.y));
    reals[i][9] = f16vec2(step(x.x, y.x), sign(x.y));
    medium[i][2] = uint16_t(int16_t(clamp(x.x, float16_t(-99.0), float16_t(99.0))));
    words[i][4] = floatBitsToUint(float(-y.x));
}
