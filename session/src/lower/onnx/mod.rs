//! ONNX's ops. A rule reads each by the version of the op set that the model declares.

use super::Families;

pub(super) const FAMILIES: Families = &[];
