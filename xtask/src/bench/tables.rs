//! The results as Markdown tables.

use std::collections::BTreeSet;

use super::figures::{Family, Figures, Measured, Rounds, Row, thread_count};

/// These time the overhead of a step, and would swamp a mean.
const OVERHEADS: [&str; 5] =
    ["tf-while", "tf-tiny", "trees-lightgbm-row", "topo-trees", "topo-chain"];

pub fn all(rows: &[Row], threads: &[u16]) -> String {
    let mut sections = Vec::new();
    for family in Family::ALL {
        let own = |count| rows.iter().filter(move |r| r.family == family && r.threads == count);
        let groups: Vec<Vec<&Row>> = threads.iter().map(|&count| own(count).collect()).collect();
        if !groups[0].is_empty() {
            let (title, times, means) = (family.title(), times(&groups), means(&groups));
            let shares: String =
                groups.iter().flatten().filter_map(|row| bandwidth_share(row)).collect();
            sections.push(format!("### {title}\n\n{times}\n{means}{shares}"));
        }
    }
    let is_shown = |row: &&Row| row.family != Family::Graph && row.threads == threads[0];
    let models: Vec<_> = rows.iter().filter(is_shown).collect();
    if !models.is_empty() {
        let title = format!("Load time and peak memory, on {}", thread_count(threads[0]));
        sections.push(format!("### {title}\n\n{}", footprints(&models)));
    }
    sections.join("\n")
}

/// `groups` holds the same workloads for each thread count.
fn times(groups: &[Vec<&Row>]) -> String {
    let family = groups[0][0].family;
    let mut head = vec!["workload", "threads", "ours, ms", "peer, ms", "speed-up", "spread"];
    match family {
        Family::TensorFlow | Family::Lite | Family::Language | Family::Speech | Family::Trees => {}
        Family::Generation => head.push("over llama.cpp"),
        Family::Onnx => head.extend(["over OpenVINO", "over rten"]),
        Family::Graph => head.push("peer"),
    }
    let time = |side: &Rounds| side.time().map_or("fails".into(), |ms| ms.to_string());
    let cells = |row: &Row| {
        let mut cells = vec![row.name.into(), row.threads.to_string()];
        cells.extend([
            time(&row.ours),
            time(&row.peer),
            ratio(row.speedup()),
            spread(row.speedup()),
        ]);
        let over =
            |side: &Rounds| ratio(side.time().zip(row.ours.time()).map(|(x, ours)| x.over(ours)));
        match family {
            Family::TensorFlow
            | Family::Lite
            | Family::Language
            | Family::Speech
            | Family::Trees => {}
            Family::Generation => cells.push(over(&row.llama)),
            Family::Onnx => cells.extend([&row.openvino, &row.rten].map(over)),
            Family::Graph => cells.push(row.peer.0.first().map_or("", Figures::peer_name).into()),
        }
        cells
    };
    let in_order = (0..groups[0].len()).flat_map(|at| groups.iter().map(move |group| group[at]));
    table(&head, in_order.map(cells))
}

fn means(groups: &[Vec<&Row>]) -> String {
    let counts = |row: &&&Row| !OVERHEADS.contains(&row.name);
    let mean = |group: &Vec<&Row>| {
        let mean = mean_speedup(group.iter().copied())?;
        Some(format!("{} on {}", ratio(Some(mean)), thread_count(group[0].threads)))
    };
    let Some(means) = groups.iter().map(mean).collect::<Option<Vec<_>>>() else {
        return String::new();
    };
    let left_out: Vec<_> =
        groups[0].iter().filter(|row| !counts(row)).map(|row| row.name).collect();
    let without = match left_out.is_empty() {
        true => String::new(),
        false => format!(", without {}", left_out.join(" and ")),
    };
    format!("Geometric mean{without}: {}.\n", means.join(", "))
}

fn bandwidth_share(row: &Row) -> Option<String> {
    let (read, size) = (row.read.time()?, row.read.median(|figures| figures.read_mb)?);
    let (speed, share) = (size.over(read), read.over(row.ours.time()?).value * 100.0);
    let (name, threads, size) = (row.name, thread_count(row.threads), size.value);
    Some(format!(
        "\nOn {threads}, a plain loop reads {speed} GB/s. {name} reads its {size:.0} MB of weights at {share:.0}% of that.\n"
    ))
}

