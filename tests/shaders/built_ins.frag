#version 460
#extension GL_ARB_shader_stencil_export : require
#extension GL_EXT_multiview : require
#extension GL_EXT_demote_to_helper_invocation : require
layout(location = 0) flat in ivec2 ids;
layout(location = 1) noperspective centroid in float edge;
layout(location = 2) sample in float depth;
layout(location = 3, component = 1) in vec2 uv[3];
layout(location = 0) out vec4 position;
layout(location = 1) out ivec4 numbers;
layout(location = 3) out vec3 slopes;
layout(binding = 0) buffer Counter { uint count; };
in float gl_ClipDistance[2];

void main() {
    if (ids.y > 3) {
        atomicAdd(count, 1u);
        demote;
    }
    position = gl_FragCoord + vec4(gl_SamplePosition, gl_PointCoord) * (gl_FrontFacing ? edge : gl_ClipDistance[1]);
    numbers = ivec4(gl_SampleID, gl_SampleMaskIn[0], gl_Layer + gl_PrimitiveID, gl_ViewportIndex + gl_ViewIndex);
    slopes.xy = interpolateAtOffset(uv[ids.x], vec2(0.25, -0.125)) + interpolateAtSample(uv[1], ids.y) + interpolateAtCentroid(uv[2]);
    slopes.z = helperInvocationEXT() ? dFdxFine(depth) : fwidth(edge);
    gl_FragDepth = depth;
    gl_SampleMask[0] = ids.x;
    gl_FragStencilRefARB = ids.y;
}
