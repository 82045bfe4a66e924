//! Numbers as programs and people write them.

use std::borrow::Cow;

/// What stands for a missing number, in any letter case.
const MISSING: [&str; 9] = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "?"];
/// What may stand between groups of three digits, besides a point or a comma.
const SPACERS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// How a file writes fractions.
#[derive(Clone, Copy, PartialEq)]
pub enum Notation {
    Point,
    Comma,
    /// Nothing in the file tells. If the cells are set apart by semicolons, 1.234 is in doubt too.
    Unknown {
        doubts_points: bool,
    },
}

impl Notation {
    /// The only notation in which the cell is a number, if there is just one.
    pub fn told_by(cell: &str) -> Option<Self> {
        let fits = |notation: &Self| notation.plain(cell).is_ok_and(|x| x.parse::<f64>().is_ok());
        match [Self::Point, Self::Comma].map(|notation| Some(notation).filter(fits)) {
            [Some(only), None] | [None, Some(only)] => Some(only),
            _ => None,
        }
    }

    /// The cell as Rust writes a number, or what is wrong with it.
    pub fn plain(self, cell: &str) -> Result<Cow<'_, str>, &'static str> {
        let is_plain = |byte: u8| match byte {
            b'.' => matches!(self, Self::Point | Self::Unknown { doubts_points: false }),
            _ => byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'+',
        };
        if cell.bytes().all(is_plain) {
            return Ok(cell.into());
        }
        let (mark, other) = match self {
            Self::Point => ('.', ','),
            Self::Comma => (',', '.'),
            Self::Unknown { doubts_points } => {
                let is_in_doubt = cell.contains(',') || doubts_points && cell.contains('.');
                return match (Self::Point.plain(cell), Self::Comma.plain(cell)) {
                    (Ok(_), Ok(_)) if is_in_doubt => Err(
                        "may have a fraction or thousands: add --decimal point or --decimal comma",
                    ),
                    (Err(_), Ok(_)) => Err("has a decimal comma: add --decimal comma"),
                    (by_point, _) => by_point,
                };
            }
        };
        let cell = cell.trim().replace('\u{2212}', "-");
        let (whole, fraction) = cell.split_at(cell.find(mark).unwrap_or(cell.len()));
        let groups: Vec<_> = whole.split(|sign| sign == other || SPACERS.contains(&sign)).collect();
        let are_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
        let first = groups[0].trim_start_matches(['+', '-']);
        let is_grouped = (1..=3).contains(&first.len())
            && !first.starts_with('0')
            && groups[1..].iter().all(|group| group.len() == 3 && are_digits(group));
        let plain = groups.concat() + &fraction.replacen(mark, ".", 1);
        match (groups.len() == 1 || is_grouped) && plain.parse::<f64>().is_ok() {
            true => Ok(plain.into()),
            false if mark == ',' => Err("is not a number with a decimal comma, as others here are"),
            false => Err("is not a number"),
        }
    }

    /// `None` is a missing number.
    #[inline]
    pub fn float(self, cell: &str) -> Result<Option<f64>, &'static str> {
        match self.plain(cell).and_then(|plain| plain.parse().map_err(|_| "is not a number")) {
            Ok(number) if f64::is_nan(number) => Ok(None),
            Ok(number) => Ok(Some(number)),
            Err(_) if MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word)) => Ok(None),
            Err(_) if cell.eq_ignore_ascii_case("true") => Ok(Some(1.0)),
            Err(_) if cell.eq_ignore_ascii_case("false") => Ok(Some(0.0)),
            Err(problem) => Err(problem),
        }
    }

    pub fn integer(self, cell: &str) -> Result<i128, &'static str> {
        const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
        if let Some(integer) = self.plain(cell).ok().and_then(|plain| plain.parse().ok()) {
            return Ok(integer);
        }
        match self.float(cell)? {
            None => Err("is missing, which an integer cannot be"),
            Some(number) if number.abs() >= EXACT => Err("is too large to be read exactly"),
            Some(number) if number.fract() != 0.0 => Err("is not a whole number"),
            Some(number) => Ok(number as i128),
        }
    }
}
