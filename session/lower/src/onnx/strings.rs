//! Strings.

use ndtensor::ByteString;
use ops::elementwise::Binary;
use ops_extra::text::edit::Recase;
use ops_extra::text::murmur3::Murmur3;
use ops_extra::text::regex::FullMatch;
use ops_extra::text::split::{Cut, SplitToDense};
use ops_extra::text::tokenize::{LongestMatch, Tokenize, Tokens};
use ops_extra::text::words::{CountNGrams, DropWords};
use runtime::{OpResult, bail, ensure};
use rustc_hash::FxHashMap;

use super::{Keep, Node, Ports, Table};

pub const RULES: Table = &[
    ("RegexFullMatch", Keep, full_match),
    ("StringConcat", Keep, |n| n.direct(Binary::Add)),
    ("StringNormalizer", Keep, normalize),
    ("StringSplit", Keep, split),
    ("TfIdfVectorizer", Keep, vectorize),
    ("com.microsoft.MurmurHash3", Keep, |n| {
        let seed = n.attr_or("seed", 0i64)? as u32;
        n.direct(Murmur3 { seed, is_signed: !n.attr_or("positive", true)? })
    }),
    ("com.microsoft.Tokenizer", Keep, tokenize),
];

fn full_match(n: &Node) -> OpResult<Ports> {
    let pattern = n.scalar(n.attr::<ByteString>("pattern")?);
    Ok(vec![n.emit(FullMatch::default(), [n.input(0)?, pattern])])
}

fn normalize(n: &Node) -> OpResult<Ports> {
    let locale: &str = n.attr_or("locale", "")?;
    let has_own_cases = ["tr", "az", "lt"].iter().any(|language| locale.starts_with(language));
    ensure!(!has_own_cases, "the rules of case in the locale '{locale}' are not supported");
    let words: Vec<Vec<u8>> = n.attr_or("stopwords", Vec::new())?;
    let kept =
        n.emit(DropWords::new(&words, n.attr_or("is_case_sensitive", false)?), [n.input(0)?]);
    let actions = [("NONE", None), ("LOWER", Some(false)), ("UPPER", Some(true))];
    let recase = |upper| n.emit(Recase { upper, is_utf8: true }, [kept]);
    Ok(vec![n.choice("case_change_action", &actions)?.map_or(kept, recase)])
}

fn split(n: &Node) -> OpResult<Ports> {
    let most = usize::try_from(n.attr_or("maxsplit", -1i64)?).unwrap_or(usize::MAX);
    let delimiter = n.scalar(n.attr_or("delimiter", ByteString::default())?);
    let cut = Cut::Whole { most, keeps_empty_rest: false };
    Ok(n.emit_many(SplitToDense(cut), [n.input(0)?, delimiter], 2))
}

fn tokenize(n: &Node) -> OpResult<Ports> {
    let separators: Vec<Vec<u8>> = n.attr_or("separators", Vec::new())?;
    let tokens = match (&separators[..], n.attr_or::<&[u8]>("tokenexp", b"")?) {
        ([], b"") => bail!("it has neither 'separators' nor 'tokenexp'"),
        ([], b".") => Tokens::Characters,
        ([], pattern) => Tokens::Matching(LongestMatch::new(pattern)?),
        ([only], _) if only.is_empty() => Tokens::Characters,
        _ => {
            let patterns = separators.iter().map(|pattern| LongestMatch::new(pattern));
            Tokens::Between(patterns.collect::<OpResult<_>>()?)
        }
    };
    let least_characters = n.attr("mincharnum")?;
    let most = if matches!(tokens, Tokens::Characters) { 1 } else { usize::MAX };
    ensure!((1..=most).contains(&least_characters), "no token has {least_characters} characters");
    let (has_marks, padding) = (n.attr("mark")?, n.attr("pad_value")?);
    n.direct(Tokenize { tokens, least_characters, has_marks, padding })
}

fn vectorize(n: &Node) -> OpResult<Ports> {
    let texts = n.attr_or::<Vec<Vec<u8>>>("pool_strings", Vec::new())?.into_iter();
    let numbers = n.attr_or::<Vec<i64>>("pool_int64s", Vec::new())?.into_iter();
    let digits = numbers.map(|number| number.to_string().into_bytes());
    let pool: Vec<ByteString> = texts.chain(digits).map(ByteString::from).collect();
    let (starts, indexes): (Vec<usize>, Vec<usize>) =
        (n.attr("ngram_counts")?, n.attr("ngram_indexes")?);

    let modes = [("TF", (false, false)), ("IDF", (true, true)), ("TFIDF", (false, true))];
    let ((is_binary, is_weighted), weights) =
        (n.choice("mode", &modes)?, n.attr_or::<Vec<f32>>("weights", Vec::new())?);
    // The weights, like the columns, are in the order of the pool.
    let weights = weights.into_iter().filter(|_| is_weighted).chain(std::iter::repeat(1.0));
    let (mut columns, mut unused) = (FxHashMap::default(), indexes.iter().copied().zip(weights));
    for (len, &start) in (1..).zip(&starts) {
        let Some(grams) = pool.get(start..starts.get(len).copied().unwrap_or(pool.len())) else {
            bail!("its n-grams of length {len} lie outside the pool");
        };
        columns.extend(grams.chunks_exact(len).map(<[_]>::to_vec).zip(&mut unused));
    }
    n.direct(CountNGrams {
        columns,
        column_count: indexes.iter().max().map_or(0, |last| last + 1),
        lengths: n.attr("min_gram_length")?..=n.attr("max_gram_length")?,
        max_skipped: n.attr("max_skip_count")?,
        is_binary,
    })
}
