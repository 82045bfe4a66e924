//! Strings.

use std::num::NonZero;

use graphpass::Port;
use ndtensor::ByteString;
use ops_extra::text::binary::{Base64, DecodeRaw};
use ops_extra::text::csv::DecodeCsv;
use ops_extra::text::edit::{Recase, StringLength, Strip, Substring, Unit};
use ops_extra::text::format::{Notation, Print, Printf, Template};
use ops_extra::text::hash::{Fingerprint, Hash, HashToBucket};
use ops_extra::text::join::{JoinStrings, NGrams, ReduceJoin, SegmentJoin};
use ops_extra::text::numbers::ParseNumbers;
use ops_extra::text::regex::{FullMatch, LastPattern, Replace};
use ops_extra::text::script::Script;
use ops_extra::text::split::{Cut, SplitToSparse};
use ops_extra::text::unicode::{
    DecodeUnicode, EncodeUnicode, Encoding, Errors, OnError, Transcode,
};
use runtime::{Fault, OpResult, bail, ensure};

use super::{Node, Ports, Table};

pub const RULES: Table = &[
    ("AsString", as_string),
    ("DecodeBase64", |n| n.direct(Base64::Decode)),
    ("DecodeCSV", decode_csv),
    ("DecodePaddedRaw DecodeRaw", decode_raw),
    ("EncodeBase64", |n| n.direct(Base64::Encode { pads: n.attr("pad")? })),
    ("Fingerprint", |n| n.direct(Fingerprint)),
    ("Print", print_in_passing),
    ("PrintV2", print),
    ("ReduceJoin", reduce_join),
    ("RegexFullMatch StaticRegexFullMatch", full_match),
    ("RegexReplace StaticRegexReplace", replace),
    ("StringFormat", template),
    ("StringJoin", |n| n.direct(JoinStrings(n.attr("separator")?))),
    ("StringLength", |n| n.direct(StringLength(unit(n)?))),
    ("StringLower", |n| recase(n, false)),
    ("StringNGrams", ngrams),
    ("StringSplit", split_at_bytes),
    ("StringSplitV2", split),
    ("StringStrip", |n| n.direct(Strip)),
    ("StringToHashBucket", |n| buckets(n, Hash::Murmur)),
    ("StringToHashBucketFast", |n| buckets(n, Hash::Farm)),
    ("StringToHashBucketStrong", keyed_buckets),
    ("StringToNumber", |n| n.direct(ParseNumbers(n.attr("out_type")?))),
    ("StringUpper", |n| recase(n, true)),
    ("Substr", |n| n.direct(Substring(unit(n)?))),
    ("UnicodeDecode UnicodeDecodeWithOffsets", decode_unicode),
    ("UnicodeEncode", |n| n.direct(EncodeUnicode { to: output_encoding(n)?, errors: errors(n)? })),
    ("UnicodeScript", |n| n.direct(Script)),
    ("UnicodeTranscode", transcode),
    ("UnsortedSegmentJoin", |n| n.direct(SegmentJoin(n.attr("separator")?))),
];

fn unit(n: &Node) -> OpResult<Unit> {
    n.choice("unit", &[("BYTE", Unit::Byte), ("UTF8_CHAR", Unit::Utf8Char)])
}

fn recase(n: &Node, upper: bool) -> OpResult<Ports> {
    n.direct(Recase { upper, is_utf8: n.choice("encoding", &[("", false), ("utf-8", true)])? })
}

fn reduce_join(n: &Node) -> OpResult<Ports> {
    n.direct(ReduceJoin { separator: n.attr("separator")?, keeps_dims: n.attr("keep_dims")? })
}

fn ngrams(n: &Node) -> OpResult<Ports> {
    let widths: Vec<usize> = n.attr("ngram_widths")?;
    let is_sane = |width: &usize| (1..=i32::MAX as usize).contains(width);
    ensure!(widths.iter().all(is_sane), "n-grams cannot have the widths {widths:?}");
    let max_pads = usize::try_from(n.attr::<i64>("pad_width")?.min(i32::MAX.into())).ok();
    let (separator, pads) = (n.attr("separator")?, [n.attr("left_pad")?, n.attr("right_pad")?]);
    let keeps_short = n.attr("preserve_short_sequences")?;
    n.direct(NGrams { separator, widths, pads, max_pads, keeps_short })
}

fn split_at_bytes(n: &Node) -> OpResult<Ports> {
    n.direct(SplitToSparse(Cut::AnyByte { skips_empty: n.attr("skip_empty")? }))
}

fn split(n: &Node) -> OpResult<Ports> {
    let most = usize::try_from(n.attr::<i64>("maxsplit")?).unwrap_or(usize::MAX);
    n.direct(SplitToSparse(Cut::Whole { most, keeps_empty_rest: true }))
}

fn buckets(n: &Node, hash: Hash) -> OpResult<Ports> {
    let Some(buckets) = NonZero::new(n.attr::<i64>("num_buckets")?.max(0) as u64) else {
        bail!("it has no buckets");
    };
    n.direct(HashToBucket { hash, buckets })
}

fn keyed_buckets(n: &Node) -> OpResult<Ports> {
    match n.attr::<Vec<i64>>("key")?[..] {
        [first, second] => buckets(n, Hash::Sip([first as u64, second as u64])),
        _ => bail!("its key must be two integers"),
    }
}

/// An input, or the attribute that the op's static form has in its place.
fn input_or_attr(n: &Node, slot: usize, name: &str) -> OpResult<Port> {
    n.optional(slot).map_or_else(|| Ok(n.scalar(n.attr::<ByteString>(name)?)), Ok)
}

fn full_match(n: &Node) -> OpResult<Ports> {
    Ok(vec![n.emit(FullMatch::default(), [n.input(0)?, input_or_attr(n, 1, "pattern")?])])
}

