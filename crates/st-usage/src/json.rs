//! Picking a few fields out of JSON, without looking closely at the rest.
//!
//! Nearly all of a transcript is passed over, and a full parser spends most of its time on checking
//! that. This one checks only that strings and brackets close.

use std::borrow::Cow;

/// A string's first bytes are searched in place, since most strings are short.
const SHORT_STRING: usize = 48;

/// One value as it is written. A field that is not there is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Json<'a>(pub &'a [u8]);

impl<'a> Json<'a> {
    /// `None` unless it is one whole object.
    pub fn try_pick<const N: usize>(self, keys: [&str; N]) -> Option<[Self; N]> {
        let mut cursor = Cursor(self.0);
        (cursor.peek()? == b'{').then_some(())?;
        let found = cursor.pick(keys)?;
        cursor.peek().is_none().then_some(found)
    }

    /// All are empty unless it is an object.
    pub fn pick<const N: usize>(self, keys: [&str; N]) -> [Self; N] {
        self.try_pick(keys).unwrap_or([Self::default(); N])
    }

    pub fn get(self, key: &str) -> Self {
        self.pick([key])[0]
    }

    pub fn items(self) -> impl Iterator<Item = Self> {
        let (mut cursor, mut opener) = (Cursor(self.0), b'[');
        std::iter::from_fn(move || {
            cursor.take(std::mem::replace(&mut opener, b','))?;
            cursor.value()
        })
    }

    pub fn is_set(self) -> bool {
        !matches!(self.0, b"" | b"null")
    }

    pub fn is_true(self) -> bool {
        self.0 == b"true"
    }

    /// What stands between a string's quotes, with its escapes. Empty for anything else.
    pub fn raw(self) -> &'a [u8] {
        match self.0 {
            [b'"', inside @ .., b'"'] => inside,
            _ => b"",
        }
    }

    pub fn is(self, text: &str) -> bool {
        self.raw() == text.as_bytes()
    }

    /// `None` for an empty string too.
    pub fn text(self) -> Option<Cow<'a, str>> {
        match self.raw() {
            b"" => None,
            raw if raw.contains(&b'\\') => serde_json::from_slice(self.0).ok().map(Cow::Owned),
            raw => str::from_utf8(raw).ok().map(Cow::Borrowed),
        }
    }

    pub fn number(self) -> Option<f64> {
        str::from_utf8(self.0).ok()?.parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// A whole number that is not negative, with or without `.0`.
    pub fn count(self) -> Option<u64> {
        let digits = self.0.strip_suffix(b".0").unwrap_or(self.0);
        (!digits.is_empty()).then_some(())?;
        digits.iter().try_fold(0_u64, |sum, digit| {
            sum.checked_mul(10)?.checked_add(digit.checked_sub(b'0').filter(|it| *it < 10)?.into())
        })
    }

    /// Milliseconds since 1970, from that number or from an RFC 3339 string.
    pub fn time(self) -> Option<i64> {
        let written = || str::from_utf8(self.raw()).ok()?.parse::<jiff::Timestamp>().ok();
        written().map(|time| time.as_millisecond()).or_else(|| self.count()?.try_into().ok())
    }
}

