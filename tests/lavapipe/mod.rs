//! Runs a compute shader on lavapipe, Mesa's Vulkan driver for the CPU.

#![allow(unsafe_code, reason = "Vulkan is a C interface")]

use ash::prelude::VkResult;
use ash::vk;
use std::sync::Mutex;

pub struct Lavapipe {
    /// Keeps the library loaded.
    _entry: ash::Entry,
    /// With every feature of Vulkan 1.2 that it has, but without robust access.
    pub device: ash::Device,
    pub version: u32,
    /// Only one thread at a time may use it.
    queue: Mutex<vk::Queue>,
}

impl Lavapipe {
    pub fn open() -> Lavapipe {
        let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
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
            let physical = physical.expect("lavapipe (mesa-vulkan-drivers) is installed");
            let (mut first, mut second) =
                (vk::PhysicalDeviceVulkan11Features::default(), vk::PhysicalDeviceVulkan12Features::default());
            let mut features = vk::PhysicalDeviceFeatures2::default().push_next(&mut first).push_next(&mut second);
            instance.get_physical_device_features2(physical, &mut features);
            features.features.robust_buffer_access = vk::FALSE;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues).push_next(&mut features);
            let device = instance.create_device(physical, &info, None).expect("lavapipe opens");
            Lavapipe {
                _entry: entry,
                queue: Mutex::new(device.get_device_queue(0, 0)),
                device,
                version: instance.get_physical_device_properties(physical).driver_version,
            }
        }
    }

    /// Dispatches a shader once for each set of buffers, which are bound at set 0. Returns what each set then holds,
    /// end to end.
    pub fn run(&self, spirv: &[u32], groups: [u32; 3], inputs: &[Vec<Vec<u8>>]) -> VkResult<Vec<Vec<u8>>> {
        let (device, buffers) = (&self.device, &inputs[0]);
        // SAFETY: lavapipe has one queue family, and one memory type, which is coherent with the host. Every object is
        // destroyed after the queue is idle, and no mapping is read or written beyond its buffer's size.
        unsafe {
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
                let whole = [vk::DescriptorBufferInfo { buffer, offset: 0, range: vk::WHOLE_SIZE }];
                let write = vk::WriteDescriptorSet::default()
                    .dst_set(sets[0])
                    .dst_binding(number)
                    .descriptor_type(kind)
                    .buffer_info(&whole);
                device.update_descriptor_sets(&[write], &[]);
                bound.push((buffer, memory, std::slice::from_raw_parts_mut(mapped, bytes.len())));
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
            let mut results = vec![];
            for buffers in inputs {
                bound.iter_mut().zip(buffers).for_each(|((.., mapped), bytes)| mapped.copy_from_slice(bytes));
                let submit = vk::SubmitInfo::default().command_buffers(&commands);
                let queue = self.queue.lock().expect("nothing panics while it is held");
                device.queue_submit(*queue, &[submit], vk::Fence::null())?;
                device.queue_wait_idle(*queue)?;
                results.push(bound.iter().flat_map(|(.., mapped)| mapped.iter().copied()).collect());
            }

            for (buffer, memory, _) in bound {
                device.destroy_buffer(buffer, None);
                device.free_memory(memory, None);
            }
            device.destroy_command_pool(command_pool, None);
            device.destroy_pipeline(pipeline, None);
            device.destroy_shader_module(module, None);
            device.destroy_pipeline_layout(layout, None);
            device.destroy_descriptor_pool(pool, None);
            device.destroy_descriptor_set_layout(set_layouts[0], None);
            Ok(results)
        }
    }
}
