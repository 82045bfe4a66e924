//! Progress bars, for work that takes a second or more. They are drawn only on a terminal.

use std::time::Instant;

use graphprop::train::Epoch;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

const LONG_FILE_BYTES: u64 = 64 << 20;
const LONG_SWEEP_VALUES: u64 = 2 << 30;

pub fn of_reading(bytes: u64) -> ProgressBar {
    bar(bytes, bytes >= LONG_FILE_BYTES, "reading {wide_bar} {bytes}/{total_bytes}")
}

/// For `steps` sweeps that each move about `values` numbers.
pub fn of_sweeps(steps: u64, values: u64) -> ProgressBar {
    let is_long = steps > 1 && steps.saturating_mul(values) >= LONG_SWEEP_VALUES;
    bar(steps, is_long, "step {pos}/{len} {wide_bar} {eta} left")
}

/// It first shows after a second, so that a short run draws nothing.
pub fn of_epochs(epochs: usize) -> impl FnMut(&Epoch) {
    let (start, mut shown) = (Instant::now(), None);
    move |epoch| {
        if start.elapsed().as_secs() == 0 {
            return;
        }
        let bar = shown.get_or_insert_with(|| {
            bar(epochs as u64, true, "epoch {pos}/{len} {wide_bar} {msg}, {eta} left")
        });
        let validation =
            epoch.validation.map(|score| format!(", validation {:.1}%", 100.0 * score.quality));
        let accuracy =
            epoch.accuracy.map(|accuracy| format!(", accuracy {:.1}%", 100.0 * accuracy));
        bar.set_message(format!(
            "loss {:.4}{}",
            epoch.loss,
            validation.or(accuracy).unwrap_or_default()
        ));
        bar.set_position(epoch.number as u64);
    }
}

fn bar(length: u64, is_long: bool, template: &str) -> ProgressBar {
    if !is_long {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    ProgressBar::new(length).with_style(style).with_finish(ProgressFinish::AndClear)
}
