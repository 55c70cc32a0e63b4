#version 450
layout(binding = 0) uniform Scene { mat4 projection, model; vec4 light; };
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec3 surface_normal;
layout(location = 1) out vec3 to_light;
layout(location = 2) out vec2 place;

void main() {
    vec4 world = model * vec4(position, 1);
    gl_Position = projection * world;
    surface_normal = transpose(inverse(mat3(model))) * normal;
    to_light = light.xyz - world.xyz;
    place = position.xy;
}
