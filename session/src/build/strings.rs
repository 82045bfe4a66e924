//! Strings. Each method works on every element of a tensor of them.

use ndtensor::DType;

use super::maths::unary;
use super::{GraphBuilder, Operand, Output};

/// Strings.
impl GraphBuilder {
    /// Joins the strings at each place of these tensors, among which a scalar goes with every place.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// let names = g.string_join([g.constant("page"), g.constant([1, 2]).as_string()], "-");
    /// assert_eq!(names.eval(&g.session()?)?, ["page-1", "page-2"].into());
    /// # Ok::<(), session::Error>(())
    /// ```
    #[track_caller]
    pub fn string_join<'g>(
        &'g self,
        parts: impl IntoIterator<Item = Output<'g>>,
        separator: &str,
    ) -> Output<'g> {
        self.op("StringJoin").inputs(parts).attr("separator", separator).output()
    }
}

/// Strings. `+` joins two.
impl<'g> Output<'g> {
    unary! {
        as_string "AsString" "Writes numbers as text."
        string_length "StringLength" "The lengths in bytes, as `int32`."
        strip "StringStrip" "Drops the white space at both ends."
    }

    /// Turns UTF-8 text to lower case.
    #[track_caller]
    pub fn lower(self) -> Self {
        self.apply("StringLower").attr("encoding", "utf-8").output()
    }

    /// Turns UTF-8 text to upper case.
    #[track_caller]
    pub fn upper(self) -> Self {
        self.apply("StringUpper").attr("encoding", "utf-8").output()
    }

    /// Reads text as numbers of this dtype.
    #[track_caller]
    pub fn to_number(self, dtype: DType) -> Self {
        self.apply("StringToNumber").attr("out_type", dtype).output()
    }

    /// A hash of each string from 0 up to `buckets`, as `int64`.
    #[track_caller]
    pub fn to_hash_bucket(self, buckets: u32) -> Self {
        self.apply("StringToHashBucketFast").attr("num_buckets", i64::from(buckets)).output()
    }

    /// Replaces each match of an RE2 pattern. In `rewrite`, `\1` is the first group.
    #[track_caller]
    pub fn regex_replace(self, pattern: &str, rewrite: &str) -> Self {
        self.apply("StaticRegexReplace").attr("pattern", pattern).attr("rewrite", rewrite).output()
    }

    /// Where the whole string matches an RE2 pattern.
    #[track_caller]
    pub fn regex_full_match(self, pattern: &str) -> Self {
        self.apply("StaticRegexFullMatch").attr("pattern", pattern).output()
    }

    /// Joins the strings along `axes`, which the result lacks.
    #[track_caller]
    pub fn reduce_join(self, axes: impl Into<Operand<'g>>, separator: &str) -> Self {
        self.apply("ReduceJoin").input(axes).attr("separator", separator).output()
    }

    /// Cuts a vector of strings into a matrix with a row of pieces for each, padded with empty
    /// strings. An empty `separator` stands for any run of white space.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// let words = g.constant(["to be", "or"]).string_split("").reshape([-1]);
    /// assert_eq!(words.eval(&g.session()?)?, ["to", "be", "or", ""].into());
    /// # Ok::<(), session::Error>(())
    /// ```
    #[track_caller]
    pub fn string_split(self, separator: &str) -> Self {
        let [places, pieces, shape] = self.apply("StringSplitV2").input(separator).outputs();
        places.apply("SparseToDense").input(shape).input(pieces).input("").output()
    }

    /// Up to `len` bytes of each string from byte `pos`, which if negative counts from the end.
    ///
    /// ```
    /// # let g = session::build::GraphBuilder::new();
    /// let ending = g.constant(["cat.png"]).substr(-3, 3);
    /// assert_eq!(ending.eval(&g.session()?)?, ["png"].into());
    /// # Ok::<(), session::Error>(())
    /// ```
    #[track_caller]
    pub fn substr(self, pos: impl Into<Operand<'g>>, len: impl Into<Operand<'g>>) -> Self {
        let len = len.into();
        self.apply("Substr").input_as(pos, len.dtype()).alike(len).output()
    }
}
