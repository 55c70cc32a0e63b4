#version 450
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(binding = 0) uniform Camera { mat4 clip_from_world; };
layout(push_constant) uniform Object { mat4 world_from_object; };
layout(location = 0) out vec3 world_normal;
layout(location = 1) out vec2 surface_uv;

void main() {
    gl_Position = clip_from_world * (world_from_object * vec4(position, 1.0));
    world_normal = mat3(world_from_object) * normal;
    surface_uv = uv;
}
