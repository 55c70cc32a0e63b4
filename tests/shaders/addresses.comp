#version 450
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in;
layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 16) buffer Node { Node next; uint count; float16_t weight; vec4 values[]; };
layout(push_constant) uniform Roots { Node first; uint64_t second; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    Node node = (i & 1) != 0 ? first : Node(second + 64);
    for (; uint64_t(node.next) != 0; node = node.next)
        atomicAdd(node.count, 1);
    node.values[i] = first.values[i] * first.weight;
    first.weight = node.weight;
}
