//! Colours and attributes: reading SGR sequences and writing them back.

use super::styled::{Appearance, Paint};
use crate::scan::{Csi, number};

/// The kind in the top byte; below it a palette index or red, green and blue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Color(u32);

impl Color {
    /// One of the sixteen, which terminals may draw brighter when bold.
    const NAMED: u8 = 1;
    const INDEXED: u8 = 2;
    const RGB: u8 = 3;

    fn new(kind: u8, parts: [u32; 3]) -> Self {
        let [first, second, third] = parts.map(|part| part.min(255) as u8);
        Self(u32::from_be_bytes([kind, first, second, third]))
    }

    /// What follows 38, 48 or 58.
    fn extended(mut numbers: impl Iterator<Item = u32>) -> Option<Self> {
        match numbers.next()? {
            5 => Some(Self::new(Self::INDEXED, [numbers.next()?, 0, 0])),
            2 => Some(Self::new(Self::RGB, [numbers.next()?, numbers.next()?, numbers.next()?])),
            _ => None,
        }
    }

    fn paint(self) -> Paint {
        match self.0.to_be_bytes() {
            [Self::NAMED | Self::INDEXED, index, ..] => Paint::Indexed(index),
            [Self::RGB, red, green, blue] => Paint::Rgb(red, green, blue),
            _ => Paint::Default,
        }
    }

    /// `base` is 30 for text, 40 for background and 50 for underline.
    fn write(self, base: u8, out: &mut Vec<u8>) {
        let mut codes = |codes: &[u8]| codes.iter().for_each(|code| push_parameter(*code, out));
        match self.0.to_be_bytes() {
            [Self::NAMED, index @ 0..8, ..] => codes(&[base + index]),
            [Self::NAMED, index, ..] => codes(&[base + 52 + index]),
            [Self::INDEXED, index, ..] => codes(&[base + 8, 5, index]),
            [Self::RGB, red, green, blue] => codes(&[base + 8, 2, red, green, blue]),
            _ => codes(&[base + 9]),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, Eq)]
#[repr(C)]
pub struct Style {
    foreground: Color,
    background: Color,
    underline_color: Color,
    /// One bit for each of `ATTRIBUTES`.
    attributes: u8,
    /// 0 none, 1 single, 2 double, 3 curly, 4 dotted, 5 dashed.
    underline: u8,
    /// An interned OSC 8 link; zero for none.
    pub link: u16,
}

/// Every cell is compared on its way into history. Packed so, a style takes two comparisons.
impl PartialEq for Style {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        let packed = |style: &Self| {
            let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
            let rest = u32::from(style.attributes)
                | u32::from(style.underline) << 8
                | u32::from(style.link) << 16;
            (pair(style.foreground.0, style.background.0), pair(style.underline_color.0, rest))
        };
        packed(self) == packed(other)
    }
}

/// The SGR codes that set and clear each attribute.
const ATTRIBUTES: [(u8, u8); 8] =
    [(1, 22), (2, 22), (3, 23), (5, 25), (7, 27), (8, 28), (9, 29), (53, 55)];

impl Style {
    /// What erased cells look like: only the background stays.
    pub fn erased(self) -> Self {
        Self { background: self.background, ..Self::default() }
    }

    pub fn appearance(self) -> Appearance {
        let has = |code: u8| {
            let bit = ATTRIBUTES.iter().position(|(set, _)| *set == code);
            bit.is_some_and(|bit| self.attributes & 1 << bit != 0)
        };
        Appearance {
            foreground: self.foreground.paint(),
            background: self.background.paint(),
            bold: has(1),
            dim: has(2),
            italic: has(3),
            underlined: self.underline != 0,
            reversed: has(7),
            hidden: has(8),
        }
    }

