//! Rewrites a pattern in RE2's syntax for the `regex` crate.
//!
//! RE2's shorthand classes are ASCII, and it takes literally some signs that mean more to `regex`.

use std::borrow::Cow;

pub(super) fn from_re2(mut rest: &str) -> String {
    let mut result = String::new();
    while !rest.is_empty() {
        if let Some(quoted) = rest.strip_prefix(r"\Q") {
            let literal;
            (literal, rest) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
            result += &regex::escape(literal);
            continue;
        }
        match take_token(&mut rest) {
            "[" => copy_class(&mut rest, &mut result),
            "{" if !starts_with_bounds(rest) => result += r"\{",
            token => result += &translate(token),
        }
    }
    result
}

/// Copies what follows a `[`, up to its `]`.
fn copy_class(rest: &mut &str, result: &mut String) {
    let member = |token| match token {
        "[" | "]" | "&" | "~" | "-" | "^" => format!(r"\{token}").into(),
        _ => translate(token),
    };
    *result += if rest.starts_with('^') { "[^" } else { "[" };
    *rest = rest.strip_prefix('^').unwrap_or(rest);
    // A `]` that comes first is a member.
    while !rest.is_empty() {
        if let Some(end) = rest.strip_prefix("[:").and_then(|name| name.find(":]")) {
            *result += take(rest, end + "[::]".len());
        } else {
            let token = take_token(rest);
            *result += &member(token);
            // Anywhere but between two characters, a dash is a member too.
            let is_set =
                matches!(token.as_bytes(), [b'\\', kind, ..] if b"dDsSwWpP".contains(kind));
            if !is_set && rest.starts_with('-') && !rest.starts_with("-]") {
                *result += take(rest, 1);
                *result += &member(take_token(rest));
            }
        }
        if rest.starts_with(']') {
            return *result += take(rest, 1);
        }
    }
}

fn take<'a>(rest: &mut &'a str, len: usize) -> &'a str {
    let taken;
    (taken, *rest) = rest.split_at(len);
    taken
}

/// Takes one character, or one whole escape.
fn take_token<'a>(rest: &mut &'a str) -> &'a str {
    let chars = |count| rest.char_indices().nth(count).map_or(rest.len(), |(at, _)| at);
    let len = match rest.as_bytes() {
        [b'\\', b'p' | b'P' | b'x', b'{', ..] => rest.find('}').map_or(rest.len(), |at| at + 1),
        [b'\\', b'x', ..] | [b'\\', b'0'..=b'7', b'0'..=b'7', b'0'..=b'7', ..] => chars(4),
        [b'\\', b'p' | b'P', ..] | [b'\\', b'0'..=b'7', b'0'..=b'7', ..] => chars(3),
        [b'\\', ..] => chars(2),
        _ => chars(1),
    };
    take(rest, len)
}

fn translate(token: &str) -> Cow<'_, str> {
    Cow::Borrowed(match token {
        r"\d" => "[0-9]",
        r"\D" => "[^0-9]",
        r"\s" => r"[\t\n\f\r ]",
        r"\S" => r"[^\t\n\f\r ]",
        r"\w" => "[0-9A-Za-z_]",
        r"\W" => "[^0-9A-Za-z_]",
        r"\b" => r"(?-u:\b)",
        r"\B" => r"(?-u:\B)",
        r"\C" => "(?s-u:.)",
        r"\<" => "<",
        r"\>" => ">",
        // RE2's "other" leaves out the code points that are not assigned.
        r"\pC" | r"\p{C}" | r"\P{^C}" => r"[\p{Cc}\p{Cf}\p{Co}]",
        r"\PC" | r"\P{C}" | r"\p{^C}" => r"[^\p{Cc}\p{Cf}\p{Co}]",
        _ if token.starts_with(r"\p{^") => return token.replace(r"\p{^", r"\P{").into(),
        _ if token.starts_with(r"\P{^") => return token.replace(r"\P{^", r"\p{").into(),
        _ => token,
    })
}

/// Whether what follows a brace starts with `2}`, `2,}` or `2,5}`.
fn starts_with_bounds(text: &str) -> bool {
    let Some((bounds, _)) = text.split_once('}') else { return false };
    let is_number = |digits: &str| match digits.as_bytes() {
        [] | [b'0', _, ..] => false,
        digits => digits.iter().all(u8::is_ascii_digit),
    };
    let (least, most) = bounds.split_once(',').unwrap_or((bounds, ""));
    is_number(least) && (most.is_empty() || is_number(most))
}
