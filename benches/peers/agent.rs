//! The agent against a scripted provider on loopback, and the tools of `kward mcp`.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::mcp::McpClient;
use crate::provider::{Dialect, Part, Provider};
use crate::report::{self, figure, median};
use crate::subject::{Session, Subject};
use crate::window::{KEY_PAUSE, Window, marker, milliseconds};

const SETTLE: Duration = Duration::from_millis(300);
const WHOLE_EVENTS: usize = usize::MAX;
const PARAGRAPH: &str = "The **lock file** is stale, so `cargo build` picks an older release than the manifest asks for. \
    Refresh it, then build again.\n\n- one point\n- another\n\n```rust\nfn main() {}\n```\n\n";

struct Chat {
    window: Window,
    provider: Provider,
    session: Session,
}

impl Chat {
    fn open(messages: usize) -> Self {
        let (session, provider) = (Session::new(Subject::Card), Provider::start(Dialect::Chat));
        session.write(
            ".kward/config.json",
            &json!({"provider": "local", "local_base_url": provider.url, "model": "m"}).to_string(),
        );
        let mut window = Window::open(session.command(&[]));
        window.wait_for('›');
        for round in 0..messages / 2 {
            provider
                .live(WHOLE_EVENTS)
                .send(Part::Text(format!("{}{}", PARAGRAPH.repeat(6), marker(round))))
                .unwrap();
            window.send("why is the build red?\r");
            window.wait_for(marker(round));
        }
        window.idle(SETTLE);
        Self { window, provider, session }
    }

    /// The times to the first token, of later tokens, and of keys while 1,000 tokens a second arrive.
    fn stream(&mut self, rounds: usize) -> [f64; 3] {
        let first = median((0..rounds).map(|round| {
            self.provider
                .live(WHOLE_EVENTS)
                .send(Part::Text(format!("{}{}", "filler\n".repeat(40), marker(round))))
                .unwrap();
            self.window.time("again\r", marker(round))
        }));
        let reply = self.provider.live(WHOLE_EVENTS);
        self.window.send("go on\r");
        reply.send(Part::Text(PARAGRAPH.repeat(100))).unwrap();
        self.window.idle(SETTLE);
        let token = median((0..rounds * 8).map(|index| {
            let start = Instant::now();
            reply.send(Part::Text(format!("word{} ", marker(index)))).unwrap();
            self.window.wait_for(marker(index));
            let time = milliseconds(start);
            self.window.idle(KEY_PAUSE);
            time
        }));
        std::thread::spawn(move || {
            for token in PARAGRAPH.split_inclusive(' ').cycle().take(rounds * 200) {
                _ = reply.send(Part::Text(token.into()));
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        [first, token, self.key(rounds)]
    }

    fn key(&mut self, rounds: usize) -> f64 {
        let time = median(
            (0..rounds * 8)
                .map(|index| self.window.time(&marker(index).to_string(), marker(index))),
        );
        self.window.send("\x15");
        time
    }
}

pub fn measure(files: &Path, rounds: usize) {
    report::header("Agent, median ms", ["1,000 messages", "None", "Ratio"]);
    let (mut long, mut short) = (Chat::open(1000), Chat::open(0));
    report::pair("A key in the composer", long.key(rounds), short.key(rounds));
    let names = [
        "Enter to the first token on screen",
        "A token to the screen, 20 kB into a reply",
        "A key, while 1,000 tokens a second arrive",
    ];
    for (name, (long, short)) in
        names.into_iter().zip(long.stream(rounds).into_iter().zip(short.stream(rounds)))
    {
        report::pair(name, long, short);
    }
    drop((long, short));

    report::header(
        "A 49 MB log",
        [
            "Send to reply, ms",
            "MCP summary, ms",
            "MCP search, ms",
            "MCP read at the end, ms",
            "Worker's peak memory grows by, MiB",
        ],
    );
    let all_fine = "test parse::empty ... ok: 0 errors and no failures\n".repeat(320_000);
    std::fs::write(files.join("fine"), all_fine).unwrap();
    for (name, file) in [
        ("80-column log", "0"),
        ("short lines", "1"),
        ("a colour per word", "2"),
        ("every line says \"0 errors\"", "fine"),
    ] {
        let figures = large_log(&files.join(file), rounds).map(figure);
        println!("| {name} | {} |", figures.join(" | "));
    }
}

fn large_log(file: &Path, rounds: usize) -> [f64; 5] {
    let Chat { mut window, provider, session } = Chat::open(0);
    let mut client = McpClient::start(session.command(&["mcp"]), "bench");
    client
        .call(
            "suggest_command",
            json!({"command": format!("cat {0} {0} {0} {0} | head -c 49000000", file.display())}),
        )
        .unwrap();
    window.idle(SETTLE);
    window.time("\x1b[1;3Ar", '✓');
    window.idle(SETTLE);
    let before = session.worker_peak_memory();
    window.send("\x03/attach\r");
    let send = median((0..rounds).map(|round| {
        provider
            .live(WHOLE_EVENTS)
            .send(Part::Text(format!("{}{}", "filler\n".repeat(40), marker(round))))
            .unwrap();
        window.idle(KEY_PAUSE);
        window.time("what went wrong?\r/attach 2\r", marker(round))
    }));
    window.send("/send 2\r");
    let mut time = |tool, arguments: serde_json::Value| {
        median((0..rounds).map(|_| {
            let start = Instant::now();
            client.call(tool, arguments.clone()).unwrap();
            milliseconds(start)
        }))
    };
    let summary = time("wait_for_result", json!({"card": 1}));
    let search = time("search_log", json!({"job": 2, "pattern": "qu[a-f]+zzz[0-9]"}));
    let read = time("read_log", json!({"job": 2, "first_line": 1u64 << 40}));
    [send, summary, search, read, (session.worker_peak_memory() - before) as f64 / 1024.0]
}
