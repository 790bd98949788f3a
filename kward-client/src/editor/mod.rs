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
    let result = reporting_panics(|| serve(&mut editor, Terminal::enter()?));
    match result {
        Err(cause) if editor.is_modified() => {
            let copy = rescue(&editor, paths)
                .context("the editor was ended, and its unsaved text could not be kept")?;
            Err(cause.context(format!("the unsaved text is in {}", copy.display())))
        }
        result => result,
    }
}

fn serve(editor: &mut Editor, mut terminal: Terminal) -> anyhow::Result<()> {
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
            if !editor.is_done {
                editor.handle(input);
            }
        }
    }
    Ok(())
}

/// Keeps the text in the state folder, away from the user's project.
fn rescue(editor: &Editor, paths: &Paths) -> io::Result<PathBuf> {
    let folder = paths.state.join("unsaved");
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    let copy = folder
        .join(editor.file.path.file_name().unwrap_or_default())
        .with_added_extension(now.to_string());
    create_private_folder(&folder)?;
    private_file().append(true).open(&copy)?.write_all(editor.content().as_bytes())?;
    Ok(copy)
}
