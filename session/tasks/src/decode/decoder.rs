//! A decoder's graphs, in any of the forms that exporters write.

use session::{Prepared, Request, Session, Tensor};

use crate::error::ensure;
use crate::folder::Part;
use crate::inputs::{Input, Role, find_output};
use crate::{Folder, Result};

const LOGITS: &[&str] = &["logits"];

pub(crate) struct Decoder {
    /// It also returns the cross-attention caches and then, if it takes none, the others.
    pub(super) first: Pass,
    /// The pass for later steps, if it is another.
    pub(super) later: Option<Pass>,
    /// The self-attention caches by name, empty. A graph without any reads all tokens at each step.
    pub(super) caches: Vec<(String, Tensor)>,
    /// The cross-attention caches, empty.
    pub(super) cross: Vec<Tensor>,
    /// Whether a step with a cache may take several tokens. Optimum's decoders with a past take one.
    pub(super) extends: bool,
    pub needs_encoder: bool,
    pub vocabulary: Option<usize>,
}

/// One kind of step. It returns the last position's logits first.
pub(super) struct Pass {
    pub prepared: Prepared,
    /// What it is fed, which leaves out the caches that are carried.
    pub inputs: Vec<Input>,
}

impl Decoder {
    pub fn load(folder: &Folder) -> Result<Self> {
        let graphs = match folder.graph(Part::Encoder)? {
            Some(_) => [Part::MergedDecoder, Part::Decoder, Part::Whole],
            None => [Part::Whole, Part::MergedDecoder, Part::Decoder],
        };
        for part in graphs {
            let Some(path) = folder.graph(part)? else { continue };
            let later = folder.graph(Part::DecoderWithPast)?.filter(|_| part == Part::Decoder);
            let later = later.map(|path| folder.session(path)).transpose()?;
            return Self::new(folder, &folder.session(path)?, later.as_ref());
        }
        Err(folder.missing_file("decoder_model_merged.onnx"))
    }

    fn new(folder: &Folder, first: &Session, later: Option<&Session>) -> Result<Self> {
        let logits = &find_output(first, LOGITS)?.fact;
        ensure!(
            logits.rank().is_none_or(|rank| rank == 3),
            Unsupported,
            "the model was not exported for this task: it gives no logits for each token"
        );
        let (first_inputs, inputs) = (Input::all(first)?, Input::all(later.unwrap_or(first))?);
        let of = |role| inputs.iter().filter(move |input| input.role == role);
        let mut returned: Vec<_> = of(Role::CrossPast).map(Input::present).collect();
        returned.extend(of(Role::Past).filter(|_| later.is_some()).map(Input::present));
        let has_one_pass = returned.is_empty();
        let named = |input: &Input| Ok((input.spec.name.clone(), input.empty_cache(folder)?));
        Ok(Self {
            first: Pass::new(first, &returned)?,
            later: (!has_one_pass).then(|| Pass::new(later.unwrap_or(first), &[])).transpose()?,
            caches: of(Role::Past).map(named).collect::<Result<_>>()?,
            cross: of(Role::CrossPast).map(|it| it.empty_cache(folder)).collect::<Result<_>>()?,
            extends: has_one_pass && of(Role::Past).count() > 0 && of(Role::UseCache).count() == 0,
            needs_encoder: first_inputs.iter().any(|input| input.role == Role::EncoderStates),
            vocabulary: logits.shape().and_then(|shape| shape[2].known()?.try_into().ok()),
        })
    }
}

impl Pass {
    fn new(session: &Session, returned: &[String]) -> Result<Self> {
        let logits = &find_output(session, LOGITS)?.name;
        let (mut request, mut inputs) = (Request::new().fetch_last(logits, 1), Vec::new());
        for input in Input::all(session)? {
            if input.role == Role::Past {
                request = request.carry(&input.spec.name, input.present());
            } else {
                request = request.feed(&input.spec.name);
                inputs.push(input);
            }
        }
        let request = returned.iter().fold(request, Request::fetch);
        Ok(Self { prepared: session.prepare(&request)?, inputs })
    }
}
