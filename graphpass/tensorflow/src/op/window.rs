//! The sliding window of a convolution or a pooling, from attributes that list every axis.

use graphpass::{Layout, NamedOp, Padding, Window};

pub(super) fn layout(op: &NamedOp) -> Option<Layout> {
    match op.attr("data_format")?.as_str()? {
        "NHWC" | "NDHWC" => Some(Layout::ChannelsLast),
        "NCHW" | "NCDHW" => Some(Layout::ChannelsFirst),
        _ => None,
    }
}

/// `None` if the window also moves over the batch or the channels.
pub(super) fn of(op: &NamedOp) -> Option<Window> {
    let layout = layout(op)?;
    let rank = op.attr("data_format")?.as_str()?.len();
    let spatial_ints = |name| match op.attr(name) {
        Some(attr) => {
            let all =
                attr.as_ints().filter(|all| all.len() == rank && all.iter().all(|&n| n > 0))?;
            spatial(all, layout, &1).map(<[i64]>::to_vec)
        }
        None => Some(Vec::new()),
    };
    let padding = match op.attr("padding")?.as_str()? {
        "VALID" => Padding::Valid,
        "SAME" => Padding::Same,
        "EXPLICIT" => {
            let all =
                op.attr("explicit_paddings")?.as_ints().filter(|all| all.len() == 2 * rank)?;
            let pairs = spatial(all.as_chunks().0, layout, &[0, 0])?;
            Padding::Explicit(pairs.iter().map(|&[before, after]| (before, after)).collect())
        }
        _ => return None,
    };
    Some(Window {
        layout,
        size: spatial_ints("ksize")?,
        strides: spatial_ints("strides")?,
        dilations: spatial_ints("dilations")?,
        padding,
    })
}

/// The entries for the spatial axes, provided that those for the other two are `neutral`.
fn spatial<'a, T: PartialEq>(all: &'a [T], layout: Layout, neutral: &T) -> Option<&'a [T]> {
    match (layout, all) {
        (Layout::ChannelsLast, [batch, spatial @ .., channels])
        | (Layout::ChannelsFirst, [batch, channels, spatial @ ..]) => {
            (batch == neutral && channels == neutral).then_some(spatial)
        }
        _ => None,
    }
}
