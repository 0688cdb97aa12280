//! The fast path for simple decimals such as `-12.345`, where reading text spends most of its time.
//! It branches on neither the sign nor the exact length of the fraction, which are unpredictable.
//! Every result is correctly rounded.
//!
//! With `fast_float2` alone, a streamed fit of 51 Gaussian columns takes 1.44 times as long on CSV
//! with 6 decimals, and 1.34 times at full precision (Zen 5, 2 cores).

/// The maximum number of digits that are parsed one at a time. Two such runs stay below 2⁵³.
const MAX_SCALAR_DIGITS: usize = 7;
/// The maximum number of digits that always fit in a `u64`.
const MAX_U64_DIGITS: usize = 19;
const POWERS_OF_TEN: [u64; MAX_U64_DIGITS + 1] = {
    let mut powers = [1; MAX_U64_DIGITS + 1];
    let mut exponent = 1;
    while exponent <= MAX_U64_DIGITS {
        powers[exponent] = 10 * powers[exponent - 1];
        exponent += 1;
    }
    powers
};

/// Fills `values` from the simple decimals at the start of `text`. Returns their count, and the text
/// after the last one's separator, if it has one.
#[inline(never)] // When it is not inlined, the loop keeps its state in registers.
pub fn parse_cells<'a>(
    mut text: &'a [u8],
    mark: Option<u8>,
    separator: u8,
    values: &mut [f64],
) -> (usize, Option<&'a [u8]>) {
    for (index, value) in values.iter_mut().enumerate() {
        let cell =
            parse_prefix(text, mark, separator).or_else(|| parse_quoted(text, mark, separator));
        let Some((number, length)) = cell else {
            return (index, Some(text));
        };
        *value = number;
        let Some(rest) = text.get(length + 1..) else { return (index + 1, None) };
        text = rest;
    }
    (values.len(), Some(text))
}

#[inline(never)]
fn parse_quoted(text: &[u8], mark: Option<u8>, separator: u8) -> Option<(f64, usize)> {
    let (number, length) = parse_prefix(text.strip_prefix(b"\"")?, mark, b'"')?;
    let rest = text.get(length + 2..)?;
    rest.first().is_none_or(|&next| next == separator).then_some((number, length + 2))
}

/// The number at the start of `text` and its length, if `terminator` or nothing follows it. Without
/// a decimal `mark` it must be an integer. `None` means only that the cell needs the general parser.
#[inline(always)]
pub fn parse_prefix(text: &[u8], mark: Option<u8>, terminator: u8) -> Option<(f64, usize)> {
    let is_negative = *text.first()? == b'-';
    let unsigned = &text[usize::from(is_negative)..];
    if !unsigned.first()?.is_ascii_digit() {
        return None;
    }
    let is_cell_end = |length: usize| unsigned.get(length).is_none_or(|&next| next == terminator);
    let (magnitude, length) =
        match parse_unsigned(unsigned, mark.filter(|&mark| mark != terminator)) {
            Some((magnitude, length)) if is_cell_end(length) => (magnitude, length),
            _ if mark != Some(b'.') => return None,
            _ => fast_float2::parse_partial::<f64, _>(unsigned)
                .ok()
                .filter(|&(magnitude, length)| magnitude.is_finite() && is_cell_end(length))?,
        };
    Some((
        f64::from_bits(magnitude.to_bits() | u64::from(is_negative) << 63),
        length + usize::from(is_negative),
    ))
}

