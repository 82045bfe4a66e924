//! Writing a laid-out picture as SVG. Panels stand side by side.

use std::collections::BTreeSet;
use std::fmt;

use super::layout::Layout;
use super::{Arrow, INK, Label, Panel};
use crate::{Error, Result};

const MAX_SPOTS: usize = 250_000;
/// The most characters of a line that a box shows. Its tooltip has them all.
const MAX_CHARACTERS: usize = 30;
const CHARACTER_WIDTH: f64 = 6.7;
const LINE_HEIGHT: f64 = 13.0;
const BOX_HEIGHT: f64 = 46.0;
const ROW_HEIGHT: f64 = 94.0;
const MARGIN: f64 = 36.0;

pub(super) struct Svg(Vec<Placed>);

struct Placed {
    panel: Panel,
    layout: Layout,
}

impl Svg {
    pub(super) fn new(panels: Vec<Panel>) -> Result<Self> {
        let mut spots_left = MAX_SPOTS;
        let place = |panel: Panel| {
            let width = |label: &Label| {
                label.lines.iter().map(|line| text_width(line)).fold(60.0, f64::max)
            };
            let widths: Vec<f64> = panel.boxes.iter().map(width).collect();
            let layout = Layout::new(&widths, &panel.arrows, spots_left)?;
            spots_left -= layout.spots.len();
            Some(Placed { panel, layout })
        };
        let placed = panels.into_iter().map(place).collect::<Option<_>>();
        placed.map(Svg).ok_or(Error::TooLargeToDraw { limit: MAX_SPOTS })
    }
}