    pub fn apply(&mut self, csi: &Csi<'_>) {
        let mut groups = csi.groups();
        while let Some(group) = groups.next() {
            let named = |index| Color::new(Color::NAMED, [index, 0, 0]);
            match number(group) {
                0 => *self = Self { link: self.link, ..Self::default() },
                code @ 30..=37 => self.foreground = named(code - 30),
                code @ 40..=47 => self.background = named(code - 40),
                code @ 90..=97 => self.foreground = named(code - 82),
                code @ 100..=107 => self.background = named(code - 92),
                39 => self.foreground = Color::default(),
                49 => self.background = Color::default(),
                59 => self.underline_color = Color::default(),
                code @ (38 | 48 | 58) => {
                    let color = if group.len() > 2 && group.contains(&b':') {
                        // With six parts the third names a colour space, which nobody uses.
                        let unused = if parts(group).count() > 5 { 2 } else { 0 };
                        let kept = parts(group).enumerate().skip(1).filter(|(at, _)| *at != unused);
                        Color::extended(kept.map(|(_, part)| part))
                    } else {
                        Color::extended(groups.by_ref().map(number))
                    };
                    let target = match code {
                        38 => &mut self.foreground,
                        48 => &mut self.background,
                        _ => &mut self.underline_color,
                    };
                    *target = color.unwrap_or(*target);
                }
                4 => {
                    self.underline =
                        parts(group).nth(1).filter(|kind| *kind <= 5).unwrap_or(1) as u8
                }
                21 => self.underline = 2,
                24 => self.underline = 0,
                code => {
                    for (bit, (set, clear)) in ATTRIBUTES.into_iter().enumerate() {
                        if code == u32::from(set) {
                            self.attributes |= 1 << bit;
                        } else if code == u32::from(clear) {
                            self.attributes &= !(1 << bit);
                        }
                    }
                }
            }
        }
    }

    /// Writes the SGR sequence that turns `from` into this style. Links are not its business.
    #[inline]
    pub fn write_change(self, from: Self, out: &mut Vec<u8>) {
        // Most changes are to one of the first eight colours and nothing else.
        match self.foreground.0.to_be_bytes() {
            [Color::NAMED, index @ 0..8, ..]
                if self != from && self == (Self { foreground: self.foreground, ..from }) =>
            {
                out.extend_from_slice(&[0x1b, b'[', b'3', b'0' + index, b'm'])
            }
            _ => self.write_any_change(from, out),
        }
    }

    fn write_any_change(self, mut from: Self, out: &mut Vec<u8>) {
        from.link = self.link;
        if self == from {
            return;
        }
        out.extend_from_slice(b"\x1b[");
        let plain = Self { link: self.link, ..Self::default() };
        if from.attributes & !self.attributes != 0 || self == plain {
            push_parameter(0, out);
            from = plain;
        }
        let mut added = self.attributes & !from.attributes;
        while added != 0 {
            push_parameter(ATTRIBUTES[added.trailing_zeros() as usize].0, out);
            added &= added - 1;
        }
        match self.underline {
            same if same == from.underline => {}
            0 => push_parameter(24, out),
            1 => push_parameter(4, out),
            kind => out.extend_from_slice(&[b'4', b':', b'0' + kind, b';']),
        }
        if self.foreground != from.foreground {
            self.foreground.write(30, out);
        }
        if self.background != from.background {
            self.background.write(40, out);
        }
        if self.underline_color != from.underline_color {
            self.underline_color.write(50, out);
        }
        out.pop();
        out.push(b'm');
    }
}

fn parts(group: &[u8]) -> impl Iterator<Item = u32> {
    group.split(|byte| *byte == b':').map(number)
}

#[inline]
fn push_parameter(value: u8, out: &mut Vec<u8>) {
    let digits = [b'0' + value / 100, b'0' + value / 10 % 10, b'0' + value % 10, b';'];
    match value {
        100.. => out.extend_from_slice(&digits),
        10.. => out.extend_from_slice(&digits[1..]),
        _ => out.extend_from_slice(&digits[2..]),
    }
}
