use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rdnac_fossilize::*;
use serde_json::{Value, json};

const PIPELINE: u64 = 0x50;

fn handle(hash: u64) -> String {
    Writer::handle(hash)
}

/// The warnings, and the first file's pipelines.
type Contents = (Vec<String>, Vec<Result<Pipeline, Error>>);

fn read_all(files: &[&[u8]]) -> Result<Contents, OpenError> {
    let folder = tempfile::tempdir()?;
    let open = |(index, bytes): (usize, _)| {
        let path = folder.path().join(index.to_string());
        std::fs::write(&path, bytes)?;
        Archive::open(&path)
    };
    let collection = Collection::new(files.iter().enumerate().map(open).collect::<Result<_, _>>()?);
    let first = &collection.archives()[0];
    Ok((first.warnings().to_vec(), first.pipelines().map(|key| collection.pipeline(0, key)).collect()))
}

fn read(writer: &Writer) -> Vec<Result<Pipeline, Error>> {
    read_all(&[&writer.bytes]).unwrap().1
}

fn stage(bit: u32) -> Value {
    json!({ "stage": bit, "module": handle(1), "name": "main" })
}

fn with_module() -> Writer {
    let mut writer = Writer::default();
    writer.module(1, &[7, u32::MAX]);
    writer
}

fn program(mut writer: Writer, tag: Tag, pipeline: Value) -> Program {
    writer.object(tag, PIPELINE, pipeline);
    read(&writer).remove(0).unwrap().programs.remove(0)
}

/// Three compute pipelines, and where each one's entry ends.
fn three_pipelines(deflate: bool) -> (Writer, [usize; 3]) {
    let mut writer = Writer { deflate, ..with_module() };
    let ends = [1, 2, 3].map(|hash| {
        writer.object(Tag::Compute, hash, json!({ "stage": stage(32) }));
        writer.bytes.len()
    });
    (writer, ends)
}

#[test]
fn a_cut_off_tail_loses_only_the_last_entry() {
    let (writer, ends) = three_pipelines(true);
    for length in ends[1] + 1..ends[2] {
        let (warnings, pipelines) = read_all(&[&writer.bytes[..length]]).unwrap();
        assert_eq!((warnings.len(), pipelines.iter().flatten().count()), (1, 2));
        assert!(warnings[0].contains(&format!("byte {} is cut off", ends[1])));
    }
}

#[test]
fn a_bad_checksum_loses_only_its_entry() {
    let (mut writer, ends) = three_pipelines(false);
    writer.bytes[ends[1] - 1] ^= 1;
    let errors: Vec<_> = read(&writer).into_iter().map(|result| result.err().map(|error| error.to_string())).collect();
    assert_eq!(
        errors,
        [None, Some("compute pipeline 0000000000000002 is damaged: its checksum is wrong".into()), None]
    );
}

#[test]
fn other_files_are_refused() {
    let mut bytes = Writer::default().bytes;
    assert!(matches!(read_all(&[&bytes[..15]]), Err(OpenError::NotAnArchive)));
    bytes[15] = 7;
    assert!(matches!(read_all(&[&bytes]), Err(OpenError::Version(7))));
}

#[test]
fn archives_complete_each_other_and_the_first_entry_counts() {
    let (mut pipelines, mut modules) = (Writer::default(), Writer::default());
    pipelines.object(Tag::Compute, 2, json!({ "stage": stage(32) }));
    modules.object(Tag::Module, 1, json!({ "codeSize": 4, "code": "AQIDBA==" }));
    modules.module(1, &[9]);
    assert_eq!(read(&pipelines).remove(0).unwrap_err().to_string(), "shader module 0000000000000001 is missing");
    let pipeline = read_all(&[&pipelines.bytes, &modules.bytes]).unwrap().1.remove(0).unwrap();
    assert_eq!(*pipeline.programs[0].stages[0].code, [0x04030201]);
}

#[test]
fn stages_have_constants_subgroup_sizes_and_robustness() {
    let robust_device = || {
        let mut writer = with_module();
        writer.object(Tag::Application, 9, json!({ "physicalDeviceFeatures": { "robustBufferAccess": 1 } }));
        writer
    };
    let mut compute = stage(32);
    compute["specializationInfo"] =
        json!({ "data": "AQIDBA==", "mapEntries": [{ "constantID": 5, "offset": 1, "size": 2 }] });
    compute["pNext"] = json!([{ "sType": 1000225001, "requiredSubgroupSize": 32 }]);
    let read = program(robust_device(), Tag::Compute, json!({ "stage": compute })).stages.remove(0);
    assert_eq!((read.specialization, read.required_subgroup_size, read.robust), ([(5, 0x302)].into(), Some(32), true));

    let disabled = json!([{ "sType": 1000068000, "storageBuffers": 1, "uniformBuffers": 1 }]);
    assert!(!program(robust_device(), Tag::Compute, json!({ "stage": compute, "pNext": disabled })).stages[0].robust);
}

#[test]
fn layouts_may_be_sparse() {
    let mut writer = with_module();
    writer.object(Tag::Sampler, 4, json!({}));
    let bindings = json!([
        { "binding": 7, "descriptorType": 1000138000, "descriptorCount": 64 },
        { "binding": 2, "descriptorType": 1, "descriptorCount": 1, "immutableSamplers": [handle(4)] },
        { "binding": 3, "descriptorType": 8, "descriptorCount": 0 },
    ]);
    writer.object(Tag::SetLayout, 2, json!({ "flags": 1, "bindings": bindings }));
    writer.object(Tag::PipelineLayout, 3, json!({ "setLayouts": [handle(0), handle(2)] }));
    let layout = program(writer, Tag::Compute, json!({ "stage": stage(32), "layout": handle(3) })).layout;
    let bindings = [
        (2, Binding { descriptor_type: 1, count: 1, has_immutable_samplers: true }),
        (7, Binding { descriptor_type: 1000138000, count: 64, has_immutable_samplers: false }),
    ];
    assert_eq!(layout.sets, [(1, SetLayout { is_push: true, bindings: bindings.into() })].into());
}

