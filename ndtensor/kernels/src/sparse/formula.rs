//! How two rows of given shapes make a message: the operation, and the broadcasting worked out.

/// The most values that one message can have.
pub const MAX_MESSAGE_WIDTH: usize = 1 << 24;

/// What is done with an entry's two rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// The left row alone.
    Copy,
    /// `left + right`
    Add,
    /// `left - right`
    Sub,
    /// `left * right`
    Mul,
    /// `left / right`
    Div,
    /// The sum of products along the last axis, which becomes an axis of 1.
    Dot,
}

/// Why two rows make no message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FormulaError {
    /// The shapes do not broadcast to each other, or to the shape asked for.
    Mismatch,
    /// The message would have more than [`MAX_MESSAGE_WIDTH`] values.
    TooWide,
}

/// An operation on rows of known shapes, which broadcast by NumPy's rules.
#[derive(Clone, Debug)]
pub struct Formula {
    pub(super) operation: Operation,
    shape: Vec<usize>,
    /// The values in a left row and in a right row.
    pub(super) operand_widths: [usize; 2],
    /// The message is cut into runs of `run_len` values. This is where each begins in both rows.
    pub(super) runs: Vec<[usize; 2]>,
    pub(super) run_len: usize,
    /// Whether an operand moves on along a run, or repeats one value.
    pub(super) advances: [bool; 2],
    /// The length of the axis that `Dot` sums over, which is the unit of `runs`; otherwise 1.
    pub(super) depth: usize,
}

impl Formula {
    /// With a `shape`, the message is broadcast further to it. `Copy` ignores `right`.
    pub fn new(
        operation: Operation,
        left: &[usize],
        right: &[usize],
        shape: Option<&[usize]>,
    ) -> Result<Self, FormulaError> {
        let right = if operation == Operation::Copy { left } else { right };
        let operand_widths = [width(left)?, width(right)?];
        let mut operands = [left.to_vec(), right.to_vec()];
        let mut depth = 1;
        if operation == Operation::Dot {
            let [left, right] = operands.each_mut().map(|shape| shape.pop().unwrap_or(1));
            if left != right {
                return Err(FormulaError::Mismatch);
            }
            depth = left;
            operands.iter_mut().for_each(|shape| shape.push(1));
        }

        let natural = broadcast(&operands[0], &operands[1])?;
        let shape = match shape {
            Some(shape) if broadcast(&natural, shape)? != shape => Err(FormulaError::Mismatch)?,
            Some(shape) => shape.to_vec(),
            None => natural,
        };
        let (runs, run_len, advances) = match width(&shape)? {
            0 => (Vec::new(), 0, [true; 2]),
            _ => cut_into_runs(&shape, &operands),
        };
        Ok(Self { operation, shape, operand_widths, runs, run_len, advances, depth })
    }

    /// The shape of one message.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The values in one message.
    pub fn width(&self) -> usize {
        self.runs.len() * self.run_len
    }

    /// How many pairs of values make one value of a message: 1 unless it is a dot product.
    pub fn depth(&self) -> usize {
        self.depth
    }

    /// For each value of a message, where its operands begin in the left and in the right row.
    pub fn sources(&self) -> impl Iterator<Item = [usize; 2]> {
        let source = |run: [usize; 2], at| {
            [0, 1].map(|side| (run[side] + at * usize::from(self.advances[side])) * self.depth)
        };
        self.runs.iter().flat_map(move |&run| (0..self.run_len).map(move |at| source(run, at)))
    }
}

fn width(shape: &[usize]) -> Result<usize, FormulaError> {
    let product = shape.iter().try_fold(1usize, |product, &size| product.checked_mul(size));
    product.filter(|&width| width <= MAX_MESSAGE_WIDTH).ok_or(FormulaError::TooWide)
}

/// The size of the axis `back` places before the last, which is 1 beyond the first.
fn size_from_end(shape: &[usize], back: usize) -> usize {
    shape.iter().nth_back(back).copied().unwrap_or(1)
}

fn broadcast(first: &[usize], second: &[usize]) -> Result<Vec<usize>, FormulaError> {
    let axis = |back| match (size_from_end(first, back), size_from_end(second, back)) {
        (size, 1) | (1, size) => Ok(size),
        (size, other) if size == other => Ok(size),
        _ => Err(FormulaError::Mismatch),
    };
    (0..first.len().max(second.len())).rev().map(axis).collect()
}

/// Merges the last axes into one run for as long as each operand either spans all or none of them.
fn cut_into_runs(
    shape: &[usize],
    operands: &[Vec<usize>; 2],
) -> (Vec<[usize; 2]>, usize, [bool; 2]) {
    let (mut runs, mut run_len, mut advances) = (vec![[0; 2]], 1, None);
    let mut strides = [1; 2];
    for (back, &size) in shape.iter().rev().enumerate().filter(|&(_, &size)| size > 1) {
        let spans = operands.each_ref().map(|operand| size_from_end(operand, back) > 1);
        let steps = [0, 1].map(|side| if spans[side] { strides[side] } else { 0 });
        if runs.len() == 1 && *advances.get_or_insert(spans) == spans {
            run_len *= size;
        } else {
            let shifted = |at| runs.iter().map(move |run| [0, 1].map(|s| run[s] + at * steps[s]));
            runs = (0..size).flat_map(shifted).collect();
        }
        strides = [0, 1].map(|side| strides[side] * if spans[side] { size } else { 1 });
    }
    (runs, run_len, advances.unwrap_or([true, false]))
}
