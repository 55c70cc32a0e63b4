#version 450
layout(set = 1, binding = 0) uniform sampler2D albedo;
layout(push_constant) uniform Material { vec4 tint; };
layout(location = 0) in vec3 surface_normal;
layout(location = 1) in vec3 to_light;
layout(location = 2) in vec2 place;
layout(location = 0) out vec4 color;

void main() {
    vec4 texel = texture(albedo, place);
    if (length(place) < 0.2) discard;
    float diffuse = abs(dot(normalize(surface_normal), normalize(to_light)));
    color = vec4(texel.rgb * diffuse + 0.2 * pow(tint.rgb, vec3(2.2)), atan(place.y, place.x) / 7.0 + 0.5);
}
