//! Telling from a file's metadata whether its contents are still the same.

use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

#[derive(Debug)]
pub(super) struct Stamp {
    len: u64,
    modified: SystemTime,
    inode: Inode,
}

/// What Unix knows besides. All of it is the default elsewhere.
#[derive(Debug, Default)]
struct Inode {
    id: (u64, u64),
    /// Unlike the time of modification, `cp -p` cannot set this back.
    changed: Duration,
    links_and_access: (u64, [u32; 3]),
}

impl Stamp {
    pub(super) fn of(file: &Metadata) -> Self {
        let modified = file.modified().unwrap_or(UNIX_EPOCH);
        Self { len: file.len(), modified, inode: Inode::of(file) }
    }

    /// Whether the file that was opened at `path` has kept its contents.
    pub(super) fn holds_for(&self, file: &Metadata, path: &Path) -> bool {
        let (then, now) = (&self.inode, Self::of(file));
        // Renaming, unlinking and `chmod` count as changes too, but leave the contents alone.
        let is_harmless = || {
            now.inode.links_and_access != then.links_and_access
                || !path.metadata().is_ok_and(|named| Inode::of(&named).id == then.id)
        };
        (now.len, now.modified, now.inode.id) == (self.len, self.modified, then.id)
            && (now.inode.changed == then.changed || is_harmless())
    }

    /// File times are coarse, so a second write within one tick would leave the same stamp.
    pub(super) fn wait_for_next_tick(&self) {
        let since_epoch = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default();
        let written = if cfg!(unix) { self.inode.changed } else { since_epoch(self.modified) };
        let tick = Duration::from_millis(if written.subsec_nanos() == 0 { 2000 } else { 20 });
        let age = since_epoch(SystemTime::now()).checked_sub(written);
        if let Some(left) = age.and_then(|age| tick.checked_sub(age)) {
            std::thread::sleep(left);
        }
    }
}

impl Inode {
    #[cfg(unix)]
    fn of(file: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self {
            id: (file.dev(), file.ino()),
            changed: Duration::new(file.ctime().max(0) as u64, file.ctime_nsec() as u32),
            links_and_access: (file.nlink(), [file.mode(), file.uid(), file.gid()]),
        }
    }

    #[cfg(not(unix))]
    fn of(_: &Metadata) -> Self {
        Self::default()
    }
}
