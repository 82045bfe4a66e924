//! The speed-ups as an SVG: bars that grow from 1x on a logarithmic axis.

use super::figures::{Family, Row, thread_count};

const WIDTH: f64 = 760.0;
/// Where the axis starts and ends. Names stand to its left, and figures to its right.
const LEFT: f64 = 160.0;
const RIGHT: f64 = 680.0;
const TOP: f64 = 64.0;
const BAR: f64 = 12.0;
const GAP: f64 = 8.0;
const COLOURS: [&str; 4] = ["#1f5fa8", "#7fb2e5", "#2e8b6e", "#9ad4bf"];
const RTEN: &str = "#d9731a";
/// The axis spans 1/4 to 16. A longer bar is cut short, so that the rest stay readable.
const EXPONENTS: std::ops::RangeInclusive<i32> = -2..=4;

fn position(ratio: f64) -> f64 {
    let (least, most) = (f64::from(*EXPONENTS.start()), f64::from(*EXPONENTS.end()));
    LEFT + (RIGHT - LEFT) * (ratio.log2().clamp(least, most) - least) / (most - least)
}

pub fn draw(rows: &[Row], threads: &[u16]) -> String {
    let (mut body, mut y) = (String::new(), TOP);
    for family in Family::ALL {
        let own = || rows.iter().filter(|row| row.family == family);
        if own().next().is_none() {
            continue;
        }
        body += &text(16.0, y + 20.0, r#"font-weight="bold""#, family.title());
        y += 30.0;
        let start = y;
        let mut bars = String::new();
        for first in own().filter(|row| row.threads == threads[0]) {
            let middle = y + BAR * threads.len() as f64 / 2.0;
            bars += &text(LEFT - 12.0, middle + 4.0, r#"text-anchor="end""#, first.name);
            for (row, colour) in own().filter(|r| r.name == first.name).zip(COLOURS.iter().cycle())
            {
                bars += &bar(row, y, colour);
                y += BAR;
            }
            y += GAP;
        }
        body += &(grid(start - 4.0, y - 4.0) + &bars);
        y += 14.0;
    }
    let (height, legend) = (y + 8.0, legend(threads));
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, DejaVu Sans, sans-serif" font-size="12" fill="#222">
<rect width="100%" height="100%" fill="white"/>
{legend}{body}</svg>
"##
    )
}

fn legend(threads: &[u16]) -> String {
    let title = "Speed-up: the peer's time over ours (right of 1x is faster)";
    let (mut svg, mut x) = (text(16.0, 26.0, r#"font-size="15" font-weight="bold""#, title), 16.0);
    for (&count, colour) in threads.iter().zip(COLOURS.iter().cycle()) {
        svg +=
            &(rectangle(x, 40.0, 18.0, colour) + &text(x + 24.0, 50.0, "", &thread_count(count)));
        x += 104.0;
    }
    svg + &dot(x + 6.0, 45.5) + &text(x + 16.0, 50.0, "", "rten's speed-up over the same peer")
}

fn grid(top: f64, bottom: f64) -> String {
    let line = |exponent| {
        let ratio = 2f64.powi(exponent);
        let (x, colour) = (position(ratio), if exponent == 0 { "#222" } else { "#ddd" });
        let style = r##"text-anchor="middle" font-size="10" fill="#666""##;
        format!("<path d=\"M{x:.1} {top}V{bottom}\" stroke=\"{colour}\"/>\n")
            + &text(x, bottom + 12.0, style, &format!("{ratio}x"))
    };
    EXPONENTS.map(line).collect()
}

fn bar(row: &Row, y: f64, colour: &str) -> String {
    let label = |x, words: &str| text(x + 5.0, y + 9.0, r#"font-size="10""#, words);
    let Some(ratio) = row.speedup() else { return label(position(1.0), "fails") };
    let (one, end) = (position(1.0), position(ratio.value));
    let mut svg = rectangle(one.min(end), y, (end - one).abs(), colour);
    if ratio.value > 2f64.powi(*EXPONENTS.end()) {
        svg += &rectangle(end - 14.0, y, 3.0, "white");
    }
    let mut last = one.max(end);
    if let Some((peer, rten)) = row.peer.time().zip(row.rten.time()) {
        let x = position(peer.over(rten).value);
        svg += &dot(x, y + 5.5);
        last = last.max(x + 4.0);
    }
    svg + &label(last, &format!("{ratio}x"))
}

fn rectangle(x: f64, y: f64, width: f64, colour: &str) -> String {
    let height = BAR - 1.0;
    format!(
        "<rect x=\"{x:.1}\" y=\"{y}\" width=\"{width:.1}\" height=\"{height}\" fill=\"{colour}\"/>\n"
    )
}

fn dot(x: f64, y: f64) -> String {
    format!("<circle cx=\"{x:.1}\" cy=\"{y}\" r=\"4\" fill=\"{RTEN}\" stroke=\"white\"/>\n")
}

/// `words` are our own, and hold no markup.
fn text(x: f64, y: f64, style: &str, words: &str) -> String {
    format!("<text x=\"{x:.1}\" y=\"{y}\" {style}>{words}</text>\n")
}
