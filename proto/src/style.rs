//! Colours and attributes, and their spelling in SGR sequences.

use crate::ansi::number;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Color {
    #[default]
    Default,
    /// One of the 16 named colours. Some terminals show these apart from the same index of 256.
    Named(u8),
    Indexed(u8),
    Rgb(u8, u8, u8),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    pub foreground: Color,
    pub background: Color,
    pub underline_color: Color,
    /// Bit n is set for SGR attribute n, from 1 (bold) to 9 (struck out). Underline is apart.
    pub attributes: u16,
    /// As in SGR `4:n`: none, single, double, curly, dotted, dashed.
    pub underline: u8,
}

impl Style {
    pub const BOLD: u16 = 1 << 1;
    pub const DIM: u16 = 1 << 2;
    pub const ITALIC: u16 = 1 << 3;
    pub const INVERSE: u16 = 1 << 7;
    pub const HIDDEN: u16 = 1 << 8;
    pub const STRIKE: u16 = 1 << 9;

    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    /// Applies the parameters of one SGR sequence.
    pub fn apply(&mut self, parameters: &[u8]) {
        let mut parameters = parameters.split(|&byte| byte == b';');
        while let Some(parameter) = parameters.next() {
            match number(parameter) {
                0 => *self = Self::default(),
                code @ (1..=3 | 7..=9) => self.attributes |= 1 << code,
                4 => self.underline = parts(parameter).next().map_or(1, |kind| kind.min(5) as u8),
                21 => self.underline = 2,
                22 => self.attributes &= !(Self::BOLD | Self::DIM),
                24 => self.underline = 0,
                code @ (23 | 27..=29) => self.attributes &= !(1 << (code - 20)),
                code @ 30..=37 => self.foreground = Color::Named(code as u8 - 30),
                code @ 40..=47 => self.background = Color::Named(code as u8 - 40),
                code @ 90..=97 => self.foreground = Color::Named(code as u8 - 82),
                code @ 100..=107 => self.background = Color::Named(code as u8 - 92),
                39 => self.foreground = Color::Default,
                49 => self.background = Color::Default,
                59 => self.underline_color = Color::Default,
                code @ (38 | 48 | 58) => {
                    let color = match parts(parameter).count() {
                        0 => extended_color(parameters.by_ref().map(number), 0),
                        // The long form names a colour space before red.
                        count => extended_color(parts(parameter), usize::from(count > 4)),
                    };
                    let slot = match code {
                        38 => &mut self.foreground,
                        48 => &mut self.background,
                        _ => &mut self.underline_color,
                    };
                    *slot = color.unwrap_or(*slot);
                }
                _ => {}
            }
        }
    }

    /// Writes the sequence that sets exactly this style, whatever came before.
    pub fn write(&self, out: &mut String) {
        out.push_str("\x1b[0");
        for code in (1..=9).filter(|code| self.attributes & (1 << code) != 0) {
            push_parameter(out, ';', code);
        }
        if self.underline > 0 {
            out.push_str(";4");
        }
        if self.underline > 1 {
            push_parameter(out, ':', self.underline);
        }
        for (color, base) in
            [(self.foreground, 30), (self.background, 40), (self.underline_color, 50)]
        {
            let parameters: &[u8] = match color {
                Color::Default => &[],
                Color::Named(index @ ..8) => &[base + index],
                Color::Named(index) => &[base + 52 + index],
                Color::Indexed(index) => &[base + 8, 5, index],
                Color::Rgb(red, green, blue) => &[base + 8, 2, red, green, blue],
            };
            // A terminal without underline colours would read their numbers as attributes.
            let joiner = if base == 50 { ':' } else { ';' };
            for (index, parameter) in parameters.iter().enumerate() {
                if (joiner, index, parameters.len()) == (':', 2, 5) {
                    out.push(':');
                }
                push_parameter(out, if index == 0 { ';' } else { joiner }, *parameter);
            }
        }
        out.push('m');
    }
}

/// The numbers after the first in a parameter such as `4:3`.
fn parts(parameter: &[u8]) -> impl Iterator<Item = u32> {
    parameter.split(|&byte| byte == b':').skip(1).map(number)
}

fn extended_color(mut numbers: impl Iterator<Item = u32>, skip: usize) -> Option<Color> {
    let mut next = |skip| u8::try_from(numbers.nth(skip)?).ok();
    match next(0)? {
        5 => Some(Color::Indexed(next(0)?)),
        2 => Some(Color::Rgb(next(skip)?, next(0)?, next(0)?)),
        _ => None,
    }
}

fn push_parameter(out: &mut String, separator: char, value: u8) {
    out.push(separator);
    for unit in [100, 10, 1].into_iter().filter(|&unit| value >= unit || unit == 1) {
        out.push(char::from(b'0' + value / unit % 10));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_style_is_written_in_one_spelling_that_reads_back() {
        for (given, written) in [
            ("1;31;44", "0;1;31;44"),
            ("1;2;22;3;97;100", "0;3;97;100"),
            ("38;5;208;48;2;1;2;3;9", "0;9;38;5;208;48;2;1;2;3"),
            ("38:2::10:20:30;4:3;58:2:1:2:3", "0;4:3;38;2;10;20;30;58:2::1:2:3"),
            ("4;58;5;9;24;7;27", "0;58:5:9"),
            ("31;38;5;999", "0;31"),
            ("1;;4", "0;4"),
        ] {
            let (mut style, mut again, mut text) =
                (Style::default(), Style::default(), String::new());
            style.apply(given.as_bytes());
            style.write(&mut text);
            assert_eq!(text, format!("\x1b[{written}m"));
            again.apply(written.as_bytes());
            assert_eq!(again, style);
        }
    }
}
