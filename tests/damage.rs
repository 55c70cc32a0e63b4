//! A damaged module gives code or an error that names its fault. It never gives a panic.

mod common;
#[path = "../benches/damage/damage.rs"]
mod damage;

use common::{Folder, compile, in_repository, module_text};
use rdnac::Error;

#[test]
fn random_damage() {
    for entry in std::fs::read_dir(in_repository("tests/shaders")).expect("the test shaders") {
        let path = entry.expect("a test shader").path();
        let words = rdnac_amber::toolchain::build_file(&path).expect("it builds");
        for seed in 0..300 {
            let error = compile(&damage::damaged(&words, seed)).err();
            assert!(!matches!(error, Some(Error::Internal(_))), "{}, seed {seed}: {error:?}", path.display());
        }
    }
}

const DECLARATIONS: &str = "%bool = OpTypeBool
    %pair = OpTypeVector %uint 2
    %block = OpTypeStruct %uint
    %to_block = OpTypePointer StorageBuffer %block
    %to_uint = OpTypePointer StorageBuffer %uint
    %to_input = OpTypePointer Input %uint
    %to_local = OpTypePointer Function %uint
    %index = OpVariable %to_input Input
    OpDecorate %index BuiltIn LocalInvocationIndex
    %image = OpTypeImage %uint 2D 0 1 0 2 R32ui
    %to_image = OpTypePointer UniformConstant %image
    %to_texel = OpTypePointer Image %uint
    OpDecorate %layers Binding 1
    %layers = OpVariable %to_image UniformConstant
    %ulong = OpTypeInt 64 0
    %wide_image = OpTypeImage %ulong 1D 0 0 0 2 R64ui
    %to_wide_image = OpTypePointer UniformConstant %wide_image
    %to_wide_texel = OpTypePointer Image %ulong
    OpDecorate %wide Binding 2
    %wide = OpVariable %to_wide_image UniformConstant
    OpDecorate %local Binding 0";

/// One for each kind of fault that fuzzing has found. `%x` is an integer and `%c` a Boolean, neither constant.
const FAULTS: &[(&str, &str)] = &[
    ("%y = OpIAdd %bool %c %c", "OpIAdd %"),
    ("%y = OpSelect %uint %x %x %x", "OpSelect %"),
    ("%y = OpAny %bool %x", "does not have the type"),
    ("%y = OpCompositeConstruct %block %x %x", "does not have the type"),
    ("%p = OpVariable %to_local Function\n%y = OpCopyObject %uint %p", "does not have the type"),
    ("%y = OpBitcast %block %x", "bit cast"),
    ("%local = OpVariable %to_block StorageBuffer", "not global"),
    ("OpDemoteToHelperInvocation", "not allowed in this stage"),
    ("%at = OpCompositeConstruct %pair %x %x\n%y = OpImageTexelPointer %to_texel %layers %at %x", "3 coordinates"),
    ("%at = OpImageTexelPointer %to_wide_texel %wide %x %x\n%y = OpAtomicIAdd %ulong %at %one %one %x", "OpAtomicIAdd"),
    ("%y = OpFunctionCall %void %main", "recursive"),
    ("OpSelectionMerge %end None\nOpSwitch %c %end\n%end = OpLabel", "needs an integer"),
    (
        "OpSelectionMerge %end None
        OpBranchConditional %c %then %end
        %then = OpLabel
        %y = OpIAdd %uint %x %x
        OpBranch %end
        %end = OpLabel
        %z = OpIAdd %uint %y %y",
        "used where it may be undefined",
    ),
];

#[test]
fn each_kind_of_fault_is_named() {
    let folder = Folder::new();
    for (fault, message) in FAULTS {
        let body = format!("%x = OpLoad %uint %index\n%c = OpIEqual %bool %x %one\n{fault}");
        folder.write("bad.spvasm", module_text(DECLARATIONS, &body));
        folder.rdnac(&["compile", "bad.spvasm"]).refused(1, &["invalid SPIR-V", message]);
    }
}

#[test]
fn a_level_query_needs_an_image_that_can_be_sampled() {
    let folder = Folder::new();
    for shape in ["2D 0 0 1", "Buffer 0 0 0"] {
        let declarations = format!(
            "%float = OpTypeFloat 32
            %pair = OpTypeVector %float 2
            %at = OpConstantNull %pair
            %image = OpTypeImage %float {shape} 1 Unknown
            %combined = OpTypeSampledImage %image
            %to_combined = OpTypePointer UniformConstant %combined
            OpDecorate %variable Binding 0
            %variable = OpVariable %to_combined UniformConstant"
        );
        let body = "%texture = OpLoad %combined %variable\n%levels = OpImageQueryLod %pair %texture %at";
        folder.write("bad.spvasm", module_text(&declarations, body).replace("GLCompute", "Fragment"));
        folder.rdnac(&["compile", "bad.spvasm"]).refused(1, &["cannot be sampled"]);
    }
}

#[test]
fn a_whole_array_cannot_be_interpolated() {
    let declarations = r#"%glsl = OpExtInstImport "GLSL.std.450"
        %float = OpTypeFloat 32
        %array = OpTypeArray %float %one
        %to_input = OpTypePointer Input %array
        OpDecorate %input Location 0
        %input = OpVariable %to_input Input"#;
    let (folder, body) = (Folder::new(), "%x = OpExtInst %float %glsl InterpolateAtCentroid %input");
    folder.write("bad.spvasm", module_text(declarations, body).replace("GLCompute", "Fragment"));
    folder.rdnac(&["compile", "bad.spvasm"]).refused(1, &["only a scalar or a vector"]);
}

#[test]
fn a_cooperative_matrix_of_doubles_is_refused() {
    // OpTypeCooperativeMatrixKHR is spelled as a number, which every version of spirv-as takes.
    let declarations = "%double = OpTypeFloat 64
        %subgroup = OpConstant %uint 3
        %size = OpConstant %uint 16
        !0x00071168 %matrix %double %subgroup %size %size %one";
    let folder = Folder::new();
    folder.write("bad.spvasm", module_text(declarations, "%x = OpUndef %matrix"));
    folder.rdnac(&["compile", "bad.spvasm"]).refused(1, &["cooperative matrix of 64-bit numbers"]);
}

#[test]
fn a_built_in_of_another_stage_is_named() {
    let declarations = "%to_input = OpTypePointer Input %uint
        %input = OpVariable %to_input Input
        OpDecorate %input BuiltIn ViewportIndex";
    let folder = Folder::new();
    for stage in ["Vertex", "GLCompute"] {
        folder.write("bad.spvasm", module_text(declarations, "%x = OpLoad %uint %input").replace("GLCompute", stage));
        folder.rdnac(&["compile", "bad.spvasm"]).refused(1, &["built-in ViewportIndex"]);
    }
}

#[test]
fn a_built_in_of_another_width_is_named() {
    let declarations = "%double = OpTypeFloat 64
        %to_output = OpTypePointer Output %double
        OpDecorate %output BuiltIn PointSize
        %output = OpVariable %to_output Output";
    let folder = Folder::new();
    folder.write("bad.spvasm", module_text(declarations, "%x = OpLoad %double %output").replace("GLCompute", "Vertex"));
    folder.rdnac(&["compile", "bad.spvasm"]).refused(1, &["PointSize must have 32 bits"]);
}
