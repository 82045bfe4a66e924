//! An op as a model file holds it: a name and attributes.

use std::any::Any;
use std::borrow::Cow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use crate::operator::write_value;
use crate::word::Word;
use crate::{Attr, Effects, Extra, Fact, Graph, Operator, Role};

/// A name that costs no allocation when a format knows it in advance.
type Name = Cow<'static, str>;

/// An op as a model file holds it, known or not. Cloning it is cheap.
///
/// Its format stamps it with what the passes need to know. Until then it is opaque, has one
/// output and may have any side effect. The stamps are not derived from the attributes: whoever
/// changes one keeps the other true.
///
/// Its [`bodies`](Operator::bodies) are those in its attributes, in order, except that
/// `then_branch` and `cond` come first, as [`Role::If`] and [`Role::While`] require.
///
/// ```
/// use graphpass::{Effects, NamedOp, Operand, Operator, Role};
///
/// let op = NamedOp::new("Transpose")
///     .with_attr("perm", vec![1, 0])
///     .with_role(Role::Transpose { perm: Operand::fixed([1, 0]) });
/// assert_eq!(op.effects(), Effects::Pure);
/// assert_eq!(op.to_string(), "Transpose{perm: [1, 0]}");
/// ```
#[derive(Clone)]
pub struct NamedOp(Arc<Fields>);

#[derive(Clone)]
struct Fields {
    domain: Name,
    name: Name,
    attrs: Vec<(Name, Attr)>,
    version: i64,
    output_count: usize,
    role: Role,
    effects: Option<Effects>,
    yields_reference: bool,
    facts: SmallVec<[Fact; 1]>,
    device: Option<Arc<str>>,
    extra: Option<Extra>,
}

impl NamedOp {
    /// An op of the default domain with no attributes.
    pub fn new(name: impl Into<Cow<'static, str>>) -> Self {
        NamedOp(Arc::new(Fields {
            domain: Name::Borrowed(""),
            name: name.into(),
            attrs: Vec::new(),
            version: 0,
            output_count: 1,
            role: Role::Opaque,
            effects: None,
            yields_reference: false,
            facts: SmallVec::new(),
            device: None,
            extra: None,
        }))
    }

    fn edit(mut self, change: impl FnOnce(&mut Fields)) -> Self {
        change(Arc::make_mut(&mut self.0));
        self
    }

    /// Sets the domain, such as `ai.onnx.ml`.
    #[must_use]
    pub fn with_domain(self, domain: impl Into<Cow<'static, str>>) -> Self {
        self.edit(|op| op.domain = domain.into())
    }

    /// Sets the version of the op set that defines the op.
    #[must_use]
    pub fn with_version(self, version: i64) -> Self {
        self.edit(|op| op.version = version)
    }

    /// Sets an attribute. A new one goes last.
    #[must_use]
    pub fn with_attr(self, name: impl Into<Cow<'static, str>>, value: impl Into<Attr>) -> Self {
        let (name, value) = (name.into(), value.into());
        self.edit(|op| match op.attrs.iter_mut().find(|(known, _)| *known == name) {
            Some((_, old)) => *old = value,
            None => op.attrs.push((name, value)),
        })
    }

