//! Fourier transforms and the audio front end.

use ops_extra::signal::fourier::Transform::{self, Forward, Inverse, RealForward, RealInverse};
use ops_extra::signal::fourier::{Fourier, Transformer};
use ops_extra::signal::frames::Spectrogram;
use ops_extra::signal::mel::Cepstrum;
use ops_extra::signal::wav::{DecodeWav, EncodeWav};
use runtime::OpResult;

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("AudioSpectrogram", spectrogram),
    ("DecodeWav", decode_wav),
    ("EncodeWav", |n| n.direct(EncodeWav)),
    ("FFT", |n| fourier(n, Forward, 1)),
    ("FFT2D", |n| fourier(n, Forward, 2)),
    ("FFT3D", |n| fourier(n, Forward, 3)),
    ("FFTND", |n| fourier(n, Forward, 0)),
    ("IFFT", |n| fourier(n, Inverse, 1)),
    ("IFFT2D", |n| fourier(n, Inverse, 2)),
    ("IFFT3D", |n| fourier(n, Inverse, 3)),
    ("IFFTND", |n| fourier(n, Inverse, 0)),
    ("IRFFT", |n| fourier(n, RealInverse, 1)),
    ("IRFFT2D", |n| fourier(n, RealInverse, 2)),
    ("IRFFT3D", |n| fourier(n, RealInverse, 3)),
    ("IRFFTND", |n| fourier(n, RealInverse, 0)),
    ("Mfcc", cepstrum),
    ("RFFT", |n| fourier(n, RealForward, 1)),
    ("RFFT2D", |n| fourier(n, RealForward, 2)),
    ("RFFT3D", |n| fourier(n, RealForward, 3)),
    ("RFFTND", |n| fourier(n, RealForward, 0)),
];

/// The rank is passed over where an input names the axes.
fn fourier(n: &Node, transform: Transform, rank: usize) -> OpResult<Ports> {
    n.direct(Fourier { transformer: Transformer::new(transform), rank })
}

fn spectrogram(n: &Node) -> OpResult<Ports> {
    n.direct(Spectrogram {
        transformer: Transformer::new(RealForward),
        frame_len: n.attr("window_size")?,
        step: n.attr("stride")?,
        is_squared: n.attr("magnitude_squared")?,
    })
}

fn cepstrum(n: &Node) -> OpResult<Ports> {
    n.direct(Cepstrum {
        lowest_hertz: n.attr::<f32>("lower_frequency_limit")?.into(),
        highest_hertz: n.attr::<f32>("upper_frequency_limit")?.into(),
        bands: n.attr("filterbank_channel_count")?,
        coefficients: n.attr("dct_coefficient_count")?,
    })
}

fn decode_wav(n: &Node) -> OpResult<Ports> {
    let wanted = |name| if n.attr::<i64>(name)? == -1 { Ok(None) } else { n.attr(name).map(Some) };
    n.direct(DecodeWav {
        channels: wanted("desired_channels")?,
        samples: wanted("desired_samples")?,
    })
}
