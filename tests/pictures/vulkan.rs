//! Draws a generated scene on lavapipe. It takes what `scene` writes: one triangle list, RGBA8 images and linear samplers.

#![allow(unsafe_code, reason = "Vulkan is a C interface")]

use crate::lavapipe::Lavapipe;
use ash::prelude::VkResult;
use ash::vk;
use rdnac_amber::{
    ComputePipeline, Descriptor, DescriptorKind, Device, DeviceError, Dispatch, Draw, Encoding, GraphicsPipeline,
    Requirement,
};
use std::ffi::CString;

const FORMAT: vk::Format = vk::Format::R8G8B8A8_UNORM;
const LAYOUT: vk::ImageLayout = vk::ImageLayout::GENERAL;
const COLOR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;
const LEVEL: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: COLOR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};
const STAGES: vk::ShaderStageFlags = vk::ShaderStageFlags::ALL_GRAPHICS;

/// Its objects are few and small, and live until the test ends.
pub struct Painter {
    device: ash::Device,
    _driver: Lavapipe,
}

type Source = (GraphicsPipeline, [Vec<u32>; 2]);

impl Device for Painter {
    type Pipeline = Source;

    fn supports(&self, _: &Requirement) -> bool {
        false
    }

    fn compile(&mut self, _: &ComputePipeline, _: &[u32]) -> Result<Source, DeviceError> {
        Err(DeviceError::Unsupported("compute pipelines".into()))
    }

    fn dispatch(&mut self, _: &Source, _: Dispatch) -> Result<(), DeviceError> {
        unreachable!("no compute pipeline compiles")
    }

    fn compile_graphics(
        &mut self,
        pipeline: &GraphicsPipeline,
        vertex: &[u32],
        fragment: Option<&[u32]>,
    ) -> Result<Source, DeviceError> {
        Ok((pipeline.clone(), [vertex, fragment.expect("a scene has both stages")].map(<[u32]>::to_vec)))
    }

    fn draw(&mut self, source: &Source, draw: Draw) -> Result<(), DeviceError> {
        // SAFETY: lavapipe has one queue family, and one memory type, which is coherent with the host. Each call gets
        // live handles, and no mapping is used beyond its size or before the device is idle.
        unsafe { self.paint(source, draw) }.map_err(|error| DeviceError::Failed(error.to_string()))
    }
}

#[allow(unsafe_op_in_unsafe_fn, reason = "every line calls Vulkan")]
impl Painter {
    pub fn new() -> Painter {
        let driver = Lavapipe::open();
        Painter { device: driver.device.clone(), _driver: driver }
    }

