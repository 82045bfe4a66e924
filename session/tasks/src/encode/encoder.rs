//! A graph that reads a batch of whole texts, padded on the right.

use session::{Prepared, Request, Session, Tensor};

use crate::error::ensure;
use crate::inputs::{Input, Role, with_rows};
use crate::{Folder, Result};

/// A text's token ids, and which of a pair each belongs to.
pub(crate) type Row<'a> = (&'a [u32], Option<&'a [u8]>);

pub(crate) struct Encoder {
    prepared: Prepared,
    /// A decoder that serves as an encoder also takes caches, which stay empty.
    inputs: Vec<(Input, Option<Tensor>)>,
    padding: i64,
}

impl Encoder {
    pub fn new(folder: &Folder, session: &Session, output: &str) -> Result<Self> {
        let (mut request, mut inputs) = (Request::new().fetch(output), Vec::new());
        for input in Input::all(session)? {
            let cache = match input.role {
                Role::Ids | Role::Mask | Role::Types | Role::Positions => None,
                Role::Past => Some(input.empty_cache(folder)?),
                _ => return Err(input.refuse()),
            };
            request = request.feed(&input.spec.name);
            inputs.push((input, cache));
        }
        let padding = folder.config("config.json")?.get::<i64>("pad_token_id")?.unwrap_or(0).max(0);
        Ok(Self { prepared: session.prepare(&request)?, inputs, padding })
    }

    /// Whether padding can be hidden from it.
    pub fn has_mask(&self) -> bool {
        self.input(Role::Mask).is_some()
    }

    /// The one length that it takes, if it was exported so.
    pub fn fixed_length(&self) -> Option<usize> {
        self.input(Role::Ids)?.size(1)
    }

    pub fn max_rows(&self) -> usize {
        self.input(Role::Ids).and_then(|ids| ids.size(0)).unwrap_or(usize::MAX).max(1)
    }

    pub fn run(&self, rows: &[Row]) -> Result<Tensor> {
        let longest = rows.iter().map(|(ids, _)| ids.len()).max().unwrap_or(0);
        let is_empty = rows.iter().any(|(ids, _)| ids.is_empty());
        ensure!(!is_empty, Invalid, "an empty text has no tokens for this model to read");
        let width = self.fixed_length().filter(|_| self.has_mask()).unwrap_or(longest);
        let table = |value: &dyn Fn(&Row, usize) -> i64| {
            let values = rows.iter().flat_map(|row| (0..width).map(move |at| value(row, at)));
            Tensor::from_vec(&[rows.len(), width], values.collect())
        };
        let feed = |(input, cache): &(Input, Option<Tensor>)| {
            input.cast(match (input.role, cache) {
                (_, Some(empty)) => with_rows(empty, rows.len())?,
                (Role::Ids, _) => {
                    table(&|row, at| row.0.get(at).map_or(self.padding, |&id| id.into()))?
                }
                (Role::Mask, _) => table(&|row, at| (at < row.0.len()).into())?,
                (Role::Types, _) => table(&|row, at| {
                    row.1.and_then(|types| types.get(at)).map_or(0, |&kind| kind.into())
                })?,
                _ => table(&|_, at| at as i64)?,
            })
        };
        let feeds = self.inputs.iter().map(feed).collect::<Result<Vec<_>>>()?;
        Ok(self.prepared.run(&feeds)?.remove(0))
    }

    fn input(&self, role: Role) -> Option<&Input> {
        self.inputs.iter().map(|(input, _)| input).find(|input| input.role == role)
    }
}
