#version 450
// A horizontal box blur. Each workgroup reads its pixels once, into shared memory.
layout(local_size_x = 64) in;
layout(constant_id = 0) const int RADIUS = 2;
layout(binding = 0) uniform sampler2D source;
layout(binding = 1, rgba8) writeonly uniform image2D blurred;

shared vec4 row[64 + 2 * RADIUS];

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    int own = int(gl_LocalInvocationID.x);
    for (int i = own; i < 64 + 2 * RADIUS; i += 64)
        row[i] = texelFetch(source, ivec2(max(pixel.x - own + i - RADIUS, 0), pixel.y), 0);
    barrier();

    vec4 sum = vec4(0.0);
    for (int i = 0; i <= 2 * RADIUS; i++)
        sum += row[own + i];
    imageStore(blurred, pixel, sum / float(2 * RADIUS + 1));
}
