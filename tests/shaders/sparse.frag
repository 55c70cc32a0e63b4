#version 450
#extension GL_ARB_sparse_texture2 : require
#extension GL_EXT_fragment_shader_barycentric : require
#extension GL_EXT_fragment_shading_rate : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_AMD_shader_trinary_minmax : require
layout(binding = 0) uniform sampler2D image;
layout(location = 0) pervertexEXT in vec2 corners[];
layout(location = 1) in f16vec2 narrow;
layout(location = 2) flat in dvec3 wide;
layout(location = 0) out vec4 color;
void main() {
    vec2 at = corners[0] * gl_BaryCoordEXT.x + corners[1] * gl_BaryCoordEXT.y + corners[2] * gl_BaryCoordNoPerspEXT.z;
    vec4 sampled, gathered;
    bool is_resident = sparseTexelsResidentARB(sparseTextureARB(image, at, sampled));
    is_resident = is_resident && sparseTexelsResidentARB(sparseTextureGatherARB(image, narrow, gathered));
    color = vec4(is_resident ? sampled.yw + gathered.xz : narrow, mid3(at.x, at.y, 0.5), gl_ShadingRateEXT + int(wide.z > 0));
}
