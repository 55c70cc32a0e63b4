#version 450
// Reads a record through byte addresses, as shaders translated from HLSL do.
layout(local_size_x = 32) in;
layout(binding = 0) readonly buffer Bytes { uint words[]; };
layout(binding = 1) buffer Totals { uint totals[]; };

uint load(uint address) { return words[address >> 2]; }

void main() {
    uint id = gl_GlobalInvocationID.x;
    uint record = 80u * id + 16u * totals[id];
    totals[id] = load(record) * load(record + 4u) + (load(record + 8u) ^ load(record + 12u));
}
