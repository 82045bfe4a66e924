//! Resizing, cropping, colours, patches and non-maximum suppression.

use graphpass::Port;
use ndtensor::DType;
use ops::elementwise::Cast;
use ops::nn::resize::{Coordinates, Filter, Method, Resize, Rounding};
use ops_extra::image::boxes::DrawBoxes;
use ops_extra::image::color::{Recolor, ScaleContrast};
use ops_extra::image::patches::ExtractPatches;
use ops_extra::image::regions::CropAndResize;
use ops_extra::image::suppression::{Suppress, SuppressAndMerge};
use ops_extra::image::warp::{ProjectiveTransform, Refill};
use runtime::{OpResult, ensure};

#[cfg(feature = "image-files")]
use super::image_files::lower as file_op;
use super::window::{spatial, window};
use super::{Node, Ports, Table};
#[cfg(not(feature = "image-files"))]
use crate::rules::lacks_image_files as file_op;

pub const RULES: Table = &[
    ("AdjustContrastv2", |n| n.direct(ScaleContrast)),
    ("AdjustHue", |n| n.direct(Recolor::TurnHue)),
    ("AdjustSaturation", |n| n.direct(Recolor::ScaleSaturation)),
    ("CombinedNonMaxSuppression", suppress_and_merge),
    ("CropAndResize", crop_and_resize),
    ("DrawBoundingBoxes DrawBoundingBoxesV2", |n| n.direct(DrawBoxes)),
    ("ExtractImagePatches ExtractVolumePatches", extract_patches),
    ("HSVToRGB", |n| n.direct(Recolor::HsvToRgb)),
    ("ImageProjectiveTransformV2 ImageProjectiveTransformV3", projective_transform),
    ("NonMaxSuppression NonMaxSuppressionV2 NonMaxSuppressionV3 NonMaxSuppressionV4", suppress),
    ("NonMaxSuppressionV5", suppress),
    ("NonMaxSuppressionWithOverlaps", |n| n.direct(Suppress { takes_overlaps: true, pads: false })),
    ("RGBToHSV", |n| n.direct(Recolor::RgbToHsv)),
    ("ResizeArea", |n| resize(n, as_floats(n)?, Method::Area)),
    ("ResizeBicubic", |n| resize(n, as_floats(n)?, bicubic(n)?)),
    ("ResizeBilinear", |n| resize(n, as_floats(n)?, Method::LINEAR)),
    ("ResizeNearestNeighbor", |n| resize(n, n.input(0)?, nearest(n)?)),
    ("ScaleAndTranslate", scale_and_translate),
];

pub const FILE_RULES: Table = &[
    ("DecodeAndCropJpeg DecodeBmp DecodeGif DecodeImage DecodeJpeg DecodePng", file_op),
    ("EncodeJpeg EncodeJpegVariableQuality EncodePng ExtractJpegShape", file_op),
];

fn as_floats(n: &Node) -> OpResult<Port> {
    Ok(n.emit(Cast(DType::F32), [n.input(0)?]))
}

pub fn over_height_and_width(method: Method, coordinates: Coordinates) -> Resize {
    Resize { axes: Some(vec![1, 2]), ..Resize::new(method, coordinates) }
}

fn resize(n: &Node, images: Port, method: Method) -> OpResult<Ports> {
    Ok(vec![n.emit(resizing(n, method)?, [images, n.input(1)?])])
}

pub fn resizing(n: &Node, method: Method) -> OpResult<Resize> {
    let (aligns_corners, adds_half) =
        (n.attr("align_corners")?, n.attr_or("half_pixel_centers", false)?);
    let is_valid = !(aligns_corners && adds_half);
    ensure!(is_valid, "'align_corners' and 'half_pixel_centers' are both set");
    let subtracts_half = adds_half && !matches!(method, Method::Nearest(_));
    let coordinates = Coordinates::Stepped { aligns_corners, adds_half, subtracts_half };
    Ok(over_height_and_width(method, coordinates))
}

pub fn nearest(n: &Node) -> OpResult<Method> {
    let rounding = if n.attr("align_corners")? { Rounding::Round } else { Rounding::Down };
    Ok(Method::Nearest(rounding))
}

pub fn bicubic(n: &Node) -> OpResult<Method> {
    let is_half_pixel = n.attr("half_pixel_centers")?;
    let filter = Filter::TabledCubic(if is_half_pixel { -0.5 } else { -0.75 });
    Ok(Method::Filtered { filter, antialias: false, drops_outside: is_half_pixel })
}

fn scale_and_translate(n: &Node) -> OpResult<Ports> {
    let filters = [
        ("lanczos1", Filter::Lanczos(1)),
        ("lanczos3", Filter::Lanczos(3)),
        ("lanczos5", Filter::Lanczos(5)),
        ("gaussian", Filter::Gaussian),
        ("box", Filter::Box),
        ("triangle", Filter::Triangle),
        ("keyscubic", Filter::Cubic(-0.5)),
        ("mitchellcubic", Filter::Mitchell),
    ];
    let (filter, antialias) = (n.choice("kernel_type", &filters)?, n.attr("antialias")?);
    let method = Method::Filtered { filter, antialias, drops_outside: true };
    let operands = [as_floats(n)?, n.input(1)?, n.input(2)?, n.input(3)?];
    Ok(vec![n.emit(over_height_and_width(method, Coordinates::Translated), operands)])
}

fn crop_and_resize(n: &Node) -> OpResult<Ports> {
    let is_linear = n.choice("method", &[("bilinear", true), ("nearest", false)])?;
    n.direct(CropAndResize { is_linear, fill: n.attr("extrapolation_value")? })
}

fn extract_patches(n: &Node) -> OpResult<Ports> {
    let taps = spatial("ksizes", &n.attr::<Vec<usize>>("ksizes")?, false, 1)?;
    n.direct(ExtractPatches { window: window(n, "rates")?, taps })
}

fn projective_transform(n: &Node) -> OpResult<Ports> {
    n.ignore(&["dtype"]);
    let refills = [
        ("CONSTANT", Refill::Constant),
        ("NEAREST", Refill::Nearest),
        ("REFLECT", Refill::Reflect),
        ("WRAP", Refill::Wrap),
    ];
    let is_linear = n.choice("interpolation", &[("BILINEAR", true), ("NEAREST", false)])?;
    n.direct(ProjectiveTransform { is_linear, refill: n.choice("fill_mode", &refills)? })
}

fn suppress(n: &Node) -> OpResult<Ports> {
    let mut operands = n.inputs()?;
    operands.extend(n.optional_attr::<f32>("iou_threshold")?.map(|threshold| n.scalar(threshold)));
    let op = Suppress { takes_overlaps: false, pads: n.attr_or("pad_to_max_output_size", false)? };
    let mut outputs = n.emit_many(op, operands, 3);
    // Only the last version gives the scores.
    if n.output_count() < 3 {
        outputs.remove(1);
    }
    outputs.truncate(n.output_count());
    Ok(outputs)
}

fn suppress_and_merge(n: &Node) -> OpResult<Ports> {
    n.direct(SuppressAndMerge {
        pads_by_class: n.attr("pad_per_class")?,
        clips: n.attr("clip_boxes")?,
    })
}
