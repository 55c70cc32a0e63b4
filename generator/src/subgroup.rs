//! Subgroup operations. Each has a twin that gets the same result through shared memory, on any driver.
//!
//! The twin takes subgroups to be runs of consecutive `gl_LocalInvocationIndex`, as they are on AMD's GPUs.

use crate::generator::Generator;
use crate::types::{BOOL, Kind, Spread, Type, U32, UINT};

/// Defining this chooses the twins.
pub const EMULATED: &str = "EMULATED";

/// GLSL in which `X` is the operand, `ID` the invocation's place in its subgroup and `R` the result so far.
struct Operation {
    native: String,
    result: Type,
    /// The twin starts from this. Then it takes a `step` for each active invocation `K` that `counts`, from the
    /// highest down. `Y` is that one's operand.
    start: String,
    counts: String,
    step: String,
}

impl Operation {
    fn new(result: Type, [native, start, counts, step]: [&str; 4]) -> Operation {
        let [native, start, counts, step] = [native, start, counts, step].map(String::from);
        Operation { native, result, start, counts, step }
    }
}

/// Of a Boolean: the result's type, then the parts of an [`Operation`].
#[rustfmt::skip]
const VOTES: &[(Type, [&str; 4])] = &[
    (BOOL, ["subgroupAll(X)", "true", "true", "R && Y"]),
    (BOOL, ["subgroupAny(X)", "false", "true", "R || Y"]),
    (BOOL, ["subgroupElect()", "true", "K < ID", "false"]),
    (BOOL, ["subgroupInverseBallot(subgroupBallot(X))", "X", "false", "R"]),
    (BOOL, ["subgroupBallotBitExtract(subgroupBallot(X), ID ^ 5u)", "false", "K == (ID ^ 5u)", "Y"]),
    (UINT, ["subgroupBallotBitCount(subgroupBallot(X))", "0u", "Y", "R + 1u"]),
    (UINT, ["subgroupBallotInclusiveBitCount(subgroupBallot(X))", "0u", "Y && K <= ID", "R + 1u"]),
    (UINT, ["subgroupBallotExclusiveBitCount(subgroupBallot(X))", "0u", "Y && K < ID", "R + 1u"]),
    (UINT, ["subgroupBallotBitCount(subgroupBallot(X) & gl_SubgroupGtMask)", "0u", "Y && K > ID", "R + 1u"]),
    (UINT, ["subgroupBallotBitCount(subgroupBallot(X) & gl_SubgroupLeMask)", "0u", "Y && K <= ID", "R + 1u"]),
    (UINT, ["subgroupBallotFindLSB(subgroupBallot(X) | gl_SubgroupEqMask)", "ID", "Y", "min(R, K)"]),
    (UINT, ["subgroupBallotFindMSB(subgroupBallot(X) | gl_SubgroupEqMask)", "ID", "Y", "max(R, K)"]),
    (U32.of(2), ["subgroupBallot(X).xy", "uvec2(0)", "Y", "R | uvec2(K < 32u, K >= 32u) << (K & 31u)"]),
];

