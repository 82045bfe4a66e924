//! Devices, numbered as DLPack numbers them.

use std::fmt;

/// A kind of device and an index among those of its kind.
///
/// Tensors live on the CPU, where the id is a label that travels with them. The other kinds exist
/// so that a foreign tensor can be refused by name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Device {
    kind: DeviceKind,
    id: i32,
}

impl Device {
    /// The device of this kind and id.
    pub const fn new(kind: DeviceKind, id: i32) -> Self {
        Self { kind, id }
    }

    /// Main memory. The default device is `cpu(0)`.
    pub const fn cpu(id: i32) -> Self {
        Self::new(DeviceKind::Cpu, id)
    }

    /// The kind of device.
    pub const fn kind(self) -> DeviceKind {
        self.kind
    }

    /// The index among devices of the same kind.
    pub const fn id(self) -> i32 {
        self.id
    }
}

/// As `cpu:0` or `cuda:1`.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", format!("{:?}", self.kind).to_lowercase(), self.id)
    }
}

/// DLPack's device types. The discriminants are its codes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(i32)]
#[non_exhaustive]
pub enum DeviceKind {
    /// Main memory.
    #[default]
    Cpu = 1,
    /// An NVIDIA GPU.
    Cuda = 2,
    /// Main memory pinned by CUDA.
    CudaHost = 3,
    /// An OpenCL device.
    OpenCl = 4,
    /// A Vulkan buffer.
    Vulkan = 7,
    /// An Apple GPU.
    Metal = 8,
    /// A Verilog simulator's buffer.
    Vpi = 9,
    /// An AMD GPU.
    Rocm = 10,
    /// Main memory pinned by ROCm.
    RocmHost = 11,
    /// Reserved for experiments.
    Extension = 12,
    /// CUDA's unified memory.
    CudaManaged = 13,
    /// oneAPI's unified shared memory.
    OneApi = 14,
    /// A WebGPU device.
    WebGpu = 15,
    /// A Qualcomm Hexagon DSP.
    Hexagon = 16,
    /// A Microsoft MAIA accelerator.
    Maia = 17,
    /// An AWS Trainium accelerator.
    Trainium = 18,
}

impl DeviceKind {
    /// The kind with this DLPack code.
    ///
    /// ```
    /// # use ndtensor::DeviceKind;
    /// assert_eq!(DeviceKind::from_code(1), Some(DeviceKind::Cpu));
    /// ```
    pub fn from_code(code: i32) -> Option<Self> {
        use DeviceKind::*;
        let kinds = [
            Cpu,
            Cuda,
            CudaHost,
            OpenCl,
            Vulkan,
            Metal,
            Vpi,
            Rocm,
            RocmHost,
            Extension,
            CudaManaged,
            OneApi,
            WebGpu,
            Hexagon,
            Maia,
            Trainium,
        ];
        kinds.into_iter().find(|kind| kind.code() == code)
    }

    /// DLPack's code for this kind.
    pub const fn code(self) -> i32 {
        self as i32
    }
}
