//! Runs a compute shader on lavapipe, Mesa's Vulkan driver for the CPU (Debian's `mesa-vulkan-drivers`).

#![allow(unsafe_code, reason = "Vulkan is a C interface")]

use ash::prelude::VkResult;
use ash::vk;

pub struct Lavapipe {
    /// Keeps the library loaded.
    _entry: ash::Entry,
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
}

impl Lavapipe {
    pub fn open() -> Lavapipe {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_1);
        // SAFETY: the loader is the system's, and each call gets valid structures and handles.
        unsafe {
            let entry = ash::Entry::load().expect("the Vulkan loader (libvulkan1) is installed");
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None);
            let instance = instance.expect("a Vulkan driver (mesa-vulkan-drivers) is installed");
            let is_lavapipe = |&device: &vk::PhysicalDevice| {
                let properties = instance.get_physical_device_properties(device);
                properties.device_name_as_c_str().is_ok_and(|name| name.to_bytes().starts_with(b"llvmpipe"))
            };
            let physical =
                instance.enumerate_physical_devices().expect("a list of devices").into_iter().find(is_lavapipe);
            Lavapipe {
                _entry: entry,
                physical: physical.expect("lavapipe (mesa-vulkan-drivers) is installed"),
                instance,
            }
        }
    }

    /// Binds the buffers at set 0, dispatches, and returns what they then hold.
    pub fn run(&self, spirv: &[u32], groups: [u32; 3], buffers: &[Vec<u8>]) -> VkResult<Vec<Vec<u8>>> {
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        // SAFETY: lavapipe has one queue family, and one memory type, which is coherent with the host. Every object is
        // destroyed after the device is idle, and no mapping is read or written beyond its buffer's size.
        unsafe {
            let device = self.instance.create_device(
                self.physical,
                &vk::DeviceCreateInfo::default().queue_create_infos(&queues),
                None,
            )?;
            let kind = vk::DescriptorType::STORAGE_BUFFER;
            let binding = vk::DescriptorSetLayoutBinding::default()
                .descriptor_type(kind)
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::COMPUTE);
            let bindings: Vec<_> = (0..buffers.len() as u32).map(|number| binding.binding(number)).collect();
            let set_layouts = [device.create_descriptor_set_layout(
                &vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings),
                None,
            )?];
            let sizes = [vk::DescriptorPoolSize { ty: kind, descriptor_count: buffers.len() as u32 }];
            let pool = device.create_descriptor_pool(
                &vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes),
                None,
            )?;
            let sets = device.allocate_descriptor_sets(
                &vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&set_layouts),
            )?;

            let mut bound = vec![];
            for (number, bytes) in (0..).zip(buffers) {
                let info = vk::BufferCreateInfo::default()
                    .size(bytes.len() as u64)
                    .usage(vk::BufferUsageFlags::STORAGE_BUFFER);
                let buffer = device.create_buffer(&info, None)?;
                let size = device.get_buffer_memory_requirements(buffer).size;
                let memory = device.allocate_memory(&vk::MemoryAllocateInfo::default().allocation_size(size), None)?;
                device.bind_buffer_memory(buffer, memory, 0)?;
                let mapped = device.map_memory(memory, 0, size, vk::MemoryMapFlags::empty())?.cast::<u8>();
                mapped.copy_from(bytes.as_ptr(), bytes.len());
                let whole = [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }];
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(sets[0])
                    .dst_binding(number)
                    .descriptor_type(kind)
                    .buffer_info(&whole);
                device.update_descriptor_sets(&[write], &[]);
                bound.push((buffer, memory, mapped, bytes.len()));
            }

            let layout = device
                .create_pipeline_layout(&vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts), None)?;
            let module = device.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(spirv), None)?;
            let stage = vk::PipelineShaderStageCreateInfo::default()
                .stage(vk::ShaderStageFlags::COMPUTE)
                .module(module)
                .name(c"main");
            let info = vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout);
            let pipeline = device
                .create_compute_pipelines(vk::PipelineCache::null(), &[info], None)
                .map_err(|(_, error)| error)?[0];

            let command_pool = device.create_command_pool(&vk::CommandPoolCreateInfo::default(), None)?;
            let commands = device.allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default().command_pool(command_pool).command_buffer_count(1),
            )?;
            device.begin_command_buffer(commands[0], &vk::CommandBufferBeginInfo::default())?;
            device.cmd_bind_pipeline(commands[0], vk::PipelineBindPoint::COMPUTE, pipeline);
            device.cmd_bind_descriptor_sets(commands[0], vk::PipelineBindPoint::COMPUTE, layout, 0, &sets, &[]);
            device.cmd_dispatch(commands[0], groups[0], groups[1], groups[2]);
            device.end_command_buffer(commands[0])?;
            device.queue_submit(
                device.get_device_queue(0, 0),
                &[vk::SubmitInfo::default().command_buffers(&commands)],
                vk::Fence::null(),
            )?;
            device.device_wait_idle()?;

            let mut results = vec![];
            for (buffer, memory, mapped, size) in bound {
                results.push(std::slice::from_raw_parts(mapped, size).to_vec());
                device.destroy_buffer(buffer, None);
                device.free_memory(memory, None);
            }
            device.destroy_command_pool(command_pool, None);
            device.destroy_pipeline(pipeline, None);
            device.destroy_shader_module(module, None);
            device.destroy_pipeline_layout(layout, None);
            device.destroy_descriptor_pool(pool, None);
            device.destroy_descriptor_set_layout(set_layouts[0], None);
            device.destroy_device(None);
            Ok(results)
        }
    }
}
