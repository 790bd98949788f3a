//! Saving a file that is the user's own.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use nix::unistd::{AccessFlags, access};

/// As many links as the kernel follows.
const MAX_LINKS: usize = 40;

/// Writes a new file beside the real one and renames it, so that a failure leaves the old one.
pub fn replace_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let target = behind_links(path);
    let old = fs::metadata(&target).ok();
    if old.is_some() {
        access(&target, AccessFlags::W_OK)?;
    }
    let temporary = target.with_file_name(format!(".kward-new-{}", std::process::id()));
    let mut file = File::options()
        .write(true)
        .create_new(true)
        .mode(if old.is_some() { 0o600 } else { 0o666 })
        .open(&temporary)?;
    let written = file.write_all(bytes).and_then(|()| {
        if let Some(old) = old {
            // Only root may give a file away, but anyone may keep a group of theirs.
            _ = fchown(&file, Some(old.uid()), Some(old.gid()))
                .or_else(|_| fchown(&file, None, Some(old.gid())));
            file.set_permissions(old.permissions())?;
        }
        file.sync_all()?;
        fs::rename(&temporary, &target)
    });
    written.inspect_err(|_| _ = fs::remove_file(&temporary))
}

/// Unlike `canonicalize`, this also follows a link to a file that does not exist yet.
fn behind_links(path: &Path) -> PathBuf {
    let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.into()), follow)
        .take(MAX_LINKS)
        .last()
        .unwrap_or_else(|| path.into())
}
