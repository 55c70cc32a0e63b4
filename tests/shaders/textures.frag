#version 460
#extension GL_EXT_nonuniform_qualifier : require
layout(location = 0) in vec4 p;
layout(location = 1) flat in int material;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform samplerCubeArray probes;
layout(binding = 1) uniform sampler2DArray layers;
layout(binding = 2) uniform sampler2DMS resolved;
layout(binding = 3) uniform texture1D ramp;
layout(binding = 4) uniform sampler filtering;
layout(binding = 5, input_attachment_index = 0) uniform subpassInput behind;
layout(binding = 6) uniform samplerBuffer palette;
layout(binding = 7, r32ui) uniform uimage3D counts;
layout(binding = 8) uniform sampler2DShadow shadows;
layout(binding = 9) uniform isampler2D labels;
layout(binding = 10) uniform sampler3D volume;
layout(set = 1, binding = 0) uniform sampler2D materials[];

void main() {
    ivec4 i = ivec4(abs(p)) & 1;
    color = textureGrad(probes, p, p.yzw, p.wzy) + textureOffset(layers, p.xyz, ivec2(1, -2), p.w);
    color += texelFetch(resolved, i.xy, i.z) + texture(sampler1D(ramp, filtering), p.x) + subpassLoad(behind);
    color += texelFetch(palette, i.x) + textureProj(shadows, p) + vec4(textureGather(labels, p.xy, 2));
    color += textureGatherOffsets(shadows, p.xy, p.z, ivec2[4](ivec2(0, 1), ivec2(1, 0), ivec2(-1, 0), ivec2(2, 2)));
    if (color.a < -100.0)
        discard;
    color += textureLod(volume, p.xyz, 0.0) + texture(materials[nonuniformEXT(material & 3)], p.xy);
    imageAtomicAdd(counts, i.xyz, 1u);
    color.xy += textureQueryLod(layers, p.xy);
    color.xyz += vec3(textureSize(probes, 0)) + float(textureQueryLevels(volume) + textureSamples(resolved));
}