impl fmt::Display for Svg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width: f64 = self.0.iter().map(Placed::width).sum();
        let height = self.0.iter().map(Placed::height).fold(0.0, f64::max);
        write!(
            f,
            r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}""#
        )?;
        writeln!(f, r#" font-family="monospace" font-size="11" text-anchor="middle">"#)?;
        writeln!(f, r#"<rect width="100%" height="100%" fill="white"/>"#)?;
        let mut left = MARGIN;
        for placed in &self.0 {
            writeln!(f, r#"<g transform="translate({left:.0} {MARGIN})">"#)?;
            placed.write(f)?;
            writeln!(f, "</g>")?;
            left += placed.width();
        }
        writeln!(f, "</svg>")
    }
}

impl Placed {
    fn inner_width(&self) -> f64 {
        self.layout.width.max(text_width(&self.panel.title))
    }

    fn width(&self) -> f64 {
        self.inner_width() + 2.0 * MARGIN
    }

    fn height(&self) -> f64 {
        self.layout.rows.saturating_sub(1) as f64 * ROW_HEIGHT + BOX_HEIGHT + 2.0 * MARGIN
    }

    fn top(&self, spot: usize) -> f64 {
        self.layout.spots[spot].row as f64 * ROW_HEIGHT
    }

    fn write(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let title = &self.panel.title;
        if !title.is_empty() {
            let (width, height) = (self.width() - MARGIN, self.height() - MARGIN / 2.0);
            write!(f, r#"<rect x="-18" y="-28" width="{width:.0}" height="{height:.0}" rx="8""#)?;
            writeln!(
                f,
                r##" fill="#faf8ff" stroke="#c4b5fd"><title>{}</title></rect>"##,
                escape(title)
            )?;
            let middle = self.inner_width() / 2.0;
            writeln!(f, r#"<text x="{middle:.0}" y="-12">{}</text>"#, escape(&shorten(title)))?;
        }
        let attachments = self.attachments();
        let mut labelled = BTreeSet::new();
        for (index, arrow) in self.panel.arrows.iter().enumerate() {
            self.write_arrow(f, arrow, &self.layout.routes[index], attachments[index])?;
            if !arrow.text.is_empty() && labelled.insert((arrow.from, arrow.output)) {
                let (x, y) = (attachments[index][0], self.top(arrow.from) + BOX_HEIGHT + 11.0);
                let is_left = x < self.layout.spots[arrow.from].x;
                let (anchor, x) = if is_left { ("end", x - 5.0) } else { ("start", x + 5.0) };
                let Arrow { colour, text, .. } = arrow;
                writeln!(
                    f,
                    r#"<text x="{x:.0}" y="{y:.0}" text-anchor="{anchor}" fill="{colour}">{text}</text>"#
                )?;
            }
        }
        self.panel
            .boxes
            .iter()
            .enumerate()
            .try_for_each(|(spot, label)| self.write_box(f, spot, label))
    }

    /// For each arrow, where it meets its upper box and its lower one. A box's edges are spread over
    /// its sides in the order of their other ends, those of one output sharing a point.
    fn attachments(&self) -> Vec<[f64; 2]> {
        let spots = &self.layout.spots;
        let mut sides = vec![[Vec::new(), Vec::new()]; self.panel.boxes.len()];
        for (index, (arrow, route)) in self.panel.arrows.iter().zip(&self.layout.routes).enumerate()
        {
            let output = (arrow.from < arrow.to).then_some(arrow.output);
            sides[arrow.from.min(arrow.to)][0].push((spots[route[1]].x, index, output));
            if let [.., before, last] = route[..]
                && let Some([_, upper_side]) = sides.get_mut(last)
            {
                upper_side.push((spots[before].x, index, None));
            }
        }
        let mut attachments = vec![[0.0; 2]; self.panel.arrows.len()];
        for (spot, sides) in spots.iter().zip(sides) {
            for (side, mut edges) in sides.into_iter().enumerate() {
                edges.sort_by(|a, b| a.0.total_cmp(&b.0));
                let mut points = rustc_hash::FxHashMap::default();
                let key = |index: usize, output: Option<Option<usize>>| output.ok_or(index);
                for &(_, index, output) in &edges {
                    let next = points.len() + 1;
                    points.entry(key(index, output)).or_insert(next);
                }
                for (_, index, output) in edges {
                    let share = points[&key(index, output)] as f64 / (points.len() + 1) as f64;
                    attachments[index][side] = spot.x + (share - 0.5) * spot.width;
                }
            }
        }
        attachments
    }

    fn write_arrow(
        &self,
        f: &mut fmt::Formatter<'_>,
        arrow: &Arrow,
        route: &[usize],
        [upper_x, lower_x]: [f64; 2],
    ) -> fmt::Result {
        let is_bend = |spot: usize| spot >= self.panel.boxes.len();
        let x_of =
            |spot: usize, at_box| if is_bend(spot) { self.layout.spots[spot].x } else { at_box };
        let start = self.top(route[0]) + BOX_HEIGHT;
        write!(f, r#"<path d="M{:.0} {start:.0}"#, x_of(route[0], upper_x))?;
        for pair in route.windows(2) {
            let (from_x, to_x, end) =
                (x_of(pair[0], upper_x), x_of(pair[1], lower_x), self.top(pair[1]));
            let middle = end - (ROW_HEIGHT - BOX_HEIGHT) / 2.0;
            write!(
                f,
                "C{from_x:.0} {middle:.0} {to_x:.0} {:.0} {to_x:.0} {:.0}",
                middle - 6.0,
                end - 6.0
            )?;
            write!(f, "V{:.0}", if is_bend(pair[1]) { end + BOX_HEIGHT } else { end })?;
        }
        let (colour, is_control) = (arrow.colour, arrow.output.is_none());
        let dashes = if is_control { r#" stroke-dasharray="5 4""# } else { "" };
        writeln!(f, r#"" fill="none" stroke="{colour}"{dashes}/>"#)?;
        if is_bend(route[route.len() - 1]) {
            return Ok(());
        }
        let (x, y, back) = match arrow.from < arrow.to {
            true => (lower_x, self.top(arrow.to), -7),
            false => (upper_x, self.top(arrow.to) + BOX_HEIGHT, 7),
        };
        writeln!(f, r#"<path d="M{x:.0} {y:.0}l-3.5 {back}h7z" fill="{colour}"/>"#)
    }

    fn write_box(&self, f: &mut fmt::Formatter<'_>, spot: usize, label: &Label) -> fmt::Result {
        let (x, y, width) =
            (self.layout.spots[spot].x, self.top(spot), self.layout.spots[spot].width);
        let (fill, border) = (label.fill, if label.is_goal { 3 } else { 1 });
        write!(f, "<g><title>{}</title>", escape(&label.lines.join("\n")))?;
        write!(
            f,
            r#"<rect x="{:.0}" y="{y:.0}" width="{width:.0}" height="{BOX_HEIGHT}""#,
            x - width / 2.0
        )?;
        write!(f, r#" rx="6" fill="{fill}" stroke="{INK}" stroke-width="{border}"/>"#)?;
        let first = y + (BOX_HEIGHT - label.lines.len() as f64 * LINE_HEIGHT) / 2.0 + 10.0;
        for (index, line) in label.lines.iter().enumerate() {
            let style = if index == 0 { r#" font-weight="bold""# } else { "" };
            let baseline = first + index as f64 * LINE_HEIGHT;
            write!(
                f,
                r#"<text x="{x:.0}" y="{baseline:.0}"{style}>{}</text>"#,
                escape(&shorten(line))
            )?;
        }
        writeln!(f, "</g>")
    }
}

fn text_width(text: &str) -> f64 {
    let columns =
        shorten(text).chars().map(|c| if c > '\u{2e7f}' { 2.0 } else { 1.0 }).sum::<f64>();
    columns * CHARACTER_WIDTH + 14.0
}

/// Leaves out the middle of a long text, as names differ most at their ends.
fn shorten(text: &str) -> String {
    const HEAD: usize = 11;
    match text.chars().count().checked_sub(MAX_CHARACTERS) {
        None | Some(0) => text.to_owned(),
        Some(excess) => text
            .chars()
            .take(HEAD)
            .chain(['…'])
            .chain(text.chars().skip(HEAD + excess + 1))
            .collect(),
    }
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