fn replace(n: &Node) -> OpResult<Ports> {
    let op = Replace { replaces_all: n.attr("replace_global")?, pattern: LastPattern::default() };
    let (pattern, rewrite) = (input_or_attr(n, 1, "pattern")?, input_or_attr(n, 2, "rewrite")?);
    Ok(vec![n.emit(op, [n.input(0)?, pattern, rewrite])])
}

fn as_string(n: &Node) -> OpResult<Ports> {
    const MAX_LEN: i64 = 1 << 14;
    let size = |name, default| match n.attr::<i64>(name)? {
        ..0 => Ok(default),
        size @ 0..=MAX_LEN => Ok(size as u16),
        size => {
            Err(Fault::new(format_args!("its {name} of {size} is past the limit of {MAX_LEN}")))
        }
    };
    let notation = match (n.attr("scientific")?, n.attr("shortest")?) {
        (false, false) => Notation::Fixed,
        (true, false) => Notation::Scientific,
        (false, true) => Notation::Shortest,
        (true, true) => bail!("it cannot be both scientific and shortest"),
    };
    let flags = ["", " ", "+", "-", "0", "#"].map(|fill| (fill, fill.bytes().next()));
    let (precision, width) = (size("precision", 6)?, size("width", 0)?);
    n.direct(Printf { notation, precision, width, flag: n.choice("fill", &flags)? })
}

fn template(n: &Node) -> OpResult<Ports> {
    let pieces = n.attr::<&str>("template")?.split(n.attr::<&str>("placeholder")?);
    let at_ends = usize::try_from(n.attr::<i64>("summarize")?).unwrap_or(usize::MAX);
    n.direct(Template { pieces: pieces.map(ByteString::from).collect(), at_ends })
}

/// Standard output belongs to the program that runs the model, and files are only for checkpoints.
fn print(n: &Node) -> OpResult<Ports> {
    let streams = ["stderr", "stdout", "log(info)", "log(warning)", "log(error)"];
    n.choice("output_stream", &streams.map(|stream| (stream, ())))?;
    n.direct(Print(n.attr("end")?))
}

fn print_in_passing(n: &Node) -> OpResult<Ports> {
    // How often a line is shown has no bearing on results.
    n.ignore(&["U", "first_n"]);
    let inputs = n.inputs()?;
    let mut pieces = vec![ByteString::from(" "); inputs.len()];
    pieces.splice(..pieces.len().min(1), [n.attr("message")?]);
    let at_ends = usize::try_from(n.attr::<i64>("summarize")?).unwrap_or(usize::MAX);
    let line = n.emit(Template { pieces, at_ends }, inputs.into_iter().skip(1));
    n.emit_many(Print("\n".into()), [line], 0);
    Ok(vec![n.input(0)?])
}

fn decode_raw(n: &Node) -> OpResult<Ports> {
    n.direct(DecodeRaw { dtype: n.attr("out_type")?, is_little_endian: n.attr("little_endian")? })
}

fn decode_csv(n: &Node) -> OpResult<Ports> {
    n.ignore(&["OUT_TYPE"]);
    let &[delimiter] = n.attr::<&[u8]>("field_delim")? else {
        bail!("its delimiter is not one byte")
    };
    let selected: Vec<usize> = n.attr("select_cols")?;
    ensure!(selected.is_sorted_by(|a, b| a < b), "its selected columns do not rise");
    let (has_quotes, missing) = (n.attr("use_quote_delim")?, n.attr("na_value")?);
    n.direct(DecodeCsv { delimiter, has_quotes, missing, selected })
}

fn input_encoding(n: &Node) -> OpResult<Encoding> {
    let name: &str = n.attr("input_encoding")?;
    Ok(match &*name.to_lowercase().replace(['-', '_', ' '], "") {
        "utf8" => Encoding::Utf8,
        "utf16be" => Encoding::Utf16 { is_big_endian: true },
        "utf16le" => Encoding::Utf16 { is_big_endian: false },
        "utf32be" => Encoding::Utf32 { is_big_endian: true },
        "utf32le" => Encoding::Utf32 { is_big_endian: false },
        "ascii" | "usascii" => Encoding::Bytes { last: 0x7f },
        "latin1" | "iso88591" => Encoding::Bytes { last: 0xff },
        _ => bail!("the encoding '{name}' is not supported"),
    })
}

fn output_encoding(n: &Node) -> OpResult<Encoding> {
    let encodings = [
        ("UTF-8", Encoding::Utf8),
        ("UTF-16-BE", Encoding::Utf16 { is_big_endian: true }),
        ("UTF-32-BE", Encoding::Utf32 { is_big_endian: true }),
    ];
    n.choice("output_encoding", &encodings)
}

fn errors(n: &Node) -> OpResult<Errors> {
    let code: i64 = n.attr("replacement_char")?;
    let Some(replacement) = u32::try_from(code).ok().and_then(char::from_u32) else {
        bail!("its replacement, {code}, is not a character");
    };
    let actions = [
        ("replace", OnError::Replace(replacement)),
        ("strict", OnError::Fail),
        ("ignore", OnError::Skip),
    ];
    let include_controls = n.attr_or("replace_control_characters", false)?;
    Ok(Errors { action: n.choice("errors", &actions)?, include_controls })
}

fn decode_unicode(n: &Node) -> OpResult<Ports> {
    let (from, splits) = (input_encoding(n)?, n.attr("Tsplits")?);
    n.direct(DecodeUnicode { from, errors: errors(n)?, splits })
}

fn transcode(n: &Node) -> OpResult<Ports> {
    n.direct(Transcode { from: input_encoding(n)?, to: output_encoding(n)?, errors: errors(n)? })
}