impl Generator {
    fn arithmetic(&mut self, ty: Type) -> (Operation, &'static str) {
        let top = format!("{ty}(1ul << {})", ty.kind.bits() - 1);
        let [lowest, highest] = match ty.kind {
            Kind::Int(_) => [top.clone(), format!("~{top}")],
            Kind::Float(_) => ["-1024", "1024"].map(String::from),
            _ => ["0", "-1l"].map(String::from),
        };
        let is_float = matches!(ty.kind, Kind::Float(_));
        // Floats stay small enough to be exact in any order, and an integer product keeps its low bits.
        let numeric = [
            ("Add", "0", "R + Y", if is_float { "clamp($t, @t(-16), @t(16))" } else { "$t" }),
            ("Mul", "1", "R * Y", if is_float { "sign($t + @t(0.5))" } else { "($t | @t(1))" }),
            ("Min", &highest, "min(R, Y)", "$t"),
            ("Max", &lowest, "max(R, Y)", "$t"),
        ];
        let steps = match ty.kind {
            Kind::Bool => ["mix(R, Y, R)", "mix(Y, R, R)", "mix(Y, mix(T(true), T(false), Y), R)"],
            _ => ["R & Y", "R | Y", "R ^ Y"],
        };
        let bitwise = [("And", "-1l", steps[0], "$t"), ("Or", "0", steps[1], "$t"), ("Xor", "0", steps[2], "$t")];
        let (name, identity, step, operand) = match ty.kind {
            Kind::Bool => self.pick(&bitwise),
            _ if is_float || !self.one_in(3) => self.pick(&numeric),
            _ => self.pick(&bitwise),
        };
        let cluster = 1 << self.between(0, 5);
        let (mut native, counts) = self.pick(&[
            (format!("subgroup{name}(X)"), "true".into()),
            (format!("subgroupInclusive{name}(X)"), "K <= ID".into()),
            (format!("subgroupExclusive{name}(X)"), "K < ID".into()),
            (format!("subgroupClustered{name}(X, {cluster}u)"), format!("K / {cluster}u == ID / {cluster}u")),
        ]);
        if is_float {
            // The identity of a minimum is infinite.
            native = format!("clamp({native}, T(-1024), T(1024))");
        }
        (Operation::new(ty, [&native, &format!("T({identity})"), &counts, step]), operand)
    }

    /// Takes the operand of another invocation, or its own if that one is not active.
    fn exchange_in_subgroup(&mut self, ty: Type) -> Operation {
        let (constant, cluster) = (self.between(0, 31), 1 << self.between(0, 5));
        let uniform = match self.one_in(2) {
            true => format!("{constant}u"),
            false => format!("(inputs.words[{}] % gl_SubgroupSize)", self.between(0, 99)),
        };
        let divergent = format!("(({}) % gl_SubgroupSize)", self.below(64, Spread::Divergent));
        let (native, source) = match self.between(0, 11) {
            0 | 1 => (format!("subgroupShuffle(X, {divergent})"), divergent),
            2 => (format!("subgroupShuffle(X, {uniform})"), uniform),
            3 => (format!("subgroupBroadcast(X, {constant}u)"), format!("{constant}u")),
            4 | 5 => (format!("subgroupShuffleXor(X, {uniform})"), format!("ID ^ {uniform}")),
            6 => (format!("subgroupShuffleUp(X, {uniform})"), format!("ID - {uniform}")),
            7 => (format!("subgroupShuffleDown(X, {uniform})"), format!("ID + {uniform}")),
            8 => (format!("subgroupQuadBroadcast(X, {}u)", constant % 4), format!("ID & ~3u | {}u", constant % 4)),
            9 => {
                let (direction, mask) = self.pick(&[("Horizontal", 1), ("Vertical", 2), ("Diagonal", 3)]);
                (format!("subgroupQuadSwap{direction}(X)"), format!("ID ^ {mask}u"))
            }
            choice => {
                // Older versions of glslang have no rotation of their own.
                let (name, is_clustered) = (self.fresh_name("rotate"), choice == 10);
                let (parameter, argument, size) = match is_clustered {
                    true => (", uint cluster", format!(", {cluster}u"), format!("{cluster}u")),
                    false => ("", String::new(), "gl_SubgroupSize".into()),
                };
                self.declarations += &format!(
                    "#ifndef {EMULATED}\n\
                     spirv_instruction(extensions = [\"SPV_KHR_subgroup_rotate\"], capabilities = [6026], id = 4431)\n\
                     {ty} {name}(uint scope, {ty} value, uint delta{parameter});\n#endif\n"
                );
                (format!("{name}(3u, X, {uniform}{argument})"), format!("ID - ID % {size} + (ID + {uniform}) % {size}"))
            }
        };
        let is_active = format!("subgroupBallotBitExtract(subgroupBallot(true), ({source}) % gl_SubgroupSize)");
        let native = format!(
            "T(mix(X, {native}, {}(uint(({source}) < gl_SubgroupSize) & uint({is_active}))))",
            Kind::Bool.of(ty.width)
        );
        Operation::new(ty, [&native, "X", &format!("K == ({source})"), "Y"])
    }