/// The value and the length of leading digits that contain at most one `mark`.
#[inline(always)]
fn parse_unsigned(text: &[u8], mark: Option<u8>) -> Option<(f64, usize)> {
    let (integer, integer_length) = append_digits(0, text);
    let fraction = match text[integer_length..].split_first() {
        Some((&next, fraction)) if Some(next) == mark => fraction,
        _ => return Some((integer as i64 as f64, integer_length)),
    };
    let (mantissa, first_length) = match fraction.first_chunk() {
        Some(&bytes) => append_digits_swar(integer, u64::from_le_bytes(bytes)),
        None => append_digits(integer, fraction),
    };
    if first_length <= MAX_SCALAR_DIGITS {
        // Both operands are exact in an `f64`, so only the division rounds.
        let value = mantissa as i64 as f64 / POWERS_OF_TEN[first_length] as i64 as f64;
        return Some((value, integer_length + 1 + first_length));
    }
    let second_word = u64::from_le_bytes(*fraction[8..].first_chunk()?);
    let (mantissa, second_length) = append_digits_swar(mantissa, second_word);
    let third_word = u64::from_le_bytes(*fraction[16..].first_chunk()?);
    let third_word = std::hint::select_unpredictable(second_length == 8, third_word, 0);
    let (mantissa, third_length) = append_digits_swar(mantissa, third_word);
    let fraction_length = first_length + second_length + third_length;
    let digit_count = fraction_length + usize::from(integer > 0) * integer_length;
    (digit_count <= MAX_U64_DIGITS && mantissa > 0).then(|| {
        let value = divide_rounded(mantissa, POWERS_OF_TEN[fraction_length]);
        (value, integer_length + 1 + fraction_length)
    })
}

/// The correctly rounded quotient of positive integers. It is computed to at least 62 bits, and a
/// sticky bit records any remainder, so the conversion rounds as it would the exact quotient.
#[inline(always)]
fn divide_rounded(numerator: u64, denominator: u64) -> f64 {
    let numerator_shift = numerator.leading_zeros();
    let denominator_shift = denominator.leading_zeros();
    let numerator = u128::from(numerator << numerator_shift) << 62;
    let denominator = u128::from(denominator << denominator_shift);
    let quotient = (numerator / denominator) as u64;
    let is_inexact = u128::from(quotient) * denominator != numerator;
    let biased_exponent = 1023 - 62 + denominator_shift - numerator_shift;
    let scale = f64::from_bits(u64::from(biased_exponent) << 52);
    (quotient | u64::from(is_inexact)) as i64 as f64 * scale
}

/// [`append_digits`] on the eight bytes of `word` at once, without branches. It wraps on overflow.
#[inline(always)]
fn append_digits_swar(value: u64, word: u64) -> (u64, usize) {
    /// 0x0101…01. Multiplying a byte by it repeats that byte in every lane.
    const BYTE_LANES: u64 = u64::MAX / 0xff;
    let digits = word ^ (BYTE_LANES * 0x30);
    // Adding 0x76 sets the top bit of a byte above 9. A carry corrupts only later bytes.
    let non_digit_mask = (digits | digits.wrapping_add(BYTE_LANES * 0x76)) & (BYTE_LANES * 0x80);
    let digit_count = non_digit_mask.trailing_zeros() / 8;
    let singles = digits.unbounded_shl(64 - 8 * digit_count);
    let pairs = (singles.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let quads = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    let word_value = quads.wrapping_mul(10_000 << 32 | 1) >> 32;
    let shifted = value.wrapping_mul(POWERS_OF_TEN[digit_count as usize]);
    (shifted.wrapping_add(word_value), digit_count as usize)
}

/// Appends up to `MAX_SCALAR_DIGITS` leading digits of `text` to `value`, and counts them.
#[inline(always)]
fn append_digits(mut value: u64, text: &[u8]) -> (u64, usize) {
    for index in 0..MAX_SCALAR_DIGITS {
        match text.get(index).map(|byte| byte.wrapping_sub(b'0')) {
            Some(digit @ 0..10) => value = 10 * value + u64::from(digit),
            _ => return (value, index),
        }
    }
    (value, MAX_SCALAR_DIGITS)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 20_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn parse_prefix_matches_the_standard_library(
            cell in r"-?[0-9]{1,9}(\.[0-9]{1,25})?|[0-9]\.[0-9]{14,20}|0\.0{8,20}[0-9]|[-+.0-9e:/é]{0,5}",
            before in "(1,){0,9}",
            after in "(,1){0,20}",
        ) {
            let line = format!("{before}{cell}{after}").into_bytes();
            match super::parse_prefix(&line[before.len()..], Some(b'.'), b',') {
                Some((value, length)) => {
                    prop_assert_eq!(Ok(value.to_bits()), cell.parse().map(f64::to_bits));
                    prop_assert_eq!(length, cell.len());
                }
                None => prop_assert!(!cell.parse().is_ok_and(f64::is_finite) || cell.starts_with(['+', '.']) || cell.starts_with("-.")),
            }
        }
    }
}