    /// Replaces all attributes. Their names should differ.
    #[must_use]
    pub fn with_attrs<N: Into<Cow<'static, str>>>(
        self,
        attrs: impl IntoIterator<Item = (N, Attr)>,
    ) -> Self {
        let attrs = attrs.into_iter().map(|(name, value)| (name.into(), value)).collect();
        self.edit(|op| op.attrs = attrs)
    }

    /// Removes an attribute, if it is there.
    #[must_use]
    pub fn without_attr(self, name: &str) -> Self {
        self.edit(|op| op.attrs.retain(|(known, _)| known != name))
    }

    /// Sets the number of outputs.
    #[must_use]
    pub fn with_output_count(self, count: usize) -> Self {
        self.edit(|op| op.output_count = count)
    }

    /// Sets the role.
    #[must_use]
    pub fn with_role(self, role: Role) -> Self {
        self.edit(|op| op.role = role)
    }

    /// Sets the effects, which otherwise are [those of the role](Effects::of_role). For an op with
    /// bodies they must cover [those of each body](Effects::of_graph).
    #[must_use]
    pub fn with_effects(self, effects: Effects) -> Self {
        self.edit(|op| op.effects = Some(effects))
    }

    /// Marks the op as one that [yields a reference](Operator::yields_reference).
    ///
    /// ```
    /// # use graphpass::{NamedOp, Operator, Role};
    /// let assign = NamedOp::new("Assign").with_role(Role::WriteVariable).with_reference_output();
    /// assert!(assign.yields_reference());
    /// ```
    #[must_use]
    pub fn with_reference_output(self) -> Self {
        self.edit(|op| op.yields_reference = true)
    }

    /// Sets [what is certain](Operator::output_fact) about the first outputs.
    #[must_use]
    pub fn with_output_facts(self, facts: impl IntoIterator<Item = Fact>) -> Self {
        self.edit(|op| op.facts = facts.into_iter().collect())
    }

    /// Sets the device that the file asks for.
    #[must_use]
    pub fn with_device(self, device: impl Into<Arc<str>>) -> Self {
        self.edit(|op| op.device = Some(device.into()))
    }

    /// Attaches what the format needs for export. It plays no part in comparing ops.
    ///
    /// ```
    /// let op = graphpass::NamedOp::new("Relu").with_extra(std::sync::Arc::new(("model.py", 12)));
    /// assert_eq!(op.extra::<(&str, i32)>(), Some(&("model.py", 12)));
    /// ```
    #[must_use]
    pub fn with_extra(self, extra: Extra) -> Self {
        self.edit(|op| op.extra = Some(extra))
    }

    /// The kind of op, such as `Conv2D`.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The domain, which is empty for the format's own ops.
    pub fn domain(&self) -> &str {
        &self.0.domain
    }

    /// The version of the op set that defines the op.
    pub fn version(&self) -> i64 {
        self.0.version
    }

    /// The attribute of this name.
    pub fn attr(&self, name: &str) -> Option<&Attr> {
        self.attrs().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    /// All attributes, in order.
    pub fn attrs(&self) -> impl ExactSizeIterator<Item = (&str, &Attr)> + Clone {
        self.0.attrs.iter().map(|(name, value)| (&**name, value))
    }

    /// The device that the file asks for.
    pub fn device(&self) -> Option<&str> {
        self.0.device.as_deref()
    }

    /// What the format attached, if it is a `T`.
    pub fn extra<T: Any>(&self) -> Option<&T> {
        self.0.extra.as_ref()?.downcast_ref()
    }

    fn write_attrs(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.attrs.is_empty() {
            return write_value(&self.0.role, f);
        }
        for (position, (name, value)) in self.attrs().enumerate() {
            write!(f, "{}{}: ", if position == 0 { "{" } else { ", " }, Word(name))?;
            fmt::Display::fmt(value, f)?;
        }
        f.write_str("}")
    }
}

fn holds_first_body(attr_name: &str) -> bool {
    matches!(attr_name, "then_branch" | "cond")
}

impl Operator for NamedOp {
    fn name(&self) -> &str {
        &self.0.name
    }

    fn role(&self) -> Role {
        self.0.role.clone()
    }

    fn output_count(&self) -> usize {
        self.0.output_count
    }

    fn effects(&self) -> Effects {
        self.0.effects.unwrap_or_else(|| Effects::of_role(&self.0.role))
    }

    fn yields_reference(&self) -> bool {
        self.0.yields_reference || matches!(self.0.role, Role::RefVariable)
    }

    fn bodies(&self) -> Vec<&Arc<Graph<Self>>> {
        let mut holders: Vec<_> =
            self.attrs().filter(|(_, value)| !value.bodies().is_empty()).collect();
        holders.sort_by_key(|(name, _)| !holds_first_body(name));
        holders.iter().flat_map(|(_, value)| value.bodies()).map(|body| body.graph()).collect()
    }

    fn set_body(&mut self, index: usize, graph: Arc<Graph<Self>>) {
        let mut holders: Vec<_> = Arc::make_mut(&mut self.0).attrs.iter_mut().collect();
        holders.sort_by_key(|(name, _)| !holds_first_body(name));
        let mut bodies = holders.into_iter().flat_map(|(_, value)| value.bodies_mut());
        if let Some(body) = bodies.nth(index) {
            body.set_graph(graph);
        }
    }

    fn same_as(&self, other: &Self) -> bool {
        let (a, b) = (&*self.0, &*other.0);
        Arc::ptr_eq(&self.0, &other.0)
            || (a.name == b.name
                && a.domain == b.domain
                && a.version == b.version
                && a.output_count == b.output_count
                && a.device == b.device
                && a.attrs == b.attrs)
    }

    fn hash_details(&self, mut hasher: &mut dyn Hasher) {
        self.0.attrs.iter().for_each(|(_, value)| value.hash(&mut hasher));
    }

    fn output_fact(&self, index: usize) -> Fact {
        self.0.facts.get(index).cloned().unwrap_or_default()
    }

    fn stand_in(&self, index: usize) -> Option<Self> {
        let declared = self.output_fact(index);
        let fact = match &self.0.role {
            Role::ParameterWithDefault => declared,
            Role::Constant(value) => Fact::of_dtype(value.dtype()),
            _ => Fact::UNKNOWN.with_dtype(declared.dtype()),
        };
        let dtype = fact.dtype().map(|dtype| ("dtype", Attr::DType(dtype)));
        let op = NamedOp::new("Placeholder").with_attrs(dtype).with_version(self.version());
        Some(op.with_role(Role::Parameter).with_output_facts([fact]))
    }

    fn write_details(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.domain().is_empty() {
            write!(f, "@{}", Word(self.domain()))?;
        }
        self.write_attrs(f)
    }
}

impl fmt::Display for NamedOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.domain().is_empty() {
            write!(f, "{}.", self.domain())?;
        }
        f.write_str(self.name())?;
        self.write_attrs(f)
    }
}

impl fmt::Debug for NamedOp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