    /// An operation, with the type and the value of its operand.
    fn operation(&mut self) -> (Operation, Type, String) {
        let (mut ty, mut operand) = (self.any_type(), "$t");
        let operation = match self.between(0, 15) {
            0..=2 => {
                let (result, parts) = self.pick(VOTES);
                ty = BOOL;
                Operation::new(result, parts)
            }
            3 => Operation::new(ty, ["subgroupBroadcastFirst(X)", "X", "true", "Y"]),
            4 => Operation::new(BOOL, ["subgroupAllEqual(X)", "true", "true", "R && X == Y"]),
            5..=9 => self.exchange_in_subgroup(ty),
            _ => {
                let operation;
                (operation, operand) = self.arithmetic(ty);
                operation
            }
        };
        let spread = if self.one_in(5) { Spread::Uniform } else { Spread::Divergent };
        (operation, ty, self.expand(operand, ty, spread, 1))
    }

    /// An operation that may stand anywhere, and so has no twin.
    pub fn subgroup_statement(&mut self) {
        let (Operation { native, result, .. }, ty, value) = self.operation();
        let operand = self.declare(ty, Spread::Divergent, &value);
        let names = [("X", &*operand), ("T", &result.to_string()), ("ID", "gl_SubgroupInvocationID")];
        self.declare(result, Spread::Divergent, &substitute(&native, &names));
    }

    /// An operation among some invocations, and its twin. All `lanes` of the workgroup must come here together.
    pub fn subgroup_section(&mut self, lanes: usize) {
        let (Operation { native, result, start, counts, step }, ty, value) = self.operation();
        let (operand, target) =
            (self.declare(ty, Spread::Divergent, &value), self.declaration(result, Spread::Divergent));
        let condition = if self.one_in(3) { "true".into() } else { self.value(BOOL, Spread::Divergent) };
        let [all, takes_part, total] = ["operands", "takes_part", "total"].map(|name| self.fresh_name(name));
        self.declarations +=
            &format!("#ifdef {EMULATED}\nshared {ty} {all}[{lanes}];\nshared bool {takes_part}[{lanes}];\n#endif\n");
        let text = format!(
            "#ifndef {EMULATED}
  if ({condition}) {target} = {native};
#else
  {all}[lane] = X;
  {takes_part}[lane] = {condition};
  barrier();
  T R = {start};
  for (uint K = gl_SubgroupSize - 1u; K < gl_SubgroupSize; K--) {{
    uint other = lane - ID + K;
    if (other < {lanes}u && {takes_part}[other] && ({counts})) R = T({step});
  }}
  if ({takes_part}[lane]) {target} = R;
#endif"
        );
        let names = [
            ("X", &*operand),
            ("Y", &format!("{all}[other]")),
            ("R", &total),
            ("T", &result.to_string()),
            ("ID", "gl_SubgroupInvocationID"),
        ];
        let (native, twin) = text.split_once("#else").expect("it is there");
        let twin = substitute(twin, &[("ID", "(lane % gl_SubgroupSize)")]);
        let twin = substitute(&twin, &[("gl_SubgroupSize", "sized.subgroup_size")]);
        self.line(substitute(&format!("{native}#else{twin}"), &names));
        self.absorb(&target, result);
    }
}

/// Replaces whole words.
fn substitute(text: &str, names: &[(&str, &str)]) -> String {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let words = text.as_bytes().chunk_by(|a, b| is_word(a) == is_word(b));
    let words = words.map(|word| str::from_utf8(word).expect("the text is ASCII"));
    words.map(|word| names.iter().find(|(name, _)| *name == word).map_or(word, |&(_, new)| new)).collect()
}
