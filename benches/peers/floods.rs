//! The six kinds of output, made from a fixed seed.

use std::fmt::Write;

pub const SIZE: usize = 16_000_000;

pub struct Flood {
    pub name: &'static str,
    piece: fn(&mut Random, usize, &mut String),
}

pub const FLOODS: [Flood; 6] = [
    Flood { name: "80-column log", piece: log_line },
    Flood { name: "short lines", piece: |_, index, out| _ = writeln!(out, "{index}") },
    Flood { name: "a colour per word", piece: colored_line },
    Flood { name: "CJK, emoji, marks", piece: wide_line },
    Flood { name: "carriage-return progress", piece: progress },
    Flood { name: "cursor-addressed redraws", piece: redraw },
];

impl Flood {
    pub fn text(&self) -> String {
        let (mut random, mut text) = (Random(0x9e37_79b9_7f4a_7c15), String::new());
        for index in 1.. {
            if text.len() >= SIZE {
                break;
            }
            (self.piece)(&mut random, index, &mut text);
        }
        text
    }
}

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0 >> 32) as usize % limit
    }

    fn word(&mut self) -> String {
        (0..3 + self.below(7)).map(|_| char::from(b'a' + self.below(26) as u8)).collect()
    }
}

fn log_line(random: &mut Random, index: usize, out: &mut String) {
    let mut line =
        format!("12:{:02}:{:02}.{:03} INFO", index / 60_000 % 60, index / 1000 % 60, index % 1000);
    while line.len() < 79 {
        _ = write!(line, " {}", random.word());
    }
    out.extend([&line[..79], "\n"]);
}

fn colored_line(random: &mut Random, _: usize, out: &mut String) {
    for _ in 0..10 {
        _ = write!(out, "\x1b[38;5;{}m{}\x1b[0m ", random.below(256), random.word());
    }
    out.push('\n');
}

fn wide_line(random: &mut Random, _: usize, out: &mut String) {
    const WORDS: [&str; 8] =
        ["日本語", "端末の出力", "한국어", "😀", "🚀🎉", "e\u{301}te\u{301}", "naïve", "text"];
    (0..12).for_each(|_| out.extend([WORDS[random.below(WORDS.len())], " "]));
    out.push('\n');
}

fn progress(random: &mut Random, index: usize, out: &mut String) {
    _ = write!(
        out,
        "\r{:3}% [{:<50}] {:5} kB/s",
        index % 100,
        "=".repeat(index % 100 / 2),
        random.below(99_999)
    );
}

fn redraw(random: &mut Random, index: usize, out: &mut String) {
    let (row, color) = (index % 39 + 1, 31 + random.below(7));
    _ = write!(out, "\x1b[{row};1H\x1b[{color}m{:7}\x1b[m", random.below(99_999));
    (0..6).for_each(|_| _ = write!(out, " {:10}", random.word()));
    out.push_str("\x1b[K");
}
