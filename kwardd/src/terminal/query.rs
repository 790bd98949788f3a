//! Answers to programs that ask for colours.

use kward_proto::screen::{OuterTerminal, Rgb};

/// xterm's first 16 colours.
const NAMED: [u32; 16] = [
    0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5, 0x7f7f7f,
    0xff0000, 0x00ff00, 0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
];

/// The replies to an OSC 4, 10, 11 or 12, which are none if it only sets colours.
pub fn colors(code: u32, arguments: &str, outer: OuterTerminal, terminator: &str) -> String {
    let reply = |name: String, [r, g, b]: Rgb| {
        format!("\x1b]{name};rgb:{r:02x}{r:02x}/{g:02x}{g:02x}/{b:02x}{b:02x}{terminator}")
    };
    let arguments: Vec<_> = arguments.split(';').take(512).collect();
    if code == 4 {
        let asked = arguments.chunks_exact(2).filter(|pair| pair[1] == "?");
        let indexes = asked.filter_map(|pair| pair[0].parse().ok());
        return indexes.map(|index| reply(format!("4;{index}"), palette(index))).collect();
    }
    // Each further argument stands for the next code.
    let asked = (code..=12).zip(arguments).filter(|(_, argument)| *argument == "?");
    let color = |code| match code {
        11 => outer.background.unwrap_or(palette(0)),
        _ => outer.foreground.unwrap_or(palette(7)),
    };
    asked.map(|(code, _)| reply(code.to_string(), color(code))).collect()
}

fn palette(index: u8) -> Rgb {
    match index {
        0..16 => {
            let [_, rgb @ ..] = NAMED[usize::from(index)].to_be_bytes();
            rgb
        }
        16..232 => [36, 6, 1].map(|unit| match (index - 16) / unit % 6 {
            0 => 0,
            level => 55 + 40 * level,
        }),
        232.. => [8 + 10 * (index - 232); 3],
    }
}
