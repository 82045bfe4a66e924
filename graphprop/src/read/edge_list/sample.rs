//! The first lines of an edge list, from which its layout is worked out.

use super::comments::{Comments, is_rule};
use crate::read::lines::{Line, Lines, MAX_LINE_BYTES};
use crate::read::{ReadError, matrix_market};

/// A sample has this many lines of content, or fewer if they are long.
const SAMPLE_LINES: usize = 200;

#[derive(Default)]
pub(super) struct Sample {
    /// Each with whether it is a comment. Comments past a limit are left out.
    lines: Vec<(Line, bool)>,
    last_opening_comment: Option<Line>,
}

impl Sample {
    pub fn take(lines: &mut Lines, comments: Comments) -> Result<Self, ReadError> {
        let (mut sample, mut line) = (Self::default(), Line::default());
        let (mut count, mut bytes, mut comment_bytes) = (0, 0, 0);
        while count < SAMPLE_LINES && bytes <= MAX_LINE_BYTES && lines.read(&mut line)? {
            if matrix_market::is_banner(&line) {
                return Err(line.error("a Matrix Market banner must be the file's first line"));
            }
            let is_comment = comments.include(&line);
            if !is_comment {
                count += 1;
                bytes += line.text.len();
            } else {
                if count == 0 {
                    sample.last_opening_comment.get_or_insert_default().clone_from(&line);
                }
                comment_bytes += size_of::<Line>() + line.text.len();
                if comment_bytes > MAX_LINE_BYTES {
                    continue;
                }
            }
            sample.lines.push((std::mem::take(&mut line), is_comment));
        }
        Ok(sample)
    }

    /// Hands the lines back, to be read again.
    pub fn give_back(self, lines: &mut Lines) {
        self.lines.into_iter().rev().for_each(|(line, _)| lines.unread(line));
    }

    /// The lines that are neither comments nor a table's rules.
    pub fn content(&self) -> Vec<&Line> {
        self.uncommented().filter(|line| !is_rule(line)).collect()
    }

    /// The line under a Markdown table's header.
    pub fn markdown_rule(&self) -> Option<&Line> {
        let rule = self.uncommented().find(|line| is_rule(line) && line.text.contains(&b'|'))?;
        (!rule.text.contains(&b'+')).then_some(rule)
    }

    /// The last of the comments that the file begins with.
    pub fn last_opening_comment(&self) -> Option<&Line> {
        self.last_opening_comment.as_ref()
    }

    /// Whether the file opens as KONECT's do, whose edges always begin with their ends.
    pub fn is_konect(&self) -> bool {
        let openings: [&[u8]; 3] = [b"% sym ", b"% asym ", b"% bip "];
        let first = self.lines.first();
        first.is_some_and(|(line, _)| openings.iter().any(|opening| line.text.starts_with(opening)))
    }

    pub fn is_konect_bipartite(&self) -> bool {
        self.lines.first().is_some_and(|(line, _)| line.text.starts_with(b"% bip "))
    }

    fn uncommented(&self) -> impl Iterator<Item = &Line> {
        self.lines.iter().filter(|(_, is_comment)| !is_comment).map(|(line, _)| line)
    }
}
