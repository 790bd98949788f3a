//! The file being edited. Its text is kept byte for byte, so saving changes only what was edited.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use nix::unistd::{AccessFlags, access};

const MAX_BYTES: u64 = 64 << 20;
/// As many links as the kernel follows.
const MAX_LINKS: usize = 40;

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

    /// Writes a new file beside the real one and renames it, so that a failure leaves the old one.
    pub fn save(&mut self, text: &str) -> io::Result<()> {
        let target = behind_links(&self.path);
        let old = fs::metadata(&target).ok();
        if old.is_some() {
            access(&target, AccessFlags::W_OK)?;
        }
        let temporary = target.with_file_name(format!(".kward-edit-{}", std::process::id()));
        let mut file = File::options()
            .write(true)
            .create_new(true)
            .mode(if old.is_some() { 0o600 } else { 0o666 })
            .open(&temporary)?;
        let written = file.write_all(text.as_bytes()).and_then(|()| {
            if let Some(old) = old {
                // Only root may give a file away, but anyone may keep a group of theirs.
                _ = fchown(&file, Some(old.uid()), Some(old.gid()))
                    .or_else(|_| fchown(&file, None, Some(old.gid())));
                file.set_permissions(old.permissions())?;
            }
            file.sync_all()?;
            fs::rename(&temporary, &target)
        });
        written.inspect_err(|_| _ = fs::remove_file(&temporary))?;
        self.on_disk = Some(text.into());
        Ok(())
    }
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
fn behind_links(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.into()), follow)
        .take(MAX_LINKS)
        .last()
        .unwrap_or_else(|| path.into())
}
