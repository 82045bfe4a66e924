//! Resizing, sampling, regions and non-maximum suppression.

use ndtensor::Tensor;
use ops::elementwise::BiasAdd;
use ops::nn::resize::{Coordinates, Filter, Fit, Method, Resize, Rounding};
use ops_extra::image::patches::{Col2Im, MaxUnpool};
use ops_extra::image::regions::{MaxRoiPool, RoiAlign};
use ops_extra::image::suppression::SuppressByClass;
use ops_extra::image::warp::{AffineGrid, Beyond, DeformConv, GridSample, Interpolation};
use runtime::{OpResult, bail};

use super::window::window;
use super::{Keep, Node, Ports, Table, Widen};
#[cfg(not(feature = "image-files"))]
use crate::rules::lacks_image_files as decode;

pub const RULES: Table = &[
    ("AffineGrid", Keep, |n| {
        n.direct(AffineGrid { aligns_corners: n.attr_or("align_corners", false)? })
    }),
    ("Col2Im", Keep, |n| n.direct(Col2Im(window(n)?))),
    ("DeformConv", Keep, deform_conv),
    ("GridSample", Keep, grid_sample),
    ("ImageDecoder", Keep, decode),
    ("MaxRoiPool", Keep, max_roi_pool),
    ("MaxUnpool", Keep, |n| {
        n.direct(MaxUnpool { window: window(n)?, taps: n.attr("kernel_shape")? })
    }),
    ("NonMaxSuppression", Keep, suppress),
    ("Resize", Widen, resize),
    ("RoiAlign", Keep, roi_align),
    ("Upsample", Keep, upsample),
];

#[cfg(feature = "image-files")]
fn decode(n: &Node) -> OpResult<Ports> {
    use ops_extra::image::files::DecodeBytes::{Bgr, Gray, Rgb};
    n.direct(n.choice("pixel_format", &[("RGB", Rgb), ("BGR", Bgr), ("Grayscale", Gray)])?)
}

/// `Upsample`, and `Resize` before version 11.
fn upsample(n: &Node) -> OpResult<Ports> {
    let nearest = Method::Nearest(Rounding::ByScale);
    let methods = [("nearest", nearest), ("linear", Method::LINEAR), ("bilinear", Method::LINEAR)];
    let scales = match n.optional_attr::<Vec<f32>>("scales")? {
        Some(scales) => n.constant(Tensor::vector(scales)),
        None => n.input(1)?,
    };
    let op = Resize::new(n.choice("mode", &methods)?, Coordinates::Asymmetric);
    Ok(vec![n.emit(op, [Some(n.input(0)?), None, Some(scales)])])
}

fn resize(n: &Node) -> OpResult<Ports> {
    if n.version() < 11 {
        return upsample(n);
    }
    let roundings = [
        ("round_prefer_floor", Rounding::HalfDown),
        ("round_prefer_ceil", Rounding::HalfUp),
        ("floor", Rounding::Down),
        ("ceil", Rounding::Up),
    ];
    let (antialias, drops_outside) =
        (n.attr_or("antialias", false)?, n.attr_or("exclude_outside", false)?);
    let filtered = |filter| Method::Filtered { filter, antialias, drops_outside };
    let methods = [
        ("nearest", Method::Nearest(n.choice("nearest_mode", &roundings)?)),
        ("linear", if antialias { filtered(Filter::Triangle) } else { Method::LINEAR }),
        ("cubic", filtered(Filter::Cubic(n.attr_or("cubic_coeff_a", -0.75)?))),
    ];
    let coordinates = [
        ("half_pixel", Coordinates::HalfPixel),
        ("half_pixel_symmetric", Coordinates::HalfPixelSymmetric),
        ("pytorch_half_pixel", Coordinates::HalfPixelOrFirst),
        ("tf_half_pixel_for_nn", Coordinates::HalfPixelForNearest),
        ("align_corners", Coordinates::AlignCorners),
        ("asymmetric", Coordinates::Asymmetric),
        ("tf_crop_and_resize", Coordinates::Crop),
    ];
    let fits = [
        ("stretch", Fit::Stretch),
        ("not_larger", Fit::NotLarger),
        ("not_smaller", Fit::NotSmaller),
    ];
    let op = Resize {
        method: n.choice("mode", &methods)?,
        coordinates: n.choice("coordinate_transformation_mode", &coordinates)?,
        axes: n.optional_attr("axes")?,
        fit: n.choice("keep_aspect_ratio_policy", &fits)?,
        fill: n.attr_or("extrapolation_value", 0.0)?,
        order: None,
    };
    let region = n.optional(1).filter(|_| op.coordinates == Coordinates::Crop);
    Ok(vec![n.emit(op, [Some(n.input(0)?), n.optional(3), n.optional(2), region])])
}

pub fn grid_sample(n: &Node) -> OpResult<Ports> {
    let aligns_corners = n.attr_or("align_corners", false)?;
    let modes = [
        ("linear", Interpolation::Linear),
        ("bilinear", Interpolation::Linear),
        ("nearest", Interpolation::Nearest),
        ("cubic", Interpolation::Cubic),
        ("bicubic", Interpolation::Cubic),
    ];
    let mirror = if aligns_corners { Beyond::MirrorInCentre } else { Beyond::MirrorInEdge };
    let paddings = [("zeros", Beyond::Zeros), ("border", Beyond::Edge), ("reflection", mirror)];
    let (interpolation, beyond) = (n.choice("mode", &modes)?, n.choice("padding_mode", &paddings)?);
    n.direct(GridSample { interpolation, beyond, aligns_corners })
}

fn deform_conv(n: &Node) -> OpResult<Ports> {
    // It repeats the filter's shape.
    n.ignore(&["kernel_shape"]);
    let (groups, offset_groups) = (n.attr_or("group", 1)?, n.attr_or("offset_group", 1)?);
    let operands = n.first_inputs::<3>()?.map(Some).into_iter().chain([n.optional(4)]);
    let images = n.emit(DeformConv { window: window(n)?, groups, offset_groups }, operands);
    let add = |bias| n.emit(BiasAdd { channels_first: true }, [images, bias]);
    Ok(vec![n.optional(3).map_or(images, add)])
}

fn roi_align(n: &Node) -> OpResult<Ports> {
    let modes = [("half_pixel", n.version() >= 16), ("output_half_pixel", false)];
    n.direct(RoiAlign {
        size: [n.attr_or("output_height", 1)?, n.attr_or("output_width", 1)?],
        scale: n.attr_or("spatial_scale", 1.0)?,
        points: n.attr_or("sampling_ratio", 0)?,
        is_half_pixel: n.choice("coordinate_transformation_mode", &modes)?,
        takes_max: n.choice("mode", &[("avg", false), ("max", true)])?,
    })
}

fn max_roi_pool(n: &Node) -> OpResult<Ports> {
    let Ok(size) = n.attr::<Vec<usize>>("pooled_shape")?.try_into() else {
        bail!("the attribute 'pooled_shape' must have two entries");
    };
    n.direct(MaxRoiPool { size, scale: n.attr_or("spatial_scale", 1.0)? })
}

fn suppress(n: &Node) -> OpResult<Ports> {
    n.direct(SuppressByClass { is_centred: n.attr_or("center_point_box", false)? })
}
