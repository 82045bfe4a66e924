//! Digits in an unsteady hand, each with its own slant, size, place and width of pen.

use session::{Result, Tensor};

pub const SIDE: usize = 20;

/// The path of a pen through each digit, as x and y from 0 to 9, with y downwards.
const PEN_PATHS: [&[u8]; 10] = [
    &[40, 21, 14, 27, 49, 69, 87, 94, 81, 60, 40],
    &[32, 50, 59],
    &[12, 30, 60, 82, 74, 19, 99],
    &[11, 40, 71, 73, 44, 75, 87, 69, 39, 18],
    &[69, 60, 6, 96],
    &[80, 20, 24, 53, 85, 87, 59, 18],
    &[70, 41, 24, 17, 39, 69, 87, 75, 44, 16],
    &[10, 90, 64, 49],
    &[54, 22, 30, 70, 82, 54, 17, 39, 79, 87, 54],
    &[83, 55, 24, 12, 30, 60, 82, 85, 68, 39],
];

type Point = [f32; 2];

#[derive(Default)]
pub struct Hand {
    state: u64,
}

impl Hand {
    /// Images as `uint8[count, SIDE, SIDE]`, and the digits that they show.
    pub fn batch(&mut self, count: usize) -> Result<(Tensor, Tensor)> {
        let digits: Vec<i64> = (0..count).map(|_| (self.uniform() * 10.0) as i64).collect();
        let pixels = digits.iter().flat_map(|&digit| self.draw(digit as usize)).collect();
        Ok((Tensor::from_vec(&[count, SIDE, SIDE], pixels)?, Tensor::vector(digits)))
    }

    fn draw(&mut self, digit: usize) -> Vec<u8> {
        let axes = [[0.45, 0.0], [0.0, 0.65]].map(|axis| axis.map(|part| part + self.tremor(0.06)));
        let centre = [0.5 + self.tremor(0.04), 0.5 + self.tremor(0.04)];
        let place = |&point: &u8| {
            let [x, y] =
                [point / 10, point % 10].map(|n| f32::from(n) / 9.0 - 0.5 + self.tremor(0.05));
            [0, 1].map(|axis| SIDE as f32 * (centre[axis] + x * axes[axis][0] + y * axes[axis][1]))
        };
        let points: Vec<Point> = PEN_PATHS[digit].iter().map(place).collect();
        let (mut ink, reach) = ([0f32; SIDE * SIDE], 1.0 + 0.6 * self.uniform());
        points.windows(2).for_each(|ends| stroke(&mut ink, ends[0], ends[1], reach));
        ink.iter().map(|ink| (255.0 * ink.min(1.0) + self.tremor(16.0)) as u8).collect()
    }

    /// From 0 up to 1.
    fn uniform(&mut self) -> f32 {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.state >> 40) as f32 / (1 << 24) as f32
    }

    fn tremor(&mut self, deviation: f32) -> f32 {
        (self.uniform() - 0.5) * 12f32.sqrt() * deviation
    }
}

/// Draws a line whose ink fades to nothing at the distance `reach`.
fn stroke(ink: &mut [f32], [x0, y0]: Point, [x1, y1]: Point, reach: f32) {
    let near =
        |a: f32, b: f32| (a.min(b) - reach) as usize..SIDE.min((a.max(b) + reach + 1.0) as usize);
    let (across, down) = (x1 - x0, y1 - y0);
    for row in near(y0, y1) {
        for column in near(x0, x1) {
            let (x, y) = (column as f32 + 0.5 - x0, row as f32 + 0.5 - y0);
            let along = ((x * across + y * down) / (across * across + down * down)).clamp(0.0, 1.0);
            let pixel = &mut ink[row * SIDE + column];
            *pixel = pixel.max(reach - (x - along * across).hypot(y - along * down));
        }
    }
}
