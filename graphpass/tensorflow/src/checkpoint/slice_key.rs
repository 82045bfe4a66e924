//! The index key under which one slice of a partitioned tensor is stored.
//!
//! TensorFlow builds it from codes that sort as their values do.

/// `extents` holds a start and a length for each axis; a length of -1 means the whole axis.
pub(super) fn slice_key(name: &str, extents: &[(i64, i64)]) -> Vec<u8> {
    let mut key = vec![0];
    // The code also escapes 0xff, which UTF-8 never holds.
    for byte in name.bytes() {
        key.push(byte);
        if byte == 0 {
            key.push(0xff);
        }
    }
    key.extend([0, 1]);
    push_unsigned(&mut key, extents.len() as u64);
    for &(start, length) in extents {
        push_signed(&mut key, start);
        push_signed(&mut key, length);
    }
    key
}

/// A byte count, then the significant bytes.
fn push_unsigned(key: &mut Vec<u8>, value: u64) {
    let significant = &value.to_be_bytes()[value.leading_zeros() as usize / 8..];
    key.push(significant.len() as u8);
    key.extend(significant);
}

/// In `n` bytes: `n` bits that are the opposite of the sign, then `7n` bits of two's complement.
fn push_signed(key: &mut Vec<u8>, value: i64) {
    let magnitude = if value < 0 { !value } else { value };
    let bytes = (i64::BITS - magnitude.leading_zeros() + 1).div_ceil(7) as usize;
    let header = ((1i128 << bytes) - 1) << (7 * bytes);
    key.extend(&(i128::from(value) ^ header).to_be_bytes()[size_of::<i128>() - bytes..]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_holds_name_rank_and_extents() {
        assert_eq!(
            slice_key("w", &[(63, 64), (0, -1)]),
            [0, b'w', 0, 1, 1, 2, 0xbf, 0xc0, 0x40, 0x80, 0x7f]
        );
    }
}
