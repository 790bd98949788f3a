//! The file being edited. Its text is kept byte for byte, so saving changes only what was edited.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

const MAX_BYTES: u64 = 64 << 20;

pub struct TextFile {
    pub path: PathBuf,
    /// What the disk held when it was last read or written. `None` for a file that did not exist.
    pub on_disk: Option<String>,
}

impl TextFile {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        let name = path.display();
        let on_disk = match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Ok(metadata) if !metadata.is_file() => {
                bail!("{name} is not a regular file, so it cannot be edited")
            }
            Ok(metadata) if metadata.len() > MAX_BYTES => {
                bail!("{name} is larger than the editor's limit of {} MiB", MAX_BYTES >> 20)
            }
            _ => {
                let bytes = fs::read(path).with_context(|| format!("cannot read {name}"))?;
                if bytes.contains(&0) {
                    bail!("{name} is a binary file, and the editor takes only UTF-8 text");
                }
                Some(String::from_utf8(bytes).ok().with_context(|| {
                    format!("{name} is not UTF-8; convert it, for example with iconv")
                })?)
            }
        };
        Ok(Self { path: path.into(), on_disk })
    }

    pub fn text(&self) -> &str {
        self.on_disk.as_deref().unwrap_or_default()
    }

    /// What most of its lines end in.
    pub fn line_end(&self) -> &'static str {
        if self.text().matches("\r\n").count() * 2 > self.text().matches('\n').count() {
            "\r\n"
        } else {
            "\n"
        }
    }

    /// Whether saving would overwrite something that was never shown here.
    pub fn has_changed_on_disk(&self) -> bool {
        fs::read(&self.path)
            .is_ok_and(|now| self.on_disk.as_ref().is_none_or(|known| known.as_bytes() != now))
    }

    pub fn save(&mut self, text: &str) -> io::Result<()> {
        kward_proto::replace::replace_file(&self.path, text.as_bytes())?;
        self.on_disk = Some(text.into());
        Ok(())
    }
}
