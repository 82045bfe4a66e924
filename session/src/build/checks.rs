//! The shapes that TensorFlow refuses when it loads a graph. What is unknown passes.

use graphpass::{Attr, Conv, Dim, Layout, NamedOp, Operator, Padding, Role, Window};

use super::draft::Mistake;
use super::shapes::Known;

type Verdict = Result<(), Mistake>;
/// A size or an element, if it is known.
type Size = Option<i64>;

/// Also adds to what is known of the inputs, such as the rank that the op demands.
pub(super) fn check(op: &NamedOp, inputs: &mut [Known]) -> Verdict {
    let listed: Vec<_> = inputs.iter().map(|input| input.fact.clone()).collect();
    Site { op, inputs }.check().map_err(|reason| {
        let listed: Vec<String> = listed.iter().take(8).map(ToString::to_string).collect();
        format!("{} cannot take {}: {reason}", op.name(), listed.join(" and "))
    })
}

macro_rules! require {
    ($condition:expr, $($reason:tt)*) => {
        if !$condition {
            return Err(format!($($reason)*));
        }
    };
}

struct Site<'a> {
    op: &'a NamedOp,
    inputs: &'a mut [Known],
}

impl Site<'_> {
    fn check(&mut self) -> Verdict {
        let count = self.inputs.len();
        match self.op.name() {
            "AddN" => self.alike(0..count, None),
            "AssignVariableOp" | "AssignAddVariableOp" | "AssignSubVariableOp" => {
                self.alike(0..2, None)
            }
            "MatMul" => self.rank([0, 1], 2).and_then(|()| self.by_role()),
            "Softmax" | "LogSoftmax" | "ResourceGather" | "Gather" => self.least_rank(0, 1),
            "ArgMax" | "ArgMin" | "Cumsum" | "Cumprod" => self.axis_input(1, 0, 0).map(drop),
            "GatherV2" => self.least_rank(0, 1).and(self.axis_input(2, 0, 0)).map(drop),
            "ReduceJoin" => self.reduction(),
            "Fill" => self.sizes(0).and(self.rank([1], 0)),
            "RandomUniform"
            | "RandomStandardNormal"
            | "TruncatedNormal"
            | "RandomUniformInt"
            | "StatelessRandomUniform"
            | "StatelessRandomNormal" => self.sizes(0),
            "BroadcastTo" => self.sizes(1),
            "RegexReplace" | "RegexFullMatch" => self.rank(1..count, 0),
            "Add" => self.broadcast(0..2, 0),
            "Substr" => {
                // TensorFlow takes an unknown size to differ from a known one here.
                let differs = |pos: Vec<Size>| !pos.is_empty() && Some(pos) != self.shape(2);
                require!(
                    !self.shape(1).is_some_and(differs),
                    "`pos` and `len` must have one shape"
                );
                self.alike(1..3, None).and(self.broadcast(0..2, 0))
            }
            "StringJoin" => {
                let is_scalar =
                    |slot: &usize| self.shape(*slot).is_some_and(|dims| dims.is_empty());
                let others =
                    (0..count).filter(|slot| !is_scalar(slot) && self.shape(*slot).is_some());
                self.alike(others.collect::<Vec<_>>(), None)
            }
            "StringSplitV2" => self.rank([0], 1).and(self.rank([1], 0)),
            "OneHot" => self.rank(1..4, 0).and(self.none_below(1, 0)),
            "TopKV2" => self.top(),
            "SoftmaxCrossEntropyWithLogits" => self.rank([0], 2).and(self.broadcast(0..2, 0)),
            "SparseSoftmaxCrossEntropyWithLogits" => {
                self.rank([0], 2).and(self.rank([1], 1))?;
                equal(self.size(0, 0), self.size(1, 0), "the numbers of rows")
            }
            "EnsureShape" | "PlaceholderWithDefault" => {
                match (self.op.attr("shape"), self.shape(0)) {
                    (Some(Attr::Shape(Some(wanted))), Some(found)) => {
                        agree(&found, &sizes(wanted), None)
                    }
                    _ => Ok(()),
                }
            }
            "Conv2D"
            | "Conv3D"
            | "DepthwiseConv2dNative"
            | "MaxPool"
            | "AvgPool"
            | "MaxPool3D"
            | "AvgPool3D" => {
                let rank = if self.op.name().ends_with("3D") { 5 } else { 4 };
                for name in ["strides", "ksize", "dilations"] {
                    let Some(list) = self.op.attr(name).and_then(Attr::as_ints) else { continue };
                    let is_sound = list.len() == rank && list.iter().all(|&entry| entry > 0);
                    require!(is_sound, "`{name}` is {list:?}, and not {rank} positive numbers");
                }
                self.by_role()
            }
            _ => self.by_role(),
        }
    }

    fn by_role(&mut self) -> Verdict {
        let count = self.inputs.len();
        let op = self.op;
        match &op.role() {
            Role::Add | Role::Sub | Role::Mul | Role::Div | Role::Elementwise { .. } => {
                self.broadcast(0..count, 0)
            }
            Role::MatMul { transpose_a, transpose_b } => {
                self.least_rank(0, 2).and(self.least_rank(1, 2))?;
                let left = self.size(0, -1 - i64::from(*transpose_a));
                equal(left, self.size(1, i64::from(*transpose_b) - 2), "the inner sizes")?;
                self.broadcast(0..2, 2)
            }
            Role::BiasAdd(layout) => {
                self.least_rank(0, 2).and(self.rank([1], 1))?;
                equal(self.channels(*layout), self.size(1, 0), "the numbers of channels")?;
                self.learn(
                    0,
                    if *layout == Layout::ChannelsFirst { 1 } else { -1 },
                    self.size(1, 0),
                );
                Ok(())
            }
            Role::Conv(conv) => self.convolution(conv),
            Role::Pool(window) => {
                self.rank([0], window.size.len() + 2)?;
                require!(self.channels(window.layout) != Some(0), "there are no channels");
                self.window(window, window.size.iter().copied().map(Some).collect())
            }
            Role::Reduce { .. } => self.reduction(),
            Role::Reshape { .. } => self.reshape(),
            Role::Transpose { .. } => self.transpose(),
            Role::Unsqueeze { .. } => self.axes(self.elements(1), 0, 1).map(drop),
            Role::Squeeze { .. } => {
                let axes = op.attr("squeeze_dims").and_then(Attr::as_ints).unwrap_or_default();
                self.axes(axes.iter().copied().map(Some), 0, 0)?;
                let is_one = |&axis: &i64| self.size(0, axis).is_none_or(|size| size == 1);
                require!(axes.iter().all(is_one), "only an axis of size 1 can be dropped");
                Ok(())
            }
            Role::Tile => self.sizes(1).and(self.one_for_each_axis(1)),
            Role::Pad { .. } => {
                self.rank([1], 2).and(self.one_for_each_axis(1)).and(self.none_below(1, 0))?;
                equal(self.size(1, 1), Some(2), "the numbers of amounts for an axis")
            }
            Role::SliceBySize => self.slice(),
            Role::Range => self.range(),
            Role::Concat { .. } => {
                let (axis, parts) =
                    if op.name() == "Concat" { (0, 1..count) } else { (count - 1, 0..count - 1) };
                let known = parts.clone().find(|&slot| self.shape(slot).is_some());
                match self.axis_input(axis, known.unwrap_or(parts.start), 0)? {
                    Some(axis) => self.alike(parts, Some(axis)),
                    None => Ok(()),
                }
            }
            Role::Stack { axis } => {
                self.alike(0..count, None)?;
                self.axes([Some(*axis)], 0, 1).map(drop)
            }
            Role::Unstack { axis } => {
                self.axes([Some(*axis)], 0, 0)?;
                equal(self.size(0, *axis), Some(op.output_count() as i64), "the size and `num`")
            }
            Role::Split { data: 1, .. } => {
                let size = self.axis_input(0, 1, 0)?.and_then(|axis| self.size(1, axis as i64));
                let pieces = op.output_count() as i64;
                require!(divides(Some(pieces), size), "the axis has no {pieces} equal pieces");
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn convolution(&mut self, conv: &Conv) -> Verdict {
        let rank = if self.op.name() == "Conv3D" { 5 } else { 4 };
        self.rank([0, 1], rank)?;
        let (channels, taken) = (self.channels(conv.window().layout), self.size(1, -2));
        if let Conv::Depthwise(_) = conv {
            equal(channels, taken, "the numbers of input channels")?;
        } else {
            require!(divides(taken, channels), "the filter is for other input channels");
            let groups = channels.zip(taken).and_then(|(all, taken)| all.checked_div(taken));
            require!(divides(groups, self.size(1, -1)), "the groups cannot share the outputs");
        }
        self.window(conv.window(), (0..rank as i64 - 2).map(|axis| self.size(1, axis)).collect())
    }

    fn window(&self, window: &Window, taps: Vec<Size>) -> Verdict {
        require!(!taps.contains(&Some(0)), "the window is empty");
        let first = if window.layout == Layout::ChannelsFirst { 2 } else { 1 };
        for (axis, taps) in taps.into_iter().enumerate() {
            let dilation = window.dilations.get(axis).copied().unwrap_or(1);
            let reach = taps.map(|taps| taps.saturating_sub(1).saturating_mul(dilation));
            let sticks_out =
                reach.zip(self.size(0, first + axis as i64)).is_some_and(|(r, n)| r >= n);
            let is_padded = window.padding != Padding::Valid;
            require!(is_padded || !sticks_out, "the window is larger than the image");
        }
        Ok(())
    }

    fn reduction(&self) -> Verdict {
        require!(self.shape(1).is_none_or(|dims| dims.len() < 2), "the axes must be a list");
        self.axes(self.elements(1), 0, 0).map(drop)
    }

    fn reshape(&mut self) -> Verdict {
        self.rank([1], 1).and(self.none_below(1, -1))?;
        let Some(target) = self.inputs[1].fact.elements().map(sizes) else { return Ok(()) };
        let open = target.iter().filter(|&&size| size == Some(-1)).count();
        require!(open < 2, "only one size may be -1");
        let product = |sizes: &[Size]| {
            let mut known = sizes.iter().flatten().filter(|&&size| size >= 0);
            known.try_fold(1_i64, |product, &size| product.checked_mul(size))
        };
        let Some(fixed) = product(&target) else { return Err("the shape is too large".into()) };
        let Some(source) = self.shape(0) else { return Ok(()) };
        let Some(count) = product(&source) else { return Ok(()) };
        let is_open = open > 0 || target.contains(&None);
        let fits = match source.contains(&None) && count > 0 {
            true => is_open || divides(Some(count), Some(fixed)),
            false => fixed == count || is_open && divides(Some(fixed), Some(count)),
        };
        let target: Vec<i64> = target.iter().map(|size| size.unwrap_or(-1)).collect();
        require!(fits, "the elements do not fit the shape {target:?}");
        Ok(())
    }

    fn transpose(&mut self) -> Verdict {
        self.rank([1], 1).and(self.one_for_each_axis(1))?;
        let mut axes = self.axes(self.elements(1), 0, 0)?;
        axes.sort_unstable();
        require!(axes.windows(2).all(|pair| pair[0] != pair[1]), "an axis is named twice");
        Ok(())
    }

    fn slice(&mut self) -> Verdict {
        self.sizes(1).and(self.rank([2], 1)).and(self.none_below(2, -1))?;
        self.alike(1..3, None).and(self.one_for_each_axis(1)).and(self.one_for_each_axis(2))?;
        for (axis, (begin, size)) in (0..).zip(self.elements(1).into_iter().zip(self.elements(2))) {
            let end = begin.unwrap_or(0).saturating_add(size.unwrap_or(0).max(0));
            let fits = self.size(0, axis).is_none_or(|length| end <= length);
            require!(fits, "the block ends at {end}, past the end of axis {axis}");
        }
        Ok(())
    }

    fn range(&mut self) -> Verdict {
        self.rank(0..3, 0)?;
        let number = |slot: usize| self.inputs[slot].number();
        require!(number(2) != Some(0.0), "the step is 0");
        if let [Some(start), Some(limit), Some(delta)] = [0, 1, 2].map(number) {
            let leads_away = (limit - start) * delta < 0.0;
            require!(!leads_away, "steps of {delta} do not lead from {start} to {limit}");
        }
        Ok(())
    }

    fn top(&mut self) -> Verdict {
        self.least_rank(0, 1).and(self.rank([1], 0)).and(self.none_below(1, 0))?;
        let wanted = self.elements(1).first().copied().flatten();
        let fits = wanted.zip(self.size(0, -1)).is_none_or(|(wanted, size)| wanted <= size);
        require!(fits, "the last axis has fewer than `k` elements");
        Ok(())
    }
}

/// What the rules are made of.
impl Site<'_> {
    fn shape(&self, slot: usize) -> Option<Vec<Size>> {
        self.inputs.get(slot)?.fact.shape().map(sizes)
    }

    /// A negative axis counts from the end.
    fn size(&self, slot: usize, axis: i64) -> Size {
        let shape = self.shape(slot)?;
        shape[resolve(axis, shape.len())?]
    }

    fn channels(&self, layout: Layout) -> Size {
        self.size(0, if layout == Layout::ChannelsFirst { 1 } else { -1 })
    }

    /// None if their number is unknown.
    fn elements(&self, slot: usize) -> Vec<Size> {
        self.inputs.get(slot).and_then(|input| input.fact.elements()).map(sizes).unwrap_or_default()
    }

    fn rank(&mut self, slots: impl IntoIterator<Item = usize>, rank: usize) -> Verdict {
        for slot in slots {
            let Some(Known { fact, .. }) = self.inputs.get_mut(slot) else { continue };
            match fact.rank() {
                Some(found) => require!(found == rank, "input {slot} must have rank {rank}"),
                None => *fact = fact.clone().with_shape(vec![Dim::Unknown; rank]),
            }
        }
        Ok(())
    }

    fn learn(&mut self, slot: usize, axis: i64, size: Size) {
        let Some(mut dims) = self.inputs[slot].fact.shape().map(<[Dim]>::to_vec) else { return };
        if let Some((axis, size)) = resolve(axis, dims.len()).zip(size) {
            dims[axis] = Dim::Known(size);
            self.inputs[slot].fact = self.inputs[slot].fact.clone().with_shape(dims);
        }
    }

    fn least_rank(&self, slot: usize, rank: usize) -> Verdict {
        let is_enough = self.shape(slot).is_none_or(|dims| dims.len() >= rank);
        require!(is_enough, "input {slot} must have at least rank {rank}");
        Ok(())
    }

    fn none_below(&self, slot: usize, least: i64) -> Verdict {
        let lowest = self.elements(slot).into_iter().flatten().min().unwrap_or(least);
        require!(lowest >= least, "input {slot} holds {lowest}");
        Ok(())
    }

    /// The input is a list of sizes.
    fn sizes(&mut self, slot: usize) -> Verdict {
        self.rank([slot], 1).and(self.none_below(slot, 0))
    }

    /// The input has an entry for each axis of input 0.
    fn one_for_each_axis(&mut self, slot: usize) -> Verdict {
        let entries = self.size(slot, 0).and_then(|entries| usize::try_from(entries).ok());
        // TensorFlow's limit.
        require!(entries.is_none_or(|entries| entries < 255), "input {slot} is too long");
        let misfit = |_| format!("input {slot} must have one entry for each axis");
        entries.map_or(Ok(()), |entries| self.rank([0], entries).map_err(misfit))
    }

    /// Those that are known of the axes of input `of`, once it has gained `added` more.
    fn axes(
        &self,
        axes: impl IntoIterator<Item = Size>,
        of: usize,
        added: usize,
    ) -> Result<Vec<usize>, Mistake> {
        let Some(shape) = self.shape(of) else { return Ok(Vec::new()) };
        let find =
            |axis| resolve(axis, shape.len() + added).ok_or(format!("there is no axis {axis}"));
        axes.into_iter().flatten().map(find).collect()
    }

    fn axis_input(
        &mut self,
        slot: usize,
        of: usize,
        added: usize,
    ) -> Result<Option<usize>, Mistake> {
        self.rank([slot], 0)?;
        Ok(self.axes(self.elements(slot), of, added)?.pop())
    }

    /// The shapes agree, so each input also learns what is known of the others.
    fn alike(&mut self, slots: impl IntoIterator<Item = usize>, except: Option<usize>) -> Verdict {
        let slots = Vec::from_iter(slots);
        let mut shapes = slots.iter().filter_map(|&slot| self.shape(slot));
        let Some(mut all) = shapes.next() else { return Ok(()) };
        for shape in shapes {
            agree(&all, &shape, except)?;
            all = all.into_iter().zip(shape).map(|(a, b)| a.or(b)).collect();
        }
        for slot in slots {
            if let Some(axis) = except {
                all[axis] = self.size(slot, axis as i64);
            }
            let dims = all.iter().map(|size| size.map_or(Dim::Unknown, Dim::Known));
            self.inputs[slot].fact = self.inputs[slot].fact.clone().with_shape(dims);
        }
        Ok(())
    }

    /// The shapes broadcast, but for the last `skipped` axes.
    fn broadcast(&self, slots: impl IntoIterator<Item = usize>, skipped: usize) -> Verdict {
        let mut all: Vec<Size> = Vec::new();
        for shape in slots.into_iter().filter_map(|slot| self.shape(slot)) {
            all.resize(all.len().max(shape.len()), None);
            for (seen, size) in all.iter_mut().zip(shape.into_iter().rev().skip(skipped)) {
                let size = size.filter(|&size| size != 1);
                equal(*seen, size, "sizes that must broadcast")?;
                *seen = seen.or(size);
            }
        }
        Ok(())
    }
}

fn sizes(dims: &[Dim]) -> Vec<Size> {
    dims.iter().map(Dim::known).collect()
}

fn resolve(axis: i64, rank: usize) -> Option<usize> {
    let from_start = if axis < 0 { axis + rank as i64 } else { axis };
    usize::try_from(from_start).ok().filter(|&axis| axis < rank)
}

fn divides(part: Size, whole: Size) -> bool {
    part.zip(whole).is_none_or(|(part, whole)| whole.checked_rem(part) == Some(0))
}

fn equal(a: Size, b: Size, what: &str) -> Verdict {
    match a.zip(b) {
        Some((a, b)) if a != b => Err(format!("{what} are {a} and {b}")),
        _ => Ok(()),
    }
}

fn agree(a: &[Size], b: &[Size], except: Option<usize>) -> Verdict {
    require!(a.len() == b.len(), "the ranks are {} and {}", a.len(), b.len());
    let mut axes = (0..a.len()).filter(|&axis| Some(axis) != except);
    axes.try_for_each(|axis| equal(a[axis], b[axis], &format!("the sizes of axis {axis}")))
}
