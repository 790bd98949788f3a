//! `kward edit`. Inside Kward it is a job like any other, so its unsaved text outlives a tab
//! switch and a detach.

mod colors;
mod file;
mod languages;
mod state;
mod view;

use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, bail};
use kward_proto::config::ConfigFile;
use kward_proto::paths::{Paths, create_private_folder, private_file};
use kward_proto::screen::{InputModes, MouseEncoding, MouseTracking};

use crate::keymap::Keymap;
use crate::outer::{self, Terminal, reporting_panics};
use file::TextFile;
use state::Editor;

pub fn run(path: &Path, paths: &Paths) -> anyhow::Result<()> {
    let file = TextFile::open(path)?;
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        bail!("the editor needs a terminal; run it after !, or in /shell without capture");
    }
    let mut editor =
        Editor::new(file, Keymap::load(&mut ConfigFile::load(&paths.config)), outer::size());
    let copy = rescue_path(path, paths);
    match reporting_panics(|| serve(&mut editor, Terminal::enter()?, &copy)) {
        Err(cause) if editor.is_modified() => {
            rescue(&editor, &copy)
                .context("the editor was ended, and its unsaved text could not be kept")?;
            Err(cause.context(format!("the unsaved text is in {}", copy.display())))
        }
        result => {
            _ = std::fs::remove_file(copy);
            result
        }
    }
}

fn serve(editor: &mut Editor, mut terminal: Terminal, copy: &Path) -> anyhow::Result<()> {
    let modes = InputModes {
        paste: true,
        mouse: MouseTracking::Drags,
        mouse_encoding: MouseEncoding::Sgr,
        ..InputModes::default()
    };
    while !editor.is_done {
        if terminal.is_ready() {
            editor.size = terminal.painter.size();
            let picture;
            (picture, editor.viewport) = view::draw(editor);
            terminal.painter.set_modes(modes);
            terminal.painter.paint(picture);
            editor.alerts.drain(..).for_each(|alert| terminal.painter.alert(&alert));
            terminal.flush()?;
        }
        let [has_keys, has_signals] =
            outer::wait([io::stdin().as_fd(), terminal.signals.as_fd()], terminal.deadline())?;
        if has_signals && !terminal.handle_signals()? {
            bail!("a signal ended the editor");
        }
        for input in if has_keys {
            terminal.read().context("the terminal has closed")?
        } else {
            terminal.expire()
        } {
            // Stop begins with this key, and a second Stop is a SIGKILL.
            if input.bytes == b"\x03" && editor.is_modified() {
                _ = rescue(editor, copy);
            }
            if !editor.is_done {
                editor.handle(input);
            }
        }
    }
    Ok(())
}

/// In the state folder, away from the user's project.
fn rescue_path(file: &Path, paths: &Paths) -> PathBuf {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    let name = file.file_name().unwrap_or_default();
    paths.state.join("unsaved").join(name).with_added_extension(now.to_string())
}

fn rescue(editor: &Editor, copy: &Path) -> io::Result<()> {
    copy.parent().map_or(Ok(()), create_private_folder)?;
    private_file().write(true).truncate(true).open(copy)?.write_all(editor.content().as_bytes())
}
