#version 450
layout(location = 0) in vec3 world_normal;
layout(location = 1) in vec2 surface_uv;
layout(binding = 1) uniform sampler2D base_color;
layout(binding = 2) uniform Light { vec3 direction; float shininess; vec3 halfway; };
layout(location = 0) out vec4 color;

void main() {
    vec4 base = texture(base_color, surface_uv);
    if (base.a < 0.5)
        discard;
    vec3 normal = normalize(world_normal);
    float diffuse = max(dot(normal, direction), 0.0);
    float rim = pow(1.0 - clamp(normal.z, 0.0, 1.0), 5.0);
    float specular = pow(max(dot(normal, halfway), 0.0), shininess);
    color = vec4(base.rgb * diffuse + specular + rim, 1.0);
}