fn graphics_pipeline() -> Value {
    json!({
        "stages": [stage(16), stage(1)],
        "vertexInputState": {
            "attributes": [{ "location": 2, "binding": 1, "format": 106, "offset": 4 }],
            "bindings": [{ "binding": 1, "stride": 16, "inputRate": 1 }],
            "pNext": [{ "sType": 1000190001, "vertexBindingDivisors": [{ "binding": 1, "divisor": 3 }] }],
        },
        "colorBlendState": { "attachments": [{}, { "colorWriteMask": 7, "blendEnable": 1, "srcColorBlendFactor": 6 }] },
        "pNext": [{ "sType": 1000044002, "colorAttachmentFormats": [0, 37], "viewMask": 3 }],
    })
}

#[test]
fn a_render_pass_says_the_same_as_dynamic_rendering() {
    let dynamic = program(with_module(), Tag::Graphics, graphics_pipeline());
    let state = dynamic.graphics.clone().unwrap();
    let attribute = Attribute { binding: 1, format: 106, offset: 4, stride: Some(16), instance_divisor: Some(3) };
    let color = ColorTarget { format: 37, write_mask: 7, blends: true, blends_with_alpha: true, is_dual_source: false };
    assert_eq!(state.attributes, Some([(2, attribute)].into()));
    assert_eq!((state.colors, state.view_mask), (Some([(1, color)].into()), 3));

    let (mut writer, mut pipeline) = (with_module(), graphics_pipeline());
    let pass = json!({
        "attachments": [{ "format": 37 }],
        "subpasses": [{}, { "colorAttachments": [{ "attachment": u32::MAX }, { "attachment": 0 }] }],
        "pNext": [{ "sType": 1000053000, "viewMasks": [1, 3] }],
    });
    writer.object(Tag::RenderPass, 2, pass);
    (pipeline["renderPass"], pipeline["subpass"], pipeline["pNext"]) = (json!(handle(2)), json!(1), json!([]));
    assert_eq!(program(writer, Tag::Graphics, pipeline), dynamic);
}

#[test]
fn dynamic_state_overrides_static_values() {
    let mut pipeline = graphics_pipeline();
    pipeline["dynamicState"] = json!({ "dynamicState": [1000352000, 1000455012] });
    let state = program(with_module(), Tag::Graphics, pipeline).graphics.unwrap();
    assert_eq!((state.attributes, state.colors.unwrap()[&1].write_mask), (None, 15));
}

#[test]
fn a_fast_link_repeats_its_libraries_and_an_optimized_link_is_the_whole() {
    let mut writer = with_module();
    for (part, stages) in [(1, vec![]), (2, vec![stage(1)]), (4, vec![stage(16)]), (8, vec![])] {
        let mut library = graphics_pipeline();
        (library["flags"], library["stages"]) = (json!(0x800), json!(stages));
        library["pNext"].as_array_mut().unwrap().push(json!({ "sType": 1000320002, "flags": part }));
        writer.object(Tag::Graphics, part, library);
    }
    let link = json!({ "sType": 1000290000, "libraries": ([8, 4, 2, 1].map(handle)) });
    writer.object(Tag::Graphics, 10, json!({ "pNext": [link] }));
    writer.object(Tag::Graphics, 11, json!({ "pNext": [link, { "sType": 1000470005, "flags": 0x400 }] }));
    writer.object(Tag::Graphics, 12, graphics_pipeline());
    let all: Vec<_> = read(&writer).into_iter().map(|pipeline| pipeline.unwrap().programs).collect();
    let [input, vertex, fragment, output, fast, optimized, whole] = all.try_into().unwrap();
    assert!(input.is_empty() && output.is_empty());
    assert_eq!(fragment[0].graphics.as_ref().map(|it| (it.colors.is_some(), it.has_all_stages)), Some((false, false)));
    assert_eq!(fast, [vertex, fragment].concat());
    assert_eq!(optimized, whole);
}

#[test]
fn a_library_that_links_itself_is_an_error() {
    let mut writer = Writer::default();
    writer.object(Tag::Graphics, 1, json!({ "pNext": [{ "sType": 1000290000, "libraries": [handle(1), handle(1)] }] }));
    assert!(read(&writer).remove(0).unwrap_err().to_string().contains("links itself"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn code_survives_either_encoding(code: Vec<u32>, deflate: bool) {
        let mut writer = Writer { deflate, ..Writer::default() };
        writer.module(1, &code);
        prop_assert_eq!(&*program(writer, Tag::Compute, json!({ "stage": stage(32) })).stages[0].code, &code);
    }

    #[test]
    fn a_changed_byte_never_changes_a_pipeline(at: prop::sample::Index, flip in 1..=255u8, deflate: bool) {
        let (mut writer, _) = three_pipelines(deflate);
        let good = read(&writer).remove(0).unwrap();
        *at.get_mut(&mut writer.bytes[16..]) ^= flip;
        prop_assert!(read(&writer).iter().flatten().all(|pipeline| *pipeline == good));
    }
}
