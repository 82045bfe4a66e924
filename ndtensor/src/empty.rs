//! Allocating a tensor that is to be filled later, with an optional dtype and device.

use crate::{DType, Device, DeviceKind, Error, Result, Tensor};

/// The dtype and device of a new tensor: `float32` and `cpu(0)` unless given.
///
/// It converts from `()`, a [`DType`], a [`Device`], or a pair of them in either order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TensorOptions {
    dtype: DType,
    device: Device,
}

impl Tensor {
    /// Allocates a tensor to be filled later. Until then it holds zeros.
    ///
    /// Fails for a device other than a CPU, and for a shape with no axes, which is more often a
    /// mistake than a wish for a [`scalar`](Self::scalar).
    ///
    /// ```
    /// # use ndtensor::{DType, Device, Tensor};
    /// assert_eq!(Tensor::empty(&[4, 2], ())?.dtype(), DType::F32);
    ///
    /// let mut pixels = Tensor::empty(&[2, 2], (Device::cpu(1), "uint8".parse::<DType>()?))?;
    /// pixels.copy_from_slice(&[0u8, 85, 170, 255])?;
    /// assert_eq!(pixels.device(), Device::cpu(1));
    /// # Ok::<(), ndtensor::Error>(())
    /// ```
    pub fn empty(shape: &[usize], options: impl Into<TensorOptions>) -> Result<Self> {
        let TensorOptions { dtype, device } = options.into();
        if shape.is_empty() {
            return Err(Error::NoAxes);
        }
        if device.kind() != DeviceKind::Cpu {
            return Err(Error::UnsupportedDevice(device));
        }
        Ok(Self::zeros(dtype, shape)?.on_cpu(device.id()))
    }
}

impl Default for TensorOptions {
    fn default() -> Self {
        Self { dtype: DType::F32, device: Device::default() }
    }
}

impl From<()> for TensorOptions {
    fn from((): ()) -> Self {
        Self::default()
    }
}

impl From<DType> for TensorOptions {
    fn from(dtype: DType) -> Self {
        Self { dtype, ..Self::default() }
    }
}

impl From<Device> for TensorOptions {
    fn from(device: Device) -> Self {
        Self { device, ..Self::default() }
    }
}

impl From<(DType, Device)> for TensorOptions {
    fn from((dtype, device): (DType, Device)) -> Self {
        Self { dtype, device }
    }
}

impl From<(Device, DType)> for TensorOptions {
    fn from((device, dtype): (Device, DType)) -> Self {
        Self { dtype, device }
    }
}
