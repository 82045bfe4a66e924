//! The results as Markdown tables.

use super::figures::{Best, Family, Figures, Row, rounded, thread_count};

/// These time the executor's overhead, and would swamp a mean over models.
const OVERHEADS: [&str; 2] = ["tf-while", "tf-tiny"];

pub fn all(rows: &[Row], threads: &[u16]) -> String {
    let mut sections = Vec::new();
    for family in Family::ALL {
        let own = |count| rows.iter().filter(move |r| r.family == family && r.threads == count);
        let groups: Vec<Vec<&Row>> = threads.iter().map(|&count| own(count).collect()).collect();
        if !groups[0].is_empty() {
            let (title, times, means) = (family.title(), times(&groups), means(&groups));
            sections.push(format!("### {title}\n\n{times}\n{means}"));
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
    let mut head = vec!["workload", "threads", "ours, ms", "peer, ms", "speed-up"];
    match family {
        Family::TensorFlow => {}
        Family::Onnx => head.extend(["rten, ms", "speed-up over rten"]),
        Family::Graph => head.push("peer"),
    }
    let time = |side: &Best| side.median_ms().map_or("fails".into(), rounded);
    let cells = |row: &Row| {
        let mut cells = vec![row.name.into(), row.threads.to_string()];
        cells.extend([time(&row.ours), time(&row.peer), ratio(row.speedup())]);
        match family {
            Family::TensorFlow => {}
            Family::Onnx => {
                let times = row.rten.median_ms().zip(row.ours.median_ms());
                cells.extend([time(&row.rten), ratio(times.map(|(rten, ours)| rten / ours))]);
            }
            Family::Graph => cells.push(row.peer.0.as_ref().map_or("", Figures::peer_name).into()),
        }
        cells
    };
    let in_order = (0..groups[0].len()).flat_map(|at| groups.iter().map(move |group| group[at]));
    table(&head, in_order.map(cells))
}

fn means(groups: &[Vec<&Row>]) -> String {
    let counts = |row: &&&Row| !OVERHEADS.contains(&row.name);
    let mean = |group: &Vec<&Row>| {
        let ratios = group.iter().filter(counts).map(|row| row.speedup());
        let mean = geometric_mean(&ratios.collect::<Option<Vec<_>>>()?)?;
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

fn footprints(rows: &[&Row]) -> String {
    let head = ["workload", "ours, ms", "peer, ms", "rten, ms", "ours, MB", "peer, MB", "rten, MB"];
    let cells = |row: &&Row| {
        let each = |figure: fn(&Figures) -> Option<f64>| {
            [&row.ours, &row.peer, &row.rten]
                .map(|side| side.0.as_ref().and_then(figure).map_or(String::new(), rounded))
        };
        [&[row.name.into()][..], &each(|f| f.load_ms), &each(|f| f.peak_rss_mb)].concat()
    };
    table(&head, rows.iter().map(cells))
}

/// A loss is set in bold.
fn ratio(ratio: Option<f64>) -> String {
    match ratio {
        Some(ratio) if ratio < 1.0 => format!("**{ratio:.2}x**"),
        Some(ratio) => format!("{}x", rounded(ratio)),
        None => String::new(),
    }
}

fn geometric_mean(ratios: &[f64]) -> Option<f64> {
    let logarithms = ratios.iter().map(|ratio| ratio.ln());
    (!ratios.is_empty()).then(|| (logarithms.sum::<f64>() / ratios.len() as f64).exp())
}

pub fn table(head: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let is_text = |title: &str| ["workload", "peer", "what it is"].contains(&title);
    let rule: String =
        head.iter().map(|title| if is_text(title) { "---|" } else { "--:|" }).collect();
    let rows: String = rows.map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    format!("| {} |\n|{rule}\n{rows}", head.join(" | "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(name: &'static str, ours: Option<f64>, peer: f64) -> Row {
        let side =
            |ms: Option<f64>| Best(ms.map(|ms| Figures { median_ms: ms, ..Figures::default() }));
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
        assert!(text.contains("| a | 1 | 2.00 | 1.00 | **0.50x** |"), "{text}");
        assert!(text.contains("without tf-while: 2.00x on 1 thread."), "{text}");
    }

    #[test]
    fn a_failure_leaves_no_mean() {
        let text = all(&[row("a", None, 1.0), row("b", Some(1.0), 8.0)], &[1]);
        assert!(text.contains("| a | 1 | fails |") && !text.contains("mean"), "{text}");
    }
}
