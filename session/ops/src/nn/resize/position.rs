//! Where in the input each output of a resized axis lies.
//!
//! The arithmetic has the frameworks' own precision and order, since a last bit can decide which
//! input is the nearest.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coordinates {
    /// Pixels are cells, and the outer edges coincide.
    HalfPixel,
    /// The same, but centred where the scale does not give a whole size.
    HalfPixelSymmetric,
    /// As `HalfPixel`, but a single output is the first input.
    HalfPixelOrFirst,
    /// As `HalfPixel`, plus one half.
    HalfPixelForNearest,
    /// The first and the last pixels coincide.
    AlignCorners,
    /// The first pixels coincide.
    Asymmetric,
    /// As `AlignCorners`, on a region that is given in fractions of the axis.
    Crop,
    /// TensorFlow's form, which multiplies by a step: `(index + add) * step - subtract`.
    Stepped { aligns_corners: bool, adds_half: bool, subtracts_half: bool },
    /// As `HalfPixel`, with a scale of its own and a translation of the output.
    Translated,
}

/// How one axis is resized.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stretch {
    pub(super) input: usize,
    pub(super) output: usize,
    pub(super) scale: f32,
    /// `None` if the axis stays as it is.
    coordinates: Option<Coordinates>,
    region: (f32, f32),
}

impl Stretch {
    pub(super) fn unchanged(size: usize) -> Self {
        Self { input: size, output: size, scale: 1.0, coordinates: None, region: (0.0, 1.0) }
    }

    pub(super) fn new(
        coordinates: Coordinates,
        input: usize,
        output: usize,
        scale: f32,
        region: (f32, f32),
    ) -> Self {
        let changes = match coordinates {
            Coordinates::Translated => true,
            Coordinates::Crop if region != (0.0, 1.0) => true,
            _ => scale != 1.0 || input != output,
        };
        Self { input, output, scale, coordinates: changes.then_some(coordinates), region }
    }

    pub(super) fn changes(&self) -> bool {
        self.coordinates.is_some()
    }

    /// Whether some outputs may lie outside the input.
    pub(super) fn may_miss(&self) -> bool {
        matches!(self.coordinates, Some(Coordinates::Crop | Coordinates::Translated))
    }

    /// The distance in the input between two outputs.
    pub(super) fn step(&self) -> f32 {
        match self.coordinates {
            Some(Coordinates::Stepped { aligns_corners: true, .. }) if self.output > 1 => {
                (self.input - 1) as f32 / (self.output - 1) as f32
            }
            _ => self.input as f32 / self.output as f32,
        }
    }

    /// The position of an output, counted in inputs, unless it lies outside.
    pub(super) fn position(&self, index: usize) -> Option<f32> {
        let (x, input, output) = (index as f32, self.input as f32, self.output as f32);
        let (start, end) = self.region;
        let centre = (x + 0.5) / self.scale;
        let Some(coordinates) = self.coordinates else { return Some(x) };
        Some(match coordinates {
            Coordinates::HalfPixelOrFirst | Coordinates::AlignCorners if self.output == 1 => 0.0,
            Coordinates::HalfPixel | Coordinates::HalfPixelOrFirst => centre - 0.5,
            Coordinates::HalfPixelSymmetric => {
                let offset = input / 2.0 * (1.0 - output / (self.scale * input));
                (f64::from(offset) + (f64::from(x) + 0.5) / f64::from(self.scale) - 0.5) as f32
            }
            Coordinates::HalfPixelForNearest => centre,
            Coordinates::AlignCorners => x * (input - 1.0) / (output - 1.0),
            Coordinates::Asymmetric => x / self.scale,
            Coordinates::Crop => {
                let position = match self.output {
                    1 => 0.5 * (start + end) * (input - 1.0),
                    _ => start * (input - 1.0) + x * (end - start) * (input - 1.0) / (output - 1.0),
                };
                (0.0..=input - 1.0).contains(&position).then_some(position)?
            }
            Coordinates::Stepped { adds_half, subtracts_half, .. } => {
                let half = |wanted| if wanted { 0.5 } else { 0.0 };
                (x + half(adds_half)) * self.step() - half(subtracts_half)
            }
            Coordinates::Translated => {
                let step = 1.0 / self.scale;
                let edge_based = (x + 0.5) * step - step * start;
                (0.0..=input).contains(&edge_based).then_some(edge_based - 0.5)?
            }
        })
    }
}