fn footprints(rows: &[&Row]) -> String {
    let head = ["workload", "ours, ms", "peer, ms", "rten, ms", "ours, MB", "peer, MB", "rten, MB"];
    let cells = |row: &&Row| {
        let each = |figure: fn(&Figures) -> Option<f64>| {
            [&row.ours, &row.peer, &row.rten]
                .map(|side| side.median(figure).map_or(String::new(), |x| x.to_string()))
        };
        [&[row.name.into()][..], &each(|f| f.load_ms), &each(|f| f.peak_rss_mb)].concat()
    };
    table(&head, rows.iter().map(cells))
}

/// The README's table: a mean for each family and each thread count.
pub fn headline(rows: &[Row], threads: &[u16]) -> String {
    let counts: Vec<_> =
        threads.iter().map(|&count| format!("on {}", thread_count(count))).collect();
    let mut head = vec!["workloads", "against"];
    head.extend(counts.iter().map(String::as_str).chain(["least"]));
    let cells = |family: Family| {
        let own = || {
            rows.iter().filter(move |row| row.family == family && !OVERHEADS.contains(&row.name))
        };
        let peers = own().filter_map(|row| Some(row.peer.0.first()?.peer_name()));
        let peers = Vec::from_iter(peers.collect::<BTreeSet<_>>()).join(" or ");
        let means =
            threads.iter().map(|&count| mean_speedup(own().filter(|row| row.threads == count)));
        let least = own().filter_map(Row::speedup).min_by(|a, b| a.value.total_cmp(&b.value))?;
        let what = format!("{} {}", own().count() / threads.len(), family.workloads());
        Some([what, peers].into_iter().chain(means.chain([Some(least)]).map(ratio)).collect())
    };
    table(&head, Family::ALL.into_iter().filter_map(cells))
}

/// There is none if a workload failed.
fn mean_speedup<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<Measured> {
    let ratios = rows.filter(|row| !OVERHEADS.contains(&row.name)).map(Row::speedup);
    Measured::geometric_mean(&ratios.collect::<Option<Vec<_>>>()?)
}

/// A loss is set in bold.
fn ratio(ratio: Option<Measured>) -> String {
    match ratio {
        Some(ratio) if ratio.value < 1.0 => format!("**{ratio}x**"),
        Some(ratio) => format!("{ratio}x"),
        None => String::new(),
    }
}

fn spread(ratio: Option<Measured>) -> String {
    let known = ratio.filter(|ratio| ratio.spread.is_finite());
    known.map_or(String::new(), |ratio| format!("±{:.0}%", (100.0 * ratio.spread).ceil()))
}

pub fn table(head: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let is_text =
        |title: &str| ["workload", "workloads", "peer", "against", "what it is"].contains(&title);
    let rule: String =
        head.iter().map(|title| if is_text(title) { "---|" } else { "--:|" }).collect();
    let rows: String = rows.map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!("| {} |\n|{rule}\n{rows}", head.join(" | "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(name: &'static str, ours: Option<f64>, peer: f64) -> Row {
        let round = |ms| Figures { median_ms: ms, peer: "dgl".into(), ..Figures::default() };
        let side = |ms: Option<f64>| {
            Rounds(ms.iter().flat_map(|&ms| [ms, 0.9 * ms, 1.1 * ms].map(round)).collect())
        };
        Row {
            ours: side(ours),
            peer: side(Some(peer)),
            ..Row::new(Family::TensorFlow, (name, ""), 1)
        }
    }

    #[test]
    fn a_loss_is_marked_and_counts_in_the_mean() {
        let rows =
            [row("a", Some(2.0), 1.0), row("b", Some(1.0), 8.0), row("tf-while", Some(1.0), 99.0)];
        let text = all(&rows, &[1]);
        assert!(text.contains("| a | 1 | 2.0 | 1.0 | **0.50x** | ±15% |"), "{text}");
        assert!(text.contains("without tf-while: 2.0x on 1 thread."), "{text}");
        assert!(
            headline(&rows, &[1]).ends_with("| 2 TensorFlow models | DGL | 2.0x | **0.50x** |\n")
        );
    }

    #[test]
    fn a_failure_leaves_no_mean() {
        let text = all(&[row("a", None, 1.0), row("b", Some(1.0), 8.0)], &[1]);
        assert!(text.contains("| a | 1 | fails |") && !text.contains("mean"), "{text}");
    }
}
