//! Decoding and encoding image files.

use ndtensor::{ByteString, DType};
use ops_extra::image::files::Format::{self, Bmp, Gif, Jpeg, Png};
use ops_extra::image::files::{
    DecodeImage, EncodeJpeg, EncodePng, Frames, JpegSettings, JpegShape,
};
use runtime::{Fault, OpResult, bail, ensure};

use super::{Node, Ports};

pub fn lower(n: &Node) -> OpResult<Ports> {
    match n.op().name() {
        "DecodeAndCropJpeg" => decode(n, &[Jpeg], Frames::Only),
        "DecodeBmp" => decode(n, &[Bmp], Frames::Only),
        "DecodeGif" => decode(n, &[Gif, Jpeg, Png], Frames::All),
        "DecodeImage" => {
            let frames =
                if n.attr("expand_animations")? { Frames::AllOfGif } else { Frames::First };
            decode(n, &[Bmp, Gif, Jpeg, Png], frames)
        }
        "DecodeJpeg" | "DecodePng" => decode(n, &[Gif, Jpeg, Png], Frames::Only),
        "EncodePng" => match n.attr::<i64>("compression")? {
            -1 => n.direct(EncodePng { level: 6 }),
            level @ 0..=9 => n.direct(EncodePng { level: level as u8 }),
            level => bail!("the compression {level} is not from -1 to 9"),
        },
        "ExtractJpegShape" => n.direct(JpegShape(n.attr("output_type")?)),
        _ => encode_jpeg(n),
    }
}

fn decode(n: &Node, formats: &'static [Format], frames: Frames) -> OpResult<Ports> {
    let channels = n.attr_or("channels", if frames == Frames::All { 3 } else { 0 })?;
    ensure!(matches!(channels, 0 | 1 | 3 | 4), "an image has 1, 3 or 4 channels, not {channels}");
    let shrink: usize = n.attr_or("ratio", 1)?;
    ensure!(matches!(shrink, 1 | 2 | 4 | 8), "the ratio {shrink} is not 1, 2, 4 or 8");
    // It lets a file that is cut short pass. Here only `try_recover_truncated` does.
    n.ignore(&["acceptable_fraction"]);
    let methods = [("", true), ("INTEGER_FAST", true), ("INTEGER_ACCURATE", false)];
    let jpeg = JpegSettings {
        shrink: shrink as u32,
        has_fast_transform: n.choice("dct_method", &methods)?,
        interpolates: n.attr_or("fancy_upscaling", true)?,
        recovers: n.attr_or("try_recover_truncated", false)?,
    };
    n.direct(DecodeImage { formats, channels, dtype: n.attr_or("dtype", DType::U8)?, frames, jpeg })
}

fn encode_jpeg(n: &Node) -> OpResult<Ports> {
    let density = |name| {
        let too_high = |_| Fault::new(format_args!("the attribute '{name}' is too high"));
        u16::try_from(n.attr_or(name, 300usize)?).map_err(too_high)
    };
    let unit = n.choice("density_unit", &[("in", 1), ("cm", 2)])?;
    let op = EncodeJpeg {
        channels: n.choice("format", &[("", None), ("grayscale", Some(1)), ("rgb", Some(3))])?,
        is_progressive: n.attr_or("progressive", false)?,
        optimizes_codes: n.attr_or("optimize_size", false)?,
        halves_colors: n.attr_or("chroma_downsampling", true)?,
        density: (unit, density("x_density")?, density("y_density")?),
        xmp: n.attr_or("xmp_metadata", ByteString::default())?,
    };
    let quality = match n.optional_attr::<i64>("quality")? {
        Some(quality) => n.scalar(quality),
        None => n.input(1)?,
    };
    Ok(vec![n.emit(op, [n.input(0)?, quality])])
}