    unsafe fn allocate(&self, needs: vk::MemoryRequirements) -> VkResult<(vk::DeviceMemory, *mut u8)> {
        let memory =
            self.device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(needs.size), None)?;
        Ok((memory, self.device.map_memory(memory, 0, needs.size, vk::MemoryMapFlags::empty())?.cast()))
    }

    unsafe fn buffer(&self, bytes: &[u8]) -> VkResult<vk::Buffer> {
        use vk::BufferUsageFlags as Usage;
        let usage = Usage::UNIFORM_BUFFER | Usage::STORAGE_BUFFER | Usage::VERTEX_BUFFER;
        let buffer =
            self.device.create_buffer(&vk::BufferCreateInfo::default().size(bytes.len() as u64).usage(usage), None)?;
        let (memory, mapped) = self.allocate(self.device.get_buffer_memory_requirements(buffer))?;
        mapped.copy_from(bytes.as_ptr(), bytes.len());
        self.device.bind_buffer_memory(buffer, memory, 0).map(|()| buffer)
    }

    /// A view, and where each row is mapped.
    unsafe fn image(
        &self,
        commands: vk::CommandBuffer,
        [width, height, depth]: [u32; 3],
        bytes: &[u8],
    ) -> VkResult<(vk::ImageView, Vec<*mut u8>)> {
        let row_bytes = bytes.len() / height as usize;
        let format = if row_bytes == 4 * width as usize { FORMAT } else { vk::Format::R32G32B32A32_SFLOAT };
        let info = vk::ImageCreateInfo {
            image_type: vk::ImageType::TYPE_2D,
            format,
            extent: vk::Extent3D { width, height, depth },
            mip_levels: 1,
            array_layers: 1,
            samples: vk::SampleCountFlags::TYPE_1,
            tiling: vk::ImageTiling::LINEAR,
            usage: vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::COLOR_ATTACHMENT,
            initial_layout: vk::ImageLayout::PREINITIALIZED,
            ..Default::default()
        };
        let (device, image) = (&self.device, self.device.create_image(&info, None)?);
        let (memory, mapped) = self.allocate(device.get_image_memory_requirements(image))?;
        device.bind_image_memory(image, memory, 0)?;
        let place = device.get_image_subresource_layout(image, vk::ImageSubresource::default().aspect_mask(COLOR));
        let rows: Vec<_> =
            (0..height.into()).map(|y: u64| mapped.add((place.offset + y * place.row_pitch) as usize)).collect();
        rows.iter().zip(bytes.chunks(row_bytes)).for_each(|(row, texels)| row.copy_from(texels.as_ptr(), texels.len()));
        let barrier = vk::ImageMemoryBarrier::default()
            .image(image)
            .old_layout(info.initial_layout)
            .new_layout(LAYOUT)
            .subresource_range(LEVEL);
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        device.cmd_pipeline_barrier(commands, all, all, vk::DependencyFlags::empty(), &[], &[], &[barrier]);
        let view = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D).format(format);
        Ok((device.create_image_view(&view.subresource_range(LEVEL), None)?, rows))
    }

    /// Binds the descriptors and push constants, and returns their layout.
    unsafe fn bind(&self, commands: vk::CommandBuffer, draw: &Draw) -> VkResult<vk::PipelineLayout> {
        let device = &self.device;
        let kind = |kind| match kind {
            DescriptorKind::Uniform => vk::DescriptorType::UNIFORM_BUFFER,
            DescriptorKind::Storage => vk::DescriptorType::STORAGE_BUFFER,
            DescriptorKind::SampledImage => vk::DescriptorType::SAMPLED_IMAGE,
            DescriptorKind::Sampler => vk::DescriptorType::SAMPLER,
            _ => vk::DescriptorType::COMBINED_IMAGE_SAMPLER,
        };
        let set_layout = |set| {
            let bindings =
                draw.bindings.iter().filter(|bound| bound.set == set).map(|bound| vk::DescriptorSetLayoutBinding {
                    binding: bound.binding,
                    descriptor_type: kind(bound.kind),
                    descriptor_count: 1,
                    stage_flags: STAGES,
                    ..Default::default()
                });
            device.create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&Vec::from_iter(bindings)),
                None,
            )
        };
        let last_set = draw.bindings.iter().map(|bound| bound.set).max().unwrap_or(0);
        let layouts = (0..=last_set).map(set_layout).collect::<VkResult<Vec<_>>>()?;
        let sizes = Vec::from_iter(
            draw.bindings.iter().map(|bound| vk::DescriptorPoolSize { ty: kind(bound.kind), descriptor_count: 1 }),
        );
        let pool = device.create_descriptor_pool(
            &vk::DescriptorPoolCreateInfo::default().max_sets(last_set + 1).pool_sizes(&sizes),
            None,
        )?;
        let sets = device.allocate_descriptor_sets(
            &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts),
        )?;
        let sampler = device.create_sampler(
            &vk::SamplerCreateInfo::default().mag_filter(vk::Filter::LINEAR).min_filter(vk::Filter::LINEAR),
            None,
        )?;
        for bound in draw.bindings {
            let mut buffers = [vk::DescriptorBufferInfo::default().range(vk::WHOLE_SIZE)];
            let mut images = [vk::DescriptorImageInfo::default().sampler(sampler).image_layout(LAYOUT)];
            match bound.descriptors[0] {
                Descriptor::Buffer { buffer, .. } => buffers[0].buffer = self.buffer(&draw.memory[buffer])?,
                Descriptor::Image { buffer, shape, .. } => {
                    images[0].image_view = self.image(commands, shape.extent, &draw.memory[buffer])?.0
                }
                _ => {}
            }
            let write = vk::WriteDescriptorSet::default().dst_set(sets[bound.set as usize]).dst_binding(bound.binding);
            device.update_descriptor_sets(
                &[write.descriptor_type(kind(bound.kind)).buffer_info(&buffers).image_info(&images)],
                &[],
            );
        }
        let constants =
            [vk::PushConstantRange { stage_flags: STAGES, offset: 0, size: draw.push_constants.len() as u32 }];
        let layout = device.create_pipeline_layout(
            &vk::PipelineLayoutCreateInfo::default().set_layouts(&layouts).push_constant_ranges(&constants),
            None,
        )?;
        device.cmd_bind_descriptor_sets(commands, vk::PipelineBindPoint::GRAPHICS, layout, 0, &sets, &[]);
        device.cmd_push_constants(commands, layout, STAGES, 0, draw.push_constants);
        Ok(layout)
    }

    unsafe fn pipeline(
        &self,
        (pipeline, spirv): &Source,
        layout: vk::PipelineLayout,
        pass: vk::RenderPass,
        area: vk::Rect2D,
    ) -> VkResult<vk::Pipeline> {
        let names = [Some(&pipeline.vertex), pipeline.fragment.as_ref()]
            .map(|stage| CString::new(&*stage.expect("a scene has both stages").entry_point).expect("a name"));
        let mut stages = vec![];
        for ((stage, code), name) in
            [vk::ShaderStageFlags::VERTEX, vk::ShaderStageFlags::FRAGMENT].into_iter().zip(spirv).zip(&names)
        {
            let module = self.device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(code), None)?;
            stages.push(vk::PipelineShaderStageCreateInfo::default().stage(stage).module(module).name(name));
        }
        let describe = |(binding, input): (u32, &rdnac_amber::VertexInput)| {
            let format = match input.format.channels[0].encoding {
                Encoding::Uint => vk::Format::R32G32B32A32_UINT,
                Encoding::Sint => vk::Format::R32G32B32A32_SINT,
                _ => vk::Format::R32G32B32A32_SFLOAT,
            };
            let attribute =
                vk::VertexInputAttributeDescription { location: input.location, binding, format, offset: input.offset };
            (vk::VertexInputBindingDescription::default().binding(binding).stride(input.stride), attribute)
        };
        let (bindings, attributes): (Vec<_>, Vec<_>) = (0..).zip(&pipeline.state.vertex_inputs).map(describe).unzip();
        let inputs = vk::PipelineVertexInputStateCreateInfo::default()
            .vertex_binding_descriptions(&bindings)
            .vertex_attribute_descriptions(&attributes);
        let assembly =
            vk::PipelineInputAssemblyStateCreateInfo::default().topology(vk::PrimitiveTopology::TRIANGLE_LIST);
        let (viewports, scissors) = (
            [vk::Viewport::default().width(area.extent.width as f32).height(area.extent.height as f32).max_depth(1.0)],
            [area],
        );
        let viewport = vk::PipelineViewportStateCreateInfo::default().viewports(&viewports).scissors(&scissors);
        let rasterizer = vk::PipelineRasterizationStateCreateInfo::default().line_width(1.0);
        let samples =
            vk::PipelineMultisampleStateCreateInfo::default().rasterization_samples(vk::SampleCountFlags::TYPE_1);
        let targets =
            [vk::PipelineColorBlendAttachmentState::default().color_write_mask(vk::ColorComponentFlags::RGBA)];
        let blend = vk::PipelineColorBlendStateCreateInfo::default().attachments(&targets);
        let info = vk::GraphicsPipelineCreateInfo::default().stages(&stages).layout(layout).render_pass(pass);
        let info = info.vertex_input_state(&inputs).input_assembly_state(&assembly).viewport_state(&viewport);
        let info = info.rasterization_state(&rasterizer).multisample_state(&samples).color_blend_state(&blend);
        Ok(self
            .device
            .create_graphics_pipelines(vk::PipelineCache::null(), &[info], None)
            .map_err(|(_, error)| error)?[0])
    }

    unsafe fn paint(&self, source: &Source, draw: Draw) -> VkResult<()> {
        let (device, target) = (&self.device, source.0.state.colors[&0].buffer);
        let pool = device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None)?;
        let commands = device.allocate_command_buffers(
            &vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1),
        )?[0];
        device.begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;

        let extent @ [width, height, _] = draw.color_shapes[0].extent;
        let ((view, rows), area) =
            (self.image(commands, extent, &draw.memory[target])?, vk::Extent2D { width, height }.into());
        let attachments = [vk::AttachmentDescription {
            format: FORMAT,
            samples: vk::SampleCountFlags::TYPE_1,
            initial_layout: LAYOUT,
            final_layout: LAYOUT,
            ..Default::default()
        }];
        let (colors, views) = ([vk::AttachmentReference { attachment: 0, layout: LAYOUT }], [view]);
        let subpasses = [vk::SubpassDescription::default().color_attachments(&colors)];
        let pass = device.create_render_pass(
            &vk::RenderPassCreateInfo::default().attachments(&attachments).subpasses(&subpasses),
            None,
        )?;
        let info = vk::FramebufferCreateInfo::default()
            .render_pass(pass)
            .attachments(&views)
            .width(width)
            .height(height)
            .layers(1);
        let begin =
            vk::RenderPassBeginInfo::default().render_pass(pass).framebuffer(device.create_framebuffer(&info, None)?);

        let pipeline = self.pipeline(source, self.bind(commands, &draw)?, pass, area)?;
        device.cmd_begin_render_pass(commands, &begin.render_area(area), vk::SubpassContents::INLINE);
        device.cmd_bind_pipeline(commands, vk::PipelineBindPoint::GRAPHICS, pipeline);
        for (binding, &buffer) in (0..).zip(draw.vertex_buffers) {
            device.cmd_bind_vertex_buffers(commands, binding, &[self.buffer(&draw.memory[buffer])?], &[0]);
        }
        device.cmd_draw(
            commands,
            draw.vertices.len() as u32,
            draw.instances.len() as u32,
            draw.vertices.start,
            draw.instances.start,
        );
        device.cmd_end_render_pass(commands);
        device.end_command_buffer(commands)?;
        device.queue_submit(
            device.get_device_queue(0, 0),
            &[vk::SubmitInfo::default().command_buffers(&[commands])],
            vk::Fence::null(),
        )?;
        device.device_wait_idle()?;
        device.destroy_pipeline(pipeline, None);
        rows.iter()
            .zip(draw.memory[target].chunks_mut(4 * width as usize))
            .for_each(|(row, texels)| row.copy_to(texels.as_mut_ptr(), texels.len()));
        Ok(())
    }
}
