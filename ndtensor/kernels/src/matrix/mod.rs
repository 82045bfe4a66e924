//! Matrix products. Convolutions are built on the same blocks.
//!
//! The order in which an output's products are added depends on the operands' shapes alone. Cutting
//! rows and columns into tasks, blocks or tiles never changes it, so results do not depend on the
//! thread count.

mod dot;
mod double;
mod pack;
mod packed;
mod panels;
mod split;
mod sums;
mod table;
mod tile;
mod unpacked;
mod view;

pub(crate) use dot::prefers_dots;
pub use double::add_f64_product;
pub(crate) use pack::pack_panel;
pub use packed::{PackedMatrix, matmul};
pub(crate) use panels::{Fetch, Layout, panel_width};
pub(crate) use split::Split;
pub(crate) use sums::Sums;
pub(crate) use table::RowTable;
pub(crate) use tile::{Panel, Upcoming, multiply_panel, multiply_words};
pub(crate) use unpacked::multiply_unpacked;
pub use unpacked::{matmul_batched, matmul_unpacked};
pub(crate) use view::assert_fits;
pub use view::{Matrix, MatrixMut};
