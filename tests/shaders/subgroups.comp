#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_clustered : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_EXT_shader_subgroup_extended_types_int16 : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
// Scans and shuffles, with some invocations inactive and holding values that must survive.
layout(local_size_x = 96) in;
layout(binding = 0) readonly buffer In { uint numbers[96]; float floats[96]; };
layout(binding = 1) buffer Out { uint words[96][12]; float reals[96][3]; };

void main() {
    uint i = gl_LocalInvocationIndex, n = numbers[i] * 2654435761u + i, kept = n * 3;
    words[i][0] = subgroupShuffleXor(n, 17) + subgroupQuadSwapDiagonal(n) + subgroupQuadBroadcast(n, 2);
    words[i][1] = uint(subgroupShuffle(uint64_t(n) << 20, 31 - (i & 31)) >> 24);
    if ((n & 0x300) != 0) {
        words[i][2] = subgroupAdd(n) + subgroupMin(n) + subgroupXor(n);
        words[i][3] = subgroupInclusiveMul(n | 1) + subgroupClusteredMul(n | 1, 32);
        words[i][4] = subgroupExclusiveAdd(n);
        words[i][5] = subgroupClusteredMax(n, 4) + subgroupClusteredOr(n & 0x1111, 16);
        words[i][6] = uint(subgroupExclusiveMin(int16_t(n))) + uint(subgroupInclusiveAnd(n > 999));
        reals[i][0] = subgroupAdd(floats[i]);
        reals[i][1] = subgroupInclusiveAdd(floats[i]);
        reals[i][2] = subgroupExclusiveMax(floats[i]);
    } else {
        words[i][7] = kept + subgroupAdd(1);
    }
    uint total = 0;
    for (uint k = 0; k < (n >> 30); k++)
        total += subgroupInclusiveAdd(n + k);
    words[i][8] = total + kept;
}
