//! The shader as a whole: its interface, its functions, and the sections of `main`.

use crate::generator::{Function, Generator, INPUT_WORDS, OWN_ELEMENTS, OWN_WORDS, Return};
use crate::statement::{ATOMICS, COUNTERS_PER_ATOMIC};
use crate::subgroup::EMULATED;
use crate::types::{BOOL, Kind, Spread, Type, U32, UINT};
use crate::{Case, Reference};
use half::f16;
use itertools::Itertools;

#[rustfmt::skip]
const WORKGROUP_SIZES: [[usize; 3]; 20] = [
    [1, 1, 1], [7, 1, 1], [16, 1, 1], [32, 1, 1], [33, 1, 1], [48, 1, 1], [64, 1, 1], [64, 1, 1], [65, 1, 1],
    [100, 1, 1], [128, 1, 1], [256, 1, 1], [8, 8, 1], [5, 7, 1], [1, 40, 1], [32, 3, 1], [16, 16, 1], [4, 4, 4],
    [3, 5, 6], [2, 1, 9],
];
const DISPATCHES: [[u32; 3]; 7] = [[1, 1, 1], [2, 1, 1], [2, 1, 1], [3, 1, 1], [1, 2, 1], [2, 2, 1], [1, 2, 2]];
const MAX_INVOCATIONS: usize = 256;

/// That buffer holds the subgroup size, and then an array of each of these.
pub const SIZED_BINDING: usize = 3;
const STORED_KINDS: [Kind; 5] = [Kind::Uint(64), Kind::Float(64), Kind::Uint(16), Kind::Float(16), Kind::Uint(8)];
const SIZED_KINDS: [Kind; 8] = {
    use Kind::*;
    [Uint(8), Int(8), Uint(16), Int(16), Uint(64), Int(64), Float(16), Float(64)]
};

const VERSION: &str = "#version 450\n";
const EXTENSIONS: [&str; 13] = [
    "EXT_shader_explicit_arithmetic_types",
    "EXT_shader_subgroup_extended_types_int8",
    "EXT_shader_subgroup_extended_types_int16",
    "EXT_shader_subgroup_extended_types_int64",
    "EXT_shader_subgroup_extended_types_float16",
    "EXT_spirv_intrinsics",
    "KHR_shader_subgroup_arithmetic",
    "KHR_shader_subgroup_ballot",
    "KHR_shader_subgroup_clustered",
    "KHR_shader_subgroup_quad",
    "KHR_shader_subgroup_shuffle",
    "KHR_shader_subgroup_shuffle_relative",
    "KHR_shader_subgroup_vote",
];

const PRELUDE: &str = "
uint hash, base;
void absorb(uint v) { hash = (hash ^ v) * 0x9e3779b1u + (hash >> 15); }
void absorb(uvec2 v) { absorb(v.x); absorb(v.y); }
void absorb(uvec3 v) { absorb(v.xy); absorb(v.z); }
void absorb(uvec4 v) { absorb(v.xy); absorb(v.zw); }
#define lane gl_LocalInvocationIndex
#define group (gl_WorkGroupID.x + gl_NumWorkGroups.x * (gl_WorkGroupID.y + gl_NumWorkGroups.y * gl_WorkGroupID.z))
";

impl Generator {
    pub fn case(mut self) -> Case {
        let size = self.pick(&WORKGROUP_SIZES);
        let lanes: usize = size.iter().product();
        let invocations = |groups: &[u32; 3]| lanes * groups.iter().product::<u32>() as usize;
        let workgroups =
            self.pick(&DISPATCHES.into_iter().filter(|groups| invocations(groups) <= MAX_INVOCATIONS).collect_vec());
        if !self.one_in(3) {
            self.sized_kinds = (0..self.between(1, 4)).map(|_| self.pick(&SIZED_KINDS)).collect();
        }
        let subgroup_sections = if self.one_in(3) { self.between(1, 4) } else { 0 };
        self.has_subgroup_statements = subgroup_sections == 0 && self.one_in(5);
        self.interface(size, invocations(&workgroups));
        self.globals();
        let functions = self.text.len();
        for _ in 0..self.between(0, 3) {
            self.function();
        }
        self.main(lanes, subgroup_sections);
        self.text.insert_str(functions, &self.declarations);

        let words = [INPUT_WORDS, invocations(&workgroups) * OWN_WORDS, 2 * ATOMICS.len() * COUNTERS_PER_ATOMIC];
        let mut buffers = words.map(|count| (0..count).flat_map(|_| self.any_word().to_le_bytes()).collect()).to_vec();
        buffers.push(self.sized_buffer(invocations(&workgroups)));
        let reference = match (self.has_subgroup_statements, subgroup_sections) {
            (true, _) => Reference::Lockstep,
            (_, 0) => Reference::Same,
            _ => Reference::Emulated(format!("{VERSION}#define {EMULATED}\n{}", self.text)),
        };
        Case { glsl: VERSION.to_owned() + &self.text, workgroups, reference, buffers }
    }

