//! Matrices as borrowed slices with strides, checked against the slice when they are made.

use std::ops::Range;

/// A matrix to read, with any strides. Slice the data to give it an offset.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    pub(crate) data: &'a [f32],
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) row_stride: usize,
    pub(crate) column_stride: usize,
}

impl<'a> Matrix<'a> {
    /// A row-major matrix at the start of `data`.
    #[inline]
    pub fn new(data: &'a [f32], rows: usize, columns: usize) -> Self {
        Self::strided(data, rows, columns, columns, 1)
    }

    /// Its offset, sizes and strides, which tell it from any other matrix in `all`.
    pub fn place_in(&self, all: &[f32]) -> [usize; 5] {
        let offset = self.data.as_ptr().addr().wrapping_sub(all.as_ptr().addr());
        [offset, self.rows, self.columns, self.row_stride, self.column_stride]
    }

    /// A matrix whose element `(i, j)` is `data[i * row_stride + j * column_stride]`.
    #[inline]
    pub fn strided(
        data: &'a [f32],
        rows: usize,
        columns: usize,
        row_stride: usize,
        column_stride: usize,
    ) -> Self {
        assert_fits(data.len(), &[rows, columns], &[row_stride, column_stride]);
        // A stride that is never applied may as well be the one that the fast paths look for.
        let row_stride = if rows > 1 && columns > 0 { row_stride } else { 1 };
        let column_stride = if columns > 1 && rows > 0 { column_stride } else { 1 };
        Self { data, rows, columns, row_stride, column_stride }
    }

    /// The same elements with rows and columns exchanged.
    #[must_use]
    #[inline]
    pub fn transposed(self) -> Self {
        let Self { data, rows, columns, row_stride, column_stride } = self;
        Self {
            data,
            rows: columns,
            columns: rows,
            row_stride: column_stride,
            column_stride: row_stride,
        }
    }

    /// The number of rows.
    #[inline]
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    #[inline]
    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline(always)]
    pub(crate) fn get(&self, row: usize, column: usize) -> f32 {
        self.data[row * self.row_stride + column * self.column_stride]
    }

    #[inline(always)]
    pub(crate) fn address(&self, row: usize, column: usize) -> *const f32 {
        self.data.as_ptr().wrapping_add(row * self.row_stride + column * self.column_stride)
    }

    #[inline]
    pub(crate) fn part(&self, rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && columns.end <= self.columns);
        let start = rows.start * self.row_stride + columns.start * self.column_stride;
        let data = self.data.get(start..).unwrap_or_default();
        Self { data, rows: rows.len(), columns: columns.len(), ..*self }
    }
}

/// A matrix to write, whose rows are contiguous and may be spaced out.
#[derive(Debug)]
pub struct MatrixMut<'a> {
    pub(crate) data: &'a mut [f32],
    pub(crate) rows: usize,
    pub(crate) columns: usize,
    pub(crate) row_stride: usize,
}

impl<'a> MatrixMut<'a> {
    /// A row-major matrix at the start of `data`.
    #[inline]
    pub fn new(data: &'a mut [f32], rows: usize, columns: usize) -> Self {
        Self::strided(data, rows, columns, columns)
    }

    /// A matrix whose rows start `row_stride` apart. What lies between them is left alone.
    #[inline]
    pub fn strided(data: &'a mut [f32], rows: usize, columns: usize, row_stride: usize) -> Self {
        assert!(rows <= 1 || row_stride >= columns, "the output's rows overlap");
        assert_fits(data.len(), &[rows, columns], &[row_stride, 1]);
        Self { data, rows, columns, row_stride: if rows > 1 { row_stride } else { columns } }
    }
}

/// Panics unless every index of a strided array is below `len`.
#[inline]
pub(crate) fn assert_fits(len: usize, shape: &[usize], strides: &[usize]) {
    let reach = |(size, stride): (&usize, &usize)| (size - 1).saturating_mul(*stride);
    let fits = shape.contains(&0)
        || shape.iter().zip(strides).map(reach).fold(0, usize::saturating_add) < len;
    assert!(fits, "shape {shape:?} with strides {strides:?} does not fit {len} elements");
}
