//! Six kinds of output, made from a fixed seed, and any recordings that the user has.

use std::fmt::Write;
use std::fs;
use std::path::Path;

const SIZE: usize = 16_000_000;

struct Flood {
    name: &'static str,
    piece: fn(&mut Random, usize, &mut String),
}

const FLOODS: [Flood; 6] = [
    Flood { name: "80-column log", piece: log_line },
    Flood { name: "short lines", piece: |_, index, out| _ = writeln!(out, "{index}") },
    Flood { name: "a colour per word", piece: colored_line },
    Flood { name: "CJK, emoji, marks", piece: wide_line },
    Flood { name: "carriage-return progress", piece: progress },
    Flood { name: "cursor-addressed redraws", piece: redraw },
];

/// Writes files named 0, 1 and so on, and returns what each holds.
pub fn write(folder: &Path) -> Vec<String> {
    let made = FLOODS.iter().map(|flood| (flood.name.into(), flood.text().into_bytes()));
    let recordings = std::env::var_os("KWARD_BENCH_RECORDINGS")
        .into_iter()
        .flat_map(|folder| fs::read_dir(folder).unwrap());
    let mut recordings: Vec<_> = recordings.map(|entry| entry.unwrap().path()).collect();
    recordings.sort();
    let recorded = recordings.iter().map(|file| {
        let bytes = fs::read(file).unwrap();
        (
            file.file_name().unwrap().to_string_lossy().into(),
            bytes.repeat(SIZE.div_ceil(bytes.len())),
        )
    });
    let save = |(index, (name, bytes)): (usize, (String, Vec<u8>))| {
        fs::write(folder.join(index.to_string()), bytes.repeat(crate::scale())).unwrap();
        name
    };
    made.chain(recorded).enumerate().map(save).collect()
}

impl Flood {
    fn text(&self) -> String {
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