    /// The kinds of the arrays in the buffer at [`SIZED_BINDING`]. Signed integers lie in those of unsigned ones.
    fn stored_kinds(&self) -> Vec<Kind> {
        let is_used = |&stored: &Kind| self.sized_kinds.iter().any(|kind| kind.stored() == stored);
        STORED_KINDS.into_iter().filter(is_used).collect()
    }

    fn sized_buffer(&mut self, invocations: usize) -> Vec<u8> {
        let mut bytes = vec![0; 8];
        for kind in self.stored_kinds() {
            for _ in 0..invocations * OWN_ELEMENTS {
                let bits = match (kind, f64::from(self.rng.i32(-1024..=1024))) {
                    (Kind::Float(16), value) => f16::from_f64(value).to_bits().into(),
                    (Kind::Float(_), value) => value.to_bits(),
                    _ => self.any_integer(kind.bits()),
                };
                bytes.extend(&bits.to_le_bytes()[..kind.bits() as usize / 8]);
            }
        }
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        bytes
    }

    fn interface(&mut self, [x, y, z]: [usize; 3], invocations: usize) {
        EXTENSIONS.iter().for_each(|name| self.line(format_args!("#extension GL_{name} : require")));
        self.line(format_args!("layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;"));
        let array = |kind: Kind| format!("{ty} {ty}s[{}];", invocations * OWN_ELEMENTS, ty = kind.of(1));
        let arrays = self.stored_kinds().into_iter().map(array).join(" ");
        let (access, counters) =
            (self.pick(&["readonly ", "readonly ", ""]), format!("[{}][{COUNTERS_PER_ATOMIC}]", ATOMICS.len()));
        let blocks = [
            format!(
                "{access}buffer Inputs {{ uint words[{}]; uvec4 vectors[{}]; }} inputs",
                INPUT_WORDS / 2,
                INPUT_WORDS / 8
            ),
            "buffer Outputs { uint words[]; } outputs".into(),
            format!("buffer Counters {{ uint uints{counters}; int ints{counters}; }} counters"),
            format!("buffer Sized {{ uint subgroup_size, padding; {arrays} }} sized"),
        ];
        for (binding, block) in blocks.iter().enumerate() {
            self.line(format_args!("layout(set = 0, binding = {binding}, std430) {block};"));
        }
        self.line(PRELUDE);
        self.register("gl_WorkGroupID", U32.of(3), None, Spread::Uniform, false);
        self.register("gl_LocalInvocationID", U32.of(3), None, Spread::Divergent, false);
        self.register("gl_GlobalInvocationID", U32.of(3), None, Spread::Divergent, false);
        self.register("group", UINT, None, Spread::Uniform, false);
        self.register("lane", UINT, None, Spread::Divergent, false);
    }

    /// The struct type and the constant tables.
    fn globals(&mut self) {
        self.record_members = (0..self.between(2, 4)).map(|_| (self.any_type(), self.one_in(4).then_some(3))).collect();
        let member = |(index, &(ty, length)): (usize, &(Type, Option<usize>))| {
            format!("{ty} m{index}{};", length.map(|length| format!("[{length}]")).unwrap_or_default())
        };
        self.line(format!("struct Record {{ {} }};", self.record_members.iter().enumerate().map(member).join(" ")));
        for _ in 0..self.between(0, 2) {
            let (name, ty, length) = (self.fresh_name("table"), self.any_type(), self.pick(&[2, 4, 5, 9, 16, 40]));
            let elements = (0..length).map(|_| self.constant(ty)).join(", ");
            self.line(format_args!("const {ty} {name}[{length}] = {ty}[]({elements});"));
            self.register(&name, ty, Some(length), Spread::Uniform, false);
        }
    }

    fn function(&mut self) {
        let (name, result) = (self.fresh_name("f"), self.any_type());
        let parameters = (0..self.between(1, 4)).map(|_| (self.any_type(), self.one_in(2))).collect_vec();
        let declared = |(index, &(ty, inout)): (usize, &(Type, bool))| {
            format!("{}{ty} p{index}", if inout { "inout " } else { "" })
        };
        let signature = format!("{result} {name}({})", parameters.iter().enumerate().map(declared).join(", "));
        (self.fuel, self.cost) = (self.between(3, 10), 0);
        self.scope(&signature, Spread::Uniform, |this| {
            this.context.returns = Return::Value(result);
            for (index, &(ty, _)) in parameters.iter().enumerate() {
                this.register(&format!("p{index}"), ty, None, Spread::Divergent, true);
            }
            let first = this.variables.len();
            if this.one_in(2) {
                this.repetition(Self::block);
            }
            this.statements(4);
            this.absorb_variables(first);
            let value = this.value(result, Spread::Divergent);
            this.line(format_args!("return {value};"));
        });
        self.functions.push(Function { name, result, parameters, cost: self.cost });
    }

