#version 460
#extension GL_ARB_shader_viewport_layer_array : require
#extension GL_EXT_multiview : require
layout(location = 0) in mat3 basis;
layout(location = 5) in uvec2 bones;
layout(binding = 0, row_major) uniform Skin { mat4x3 joints[16]; };
layout(location = 0) out Block { vec2 uv; flat uint id; float weights[2]; } surface;
out gl_PerVertex { invariant vec4 gl_Position; float gl_PointSize; float gl_ClipDistance[5]; float gl_CullDistance[1]; };

void main() {
    vec3 world = joints[bones.x & 15u] * vec4(inverse(basis)[1], 1.0);
    gl_Position = vec4(world, gl_VertexIndex + gl_InstanceIndex);
    gl_PointSize = 2.0;
    gl_Layer = gl_DrawID;
    gl_ViewportIndex = gl_BaseVertex;
    for (int i = 0; i < 5; i++)
        gl_ClipDistance[i] = world[i % 3] - float(i);
    gl_CullDistance[0] = determinant(basis);
    surface.uv = world.zx;
    surface.id = gl_BaseInstance + gl_ViewIndex;
    if (bones.y > 2u)
        return;
    surface.weights[bones.y & 1u] = world.y;
}
