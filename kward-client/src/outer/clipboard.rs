//! The desktop's clipboard, for terminals that ignore OSC 52.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

/// Each program, after the variable that says whether its desktop is there.
const PROGRAMS: [(&str, &[&str]); 4] = [
    ("WAYLAND_DISPLAY", &["wl-copy"]),
    ("DISPLAY", &["xclip", "-selection", "clipboard"]),
    ("DISPLAY", &["xsel", "--clipboard", "--input"]),
    ("__CFBundleIdentifier", &["pbcopy"]),
];

pub fn copy(text: String) {
    let start = |(_, argv): &(&str, &[&str])| {
        let mut command = Command::new(argv[0]);
        // It stays behind to serve the text, and must not end with this terminal.
        command
            .args(&argv[1..])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .ok()
    };
    if let Some(mut child) =
        PROGRAMS.iter().filter(|(variable, _)| std::env::var_os(variable).is_some()).find_map(start)
    {
        std::thread::spawn(move || {
            _ = child.stdin.take().map(|mut stdin| stdin.write_all(text.as_bytes()));
            child.wait()
        });
    }
}
