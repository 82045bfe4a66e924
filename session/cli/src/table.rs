//! Text in aligned columns.

use std::fmt;

/// A cell that is longer than this pushes the rest of its own row aside, and no other.
const WIDEST: usize = 72;

#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Right,
}

pub struct Table<const N: usize> {
    aligns: [Align; N],
    rows: Vec<[String; N]>,
}

impl<const N: usize> Table<N> {
    pub fn new(columns: [(&str, Align); N]) -> Self {
        let titles = columns.map(|(title, _)| title.to_owned());
        Self { aligns: columns.map(|(_, align)| align), rows: vec![titles] }
    }

    pub fn push(&mut self, row: [&dyn fmt::Display; N]) {
        self.rows.push(row.map(|cell| cell.to_string().replace(['\n', '\t'], " ")));
    }
}

impl<const N: usize> fmt::Display for Table<N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: [usize; N] = std::array::from_fn(|column| {
            let widths = self.rows.iter().map(|row| row[column].chars().count());
            widths.max().unwrap_or(0).min(WIDEST)
        });
        for row in &self.rows {
            let cells =
                row.iter().zip(widths).zip(self.aligns).map(|((cell, width), align)| match align {
                    Align::Left => format!("  {cell:<width$}"),
                    Align::Right => format!("  {cell:>width$}"),
                });
            writeln!(f, "{}", cells.collect::<String>().trim_end())?;
        }
        Ok(())
    }
}