    fn main(&mut self, lanes: usize, subgroup_sections: usize) {
        let (exchanges, tile) = (self.pick(&[0, 0, 0, 1, 1, 2]), self.any_type());
        if exchanges > 0 {
            self.line(format_args!("shared {tile} tile[{lanes}];\nshared uint total;"));
        }
        self.scope("void main()", Spread::Uniform, |this| {
            this.line(format_args!("base = (group * {lanes}u + lane) * {OWN_WORDS}u;"));
            this.line("hash = base;");
            let first = this.variables.len();
            this.declare(UINT, Spread::Uniform, "inputs.words[group]");
            this.declare(UINT, Spread::Divergent, "outputs.words[base] + lane * 0x01000193u");
            this.declaration(BOOL, Spread::Divergent);
            for _ in 0..this.between(2, 5) {
                this.any_declaration();
            }
            if this.one_in(3) {
                this.array();
            }
            for _ in 0..exchanges {
                this.section(8);
                this.exchange(tile, lanes);
            }
            for _ in 0..subgroup_sections {
                this.section(3);
                this.subgroup_section(lanes);
            }
            this.context.returns = Return::FromMain;
            match this.between(0, 23) {
                0 => this.pressure(&[Spread::Uniform]),
                1 => this.pressure(&[Spread::Divergent]),
                2 => this.pressure(&[Spread::Uniform, Spread::Divergent]),
                _ => this.section(45),
            }
            this.absorb_variables(first);
            this.line("outputs.words[base] = hash;");
        });
    }

    fn section(&mut self, most_statements: usize) {
        self.fuel = self.between(most_statements / 3, most_statements);
        self.statements(self.fuel);
    }

    /// Passes values through shared memory, sometimes in a loop or a branch that the whole workgroup takes alike.
    fn exchange(&mut self, tile: Type, lanes: usize) {
        let (round, word) = (self.fresh_name("round"), format!("inputs.words[group + {}u]", self.between(0, 99)));
        let (opening, repeats) = self.pick(&[
            ("if (true)".into(), 1),
            (format!("if ({word} % 4u != 0u)"), 1),
            (format!("for (uint {round} = 0u; {round} <= {word} % 3u; {round}++)"), 3),
        ]);
        self.scope(&opening, Spread::Uniform, |this| {
            this.context.repeats = repeats;
            let (value, start) = (this.value(tile, Spread::Divergent), this.value(UINT, Spread::Divergent));
            let (rotation, writer) = (this.between(0, lanes - 1), this.between(0, lanes - 1));
            this.line(format_args!("tile[(lane + {rotation}u) % {lanes}u] = {value};"));
            this.line(format_args!("if (lane == {writer}u) total = {start};"));
            this.line("barrier();");
            let first = this.variables.len();
            this.register("tile", tile, Some(lanes), Spread::Divergent, false);
            this.context.shared_atomic = Some(this.pick(&ATOMICS));
            this.section(8);
            this.atomic();
            this.absorb_variables(first);
            this.line("barrier();");
            this.line("absorb(total);");
            this.line("barrier();");
        });
    }

    /// Keeps more values alive than there are registers. Each comes from the one before it, and they are used in
    /// the opposite order, so no schedule shortens their lives.
    fn pressure(&mut self, spreads: &[Spread]) {
        let (vector, mut live) = (U32.of(4), Vec::new());
        for &spread in spreads {
            let (count, seed) = match spread {
                Spread::Uniform => (self.between(33, 44), "inputs.vectors[group]"),
                Spread::Divergent => (self.between(75, 85), "inputs.vectors[lane % 32u] + hash"),
            };
            let mut value = seed.to_owned();
            for _ in 0..count {
                let name = self.fresh_name("live");
                self.line(format_args!("{vector} {name} = {value};"));
                value = format!("({name}.yzwx ^ ({name} >> {})) * {}u", self.between(5, 20), self.rng.u32(..) | 1);
                if self.one_in(12) {
                    self.register(&name, vector, None, spread, true);
                }
                live.push(name);
            }
        }
        self.fuel = 10;
        self.repetition(|this| {
            for _ in 0..this.between(0, 12) {
                let index = this.between(1, live.len() - 1);
                this.line(format_args!("{} += {}.wxyz;", live[index], live[index - 1]));
            }
            this.branch();
        });
        self.section(12);
        for (a, b) in live.iter().rev().chain(live.first()).tuples() {
            self.line(format_args!("absorb({a} ^ (hash + {b}));"));
        }
    }
}
