use super::{Outcome, Sandbox, eventually};

/// A tmux server of the sandbox's own, with one 80x24 window.
pub struct Tmux<'a> {
    sandbox: &'a Sandbox,
    name: &'static str,
}

impl<'a> Tmux<'a> {
    pub fn start(sandbox: &'a Sandbox, name: &'static str, line: &str) -> Self {
        let config = sandbox.write(
            "tmux.conf",
            "set -g status off\nset -s escape-time 0\nset -g default-terminal tmux-256color\n",
        );
        let tmux = Self { sandbox, name };
        tmux.run(&[
            "-f",
            config.to_str().unwrap(),
            "new-session",
            "-d",
            "-x",
            "80",
            "-y",
            "24",
            line,
        ]);
        tmux
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> String {
        let outcome = Outcome::of(
            self.sandbox.program("tmux", &["-u", "-L", self.name]).args(arguments),
            b"",
        );
        assert_eq!(outcome.status, 0, "{outcome:?}");
        outcome.stdout
    }

    /// The text with its styles, then the cursor and the input modes.
    pub fn screen(&self) -> String {
        let styled = self.run(&["capture-pane", "-e", "-p"]);
        let modes = "cursor #{?cursor_flag,#{cursor_x} #{cursor_y},hidden} keys #{keypad_cursor_flag} #{keypad_flag}";
        respelt(&styled) + &self.run(&["display-message", "-p", modes])
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        eventually(|| {
            let screen = self.run(&["capture-pane", "-p"]);
            if screen.contains(text) { Ok(()) } else { Err(format!("{text:?} in\n{screen}")) }
        });
    }
}

impl Drop for Tmux<'_> {
    fn drop(&mut self) {
        _ = self.sandbox.program("tmux", &["-L", self.name, "kill-server"]).output();
    }
}

/// Blanks look the same whether they were written or erased, and in any text colour.
fn respelt(styled: &str) -> String {
    use kward_proto::style::Style;
    use kward_proto::text::{LineWriter, spans};
    let mut writer = LineWriter::default();
    for span in spans(&styled.replace('\n', "¶")) {
        for character in span.text.chars() {
            let is_blank = character == '¶'
                || (character == ' ' && span.style.attributes & Style::INVERSE == 0);
            writer.set(if is_blank { Style::default() } else { span.style }, "");
            writer.push(character);
        }
    }
    writer.finish().split('¶').map(|row| row.trim_end().to_owned() + "\n").collect()
}