/// What is still to be read. It lets a reader go into an object on its way through another.
pub struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    /// `each` is given every key, and must read its value. Anything but an object has no keys.
    #[inline]
    pub fn members(
        &mut self,
        mut each: impl FnMut(&'a [u8], &mut Self) -> Option<()>,
    ) -> Option<()> {
        if self.take(b'{').is_none() {
            return self.value().map(drop);
        }
        if self.take(b'}').is_some() {
            return Some(());
        }
        loop {
            self.take(b'"')?;
            let (key, rest) = self.0.split_at(string_length(self.0)?);
            self.0 = &rest[1..];
            self.take(b':')?;
            each(key, self)?;
            if self.take(b',').is_none() {
                return self.take(b'}');
            }
        }
    }

    #[inline]
    pub fn pick<const N: usize>(&mut self, keys: [&str; N]) -> Option<[Json<'a>; N]> {
        let mut found = [Json::default(); N];
        self.members(|key, cursor| {
            let value = cursor.value()?;
            if let Some(index) = keys.iter().position(|wanted| wanted.as_bytes() == key) {
                found[index] = value;
            }
            Some(())
        })?;
        Some(found)
    }

    #[inline]
    pub fn value(&mut self) -> Option<Json<'a>> {
        let length = match self.peek()? {
            b'"' => string_length(&self.0[1..])? + 2,
            b'{' | b'[' => nested_length(self.0)?,
            _ => {
                let ends = |byte: &u8| matches!(byte, b',' | b'}' | b']' | ..=b' ');
                Some(self.0.iter().position(ends).unwrap_or(self.0.len())).filter(|it| *it > 0)?
            }
        };
        let (value, rest) = self.0.split_at(length);
        self.0 = rest;
        Some(Json(value))
    }

    /// The next byte that is not white space.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        while let [..=b' ', rest @ ..] = self.0 {
            self.0 = rest;
        }
        self.0.first().copied()
    }

    #[inline]
    fn take(&mut self, wanted: u8) -> Option<()> {
        (self.peek()? == wanted).then(|| self.0 = &self.0[1..])
    }
}

/// Of the object or array that `bytes` starts with.
fn nested_length(bytes: &[u8]) -> Option<usize> {
    let (mut depth, mut at) = (0_usize, 0);
    loop {
        match bytes.get(at)? {
            b'"' => at += string_length(&bytes[at + 1..])? + 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

/// Where the closing quote is, in what follows an opening one.
#[inline]
fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut from = 0;
    loop {
        let quote = from + next_quote(&bytes[from..])?;
        let backslashes = bytes[..quote].iter().rev().take_while(|byte| **byte == b'\\').count();
        if backslashes % 2 == 0 {
            return Some(quote);
        }
        from = quote + 1;
    }
}

#[inline]
fn next_quote(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let mut at = 0;
    while at < SHORT_STRING
        && let Some(word) = bytes[at..].first_chunk()
    {
        // A quote becomes a zero byte, and the first zero byte is the first to borrow from its top bit.
        let word = u64::from_le_bytes(*word) ^ (ONES * u64::from(b'"'));
        let zeros = word.wrapping_sub(ONES) & !word & (ONES << 7);
        if zeros != 0 {
            return Some(at + zeros.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    memchr::memchr(b'"', &bytes[at..]).map(|found| at + found)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::{Value, json};

    use super::*;

    fn values() -> impl Strategy<Value = Value> {
        let characters = prop::sample::select(Vec::from_iter("\"\\{}[],: \na#é".chars()));
        let text = prop::collection::vec(characters, 0..70).prop_map(String::from_iter).boxed();
        let plain = prop_oneof![
            Just(Value::Null),
            any::<u64>().prop_map(Value::from),
            text.clone().prop_map(Value::from)
        ];
        plain.prop_recursive(3, 12, 3, move |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec((text.clone(), inner), 0..3).prop_map(Value::from_iter),
            ]
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn a_field_is_what_a_full_parser_finds_and_a_cut_object_is_refused(a in values(), b in values()) {
            let object = json!({"a": a, "ab": {"b": a}, "b": [b, a]});
            for text in [format!("{object}"), format!("{object:#}")] {
                let [first, list] = Json(text.as_bytes()).try_pick(["a", "b"]).unwrap();
                let parse = |it: Json| serde_json::from_slice::<Value>(it.0).unwrap();
                assert_eq!(Vec::from_iter(list.items().map(parse)), [b.clone(), a.clone()]);
                assert_eq!((parse(first), first.count()), (a.clone(), a.as_u64()));
                assert_eq!(first.text().as_deref(), a.as_str().filter(|it| !it.is_empty()));
                for end in (0..text.len()).step_by(text.len() / 8) {
                    assert_eq!(Json(&text.as_bytes()[..end]).try_pick(["a"]), None);
                }
            }
        }
    }
}
